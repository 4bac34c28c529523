#include "ui/state/wo-loader.h"

#include "plot/wo-rank-plot.h"
#include "read/wo-load.h"
#include "ui/state/wo-preferences.h"

typedef struct {
  GFile *file;
  WoRankFeed *feed;
  WoProgress *progress;
  WoSnapshot *snapshot;
  gboolean has_wish;
  WoDeviceKind kind;
  int index;
  WoPalette *palette; /* or NULL */
  GStrv user_paths;
  GStrv library_paths;

  /* The result is one or the other. */
  WoScene *scene;
  WoSceneHandler take_scene;
  WoRanks *ranks;
  WoRanksHandler take_ranks;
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
  g_clear_pointer(&job->feed, wo_rank_feed_unref);
  g_clear_pointer(&job->progress, wo_progress_unref);
  g_clear_pointer(&job->snapshot, wo_snapshot_unref);
  g_clear_pointer(&job->palette, wo_palette_unref);
  g_strfreev(job->user_paths);
  g_strfreev(job->library_paths);
  g_clear_pointer(&job->scene, wo_scene_unref);
  g_clear_pointer(&job->ranks, wo_ranks_unref);
  g_free(job);
}

static const WoDevice *choose_device(const Job *job, GError **error)
{
  const WoDevice *wished =
      job->has_wish ? wo_snapshot_find_device(job->snapshot, job->kind, job->index) : NULL;
  return wished != NULL ? wished : wo_snapshot_choose_device(job->snapshot, NULL, error);
}

static void load_scene(gpointer data, GCancellable *cancellable, GError **error)
{
  Job *job = data;
  if (job->file != NULL) {
    WoLoadOptions options = {cancellable, wo_progress_report, job->progress};
    job->snapshot = wo_load_file(job->file, &options, error);
  }
  const WoDevice *device = job->snapshot != NULL ? choose_device(job, error) : NULL;
  if (device == NULL)
    return;

  WoFrameRules rules = {(const char *const *)job->user_paths,
                        (const char *const *)job->library_paths};
  job->scene = wo_scene_new(job->snapshot, device, &rules);
  wo_scene_share_palette(job->scene, job->palette);
  /* What the first page needs, so that the main thread never waits for it. */
  wo_scene_prepare(job->scene);
}

static void on_scene_loaded(gpointer owner, gpointer data, const GError *error)
{
  const Job *job = data;
  job->take_scene(owner, job->scene, error);
}

static void start_loading(WoWorker *worker, Job *job, const WoDevice *like, WoSceneHandler handler,
                          gpointer owner)
{
  static const WoWorkerFuncs funcs = {load_scene, on_scene_loaded, free_job};
  if (like != NULL) {
    job->has_wish = TRUE;
    job->kind = like->kind;
    job->index = like->index;
  }
  job->user_paths = g_settings_get_strv(wo_preferences_get(), "user-paths");
  job->library_paths = g_settings_get_strv(wo_preferences_get(), "library-paths");
  job->take_scene = handler;
  wo_worker_start(worker, &funcs, job, owner);
}

void wo_loader_open(WoWorker *worker, GFile *file, const WoDevice *like, WoProgress *progress,
                    WoSceneHandler handler, gpointer owner)
{
  start_loading(worker, file_job_new(file, progress), like, handler, owner);
}

void wo_loader_switch(WoWorker *worker, WoSnapshot *snapshot, const WoDevice *device,
                      WoSceneHandler handler, gpointer owner)
{
  Job *job = g_new0(Job, 1);
  job->snapshot = wo_snapshot_ref(snapshot);
  start_loading(worker, job, device, handler, owner);
}

void wo_loader_reload(WoWorker *worker, GFile *file, WoScene *shown, WoProgress *progress,
                      WoSceneHandler handler, gpointer owner)
{
  Job *job = file_job_new(file, progress);
  job->palette = wo_palette_ref(wo_scene_get_palette(shown));
  start_loading(worker, job, wo_scene_get_device(shown), handler, owner);
}

void wo_loader_replace(WoWorker *worker, WoScene *shown, const WoDevice *device,
                       WoSceneHandler handler, gpointer owner)
{
  Job *job = g_new0(Job, 1);
  job->snapshot = wo_snapshot_ref(wo_scene_get_snapshot(shown));
  job->palette = wo_palette_ref(wo_scene_get_palette(shown));
  start_loading(worker, job, device, handler, owner);
}

WoRankFeed *wo_loader_make_feed(const char *const *paths)
{
  g_auto(GStrv) user_paths = g_settings_get_strv(wo_preferences_get(), "user-paths");
  g_auto(GStrv) library_paths = g_settings_get_strv(wo_preferences_get(), "library-paths");
  WoFrameRules rules = {(const char *const *)user_paths, (const char *const *)library_paths};
  WoRankRecipe recipe = wo_rank_plot_recipe(&rules);
  return wo_rank_feed_new(paths, &recipe);
}

static void scan_folder(gpointer data, GCancellable *cancellable, GError **error)
{
  Job *job = data;
  WoLoadOptions options = {cancellable, wo_progress_report, job->progress};
  job->ranks = wo_rank_feed_read(job->feed, &options, error);
}

static void on_folder_scanned(gpointer owner, gpointer data, const GError *error)
{
  const Job *job = data;
  job->take_ranks(owner, job->ranks, error);
}

void wo_loader_scan(WoWorker *worker, WoRankFeed *feed, WoProgress *progress,
                    WoRanksHandler handler, gpointer owner)
{
  static const WoWorkerFuncs funcs = {scan_folder, on_folder_scanned, free_job};
  Job *job = g_new0(Job, 1);
  job->feed = wo_rank_feed_ref(feed);
  job->progress = progress != NULL ? wo_progress_ref(progress) : wo_progress_new();
  job->take_ranks = handler;
  wo_worker_start(worker, &funcs, job, owner);
}

typedef struct {
  WoRemoteCopy *copy;
  WoProgress *progress;
  const char *local_path;
  WoCopyHandler take_copy;
} FetchJob;

static void free_fetch_job(gpointer data)
{
  FetchJob *job = data;
  wo_remote_copy_unref(job->copy);
  wo_progress_unref(job->progress);
  g_free(job);
}

static void await_copy(gpointer data, GCancellable *cancellable, GError **error)
{
  FetchJob *job = data;
  WoLoadOptions options = {cancellable, wo_progress_report, job->progress};
  job->local_path = wo_remote_copy_wait(job->copy, &options, error);
}

static void on_copy_arrived(gpointer owner, gpointer data, const GError *error)
{
  const FetchJob *job = data;
  job->take_copy(owner, job->copy, job->local_path, error);
}

void wo_loader_fetch(WoWorker *worker, const char *address, WoProgress *progress,
                     WoCopyHandler handler, gpointer owner)
{
  static const WoWorkerFuncs funcs = {await_copy, on_copy_arrived, free_fetch_job};
  FetchJob *job = g_new(FetchJob, 1);
  *job = (FetchJob){wo_remote_copy_start(address), wo_progress_ref(progress), NULL, handler};
  wo_worker_start(worker, &funcs, job, owner);
}
