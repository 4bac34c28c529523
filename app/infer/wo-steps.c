#include "infer/wo-steps.h"

#include "base/wo-sort.h"
#include "infer/wo-loop.h"
#include "infer/wo-site-clues.h"

#include <string.h>

/* Allocations after the last step may be another loop once they outnumber so many steps'. */
#define LONG_TAIL_STEPS 2
/* They are no step at all up to this share of one. */
#define SHORT_TAIL_STEPS 0.125
/* One range, or one optimizer step, shows no loop. */
#define MIN_RANGES 2
/* A fused optimizer allocates in its first step only, so a few updates in stacks prove little. */
#define MIN_STACK_UPDATES 3
#define MIN_ALTERNATING_UPDATES 4
/* A few marks can stand for any number of steps, so only the latest are listed: so many for each
 * event, within these limits. */
#define LISTED_STEPS_PER_EVENT 64
#define LOWEST_STEP_LIMIT 65536
#define HIGHEST_STEP_LIMIT 1048576

static const struct {
  const char *name;
  WoStepSource source;
} rules[] = {
    [WO_STEP_RULE_NONE] = {"none", WO_STEPS_NONE},
    [WO_STEP_RULE_RECORDED] = {"recorded", WO_STEPS_ANNOTATIONS},
    [WO_STEP_RULE_OPTIMIZER_RANGES] = {"optimizer_ranges", WO_STEPS_ANNOTATIONS},
    [WO_STEP_RULE_NAMED_RANGES] = {"named_ranges", WO_STEPS_ANNOTATIONS},
    [WO_STEP_RULE_OPTIMIZER_STACKS] = {"optimizer_stacks", WO_STEPS_REPETITION},
    [WO_STEP_RULE_RECURRING_STACK] = {"recurring_stack", WO_STEPS_REPETITION},
    [WO_STEP_RULE_RECURRING_SIZES] = {"recurring_sizes", WO_STEPS_REPETITION},
    [WO_STEP_RULE_RECURRING_LIFETIMES] = {"recurring_lifetimes", WO_STEPS_REPETITION},
};

/* One call of Optimizer.step(), as the allocations that it made and the moment it returned. */
typedef struct {
  guint32 first;
  guint32 end;
  WoMoment moment;
} Update;

typedef WO_VECTOR(Update) UpdateVector;

static gboolean any_work_between(const guint8 *phases, guint32 first, guint32 end)
{
  for (guint32 i = first; i < end; i++) {
    if (phases[i] != WO_PHASE_OPTIMIZER && phases[i] != WO_PHASE_LOAD)
      return TRUE;
  }
  return FALSE;
}

/* Optimizers that step one after the other, here or on another device, end the same step. */
static void find_annotated_updates(const WoDevice *device, const guint8 *phases,
                                   UpdateVector *updates)
{
  guint32 seen = device->n_older;
  for (gsize i = 0; i < device->ranges.len; i++) {
    const WoRange *range = &device->ranges.data[i];
    if (!wo_range_is_optimizer_step(device, range))
      continue;
    Update update = {wo_timeline_count_born(&device->allocations, range->start),
                     wo_timeline_count_born(&device->allocations, range->end), range->end};
    if (any_work_between(phases, seen, update.end)) {
      wo_vector_push(updates, update);
    } else if (updates->len > 0 && update.end > seen) {
      wo_vector_last(updates)->end = update.end;
      wo_vector_last(updates)->moment = update.moment;
    }
    seen = MAX(seen, update.end);
  }
}

static guint32 first_unthinned(const WoDevice *device)
{
  return wo_timeline_count_born(&device->allocations, device->thinned_until);
}

static void find_updates_in_stacks(const WoDevice *device, const guint8 *phases,
                                   UpdateVector *updates)
{
  const WoTimeline *extents = &device->allocations;
  for (guint32 i = first_unthinned(device); i < extents->extents.len; i++) {
    if (phases[i] != WO_PHASE_OPTIMIZER)
      continue;
    guint32 first = i;
    while (i + 1 < extents->extents.len && phases[i + 1] == WO_PHASE_OPTIMIZER)
      i++;
    wo_vector_push(updates, (Update){first, i + 1, wo_timeline_get(extents, i).birth});
  }
}

static WoSiteId caller_of(const WoSites *sites, const Update *update)
{
  return update->first < update->end ? sites->of_allocation[(update->first + update->end) / 2]
                                     : WO_NONE;
}

/* As in a GAN, where two lines take turns to call an optimizer within one step. */
static gboolean updates_alternate(const WoSites *sites, const UpdateVector *updates)
{
  if (updates->len < MIN_ALTERNATING_UPDATES)
    return FALSE;
  WoSiteId callers[] = {caller_of(sites, &updates->data[0]), caller_of(sites, &updates->data[1])};
  for (gsize i = 2; i < updates->len; i++) {
    if (caller_of(sites, &updates->data[i]) != callers[i % 2])
      return FALSE;
  }
  return callers[0] != callers[1] && callers[0] != WO_NONE && callers[1] != WO_NONE;
}

/* The first step starts with the first allocation that the second step makes too. */
static WoMoment find_first_start(const WoSites *sites, const guint8 *phases,
                                 const UpdateVector *updates)
{
  const WoDevice *device = sites->device;
  const WoTimeline *extents = &device->allocations;
  guint32 second_end = updates->len > 1 ? updates->data[1].end : (guint32)extents->extents.len;

  g_autofree guint8 *recurs = g_new0(guint8, wo_interner_count(&device->symbols->stacks));
  for (guint32 i = updates->data[0].end; i < second_end; i++)
    recurs[wo_timeline_get(extents, i).stack] = TRUE;
  for (guint32 i = device->n_older; i < updates->data[0].end; i++) {
    if (recurs[wo_timeline_get(extents, i).stack] || phases[i] == WO_PHASE_FORWARD)
      return wo_timeline_get(extents, i).birth - 1;
  }
  return 0;
}

static void push_start(WoSteps *self, WoMoment moment)
{
  if (self->starts.len == 0 || moment > *wo_vector_last(&self->starts))
    wo_vector_push(&self->starts, moment);
}

static gboolean is_inner_loop(const WoSteps *self, const WoDevice *device, const WoLoop *loop)
{
  g_auto(WoIndexVector) bounds = {0};
  for (gsize i = self->first_whole; i < self->starts.len; i++)
    wo_vector_push(&bounds, self->starts.data[i]);
  wo_vector_push(&bounds, self->end);
  return wo_loop_is_inner(device, &bounds, &loop->starts);
}

/* What follows the last whole step is the beginning of another, or a loop of its own. */
static void add_tail(WoSteps *self, const WoSites *sites, const guint8 *phases)
{
  const WoDevice *device = sites->device;
  gsize first_whole = MIN(self->first_whole, self->starts.len - 1);
  guint32 first = wo_timeline_count_born(&device->allocations, self->starts.data[first_whole]);
  guint32 tail = wo_timeline_count_born(&device->allocations, self->end);
  gsize n_tail = device->allocations.extents.len - tail;
  gsize per_step = (tail - first) / (self->starts.len - first_whole);

  gboolean fails_in_tail = device->ooms.len > 0 && *wo_vector_last(&device->ooms) >= self->end;
  if ((double)n_tail <= SHORT_TAIL_STEPS * (double)per_step && !fails_in_tail)
    return;

  g_auto(WoLoop) loop = {0};
  /* Sizes cannot show that a failed step's loop is one that every step has; its length can. */
  gboolean may_loop = fails_in_tail && (device->has_stacks || n_tail > per_step);
  if (n_tail > LONG_TAIL_STEPS * per_step || may_loop)
    wo_loop_find(&loop, sites, phases, MAX(tail, first_unthinned(device)));
  self->rejections = loop.rejections;
  if (loop.starts.len > 0 && is_inner_loop(self, device, &loop)) {
    self->rejections |= 1U << WO_REJECTION_INNER_LOOP;
    loop.starts.len = 0;
  }
  push_start(self, self->end);
  if (loop.starts.len > 0)
    self->second_loop = self->starts.len - 1;
  for (gsize i = 1; i < loop.starts.len; i++)
    push_start(self, loop.starts.data[i]);
  self->end = wo_device_last_moment(device);
  self->last_is_whole = FALSE;
}

static void use_updates(WoSteps *self, const WoSites *sites, const guint8 *phases,
                        const UpdateVector *updates)
{
  gsize stride = updates_alternate(sites, updates) ? 2 : 1;
  self->end = find_first_start(sites, phases, updates);
  for (gsize i = stride - 1; i < updates->len; i += stride) {
    push_start(self, self->end);
    self->end = updates->data[i].moment;
  }
  self->last_is_whole = TRUE;
  add_tail(self, sites, phases);
}

/* The number of the first step to list. */
static guint64 choose_first_number(const WoDevice *device)
{
  guint64 n_ended = wo_vector_last(&device->step_marks)->n_ended;
  guint64 most =
      CLAMP(LISTED_STEPS_PER_EVENT * device->events.len, LOWEST_STEP_LIMIT, HIGHEST_STEP_LIMIT);
  guint64 first = device->step_marks.data[0].moment == 0 ? device->step_marks.data[0].n_ended
                                                         : device->first_step;
  return n_ended - first > most ? n_ended - most : first;
}

static WoMoment find_recorded_start(const WoSites *sites, const guint8 *phases)
{
  const WoDevice *device = sites->device;
  Update first_two[2] = {0};
  UpdateVector updates = {first_two, MIN(device->step_marks.len - 1, 2)};
  for (gsize i = 0; i < updates.len; i++)
    first_two[i].end =
        wo_timeline_count_born(&device->allocations, device->step_marks.data[i + 1].moment);
  return find_first_start(sites, phases, &updates);
}

/* Steps that are thinned away keep their place, with no length, so that rates per step hold. */
static gboolean use_recorded_steps(WoSteps *self, const WoSites *sites, const guint8 *phases)
{
  const WoDevice *device = sites->device;
  /* A device that is not used in the loop has a mark for its start and one for its last event. */
  if (device->step_marks.len < 3)
    return FALSE;

  self->first_number = choose_first_number(device);
  self->end = find_recorded_start(sites, phases);
  for (gsize i = 1; i < device->step_marks.len; i++) {
    const WoStepMark *mark = &device->step_marks.data[i];
    while (self->first_number + self->starts.len < mark->n_ended) {
      wo_vector_push(&self->starts, self->end);
      self->first_whole += self->end < device->thinned_until;
      self->end = mark->moment;
    }
    self->end = mark->moment;
  }
  self->last_is_whole = TRUE;
  add_tail(self, sites, phases);
  return TRUE;
}

static gboolean names_a_step(const WoDevice *device, const WoRange *range)
{
  static const char *const words[] = {"step", "iter", "batch", "request"};
  static const char *const other_words[] = {"Optimizer.", "DataLoader", "norm"};
  const char *name = wo_symbols_text(device->symbols, range->name);
  for (gsize i = 0; i < G_N_ELEMENTS(other_words); i++) {
    if (strcasestr(name, other_words[i]) != NULL)
      return FALSE;
  }
  for (gsize i = 0; i < G_N_ELEMENTS(words); i++) {
    if (strcasestr(name, words[i]) != NULL)
      return TRUE;
  }
  return FALSE;
}

/* Uses the ranges that share a name with the first one that sounds like a step. */
static gboolean use_named_ranges(WoSteps *self, const WoSites *sites, const guint8 *phases)
{
  const WoDevice *device = sites->device;
  g_autofree char *chosen = NULL;
  for (gsize i = 0; i < device->ranges.len; i++) {
    const WoRange *range = &device->ranges.data[i];
    if (range->start == range->end || !names_a_step(device, range))
      continue;
    g_autofree char *stem = wo_annotation_stem(wo_symbols_text(device->symbols, range->name));
    if (chosen == NULL)
      chosen = g_strdup(stem);
    if (g_str_equal(stem, chosen)) {
      push_start(self, range->start);
      self->end = MAX(self->end, range->end);
    }
  }
  if (self->starts.len < MIN_RANGES) {
    self->starts.len = 0;
    return FALSE;
  }
  self->last_is_whole = self->end < wo_device_last_moment(device);
  add_tail(self, sites, phases);
  return TRUE;
}

static WoStepRule use_loop(WoSteps *self, const WoSites *sites, const guint8 *phases)
{
  static const WoStepRule rule_of_clue[] = {
      [WO_LOOP_BY_STACKS] = WO_STEP_RULE_RECURRING_STACK,
      [WO_LOOP_BY_SIZES] = WO_STEP_RULE_RECURRING_SIZES,
      [WO_LOOP_BY_LIFETIMES] = WO_STEP_RULE_RECURRING_LIFETIMES,
  };
  g_auto(WoLoop) loop = {0};
  wo_loop_find(&loop, sites, phases, first_unthinned(sites->device));
  for (gsize i = 0; i < loop.starts.len; i++)
    wo_vector_push(&self->starts, loop.starts.data[i]);
  self->rejections = loop.rejections;
  self->end = wo_device_last_moment(sites->device);
  return loop.starts.len > 0 ? rule_of_clue[loop.clue] : WO_STEP_RULE_NONE;
}

static WoStepRule find_starts(WoSteps *self, const WoSites *sites, const guint8 *phases,
                              UpdateVector *updates)
{
  const WoDevice *device = sites->device;
  if (use_recorded_steps(self, sites, phases))
    return WO_STEP_RULE_RECORDED;
  find_annotated_updates(device, phases, updates);
  if (updates->len < MIN_RANGES && use_named_ranges(self, sites, phases))
    return WO_STEP_RULE_NAMED_RANGES;
  if (updates->len > 0) {
    use_updates(self, sites, phases, updates);
    return WO_STEP_RULE_OPTIMIZER_RANGES;
  }

  find_updates_in_stacks(device, phases, updates);
  if (updates->len >= MIN_STACK_UPDATES) {
    use_updates(self, sites, phases, updates);
    return WO_STEP_RULE_OPTIMIZER_STACKS;
  }
  return use_loop(self, sites, phases);
}

void wo_steps_find(WoSteps *self, const WoSites *sites, const guint8 *phases)
{
  *self = (WoSteps){.second_loop = G_MAXSIZE};
  UpdateVector updates = {0};
  self->rule = find_starts(self, sites, phases, &updates);
  self->source = rules[self->rule].source;
  self->second_loop = MIN(self->second_loop, self->starts.len);
  wo_vector_clear(&updates);
}

void wo_steps_clear(WoSteps *self)
{
  wo_vector_clear(&self->starts);
}

guint32 wo_steps_at(const WoSteps *self, WoMoment moment)
{
  if (moment == 0 || moment > self->end)
    return WO_NONE;
  gsize n_begun = wo_count_at_most(self->starts.data, self->starts.len, moment - 1);
  return n_begun > 0 ? (guint32)n_begun - 1 : WO_NONE;
}

WoMomentRange wo_steps_get_moments(const WoSteps *self, guint32 step)
{
  gboolean is_last = step + 1 == self->starts.len;
  return (WoMomentRange){self->starts.data[step],
                         is_last ? self->end : self->starts.data[step + 1]};
}

gint64 wo_steps_get_number(const WoSteps *self, guint32 step)
{
  return (gint64)(self->first_number + step + 1);
}

guint32 wo_steps_find_number(const WoSteps *self, gint64 number)
{
  if (number < 1 || (guint64)number <= self->first_number)
    return WO_NONE;
  guint64 step = (guint64)number - self->first_number - 1;
  return step < self->starts.len ? (guint32)step : WO_NONE;
}

const char *wo_step_source_name(WoStepSource source)
{
  static const char *const names[] = {"none", "annotations", "repetition"};
  return names[source];
}

const char *wo_step_rule_name(WoStepRule rule)
{
  return rules[rule].name;
}
