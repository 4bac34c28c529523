#include "diagnose/wo-causes.h"

#include "model/wo-snapshot.h"

/* Idle memory is "a large share" of the reserve from here on. Healthy jobs idle about a tenth. */
#define LARGE_IDLE_SHARE 0.15
/* A leak of this share of the capacity is the cause whatever else grew. */
#define LARGE_LEAK_SHARE 0.2
/* A smaller one is the cause from the first share of the capacity, if it makes up the second share
 * of the growth since the early steps. */
#define NEGLIGIBLE_LEAK_SHARE 0.01
#define MIN_SHARE_OF_GROWTH 0.5
/* The first step still lacks the optimizer's state. */
#define EARLY_STEPS 2
/* Private pools are to blame for idle memory if they hold this share of it. */
#define MIN_POOL_SHARE 0.5

/* What the rules judge by. */
typedef struct {
  const WoOom *oom;
  gboolean lacks_state;
  gint64 leaked;
  gint64 early_peak; /* what the job needed in its first steps, when it still fitted */
  gint64 idle;
  gint64 room; /* how much more the process could have reserved */
} Failure;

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
    WoExtent extent = wo_device_get_allocation(device, leak->allocations.data[i]);
    changes[wo_ooms_first_from(device, extent.birth)].leaked += extent.footprint;
    changes[wo_ooms_first_from(device, extent.release)].leaked -= extent.footprint;
  }
}

static gboolean is_share(gint64 part, double share, gint64 whole)
{
  return (double)part >= share * (double)whole;
}

/* A limit lies above all that it has reserved and
 * below what it now asks to, so the middle is the best guess. */
static gint64 estimate_room(const WoOom *oom)
{
  if (!oom->is_limited)
    return oom->device_free;
  gint64 least = MIN(oom->most_reserved - oom->reserved, oom->request);
  return (least + oom->request) / 2;
}

static gboolean lacks_state(const Failure *self)
{
  return self->lacks_state;
}

static gboolean exceeds_capacity(const Failure *self)
{
  return self->oom->request > MAX(wo_oom_capacity(self->oom), self->oom->reserved + self->room);
}

static gboolean idles_much(const Failure *self)
{
  return self->idle > 0 && is_share(self->idle, LARGE_IDLE_SHARE, self->oom->reserved);
}

static gboolean leak_is_in_the_way(const Failure *self)
{
  gboolean would_have_fitted = self->leaked + self->idle + self->room >= self->oom->request;
  gboolean idle_is_worse = self->idle > self->leaked && idles_much(self);
  return would_have_fitted && !idle_is_worse && self->leaked > 0 &&
         is_share(self->leaked, NEGLIGIBLE_LEAK_SHARE, wo_oom_capacity(self->oom));
}

static gboolean has_large_leak(const Failure *self)
{
  return leak_is_in_the_way(self) &&
         is_share(self->leaked, LARGE_LEAK_SHARE, wo_oom_capacity(self->oom));
}

static gboolean leak_explains_growth(const Failure *self)
{
  gint64 growth = self->oom->allocated + self->oom->request - self->early_peak;
  return leak_is_in_the_way(self) && is_share(self->leaked, MIN_SHARE_OF_GROWTH, growth);
}

static gboolean has_no_request(const Failure *self)
{
  return self->oom->request == 0;
}

static gboolean pool_covers_request(const Failure *self)
{
  return self->oom->pool_free > 0 && self->oom->pool_free >= self->oom->request;
}

static gboolean idle_covers_request(const Failure *self)
{
  return idles_much(self) && self->idle + self->room >= self->oom->request;
}

static gboolean pool_holds_idle(const Failure *self)
{
  return idle_covers_request(self) && is_share(self->oom->pool_free, MIN_POOL_SHARE, self->idle);
}

/* The first that holds gives the cause. */
static const struct {
  const char *name;
  WoCauseKind kind;
  gboolean (*holds)(const Failure *self);
} rules[] = {
    {"events_lost", WO_CAUSE_UNKNOWN, lacks_state},
    {"exceeds_capacity", WO_CAUSE_OVERSIZED_REQUEST, exceeds_capacity},
    {"large_leak", WO_CAUSE_LEAK, has_large_leak},
    {"leak_explains_growth", WO_CAUSE_LEAK, leak_explains_growth},
    {"no_request", WO_CAUSE_OUTSIDE_ALLOCATOR, has_no_request},
    {"pool_covers_request", WO_CAUSE_PRIVATE_POOL, pool_covers_request},
    {"pool_holds_idle", WO_CAUSE_PRIVATE_POOL, pool_holds_idle},
    {"idle_covers_request", WO_CAUSE_FRAGMENTATION, idle_covers_request},
};

static WoCause choose_cause(const Failure *failure)
{
  for (gsize i = 0; i < G_N_ELEMENTS(rules); i++) {
    if (rules[i].holds(failure))
      return (WoCause){rules[i].kind, rules[i].name, failure->leaked};
  }
  return (WoCause){WO_CAUSE_WORKING_SET, "memory_in_use", failure->leaked};
}

static gint64 find_early_peak(const WoDevice *device, const WoSteps *steps)
{
  if (steps->starts.len <= EARLY_STEPS)
    return 0;
  return wo_series_extremes(&device->allocated, steps->starts.data[0],
                            steps->starts.data[EARLY_STEPS])
      .high;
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
    causes[i] = choose_cause(&(Failure){
        .oom = oom,
        .lacks_state = device->snapshot->recording.last_oom_lacks_state &&
                       oom->event + 1 == device->events.len,
        .leaked = causes[i].leaked,
        .early_peak = early_peak,
        .idle = oom->reserved - oom->allocated,
        .room = estimate_room(oom),
    });
    causes[i + 1].leaked += causes[i].leaked;
  }
  return causes;
}
