/* What to do about an out-of-memory event. */
#pragma once

#include "diagnose/wo-diagnosis.h"
#include "diagnose/wo-recommendation.h"

/* Fills `advice` from the rest of the diagnosis. It names no setting: that takes a replay. */
void wo_advise(WoDiagnosis *diagnosis, const WoAnalysis *analysis);
/* Adds the result of wo_recommendation_find(), which may be NULL, to the main OOM's advice. */
void wo_advise_on_settings(WoDiagnosis *diagnosis, const WoAnalysis *analysis,
                           const WoRecommendation *recommendation);

/* "What to do", or calmer words for an OOM that the job survived. */
const char *wo_advice_heading(const WoOom *oom);

