/* Shortens the old part of a trace to the allocations and segments that are alive at a few moments:
 * its end, each device's peaks and OOMs, and the peak of each of up to 32 stretches of time.
 *
 * The result is again a trace. Its state is exact at those moments and a part of the truth between
 * them, so thinning it again, with newer entries behind it, finds the same peaks. Each device's
 * last OOM always keeps its event, and those that lose theirs are counted. */
#pragma once

#include "format/wc-entry.h"

typedef struct {
  /* How many entries may be kept beyond those for what is alive at the end: */
  size_t peak_budget; /* for the highest peaks and the first and last OOM */
  size_t budget;      /* for all the moments together */
  bool without_cpu;
  /* If not 0, the most entries in all. It is ignored when what is alive alone needs more. */
  size_t room;

  bool dropped_peak; /* set if `peak_budget` or `room` was too small */
  size_t n_live;     /* set to the entries for what is alive at the end */
} WcThinning;

/* Thins the first `*count` entries and updates the count; the others follow unchanged. Returns
 * false, with nothing changed, when memory runs out. */
bool wc_thin(WcEntries *entries, size_t *count, WcThinning *thinning);
