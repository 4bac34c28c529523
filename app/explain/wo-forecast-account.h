/* The words on what a job would need after changes. Free each string with g_free(), unless const.
 */
#pragma once

#include "diagnose/wo-analysis.h"
#include "predict/wo-remedy-ranking.h"

/* The path of the holder that a ranking should try dropping, or NULL. */
const char *wo_analysis_suggest_drop(const WoAnalysis *analysis);

/* "Batch 8, checkpointing of model.layers.*", or "As recorded". */
char *wo_job_changes_describe(const WoJobChanges *changes);
/* The options of `whyoom whatif` that ask for them. */
char *wo_job_changes_to_options(const WoJobChanges *changes);
/* Why that change found nothing to edit. */
const char *wo_change_describe_obstacle(const WoForecaster *forecaster, WoChangeKind kind);

/* Cells of a table. A figure is a range, or has "≥" before it, where that is all that is known. */
char *wo_forecast_format_allocated(const WoForecaster *forecaster, const WoForecast *forecast);
char *wo_forecast_format_reserved(const WoForecaster *forecaster, const WoForecast *forecast);
const char *wo_forecast_fit_label(const WoForecaster *forecaster, const WoForecast *forecast);
const char *wo_forecast_basis_label(const WoForecast *forecast);

/* "The whole step needs about 4.6 GiB, and does not fit in 1.71 GiB". See
 * wo_forecaster_find_need().
 */
char *wo_forecast_conclude(const WoForecaster *forecaster, const WoForecast *forecast, gint64 need);
/* A sentence, or NULL for -1. */
char *wo_forecast_describe_largest_batch(const WoForecaster *forecaster, gint64 batch);
/* What the figures rest on, and what the file cannot show. */
GPtrArray *wo_forecast_list_caveats(const WoForecaster *forecaster, const WoJobChanges *changes,
                                    const WoForecast *forecast);
