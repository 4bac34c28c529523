/* A recording lists no final state as a snapshot does, so one is kept up as its events go by. */
#pragma once

#include "base/wo-address-table.h"
#include "base/wo-ordered-map.h"
#include "model/wo-device.h"

typedef struct {
  WoBlock block;
  guint32 slack;
  guint32 event; /* that allocated it, or WO_NONE for a block that is older than the recording */
} WoRecordedBlock;

typedef struct {
  WoDevice *device;
  WO_VECTOR(WoRecordedBlock) blocks; /* the live ones, and unused slots */
  WoIndexVector unused;
  WoAddressTable by_address;
  WO_VECTOR(WoSegment) ranges;
  WoOrderedMap mapped; /* the last byte of each range that is reserved now */
} WoRecordedState;

WoRecordedState *wo_recorded_state_new(WoDevice *device);
void wo_recorded_state_free(WoRecordedState *self);

/* Call it before the event is appended. Returns the slack, as in WoDevice, of the allocation that
 * the event is about. The free of an older block gets that block's context, which would otherwise
 * be in no event. */
guint32 wo_recorded_state_apply(WoRecordedState *self, WoEvent *event, guint32 slack,
                                gboolean is_older);
/* The live block at that address, or NULL. */
WoRecordedBlock *wo_recorded_state_find(WoRecordedState *self, guint64 address);
/* Also in the event that allocated it. */
void wo_recorded_state_set_context(WoRecordedState *self, WoRecordedBlock *block,
                                   WoContextId context);
/* Fills the device's final segments and blocks. */
void wo_recorded_state_list(WoRecordedState *self);
