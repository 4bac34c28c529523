/* Counts each site's live blocks at the step boundaries. Counts, unlike bytes, do not move with
 * the batch size, so a leak of four bytes shows beside gigabytes of varying activations. */
#include "diagnose/wo-leaks.h"

#include "base/wo-sort.h"
#include "diagnose/wo-growth.h"
#include "diagnose/wo-leak-size.h"
#include "diagnose/wo-leak-evidence.h"

/* Longer runs are sampled, so that the cost for each site is bounded. */
#define MAX_CHECKPOINTS 1024
/* A trace with at most so many checkpoints leans on the blocks from before it, */
#define FEW_CHECKPOINTS 4
/* if they amount to the growth of this many steps. */
#define MIN_INHERITED_STEPS 4
/* Two steps' growth is enough before an OOM, if it is this share of the memory in use. */
#define MIN_SUDDEN_SHARE 0.3

static void choose_checkpoints(WoSurvey *self)
{
  gsize last = self->bounds.len - 1;
  self->stride = (guint32)(last / MAX_CHECKPOINTS + 1);
  for (gsize i = last % self->stride; i <= last; i += self->stride)
    wo_vector_push(&self->checkpoints, self->bounds.data[i]);
}

/* The first checkpoint at or after the moment. */
static guint32 checkpoint_from(const WoSurvey *self, WoMoment moment)
{
  return moment == 0
             ? 0
             : (guint32)wo_count_at_most(self->checkpoints.data, self->checkpoints.len, moment - 1);
}

static void collect_members(WoSurvey *self)
{
  const WoTimeline *timeline = &self->sites->device->allocations;
  guint32 index = 0;
  for (gsize i = 0; i < self->checkpoints.len; i++) {
    WoMoment moment = self->checkpoints.data[i];
    for (guint32 end = wo_timeline_count_born(timeline, moment); index < end; index++) {
      self->traffic[i] += self->extents[index].size;
      if (self->extents[index].release > moment)
        wo_vector_push(&self->members[self->sites->of_allocation[index]], index);
    }
  }
}

static void collect_evicted(WoSurvey *self)
{
  guint32 n_older = self->sites->device->n_older;
  g_autofree WoSortItem *items = wo_new_large(WoSortItem, n_older);
  gsize count = 0;
  for (guint32 i = 0; i < n_older; i++) {
    const WoExtent *extent = &self->extents[i];
    if (extent->stack <= WO_STACK_EMPTY && extent->release > self->checkpoints.data[1] &&
        extent->release <= *wo_vector_last(&self->checkpoints))
      items[count++] = (WoSortItem){(guint64)extent->size, i};
  }
  wo_sort_items(items, count);
  for (gsize i = 0; i < count; i++)
    wo_vector_push(&self->evicted, items[i].index);
}

static gsize count_evicted_up_to(const WoSurvey *self, gint64 size)
{
  gsize low = 0;
  gsize high = self->evicted.len;
  while (low < high) {
    gsize middle = low + (high - low) / 2;
    if (self->extents[self->evicted.data[middle]].size <= size)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

/* A queue that fills before or during a wrapped trace seems only to grow, since the entries that it
 * drops have lost their stacks. They still have their sizes, so they can be counted back in. */
static gboolean replaces_older_blocks(const WoSurvey *self, const WoLeakSample *sample,
                                      const gint64 *blocks, gint64 growth)
{
  gsize first = count_evicted_up_to(self, sample->smallest - 1);
  gsize end = count_evicted_up_to(self, sample->largest);
  if (2 * (gint64)(end - first) >= growth)
    return TRUE;
  if (end - first < 2 || !self->sites->device->has_stacks)
    return FALSE;

  guint32 count = (guint32)self->checkpoints.len;
  g_autofree gint64 *levels = g_new0(gint64, count + 1);
  for (gsize i = first; i < end; i++)
    levels[checkpoint_from(self, self->extents[self->evicted.data[i]].release)]++;
  gint64 n_waiting = (gint64)(end - first);
  for (guint32 i = 0; i < count; i++) {
    n_waiting -= levels[i];
    levels[i] = blocks[i] + n_waiting;
  }
  guint32 start = 0;
  return !wo_growth_is_lasting(levels, count, &start);
}

/* The number of the site's live blocks, and their bytes, at each checkpoint. */
static void measure_levels(const WoSurvey *self, WoSiteId site, gint64 *blocks, gint64 *bytes)
{
  const WoIndexVector *members = &self->members[site];
  for (gsize i = 0; i < members->len; i++) {
    const WoExtent *extent = &self->extents[members->data[i]];
    guint32 from = checkpoint_from(self, extent->birth);
    guint32 until = checkpoint_from(self, extent->release);
    blocks[from]++;
    blocks[until]--;
    bytes[from] += extent->size;
    bytes[until] -= extent->size;
  }
  for (gsize i = 1; i < self->checkpoints.len; i++) {
    blocks[i] += blocks[i - 1];
    bytes[i] += bytes[i - 1];
  }
}

static gboolean judge_pile(const WoSurvey *self, const gint64 *blocks, const gint64 *bytes,
                           WoLeak *leak)
{
  guint32 last = (guint32)self->checkpoints.len - 1;
  guint32 start = 0;
  if (!wo_growth_is_lasting(blocks, last + 1, &start))
    return FALSE;

  leak->n_steps = (last - start) * self->stride;
  gsize n_earlier = self->bounds.len - 1 - leak->n_steps;
  WoLeakSample sample = {self->extents, &self->members[leak->site], self->bounds.data + n_earlier};
  guint32 from = MAX(start, 1);
  sample.net_bytes_per_step =
      (bytes[last] - bytes[from]) / MAX((gint64)(last - from) * self->stride, 1);
  if (!wo_turnover_explains(&self->turnovers[leak->site], blocks[last] - blocks[from]) &&
      wo_leak_measure(leak, &sample) &&
      !replaces_older_blocks(self, &sample, blocks, blocks[last] - blocks[from]) &&
      !wo_survey_explains_pile(self, leak))
    return TRUE;
  leak->allocations.len = 0;
  leak->bytes = 0;
  return FALSE;
}

/* Whether every block is still held, and no older one made way for the latest in the last step. */
static gboolean only_adds(const WoSurvey *self, const WoIndexVector *members)
{
  for (gsize i = 0; i < members->len; i++) {
    if (self->extents[members->data[i]].release <= self->horizon)
      return FALSE;
  }
  gint64 size = self->extents[*wo_vector_last(members)].size;
  WoMoment last_start = self->checkpoints.data[self->checkpoints.len - 2];
  gsize end = count_evicted_up_to(self, size);
  for (gsize i = count_evicted_up_to(self, size - 1); i < end; i++) {
    if (self->extents[self->evicted.data[i]].release > last_start)
      return FALSE;
  }
  return TRUE;
}

/* The pile is the site's members from `first` on, and grows as it did in the last step. */
static void take_members(const WoSurvey *self, gsize first, WoLeak *leak)
{
  const WoIndexVector *members = &self->members[leak->site];
  WoMoment last_start = self->checkpoints.data[self->checkpoints.len - 2];
  for (gsize i = first; i < members->len; i++) {
    const WoExtent *extent = &self->extents[members->data[i]];
    wo_vector_push(&leak->allocations, members->data[i]);
    leak->bytes += extent->size;
    if (extent->birth > last_start) {
      leak->bytes_per_step += extent->size;
      leak->footprint_per_step += extent->footprint;
    }
  }
  leak->bytes_per_step = MAX(leak->bytes_per_step, 1);
}

/* A ring may hold only two or three steps of a large model, but the final state still lists what
 * the earlier ones left behind, with its stacks. */
static gboolean judge_inherited_pile(const WoSurvey *self, const gint64 *blocks,
                                     const gint64 *bytes, WoLeak *leak)
{
  guint32 last = (guint32)self->checkpoints.len - 1;
  const WoIndexVector *members = &self->members[leak->site];
  gint64 rise = blocks[last] - blocks[last - 1];
  if (last >= FEW_CHECKPOINTS || rise <= 0 || blocks[last] - blocks[1] != rise * (last - 1))
    return FALSE;

  WoStackId stack = self->extents[*wo_vector_last(members)].stack;
  gint64 n_inherited = 0;
  for (gsize i = 0; i < members->len && self->extents[members->data[i]].birth == 0; i++)
    n_inherited += self->extents[members->data[i]].stack > WO_STACK_EMPTY;
  if (stack <= WO_STACK_EMPTY || n_inherited < MIN_INHERITED_STEPS * rise ||
      !only_adds(self, members))
    return FALSE;

  take_members(self, 0, leak);
  leak->n_steps = last;
  return TRUE;
}

/* A large leak fills the device before it has risen three times. One rise is only a result that is
 * held until the next is made, so it takes two. */
static gboolean judge_sudden_pile(const WoSurvey *self, const gint64 *blocks, const gint64 *bytes,
                                  WoLeak *leak)
{
  guint32 last = (guint32)self->checkpoints.len - 1;
  gint64 rise = blocks[last] - blocks[last - 1];
  if (!self->ends_in_oom || self->stride > 1 || rise <= 0 ||
      blocks[last - 1] - blocks[last - 2] != rise)
    return FALSE;

  const WoIndexVector *members = &self->members[leak->site];
  gint64 in_use = wo_series_at(&self->sites->device->allocations.total, self->horizon);
  if ((double)(bytes[last] - bytes[last - 2]) < MIN_SUDDEN_SHARE * (double)in_use ||
      !only_adds(self, members))
    return FALSE;
  take_members(self, (gsize)blocks[last - 2], leak);
  leak->n_steps = 2;
  return TRUE;
}

static gboolean judge_site(const WoSurvey *self, WoLeak *leak)
{
  if (self->members[leak->site].len < 2)
    return FALSE;
  g_autofree gint64 *blocks = g_new0(gint64, self->checkpoints.len + 1);
  g_autofree gint64 *bytes = g_new0(gint64, self->checkpoints.len + 1);
  measure_levels(self, leak->site, blocks, bytes);
  return judge_pile(self, blocks, bytes, leak) || judge_inherited_pile(self, blocks, bytes, leak) ||
         judge_sudden_pile(self, blocks, bytes, leak) ||
         wo_survey_judge_growing_tensor(self, blocks, bytes, leak) ||
         wo_survey_judge_renewed_pile(self, blocks, bytes, leak);
}

static void judge_sites(WoSurvey *self, guint8 *is_reported, WoLeakVector *leaks)
{
  gsize n_sites = self->sites->sites.len;
  g_autofree WoIndexVector *members = g_new0(WoIndexVector, n_sites);
  g_autofree gint64 *traffic = g_new0(gint64, self->checkpoints.len);
  self->members = members;
  self->traffic = traffic;
  collect_members(self);
  collect_evicted(self);

  for (WoSiteId site = 0; site < n_sites; site++) {
    WoLeak leak = {.site = site, .moment = self->horizon, .steps_until_oom = -1};
    if (!is_reported[site] && judge_site(self, &leak)) {
      is_reported[site] = TRUE;
      wo_vector_push(leaks, leak);
    } else {
      wo_vector_clear(&leak.allocations);
    }
    wo_vector_clear(&members[site]);
  }
}

/* Looks at the steps from `first` to `end - 1`, as far as they were over by the horizon. */
static void survey_loop(WoSurvey survey, const WoSteps *steps, gsize first, gsize end,
                        guint8 *is_reported, WoLeakVector *leaks)
{
  /* A step is also over if the next one fails at its first request. */
  gboolean ends_job = survey.ends_in_oom && survey.horizon == survey.last_birth;
  WoMoment until = ends_job ? *wo_vector_last(&survey.sites->device->ooms) : survey.horizon;
  for (gsize i = first; i <= end && i < steps->starts.len && steps->starts.data[i] <= until; i++)
    wo_vector_push(&survey.bounds, steps->starts.data[i]);
  if (survey.bounds.len > 0 && end == steps->starts.len && steps->last_is_whole &&
      survey.bounds.len == end - first && survey.horizon >= survey.last_birth)
    wo_vector_push(&survey.bounds, steps->end);

  if (survey.bounds.len > 2) {
    choose_checkpoints(&survey);
    judge_sites(&survey, is_reported, leaks);
  }
  wo_vector_clear(&survey.bounds);
  wo_vector_clear(&survey.checkpoints);
  wo_vector_clear(&survey.evicted);
}

/* What is freed after the last real work was freed by the job's ending, which acquits no one. An
 * OOM that the job survived may have been met by dropping the very leak that caused it. */
static void list_horizons(const WoDevice *device, WoIndexVector *horizons)
{
  WoMoment last_birth = device->allocations.extents.data[device->n_before_clean_up - 1].birth;
  wo_vector_push(horizons, last_birth);
  gsize n_survived = wo_count_at_most(device->ooms.data, device->ooms.len, last_birth);
  if (n_survived > 0)
    wo_vector_push(horizons, device->ooms.data[n_survived - 1]);
  if (n_survived > 1)
    wo_vector_push(horizons, device->ooms.data[0]);
}

static int compare_largest_first(gconstpointer a, gconstpointer b, gpointer unused)
{
  return WO_COMPARE(((const WoLeak *)b)->bytes_per_step, ((const WoLeak *)a)->bytes_per_step);
}

void wo_leaks_find(WoLeakVector *leaks, const WoSites *sites, const WoSteps *steps)
{
  const WoDevice *device = sites->device;
  if (device->n_before_clean_up == 0)
    return;

  g_auto(WoIndexVector) horizons = {0};
  list_horizons(device, &horizons);
  g_autofree guint8 *is_reported = g_new0(guint8, sites->sites.len);
  for (gsize i = 0; i < horizons.len; i++) {
    WoSurvey survey = {sites, device->allocations.extents.data, horizons.data[i], horizons.data[0]};
    survey.ends_in_oom = device->ooms.len > 0 && *wo_vector_last(&device->ooms) >= survey.horizon;
    g_autofree WoTurnover *turnovers = wo_turnovers_measure(sites, steps, survey.horizon);
    survey.turnovers = turnovers;
    survey_loop(survey, steps, 0, steps->second_loop, is_reported, leaks);
    /* Some leaks show only where every allocation is known. */
    if (steps->first_whole > 0)
      survey_loop(survey, steps, steps->first_whole, steps->second_loop, is_reported, leaks);
    survey.is_second_loop = TRUE;
    survey_loop(survey, steps, steps->second_loop, steps->starts.len, is_reported, leaks);
  }
  wo_survey_find_hoard(sites, is_reported, leaks);
  g_qsort_with_data(leaks->data, (int)leaks->len, sizeof(WoLeak), compare_largest_first, NULL);
}

void wo_leaks_clear(WoLeakVector *leaks)
{
  for (gsize i = 0; i < leaks->len; i++)
    wo_vector_clear(&leaks->data[i].allocations);
  wo_vector_clear(leaks);
}
