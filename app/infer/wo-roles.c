/* An allocation's role follows from the phase that made it and from what it lives to see. */
#include "infer/wo-roles.h"

#include "base/wo-sort.h"

#include <string.h>

/* With nothing else to go by, a block is a temporary if it dies within so many allocations. */
#define BRIEF_LIFE 8
/* Thinned blocks take their roles from so many of the latest steps, which bounds the cost. */
#define MAX_EXAMPLE_STEPS 8

typedef struct {
  const WoSites *sites;
  const WoDevice *device;
  const WoTimeline *extents;
  guint32 count;
  const guint8 *phases;
  const WoSteps *steps;
  guint8 *roles;
  WoIndexVector backward_starts; /* moments */
  WoIndexVector update_starts;   /* of annotated optimizer steps */
  WoIndexVector update_ends;
  WoInterner weight_sizes; /* of all that could be parameters */
  WoInterner module_sizes; /* of those that a stack shows to be */
  gint64 most_gradient_bytes;
  WoMoment most_gradients_at;
} RoleFinder;

/* Consecutive allocations of one phase. */
typedef struct {
  guint32 first;
  guint32 end;
} Run;

/* The first of the ascending moments that is at least `from`, or WO_NEVER. */
static WoMoment first_from(const WoIndexVector *moments, WoMoment from)
{
  gsize n_before = from > 0 ? wo_count_at_most(moments->data, moments->len, from - 1) : 0;
  return n_before < moments->len ? moments->data[n_before] : WO_NEVER;
}

/* Numbers the sizes that a parameter could have from 1; any other size is 0. */
static guint32 weight_class(const RoleFinder *self, guint32 index)
{
  gint64 size = wo_timeline_get(self->extents, index).size;
  guint32 id = wo_interner_find(&self->weight_sizes, &size, sizeof size);
  return id == WO_NONE ? 0 : id + 1;
}

static gboolean has_module_size(const RoleFinder *self, guint32 index)
{
  gint64 size = wo_timeline_get(self->extents, index).size;
  return wo_interner_find(&self->module_sizes, &size, sizeof size) != WO_NONE;
}

static WoStackPhases stack_phases_of(const RoleFinder *self, guint32 index)
{
  return self->sites->stack_phases[wo_timeline_get(self->extents, index).stack];
}

static Run run_from(const RoleFinder *self, guint32 first)
{
  Run run = {first, first + 1};
  guint64 same = self->phases[first] * G_GUINT64_CONSTANT(0x0101010101010101);
  while (run.end + sizeof same <= self->count &&
         memcmp(self->phases + run.end, &same, sizeof same) == 0)
    run.end += sizeof same;
  while (run.end < self->count && self->phases[run.end] == self->phases[first])
    run.end++;
  return run;
}

/* The last moment before the job is seen to do something else, or to fail. */
static WoMoment moment_after(const RoleFinder *self, Run run)
{
  WoMoment next = run.end < self->count ? wo_timeline_get(self->extents, run.end).birth - 1
                                        : wo_device_last_moment(self->device);
  WoMoment failure =
      first_from(&self->device->ooms, wo_timeline_get(self->extents, run.end - 1).birth);
  return MIN(next, failure);
}

static void find_phase_edges(RoleFinder *self)
{
  const WoDevice *device = self->device;
  for (guint32 i = device->n_older; i < self->count; i = run_from(self, i).end) {
    if (self->phases[i] == WO_PHASE_BACKWARD)
      wo_vector_push(&self->backward_starts, wo_timeline_get(self->extents, i).birth);
  }
  for (gsize i = 0; i < device->ranges.len; i++) {
    const WoRange *range = &device->ranges.data[i];
    gboolean is_nested =
        self->update_ends.len > 0 && range->end <= *wo_vector_last(&self->update_ends);
    if (wo_range_is_optimizer_step(device, range) && !is_nested) {
      wo_vector_push(&self->update_starts, range->start);
      wo_vector_push(&self->update_ends, range->end);
    }
  }
}

/* A profiler shows all that is older than its trace as one block, so the weights' sizes show only
 * in what a backward pass hands to the optimizer. What is never freed may be a workspace. */
static gboolean stands_for_hidden_weight(const RoleFinder *self, guint32 index)
{
  WoExtent extent = wo_timeline_get(self->extents, index);
  return self->device->is_profiled && self->phases[index] == WO_PHASE_BACKWARD &&
         !(stack_phases_of(self, index) & WO_STACK_IN_BACKWARD_CALL) &&
         extent.release != WO_NEVER &&
         extent.release > first_from(&self->update_starts, extent.birth);
}

/* The first backward pass's last allocation, by when it has freed most of what was saved for it. */
static WoMoment find_end_of_first_backward(const RoleFinder *self)
{
  if (self->backward_starts.len == 0)
    return WO_NEVER;
  guint32 first =
      wo_timeline_count_born(&self->device->allocations, self->backward_starts.data[0]) - 1;
  return wo_timeline_get(self->extents, run_from(self, first).end - 1).birth;
}

static void collect_weight_sizes(RoleFinder *self)
{
  WoMoment first_backward = first_from(&self->backward_starts, 0);
  WoMoment backward_end = find_end_of_first_backward(self);
  guint32 n_early =
      first_backward != WO_NEVER ? wo_timeline_count_born(self->extents, first_backward) : 0;
  for (guint32 i = 0; i < self->count; i++) {
    /* Most blocks need not be read at all. */
    if (i >= n_early && self->phases[i] != WO_PHASE_LOAD && !self->device->is_profiled)
      continue;
    WoExtent extent = wo_timeline_get(self->extents, i);
    gboolean is_standing = self->phases[i] == WO_PHASE_OTHER &&
                           wo_extent_is_alive(extent, first_backward) &&
                           extent.release > backward_end;
    if (is_standing || self->phases[i] == WO_PHASE_LOAD || stands_for_hidden_weight(self, i))
      wo_interner_add(&self->weight_sizes, &extent.size, sizeof extent.size);
    if (self->phases[i] == WO_PHASE_LOAD)
      wo_interner_add(&self->module_sizes, &extent.size, sizeof extent.size);
  }
}

static gint64 weight_like_bytes_alive(const RoleFinder *self, Run run, WoMoment moment)
{
  gint64 bytes = 0;
  for (guint32 i = run.first; i < run.end; i++) {
    if (wo_timeline_get(self->extents, i).release > moment && weight_class(self, i) != 0)
      bytes += wo_timeline_get(self->extents, i).size;
  }
  return bytes;
}

/* Gradients are what a backward pass leaves behind in the shape of a parameter. */
static void assign_backward(RoleFinder *self, Run run)
{
  WoMoment last_birth = wo_timeline_get(self->extents, run.end - 1).birth;
  WoMoment after = MIN(moment_after(self, run), first_from(&self->update_starts, last_birth));
  /* An optimizer that allocates nothing can come and go unseen, and zero_grad() with it. */
  if (weight_like_bytes_alive(self, run, after) == 0)
    after = last_birth;
  gint64 gradient_bytes = weight_like_bytes_alive(self, run, after);
  if (gradient_bytes > self->most_gradient_bytes) {
    self->most_gradient_bytes = gradient_bytes;
    self->most_gradients_at = after;
  }

  gboolean failed = first_from(&self->device->ooms, last_birth) == moment_after(self, run);
  gboolean is_first_pass =
      wo_timeline_get(self->extents, run.first).birth == first_from(&self->backward_starts, 0);
  /* A failed pass had no chance to free its temporaries, but the first also makes workspaces. */
  gboolean is_cut_short = failed && !is_first_pass;
  for (guint32 i = run.first; i < run.end; i++) {
    WoExtent extent = wo_timeline_get(self->extents, i);
    gboolean stays =
        extent.release > after && !(stack_phases_of(self, i) & WO_STACK_IN_BACKWARD_CALL);
    if (stays && weight_class(self, i) != 0)
      self->roles[i] = WO_ROLE_GRADIENT;
    else if (!stays || is_cut_short)
      self->roles[i] = WO_ROLE_TEMPORARY;
  }
}

/* State is what outlives the call. A call that fails shows only its stacks. */
static void assign_optimizer(RoleFinder *self, Run run)
{
  WoMoment last_birth = wo_timeline_get(self->extents, run.end - 1).birth;
  WoMoment after = MIN(moment_after(self, run), first_from(&self->update_ends, last_birth));
  gboolean failed = first_from(&self->device->ooms, last_birth) == after;
  for (guint32 i = run.first; i < run.end; i++) {
    gboolean survives = wo_timeline_get(self->extents, i).release > after;
    if ((stack_phases_of(self, i) & WO_STACK_IN_OPTIMIZER_SETUP) || (survives && !failed))
      self->roles[i] = WO_ROLE_OPTIMIZER_STATE;
    else
      self->roles[i] = WO_ROLE_TEMPORARY;
  }
}

static void assign_setup(RoleFinder *self, Run run)
{
  WoMoment last_birth = wo_timeline_get(self->extents, run.end - 1).birth;
  for (guint32 i = run.first; i < run.end; i++)
    self->roles[i] = wo_timeline_get(self->extents, i).release > last_birth ? WO_ROLE_PARAMETER
                                                                            : WO_ROLE_TEMPORARY;
}

/* What lies ahead of an allocation. It changes only a few times a step. */
typedef struct {
  WoMoment backward;      /* the start of the next backward pass */
  WoMoment next_backward; /* and of the one after */
  WoMoment step_end;
  WoMoment next_step_end;
  WoMoment work_end; /* the last allocation of the trace, or the next OOM */
} Upcoming;

static WoMoment second_from(const WoIndexVector *moments, WoMoment from)
{
  WoMoment first = first_from(moments, from);
  return first == WO_NEVER ? WO_NEVER : first_from(moments, first + 1);
}

static Upcoming look_ahead(const RoleFinder *self, WoMoment birth)
{
  return (Upcoming){
      .backward = first_from(&self->backward_starts, birth),
      .next_backward = second_from(&self->backward_starts, birth),
      .step_end = first_from(&self->steps->starts, birth),
      .next_step_end = second_from(&self->steps->starts, birth),
      .work_end = MIN(wo_timeline_get(self->extents, self->count - 1).birth,
                      first_from(&self->device->ooms, birth)),
  };
}

/* Whether a batch, a loss or the like was made for a backward pass that came or was to come. */
static gboolean feeds_backward(const RoleFinder *self, guint32 index, const Upcoming *ahead)
{
  WoExtent extent = wo_timeline_get(self->extents, index);
  if (!wo_steps_hold(self->steps, extent.birth))
    return FALSE;
  WoMoment failure = first_from(&self->device->ooms, extent.birth);
  if (failure < ahead->step_end)
    return self->backward_starts.len > 0 &&
           wo_steps_at(self->steps, extent.birth) < self->steps->second_loop;

  /* A running average of the weights, or the state of a hand-written optimizer. */
  gboolean copies_a_weight = extent.release > ahead->step_end && has_module_size(self, index);
  return ahead->backward != WO_NEVER && extent.release != WO_NEVER && !copies_a_weight;
}

static WoRole role_in_step(const RoleFinder *self, guint32 index, const Upcoming *ahead)
{
  WoExtent extent = wo_timeline_get(self->extents, index);
  gboolean is_forward = self->phases[index] == WO_PHASE_FORWARD;
  gboolean in_step = wo_steps_hold(self->steps, extent.birth);
  if (stack_phases_of(self, index) & WO_STACK_IN_OPTIMIZER_SETUP)
    return WO_ROLE_OPTIMIZER_STATE;
  if (extent.release > ahead->next_backward || extent.release > ahead->next_step_end)
    return WO_ROLE_UNKNOWN;

  if (extent.release > MIN(ahead->backward, ahead->work_end))
    return is_forward || feeds_backward(self, index, ahead) ? WO_ROLE_ACTIVATION : WO_ROLE_UNKNOWN;
  gboolean is_brief =
      extent.release <
      wo_timeline_get(self->extents, MIN(index + BRIEF_LIFE, self->count - 1)).birth;
  gboolean ends_with_step =
      in_step && self->device->has_stacks && extent.release <= ahead->step_end;
  return is_forward || is_brief || ends_with_step ? WO_ROLE_TEMPORARY : WO_ROLE_UNKNOWN;
}

static void assign_rest(RoleFinder *self, Run run)
{
  Upcoming ahead = {0};
  for (guint32 i = run.first; i < run.end; i++) {
    wo_prefetch_ahead(&self->extents->extents.data[i]);
    WoMoment birth = wo_timeline_get(self->extents, i).birth;
    if (birth > ahead.step_end || birth > ahead.work_end)
      ahead = look_ahead(self, birth);
    self->roles[i] = role_in_step(self, i, &ahead);
  }
}

static void assign_run(RoleFinder *self, Run run)
{
  switch (self->phases[run.first]) {
  case WO_PHASE_LOAD:
    assign_setup(self, run);
    break;
  case WO_PHASE_BACKWARD:
    assign_backward(self, run);
    break;
  case WO_PHASE_OPTIMIZER:
    assign_optimizer(self, run);
    break;
  default:
    assign_rest(self, run);
  }
}

/* Only a stack can tell: weights, gradients and optimizer state all have the same sizes. */
static WoRole role_of_older(const RoleFinder *self, guint32 index)
{
  if (self->phases[index] == WO_PHASE_LOAD)
    return WO_ROLE_PARAMETER;
  gboolean lasts =
      self->device->events.len > 0 && wo_timeline_get(self->extents, index).release == WO_NEVER;
  if ((self->phases[index] == WO_PHASE_OPTIMIZER && lasts) ||
      (stack_phases_of(self, index) & WO_STACK_IN_OPTIMIZER_SETUP))
    return WO_ROLE_OPTIMIZER_STATE;
  return WO_ROLE_UNKNOWN;
}

static gboolean could_be_parameter(const RoleFinder *self, guint32 index)
{
  return self->roles[index] == WO_ROLE_UNKNOWN && self->phases[index] == WO_PHASE_OTHER &&
         wo_timeline_get(self->extents, index).release > *wo_vector_last(&self->backward_starts);
}

/* A lasting tensor with no telling stack is a parameter if it is needed to account for a gradient
 * and nothing else of its size could be. Beside older optimizer state it stays unknown. */
static void match_parameters_to_gradients(RoleFinder *self)
{
  if (self->backward_starts.len == 0)
    return;
  guint32 n_early =
      wo_timeline_count_born(&self->device->allocations, self->backward_starts.data[0]);
  g_autofree gint64 *surplus = g_new0(gint64, wo_interner_count(&self->weight_sizes) + 1);
  for (guint32 i = 0; i < self->count; i++) {
    WoExtent extent = wo_timeline_get(self->extents, i);
    if (i < n_early && (self->roles[i] == WO_ROLE_PARAMETER || could_be_parameter(self, i)))
      surplus[weight_class(self, i)]++;
    else if (self->roles[i] == WO_ROLE_GRADIENT &&
             wo_extent_is_alive(extent, self->most_gradients_at))
      surplus[weight_class(self, i)]--;
  }
  for (guint32 i = 0; i < n_early; i++) {
    /* A gradient that autograd copies can count twice. In a profile, weights are missing instead.
     */
    gint64 spare = surplus[weight_class(self, i)];
    if (could_be_parameter(self, i) && (spare == 0 || (spare < 0 && !self->device->is_profiled)))
      self->roles[i] = WO_ROLE_PARAMETER;
  }
}

typedef struct {
  gint64 stack;
  gint64 size; /* 0: any, since the batch may have varied */
} ExampleKey;

typedef struct {
  WoInterner keys;
  WO_VECTOR(guint8) roles;
} Examples;

/* What is kept was alive at a peak, which favours the longer life. */
static void add_example(Examples *self, ExampleKey key, WoRole role)
{
  guint32 id = wo_interner_add(&self->keys, &key, sizeof key);
  if (id == self->roles.len)
    wo_vector_push(&self->roles, role);
  else if (self->roles.data[id] == WO_ROLE_TEMPORARY)
    self->roles.data[id] = role;
}

static WoRole find_example(const Examples *self, const WoExtent *extent)
{
  guint32 id =
      wo_interner_find(&self->keys, &(ExampleKey){extent->stack, extent->size}, sizeof(ExampleKey));
  if (id == WO_NONE)
    id = wo_interner_find(&self->keys, &(ExampleKey){extent->stack}, sizeof(ExampleKey));
  return id < self->roles.len ? self->roles.data[id] : WO_ROLE_UNKNOWN;
}

static void collect_examples(Examples *self, const WoDevice *device, const WoSteps *steps,
                             const guint8 *roles)
{
  const WoTimeline *timeline = &device->allocations;
  gsize last = steps->starts.len - 1;
  gsize first = MAX(steps->first_whole, last - MIN(last, MAX_EXAMPLE_STEPS));
  if (first >= last)
    return;
  guint32 end = wo_timeline_count_born(timeline, steps->starts.data[last]);
  for (guint32 i = wo_timeline_count_born(timeline, steps->starts.data[first]); i < end; i++) {
    WoExtent extent = wo_timeline_get(timeline, i);
    if (roles[i] != WO_ROLE_UNKNOWN)
      add_example(self, (ExampleKey){extent.stack, extent.size}, roles[i]);
    if (roles[i] == WO_ROLE_ACTIVATION || roles[i] == WO_ROLE_TEMPORARY)
      add_example(self, (ExampleKey){extent.stack}, roles[i]);
  }
}

/* A thinned step lacks the later allocations that would show what a block was for, so the block
 * takes the role that its stack has in the whole steps. */
static void fill_in_thinned(const WoDevice *device, const WoSteps *steps, guint8 *roles)
{
  if (steps->first_whole == 0)
    return;
  Examples examples = {0};
  collect_examples(&examples, device, steps, roles);

  guint32 end = wo_timeline_count_born(&device->allocations, device->thinned_until);
  for (guint32 i = device->n_older; i < end; i++) {
    WoExtent extent = wo_device_get_allocation(device, i);
    gboolean is_settled = roles[i] == WO_ROLE_PARAMETER || extent.release == WO_NEVER ||
                          extent.stack == WO_STACK_NOT_CAPTURED;
    WoRole role = is_settled ? WO_ROLE_UNKNOWN : find_example(&examples, &extent);
    if (role != WO_ROLE_UNKNOWN)
      roles[i] = role;
  }
  wo_interner_clear(&examples.keys);
  wo_vector_clear(&examples.roles);
}

guint8 *wo_roles_infer(const WoSites *sites, const guint8 *phases, const WoSteps *steps)
{
  const WoDevice *device = sites->device;
  guint32 count = (guint32)device->allocations.extents.len;
  guint8 *roles = memset(g_malloc(count + 1), WO_ROLE_UNKNOWN, count + 1);
  RoleFinder finder = {sites, device, &device->allocations, count, phases, steps, roles};

  find_phase_edges(&finder);
  collect_weight_sizes(&finder);
  for (guint32 i = 0; i < device->n_older; i++)
    roles[i] = role_of_older(&finder, i);
  for (Run run = {.end = device->n_older}; run.end < count;) {
    run = run_from(&finder, run.end);
    assign_run(&finder, run);
  }
  match_parameters_to_gradients(&finder);
  fill_in_thinned(device, steps, roles);

  wo_vector_clear(&finder.backward_starts);
  wo_vector_clear(&finder.update_starts);
  wo_vector_clear(&finder.update_ends);
  wo_interner_clear(&finder.weight_sizes);
  wo_interner_clear(&finder.module_sizes);
  return roles;
}
