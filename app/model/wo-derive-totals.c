/* Nearly every event changes these two series, so they are computed from the events on demand. */
#include "base/wo-parallel.h"
#include "model/wo-derive.h"

static void compute_requested(gconstpointer source, WoMoment first, guint count, gint64 *values)
{
  const WoDevice *device = source;
  gint64 total = values[0];
  for (WoMoment moment = first + 1; moment <= first + count; moment++) {
    guint32 index = device->events.data[moment - 1].allocation;
    if (index != WO_NONE) {
      WoExtent block = wo_device_get_allocation(device, index);
      total += ((block.birth == moment) - (block.death == moment)) * block.size;
    }
    values[moment - first] = total;
  }
}

static void compute_allocated(gconstpointer source, WoMoment first, guint count, gint64 *values)
{
  const WoDevice *device = source;
  gint64 total = values[0];
  for (WoMoment moment = first + 1; moment <= first + count; moment++) {
    guint32 index = device->events.data[moment - 1].allocation;
    if (index != WO_NONE) {
      WoExtent block = wo_device_get_allocation(device, index);
      total += ((block.birth == moment) - (block.release == moment)) * block.footprint;
      /* This matters only where a broken trace hands out one gap many times over. */
      total = CLAMP(total, 0, WO_MAX_BYTES);
    }
    values[moment - first] = total;
  }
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
