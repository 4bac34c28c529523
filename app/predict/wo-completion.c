#include "predict/wo-completion.h"

#include "base/wo-sort.h"
#include "model/wo-snapshot.h"
#include "predict/wo-optimizer-model.h"
#include "predict/wo-repetition.h"
#include "predict/wo-shapes.h"

#include <string.h>

#define MIN_VOCABULARY 1000
#define MAX_ADDED_BLOCKS 2000000
#define MAX_LAYERS_IN_GROUP 6
#define HEAD_DIVISOR 16

/* From the step before */

static gboolean repeat_earlier_step(WoEditedTrace *trace, const WoScaling *scaling)
{
  const WoSteps *steps = &trace->facts->steps;
  WoMoment bounds[2] = {WO_NEVER, WO_NEVER};
  for (gsize i = steps->first_whole; i < steps->starts.len + (gsize)steps->last_is_whole; i++) {
    WoMoment bound = i < steps->starts.len ? steps->starts.data[i] : steps->end;
    if (bound >= trace->start && bound < trace->end) {
      bounds[0] = bounds[1];
      bounds[1] = bound;
    }
  }
  return bounds[0] != WO_NEVER &&
         wo_repetition_finish(trace, scaling,
                              (WoStretches){bounds[0] + 0.5, bounds[1] + 0.5, bounds[1] + 0.5, 1});
}

/* A step can be unlike the one before, as after a validation. Its last pass is then like an earlier
 * one of the same kind. */
static gboolean repeat_earlier_pass(WoEditedTrace *trace, const WoScaling *scaling)
{
  g_autoptr(GArray) starts = wo_edited_trace_list_passes(trace);
  const WoEditedBlock *all = (const WoEditedBlock *)starts->data;
  for (guint i = starts->len; i-- > 1;) {
    const WoEditedBlock *last = &all[starts->len - 1];
    if (all[i - 1].phase == last->phase)
      return wo_repetition_finish(trace, scaling,
                                  (WoStretches){all[i - 1].birth, all[i].birth, last->birth, 1});
  }
  return FALSE;
}

/* From the model's structure */

typedef struct {
  WoEditedTrace *trace;
  const WoScaling *scaling;
  GArray *parameters; /* their blocks */
  WoPlace step_start;
  WoPhase failed_phase;
  gboolean is_whole; /* so far, nothing is missing */
} FirstStep;

static const char *module_of(const FirstStep *self, const WoEditedBlock *block)
{
  return wo_edited_trace_text(self->trace, wo_edited_trace_context_of(self->trace, block)->module);
}

static char *find_layer(const FirstStep *self, const WoEditedBlock *block)
{
  return g_strndup(module_of(self, block), wo_module_path_measure_layer(module_of(self, block)));
}

/* By layer, the bytes of its parameters. */
static GHashTable *weigh_layers(const FirstStep *self)
{
  GHashTable *layers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  for (guint i = 0; i < self->parameters->len; i++) {
    const WoEditedBlock *parameter = &g_array_index(self->parameters, WoEditedBlock, i);
    char *layer = find_layer(self, parameter);
    gsize bytes = GPOINTER_TO_SIZE(g_hash_table_lookup(layers, layer)) + (gsize)parameter->size;
    g_hash_table_replace(layers, layer, GSIZE_TO_POINTER(bytes));
  }
  g_hash_table_remove(layers, "");
  return layers;
}

typedef struct {
  WoPlace start;
  gsize weight; /* the bytes of its parameters */
} LayerRun;

/* Takes those that have run out of `layers`. Returns whether the trace ends inside one. */
static gboolean list_layer_runs(const FirstStep *self, GHashTable *layers, GArray *runs)
{
  gboolean is_inside = FALSE;
  for (gsize i = wo_edited_trace_count_before(self->trace, self->step_start);
       i < self->trace->blocks.len; i++) {
    const WoEditedBlock *block = &self->trace->blocks.data[i];
    g_autofree char *layer = find_layer(self, block);
    LayerRun run = {block->birth, GPOINTER_TO_SIZE(g_hash_table_lookup(layers, layer))};
    is_inside = *layer != '\0';
    if (g_hash_table_remove(layers, layer))
      g_array_append_val(runs, run);
  }
  return is_inside;
}

/* In a model of images, a layer with twice the channels has four times the weights and a quarter of
 * the pixels. That does not hold for whole stages, which have numbered parts of their own. */
static gboolean follows_its_weights(const FirstStep *self)
{
  g_auto(WoShapes) shapes = {wo_edited_trace_get_symbols(self->trace)};
  WoInputSize size = wo_scaling_get_recorded(self->scaling);
  gboolean has_convolution = FALSE;
  for (guint i = 0; i < self->parameters->len; i++) {
    const WoEditedBlock *parameter = &g_array_index(self->parameters, WoEditedBlock, i);
    WoStringId shape = wo_edited_trace_context_of(self->trace, parameter)->shape;
    has_convolution |= wo_shapes_get(&shapes, shape).rank == 4;
    const char *path = module_of(self, parameter);
    const char *rest = path + wo_module_path_measure_layer(path);
    gsize length = wo_module_path_measure_layer(rest);
    if (length > 0 && rest[length] != '\0')
      return FALSE;
  }
  return has_convolution && size.batch > 0 && size.length == 0;
}

static int compare_lightest_first(gconstpointer a, gconstpointer b)
{
  return WO_COMPARE(GPOINTER_TO_SIZE(a), GPOINTER_TO_SIZE(b));
}

/* In a flat Sequential several layers take turns, as a Linear and a norm do. Returns FALSE if the
 * last one to run has no like among the few before it, or is like its neighbour. */
static gboolean finish_groups(FirstStep *self, const GArray *runs, const GList *later_weights)
{
  const LayerRun *last = &g_array_index(runs, LayerRun, runs->len - 1);
  guint period = 1;
  while (period < runs->len && (last - period)->weight != last->weight)
    period++;
  if (period == 1 || period >= MIN(runs->len, MAX_LAYERS_IN_GROUP + 1))
    return FALSE;
  guint n_groups = 1;
  for (const GList *later = later_weights; later != NULL; later = later->next)
    n_groups += GPOINTER_TO_SIZE(later->data) == last->weight;
  WoStretches stretches = {(last - period)->start, last->start, last->start, 1};
  for (guint i = 0; i < n_groups && self->is_whole; i++) {
    self->is_whole = self->trace->blocks.len < MAX_ADDED_BLOCKS &&
                     wo_repetition_finish(self->trace, self->scaling, stretches);
    stretches = (WoStretches){stretches.end, self->trace->end + 0.5, self->trace->end + 0.5, 1};
  }
  return TRUE;
}

/* Each layer that is still to run goes as the one before it did. */
static void finish_layers(FirstStep *self)
{
  g_autoptr(GHashTable) layers = weigh_layers(self);
  g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(LayerRun));
  gboolean is_inside = list_layer_runs(self, layers, runs);
  /* Between two layers there may be a function, such as F.relu(). */
  if (runs->len < 2 || (!is_inside && g_hash_table_size(layers) == 0)) {
    self->is_whole = runs->len >= 2;
    return;
  }
  gboolean may_differ = follows_its_weights(self);
  LayerRun whole = g_array_index(runs, LayerRun, runs->len - 2);
  LayerRun next = g_array_index(runs, LayerRun, runs->len - 1);
  g_autoptr(GList) weights = g_list_sort(g_hash_table_get_values(layers), compare_lightest_first);
  if (!may_differ && finish_groups(self, runs, weights))
    return;
  /* A Sequential may end in a small head. */
  const GList *first = weights;
  while (!may_differ && first != NULL && GPOINTER_TO_SIZE(first->data) < next.weight / HEAD_DIVISOR)
    first = first->next;
  for (const GList *later = first; self->is_whole; later = later->next) {
    double growth = sqrt((double)MAX(whole.weight, 1) / (double)MAX(next.weight, 1));
    self->is_whole =
        (growth == 1 || may_differ) && self->trace->blocks.len < MAX_ADDED_BLOCKS &&
        wo_repetition_finish(self->trace, self->scaling,
                             (WoStretches){whole.start, next.start, next.start, growth});
    if (later == NULL)
      break;
    whole = next;
    next = (LayerRun){self->trace->end + 0.5, GPOINTER_TO_SIZE(later->data)};
  }
}

/* A language model's head has as many outputs as its largest embedding has rows. It may share that
 * weight, and then only the model's class tells. */
static gint64 find_vocabulary(const FirstStep *self)
{
  g_auto(WoShapes) shapes = {wo_edited_trace_get_symbols(self->trace)};
  gint64 largest = 0;
  guint count = 0;
  for (guint i = 0; i < self->parameters->len; i++) {
    const WoEditedBlock *parameter = &g_array_index(self->parameters, WoEditedBlock, i);
    WoShape shape =
        wo_shapes_get(&shapes, wo_edited_trace_context_of(self->trace, parameter)->shape);
    if (wo_module_path_measure_layer(module_of(self, parameter)) > 0 || shape.of[0] < largest)
      continue;
    count = shape.of[0] == largest ? count + 1 : 1;
    largest = shape.of[0];
  }
  gboolean is_named = self->trace->facts->sites->device->snapshot->recording.model_class != 0;
  return largest >= MIN_VOCABULARY && (count >= 2 || is_named) ? largest : 0;
}

static WoEditedBlock *add_like(FirstStep *self, WoEditedBlock model, double life)
{
  model.birth = ++self->trace->end;
  model.release = model.birth + life;
  wo_vector_push(&self->trace->blocks, model);
  return wo_vector_last(&self->trace->blocks);
}

/* The logits and their logarithms, of which the loss saves the second, in float32. */
static void finish_loss(FirstStep *self)
{
  WoInputSize size = wo_scaling_get_recorded(self->scaling);
  double count = (double)size.batch * (double)size.length * (double)find_vocabulary(self);
  if (count == 0 || count > (double)WO_MAX_BYTES)
    return;
  WO_FOR_EACH_BLOCK (block, self->trace) {
    if (block->phase == WO_PHASE_FORWARD && (double)block->size >= 1.9 * count &&
        wo_module_path_measure_layer(module_of(self, block)) == 0)
      block->release = MIN(block->release, self->trace->end + 0.5);
  }
  WoEditedBlock logits = {
      .size = 4 * (gint64)count,
      .allocation = WO_NONE,
      .rule = {self->scaling->main_call, {(gint32)size.length}, .has_batch = TRUE},
      .role = WO_ROLE_ACTIVATION,
      .phase = WO_PHASE_FORWARD,
  };
  add_like(self, logits, 1.5);
  add_like(self, logits, WO_PLACE_NEVER);
}

/* The gradients to come, in the order of the parameters. A frozen share shrinks each alike. */
static GArray *list_gradients(const FirstStep *self)
{
  const WoRecordingInfo *recording = &self->trace->facts->sites->device->snapshot->recording;
  GArray *gradients = g_array_copy(self->parameters);
  double total = 0;
  for (guint i = 0; i < gradients->len; i++)
    total += (double)g_array_index(gradients, WoEditedBlock, i).size;
  double share = MIN((double)recording->trainable_bytes / MAX(total, 1), 1);
  for (guint i = 0; i < gradients->len; i++) {
    WoEditedBlock *gradient = &g_array_index(gradients, WoEditedBlock, i);
    gradient->size = MAX(llround((double)gradient->size * share), 1);
    gradient->role = WO_ROLE_GRADIENT;
    gradient->phase = WO_PHASE_BACKWARD;
    gradient->rule.is_like_weight = TRUE;
  }
  return gradients;
}

/* Lets go of what the failed pass or step had in hand, and lists what the graph has saved. */
static void list_saved(FirstStep *self, WoIndexVector *saved, WoAddressTable *made_gradients)
{
  WoEditedTrace *trace = self->trace;
  for (guint32 i = (guint32)wo_edited_trace_count_before(trace, self->step_start);
       i < trace->blocks.len; i++) {
    WoEditedBlock *block = &trace->blocks.data[i];
    if (block->phase == WO_PHASE_OPTIMIZER)
      block->size = 0;
    else if (block->release != WO_PLACE_NEVER || wo_edited_block_is_lasting(block))
      continue;
    else if (block->role == WO_ROLE_GRADIENT)
      wo_address_table_put(made_gradients, wo_edited_trace_context_of(trace, block)->name, i);
    else if (block->phase == WO_PHASE_FORWARD)
      wo_vector_push(saved, i);
    else if (block->phase == WO_PHASE_BACKWARD)
      block->release = trace->end + 0.5;
  }
}

/* Backwards through the saved tensors, each has a gradient coming in and one going out. */
static void finish_backward_pass(FirstStep *self, const GArray *gradients)
{
  g_auto(WoIndexVector) saved = {0};
  g_auto(WoAddressTable) made = {0};
  list_saved(self, &saved, &made);
  guint n_left = gradients->len;
  for (gsize n_saved = saved.len + 1; n_saved-- > 0;) {
    if (n_saved > 0) {
      WoEditedBlock temporary = self->trace->blocks.data[saved.data[n_saved - 1]];
      temporary.role = WO_ROLE_TEMPORARY;
      temporary.phase = WO_PHASE_BACKWARD;
      add_like(self, temporary, 1.25);
      self->trace->blocks.data[saved.data[n_saved - 1]].release =
          add_like(self, temporary, 0.75)->birth + 0.5;
    }
    for (; n_left > 0 && (gsize)n_left * saved.len >= n_saved * gradients->len; n_left--) {
      WoEditedBlock gradient = g_array_index(gradients, WoEditedBlock, n_left - 1);
      WoStringId name = wo_edited_trace_context_of(self->trace, &gradient)->name;
      if (wo_address_table_get(&made, name) == WO_NONE)
        add_like(self, gradient, WO_PLACE_NEVER);
    }
  }
}

/* The second step has the optimizer's state from its start, and so needs the most. */
static void add_second_step(FirstStep *self)
{
  WoEditedTrace *trace = self->trace;
  wo_edited_trace_tidy(trace);
  gsize first = wo_edited_trace_count_before(trace, self->step_start);
  gsize end = trace->blocks.len;
  WoPlace shift = trace->end + 2 - self->step_start;
  for (gsize i = first; i < end; i++) {
    WoEditedBlock *block = &trace->blocks.data[i];
    if (wo_edited_block_is_lasting(block))
      continue;
    block->release = MIN(block->release, trace->end + 1);
    WoEditedBlock copy = *block;
    copy.birth += shift;
    copy.release += shift;
    wo_vector_push(&trace->blocks, copy);
  }
  trace->end += shift + 1;
}

static void finish_training(FirstStep *self, const char *optimizer)
{
  if (self->failed_phase == WO_PHASE_FORWARD)
    finish_loss(self);
  g_autoptr(GArray) gradients = list_gradients(self);
  finish_backward_pass(self, gradients);
  wo_optimizer_add_step(wo_optimizer_of_description(optimizer), self->trace, gradients,
                        ++self->trace->end, TRUE);
  add_second_step(self);
}

/* The step begins with the first block that a model makes. */
static void survey(FirstStep *self)
{
  WO_FOR_EACH_BLOCK (block, self->trace) {
    if (block->role == WO_ROLE_PARAMETER && block->release == WO_PLACE_NEVER)
      g_array_append_val(self->parameters, *block);
    else if (wo_edited_block_is_forward(block))
      self->step_start = MIN(self->step_start, block->birth);
  }
}

static WoCompletion build_first_step(WoEditedTrace *trace, const WoScaling *scaling)
{
  const WoDevice *device = trace->facts->sites->device;
  const WoEditedBlock *failed = wo_vector_last(&trace->blocks);
  g_autoptr(GArray) parameters = g_array_new(FALSE, FALSE, sizeof(WoEditedBlock));
  FirstStep self = {trace, scaling, parameters, WO_PLACE_NEVER, failed->phase, TRUE};
  survey(&self);
  if (!device->has_facts || self.step_start == WO_PLACE_NEVER || parameters->len == 0)
    return WO_STEP_INCOMPLETE;

  gboolean trains = failed->phase >= WO_PHASE_FORWARD && failed->phase <= WO_PHASE_OPTIMIZER;
  if (wo_edited_block_is_forward(failed))
    finish_layers(&self);
  WoStringId optimizer = device->snapshot->recording.optimizer;
  if (trains && optimizer != 0)
    finish_training(&self, wo_edited_trace_text(trace, optimizer));
  wo_edited_trace_tidy(trace);
  gboolean is_whole = trains ? optimizer != 0 : self.failed_phase == WO_PHASE_EVALUATION;
  return self.is_whole && is_whole ? WO_STEP_FROM_MODEL : WO_STEP_INCOMPLETE;
}

WoCompletion wo_completion_run(WoEditedTrace *trace, const WoScaling *scaling)
{
  /* Nothing tells how many tokens were still to come. */
  gboolean is_decoding = wo_vector_last(&trace->blocks)->phase == WO_PHASE_DECODE;
  const WoDevice *device = trace->facts->sites->device;
  gboolean is_first = device->step_marks.len <= 1 && device->first_step == 0;
  gboolean will_train = is_first && device->snapshot->recording.optimizer != 0;
  /* The layers of a ModuleList that the job calls one by one can pass for steps. */
  gboolean may_have_steps = !will_train || wo_edited_trace_has_phase(trace, WO_PHASE_BACKWARD);
  if ((may_have_steps && repeat_earlier_step(trace, scaling)) ||
      (!will_train && repeat_earlier_pass(trace, scaling)))
    return is_decoding ? WO_STEP_INCOMPLETE : WO_STEP_FROM_EARLIER;
  return is_first ? build_first_step(trace, scaling) : WO_STEP_INCOMPLETE;
}
