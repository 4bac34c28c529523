/* What If's groundwork for one scene in one capacity: the usual allocator settings and the
 * remedies, each tried alone. It takes long to make, and never changes. */
#pragma once

#include "plot/wo-scene.h"
#include "predict/wo-remedy-ranking.h"

/* One allocator setting, for the job as it was recorded. */
typedef struct {
  WoTrial trial;
  /* After a fatal OOM these are of the completed step, and else of the trace. */
  WoFit fit;
  gint64 need; /* -1 if no capacity is enough */
} WoSettingResult;

typedef struct {
  WoScene *scene;
  WoWhatIf *whatif;
  WoForecaster *forecaster;
  GArray *trials;                      /* WoTrial, best first */
  WO_VECTOR(WoSettingResult) settings; /* one for each trial */
  WoRemedyRanking *ranking;
} WoStudy;

/* The device must pass wo_whatif_can_replay(). The arguments are those of wo_whatif_new(). */
WoStudy *wo_study_new(WoScene *scene, gint64 capacity, GCancellable *cancellable);
WoStudy *wo_study_ref(WoStudy *self);
void wo_study_unref(WoStudy *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoStudy, wo_study_unref)

/* The setting that helps most, or NULL. */
const WoSettingResult *wo_study_get_best(const WoStudy *self);
/* Slow, unless the setting is one of the study's. */
WoSettingResult wo_study_try(const WoStudy *self, const WoAllocConf *conf);
/* 0 where it is not known. */
gint64 wo_study_get_recorded_batch(const WoStudy *self);
