/* What to do about an out-of-memory event, and about the allocator's settings. */
#pragma once

#include "diagnose/wo-diagnosis.h"
#include "diagnose/wo-recommended-setting.h"

/* Sentences, the most promising first. They name no setting: that takes a replay. */
GPtrArray *wo_advice_for_oom(const WoDiagnosis *diagnosis, const WoAnalysis *analysis);
/* Adds the result of wo_recommendation_find(), which may be NULL, to the main OOM's advice. */
void wo_advice_add_setting(GPtrArray *advice, const WoAnalysis *analysis,
                           const WoRecommendation *recommendation);

/* What the replay showed, without the setting. Free with g_free(). */
char *wo_recommendation_to_evidence(const WoRecommendation *self);
/* "Set PYTORCH_CUDA_ALLOC_CONF=..." and the evidence. Free with g_free(). */
char *wo_recommendation_to_advice(const WoRecommendation *self);
