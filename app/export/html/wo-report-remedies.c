#include "export/html/wo-report-remedies.h"

#include "explain/wo-sentences.h"
#include "explain/wo-step-verdict.h"
#include "explain/wo-whatif-sentences.h"

/* Each curve is predicted at so many even steps, and at the batches that the table names. */
#define N_STEPS 8
/* The plot ends at this multiple of the recorded batch, where no largest one is known. */
#define PAST_RECORDED 8

static gint64 recorded_batch(const WoForecaster *forecaster)
{
  return wo_scaling_get_recorded(&forecaster->scaling).batch;
}

static gint64 choose_last_batch(const WoForecaster *forecaster, const WoRemedyRanking *ranking)
{
  gint64 highest = ranking->as_recorded.largest_batch;
  for (gsize i = 0; i < ranking->remedies.len; i++)
    highest = MAX(highest, ranking->remedies.data[i].largest_batch);
  if (highest < 0)
    return MIN(PAST_RECORDED * recorded_batch(forecaster), WO_MAX_KNOB);
  highest = MAX(highest, recorded_batch(forecaster));
  return MIN(highest + highest / 10 + 1, WO_MAX_KNOB);
}

static gint64 choose_next_batch(const WoForecaster *forecaster, const WoRemedy *remedy,
                                gint64 batch, gint64 last)
{
  gint64 step = MAX(last / N_STEPS, 1);
  const gint64 stops[] = {recorded_batch(forecaster), remedy->largest_batch, last};
  gint64 next = (batch / step + 1) * step;
  for (gsize i = 0; i < G_N_ELEMENTS(stops); i++) {
    if (stops[i] > batch)
      next = MIN(next, stops[i]);
  }
  return next;
}

static void add_curve(JsonBuilder *builder, const WoForecaster *forecaster, const WoRemedy *remedy,
                      gint64 last)
{
  WoJobChanges changes = remedy->changes;
  wo_json_begin_array(builder, "curve");
  for (changes.batch = 1; changes.batch <= last;
       changes.batch = choose_next_batch(forecaster, remedy, changes.batch, last)) {
    json_builder_begin_object(builder);
    wo_json_add_int(builder, "batch", changes.batch);
    wo_json_add_int(builder, "bytes", wo_forecaster_run(forecaster, &changes, NULL).peak_allocated);
    json_builder_end_object(builder);
  }
  json_builder_end_array(builder);
}

static void add_row(JsonBuilder *builder, const WoForecaster *forecaster,
                    const WoRemedyRanking *ranking, const WoRemedy *remedy)
{
  const WoForecast *forecast = &remedy->forecast;
  g_autofree char *label = wo_remedy_title(remedy);
  g_autofree char *peak = wo_forecast_format_allocated(forecaster, forecast);
  json_builder_begin_object(builder);
  wo_json_add_string(builder, "label", label);
  wo_json_add_string(builder, "peak", peak);
  wo_json_add_int(builder, "bytes", forecast->peak_allocated);
  wo_json_add_int(builder, "saving",
                  ranking->as_recorded.forecast.peak_allocated - forecast->peak_allocated);
  wo_json_add_string(builder, "result", wo_forecast_fit_label(forecaster, forecast));
  wo_json_add_bool(builder, "runsOut", forecast->fit == WO_FIT_NO);
  wo_json_add_int_or_null(builder, "largestBatch", remedy->largest_batch);
  wo_json_add_string(builder, "basis", wo_forecast_basis_label(forecast));
  add_curve(builder, forecaster, remedy, choose_last_batch(forecaster, ranking));
  json_builder_end_object(builder);
}

static void add_words(JsonBuilder *builder, const WoForecaster *forecaster, const WoRemedy *job)
{
  gint64 need = wo_forecaster_find_need(forecaster, &job->changes);
  g_autofree char *conclusion = wo_forecast_conclude(forecaster, &job->forecast, need);
  g_autofree char *batch = wo_forecast_describe_largest_batch(forecaster, job->largest_batch);
  wo_report_add_text(builder, "conclusion", "%s (%s).", conclusion,
                     wo_forecast_basis_label(&job->forecast));
  wo_json_add_string(builder, "batchNote",
                     batch != NULL ? batch : wo_forecaster_describe_missing_batch(forecaster));

  g_autoptr(GPtrArray) caveats =
      wo_forecast_list_caveats(forecaster, &job->changes, &job->forecast);
  g_ptr_array_insert(caveats, 0, wo_whatif_describe_capacity(forecaster->whatif));
  wo_report_add_sentences(builder, "caveats", caveats);
}

void wo_report_add_remedies(WoReportDevice *self)
{
  if (!self->device->has_facts || !wo_whatif_can_replay(self->device))
    return;
  JsonBuilder *builder = self->builder;
  const WoAnalysis *analysis = wo_scene_get_analysis(self->scene);
  g_autoptr(WoWhatIf) whatif = wo_whatif_new(self->device, 0, NULL);
  g_autoptr(WoForecaster) forecaster = wo_analysis_make_forecaster(analysis, whatif);
  g_autoptr(WoRemedyRanking) ranking =
      wo_remedy_ranking_new(forecaster, wo_analysis_suggest_drop(analysis));
  gboolean has_capacity = whatif->capacity.source != WO_CAPACITY_UNLIMITED;

  wo_json_begin_object(builder, "whatIf");
  add_words(builder, forecaster, &ranking->as_recorded);
  wo_json_add_int_or_null(builder, "capacity", has_capacity ? whatif->capacity.bytes : -1);
  wo_json_add_int(builder, "recordedBatch", recorded_batch(forecaster));
  wo_json_begin_array(builder, "remedies");
  add_row(builder, forecaster, ranking, &ranking->as_recorded);
  for (gsize i = 0; i < ranking->remedies.len; i++)
    add_row(builder, forecaster, ranking, &ranking->remedies.data[i]);
  json_builder_end_array(builder);
  json_builder_end_object(builder);
}
