#include "read/wo-source.h"

#include "base/wo-error.h"
#include "base/wo-memory.h"
#include "base/wo-text.h"

#include <glib/gi18n.h>
#include <string.h>

/* Small enough to stay in the processor's cache between the kernel's copy and our parse. */
#define INITIAL_CAPACITY ((gsize)256 << 10)
#define MAX_STRING_SIZE (64 * WO_MIB)
/* The buffer, the interned copy, and two repaired copies of three bytes for each invalid one. */
#define MAX_STRING_GROWTH 8

void wo_source_init(WoSource *self, WoSourceRead read, gpointer reader, GDestroyNotify free_reader,
                    WoBudget *budget)
{
  *self = (WoSource){.read = read, .reader = reader, .free_reader = free_reader, .budget = budget};
  self->capacity = INITIAL_CAPACITY;
  self->buffer = g_malloc(self->capacity + WO_SOURCE_PADDING);
  memset(self->buffer, 0, WO_SOURCE_PADDING);
  self->at = self->buffer;
  self->end = self->buffer;
}

void wo_source_clear(WoSource *self)
{
  g_clear_pointer(&self->buffer, g_free);
  if (self->free_reader != NULL)
    self->free_reader(g_steal_pointer(&self->reader));
  self->free_reader = NULL;
}

/* With the bytes that arrive, never with a length that the file claims. */
static gboolean grow(WoSource *self, GError **error)
{
  /* What needs so long a buffer is a string, which will be copied and perhaps repaired. */
  if (!wo_budget_hold(self->budget, self->capacity * 2, error) ||
      !wo_memory_require(self->capacity * 2 * MAX_STRING_GROWTH, error))
    return FALSE;
  self->capacity *= 2;
  self->buffer = g_realloc(self->buffer, self->capacity + WO_SOURCE_PADDING);
  return TRUE;
}

gboolean wo_source_fill(WoSource *self, gsize wanted, GError **error)
{
  gsize held = wo_source_available(self);
  if (held >= wanted || self->has_ended)
    return TRUE;

  memmove(self->buffer, self->at, held);
  gssize count = 1;
  while (held < wanted && count > 0) {
    gboolean has_room = held < self->capacity || grow(self, error);
    count =
        has_room ? self->read(self->reader, self->buffer + held, self->capacity - held, error) : -1;
    held += (gsize)MAX(count, 0);
    self->bytes_read += (guint64)MAX(count, 0);
  }
  memset(self->buffer + held, 0, WO_SOURCE_PADDING);
  self->at = self->buffer;
  self->end = self->buffer + held;
  self->has_ended = count == 0;
  return count >= 0 && !g_cancellable_set_error_if_cancelled(self->budget->cancellable, error);
}

gboolean wo_source_fail_truncated(const WoSource *self, GError **error)
{
  return wo_fail_at(error, WO_ERROR_TRUNCATED, self->bytes_read,
                    _("the file ends too early; the dump or the copy was probably cut off"));
}

gboolean wo_source_require(WoSource *self, gsize wanted, GError **error)
{
  return wo_source_fill(self, wanted, error) &&
         (wo_source_available(self) >= wanted || wo_source_fail_truncated(self, error));
}

gboolean wo_source_skip(WoSource *self, guint64 count, GError **error)
{
  while (count > 0) {
    if (!wo_source_require(self, 1, error))
      return FALSE;
    gsize step = (gsize)MIN(count, wo_source_available(self));
    self->at += step;
    count -= step;
  }
  return TRUE;
}

gboolean wo_source_drain(WoSource *self, GError **error)
{
  while (!self->has_ended) {
    self->at = self->end;
    if (!wo_source_fill(self, 1, error))
      return FALSE;
  }
  return TRUE;
}

gboolean wo_source_has_only_zeros_left(WoSource *self)
{
  while (wo_source_fill(self, 1, NULL)) {
    if (self->at == self->end)
      return TRUE;
    for (; self->at < self->end; self->at++) {
      if (*self->at != 0)
        return FALSE;
    }
  }
  return FALSE;
}

gboolean wo_source_check_string_size(guint64 size, guint64 offset, GError **error)
{
  return size <= MAX_STRING_SIZE ||
         wo_fail_at(error, WO_ERROR_LIMIT, offset, _("a string is longer than %s"),
                    wo_format_bytes(MAX_STRING_SIZE).text);
}

gboolean wo_source_fail_too_deep(guint limit, guint64 offset, GError **error)
{
  return wo_fail_at(error, WO_ERROR_LIMIT, offset,
                    _("lists and dicts are nested more than %s deep"), wo_format_count(limit).text);
}
