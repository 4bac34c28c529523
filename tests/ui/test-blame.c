/* The questions that the Blame page answers. In holders.whyoom, line 19 keeps one tensor of 16 MiB
 * in each step. */
#include "explain/wo-period-account.h"
#include "ui/pages/wo-blame-table.h"
#include "ui/pages/wo-block-table.h"
#include "ui/plots/wo-flame-view.h"
#include "ui/widgets/wo-table-cell.h"
#include "ui/wo-test-window.h"

#include <string.h>

static void append_cells(GtkWidget *widget, GString *text)
{
  if (!gtk_widget_get_mapped(widget))
    return;
  if (WO_IS_TABLE_CELL(widget)) {
    const char *cell = gtk_inscription_get_text(GTK_INSCRIPTION(gtk_widget_get_last_child(widget)));
    g_string_append_c(text, wo_table_cell_get_column(WO_TABLE_CELL(widget)) == 0 ? '\n' : '|');
    g_string_append(text, cell != NULL ? cell : "");
  }
  for (GtkWidget *child = gtk_widget_get_first_child(widget); child != NULL;
       child = gtk_widget_get_next_sibling(child))
    append_cells(child, text);
}

/* The rows in view are lines, with a bar between cells. */
static gboolean table_has(GType type, const char *part)
{
  g_autoptr(GString) text = g_string_new(NULL);
  append_cells(wo_test_find_type(type), text);
  return strstr(text->str, part) != NULL;
}

static gboolean label_is(const char *name, const char *text)
{
  return g_str_equal(gtk_label_get_text(wo_test_find_named(name)), text);
}

static gboolean is_cell_with(GtkWidget *widget, gconstpointer part)
{
  const char *text =
      GTK_IS_INSCRIPTION(widget) ? gtk_inscription_get_text(GTK_INSCRIPTION(widget)) : NULL;
  return text != NULL && strstr(text, part) != NULL;
}

static GtkWidget *wait_for_cell(const char *part)
{
  WAIT_UNTIL(wo_test_find_where(is_cell_with, part) != NULL);
  return wo_test_find_where(is_cell_with, part);
}

static void open_blame(Fixture *fixture, const char *name)
{
  wo_test_open(fixture, name);
  wo_test_activate(fixture, "page::blame");
  wait_for_cell("Total");
}

static WoMomentRange moments_of_step(Fixture *fixture, gint64 number)
{
  const WoSteps *steps = &wo_scene_get_facts(wo_test_state(fixture)->scene)->steps;
  return wo_steps_get_moments(steps, wo_steps_find_number(steps, number));
}

static void type_step(Fixture *fixture, const char *name, const char *number)
{
  GtkEditable *entry = wo_test_find_named(name);
  wo_test_click(fixture, gtk_editable_get_delegate(entry));
  wo_test_input(fixture, "key ctrl+a %s", number);
  WAIT_UNTIL(g_str_equal(gtk_editable_get_text(entry), number));
}

static void test_what_grew_between_steps(Fixture *fixture, gconstpointer data)
{
  open_blame(fixture, "holders.whyoom");
  wo_test_click(fixture, wo_test_find_text("Choose a Range"));
  WAIT_UNTIL(wo_test_find_named("first-step") != NULL);
  type_step(fixture, "first-step", "3");
  type_step(fixture, "last-step", "7");
  wo_test_input(fixture, "key Return");
  WAIT_UNTIL(wo_test_find_text("Steps 3 to 7") != NULL);
  g_assert_true(label_is("range-change", "Grew by 80 MiB, to 184 MiB"));
  WAIT_UNTIL(table_has(WO_TYPE_BLAME_TABLE,
                       "\nTotal|+80 MiB|80 MiB|314 MiB|234 MiB|228 MiB"
                       "\ntrain.py:19 <module>|+80 MiB|80 MiB|165 MiB|85 MiB|128 MiB"));

  wo_test_click(fixture, wo_test_find_named("clear-range"));
  WAIT_UNTIL(table_has(WO_TYPE_BLAME_TABLE, "\nTotal|184 MiB|100%|"));
}

static void test_what_is_alive_in_a_range(Fixture *fixture, gconstpointer data)
{
  open_blame(fixture, "holders.whyoom");
  WoMomentRange period = {moments_of_step(fixture, 3).first, moments_of_step(fixture, 7).last};
  wo_session_set_period(wo_test_session(fixture), period, NULL);
  WAIT_UNTIL(label_is("block-summary", "Still alive: 5 blocks, 80 MiB"));
  g_autofree char *name = wo_describe_event_range(period);
  g_assert_nonnull(wo_test_find_text(name));

  gtk_drop_down_set_selected(wo_test_find_named("measure"), WO_MEASURE_AT_PEAK);
  WAIT_UNTIL(wo_test_find_text("At the peak: ") != NULL);
  wo_test_click(fixture, wo_test_find_text("Flame Graph"));
  WoFlameView *view = wo_test_find_type(WO_TYPE_FLAME_VIEW);
  WoFlameGraph graph = wo_flame_view_get_graph(view);
  g_assert_cmpstr(wo_format_bytes(wo_flame_get_node(graph.flame, 0).bytes).text, ==, "228 MiB");

  /* The peak's blocks need not be alive at the cursor, which must stay. */
  WoRect box = wo_flame_graph_locate(&graph, 1);
  wo_test_click_at(fixture, view, box.x + 10, box.y + 8);
  WAIT_UNTIL(wo_test_find_text("Blocks of train.py:19") != NULL);
  g_assert_cmpuint(wo_test_state(fixture)->period.first, ==, period.first);
}

static void test_which_tensors(Fixture *fixture, gconstpointer data)
{
  open_blame(fixture, "holders.whyoom");
  wo_session_set_period(wo_test_session(fixture), moments_of_step(fixture, 5), "Step 5");
  WAIT_UNTIL(table_has(WO_TYPE_BLAME_TABLE, "\nTotal|+16 MiB|"));
  wo_test_click(fixture, wait_for_cell("train.py:19"));
  WAIT_UNTIL(wo_test_find_text("Blocks of train.py:19") != NULL);
  WAIT_UNTIL(table_has(WO_TYPE_BLOCK_TABLE, "\n16 MiB|[4096, 1024]|float32|Linear|5|Never freed|"
                                            "results['<b>lovelace, a?'] (train.py, global)"));

  /* The tree stays expanded, and the row chosen, while the range moves. */
  wo_test_input(fixture, "key Right");
  wo_session_set_period(wo_test_session(fixture), moments_of_step(fixture, 6), "Step 6");
  WAIT_UNTIL(table_has(WO_TYPE_BLOCK_TABLE, "|Linear|6|Never freed|"));
  WAIT_UNTIL(table_has(WO_TYPE_BLAME_TABLE, "\nLinear|+16 MiB|16 MiB|"));

  wo_test_input(fixture, "key Menu");
  WAIT_UNTIL(wo_test_find_text("Filter to This") != NULL);
  wo_test_click(fixture, wo_test_find_text("Filter to This"));
  WAIT_UNTIL(table_has(WO_TYPE_BLAME_TABLE, "\nTotal of train.py:19 <module>|"));
  WAIT_UNTIL(!table_has(WO_TYPE_BLAME_TABLE, "train.py:16"));
}

static void test_selected_block_is_revealed(Fixture *fixture, gconstpointer data)
{
  open_blame(fixture, "holders.whyoom");
  const WoViewState *state = wo_test_state(fixture);
  const WoTimeline *extents = &state->device->allocations;
  guint32 block = 0;
  while (wo_timeline_get(extents, block).birth <= moments_of_step(fixture, 17).first ||
         wo_timeline_get(extents, block).death != WO_NEVER)
    block++;
  wo_session_select_allocation(wo_test_session(fixture), block);
  WAIT_UNTIL(table_has(WO_TYPE_BLOCK_TABLE, "|Linear|17|Never freed|"));
}

static void test_search_filters(Fixture *fixture, gconstpointer data)
{
  open_blame(fixture, "holders.whyoom");
  wo_test_input(fixture, "key ctrl+f");
  wo_test_input(fixture, "type 'size>10MiB holder:results step:3-4'");
  WAIT_UNTIL(label_is("search-status", "2 matches, 32 MiB at the cursor, 32 MiB at the peak"));
  WAIT_UNTIL(
      table_has(WO_TYPE_BLAME_TABLE, "step:3-4”|32 MiB|100%|2\ntrain.py:19 <module>|32 MiB"));

  /* A row narrows the highlight, and leaves the filter. */
  wo_test_click(fixture, wait_for_cell("train.py:19"));
  WAIT_UNTIL(label_is("block-summary", "Alive at the cursor: 2 blocks, 32 MiB"));
  g_assert_nonnull(wo_test_state(fixture)->filter);

  gtk_drop_down_set_selected(wo_test_find_named("grouping"), 3);
  WAIT_UNTIL(table_has(WO_TYPE_BLAME_TABLE, "\nActivations|32 MiB"));
  g_assert_cmpint(wo_test_state(fixture)->style.color_by, ==, WO_BY_ROLE);

  wo_test_input(fixture, "key ctrl+f");
  wo_test_input(fixture, "type step:99");
  WAIT_UNTIL(wo_test_find_text("“step:99”: the steps go from 1 to ") != NULL);
  wo_test_activate(fixture, "clear-highlight");
  WAIT_UNTIL(table_has(WO_TYPE_BLAME_TABLE, "\nTotal|"));
}

static void test_sorting(Fixture *fixture, gconstpointer data)
{
  open_blame(fixture, "oom_leak.pickle");
  WAIT_UNTIL(table_has(WO_TYPE_BLAME_TABLE, "\nmodel.py:31 forward|"));
  wo_test_click(fixture, wait_for_cell("model.py:47 step"));
  /* Adam's two moments of every parameter. */
  WAIT_UNTIL(g_str_has_suffix(gtk_label_get_text(wo_test_find_named("block-summary")), "208 MiB"));

  wo_test_click(fixture, wo_test_find_text("Size"));
  WAIT_UNTIL(wo_test_find_where(is_cell_with, "model.py:") == wait_for_cell("model.py:45 step"));
  wo_session_go_to(wo_test_session(fixture), 2);
  WAIT_UNTIL(wo_test_find_where(is_cell_with, "model.py:") ==
             wait_for_cell("model.py:26 __init__"));
}

static void choose_from_menu(Fixture *fixture, const char *row, const char *item)
{
  wo_test_settle(fixture);
  wo_test_point_at(fixture, wait_for_cell(row), 20, 5);
  wo_test_input(fixture, "click 3");
  WAIT_UNTIL(wo_test_find_text("Filter to This") != NULL);
  wo_test_click(fixture, wo_test_find_text(item));
  WAIT_UNTIL(wo_test_find_text("Filter to This") == NULL);
}

static void test_menu(Fixture *fixture, gconstpointer data)
{
  open_blame(fixture, "holders.whyoom");
  choose_from_menu(fixture, "train.py:16", "Copy");
  GdkClipboard *clipboard = gtk_widget_get_clipboard(GTK_WIDGET(fixture->window));
  g_auto(GValue) copied = G_VALUE_INIT;
  g_value_init(&copied, G_TYPE_STRING);
  g_assert_true(
      gdk_content_provider_get_value(gdk_clipboard_get_content(clipboard), &copied, NULL));
  g_assert_true(
      g_str_has_prefix(g_value_get_string(&copied),
                       "Source line\tSize\tShare\tBlocks\ntrain.py:16 <module>\t64 MiB\t"));

  choose_from_menu(fixture, "train.py:16", "Highlight in Trace");
  WAIT_UNTIL(wo_test_is_showing(fixture, "trace"));
  g_assert_cmpstr(wo_test_state(fixture)->highlight_name, ==, "train.py:16 <module>");
  wo_test_activate(fixture, "page::blame");
  choose_from_menu(fixture, "train.py:16", "Show Source");
  WAIT_UNTIL(wo_test_is_showing(fixture, "source"));
}

int main(int argc, char **argv)
{
  if (wo_test_window_init(&argc, &argv)) {
    wo_test_window_add("/blame/what-grew-between-steps", test_what_grew_between_steps, NULL);
    wo_test_window_add("/blame/what-is-alive-in-a-range", test_what_is_alive_in_a_range, NULL);
    wo_test_window_add("/blame/which-tensors", test_which_tensors, NULL);
    wo_test_window_add("/blame/selected-block-is-revealed", test_selected_block_is_revealed, NULL);
    wo_test_window_add("/blame/search-filters", test_search_filters, NULL);
    wo_test_window_add("/blame/menu", test_menu, NULL);
    wo_test_window_add("/blame/sorting", test_sorting, NULL);
  }
  return g_test_run();
}
