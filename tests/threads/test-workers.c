/* What the window's workers share: readers that run side by side, and one scene for all painters.
 */
#include "export/image/wo-image.h"
#include "export/print/wo-summary.h"
#include "read/wo-load.h"
#include "support/wo-test-files.h"

#define N_WORKERS 8
#define FIXTURE "streams.pickle"

typedef struct {
  guint number;
  WoScene *scene;
  GCancellable *cancellable;
  char *result;
} Job;

static void count_done(GObject *unused, GAsyncResult *result, gpointer n_done)
{
  (*(guint *)n_done)++;
}

static void run_all(Job *jobs, GTaskThreadFunc work)
{
  guint n_done = 0;
  for (guint i = 0; i < N_WORKERS; i++) {
    g_autoptr(GTask) task = g_task_new(NULL, NULL, count_done, &n_done);
    jobs[i].number = i;
    g_task_set_task_data(task, &jobs[i], NULL);
    g_task_run_in_thread(task, work);
  }
  g_cancellable_cancel(jobs[0].cancellable);
  while (n_done < N_WORKERS)
    g_main_context_iteration(NULL, TRUE);
}

static WoSnapshot *load(GCancellable *cancellable)
{
  g_autofree char *path = wo_test_fixture_path(FIXTURE);
  return wo_load_path(path, &(WoLoadOptions){cancellable}, NULL);
}

static void summarise_on_worker(GTask *task, gpointer source, gpointer data, GCancellable *unused)
{
  Job *job = data;
  g_autoptr(WoSnapshot) snapshot = load(job->cancellable);
  job->result = snapshot != NULL ? wo_summary_to_json(snapshot) : NULL;
  g_task_return_boolean(task, TRUE);
}

static void test_loaders(void)
{
  g_autoptr(GCancellable) cancellable = g_cancellable_new();
  Job jobs[N_WORKERS] = {{.cancellable = cancellable}};
  run_all(jobs, summarise_on_worker);

  g_autoptr(WoSnapshot) snapshot = load(NULL);
  g_autofree char *expected = wo_summary_to_json(snapshot);
  for (guint i = 0; i < N_WORKERS; i++) {
    /* The first may have finished before it was cancelled. */
    if (i > 0 || jobs[i].result != NULL)
      g_assert_cmpstr(jobs[i].result, ==, expected);
    g_free(jobs[i].result);
  }
}

static WoScene *load_scene(void)
{
  g_autoptr(WoSnapshot) snapshot = load(NULL);
  return wo_scene_new(snapshot, wo_snapshot_default_device(snapshot), NULL);
}

/* Returns a checksum of the pixels. Two numbers ask for each view, and four for each coloring. */
static char *paint(WoScene *scene, guint number)
{
  WoImage image = wo_image_default(scene, FIXTURE);
  image.view = number % WO_N_VIEWS;
  image.style.color_by = number / WO_N_VIEWS;
  image.moment = wo_device_peak_moment(wo_scene_get_device(scene));
  image.width = 640;
  image.height = 400;
  cairo_surface_t *surface = wo_image_render(&image, NULL);
  gsize size =
      (gsize)cairo_image_surface_get_stride(surface) * cairo_image_surface_get_height(surface);
  char *checksum =
      g_compute_checksum_for_data(G_CHECKSUM_MD5, cairo_image_surface_get_data(surface), size);
  cairo_surface_destroy(surface);
  return checksum;
}

static void paint_on_worker(GTask *task, gpointer source, gpointer data, GCancellable *unused)
{
  Job *job = data;
  job->result = paint(job->scene, job->number);
  /* So that the scene is freed by whichever worker is last. */
  g_clear_pointer(&job->scene, wo_scene_unref);
  g_task_return_boolean(task, TRUE);
}

static void test_painters(void)
{
  Job jobs[N_WORKERS] = {{.scene = load_scene()}};
  for (guint i = 1; i < N_WORKERS; i++)
    jobs[i].scene = wo_scene_ref(jobs[0].scene);
  run_all(jobs, paint_on_worker);

  g_autoptr(WoScene) scene = load_scene();
  for (guint i = 0; i < N_WORKERS; i++) {
    g_autofree char *expected = paint(scene, i);
    g_assert_cmpstr(jobs[i].result, ==, expected);
    g_free(jobs[i].result);
  }
}

static void race_on_worker(GTask *task, gpointer source, gpointer data, GCancellable *unused)
{
  static volatile guint unguarded;
  /* Long enough for the pool to start a second thread. */
  g_usleep(G_USEC_PER_SEC / 10);
  unguarded++;
  g_task_return_boolean(task, TRUE);
}

/* The annotations and suppressions must not order what GLib does not. */
static void test_a_race_is_found(void)
{
  if (g_test_subprocess()) {
    run_all((Job[N_WORKERS]){{0}}, race_on_worker);
  } else {
    g_test_trap_subprocess(NULL, 0, G_TEST_SUBPROCESS_DEFAULT);
    g_test_trap_assert_failed();
    g_test_trap_assert_stderr("*data race*race_on_worker*");
  }
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/workers/loaders", test_loaders);
  g_test_add_func("/workers/painters", test_painters);
  if (WO_HAS_THREAD_SANITIZER)
    g_test_add_func("/workers/a-race-is-found", test_a_race_is_found);
  return g_test_run();
}
