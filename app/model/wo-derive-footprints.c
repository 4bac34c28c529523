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
  const WoExtentVector *segments = &self->device->segments.extents;
  for (; self->n_segments_seen < segments->len; self->n_segments_seen++) {
    const WoExtent *segment = &segments->data[self->n_segments_seen];
    if (segment->birth > moment)
      break;
    wo_ordered_map_put(&self->bounds, segment->address + (guint64)segment->size - 1,
                       (guint32)self->n_segments_seen);
  }
}

static Gap find_gap(Gaps *self, guint64 address, WoMoment moment)
{
  WoOrderedEntry bound;
  while (wo_ordered_map_ceiling(&self->bounds, address + 1, &bound)) {
    const WoExtent *segment = &self->device->segments.extents.data[bound.index];
    if (segment->death <= moment) {
      wo_ordered_map_remove(&self->bounds, bound.key);
      continue;
    }
    if (!wo_extent_holds(segment, address))
      break;
    gboolean is_end = bound.key == segment->address + (guint64)segment->size - 1;
    return (Gap){bound.index, (gint64)(bound.key - address) + is_end};
  }
  return (Gap){WO_NONE, 0};
}

/* Small blocks are always split to size, and share no segment with large ones. */
static gboolean is_large(const WoExtent *allocation)
{
  return allocation->size > WO_SMALL_REQUEST_LIMIT;
}

static void inherit_pool(Gaps *self, WoExtent *allocation, const WoExtent *segment)
{
  WoContext context = *wo_symbols_context(self->symbols, allocation->context);
  WoPool pool = wo_symbols_context(self->symbols, segment->context)->pool;
  if (!context.has_pool && wo_pool_is_private(pool)) {
    context.pool = pool;
    allocation->context = wo_symbols_add_context(self->symbols, &context);
  }
}

static void find_pool(Gaps *self, WoExtent *allocation)
{
  guint32 segment = find_gap(self, allocation->address, allocation->birth).segment;
  if (segment != WO_NONE)
    inherit_pool(self, allocation, &self->device->segments.extents.data[segment]);
}

/* A recording states the footprint. */
static gboolean is_placed(const Gaps *self, const WoExtent *allocation)
{
  const WoDevice *device = self->device;
  return device->is_recorded && (allocation->footprint > 0 || allocation->size == 0);
}

static void place(Gaps *self, WoExtent *allocation)
{
  WoDevice *device = self->device;
  if (is_placed(self, allocation)) {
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
      const WoExtent *segment = &device->segments.extents.data[gap.segment];
      if (device->has_private_pools)
        inherit_pool(self, allocation, segment);
      if (is_large(allocation) && !(segment->flags & WO_EXTENT_EXPANDABLE)) {
        footprint = wo_settings_block_size(device->settings, footprint, gap.size);
        wo_ordered_map_put(&self->bounds, allocation->address, gap.segment);
      }
    }
  }
  if (!(allocation->flags & WO_EXTENT_STATED))
    allocation->footprint = footprint;
}

/* Twice, since each must see the neighbours that come after it in the list. */
static gint64 place_older(Gaps *self)
{
  WoExtent *allocations = self->device->allocations.extents.data;
  add_segments_until(self, 0);
  for (guint32 i = 0; i < self->device->n_older; i++)
    place(self, &allocations[i]);

  gint64 allocated = 0;
  for (guint32 i = 0; i < self->device->n_older; i++) {
    place(self, &allocations[i]);
    allocated += allocations[i].release > 0 ? allocations[i].footprint : 0;
    allocated = MIN(allocated, WO_MAX_BYTES);
  }
  return allocated;
}

static gboolean has_exact_blocks(const Gaps *self)
{
  const WoExtentVector *allocations = &self->device->allocations.extents;
  for (gsize i = 0; i < allocations->len; i++) {
    const WoExtent *allocation = &allocations->data[i];
    if (!is_placed(self, allocation) || allocation->footprint != allocation->size ||
        allocation->release != allocation->death)
      return FALSE;
  }
  return TRUE;
}

void wo_derive_footprints(WoDevice *device, WoSymbols *symbols)
{
  Gaps gaps = {device, symbols};
  /* The allocated bytes are then the requested ones, as for the CPU's tensors. */
  device->has_exact_blocks = device->is_uncached && has_exact_blocks(&gaps);
  if (device->has_exact_blocks) {
    device->allocated = wo_series_borrow(&device->allocations.total);
    device->figures.peak_allocated = wo_series_overall(&device->allocated).high;
    return;
  }

  gint64 allocated = place_older(&gaps);
  wo_series_reserve(&device->allocated, device->events.len + 1);
  wo_series_set(&device->allocated, 0, allocated);

  for (WoMoment moment = 1; moment <= device->events.len; moment++) {
    guint32 index = device->event_allocations[moment - 1];
    if (index == WO_NONE)
      continue;
    WoExtent *allocation = &device->allocations.extents.data[index];
    if (allocation->birth == moment) {
      add_segments_until(&gaps, moment);
      place(&gaps, allocation);
      /* The clamps matter only where a broken trace hands out one gap many times over. */
      allocated = MIN(allocated + allocation->footprint, WO_MAX_BYTES);
      wo_series_set(&device->allocated, moment, allocated);
    } else if (allocation->release == moment) {
      allocated = MAX(allocated - allocation->footprint, 0);
      wo_series_set(&device->allocated, moment, allocated);
    }
    if (allocation->death == moment && is_large(allocation))
      wo_ordered_map_remove(&gaps.bounds, allocation->address);
  }
  wo_ordered_map_clear(&gaps.bounds);

  wo_series_finish(&device->allocated);
  device->figures.peak_allocated = wo_series_overall(&device->allocated).high;
}
