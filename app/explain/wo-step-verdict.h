/* Words for views that put allocator settings and remedies beside the forecast of a whole step.
 * Free each string with g_free(), unless const. */
#pragma once

#include "explain/wo-forecast-account.h"

/* A request that fits is no use if a later one of the same step does not. So these three take the
 * whole step's fit under the same setting, which counts only after a fatal OOM. */
const char *wo_trial_judge(const WoWhatIf *whatif, const WoTrial *trial, WoFit step);
gboolean wo_setting_is_in_vain(const WoWhatIf *whatif, WoFit step);
/* `step` is that of wo_whatif_choose(). */
char *wo_trials_judge(const WoWhatIf *whatif, const GArray *trials, WoFit step);

/* "Checkpointing model.layers.*", or "As recorded". */
char *wo_remedy_title(const WoRemedy *remedy);
/* "With batch 8, SDPA attention", or "As recorded". */
char *wo_job_changes_title(const WoJobChanges *changes);
/* "Saves 1.2 GiB (replayed)", of the peak of allocated memory. */
char *wo_describe_saving(gint64 bytes, gboolean is_estimate);
/* "Peak: 3 GiB allocated, 3.4 GiB reserved" */
char *wo_forecast_describe_peaks(const WoForecaster *forecaster, const WoForecast *forecast);
/* A cell, with "≥" before it where the step is not all known. */
char *wo_forecaster_format_need(const WoForecaster *forecaster, gint64 need);
/* Why the batch cannot be changed, or NULL if it can. */
const char *wo_forecaster_describe_missing_batch(const WoForecaster *forecaster);
/* A line on the result of wo_forecaster_find_largest_batch(), even where that is -1. */
char *wo_forecast_summarize_largest_batch(const WoForecaster *forecaster,
                                          const WoForecast *forecast, gint64 batch);
