#include "predict/wo-whatif.h"

#include "base/wo-sort.h"
#include "query/wo-ooms.h"

/* An allocator is not the modelled one if the self-check places under one allocation in so many. */
#define FOREIGN_RATIO 10
#define MIN_ALLOCATIONS_TO_JUDGE 50

/* The sample is the latest, and others may have taken memory since the job's peak. */
static WoCapacity capacity_without_oom(const WoDevice *device)
{
  gint64 sampled = (gint64)MIN(wo_device_get_sampled_capacity(device), (guint64)WO_MAX_BYTES);
  if (sampled == 0)
    return (WoCapacity){WO_UNLIMITED, WO_CAPACITY_UNLIMITED};
  return (WoCapacity){MAX(sampled, device->figures.peak_reserved), WO_CAPACITY_SAMPLED};
}

WoCapacity wo_capacity_recorded(const WoDevice *device)
{
  if (device->ooms.len == 0)
    return capacity_without_oom(device);

  WoOomVector ooms = {0};
  wo_ooms_measure(&ooms, device);
  const WoOom *oom = &ooms.data[wo_ooms_choose_main(&ooms)];
  WoCapacity capacity = {wo_oom_capacity(oom),
                         oom->is_limited ? WO_CAPACITY_LIMIT : WO_CAPACITY_OOM};
  wo_vector_clear(&ooms);
  return capacity;
}

WoObstacle wo_whatif_find_obstacle(const WoDevice *device)
{
  if (device->kind != WO_DEVICE_GPU || device->is_uncached)
    return WO_OBSTACLE_NO_CACHING_ALLOCATOR;
  if (device->is_profiled)
    return WO_OBSTACLE_PROFILER_TRACE;
  if (device->figures.n_allocations == 0 && device->ooms.len == 0)
    return WO_OBSTACLE_NO_TRACE;
  return WO_OBSTACLE_NONE;
}

WoReplayPlan wo_whatif_plan(const WoWhatIf *self, const WoAllocConf *conf)
{
  return (WoReplayPlan){
      .conf = *conf,
      .capacity = self->capacity.bytes,
      .is_limit = self->capacity.source == WO_CAPACITY_LIMIT,
      .ties_by_age = self->ties_by_age,
      .cancellable = self->cancellable,
  };
}

/* An arena has one expandable segment, so that there is no tie for addresses to break. */
static gboolean depends_on_order(const WoWhatIf *self, const WoAllocConf *conf)
{
  return !self->ties_by_age && !conf->settings.expandable_segments;
}

WoTrial wo_whatif_carry_out(const WoWhatIf *self, const WoReplayPlan *plan, WoSeries *reserved)
{
  WoOutcome outcome = wo_replay(self->input, plan, reserved);
  WoTrial trial = {plan->conf, outcome, outcome, -1, -1};
  trial.conf.other_pairs = self->input->conf.other_pairs;
  gboolean has_made_up_addresses = outcome.match.departure != WO_NONE;
  gboolean gave_up = plan->give_up_above > 0 && outcome.peak_reserved > plan->give_up_above;
  if (has_made_up_addresses && !gave_up && depends_on_order(self, &plan->conf)) {
    WoReplayPlan reversed = *plan;
    reversed.order = WO_ORDER_OPPOSITE;
    trial.opposite = wo_replay(self->input, &reversed, NULL);
  }
  return trial;
}

WoTrial wo_whatif_try(const WoWhatIf *self, const WoAllocConf *conf, WoSeries *reserved)
{
  WoReplayPlan plan = wo_whatif_plan(self, conf);
  return wo_whatif_carry_out(self, &plan, reserved);
}

void wo_whatif_find_least_capacity(const WoWhatIf *self, WoTrial *trial)
{
  WoReplayPlan plan = wo_whatif_plan(self, &trial->conf);
  trial->least_capacity = wo_replay_find_least_capacity(self->input, &plan, 0);
  trial->opposite_capacity = trial->least_capacity;
  plan.order = WO_ORDER_OPPOSITE;
  if (trial->least_capacity >= 0 && depends_on_order(self, &trial->conf))
    trial->opposite_capacity =
        wo_replay_find_least_capacity(self->input, &plan, trial->least_capacity);
}

/* A check that the driver never refused, and that never needed a made-up address, is that replay.
 */
static gboolean is_same_as_check(const WoWhatIf *self)
{
  return self->check.match.departure == WO_NONE && self->check.n_retries == 0 &&
         self->check.peak_reserved <= self->capacity.bytes &&
         self->capacity.source != WO_CAPACITY_LIMIT;
}

/* No file names its version of PyTorch, so the self-check settles how ties are broken. Up to
 * 2.11 the lowest address wins, and in 2.16 the oldest segment. The first guess is by a setting
 * that only newer versions state. */
static void run_check(WoWhatIf *self)
{
  self->ties_by_age = wo_settings_lookup(self->device->settings, "max_round_threshold") != NULL;
  WoReplayPlan plan = wo_whatif_plan(self, &self->input->conf);
  plan.is_check = TRUE;
  self->check = wo_replay(self->input, &plan, NULL);
  if (wo_whatif_check_is_exact(self))
    return;

  plan.ties_by_age = !plan.ties_by_age;
  WoOutcome other = wo_replay(self->input, &plan, NULL);
  if (other.match.n_in_place + other.match.n_matched >
      self->check.match.n_in_place + self->check.match.n_matched) {
    self->check = other;
    self->ties_by_age = plan.ties_by_age;
  }
}

WoWhatIf *wo_whatif_new(const WoDevice *device, gint64 capacity, GCancellable *cancellable)
{
  WoCapacity recorded = wo_capacity_recorded(device);
  WoWhatIf *self = g_new0(WoWhatIf, 1);
  self->device = device;
  self->capacity = capacity > 0 ? (WoCapacity){capacity, WO_CAPACITY_GIVEN} : recorded;
  self->input = wo_replay_input_new(device, recorded.bytes);
  g_set_object(&self->cancellable, cancellable);

  run_check(self);
  const WoAllocConf *conf = &self->input->conf;
  self->own = is_same_as_check(self) ? (WoTrial){*conf, self->check, self->check, -1, -1}
                                     : wo_whatif_try(self, conf, NULL);
  return self;
}

void wo_whatif_free(WoWhatIf *self)
{
  wo_replay_input_free(self->input);
  g_clear_object(&self->cancellable);
  g_free(self);
}

gboolean wo_whatif_check_is_exact(const WoWhatIf *self)
{
  const WoMatch *match = &self->check.match;
  return match->departure == WO_NONE && match->n_in_place == match->n_allocations;
}

gboolean wo_whatif_allocator_is_foreign(const WoWhatIf *self)
{
  const WoMatch *match = &self->check.match;
  gboolean repeats_segments = match->n_matched > 0 && match->departure == WO_NONE;
  return !repeats_segments && match->n_allocations >= MIN_ALLOCATIONS_TO_JUDGE &&
         match->n_in_place < match->n_allocations / FOREIGN_RATIO;
}

gboolean wo_whatif_is_estimate(const WoWhatIf *self)
{
  return self->device->starts_mid_run || self->input->start > 0 || self->device->disagrees ||
         !wo_whatif_check_is_exact(self);
}

gint64 wo_whatif_recorded_peak(const WoWhatIf *self)
{
  return wo_series_extremes(&self->device->reserved, self->input->start, WO_NEVER).high;
}

gint64 wo_whatif_baseline(const WoWhatIf *self)
{
  gint64 recorded = wo_whatif_recorded_peak(self);
  gboolean is_enforced = self->capacity.bytes < recorded && wo_outcome_fits(&self->own.outcome);
  return is_enforced ? self->own.outcome.peak_reserved : recorded;
}

/* What the replay gets wrong about the recorded settings must not pass for a saving. */
gint64 wo_whatif_least_saving(const WoWhatIf *self)
{
  gint64 baseline = wo_whatif_baseline(self);
  gint64 error = MAX(self->check.match.worst_error, baseline - self->own.outcome.peak_reserved);
  return wo_saving_worth_a_change(baseline) + error;
}

/* Requests that the job caught earlier, as in a search for the batch size, may still fail. */
static gboolean is_rescued(const WoOutcome *outcome, const WoOutcome *own)
{
  return outcome->end == WO_NEVER && outcome->n_failures < own->n_failures &&
         outcome->last_failure != own->last_failure;
}

gboolean wo_whatif_helps(const WoWhatIf *self, const WoTrial *trial)
{
  const WoOutcome *own = &self->own.outcome;
  if (!wo_outcome_fits(own))
    return is_rescued(&trial->outcome, own) && is_rescued(&trial->opposite, own);
  return wo_outcome_fits(&trial->outcome) && wo_outcome_fits(&trial->opposite) &&
         wo_whatif_baseline(self) - wo_trial_highest_peak(trial) >= wo_whatif_least_saving(self);
}

/* The settings worth trying */

/* Of equally good ones the earlier wins. */
static const char *const candidates[] = {
    "",
    "expandable_segments:True",
    "max_split_size_mb:512",
    "max_split_size_mb:256",
    "max_split_size_mb:128",
    "max_split_size_mb:64",
    "max_split_size_mb:32",
    "roundup_power2_divisions:8",
    "roundup_power2_divisions:4",
    "roundup_power2_divisions:2",
};

static gint64 find_largest_segment(const WoReplayInput *input)
{
  gint64 largest = input->largest_request + 2 * WO_MIB;
  for (gsize i = 0; i < input->start_blocks.len; i++) {
    const WoAllocatorBlock *block = &input->start_blocks.data[i].block;
    if (!block->is_expandable)
      largest = MAX(largest, block->size);
  }
  return largest;
}

GArray *wo_whatif_list_candidates(const WoWhatIf *self)
{
  GArray *confs = g_array_new(FALSE, FALSE, sizeof(WoAllocConf));
  if (wo_whatif_allocator_is_foreign(self))
    return confs;
  gint64 largest_segment = find_largest_segment(self->input);
  for (gsize i = 0; i < G_N_ELEMENTS(candidates); i++) {
    WoAllocConf conf;
    wo_alloc_conf_read(&conf, candidates[i], NULL);
    gboolean has_effect = conf.settings.max_split_size <= largest_segment;
    if (has_effect && !wo_alloc_conf_equal(&conf, &self->own.conf))
      g_array_append_val(confs, conf);
  }
  return confs;
}

static void run_trial(gpointer data, gpointer whatif)
{
  WoTrial *trial = data;
  *trial = wo_whatif_try(whatif, &trial->conf, NULL);
  wo_whatif_find_least_capacity(whatif, trial);
}

static int compare_results(const WoTrial *a, const WoTrial *b)
{
  if ((a->outcome.end == WO_NEVER) != (b->outcome.end == WO_NEVER))
    return a->outcome.end == WO_NEVER ? -1 : 1;
  return WO_COMPARE(a->outcome.n_failures, b->outcome.n_failures);
}

/* On a device that fills up, every setting reserves nearly all of it, so the capacity that a
 * setting needs tells more than its peak. */
static int compare_best_first(gconstpointer one, gconstpointer other, gpointer data)
{
  const WoWhatIf *self = data;
  const WoTrial *a = one;
  const WoTrial *b = other;
  int by_result = compare_results(a, b);
  int by_peak = WO_COMPARE(a->outcome.peak_reserved, b->outcome.peak_reserved);
  int by_need = WO_COMPARE((guint64)a->least_capacity, (guint64)b->least_capacity);
  gboolean fills_up = self->own.outcome.n_retries > 0 || !wo_outcome_fits(&self->own.outcome);
  if (by_result != 0)
    return by_result;
  if (fills_up)
    return by_need != 0 ? by_need : by_peak;
  return by_peak != 0 ? by_peak : by_need;
}

GArray *wo_whatif_try_candidates(const WoWhatIf *self)
{
  g_autoptr(GArray) confs = wo_whatif_list_candidates(self);
  g_array_prepend_val(confs, self->own.conf);
  GArray *trials = g_array_new(FALSE, TRUE, sizeof(WoTrial));
  g_array_set_size(trials, confs->len);

  GThreadPool *workers =
      g_thread_pool_new(run_trial, (gpointer)self, (int)g_get_num_processors(), FALSE, NULL);
  for (guint i = 0; i < trials->len; i++) {
    WoTrial *trial = &g_array_index(trials, WoTrial, i);
    trial->conf = g_array_index(confs, WoAllocConf, i);
    g_thread_pool_push(workers, trial, NULL);
  }
  g_thread_pool_free(workers, FALSE, TRUE);
  g_array_sort_with_data(trials, compare_best_first, (gpointer)self);
  return trials;
}

const WoTrial *wo_whatif_choose(const WoWhatIf *self, const GArray *trials)
{
  for (guint i = 0; i < trials->len; i++) {
    const WoTrial *trial = &g_array_index(trials, WoTrial, i);
    if (wo_whatif_helps(self, trial))
      return trial;
  }
  return NULL;
}
