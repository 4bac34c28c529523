#include "ui/state/wo-loader.h"

#include "read/wo-load.h"
#include "ui/state/wo-preferences.h"

typedef struct {
  GFile *file;
  WoProgress *progress;
  WoSnapshot *snapshot;
  gboolean has_wish;
  WoDeviceKind kind;
  int index;
  GStrv user_paths;
  GStrv library_paths;
} Job;

static Job *file_job_new(GFile *file, WoProgress *progress)
{
  Job *job = g_new0(Job, 1);
  job->file = g_object_ref(file);
  job->progress = wo_progress_ref(progress);
  return job;
}

static void free_job(gpointer data)
{
  Job *job = data;
  g_clear_object(&job->file);
  g_clear_pointer(&job->progress, wo_progress_unref);
  g_clear_pointer(&job->snapshot, wo_snapshot_unref);
  g_strfreev(job->user_paths);
  g_strfreev(job->library_paths);
  g_free(job);
}

static const WoDevice *choose_device(const Job *job, GError **error)
{
  const WoDevice *wished =
      job->has_wish ? wo_snapshot_find_device(job->snapshot, job->kind, job->index) : NULL;
  return wished != NULL ? wished : wo_snapshot_choose_device(job->snapshot, NULL, error);
}

static void run_job(GTask *task, gpointer source, gpointer data, GCancellable *cancellable)
{
  Job *job = data;
  GError *error = NULL;
  if (g_task_return_error_if_cancelled(task))
    return;
  if (job->file != NULL) {
    WoLoadOptions options = {cancellable, wo_progress_report, job->progress};
    job->snapshot = wo_load_file(job->file, &options, &error);
  }
  const WoDevice *device = job->snapshot != NULL ? choose_device(job, &error) : NULL;
  if (device == NULL) {
    g_task_return_error(task, error);
    return;
  }

  WoFrameRules rules = {(const char *const *)job->user_paths,
                        (const char *const *)job->library_paths};
  WoScene *scene = wo_scene_new(job->snapshot, device, &rules);
  /* What the first page needs, so that the main thread never waits for it. */
  wo_scene_get_coloring(scene, WO_BY_SITE);
  wo_scene_get_stacking(scene, WO_STACKING_ALLOCATIONS);
  g_task_return_pointer(task, scene, (GDestroyNotify)wo_scene_unref);
}

static void start_job(Job *job, const WoDevice *like, GCancellable *cancellable,
                      GAsyncReadyCallback callback, gpointer user_data)
{
  if (like != NULL) {
    job->has_wish = TRUE;
    job->kind = like->kind;
    job->index = like->index;
  }
  job->user_paths = g_settings_get_strv(wo_preferences_get(), "user-paths");
  job->library_paths = g_settings_get_strv(wo_preferences_get(), "library-paths");

  g_autoptr(GTask) task = g_task_new(NULL, cancellable, callback, user_data);
  g_task_set_task_data(task, job, free_job);
  g_task_run_in_thread(task, run_job);
}

void wo_loader_open(GFile *file, const WoDevice *like, WoProgress *progress,
                    GCancellable *cancellable, GAsyncReadyCallback callback, gpointer user_data)
{
  start_job(file_job_new(file, progress), like, cancellable, callback, user_data);
}

void wo_loader_switch(WoSnapshot *snapshot, const WoDevice *device, GCancellable *cancellable,
                      GAsyncReadyCallback callback, gpointer user_data)
{
  Job *job = g_new0(Job, 1);
  job->snapshot = wo_snapshot_ref(snapshot);
  start_job(job, device, cancellable, callback, user_data);
}

WoScene *wo_loader_finish(GAsyncResult *result, GError **error)
{
  return g_task_propagate_pointer(G_TASK(result), error);
}

static void run_scan(GTask *task, gpointer source, gpointer data, GCancellable *cancellable)
{
  const Job *job = data;
  GError *error = NULL;
  WoLoadOptions options = {cancellable, wo_progress_report, job->progress};
  WoRanks *ranks = wo_ranks_scan(g_file_peek_path(job->file), &options, &error);
  if (ranks != NULL)
    g_task_return_pointer(task, ranks, (GDestroyNotify)wo_ranks_free);
  else
    g_task_return_error(task, error);
}

void wo_loader_scan(GFile *folder, WoProgress *progress, GCancellable *cancellable,
                    GAsyncReadyCallback callback, gpointer user_data)
{
  g_autoptr(GTask) task = g_task_new(NULL, cancellable, callback, user_data);
  g_task_set_task_data(task, file_job_new(folder, progress), free_job);
  g_task_run_in_thread(task, run_scan);
}

WoRanks *wo_loader_scan_finish(GAsyncResult *result, GError **error)
{
  return g_task_propagate_pointer(G_TASK(result), error);
}

void wo_cancellable_drop(GCancellable **cancellable)
{
  g_cancellable_cancel(*cancellable);
  g_clear_object(cancellable);
}

GCancellable *wo_cancellable_renew(GCancellable **cancellable)
{
  wo_cancellable_drop(cancellable);
  *cancellable = g_cancellable_new();
  return *cancellable;
}
