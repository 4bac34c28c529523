/* A recording lists no final state as a snapshot does, so one is kept up as its events go by. */
#pragma once

#include "base/wo-address-table.h"
#include "base/wo-ordered-map.h"
#include "model/wo-device.h"

typedef struct {
  WoBlock block;
  guint32 slack;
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

/* Returns the slack, as in WoDevice, of the allocation that the event is about. */
guint32 wo_recorded_state_apply(WoRecordedState *self, const WoEvent *event, guint32 slack);
/* Fills the device's final segments and blocks. */
void wo_recorded_state_list(WoRecordedState *self);
