/* A timeline made ready for drawing: which extents take part, by size and by pool. */
#pragma once

#include "model/wo-device.h"
#include "plot/trace/wo-largest.h"

/* The pools past this many share the last lane. */
#define WO_MAX_LANES 17

typedef enum {
  WO_STACKING_ALLOCATIONS,
  WO_STACKING_SURVIVORS, /* the allocations that are never freed */
  WO_STACKING_SEGMENTS,
  WO_N_STACKINGS,
} WoStackingKind;

/* Lane 0 is the default pool; each other lane is a private pool. */
typedef struct {
  WoPool pool;
  gboolean is_shared; /* with other pools */
  WoSeries live;
  WoSeries reserved;
} WoLane;

typedef struct {
  WoStackingKind kind;
  const WoDevice *device;
  const WoTimeline *timeline;
  const WoSeries *total;
  WoLargest *largest; /* see wo_stacking_get_largest() */
  WoLane lanes[WO_MAX_LANES];
  guint n_lanes; /* 0 when there is no private pool */
  guint8 *lane_of_context;
  WoSeries own_total;
  /* In a plot of the whole trace, most of the memory is in extents that can be told apart. */
  gboolean is_legible;
} WoStacking;

WoStacking *wo_stacking_new(const WoDevice *device, WoStackingKind kind);
void wo_stacking_free(WoStacking *self);

/* How many of its extents are alive at some of the moments. */
guint32 wo_stacking_count(const WoStacking *self, WoMomentRange moments);
/* Made on first use, since only the view of single allocations needs it. */
const WoLargest *wo_stacking_get_largest(const WoStacking *self);

static inline gboolean wo_stacking_includes(const WoStacking *self, WoExtent extent)
{
  return self->kind != WO_STACKING_SURVIVORS || extent.death == WO_NEVER;
}
