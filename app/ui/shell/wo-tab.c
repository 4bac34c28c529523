#include "ui/pages/wo-ranks-page.h"
#include "ui/shell/wo-tab-private.h"
#include "ui/state/wo-loader.h"
#include "ui/state/wo-preferences.h"
#include "ui/widgets/wo-file-dialog.h"

#include <glib/gi18n.h>

/* A dump is written in many pieces; reloading waits until they have stopped coming. */
#define QUIET_TIME_MS 400

G_DEFINE_FINAL_TYPE(WoTab, wo_tab, ADW_TYPE_BIN)

static guint loaded_signal;

GFile *wo_tab_get_file(WoTab *self)
{
  return self->file;
}

const char *wo_tab_get_name(WoTab *self)
{
  return self->name;
}

gboolean wo_tab_is_loading(WoTab *self)
{
  return wo_worker_is_busy(&self->loader) || self->awaits_first_scene;
}

WoWorkspace *wo_tab_get_workspace(WoTab *self)
{
  GtkWidget *content = adw_bin_get_child(self->content);
  return WO_IS_WORKSPACE(content) ? WO_WORKSPACE(content) : NULL;
}

static void show_error(WoTab *self, const GError *error)
{
  g_autofree char *cause = wo_text_printable(error->message);
  /* What is already open stays, since the file may be half written or gone. */
  if (adw_bin_get_child(self->content) != NULL) {
    g_autofree char *message = g_strdup_printf(_("Could not reload %s: %s"), self->name, cause);
    wo_widget_toast(GTK_WIDGET(self), message);
    return;
  }

  cause[0] = g_ascii_toupper(cause[0]);
  g_autofree char *title = g_strdup_printf(_("Could Not Open %s"), self->name);
  g_autofree char *description = g_markup_escape_text(cause, -1);
  g_object_set(self->error_page, "title", title, "description", description, NULL);
  gtk_stack_set_visible_child_name(self->stack, "error");
}

/* A pipe can be read only once, so it is neither watched nor remembered. */
static gboolean is_pipe(GFile *file)
{
  const char *path = g_file_peek_path(file);
  return path != NULL && (g_str_equal(path, "/dev/stdin") ||
                          (g_file_test(path, G_FILE_TEST_EXISTS) &&
                           !g_file_test(path, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR)));
}

void wo_tab_show_content(WoTab *self, GtkWidget *content)
{
  adw_bin_set_child(self->content, content);
  gtk_stack_set_visible_child_name(self->stack, "content");
  if (gtk_widget_get_mapped(GTK_WIDGET(self)))
    gtk_widget_grab_focus(content);
  if (!is_pipe(self->file))
    wo_preferences_add_recent(self->file);
}

void wo_tab_finish_loading(WoTab *self, const GError *error)
{
  self->awaits_first_scene = FALSE;
  if (error != NULL)
    show_error(self, error);
  g_signal_emit(self, loaded_signal, 0);
}

static void on_scene_loaded(gpointer tab, WoScene *scene, const GError *error)
{
  WoTab *self = tab;
  WoWorkspace *workspace = wo_tab_get_workspace(self);
  if (scene != NULL && workspace != NULL) {
    g_autofree char *message = g_strdup_printf(_("Reloaded %s"), self->name);
    wo_session_set_following(wo_workspace_get_session(workspace), FALSE);
    wo_session_set_scene(wo_workspace_get_session(workspace), scene);
    wo_widget_toast(GTK_WIDGET(self), message);
  } else if (scene != NULL) {
    wo_tab_show_content(self, wo_workspace_new(scene, self->file));
  }
  wo_tab_finish_loading(self, error);
}

static void on_folder_scanned(gpointer tab, WoRanks *ranks, const GError *error)
{
  if (ranks != NULL)
    wo_tab_show_content(tab, wo_ranks_page_new(ranks));
  wo_tab_finish_loading(tab, error);
}

static gboolean is_folder(GFile *file)
{
  return g_file_peek_path(file) != NULL && g_file_test(g_file_peek_path(file), G_FILE_TEST_IS_DIR);
}

void wo_tab_reload(WoTab *self)
{
  wo_tab_stop_following(self);
  if (wo_feed_is_live(g_file_peek_path(self->file))) {
    wo_tab_follow(self);
    return;
  }
  g_autoptr(WoProgress) progress = wo_progress_new();
  wo_progress_show_in(progress, self->progress_bar);
  if (adw_bin_get_child(self->content) == NULL)
    gtk_stack_set_visible_child_name(self->stack, "loading");
  if (is_folder(self->file)) {
    wo_loader_scan(&self->loader, self->file, progress, on_folder_scanned, self);
    return;
  }

  WoWorkspace *workspace = wo_tab_get_workspace(self);
  const WoDevice *device =
      workspace != NULL ? wo_session_state(wo_workspace_get_session(workspace))->device : NULL;
  wo_loader_open(&self->loader, self->file, device, progress, on_scene_loaded, self);
}

static gboolean reload_when_quiet(gpointer tab)
{
  WO_TAB(tab)->reload_source = 0;
  wo_tab_reload(tab);
  return G_SOURCE_REMOVE;
}

static void on_file_changed(WoTab *self, GFile *file, GFile *other, GFileMonitorEvent event)
{
  if (event != G_FILE_MONITOR_EVENT_CHANGED && event != G_FILE_MONITOR_EVENT_CREATED &&
      event != G_FILE_MONITOR_EVENT_CHANGES_DONE_HINT)
    return;
  g_clear_handle_id(&self->reload_source, g_source_remove);
  self->reload_source = g_timeout_add(QUIET_TIME_MS, reload_when_quiet, self);
}

static void watch_file(WoTab *self)
{
  self->monitor = g_file_monitor_file(self->file, G_FILE_MONITOR_NONE, NULL, NULL);
  if (self->monitor == NULL)
    return;
  g_file_monitor_set_rate_limit(self->monitor, QUIET_TIME_MS / 2);
  g_signal_connect_object(self->monitor, "changed", G_CALLBACK(on_file_changed), self,
                          G_CONNECT_SWAPPED);
}

void wo_tab_stop(WoTab *self)
{
  wo_tab_stop_following(self);
  wo_worker_cancel(&self->loader);
  g_clear_handle_id(&self->reload_source, g_source_remove);
  if (self->monitor != NULL)
    g_file_monitor_cancel(self->monitor);
  g_clear_object(&self->monitor);
}

static void wo_tab_dispose(GObject *object)
{
  WoTab *self = WO_TAB(object);
  wo_tab_stop(self);
  g_clear_object(&self->file);
  g_clear_pointer(&self->name, g_free);
  G_OBJECT_CLASS(wo_tab_parent_class)->dispose(object);
}

static void wo_tab_class_init(WoTabClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  G_OBJECT_CLASS(klass)->dispose = wo_tab_dispose;
  loaded_signal =
      g_signal_new("loaded", WO_TYPE_TAB, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);

  gtk_widget_class_set_template_from_resource(widget_class, WO_RESOURCE("wo-tab.ui"));
  gtk_widget_class_bind_template_child(widget_class, WoTab, stack);
  gtk_widget_class_bind_template_child(widget_class, WoTab, loading_page);
  gtk_widget_class_bind_template_child(widget_class, WoTab, progress_bar);
  gtk_widget_class_bind_template_child(widget_class, WoTab, error_page);
  gtk_widget_class_bind_template_child(widget_class, WoTab, live_slot);
  gtk_widget_class_bind_template_child(widget_class, WoTab, content);
}

static void wo_tab_init(WoTab *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
}

GtkWidget *wo_tab_new(GFile *file)
{
  WoTab *self = g_object_new(WO_TYPE_TAB, NULL);
  self->file = g_object_ref(file);
  self->name = wo_file_printable_name(file);
  g_autofree char *title = g_strdup_printf(_("Reading %s"), self->name);
  adw_status_page_set_title(self->loading_page, title);
  if (!is_pipe(file))
    watch_file(self);
  wo_tab_reload(self);
  return GTK_WIDGET(self);
}
