#include "ui/pages/wo-remedy-list.h"

#include "explain/wo-step-verdict.h"

#include <glib/gi18n.h>

typedef struct {
  const WoRemedy *remedy;
  GtkSwitch *toggle;
  GtkLabel *saving;
} Row;

struct _WoRemedyList {
  GtkBox parent_instance;
  WoPredictor *predictor;
  WoStudy *study; /* whose remedies the rows are */
  GtkListBox *list;
  WO_VECTOR(Row) rows;
};

G_DEFINE_FINAL_TYPE(WoRemedyList, wo_remedy_list, GTK_TYPE_BOX)

static void on_switched(WoRemedyList *self, GParamSpec *property, GtkSwitch *toggle)
{
  GtkWidget *row = gtk_widget_get_ancestor(GTK_WIDGET(toggle), GTK_TYPE_LIST_BOX_ROW);
  const WoRemedy *remedy =
      self->rows.data[gtk_list_box_row_get_index(GTK_LIST_BOX_ROW(row))].remedy;
  gboolean is_on = gtk_switch_get_active(toggle);
  if (is_on != wo_choice_has(wo_predictor_get_choice(self->predictor), remedy))
    wo_predictor_switch_remedy(self->predictor, remedy, is_on);
}

static void on_row_activated(WoRemedyList *self, GtkListBoxRow *row)
{
  GtkSwitch *toggle = self->rows.data[gtk_list_box_row_get_index(row)].toggle;
  gtk_switch_set_active(toggle, !gtk_switch_get_active(toggle));
}

static void add_row(WoRemedyList *self, const WoRemedy *remedy)
{
  g_autofree char *title = wo_remedy_title(remedy);
  GtkWidget *saving = wo_line_new("", "numeric dim-label", PANGO_ELLIPSIZE_END);
  GtkBox *words =
      g_object_new(GTK_TYPE_BOX, "orientation", GTK_ORIENTATION_VERTICAL, "hexpand", TRUE, NULL);
  gtk_box_append(words, wo_line_new(title, NULL, PANGO_ELLIPSIZE_MIDDLE));
  gtk_box_append(words, saving);

  GtkWidget *toggle = g_object_new(GTK_TYPE_SWITCH, "valign", GTK_ALIGN_CENTER, NULL);
  wo_widget_set_accessible_name(toggle, title);
  g_signal_connect_swapped(toggle, "notify::active", G_CALLBACK(on_switched), self);

  GtkBox *cells = GTK_BOX(gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 8));
  gtk_box_append(cells, GTK_WIDGET(words));
  gtk_box_append(cells, toggle);
  /* The switch takes the keyboard's focus for its row. */
  gtk_list_box_append(
      self->list, g_object_new(GTK_TYPE_LIST_BOX_ROW, "child", cells, "focusable", FALSE, NULL));
  Row row = {remedy, GTK_SWITCH(toggle), GTK_LABEL(saving)};
  wo_vector_push(&self->rows, row);
}

static void set_study(WoRemedyList *self, WoStudy *study)
{
  if (study == self->study)
    return;
  wo_list_box_remove_all(self->list);
  self->rows.len = 0;
  g_clear_pointer(&self->study, wo_study_unref);
  if (study == NULL)
    return;
  self->study = wo_study_ref(study);
  for (gsize i = 0; i < study->ranking->remedies.len; i++)
    add_row(self, &study->ranking->remedies.data[i]);
}

static void on_predictor_changed(WoRemedyList *self)
{
  const WoOutlook *outlook = wo_predictor_get_outlook(self->predictor);
  const WoChoice *choice = wo_predictor_get_choice(self->predictor);
  set_study(self, outlook != NULL ? outlook->prediction->study : NULL);
  gtk_widget_set_visible(GTK_WIDGET(self), self->rows.len > 0);
  for (gsize i = 0; outlook != NULL && i < self->rows.len; i++) {
    const Row *row = &self->rows.data[i];
    WoSaving saving = outlook->savings.data[i];
    g_autofree char *text = wo_describe_saving(saving.bytes, saving.is_estimate);
    gtk_label_set_text(row->saving, text);
    gtk_switch_set_active(row->toggle, wo_choice_has(choice, row->remedy));
  }
}

static void wo_remedy_list_dispose(GObject *object)
{
  WoRemedyList *self = WO_REMEDY_LIST(object);
  if (self->predictor != NULL)
    g_signal_handlers_disconnect_by_data(self->predictor, self);
  set_study(self, NULL);
  wo_vector_clear(&self->rows);
  g_clear_object(&self->predictor);
  G_OBJECT_CLASS(wo_remedy_list_parent_class)->dispose(object);
}

static void wo_remedy_list_class_init(WoRemedyListClass *klass)
{
  G_OBJECT_CLASS(klass)->dispose = wo_remedy_list_dispose;
}

static void wo_remedy_list_init(WoRemedyList *self)
{
  self->list = g_object_new(GTK_TYPE_LIST_BOX, "name", "whatif-remedies", "selection-mode",
                            GTK_SELECTION_NONE, NULL);
  gtk_widget_add_css_class(GTK_WIDGET(self->list), "boxed-list");
  gtk_widget_add_css_class(GTK_WIDGET(self->list), "trials");
  wo_widget_set_accessible_name(GTK_WIDGET(self->list), _("Remedies"));
  g_signal_connect_swapped(self->list, "row-activated", G_CALLBACK(on_row_activated), self);
  gtk_box_append(GTK_BOX(self), wo_label_new(_("Remedies"), "heading section"));
  gtk_box_append(GTK_BOX(self), GTK_WIDGET(self->list));
}

GtkWidget *wo_remedy_list_new(WoPredictor *predictor)
{
  WoRemedyList *self = g_object_new(WO_TYPE_REMEDY_LIST, "orientation", GTK_ORIENTATION_VERTICAL,
                                    "spacing", 8, "visible", FALSE, NULL);
  self->predictor = g_object_ref(predictor);
  g_signal_connect_swapped(predictor, "changed", G_CALLBACK(on_predictor_changed), self);
  return GTK_WIDGET(self);
}
