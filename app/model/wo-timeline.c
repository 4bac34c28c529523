#include "model/wo-timeline.h"

#include "base/wo-sort.h"

#define FANOUT_BITS 4
#define FANOUT (1U << FANOUT_BITS)

/* Level 0 is the extents themselves. */
static inline WoMoment latest_death(const WoTimeline *self, guint level, gsize index)
{
  return level == 0 ? self->extents.data[index].death : self->latest[level - 1].data[index];
}

void wo_timeline_index(WoTimeline *self)
{
  wo_patterns_finish(&self->patterns);
  gsize count = self->extents.len;
  while (count > FANOUT) {
    WoIndexVector *parents = &self->latest[self->n_levels];
    for (gsize first = 0; first < count; first += FANOUT) {
      WoMoment latest = 0;
      for (gsize i = first; i < MIN(first + FANOUT, count); i++)
        latest = MAX(latest, latest_death(self, self->n_levels, i));
      wo_vector_push(parents, latest);
    }
    count = parents->len;
    self->n_levels++;
  }
}

void wo_timeline_finish(WoTimeline *self)
{
  wo_timeline_sum(self, NULL, &self->total);
  wo_timeline_index(self);
}

void wo_timeline_clear(WoTimeline *self)
{
  if (self->is_borrowed)
    *self = (WoTimeline){0};
  for (guint i = 0; i < self->n_levels; i++)
    wo_vector_clear(&self->latest[i]);
  self->n_levels = 0;
  wo_vector_clear(&self->extents);
  wo_patterns_clear(&self->patterns);
  wo_series_clear(&self->total);
}

guint32 wo_timeline_count_born(const WoTimeline *self, WoMoment moment)
{
  gsize low = 0;
  gsize high = self->extents.len;
  while (low < high) {
    gsize middle = low + (high - low) / 2;
    if (self->extents.data[middle].birth <= moment)
      low = middle + 1;
    else
      high = middle;
  }
  return (guint32)low;
}

static void list_survivors(const WoTimeline *self, guint level, gsize first, gsize n_born,
                           WoMoment moment, WoIndexVector *alive)
{
  for (gsize i = first; i < first + FANOUT && i << (level * FANOUT_BITS) < n_born; i++) {
    if (latest_death(self, level, i) <= moment)
      continue;
    if (level == 0)
      wo_vector_push(alive, (guint32)i);
    else
      list_survivors(self, level - 1, i * FANOUT, n_born, moment, alive);
  }
}

void wo_timeline_list_alive(const WoTimeline *self, WoMoment first, WoMoment last,
                            WoIndexVector *alive)
{
  /* As for a series, WO_NEVER means the end of the trace. */
  first = MIN(first, WO_NEVER - 1);
  list_survivors(self, self->n_levels, 0, wo_timeline_count_born(self, last), first, alive);
}

guint32 wo_timeline_find_address(const WoTimeline *self, WoMoment moment, guint64 address)
{
  g_auto(WoIndexVector) alive = {0};
  wo_timeline_list_alive(self, moment, moment, &alive);
  for (gsize i = alive.len; i-- > 0;) {
    WoExtent extent = wo_timeline_get(self, alive.data[i]);
    if (wo_extent_holds(extent, address))
      return alive.data[i];
  }
  return WO_NONE;
}

static inline guint32 member_at(const WoIndexVector *members, gsize i)
{
  return members != NULL ? members->data[i] : (guint32)i;
}

void wo_timeline_sum(const WoTimeline *self, const WoIndexVector *members, WoSeries *total)
{
  const WoExtentRow *extents = self->extents.data;
  gsize count = members != NULL ? members->len : self->extents.len;

  g_autofree WoSortItem *deaths = wo_new_large(WoSortItem, count);
  gsize n_deaths = 0;
  for (gsize i = 0; i < count; i++) {
    guint32 index = member_at(members, i);
    if (extents[index].death != WO_NEVER)
      deaths[n_deaths++] = (WoSortItem){extents[index].death, index};
  }
  wo_sort_items(deaths, n_deaths);

  gint64 sum = 0;
  gsize n_dead = 0;
  wo_series_set(total, 0, 0);
  for (gsize i = 0; i <= count; i++) {
    WoMoment now = i < count ? extents[member_at(members, i)].birth : WO_NEVER;
    for (; n_dead < n_deaths && deaths[n_dead].key <= now; n_dead++) {
      sum -= wo_timeline_get(self, deaths[n_dead].index).size;
      wo_series_set(total, (WoMoment)deaths[n_dead].key, sum);
    }
    if (i < count) {
      sum += wo_timeline_get(self, member_at(members, i)).size;
      wo_series_set(total, now, sum);
    }
  }
  wo_series_finish(total);
}
