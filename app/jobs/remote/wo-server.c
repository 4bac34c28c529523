#include "jobs/remote/wo-server.h"

#include "jobs/remote/wo-changes.h"
#include "jobs/remote/wo-offer.h"
#include "jobs/remote/wo-remote-jobs.h"

#define READ_SIZE 4096

struct WoServer {
  GHashTable *recordings;
  GHashTable *verdicts;
};

WoServer *wo_server_new(void)
{
  WoServer *self = g_new(WoServer, 1);
  *self = (WoServer){wo_changes_new_table(), wo_offer_new_table()};
  return self;
}

void wo_server_free(WoServer *self)
{
  g_hash_table_unref(self->recordings);
  g_hash_table_unref(self->verdicts);
  g_free(self);
}

static gboolean is_request(GVariant *request, const char *name, const char *type)
{
  const char *own_name = NULL;
  g_autoptr(GVariant) body = NULL;
  g_variant_get(request, "(&sv)", &own_name, &body);
  return g_str_equal(own_name, name) && g_variant_is_of_type(body, G_VARIANT_TYPE(type));
}

static GVariant *dispatch(WoServer *self, GVariant *request, GError **error)
{
  g_autoptr(GVariant) body = NULL;
  g_variant_get_child(request, 1, "v", &body);
  if (is_request(request, "changes", WO_CHANGES_REQUEST))
    return wo_changes_answer(self->recordings, body, error);
  if (is_request(request, "list", WO_LIST_REQUEST))
    return wo_offer_list(self->verdicts, body, error);
  if (is_request(request, "read", WO_READ_REQUEST))
    return wo_offer_read(body, error);
  if (is_request(request, "jobs", WO_JOBS_REQUEST))
    return wo_remote_answer_jobs();
  if (is_request(request, "attach", WO_ATTACH_REQUEST))
    return wo_remote_answer_attach(body);
  if (is_request(request, "detach", WO_DETACH_REQUEST))
    return wo_remote_answer_detach(body);
  wo_remote_fail_garbled(error);
  return NULL;
}

GVariant *wo_server_answer(WoServer *self, GVariant *request)
{
  g_autoptr(GError) error = NULL;
  GVariant *body = dispatch(self, request, &error);
  if (body != NULL)
    return wo_message_new("ok", body);
  g_assert(error != NULL);
  return wo_message_new("error", g_variant_new_bytestring(error->message));
}

static gboolean answer_all(WoServer *self, GByteArray *received, GOutputStream *output,
                           GError **error)
{
  while (TRUE) {
    g_autoptr(GVariant) request = wo_message_take(received, error);
    if (request == NULL)
      return *error == NULL;
    g_autoptr(GVariant) answer = wo_server_answer(self, request);
    g_autoptr(GBytes) bytes = wo_message_encode(answer);
    if (!g_output_stream_write_all(output, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
                                   NULL, NULL, error))
      return FALSE;
  }
}

gboolean wo_server_run(WoServer *self, GInputStream *input, GOutputStream *output, GError **error)
{
  if (!g_output_stream_printf(output, NULL, NULL, error, WO_GREETING "%d %s\n", WO_PROTOCOL,
                              WO_VERSION))
    return FALSE;
  g_autoptr(GByteArray) received = g_byte_array_new();
  guint8 buffer[READ_SIZE];
  gssize count;
  while ((count = g_input_stream_read(input, buffer, sizeof buffer, NULL, error)) > 0) {
    if (!answer_all(self, g_byte_array_append(received, buffer, (guint)count), output, error))
      return FALSE;
  }
  return count == 0;
}
