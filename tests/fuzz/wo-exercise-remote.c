#include "export/print/wo-job-list.h"
#include "fuzz/wo-exercise.h"
#include "jobs/remote/wo-cache-folder.h"
#include "jobs/remote/wo-fetch.h"
#include "jobs/remote/wo-remote-jobs.h"
#include "read/wo-folder.h"

#include <string.h>

#define NEXT_MARK "<next>"
#define ZEROS_MARK "<0>"
#define N_ZEROS 1024
#define MAX_ANSWER (256 << 10)
#define MAX_UPDATES 16

typedef struct {
  const guint8 *at;
  const guint8 *end;
} Stream;

gboolean wo_exercise_is_remote(const guint8 *data, gsize size)
{
  return size >= strlen(WO_GREETING) && memcmp(data, WO_GREETING, strlen(WO_GREETING)) == 0;
}

static gboolean skip_mark(Stream *self, const char *mark)
{
  gsize length = strlen(mark);
  gboolean is_there =
      (gsize)(self->end - self->at) >= length && memcmp(self->at, mark, length) == 0;
  self->at += is_there ? length : 0;
  return is_there;
}

static GVariant *answer(gpointer stream, GVariant *request, GCancellable *unused, GError **error)
{
  static const guint8 zeros[N_ZEROS];
  Stream *self = stream;
  GByteArray *message = g_byte_array_new();
  while (self->at < self->end && message->len < MAX_ANSWER && !skip_mark(self, NEXT_MARK)) {
    if (skip_mark(self, ZEROS_MARK))
      g_byte_array_append(message, zeros, N_ZEROS);
    else
      g_byte_array_append(message, self->at++, 1);
  }
  g_autoptr(GBytes) bytes = g_byte_array_free_to_bytes(message);
  return g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE("(sv)"), bytes, FALSE));
}

static gboolean exercise_framing(Stream stream)
{
  g_autoptr(GByteArray) received = g_byte_array_new();
  g_byte_array_append(received, stream.at, (guint)(stream.end - stream.at));
  g_autoptr(GVariant) message = wo_message_take(received, NULL);
  return message != NULL;
}

static gboolean exercise_jobs(Stream stream)
{
  WoPeer peer = {answer, &stream};
  g_autoptr(GPtrArray) jobs = wo_remote_list_jobs(peer, NULL, NULL);
  if (jobs == NULL)
    return FALSE;
  wo_exercise_take_text(wo_job_list_to_text(jobs, "host"));
  g_free(wo_job_list_to_json(jobs));
  g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(gint64));
  g_autoptr(GPtrArray) results = wo_remote_detach(peer, pids, 1, NULL, NULL);
  return results != NULL;
}

static gboolean exercise_file(const char *path, guint choice)
{
  g_autofree char *contents = NULL;
  gsize size = 0;
  return g_file_get_contents(path, &contents, &size, NULL) &&
         !wo_exercise_is_remote((const guint8 *)contents, size) &&
         wo_exercise((const guint8 *)contents, size, choice);
}

static gboolean exercise_fetch(Stream stream, guint choice)
{
  WoCacheFolder *folder = wo_cache_folder_new(NULL);
  WoFetch *fetch = wo_fetch_new("run", folder->path);
  for (guint i = 0; i < MAX_UPDATES && stream.at < stream.end; i++) {
    if (!wo_fetch_update(fetch, (WoPeer){answer, &stream}, NULL, NULL))
      break;
  }
  const char *local = wo_fetch_get_local_path(fetch);
  g_assert_true(local == NULL || (g_str_has_prefix(local, folder->path) && !strstr(local, "/../")));
  wo_fetch_free(fetch);

  gboolean is_read = FALSE;
  g_autoptr(GPtrArray) names = wo_folder_list(folder->path, NULL);
  for (guint i = 0; i < names->len; i++) {
    g_autofree char *path = g_build_filename(folder->path, names->pdata[i], NULL);
    is_read |= exercise_file(path, choice);
  }
  wo_cache_folder_remove(folder);
  return is_read;
}

gboolean wo_exercise_remote(const guint8 *data, gsize size, guint choice)
{
  Stream stream = {data + strlen(WO_GREETING), data + size};
  if (skip_mark(&stream, "framed"))
    return exercise_framing(stream);
  return exercise_jobs(stream) || exercise_fetch(stream, choice);
}
