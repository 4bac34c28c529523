/* Finds the range of addresses that an expandable segment was in at any moment, from what the final
 * segments state of theirs. */
#pragma once

#include "base/wo-ordered-map.h"
#include "model/wo-state.h"

typedef struct {
  const WoDevice *device;
  WoOrderedMap by_last_byte; /* to a final segment */
} WoReservations;

void wo_reservations_init(WoReservations *self, const WoDevice *device);
void wo_reservations_clear(WoReservations *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoReservations, wo_reservations_clear)

/* A final segment in the same reservation, or NULL if that is not known. */
const WoSegment *wo_reservations_find(const WoReservations *self, const WoStateSegment *segment);
