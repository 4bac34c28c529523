/* Builds a snapshot by hand:
 *
 *   g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
 *   WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
 *   wo_test_add_event(gpu, WO_ACTION_SEGMENT_ALLOC, base, 2 * WO_MIB);
 *   wo_test_add_event(gpu, WO_ACTION_ALLOC, base, 100)->stack = wo_test_stack(snapshot,
 * "a.py:1:f"); wo_test_add_segment(gpu, base, 2 * WO_MIB); wo_test_add_block(gpu,
 * WO_BLOCK_ALLOCATED, base, 100); wo_test_finish(snapshot);
 *
 * A returned row is for setting further fields, and is valid until the next one is added. */
#pragma once

#include "model/wo-snapshot.h"

/* The time of a device's first event. Each later one is 10 µs after the one before. */
#define WO_TEST_EPOCH_US ((gint64)1700000000 * G_USEC_PER_SEC)

/* From "FILE:LINE:NAME" frames, innermost first, separated by ";". */
WoStackId wo_test_stack(WoSnapshot *snapshot, const char *frames);
/* States the stream and the pool (0, `pool`); 0 is the default of each. */
WoContextId wo_test_context(WoSnapshot *snapshot, guint64 stream, guint64 pool);

WoEvent *wo_test_add_event(WoDevice *device, WoAction action, guint64 address, gint64 size);
/* Adds `free_requested` and `free_completed`. */
void wo_test_add_free(WoDevice *device, guint64 address, gint64 size);

/* The final state. A block goes into the last segment, with its request rounded as its size. */
WoSegment *wo_test_add_segment(WoDevice *device, guint64 address, gint64 size);
WoBlock *wo_test_add_block(WoDevice *device, WoBlockState state, guint64 address, gint64 requested);

/* Aborts the test if the snapshot is refused. */
void wo_test_finish(WoSnapshot *snapshot);
