#include "plot/trace/wo-group-totals.h"

#include "base/wo-parallel.h"
#include "base/wo-sort.h"

#define CHECKPOINT_SPACING 128

typedef enum {
  BIRTH,
  DEATH,
} End;

static inline WoMoment moment_of(WoExtent extent, End end)
{
  return end == BIRTH ? extent.birth : extent.death;
}

static void add_checkpoints(const WoGroupTotals *self, WoRunningSums *running, End end)
{
  const WoTimeline *extents = self->timeline;
  guint64 sums[WO_N_SLOTS] = {0};
  for (gsize i = 0; i <= running->extents.len; i++) {
    if (i % CHECKPOINT_SPACING == 0) {
      for (guint slot = 0; slot < WO_N_SLOTS; slot++)
        wo_vector_push(&running->sums, sums[slot]);
      if (i > 0)
        wo_vector_push(&running->moments,
                       moment_of(wo_timeline_get(extents, running->extents.data[i - 1]), end));
    }
    if (i < running->extents.len) {
      guint32 index = running->extents.data[i];
      wo_prefetch_ahead(&extents->extents.data[index]);
      sums[self->slots[index]] += (guint64)wo_timeline_get(extents, index).size;
    }
  }
}

typedef struct {
  WoGroupTotals *totals;
  const WoStacking *stacking;
  const WoColoring *coloring;
  const guint8 *members;
} Builder;

static inline gboolean is_member(const Builder *self, guint32 index)
{
  return (self->members == NULL || self->members[index] != 0) &&
         wo_stacking_includes(self->stacking, wo_timeline_get(self->stacking->timeline, index));
}

static void sort_deaths(const WoTimeline *timeline, WoIndexVector *dead)
{
  g_autofree WoSortItem *deaths = wo_new_large(WoSortItem, timeline->extents.len);
  gsize count = 0;
  for (guint32 i = 0; i < timeline->extents.len; i++) {
    if (timeline->extents.data[i].death != WO_NEVER)
      deaths[count++] = (WoSortItem){timeline->extents.data[i].death, i};
  }
  wo_sort_items(deaths, count);
  for (gsize i = 0; i < count; i++)
    wo_vector_push(dead, deaths[i].index);
}

static void sum_deaths(gpointer data)
{
  const Builder *self = data;
  const WoDevice *device = self->stacking->device;
  WoIndexVector *dead = &self->totals->deaths.extents;
  if (self->stacking->kind == WO_STACKING_SEGMENTS && !device->is_uncached)
    sort_deaths(&device->segments, dead);
  else if (self->stacking->kind != WO_STACKING_SURVIVORS)
    wo_device_list_freed(device, dead);

  if (self->members != NULL) {
    gsize count = 0;
    for (gsize i = 0; i < dead->len; i++) {
      if (self->members[dead->data[i]] != 0)
        dead->data[count++] = dead->data[i];
    }
    dead->len = count;
  }
  add_checkpoints(self->totals, &self->totals->deaths, DEATH);
}

/* How long the memory that covers a group's area lives on average. */
typedef struct {
  double area;
  double weighted_lifetime;
} Age;

static double mean_lifetime(const Age ages[WO_N_SLOTS], WoSlotSet group)
{
  const Age *age = &ages[__builtin_ctz(group)];
  return age->weighted_lifetime / age->area;
}

static void insert_by_age(WoSlotSet *order, guint count, const Age ages[WO_N_SLOTS],
                          WoSlotSet group)
{
  guint position = count;
  while (position > 0 && mean_lifetime(ages, order[position - 1]) < mean_lifetime(ages, group)) {
    order[position] = order[position - 1];
    position--;
  }
  order[position] = group;
}

static const guint8 *slots_of(const WoStacking *stacking, const WoColoring *coloring)
{
  return stacking->kind == WO_STACKING_SEGMENTS ? coloring->of_segment : coloring->of_allocation;
}

guint wo_groups_find_order(const WoStacking *stacking, const WoColoring *coloring,
                           WoSlotSet order[WO_N_SLOTS])
{
  WoSlotSet groups[WO_N_SLOTS];
  for (guint slot = 0; slot < WO_N_SLOTS; slot++)
    groups[slot] = wo_coloring_group_of(coloring, slot);

  const WoTimeline *timeline = stacking->timeline;
  const guint8 *slots = slots_of(stacking, coloring);
  WoMoment end = timeline->total.last_step + 1;
  Age ages[WO_N_SLOTS] = {{0}}; /* under each group's first slot */
  for (gsize i = 0; i < timeline->extents.len; i++) {
    wo_prefetch_ahead(&timeline->extents.data[i]);
    WoExtent extent = wo_timeline_get(timeline, i);
    if (!wo_stacking_includes(stacking, extent))
      continue;
    double lifetime = (double)MIN(extent.death, end) - extent.birth;
    Age *age = &ages[__builtin_ctz(groups[slots[i]])];
    age->area += (double)extent.size * lifetime;
    age->weighted_lifetime += (double)extent.size * lifetime * lifetime;
  }
  guint count = 0;
  for (guint slot = 0; slot < WO_N_SLOTS; slot++) {
    if (ages[slot].area > 0)
      insert_by_age(order, count++, ages, groups[slot]);
  }
  return count;
}

static void sum_births(gpointer data)
{
  const Builder *self = data;
  WoGroupTotals *totals = self->totals;
  for (guint32 i = 0; i < totals->timeline->extents.len; i++) {
    if (is_member(self, i))
      wo_vector_push(&totals->births.extents, i);
  }
  for (guint32 i = 0, end = wo_timeline_count_born(totals->timeline, 0); i < end; i++) {
    WoExtent extent = wo_timeline_get(totals->timeline, i);
    if (extent.death == WO_NEVER && is_member(self, i))
      totals->slab[totals->slots[i]] += extent.size;
  }
  add_checkpoints(totals, &totals->births, BIRTH);
  if (self->members == NULL)
    totals->n_groups = wo_groups_find_order(self->stacking, self->coloring, totals->order);
}

WoGroupTotals *wo_group_totals_new(const WoStacking *stacking, const WoColoring *coloring,
                                   const guint8 *members)
{
  WoGroupTotals *self = g_new0(WoGroupTotals, 1);
  self->timeline = stacking->timeline;
  self->slots = slots_of(stacking, coloring);
  Builder builder = {self, stacking, coloring, members};
  wo_run_both(self->timeline->extents.len, sum_births, &builder, sum_deaths, &builder);
  return self;
}

static void clear_sums(WoRunningSums *running)
{
  wo_vector_clear(&running->extents);
  wo_vector_clear(&running->moments);
  wo_vector_clear(&running->sums);
}

void wo_group_totals_free(WoGroupTotals *self)
{
  clear_sums(&self->births);
  clear_sums(&self->deaths);
  g_free(self);
}

static inline void sum_until(const WoGroupTotals *self, const WoRunningSums *running, End end,
                             WoMoment moment, guint64 sums[WO_N_SLOTS])
{
  gsize checkpoint = wo_count_at_most(running->moments.data, running->moments.len, moment);
  for (guint slot = 0; slot < WO_N_SLOTS; slot++)
    sums[slot] = running->sums.data[checkpoint * WO_N_SLOTS + slot];
  for (gsize i = checkpoint * CHECKPOINT_SPACING; i < running->extents.len; i++) {
    guint32 index = running->extents.data[i];
    WoExtent extent = wo_timeline_get(self->timeline, index);
    if (moment_of(extent, end) > moment)
      break;
    sums[self->slots[index]] += (guint64)extent.size;
  }
}

void wo_group_totals_at(const WoGroupTotals *self, WoMoment moment, gint64 bytes[WO_N_SLOTS])
{
  guint64 born[WO_N_SLOTS];
  guint64 dead[WO_N_SLOTS];
  sum_until(self, &self->births, BIRTH, moment, born);
  sum_until(self, &self->deaths, DEATH, moment, dead);
  for (guint slot = 0; slot < WO_N_SLOTS; slot++)
    bytes[slot] = (gint64)(born[slot] - dead[slot]);
}
