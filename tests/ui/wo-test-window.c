#include "ui/wo-test-window.h"

#include "export/wo-export.h"
#include "ui/shell/wo-application.h"
#include "ui/state/wo-preferences.h"

#include <glib/gstdio.h>

/* Beyond 2,048 quarks, GLib deliberately drops the table that it made when it was loaded. No
 * suppression can name that block, so the leak check starts only after the libraries have. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

__attribute__((section(".preinit_array"),
               used)) static void (*pause_leak_check)(void) = __lsan_disable;

__attribute__((constructor)) static void resume_leak_check(void)
{
  __lsan_enable();
}
#endif

static void skip_without_display(void)
{
  g_test_skip("there is no X display; ./dev test provides one");
}

gboolean wo_test_window_init(int *argc, char ***argv)
{
  g_test_init(argc, argv, NULL);
  gdk_set_allowed_backends("x11");
  if (!gtk_init_check()) {
    g_test_add_func("/window", skip_without_display);
    return FALSE;
  }
  static WoApplication *application;
  application = wo_application_new(G_APPLICATION_NON_UNIQUE);
  g_assert_true(g_application_register(G_APPLICATION(application), NULL, NULL));
  /* On a busy machine, a press that is about to become a drag would count as a long press. */
  g_object_set(gtk_settings_get_default(), "gtk-enable-animations", FALSE, "gtk-long-press-time",
               PATIENCE_MS, NULL);
  return TRUE;
}

void wo_test_wait_step(gint64 started, const char *what)
{
  if (g_get_monotonic_time() - started > PATIENCE_MS * G_TIME_SPAN_MILLISECOND)
    g_error("gave up waiting at %s", what);
  if (!g_main_context_iteration(NULL, FALSE))
    g_usleep(1000);
}

static gboolean count_frame(GtkWidget *widget, GdkFrameClock *clock, gpointer data)
{
  int *n_left = data;
  return --*n_left > 0;
}

void wo_test_settle(Fixture *fixture)
{
  gdk_display_sync(gdk_display_get_default());
  int n_left = 3;
  gtk_widget_add_tick_callback(GTK_WIDGET(fixture->window), count_frame, &n_left, NULL);
  WAIT_UNTIL(n_left == 0);
}

static void set_up(Fixture *fixture, gconstpointer data)
{
  g_settings_reset(wo_preferences_get(), "recent-files");
  g_settings_reset(wo_preferences_get(), "color-scheme");
  g_settings_reset(wo_preferences_get(), "library-paths");
  g_settings_reset(wo_preferences_get(), "source-paths");
  fixture->folder = g_dir_make_tmp("whyoom-XXXXXX", NULL);
  fixture->window = wo_window_new(GTK_APPLICATION(g_application_get_default()));
  /* The smallest screen that the viewer promises to be usable on. */
  gtk_window_set_default_size(GTK_WINDOW(fixture->window), 1024, 700);
  gtk_window_present(GTK_WINDOW(fixture->window));
  wo_test_settle(fixture);
  wo_test_focus(fixture, fixture->window);
  wo_test_point_at(fixture, fixture->window, 300, 4);
}

static void remove_folder(const char *path)
{
  g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
  for (const char *name = g_dir_read_name(folder); name != NULL; name = g_dir_read_name(folder)) {
    g_autofree char *file = g_build_filename(path, name, NULL);
    g_assert_cmpint(g_remove(file), ==, 0);
  }
  g_assert_cmpint(g_rmdir(path), ==, 0);
}

static void tear_down(Fixture *fixture, gconstpointer data)
{
  WoTab *tab = wo_window_get_tab(fixture->window);
  gpointer session =
      tab != NULL && wo_tab_get_workspace(tab) != NULL ? wo_test_session(fixture) : NULL;
  if (session != NULL)
    g_object_add_weak_pointer(session, &session);
  g_object_add_weak_pointer(G_OBJECT(fixture->window), (gpointer *)&fixture->window);
  gtk_window_destroy(GTK_WINDOW(fixture->window));
  WAIT_UNTIL(fixture->window == NULL && session == NULL);

  remove_folder(fixture->folder);
  g_free(fixture->folder);
}

void wo_test_window_add(const char *path, WindowTest test, gconstpointer data)
{
  g_test_add(path, Fixture, data, set_up, test, tear_down);
}

gboolean wo_test_is_open(Fixture *fixture, const char *name)
{
  WoTab *tab = wo_window_get_tab(fixture->window);
  return tab != NULL && g_str_equal(wo_tab_get_name(tab), name) &&
         wo_tab_get_workspace(tab) != NULL;
}

void wo_test_open_path(Fixture *fixture, const char *path)
{
  g_autoptr(GFile) file = g_file_new_for_path(path);
  wo_window_open(fixture->window, file);
  WAIT_UNTIL(!wo_tab_is_loading(wo_window_get_tab(fixture->window)));
  wo_test_settle(fixture);
}

void wo_test_open(Fixture *fixture, const char *fixture_name)
{
  g_autofree char *path = wo_test_fixture_path(fixture_name);
  wo_test_open_path(fixture, path);
}

char *wo_test_copy_fixture(Fixture *fixture, const char *fixture_name, const char *as)
{
  g_autofree char *source = wo_test_fixture_path(fixture_name);
  g_autofree char *bytes = NULL;
  gsize size;
  char *path = g_build_filename(fixture->folder, as, NULL);
  g_assert_true(g_file_get_contents(source, &bytes, &size, NULL));
  g_assert_true(g_file_set_contents(path, bytes, (gssize)size, NULL));
  return path;
}

char *wo_test_save(Fixture *fixture, WoSnapshot *snapshot, const char *as)
{
  char *path = g_build_filename(fixture->folder, as, NULL);
  g_autoptr(WoScene) scene = wo_scene_new(snapshot, snapshot->devices.data[0], NULL);
  WoImage image = wo_image_default(scene, as);
  g_assert_true(wo_export(&image, path, &(WoExportOptions){WO_FORMAT_PICKLE}, NULL));
  return path;
}

static WoWorkspace *get_workspace(Fixture *fixture)
{
  WoWorkspace *workspace = wo_tab_get_workspace(wo_window_get_tab(fixture->window));
  g_assert_nonnull(workspace);
  return workspace;
}

WoSession *wo_test_session(Fixture *fixture)
{
  return wo_workspace_get_session(get_workspace(fixture));
}

const WoViewState *wo_test_state(Fixture *fixture)
{
  return wo_session_state(wo_test_session(fixture));
}

void wo_test_activate(Fixture *fixture, const char *detailed_view_action)
{
  GActionGroup *actions = wo_workspace_get_actions(get_workspace(fixture));
  g_autofree char *name = NULL;
  g_autoptr(GVariant) target = NULL;
  g_assert_true(g_action_parse_detailed_name(detailed_view_action, &name, &target, NULL));
  g_assert_true(g_action_group_get_action_enabled(actions, name));
  g_action_group_activate_action(actions, name, target);
  wo_test_settle(fixture);
}

gboolean wo_test_is_showing(Fixture *fixture, const char *page)
{
  GActionGroup *actions = wo_workspace_get_actions(get_workspace(fixture));
  g_autoptr(GVariant) visible = g_action_group_get_action_state(actions, "page");
  return g_str_equal(g_variant_get_string(visible, NULL), page);
}

WoChartView *wo_test_chart(Fixture *fixture)
{
  WoChartView *view = wo_test_find_type(WO_TYPE_CHART_VIEW);
  g_assert_nonnull(view);
  WAIT_UNTIL(wo_chart_view_is_settled(view));
  return view;
}
