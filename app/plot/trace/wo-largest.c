#include "plot/trace/wo-largest.h"

#include "base/wo-sort.h"

#define TIER_SIZE 4096U
#define GROUP_SIZE 32U
#define TIE_BITS 10
#define LARGEST_SORTED_SIZE (((guint64)1 << (64 - TIE_BITS)) - 1)

/* Parallel arrays, one tier after the other, each tier in order of birth. */
struct WoLargest {
  gsize count;
  guint32 *indices;
  guint16 *places; /* the place within the tier */
  WoMoment *births;
  WoMoment *deaths;
  WoMoment *sorted_deaths; /* ascending within each tier */
  WoMoment *latest_deaths; /* of each group */
};

/* Among equal sizes the longer-lived come first. The rest are shuffled, or a cut through them
 * would give the start of the trace all the detail. */
static guint64 sort_key(WoExtent extent, guint32 index)
{
  guint64 shortness = (guint64)__builtin_clz((extent.death - extent.birth) | 1);
  guint64 smallness = LARGEST_SORTED_SIZE - MIN((guint64)extent.size, LARGEST_SORTED_SIZE);
  return smallness << TIE_BITS | shortness << 5 | wo_hash_mix(index) % 32;
}

static inline guint32 member_at(const WoIndexVector *members, gsize position)
{
  return members != NULL ? members->data[position] : (guint32)position;
}

/* Returns each member's place in the order, 0 for the largest. */
static guint32 *order_members(const WoTimeline *timeline, const WoIndexVector *members, gsize count)
{
  g_autofree WoSortItem *items = wo_new_large(WoSortItem, count);
  for (gsize i = 0; i < count; i++) {
    guint32 index = member_at(members, i);
    items[i] = (WoSortItem){sort_key(wo_timeline_get(timeline, index), index), (guint32)i};
  }
  wo_sort_items(items, count);

  guint32 *orders = wo_new_large(guint32, count);
  for (gsize order = 0; order < count; order++)
    orders[items[order].index] = (guint32)order;
  return orders;
}

/* Taking the members in their own order leaves each tier in order of birth. */
static void fill_tiers(WoLargest *self, const WoTimeline *timeline, const WoIndexVector *members,
                       const guint32 *orders)
{
  g_autofree guint32 *n_filled = g_new0(guint32, self->count / TIER_SIZE + 1);
  for (gsize i = 0; i < self->count; i++) {
    gsize tier = orders[i] / TIER_SIZE;
    gsize slot = tier * TIER_SIZE + n_filled[tier]++;
    guint32 index = member_at(members, i);
    self->indices[slot] = index;
    self->places[slot] = (guint16)(orders[i] % TIER_SIZE);
    self->births[slot] = timeline->extents.data[index].birth;
    self->deaths[slot] = timeline->extents.data[index].death;
  }
}

static void index_deaths(WoLargest *self, gsize start, WoSortItem *scratch)
{
  gsize count = MIN(TIER_SIZE, self->count - start);
  for (gsize i = 0; i < count; i++) {
    WoMoment *latest = &self->latest_deaths[(start + i) / GROUP_SIZE];
    *latest = MAX(*latest, self->deaths[start + i]);
    scratch[i] = (WoSortItem){self->deaths[start + i]};
  }
  wo_sort_items(scratch, count);
  for (gsize i = 0; i < count; i++)
    self->sorted_deaths[start + i] = (WoMoment)scratch[i].key;
}

WoLargest *wo_largest_new(const WoTimeline *timeline, const WoIndexVector *members)
{
  WoLargest *self = g_new0(WoLargest, 1);
  self->count = members != NULL ? members->len : timeline->extents.len;
  g_autofree guint32 *orders = order_members(timeline, members, self->count);

  self->indices = wo_new_large(guint32, self->count);
  self->places = wo_new_large(guint16, self->count);
  self->births = wo_new_large(WoMoment, self->count);
  self->deaths = wo_new_large(WoMoment, self->count);
  fill_tiers(self, timeline, members, orders);

  self->sorted_deaths = wo_new_large(WoMoment, self->count);
  self->latest_deaths = g_new0(WoMoment, self->count / GROUP_SIZE + 1);
  g_autofree WoSortItem *scratch = g_new(WoSortItem, TIER_SIZE);
  for (gsize start = 0; start < self->count; start += TIER_SIZE)
    index_deaths(self, start, scratch);
  return self;
}

void wo_largest_free(WoLargest *self)
{
  g_free(self->indices);
  g_free(self->places);
  g_free(self->births);
  g_free(self->deaths);
  g_free(self->sorted_deaths);
  g_free(self->latest_deaths);
  g_free(self);
}

/* The lowest place that leaves `wanted` of the survivors in the tier above it. */
static guint32 find_cut(const WoLargest *self, gsize start, gsize end, WoMoment first,
                        guint32 wanted)
{
  guint8 is_alive[TIER_SIZE] = {0};
  for (gsize i = start; i < end; i++)
    is_alive[self->places[i]] = self->deaths[i] > first;

  guint32 cut = 0;
  for (; wanted > 0; cut++)
    wanted -= is_alive[cut];
  return cut;
}

static void choose_survivors(const WoLargest *self, gsize start, gsize end, WoMoment first,
                             guint32 cut, guint64 *chosen)
{
  for (gsize group = start; group < end; group += GROUP_SIZE) {
    if (self->latest_deaths[group / GROUP_SIZE] <= first)
      continue;
    for (gsize i = group; i < MIN(group + GROUP_SIZE, end); i++) {
      if (self->deaths[i] > first && self->places[i] < cut)
        chosen[self->indices[i] / 64] |= (guint64)1 << self->indices[i] % 64;
    }
  }
}

/* In the tier that begins at `start`. */
static guint32 count_up_to(const WoLargest *self, const WoMoment *sorted, gsize start,
                           WoMoment moment)
{
  return (guint32)wo_count_at_most(sorted + start, MIN(TIER_SIZE, self->count - start), moment);
}

guint32 wo_largest_count(const WoLargest *self, WoMoment first, WoMoment last)
{
  guint32 n_alive = 0;
  for (gsize start = 0; start < self->count; start += TIER_SIZE)
    n_alive += count_up_to(self, self->births, start, last) -
               count_up_to(self, self->sorted_deaths, start, first);
  return n_alive;
}

void wo_largest_choose(const WoLargest *self, WoMoment first, WoMoment last, guint32 limit,
                       guint64 *chosen)
{
  for (gsize start = 0; start < self->count && limit > 0; start += TIER_SIZE) {
    guint32 n_born = count_up_to(self, self->births, start, last);
    guint32 n_alive = n_born - count_up_to(self, self->sorted_deaths, start, first);
    guint32 cut =
        n_alive <= limit ? TIER_SIZE : find_cut(self, start, start + n_born, first, limit);
    if (n_alive > 0)
      choose_survivors(self, start, start + n_born, first, cut, chosen);
    limit -= MIN(n_alive, limit);
  }
}
