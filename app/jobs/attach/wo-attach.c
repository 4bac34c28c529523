#include "jobs/attach/wo-attach.h"

#include "jobs/attach/wo-attach-preflight.h"
#include "jobs/attach/wo-attach-request.h"
#include "jobs/wo-jobs.h"

#include <glib/gi18n.h>

typedef struct {
  WoAttachment *result;
  const WoAttachOptions *options; /* NULL for detaching */
  double timeout_seconds;
  GCancellable *cancellable;
} Operation;

WoAttachment *wo_attachment_new(gint64 pid)
{
  WoAttachment *self = g_new0(WoAttachment, 1);
  self->pid = pid;
  self->notes = g_ptr_array_new_with_free_func(g_free);
  return self;
}

void wo_attachment_free(WoAttachment *self)
{
  g_clear_error(&self->error);
  g_free(self->path);
  g_free(self->live_path);
  g_ptr_array_unref(self->notes);
  g_free(self);
}

/* Which processes are meant */

static void add_process(GPtrArray *results, gint64 pid, const char *recording)
{
  for (guint i = 0; i < results->len; i++) {
    if (((WoAttachment *)results->pdata[i])->pid == pid)
      return;
  }
  WoAttachment *result = wo_attachment_new(pid);
  result->live_path = g_strdup(recording);
  g_ptr_array_add(results, result);
}

static gboolean is_under_torchrun(gint64 pid)
{
  g_autoptr(WoProcess) process = wo_process_new(pid);
  g_autofree char *run =
      process != NULL ? wo_process_get_variable(process, "TORCHELASTIC_RUN_ID") : NULL;
  return run != NULL;
}

/* torchrun has loaded PyTorch too, but only its children are of interest. */
static gboolean is_rank_of(const WoJob *job, const WoProcess *launcher)
{
  return job->parent == launcher->pid && is_under_torchrun(job->pid) &&
         !is_under_torchrun(launcher->pid);
}

/* Returns whether there were any. */
static gboolean add_unprepared_ranks(GPtrArray *results, const WoProcess *launcher)
{
  g_autoptr(GPtrArray) jobs = wo_jobs_list(NULL);
  gboolean has_ranks = FALSE;
  for (guint i = 0; i < jobs->len; i++) {
    const WoJob *job = jobs->pdata[i];
    if (job->recording == NULL && is_rank_of(job, launcher)) {
      add_process(results, job->pid, NULL);
      has_ranks = TRUE;
    }
  }
  return has_ranks;
}

static void add_processes(GPtrArray *results, gint64 given, gboolean attaches)
{
  g_autoptr(WoProcess) process = wo_jobs_is_sandboxed() ? NULL : wo_process_new(given);
  gint64 pid = process != NULL ? process->pid : given;
  g_autoptr(GPtrArray) family = wo_jobs_find_family(pid);
  for (guint i = 0; i < family->len; i++) {
    const WoJob *job = family->pdata[i];
    add_process(results, job->pid, job->recording);
  }
  gboolean has_ranks = attaches && process != NULL && add_unprepared_ranks(results, process);
  if (family->len == 0 && !has_ranks)
    add_process(results, pid, NULL);
}

/* One process */

static gboolean ask(const Operation *operation, WoTarget *target, GError **error)
{
  const char *folder = operation->options != NULL ? operation->options->folder : NULL;
  WoAttachment *result = operation->result;
  if (!wo_attach_preflight(target, result->pid, folder, error))
    return FALSE;
  result->path = wo_request_make(target, operation->options, result->notes, error);
  return result->path != NULL;
}

/* The command that held the lock may have started or ended the recording. */
static gboolean lock_target(WoAttachment *result, WoTarget *target, GError **error)
{
  if (!wo_target_lock(target, result->pid, error))
    return FALSE;
  g_free(result->live_path);
  result->live_path = wo_jobs_find_recording(result->pid);
  return TRUE;
}

static void attach(const Operation *operation, WoTarget *target, GError **error)
{
  WoAttachment *result = operation->result;
  if (result->live_path == NULL && !lock_target(result, target, error))
    return;
  if (result->live_path != NULL) {
    result->path = wo_jobs_find_final_path(result->live_path);
  } else if (ask(operation, target, error)) {
    char *live_path = wo_jobs_find_recording(result->pid);
    result->live_path = live_path != NULL ? live_path : g_strdup(result->path);
    result->is_new = TRUE;
  }
}

static void detach(const Operation *operation, WoTarget *target, GError **error)
{
  WoAttachment *result = operation->result;
  if (result->live_path != NULL && !lock_target(result, target, error))
    return;
  if (result->live_path != NULL)
    ask(operation, target, error);
  else
    wo_attach_fail(error, G_IO_ERROR_NOT_FOUND,
                   _("no job of yours records under this id; “whyoom jobs” lists those that do"));
}

static gpointer run_operation(gpointer data)
{
  const Operation *operation = data;
  WoAttachment *result = operation->result;
  g_auto(WoTarget) target = {
      .timeout_seconds = operation->timeout_seconds,
      .deadline = g_get_monotonic_time() + (gint64)(operation->timeout_seconds * G_USEC_PER_SEC),
      .cancellable = operation->cancellable,
      .lock = -1,
  };
  if (operation->options != NULL)
    attach(operation, &target, &result->error);
  else
    detach(operation, &target, &result->error);
  g_prefix_error(&result->error, _("process %d: "), (int)result->pid);
  return NULL;
}

/* Side by side, since ranks wait for each other: their pauses, and their timeouts, then overlap. */
static GPtrArray *run_operations(const GArray *pids, Operation pattern)
{
  GPtrArray *results = g_ptr_array_new_with_free_func((GDestroyNotify)wo_attachment_free);
  for (guint i = 0; i < pids->len; i++)
    add_processes(results, g_array_index(pids, gint64, i), pattern.options != NULL);

  g_autofree Operation *operations = g_new(Operation, results->len);
  g_autoptr(GPtrArray) threads = g_ptr_array_new();
  for (guint i = 0; i < results->len; i++) {
    operations[i] = pattern;
    operations[i].result = results->pdata[i];
    g_ptr_array_add(threads, g_thread_new("attach", run_operation, &operations[i]));
  }
  for (guint i = 0; i < threads->len; i++)
    g_thread_join(threads->pdata[i]);
  return results;
}

GPtrArray *wo_attach(const GArray *pids, const WoAttachOptions *options, GCancellable *cancellable)
{
  return run_operations(pids, (Operation){NULL, options, options->timeout_seconds, cancellable});
}

GPtrArray *wo_detach(const GArray *pids, double timeout_seconds, GCancellable *cancellable)
{
  return run_operations(pids, (Operation){NULL, NULL, timeout_seconds, cancellable});
}
