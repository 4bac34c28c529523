/* Address ranges with lifetimes, in order of birth: a device's allocations, or its segments. */
#pragma once

#include "model/wo-series.h"

typedef enum {
  WO_EXTENT_EXPANDABLE = 1 << 0, /* a mapped range of an expandable segment */
  WO_EXTENT_STATED = 1 << 1,     /* listed in the file's final state */
} WoExtentFlags;

/* Alive at the moments from `birth` up to, but not including, `death`. */
typedef struct {
  guint64 address;
  gint64 size;      /* of an allocation: as requested */
  gint64 footprint; /* the block's true size, rounding included */
  WoMoment birth;   /* 0 when it is older than the trace */
  WoMoment release; /* the owner let go; from here until `death` the free is pending */
  WoMoment death;   /* WO_NEVER when it outlives the trace */
  WoStackId stack;  /* the stack that allocated it */
  WoContextId context;
  guint32 flags;
} WoExtent;

typedef WO_VECTOR(WoExtent) WoExtentVector;

#define WO_TIMELINE_MAX_LEVELS 8

typedef struct {
  WoExtentVector extents;
  WoSeries total; /* the sum of the live extents' sizes */
  /* A tree of latest deaths: an entry covers 16 entries of the level below, or 16 extents. */
  WoIndexVector latest[WO_TIMELINE_MAX_LEVELS];
  guint n_levels;
  gboolean is_borrowed; /* all of it belongs to another timeline */
} WoTimeline;

/* Call once all extents are in. Sums `total` unless the caller has filled it. */
void wo_timeline_finish(WoTimeline *self);
void wo_timeline_clear(WoTimeline *self);

/* How many extents were born at or before the moment. */
guint32 wo_timeline_count_born(const WoTimeline *self, WoMoment moment);
/* Appends, oldest first, the indices of the extents alive at some moment from `first` to `last`.
 * The cost follows the length of the answer, not of the timeline. */
void wo_timeline_list_alive(const WoTimeline *self, WoMoment first, WoMoment last,
                            WoIndexVector *alive);
/* The extent that holds the address at that moment, or WO_NONE. */
guint32 wo_timeline_find_address(const WoTimeline *self, WoMoment moment, guint64 address);
/* Fills and finishes `total` for the extents with these ascending indices (NULL: all of them). */
void wo_timeline_sum(const WoTimeline *self, const WoIndexVector *members, WoSeries *total);

static inline gboolean wo_extent_is_alive(const WoExtent *extent, WoMoment moment)
{
  return extent->birth <= moment && moment < extent->death;
}

static inline gboolean wo_extent_holds(const WoExtent *extent, guint64 address)
{
  return address - extent->address < (guint64)MAX(extent->footprint, 1);
}
