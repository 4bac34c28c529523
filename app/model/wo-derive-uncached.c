/* An allocator with no cache, such as PyTorch's for the CPU, reserves just what it hands out. */
#include "model/wo-derive.h"

void wo_derive_uncached(WoDevice *device)
{
  const WoExtentVector *allocations = &device->allocations.extents;
  wo_vector_reserve(&device->segments.extents, allocations->len);
  for (gsize i = 0; i < allocations->len; i++) {
    WoExtent segment = allocations->data[i];
    segment.size = segment.footprint;
    segment.release = segment.death;
    wo_vector_push(&device->segments.extents, segment);
  }
  wo_timeline_finish(&device->segments);

  const WoSeries *total = &device->segments.total;
  wo_series_reserve(&device->reserved, total->moments.len);
  for (gsize i = 0; i < total->moments.len; i++)
    wo_series_set(&device->reserved, total->moments.data[i], total->values.data[i]);
  wo_series_finish(&device->reserved);
  device->figures.peak_reserved = wo_series_overall(total).high;
  device->figures.final_reserved = wo_series_at(total, WO_NEVER);
}
