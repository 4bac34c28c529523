#include "read/wo-test-read.h"

#include <string.h>

const char *const wo_test_writers[] = {
    "protocol-2", "protocol-3", "protocol-4", "protocol-5", "libtorch",
    "no-memo",    "optimized",  "reversed",   NULL,
};

G_DECLARE_FINAL_TYPE(WoTrickle, wo_trickle, WO, TRICKLE, GInputStream)

struct _WoTrickle {
  GInputStream parent;
  const guint8 *at;
  gsize n_left;
  gsize read_size;
};

G_DEFINE_FINAL_TYPE(WoTrickle, wo_trickle, G_TYPE_INPUT_STREAM)

static gssize read_some(GInputStream *stream, void *buffer, gsize count, GCancellable *cancellable,
                        GError **error)
{
  WoTrickle *self = WO_TRICKLE(stream);
  count = MIN(count, MIN(self->n_left, self->read_size));
  if (count == 0)
    return 0;
  memcpy(buffer, self->at, count);
  self->at += count;
  self->n_left -= count;
  return (gssize)count;
}

static void wo_trickle_class_init(WoTrickleClass *class)
{
  G_INPUT_STREAM_CLASS(class)->read_fn = read_some;
}

static void wo_trickle_init(WoTrickle *self)
{
}

WoSnapshot *wo_test_load_bytes(GBytes *bytes, gsize read_size, const WoLoadOptions *options,
                               GError **error)
{
  g_autoptr(WoTrickle) stream = g_object_new(wo_trickle_get_type(), NULL);
  stream->at = g_bytes_get_data(bytes, &stream->n_left);
  stream->read_size = read_size > 0 ? read_size : G_MAXSIZE;
  return wo_load_stream(G_INPUT_STREAM(stream), g_bytes_get_size(bytes), options, error);
}

GBytes *wo_test_read_file(const char *path)
{
  g_autoptr(GError) error = NULL;
  char *contents = NULL;
  gsize size = 0;
  g_file_get_contents(path, &contents, &size, &error);
  g_assert_no_error(error);
  return g_bytes_new_take(contents, size);
}

GBytes *wo_test_read_variant(const char *snapshot, const char *writer)
{
  g_autofree char *path = g_strdup_printf("%s/%s/%s.pickle", WO_VARIANTS, snapshot, writer);
  return wo_test_read_file(path);
}
