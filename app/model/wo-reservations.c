#include "model/wo-reservations.h"

void wo_reservations_init(WoReservations *self, const WoDevice *device)
{
  *self = (WoReservations){device};
  for (guint32 i = 0; i < device->final_segments.len; i++) {
    const WoReservation *stated = &device->final_segments.data[i].reservation;
    if (stated->page_size > 0)
      wo_ordered_map_put(&self->by_last_byte, stated->base + (guint64)stated->size - 1, i);
  }
}

void wo_reservations_clear(WoReservations *self)
{
  wo_ordered_map_clear(&self->by_last_byte);
}

const WoSegment *wo_reservations_find(const WoReservations *self, const WoStateSegment *segment)
{
  WoOrderedEntry found;
  if (!segment->is_expandable ||
      !wo_ordered_map_ceiling(&self->by_last_byte, segment->address, &found))
    return NULL;
  const WoSegment *final = &self->device->final_segments.data[found.index];
  const WoReservation *stated = &final->reservation;
  /* A reservation that was given up may have left its addresses to another. */
  gboolean is_same =
      segment->address >= stated->base &&
      (segment->address - stated->base) % (guint64)stated->page_size == 0 &&
      segment->size % stated->page_size == 0 &&
      segment->stream == wo_symbols_context(self->device->symbols, final->context)->stream;
  return is_same ? final : NULL;
}
