/* The Overview and Blame pages, folders of ranks, and export. */
#include "explain/wo-warnings.h"
#include "read/wo-load.h"
#include "support/wo-test-build.h"
#include "ui/plots/wo-flame-view.h"
#include "ui/shell/wo-export-window.h"
#include "ui/state/wo-preferences.h"
#include "ui/wo-test-window.h"

#include <string.h>

static gint64 highlighted_bytes_at(const WoViewState *state, WoMoment moment)
{
  const guint8 *mask = g_bytes_get_data(state->style.highlight, NULL);
  gint64 bytes = 0;
  for (gsize i = 0; i < state->device->allocations.extents.len; i++) {
    WoExtent allocation = wo_device_get_allocation(state->device, i);
    bytes += mask[i] && wo_extent_is_alive(allocation, moment) ? allocation.size : 0;
  }
  return bytes;
}

static void test_first_page(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, "healthy_varying.pickle");
  g_assert_true(wo_test_is_showing(fixture, "trace"));

  wo_test_open(fixture, "oom_fragmentation.pickle");
  g_assert_nonnull(strstr(gtk_label_get_text(wo_test_find_named("verdict")), "fragmentation"));
  WAIT_UNTIL(wo_test_find_text("expandable_segments:True") != NULL);
  gtk_widget_activate(wo_test_find_named("show-oom"));
  WAIT_UNTIL(wo_test_is_showing(fixture, "segments"));
  g_assert_cmpuint(wo_test_state(fixture)->cursor, ==, 105);
}

static void test_cut_off_file(Fixture *fixture, gconstpointer data)
{
  g_autofree char *path = wo_test_copy_fixture(fixture, "train_python.pickle", "cut.pickle");
  g_autofree char *bytes = NULL;
  gsize size;
  g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
  g_assert_true(g_file_set_contents(path, bytes, (gssize)size / 2, NULL));
  wo_test_open(fixture, "train_python.pickle");
  wo_test_activate(fixture, "page::overview");
  g_autofree char *all_clear = g_strdup(gtk_label_get_text(wo_test_find_named("verdict")));
  all_clear[strcspn(all_clear, ".")] = '\0';

  wo_test_open_path(fixture, path);
  g_autoptr(GPtrArray) warnings =
      wo_warnings_collect(wo_scene_get_snapshot(wo_test_state(fixture)->scene));
  const WoWarning *warning = wo_warnings_find_serious(warnings);
  g_assert_cmpstr(warning->code, ==, "truncated");
  g_assert_true(wo_test_is_showing(fixture, "overview"));
  g_assert_nonnull(wo_test_find_text(warning->message));
  g_assert_null(wo_test_find_text(all_clear));
}

static void test_show_leak(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, "tiny_leak.pickle");
  g_assert_nonnull(strstr(gtk_label_get_text(wo_test_find_named("verdict")), "train.py:43"));
  WAIT_UNTIL(wo_test_find_named("first-fix") != NULL);
  wo_test_scroll_and_click(fixture, wo_test_find_named("show-leak"));
  g_assert_true(wo_test_is_showing(fixture, "trace"));
  const WoViewState *state = wo_test_state(fixture);
  g_assert_cmpint(highlighted_bytes_at(state, state->cursor), ==,
                  wo_scene_get_analysis(state->scene)->leaks.data[0].bytes);
}

static void test_show_holder(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, "holders.whyoom");
  g_assert_nonnull(wo_test_find_text("results['<b>lovelace, a?'] (train.py, global): 18 tensors"));
  WAIT_UNTIL(wo_test_find_text("Fix: Store .item()") != NULL);
  wo_test_scroll_and_click(fixture, wo_test_find_named("show-holder"));
  g_assert_true(wo_test_is_showing(fixture, "trace"));
  const WoViewState *state = wo_test_state(fixture);
  g_assert_cmpint(highlighted_bytes_at(state, state->cursor), ==, 18 * 16 * WO_MIB);
  WAIT_UNTIL(wo_test_find_text("Held by"));
}

static void test_flame_graph(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, "oom_leak.pickle");
  const WoViewState *state = wo_test_state(fixture);
  wo_test_input(fixture, "key alt+5");
  wo_test_click(fixture, wo_test_find_text("Flame Graph"));
  WoFlameView *view = wo_test_find_type(WO_TYPE_FLAME_VIEW);
  WoFlameGraph graph = wo_flame_view_get_graph(view);
  guint32 node = wo_flame_find(graph.flame, 3, 0);
  g_autofree char *label = g_strdup(wo_flame_get_node(graph.flame, node).label);
  WoRect box = wo_flame_graph_locate(&graph, node);

  wo_test_double_click_at(fixture, view, box.x + 10, box.y + 8);
  g_assert_cmpint(highlighted_bytes_at(state, state->cursor), ==,
                  wo_flame_get_node(graph.flame, node).bytes);
  g_assert_cmpuint(wo_flame_view_get_graph(view).root, ==, node);

  wo_test_input(fixture, "key p");
  graph = wo_flame_view_get_graph(view);
  g_assert_cmpint(wo_flame_get_node(graph.flame, 0).bytes, ==,
                  state->device->figures.peak_requested);
  g_assert_cmpstr(wo_flame_get_node(graph.flame, graph.root).label, ==, label);
  wo_test_input(fixture, "key 0");
  g_assert_cmpuint(wo_flame_view_get_graph(view).root, ==, 0);
}

static void test_library_paths(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, "oom_leak.pickle");
  g_assert_nonnull(wo_test_find_text("a leak at model.py:31"));
  g_settings_set_strv(wo_preferences_get(), "library-paths", (const char *[]){"model.py", NULL});
  WAIT_UNTIL(wo_test_find_text("a leak at scenarios.py:40"));
}

static gboolean read_clipboard(Fixture *fixture, GValue *value)
{
  GdkClipboard *clipboard = gtk_widget_get_clipboard(GTK_WIDGET(fixture->window));
  GdkContentProvider *content = gdk_clipboard_get_content(clipboard);
  return content != NULL && gdk_content_provider_get_value(content, value, NULL);
}

static void check_copies_of_ranks(Fixture *fixture)
{
  GActionGroup *actions = wo_tab_get_actions(wo_window_get_tab(fixture->window));
  g_auto(GValue) image = G_VALUE_INIT;
  g_auto(GValue) text = G_VALUE_INIT;
  g_value_init(&image, GDK_TYPE_TEXTURE);
  g_value_init(&text, G_TYPE_STRING);
  g_action_group_activate_action(actions, "copy-image", NULL);
  WAIT_UNTIL(read_clipboard(fixture, &image));
  g_action_group_activate_action(actions, "copy-markdown", NULL);
  WAIT_UNTIL(read_clipboard(fixture, &text));
  g_assert_nonnull(strstr(g_value_get_string(&text), "Rank 1"));
}

static void test_ranks(Fixture *fixture, gconstpointer data)
{
  g_free(wo_test_copy_fixture(fixture, "train_python.pickle", "snapshot_0.pickle"));
  g_free(wo_test_copy_fixture(fixture, "oversized.pickle", "snapshot_1.pickle"));
  g_free(wo_test_copy_fixture(fixture, "train_all.pickle", "snapshot_2.pickle"));
  wo_test_open_path(fixture, fixture->folder);
  g_assert_nonnull(strstr(gtk_label_get_text(wo_test_find_named("ranks-headline")), "Rank 1"));
  check_copies_of_ranks(fixture);
  wo_test_click(fixture, wo_test_find_named("open-rank"));
  WAIT_UNTIL(wo_test_find_named("verdict"));
  g_assert_cmpstr(wo_tab_get_name(wo_window_get_tab(fixture->window)), ==, "snapshot_1.pickle");
}

static gboolean file_contains(const char *path, const char *text)
{
  g_autofree char *contents = NULL;
  g_assert_true(g_file_get_contents(path, &contents, NULL, NULL));
  return strstr(contents, text) != NULL;
}

static void test_export_current_view(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, "train_python.pickle");
  WoViewport zoomed =
      wo_viewport_of_moments(wo_test_state(fixture)->device, WO_AXIS_EVENTS, 3001, 3500);
  wo_session_set_viewport(wo_test_session(fixture), &zoomed);

  g_autofree char *svg = wo_test_export(fixture, "view.svg", NULL);
  g_assert_true(file_contains(svg, ">3,200<"));
  g_assert_false(file_contains(svg, ">1,000<"));

  g_autofree char *png = wo_test_export(fixture, "view.png", "sharp");
  g_autoptr(GdkTexture) image = gdk_texture_new_from_filename(png, NULL);
  g_assert_cmpint(gdk_texture_get_width(image), ==,
                  2 * (gint64)gtk_widget_get_width(GTK_WIDGET(wo_test_chart(fixture))));

  g_autofree char *cut = wo_test_export(fixture, "cut.pickle", "cut");
  g_autoptr(WoSnapshot) excerpt = wo_test_load_path(cut);
  g_assert_cmpuint(excerpt->devices.data[0]->events.len, ==, 500);

  g_autofree char *report = wo_test_export(fixture, "report.html", "redact");
  g_assert_true(file_contains(report, "model.py"));
  g_assert_false(file_contains(report, "/home/user"));

  wo_test_activate(fixture, "page::segments");
  g_autofree char *segments = wo_test_export(fixture, "segments.svg", NULL);
  g_assert_true(file_contains(segments, "Largest free block"));
}

static void test_export_names_its_format(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, "streams.pickle");
  wo_test_activate(fixture, "export");
  WAIT_UNTIL(wo_test_find_named("format"));
  adw_combo_row_set_selected(wo_test_find_named("format"), 2);
  WAIT_UNTIL(wo_test_find_text("HTML Report") &&
             gtk_widget_get_width(wo_test_find_text("HTML Report")) > 0);
  GtkLabel *name = wo_test_find_text("HTML Report");
  g_assert_false(pango_layout_is_ellipsized(gtk_label_get_layout(name)));
  gtk_window_destroy(wo_test_find_type(WO_TYPE_EXPORT_WINDOW));
}

static void test_export_spares_the_input(Fixture *fixture, gconstpointer data)
{
  g_autofree char *path = wo_test_copy_fixture(fixture, "train_python.pickle", "input.pickle");
  wo_test_open_path(fixture, path);
  wo_test_activate(fixture, "zoom-in");
  g_free(wo_test_export(fixture, "input.pickle", "cut"));
  g_assert_nonnull(wo_test_find_text("Could not write input.pickle"));
  g_autoptr(WoSnapshot) input = wo_test_load_path(path);
  g_assert_cmpuint(input->devices.data[0]->events.len, ==, 6509);
  gtk_window_close(wo_test_find_type(WO_TYPE_EXPORT_WINDOW));
}

static void test_clipboard(Fixture *fixture, gconstpointer data)
{
  GdkClipboard *clipboard = gtk_widget_get_clipboard(GTK_WIDGET(fixture->window));
  wo_test_open(fixture, "train_python.pickle");
  wo_test_input(fixture, "key ctrl+shift+c");
  g_auto(GValue) image = G_VALUE_INIT;
  g_value_init(&image, GDK_TYPE_TEXTURE);
  g_assert_true(gdk_content_provider_get_value(gdk_clipboard_get_content(clipboard), &image, NULL));
  g_assert_cmpint(gdk_texture_get_width(g_value_get_object(&image)), ==,
                  gtk_widget_get_width(GTK_WIDGET(wo_test_chart(fixture))));

  wo_session_select_allocation(wo_test_session(fixture), 0);
  wo_test_input(fixture, "key ctrl+c");
  g_auto(GValue) text = G_VALUE_INIT;
  g_value_init(&text, G_TYPE_STRING);
  g_assert_true(gdk_content_provider_get_value(gdk_clipboard_get_content(clipboard), &text, NULL));
  g_assert_nonnull(strstr(g_value_get_string(&text), "/home/user/project/model.py:26 __init__"));
}

static void test_source_and_markup(Fixture *fixture, gconstpointer data)
{
  g_autofree char *source = g_build_filename(fixture->folder, "<i>&.py", NULL);
  g_autofree char *frames = g_strdup_printf("%s:2:<b>step\xff</b>;gone.py:1:main", source);
  g_assert_true(g_file_set_contents(source, "import torch\nx = torch.empty(9)\n", -1, NULL));
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  wo_test_add_event(gpu, WO_ACTION_ALLOC, 0x1000, 36)->stack = wo_test_stack(snapshot, frames);
  wo_test_add_event(gpu, WO_ACTION_OOM, 0, WO_GIB)->stack = wo_test_stack(snapshot, frames);
  wo_test_finish(snapshot);
  g_autofree char *path = wo_test_save(fixture, snapshot, "markup.pickle");

  wo_test_open_path(fixture, path);
  g_assert_nonnull(wo_test_find_text("<i>&.py:2 <b>step�</b>"));
  wo_test_input(fixture, "key alt+5");
  WAIT_UNTIL(wo_test_find_text("<i>&.py:2 <b>step�</b>") != NULL);

  wo_session_select_allocation(wo_test_session(fixture), 0);
  WAIT_UNTIL(wo_test_find_text("36 B allocation"));
  wo_test_click(fixture, wo_test_find_named("source-button"));
  WAIT_UNTIL(wo_test_find_type(GTK_TYPE_TEXT_VIEW));
  GtkWidget *view = wo_test_find_type(GTK_TYPE_TEXT_VIEW);
  g_autofree char *shown = NULL;
  g_object_get(gtk_text_view_get_buffer(GTK_TEXT_VIEW(view)), "text", &shown, NULL);
  g_assert_nonnull(strstr(shown, "\nx = torch.empty(9)"));
}

int main(int argc, char **argv)
{
  if (wo_test_window_init(&argc, &argv)) {
    wo_test_window_add("/explaining/first-page", test_first_page, NULL);
    wo_test_window_add("/explaining/cut-off-file", test_cut_off_file, NULL);
    wo_test_window_add("/explaining/show-leak", test_show_leak, NULL);
    wo_test_window_add("/explaining/show-holder", test_show_holder, NULL);
    wo_test_window_add("/explaining/flame-graph", test_flame_graph, NULL);
    wo_test_window_add("/explaining/library-paths", test_library_paths, NULL);
    wo_test_window_add("/explaining/ranks", test_ranks, NULL);
    wo_test_window_add("/explaining/export-current-view", test_export_current_view, NULL);
    wo_test_window_add("/explaining/export-names-its-format", test_export_names_its_format, NULL);
    wo_test_window_add("/explaining/export-spares-the-input", test_export_spares_the_input, NULL);
    wo_test_window_add("/explaining/clipboard", test_clipboard, NULL);
    wo_test_window_add("/explaining/source-and-markup", test_source_and_markup, NULL);
  }
  return g_test_run();
}
