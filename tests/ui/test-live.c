/* Following a running job in the window. */
#include "jobs/follow/wo-test-job.h"
#include "ui/shell/wo-export-window.h"
#include "ui/wo-test-window.h"

#include <glib/gstdio.h>

#define N_EVENTS(n_steps) (WO_TEST_JOB_FIRST_EVENTS + (n_steps)*WO_TEST_JOB_STEP_EVENTS)

static gsize count_events(Fixture *fixture)
{
  return wo_test_state(fixture)->device->events.len;
}

static gboolean is_in_state(const char *state)
{
  return g_str_equal(gtk_label_get_text(wo_test_find_named("live-state")), state);
}

static WoTestJob *follow_new_job(Fixture *fixture)
{
  WoTestJob *job = wo_test_job_start(fixture->folder, 0);
  wo_test_job_tell(job, "steps 3");
  wo_test_open_path(fixture, job->first_line);
  g_assert_true(wo_test_is_showing(fixture, "trace"));
  g_assert_true(is_in_state("Live"));
  g_assert_cmpuint(count_events(fixture), ==, N_EVENTS(3));
  return job;
}

static void test_follows_pauses_and_resumes(Fixture *fixture, gconstpointer data)
{
  g_autoptr(WoTestJob) job = follow_new_job(fixture);
  const WoViewState *state = wo_test_state(fixture);
  g_autoptr(WoPalette) palette = wo_palette_ref(wo_scene_get_palette(state->scene));
  wo_test_job_tell(job, "steps 2");
  WAIT_UNTIL(count_events(fixture) == N_EVENTS(5));
  g_assert_true(wo_scene_get_palette(state->scene) == palette);
  g_assert_cmpuint(state->cursor, ==, N_EVENTS(5));
  g_assert_true(wo_chart_view_get_picture(wo_test_chart(fixture))->scene == state->scene);
  g_assert_true(wo_chart_view_get_picture(wo_test_chart(fixture))->is_grouped);
  g_assert_cmpint(state->viewport.axis, ==, WO_AXIS_TIME);

  wo_test_input(fixture, "key plus");
  WAIT_UNTIL(is_in_state("Paused"));
  wo_test_job_tell(job, "steps 2");
  WAIT_UNTIL(wo_test_find_text("7 steps") != NULL);
  g_assert_cmpuint(count_events(fixture), ==, N_EVENTS(5));
  g_assert_false(wo_viewport_is_whole(&state->viewport, state->device));

  wo_test_click(fixture, wo_test_find_named("pause"));
  WAIT_UNTIL(count_events(fixture) == N_EVENTS(7));
  g_assert_true(wo_viewport_is_whole(&state->viewport, state->device));

  WoChart chart = wo_chart_view_get_chart(wo_test_chart(fixture));
  wo_test_click_at(fixture, wo_test_chart(fixture), chart.area.x + chart.area.width / 2,
                   chart.area.y + chart.area.height - 10);
  WAIT_UNTIL(is_in_state("Paused") && wo_test_find_text("model.py:10") != NULL);
  g_assert_cmpuint(state->selection.allocation, !=, WO_NONE);
}

static void test_every_page_follows(Fixture *fixture, gconstpointer data)
{
  static const char *const pages[] = {"overview", "segments", "cache", "blame", "source"};
  g_autoptr(WoTestJob) job = follow_new_job(fixture);
  for (gsize i = 0; i < G_N_ELEMENTS(pages); i++) {
    g_autofree char *action = g_strconcat("page::", pages[i], NULL);
    wo_test_activate(fixture, action);
    wo_test_job_tell(job, "steps 1");
    WAIT_UNTIL(count_events(fixture) == N_EVENTS(4 + i));
    wo_test_settle(fixture);
    g_assert_true(is_in_state("Live"));
  }
}

static void test_search_keeps_up(Fixture *fixture, gconstpointer data)
{
  g_autoptr(WoTestJob) job = follow_new_job(fixture);
  wo_test_job_tell(job, "leak 4096");
  wo_test_job_tell(job, "steps 2");
  wo_test_input(fixture, "key ctrl+f type train.py");
  WAIT_UNTIL(wo_test_find_text("2 matches") != NULL);
  wo_test_job_tell(job, "steps 3");
  WAIT_UNTIL(wo_test_find_text("5 matches") != NULL);
  g_assert_nonnull(wo_test_state(fixture)->style.highlight);
  g_assert_true(is_in_state("Live"));
}

static void test_alerts_come_while_paused(Fixture *fixture, gconstpointer data)
{
  g_autoptr(WoTestJob) job = follow_new_job(fixture);
  wo_test_click(fixture, wo_test_find_named("pause"));
  wo_test_job_tell(job, "leak 1048576");
  wo_test_job_tell(job, "steps 20");
  WAIT_UNTIL(wo_test_find_text("train.py:42 main leaks 1 MiB per step") != NULL);
  WAIT_UNTIL(wo_test_find_text("520 MiB allocated") != NULL);
  wo_test_job_tell(job, "oom");
  WAIT_UNTIL(wo_test_find_text("A request for 97.7 GiB failed on GPU 0.") != NULL);
  g_assert_cmpuint(count_events(fixture), ==, N_EVENTS(3));

  wo_test_settle(fixture);
  wo_test_click(fixture, wo_test_find_text("Explain"));
  WAIT_UNTIL(wo_test_state(fixture)->device->ooms.len == 1);
  g_assert_true(wo_test_is_showing(fixture, "overview"));
}

static void test_long_job_is_thinned_until_asked(Fixture *fixture, gconstpointer data)
{
  g_autoptr(WoTestJob) job = follow_new_job(fixture);
  wo_test_job_tell(job, "steps 297");
  WAIT_UNTIL(wo_test_find_text("300 steps") != NULL &&
             wo_test_state(fixture)->device->thinned_until > 0);
  g_assert_cmpuint(count_events(fixture), <, N_EVENTS(150));

  wo_test_click(fixture, wo_test_find_named("pause"));
  wo_test_click(fixture, wo_test_find_named("load-all"));
  WAIT_UNTIL(count_events(fixture) == N_EVENTS(300) && wo_test_find_named("load-all") == NULL);
  g_assert_true(is_in_state("Paused"));
}

static gsize count_exported_events(Fixture *fixture, const char *switch_to_flip)
{
  g_autofree char *path = wo_test_export(fixture, "saved.pickle", switch_to_flip);
  g_autoptr(WoSnapshot) saved = wo_test_load_path(path);
  return saved->devices.data[0]->events.len;
}

static void test_export_has_every_event(Fixture *fixture, gconstpointer data)
{
  g_autoptr(WoTestJob) job = follow_new_job(fixture);
  wo_test_job_tell(job, "steps 297");
  WAIT_UNTIL(wo_test_find_text("300 steps") != NULL &&
             wo_test_state(fixture)->device->thinned_until > 0);
  g_assert_cmpuint(count_exported_events(fixture, NULL), ==, N_EVENTS(300));
  g_assert_cmpuint(count_exported_events(fixture, "whole"), <, N_EVENTS(150));

  g_autofree char *path = wo_test_export(fixture, "report.html", NULL);
  g_autofree char *report = NULL;
  g_autofree char *count = g_strdup_printf("\"eventCount\":%d", N_EVENTS(300));
  g_assert_true(g_file_get_contents(path, &report, NULL, NULL));
  g_assert_nonnull(strstr(report, count));

  g_assert_cmpint(g_unlink(job->first_line), ==, 0);
  g_free(wo_test_export(fixture, "late.pickle", NULL));
  g_assert_nonnull(wo_test_find_text(".whyoom: "));
  gtk_window_close(wo_test_find_type(WO_TYPE_EXPORT_WINDOW));
}

static void test_killed_job_stays_usable(Fixture *fixture, gconstpointer data)
{
  g_autoptr(WoTestJob) job = follow_new_job(fixture);
  wo_test_job_tell(job, "steps 197");
  wo_test_job_kill(job);
  WAIT_UNTIL(is_in_state("The job was killed or crashed") &&
             count_events(fixture) == N_EVENTS(200));
  g_assert_null(wo_test_find_named("pause"));
  wo_test_input(fixture, "key e");
  g_assert_cmpuint(wo_test_state(fixture)->cursor, ==, N_EVENTS(200));
}

static void test_job_ends_while_paused(Fixture *fixture, gconstpointer data)
{
  g_autoptr(WoTestJob) job = follow_new_job(fixture);
  wo_test_activate(fixture, "page::blame");
  wo_test_point_at(fixture, fixture->window, 300, 620);
  wo_test_input(fixture, "click 5");
  WAIT_UNTIL(is_in_state("Paused"));
  wo_test_job_tell(job, "leak 1048576");
  wo_test_job_tell(job, "steps 17");
  wo_test_job_end(job);
  WAIT_UNTIL(is_in_state("The recording has ended"));
  g_assert_nonnull(wo_test_find_text("It holds 17 MiB on GPU 0."));
  g_assert_cmpuint(count_events(fixture), ==, N_EVENTS(3));

  wo_test_settle(fixture);
  wo_test_click(fixture, wo_test_find_named("pause"));
  WAIT_UNTIL(count_events(fixture) > N_EVENTS(20) && wo_test_find_named("pause") == NULL);
}

static void test_explain_goes_to_the_failed_device(Fixture *fixture, gconstpointer data)
{
  g_autoptr(WoTestJob) job = follow_new_job(fixture);
  wo_test_click(fixture, wo_test_find_named("pause"));
  wo_test_job_tell(job, "oom 1");
  wo_test_job_kill(job);
  WAIT_UNTIL(is_in_state("The job was killed or crashed"));
  wo_test_settle(fixture);
  wo_test_click(fixture, wo_test_find_text("Explain"));

  const WoViewState *state = wo_test_state(fixture);
  WAIT_UNTIL(state->device->index == 1 && !state->is_following &&
             wo_test_find_named("load-all") == NULL);
  g_assert_cmpuint(state->device->ooms.len, ==, 1);
  g_assert_cmpuint(gtk_drop_down_get_selected(wo_test_find_named("device-picker")), ==, 1);

  gtk_drop_down_set_selected(wo_test_find_named("device-picker"), 0);
  WAIT_UNTIL(state->device->index == 0 && wo_test_find_text("500 MiB allocated") != NULL);
}

static void test_hidden_rank_asks_for_attention(Fixture *fixture, gconstpointer data)
{
  g_autoptr(WoTestJob) hidden = follow_new_job(fixture);
  GtkWidget *tab = GTK_WIDGET(wo_window_get_tab(fixture->window));
  const WoViewState *state = wo_test_state(fixture);
  g_autoptr(WoTestJob) shown = follow_new_job(fixture);
  AdwTabView *tabs = ADW_TAB_VIEW(gtk_widget_get_ancestor(tab, ADW_TYPE_TAB_VIEW));
  AdwTabPage *page = adw_tab_view_get_page(tabs, tab);

  wo_test_job_tell(hidden, "oom");
  WAIT_UNTIL(adw_tab_page_get_needs_attention(page));
  adw_tab_view_set_selected_page(tabs, page);
  WAIT_UNTIL(state->device->ooms.len == 1);
  g_assert_false(adw_tab_page_get_needs_attention(page));
}

static void test_closing_while_it_runs(Fixture *fixture, gconstpointer data)
{
  g_autoptr(WoTestJob) job = follow_new_job(fixture);
  wo_test_job_tell(job, "run 100000");
  WAIT_UNTIL(count_events(fixture) > N_EVENTS(20));
  wo_test_input(fixture, "key ctrl+r");
  WAIT_UNTIL(!wo_tab_is_loading(wo_window_get_tab(fixture->window)));
  g_assert_true(is_in_state("Live"));

  gpointer session = wo_test_session(fixture);
  g_object_add_weak_pointer(session, &session);
  wo_test_input(fixture, "key ctrl+w");
  WAIT_UNTIL(session == NULL);
}

int main(int argc, char **argv)
{
  if (wo_test_window_init(&argc, &argv)) {
    wo_test_window_add("/live/pause-and-resume", test_follows_pauses_and_resumes, NULL);
    wo_test_window_add("/live/every-page", test_every_page_follows, NULL);
    wo_test_window_add("/live/search", test_search_keeps_up, NULL);
    wo_test_window_add("/live/alerts", test_alerts_come_while_paused, NULL);
    wo_test_window_add("/live/load-all", test_long_job_is_thinned_until_asked, NULL);
    wo_test_window_add("/live/export", test_export_has_every_event, NULL);
    wo_test_window_add("/live/killed", test_killed_job_stays_usable, NULL);
    wo_test_window_add("/live/ends-while-paused", test_job_ends_while_paused, NULL);
    wo_test_window_add("/live/other-device", test_explain_goes_to_the_failed_device, NULL);
    wo_test_window_add("/live/ranks", test_hidden_rank_asks_for_attention, NULL);
    wo_test_window_add("/live/closing", test_closing_while_it_runs, NULL);
  }
  return g_test_run();
}
