/* A thinned history keeps the blocks that survive it and few that died, so a queue or a cache that
 * turns over slowly seems only to grow there. What it is seen to give back acquits it. */
#include "base/wo-sort.h"
#include "diagnose/wo-leak-evidence.h"

/* A block is long-lived if it lasts for one part in so many of the run's steps. */
#define LONG_LIFE_PARTS 256

static gsize count_begun(const WoSteps *steps, WoMoment moment)
{
  return wo_count_at_most(steps->starts.data, steps->starts.len, moment);
}

static gboolean ends_a_long_life(const WoExtent *extent, const WoSteps *steps, WoMoment horizon)
{
  return extent->release <= horizon &&
         count_begun(steps, extent->release) - count_begun(steps, extent->birth) >=
             MAX(steps->starts.len / LONG_LIFE_PARTS, 3);
}

static void measure_first_half(WoTurnover *turnovers, const WoSites *sites, const WoSteps *steps,
                               WoMoment horizon)
{
  const WoDevice *device = sites->device;
  WoMoment middle = MIN(steps->starts.data[steps->starts.len / 2], device->thinned_until);
  g_autofree gint64 *levels = g_new0(gint64, sites->sites.len);
  for (WoMoment moment = 1; moment <= middle; moment++) {
    guint32 index = device->event_allocations[moment - 1];
    if (index == WO_NONE || index < device->n_older)
      continue;
    const WoExtent *extent = &device->allocations.extents.data[index];
    WoSiteId site = sites->of_allocation[index];
    if (ends_a_long_life(extent, steps, horizon))
      levels[site] += (extent->birth == moment) - (extent->release == moment);
    turnovers[site].n_given_back = MAX(turnovers[site].n_given_back, levels[site]);
  }
}

static void measure_whole_steps(WoTurnover *turnovers, const WoSites *sites, const WoSteps *steps,
                                WoMoment horizon)
{
  gsize n_begun = count_begun(steps, horizon);
  if (n_begun <= steps->first_whole)
    return;
  WoMoment first = steps->starts.data[steps->first_whole];
  WoMoment last = steps->starts.data[n_begun - 1];
  const WoExtentVector *extents = &sites->device->allocations.extents;
  for (gsize i = 0; i < extents->len; i++) {
    const WoExtent *extent = &extents->data[i];
    WoTurnover *turnover = &turnovers[sites->of_allocation[i]];
    gboolean was_held = extent->birth <= first && first < extent->release;
    turnover->recent_growth += (extent->birth <= last && last < extent->release) - was_held;
    turnover->recent_evictions += was_held && ends_a_long_life(extent, steps, last);
  }
}

WoTurnover *wo_turnovers_measure(const WoSites *sites, const WoSteps *steps, WoMoment horizon)
{
  WoTurnover *turnovers = g_new0(WoTurnover, sites->sites.len);
  if (steps->first_whole > 0) {
    measure_first_half(turnovers, sites, steps, horizon);
    measure_whole_steps(turnovers, sites, steps, horizon);
  }
  return turnovers;
}

gboolean wo_turnover_explains(const WoTurnover *self, gint64 growth)
{
  return (self->n_given_back > 0 && 4 * self->n_given_back >= 3 * growth) ||
         (self->recent_evictions > 1 && 4 * self->recent_growth < self->recent_evictions);
}
