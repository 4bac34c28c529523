/* Opening, reloading and closing files, and what the window remembers. */
#include "support/wo-test-build.h"
#include "ui/state/wo-preferences.h"
#include "ui/wo-test-window.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static void test_welcome_and_recent(Fixture *fixture, gconstpointer data)
{
  g_assert_nonnull(wo_test_find_text("_record_memory_history"));
  g_autofree char *path = wo_test_copy_fixture(fixture, "streams.pickle", "<b>a_b\xff & c.pickle");
  wo_test_open_path(fixture, path);
  wo_test_input(fixture, "key ctrl+w");
  g_assert_null(wo_window_get_tab(fixture->window));

  /* Not by a click, since running jobs may push the row off the screen. */
  GtkWidget *title = wo_test_find_text("<b>a_b� & c.pickle");
  gtk_widget_activate(gtk_widget_get_ancestor(title, GTK_TYPE_LIST_BOX_ROW));
  WAIT_UNTIL(wo_test_is_open(fixture, "<b>a_b� & c.pickle"));
  g_assert_cmpuint(wo_test_state(fixture)->device->events.len, ==, 5277);
}

static void test_tabs(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, "streams.pickle");
  const WoViewState *first = wo_test_state(fixture);
  wo_test_open(fixture, "train_python.pickle");
  const WoViewState *second = wo_test_state(fixture);
  wo_test_input(fixture, "key e ctrl+plus");
  g_assert_cmpuint(second->cursor, ==, 6509);
  g_assert_false(wo_viewport_is_whole(&second->viewport, second->device));
  g_assert_true(wo_viewport_is_whole(&first->viewport, first->device));

  wo_test_open(fixture, "streams.pickle");
  g_assert_true(wo_test_state(fixture) == first);
  wo_test_input(fixture, "key e ctrl+plus");
  g_assert_cmpuint(first->cursor, ==, 5277);
  g_assert_false(wo_viewport_is_whole(&first->viewport, first->device));

  gpointer closed = wo_test_session(fixture);
  g_object_add_weak_pointer(closed, &closed);
  wo_test_input(fixture, "key ctrl+w");
  g_assert_true(wo_test_state(fixture) == second);
  WAIT_UNTIL(closed == NULL);
}

static void test_error_page_then_reload(Fixture *fixture, gconstpointer data)
{
  g_autofree char *path = g_build_filename(fixture->folder, "job.pickle", NULL);
  g_assert_true(g_file_set_contents(path, "\x80\x04}(", -1, NULL));
  wo_test_open_path(fixture, path);
  g_assert_nonnull(wo_test_find_text("Could Not Open job.pickle"));
  g_assert_nonnull(wo_test_find_text("(at byte 4)"));

  g_free(wo_test_copy_fixture(fixture, "streams.pickle", "job.pickle"));
  WAIT_UNTIL(wo_test_is_open(fixture, "job.pickle"));
  wo_test_input(fixture, "key alt+3 p");
  g_free(wo_test_copy_fixture(fixture, "private_pool.pickle", "job.pickle"));
  WAIT_UNTIL(wo_test_state(fixture)->device->events.len == 10);
  g_assert_true(wo_test_is_showing(fixture, "segments"));

  g_assert_true(g_file_set_contents(path, "", 0, NULL));
  WAIT_UNTIL(wo_test_find_text("Could not reload job.pickle"));
  g_assert_cmpuint(wo_test_state(fixture)->device->events.len, ==, 10);
}

/* A pipe that stays open and silent holds the loader for as long as the test needs. */
static void test_cancel_loading(Fixture *fixture, gconstpointer data)
{
  g_autofree char *path = g_build_filename(fixture->folder, "slow.pickle", NULL);
  g_assert_cmpint(mkfifo(path, 0600), ==, 0);
  int writer = open(path, O_RDWR | O_CLOEXEC);
  g_autoptr(GFile) file = g_file_new_for_path(path);
  wo_window_open(fixture->window, file);

  WAIT_UNTIL(wo_test_find_text("Reading slow.pickle"));
  g_assert_nonnull(wo_test_find_type(GTK_TYPE_PROGRESS_BAR));
  wo_test_click(fixture, wo_test_find_named("cancel-loading"));
  g_assert_null(wo_window_get_tab(fixture->window));
  close(writer);
}

/* Each answer comes back after the tab has gone, since the main loop does not run in between. */
static void test_close_while_working(Fixture *fixture, gconstpointer page)
{
  wo_test_open(fixture, "two_devices.pickle");
  wo_test_activate(fixture, "search");
  GtkEditable *search = wo_test_find_type(GTK_TYPE_SEARCH_ENTRY);
  wo_test_activate(fixture, page);
  gpointer session = wo_test_session(fixture);
  g_object_add_weak_pointer(session, &session);

  gtk_editable_set_text(search, "forward");
  g_signal_emit_by_name(search, "search-changed");
  wo_session_go_to(session, 100);
  GtkDropDown *picker = wo_test_find_named("device-picker");
  gtk_drop_down_set_selected(picker, 1 - gtk_drop_down_get_selected(picker));
  wo_tab_reload(wo_window_get_tab(fixture->window));
  gtk_widget_activate_action(GTK_WIDGET(fixture->window), "win.close-tab", NULL);
  WAIT_UNTIL(session == NULL);

  wo_test_open(fixture, "streams.pickle");
  g_assert_cmpuint(wo_chart_view_get_picture(wo_test_chart(fixture))->bands.len, >, 0);
}

static GtkWidget *show_drag_source(const char *path)
{
  g_autoptr(GFile) file = g_file_new_for_path(path);
  g_autofree char *uri = g_file_get_uri(file);
  g_autoptr(GString) list = g_string_new(uri);
  g_string_append(list, "\r\n");
  g_autoptr(GBytes) bytes = g_bytes_new(list->str, list->len);
  g_autoptr(GdkContentProvider) content =
      gdk_content_provider_new_for_bytes("text/uri-list", bytes);

  GtkWidget *window = g_object_new(GTK_TYPE_WINDOW, "decorated", FALSE, "default-width", 120,
                                   "default-height", 120, NULL);
  gtk_widget_add_controller(window, g_object_new(GTK_TYPE_DRAG_SOURCE, "content", content, NULL));
  gtk_window_present(GTK_WINDOW(window));
  return window;
}

/* GTK starts a drag only on a motion that comes some time after the press. */
static gboolean wiggle_to_drop(Fixture *fixture, GtkWidget *source)
{
  wo_test_point_at(fixture, source, 250, 250);
  wo_test_point_at(fixture, source, 260, 260);
  GtkStateFlags flags = gtk_widget_get_state_flags(GTK_WIDGET(fixture->window));
  return (flags & GTK_STATE_FLAG_DROP_ACTIVE) != 0;
}

static void test_drop(Fixture *fixture, gconstpointer data)
{
  g_autofree char *path = wo_test_copy_fixture(fixture, "streams.pickle", "dropped.pickle");
  GtkWidget *source = show_drag_source(path);
  wo_test_focus(fixture, source);
  wo_test_point_at(fixture, source, 20, 20);
  wo_test_input(fixture, "mousedown 1");
  WAIT_UNTIL(wiggle_to_drop(fixture, source));
  wo_test_input(fixture, "mouseup 1");
  WAIT_UNTIL(wo_test_is_open(fixture, "dropped.pickle"));
  gtk_window_destroy(GTK_WINDOW(source));
}

static void add_allocations(WoDevice *device, guint count)
{
  for (guint i = 0; i < count; i++)
    wo_test_add_event(device, WO_ACTION_ALLOC, 0x1000 + 512 * (guint64)i, 512);
}

static void test_device_picker(Fixture *fixture, gconstpointer data)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  add_allocations(wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0), 9);
  wo_test_add_event(wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 3), WO_ACTION_OOM, 0,
                    WO_GIB);
  add_allocations(wo_snapshot_ensure_device(snapshot, WO_DEVICE_PINNED, -1), 2);
  wo_test_finish(snapshot);
  g_autofree char *path = wo_test_save(fixture, snapshot, "devices.pickle");
  wo_test_open_path(fixture, path);
  g_assert_cmpint(wo_test_state(fixture)->device->index, ==, 3);

  wo_test_input(fixture, "key alt+2");
  gtk_drop_down_set_selected(wo_test_find_named("device-picker"), 2);
  WAIT_UNTIL(wo_test_state(fixture)->device->kind == WO_DEVICE_PINNED);
  WAIT_UNTIL(wo_test_find_text("2 of 2"));
}

static void test_dark_style(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, "streams.pickle");
  g_assert_false(wo_chart_view_get_picture(wo_test_chart(fixture))->style.theme->is_dark);
  gtk_widget_activate_action(GTK_WIDGET(fixture->window), "app.color-scheme", "s", "dark");
  WAIT_UNTIL(wo_chart_view_get_picture(wo_test_chart(fixture))->style.theme->is_dark);
}

static void open_and_close(Fixture *fixture, const char *action, GType type)
{
  g_assert_true(gtk_widget_activate_action(GTK_WIDGET(fixture->window), action, NULL));
  WAIT_UNTIL(wo_test_find_type(type));
  wo_test_focus(fixture, wo_test_find_type(type));
  wo_test_input(fixture, "key Escape");
  WAIT_UNTIL(wo_test_find_type(type) == NULL);
}

static void test_other_windows(Fixture *fixture, gconstpointer data)
{
  open_and_close(fixture, "app.about", ADW_TYPE_ABOUT_WINDOW);
  open_and_close(fixture, "win.show-help-overlay", GTK_TYPE_SHORTCUTS_WINDOW);
  open_and_close(fixture, "app.preferences", ADW_TYPE_PREFERENCES_WINDOW);
}

static void test_size_is_remembered(Fixture *fixture, gconstpointer data)
{
  gboolean stops_closing;
  g_signal_emit_by_name(fixture->window, "close-request", &stops_closing);
  WoWindow *next = wo_window_new(gtk_window_get_application(GTK_WINDOW(fixture->window)));
  int width;
  int height;
  gtk_window_get_default_size(GTK_WINDOW(next), &width, &height);
  g_assert_cmpint(height, ==, 700);
  g_assert_cmpint(width, ==, 1024);
  gtk_window_destroy(GTK_WINDOW(next));
}

int main(int argc, char **argv)
{
  if (wo_test_window_init(&argc, &argv)) {
    wo_test_window_add("/files/welcome-and-recent", test_welcome_and_recent, NULL);
    wo_test_window_add("/files/tabs", test_tabs, NULL);
    wo_test_window_add("/files/error-page-then-reload", test_error_page_then_reload, NULL);
    wo_test_window_add("/files/cancel-loading", test_cancel_loading, NULL);
    wo_test_window_add("/files/close-busy-segments", test_close_while_working, "page::segments");
    wo_test_window_add("/files/close-busy-blame", test_close_while_working, "page::blame");
    wo_test_window_add("/files/drop", test_drop, NULL);
    wo_test_window_add("/files/device-picker", test_device_picker, NULL);
    wo_test_window_add("/files/dark-style", test_dark_style, NULL);
    wo_test_window_add("/files/other-windows", test_other_windows, NULL);
    wo_test_window_add("/files/size-is-remembered", test_size_is_remembered, NULL);
  }
  return g_test_run();
}
