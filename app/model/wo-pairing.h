/* Stores a device's events as they come, and pairs allocations with their frees by address. A free
 * with no alloc, and a final block with none, are allocations older than the trace. */
#pragma once

#include "base/wo-address-table.h"
#include "model/wo-device.h"

typedef struct {
  gsize of[WO_ACTION_UNKNOWN + 1];
} WoActionCounts;

struct WoPairing {
  WoDevice *device;
  WoAddressTable open; /* the address of each live allocation, to its index */
  gsize most_open;
  WoActionCounts counts;
  double bytes_moved; /* by all events together */

  WoExtentVector older;
  WoAddressTable early_releases; /* address -> moment, for older allocations */
  WoAddressTable still_pending;  /* address -> moment; see find_still_pending() */
  gint64 now_us;
  gint64 epoch_us;
  gint64 stated; /* the change since the start by the events' sizes, which can contradict another */
  gint64 stated_peak;
};

/* The device's own, made on first use. */
WoPairing *wo_pairing_ensure(WoDevice *device);
void wo_pairing_free(WoPairing *self);

/* `footprint` is that of the block that the event is about, or 0 if the file does not state it. */
void wo_pairing_add(WoPairing *self, const WoEvent *event, gint64 footprint);

/* How an allocation or a free was stored, for later ones that differ only in time and in the
 * `address_bits` of WoExtentRow. */
typedef struct {
  gint64 size;
  guint32 event_pattern;
  guint32 extent_pattern;
  WoStackId stack;
  WoAction action;
} WoPrecedent;

typedef struct {
  guint64 address;
  gint64 time_us;
  const WoPrecedent *precedent;
} WoRepeat;

/* Of the latest event. Returns FALSE if that cannot serve as one. */
gboolean wo_pairing_get_precedent(WoPairing *self, WoPrecedent *precedent);
/* The same as wo_pairing_add() for each, but several times as fast. It stops at the first that is
 * in any way unusual, and returns how many it has added. */
gsize wo_pairing_add_repeats(WoPairing *self, const WoRepeat *repeats, gsize count);

/* Adds the device's `unpaired_events`, and empties that list. */
void wo_pairing_add_unpaired(WoPairing *self);
/* Of a live allocation, and of the event that made it. */
void wo_pairing_set_context(WoPairing *self, guint32 allocation, WoContextId context);
/* Joins the allocations with the device's final blocks. */
void wo_pairing_finish(WoPairing *self);

/* After a cut, the final state would pass for memory older than the trace. That is near the truth
 * for a trace that starts in a running job, but not for one that starts with the first segment. */
static inline gboolean wo_device_trace_stands_alone(const WoDevice *device)
{
  if (!device->is_cut || device->is_profiled || device->events.len == 0)
    return FALSE;
  return device->final_segments.len == 0 ||
         wo_action_reserve_sign(wo_device_get_event(device, 0).action) > 0;
}
