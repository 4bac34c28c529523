/* The part of `whyoom whatif` that is about a whole step: one forecast, or the remedies. */
#pragma once

#include "base/wo-json.h"
#include "explain/wo-forecast-account.h"

typedef struct {
  WoAnalysis *analysis;
  WoForecaster *forecaster;
  WoJobChanges changes;
  WoForecast forecast;
  gint64 need;
  gint64 largest_batch;     /* or -1 */
  WoRemedyRanking *ranking; /* or NULL */
} WoForecastReport;

/* `whatif` must outlive it. */
WoForecastReport *wo_forecast_report_new(const WoWhatIf *whatif);
void wo_forecast_report_free(WoForecastReport *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoForecastReport, wo_forecast_report_free)

/* NULL ranks the remedies. What the changes point to must outlive the report. */
void wo_forecast_report_run(WoForecastReport *self, const WoJobChanges *changes);

void wo_forecast_report_append(const WoForecastReport *self, GString *text);
/* Both add members to the object that is open. */
void wo_forecast_report_add(const WoForecastReport *self, JsonBuilder *builder);
void wo_forecast_add_figures(JsonBuilder *builder, const WoForecaster *forecaster,
                             const WoForecast *forecast);
