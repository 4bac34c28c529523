#include "ui/widgets/wo-moment-picker.h"

#include "ui/widgets/wo-widgets.h"

#include <glib/gi18n.h>

/* In the order of the list. */
static const struct {
  WoMomentKind kind;
  const char *label;
} choices[] = {
    {WO_MOMENT_STEP, NC_("moment", "End of step")}, {WO_MOMENT_START, NC_("moment", "Start")},
    {WO_MOMENT_PEAK, NC_("moment", "Peak")},        {WO_MOMENT_OOM, NC_("moment", "First OOM")},
    {WO_MOMENT_END, NC_("moment", "End")},          {WO_MOMENT_EVENT, NC_("moment", "Event")},
};

struct _WoMomentPicker {
  GtkBox parent_instance;
  WoScene *scene;
  WoMomentName name;
  guint offered; /* a bit for each WoMomentKind in the list */
  WoMomentKind kind_of_row[G_N_ELEMENTS(choices)];
  gboolean is_filling;
  GtkDropDown *kinds;
  GtkSpinButton *number;
};

G_DEFINE_FINAL_TYPE(WoMomentPicker, wo_moment_picker, GTK_TYPE_BOX)

static guint changed_signal;

WoMomentName wo_moment_picker_get_name(WoMomentPicker *self)
{
  return self->name;
}

WoMoment wo_moment_picker_get_moment(WoMomentPicker *self)
{
  WoMoment moment = 0;
  wo_moment_name_find(self->name, wo_scene_get_facts(self->scene), &moment, NULL);
  return moment;
}

/* The list stays while it is the same, since it may be open. */
static void offer_kinds(WoMomentPicker *self, const WoFacts *facts)
{
  guint offered = 0;
  guint n_rows = 0;
  const char *labels[G_N_ELEMENTS(choices) + 1] = {0};
  for (gsize i = 0; i < G_N_ELEMENTS(choices); i++) {
    if (wo_moment_name_nearest((WoMomentName){choices[i].kind}, facts).kind != choices[i].kind)
      continue;
    offered |= 1U << choices[i].kind;
    self->kind_of_row[n_rows] = choices[i].kind;
    labels[n_rows++] = g_dpgettext2(NULL, "moment", choices[i].label);
  }
  if (offered != self->offered) {
    g_autoptr(GtkStringList) list = gtk_string_list_new(labels);
    gtk_drop_down_set_model(self->kinds, G_LIST_MODEL(list));
    self->offered = offered;
  }
  for (guint row = 0; row < n_rows; row++) {
    if (self->kind_of_row[row] == self->name.kind)
      gtk_drop_down_set_selected(self->kinds, row);
  }
}

static void offer_numbers(WoMomentPicker *self, const WoFacts *facts)
{
  WoMomentKind kind = self->name.kind;
  gboolean has_number = kind == WO_MOMENT_STEP || kind == WO_MOMENT_EVENT;
  gtk_widget_set_visible(GTK_WIDGET(self->number), has_number);
  if (!has_number)
    return;
  guint64 first = wo_moment_name_nearest((WoMomentName){kind, 0}, facts).number;
  guint64 last = wo_moment_name_nearest((WoMomentName){kind, G_MAXUINT64}, facts).number;
  wo_spin_button_set_range(self->number, first, last);
  if (gtk_spin_button_get_value(self->number) != (double)self->name.number)
    gtk_spin_button_set_value(self->number, (double)self->name.number);
}

void wo_moment_picker_set(WoMomentPicker *self, WoScene *scene, WoMomentName name)
{
  g_autoptr(WoScene) old_scene = self->scene;
  const WoFacts *facts = wo_scene_get_facts(scene);
  self->scene = wo_scene_ref(scene);
  self->name = wo_moment_name_nearest(name, facts);
  self->is_filling = TRUE;
  offer_kinds(self, facts);
  offer_numbers(self, facts);
  self->is_filling = FALSE;
}

/* A step or an event starts out where the moment is now. */
static void on_kind_chosen(WoMomentPicker *self)
{
  if (self->is_filling)
    return;
  WoMomentKind kind = self->kind_of_row[gtk_drop_down_get_selected(self->kinds)];
  WoMoment moment = wo_moment_picker_get_moment(self);
  wo_moment_picker_set(self, self->scene,
                       wo_moment_name_near(kind, wo_scene_get_facts(self->scene), moment));
  g_signal_emit(self, changed_signal, 0);
}

static void on_number_chosen(WoMomentPicker *self)
{
  if (self->is_filling)
    return;
  self->name.number = (guint64)gtk_spin_button_get_value(self->number);
  g_signal_emit(self, changed_signal, 0);
}

static void wo_moment_picker_finalize(GObject *object)
{
  g_clear_pointer(&WO_MOMENT_PICKER(object)->scene, wo_scene_unref);
  G_OBJECT_CLASS(wo_moment_picker_parent_class)->finalize(object);
}

static void wo_moment_picker_class_init(WoMomentPickerClass *klass)
{
  G_OBJECT_CLASS(klass)->finalize = wo_moment_picker_finalize;
  changed_signal = g_signal_new("changed", WO_TYPE_MOMENT_PICKER, G_SIGNAL_RUN_LAST, 0, NULL, NULL,
                                NULL, G_TYPE_NONE, 0);
}

static void wo_moment_picker_init(WoMomentPicker *self)
{
  self->kinds = g_object_new(GTK_TYPE_DROP_DOWN, NULL);
  self->number = GTK_SPIN_BUTTON(gtk_spin_button_new_with_range(0, 1, 1));
  gtk_box_set_spacing(GTK_BOX(self), 4);
  gtk_box_append(GTK_BOX(self), GTK_WIDGET(self->kinds));
  gtk_box_append(GTK_BOX(self), GTK_WIDGET(self->number));
  g_signal_connect_object(self->kinds, "notify::selected", G_CALLBACK(on_kind_chosen), self,
                          G_CONNECT_SWAPPED);
  g_signal_connect_object(self->number, "value-changed", G_CALLBACK(on_number_chosen), self,
                          G_CONNECT_SWAPPED);
}

WoMomentPicker *wo_moment_picker_new(const char *name)
{
  WoMomentPicker *self = g_object_new(WO_TYPE_MOMENT_PICKER, NULL);
  wo_widget_set_accessible_name(GTK_WIDGET(self->kinds), name);
  wo_widget_set_accessible_name(GTK_WIDGET(self->number), name);
  return self;
}
