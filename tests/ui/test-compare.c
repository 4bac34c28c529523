/* The Compare page: two steps of one run, two tabs, and a file. */
#include "support/wo-test-build.h"
#include "ui/pages/wo-compare-page.h"
#include "ui/plots/wo-diff-view.h"
#include "ui/state/wo-preferences.h"
#include "ui/widgets/wo-moment-picker.h"
#include "ui/wo-test-window.h"

#include <string.h>

/* It keeps so much more in each of its ten whole steps. The other run is the same without that. */
#define LEAKING "oom_leak.pickle"
#define LEAK (64 * WO_MIB)
#define LEAKING_LINE "model.py:31 forward"
#define HEALTHY "train_python.pickle"

static gboolean headline_has(const char *part)
{
  GtkLabel *headline = wo_test_find_named("diff-headline");
  return headline != NULL && strstr(gtk_label_get_text(headline), part) != NULL;
}

static GtkWidget *picker_of(const char *side)
{
  return gtk_widget_get_last_child(wo_test_find_named(side));
}

static void assert_step(const char *side, guint64 number)
{
  WoMomentName name = wo_moment_picker_get_name(WO_MOMENT_PICKER(picker_of(side)));
  g_assert_cmpint(name.kind, ==, WO_MOMENT_STEP);
  g_assert_cmpuint(name.number, ==, number);
}

static void type_number(Fixture *fixture, const char *side, const char *number)
{
  wo_test_click_at(fixture, gtk_widget_get_last_child(picker_of(side)), 10, 10);
  wo_test_input(fixture, "key ctrl+a type %s", number);
  wo_test_input(fixture, "key Return");
}

static void choose_row(GtkWidget *drop_down, const char *label)
{
  GListModel *rows = gtk_drop_down_get_model(GTK_DROP_DOWN(drop_down));
  guint row = 0;
  while (g_strcmp0(gtk_string_list_get_string(GTK_STRING_LIST(rows), row), label) != 0)
    g_assert_cmpuint(++row, <, g_list_model_get_n_items(rows));
  gtk_drop_down_set_selected(GTK_DROP_DOWN(drop_down), row);
}

static const WoDiffPlot *shown_plot(void)
{
  return wo_diff_view_get_plot(wo_test_find_type(WO_TYPE_DIFF_VIEW));
}

static gint64 last_of_step(WoSide side)
{
  return wo_vector_last(&wo_diff_plot_get_step(shown_plot(), side)->pieces)->low;
}

static WoPoint middle_of_step(gint64 number)
{
  WoRect bounds = wo_canvas_bounds(wo_test_find_type(WO_TYPE_DIFF_VIEW));
  int x = 0;
  while (wo_diff_plot_step_at(shown_plot(), bounds, x) < number)
    x++;
  return (WoPoint){x + 10, bounds.height / 2};
}

static gint64 sum_highlighted(const WoViewState *state)
{
  const guint8 *mask = g_bytes_get_data(state->style.highlight, NULL);
  gint64 bytes = 0;
  for (gsize i = 0; i < state->device->allocations.extents.len; i++)
    bytes += mask[i] ? wo_device_get_allocation(state->device, i).size : 0;
  return bytes;
}

static void open_leaking_run(Fixture *fixture)
{
  wo_test_open(fixture, LEAKING);
  wo_test_activate(fixture, "page::compare");
  WAIT_UNTIL(headline_has("grew by 512 MiB"));
}

static void test_what_grew_between_two_steps(Fixture *fixture, gconstpointer data)
{
  open_leaking_run(fixture);
  assert_step("compare-a", 2);
  assert_step("compare-b", 10);

  type_number(fixture, "compare-a", "3");
  type_number(fixture, "compare-b", "7");
  WAIT_UNTIL(headline_has("grew by 256 MiB, from 626 MiB to 882 MiB"));
  g_assert_nonnull(wo_test_find_text("+256 MiB"));
  g_assert_cmpint(last_of_step(WO_SIDE_B) - last_of_step(WO_SIDE_A), ==, 4 * LEAK);

  const WoViewState *state = wo_test_state(fixture);
  wo_test_click(fixture, wo_test_find_text("+256 MiB"));
  WAIT_UNTIL(state->style.highlight != NULL);
  g_assert_cmpint(sum_highlighted(state), ==, 7 * LEAK);
  g_assert_cmpint(last_of_step(WO_SIDE_A), ==, 3 * LEAK);

  wo_test_activate(fixture, "clear-highlight");
  WAIT_UNTIL(last_of_step(WO_SIDE_A) > 7 * LEAK);

  wo_test_double_click_at(fixture, wo_test_find_text("448 MiB"), 5, 5);
  WAIT_UNTIL(wo_test_is_showing(fixture, "trace"));
  g_assert_cmpint(sum_highlighted(state), ==, 7 * LEAK);
  g_assert_cmpuint(state->cursor, ==,
                   wo_steps_get_moments(&wo_scene_get_facts(state->scene)->steps, 6).last);
}

static void test_range_drag_and_grouping(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, LEAKING);
  const WoSteps *steps = &wo_scene_get_facts(wo_test_state(fixture)->scene)->steps;
  wo_session_set_period(wo_test_session(fixture), wo_steps_get_moments(steps, 4), NULL);
  wo_test_activate(fixture, "page::compare");
  WAIT_UNTIL(headline_has("grew by 64 MiB"));
  assert_step("compare-a", 4);
  assert_step("compare-b", 5);

  wo_test_settle(fixture);
  wo_test_drag(fixture, wo_test_find_type(WO_TYPE_DIFF_VIEW), middle_of_step(6), middle_of_step(9));
  WAIT_UNTIL(headline_has("grew by 192 MiB"));
  assert_step("compare-a", 6);

  choose_row(wo_test_find_named("compare-by"), "Role");
  WAIT_UNTIL(wo_test_find_text("Optimizer state"));
  g_assert_null(wo_test_find_text(LEAKING_LINE));
  g_assert_nonnull(wo_test_find_text("+192 MiB"));
}

static void test_two_tabs(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, HEALTHY);
  GtkWidget *other_tab = GTK_WIDGET(wo_window_get_tab(fixture->window));
  open_leaking_run(fixture);
  wo_test_click(fixture, wo_test_find_named("compare-run"));
  WAIT_UNTIL(wo_test_find_text("fixtures/" HEALTHY));
  wo_test_click(fixture, wo_test_find_text("fixtures/" HEALTHY));
  WAIT_UNTIL(headline_has("grew by 576 MiB"));
  g_assert_cmpfloat(wo_vector_last(&wo_diff_plot_get_run(shown_plot(), WO_SIDE_A)->pieces)->x.end,
                    <, 7);

  WoPoint step = middle_of_step(3);
  wo_test_click_at(fixture, wo_test_find_type(WO_TYPE_DIFF_VIEW), step.x, step.y);
  WAIT_UNTIL(headline_has("grew by 128 MiB"));
  assert_step("compare-a", 3);
  assert_step("compare-b", 3);

  /* The comparison outlasts the other tab. */
  AdwTabView *tabs = wo_test_find_type(ADW_TYPE_TAB_VIEW);
  adw_tab_view_close_page(tabs, adw_tab_view_get_page(tabs, other_tab));
  wo_test_settle(fixture);
  type_number(fixture, "compare-b", "4");
  WAIT_UNTIL(headline_has("grew by 192 MiB"));
}

static void test_a_file(Fixture *fixture, gconstpointer data)
{
  g_autofree char *path = wo_test_fixture_path(HEALTHY);
  g_autoptr(GFile) other = g_file_new_for_path(path);
  open_leaking_run(fixture);
  wo_compare_page_open(wo_test_find_type(WO_TYPE_COMPARE_PAGE), other);
  WAIT_UNTIL(wo_test_find_text("+576 MiB"));

  choose_row(gtk_widget_get_first_child(picker_of("compare-a")), "End");
  choose_row(gtk_widget_get_first_child(picker_of("compare-b")), "End");
  WAIT_UNTIL(wo_test_find_text("+708 MiB"));

  /* Under different rules on the two sides, the old lines would show as having shrunk. */
  g_settings_set_strv(wo_preferences_get(), "library-paths", (const char *[]){"model.py", NULL});
  WAIT_UNTIL(wo_test_find_text("scenarios.py:40 run") && !wo_test_find_text("model.py"));
}

static void test_a_run_without_steps(Fixture *fixture, gconstpointer data)
{
  g_autofree char *source = g_build_filename(fixture->folder, "load.py", NULL);
  g_autofree char *frames = g_strdup_printf("%s:2:load", source);
  g_assert_true(g_file_set_contents(source, "def load():\n    x = empty(9) # <b>\n", -1, NULL));
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  wo_test_add_event(gpu, WO_ACTION_ALLOC, 0x1000, 36)->stack = wo_test_stack(snapshot, frames);
  wo_test_add_free(gpu, 0x1000, 36);
  wo_test_finish(snapshot);
  g_autofree char *path = wo_test_save(fixture, snapshot, "load.pickle");

  wo_test_open_path(fixture, path);
  wo_test_activate(fixture, "page::compare");
  WAIT_UNTIL(headline_has("grew by 36 B, from 0 B"));
  WAIT_UNTIL(wo_test_find_text("x = empty(9) # <b>"));
  g_assert_null(wo_diff_plot_get_step(shown_plot(), WO_SIDE_A));
}

int main(int argc, char **argv)
{
  if (wo_test_window_init(&argc, &argv)) {
    wo_test_window_add("/compare/two-steps", test_what_grew_between_two_steps, NULL);
    wo_test_window_add("/compare/range-drag-and-grouping", test_range_drag_and_grouping, NULL);
    wo_test_window_add("/compare/two-tabs", test_two_tabs, NULL);
    wo_test_window_add("/compare/no-steps", test_a_run_without_steps, NULL);
    wo_test_window_add("/compare/a-file", test_a_file, NULL);
  }
  return g_test_run();
}
