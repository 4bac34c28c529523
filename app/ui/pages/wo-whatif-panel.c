#include "ui/pages/wo-whatif-panel.h"

#include "base/wo-size.h"
#include "explain/wo-whatif-sentences.h"
#include "ui/pages/wo-setting-card.h"
#include "ui/state/wo-predictor.h"

#include <glib/gi18n.h>

struct _WoWhatIfPanel {
  AdwBin parent_instance;
  WoSession *session;
  WoPredictor *predictor;
  WoPrediction *shown;
  GArray *listed; /* a WoTrial for each row */
  gboolean is_filling;

  GtkSpinner *spinner;
  GtkWidget *refresh_button;
  GtkLabel *conclusion;
  GtkWidget *results;
  GtkListBox *list;
  GtkBox *details;
  GtkEditable *conf_entry;
  GtkEditable *capacity_entry;
  GtkLabel *complaint;
  GtkBox *notes;
};

G_DEFINE_FINAL_TYPE(WoWhatIfPanel, wo_whatif_panel, ADW_TYPE_BIN)

static GtkWidget *cells_new(GtkWidget *name, const char *peak, const char *need,
                            const char *peak_classes)
{
  GtkBox *cells = GTK_BOX(gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 8));
  gtk_widget_set_hexpand(name, TRUE);
  gtk_box_append(cells, name);
  GtkWidget *figures[] = {wo_label_new(peak, peak_classes), wo_label_new(need, "numeric")};
  for (gsize i = 0; i < G_N_ELEMENTS(figures); i++) {
    g_object_set(figures[i], "xalign", 1.0F, "width-chars", 8, NULL);
    gtk_box_append(cells, figures[i]);
  }
  return GTK_WIDGET(cells);
}

static void add_row(WoWhatIfPanel *self, const WoWhatIf *whatif, const WoTrial *trial)
{
  g_autofree char *name = wo_whatif_name(whatif, trial);
  gboolean fits = wo_outcome_fits(&trial->outcome);
  WoLabel peak = wo_format_bytes(trial->outcome.peak_reserved);
  WoLabel need = wo_format_bytes(trial->least_capacity);
  gtk_list_box_append(self->list, cells_new(wo_line_new(name, NULL, PANGO_ELLIPSIZE_MIDDLE),
                                            fits ? peak.text : _("OOM"),
                                            trial->least_capacity >= 0 ? need.text : "–",
                                            fits ? "numeric" : "error"));
  g_array_append_val(self->listed, *trial);
}

static void add_header(GtkListBoxRow *row, GtkListBoxRow *before, gpointer unused)
{
  if (before != NULL || gtk_list_box_row_get_header(row) != NULL)
    return;
  GtkWidget *header = cells_new(wo_label_new(_("Setting"), NULL), _("Peak"), _("Needs"), NULL);
  gtk_widget_set_tooltip_text(
      header, _("The peak reserved memory, and the least capacity in which the trace fits"));
  gtk_widget_add_css_class(header, "dim-label");
  gtk_list_box_row_set_header(row, header);
}

/* The rows stay while the study does, so that the keyboard focus stays too. */
static void show_ranking(WoWhatIfPanel *self, const WoStudy *study)
{
  g_autofree char *conclusion = wo_whatif_conclude(study->whatif, study->ranking);
  g_autofree char *sentence = g_strconcat(conclusion, ".", NULL);
  gtk_label_set_text(self->conclusion, sentence);
  wo_list_box_remove_all(self->list);
  g_array_set_size(self->listed, 0);
  for (guint i = 0; i < study->ranking->len; i++)
    add_row(self, study->whatif, &g_array_index(study->ranking, WoTrial, i));

  WoCapacity recorded = study->whatif->capacity;
  if (recorded.source != WO_CAPACITY_GIVEN)
    gtk_entry_set_placeholder_text(GTK_ENTRY(self->capacity_entry),
                                   recorded.source == WO_CAPACITY_UNLIMITED
                                       ? _("Unlimited")
                                       : wo_format_bytes(recorded.bytes).text);
}

static void select_row(WoWhatIfPanel *self, const WoPrediction *prediction)
{
  guint row = 0;
  while (row < self->listed->len &&
         !wo_alloc_conf_equal(&g_array_index(self->listed, WoTrial, row).conf,
                              &prediction->trial.conf))
    row++;
  if (row == self->listed->len)
    add_row(self, prediction->study->whatif, &prediction->trial);
  /* While another replay is under way, the selection is already ahead of this result. */
  if (!wo_predictor_is_busy(self->predictor))
    gtk_list_box_select_row(self->list, gtk_list_box_get_row_at_index(self->list, (int)row));
}

static void show_details(WoWhatIfPanel *self, const WoPrediction *prediction)
{
  const WoWhatIf *whatif = prediction->study->whatif;
  g_autofree char *account = wo_whatif_describe(whatif, &prediction->trial);
  wo_box_remove_all(self->details);
  gtk_box_append(self->details, wo_paragraph_new(account, NULL));
  GtkWidget *line = wo_setting_line_new(&prediction->trial.conf);
  gtk_widget_add_css_class(line, "card");
  gtk_box_append(self->details, line);

  g_autoptr(GPtrArray) notes = wo_whatif_list_caveats(whatif, &prediction->trial, 1);
  g_ptr_array_insert(notes, 0, wo_whatif_describe_check(whatif));
  if (whatif->capacity.source != WO_CAPACITY_GIVEN)
    g_ptr_array_insert(notes, 0, wo_whatif_describe_capacity(whatif));
  wo_box_remove_all(self->notes);
  for (guint i = 0; i < notes->len; i++)
    gtk_box_append(self->notes, wo_paragraph_new(notes->pdata[i], NULL));
}

static void show_prediction(WoWhatIfPanel *self, WoPrediction *prediction)
{
  g_autoptr(WoPrediction) before = g_steal_pointer(&self->shown);
  gtk_widget_set_visible(self->results, prediction != NULL);
  if (prediction == NULL) {
    const char *obstacle = wo_whatif_obstacle(wo_session_state(self->session)->device);
    gtk_label_set_text(self->conclusion,
                       obstacle != NULL ? obstacle
                                        : _("Replaying the trace under other allocator settings…"));
    return;
  }
  self->shown = wo_prediction_ref(prediction);
  if (prediction == before)
    return;

  self->is_filling = TRUE;
  if (before == NULL || before->study != prediction->study)
    show_ranking(self, prediction->study);
  select_row(self, prediction);
  self->is_filling = FALSE;
  show_details(self, prediction);
}

static void on_predictor_changed(WoWhatIfPanel *self)
{
  gboolean is_busy = wo_predictor_is_busy(self->predictor);
  gtk_spinner_set_spinning(self->spinner, is_busy);
  gtk_widget_set_visible(self->refresh_button,
                         !is_busy && wo_predictor_is_outdated(self->predictor));
  show_prediction(self, wo_predictor_get_prediction(self->predictor));
}

static void on_row_selected(WoWhatIfPanel *self, GtkListBoxRow *row)
{
  if (row == NULL || self->is_filling || self->predictor == NULL)
    return;
  int index = gtk_list_box_row_get_index(row);
  wo_predictor_set_conf(self->predictor, &g_array_index(self->listed, WoTrial, index).conf);
}

/* NULL takes the complaint back. */
static void complain(WoWhatIfPanel *self, GtkEditable *entry, const char *message)
{
  gtk_widget_remove_css_class(GTK_WIDGET(self->conf_entry), "error");
  gtk_widget_remove_css_class(GTK_WIDGET(self->capacity_entry), "error");
  gtk_widget_set_visible(GTK_WIDGET(self->complaint), message != NULL);
  if (message == NULL)
    return;
  gtk_widget_add_css_class(GTK_WIDGET(entry), "error");
  gtk_label_set_text(self->complaint, message);
}

static void on_conf_entered(WoWhatIfPanel *self)
{
  WoAllocConf conf;
  g_autoptr(GError) error = NULL;
  gboolean is_valid = wo_alloc_conf_parse(&conf, gtk_editable_get_text(self->conf_entry), &error);
  complain(self, self->conf_entry, is_valid ? NULL : error->message);
  if (is_valid)
    wo_predictor_set_conf(self->predictor, &conf);
}

static void on_capacity_entered(WoWhatIfPanel *self)
{
  g_autofree char *text = g_strstrip(g_strdup(gtk_editable_get_text(self->capacity_entry)));
  g_strdelimit(text, ",", '.');
  gint64 capacity = 0;
  gboolean is_valid = *text == '\0' || (wo_size_parse(text, &capacity) && capacity > 0);
  complain(self, self->capacity_entry, is_valid ? NULL : _("Enter a size such as 512MiB or 40GB."));
  if (is_valid)
    wo_predictor_set_capacity(self->predictor, capacity);
}

static void on_refresh(WoWhatIfPanel *self)
{
  wo_predictor_refresh(self->predictor);
}

static void on_mapping_changed(WoWhatIfPanel *self)
{
  if (self->predictor != NULL)
    wo_predictor_set_active(self->predictor, gtk_widget_get_mapped(GTK_WIDGET(self)));
}

static void wo_whatif_panel_dispose(GObject *object)
{
  WoWhatIfPanel *self = WO_WHATIF_PANEL(object);
  g_clear_object(&self->predictor);
  g_clear_object(&self->session);
  g_clear_pointer(&self->shown, wo_prediction_unref);
  g_clear_pointer(&self->listed, g_array_unref);
  G_OBJECT_CLASS(wo_whatif_panel_parent_class)->dispose(object);
}

static void wo_whatif_panel_class_init(WoWhatIfPanelClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  G_OBJECT_CLASS(klass)->dispose = wo_whatif_panel_dispose;
  gtk_widget_class_set_template_from_resource(widget_class, WO_RESOURCE("wo-whatif-panel.ui"));
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, spinner);
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, refresh_button);
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, conclusion);
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, results);
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, list);
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, details);
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, conf_entry);
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, capacity_entry);
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, complaint);
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, notes);
  gtk_widget_class_bind_template_callback(widget_class, on_refresh);
  gtk_widget_class_bind_template_callback(widget_class, on_row_selected);
  gtk_widget_class_bind_template_callback(widget_class, on_conf_entered);
  gtk_widget_class_bind_template_callback(widget_class, on_capacity_entered);
}

static void wo_whatif_panel_init(WoWhatIfPanel *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
  self->listed = g_array_new(FALSE, FALSE, sizeof(WoTrial));
  gtk_list_box_set_header_func(self->list, add_header, NULL, NULL);
  g_signal_connect_after(self, "map", G_CALLBACK(on_mapping_changed), NULL);
  g_signal_connect_after(self, "unmap", G_CALLBACK(on_mapping_changed), NULL);
}

GtkWidget *wo_whatif_panel_new(WoSession *session)
{
  WoWhatIfPanel *self = g_object_new(WO_TYPE_WHATIF_PANEL, NULL);
  self->session = g_object_ref(session);
  self->predictor = wo_predictor_new(session);
  g_signal_connect_object(self->predictor, "changed", G_CALLBACK(on_predictor_changed), self,
                          G_CONNECT_SWAPPED);
  return GTK_WIDGET(self);
}
