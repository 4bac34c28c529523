/* An allocator with no cache, such as PyTorch's for the CPU, reserves just what it hands out. */
#include "model/wo-derive.h"

static void copy_allocations(WoDevice *device)
{
  wo_vector_reserve(&device->segments.extents, device->allocations.extents.len);
  for (gsize i = 0; i < device->allocations.extents.len; i++) {
    WoExtent segment = wo_device_get_allocation(device, i);
    segment.size = segment.footprint;
    segment.release = segment.death;
    wo_timeline_append(&device->segments, segment);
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
