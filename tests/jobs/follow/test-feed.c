/* Following a recording while another process writes it. */
#include "jobs/follow/wo-job-status.h"
#include "jobs/follow/wo-test-job.h"
#include "read/wo-load.h"

#include <glib/gstdio.h>

#define SMALL_FILE (2 * WO_MIB)

typedef struct {
  char *folder;
  WoTestJob *job;
  WoFeed *feed;
} Fixture;

static void set_up(Fixture *fixture, gconstpointer max_size)
{
  fixture->folder = g_dir_make_tmp("whyoom-XXXXXX", NULL);
  fixture->job = wo_test_job_start(fixture->folder, GPOINTER_TO_SIZE(max_size));
  fixture->feed = wo_feed_open(fixture->job->first_line, NULL);
  g_assert_nonnull(fixture->feed);
}

static void tear_down(Fixture *fixture, gconstpointer data)
{
  wo_feed_free(fixture->feed);
  g_unlink(fixture->job->first_line);
  wo_test_job_free(fixture->job);
  g_assert_cmpint(g_rmdir(fixture->folder), ==, 0);
  g_free(fixture->folder);
}

static WoFeedStatus poll_feed(Fixture *fixture)
{
  g_autoptr(GError) error = NULL;
  wo_feed_poll(fixture->feed, NULL, &error);
  g_assert_no_error(error);
  return wo_feed_get_status(fixture->feed);
}

/* A poll gives up after a while on a job that still runs, which a busy machine can make too short.
 */
static WoSnapshot *catch_up(Fixture *fixture)
{
  guint64 revision = G_MAXUINT64;
  while (revision != wo_feed_get_status(fixture->feed).revision) {
    revision = wo_feed_get_status(fixture->feed).revision;
    poll_feed(fixture);
  }
  WoSnapshot *snapshot = wo_feed_take_snapshot(fixture->feed, NULL);
  g_assert_nonnull(snapshot);
  g_assert_false(snapshot->devices.data[0]->disagrees);
  return snapshot;
}

static void assert_same_figures(Fixture *fixture, const WoSnapshot *followed)
{
  g_autoptr(WoSnapshot) loaded = wo_load_path(fixture->job->first_line, NULL, NULL);
  WoFigures expected = loaded->devices.data[0]->figures;
  WoFigures found = followed->devices.data[0]->figures;
  expected.n_allocations = found.n_allocations;
  g_assert_cmpmem(&found, sizeof found, &expected, sizeof expected);
}

static void test_short_run_is_whole(Fixture *fixture, gconstpointer data)
{
  g_assert_true(wo_feed_is_live(fixture->job->first_line));
  for (gsize n_steps = 3; n_steps <= 30; n_steps += 3) {
    wo_test_job_tell(fixture->job, "steps 3");
    g_autoptr(WoSnapshot) snapshot = catch_up(fixture);
    const WoDevice *device = snapshot->devices.data[0];
    g_assert_cmpuint(device->events.len, ==,
                     WO_TEST_JOB_FIRST_EVENTS + n_steps * WO_TEST_JOB_STEP_EVENTS);
    g_assert_cmpuint(device->thinned_until, ==, 0);
    g_assert_cmpuint(wo_feed_get_status(fixture->feed).n_steps, ==, n_steps);
  }
  guint64 revision = wo_feed_get_status(fixture->feed).revision;
  g_assert_cmpuint(poll_feed(fixture).revision, ==, revision);
}

static void test_long_run_is_bounded_and_exact(Fixture *fixture, gconstpointer data)
{
  wo_test_job_tell(fixture->job, "leak 4096");
  for (int i = 0; i < 8; i++) {
    wo_test_job_tell(fixture->job, "steps 100");
    g_autoptr(WoSnapshot) snapshot = catch_up(fixture);
    g_assert_cmpuint(snapshot->devices.data[0]->events.len, <, 2 * WO_FEED_RECENT);
  }

  g_autoptr(WoSnapshot) snapshot = catch_up(fixture);
  assert_same_figures(fixture, snapshot);
  g_autoptr(WoAnalysis) analysis = wo_analysis_new(snapshot->devices.data[0], NULL);
  g_assert_cmpuint(analysis->facts.steps.starts.len, ==, 800);
  g_assert_cmpuint(analysis->leaks.len, ==, 1);
  g_assert_cmpint(analysis->leaks.data[0].bytes_per_step, ==, 4096);
  g_assert_cmpint(analysis->leaks.data[0].bytes, ==, 800 * 4096);
}

static void test_racing_the_folds(Fixture *fixture, gconstpointer data)
{
  wo_test_job_tell(fixture->job, "leak 4096");
  wo_test_job_tell(fixture->job, "run 100000000");
  while (poll_feed(fixture).n_steps < 1000) {
    g_autoptr(WoSnapshot) snapshot = wo_feed_take_snapshot(fixture->feed, NULL);
    g_assert_true(snapshot->devices.len == 0 || !snapshot->devices.data[0]->disagrees);
  }
  wo_test_job_kill(fixture->job);
  g_autoptr(WoSnapshot) snapshot = catch_up(fixture);
  assert_same_figures(fixture, snapshot);
}

static void test_endings(Fixture *fixture, gconstpointer data)
{
  g_assert_cmpint(poll_feed(fixture).ending, ==, WO_ENDING_RUNNING);
  wo_test_job_tell(fixture->job, "steps 2");
  wo_test_job_end(fixture->job);
  g_assert_false(wo_feed_is_live(fixture->job->first_line));
  g_assert_cmpint(poll_feed(fixture).ending, ==, WO_ENDING_FINISHED);

  g_assert_cmpint(g_unlink(fixture->job->first_line), ==, 0);
  g_autoptr(WoSnapshot) all = wo_feed_load_all(fixture->feed, NULL, NULL);
  g_assert_cmpuint(all->devices.data[0]->events.len, ==,
                   WO_TEST_JOB_FIRST_EVENTS + 2 * WO_TEST_JOB_STEP_EVENTS);
}

static void find_alerts(Fixture *fixture, gint64 capacity, WoAlerts *alerts)
{
  g_autoptr(WoSnapshot) snapshot = catch_up(fixture);
  g_autoptr(WoAnalysis) analysis =
      wo_analysis_new_with_capacity(snapshot->devices.data[0], NULL, capacity);
  wo_alerts_clear(alerts);
  wo_alerts_add_device(alerts, analysis);
}

static void test_alerts(Fixture *fixture, gconstpointer data)
{
  g_auto(WoAlerts) alerts = {0};
  wo_test_job_tell(fixture->job, "steps 200");
  find_alerts(fixture, 0, &alerts);
  g_assert_null(alerts.of[WO_ALERT_LEAK].key);

  wo_test_job_tell(fixture->job, "leak 1048576");
  wo_test_job_tell(fixture->job, "steps 20");
  find_alerts(fixture, 0, &alerts);
  g_assert_cmpstr(alerts.of[WO_ALERT_LEAK].title, ==, "train.py:42 main leaks 1 MiB per step");
  g_assert_true(
      g_str_has_prefix(alerts.of[WO_ALERT_LEAK].body, "It holds 20 MiB on GPU 0, and grows"));
  find_alerts(fixture, 80 * WO_GIB, &alerts);
  g_assert_nonnull(strstr(alerts.of[WO_ALERT_LEAK].body, "GPU 0 runs out of memory in about"));
  g_assert_null(alerts.of[WO_ALERT_OOM].key);

  wo_test_job_tell(fixture->job, "oom");
  wo_test_job_tell(fixture->job, "steps 200");
  find_alerts(fixture, 0, &alerts);
  g_assert_cmpstr(alerts.of[WO_ALERT_OOM].body, ==, "A request for 97.7 GiB failed on GPU 0.");
}

static void add(const char *path, void (*test)(Fixture *, gconstpointer), gsize max_size)
{
  g_test_add(path, Fixture, GSIZE_TO_POINTER(max_size), set_up, test, tear_down);
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  add("/feed/short-run-is-whole", test_short_run_is_whole, 0);
  add("/feed/long-run", test_long_run_is_bounded_and_exact, 0);
  add("/feed/overtaken-by-folds", test_long_run_is_bounded_and_exact, SMALL_FILE);
  add("/feed/racing-the-folds", test_racing_the_folds, SMALL_FILE);
  add("/feed/endings", test_endings, 0);
  add("/feed/alerts", test_alerts, 0);
  return g_test_run();
}
