/* A window onto a stream of bytes. It reads rather than maps, so that memory use does not grow with
 * the file and a file that shrinks meanwhile cannot raise SIGBUS. */
#pragma once

#include "read/wo-budget.h"

/* This many zero bytes follow `end`, so a parser may read an opcode and its fixed-size operand
 * first and check the bounds afterwards. */
#define WO_SOURCE_PADDING 32

/* Like read(): the number of bytes, 0 at the end, or -1 with the error set. A wrapper whose own
 * input is cut off just ends, and leaves it to the parser to notice. */
typedef gssize (*WoSourceRead)(gpointer reader, guint8 *buffer, gsize size, GError **error);

typedef struct {
  const guint8 *at; /* the parser moves this */
  const guint8 *end;

  guint8 *buffer;
  gsize capacity;
  guint64 bytes_read;
  gboolean has_ended; /* nothing follows `end` */
  WoSourceRead read;
  gpointer reader;
  GDestroyNotify free_reader;
  WoBudget *budget;
} WoSource;

/* Borrows the budget. `free_reader` may be NULL. */
void wo_source_init(WoSource *self, WoSourceRead read, gpointer reader, GDestroyNotify free_reader,
                    WoBudget *budget);
void wo_source_clear(WoSource *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoSource, wo_source_clear)

static inline gsize wo_source_available(const WoSource *self)
{
  return (gsize)(self->end - self->at);
}

static inline guint64 wo_source_offset(const WoSource *self)
{
  return self->bytes_read - wo_source_available(self);
}

/* Reads until `wanted` bytes are available or the stream ends. It moves `at` and `end`. */
gboolean wo_source_fill(WoSource *self, gsize wanted, GError **error);
/* The same, but the end of the stream is an error. */
gboolean wo_source_require(WoSource *self, gsize wanted, GError **error);
gboolean wo_source_skip(WoSource *self, guint64 count, GError **error);
/* Reads to the end, which is where a wrapper compares its checksum. */
gboolean wo_source_drain(WoSource *self, GError **error);
gboolean wo_source_fail_truncated(const WoSource *self, GError **error);

/* Limits that all parsers share. `offset` is where the string or the container starts. */
gboolean wo_source_check_string_size(guint64 size, guint64 offset, GError **error);
gboolean wo_source_fail_too_deep(guint limit, guint64 offset, GError **error);
/* For a parser that has met a zero byte: a crash can leave a file's unwritten end as zeros. */
gboolean wo_source_has_only_zeros_left(WoSource *self);
