#include "diagnose/wo-leak-evidence.h"

#include "base/wo-sort.h"

/* Longer runs are sampled, so that the cost for each site is bounded. */
#define MAX_CHECKPOINTS 1024
/* A block is long-lived if it lasts for one part in so many of the run's steps, and this many. */
#define LONG_LIFE_PARTS 256
#define MIN_LONG_LIFE_STEPS 3

static void choose_checkpoints(WoLeakEvidence *self)
{
  gsize last = self->bounds.len - 1;
  self->stride = (guint32)(last / MAX_CHECKPOINTS + 1);
  for (gsize i = last % self->stride; i <= last; i += self->stride)
    wo_vector_push(&self->checkpoints, self->bounds.data[i]);
}

guint32 wo_leak_evidence_checkpoint_from(const WoLeakEvidence *self, WoMoment moment)
{
  return moment == 0
             ? 0
             : (guint32)wo_count_at_most(self->checkpoints.data, self->checkpoints.len, moment - 1);
}

static void collect_survivors(WoLeakEvidence *self)
{
  const WoTimeline *timeline = self->extents;
  const WoExtentRow *rows = timeline->extents.data;
  const WoPattern *patterns = timeline->patterns.list.data;
  guint32 index = 0;
  for (gsize i = 0; i < self->checkpoints.len; i++) {
    WoMoment moment = self->checkpoints.data[i];
    gint64 allocated = 0;
    for (guint32 end = wo_timeline_count_born(timeline, moment); index < end; index++) {
      wo_prefetch_ahead(&rows[index]);
      allocated += patterns[rows[index].pattern].size;
      if (G_UNLIKELY(rows[index].release > moment))
        wo_vector_push(&self->survivors[self->sites->of_allocation[index]], index);
    }
    self->allocated[i] = allocated;
  }
}

static void collect_older_freed(WoLeakEvidence *self)
{
  guint32 n_older = self->sites->device->n_older;
  g_autofree WoSortItem *items = wo_new_large(WoSortItem, n_older);
  gsize count = 0;
  for (guint32 i = 0; i < n_older; i++) {
    WoExtent extent = wo_timeline_get(self->extents, i);
    if (extent.stack <= WO_STACK_EMPTY && extent.release > self->checkpoints.data[1] &&
        extent.release <= *wo_vector_last(&self->checkpoints))
      items[count++] = (WoSortItem){(guint64)extent.size, i};
  }
  wo_sort_items(items, count);
  for (gsize i = 0; i < count; i++)
    wo_vector_push(&self->older_freed, items[i].index);
}

gsize wo_leak_evidence_count_older_freed(const WoLeakEvidence *self, gint64 size)
{
  gsize low = 0;
  gsize high = self->older_freed.len;
  while (low < high) {
    gsize middle = low + (high - low) / 2;
    if (wo_timeline_get(self->extents, self->older_freed.data[middle]).size <= size)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

void wo_leak_evidence_measure_site(const WoLeakEvidence *self, WoSiteId site, gint64 *blocks,
                                   gint64 *bytes)
{
  const WoIndexVector *survivors = &self->survivors[site];
  for (gsize i = 0; i < survivors->len; i++) {
    WoExtent extent = wo_timeline_get(self->extents, survivors->data[i]);
    guint32 from = wo_leak_evidence_checkpoint_from(self, extent.birth);
    guint32 until = wo_leak_evidence_checkpoint_from(self, extent.release);
    blocks[from]++;
    blocks[until]--;
    bytes[from] += extent.size;
    bytes[until] -= extent.size;
  }
  for (gsize i = 1; i < self->checkpoints.len; i++) {
    blocks[i] += blocks[i - 1];
    bytes[i] += bytes[i - 1];
  }
}

static void choose_bounds(WoLeakEvidence *self, const WoSteps *steps, gsize first, gsize end)
{
  /* A step is also over if the next one fails at its first request. */
  gboolean ends_job = self->ends_in_oom && self->moment == self->last_birth;
  WoMoment until = ends_job ? *wo_vector_last(&self->sites->device->ooms) : self->moment;
  for (gsize i = first; i <= end && i < steps->starts.len && steps->starts.data[i] <= until; i++)
    wo_vector_push(&self->bounds, steps->starts.data[i]);
  if (self->bounds.len > 0 && end == steps->starts.len && steps->last_is_whole &&
      self->bounds.len == end - first && self->moment >= self->last_birth)
    wo_vector_push(&self->bounds, steps->end);
}

gboolean wo_leak_evidence_collect(WoLeakEvidence *self, const WoSteps *steps, gsize first,
                                  gsize end)
{
  choose_bounds(self, steps, first, end);
  if (self->bounds.len <= 2)
    return FALSE;
  choose_checkpoints(self);
  self->survivors = g_new0(WoIndexVector, self->sites->sites.len);
  self->allocated = g_new0(gint64, self->checkpoints.len);
  collect_survivors(self);
  collect_older_freed(self);
  return TRUE;
}

void wo_leak_evidence_clear(WoLeakEvidence *self)
{
  for (gsize i = 0; self->survivors != NULL && i < self->sites->sites.len; i++)
    wo_vector_clear(&self->survivors[i]);
  g_clear_pointer(&self->survivors, g_free);
  g_clear_pointer(&self->allocated, g_free);
  wo_vector_clear(&self->bounds);
  wo_vector_clear(&self->checkpoints);
  wo_vector_clear(&self->older_freed);
}

static gsize count_begun(const WoSteps *steps, WoMoment moment)
{
  return wo_count_at_most(steps->starts.data, steps->starts.len, moment);
}

static gboolean ends_a_long_life(const WoExtent *extent, const WoSteps *steps, WoMoment moment)
{
  return extent->release <= moment &&
         count_begun(steps, extent->release) - count_begun(steps, extent->birth) >=
             MAX(steps->starts.len / LONG_LIFE_PARTS, MIN_LONG_LIFE_STEPS);
}

static void measure_first_half(WoLongLivedFrees *frees, const WoSites *sites, const WoSteps *steps,
                               WoMoment moment)
{
  const WoDevice *device = sites->device;
  WoMoment middle = MIN(steps->starts.data[steps->starts.len / 2], device->thinned_until);
  g_autofree gint64 *levels = g_new0(gint64, sites->sites.len);
  for (WoMoment now = 1; now <= middle; now++) {
    guint32 index = device->events.data[now - 1].allocation;
    if (index == WO_NONE || index < device->n_older)
      continue;
    WoExtent extent = wo_device_get_allocation(device, index);
    WoSiteId site = sites->of_allocation[index];
    if (ends_a_long_life(&extent, steps, moment))
      levels[site] += (extent.birth == now) - (extent.release == now);
    frees[site].n_given_back = MAX(frees[site].n_given_back, levels[site]);
  }
}

static void measure_whole_steps(WoLongLivedFrees *frees, const WoSites *sites, const WoSteps *steps,
                                WoMoment moment)
{
  gsize n_begun = count_begun(steps, moment);
  if (n_begun <= steps->first_whole)
    return;
  WoMoment first = steps->starts.data[steps->first_whole];
  WoMoment last = steps->starts.data[n_begun - 1];
  const WoTimeline *allocations = &sites->device->allocations;
  g_auto(WoIndexVector) alive = {0};
  wo_timeline_list_alive(allocations, first, first, &alive);
  for (gsize i = 0; i < alive.len; i++) {
    WoExtent extent = wo_timeline_get(allocations, alive.data[i]);
    WoLongLivedFrees *of_site = &frees[sites->of_allocation[alive.data[i]]];
    gboolean was_held = first < extent.release;
    of_site->recent_growth -= was_held;
    of_site->recent_evictions += was_held && ends_a_long_life(&extent, steps, last);
  }

  alive.len = 0;
  wo_timeline_list_alive(allocations, last, last, &alive);
  for (gsize i = 0; i < alive.len; i++) {
    if (last < allocations->extents.data[alive.data[i]].release)
      frees[sites->of_allocation[alive.data[i]]].recent_growth++;
  }
}

WoLongLivedFrees *wo_long_lived_frees_measure(const WoSites *sites, const WoSteps *steps,
                                              WoMoment moment)
{
  WoLongLivedFrees *frees = g_new0(WoLongLivedFrees, sites->sites.len);
  if (steps->first_whole > 0) {
    measure_first_half(frees, sites, steps, moment);
    measure_whole_steps(frees, sites, steps, moment);
  }
  return frees;
}
