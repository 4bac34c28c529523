/* The remedies that apply to a job and are not on already, the most effective first. */
#pragma once

#include "predict/wo-forecast.h"

#define WO_USUAL_LOSS_CHUNKS 8

typedef struct {
  WoChangeKind kind; /* WO_N_CHANGES for the job as it is */
  WoJobChanges changes;
  WoForecast forecast;
  gint64 largest_batch; /* that fits; -1 where the batch, the capacity or the step is not known */
} WoRemedy;

typedef struct {
  WoRemedy as_recorded;
  WO_VECTOR(WoRemedy) remedies;
  char *layers; /* that the remedy of checkpointing names */
} WoRemedyRanking;

/* `holder` is the path of one that is worth dropping, or NULL; it must outlive the result. This
 * takes a hundred replays or more, on every core. */
WoRemedyRanking *wo_remedy_ranking_new(const WoForecaster *forecaster, const char *holder);
void wo_remedy_ranking_free(WoRemedyRanking *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoRemedyRanking, wo_remedy_ranking_free)

gboolean wo_edited_trace_has_chunked_loss(const WoEditedTrace *trace);
/* See WoRemedy. */
gint64 wo_forecaster_find_largest_batch(const WoForecaster *self, const WoJobChanges *changes);
