/* The wrappers that GIO can undo. libarchive reads gzip too, but does not compare its checksum. */
#include "base/wo-error.h"
#include "read/unwrap/wo-unwrap.h"

#include <glib/gi18n.h>

/* Some bytes always suffice to make progress: a UTF-16 character has at most four. */
#define MIN_INPUT 4
/* A converter needs room for a whole character, which the caller's buffer may lack. */
#define OUTPUT_SIZE ((gsize)64 << 10)

typedef struct {
  WoSource *outer;
  GConverter *converter;
  const char *name;
  gboolean has_ended;
  gsize n_made;
  gsize n_taken;
  guint8 output[OUTPUT_SIZE];
} Conversion;

static void free_conversion(gpointer data)
{
  Conversion *self = data;
  g_object_unref(self->converter);
  g_free(self);
}

/* pigz, bgzip and `cat` write several gzip members in a row. */
static gboolean start_next_member(Conversion *self, GError **error)
{
  WoSource *outer = self->outer;
  if (!wo_source_fill(outer, MIN_INPUT, error))
    return FALSE;
  self->has_ended = wo_form_detect(outer->at, wo_source_available(outer)) != WO_FORM_GZIP;
  g_converter_reset(self->converter);
  return TRUE;
}

static gboolean convert_some(Conversion *self, GError **error)
{
  WoSource *outer = self->outer;
  if (!wo_source_fill(outer, MIN_INPUT, error))
    return FALSE;

  g_autoptr(GError) cause = NULL;
  gsize n_read = 0;
  self->n_made = 0;
  self->n_taken = 0;
  GConverterResult result =
      g_converter_convert(self->converter, outer->at, wo_source_available(outer), self->output,
                          OUTPUT_SIZE, G_CONVERTER_NO_FLAGS, &n_read, &self->n_made, &cause);
  outer->at += n_read;
  if (result == G_CONVERTER_FINISHED)
    return start_next_member(self, error);
  if (result != G_CONVERTER_ERROR)
    return TRUE;

  self->has_ended = TRUE;
  return g_error_matches(cause, G_IO_ERROR, G_IO_ERROR_PARTIAL_INPUT) ||
         wo_fail_at(error, WO_ERROR_MALFORMED, wo_source_offset(outer), _("damaged %s data: %s"),
                    self->name, cause->message);
}

static gssize read_converted(gpointer reader, guint8 *buffer, gsize size, GError **error)
{
  Conversion *self = reader;
  while (self->n_taken == self->n_made && !self->has_ended) {
    if (!convert_some(self, error))
      return -1;
  }
  gsize count = MIN(size, self->n_made - self->n_taken);
  memcpy(buffer, self->output + self->n_taken, count);
  self->n_taken += count;
  return wo_budget_count_unpacked(self->outer->budget, count, error) ? (gssize)count : -1;
}

static void start(WoSource *inner, WoSource *outer, GConverter *converter, const char *name)
{
  Conversion *self = g_new0(Conversion, 1);
  self->outer = outer;
  self->converter = converter;
  self->name = name;
  wo_source_init(inner, read_converted, self, free_conversion, outer->budget);
}

void wo_unwrap_gzip(WoSource *inner, WoSource *outer)
{
  start(inner, outer, G_CONVERTER(g_zlib_decompressor_new(G_ZLIB_COMPRESSOR_FORMAT_GZIP)), "gzip");
}

/* What Windows PowerShell makes of redirected text. */
gboolean wo_unwrap_utf16(WoSource *inner, WoSource *outer, GError **error)
{
  GCharsetConverter *converter = g_charset_converter_new("UTF-8", "UTF-16", error);
  if (converter != NULL)
    start(inner, outer, G_CONVERTER(converter), "UTF-16");
  return converter != NULL;
}
