/* What leaks are judged by: each site's live blocks at the step boundaries of one loop. Counts,
 * unlike bytes, do not move with the batch size, so a leak of four bytes shows beside gigabytes of
 * varying activations. */
#pragma once

#include "infer/wo-steps.h"

/* What a site of a thinned recording does with its long-lived blocks. */
typedef struct {
  gint64 n_given_back;     /* the most that it held in the first half of the run, and has freed */
  gint64 recent_evictions; /* how many it frees in the whole steps */
  gint64 recent_growth;    /* of all its blocks, over those steps */
} WoLongLivedFrees;

/* One for each site, as far as the moment. Free with g_free(). */
WoLongLivedFrees *wo_long_lived_frees_measure(const WoSites *sites, const WoSteps *steps,
                                              WoMoment moment);

/* One loop, as seen from one moment. */
typedef struct {
  const WoSites *sites;
  const WoTimeline *extents;
  WoMoment moment;      /* what is freed after this still counts as held */
  WoMoment last_birth;  /* before the job's clean-up */
  gboolean ends_in_oom; /* the next request after the moment fails */
  gboolean is_second_loop;
  const WoLongLivedFrees *long_lived_frees;

  /* Set by wo_leak_evidence_collect(). */
  WoIndexVector bounds;      /* of its whole steps */
  WoIndexVector checkpoints; /* every `stride`th of them, up to the last */
  guint32 stride;
  WoIndexVector *survivors;  /* per site: its allocations that are alive at some checkpoint */
  gint64 *allocated;         /* per checkpoint: bytes allocated since the one before */
  WoIndexVector older_freed; /* by size: stackless older allocations that die during the loop */
} WoLeakEvidence;

/* Looks at the steps from `first` to `end - 1`, as far as they were over by the moment. Returns
 * FALSE if fewer than two were. */
gboolean wo_leak_evidence_collect(WoLeakEvidence *self, const WoSteps *steps, gsize first,
                                  gsize end);
void wo_leak_evidence_clear(WoLeakEvidence *self);

/* Adds the number of the site's live blocks, and their bytes, at each checkpoint. Both arrays start
 * as zeros, with one element more than there are checkpoints. */
void wo_leak_evidence_measure_site(const WoLeakEvidence *self, WoSiteId site, gint64 *blocks,
                                   gint64 *bytes);
/* The first checkpoint at or after the moment. */
guint32 wo_leak_evidence_checkpoint_from(const WoLeakEvidence *self, WoMoment moment);
/* How many of `older_freed` have at most that size. */
gsize wo_leak_evidence_count_older_freed(const WoLeakEvidence *self, gint64 size);
