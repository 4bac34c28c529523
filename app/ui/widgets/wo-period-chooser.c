#include "ui/widgets/wo-period-chooser.h"

#include "explain/wo-labels.h"
#include "explain/wo-period-account.h"

#include <glib/gi18n.h>

struct _WoPeriodChooser {
  GtkBox parent_instance;
  WoSession *session;
  GtkMenuButton *button;
  GtkWidget *clear;
  GtkWidget *form;
  GtkSpinButton *first;
  GtkSpinButton *last;
};

G_DEFINE_FINAL_TYPE(WoPeriodChooser, wo_period_chooser, GTK_TYPE_BOX)

static const WoSteps *steps_of(WoPeriodChooser *self)
{
  return &wo_scene_get_facts(wo_session_state(self->session)->scene)->steps;
}

static void set_step(GtkSpinButton *button, const WoSteps *steps, guint32 step)
{
  wo_spin_button_set_range(button, (guint64)wo_steps_get_number(steps, 0),
                           (guint64)wo_steps_get_number(steps, (guint32)steps->starts.len - 1));
  gtk_spin_button_set_value(button, (double)wo_steps_get_number(steps, step));
}

static guint32 get_step(GtkSpinButton *button, const WoSteps *steps)
{
  gtk_spin_button_update(button);
  return wo_steps_find_number(steps, (gint64)gtk_spin_button_get_value(button));
}

/* A running job would take the steps away while they are being chosen. */
static void fill_form(WoPeriodChooser *self)
{
  const WoViewState *state = wo_session_state(self->session);
  const WoSteps *steps = steps_of(self);
  wo_session_set_following(self->session, FALSE);
  gtk_widget_set_visible(self->form, steps->starts.len > 0);
  if (steps->starts.len == 0)
    return;
  /* A step that stops halfway has not freed its activations, which would pass for growth. */
  guint32 n_steps = (guint32)steps->starts.len;
  guint32 first = WO_NONE;
  guint32 last = n_steps > 1 && !steps->last_is_whole ? n_steps - 2 : WO_NONE;
  if (wo_view_state_has_period(state)) {
    first = wo_steps_at(steps, state->period.first + 1);
    last = wo_steps_at(steps, state->period.last);
  }
  set_step(self->first, steps, first != WO_NONE ? first : 0);
  set_step(self->last, steps, MIN(last, n_steps - 1));
  /* This selects the number, so that typing replaces it. */
  gtk_widget_grab_focus(GTK_WIDGET(self->first));
}

static void apply_form(WoPeriodChooser *self)
{
  const WoSteps *steps = steps_of(self);
  guint32 a = get_step(self->first, steps);
  guint32 b = get_step(self->last, steps);
  gtk_menu_button_popdown(self->button);
  if (a == WO_NONE || b == WO_NONE)
    return;
  WoMomentRange period = {wo_steps_get_moments(steps, MIN(a, b)).first,
                          wo_steps_get_moments(steps, MAX(a, b)).last};
  g_autofree char *name = wo_steps_name_period(steps, period);
  if (period.first < period.last)
    wo_session_set_period(self->session, period, name);
  else
    wo_widget_toast(GTK_WIDGET(self), _("The trace has no events in those steps"));
}

static void clear_period(WoPeriodChooser *self)
{
  wo_session_clear_period(self->session);
}

static void on_changed(gpointer chooser, WoChanges changes)
{
  WoPeriodChooser *self = chooser;
  const WoViewState *state = wo_session_state(self->session);
  if (!(changes & WO_CHANGED_PERIOD))
    return;
  g_autofree char *events = wo_describe_event_range(state->period);
  g_autofree char *name =
      wo_widget_limit_text(state->period_name != NULL ? state->period_name : events);
  gboolean has_period = wo_view_state_has_period(state);
  gtk_label_set_text(GTK_LABEL(gtk_menu_button_get_child(self->button)),
                     has_period ? name : _("Choose a Range"));
  gtk_widget_set_visible(self->clear, has_period);
  gtk_widget_set_sensitive(GTK_WIDGET(self), state->device->events.len > 0);
}

static GtkSpinButton *add_step_row(WoPeriodChooser *self, int row, const char *name,
                                   const char *title)
{
  GtkWidget *button = gtk_spin_button_new_with_range(0, 1, 1);
  gtk_widget_set_name(button, name);
  GtkWidget *label = gtk_label_new_with_mnemonic(title);
  g_object_set(label, "xalign", 0.0F, "hexpand", TRUE, "mnemonic-widget", button, NULL);
  /* A spin button has no signal for Enter before GTK 4.14. */
  g_signal_connect_data(gtk_editable_get_delegate(GTK_EDITABLE(button)), "activate",
                        G_CALLBACK(apply_form), self, NULL, G_CONNECT_SWAPPED | G_CONNECT_AFTER);
  gtk_grid_attach(GTK_GRID(self->form), label, 0, row, 1, 1);
  gtk_grid_attach(GTK_GRID(self->form), button, 1, row, 1, 1);
  return GTK_SPIN_BUTTON(button);
}

static GtkWidget *make_popover(WoPeriodChooser *self)
{
  self->form = g_object_new(GTK_TYPE_GRID, "row-spacing", 8, "column-spacing", 12, NULL);
  self->first = add_step_row(self, 0, "first-step", _("_From the start of step"));
  self->last = add_step_row(self, 1, "last-step", _("_To the end of step"));
  GtkWidget *apply = gtk_button_new_with_mnemonic(_("_Show What Changed"));
  gtk_widget_add_css_class(apply, "suggested-action");
  g_signal_connect_swapped(apply, "clicked", G_CALLBACK(apply_form), self);
  gtk_grid_attach(GTK_GRID(self->form), apply, 0, 2, 2, 1);

  GtkWidget *hint = wo_label_new(_("For any range, drag across the plot."), "dim-label");
  GtkWidget *column = gtk_box_new(GTK_ORIENTATION_VERTICAL, 10);
  gtk_widget_add_css_class(column, "warning-list");
  gtk_box_append(GTK_BOX(column), self->form);
  gtk_box_append(GTK_BOX(column), hint);
  GtkWidget *popover = g_object_new(GTK_TYPE_POPOVER, "child", column, NULL);
  g_signal_connect_swapped(popover, "show", G_CALLBACK(fill_form), self);
  return popover;
}

static void wo_period_chooser_finalize(GObject *object)
{
  g_clear_object(&WO_PERIOD_CHOOSER(object)->session);
  G_OBJECT_CLASS(wo_period_chooser_parent_class)->finalize(object);
}

static void wo_period_chooser_class_init(WoPeriodChooserClass *klass)
{
  G_OBJECT_CLASS(klass)->finalize = wo_period_chooser_finalize;
}

static void wo_period_chooser_init(WoPeriodChooser *self)
{
  GtkWidget *label = wo_line_new("", "numeric", PANGO_ELLIPSIZE_END);
  gtk_label_set_max_width_chars(GTK_LABEL(label), 28);
  self->button = g_object_new(GTK_TYPE_MENU_BUTTON, "name", "choose-range", "child", label,
                              "always-show-arrow", TRUE, "popover", make_popover(self), NULL);
  self->clear = wo_icon_button_new("window-close-symbolic", _("Clear the Range"));
  gtk_widget_set_name(self->clear, "clear-range");
  gtk_widget_remove_css_class(self->clear, "flat");
  g_signal_connect_swapped(self->clear, "clicked", G_CALLBACK(clear_period), self);
  gtk_widget_add_css_class(GTK_WIDGET(self), "linked");
  gtk_box_append(GTK_BOX(self), GTK_WIDGET(self->button));
  gtk_box_append(GTK_BOX(self), self->clear);
}

GtkWidget *wo_period_chooser_new(WoSession *session)
{
  WoPeriodChooser *self = g_object_new(WO_TYPE_PERIOD_CHOOSER, NULL);
  self->session = g_object_ref(session);
  wo_session_observe(session, self, on_changed);
  return GTK_WIDGET(self);
}
