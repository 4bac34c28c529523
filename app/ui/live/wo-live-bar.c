#include "ui/live/wo-live-bar.h"

#include "jobs/remote/wo-remote-copy.h"
#include "jobs/wo-jobs.h"
#include "ui/live/wo-attaching.h"

#include <glib/gi18n.h>

typedef struct {
  GtkInfoBar *bar;
  GtkLabel *title;
  GtkLabel *body;
  char *dismissed; /* the key of the alert that the user has closed */
} Banner;

struct _WoLiveBar {
  GtkBox parent_instance;
  WoLive *live;
  WoRemoteCopy *remote; /* or NULL */
  Banner banners[WO_N_ALERT_KINDS];

  GtkWidget *dot;
  GtkLabel *state;
  GtkLabel *command;
  GtkLabel *figures;
  GtkWidget *holders_button;
  GtkButton *load_button;
  GtkButton *pause_button;
  GtkWidget *stop_button;
  GtkInfoBar *trouble_bar;
  GtkLabel *trouble;
};

G_DEFINE_FINAL_TYPE(WoLiveBar, wo_live_bar, GTK_TYPE_BOX)

static guint explain_signal;
static guint searching_signal;

/* Setting a label to the text that it has would still lay out the window again. */
static void set_text(GtkLabel *label, const char *text)
{
  if (!g_str_equal(gtk_label_get_text(label), text))
    gtk_label_set_text(label, text);
}

static void set_class(GtkWidget *widget, const char *name, gboolean is_set)
{
  if (is_set)
    gtk_widget_add_css_class(widget, name);
  else
    gtk_widget_remove_css_class(widget, name);
}

static void update_banner(Banner *banner, const WoAlert *alert)
{
  gboolean is_shown = alert->key != NULL && g_strcmp0(alert->key, banner->dismissed) != 0;
  gtk_info_bar_set_revealed(banner->bar, is_shown);
  if (!is_shown)
    return;
  set_text(banner->title, alert->title);
  set_text(banner->body, alert->body);
}

static void update_figures(WoLiveBar *self)
{
  g_autofree char *feed = wo_job_status_describe_feed(wo_live_get_status(self->live));
  g_autofree char *text = g_strjoin(" · ", feed, wo_live_get_memory(self->live), NULL);
  set_text(self->figures, text);
  set_text(self->command, wo_live_get_command(self->live));
}

static void update_buttons(WoLiveBar *self, gboolean is_following)
{
  const WoFeedStatus *status = wo_live_get_status(self->live);
  gtk_widget_set_visible(self->holders_button, status->can_search);
  gtk_widget_set_sensitive(self->holders_button, !status->is_searching);
  gtk_widget_set_visible(self->stop_button,
                         status->ending == WO_ENDING_RUNNING && !wo_jobs_is_sandboxed());

  gboolean is_loading = wo_live_is_loading_all(self->live);
  gboolean offers_more = !is_following && wo_live_has_more(self->live);
  gtk_widget_set_visible(GTK_WIDGET(self->load_button), offers_more || is_loading);
  gtk_widget_set_sensitive(GTK_WIDGET(self->load_button), !is_loading);

  const char *label = is_following ? _("Pause") : _("Resume");
  if (g_strcmp0(gtk_button_get_label(self->pause_button), label) != 0)
    gtk_button_set_label(self->pause_button, label);
  gtk_widget_set_visible(GTK_WIDGET(self->pause_button), wo_live_can_resume(self->live));
  gtk_widget_set_sensitive(GTK_WIDGET(self->pause_button), !is_loading);
  set_class(GTK_WIDGET(self->pause_button), "suggested-action", !is_following);
}

/* Returns the state to show in place of the job's, or NULL. */
static const char *update_trouble(WoLiveBar *self)
{
  g_autoptr(GError) trouble =
      self->remote != NULL ? wo_remote_copy_dup_trouble(self->remote) : NULL;
  WoEnding ending = wo_live_get_status(self->live)->ending;
  gboolean matters = trouble != NULL && (ending == WO_ENDING_RUNNING || ending == WO_ENDING_COPY);
  gtk_info_bar_set_revealed(self->trouble_bar, matters);
  if (!matters)
    return NULL;
  g_autofree char *text = wo_text_printable(trouble->message);
  text[0] = g_ascii_toupper(text[0]);
  set_text(self->trouble, text);
  return ending == WO_ENDING_RUNNING ? _("Reconnecting…") : _("Disconnected");
}

static void update(WoLiveBar *self)
{
  const WoViewState *view = wo_session_state(wo_live_get_session(self->live));
  WoEnding ending = wo_live_get_status(self->live)->ending;
  gboolean is_running = ending == WO_ENDING_RUNNING;
  const char *halt = update_trouble(self);
  if (halt == NULL && is_running && !view->is_following)
    halt = _("Paused");

  set_text(self->state, halt != NULL ? halt : wo_job_status_name_ending(ending));
  set_class(self->dot, "success", is_running && halt == NULL);
  set_class(self->dot, "warning", halt != NULL);
  set_class(self->dot, "error", ending == WO_ENDING_ABRUPT);
  update_figures(self);
  update_buttons(self, view->is_following);
  for (gsize i = 0; i < WO_N_ALERT_KINDS; i++)
    update_banner(&self->banners[i], &wo_live_get_alerts(self->live)->of[i]);
}

static void toggle_pause(WoLiveBar *self)
{
  WoSession *session = wo_live_get_session(self->live);
  wo_session_set_following(session, !wo_session_state(session)->is_following);
}

static void load_all(WoLiveBar *self)
{
  wo_live_load_all(self->live);
}

static void stop_recording(WoLiveBar *self)
{
  wo_stop_recording(GTK_WINDOW(gtk_widget_get_root(GTK_WIDGET(self))),
                    wo_live_get_path(self->live));
}

static void find_holders(WoLiveBar *self)
{
  g_autoptr(GError) error = NULL;
  if (wo_live_find_holders(self->live, &error))
    g_signal_emit(self, searching_signal, 0);
  else
    wo_widget_toast(GTK_WIDGET(self), error->message);
}

static void on_banner_response(WoLiveBar *self, int response, GtkInfoBar *bar)
{
  WoAlertKind kind = self->banners[WO_ALERT_OOM].bar == bar ? WO_ALERT_OOM : WO_ALERT_LEAK;
  if (response != GTK_RESPONSE_CLOSE) {
    g_signal_emit(self, explain_signal, 0, kind);
    return;
  }
  g_free(self->banners[kind].dismissed);
  self->banners[kind].dismissed = g_strdup(wo_live_get_alerts(self->live)->of[kind].key);
  update(self);
}

static void add_banner(WoLiveBar *self, WoAlertKind kind, GtkMessageType type)
{
  Banner *banner = &self->banners[kind];
  banner->bar = g_object_new(GTK_TYPE_INFO_BAR, "message-type", type, "revealed", FALSE,
                             "show-close-button", TRUE, NULL);
  banner->title = GTK_LABEL(wo_line_new("", "heading", PANGO_ELLIPSIZE_END));
  banner->body = GTK_LABEL(wo_line_new("", "numeric", PANGO_ELLIPSIZE_END));
  g_object_set(banner->title, "margin-start", 10, "margin-end", 6, NULL);
  gtk_info_bar_add_child(banner->bar, GTK_WIDGET(banner->title));
  gtk_info_bar_add_child(banner->bar, GTK_WIDGET(banner->body));
  gtk_info_bar_add_button(banner->bar, _("Explain"), GTK_RESPONSE_ACCEPT);
  g_signal_connect_swapped(banner->bar, "response", G_CALLBACK(on_banner_response), self);
  gtk_box_append(GTK_BOX(self), GTK_WIDGET(banner->bar));
}

static void wo_live_bar_finalize(GObject *object)
{
  WoLiveBar *self = WO_LIVE_BAR(object);
  for (gsize i = 0; i < WO_N_ALERT_KINDS; i++)
    g_free(self->banners[i].dismissed);
  g_clear_pointer(&self->remote, wo_remote_copy_unref);
  g_object_unref(self->live);
  G_OBJECT_CLASS(wo_live_bar_parent_class)->finalize(object);
}

static void wo_live_bar_class_init(WoLiveBarClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  G_OBJECT_CLASS(klass)->finalize = wo_live_bar_finalize;
  explain_signal = g_signal_new("explain", WO_TYPE_LIVE_BAR, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                                G_TYPE_NONE, 1, G_TYPE_UINT);
  searching_signal = g_signal_new("searching", WO_TYPE_LIVE_BAR, G_SIGNAL_RUN_LAST, 0, NULL, NULL,
                                  NULL, G_TYPE_NONE, 0);

  gtk_widget_class_set_template_from_resource(widget_class, WO_RESOURCE("wo-live-bar.ui"));
  gtk_widget_class_bind_template_child(widget_class, WoLiveBar, dot);
  gtk_widget_class_bind_template_child(widget_class, WoLiveBar, state);
  gtk_widget_class_bind_template_child(widget_class, WoLiveBar, command);
  gtk_widget_class_bind_template_child(widget_class, WoLiveBar, figures);
  gtk_widget_class_bind_template_child(widget_class, WoLiveBar, holders_button);
  gtk_widget_class_bind_template_child(widget_class, WoLiveBar, load_button);
  gtk_widget_class_bind_template_child(widget_class, WoLiveBar, pause_button);
  gtk_widget_class_bind_template_child(widget_class, WoLiveBar, stop_button);
  gtk_widget_class_bind_template_child(widget_class, WoLiveBar, trouble_bar);
  gtk_widget_class_bind_template_child(widget_class, WoLiveBar, trouble);
  gtk_widget_class_bind_template_callback(widget_class, stop_recording);
  gtk_widget_class_bind_template_callback(widget_class, toggle_pause);
  gtk_widget_class_bind_template_callback(widget_class, load_all);
  gtk_widget_class_bind_template_callback(widget_class, find_holders);
}

static void wo_live_bar_init(WoLiveBar *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
  add_banner(self, WO_ALERT_OOM, GTK_MESSAGE_ERROR);
  add_banner(self, WO_ALERT_LEAK, GTK_MESSAGE_WARNING);
}

GtkWidget *wo_live_bar_new(WoLive *live)
{
  WoLiveBar *self = g_object_new(WO_TYPE_LIVE_BAR, NULL);
  self->live = g_object_ref(live);
  self->remote = wo_remote_copy_find(wo_live_get_path(live));
  g_signal_connect_object(live, "changed", G_CALLBACK(update), self, G_CONNECT_SWAPPED);
  update(self);
  return GTK_WIDGET(self);
}
