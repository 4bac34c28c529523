/* A tab whose file is the recording of a running job. */
#include "base/wo-error.h"
#include "ui/live/wo-live-bar.h"
#include "ui/shell/wo-tab-private.h"

#include <glib/gi18n.h>

/* A job that catches its OOMs and tries again may have dozens in a row. */
#define MIN_NOTIFICATION_GAP_US (5 * (gint64)G_USEC_PER_SEC)

static void update_pace(WoTab *self)
{
  WoWorkspace *workspace = wo_tab_get_workspace(self);
  if (self->live == NULL || workspace == NULL)
    return;
  WoPace pace = wo_workspace_shows_chart(workspace) ? WO_PACE_PLOT : WO_PACE_READING;
  wo_live_set_pace(self->live, gtk_widget_get_mapped(GTK_WIDGET(self)) ? pace : WO_PACE_HIDDEN);
}

static void explain(WoTab *self, WoAlertKind kind)
{
  const WoAlert *alert = &wo_live_get_alerts(self->live)->of[kind];
  WoWorkspace *workspace = wo_tab_get_workspace(self);
  if (wo_live_can_resume(self->live))
    wo_live_show_device(self->live, alert->device_kind, alert->device_index);
  else
    wo_workspace_pick_device(workspace, alert->device_kind, alert->device_index);
  g_action_group_activate_action(wo_workspace_get_actions(workspace), "page",
                                 g_variant_new_string("overview"));
}

static void on_first_scene(WoTab *self, WoScene *scene)
{
  GtkWidget *workspace = wo_workspace_new(scene, self->file);
  g_action_group_activate_action(wo_workspace_get_actions(WO_WORKSPACE(workspace)), "page",
                                 g_variant_new_string("trace"));
  wo_live_set_session(self->live, wo_workspace_get_session(WO_WORKSPACE(workspace)));

  GtkWidget *bar = wo_live_bar_new(self->live);
  g_signal_connect_object(bar, "explain", G_CALLBACK(explain), self, G_CONNECT_SWAPPED);
  adw_bin_set_child(self->live_slot, bar);
  wo_tab_show_content(self, workspace);
  wo_tab_finish_loading(self, NULL);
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
  wo_tab_finish_loading(self, error);
}

static void on_failed(WoTab *self, const GError *error)
{
  if (wo_live_is_stopped(self->live))
    adw_bin_set_child(self->live_slot, NULL);
  wo_tab_finish_loading(self, error);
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

void wo_tab_stop_following(WoTab *self)
{
  if (self->live == NULL)
    return;
  self->awaits_first_scene = FALSE;
  wo_live_stop(self->live);
  g_signal_handlers_disconnect_by_data(self->live, self);
  g_clear_object(&self->live);
  adw_bin_set_child(self->live_slot, NULL);
}

void wo_tab_follow(WoTab *self)
{
  wo_tab_stop(self);
  self->awaits_first_scene = TRUE;
  self->live = wo_live_new(g_file_peek_path(self->file));
  g_signal_connect_swapped(self->live, "first-scene", G_CALLBACK(on_first_scene), self);
  g_signal_connect_swapped(self->live, "changed", G_CALLBACK(on_live_changed), self);
  g_signal_connect_swapped(self->live, "alert", G_CALLBACK(on_alert), self);
  g_signal_connect_swapped(self->live, "failed", G_CALLBACK(on_failed), self);
}
