#include "query/wo-blame.h"

#include "base/wo-address-table.h"
#include "base/wo-sort.h"

static int compare_largest_first(gconstpointer a, gconstpointer b, gpointer unused)
{
  return WO_COMPARE(((const WoBlameGroup *)b)->bytes, ((const WoBlameGroup *)a)->bytes);
}

WoBlame *wo_blame_new_for(const WoSites *sites, const WoIndexVector *allocations)
{
  const WoExtent *extents = sites->device->allocations.extents.data;
  WoBlame *self = g_new0(WoBlame, 1);
  g_auto(WoAddressTable) group_of_site = {0};

  for (gsize i = 0; i < allocations->len; i++) {
    guint32 index = allocations->data[i];
    WoSiteId site = sites->of_allocation[index];
    guint32 position = wo_address_table_get(&group_of_site, site);
    if (position == WO_NONE) {
      position = (guint32)self->groups.len;
      wo_address_table_put(&group_of_site, site, position);
      wo_vector_push(&self->groups, (WoBlameGroup){site, .example = index});
    }

    g_assert(self->groups.data != NULL);
    WoBlameGroup *group = &self->groups.data[position];
    group->bytes += extents[index].size;
    group->count++;
    if (extents[index].size > extents[group->example].size)
      group->example = index;
    self->total += extents[index].size;
  }
  self->count = (guint32)allocations->len;
  g_qsort_with_data(self->groups.data, (int)self->groups.len, sizeof(WoBlameGroup),
                    compare_largest_first, NULL);
  return self;
}

static WoMoment list_alive(const WoDevice *device, WoMoment moment, WoIndexVector *alive)
{
  moment = MIN(moment, wo_device_last_moment(device));
  wo_timeline_list_alive(&device->allocations, moment, moment, alive);
  return moment;
}

WoBlame *wo_blame_new(const WoSites *sites, WoMoment moment)
{
  g_auto(WoIndexVector) alive = {0};
  moment = list_alive(sites->device, moment, &alive);
  WoBlame *self = wo_blame_new_for(sites, &alive);
  self->moment = moment;
  return self;
}

void wo_blame_free(WoBlame *self)
{
  wo_vector_clear(&self->groups);
  g_free(self);
}

WoBreakdown wo_breakdown_at(const WoAnalysis *analysis, WoMoment moment)
{
  g_auto(WoIndexVector) alive = {0};
  list_alive(analysis->device, moment, &alive);

  WoBreakdown breakdown = {0};
  for (gsize i = 0; i < alive.len; i++) {
    gint64 size = analysis->device->allocations.extents.data[alive.data[i]].size;
    breakdown.bytes[analysis->roles[alive.data[i]]] += size;
    breakdown.total += size;
  }
  return breakdown;
}
