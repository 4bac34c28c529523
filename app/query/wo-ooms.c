#include "query/wo-ooms.h"

#include "base/wo-sort.h"
#include "base/wo-text.h"

/* The allocator asks the driver for whole segments or pages, so for more than the request. */
#define MAX_OVERSHOOT (40 * WO_MIB)

/* Sums at each OOM are kept as differences from the OOM before, so that one pass over the
 * allocations serves any number of them. */
typedef struct {
  gint64 pending;
  gint64 pool_free;
} Change;

gsize wo_ooms_first_from(const WoDevice *device, WoMoment moment)
{
  return moment == 0 ? 0 : wo_count_at_most(device->ooms.data, device->ooms.len, moment - 1);
}

static void add_pool_changes(const WoDevice *device, const WoTimeline *timeline, int sign,
                             Change *changes)
{
  for (gsize i = 0; device->has_private_pools && i < timeline->extents.len; i++) {
    WoExtent extent = wo_timeline_get(timeline, i);
    if (wo_pool_is_private(wo_symbols_context(device->symbols, extent.context)->pool)) {
      changes[wo_ooms_first_from(device, extent.birth)].pool_free += sign * extent.footprint;
      changes[wo_ooms_first_from(device, extent.death)].pool_free -= sign * extent.footprint;
    }
  }
}

static void add_pending_changes(const WoDevice *device, Change *changes)
{
  for (gsize i = 0; i < device->allocations.extents.len; i++) {
    wo_prefetch_ahead(&device->allocations.extents.data[i]);
    WoExtent extent = wo_device_get_allocation(device, i);
    if (extent.death - extent.release > 1) {
      changes[wo_ooms_first_from(device, extent.release)].pending += extent.footprint;
      changes[wo_ooms_first_from(device, extent.death)].pending -= extent.footprint;
    }
  }
}

static WoOom measure(const WoDevice *device, gsize index, Change sums)
{
  guint32 event = device->ooms.data[index];
  WoEvent record = wo_device_get_event(device, event);
  WoOom oom = {
      .event = event,
      .was_survived = index < device->n_survived_ooms,
      .request = record.size,
      .device_free = (gint64)MIN(record.address, (guint64)WO_MAX_BYTES),
      .allocated = wo_series_at(&device->allocated, event),
      .pending = sums.pending,
  };
  /* A trace without segment events can show more in use than is reserved. */
  oom.reserved = MAX(wo_series_at(&device->reserved, event), oom.allocated + oom.pending);
  oom.is_limited = oom.request > 0 && oom.device_free >= oom.request + MAX_OVERSHOOT;
  oom.most_reserved = MAX(wo_series_extremes(&device->reserved, 0, event).high, oom.reserved);
  gint64 idle = oom.reserved - oom.allocated - oom.pending;
  if (!wo_pool_is_private(wo_symbols_context(device->symbols, record.context)->pool))
    oom.pool_free = CLAMP(sums.pool_free, 0, idle);
  oom.cached = idle - oom.pool_free;
  return oom;
}

void wo_ooms_measure(WoOomVector *ooms, const WoDevice *device)
{
  if (device->ooms.len == 0)
    return;
  g_autofree Change *changes = g_new0(Change, device->ooms.len + 1);
  add_pool_changes(device, &device->segments, 1, changes);
  add_pool_changes(device, &device->allocations, -1, changes);
  add_pending_changes(device, changes);

  Change sums = {0};
  for (gsize i = 0; i < device->ooms.len; i++) {
    sums.pending += changes[i].pending;
    sums.pool_free += changes[i].pool_free;
    wo_vector_push(ooms, measure(device, i, sums));
  }
}

guint32 wo_ooms_choose_main(const WoOomVector *ooms)
{
  if (ooms->len == 0)
    return WO_NONE;
  return wo_vector_last(ooms)->was_survived ? 0 : (guint32)ooms->len - 1;
}
