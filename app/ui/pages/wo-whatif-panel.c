#include "ui/pages/wo-whatif-panel.h"

#include "base/wo-size.h"
#include "explain/wo-step-verdict.h"
#include "explain/wo-whatif-sentences.h"
#include "ui/pages/wo-batch-slider.h"
#include "ui/pages/wo-fix-cards.h"
#include "ui/pages/wo-remedy-list.h"
#include "ui/state/wo-predictor.h"

#include <glib/gi18n.h>

struct _WoWhatIfPanel {
  AdwBin parent_instance;
  WoSession *session;
  WoPredictor *predictor;
  WoPrediction *shown;
  GArray *listed; /* a WoAllocConf for each row */
  gboolean is_filling;

  GtkSpinner *spinner;
  GtkWidget *refresh_button;
  GtkWidget *verdict;
  GtkLabel *subject;
  GtkLabel *basis;
  GtkLabel *headline;
  GtkLabel *peaks;
  GtkLabel *status;
  GtkWidget *results;
  GtkBox *batch_slot;
  GtkLabel *missing_batch;
  GtkBox *remedy_slot;
  GtkLabel *conclusion;
  GtkListBox *list;
  GtkBox *details;
  GtkEditable *conf_entry;
  GtkEditable *capacity_entry;
  GtkLabel *conf_complaint;
  GtkLabel *capacity_complaint;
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

static void add_row(WoWhatIfPanel *self, const WoStudy *study, const WoSettingResult *setting)
{
  const WoTrial *trial = &setting->trial;
  g_autofree char *name = wo_whatif_name(study->whatif, trial);
  WoLabel peak = wo_format_bytes(trial->outcome.peak_reserved);
  const char *result = peak.text;
  if (!wo_outcome_fits(&trial->outcome))
    result = _("OOM");
  else if (wo_device_ends_in_oom(study->whatif->device))
    result = wo_trial_judge(study->whatif, trial, setting->fit);
  g_autofree char *need = wo_forecaster_format_need(study->forecaster, setting->need);
  gtk_list_box_append(self->list, cells_new(wo_line_new(name, NULL, PANGO_ELLIPSIZE_MIDDLE), result,
                                            need, setting->fit == WO_FIT_NO ? "error" : "numeric"));
  g_array_append_val(self->listed, trial->conf);
}

static void add_header(GtkListBoxRow *row, GtkListBoxRow *before, gpointer panel)
{
  const WoWhatIfPanel *self = panel;
  if (before != NULL || self->shown == NULL || gtk_list_box_row_get_header(row) != NULL)
    return;
  gboolean has_failed = wo_device_ends_in_oom(self->shown->study->whatif->device);
  GtkWidget *header = cells_new(wo_label_new(_("Setting"), NULL),
                                has_failed ? _("Result") : _("Peak"), _("Needs"), NULL);
  gtk_widget_set_tooltip_text(
      header, has_failed
                  ? _("How the step that failed would end, and the least capacity for all of it")
                  : _("The peak reserved memory, and the least capacity in which the trace fits"));
  gtk_widget_add_css_class(header, "dim-label");
  gtk_list_box_row_set_header(row, header);
}

/* The rows stay while the study does, so that the keyboard focus stays too. */
static void show_ranking(WoWhatIfPanel *self, const WoStudy *study)
{
  const WoSettingResult *best = wo_study_get_best(study);
  g_autofree char *conclusion =
      wo_trials_judge(study->whatif, study->trials, best != NULL ? best->fit : WO_FIT_UNKNOWN);
  g_autofree char *sentence =
      g_strdup_printf(_("%s. The list is for the job as recorded (%s)."), conclusion,
                      wo_forecast_basis_label(&study->ranking->as_recorded.forecast));
  gtk_label_set_text(self->conclusion, sentence);
  wo_list_box_remove_all(self->list);
  g_array_set_size(self->listed, 0);
  for (gsize i = 0; i < study->settings.len; i++)
    add_row(self, study, &study->settings.data[i]);

  const char *missing_batch = wo_forecaster_describe_missing_batch(study->forecaster);
  gtk_label_set_text(self->missing_batch, missing_batch);
  gtk_widget_set_visible(GTK_WIDGET(self->missing_batch), missing_batch != NULL);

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
         !wo_alloc_conf_equal(&g_array_index(self->listed, WoAllocConf, row),
                              &prediction->setting.trial.conf))
    row++;
  if (row == self->listed->len)
    add_row(self, prediction->study, &prediction->setting);
  /* While another replay is under way, the selection may already be ahead of this result. */
  const WoChoice *choice = wo_predictor_get_choice(self->predictor);
  if (!choice->has_conf || wo_alloc_conf_equal(&choice->conf, &prediction->setting.trial.conf))
    gtk_list_box_select_row(self->list, gtk_list_box_get_row_at_index(self->list, (int)row));
}

static void show_details(WoWhatIfPanel *self, const WoPrediction *prediction)
{
  const WoTrial *trial = &prediction->setting.trial;
  wo_box_remove_all(self->details);
  if (!prediction->draws_forecast) {
    g_autofree char *account = wo_whatif_describe(prediction->study->whatif, trial);
    gtk_box_append(self->details, wo_paragraph_new(account, NULL));
  }
  if (prediction->changes.conf == NULL)
    return;
  GtkWidget *line = wo_setting_line_new(&trial->conf);
  gtk_widget_add_css_class(line, "card");
  gtk_box_append(self->details, line);
}

static void show_notes(WoWhatIfPanel *self, const WoPrediction *prediction)
{
  const WoStudy *study = prediction->study;
  g_autoptr(GPtrArray) notes =
      wo_forecast_list_caveats(study->forecaster, &prediction->changes, &prediction->forecast);
  if (study->whatif->capacity.source != WO_CAPACITY_GIVEN)
    g_ptr_array_add(notes, wo_whatif_describe_capacity(study->whatif));
  g_ptr_array_add(notes, wo_whatif_describe_check(study->whatif));
  g_ptr_array_extend_and_steal(
      notes, wo_whatif_list_caveats(study->whatif, &prediction->setting.trial, 1));
  wo_box_remove_all(self->notes);
  for (guint i = 0; i < notes->len; i++) {
    if (!g_str_equal(notes->pdata[i], gtk_label_get_text(self->missing_batch)))
      gtk_box_append(self->notes, wo_paragraph_new(notes->pdata[i], NULL));
  }
}

static void show_prediction(WoWhatIfPanel *self, WoPrediction *prediction)
{
  g_autoptr(WoPrediction) before = g_steal_pointer(&self->shown);
  if (prediction == NULL)
    return;
  self->shown = wo_prediction_ref(prediction);
  if (prediction == before)
    return;

  self->is_filling = TRUE;
  if (before == NULL || before->study != prediction->study)
    show_ranking(self, prediction->study);
  select_row(self, prediction);
  self->is_filling = FALSE;
  show_details(self, prediction);
  show_notes(self, prediction);
}

static const char *choose_verdict_class(const WoPrediction *prediction)
{
  static const char *const classes[] = {
      [WO_FIT_YES] = "fits",
      [WO_FIT_NO] = "runs-out",
      [WO_FIT_FOR_NOW] = "may-not-fit",
      [WO_FIT_UNKNOWN] = "may-not-fit",
  };
  gboolean is_unlimited = prediction->study->whatif->capacity.source == WO_CAPACITY_UNLIMITED;
  return is_unlimited ? "unjudged" : classes[prediction->forecast.fit];
}

/* All of it is about the outlook's prediction, which it names, so it is true even while it lags. */
static void show_verdict(WoWhatIfPanel *self, const WoOutlook *outlook)
{
  const WoPrediction *prediction = outlook->prediction;
  const WoForecaster *forecaster = prediction->study->forecaster;
  g_autofree char *subject = wo_job_changes_title(&prediction->changes);
  g_autofree char *headline =
      wo_forecast_conclude(forecaster, &prediction->forecast, outlook->need);
  g_autofree char *peaks = wo_forecast_describe_peaks(forecaster, &prediction->forecast);
  gtk_label_set_text(self->subject, subject);
  gtk_label_set_text(self->basis, wo_forecast_basis_label(&prediction->forecast));
  /* It never shrinks, or the controls under it would jump about beneath the pointer. */
  gtk_widget_set_size_request(GTK_WIDGET(self->headline), -1,
                              gtk_widget_get_height(GTK_WIDGET(self->headline)));
  gtk_label_set_text(self->headline, headline);
  gtk_label_set_text(self->peaks, peaks);
  gtk_widget_set_css_classes(self->verdict,
                             (const char *[]){"verdict", choose_verdict_class(prediction), NULL});
}

static void show_outlook(WoWhatIfPanel *self, const WoOutlook *outlook)
{
  const char *obstacle = wo_whatif_describe_obstacle(wo_session_state(self->session)->device);
  gtk_label_set_text(self->status, obstacle != NULL ? obstacle : _("Replaying the trace…"));
  gtk_widget_set_visible(GTK_WIDGET(self->status), outlook == NULL);
  gtk_widget_set_visible(self->verdict, outlook != NULL);
  gtk_widget_set_visible(self->results, outlook != NULL);
  if (outlook != NULL)
    show_verdict(self, outlook);
}

static void on_predictor_changed(WoWhatIfPanel *self)
{
  gboolean is_busy = wo_predictor_is_busy(self->predictor);
  gtk_spinner_set_spinning(self->spinner, is_busy);
  gtk_widget_set_visible(self->refresh_button,
                         !is_busy && wo_predictor_is_outdated(self->predictor));
  show_prediction(self, wo_predictor_get_prediction(self->predictor));
  show_outlook(self, wo_predictor_get_outlook(self->predictor));
}

static void on_row_selected(WoWhatIfPanel *self, GtkListBoxRow *row)
{
  if (row == NULL || self->is_filling || self->predictor == NULL)
    return;
  int index = gtk_list_box_row_get_index(row);
  wo_predictor_set_conf(self->predictor, &g_array_index(self->listed, WoAllocConf, index));
}

/* NULL takes the complaint back. */
static void complain(GtkEditable *entry, GtkLabel *complaint, const char *message)
{
  gtk_widget_set_visible(GTK_WIDGET(complaint), message != NULL);
  gtk_label_set_text(complaint, message);
  if (message != NULL)
    gtk_widget_add_css_class(GTK_WIDGET(entry), "error");
  else
    gtk_widget_remove_css_class(GTK_WIDGET(entry), "error");
}

static void on_conf_entered(WoWhatIfPanel *self)
{
  WoAllocConf conf;
  g_autoptr(GError) error = NULL;
  gboolean is_valid = wo_alloc_conf_parse(&conf, gtk_editable_get_text(self->conf_entry), &error);
  complain(self->conf_entry, self->conf_complaint, is_valid ? NULL : error->message);
  if (is_valid)
    wo_predictor_set_conf(self->predictor, &conf);
}

static void on_capacity_entered(WoWhatIfPanel *self)
{
  g_autofree char *text = g_strstrip(g_strdup(gtk_editable_get_text(self->capacity_entry)));
  g_strdelimit(text, ",", '.');
  gint64 capacity = 0;
  gboolean is_valid = *text == '\0' || (wo_size_parse(text, &capacity) && capacity > 0);
  complain(self->capacity_entry, self->capacity_complaint,
           is_valid ? NULL : _("Enter a size such as 512MiB or 40GB."));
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
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, verdict);
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, subject);
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, basis);
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, headline);
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, peaks);
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, status);
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, batch_slot);
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, missing_batch);
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, remedy_slot);
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, conclusion);
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, results);
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, list);
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, details);
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, conf_entry);
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, capacity_entry);
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, conf_complaint);
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, capacity_complaint);
  gtk_widget_class_bind_template_child(widget_class, WoWhatIfPanel, notes);
  gtk_widget_class_bind_template_callback(widget_class, on_refresh);
  gtk_widget_class_bind_template_callback(widget_class, on_row_selected);
  gtk_widget_class_bind_template_callback(widget_class, on_conf_entered);
  gtk_widget_class_bind_template_callback(widget_class, on_capacity_entered);
}

static void wo_whatif_panel_init(WoWhatIfPanel *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
  self->listed = g_array_new(FALSE, FALSE, sizeof(WoAllocConf));
  gtk_list_box_set_header_func(self->list, add_header, self, NULL);
  g_signal_connect_after(self, "map", G_CALLBACK(on_mapping_changed), NULL);
  g_signal_connect_after(self, "unmap", G_CALLBACK(on_mapping_changed), NULL);
}

GtkWidget *wo_whatif_panel_new(WoSession *session)
{
  WoWhatIfPanel *self = g_object_new(WO_TYPE_WHATIF_PANEL, NULL);
  self->session = g_object_ref(session);
  self->predictor = wo_predictor_new(session);
  gtk_box_prepend(self->batch_slot, wo_batch_slider_new(self->predictor));
  gtk_box_prepend(self->remedy_slot, wo_remedy_list_new(self->predictor));
  g_signal_connect_object(self->predictor, "changed", G_CALLBACK(on_predictor_changed), self,
                          G_CONNECT_SWAPPED);
  return GTK_WIDGET(self);
}
