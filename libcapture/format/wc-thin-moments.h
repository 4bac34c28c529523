/* Chooses the moments whose state a thinned trace keeps. */
#pragma once

#include "format/wc-entry.h"

/* An index into the entries. As a moment: the state after that entry. */
typedef uint32_t WcIndex;
#define WC_NEVER UINT32_MAX

/* From the highest priority to the lowest. All of one priority is kept, or none of it. */
enum {
  WC_PRIORITY_REQUIRED,
  WC_PRIORITY_PEAK,
  WC_PRIORITY_OOM,
  WC_PRIORITY_HALVES, /* the peaks of 2 stretches; each later priority has twice as many */
  WC_PRIORITY_DROPPED = WC_PRIORITY_HALVES + 5,
};

#define WC_N_STRETCHES 32
#define WC_MAX_OOMS 16

typedef struct {
  uint64_t bytes;
  WcIndex at;
} WcPeak;

typedef struct {
  WcIndex at;
  uint8_t priority;
} WcMoment;

/* One device's moments. All zeros is the start. */
typedef struct {
  uint64_t requested;
  uint64_t allocated;
  uint64_t reserved;
  WcPeak allocated_peak;
  WcPeak reserved_peak;
  WcPeak stretches[WC_N_STRETCHES];
  WcIndex ooms[WC_MAX_OOMS]; /* the first, then the latest */
  size_t n_ooms;
  WcIndex older_end; /* one more than the last older entry, until its state has been noted */

  WcMoment chosen[3 + WC_MAX_OOMS + WC_N_STRETCHES]; /* ascending */
  size_t n_chosen;
} WcMoments;

/* Call with the totals as they are after the entry. */
void wc_moments_note_growth(WcMoments *self, WcIndex at, unsigned stretch);
void wc_moments_note_oom(WcMoments *self, WcIndex at);
void wc_moments_choose(WcMoments *self);
/* The priority of something that is alive from `birth` until just before `death`. */
uint8_t wc_moments_priority(const WcMoments *self, WcIndex birth, WcIndex death);
