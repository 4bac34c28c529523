#include "jobs/remote/wo-message.h"

#include <glib/gi18n.h>
#include <string.h>

/* Packed or not. */
#define MAX_MESSAGE ((gsize)16 << 20)
/* Higher levels take several times as long, for a few percent. */
#define COMPRESSION_LEVEL 1

G_DEFINE_QUARK(wo_remote_error, wo_remote_error)

gboolean wo_remote_fail_garbled(GError **error)
{
  g_set_error(error, WO_REMOTE_ERROR, WO_REMOTE_ERROR_GARBLED,
              _("what arrived from the other machine is damaged"));
  return FALSE;
}

GVariant *wo_message_new(const char *name, GVariant *body)
{
  return g_variant_ref_sink(g_variant_new("(sv)", name, body));
}

/* Returns the size of the result, or 0 if it is damaged or too large. */
static gsize convert(gpointer converter, const guint8 *input, gsize size, guint8 *output)
{
  gsize n_read = 0;
  gsize n_written = 0;
  GConverterResult result =
      g_converter_convert(converter, input, size, output, MAX_MESSAGE, G_CONVERTER_INPUT_AT_END,
                          &n_read, &n_written, NULL);
  return result == G_CONVERTER_FINISHED ? n_written : 0;
}

GBytes *wo_message_encode(GVariant *message)
{
  g_autoptr(GZlibCompressor) compressor =
      g_zlib_compressor_new(G_ZLIB_COMPRESSOR_FORMAT_ZLIB, COMPRESSION_LEVEL);
  guint32 length = 0;
  guint8 *bytes = g_malloc(sizeof length + MAX_MESSAGE);
  length = (guint32)convert(compressor, g_variant_get_data(message), g_variant_get_size(message),
                            bytes + sizeof length);
  memcpy(bytes, &length, sizeof length);
  return g_bytes_new_take(bytes, sizeof length + length);
}

GVariant *wo_message_take(GByteArray *received, GError **error)
{
  guint32 length = 0;
  if (received->len < sizeof length)
    return NULL;
  memcpy(&length, received->data, sizeof length);
  if (length <= MAX_MESSAGE && received->len < sizeof length + length)
    return NULL;

  g_autoptr(GZlibDecompressor) decompressor =
      g_zlib_decompressor_new(G_ZLIB_COMPRESSOR_FORMAT_ZLIB);
  g_autofree guint8 *bytes = g_malloc(MAX_MESSAGE);
  gsize size = length <= MAX_MESSAGE
                   ? convert(decompressor, received->data + sizeof length, length, bytes)
                   : 0;
  if (size == 0) {
    wo_remote_fail_garbled(error);
    return NULL;
  }
  g_byte_array_remove_range(received, 0, sizeof length + length);
  g_autoptr(GBytes) data = g_bytes_new_take(g_steal_pointer(&bytes), size);
  return g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE("(sv)"), data, FALSE));
}

GVariant *wo_peer_ask(WoPeer self, const char *name, GVariant *body, const char *answer_type,
                      GCancellable *cancellable, GError **error)
{
  g_autoptr(GVariant) request = wo_message_new(name, body);
  g_autoptr(GVariant) answer = self.exchange(self.data, request, cancellable, error);
  if (answer == NULL)
    return NULL;

  const char *outcome = NULL;
  g_autoptr(GVariant) content = NULL;
  g_variant_get(answer, "(&sv)", &outcome, &content);
  if (g_str_equal(outcome, "ok") && g_variant_is_of_type(content, G_VARIANT_TYPE(answer_type)))
    return g_steal_pointer(&content);
  if (g_str_equal(outcome, "error") && g_variant_is_of_type(content, G_VARIANT_TYPE_BYTESTRING))
    g_set_error_literal(error, WO_REMOTE_ERROR, WO_REMOTE_ERROR_ANSWERED,
                        g_variant_get_bytestring(content));
  else
    wo_remote_fail_garbled(error);
  return NULL;
}
