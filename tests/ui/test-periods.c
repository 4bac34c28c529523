/* Choosing a range on the plot, and working with the groups of a stacked plot. */
#include "ui/wo-test-window.h"

#include <math.h>
#include <string.h>

static WoChart chart_of(Fixture *fixture)
{
  return wo_chart_view_get_chart(wo_test_chart(fixture));
}

static const WoPicture *picture_of(Fixture *fixture)
{
  return wo_chart_view_get_picture(wo_test_chart(fixture));
}

static void open_leak(Fixture *fixture)
{
  wo_test_open(fixture, "oom_leak.pickle");
  wo_test_activate(fixture, "page::trace");
  wo_test_settle(fixture);
}

static WoMomentRange moments_of_step(Fixture *fixture, gint64 number)
{
  const WoSteps *steps = &wo_scene_get_facts(wo_test_state(fixture)->scene)->steps;
  return wo_steps_get_moments(steps, wo_steps_find_number(steps, number));
}

static void point_at_step(Fixture *fixture, gint64 number)
{
  WoChart chart = chart_of(fixture);
  WoInterval span = wo_chart_span_of_period(&chart, moments_of_step(fixture, number));
  wo_test_point_at(fixture, wo_test_chart(fixture), wo_interval_value(span, 0.5),
                   wo_chart_y_of_steps(&chart));
}

static gboolean figures_have(const char *label, gint64 bytes)
{
  g_autofree char *text = g_strconcat(label, wo_format_bytes(bytes).text, NULL);
  return strstr(gtk_label_get_text(wo_test_find_named("period-figures")), text) != NULL;
}

static void test_from_step_to_step(Fixture *fixture, gconstpointer data)
{
  open_leak(fixture);
  const WoViewState *state = wo_test_state(fixture);
  point_at_step(fixture, 3);
  wo_test_input(fixture, "click 1");
  g_assert_cmpstr(state->period_name, ==, "Step 3");
  point_at_step(fixture, 7);
  wo_test_input(fixture, "keydown shift click 1 keyup shift");
  g_assert_cmpstr(gtk_label_get_text(wo_test_find_named("period-name")), ==, "Steps 3 to 7");
  g_assert_cmpuint(state->period.first, ==, moments_of_step(fixture, 3).first);
  g_assert_cmpuint(state->period.last, ==, moments_of_step(fixture, 7).last);

  const WoSeries *total = &state->device->allocations.total;
  gint64 net = wo_series_at(total, state->period.last) - wo_series_at(total, state->period.first);
  WoExtremes extremes = wo_series_extremes(total, state->period.first, state->period.last);
  WAIT_UNTIL(figures_have("Net +", net) && figures_have("peak ", extremes.high));

  wo_test_click(fixture, wo_test_find_named("blame-period"));
  g_assert_true(wo_test_is_showing(fixture, "blame"));
  g_assert_cmpstr(state->period_name, ==, "Steps 3 to 7");
}

static void test_dragging_along_steps(Fixture *fixture, gconstpointer data)
{
  open_leak(fixture);
  WoChart chart = chart_of(fixture);
  WoInterval from = wo_chart_span_of_period(&chart, moments_of_step(fixture, 6));
  WoInterval to = wo_chart_span_of_period(&chart, moments_of_step(fixture, 3));
  double y = wo_chart_y_of_steps(&chart);
  wo_test_drag(fixture, wo_test_chart(fixture), (WoPoint){wo_interval_value(from, 0.5), y},
               (WoPoint){wo_interval_value(to, 0.5), y});
  const WoViewState *state = wo_test_state(fixture);
  g_assert_cmpstr(state->period_name, ==, "Steps 3 to 6");
  g_assert_cmpuint(state->period.first, ==, moments_of_step(fixture, 3).first);
  g_assert_cmpuint(state->period.last, ==, moments_of_step(fixture, 6).last);
}

static void test_phase(Fixture *fixture, gconstpointer data)
{
  open_leak(fixture);
  const WoViewState *state = wo_test_state(fixture);
  const WoPhaseRun *run = wo_scene_get_phase_runs(state->scene)->data;
  while (run->phase != WO_PHASE_BACKWARD || run->moments.first < moments_of_step(fixture, 2).first)
    run++;
  WoChart chart = chart_of(fixture);
  double x = wo_interval_value(wo_chart_span_of_period(&chart, run->moments), 0.5);
  double row_height = 2 * (wo_chart_y_of_steps(&chart) - chart.rows.y);
  wo_test_click_at(fixture, wo_test_chart(fixture), x, wo_chart_y_of_steps(&chart) + row_height);
  g_assert_cmpstr(state->period_name, ==, "Backward pass, step 2");
  g_assert_cmpuint(state->period.first, ==, run->moments.first);

  wo_test_input(fixture, "key s");
  g_assert_cmpstr(state->period_name, ==, "Step 2");
  wo_test_click(fixture, wo_test_find_named("clear-period"));
  g_assert_false(wo_view_state_has_period(state));
}

static void test_dragging(Fixture *fixture, gconstpointer data)
{
  open_leak(fixture);
  const WoViewState *state = wo_test_state(fixture);
  WoChart chart = chart_of(fixture);
  double y = chart.area.y + 40;
  double left = chart.area.x + 100;
  wo_test_drag(fixture, wo_test_chart(fixture), (WoPoint){left + 150, y}, (WoPoint){left, y});
  WoInterval span = wo_chart_span_of_period(&chart, state->period);
  g_assert_cmpfloat_with_epsilon(span.start, left, 1);
  g_assert_cmpfloat_with_epsilon(span.end, left + 150, 1);
  g_assert_true(wo_viewport_is_whole(&state->viewport, state->device));

  WoMoment first = state->period.first;
  wo_test_drag(fixture, wo_test_chart(fixture), (WoPoint){left + 150, y}, (WoPoint){left + 200, y});
  g_assert_cmpuint(state->period.first, ==, first);
  g_assert_cmpfloat_with_epsilon(wo_chart_span_of_period(&chart, state->period).end, left + 200, 1);

  wo_test_input(fixture, "key f");
  WoMomentRange in_view =
      wo_viewport_moments_in(&state->viewport, state->device, state->viewport.x);
  g_assert_cmpuint(in_view.first, <=, first);
  g_assert_cmpuint(in_view.last - in_view.first, <, 2 * (gsize)(state->period.last - first));
  wo_test_input(fixture, "key Escape");
  g_assert_false(wo_view_state_has_period(state));
}

static void test_legend_and_menu(Fixture *fixture, gconstpointer data)
{
  open_leak(fixture);
  const WoViewState *state = wo_test_state(fixture);
  wo_test_click(fixture, wo_test_find_named("stack-groups"));
  WoChart chart = chart_of(fixture);
  guint n_groups = picture_of(fixture)->summary.n_parts;
  WoSlotSet lowest = picture_of(fixture)->summary.parts[0].group;
  g_assert_true(picture_of(fixture)->is_grouped);

  wo_test_click_at(fixture, wo_test_chart(fixture), chart.legend.x + 5, chart.legend.y + 9);
  g_assert_cmpuint(picture_of(fixture)->summary.n_parts, ==, 1);
  g_assert_cmphex(picture_of(fixture)->summary.parts[0].group, ==, lowest);
  g_assert_cmpfloat(chart_of(fixture).viewport.y.end, <, chart.viewport.y.end);
  wo_test_input(fixture, "key Escape");
  g_assert_cmpuint(picture_of(fixture)->summary.n_parts, ==, n_groups);

  wo_test_click_at(fixture, wo_test_chart(fixture), chart.area.x + 200, chart.x_axis.y - 1);
  g_assert_cmphex(wo_picture_group_of(picture_of(fixture), state->selection.allocation), ==,
                  lowest);

  wo_test_input(fixture, "click 3");
  WAIT_UNTIL(wo_test_find_text("Show Only This"));
  g_assert_nonnull(wo_test_find_text("Select Step "));
  gtk_widget_activate(gtk_widget_get_parent(wo_test_find_text("Hide")));
  WAIT_UNTIL(state->style.hidden == lowest);
  g_assert_cmpuint(picture_of(fixture)->summary.n_parts, ==, n_groups - 1);
}

static void test_reload_keeps_the_palette(Fixture *fixture, gconstpointer data)
{
  g_autofree char *path = wo_test_copy_fixture(fixture, "tiny_leak.pickle", "job.pickle");
  wo_test_open_path(fixture, path);
  g_autoptr(WoScene) before = wo_scene_ref(wo_test_state(fixture)->scene);
  g_free(wo_test_copy_fixture(fixture, "oom_leak.pickle", "job.pickle"));
  WAIT_UNTIL(wo_test_state(fixture)->scene != before);
  g_assert_true(wo_scene_get_palette(wo_test_state(fixture)->scene) ==
                wo_scene_get_palette(before));
}

int main(int argc, char **argv)
{
  if (wo_test_window_init(&argc, &argv)) {
    wo_test_window_add("/periods/from-step-to-step", test_from_step_to_step, NULL);
    wo_test_window_add("/periods/along-steps", test_dragging_along_steps, NULL);
    wo_test_window_add("/periods/phase", test_phase, NULL);
    wo_test_window_add("/periods/dragging", test_dragging, NULL);
    wo_test_window_add("/groups/legend-and-menu", test_legend_and_menu, NULL);
    wo_test_window_add("/groups/reload-keeps-the-palette", test_reload_keeps_the_palette, NULL);
  }
  return g_test_run();
}
