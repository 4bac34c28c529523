/* The allocator setting that a replay of the trace shows to help. */
#pragma once

#include "diagnose/wo-analysis.h"
#include "predict/wo-alloc-conf.h"

#include <gio/gio.h>

typedef struct {
  WoAllocConf conf;
  gboolean avoids_oom;
  /* Of the least capacity that is needed, if it avoids an OOM; else of the peak reserved bytes. */
  gint64 saving;
  gboolean is_estimate;
  char *evidence; /* sentences on what the replay showed, without the setting */
} WoRecommendation;

/* Whether the figures leave room for any setting to help. This is cheap. */
gboolean wo_recommendation_is_possible(const WoAnalysis *analysis);
/* Replays the trace many times. Returns NULL if no setting helps. `cancellable` may be NULL. */
WoRecommendation *wo_recommendation_find(const WoAnalysis *analysis, GCancellable *cancellable);
/* Takes NULL too. */
void wo_recommendation_free(WoRecommendation *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoRecommendation, wo_recommendation_free)

/* "Set PYTORCH_CUDA_ALLOC_CONF=..." and the evidence. Free with g_free(). */
char *wo_recommendation_to_advice(const WoRecommendation *self);
