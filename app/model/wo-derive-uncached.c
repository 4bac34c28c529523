/* An allocator with no cache, such as PyTorch's for the CPU, reserves just what it hands out. */
#include "model/wo-derive.h"

static void copy_allocations(WoDevice *device)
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
}

void wo_derive_uncached(WoDevice *device)
{
  if (device->has_exact_blocks) {
    device->segments = device->allocations;
    device->segments.is_borrowed = TRUE;
  } else {
    copy_allocations(device);
  }
  const WoSeries *total = &device->segments.total;
  device->reserved = wo_series_borrow(total);
  device->figures.peak_reserved = wo_series_overall(total).high;
  device->figures.final_reserved = wo_series_at(total, WO_NEVER);
}
