#include "infer/wo-loop-rejections.h"

#include "base/wo-sort.h"

#include <string.h>

/* Blocks that are freed or made by a module, for each iteration of a loop that does work. */
#define MIN_WORK_PER_ITERATION 0.5

/* With fewer allocations before it than this, the weights tell nothing about a loop. */
#define MIN_WEIGHTS 4
/* A layer keeps most of what it allocates, for the backward pass; a step frees most of it. */
#define LAYER_RETENTION 0.6
#define STACKLESS_LAYER_RETENTION 0.05
/* A layer that is called outside any forward() keeps at least its output. */
#define BARE_LAYER_RETENTION 0.3
/* A whole pass allocates at least once for every so many weights. */
#define WEIGHTS_PER_ALLOCATION 4
/* A loop inside another runs at least so often in each of its iterations. */
#define MIN_INNER_ITERATIONS 2

#define MAX_SHAPES 16
#define MIN_TENSORS_PER_SHAPE 2
/* A matrix is larger than its bias by the width of the model. Batches differ by less. */
#define MIN_WIDTH 256
/* Older blocks that are freed for each iteration of a loop that converts weights. */
#define MIN_REPLACED_PER_ITERATION 0.75

/* A loop that neither frees anything nor runs a model only fills a list. */
static gboolean only_allocates(const WoLoopCandidates *self, const WoLoopCandidate *candidate)
{
  guint32 n_signs = 0;
  for (guint32 i = candidate->first; i < candidate->last; i++)
    n_signs += wo_timeline_get(self->extents, i).death <
                   wo_timeline_get(self->extents, candidate->last).birth ||
               self->phases[i] == WO_PHASE_FORWARD;
  return n_signs < MIN_WORK_PER_ITERATION * (candidate->visits - 1);
}

/* The share of the bytes allocated by the loop that it still holds in its last iteration. */
static double retention(const WoLoopCandidates *self, const WoLoopCandidate *candidate)
{
  double allocated = 1;
  for (guint32 i = candidate->first; i < candidate->last; i++)
    allocated += (double)wo_timeline_get(self->extents, i).size;
  return (double)(wo_loop_candidates_total_before(self, candidate->last) -
                  wo_loop_candidates_total_before(self, candidate->first)) /
         allocated;
}

/* Each layer has weights, so a model has no more layers than it has like allocations. */
static guint32 most_layers(const WoLoopCandidates *self, const WoLoopCandidate *candidate)
{
  g_autofree guint32 *counts = g_new0(guint32, self->n_keys);
  guint32 most = 0;
  for (guint32 i = 0; i < candidate->first; i++) {
    counts[wo_loop_candidates_get_key(self, i)] +=
        wo_timeline_get(self->extents, i).death >
        wo_timeline_get(self->extents, candidate->first).birth;
    most = MAX(most, counts[wo_loop_candidates_get_key(self, i)]);
  }
  return most;
}

/* The line that the outermost forward() is at. */
static WoFrameId model_line(const WoLoopCandidates *self, guint32 index)
{
  const WoSymbols *symbols = self->device->symbols;
  WoStack stack = wo_symbols_stack(symbols, wo_timeline_get(self->extents, index).stack);
  for (guint32 i = stack.depth; i-- > 0;) {
    const WoFrame *frame = wo_symbols_frame(symbols, stack.frames[i]);
    if (g_str_equal(wo_symbols_text(symbols, frame->name), "forward"))
      return stack.frames[i];
  }
  return WO_NONE;
}

static gboolean encloses_layer_loop(const WoLoopCandidates *self, const WoLoopCandidate *candidate)
{
  for (gsize i = 0; i < self->even.len; i++) {
    const WoLoopCandidate *inner = &self->even.data[i];
    if (inner->visits > MIN_INNER_ITERATIONS * (candidate->visits - 1) &&
        model_line(self, inner->first) != model_line(self, candidate->first))
      return TRUE;
  }
  return FALSE;
}

static gboolean leaves_the_model(const WoLoopCandidates *self, const WoLoopCandidate *candidate)
{
  for (gsize i = 0; i < self->even.len; i++) {
    const WoLoopCandidate *peer = &self->even.data[i];
    if (wo_loop_candidate_is_peer(peer, candidate) &&
        !(wo_loop_candidates_stack_phases(self, peer->first) & WO_STACK_IN_FORWARD))
      return TRUE;
  }
  return FALSE;
}

/* Whether the allocation was made by the very line that `inner` was reached through. */
static gboolean is_made_by_caller(const WoLoopCandidates *self, guint32 index, guint32 inner)
{
  WoStack caller =
      wo_symbols_stack(self->device->symbols, wo_timeline_get(self->extents, index).stack);
  WoStack callee =
      wo_symbols_stack(self->device->symbols, wo_timeline_get(self->extents, inner).stack);
  return caller.depth > 0 && caller.depth < callee.depth &&
         memcmp(caller.frames, callee.frames + (callee.depth - caller.depth),
                caller.depth * sizeof *caller.frames) == 0;
}

/* Whether the model had been entered before, or been given its arguments, by code that never runs
 * again. */
static gboolean starts_inside_the_model(const WoLoopCandidates *self,
                                        const WoLoopCandidate *candidate)
{
  g_autofree guint8 *recurs = g_new0(guint8, self->n_keys);
  for (guint32 i = candidate->first; i < self->end; i++)
    recurs[wo_loop_candidates_get_key(self, i)] = TRUE;
  for (guint32 i = candidate->first; i-- > self->first;) {
    if (!(wo_loop_candidates_stack_phases(self, i) & WO_STACK_IN_FORWARD) &&
        !is_made_by_caller(self, i, candidate->first))
      break;
    if (!recurs[wo_loop_candidates_get_key(self, i)])
      return TRUE;
  }
  return FALSE;
}

/* The most live blocks that one stack made before the loop. If the loop calls modules, only theirs
 * count, so that a data set on the device is not taken for weights. */
static guint32 count_weights(const WoLoopCandidates *self, const WoLoopCandidate *candidate)
{
  gboolean has_modules = wo_loop_candidates_call_module(self, candidate->first, candidate->last);
  g_autofree guint32 *counts = g_new0(guint32, self->n_keys);
  for (guint32 i = 0; i < candidate->first; i++) {
    WoExtent extent = wo_timeline_get(self->extents, i);
    if (extent.stack > WO_STACK_EMPTY &&
        extent.death > wo_timeline_get(self->extents, candidate->first).birth &&
        (self->phases[i] == WO_PHASE_LOAD || !has_modules))
      counts[wo_loop_candidates_get_key(self, i)]++;
  }
  /* What the loop itself made before a wrapped trace began. */
  for (guint32 i = candidate->first; i < candidate->last; i++)
    counts[wo_loop_candidates_get_key(self, i)] = 0;

  guint32 most = 0;
  for (guint32 key = 0; key < self->n_keys; key++)
    most = MAX(most, counts[key]);
  return most;
}

/* `for layer in layers: x = relu(layer(x))` leaves the model in every iteration, as a step does.
 * But it has no more iterations than there are weights, and an iteration is too short to have used
 * them all. */
static gboolean calls_layers_one_by_one(const WoLoopCandidates *self,
                                        const WoLoopCandidate *candidate)
{
  guint32 n_weights = count_weights(self, candidate);
  guint32 iteration_length = (candidate->last - candidate->first) / (candidate->visits - 1);
  return candidate->visits <= n_weights && WEIGHTS_PER_ALLOCATION * iteration_length <= n_weights &&
         retention(self, candidate) >= BARE_LAYER_RETENTION;
}

/* Whether the iterations are the layers, or the time steps, of one pass through a model. */
static gboolean is_model_pass(const WoLoopCandidates *self, const WoLoopCandidate *candidate)
{
  double kept = retention(self, candidate);
  gboolean fits_the_model = candidate->visits <= most_layers(self, candidate) + 1;
  if (!self->device->has_stacks)
    return kept >= LAYER_RETENTION || (fits_the_model && ABS(kept) >= STACKLESS_LAYER_RETENTION);

  if (leaves_the_model(self, candidate))
    return calls_layers_one_by_one(self, candidate);
  if (starts_inside_the_model(self, candidate))
    return TRUE;
  /* One line of a layer can look like an inner loop, if it has several operations. */
  if (encloses_layer_loop(self, candidate))
    return calls_layers_one_by_one(self, candidate);
  return fits_the_model || (candidate->first < MIN_WEIGHTS && kept >= LAYER_RETENTION);
}

gboolean wo_loop_may_span_passes(const WoLoopCandidates *self, const WoLoopCandidate *candidate)
{
  return self->device->has_stacks && !leaves_the_model(self, candidate) &&
         !encloses_layer_loop(self, candidate);
}

gboolean wo_allocations_have_weight_sizes(const WoTimeline *extents,
                                          const WoIndexVector *allocations)
{
  g_auto(WoInterner) shapes = {0};
  gsize max_shapes = MIN(MAX_SHAPES, allocations->len / MIN_TENSORS_PER_SHAPE);
  gint64 smallest = G_MAXINT64;
  gint64 largest = 0;
  for (gsize i = 0; i < allocations->len; i++) {
    gint64 size = wo_timeline_get(extents, allocations->data[i]).size;
    if (wo_interner_add(&shapes, &size, sizeof size) >= max_shapes)
      return FALSE;
    smallest = MIN(smallest, size);
    largest = MAX(largest, size);
  }
  return largest / MIN_WIDTH >= smallest;
}

/* Without stacks, there is no telling whether a module runs. */
static gboolean runs_no_model(const WoLoopCandidates *self, const WoLoopCandidate *candidate)
{
  if (!self->device->has_stacks ||
      wo_loop_candidates_call_module(self, candidate->first, candidate->last))
    return FALSE;
  for (guint32 i = candidate->first; i <= candidate->last; i++) {
    if (self->phases[i] == WO_PHASE_BACKWARD)
      return FALSE;
  }
  return TRUE;
}

/* `p.data = p.data.half()` lets go of a block from before the loop in every iteration. */
static gboolean replaces_weights(const WoLoopCandidates *self, const WoLoopCandidate *candidate)
{
  if (!runs_no_model(self, candidate))
    return FALSE;
  WoMoment start = wo_timeline_get(self->extents, candidate->first).birth;
  WoMoment end = wo_timeline_get(self->extents, candidate->last).birth;
  guint32 n_replaced = 0;
  for (guint32 i = 0; i < candidate->first; i++)
    n_replaced += wo_timeline_get(self->extents, i).release > start &&
                  wo_timeline_get(self->extents, i).release < end;
  return n_replaced >= MIN_REPLACED_PER_ITERATION * candidate->visits;
}

static gboolean has_weight_sizes(const WoLoopCandidates *self, const WoLoopCandidate *candidate)
{
  if (!runs_no_model(self, candidate))
    return FALSE;
  g_auto(WoIndexVector) visits = {0};
  for (guint32 i = candidate->first; i <= candidate->last; i++) {
    if (wo_loop_candidates_get_key(self, i) == candidate->key &&
        wo_loop_candidates_is_visit(self, i))
      wo_vector_push(&visits, i);
  }
  return wo_allocations_have_weight_sizes(self->extents, &visits);
}

/* As when a data set is moved to the device: the model runs only after the loop. */
static gboolean ends_before_model(const WoLoopCandidates *self, const WoLoopCandidate *candidate)
{
  return !wo_loop_candidates_call_module(self, candidate->first, candidate->last) &&
         wo_loop_candidates_call_module(self, candidate->last, self->end);
}

/* In the order in which they are tried. */
static const struct {
  const char *name;
  gboolean (*holds)(const WoLoopCandidates *self, const WoLoopCandidate *candidate);
} rules[WO_N_REJECTIONS] = {
    [WO_REJECTION_ONLY_ALLOCATES] = {"only_allocates", only_allocates},
    [WO_REJECTION_MODEL_PASS] = {"model_pass", is_model_pass},
    [WO_REJECTION_REPLACES_WEIGHTS] = {"replaces_weights", replaces_weights},
    [WO_REJECTION_WEIGHT_SIZES] = {"weight_sizes", has_weight_sizes},
    [WO_REJECTION_BEFORE_MODEL] = {"before_model", ends_before_model},
    [WO_REJECTION_INNER_LOOP] = {"inner_loop"},
};

gboolean wo_loop_is_rejected(const WoLoopCandidates *candidates, const WoLoopCandidate *candidate,
                             WoLoopRejection *rejection)
{
  for (WoLoopRejection i = 0; i < WO_N_REJECTIONS; i++) {
    if (rules[i].holds != NULL && rules[i].holds(candidates, candidate)) {
      *rejection = i;
      return TRUE;
    }
  }
  return FALSE;
}

const char *wo_loop_rejection_name(WoLoopRejection rejection)
{
  return rules[rejection].name;
}

/* The loop after the whole steps. */
typedef struct {
  WoExtent opener;             /* the first allocation of an iteration */
  gsize openers_per_iteration; /* how many share its stack */
  guint32 kept;                /* the largest allocation that the loop keeps, or WO_NONE */
} TailLoop;

static gboolean are_alike(const WoDevice *device, WoExtent a, const WoExtent *b)
{
  return device->has_stacks ? a.stack == b->stack : a.size == b->size;
}

/* Sets `births` to those of the allocations between the two moments that are like `model`. */
static void list_alike(const WoDevice *device, const WoExtent *model, WoMoment from, WoMoment to,
                       WoIndexVector *births)
{
  const WoTimeline *timeline = &device->allocations;
  guint32 end = wo_timeline_count_born(timeline, to);
  births->len = 0;
  for (guint32 i = wo_timeline_count_born(timeline, from); i < end; i++) {
    if (are_alike(device, wo_timeline_get(timeline, i), model))
      wo_vector_push(births, timeline->extents.data[i].birth);
  }
}

/* The largest allocation between the two moments that is held to the end of the trace, if any. */
static guint32 find_largest_kept(const WoTimeline *timeline, WoMoment from, WoMoment to)
{
  WoMoment last_birth = wo_vector_last(&timeline->extents)->birth;
  guint32 largest = WO_NONE;
  guint32 end = wo_timeline_count_born(timeline, to);
  for (guint32 i = wo_timeline_count_born(timeline, from); i < end; i++) {
    WoExtent extent = wo_timeline_get(timeline, i);
    if (extent.release > last_birth &&
        (largest == WO_NONE || extent.size > wo_timeline_get(timeline, largest).size))
      largest = i;
  }
  return largest;
}

/* Whether, between the two moments, the loop ran, held such a block, and freed it. It has to be
 * held for over an iteration, since `out = model(x)` keeps any result that long. */
static gboolean keeps_and_frees(const WoTimeline *timeline, const TailLoop *loop,
                                const WoIndexVector *openings, WoMoment from, WoMoment to)
{
  guint32 end = wo_timeline_count_born(timeline, to);
  for (guint32 i = wo_timeline_count_born(timeline, from); i < end; i++) {
    WoExtent extent = wo_timeline_get(timeline, i);
    if (extent.stack != wo_timeline_get(timeline, loop->kept).stack || extent.release > to)
      continue;
    gsize n_openings = wo_count_at_most(openings->data, openings->len, extent.release) -
                       wo_count_at_most(openings->data, openings->len, extent.birth);
    if (n_openings > loop->openers_per_iteration)
      return TRUE;
  }
  return FALSE;
}

gboolean wo_loop_is_inner(const WoDevice *device, const WoIndexVector *step_bounds,
                          const WoIndexVector *iterations)
{
  const WoTimeline *timeline = &device->allocations;
  TailLoop loop = {wo_timeline_get(timeline, wo_timeline_count_born(timeline, iterations->data[0])),
                   .kept = WO_NONE};
  g_auto(WoIndexVector) openings = {0};
  list_alike(device, &loop.opener, *wo_vector_last(step_bounds), WO_NEVER, &openings);
  gsize n_openers = openings.len;
  loop.openers_per_iteration = (n_openers + iterations->len - 1) / iterations->len;
  /* The first iteration also makes workspaces, and the last ones still hold their results. */
  if (device->has_stacks && iterations->len > 2)
    loop.kept =
        find_largest_kept(timeline, iterations->data[1], iterations->data[iterations->len / 2 + 1]);

  for (gsize i = 0; i + 1 < step_bounds->len; i++) {
    WoMoment start = step_bounds->data[i];
    WoMoment end = step_bounds->data[i + 1];
    list_alike(device, &loop.opener, start, end, &openings);
    if (openings.len >= n_openers ||
        (loop.kept != WO_NONE && keeps_and_frees(timeline, &loop, &openings, start, end)))
      return TRUE;
  }
  return FALSE;
}
