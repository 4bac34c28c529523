/* What If's answer to one choice of batch, remedies and allocator setting, with the line that it
 * draws. It never changes once made. */
#pragma once

#include "plot/trace/wo-study.h"

/* It points to nothing, so it outlasts a study. All zeros is where What If starts. */
typedef struct {
  gint64 batch;          /* 0 for the recorded one */
  guint kinds;           /* a bit for each WoChangeKind that is on */
  WoOptimizer optimizer; /* the one that its bit stands for */
  WoAllocConf conf;
  /* Without one, a recording has its own setting, and a snapshot the study's best. */
  gboolean has_conf;
} WoChoice;

gboolean wo_choice_has(const WoChoice *self, const WoRemedy *remedy);
/* Turning on one optimizer turns off another. */
void wo_choice_switch(WoChoice *self, const WoRemedy *remedy, gboolean is_on);

typedef struct {
  WoStudy *study;
  WoChoice choice;
  WoSettingResult setting;
  WoJobChanges changes; /* has no `conf` where that is the recorded one */
  WoForecast forecast;
  WoSeries reserved;
  gboolean draws_forecast; /* else the setting's trial, which covers all of a long trace */
} WoPrediction;

/* `earlier` may be NULL; it saves trying the same setting again. */
WoPrediction *wo_prediction_new(WoStudy *study, const WoChoice *choice,
                                const WoPrediction *earlier);
WoPrediction *wo_prediction_ref(WoPrediction *self);
void wo_prediction_unref(WoPrediction *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoPrediction, wo_prediction_unref)

/* Its changes, had that remedy been switched so. They borrow from the prediction. */
WoJobChanges wo_prediction_vary(const WoPrediction *self, const WoRemedy *remedy, gboolean is_on);

/* Whether the device's trace is the one that was replayed, or goes on from it as a live job's does.
 */
gboolean wo_prediction_applies_to(const WoPrediction *self, const WoDevice *device);
/* The moments that were replayed, both included. */
WoMoment wo_prediction_first_moment(const WoPrediction *self);
WoMoment wo_prediction_last_moment(const WoPrediction *self);
