/* The allocator's segments and blocks at one moment. */
#pragma once

#include "model/wo-device.h"

typedef struct {
  guint64 address;
  gint64 size;
  gint64 free;         /* bytes in no block */
  gint64 largest_free; /* the longest run of them */
  guint64 stream;
  WoPool pool;
  gboolean is_expandable;
  guint32 extent; /* its first piece in the device's `segments`; WO_NONE if the file lacks it */
  gsize first_block;
  gsize n_blocks;
} WoStateSegment;

/* The four parts add up to `reserved`. */
typedef struct {
  gint64 live;    /* requested by allocations still in use */
  gint64 waste;   /* their footprints beyond that */
  gint64 pending; /* footprints of freed blocks that wait for another stream */
  gint64 free;
  gint64 reserved;
  gint64 largest_free;
} WoStateTotals;

typedef struct {
  const WoDevice *device;
  WoMoment moment;
  /* By address. Touching ranges of one expandable segment are joined. A block outside every known
   * segment, as in a trace without segment events, gets one of its own. */
  WO_VECTOR(WoStateSegment) segments;
  WoIndexVector blocks; /* indices of the live and pending allocations, by address */
  WoStateTotals totals;
} WoState;

/* The cost follows the size of the state, not the length of the trace. */
WoState *wo_state_new(const WoDevice *device, WoMoment moment);
void wo_state_free(WoState *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoState, wo_state_free)

static inline WoExtent wo_state_block(const WoState *self, gsize position)
{
  return wo_device_get_allocation(self->device, self->blocks.data[position]);
}

static inline gboolean wo_state_is_pending(const WoState *self, const WoExtent *block)
{
  return block->release <= self->moment;
}
