#include "query/wo-period.h"

#include <string.h>

/* Checkpoints lie so far apart that they take at most four bytes for each allocation. */
#define MIN_STRIDE 256
#define STRIDE_PER_SLOT 4

/* Each slot's running total over the allocations in one order, kept at checkpoints. */
typedef struct {
  guint32 *order; /* NULL for the order of birth */
  gsize length;
  WoAmount *checkpoints;
} Totals;

struct WoPeriodIndex {
  const WoDevice *device;
  WoGroups *groups;
  /* For each allocation: one more than its innermost group, 0 without one, WO_NONE if left out. */
  guint32 *slots;
  gsize n_slots;
  gsize stride;
  Totals born;
  Totals dead;
};

static inline void add_amount(WoAmount *sum, WoAmount part)
{
  sum->bytes += part.bytes;
  sum->count += part.count;
}

static inline WoAmount difference(WoAmount a, WoAmount b)
{
  return (WoAmount){a.bytes - b.bytes, a.count - b.count};
}

static void add_run(const WoPeriodIndex *self, const Totals *totals, gsize first, gsize end,
                    WoAmount *sums)
{
  const WoTimeline *extents = &self->device->allocations;
  for (gsize i = first; i < end; i++) {
    gsize allocation = totals->order != NULL ? totals->order[i] : i;
    if (self->slots[allocation] != WO_NONE)
      add_amount(&sums[self->slots[allocation]],
                 (WoAmount){wo_timeline_get(extents, allocation).size, 1});
  }
}

/* The index */

/* A group's own members follow those of its descendants. */
static void assign_slots(WoPeriodIndex *self)
{
  const WoGroups *groups = self->groups;
  gsize count = self->device->allocations.extents.len;
  self->slots = memset(wo_new_large(guint32, count + 1), 0xff, count * sizeof(guint32));
  g_autofree guint32 *n_below = g_new0(guint32, self->n_slots);
  for (gsize i = 0; i < groups->groups.len; i++)
    n_below[groups->groups.data[i].parent + 1U] += groups->groups.data[i].count;

  for (guint32 slot = 0; slot < self->n_slots; slot++) {
    guint32 first = slot > 0 ? groups->groups.data[slot - 1].first_member : 0;
    guint32 n_members = slot > 0 ? groups->groups.data[slot - 1].count : groups->count;
    for (guint32 i = n_below[slot]; i < n_members; i++)
      self->slots[groups->members.data[first + i]] = slot;
  }
}

static void order_by_death(WoPeriodIndex *self)
{
  WoIndexVector freed = {0};
  wo_device_list_freed(self->device, &freed);
  self->dead = (Totals){freed.data};
  for (gsize i = 0; i < freed.len; i++) {
    if (self->slots[freed.data[i]] != WO_NONE)
      self->dead.order[self->dead.length++] = freed.data[i];
  }
}

static void make_checkpoints(const WoPeriodIndex *self, Totals *totals)
{
  gsize n_checkpoints = totals->length / self->stride + 1;
  totals->checkpoints = g_new0(WoAmount, n_checkpoints * self->n_slots);
  for (gsize i = 1; i < n_checkpoints; i++) {
    WoAmount *sums = totals->checkpoints + i * self->n_slots;
    memcpy(sums, sums - self->n_slots, self->n_slots * sizeof *sums);
    add_run(self, totals, (i - 1) * self->stride, i * self->stride, sums);
  }
}

WoPeriodIndex *wo_period_index_new(const WoFacts *facts, const WoQuery *grouping)
{
  WoPeriodIndex *self = g_atomic_rc_box_new0(WoPeriodIndex);
  self->device = facts->sites->device;
  g_auto(WoIndexVector) all = {0};
  wo_vector_reserve(&all, self->device->allocations.extents.len);
  for (guint32 i = 0; i < self->device->allocations.extents.len; i++)
    wo_vector_push(&all, i);

  WoQuery query = *grouping;
  query.allocations = &all;
  query.lists_members = TRUE;
  self->groups = wo_query_run(facts, &query);
  self->n_slots = self->groups->groups.len + 1;
  self->stride = MAX(MIN_STRIDE, STRIDE_PER_SLOT * self->n_slots);
  assign_slots(self);
  wo_vector_clear(&self->groups->members);

  self->born.length = all.len;
  order_by_death(self);
  make_checkpoints(self, &self->born);
  make_checkpoints(self, &self->dead);
  return self;
}

WoPeriodIndex *wo_period_index_ref(WoPeriodIndex *self)
{
  return g_atomic_rc_box_acquire(self);
}

static void clear_index(gpointer data)
{
  WoPeriodIndex *self = data;
  wo_groups_free(self->groups);
  g_free(self->slots);
  g_free(self->born.checkpoints);
  g_free(self->dead.checkpoints);
  g_free(self->dead.order);
}

void wo_period_index_unref(WoPeriodIndex *self)
{
  g_atomic_rc_box_release_full(self, clear_index);
}

const WoGroups *wo_period_index_get_groups(const WoPeriodIndex *self)
{
  return self->groups;
}

guint32 wo_period_index_find_group(const WoPeriodIndex *self, guint32 allocation)
{
  guint32 slot = self->slots[allocation];
  return slot != WO_NONE && slot != 0 ? slot - 1 : WO_NONE;
}

GBytes *wo_period_index_make_mask(const WoPeriodIndex *self, guint32 group)
{
  gsize count = self->device->allocations.extents.len;
  guint32 first = group + 1;
  guint32 last = first + self->groups->groups.data[group].n_descendants;
  guint8 *mask = g_new(guint8, count + 1);
  for (gsize i = 0; i < count; i++)
    mask[i] = self->slots[i] >= first && self->slots[i] <= last;
  return g_bytes_new_take(mask, count);
}

/* Answers */

static WoMomentRange cut_to_trace(const WoDevice *device, WoMomentRange period)
{
  period.last = MIN(period.last, wo_device_last_moment(device));
  period.first = MIN(period.first, period.last);
  return period;
}

static WoMoment find_peak(const WoDevice *device, WoMomentRange period)
{
  return wo_series_extremes(&device->allocations.total, period.first, period.last).high_at;
}

static gsize count_dead(const WoPeriodIndex *self, WoMoment moment)
{
  const WoTimeline *extents = &self->device->allocations;
  gsize low = 0;
  gsize high = self->dead.length;
  while (low < high) {
    gsize middle = low + (high - low) / 2;
    if (wo_timeline_get(extents, self->dead.order[middle]).death <= moment)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

/* Each slot's total over the first `count` allocations of that order. */
static WoAmount *sum_first(const WoPeriodIndex *self, const Totals *totals, gsize count)
{
  gsize checkpoint = count / self->stride;
  WoAmount *sums =
      g_memdup2(totals->checkpoints + checkpoint * self->n_slots, self->n_slots * sizeof *sums);
  add_run(self, totals, checkpoint * self->stride, count, sums);
  return sums;
}

/* What each slot has had born, and has had die, by a moment. */
typedef struct {
  WoAmount *born;
  WoAmount *dead;
} History;

static void history_clear(History *self)
{
  g_free(self->born);
  g_free(self->dead);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(History, history_clear)

static History history_at(const WoPeriodIndex *self, WoMoment moment)
{
  gsize n_born = wo_timeline_count_born(&self->device->allocations, moment);
  return (History){sum_first(self, &self->born, n_born),
                   sum_first(self, &self->dead, count_dead(self, moment))};
}

static WoPeriodFigures *figures_of_slot(WoPeriodAnswer *answer, guint32 slot)
{
  return slot > 0 ? &answer->groups[slot - 1] : &answer->total;
}

static void fill_from_histories(const WoPeriodIndex *self, WoPeriodAnswer *answer)
{
  g_auto(History) start = history_at(self, answer->period.first);
  g_auto(History) peak = history_at(self, answer->peak_at);
  g_auto(History) end = history_at(self, answer->period.last);
  for (guint32 slot = 0; slot < self->n_slots; slot++) {
    WoAmount *of = figures_of_slot(answer, slot)->of;
    of[WO_MEASURE_ALLOCATED] = difference(end.born[slot], start.born[slot]);
    of[WO_MEASURE_FREED] = difference(end.dead[slot], start.dead[slot]);
    of[WO_MEASURE_AT_START] = difference(start.born[slot], start.dead[slot]);
    of[WO_MEASURE_AT_PEAK] = difference(peak.born[slot], peak.dead[slot]);
    of[WO_MEASURE_AT_END] = difference(end.born[slot], end.dead[slot]);
  }
}

static void fill_still_alive(const WoPeriodIndex *self, WoPeriodAnswer *answer)
{
  const WoTimeline *extents = &self->device->allocations;
  g_auto(WoIndexVector) kept = {0};
  wo_period_list(self->device, answer->period, WO_MEASURE_STILL_ALIVE, NULL, &kept);
  for (gsize i = 0; i < kept.len; i++) {
    guint32 slot = self->slots[kept.data[i]];
    if (slot != WO_NONE)
      add_amount(&figures_of_slot(answer, slot)->of[WO_MEASURE_STILL_ALIVE],
                 (WoAmount){wo_timeline_get(extents, kept.data[i]).size, 1});
  }
}

static void sum_upwards(const WoPeriodIndex *self, WoPeriodAnswer *answer)
{
  for (gsize i = self->groups->groups.len; i-- > 0;) {
    WoPeriodFigures *parent = figures_of_slot(answer, self->groups->groups.data[i].parent + 1U);
    for (WoMeasure measure = 0; measure < WO_N_MEASURES; measure++)
      add_amount(&parent->of[measure], answer->groups[i].of[measure]);
  }
}

WoPeriodAnswer *wo_period_query(const WoPeriodIndex *index, WoMomentRange period)
{
  WoPeriodAnswer *answer =
      g_malloc0(sizeof *answer + index->groups->groups.len * sizeof(WoPeriodFigures));
  answer->period = cut_to_trace(index->device, period);
  answer->peak_at = find_peak(index->device, answer->period);
  fill_from_histories(index, answer);
  fill_still_alive(index, answer);
  sum_upwards(index, answer);
  return answer;
}

/* Lists */

/* At least the blocks that the measure counts. */
static void list_candidates(const WoDevice *device, WoMomentRange period, WoMeasure measure,
                            WoIndexVector *candidates)
{
  const WoTimeline *timeline = &device->allocations;
  if (measure == WO_MEASURE_AT_PEAK)
    period.first = period.last = find_peak(device, period);
  else if (measure == WO_MEASURE_AT_START)
    period.last = period.first;
  else if (measure == WO_MEASURE_AT_END || measure == WO_MEASURE_STILL_ALIVE)
    period.first = period.last;

  if (measure != WO_MEASURE_ALLOCATED)
    wo_timeline_list_alive(timeline, period.first, period.last, candidates);
  guint32 end = measure == WO_MEASURE_ALLOCATED ? wo_timeline_count_born(timeline, period.last) : 0;
  for (guint32 i = wo_timeline_count_born(timeline, period.first); i < end; i++)
    wo_vector_push(candidates, i);
}

void wo_period_list(const WoDevice *device, WoMomentRange period, WoMeasure measure,
                    const guint8 *mask, WoIndexVector *allocations)
{
  period = cut_to_trace(device, period);
  if (period.first == period.last && measure <= WO_MEASURE_FREED)
    return;
  gsize n_kept = allocations->len;
  list_candidates(device, period, measure, allocations);

  const WoTimeline *timeline = &device->allocations;
  guint32 oldest =
      measure == WO_MEASURE_STILL_ALIVE ? wo_timeline_count_born(timeline, period.first) : 0;
  for (gsize i = n_kept; i < allocations->len; i++) {
    guint32 index = allocations->data[i];
    if (index < oldest || (mask != NULL && !mask[index]))
      continue;
    if (measure != WO_MEASURE_FREED || timeline->extents.data[index].death <= period.last)
      allocations->data[n_kept++] = index;
  }
  allocations->len = n_kept;
}

WoAmount wo_block_choice_list(const WoBlockChoice *self, const WoDevice *device,
                              WoIndexVector *allocations)
{
  WoMeasure measure = self->period.first < self->period.last ? self->measure : WO_MEASURE_AT_END;
  const guint8 *mask = self->mask != NULL ? g_bytes_get_data(self->mask, NULL) : NULL;
  wo_period_list(device, self->period, measure, mask, allocations);
  WoAmount total = {0};
  for (gsize i = 0; i < allocations->len; i++)
    add_amount(&total, (WoAmount){wo_device_get_allocation(device, allocations->data[i]).size, 1});
  return total;
}
