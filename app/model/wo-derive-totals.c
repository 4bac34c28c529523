/* Nearly every event changes these two series, so they are computed from the events on demand. */
#include "base/wo-parallel.h"
#include "model/wo-derive.h"

G_ALWAYS_INLINE static inline void compute(const WoDevice *device, gboolean is_allocated,
                                           WoMoment first, guint count, gint64 *restrict values)
{
  gint64 total = values[0];
  for (WoMoment moment = first + 1; moment <= first + count; moment++) {
    const WoEventRow *event = &device->events.data[moment - 1];
    wo_prefetch_ahead(event);
    if (event->allocation != WO_NONE) {
      wo_prefetch_ahead(&device->allocations.extents.data[event->allocation]);
      WoExtent block = wo_device_get_allocation(device, event->allocation);
      int sign = (block.birth == moment) - ((is_allocated ? block.release : block.death) == moment);
      total += sign * (is_allocated ? block.footprint : block.size);
      /* This matters only where a broken trace hands out one gap many times over. */
      if (is_allocated && G_UNLIKELY(total < 0 || total > WO_MAX_BYTES))
        total = CLAMP(total, 0, WO_MAX_BYTES);
    }
    values[moment - first] = total;
  }
}

static void compute_requested(gconstpointer device, WoMoment first, guint count, gint64 *values)
{
  compute(device, FALSE, first, count, values);
}

static void compute_allocated(gconstpointer device, WoMoment first, guint count, gint64 *values)
{
  compute(device, TRUE, first, count, values);
}

static void derive_requested(gpointer data)
{
  WoDevice *device = data;
  gint64 at_start = 0;
  for (guint32 i = 0; i < device->n_older; i++)
    at_start += wo_device_get_allocation(device, i).size;
  wo_series_init_computed(&device->allocations.total, at_start, wo_device_last_moment(device),
                          compute_requested, device);
}

static void derive_allocated(WoDevice *device)
{
  gint64 at_start = 0;
  for (guint32 i = 0; i < device->n_older; i++) {
    WoExtent block = wo_device_get_allocation(device, i);
    at_start = MIN(at_start + (block.release > 0 ? block.footprint : 0), WO_MAX_BYTES);
  }
  wo_series_init_computed(&device->allocated, at_start, wo_device_last_moment(device),
                          compute_allocated, device);
}

static void derive_rest(gpointer data)
{
  WoDevice *device = data;
  wo_timeline_index(&device->allocations);
  if (!device->has_exact_blocks)
    derive_allocated(device);
}

void wo_derive_totals(WoDevice *device)
{
  wo_run_both(device->events.len, derive_requested, device, derive_rest, device);
  /* The allocated bytes are then the requested ones, as for the CPU's tensors. */
  if (device->has_exact_blocks)
    device->allocated = wo_series_borrow(&device->allocations.total);
  device->figures.peak_allocated = wo_series_overall(&device->allocated).high;
}
