/* A trace records requested sizes only. A block starts where its free gap started, and keeps the
 * whole gap unless the allocator splits it; the gap ends at the next block or with the segment. So
 * one ordered map of block starts and segment ends gives every block's true size. */
#include "base/wo-ordered-map.h"
#include "model/wo-derive.h"

typedef struct {
  WoDevice *device;
  WoSymbols *symbols;
  /* The last byte of each segment, and the first of each block that can bound a gap that matters,
   * to the segment's index. Ends of released segments are dropped when a search meets them. */
  WoOrderedMap bounds;
  gsize n_segments_seen;
} Gaps;

typedef struct {
  guint32 segment; /* WO_NONE outside every known segment */
  gint64 size;
} Gap;

static void add_segments_until(Gaps *self, WoMoment moment)
{
  for (; self->n_segments_seen < self->device->segments.extents.len; self->n_segments_seen++) {
    WoExtent segment = wo_device_get_segment(self->device, self->n_segments_seen);
    if (segment.birth > moment)
      break;
    wo_ordered_map_put(&self->bounds, segment.address + (guint64)segment.size - 1,
                       (guint32)self->n_segments_seen);
  }
}

static Gap find_gap(Gaps *self, guint64 address, WoMoment moment)
{
  WoOrderedEntry bound;
  while (wo_ordered_map_ceiling(&self->bounds, address + 1, &bound)) {
    WoExtent segment = wo_device_get_segment(self->device, bound.index);
    if (segment.death <= moment) {
      wo_ordered_map_remove(&self->bounds, bound.key);
      continue;
    }
    if (!wo_extent_holds(segment, address))
      break;
    gboolean is_end = bound.key == segment.address + (guint64)segment.size - 1;
    return (Gap){bound.index, (gint64)(bound.key - address) + is_end};
  }
  return (Gap){WO_NONE, 0};
}

/* Small blocks are always split to size, and share no segment with large ones. */
static gboolean is_large(const WoExtent *allocation)
{
  return allocation->size > WO_SMALL_REQUEST_LIMIT;
}

static void inherit_pool(Gaps *self, WoExtent *allocation, guint32 segment)
{
  WoContextId of_segment = wo_device_get_segment(self->device, segment).context;
  WoContext context = *wo_symbols_context(self->symbols, allocation->context);
  WoPool pool = wo_symbols_context(self->symbols, of_segment)->pool;
  if (!context.has_pool && wo_pool_is_private(pool)) {
    context.pool = pool;
    allocation->context = wo_symbols_add_context(self->symbols, &context);
  }
}

static void find_pool(Gaps *self, WoExtent *allocation)
{
  guint32 segment = find_gap(self, allocation->address, allocation->birth).segment;
  if (segment != WO_NONE)
    inherit_pool(self, allocation, segment);
}

/* A recording states the footprint. */
static gboolean is_placed(const WoDevice *device, gint64 size, gint64 footprint)
{
  return device->is_recorded && (footprint > 0 || size == 0);
}

static void place(Gaps *self, WoExtent *allocation)
{
  WoDevice *device = self->device;
  if (is_placed(device, allocation->size, allocation->footprint)) {
    if (device->has_private_pools)
      find_pool(self, allocation);
    return;
  }
  device->has_derived_footprints = TRUE;
  gboolean has_requests = device->kind == WO_DEVICE_GPU && !device->is_profiled;
  gint64 footprint =
      has_requests ? wo_settings_round(device->settings, allocation->size) : allocation->size;

  if (has_requests && (is_large(allocation) || device->has_private_pools)) {
    Gap gap = find_gap(self, allocation->address, allocation->birth);
    device->disagrees |= gap.segment == WO_NONE;
    if (gap.segment != WO_NONE) {
      WoExtent segment = wo_device_get_segment(device, gap.segment);
      if (device->has_private_pools)
        inherit_pool(self, allocation, gap.segment);
      if (is_large(allocation) && !(segment.flags & WO_EXTENT_EXPANDABLE)) {
        footprint = wo_settings_block_size(device->settings, footprint, gap.size);
        wo_ordered_map_put(&self->bounds, allocation->address, gap.segment);
      }
    }
  }
  if (!(allocation->flags & WO_EXTENT_STATED))
    allocation->footprint = footprint;
}

static void place_at(Gaps *self, guint32 index)
{
  WoExtent allocation = wo_device_get_allocation(self->device, index);
  place(self, &allocation);
  wo_timeline_update(&self->device->allocations, index, allocation);
}

/* The older ones twice, since each must see the neighbours that come after it in the list. */
static void place_all(Gaps *self)
{
  const WoDevice *device = self->device;
  add_segments_until(self, 0);
  for (guint32 i = 0; i < 2 * device->n_older; i++)
    place_at(self, i % device->n_older);

  for (WoMoment moment = 1; moment <= device->events.len; moment++) {
    guint32 index = device->events.data[moment - 1].allocation;
    if (index == WO_NONE)
      continue;
    WoExtent allocation = wo_device_get_allocation(device, index);
    if (allocation.birth == moment) {
      add_segments_until(self, moment);
      place_at(self, index);
    } else if (allocation.death == moment && is_large(&allocation)) {
      wo_ordered_map_remove(&self->bounds, allocation.address);
    }
  }
}

static gboolean are_all_stated(const WoDevice *device)
{
  const WoPatterns *patterns = &device->allocations.patterns;
  for (gsize i = 0; i < patterns->list.len; i++) {
    const WoPattern *pattern = &patterns->list.data[i];
    if (!is_placed(device, pattern->size, pattern->footprint) ||
        (device->has_private_pools &&
         !wo_symbols_context(device->symbols, pattern->context)->has_pool))
      return FALSE;
  }
  return TRUE;
}

static gboolean has_exact_blocks(const WoDevice *device, const WoActionCounts *counts)
{
  const WoTimeline *allocations = &device->allocations;
  for (gsize i = 0; i < allocations->patterns.list.len; i++) {
    const WoPattern *pattern = &allocations->patterns.list.data[i];
    if (!device->is_recorded || pattern->footprint != pattern->size)
      return FALSE;
  }
  gboolean has_requests = counts->of[WO_ACTION_FREE_REQUESTED] > 0;
  for (gsize i = 0; i < (has_requests ? allocations->extents.len : device->n_older); i++) {
    if (allocations->extents.data[i].release != allocations->extents.data[i].death)
      return FALSE;
  }
  return TRUE;
}

void wo_derive_footprints(WoDevice *device, WoSymbols *symbols, const WoActionCounts *counts)
{
  device->has_exact_blocks = device->is_uncached && has_exact_blocks(device, counts);
  if (device->has_exact_blocks || are_all_stated(device))
    return;
  Gaps gaps = {device, symbols};
  place_all(&gaps);
  wo_ordered_map_clear(&gaps.bounds);
}
