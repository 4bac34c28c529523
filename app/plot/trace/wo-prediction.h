/* What If's results for one scene. Neither type changes once made, and both take long to make. */
#pragma once

#include "plot/wo-scene.h"
#include "predict/wo-whatif.h"

/* The usual settings, tried in one capacity. */
typedef struct {
  WoScene *scene;
  WoWhatIf *whatif;
  union {
    GArray *trials; /* WoTrial, best first */
    GArray *ranking;
  };
} WoStudy;

/* The device must pass wo_whatif_can_replay(). The arguments are those of wo_whatif_new(). */
WoStudy *wo_study_new(WoScene *scene, gint64 capacity, GCancellable *cancellable);
WoStudy *wo_study_ref(WoStudy *self);
void wo_study_unref(WoStudy *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoStudy, wo_study_unref)

/* One setting, with the line that it draws. */
typedef struct {
  WoStudy *study;
  WoTrial trial;
  WoSeries reserved;
} WoPrediction;

/* A NULL `conf` stands for the study's best setting, or the recorded one if none helps. */
WoPrediction *wo_prediction_new(WoStudy *study, const WoAllocConf *conf);
WoPrediction *wo_prediction_ref(WoPrediction *self);
void wo_prediction_unref(WoPrediction *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoPrediction, wo_prediction_unref)

/* Whether the device's trace is the one that was replayed, or goes on from it as a live job's does.
 */
gboolean wo_prediction_applies_to(const WoPrediction *self, const WoDevice *device);
/* The moments that were replayed, both included. */
WoMoment wo_prediction_first_moment(const WoPrediction *self);
WoMoment wo_prediction_last_moment(const WoPrediction *self);
