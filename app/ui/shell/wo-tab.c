#include "ui/shell/wo-tab.h"

#include "base/wo-error.h"
#include "jobs/remote/wo-remote-copy.h"
#include "ui/live/wo-live-bar.h"
#include "ui/shell/wo-ranks-actions.h"
#include "ui/state/wo-loader.h"
#include "ui/state/wo-preferences.h"
#include "ui/widgets/wo-file-dialog.h"

#include <glib/gi18n.h>

/* A dump is written in many pieces; reloading waits until they have stopped coming. */
#define QUIET_TIME_MS 400
/* A job that catches its OOMs and tries again may have dozens in a row. */
#define MIN_NOTIFICATION_GAP_US (5 * (gint64)G_USEC_PER_SEC)

struct _WoTab {
  AdwBin parent_instance;
  GFile *file;
  char *name;
  char *address;        /* if the file is on another machine */
  WoRemoteCopy *remote; /* which has `file`, once that has arrived */
  GStrv rank_paths;     /* if it shows only these of its folder */
  WoRankFeed *rank_feed;
  GActionGroup *rank_actions;
  WoWorker loader;
  gboolean awaits_first_scene; /* of a followed job */
  GFileMonitor *monitor;
  guint reload_source;
  WoLive *live; /* if the file's job was running when it was opened */
  gint64 last_notified_us[WO_N_ALERT_KINDS];

  GtkStack *stack;
  AdwStatusPage *loading_page;
  GtkProgressBar *progress_bar;
  AdwStatusPage *error_page;
  AdwBin *live_slot;
  AdwBin *content;
};

G_DEFINE_FINAL_TYPE(WoTab, wo_tab, ADW_TYPE_BIN)

static guint loaded_signal;

GFile *wo_tab_get_file(WoTab *self)
{
  return self->file;
}

const char *wo_tab_get_address(WoTab *self)
{
  return self->address;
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

GActionGroup *wo_tab_get_actions(WoTab *self)
{
  WoWorkspace *workspace = wo_tab_get_workspace(self);
  return workspace != NULL ? wo_workspace_get_actions(workspace) : self->rank_actions;
}

const char *const *wo_tab_get_ranks(WoTab *self)
{
  return (const char *const *)self->rank_paths;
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

static void show_content(WoTab *self, GtkWidget *content)
{
  adw_bin_set_child(self->content, content);
  gtk_stack_set_visible_child_name(self->stack, "content");
  if (gtk_widget_get_mapped(GTK_WIDGET(self)))
    gtk_widget_grab_focus(content);
  if (!is_pipe(self->file) && self->rank_paths == NULL)
    wo_preferences_add_recent(self->file);
}

/* Emits "loaded", after showing the error if there is one. */
static void finish_loading(WoTab *self, const GError *error)
{
  self->awaits_first_scene = FALSE;
  if (error != NULL)
    show_error(self, error);
  g_signal_emit(self, loaded_signal, 0);
}

/* Following a running job */

static void update_pace(WoTab *self)
{
  WoWorkspace *workspace = wo_tab_get_workspace(self);
  if (self->live == NULL || workspace == NULL)
    return;
  WoPace pace = wo_workspace_shows_chart(workspace) ? WO_PACE_PLOT : WO_PACE_READING;
  wo_live_set_pace(self->live, gtk_widget_get_mapped(GTK_WIDGET(self)) ? pace : WO_PACE_HIDDEN);
}

static void show_overview(WoTab *self)
{
  g_action_group_activate_action(wo_workspace_get_actions(wo_tab_get_workspace(self)), "page",
                                 g_variant_new_string("overview"));
}

static void explain(WoTab *self, WoAlertKind kind)
{
  const WoAlert *alert = &wo_live_get_alerts(self->live)->of[kind];
  WoWorkspace *workspace = wo_tab_get_workspace(self);
  if (wo_live_can_resume(self->live))
    wo_live_show_device(self->live, alert->device_kind, alert->device_index);
  else
    wo_workspace_pick_device(workspace, alert->device_kind, alert->device_index);
  show_overview(self);
}

static void on_first_scene(WoTab *self, WoScene *scene)
{
  GtkWidget *workspace = wo_workspace_new(scene, self->file);
  g_action_group_activate_action(wo_workspace_get_actions(WO_WORKSPACE(workspace)), "page",
                                 g_variant_new_string("trace"));
  wo_live_set_session(self->live, wo_workspace_get_session(WO_WORKSPACE(workspace)));

  GtkWidget *bar = wo_live_bar_new(self->live);
  g_signal_connect_object(bar, "explain", G_CALLBACK(explain), self, G_CONNECT_SWAPPED);
  g_signal_connect_object(bar, "searching", G_CALLBACK(show_overview), self, G_CONNECT_SWAPPED);
  adw_bin_set_child(self->live_slot, bar);
  show_content(self, workspace);
  finish_loading(self, NULL);
}

static void on_live_changed(WoTab *self)
{
  update_pace(self);
  if (wo_live_get_session(self->live) != NULL)
    return;
  adw_status_page_set_description(self->loading_page, _("Waiting for the job to allocate memory"));
  gtk_progress_bar_pulse(self->progress_bar);
  if (wo_live_get_status(self->live)->ending == WO_ENDING_RUNNING)
    return;
  g_autoptr(GError) error = g_error_new_literal(
      WO_ERROR, WO_ERROR_NOT_FOUND, _("The job has allocated nothing since the recording began."));
  finish_loading(self, error);
}

static void on_failed(WoTab *self, const GError *error)
{
  if (wo_live_is_stopped(self->live))
    adw_bin_set_child(self->live_slot, NULL);
  finish_loading(self, error);
}

static void notify_desktop(WoTab *self, WoAlertKind kind)
{
  GApplication *application = g_application_get_default();
  gint64 now = g_get_monotonic_time();
  gint64 last = self->last_notified_us[kind];
  if (application == NULL || g_application_get_dbus_connection(application) == NULL ||
      (last != 0 && now - last < MIN_NOTIFICATION_GAP_US))
    return;
  self->last_notified_us[kind] = now;

  /* Some desktops read a body as markup, so the text from the job's stacks goes in the title. */
  const WoAlert *alert = &wo_live_get_alerts(self->live)->of[kind];
  g_autofree char *title = g_strdup_printf("%s: %s", self->name, alert->title);
  g_autofree char *body = g_strdelimit(g_strdup(alert->body), "<>&", ' ');
  g_autofree char *id = g_strdup_printf("%s-%u", self->name, kind);
  g_autoptr(GNotification) notification = g_notification_new(title);
  g_notification_set_body(notification, body);
  g_notification_set_priority(notification, G_NOTIFICATION_PRIORITY_HIGH);
  g_application_send_notification(application, id, notification);
}

static void on_alert(WoTab *self, WoAlertKind kind)
{
  notify_desktop(self, kind);
  GtkWidget *tabs = gtk_widget_get_ancestor(GTK_WIDGET(self), ADW_TYPE_TAB_VIEW);
  if (tabs != NULL && !gtk_widget_get_mapped(GTK_WIDGET(self)))
    adw_tab_page_set_needs_attention(adw_tab_view_get_page(ADW_TAB_VIEW(tabs), GTK_WIDGET(self)),
                                     TRUE);
}

static void stop_following(WoTab *self)
{
  if (self->live == NULL)
    return;
  self->awaits_first_scene = FALSE;
  wo_live_stop(self->live);
  g_signal_handlers_disconnect_by_data(self->live, self);
  g_clear_object(&self->live);
  adw_bin_set_child(self->live_slot, NULL);
}

static void follow(WoTab *self)
{
  wo_tab_stop(self);
  self->awaits_first_scene = TRUE;
  self->live = wo_live_new(g_file_peek_path(self->file));
  g_signal_connect_swapped(self->live, "first-scene", G_CALLBACK(on_first_scene), self);
  g_signal_connect_swapped(self->live, "changed", G_CALLBACK(on_live_changed), self);
  g_signal_connect_swapped(self->live, "alert", G_CALLBACK(on_alert), self);
  g_signal_connect_swapped(self->live, "failed", G_CALLBACK(on_failed), self);
}

/* Loading a file or a folder */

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
    show_content(self, wo_workspace_new(scene, self->file));
  }
  finish_loading(self, error);
}

static void on_folder_scanned(gpointer tab, WoRanks *ranks, const GError *error)
{
  WoTab *self = tab;
  if (ranks != NULL) {
    GtkWidget *page = wo_ranks_page_new(self->rank_feed, ranks);
    self->rank_actions = wo_ranks_actions_install(WO_RANKS_PAGE(page), self->file);
    show_content(self, page);
  }
  finish_loading(self, error);
}

static void scan_folder(WoTab *self, WoProgress *progress)
{
  const char *folder[] = {g_file_peek_path(self->file), NULL};
  g_clear_pointer(&self->rank_feed, wo_rank_feed_unref);
  self->rank_feed = wo_loader_make_feed(self->rank_paths != NULL ? wo_tab_get_ranks(self) : folder);
  wo_loader_scan(&self->loader, self->rank_feed, progress, on_folder_scanned, self);
}

static gboolean is_folder(GFile *file)
{
  return g_file_peek_path(file) != NULL && g_file_test(g_file_peek_path(file), G_FILE_TEST_IS_DIR);
}

static WoProgress *begin_progress(WoTab *self)
{
  WoProgress *progress = wo_progress_new();
  wo_progress_show_in(progress, self->progress_bar);
  if (adw_bin_get_child(self->content) == NULL)
    gtk_stack_set_visible_child_name(self->stack, "loading");
  return progress;
}

static void load(WoTab *self)
{
  stop_following(self);
  if (wo_feed_is_live(g_file_peek_path(self->file))) {
    follow(self);
    return;
  }
  g_autoptr(WoProgress) progress = begin_progress(self);
  if (is_folder(self->file)) {
    scan_folder(self, progress);
    return;
  }

  WoWorkspace *workspace = wo_tab_get_workspace(self);
  if (workspace == NULL) {
    wo_loader_open(&self->loader, self->file, NULL, progress, on_scene_loaded, self);
    return;
  }
  WoScene *shown = wo_session_state(wo_workspace_get_session(workspace))->scene;
  wo_loader_reload(&self->loader, self->file, shown, progress, on_scene_loaded, self);
}

static gboolean reload_when_quiet(gpointer tab)
{
  WO_TAB(tab)->reload_source = 0;
  load(tab);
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

static void open_file(WoTab *self, GFile *file)
{
  g_set_object(&self->file, file);
  g_free(self->name);
  self->name = wo_file_printable_name(file);
  g_autofree char *title = g_strdup_printf(_("Reading %s"), self->name);
  adw_status_page_set_title(self->loading_page, title);
  if (!is_pipe(file))
    watch_file(self);
  load(self);
}

/* Fetching from another machine */

static void on_fetched(gpointer tab, WoRemoteCopy *copy, const char *path, const GError *error)
{
  WoTab *self = tab;
  if (error != NULL) {
    finish_loading(self, error);
    return;
  }
  wo_tab_stop(self);
  adw_bin_set_child(self->content, NULL);
  self->rank_actions = NULL;
  gtk_stack_set_visible_child_name(self->stack, "loading");
  g_clear_pointer(&self->remote, wo_remote_copy_unref);
  self->remote = wo_remote_copy_ref(copy);
  g_autoptr(GFile) file = g_file_new_for_path(path);
  open_file(self, file);
  /* For the window's titles. */
  g_signal_emit(self, loaded_signal, 0);
}

static gboolean needs_fetch(WoTab *self)
{
  g_autoptr(GError) trouble =
      self->remote != NULL ? wo_remote_copy_dup_trouble(self->remote) : NULL;
  return self->address != NULL && (self->remote == NULL || trouble != NULL);
}

static void fetch(WoTab *self)
{
  g_autoptr(WoProgress) progress = begin_progress(self);
  /* A process id may have lost its meaning since the first time. */
  g_autofree char *address = self->remote != NULL
                                 ? wo_remote_copy_name_file(g_file_peek_path(self->file))
                                 : g_strdup(self->address);
  wo_loader_fetch(&self->loader, address, progress, on_fetched, self);
}

void wo_tab_reload(WoTab *self)
{
  if (needs_fetch(self))
    fetch(self);
  else
    load(self);
}

void wo_tab_stop(WoTab *self)
{
  stop_following(self);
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
  g_clear_pointer(&self->address, g_free);
  g_clear_pointer(&self->remote, wo_remote_copy_unref);
  g_clear_pointer(&self->rank_paths, g_strfreev);
  g_clear_pointer(&self->rank_feed, wo_rank_feed_unref);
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
  self->remote = wo_remote_copy_find(g_file_peek_path(file));
  if (self->remote != NULL)
    self->address = wo_remote_copy_name_file(g_file_peek_path(file));
  open_file(self, file);
  return GTK_WIDGET(self);
}

GtkWidget *wo_tab_new_for_address(const char *address)
{
  WoTab *self = g_object_new(WO_TYPE_TAB, NULL);
  self->file = g_file_new_for_uri("");
  self->address = g_strdup(address);
  self->name = wo_text_printable(address);
  g_autofree char *title = g_strdup_printf(_("Fetching %s"), self->name);
  adw_status_page_set_title(self->loading_page, title);
  fetch(self);
  return GTK_WIDGET(self);
}

void wo_tab_set_ranks(WoTab *self, const char *const *paths)
{
  g_strfreev(self->rank_paths);
  self->rank_paths = g_strdupv((GStrv)paths);
  wo_tab_reload(self);
}

GtkWidget *wo_tab_new_for_ranks(GFile *folder, const char *const *paths)
{
  WoTab *self = g_object_new(WO_TYPE_TAB, NULL);
  self->file = g_object_ref(folder);
  self->remote = wo_remote_copy_find(g_file_peek_path(folder));
  self->name = g_strdup(_("All Ranks"));
  adw_status_page_set_title(self->loading_page, _("Reading the Ranks"));
  wo_tab_set_ranks(self, paths);
  return GTK_WIDGET(self);
}
