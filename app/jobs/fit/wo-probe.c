#include "jobs/fit/wo-probe.h"

#include "model/wo-snapshot.h"
#include "predict/wo-more-steps.h"

/* How far an alignment may miss the smaller run's peak. */
#define MAX_PEAK_ERROR 0.03
/* Some kernels take another path for large inputs, with a few more allocations. */
#define MAX_COUNT_GROWTH 0.3
/* Fragmentation lets some values fit above one that does not. */
#define LOOK_AHEAD_PERCENT 3

/* The context and the libraries are taken to need as much of any card. */
static gint64 find_room(const WoDevice *device, gint64 card)
{
  const WoSample *sample = wo_device_sample_at(device, WO_NEVER);
  return MAX(card - (sample != NULL ? sample->outside : 0), 1);
}

static void keep_tighter(WoUsage *self, WoUsage other)
{
  if (self->capacity == 0 || other.capacity - other.need < self->capacity - self->need)
    *self = other;
}

/* Replays */

/* A `value` of 0 leaves the sizes as they are. */
static WoReplayInput *make_input(const WoProbe *self, const WoProbePart *part, gint64 value)
{
  g_auto(WoEditedTrace) trace;
  wo_edited_trace_init_copy(&trace, &part->forecaster->trace);
  if (value > 0)
    wo_alignment_apply(part->forecaster->alignment, &trace, value);
  WoReplayInput *input = wo_edited_trace_to_input(&trace, part->whatif->input);
  if (self->run.end == WO_SHORT_RUN_STEPPED || self->run.end == WO_SHORT_RUN_SETTLED)
    wo_more_steps_append(input, &trace);
  return input;
}

static WoReplayPlan make_plan(const WoProbePart *part, gint64 card)
{
  WoReplayPlan plan = wo_whatif_plan(part->whatif, &part->whatif->own.conf);
  if (card > 0)
    plan.capacity = find_room(part->whatif->device, card);
  return plan;
}

static gboolean fits_at(const WoProbe *self, const WoProbePart *part, gint64 value, gint64 card)
{
  g_autoptr(WoReplayInput) input = make_input(self, part, value);
  WoReplayPlan plan = make_plan(part, card);
  if (input->most_in_use > plan.capacity)
    return FALSE;
  WoOutcome outcome = wo_replay(input, &plan, NULL);
  return wo_outcome_fits(&outcome);
}

static WoUsage replay_at(const WoProbe *self, const WoProbePart *part, gint64 value, gint64 card)
{
  g_autoptr(WoReplayInput) input = make_input(self, part, value);
  WoReplayPlan plan = make_plan(part, card);
  WoOutcome outcome = wo_replay(input, &plan, NULL);
  gint64 need = MAX(wo_replay_find_least_capacity(input, &plan, 0), input->most_in_use);
  return (WoUsage){outcome.peak_allocated, outcome.peak_reserved, need, plan.capacity};
}

/* One run */

static void measure_part(WoProbe *self, const WoProbePart *part)
{
  const WoFigures *figures = &part->whatif->device->figures;
  WoUsage usage = replay_at(self, part, 0, 0);
  gboolean ran_in_capacity = figures->peak_reserved <= usage.capacity;
  if (ran_in_capacity) {
    usage.peak_allocated = figures->peak_allocated;
    usage.peak_reserved = figures->peak_reserved;
  }
  /* A job that was seen to its end needs no replay to vouch for it. */
  gboolean is_proven = ran_in_capacity && self->run.end == WO_SHORT_RUN_FINISHED;
  if (!is_proven && !fits_at(self, part, 0, 0))
    self->result = WO_PROBE_TOO_LARGE;
  keep_tighter(&self->usage, usage);

  self->load = MAX(self->load, (double)usage.need / (double)usage.capacity);
  self->is_lower_bound |= part->forecaster->completion == WO_STEP_INCOMPLETE;
  self->all_allocated += figures->peak_allocated;
  self->n_allocations += figures->n_allocations;
}

static void add_part(WoProbe *self, const WoDevice *device, gint64 card, GCancellable *cancellable)
{
  gint64 at_hand = wo_capacity_recorded(device).bytes;
  gint64 wanted = card > 0 ? find_room(device, card) : at_hand;
  self->card_is_larger |= wanted > at_hand;
  WoProbePart part = {
      wo_analysis_new(device, NULL),
      wo_whatif_new(device, wanted < at_hand ? wanted : 0, cancellable),
  };
  part.forecaster = wo_forecaster_new(&part.analysis->facts, part.whatif);
  wo_vector_push(&self->parts, part);
  measure_part(self, &part);
}

static gboolean has_gpu_oom(const WoSnapshot *snapshot)
{
  gboolean has_any = snapshot->recording.job_end.is_oom && snapshot->recording.job_end.gpu >= 0;
  for (gsize i = 0; i < snapshot->devices.len; i++) {
    const WoDevice *device = snapshot->devices.data[i];
    has_any |= device->kind == WO_DEVICE_GPU && wo_device_count_ooms(device) > 0;
  }
  return has_any;
}

WoProbe *wo_probe_new(gint64 value, WoShortRun *run, gint64 card, GCancellable *cancellable)
{
  WoProbe *self = g_new0(WoProbe, 1);
  *self = (WoProbe){value, *run};
  *run = (WoShortRun){0};
  gboolean has_oom = FALSE;
  for (guint i = 0; i < self->run.snapshots->len; i++) {
    const WoSnapshot *snapshot = self->run.snapshots->pdata[i];
    has_oom |= has_gpu_oom(snapshot);
    for (gsize j = 0; j < snapshot->devices.len; j++) {
      if (wo_whatif_can_replay(snapshot->devices.data[j]))
        add_part(self, snapshot->devices.data[j], card, cancellable);
    }
  }

  g_autofree char *exception = wo_probe_describe_exception(self);
  gboolean has_failed = self->run.end == WO_SHORT_RUN_FINISHED
                            ? self->run.status != 0
                            : self->run.end == WO_SHORT_RUN_STEPPED && exception != NULL;
  if (has_oom)
    self->result = WO_PROBE_OOM;
  else if (has_failed)
    self->result = WO_PROBE_FAILED;
  else if (self->parts.len == 0)
    self->result = WO_PROBE_NO_GPU;
  return self;
}

void wo_probe_free(WoProbe *self)
{
  for (gsize i = 0; i < self->parts.len; i++) {
    wo_forecaster_free(self->parts.data[i].forecaster);
    wo_whatif_free(self->parts.data[i].whatif);
    wo_analysis_free(self->parts.data[i].analysis);
  }
  wo_vector_clear(&self->parts);
  wo_short_run_clear(&self->run);
  g_free(self);
}

char *wo_probe_describe_exception(const WoProbe *self)
{
  for (guint i = 0; i < self->run.snapshots->len; i++) {
    const WoSnapshot *snapshot = self->run.snapshots->pdata[i];
    const WoJobEnd *end = &snapshot->recording.job_end;
    if (end->has_exception)
      return g_strdup_printf("%s: %s", wo_symbols_text(&snapshot->symbols, end->type),
                             wo_symbols_text(&snapshot->symbols, end->message));
  }
  return NULL;
}

gint64 wo_probe_get_room(const WoProbe *self, gint64 card)
{
  return find_room(self->parts.data[0].whatif->device, card);
}

/* Two runs */

/* The alignment must lead back to the run that it was learnt from. */
static gboolean align(WoForecaster *self, gint64 value, const WoForecaster *other,
                      gint64 other_value)
{
  wo_forecaster_align(self, value, other, other_value);
  gint64 expected = other->whatif->device->figures.peak_allocated;
  WoForecast forecast = wo_forecaster_run(self, &(WoJobChanges){.knob = other_value}, NULL);
  gint64 error = ABS(forecast.peak_allocated - expected);
  return wo_alignment_is_sound(self->alignment) &&
         (double)error <= MAX_PEAK_ERROR * (double)self->whatif->device->figures.peak_allocated;
}

static gint64 bisect(const WoProbe *self, const WoProbePart *part, gint64 card, gint64 fitting,
                     gint64 failing)
{
  while (fitting + 1 < failing) {
    gint64 middle = fitting + (failing - fitting) / 2;
    *(fits_at(self, part, middle, card) ? &fitting : &failing) = middle;
  }
  return fitting;
}

static gint64 find_largest(const WoProbe *self, const WoProbePart *part, gint64 card)
{
  gint64 value = bisect(self, part, card, 0, WO_MAX_KNOB + 1);
  int percent = 1;
  while (percent <= LOOK_AHEAD_PERCENT && value < WO_MAX_KNOB) {
    gint64 next = value + value * percent / 100 + 1;
    gboolean fits = fits_at(self, part, next, card);
    value = fits ? next : value;
    percent = fits ? 1 : percent + 1;
  }
  return value;
}

/* As the number of new tokens or of layers does. The new blocks have no counterparts to scale. */
static gboolean adds_allocations(const WoProbe *self, const WoProbe *smaller)
{
  double rise = MIN((double)self->value / (double)smaller->value - 1, 1);
  return (double)self->n_allocations >
         (double)smaller->n_allocations * (1 + MAX_COUNT_GROWTH * rise);
}

gboolean wo_probe_forecast(const WoProbe *self, const WoProbe *smaller, gint64 card,
                           WoProbeForecast *forecast)
{
  if (self->parts.len != smaller->parts.len || adds_allocations(self, smaller))
    return FALSE;
  *forecast = (WoProbeForecast){WO_MAX_KNOB};
  for (gsize i = 0; i < self->parts.len; i++) {
    const WoProbePart *part = &self->parts.data[i];
    if (!align(part->forecaster, self->value, smaller->parts.data[i].forecaster, smaller->value))
      return FALSE;
    gint64 value = find_largest(self, part, card);
    if (value < forecast->value)
      *forecast =
          (WoProbeForecast){value, wo_alignment_get_coarseness(part->forecaster->alignment)};
  }
  return forecast->value < WO_MAX_KNOB;
}

WoUsage wo_probe_predict_usage(const WoProbe *self, gint64 value, gint64 card)
{
  WoUsage usage = {0};
  for (gsize i = 0; i < self->parts.len; i++)
    keep_tighter(&usage, replay_at(self, &self->parts.data[i], value, card));
  return usage;
}
