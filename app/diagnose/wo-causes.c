#include "diagnose/wo-causes.h"

#include "model/wo-snapshot.h"

/* Idle memory is "a large share" of the reserve from here on. Healthy jobs idle about a tenth. */
#define LARGE_IDLE_SHARE 0.15
/* A leak of this share of the capacity is the cause whatever else grew. */
#define LARGE_LEAK_SHARE 0.2
#define NEGLIGIBLE_LEAK_SHARE 0.01
const char *wo_cause_name(WoCauseKind kind)
{
  static const char *const names[] = {
      "oversized_request", "leak",   "private_pool", "fragmentation", "working_set",
      "outside_allocator", "unknown"};
  return names[kind];
}

/* As differences from the OOM before, so that one pass serves any number of them. */
static void add_leak_changes(const WoDevice *device, const WoLeak *leak, WoCause *changes)
{
  for (gsize i = 0; i < leak->allocations.len; i++) {
    const WoExtent *extent = &device->allocations.extents.data[leak->allocations.data[i]];
    changes[wo_ooms_first_from(device, extent->birth)].leaked += extent->footprint;
    changes[wo_ooms_first_from(device, extent->release)].leaked -= extent->footprint;
  }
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
static gboolean is_filled_by_leak(const WoOom *oom, gint64 leaked, gint64 early_peak)
{
  gint64 idle = oom->reserved - oom->allocated;
  gint64 capacity = wo_oom_capacity(oom);
  gboolean would_have_fitted = leaked + idle + estimate_room(oom) >= oom->request;
  gboolean idle_is_worse = idle > leaked && is_share(idle, LARGE_IDLE_SHARE, oom->reserved);
  if (!would_have_fitted || idle_is_worse || leaked == 0 ||
      !is_share(leaked, NEGLIGIBLE_LEAK_SHARE, capacity))
    return FALSE;
  gint64 growth = oom->allocated + oom->request - early_peak;
  return is_share(leaked, LARGE_LEAK_SHARE, capacity) || is_share(leaked, 0.5, growth);
}

static WoCauseKind choose_cause(const WoOom *oom, gint64 leaked, gint64 early_peak)
{
  gint64 room = estimate_room(oom);
  if (oom->request > MAX(wo_oom_capacity(oom), oom->reserved + room))
    return WO_CAUSE_OVERSIZED_REQUEST;
  if (is_filled_by_leak(oom, leaked, early_peak))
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

WoCause *wo_causes_find(const WoOomVector *ooms, const WoDevice *device, const WoSteps *steps,
                        const WoLeakVector *leaks)
{
  WoCause *causes = g_new0(WoCause, ooms->len + 1);
  for (gsize i = 0; ooms->len > 0 && i < leaks->len; i++)
    add_leak_changes(device, &leaks->data[i], causes);

  gint64 early_peak = find_early_peak(device, steps);
  for (gsize i = 0; i < ooms->len; i++) {
    const WoOom *oom = &ooms->data[i];
    gboolean lacks_state =
        device->snapshot->recording.last_oom_lacks_state && oom->event + 1 == device->events.len;
    causes[i].kind =
        lacks_state ? WO_CAUSE_UNKNOWN : choose_cause(oom, causes[i].leaked, early_peak);
    causes[i + 1].leaked += causes[i].leaked;
  }
  return causes;
}
