/* A recording lists no final state as a snapshot does, so one is kept up as its events go by. */
#pragma once

#include "base/wo-ordered-map.h"
#include "model/wo-pairing.h"

typedef struct {
  WoBlock block;
  gint64 stated_footprint; /* or 0 */
} WoOlderBlock;

typedef struct {
  WoDevice *device;
  WoPairing *pairing;            /* it knows the blocks that have events */
  WO_VECTOR(WoOlderBlock) older; /* those from before the recording; inactive once freed */
  WoAddressTable older_by_address;
  WO_VECTOR(WoSegment) ranges;
  WoOrderedMap mapped; /* the last byte of each range that is reserved now */
} WoRecordedState;

WoRecordedState *wo_recorded_state_new(WoDevice *device);
void wo_recorded_state_free(WoRecordedState *self);

/* Keeps the older blocks and the segments up with an event, or with a part of the state that the
 * recording began with. The free of an older block gets that block's context and footprint, which
 * would otherwise be in no event. */
void wo_recorded_state_apply(WoRecordedState *self, WoEvent *event, gint64 *footprint,
                             gboolean is_older);

/* `footprint` is what an allocation's record states, or 0. */
static inline void wo_recorded_state_add(WoRecordedState *self, WoEvent *event, gint64 footprint)
{
  if (self->older_by_address.count > 0 || event->action > WO_ACTION_FREE)
    wo_recorded_state_apply(self, event, &footprint, FALSE);
  wo_pairing_add(self->pairing, event, footprint);
}

/* Returns FALSE if no block is alive at the address. */
gboolean wo_recorded_state_find(const WoRecordedState *self, guint64 address, WoBlock *block);
/* Of such a block, and of the event that allocated it. */
void wo_recorded_state_set_context(WoRecordedState *self, guint64 address, WoContextId context);
/* Fills the device's final segments and blocks. */
void wo_recorded_state_list(WoRecordedState *self);
