#include "diagnose/wo-analysis.h"

#include "base/wo-parallel.h"
#include "diagnose/wo-leak-detector.h"
#include "diagnose/wo-leak-holders.h"
#include "model/wo-snapshot.h"

#define STEPS_TO_SEE_A_LEAK 4
/* Fewer older blocks of a leak's size than so many steps add may well be a batch or weights. */
#define MIN_LOOKALIKE_STEPS 3
/* A forecast starts from the peak of so many steps, since the last may be cut short. */
#define RECENT_STEPS 2

/* An upper bound, since it takes every free byte to be usable. */
static gint64 count_steps_until_oom(const WoAnalysis *self)
{
  /* Whatever the cause, a job that has died of it has no steps left. */
  if (wo_device_ends_in_oom(self->device) || wo_device_ends_in_missing_oom(self->device))
    return 0;
  if (self->capacity == 0)
    return -1;

  gint64 rate = 0;
  for (gsize i = 0; i < self->leaks.len; i++)
    rate += self->leaks.data[i].footprint_per_step;
  const WoIndexVector *starts = &self->facts.steps.starts;
  WoMoment recently =
      starts->len > 0 ? starts->data[starts->len - MIN(starts->len, RECENT_STEPS)] : 0;
  gint64 peak = wo_series_extremes(&self->device->allocated, recently, WO_NEVER).high;
  return MAX(self->capacity - peak, 0) / MAX(rate, 1);
}

/* Blocks from before the recording have no stack, but a leak's usually have one size. */
static void add_older_lookalikes(const WoDevice *device, WoLeak *leak)
{
  const WoTimeline *extents = &device->allocations;
  WoExtent latest = wo_timeline_get(extents, *wo_vector_last(&leak->allocations));
  gint64 bytes = 0;
  for (guint32 i = 0; i < device->n_older; i++) {
    if (wo_timeline_get(extents, i).stack <= WO_STACK_EMPTY &&
        wo_timeline_get(extents, i).size == latest.size &&
        wo_timeline_get(extents, i).release > leak->moment)
      bytes += wo_timeline_get(extents, i).size;
  }
  if (bytes > MIN_LOOKALIKE_STEPS * leak->bytes_per_step)
    leak->older_bytes = bytes;
}

static void complete_leaks(WoAnalysis *self)
{
  if (self->leaks.len == 0)
    return;
  gint64 steps_until_oom = count_steps_until_oom(self);
  for (gsize i = 0; i < self->leaks.len; i++)
    self->leaks.data[i].steps_until_oom = steps_until_oom;
  /* Only for the largest leak: each would take a pass over the older blocks. */
  if (self->leaks.data[0].allocations.len > 0)
    add_older_lookalikes(self->device, &self->leaks.data[0]);
}

const WoRankedHolder *wo_analysis_find_holder_in_the_way(const WoAnalysis *self, const WoOom *oom)
{
  const WoHolderRanking *ranking = &self->holders;
  if (ranking->holders.len == 0 || ranking->search->reason != WO_SEARCH_AT_OOM)
    return NULL;
  gsize n_before = wo_ooms_first_from(self->device, ranking->search->moment);
  const WoRankedHolder *first = &ranking->holders.data[0];
  /* A limit lies somewhere between what was reserved and what was asked to be. */
  gint64 shortfall =
      oom->is_limited ? oom->request / 2 : oom->allocated + oom->request - wo_oom_capacity(oom);
  const WoHolder *holder = first->holder;
  gboolean is_sole = wo_holder_shares_only_with_ipython(holder, self->device->symbols);
  gint64 freeable = is_sole ? holder->bytes : holder->retained_bytes;
  gboolean is_in_the_way = first->rank <= WO_HOLDER_RANK_KEPT && wo_holder_can_let_go(holder) &&
                           freeable >= MAX(shortfall, holder->bytes / 2);
  return is_in_the_way && n_before > 0 && oom == &self->ooms.data[n_before - 1] ? first : NULL;
}

WoForecaster *wo_analysis_make_forecaster(const WoAnalysis *analysis, const WoWhatIf *whatif)
{
  WoForecaster *forecaster = wo_forecaster_new(&analysis->facts, whatif);
  if (analysis->main_oom == WO_NONE)
    return forecaster;
  const WoRankedHolder *holder =
      wo_analysis_find_holder_in_the_way(analysis, &analysis->ooms.data[analysis->main_oom]);
  forecaster->has_fatal_leak = analysis->causes[analysis->main_oom].kind == WO_CAUSE_LEAK ||
                               (holder != NULL && holder->rank <= WO_HOLDER_RANK_MISTAKE);
  return forecaster;
}

gboolean wo_analysis_has_enough_steps(const WoAnalysis *self)
{
  return self->facts.steps.starts.len >= STEPS_TO_SEE_A_LEAK;
}

static gint64 find_capacity(const WoAnalysis *self)
{
  const WoOom *oom = self->ooms.len > 0 ? wo_vector_last(&self->ooms) : NULL;
  gint64 capacity = oom != NULL && !oom->is_limited ? wo_oom_capacity(oom) : 0;
  /* What crowded the device at an OOM that the job survived may be gone. */
  gboolean is_outdated = oom != NULL && oom->was_survived && self->device->samples.len > 0;
  return capacity == 0 || is_outdated ? (gint64)wo_device_get_sampled_capacity(self->device)
                                      : capacity;
}

static void complete_facts(gpointer facts)
{
  wo_facts_complete(facts);
}

static void find_ooms_and_leaks(gpointer data)
{
  WoAnalysis *self = data;
  wo_ooms_measure(&self->ooms, self->device);
  wo_leaks_find(&self->leaks, &self->leak_exemptions, self->facts.sites, &self->facts.steps);
}

WoAnalysis *wo_analysis_new_with_capacity(const WoDevice *device, const WoFrameRules *rules,
                                          gint64 capacity)
{
  WoAnalysis *self = g_new0(WoAnalysis, 1);
  self->device = device;
  wo_facts_begin(&self->facts, device, rules);
  wo_run_both(device->events.len, complete_facts, &self->facts, find_ooms_and_leaks, self);
  self->main_oom = wo_ooms_choose_main(&self->ooms);
  self->capacity = capacity != 0 ? capacity : find_capacity(self);

  gint64 headroom = MAX(self->capacity - device->figures.peak_allocated, 0);
  wo_leaks_consult_holders(&self->leaks, &self->leak_exemptions, device,
                           self->capacity > 0 ? headroom : -1);
  self->causes = wo_causes_find(&self->ooms, device, &self->facts.steps, &self->leaks);
  complete_leaks(self);
  wo_holder_ranking_init(&self->holders, &self->facts,
                         wo_holder_search_choose(device, &self->leaks), &self->leaks);
  return self;
}

WoAnalysis *wo_analysis_new(const WoDevice *device, const WoFrameRules *rules)
{
  return wo_analysis_new_with_capacity(device, rules, 0);
}

void wo_analysis_free(WoAnalysis *self)
{
  wo_facts_clear(&self->facts);
  wo_leaks_clear(&self->leaks);
  wo_vector_clear(&self->leak_exemptions);
  wo_holder_ranking_clear(&self->holders);
  wo_vector_clear(&self->ooms);
  g_free(self->causes);
  g_free(self);
}
