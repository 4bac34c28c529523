#include "jobs/attach/wo-attach-private.h"
#include "jobs/wo-jobs.h"
#include "read/recording/wo-recording.h"

#include <glib/gi18n.h>

typedef struct {
  WoAttachment *result;
  const WoAttachOptions *options; /* NULL for detaching */
  double timeout_seconds;
  GCancellable *cancellable;
} Errand;

static void attachment_free(gpointer data)
{
  WoAttachment *self = data;
  g_clear_error(&self->error);
  g_free(self->path);
  g_free(self->live_path);
  g_ptr_array_unref(self->notes);
  g_free(self);
}

/* Which processes are meant */

static void add_target(GPtrArray *targets, gint64 pid, const char *recording)
{
  for (guint i = 0; i < targets->len; i++) {
    if (((WoAttachment *)targets->pdata[i])->pid == pid)
      return;
  }
  WoAttachment *target = g_new0(WoAttachment, 1);
  target->pid = pid;
  target->live_path = g_strdup(recording);
  target->notes = g_ptr_array_new_with_free_func(g_free);
  g_ptr_array_add(targets, target);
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
static gboolean add_unprepared_ranks(GPtrArray *targets, const WoProcess *launcher)
{
  g_autoptr(GPtrArray) jobs = wo_jobs_list(NULL);
  gboolean has_ranks = FALSE;
  for (guint i = 0; i < jobs->len; i++) {
    const WoJob *job = jobs->pdata[i];
    if (job->recording == NULL && is_rank_of(job, launcher)) {
      add_target(targets, job->pid, NULL);
      has_ranks = TRUE;
    }
  }
  return has_ranks;
}

static void add_targets(GPtrArray *targets, gint64 given, gboolean attaches)
{
  g_autoptr(WoProcess) process = wo_jobs_is_sandboxed() ? NULL : wo_process_new(given);
  gint64 pid = process != NULL ? process->pid : given;
  g_autoptr(GPtrArray) family = wo_jobs_find_family(pid);
  for (guint i = 0; i < family->len; i++) {
    const WoJob *job = family->pdata[i];
    add_target(targets, job->pid, job->recording);
  }
  gboolean has_ranks = attaches && process != NULL && add_unprepared_ranks(targets, process);
  if (family->len == 0 && !has_ranks)
    add_target(targets, pid, NULL);
}

/* One process */

static char *find_final_path(const char *live_path)
{
  g_autoptr(WoRecording) recording = wo_recording_open_path(live_path, NULL);
  gboolean is_spool = recording != NULL && wo_recording_get_property(recording, "spool") != NULL;
  const char *path = is_spool ? wo_recording_get_property(recording, "path") : NULL;
  return g_strdup(path != NULL ? path : live_path);
}

static gboolean ask(const Errand *errand, WoApproach *approach, GError **error)
{
  const char *folder = errand->options != NULL ? errand->options->folder : NULL;
  return wo_approach_check(approach, errand->result->pid, folder, error) &&
         wo_request_make(approach, errand->options, errand->result, error);
}

/* The command whose turn it was may have started or ended the recording. */
static gboolean take_turn(WoAttachment *result, WoApproach *approach, GError **error)
{
  if (!wo_approach_take_turn(approach, result->pid, error))
    return FALSE;
  g_free(result->live_path);
  result->live_path = wo_jobs_find_recording(result->pid);
  return TRUE;
}

static void attach(const Errand *errand, WoApproach *approach, GError **error)
{
  WoAttachment *result = errand->result;
  if (result->live_path == NULL && !take_turn(result, approach, error))
    return;
  if (result->live_path != NULL) {
    result->path = find_final_path(result->live_path);
  } else if (ask(errand, approach, error)) {
    char *live_path = wo_jobs_find_recording(result->pid);
    result->live_path = live_path != NULL ? live_path : g_strdup(result->path);
    result->is_new = TRUE;
  }
}

static void detach(const Errand *errand, WoApproach *approach, GError **error)
{
  WoAttachment *result = errand->result;
  if (result->live_path != NULL && !take_turn(result, approach, error))
    return;
  if (result->live_path != NULL)
    ask(errand, approach, error);
  else
    wo_attach_fail(error, G_IO_ERROR_NOT_FOUND,
                   _("no job of yours records under this id; “whyoom jobs” lists those that do"));
}

static gpointer run_errand(gpointer data)
{
  const Errand *errand = data;
  WoAttachment *result = errand->result;
  g_auto(WoApproach) approach = {
      .timeout_seconds = errand->timeout_seconds,
      .deadline = g_get_monotonic_time() + (gint64)(errand->timeout_seconds * G_USEC_PER_SEC),
      .cancellable = errand->cancellable,
      .turn = -1,
  };
  if (errand->options != NULL)
    attach(errand, &approach, &result->error);
  else
    detach(errand, &approach, &result->error);
  g_prefix_error(&result->error, _("process %d: "), (int)result->pid);
  return NULL;
}

/* Side by side, since ranks wait for each other: their pauses, and their timeouts, then overlap. */
static GPtrArray *run_errands(const GArray *pids, Errand pattern)
{
  GPtrArray *targets = g_ptr_array_new_with_free_func(attachment_free);
  for (guint i = 0; i < pids->len; i++)
    add_targets(targets, g_array_index(pids, gint64, i), pattern.options != NULL);

  g_autofree Errand *errands = g_new(Errand, targets->len);
  g_autoptr(GPtrArray) threads = g_ptr_array_new();
  for (guint i = 0; i < targets->len; i++) {
    errands[i] = pattern;
    errands[i].result = targets->pdata[i];
    g_ptr_array_add(threads, g_thread_new("attach", run_errand, &errands[i]));
  }
  for (guint i = 0; i < threads->len; i++)
    g_thread_join(threads->pdata[i]);
  return targets;
}

GPtrArray *wo_attach(const GArray *pids, const WoAttachOptions *options, GCancellable *cancellable)
{
  return run_errands(pids, (Errand){NULL, options, options->timeout_seconds, cancellable});
}

GPtrArray *wo_detach(const GArray *pids, double timeout_seconds, GCancellable *cancellable)
{
  return run_errands(pids, (Errand){NULL, NULL, timeout_seconds, cancellable});
}
