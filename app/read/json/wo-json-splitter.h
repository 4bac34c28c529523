/* Splits a stream of JSON into tokens, holding only the current one.
 *
 * It takes what real writers emit beyond the standard: Python's NaN, Infinity, lone surrogates and
 * integers up to 2^64, and the profiler's raw backslashes, control characters and spare commas. */
#pragma once

#include "base/wo-vector.h"
#include "read/wo-source.h"

#include <string.h>

#define WO_JSON_MAX_DEPTH 1000

typedef enum {
  WO_JSON_OBJECT, /* its start */
  WO_JSON_ARRAY,
  WO_JSON_END, /* of either */
  WO_JSON_KEY,
  WO_JSON_STRING,
  WO_JSON_NUMBER,
  WO_JSON_TRUE,
  WO_JSON_FALSE,
  WO_JSON_NULL,
} WoJsonToken;

typedef struct {
  WoSource *source;
  GError **error;

  /* The current token. The text is that of a key, string or number, without escapes or a NUL. */
  WoJsonToken token;
  const char *text;
  gsize size;
  guint64 offset;

  guint depth;
  guint8 closers[WO_JSON_MAX_DEPTH];
  gboolean follows_key;
  gboolean follows_value;
  WO_VECTOR(char) unescaped;
} WoJsonSplitter;

/* Passes over a byte order mark. */
void wo_json_splitter_init(WoJsonSplitter *self, WoSource *source, GError **error);
void wo_json_splitter_clear(WoJsonSplitter *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoJsonSplitter, wo_json_splitter_clear)

/* A FALSE result has set the error. */
gboolean wo_json_next(WoJsonSplitter *self);
/* If the current token starts an object or array, moves past its end. Only quotes and brackets are
 * looked at on the way. */
gboolean wo_json_skip(WoJsonSplitter *self);

static inline gboolean wo_json_text_is(const WoJsonSplitter *self, const char *text)
{
  return self->size == strlen(text) && memcmp(self->text, text, self->size) == 0;
}

/* These read the current text, and fail if it is no such number. */
gboolean wo_json_get_integer(const WoJsonSplitter *self, guint64 *magnitude, gboolean *is_negative);
gboolean wo_json_get_real(const WoJsonSplitter *self, double *real);
