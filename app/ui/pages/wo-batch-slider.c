#include "ui/pages/wo-batch-slider.h"

#include "explain/wo-sentences.h"
#include "explain/wo-step-verdict.h"

#include <glib/gi18n.h>
#include <math.h>

struct _WoBatchSlider {
  GtkBox parent_instance;
  WoPredictor *predictor;
  gboolean is_filling;
  gint64 recorded;
  gint64 largest;

  GtkScale *scale;
  GtkAdjustment *position; /* the batch's logarithm to base 2 */
  GtkAdjustment *number;
  GtkLabel *recorded_label;
  GtkLabel *largest_label;
};

G_DEFINE_FINAL_TYPE(WoBatchSlider, wo_batch_slider, GTK_TYPE_BOX)

static gint64 batch_at(double position)
{
  return llround(exp2(position));
}

/* A knob that already stands for the batch stays where the hand has put it. */
static void show_batch(WoBatchSlider *self, gint64 batch)
{
  double position = gtk_adjustment_get_value(self->position);
  self->is_filling = TRUE;
  gtk_adjustment_set_value(self->number, (double)batch);
  /* Setting it in any case keeps it within a range that has shrunk. */
  gtk_adjustment_set_value(self->position,
                           batch_at(position) == batch ? position : log2((double)batch));
  self->is_filling = FALSE;
}

static void choose_batch(WoBatchSlider *self, gint64 batch)
{
  if (!self->is_filling && self->predictor != NULL)
    wo_predictor_set_batch(self->predictor, batch == self->recorded ? 0 : batch);
}

static void on_slid(WoBatchSlider *self)
{
  choose_batch(self, batch_at(gtk_adjustment_get_value(self->position)));
}

static void on_number_changed(WoBatchSlider *self)
{
  choose_batch(self, llround(gtk_adjustment_get_value(self->number)));
}

static void show_marks(WoBatchSlider *self, gint64 recorded, gint64 largest)
{
  if (recorded == self->recorded && largest == self->largest)
    return;
  self->recorded = recorded;
  self->largest = largest;
  g_autofree char *text = g_strdup_printf(_("recorded with %s"), wo_format_count(recorded).text);
  gtk_label_set_text(self->recorded_label, text);
  gtk_scale_clear_marks(self->scale);
  gtk_scale_add_mark(self->scale, log2((double)recorded), GTK_POS_TOP, NULL);
  if (largest > 0) {
    g_autofree char *markup = g_markup_escape_text(wo_format_count(largest).text, -1);
    gtk_scale_add_mark(self->scale, log2((double)largest), GTK_POS_BOTTOM, markup);
  }
}

static void show_outlook(WoBatchSlider *self, const WoOutlook *outlook)
{
  const WoPrediction *prediction = outlook->prediction;
  g_autofree char *line = wo_forecast_summarize_largest_batch(
      prediction->study->forecaster, &prediction->forecast, outlook->largest_batch);
  gtk_label_set_text(self->largest_label, line);
  gtk_adjustment_set_upper(self->position, log2((double)wo_outlook_get_batch_range(outlook)));
  show_marks(self, wo_study_get_recorded_batch(prediction->study), outlook->largest_batch);
}

static void on_predictor_changed(WoBatchSlider *self)
{
  const WoOutlook *outlook = wo_predictor_get_outlook(self->predictor);
  gboolean has_batch =
      outlook != NULL && wo_study_get_recorded_batch(outlook->prediction->study) > 0;
  gtk_widget_set_visible(GTK_WIDGET(self), has_batch);
  if (!has_batch)
    return;
  show_outlook(self, outlook);
  gint64 chosen = wo_predictor_get_choice(self->predictor)->batch;
  show_batch(self, chosen > 0 ? chosen : self->recorded);
}

static void wo_batch_slider_dispose(GObject *object)
{
  WoBatchSlider *self = WO_BATCH_SLIDER(object);
  if (self->predictor != NULL)
    g_signal_handlers_disconnect_by_data(self->predictor, self);
  g_clear_object(&self->predictor);
  G_OBJECT_CLASS(wo_batch_slider_parent_class)->dispose(object);
}

static void wo_batch_slider_class_init(WoBatchSliderClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  G_OBJECT_CLASS(klass)->dispose = wo_batch_slider_dispose;
  gtk_widget_class_set_template_from_resource(widget_class, WO_RESOURCE("wo-batch-slider.ui"));
  gtk_widget_class_bind_template_child(widget_class, WoBatchSlider, scale);
  gtk_widget_class_bind_template_child(widget_class, WoBatchSlider, position);
  gtk_widget_class_bind_template_child(widget_class, WoBatchSlider, number);
  gtk_widget_class_bind_template_child(widget_class, WoBatchSlider, recorded_label);
  gtk_widget_class_bind_template_child(widget_class, WoBatchSlider, largest_label);
  gtk_widget_class_bind_template_callback(widget_class, on_slid);
  gtk_widget_class_bind_template_callback(widget_class, on_number_changed);
}

static void wo_batch_slider_init(WoBatchSlider *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
  gtk_adjustment_set_upper(self->number, (double)WO_MAX_KNOB);
}

GtkWidget *wo_batch_slider_new(WoPredictor *predictor)
{
  WoBatchSlider *self = g_object_new(WO_TYPE_BATCH_SLIDER, NULL);
  self->predictor = g_object_ref(predictor);
  g_signal_connect_swapped(predictor, "changed", G_CALLBACK(on_predictor_changed), self);
  return GTK_WIDGET(self);
}
