/* A snapshot in the form of `torch.cuda.memory._dump_snapshot()`. */
#pragma once

#include "export/wo-output.h"
#include "model/wo-snapshot.h"

/* Reads only what a reader appends, so the snapshot need not be finished. */
gboolean wo_snapshot_write_pickle(const WoSnapshot *snapshot, WoOutput *output, GError **error);
/* Whether each block is written with a segment of its own, for which the snapshot must be finished.
 */
gboolean wo_snapshot_pickle_derives_segments(const WoDevice *device);
