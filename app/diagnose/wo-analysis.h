/* All that is worked out about one device. It never changes once made, so any thread may read it.
 * The device's snapshot must outlive it. */
#pragma once

#include "diagnose/wo-causes.h"
#include "diagnose/wo-holder-ranking.h"
#include "infer/wo-facts.h"
#include "predict/wo-forecast.h"

typedef struct {
  const WoDevice *device;
  WoFacts facts;
  WoLeakVector leaks; /* largest first */
  WoLeakExemptionVector leak_exemptions;
  WoHolderRanking holders;
  WoOomVector ooms; /* one for each `oom` event; wo_diagnosis_new() explains one */
  WoCause *causes;  /* likewise */
  guint32 main_oom; /* the one that ended the job, else the first; WO_NONE without any */
  gint64 capacity;  /* what the process can have at most; 0 when unknown */
} WoAnalysis;

/* `rules` may be NULL. Takes time in proportion to the trace. */
WoAnalysis *wo_analysis_new(const WoDevice *device, const WoFrameRules *rules);
/* The same with a capacity from the user, which only an OOM event would otherwise reveal. */
WoAnalysis *wo_analysis_new_with_capacity(const WoDevice *device, const WoFrameRules *rules,
                                          gint64 capacity);
void wo_analysis_free(WoAnalysis *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoAnalysis, wo_analysis_free)

gboolean wo_analysis_has_enough_steps(const WoAnalysis *self);
/* The first holder of a search at that OOM, if the request would have had room without it and it is
 * no part of the model or its step. */
const WoRankedHolder *wo_analysis_find_holder_in_the_way(const WoAnalysis *self, const WoOom *oom);
/* One that knows whether a leak has filled the device. Both arguments must outlive it. */
WoForecaster *wo_analysis_make_forecaster(const WoAnalysis *analysis, const WoWhatIf *whatif);
