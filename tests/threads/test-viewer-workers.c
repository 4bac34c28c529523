/* The real window, kept busy on all its workers at once: loading, painting and following. */
#include "jobs/follow/wo-test-job.h"
#include "ui/wo-test-window.h"

static const char *const pages[] = {"page::trace", "page::segments", "page::blame", "page::cache"};

static void open_without_waiting(Fixture *fixture, const char *name)
{
  g_autofree char *path = wo_test_fixture_path(name);
  g_autoptr(GFile) file = g_file_new_for_path(path);
  wo_window_open(fixture->window, file);
}

static void move_on_every_page(Fixture *fixture)
{
  WoMoment last = wo_device_last_moment(wo_test_state(fixture)->device);
  for (gsize i = 0; i < G_N_ELEMENTS(pages); i++) {
    wo_test_activate(fixture, pages[i]);
    for (guint step = 1; step <= 3; step++) {
      wo_session_go_to(wo_test_session(fixture), last * step / 3);
      wo_test_activate(fixture, "zoom-in");
    }
  }
}

static void test_reload_while_painting(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, "streams.pickle");
  g_autoptr(WoScene) first = wo_scene_ref(wo_test_state(fixture)->scene);
  WoTab *tab = wo_window_get_tab(fixture->window);
  /* The second cancels the first. */
  wo_tab_reload(tab);
  wo_tab_reload(tab);
  move_on_every_page(fixture);

  WAIT_UNTIL(!wo_tab_is_loading(tab));
  g_assert_true(wo_test_state(fixture)->scene != first);
  g_assert_nonnull(wo_test_chart(fixture));
}

/* The fixture fails the test if closing leaves anything alive. */
static void test_close_while_loading(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, "streams.pickle");
  wo_test_activate(fixture, "page::trace");
  open_without_waiting(fixture, "oom_leak.pickle");
  open_without_waiting(fixture, "two_devices.pickle");
  g_assert_true(wo_tab_is_loading(wo_window_get_tab(fixture->window)));
}

static guint64 count_recorded_events(Fixture *fixture)
{
  return wo_scene_get_snapshot(wo_test_state(fixture)->scene)->recording.n_events;
}

static void test_follow_a_job(Fixture *fixture, gconstpointer data)
{
  g_autoptr(WoTestJob) job = wo_test_job_start(fixture->folder, 0);
  wo_test_open_path(fixture, job->first_line);
  wo_test_job_tell(job, "run 10000");
  WAIT_UNTIL(count_recorded_events(fixture) > 20000);

  wo_session_set_following(wo_test_session(fixture), FALSE);
  move_on_every_page(fixture);
  guint64 at_pause = count_recorded_events(fixture);
  wo_test_job_tell(job, "steps 1");
  wo_session_set_following(wo_test_session(fixture), TRUE);
  wo_test_job_kill(job);
  WAIT_UNTIL(count_recorded_events(fixture) > at_pause && !wo_test_state(fixture)->is_following);
}

int main(int argc, char **argv)
{
  if (wo_test_window_init(&argc, &argv)) {
    wo_test_window_add("/viewer-workers/reload-while-painting", test_reload_while_painting, NULL);
    wo_test_window_add("/viewer-workers/close-while-loading", test_close_while_loading, NULL);
    wo_test_window_add("/viewer-workers/follow-a-job", test_follow_a_job, NULL);
  }
  return g_test_run();
}
