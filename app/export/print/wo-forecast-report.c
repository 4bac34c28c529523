#include "export/print/wo-forecast-report.h"

#include "explain/wo-sentences.h"
#include "export/print/wo-columns.h"

#include <glib/gi18n.h>

WoForecastReport *wo_forecast_report_new(const WoWhatIf *whatif)
{
  WoForecastReport *self = g_new0(WoForecastReport, 1);
  self->analysis = wo_analysis_new(whatif->device, NULL);
  self->forecaster = wo_analysis_make_forecaster(self->analysis, whatif);
  return self;
}

void wo_forecast_report_free(WoForecastReport *self)
{
  g_clear_pointer(&self->ranking, wo_remedy_ranking_free);
  wo_forecaster_free(self->forecaster);
  wo_analysis_free(self->analysis);
  g_free(self);
}

void wo_forecast_report_run(WoForecastReport *self, const WoJobChanges *changes)
{
  if (changes == NULL) {
    self->ranking =
        wo_remedy_ranking_new(self->forecaster, wo_analysis_suggest_drop(self->analysis));
    self->forecast = self->ranking->as_recorded.forecast;
    self->largest_batch = self->ranking->as_recorded.largest_batch;
  } else {
    self->changes = *changes;
    self->forecast = wo_forecaster_run(self->forecaster, changes, NULL);
    self->largest_batch = wo_forecaster_find_largest_batch(self->forecaster, changes);
  }
  self->need = wo_forecaster_find_need(self->forecaster, &self->changes);
}

/* Text */

static void add_remedy_row(WoColumns *table, const WoForecaster *forecaster, const WoRemedy *remedy)
{
  g_autofree char *name = wo_job_changes_describe(&remedy->changes);
  g_autofree char *allocated = wo_forecast_format_allocated(forecaster, &remedy->forecast);
  wo_columns_add_row(table, name, allocated, wo_forecast_fit_label(forecaster, &remedy->forecast),
                     remedy->largest_batch >= 0 ? wo_format_count(remedy->largest_batch).text : "–",
                     wo_forecast_basis_label(&remedy->forecast), NULL);
}

static void append_remedies(const WoForecastReport *self, GString *text)
{
  g_autoptr(WoColumns) table = wo_columns_new("lrlrl");
  wo_columns_add_row(table, _("Remedy"), _("Peak allocated"), _("Result"), _("Largest batch"),
                     _("Basis"), NULL);
  add_remedy_row(table, self->forecaster, &self->ranking->as_recorded);
  for (gsize i = 0; i < self->ranking->remedies.len; i++)
    add_remedy_row(table, self->forecaster, &self->ranking->remedies.data[i]);
  wo_columns_append(table, text, "  ");
}

static void append_figures(const WoForecastReport *self, GString *text)
{
  g_autofree char *allocated = wo_forecast_format_allocated(self->forecaster, &self->forecast);
  g_autofree char *reserved = wo_forecast_format_reserved(self->forecaster, &self->forecast);
  const char *basis = wo_forecast_basis_label(&self->forecast);
  g_autoptr(WoColumns) table = wo_columns_new("lrl");
  wo_columns_add_row(table, _("Peak allocated"), allocated, basis, NULL);
  wo_columns_add_row(table, _("Peak reserved"), reserved, basis, NULL);
  wo_columns_append(table, text, "  ");
}

static char *tell(const WoForecastReport *self)
{
  g_autofree char *changes = wo_job_changes_describe(&self->changes);
  g_autofree char *options = wo_job_changes_to_options(&self->changes);
  g_autofree char *conclusion = wo_forecast_conclude(self->forecaster, &self->forecast, self->need);
  g_autofree char *batch =
      wo_forecast_describe_largest_batch(self->forecaster, self->largest_batch);
  g_autoptr(GPtrArray) sentences = wo_sentences_new();
  if (*options != '\0')
    wo_sentences_add(sentences, _("%s, with %s."), conclusion, changes);
  else
    wo_sentences_add(sentences, "%s.", conclusion);
  if (batch != NULL)
    wo_sentences_add(sentences, "%s", batch);
  return wo_sentences_join(sentences);
}

void wo_forecast_report_append(const WoForecastReport *self, GString *text)
{
  g_autofree char *account = tell(self);
  g_autofree char *heading =
      g_strdup_printf("%s: %s", wo_device_label(self->analysis->device).text, account);
  g_string_append(text, text->len > 0 ? "\n" : "");
  wo_append_wrapped(text, heading, "", "");
  g_string_append_c(text, '\n');
  if (self->ranking != NULL && self->ranking->remedies.len > 0)
    append_remedies(self, text);
  else
    append_figures(self, text);

  g_autoptr(GPtrArray) caveats =
      wo_forecast_list_caveats(self->forecaster, &self->changes, &self->forecast);
  g_string_append_c(text, '\n');
  for (guint i = 0; i < caveats->len; i++)
    wo_append_wrapped(text, caveats->pdata[i], "  - ", "    ");
}

/* JSON */

static void add_range(JsonBuilder *builder, const char *key, gint64 low, gint64 high)
{
  wo_json_begin_array(builder, key);
  json_builder_add_int_value(builder, low);
  json_builder_add_int_value(builder, high);
  json_builder_end_array(builder);
}

void wo_forecast_add_figures(JsonBuilder *builder, const WoForecaster *forecaster,
                             const WoForecast *forecast)
{
  wo_json_add_int(builder, "peak_allocated_bytes", forecast->peak_allocated);
  wo_json_add_int(builder, "peak_reserved_bytes", forecast->peak_reserved);
  add_range(builder, "peak_allocated_range_bytes", forecast->low_allocated,
            forecast->peak_allocated);
  add_range(builder, "peak_reserved_range_bytes", forecast->low_reserved, forecast->peak_reserved);
  if (forecast->fit >= WO_FIT_FOR_NOW ||
      forecaster->whatif->capacity.source == WO_CAPACITY_UNLIMITED)
    wo_json_add_string(builder, "fits", NULL);
  else
    wo_json_add_bool(builder, "fits", forecast->fit == WO_FIT_YES);
  wo_json_add_bool(builder, "oom", forecast->fit == WO_FIT_NO);
  wo_json_add_bool(builder, "at_least", forecaster->completion == WO_STEP_INCOMPLETE);
  wo_json_add_string(builder, "basis", forecast->is_estimate ? "estimated" : "replayed");
}

static void add_remedy(JsonBuilder *builder, const WoForecastReport *self, const WoRemedy *remedy)
{
  g_autofree char *options = wo_job_changes_to_options(&remedy->changes);
  g_autofree char *label = wo_job_changes_describe(&remedy->changes);
  json_builder_begin_object(builder);
  wo_json_add_string(builder, "options", options);
  wo_json_add_string(builder, "label", label);
  wo_forecast_add_figures(builder, self->forecaster, &remedy->forecast);
  wo_json_add_int(builder, "saving_bytes",
                  self->forecast.peak_allocated - remedy->forecast.peak_allocated);
  wo_json_add_int_or_null(builder, "largest_batch", remedy->largest_batch);
  json_builder_end_object(builder);
}

void wo_forecast_report_add(const WoForecastReport *self, JsonBuilder *builder)
{
  static const char *const completions[] = {"recorded", "earlier_step", "model", "incomplete"};
  WoInputSize size = wo_scaling_get_recorded(&self->forecaster->scaling);
  g_autofree char *account = tell(self);
  g_autoptr(GPtrArray) caveats =
      wo_forecast_list_caveats(self->forecaster, &self->changes, &self->forecast);
  wo_forecast_add_figures(builder, self->forecaster, &self->forecast);
  wo_json_add_int(builder, "needs_bytes", self->need);
  wo_json_add_int_or_null(builder, "largest_batch", self->largest_batch);
  wo_json_add_int_or_null(builder, "recorded_batch", size.batch > 0 ? size.batch : -1);
  wo_json_add_int_or_null(builder, "recorded_length", size.length > 0 ? size.length : -1);
  wo_json_add_string(builder, "step_from", completions[self->forecaster->completion]);
  wo_json_add_string(builder, "account", account);
  wo_json_add_strings(builder, "step_caveats", caveats);
  if (self->ranking == NULL)
    return;
  wo_json_begin_array(builder, "remedies");
  for (gsize i = 0; i < self->ranking->remedies.len; i++)
    add_remedy(builder, self, &self->ranking->remedies.data[i]);
  json_builder_end_array(builder);
}
