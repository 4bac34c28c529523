/* The exact bytes of each colour at any moment, for stacking by group.
 *
 * They are what has been born less what has died. Both have running sums at checkpoints, so a
 * moment costs two binary searches and two short scans, however long the trace is. */
#pragma once

#include "plot/trace/wo-stacking.h"
#include "plot/wo-coloring.h"

/* Extents in the order of one of their moments. */
typedef struct {
  WoIndexVector extents;
  WoIndexVector moments;   /* of the last extent before each checkpoint but the first */
  WO_VECTOR(guint64) sums; /* WO_N_SLOTS for each checkpoint. They may wrap */
} WoRunningSums;

typedef struct {
  const WoTimeline *timeline;
  const guint8 *slots; /* of each extent */
  WoRunningSums births;
  WoRunningSums deaths;
  /* What is older than the trace and outlives it. */
  gint64 slab[WO_N_SLOTS];
  /* From wo_groups_find_order(), unless these are the totals of only some members. */
  WoSlotSet order[WO_N_SLOTS];
  guint n_groups;
} WoGroupTotals;

/* Lists the groups that have any bytes, from the bottom up, and returns their number. The
 * longest-lived lie lowest, so that brief memory does not move the rest. Each is one of
 * wo_coloring_group_of(). */
guint wo_groups_find_order(const WoStacking *stacking, const WoColoring *coloring,
                           WoSlotSet order[WO_N_SLOTS]);

/* Of the stacking's extents. `members` is NULL, or has a byte for each extent and leaves out those
 * with 0. The stacking and the coloring must outlive it. */
WoGroupTotals *wo_group_totals_new(const WoStacking *stacking, const WoColoring *coloring,
                                   const guint8 *members);
void wo_group_totals_free(WoGroupTotals *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoGroupTotals, wo_group_totals_free)

void wo_group_totals_at(const WoGroupTotals *self, WoMoment moment, gint64 bytes[WO_N_SLOTS]);

static inline gint64 wo_slot_set_sum(WoSlotSet set, const gint64 bytes[WO_N_SLOTS])
{
  gint64 sum = 0;
  for (; set != 0; set &= set - 1)
    sum += bytes[__builtin_ctz(set)];
  return sum;
}
