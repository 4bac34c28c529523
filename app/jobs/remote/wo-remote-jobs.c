#include "jobs/remote/wo-remote-jobs.h"

#include "jobs/remote/wo-offer.h"
#include "jobs/wo-jobs.h"

/* The fields of each WoJob and each WoAttachment, in order. An empty string stands for NULL. */
#define JOBS_ANSWER "a(xxxayayaya(ixx))"
#define ATTACHMENTS_ANSWER "a(xayayaybaay)"

static const char *or_empty(const char *text)
{
  return text != NULL ? text : "";
}

static char *dup_unless_empty(const char *text)
{
  return *text != '\0' ? g_strdup(text) : NULL;
}

/* Listing */

static GVariant *pack_job(const WoJob *job)
{
  GVariantBuilder devices;
  g_variant_builder_init(&devices, G_VARIANT_TYPE("a(ixx)"));
  for (guint i = 0; i < job->devices->len; i++) {
    WoJobDevice device = g_array_index(job->devices, WoJobDevice, i);
    g_variant_builder_add(&devices, "(ixx)", device.index, device.requested, device.reserved);
  }
  return g_variant_new("(xxx^ay^ay^aya(ixx))", job->pid, job->parent, job->rank, job->command,
                       or_empty(job->recording), or_empty(job->writable_folder), &devices);
}

static WoJob *unpack_job(GVariant *packed)
{
  WoJob *job = wo_job_new(0);
  const char *recording = NULL;
  const char *folder = NULL;
  g_autoptr(GVariantIter) devices = NULL;
  g_variant_get(packed, "(xxx^ay^&ay^&aya(ixx))", &job->pid, &job->parent, &job->rank,
                &job->command, &recording, &folder, &devices);
  job->recording = dup_unless_empty(recording);
  job->writable_folder = dup_unless_empty(folder);
  WoJobDevice device;
  while (g_variant_iter_next(devices, "(ixx)", &device.index, &device.requested, &device.reserved))
    g_array_append_val(job->devices, device);
  return job;
}

GVariant *wo_remote_answer_jobs(void)
{
  g_autoptr(GPtrArray) jobs = wo_jobs_list(NULL);
  GVariantBuilder answer;
  g_variant_builder_init(&answer, G_VARIANT_TYPE(JOBS_ANSWER));
  for (guint i = 0; i < jobs->len; i++)
    g_variant_builder_add_value(&answer, pack_job(jobs->pdata[i]));
  return g_variant_builder_end(&answer);
}

GPtrArray *wo_remote_list_jobs(WoPeer peer, GCancellable *cancellable, GError **error)
{
  g_autoptr(GVariant) answer =
      wo_peer_ask(peer, "jobs", g_variant_new("()"), JOBS_ANSWER, cancellable, error);
  if (answer == NULL)
    return NULL;
  GPtrArray *jobs = g_ptr_array_new_with_free_func((GDestroyNotify)wo_job_free);
  for (gsize i = 0; i < g_variant_n_children(answer); i++) {
    g_autoptr(GVariant) packed = g_variant_get_child_value(answer, i);
    g_ptr_array_add(jobs, unpack_job(packed));
  }
  return jobs;
}

/* Attaching and detaching */

static GVariant *pack_pids(const GArray *pids)
{
  return g_variant_new_fixed_array(G_VARIANT_TYPE_INT64, pids->data, pids->len, sizeof(gint64));
}

static GArray *unpack_pids(GVariant *request)
{
  g_autoptr(GVariant) packed = g_variant_get_child_value(request, 0);
  gsize count = 0;
  gconstpointer pids = g_variant_get_fixed_array(packed, &count, sizeof(gint64));
  return g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(gint64)), pids, (guint)count);
}

static GVariant *pack_attachments(const GPtrArray *results)
{
  GVariantBuilder answer;
  g_variant_builder_init(&answer, G_VARIANT_TYPE(ATTACHMENTS_ANSWER));
  for (guint i = 0; i < results->len; i++) {
    const WoAttachment *result = results->pdata[i];
    GVariant *notes = g_variant_new_bytestring_array((const char *const *)result->notes->pdata,
                                                     result->notes->len);
    g_variant_builder_add(&answer, "(x^ay^ay^ayb@aay)", result->pid,
                          result->error != NULL ? result->error->message : "",
                          or_empty(result->path), or_empty(result->live_path), result->is_new,
                          notes);
  }
  return g_variant_builder_end(&answer);
}

static WoAttachment *unpack_attachment(GVariant *packed)
{
  WoAttachment *result = wo_attachment_new(0);
  const char *failure = NULL;
  g_autofree const char **notes = NULL;
  g_variant_get(packed, "(x^&ay^ay^ayb^a&ay)", &result->pid, &failure, &result->path,
                &result->live_path, &result->is_new, &notes);
  if (*failure != '\0')
    result->error = g_error_new_literal(WO_REMOTE_ERROR, WO_REMOTE_ERROR_ANSWERED, failure);
  for (const char **note = notes; *note != NULL; note++)
    g_ptr_array_add(result->notes, g_strdup(*note));
  return result;
}

static GPtrArray *ask_for_attachments(WoPeer peer, const char *name, GVariant *request,
                                      GCancellable *cancellable, GError **error)
{
  g_autoptr(GVariant) answer =
      wo_peer_ask(peer, name, request, ATTACHMENTS_ANSWER, cancellable, error);
  if (answer == NULL)
    return NULL;
  GPtrArray *results = g_ptr_array_new_with_free_func((GDestroyNotify)wo_attachment_free);
  for (gsize i = 0; i < g_variant_n_children(answer); i++) {
    g_autoptr(GVariant) packed = g_variant_get_child_value(answer, i);
    g_ptr_array_add(results, unpack_attachment(packed));
  }
  return results;
}

static char *choose_folder(const char *given, const GArray *pids)
{
  if (*given != '\0' || pids->len == 0)
    return wo_offer_resolve(given);
  g_autoptr(WoJob) job = wo_job_new(g_array_index(pids, gint64, 0));
  job->writable_folder = wo_jobs_find_writable_folder(job->pid);
  return wo_job_choose_folder(job);
}

GVariant *wo_remote_answer_attach(GVariant *request)
{
  WoAttachOptions options = {0};
  const char *given = NULL;
  g_variant_get(request, "(ax^&aytbbbbd)", NULL, &given, &options.max_size, &options.cpu,
                &options.operators, &options.without_source, &options.without_holders,
                &options.timeout_seconds);
  g_autoptr(GArray) pids = unpack_pids(request);
  g_autofree char *folder = choose_folder(given, pids);
  options.folder = folder;
  g_autoptr(GPtrArray) results = wo_attach(pids, &options, NULL);
  return pack_attachments(results);
}

GPtrArray *wo_remote_attach(WoPeer peer, const GArray *pids, const WoAttachOptions *options,
                            GCancellable *cancellable, GError **error)
{
  GVariant *request =
      g_variant_new("(@ax^aytbbbbd)", pack_pids(pids), or_empty(options->folder), options->max_size,
                    options->cpu, options->operators, options->without_source,
                    options->without_holders, options->timeout_seconds);
  return ask_for_attachments(peer, "attach", request, cancellable, error);
}

GVariant *wo_remote_answer_detach(GVariant *request)
{
  double timeout_seconds = 0;
  g_variant_get_child(request, 1, "d", &timeout_seconds);
  g_autoptr(GArray) pids = unpack_pids(request);
  g_autoptr(GPtrArray) results = wo_detach(pids, timeout_seconds, NULL);
  return pack_attachments(results);
}

GPtrArray *wo_remote_detach(WoPeer peer, const GArray *pids, double timeout_seconds,
                            GCancellable *cancellable, GError **error)
{
  GVariant *request = g_variant_new("(@axd)", pack_pids(pids), timeout_seconds);
  return ask_for_attachments(peer, "detach", request, cancellable, error);
}

char *wo_remote_address_processes(const char *host, const GArray *pids)
{
  GString *address = g_string_new(host);
  for (guint i = 0; i < pids->len; i++)
    g_string_append_printf(address, "%c%" G_GINT64_FORMAT, i == 0 ? ':' : ',',
                           g_array_index(pids, gint64, i));
  return g_string_free(address, FALSE);
}

char *wo_remote_address_attached(const char *host, const GPtrArray *results)
{
  g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(gint64));
  for (guint i = 0; i < results->len; i++) {
    const WoAttachment *result = results->pdata[i];
    if (result->error == NULL)
      g_array_append_val(pids, result->pid);
  }
  return pids->len > 0 ? wo_remote_address_processes(host, pids) : NULL;
}
