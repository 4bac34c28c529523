/* The allocator setting that a replay of the trace shows to help. */
#pragma once

#include "diagnose/wo-analysis.h"
#include "predict/wo-whatif.h"

typedef struct {
  WoAllocConf conf;
  gboolean avoids_oom;
  /* Of the least capacity that is needed, if it avoids an OOM; else of the peak reserved bytes. */
  gint64 saving;
  gboolean is_estimate;
  gint64 baseline; /* the peak reserved bytes under the recorded settings */
} WoRecommendation;

/* Whether the figures leave room for any setting to help. This is cheap. */
gboolean wo_recommendation_is_possible(const WoAnalysis *analysis);
/* If so, this replays the trace many times. Returns NULL if no setting helps. Free with g_free().
 */
WoRecommendation *wo_recommendation_find(const WoAnalysis *analysis, const WoWhatIf *whatif);
