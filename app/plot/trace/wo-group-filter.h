/* What stacking by group needs beside the totals, once some groups are hidden or some allocations
 * highlighted. It takes as long to make as the trace is long, and never changes. */
#pragma once

#include "plot/trace/wo-group-totals.h"

typedef struct {
  const WoGroupTotals *totals;
  WoSlotSet hidden;
  GBytes *highlight; /* a byte per extent, or NULL */

  WoSeries shown;             /* the total without the hidden groups, if there are any */
  WoGroupTotals *highlighted; /* if there is a highlight */
} WoGroupFilter;

/* `totals` are those of the stacking and the coloring. */
WoGroupFilter *wo_group_filter_new(const WoStacking *stacking, const WoColoring *coloring,
                                   const WoGroupTotals *totals, WoSlotSet hidden,
                                   GBytes *highlight);
WoGroupFilter *wo_group_filter_ref(WoGroupFilter *self);
void wo_group_filter_unref(WoGroupFilter *self);
