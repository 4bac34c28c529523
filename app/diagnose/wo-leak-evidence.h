/* What the rules for leaks share. */
#pragma once

#include "diagnose/wo-leaks.h"

/* What a site of a thinned recording does with its long-lived blocks. */
typedef struct {
  gint64 n_given_back;     /* the most that it held in the first half of the run, and has freed */
  gint64 recent_evictions; /* how many it frees in the whole steps */
  gint64 recent_growth;    /* of all its blocks, over those steps */
} WoTurnover;

/* One for each site. Free with g_free(). */
WoTurnover *wo_turnovers_measure(const WoSites *sites, const WoSteps *steps, WoMoment horizon);
/* Whether a seeming growth by so many blocks is no more than the site's coming and going. */
gboolean wo_turnover_explains(const WoTurnover *self, gint64 growth);

/* One loop, as seen from one moment. */
typedef struct {
  const WoSites *sites;
  const WoExtent *extents;
  WoMoment horizon;
  WoMoment last_birth;
  gboolean ends_in_oom; /* the next request after the horizon fails */
  gboolean is_second_loop;
  const WoTurnover *turnovers;
  WoIndexVector bounds;      /* of its whole steps */
  WoIndexVector checkpoints; /* every `stride`th of them, up to the last */
  guint32 stride;
  WoIndexVector *members; /* per site: its allocations that are alive at some checkpoint */
  gint64 *traffic;        /* per checkpoint: bytes allocated since the one before */
  WoIndexVector evicted;  /* by size: stackless older allocations that die during the loop */
} WoSurvey;

/* Whether the measured pile is an evaluation's outputs or an optimizer's state. */
gboolean wo_survey_explains_pile(const WoSurvey *self, const WoLeak *leak);

/* Whether the leak's site replaces one tensor by a longer one every step; if so, fills the leak in.
 * `blocks` and `bytes` are the site's at each checkpoint. */
gboolean wo_survey_judge_growing_tensor(const WoSurvey *self, const gint64 *blocks,
                                        const gint64 *bytes, WoLeak *leak);

/* Likewise, whether it holds ever more blocks although it replaces each of them every step. */
gboolean wo_survey_judge_renewed_pile(const WoSurvey *self, const gint64 *blocks,
                                      const gint64 *bytes, WoLeak *leak);

/* Adds the sites, not yet reported, of a loop that only allocates and ends the job with an OOM. */
void wo_survey_find_hoard(const WoSites *sites, const guint8 *is_reported, WoLeakVector *leaks);
