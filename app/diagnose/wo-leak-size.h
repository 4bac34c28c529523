/* Measures a leak, on a line that may also make healthy allocations. */
#pragma once

#include "diagnose/wo-leak.h"

typedef struct {
  const WoTimeline *extents;
  const WoIndexVector *survivors; /* the site's allocations that cross a step boundary */
  const WoMoment *bounds;         /* of the steps in which it grows: one more than `n_steps` */
  gint64 net_bytes_per_step;      /* what the site allocates in those steps, less what it frees */

  /* Set by wo_leak_measure(): the sizes of the blocks that leak. */
  gint64 smallest;
  gint64 largest;
} WoLeakSample;

/* Given the leak's `moment` and `n_steps`, fills in its rates, bytes and allocations. Returns FALSE
 * if too little is still alive at that moment to call it a leak. */
gboolean wo_leak_measure(WoLeak *leak, WoLeakSample *sample);
