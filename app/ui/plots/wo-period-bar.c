#include "ui/plots/wo-period-bar.h"

#include "explain/wo-period-account.h"
#include "ui/state/wo-cursor-query.h"
#include "ui/widgets/wo-widgets.h"

#include <glib/gi18n.h>

/* That of the buttons, so that the plot keeps its size when they appear. */
#define BAR_HEIGHT 34

struct _WoPeriodBar {
  GtkBox parent_instance;
  WoSession *session;
  WoCursorQuery *query;
  GtkLabel *name;
  GtkLabel *figures;
  GtkWidget *buttons;
};

G_DEFINE_FINAL_TYPE(WoPeriodBar, wo_period_bar, GTK_TYPE_BOX)

/* NULL without a period. */
static gpointer describe_figures(const WoQuestion *question)
{
  if (question->period.first >= question->period.last)
    return NULL;
  g_autofree WoPeriodAnswer *answer =
      wo_period_query(wo_scene_get_period_index(question->scene, WO_BY_SITE), question->period);
  const WoAmount *of = answer->total.of;
  gint64 net = wo_period_figures_net(&answer->total);
  const char *sign = net < 0 ? "−" : net > 0 ? "+" : "";
  return g_strdup_printf(_("Net %s%s · peak %s · allocated %s · freed %s"), sign,
                         wo_format_bytes(ABS(net)).text,
                         wo_format_bytes(of[WO_MEASURE_AT_PEAK].bytes).text,
                         wo_format_bytes(of[WO_MEASURE_ALLOCATED].bytes).text,
                         wo_format_bytes(of[WO_MEASURE_FREED].bytes).text);
}

static void show_figures(GtkWidget *widget, gpointer answer)
{
  WoPeriodBar *self = WO_PERIOD_BAR(widget);
  g_autofree char *text = answer;
  if (text != NULL && wo_view_state_has_period(wo_session_state(self->session))) {
    gtk_label_set_text(self->figures, text);
    gtk_widget_remove_css_class(GTK_WIDGET(self->figures), "dim-label");
    gtk_widget_set_tooltip_text(GTK_WIDGET(self->figures), text);
  }
}

static void show_hint(WoPeriodBar *self, const WoViewState *state)
{
  gboolean has_steps = wo_scene_get_facts(state->scene)->steps.starts.len > 0;
  gtk_label_set_text(self->figures,
                     has_steps ? _("Drag or click a step to choose a range. Shift+drag pans.")
                               : _("Drag to choose a range. Shift+drag pans."));
  gtk_widget_add_css_class(GTK_WIDGET(self->figures), "dim-label");
  gtk_widget_set_tooltip_text(GTK_WIDGET(self->figures), NULL);
}

static char *name_period(const WoViewState *state)
{
  if (state->period_name != NULL)
    return g_strdup(state->period_name);
  return wo_describe_event_range(state->period);
}

static void on_changed(gpointer bar, WoChanges changes)
{
  WoPeriodBar *self = bar;
  const WoViewState *state = wo_session_state(self->session);
  if (!(changes & WO_CHANGED_PERIOD))
    return;
  gboolean has_period = wo_view_state_has_period(state);
  gtk_widget_set_visible(bar, state->device->events.len > 0);
  gtk_widget_set_visible(GTK_WIDGET(self->name), has_period);
  gtk_widget_set_visible(self->buttons, has_period);
  if (!has_period) {
    show_hint(self, state);
    return;
  }
  g_autofree char *name = name_period(state);
  gtk_label_set_text(self->name, name);
}

static void wo_period_bar_dispose(GObject *object)
{
  WoPeriodBar *self = WO_PERIOD_BAR(object);
  g_clear_object(&self->query);
  if (self->session != NULL)
    g_signal_handlers_disconnect_by_data(self->session, self);
  g_clear_object(&self->session);
  G_OBJECT_CLASS(wo_period_bar_parent_class)->dispose(object);
}

static void wo_period_bar_class_init(WoPeriodBarClass *klass)
{
  G_OBJECT_CLASS(klass)->dispose = wo_period_bar_dispose;
}

static void add_button(WoPeriodBar *self, GtkWidget *button, const char *name, const char *action)
{
  g_object_set(button, "name", name, "focus-on-click", FALSE, NULL);
  gtk_widget_add_css_class(button, "flat");
  gtk_actionable_set_detailed_action_name(GTK_ACTIONABLE(button), action);
  gtk_box_append(GTK_BOX(self->buttons), button);
}

static void wo_period_bar_init(WoPeriodBar *self)
{
  g_object_set(self, "spacing", 10, "height-request", BAR_HEIGHT, NULL);
  gtk_widget_add_css_class(GTK_WIDGET(self), "period-bar");
  self->name = GTK_LABEL(wo_label_new("", "heading numeric"));
  self->figures = GTK_LABEL(wo_label_new("", "numeric"));
  self->buttons = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 0);
  g_object_set(self->name, "name", "period-name", "ellipsize", PANGO_ELLIPSIZE_MIDDLE,
               "max-width-chars", 30, NULL);
  g_object_set(self->figures, "name", "period-figures", "ellipsize", PANGO_ELLIPSIZE_END, "hexpand",
               TRUE, NULL);

  GtkWidget *blame = gtk_button_new_with_label(_("Blame"));
  gtk_widget_set_tooltip_text(blame, _("Show What Changed in This Range"));
  add_button(self, blame, "blame-period", "view.show-blame");
  add_button(self, wo_icon_button_new("window-close-symbolic", _("Clear the Range")),
             "clear-period", "view.clear-period");
  gtk_box_append(GTK_BOX(self), GTK_WIDGET(self->name));
  gtk_box_append(GTK_BOX(self), GTK_WIDGET(self->figures));
  gtk_box_append(GTK_BOX(self), self->buttons);
}

GtkWidget *wo_period_bar_new(WoSession *session)
{
  static const WoCursorQueryFuncs funcs = {describe_figures, g_free, show_figures};
  WoPeriodBar *self = g_object_new(WO_TYPE_PERIOD_BAR, NULL);
  self->session = g_object_ref(session);
  wo_session_observe(session, self, on_changed);
  self->query = wo_cursor_query_new(GTK_WIDGET(self), session, &funcs);
  return GTK_WIDGET(self);
}
