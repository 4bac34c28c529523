#include "diagnose/wo-recommended-setting.h"

/* The last step may be cut short, so it takes this many to be sure of a whole one. */
#define STEPS_FOR_PEAK 2

/* Under a leak, or with little idle memory, a setting would only put the failure off. */
static gboolean could_have_fitted(const WoDevice *device, const WoOom *oom, WoCauseKind cause)
{
  gint64 in_use = wo_series_at(&device->allocations.total, oom->event) - oom->pending;
  gint64 capacity = wo_oom_capacity(oom);
  if (cause == WO_CAUSE_LEAK || cause == WO_CAUSE_UNKNOWN || oom->request == 0 ||
      in_use + oom->request > capacity)
    return FALSE;
  return cause == WO_CAUSE_FRAGMENTATION ||
         oom->reserved - in_use >= wo_saving_worth_a_change(capacity);
}

/* The reserve at the start of a trace was sized by an earlier peak, which a part of a step may
 * never come near. */
static gboolean shows_usual_peak(const WoAnalysis *analysis)
{
  const WoDevice *device = analysis->device;
  const WoIndexVector *starts = &analysis->facts.steps.starts;
  if (!device->starts_mid_run && device->thinned_until == 0)
    return TRUE;
  return starts->len >= STEPS_FOR_PEAK &&
         starts->data[starts->len - STEPS_FOR_PEAK] >= device->thinned_until;
}

gboolean wo_recommendation_is_possible(const WoAnalysis *analysis)
{
  const WoDevice *device = analysis->device;
  if (!wo_whatif_can_replay(device))
    return FALSE;
  if (analysis->main_oom != WO_NONE)
    return could_have_fitted(device, &analysis->ooms.data[analysis->main_oom],
                             analysis->causes[analysis->main_oom].kind);
  gint64 peak = device->figures.peak_reserved;
  return shows_usual_peak(analysis) &&
         peak - device->figures.peak_requested >= wo_saving_worth_a_change(peak);
}

/* Gives up on a candidate as soon as it is no better than the best so far. */
static WoRecommendation *find_lowest_peak(const WoWhatIf *whatif, const GArray *confs)
{
  WoRecommendation best = {0};
  gint64 baseline = wo_whatif_baseline(whatif);
  gint64 highest_useful = baseline - wo_whatif_least_saving(whatif);
  for (guint i = 0; i < confs->len && highest_useful > 0; i++) {
    WoReplayPlan plan = wo_whatif_plan(whatif, &g_array_index(confs, WoAllocConf, i));
    plan.give_up_above = highest_useful;
    WoTrial trial = wo_whatif_carry_out(whatif, &plan, NULL);
    if (trial.outcome.peak_reserved > highest_useful || !wo_whatif_helps(whatif, &trial))
      continue;
    best = (WoRecommendation){trial.conf, .saving = baseline - wo_trial_highest_peak(&trial)};
    highest_useful = wo_trial_highest_peak(&trial) - 1;
  }
  return best.saving > 0 ? g_memdup2(&best, sizeof best) : NULL;
}

static gint64 find_need(const WoWhatIf *whatif, const WoAllocConf *conf)
{
  WoReplayPlan plan = wo_whatif_plan(whatif, conf);
  return wo_replay_find_least_capacity(whatif->input, &plan, 0);
}

static gboolean fits_in(const WoWhatIf *whatif, const WoAllocConf *conf, gint64 capacity)
{
  WoReplayPlan plan = wo_whatif_plan(whatif, conf);
  plan.capacity = capacity;
  WoOutcome outcome = wo_replay(whatif->input, &plan, NULL);
  return wo_outcome_fits(&outcome);
}

/* Of the settings that get past the request, the one that leaves most room for what follows it. */
static WoRecommendation *find_rescue(const WoWhatIf *whatif, const GArray *confs)
{
  WoRecommendation best = {0};
  gint64 least_need = 0;
  for (guint i = 0; i < confs->len; i++) {
    const WoAllocConf *conf = &g_array_index(confs, WoAllocConf, i);
    if (best.avoids_oom && !fits_in(whatif, conf, MIN(least_need - 1, whatif->capacity.bytes)))
      continue;
    WoTrial trial = wo_whatif_try(whatif, conf, NULL);
    if (!wo_whatif_helps(whatif, &trial))
      continue;
    best = (WoRecommendation){trial.conf, .avoids_oom = TRUE};
    least_need = find_need(whatif, conf);
  }
  if (!best.avoids_oom)
    return NULL;
  best.saving = MAX(find_need(whatif, &whatif->own.conf) - least_need, 0);
  return g_memdup2(&best, sizeof best);
}

/* Where the memory was really in use, a little more room only moves the failure to a later line. */
static gboolean is_near_miss(const WoRecommendation *self, const WoAnalysis *analysis)
{
  const WoOom *oom = &analysis->ooms.data[analysis->main_oom];
  return analysis->causes[analysis->main_oom].kind != WO_CAUSE_FRAGMENTATION &&
         self->saving < wo_saving_worth_a_change(wo_oom_capacity(oom));
}

WoRecommendation *wo_recommendation_find(const WoAnalysis *analysis, const WoWhatIf *whatif)
{
  /* A replay that does not repeat what happened says nothing about how to change it. */
  gboolean ran_out = analysis->ooms.len > 0;
  if (ran_out == wo_outcome_fits(&whatif->own.outcome))
    return NULL;

  g_autoptr(GArray) confs = wo_whatif_list_candidates(whatif);
  g_autofree WoRecommendation *self =
      ran_out ? find_rescue(whatif, confs) : find_lowest_peak(whatif, confs);
  if (self == NULL || (ran_out && is_near_miss(self, analysis)))
    return NULL;
  self->is_estimate = wo_whatif_is_estimate(whatif);
  self->baseline = wo_whatif_baseline(whatif);
  return g_steal_pointer(&self);
}
