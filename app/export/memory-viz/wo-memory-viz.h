/* What the commands of `python -m torch.cuda._memory_viz` give, with the same numbers. Like them,
 * these take all GPUs together and leave out pinned host memory. */
#pragma once

#include "model/wo-snapshot.h"
#include "plot/flame/wo-flame.h"

/* The CPU stands in where there is no GPU, as in a recording of a job that used none. */
static inline gboolean wo_memory_viz_covers(const WoSnapshot *snapshot, const WoDevice *device)
{
  return device->kind == WO_DEVICE_GPU ||
         (device->kind == WO_DEVICE_CPU && snapshot->devices.data[0]->kind != WO_DEVICE_GPU);
}

/* "1.5GiB": PyTorch's way, which scripts may be parsing. */
WoLabel wo_memory_viz_size(gint64 bytes);

/* How full the final segments are. */
char *wo_memory_viz_stats(const WoSnapshot *snapshot);

/* Returns FALSE to stop. */
typedef gboolean (*WoTextSink)(const char *text);
/* Every event as a line of pseudocode, passed on a piece at a time. FALSE if the sink stopped it.
 */
gboolean wo_memory_viz_trace(const WoSnapshot *snapshot, WoTextSink sink);

/* The final reserved memory by stream, optionally segment, block state and stack. These trees list
 * no allocations, and are partial where memory runs short. */
WoFlame *wo_memory_viz_flame(const WoSnapshot *snapshot, gboolean by_segment);
/* The same for the segments that only one of the two has. Appends their addresses to `listing`. */
WoFlame *wo_memory_viz_compare(const WoSnapshot *before, const WoSnapshot *after, GString *listing);
