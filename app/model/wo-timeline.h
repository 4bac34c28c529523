/* Address ranges with lifetimes, in order of birth: a device's allocations, or its segments. */
#pragma once

#include "model/wo-patterns.h"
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

/* An extent as a timeline stores it. wo_timeline_get() gives the whole. */
typedef struct {
  WoMoment birth;
  WoMoment release;
  WoMoment death;
  guint32 address_bits; /* those that vary among aligned blocks within 256 GiB */
  guint32 pattern;
} WoExtentRow;

#define WO_ADDRESS_BITS_SHIFT 6
#define WO_TIMELINE_MAX_LEVELS 8

typedef struct {
  WO_VECTOR(WoExtentRow) extents;
  WoPatterns patterns;
  WoSeries total; /* the sum of the live extents' sizes */
  /* A tree of latest deaths: an entry covers 16 entries of the level below, or 16 extents. */
  WoIndexVector latest[WO_TIMELINE_MAX_LEVELS];
  guint n_levels;
  gboolean is_borrowed; /* all of it belongs to another timeline */
} WoTimeline;

static inline const WoPattern *wo_timeline_get_pattern(const WoTimeline *self, gsize index)
{
  return &self->patterns.list.data[self->extents.data[index].pattern];
}

/* Inlined, it reads only the fields that the caller uses. */
G_ALWAYS_INLINE static inline WoExtent wo_timeline_get(const WoTimeline *self, gsize index)
{
  const WoExtentRow *row = &self->extents.data[index];
  const WoPattern *pattern = wo_timeline_get_pattern(self, index);
  return (WoExtent){
      .address = pattern->address | (guint64)row->address_bits << WO_ADDRESS_BITS_SHIFT,
      .size = pattern->size,
      .footprint = pattern->footprint,
      .birth = row->birth,
      .release = row->release,
      .death = row->death,
      .stack = pattern->stack,
      .context = pattern->context,
      .flags = pattern->flags,
  };
}

G_ALWAYS_INLINE static inline WoPattern wo_extent_get_pattern(WoExtent extent)
{
  return (WoPattern){
      .address = extent.address & ~((guint64)G_MAXUINT32 << WO_ADDRESS_BITS_SHIFT),
      .size = extent.size,
      .footprint = extent.footprint,
      .stack = extent.stack,
      .context = extent.context,
      .flags = extent.flags,
  };
}

G_ALWAYS_INLINE static inline WoExtentRow wo_timeline_make_row(WoTimeline *self, WoExtent extent)
{
  return (WoExtentRow){extent.birth, extent.release, extent.death,
                       (guint32)(extent.address >> WO_ADDRESS_BITS_SHIFT),
                       wo_patterns_add(&self->patterns, wo_extent_get_pattern(extent))};
}

G_ALWAYS_INLINE static inline void wo_timeline_append(WoTimeline *self, WoExtent extent)
{
  WoExtentRow row = wo_timeline_make_row(self, extent);
  wo_vector_push(&self->extents, row);
}

/* Changes anything but the extent's address and moments. */
G_ALWAYS_INLINE static inline void wo_timeline_update(WoTimeline *self, gsize index,
                                                      WoExtent extent)
{
  guint32 *pattern = &self->extents.data[index].pattern;
  *pattern = wo_patterns_replace(&self->patterns, *pattern, wo_extent_get_pattern(extent));
}

/* The part of wo_timeline_finish() that leaves `total` alone. */
void wo_timeline_index(WoTimeline *self);
/* Call once all extents are in. It also sums `total`. */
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

static inline gboolean wo_extent_is_alive(WoExtent extent, WoMoment moment)
{
  return extent.birth <= moment && moment < extent.death;
}

static inline gboolean wo_extent_holds(WoExtent extent, guint64 address)
{
  return address - extent.address < (guint64)MAX(extent.footprint, 1);
}
