#include "predict/wo-forecast.h"

#include "base/wo-sort.h"
#include "model/wo-snapshot.h"
#include "predict/wo-checkpointing.h"
#include "predict/wo-more-steps.h"
#include "predict/wo-reduction-workspaces.h"
#include "predict/wo-remedies.h"

#include <string.h>

/* Of a longer trace, about so many events are edited, but at least so many steps. */
#define MAX_EVENTS 100000
#define MIN_STEPS 2
#define MAX_EVENTS_WITHOUT_STEPS 1000000

gboolean wo_job_changes_have(const WoJobChanges *self, WoChangeKind kind)
{
  const gboolean has[WO_N_CHANGES] = {
      [WO_CHANGE_BATCH] = self->batch > 0,
      [WO_CHANGE_LENGTH] = self->length > 0,
      [WO_CHANGE_DROP] = self->drop != NULL,
      [WO_CHANGE_OPTIMIZER] = self->optimizer != WO_OPTIMIZER_AS_RECORDED,
      [WO_CHANGE_BF16] = self->uses_bf16,
      [WO_CHANGE_AUTOCAST] = self->uses_autocast,
      [WO_CHANGE_SDPA] = self->uses_sdpa,
      [WO_CHANGE_LOSS_CHUNKS] = self->n_loss_chunks > 0,
      [WO_CHANGE_NO_GRAD] = self->has_no_grad,
      [WO_CHANGE_CHECKPOINT] = self->checkpoint != NULL,
      [WO_CHANGE_SHARD] = self->n_shards > 0,
  };
  return has[kind];
}

void wo_job_changes_add(WoJobChanges *self, const WoJobChanges *others)
{
  self->batch = others->batch > 0 ? others->batch : self->batch;
  self->length = others->length > 0 ? others->length : self->length;
  self->checkpoint = others->checkpoint != NULL ? others->checkpoint : self->checkpoint;
  self->drop = others->drop != NULL ? others->drop : self->drop;
  if (others->optimizer != WO_OPTIMIZER_AS_RECORDED)
    self->optimizer = others->optimizer;
  self->uses_bf16 |= others->uses_bf16;
  self->uses_autocast |= others->uses_autocast;
  self->uses_sdpa |= others->uses_sdpa;
  self->has_no_grad |= others->has_no_grad;
  self->n_loss_chunks = MAX(self->n_loss_chunks, others->n_loss_chunks);
}

gboolean wo_job_changes_edit_trace(const WoJobChanges *self)
{
  gboolean has_any = self->knob > 0;
  for (WoChangeKind kind = 0; kind < WO_N_CHANGES; kind++)
    has_any |= wo_job_changes_have(self, kind);
  return has_any;
}

/* The part of the trace */

static WoMoment find_end(const WoFacts *facts, WoMoment start)
{
  const WoDevice *device = facts->sites->device;
  const WoIndexVector *starts = &facts->steps.starts;
  if (wo_device_ends_in_oom(device))
    return device->ooms.data[device->n_survived_ooms] + 1;
  WoMoment last = wo_device_last_moment(device);
  WoMoment peak = wo_series_extremes(&device->allocations.total, start, last).high_at;
  gsize next = wo_count_at_most(starts->data, starts->len, MAX(peak, start + MAX_EVENTS));
  if (starts->len == 0)
    return MIN(last, MAX(peak, start + MAX_EVENTS_WITHOUT_STEPS));
  next = MAX(next, MIN_STEPS);
  return next < starts->len ? starts->data[next] : last;
}

static WoMoment find_start(const WoFacts *facts, WoMoment earliest, WoMoment end)
{
  const WoIndexVector *starts = &facts->steps.starts;
  gsize n_begun = wo_count_at_most(starts->data, starts->len, end - (end > 0));
  if (n_begun <= MIN_STEPS + 1)
    return MAX(earliest, end - MIN(end, MAX_EVENTS_WITHOUT_STEPS));
  WoMoment start = MIN(starts->data[n_begun - MIN_STEPS - 1], end - MIN(end, 2 * MAX_EVENTS));
  return MAX(earliest, start);
}

/* What a job tried before an OOM that it caught, such as a larger batch, is not what it settled on.
 */
static WoMoment find_earliest(const WoFacts *facts)
{
  const WoDevice *device = facts->sites->device;
  if (device->n_survived_ooms == 0)
    return device->thinned_until;
  WoMoment caught = device->ooms.data[device->n_survived_ooms - 1] + 1;
  guint32 next = wo_timeline_count_born(&device->allocations, caught);
  const WoTimeline *extents = &device->allocations;
  return MAX(device->thinned_until,
             next < extents->extents.len ? wo_timeline_get(extents, next).birth - 1 : caught);
}

/* Between passes, a notebook's cell that has ended no step may be doing anything, and so the steps
 * of earlier cells do not tell what was to come. */
static gboolean is_apart_from_steps(const WoFacts *facts, WoMoment end)
{
  const WoDevice *device = facts->sites->device;
  WoMoment cell_start = wo_device_find_cell_start(device, end);
  WoPhase phase = wo_facts_of_event(facts, end - 1).phase;
  return device->step_marks.len > 1 && wo_vector_last(&device->step_marks)->moment <= cell_start &&
         cell_start > 0 && (phase < WO_PHASE_FORWARD || phase == WO_PHASE_UNKNOWN);
}

WoForecaster *wo_forecaster_new(const WoFacts *facts, const WoWhatIf *whatif)
{
  const WoDevice *device = whatif->device;
  WoForecaster *self = g_new0(WoForecaster, 1);
  WoMoment earliest = find_earliest(facts);
  WoMoment end = find_end(facts, earliest);
  self->whatif = whatif;
  self->aligned_kind = WO_N_CHANGES;
  wo_edited_trace_init(&self->trace, facts, find_start(facts, MIN(earliest, end), end), end);
  wo_scaling_init(&self->scaling, &self->trace);
  if (wo_device_ends_in_oom(device) && wo_device_has_failed_request_at(device, end - 1) &&
      !is_apart_from_steps(facts, end))
    self->completion = wo_completion_run(&self->trace, &self->scaling);
  else if (wo_device_ends_in_oom(device) || wo_device_ends_in_missing_oom(device))
    self->completion = WO_STEP_INCOMPLETE;
  wo_edited_trace_tidy(&self->trace);
  return self;
}

void wo_forecaster_free(WoForecaster *self)
{
  wo_edited_trace_clear(&self->trace);
  wo_scaling_clear(&self->scaling);
  g_clear_pointer(&self->alignment, wo_alignment_free);
  g_free(self);
}

void wo_forecaster_align(WoForecaster *self, gint64 value, const WoForecaster *other,
                         gint64 other_value)
{
  g_clear_pointer(&self->alignment, wo_alignment_free);
  self->alignment = wo_alignment_new(&self->trace, value, &other->trace, other_value);
}

gboolean wo_forecaster_align_inputs(WoForecaster *self, const WoForecaster *other)
{
  WoInputSize own = wo_scaling_get_recorded(&self->scaling);
  WoInputSize others = wo_scaling_get_recorded(&other->scaling);
  if (own.batch == 0 || others.batch == 0 ||
      (own.batch == others.batch) == (own.length == others.length))
    return FALSE;
  self->aligned_kind = own.batch != others.batch ? WO_CHANGE_BATCH : WO_CHANGE_LENGTH;
  if (self->aligned_kind == WO_CHANGE_BATCH)
    wo_forecaster_align(self, own.batch, other, others.batch);
  else
    wo_forecaster_align(self, own.length, other, others.length);
  return TRUE;
}

/* Editing */

static void resize(const WoForecaster *self, WoEditedTrace *trace, const WoJobChanges *changes,
                   gboolean counts_unsure)
{
  WoInputSize wanted = {changes->batch, changes->length};
  gint64 knob = changes->knob;
  gint64 *aligned = self->aligned_kind == WO_CHANGE_BATCH    ? &wanted.batch
                    : self->aligned_kind == WO_CHANGE_LENGTH ? &wanted.length
                                                             : &knob;
  if (self->alignment != NULL && *aligned > 0) {
    wo_alignment_apply(self->alignment, trace, *aligned);
    *aligned = 0;
  }
  wo_scaling_apply(&self->scaling, trace, wanted, counts_unsure);
  if (changes->batch > 0 || changes->length > 0 || changes->knob > 0 ||
      self->completion == WO_STEP_FROM_EARLIER)
    wo_reduction_workspaces_update(trace);
}

static int compare_indices(gconstpointer a, gconstpointer b, gpointer unused)
{
  return WO_COMPARE(*(const guint32 *)a, *(const guint32 *)b);
}

static gboolean is_named(const char *path, const char *name)
{
  return g_str_has_prefix(path, name) && strchr("[.,", path[strlen(name)]) != NULL;
}

static gboolean drop_holder(WoEditedTrace *trace, const char *name)
{
  const WoDevice *device = trace->facts->sites->device;
  g_auto(WoIndexVector) held = {0};
  gboolean is_graph = FALSE;
  for (gsize i = 0; i < device->searches.len; i++) {
    const WoHolderSearch *search = &device->searches.data[i];
    for (gsize j = 0; j < search->holders.len; j++) {
      const WoHolder *holder = &search->holders.data[j];
      gboolean is_meant = wo_holder_can_let_go(holder) &&
                          is_named(wo_symbols_text(device->symbols, holder->path), name);
      is_graph |= is_meant && holder->kind == WO_HOLDER_GRAPH;
      for (gsize k = 0; is_meant && k < holder->allocations.len; k++)
        wo_vector_push(&held, holder->allocations.data[k]);
    }
  }
  g_qsort_with_data(held.data, (int)held.len, sizeof *held.data, compare_indices, NULL);
  return wo_remedy_drop(trace, &held, is_graph);
}

static gboolean apply(const WoForecaster *self, WoEditedTrace *trace, const WoJobChanges *changes,
                      WoChangeKind kind)
{
  switch (kind) {
  case WO_CHANGE_BATCH:
    return wo_scaling_get_recorded(&self->scaling).batch > 0;
  case WO_CHANGE_LENGTH:
    return wo_scaling_get_recorded(&self->scaling).length > 0;
  case WO_CHANGE_DROP:
    return drop_holder(trace, changes->drop);
  case WO_CHANGE_OPTIMIZER:
    return wo_remedy_use_optimizer(trace, changes->optimizer);
  case WO_CHANGE_BF16:
    return wo_remedy_use_bf16(trace);
  case WO_CHANGE_AUTOCAST:
    /* A model in bfloat16 leaves it nothing to do. */
    return changes->uses_bf16 || wo_remedy_use_autocast(trace);
  case WO_CHANGE_SDPA:
    return wo_remedy_use_sdpa(trace);
  case WO_CHANGE_LOSS_CHUNKS:
    return wo_remedy_chunk_loss(trace, changes->n_loss_chunks);
  case WO_CHANGE_NO_GRAD:
    return wo_remedy_use_no_grad(trace);
  case WO_CHANGE_CHECKPOINT:
    return wo_checkpointing_apply(trace, changes->checkpoint) > 0;
  default:
    return wo_remedy_shard(trace, changes->n_shards);
  }
}

static WoReplayInput *edit(const WoForecaster *self, const WoJobChanges *changes,
                           gboolean counts_unsure, guint *without_effect)
{
  g_auto(WoEditedTrace) trace;
  wo_edited_trace_init_copy(&trace, &self->trace);
  resize(self, &trace, changes, counts_unsure);
  for (WoChangeKind kind = 0; kind < WO_N_CHANGES; kind++) {
    if (wo_job_changes_have(changes, kind) && !apply(self, &trace, changes, kind))
      *without_effect |= 1U << kind;
  }
  return wo_edited_trace_to_input(&trace, self->whatif->input);
}

/* Replaying */

static WoReplayPlan make_plan(const WoForecaster *self, const WoJobChanges *changes)
{
  WoReplayPlan plan =
      wo_whatif_plan(self->whatif, changes->conf != NULL ? changes->conf : &self->whatif->own.conf);
  plan.capacity = MAX(plan.capacity - changes->set_aside, 1);
  return plan;
}

/* Steps that needed the cache emptied do not show that later ones fit, so those are added. */
static gboolean fits(const WoForecaster *self, WoReplayInput *input, const WoReplayPlan *plan,
                     WoOutcome *outcome)
{
  if (input->most_in_use > plan->capacity)
    return FALSE;
  *outcome = wo_replay(input, plan, NULL);
  if (wo_outcome_fits(outcome) && outcome->n_retries > 0 && self->completion == WO_STEP_RECORDED) {
    wo_more_steps_append(input, &self->trace);
    *outcome = wo_replay(input, plan, NULL);
  }
  return wo_outcome_fits(outcome);
}

static WoForecast replay(const WoForecaster *self, const WoJobChanges *changes,
                         gboolean counts_unsure, WoSeries *reserved)
{
  WoForecast forecast = {0};
  g_autoptr(WoReplayInput) input = edit(self, changes, counts_unsure, &forecast.without_effect);
  WoReplayPlan plan = make_plan(self, changes);
  WoOutcome outcome;
  forecast.fit = fits(self, input, &plan, &outcome) ? WO_FIT_YES : WO_FIT_NO;
  if (forecast.fit == WO_FIT_NO)
    plan.capacity = WO_UNLIMITED;
  if (forecast.fit == WO_FIT_NO || reserved != NULL)
    outcome = wo_replay(input, &plan, reserved);
  forecast.peak_allocated = forecast.low_allocated =
      MAX(outcome.peak_allocated, input->most_in_use);
  forecast.peak_reserved = forecast.low_reserved = MAX(outcome.peak_reserved, input->most_in_use);
  return forecast;
}

static gboolean is_estimate(const WoForecaster *self, const WoJobChanges *changes)
{
  gboolean has_model = changes->uses_bf16 || changes->uses_autocast || changes->uses_sdpa ||
                       changes->has_no_grad || changes->n_loss_chunks > 0 ||
                       changes->n_shards > 0 || changes->optimizer == WO_OPTIMIZER_8BIT;
  return has_model || !self->whatif->device->has_facts || self->completion >= WO_STEP_FROM_MODEL ||
         self->trace.start > 0 || wo_whatif_is_estimate(self->whatif);
}

WoForecast wo_forecaster_run(const WoForecaster *self, const WoJobChanges *changes,
                             WoSeries *reserved)
{
  WoForecast forecast = replay(self, changes, TRUE, reserved);
  forecast.is_estimate = is_estimate(self, changes);
  if (changes->length > 0 && self->scaling.has_unsure_lengths &&
      self->aligned_kind != WO_CHANGE_LENGTH) {
    WoForecast other = replay(self, changes, FALSE, NULL);
    forecast.low_allocated = MIN(forecast.peak_allocated, other.peak_allocated);
    forecast.low_reserved = MIN(forecast.peak_reserved, other.peak_reserved);
    forecast.peak_allocated = MAX(forecast.peak_allocated, other.peak_allocated);
    forecast.peak_reserved = MAX(forecast.peak_reserved, other.peak_reserved);
    forecast.fit = forecast.fit == other.fit ? forecast.fit : WO_FIT_UNKNOWN;
    forecast.is_estimate = TRUE;
  }
  if (forecast.fit == WO_FIT_YES && self->completion == WO_STEP_INCOMPLETE)
    forecast.fit = WO_FIT_UNKNOWN;
  if (forecast.fit == WO_FIT_YES && wo_forecaster_keeps_leaking(self, changes))
    forecast.fit = WO_FIT_FOR_NOW;
  return forecast;
}

gint64 wo_forecaster_find_need(const WoForecaster *self, const WoJobChanges *changes)
{
  g_autoptr(WoReplayInput) input = edit(self, changes, TRUE, &(guint){0});
  WoReplayPlan plan = make_plan(self, changes);
  return MAX(wo_replay_find_least_capacity(input, &plan, 0), input->most_in_use);
}

static gboolean fits_at(const WoForecaster *self, WoJobChanges changes, WoKnob knob, gint64 value)
{
  *(knob == WO_KNOB_BATCH ? &changes.batch : &changes.knob) = value;
  g_autoptr(WoReplayInput) input = edit(self, &changes, TRUE, &(guint){0});
  WoReplayPlan plan = make_plan(self, &changes);
  return fits(self, input, &plan, &(WoOutcome){0});
}

gint64 wo_forecaster_find_largest(const WoForecaster *self, const WoJobChanges *changes,
                                  WoKnob knob)
{
  gint64 fitting = 0;
  gint64 failing =
      MAX(knob == WO_KNOB_BATCH ? wo_scaling_get_recorded(&self->scaling).batch : 1, 1);
  for (; fitting < WO_MAX_KNOB && fits_at(self, *changes, knob, failing);
       failing = MIN(4 * failing, WO_MAX_KNOB))
    fitting = failing;
  while (fitting + 1 < failing && !g_cancellable_is_cancelled(self->whatif->cancellable)) {
    gint64 middle = fitting + (failing - fitting) / 2;
    *(fits_at(self, *changes, knob, middle) ? &fitting : &failing) = middle;
  }
  return fitting;
}
