/* The passes that wo_snapshot_finish() runs over each device, in this order. Each is in a file
 * of its own, and none calls another. */
#pragma once

#include "model/wo-device.h"
#include "model/wo-recording-info.h"

typedef struct {
  gsize of[WO_ACTION_UNKNOWN + 1];
} WoActionCounts;

/* After a cut, the final state would pass for memory older than the trace. That is near the truth
 * for a trace that starts in a running job, but not for one that starts with the first segment. */
static inline gboolean wo_device_trace_stands_alone(const WoDevice *device)
{
  if (!device->is_cut || device->is_profiled || device->events.len == 0)
    return FALSE;
  return device->final_segments.len == 0 ||
         wo_action_reserve_sign(device->events.data[0].action) > 0;
}

/* In place of wo_derive_segments(), and after the footprints. */
void wo_derive_uncached(WoDevice *device);
/* Segments over time, reserved bytes and their figures. */
void wo_derive_segments(WoDevice *device);
/* Allocations, from pairing alloc and free events by address; requested bytes and their figures. */
void wo_derive_allocations(WoDevice *device, const WoActionCounts *counts);
/* Each allocation's true size and pool; allocated bytes. */
void wo_derive_footprints(WoDevice *device, WoSymbols *symbols);
/* Which OOMs were survived. */
void wo_derive_ooms(WoDevice *device, const WoRecordingInfo *recording);
/* `record_function` ranges, from their marks. */
void wo_derive_ranges(WoDevice *device, const WoMark *marks, gsize n_marks);
/* Each search's moment, and its holders' allocations. */
void wo_derive_holders(WoDevice *device);
