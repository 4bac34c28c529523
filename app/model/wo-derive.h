/* The passes that wo_snapshot_finish() runs over each device, in this order. Each is in a file
 * of its own, and none calls another. */
#pragma once

#include "model/wo-pairing.h"
#include "model/wo-recording-info.h"

/* Segments over time, reserved bytes and their figures. */
void wo_derive_segments(WoDevice *device);
/* Each allocation's true size and pool. */
void wo_derive_footprints(WoDevice *device, WoSymbols *symbols, const WoActionCounts *counts);
/* Requested and allocated bytes over time. */
void wo_derive_totals(WoDevice *device);
/* In place of wo_derive_segments(). */
void wo_derive_uncached(WoDevice *device);
/* Which OOMs were survived. */
/* A notebook has survived all OOMs before `cell_start`, where the cell with the last one began. */
void wo_derive_ooms(WoDevice *device, const WoRecordingInfo *recording, WoMoment cell_start);
/* `record_function` ranges, from their marks. */
void wo_derive_ranges(WoDevice *device, const WoMark *marks, gsize n_marks);
/* Each search's moment, and its holders' allocations. */
void wo_derive_holders(WoDevice *device);
