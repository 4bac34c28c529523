#include "diagnose/wo-device-balance.h"

#include "model/wo-snapshot.h"

/* A GPU with less than one part in so many of the memory or the work takes no part in the job. */
#define IDLE_DIVISOR 50
#define MIN_UNEVEN_BYTES (1024 * WO_MIB)

gint64 wo_device_count_work(const WoDevice *device, const WoSites *sites)
{
  const WoTimeline *blocks = &device->allocations;
  gint64 count = 0;
  for (gsize i = 0; i < blocks->extents.len; i++)
    count += (sites->stack_phases[wo_timeline_get(blocks, i).stack] & WO_STACK_IN_LOADING) == 0;
  return count;
}

/* The other GPU with the highest peak among those that take part, or NULL. */
static const WoDevice *find_rival(const WoDevice *device, const WoSites *sites)
{
  const WoDevice *rival = NULL;
  gint64 highest = device->figures.peak_allocated / IDLE_DIVISOR;
  gint64 least_work = MAX(wo_device_count_work(device, sites) / IDLE_DIVISOR, 1);
  for (gsize i = 0; i < device->snapshot->devices.len; i++) {
    const WoDevice *other = device->snapshot->devices.data[i];
    if (other == device || other->kind != WO_DEVICE_GPU || other->figures.peak_allocated < highest)
      continue;
    /* A GPU that only stores things is no place for more work if it is the fuller one already. */
    gboolean is_as_full = 2 * other->figures.peak_allocated > device->figures.peak_allocated;
    if (is_as_full || wo_device_count_work(other, sites) >= least_work) {
      rival = other;
      highest = other->figures.peak_allocated;
    }
  }
  return rival;
}

/* The line that has half of the difference or more, or NULL. Devices share their stacks. */
static const WoSite *find_excess(const WoFindings *self, const WoDevice *rival, gint64 difference)
{
  const WoSites *sites = self->analysis->facts.sites;
  g_autofree gint64 *matched = g_new0(gint64, wo_interner_count(&rival->symbols->stacks));
  g_auto(WoIndexVector) alive = {0};
  WoMoment peak = wo_device_peak_moment(rival);
  wo_timeline_list_alive(&rival->allocations, peak, peak, &alive);
  for (gsize i = 0; i < alive.len; i++) {
    WoExtent block = wo_device_get_allocation(rival, alive.data[i]);
    matched[block.stack] += block.size;
  }

  g_autofree gint64 *excess = g_new0(gint64, sites->sites.len);
  for (gsize i = 0; i < self->alive.len; i++) {
    WoExtent block = wo_findings_get_block(self, self->alive.data[i]);
    WoSiteId site = sites->of_allocation[self->alive.data[i]];
    gint64 common = MIN(matched[block.stack], block.size);
    matched[block.stack] -= common;
    excess[site] += block.size - common;
    if (2 * excess[site] > difference)
      return wo_sites_get(sites, site);
  }
  return NULL;
}

void wo_findings_add_uneven_devices(WoFindings *self)
{
  const WoDevice *device = self->analysis->device;
  gint64 own = device->figures.peak_allocated;
  if (own < MIN_UNEVEN_BYTES || device->snapshot->devices.len == 1)
    return;
  const WoDevice *rival = find_rival(device, self->analysis->facts.sites);
  gint64 difference = rival != NULL ? own - rival->figures.peak_allocated : 0;
  if (2 * difference < own || difference < MIN_UNEVEN_BYTES)
    return;
  const WoSite *site = find_excess(self, rival, difference);
  wo_vector_push(&self->all, (WoFinding){WO_FINDING_UNEVEN_DEVICES, difference, .site = site});
}
