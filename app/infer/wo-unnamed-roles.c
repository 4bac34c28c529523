#include "infer/wo-unnamed-roles.h"

#include "base/wo-sort.h"

/* A batch is dropped before so many more steps or calls of a model have begun. */
#define MAX_INPUT_AGE 2
/* The blocks that outlive the trace take their roles from so many of its last allocations. */
#define MAX_EXAMPLES 200000

typedef struct {
  const WoSites *sites;
  const WoDevice *device;
  const WoTimeline *extents;
  const guint8 *phases;
  const WoSteps *steps;
  guint8 *roles;
  WoIndexVector calls; /* the moments at which a model begins to run */
  WoMoment work_end;   /* what is freed later is freed by the job's end */
} Filler;

static WoStackPhases made_in(const Filler *self, guint32 index)
{
  return self->sites->stack_phases[wo_timeline_get(self->extents, index).stack];
}

static WoStackPhases freed_in(const Filler *self, guint32 index)
{
  WoStackId stack =
      wo_device_get_event(self->device, wo_timeline_get(self->extents, index).release - 1).stack;
  return stack == WO_STACK_EMPTY ? WO_STACK_IN_BACKWARD : self->sites->stack_phases[stack];
}

static gboolean is_freed(const Filler *self, guint32 index)
{
  return wo_timeline_get(self->extents, index).release > 0 &&
         wo_timeline_get(self->extents, index).release <= self->work_end;
}

static gsize count_in_life(const WoIndexVector *moments, WoExtent extent)
{
  gsize n_before = wo_count_at_most(moments->data, moments->len, extent.birth);
  gboolean has_any = n_before < moments->len && moments->data[n_before] <= extent.release;
  return has_any ? wo_count_at_most(moments->data, moments->len, extent.release) - n_before : 0;
}

static void find_calls(Filler *self)
{
  gboolean was_in_model = FALSE;
  for (guint32 i = self->device->n_older; i < self->device->allocations.extents.len; i++) {
    gboolean is_in_model =
        (made_in(self, i) & WO_STACK_IN_FORWARD) && self->phases[i] != WO_PHASE_BACKWARD;
    if (is_in_model && !was_in_model)
      wo_vector_push(&self->calls, wo_timeline_get(self->extents, i).birth);
    was_in_model = is_in_model;
  }
}

/* An activation outlives the pass that made it: it is saved for the backward pass, or returned. */
static WoRole role_in_pass(const Filler *self, guint32 index)
{
  if (!is_freed(self, index))
    return WO_ROLE_ACTIVATION;
  WoStackPhases freer = freed_in(self, index);
  gboolean is_saved = (freer & WO_STACK_IN_BACKWARD) && self->phases[index] != WO_PHASE_BACKWARD;
  gboolean leaves_model = (made_in(self, index) & ~freer & WO_STACK_IN_FORWARD) != 0;
  gboolean is_kept = count_in_life(&self->calls, wo_timeline_get(self->extents, index)) > 0;
  return is_saved || leaves_model || is_kept ? WO_ROLE_ACTIVATION : WO_ROLE_TEMPORARY;
}

static WoRole role_between_passes(const Filler *self, guint32 index)
{
  WoExtent extent = wo_timeline_get(self->extents, index);
  gsize n_calls = count_in_life(&self->calls, extent);
  gboolean is_young = wo_steps_hold(self->steps, extent.birth) &&
                      count_in_life(&self->steps->starts, extent) <= MAX_INPUT_AGE;
  if (n_calls == 0)
    return WO_ROLE_TEMPORARY;
  return is_young || n_calls <= MAX_INPUT_AGE ? WO_ROLE_INPUT : WO_ROLE_UNKNOWN;
}

/* A model that is dropped before it has run, or is killed while it loads, has had no census. */
static WoRole role_in_load(const Filler *self, guint32 index)
{
  WoStackPhases loading = WO_STACK_IN_MODULE_SETUP | WO_STACK_IN_LOADING;
  gboolean has_run = count_in_life(&self->calls, wo_timeline_get(self->extents, index)) > 0;
  if (is_freed(self, index) && (freed_in(self, index) & loading) && !has_run)
    return WO_ROLE_TEMPORARY;
  return made_in(self, index) & WO_STACK_IN_MODULE_SETUP ? WO_ROLE_PARAMETER : WO_ROLE_UNKNOWN;
}

static WoRole find_role(const Filler *self, guint32 index)
{
  WoPhase phase = self->phases[index];
  gboolean is_recomputed =
      phase == WO_PHASE_BACKWARD && (made_in(self, index) & WO_STACK_IN_FORWARD);
  if (phase == WO_PHASE_LOAD)
    return role_in_load(self, index);
  if (phase == WO_PHASE_FORWARD || phase >= WO_PHASE_EVALUATION || is_recomputed)
    return role_in_pass(self, index);
  if (!is_freed(self, index))
    return WO_ROLE_UNKNOWN;
  if (phase == WO_PHASE_OTHER)
    return role_between_passes(self, index);
  gboolean is_kept =
      count_in_life(&self->calls, wo_timeline_get(self->extents, index)) > MAX_INPUT_AGE;
  return is_kept ? WO_ROLE_UNKNOWN : WO_ROLE_TEMPORARY;
}

/* The end of the trace */

typedef struct {
  gint64 size;
  WoStackId stack;
  WoStackId forward_stack;
} Likeness;

static Likeness likeness_of(const Filler *self, guint32 index)
{
  WoExtent extent = wo_timeline_get(self->extents, index);
  return (Likeness){extent.size, extent.stack,
                    wo_symbols_context(self->device->symbols, extent.context)->forward_stack};
}

/* A job that stops in mid-step has not shown what its latest blocks are for. Each takes the role of
 * its like in an earlier step; without one, a pass that was cut short leaves temporaries. */
static void fill_last_step(const Filler *self)
{
  guint32 end = (guint32)self->device->allocations.extents.len;
  guint32 first = MAX(end - MIN(end, MAX_EXAMPLES), self->device->n_older);
  g_auto(WoInterner) likenesses = {0};
  WO_VECTOR(guint8) examples = {0};
  WoMoment last_call = self->calls.len > 0 ? *wo_vector_last(&self->calls) : 0;
  for (guint32 i = first; i < end; i++) {
    WoPhase phase = self->phases[i];
    if (phase != WO_PHASE_OTHER && phase != WO_PHASE_BACKWARD && phase != WO_PHASE_OPTIMIZER)
      continue;
    Likeness likeness = likeness_of(self, i);
    guint32 number = wo_interner_add(&likenesses, &likeness, sizeof likeness);
    if (number == examples.len) {
      gboolean is_cut_short = phase != WO_PHASE_OTHER &&
                              wo_timeline_get(self->extents, i).birth > last_call &&
                              wo_device_ends_in_oom(self->device);
      wo_vector_push(&examples, is_cut_short ? WO_ROLE_TEMPORARY : WO_ROLE_UNKNOWN);
    }
    g_assert(examples.data != NULL);
    gboolean is_recent =
        count_in_life(&self->calls, wo_timeline_get(self->extents, i)) <= MAX_INPUT_AGE;
    if (self->roles[i] == WO_ROLE_UNKNOWN && !is_freed(self, i) && is_recent)
      self->roles[i] = examples.data[number];
    else
      examples.data[number] = self->roles[i];
  }
  wo_vector_clear(&examples);
}

void wo_unnamed_roles_fill(const WoSites *sites, const guint8 *phases, const WoSteps *steps,
                           guint8 *roles)
{
  const WoDevice *device = sites->device;
  Filler self = {sites, device, &device->allocations, phases, steps, roles};
  if (device->n_before_clean_up > 0)
    self.work_end = wo_timeline_get(self.extents, device->n_before_clean_up - 1).birth;
  find_calls(&self);
  for (guint32 i = device->n_older; i < device->allocations.extents.len; i++) {
    if (roles[i] == WO_ROLE_UNKNOWN && phases[i] != WO_PHASE_UNKNOWN)
      roles[i] = find_role(&self, i);
  }
  fill_last_step(&self);
  wo_vector_clear(&self.calls);
}
