#include "jobs/fit/wo-short-run.h"

#include "format/wc-read.h"
#include "infer/wo-facts.h"
#include "jobs/fit/wo-job-tree.h"
#include "jobs/wo-package.h"
#include "read/wo-load.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gi18n.h>
#include <glib/gstdio.h>
#include <unistd.h>

#define POLL_INTERVAL_US 50000
/* For a job that has made its steps to tidy up and exit. */
#define EXIT_PATIENCE_US (10 * G_TIME_SPAN_SECOND)
/* Long enough for most evaluations that come before training to be over. */
#define LOOP_CHECK_INTERVAL_US (15 * G_TIME_SPAN_SECOND)
#define MAX_RECORDING_SIZE (256 * WO_MIB)
#define MAX_OUTPUT_BYTES 8192
#define MAX_OUTPUT_LINES 30

/* The folder */

static int compare_paths(gconstpointer a, gconstpointer b)
{
  return strcmp(*(char *const *)a, *(char *const *)b);
}

/* A recording's name starts with its rank. */
static GPtrArray *list_files(const char *folder, const char *suffix)
{
  GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
  g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
  for (const char *name; entries != NULL && (name = g_dir_read_name(entries)) != NULL;) {
    if (g_str_has_suffix(name, suffix))
      g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
  }
  g_ptr_array_sort(paths, compare_paths);
  return paths;
}

static void remove_folder(const char *folder)
{
  g_autoptr(GPtrArray) paths = list_files(folder, "");
  for (guint i = 0; i < paths->len; i++)
    g_unlink(paths->pdata[i]);
  g_rmdir(folder);
}

static GPtrArray *load_recordings(const char *folder, GCancellable *cancellable, GError **error)
{
  g_autoptr(GPtrArray) paths = list_files(folder, ".whyoom");
  g_autoptr(GPtrArray) snapshots =
      g_ptr_array_new_with_free_func((GDestroyNotify)wo_snapshot_unref);
  for (guint i = 0; i < paths->len; i++) {
    WoSnapshot *snapshot = wo_load_path(paths->pdata[i], &(WoLoadOptions){cancellable}, error);
    if (snapshot == NULL)
      return NULL;
    g_ptr_array_add(snapshots, snapshot);
  }
  return g_steal_pointer(&snapshots);
}

static GStrv read_last_lines(int output)
{
  char text[MAX_OUTPUT_BYTES + 1] = "";
  off_t start = MAX(lseek(output, 0, SEEK_END) - MAX_OUTPUT_BYTES, 0);
  if (pread(output, text, MAX_OUTPUT_BYTES, start) < 0)
    return g_new0(char *, 1);
  g_auto(GStrv) lines = g_strsplit_set(g_strchomp(text), "\r\n", -1);
  guint count = g_strv_length(lines);
  return g_strdupv(lines + count - MIN(count, MAX_OUTPUT_LINES));
}

/* How far the job is */

typedef struct {
  guint n_recordings;
  guint n_open;
  guint64 most_steps;
} Progress;

static Progress read_progress(const char *folder)
{
  g_autoptr(GPtrArray) paths = list_files(folder, ".whyoom");
  Progress progress = {paths->len};
  for (guint i = 0; i < paths->len; i++) {
    int fd = open(paths->pdata[i], O_RDONLY | O_CLOEXEC);
    if (fd < 0)
      continue;
    WcHeader header;
    if (wc_read_header(fd, &header) == WC_READ_OK) {
      progress.n_open += (header.flags & WC_FLAG_FINISHED) == 0;
      progress.most_steps = MAX(progress.most_steps, header.n_steps);
    }
    close(fd);
  }
  return progress;
}

/* Gradients that are being accumulated have an optimizer's step to come. */
static gboolean has_backward_pass(const WoFacts *facts, const WoDevice *device)
{
  return memchr(facts->phases, WO_PHASE_BACKWARD, device->allocations.extents.len) != NULL;
}

/* A growing cache may stay below an early peak for long, so the last quarter of the trace is held
 * against the second. */
static gboolean has_device_settled(const WoDevice *device, gint64 n_steps)
{
  const WoSeries *total = &device->allocations.total;
  WoMoment last = wo_device_last_moment(device);
  WoMoment quarter = (last - device->thinned_until) / 4;
  WoMoment early = device->thinned_until + quarter;
  if (quarter == 0 || wo_series_extremes(total, last - quarter, last).high >
                          wo_series_extremes(total, early, early + quarter).high)
    return FALSE;
  g_auto(WoFacts) facts;
  wo_facts_init(&facts, device, NULL);
  return (gint64)facts.steps.starts.len > n_steps && !has_backward_pass(&facts, device);
}

static gboolean has_settled(const char *folder, const WoShortRunOptions *options)
{
  g_autoptr(GPtrArray) snapshots = load_recordings(folder, options->cancellable, NULL);
  gboolean has_gpu = FALSE;
  for (guint i = 0; snapshots != NULL && i < snapshots->len; i++) {
    const WoDevice *device = wo_snapshot_default_device(snapshots->pdata[i]);
    if (device == NULL || device->kind != WO_DEVICE_GPU)
      continue;
    if (!has_device_settled(device, options->n_steps))
      return FALSE;
    has_gpu = TRUE;
  }
  return has_gpu;
}

/* Returns once the job has ended or is to be ended. */
static WoShortRunEnd watch(WoJobTree *job, const WoShortRunOptions *options)
{
  gint64 start = g_get_monotonic_time();
  gint64 last_at_work = start;
  gint64 last_loop_check = start;
  while (wo_job_tree_poll(job) && !g_cancellable_is_cancelled(options->cancellable)) {
    Progress progress = read_progress(job->folder);
    gint64 now = g_get_monotonic_time();
    if (progress.n_open > 0 || progress.most_steps < (guint64)options->n_steps)
      last_at_work = now;
    if (progress.n_recordings == 0 || progress.most_steps > 0)
      last_loop_check = now;

    if (now - last_at_work > EXIT_PATIENCE_US)
      return WO_SHORT_RUN_STEPPED;
    if ((now - start) / G_TIME_SPAN_SECOND >= options->timeout_seconds && last_at_work == now)
      return WO_SHORT_RUN_TIMED_OUT;
    if (now - last_loop_check > LOOP_CHECK_INTERVAL_US) {
      if (has_settled(job->folder, options) && wo_job_tree_poll(job))
        return WO_SHORT_RUN_SETTLED;
      last_loop_check = g_get_monotonic_time();
    }
    g_usleep(POLL_INTERVAL_US);
  }
  gboolean has_stepped = read_progress(job->folder).most_steps >= (guint64)options->n_steps;
  return has_stepped ? WO_SHORT_RUN_STEPPED : WO_SHORT_RUN_FINISHED;
}

/* The run */

static gboolean fail_to_start(GError **error)
{
  int code = errno;
  g_set_error(error, G_IO_ERROR, g_io_error_from_errno(code), _("cannot start the job: %s"),
              g_strerror(code));
  return FALSE;
}

static gboolean run_in(WoShortRun *self, char **command, const WoShortRunOptions *options,
                       const WcRunOptions *recording, GError **error)
{
  g_autofree char *path = g_build_filename(recording->folder, "output", NULL);
  int output = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  if (output < 0)
    return fail_to_start(error);
  WoJobTree job;
  if (!wo_job_tree_start(&job, command, recording, output)) {
    fail_to_start(error);
    close(output);
    return FALSE;
  }
  self->end = watch(&job, options);
  wo_job_tree_end(&job);
  self->status = job.status;
  self->output = read_last_lines(output);
  close(output);
  if (g_cancellable_set_error_if_cancelled(options->cancellable, error))
    return FALSE;
  self->snapshots = load_recordings(recording->folder, options->cancellable, error);
  return self->snapshots != NULL;
}

gboolean wo_short_run(WoShortRun *self, char **command, const WoShortRunOptions *options,
                      GError **error)
{
  *self = (WoShortRun){0};
  g_autofree char *package = wo_package_find(error);
  g_autofree char *made = package != NULL ? g_dir_make_tmp("whyoom-fit-XXXXXX", error) : NULL;
  if (made == NULL)
    return FALSE;
  g_autofree char *folder = g_canonicalize_filename(made, NULL);
  WcRunOptions recording = {
      .package = package,
      .folder = folder,
      .max_size = MAX_RECORDING_SIZE,
      .stop_step = (guint64)options->n_steps,
      .exits_at_stop = TRUE,
      .without_source = TRUE,
      .without_holders = TRUE,
  };
  gboolean has_run = run_in(self, command, options, &recording, error);
  remove_folder(folder);
  return has_run;
}

void wo_short_run_clear(WoShortRun *self)
{
  g_clear_pointer(&self->snapshots, g_ptr_array_unref);
  g_clear_pointer(&self->output, g_strfreev);
}
