#include "jobs/fit/wo-knob-search.h"

#define MAX_RUNS 24
/* The search ends once no value that is larger by this factor can fit. */
#define TOLERANCE 1.025
/* The same where only a prediction says so. */
#define FORECAST_TOLERANCE 1.015
/* Between the values of two runs that are compared. */
#define MIN_RATIO 1.25
/* How far a line through two peaks is followed, and how far a flat one is. */
#define MAX_LEAP 16
#define FLAT_LEAP 64
/* Memory that has not grown over so wide a range never will. A knob that adds allocations, such as
 * the number of new tokens, may hide behind an early peak for longer. */
#define FLAT_RANGE 64
#define BUSY_FLAT_RANGE 4096
/* In a smaller image the deep layers have one pixel, so their growth does not show. */
#define MIN_TELLING_SIDE 32
#define MAX_TELLING_COARSENESS 0.1
/* A miss by less than this load is put down to fragmentation. */
#define NEAR_MISS 1.1
/* For a card that is not at hand: how much of this one to fill, and of that one to leave. */
#define REHEARSAL_SHARE 0.75
#define UNCONFIRMED_MARGIN 0.01

/* A batch of 1 skips copies that others make. The later ones suit lengths and image sizes. */
static const gint64 starting_values[] = {2, 32, 224};

GStrv wo_knob_fill_in(char **command, gint64 value)
{
  g_autofree char *digits = g_strdup_printf("%" G_GINT64_FORMAT, value);
  GStrv filled = g_new0(char *, g_strv_length(command) + 1);
  for (gsize i = 0; command[i] != NULL; i++) {
    g_auto(GStrv) pieces = g_strsplit(command[i], WO_KNOB_PLACEHOLDER, -1);
    filled[i] = g_strjoinv(digits, pieces);
  }
  return filled;
}

/* What the runs so far show. Each may be NULL. */

typedef struct {
  const WoProbe *last;
  const WoProbe *least;   /* of those that did not fail for another reason */
  const WoProbe *fitting; /* the largest that fits */
  const WoProbe *failing; /* the smallest that does not */
  const WoProbe *whole;   /* the latest that ran to its end, to predict from */
  const WoProbe *smaller; /* one below it that fits, to compare it with */
  guint n_misses;         /* since the last one that fitted */
} Evidence;

static gboolean is_whole(const WoProbe *probe)
{
  return probe->result == WO_PROBE_FITS || probe->result == WO_PROBE_TOO_LARGE;
}

/* The nearest, but not so near that rounding hides the difference. Those that fit come in order. */
static const WoProbe *find_smaller(const WoKnobSearch *self, gint64 value)
{
  const WoProbe *found = NULL;
  for (guint i = 0; i < self->probes->len; i++) {
    const WoProbe *probe = self->probes->pdata[i];
    double least_ratio = found != NULL ? MIN_RATIO : 1;
    if (probe->result == WO_PROBE_FITS && (double)probe->value * least_ratio < (double)value)
      found = probe;
  }
  return found;
}

static Evidence gather(const WoKnobSearch *self)
{
  Evidence seen = {0};
  for (guint i = 0; i < self->probes->len; i++) {
    const WoProbe *probe = seen.last = self->probes->pdata[i];
    if (probe->result >= WO_PROBE_FAILED)
      continue;
    /* Each value lies between the two bounds, so it replaces one. */
    *(probe->result == WO_PROBE_FITS ? &seen.fitting : &seen.failing) = probe;
    seen.n_misses = probe->result == WO_PROBE_FITS ? 0 : seen.n_misses + 1;
    if (seen.least == NULL || probe->value < seen.least->value)
      seen.least = probe;
    if (is_whole(probe))
      seen.whole = probe;
  }
  if (seen.whole != NULL)
    seen.smaller = find_smaller(self, seen.whole->value);
  return seen;
}

static gint64 round_down(const WoKnobSearch *self, double value)
{
  gint64 whole = (gint64)CLAMP(value, 0, (double)self->request->most);
  return whole - whole % self->multiple;
}

/* The least value that would be a better answer by enough to be worth a run. */
static gint64 step_up(const WoKnobSearch *self, gint64 value)
{
  gint64 next = value - value % self->multiple + self->multiple;
  return MAX(next, round_down(self, (double)value * TOLERANCE));
}

/* Where the line through two runs reaches that load. */
static double follow_line(const WoProbe *low, const WoProbe *high, double load)
{
  double slope = (high->load - low->load) / (double)(high->value - low->value);
  return slope > 0 ? (double)high->value + (load - high->load) / slope : INFINITY;
}

/* Choosing the next value. These return 0 if there is none, and have then set the outcome. */

static gint64 conclude(WoKnobSearch *self, WoKnobOutcome outcome, const WoProbe *witness)
{
  self->outcome = outcome;
  self->witness = witness;
  return 0;
}

static gint64 choose_start(WoKnobSearch *self)
{
  guint n_failed = self->probes->len;
  const WoKnobRequest *request = self->request;
  if (n_failed == 0 && request->first[0] > 0)
    return request->first[0];
  if (request->first[0] == 0 && n_failed < G_N_ELEMENTS(starting_values)) {
    gint64 value = MAX(round_down(self, (double)starting_values[n_failed]), self->multiple);
    if (n_failed == 0 || value > ((WoProbe *)self->probes->pdata[n_failed - 1])->value)
      return value;
  }
  return conclude(self, WO_KNOB_JOB_FAILED, self->probes->pdata[n_failed - 1]);
}

/* For when the prediction is known to be too high. A near miss needs only a little less. */
static double retreat(const Evidence *seen)
{
  double low = (double)seen->fitting->value;
  double high = (double)seen->failing->value;
  double middle = sqrt(low * high);
  if (seen->n_misses == 0 || seen->n_misses > 2)
    return middle;
  gboolean is_near = !seen->failing->is_lower_bound && seen->failing->load < NEAR_MISS;
  if (!is_near && seen->n_misses > 1)
    return middle;
  double share = !is_near ? 0.7 : seen->n_misses == 1 ? 0.98 : 0.92;
  return MAX(MIN(high * share, follow_line(seen->fitting, seen->failing, 1)), middle);
}

static gboolean is_flat(const Evidence *seen)
{
  return seen->whole->all_allocated <= seen->smaller->all_allocated;
}

static gboolean has_no_effect(const Evidence *seen)
{
  if (seen->smaller == NULL || seen->failing != NULL || !is_flat(seen))
    return FALSE;
  gboolean is_busier = seen->whole->n_allocations > seen->smaller->n_allocations;
  if (seen->whole->value < seen->least->value * (is_busier ? BUSY_FLAT_RANGE : FLAT_RANGE))
    return FALSE;
  /* Blocks may be growing below a peak that is in another phase. */
  return !wo_probe_forecast(seen->whole, seen->smaller, 0, &(WoProbeForecast){0});
}

static double guess_by_line(const Evidence *seen)
{
  double best = (double)seen->fitting->value;
  if (is_flat(seen))
    return best * FLAT_LEAP;
  return CLAMP(follow_line(seen->smaller, seen->whole, 1), best, best * MAX_LEAP);
}

/* Returns 0 if the prediction is that nothing much larger fits. */
static double guess(const WoKnobSearch *self, const Evidence *seen)
{
  double best = (double)seen->fitting->value;
  if (seen->smaller == NULL)
    return 2 * best;
  WoProbeForecast forecast;
  if (!wo_probe_forecast(seen->whole, seen->smaller, 0, &forecast))
    return guess_by_line(seen);

  double value = (double)forecast.value;
  if (best < MIN_TELLING_SIDE && forecast.coarseness > MAX_TELLING_COARSENESS)
    return value / 3;
  if (seen->whole->card_is_larger)
    return value > 2 * best ? value * REHEARSAL_SHARE : 0;
  gint64 at_most = round_down(self, value * (1 + forecast.coarseness));
  return (double)at_most > best * FORECAST_TOLERANCE ? value : 0;
}

static gint64 choose_larger(WoKnobSearch *self, const Evidence *seen)
{
  if (has_no_effect(seen))
    return conclude(self, WO_KNOB_NO_EFFECT, seen->whole);
  gint64 least = step_up(self, seen->fitting->value);
  gint64 limit = seen->failing != NULL ? seen->failing->value : self->request->most + 1;
  gboolean has_rehearsed = seen->fitting->card_is_larger && seen->smaller != NULL &&
                           seen->failing != NULL && limit <= 2 * seen->fitting->value;
  double value = least < limit && !has_rehearsed ? guess(self, seen) : 0;
  self->is_rough = value > 0 && self->probes->len >= MAX_RUNS;
  if (value == 0 || self->is_rough)
    return conclude(self, WO_KNOB_FOUND, seen->fitting);

  if (self->probes->len == 1 && self->request->first[1] > 0)
    return self->request->first[1];
  if (seen->failing != NULL && value >= (double)limit)
    value = retreat(seen);
  gint64 chosen = round_down(self, MIN(value, (double)(limit - 1)));
  return (double)chosen > (double)seen->fitting->value * FORECAST_TOLERANCE ? chosen : least;
}

/* A job may take only multiples, as of a patch's side. The first value that worked is one. */
static gboolean learn_multiple(WoKnobSearch *self, const Evidence *seen)
{
  const gint64 usual[] = {8, 14, 16, seen->least->value};
  for (gsize i = 0; self->request->multiple == 1 && i < G_N_ELEMENTS(usual); i++) {
    if (usual[i] > self->multiple && seen->least->value % usual[i] == 0 &&
        seen->last->value % usual[i] != 0) {
      self->multiple = usual[i];
      return TRUE;
    }
  }
  return FALSE;
}

static gint64 choose(WoKnobSearch *self)
{
  Evidence seen = gather(self);
  if (seen.last != NULL && seen.last->result == WO_PROBE_NO_GPU)
    return conclude(self, WO_KNOB_NO_GPU, seen.last);
  if (seen.last == NULL || seen.least == NULL)
    return choose_start(self);
  if (seen.last->result == WO_PROBE_FAILED && !learn_multiple(self, &seen))
    return conclude(self, WO_KNOB_JOB_FAILED, seen.last);
  if (seen.fitting != NULL)
    return choose_larger(self, &seen);
  if (seen.least->value <= self->multiple)
    return conclude(self, WO_KNOB_NOTHING_FITS, seen.least);
  return MAX(round_down(self, (double)seen.least->value / 4), self->multiple);
}

/* The answer */

static void extrapolate_by_line(WoKnobSearch *self, const Evidence *seen, gint64 card)
{
  const WoProbe *whole = seen->whole;
  gint64 room = wo_probe_get_room(whole, card);
  double load = (double)room / (double)whole->usage.capacity;
  self->largest = round_down(self, follow_line(seen->smaller, whole, load));
  double growth =
      (double)(self->largest - whole->value) / (double)(whole->value - seen->smaller->value);
  gint64 more = whole->usage.peak_allocated - seen->smaller->usage.peak_allocated;
  self->usage = (WoUsage){whole->usage.peak_allocated + llround(growth * (double)more), room, room,
                          wo_probe_get_room(whole, self->request->card)};
}

static void extrapolate(WoKnobSearch *self, const Evidence *seen)
{
  gint64 card = llround((double)self->request->card * (1 - UNCONFIRMED_MARGIN));
  WoProbeForecast forecast;
  if (wo_probe_forecast(seen->whole, seen->smaller, card, &forecast)) {
    self->largest = round_down(self, (double)forecast.value / (1 + forecast.coarseness));
    self->usage = wo_probe_predict_usage(seen->whole, MAX(self->largest, 1), self->request->card);
  } else {
    self->is_rough = TRUE;
    if (seen->whole->load > seen->smaller->load)
      extrapolate_by_line(self, seen, card);
  }
}

static void settle(WoKnobSearch *self)
{
  Evidence seen = gather(self);
  const WoProbe *witness = self->witness;
  if (witness->card_is_larger && seen.smaller != NULL)
    extrapolate(self, &seen);
  else
    self->is_rough |= witness->card_is_larger;
  if (self->largest > witness->value)
    return;
  self->largest = witness->value;
  self->usage = witness->usage;
  if (witness->card_is_larger)
    self->usage.capacity = wo_probe_get_room(witness, self->request->card);
  self->is_confirmed = witness->run.end != WO_SHORT_RUN_TIMED_OUT;
}

static gboolean try_value(WoKnobSearch *self, gint64 value, GError **error)
{
  const WoKnobRequest *request = self->request;
  guint number = self->probes->len + 1;
  request->on_start(number, value);
  g_auto(GStrv) command = wo_knob_fill_in(request->command, value);
  g_auto(WoShortRun) run;
  if (!wo_short_run(&run, command, &request->run, error))
    return FALSE;
  WoProbe *probe = wo_probe_new(value, &run, request->card, request->run.cancellable);
  g_ptr_array_add(self->probes, probe);
  if (g_cancellable_set_error_if_cancelled(request->run.cancellable, error))
    return FALSE;
  request->on_end(number, probe);
  return TRUE;
}

WoKnobSearch *wo_knob_search_run(const WoKnobRequest *request, GError **error)
{
  g_autoptr(WoKnobSearch) self = g_new0(WoKnobSearch, 1);
  self->request = request;
  self->probes = g_ptr_array_new_with_free_func((GDestroyNotify)wo_probe_free);
  self->multiple = request->multiple;
  for (gint64 value = choose(self); value > 0; value = choose(self)) {
    if (g_cancellable_set_error_if_cancelled(request->run.cancellable, error) ||
        !try_value(self, value, error))
      return NULL;
  }
  if (self->witness != NULL && self->outcome == WO_KNOB_FOUND)
    settle(self);
  if (g_cancellable_set_error_if_cancelled(request->run.cancellable, error))
    return NULL;
  return g_steal_pointer(&self);
}

void wo_knob_search_free(WoKnobSearch *self)
{
  g_ptr_array_unref(self->probes);
  g_free(self);
}
