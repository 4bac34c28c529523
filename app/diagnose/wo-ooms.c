#include "diagnose/wo-ooms.h"

#include "base/wo-sort.h"
#include "model/wo-snapshot.h"

#include <glib/gi18n.h>

/* Idle memory is "a large share" of the reserve from here on. Healthy jobs idle about a tenth. */
#define LARGE_IDLE_SHARE 0.15
/* A leak of this share of the capacity is the cause whatever else grew. */
#define LARGE_LEAK_SHARE 0.2
#define NEGLIGIBLE_LEAK_SHARE 0.01
/* The allocator asks the driver for whole segments or pages, so for more than the request. */
#define MAX_OVERSHOOT (40 * WO_MIB)

const char *wo_cause_name(WoCause cause)
{
  static const char *const names[] = {
      "oversized_request", "leak",   "private_pool", "fragmentation", "working_set",
      "outside_allocator", "unknown"};
  return names[cause];
}

const char *wo_cause_label(WoCause cause)
{
  static const char *const labels[] = {N_("Oversized request"),
                                       N_("Leak"),
                                       N_("Private pool"),
                                       N_("Fragmentation"),
                                       N_("Working set too large"),
                                       N_("Outside PyTorch's allocator"),
                                       N_("Unknown")};
  return _(labels[cause]);
}

const char *wo_cause_unknown_label(void)
{
  return _("Counted, but no longer in the recording");
}

/* Sums at each OOM are kept as differences from the OOM before, so that one pass over the
 * allocations serves any number of them. */
typedef struct {
  gint64 pending;
  gint64 pool_free;
  gint64 leaked;
} Change;

static gsize first_oom_from(const WoDevice *device, WoMoment moment)
{
  return moment == 0 ? 0 : wo_count_at_most(device->ooms.data, device->ooms.len, moment - 1);
}

static void add_pool_changes(const WoDevice *device, const WoTimeline *timeline, int sign,
                             Change *changes)
{
  for (gsize i = 0; device->has_private_pools && i < timeline->extents.len; i++) {
    const WoExtent *extent = &timeline->extents.data[i];
    if (wo_pool_is_private(wo_symbols_context(device->symbols, extent->context)->pool)) {
      changes[first_oom_from(device, extent->birth)].pool_free += sign * extent->footprint;
      changes[first_oom_from(device, extent->death)].pool_free -= sign * extent->footprint;
    }
  }
}

static void add_pending_changes(const WoDevice *device, Change *changes)
{
  for (gsize i = 0; i < device->allocations.extents.len; i++) {
    const WoExtent *extent = &device->allocations.extents.data[i];
    if (extent->death - extent->release > 1) {
      changes[first_oom_from(device, extent->release)].pending += extent->footprint;
      changes[first_oom_from(device, extent->death)].pending -= extent->footprint;
    }
  }
}

static void add_leak_changes(const WoDevice *device, const WoLeak *leak, Change *changes)
{
  for (gsize i = 0; i < leak->allocations.len; i++) {
    const WoExtent *extent = &device->allocations.extents.data[leak->allocations.data[i]];
    changes[first_oom_from(device, extent->birth)].leaked += extent->footprint;
    changes[first_oom_from(device, extent->release)].leaked -= extent->footprint;
  }
}

static WoOom measure(const WoDevice *device, gsize index, Change sums)
{
  guint32 event = device->ooms.data[index];
  const WoEvent *record = &device->events.data[event];
  WoOom oom = {
      .event = event,
      .was_survived = index < device->n_survived_ooms,
      .request = record->size,
      .device_free = (gint64)MIN(record->address, (guint64)WO_MAX_BYTES),
      .allocated = wo_series_at(&device->allocated, event),
      .pending = sums.pending,
      .leaked = sums.leaked,
  };
  /* A trace without segment events can show more in use than is reserved. */
  oom.reserved = MAX(wo_series_at(&device->reserved, event), oom.allocated + oom.pending);
  oom.is_limited = oom.request > 0 && oom.device_free >= oom.request + MAX_OVERSHOOT;
  oom.most_reserved = MAX(wo_series_extremes(&device->reserved, 0, event).high, oom.reserved);
  gint64 idle = oom.reserved - oom.allocated - oom.pending;
  if (!wo_pool_is_private(wo_symbols_context(device->symbols, record->context)->pool))
    oom.pool_free = CLAMP(sums.pool_free, 0, idle);
  oom.cached = idle - oom.pool_free;
  return oom;
}

static gboolean is_share(gint64 part, double share, gint64 whole)
{
  return (double)part >= share * (double)whole;
}

/* How much more the process could have reserved. A limit lies above all that it has reserved and
 * below what it now asks to, so the middle is the best guess. */
static gint64 estimate_room(const WoOom *oom)
{
  if (!oom->is_limited)
    return oom->device_free;
  gint64 least = MIN(oom->most_reserved - oom->reserved, oom->request);
  return (least + oom->request) / 2;
}

/* `early_peak` is what the job needed in its first steps, when it still fitted. */
static gboolean is_filled_by_leak(const WoOom *oom, gint64 early_peak)
{
  gint64 idle = oom->reserved - oom->allocated;
  gint64 capacity = wo_oom_capacity(oom);
  gboolean would_have_fitted = oom->leaked + idle + estimate_room(oom) >= oom->request;
  gboolean idle_is_worse = idle > oom->leaked && is_share(idle, LARGE_IDLE_SHARE, oom->reserved);
  if (!would_have_fitted || idle_is_worse || oom->leaked == 0 ||
      !is_share(oom->leaked, NEGLIGIBLE_LEAK_SHARE, capacity))
    return FALSE;
  gint64 growth = oom->allocated + oom->request - early_peak;
  return is_share(oom->leaked, LARGE_LEAK_SHARE, capacity) || is_share(oom->leaked, 0.5, growth);
}

static WoCause choose_cause(const WoOom *oom, gint64 early_peak)
{
  gint64 room = estimate_room(oom);
  if (oom->request > MAX(wo_oom_capacity(oom), oom->reserved + room))
    return WO_CAUSE_OVERSIZED_REQUEST;
  if (is_filled_by_leak(oom, early_peak))
    return WO_CAUSE_LEAK;
  if (oom->request == 0)
    return WO_CAUSE_OUTSIDE_ALLOCATOR;

  gint64 idle = oom->reserved - oom->allocated;
  gboolean idle_is_to_blame =
      idle > 0 && is_share(idle, LARGE_IDLE_SHARE, oom->reserved) && idle + room >= oom->request;
  gboolean pool_covers_it = oom->pool_free > 0 && oom->pool_free >= oom->request;
  if (pool_covers_it || (idle_is_to_blame && is_share(oom->pool_free, 0.5, idle)))
    return WO_CAUSE_PRIVATE_POOL;
  return idle_is_to_blame ? WO_CAUSE_FRAGMENTATION : WO_CAUSE_WORKING_SET;
}

/* Over two steps, since the first still lacks the optimizer's state. */
static gint64 find_early_peak(const WoDevice *device, const WoSteps *steps)
{
  if (steps->starts.len < 3)
    return 0;
  return wo_series_extremes(&device->allocated, steps->starts.data[0], steps->starts.data[2]).high;
}

void wo_ooms_judge(WoOomVector *ooms, const WoDevice *device, const WoSteps *steps,
                   const WoLeakVector *leaks)
{
  if (device->ooms.len == 0)
    return;
  g_autofree Change *changes = g_new0(Change, device->ooms.len + 1);
  add_pool_changes(device, &device->segments, 1, changes);
  add_pool_changes(device, &device->allocations, -1, changes);
  add_pending_changes(device, changes);
  for (gsize i = 0; i < leaks->len; i++)
    add_leak_changes(device, &leaks->data[i], changes);

  gint64 early_peak = find_early_peak(device, steps);
  Change sums = {0};
  for (gsize i = 0; i < device->ooms.len; i++) {
    sums.pending += changes[i].pending;
    sums.pool_free += changes[i].pool_free;
    sums.leaked += changes[i].leaked;
    WoOom oom = measure(device, i, sums);
    gboolean lacks_state =
        device->snapshot->recording.last_oom_lacks_state && oom.event + 1 == device->events.len;
    oom.cause = lacks_state ? WO_CAUSE_UNKNOWN : choose_cause(&oom, early_peak);
    wo_vector_push(ooms, oom);
  }
}

guint32 wo_ooms_choose_main(const WoOomVector *ooms)
{
  if (ooms->len == 0)
    return WO_NONE;
  return wo_vector_last(ooms)->was_survived ? 0 : (guint32)ooms->len - 1;
}
