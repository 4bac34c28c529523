/* "Show my source with memory on each line", and copying the explanation. */
#include "support/wo-test-build.h"
#include "ui/source/wo-code-view.h"
#include "ui/source/wo-source-page.h"
#include "ui/state/wo-preferences.h"
#include "ui/wo-test-window.h"

#include <glib/gstdio.h>
#include <utime.h>

#define TRAIN "/no/such/cluster/train.py"
#define MODEL "/no/such/cluster/model.py"
#define LINEAR "/no/such/site-packages/torch/nn/modules/linear.py"
#define CALLER ";" TRAIN ":2:<module>"

static const char *const train_code = "from model import forward\n"
                                      "forward()\n";
static const char *const model_code = "def forward():\n"
                                      "    small = embed()\n"
                                      "    # The rest is large.\n"
                                      "    return linear(small)\n";

static void record_source(WoSymbols *symbols, const char *path, const char *code)
{
  WoStringId file = wo_symbols_add_string(symbols, path, strlen(path));
  g_auto(GStrv) lines = g_strsplit(code, "\n", -1);
  for (guint32 i = 0; *lines[i] != '\0'; i++) {
    WoStringId text = wo_symbols_add_string(symbols, lines[i], strlen(lines[i]));
    wo_symbols_add_source_line(symbols, (WoSourceLine){file, i + 1, text});
  }
}

/* Line 2 of the model makes 1 MiB. Line 4 makes 4 MiB, and 2 MiB in its backward pass. */
static void open_job(Fixture *fixture, gboolean has_source)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  WoStackId small = wo_test_stack(snapshot, MODEL ":2:forward" CALLER);
  WoStackId large = wo_test_stack(snapshot, LINEAR ":9:forward;" MODEL ":4:forward" CALLER);
  wo_test_add_event(gpu, WO_ACTION_ALLOC, 16 * WO_MIB, WO_MIB)->stack = small;
  wo_test_add_event(gpu, WO_ACTION_ALLOC, 32 * WO_MIB, 4 * WO_MIB)->stack = large;
  wo_test_add_event(gpu, WO_ACTION_ALLOC, 48 * WO_MIB, 2 * WO_MIB)->context =
      wo_symbols_add_context(&snapshot->symbols, &(WoContext){.forward_stack = large});
  wo_test_add_event(gpu, WO_ACTION_OOM, 0, WO_MIB)->stack = large;
  if (has_source) {
    record_source(&snapshot->symbols, TRAIN, train_code);
    record_source(&snapshot->symbols, MODEL, model_code);
  }
  wo_test_finish(snapshot);
  g_autofree char *path = wo_test_save(fixture, snapshot, "job.pickle");
  wo_test_open_path(fixture, path);
}

static gboolean shows_code(const char *part)
{
  GtkTextView *view = wo_test_find_type(GTK_SOURCE_TYPE_VIEW);
  g_autofree char *text = NULL;
  if (view != NULL)
    g_object_get(gtk_text_view_get_buffer(view), "text", &text, NULL);
  return text != NULL && strstr(text, part) != NULL;
}

static gint64 bytes_in_row(guint row)
{
  return wo_memory_gutter_get_row(wo_test_find_type(WO_TYPE_MEMORY_GUTTER), row)
      ->total.amount.bytes;
}

static void click_row(Fixture *fixture, int row)
{
  wo_test_settle(fixture);
  GtkTextView *view = wo_test_find_type(GTK_SOURCE_TYPE_VIEW);
  GtkTextIter start;
  gtk_text_buffer_get_iter_at_line(gtk_text_view_get_buffer(view), &start, row);
  GdkRectangle area;
  gtk_text_view_get_iter_location(view, &start, &area);
  int x;
  int y;
  gtk_text_view_buffer_to_window_coords(view, GTK_TEXT_WINDOW_WIDGET, area.x + 20,
                                        area.y + area.height / 2, &x, &y);
  wo_test_click_at(fixture, view, x, y);
}

static void assert_highlight(Fixture *fixture, const char *name, const guint8 expected[3])
{
  const WoViewState *state = wo_test_state(fixture);
  WAIT_UNTIL(g_strcmp0(state->highlight_name, name) == 0);
  g_assert_cmpmem(g_bytes_get_data(state->style.highlight, NULL), 3, expected, 3);
}

static void test_memory_on_each_line(Fixture *fixture, gconstpointer data)
{
  open_job(fixture, TRUE);
  wo_test_input(fixture, "key alt+7");
  WAIT_UNTIL(wo_test_find_text("Line 4: 6 MiB in 2 blocks"));
  g_assert_true(shows_code("return linear(small)"));
  g_assert_null(wo_test_find_named("source-notice"));
  g_assert_cmpint(bytes_in_row(1), ==, WO_MIB);
  g_assert_cmpint(bytes_in_row(2), ==, 0);
  g_assert_cmpint(bytes_in_row(3), ==, 6 * WO_MIB);

  wo_test_click(fixture, wo_test_find_text("train.py"));
  WAIT_UNTIL(wo_test_find_text("Line 2: 7 MiB in 3 blocks"));
  g_assert_true(shows_code("from model import forward"));
  wo_session_go_to(wo_test_session(fixture), 1);
  WAIT_UNTIL(bytes_in_row(1) == WO_MIB);
}

static void test_period(Fixture *fixture, gconstpointer data)
{
  open_job(fixture, TRUE);
  wo_session_set_period(wo_test_session(fixture), (WoMomentRange){2, 3}, NULL);
  wo_test_activate(fixture, "page::source");
  WAIT_UNTIL(wo_test_find_text("Line 4: 2 MiB in 1 block"));
  g_assert_cmpint(bytes_in_row(1), ==, 0);

  GtkDropDown *measure = wo_test_find_named("source-measure");
  guint at_peak = g_list_model_get_n_items(gtk_drop_down_get_model(measure)) - 1;
  gtk_drop_down_set_selected(measure, at_peak);
  g_assert_cmpint(bytes_in_row(1), ==, WO_MIB);
  g_assert_cmpint(bytes_in_row(3), ==, 6 * WO_MIB);
}

static void test_line_leads_to_blocks(Fixture *fixture, gconstpointer data)
{
  open_job(fixture, TRUE);
  wo_test_activate(fixture, "page::source");
  WAIT_UNTIL(shows_code("def forward"));
  g_assert_null(wo_test_state(fixture)->style.highlight);
  click_row(fixture, 1);
  assert_highlight(fixture, "model.py:2", (guint8[]){1, 0, 0});
  wo_test_input(fixture, "key Down");
  WAIT_UNTIL(wo_test_state(fixture)->style.highlight == NULL);
  wo_test_input(fixture, "key Down");
  assert_highlight(fixture, "model.py:4", (guint8[]){0, 1, 1});
  wo_test_click(fixture, wo_test_find_named("previous-line"));
  assert_highlight(fixture, "model.py:2", (guint8[]){1, 0, 0});
  wo_test_click(fixture, wo_test_find_named("show-in-blame"));
  WAIT_UNTIL(wo_test_is_showing(fixture, "blame"));
}

static gboolean is_row_in_view(int row)
{
  GtkTextView *view = wo_test_find_type(GTK_SOURCE_TYPE_VIEW);
  GtkTextIter start;
  gtk_text_buffer_get_iter_at_line(gtk_text_view_get_buffer(view), &start, row);
  GdkRectangle place;
  GdkRectangle visible;
  gtk_text_view_get_iter_location(view, &start, &place);
  gtk_text_view_get_visible_rect(view, &visible);
  return place.y >= visible.y && place.y + place.height <= visible.y + visible.height;
}

static char *write_code(Fixture *fixture, const char *name, const char *code)
{
  char *path = g_build_filename(fixture->folder, name, NULL);
  time_t before_run = WO_TEST_EPOCH_US / G_USEC_PER_SEC - 60;
  g_assert_true(g_file_set_contents(path, code, -1, NULL));
  g_assert_cmpint(g_utime(path, &(struct utimbuf){before_run, before_run}), ==, 0);
  return path;
}

static void locate(const char *path)
{
  g_autoptr(GFile) file = g_file_new_for_path(path);
  WAIT_UNTIL(wo_test_find_named("locate-source"));
  wo_source_page_locate(wo_test_find_type(WO_TYPE_SOURCE_PAGE), file);
}

static void test_mapping(Fixture *fixture, gconstpointer data)
{
  g_autofree char *model = write_code(fixture, "model.py", model_code);
  g_autofree char *train = write_code(fixture, "train.py", train_code);
  g_autofree char *notes = write_code(fixture, "notes.txt", model_code);
  open_job(fixture, FALSE);
  wo_test_activate(fixture, "page::source");
  WAIT_UNTIL(wo_test_find_text("not on this machine"));
  g_assert_true(shows_code("# in forward\n# in forward"));
  g_assert_cmpint(bytes_in_row(1), ==, 6 * WO_MIB);

  locate(notes);
  WAIT_UNTIL(wo_test_find_text("“notes.txt” is not a readable file of Python"));
  locate(model);
  WAIT_UNTIL(shows_code("return linear(small)"));
  g_assert_null(wo_test_find_named("source-notice"));
  g_assert_cmpint(bytes_in_row(3), ==, 6 * WO_MIB);

  /* The rule holds for the file's neighbours, in a tab that is opened later. */
  gtk_widget_activate_action(GTK_WIDGET(fixture->window), "win.close-tab", NULL);
  open_job(fixture, FALSE);
  g_assert_nonnull(wo_test_find_text("small = embed()"));
  wo_widget_show_source(GTK_WIDGET(fixture->window), TRAIN, 2);
  WAIT_UNTIL(shows_code("from model import forward"));

  g_action_group_activate_action(G_ACTION_GROUP(g_application_get_default()), "preferences", NULL);
  WAIT_UNTIL(wo_test_find_named("forget-source-path"));
  GtkWidget *forget = wo_test_find_named("forget-source-path");
  g_signal_emit_by_name(forget, "clicked");
  gtk_window_destroy(GTK_WINDOW(gtk_widget_get_root(forget)));
  WAIT_UNTIL(shows_code("# in <module>"));
}

static void test_changed_file(Fixture *fixture, gconstpointer data)
{
  g_autofree char *edited = g_strconcat("import os\nimport sys\n", model_code, NULL);
  g_autofree char *model = write_code(fixture, "model.py", edited);
  wo_preferences_add_source_path(MODEL, model);
  open_job(fixture, FALSE);
  g_assert_nonnull(wo_test_find_text("model.py:2 forward"));
  g_assert_null(wo_test_find_text("import sys"));

  wo_test_activate(fixture, "page::source");
  WAIT_UNTIL(shows_code("import sys"));
  g_assert_nonnull(wo_test_find_text("has changed since the run: line 2 is no longer code of"));
}

/* A character that breaks lines for GTK, but not for Python, must not shift the code. */
static void test_long_file(Fixture *fixture, gconstpointer data)
{
  g_autoptr(GString) code = g_string_new(model_code);
  for (int line = 5; line <= 900; line++)
    g_string_append_printf(code, "x = %d  # \u2029\n", line);
  g_autofree char *model = write_code(fixture, "model.py", code->str);
  wo_preferences_add_source_path(MODEL, model);
  open_job(fixture, FALSE);
  wo_widget_show_source(GTK_WIDGET(fixture->window), MODEL, 700);
  WAIT_UNTIL(shows_code("x = 700") && is_row_in_view(699) && !is_row_in_view(0));
  GtkTextBuffer *buffer = gtk_text_view_get_buffer(wo_test_find_type(GTK_SOURCE_TYPE_VIEW));
  g_assert_cmpint(gtk_text_buffer_get_line_count(buffer), ==, 900);
}

static void test_copy_markdown(Fixture *fixture, gconstpointer data)
{
  g_autofree char *model = write_code(fixture, "model.py", model_code);
  wo_preferences_add_source_path(MODEL, model);
  open_job(fixture, FALSE);
  wo_test_click(fixture, wo_test_find_named("copy-markdown"));
  WAIT_UNTIL(wo_test_find_text("Explanation copied"));

  GdkClipboard *clipboard = gtk_widget_get_clipboard(GTK_WIDGET(fixture->window));
  g_auto(GValue) value = G_VALUE_INIT;
  g_value_init(&value, G_TYPE_STRING);
  g_assert_true(gdk_content_provider_get_value(gdk_clipboard_get_content(clipboard), &value, NULL));
  const char *markdown = g_value_get_string(&value);
  g_assert_true(g_str_has_prefix(markdown, "### GPU 0: Out of memory"));
  g_assert_nonnull(strstr(markdown, "model.py:2 forward"));
  g_assert_null(strstr(markdown, "embed()"));
}

int main(int argc, char **argv)
{
  if (wo_test_window_init(&argc, &argv)) {
    wo_test_window_add("/source/memory-on-each-line", test_memory_on_each_line, NULL);
    wo_test_window_add("/source/period", test_period, NULL);
    wo_test_window_add("/source/line-leads-to-blocks", test_line_leads_to_blocks, NULL);
    wo_test_window_add("/source/mapping", test_mapping, NULL);
    wo_test_window_add("/source/changed-file", test_changed_file, NULL);
    wo_test_window_add("/source/long-file", test_long_file, NULL);
    wo_test_window_add("/source/copy-markdown", test_copy_markdown, NULL);
  }
  return g_test_run();
}
