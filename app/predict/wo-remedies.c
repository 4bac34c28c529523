#include "predict/wo-remedies.h"

#include "base/wo-sort.h"
#include "model/wo-shape.h"
#include "predict/wo-shapes.h"

#include <string.h>

/* A classifier with fewer classes has no logits worth chunking. */
#define MIN_CLASSES 1000
/* Under autocast, far more than one part in so many of a pass is in half precision. */
#define AUTOCAST_SHARE_DIVISOR 20

enum {
  GATHERING_STREAM = 1,
  REDUCING_STREAM
};

static gboolean is_in_pass(const WoEditedBlock *block)
{
  return (wo_edited_block_is_forward(block) || block->phase == WO_PHASE_BACKWARD) &&
         !wo_edited_block_is_lasting(block) && !block->rule.is_like_weight &&
         block->role != WO_ROLE_GRADIENT;
}

/* The optimizer */

static int compare_latest_first(gconstpointer a, gconstpointer b)
{
  return WO_COMPARE(((const WoEditedBlock *)b)->birth, ((const WoEditedBlock *)a)->birth);
}

/* A step comes after a backward pass, before the first of its gradients is freed. The backward pass
 * makes them in the opposite order to the parameters'. */
static void add_step_for(WoEditedTrace *trace, WoOptimizer optimizer, GArray *gradients,
                         WoPlace pass_end, gboolean *has_state)
{
  if (gradients->len == 0)
    return;
  g_array_sort(gradients, compare_latest_first);
  wo_optimizer_add_step(optimizer, trace, gradients, pass_end, !*has_state);
  *has_state = TRUE;
}

/* The place of the first block of each of the optimizer's steps. */
static GArray *list_optimizer_steps(const WoEditedTrace *trace)
{
  GArray *places = g_array_new(FALSE, FALSE, sizeof(WoPlace));
  gboolean has_gradients = FALSE;
  WO_FOR_EACH_BLOCK (block, trace) {
    if (block->phase == WO_PHASE_OPTIMIZER && has_gradients)
      g_array_append_val(places, block->birth);
    if (block->phase == WO_PHASE_OPTIMIZER || block->phase == WO_PHASE_BACKWARD)
      has_gradients = block->phase == WO_PHASE_BACKWARD;
  }
  return places;
}

/* A fused step allocates nothing after its first, and shows only by its mark. */
static void add_marked_steps(const WoEditedTrace *trace, GArray *places)
{
  const WoDevice *device = trace->facts->sites->device;
  WoPlace last = places->len > 0 ? g_array_index(places, WoPlace, places->len - 1) : trace->start;
  gboolean has_passed_own = places->len == 0;
  for (gsize i = 1; i < device->step_marks.len; i++) {
    WoPlace place = device->step_marks.data[i].moment + 0.25;
    if (place > last && place <= trace->end + 1 && has_passed_own)
      g_array_append_val(places, place);
    has_passed_own |= place > last;
  }
}

gboolean wo_remedy_use_optimizer(WoEditedTrace *trace, WoOptimizer optimizer)
{
  g_autoptr(GArray) places = list_optimizer_steps(trace);
  add_marked_steps(trace, places);
  gboolean keeps_state = optimizer == WO_OPTIMIZER_NO_FOREACH;
  gboolean had_state = FALSE;
  WO_FOR_EACH_BLOCK (block, trace) {
    gboolean is_state = block->role == WO_ROLE_OPTIMIZER_STATE;
    had_state |= is_state;
    if (is_state ? !keeps_state : block->phase == WO_PHASE_OPTIMIZER)
      block->size = 0;
  }

  gboolean has_state = keeps_state && had_state;
  gsize n_blocks = trace->blocks.len;
  g_autoptr(GArray) gradients = g_array_new(FALSE, FALSE, sizeof(WoEditedBlock));
  gsize next = 0;
  for (guint step = 0; step < places->len; step++) {
    WoPlace place = g_array_index(places, WoPlace, step);
    for (guint i = gradients->len; i-- > 0;) {
      if (g_array_index(gradients, WoEditedBlock, i).release < place)
        g_array_remove_index_fast(gradients, i);
    }
    for (; next < n_blocks && trace->blocks.data[next].birth < place; next++) {
      if (trace->blocks.data[next].role == WO_ROLE_GRADIENT &&
          trace->blocks.data[next].release >= place)
        g_array_append_val(gradients, trace->blocks.data[next]);
    }
    add_step_for(trace, optimizer, gradients, place, &has_state);
  }
  wo_edited_trace_tidy(trace);
  return gradients->len > 0;
}

/* Precision */

/* transformers computes its norms and losses in float32 whatever the model's dtype. */
static gboolean is_upcast(const WoEditedTrace *trace, const WoEditedBlock *block)
{
  const WoSymbols *symbols = wo_edited_trace_get_symbols(trace);
  const WoContext *context = wo_edited_trace_context_of(trace, block);
  WoStack stack = wo_symbols_stack(
      symbols, context->forward_stack > WO_STACK_EMPTY ? context->forward_stack : block->stack);
  for (guint32 i = 0; i < MIN(stack.depth, 3); i++) {
    const char *file =
        wo_symbols_text(symbols, wo_symbols_frame(symbols, stack.frames[i])->filename);
    if (g_str_has_suffix(file, "/loss_utils.py"))
      return TRUE;
  }
  const char *class_name = wo_symbols_text(symbols, context->module_class);
  const char *const own_kernels[] = {"LayerNorm", "RMSNorm", "GroupNorm", NULL};
  return g_str_has_suffix(class_name, "Norm") && !g_strv_contains(own_kernels, class_name) &&
         block->role == WO_ROLE_ACTIVATION;
}

/* A tensor that an operator resizes has a shape but no dtype. Scratch space keeps its size. */
static gboolean is_float32(const WoEditedTrace *trace, const WoEditedBlock *block)
{
  const WoContext *context = wo_edited_trace_context_of(trace, block);
  if (block->role == WO_ROLE_WORKSPACE)
    return FALSE;
  if (context->dtype != 0 || block->allocation == WO_NONE)
    return g_str_equal(wo_edited_trace_text(trace, context->dtype), "float32");
  const WoTimeline *extents = &trace->facts->sites->device->allocations;
  return wo_shape_has_size(wo_edited_trace_text(trace, context->shape), "float32",
                           wo_timeline_get(extents, block->allocation).size);
}

gboolean wo_remedy_use_bf16(WoEditedTrace *trace)
{
  gint64 balance = 0;
  WO_FOR_EACH_BLOCK (block, trace) {
    gboolean is_single = is_float32(trace, block);
    if (block->role == WO_ROLE_PARAMETER)
      balance += is_single ? block->size / WO_KIB : -block->size / WO_KIB;
    /* Autocast's casts of the weights. */
    if (block->rule.is_like_weight && !is_single && block->role != WO_ROLE_GRADIENT &&
        wo_edited_block_is_forward(block))
      block->size = 0;
    gboolean is_made_up = block->context == 0 && block->phase == WO_PHASE_OPTIMIZER;
    if ((is_single || is_made_up) && !(is_in_pass(block) && is_upcast(trace, block)))
      block->size = (block->size + 1) / 2;
  }
  wo_edited_trace_tidy(trace);
  return balance > 0;
}

static gboolean is_in_module(const WoEditedTrace *trace, const WoEditedBlock *block,
                             const char *class_suffix)
{
  WoStringId name = wo_edited_trace_context_of(trace, block)->module_class;
  return g_str_has_suffix(wo_edited_trace_text(trace, name), class_suffix);
}

/* Autocast runs these in float32. BatchNorm follows its input. */
static gboolean is_in_layer_norm(const WoEditedTrace *trace, const WoEditedBlock *block)
{
  return is_in_module(trace, block, "Norm") && !is_in_module(trace, block, "SyncBatchNorm");
}

static gboolean is_in_softmax_or_loss(const WoEditedTrace *trace, const WoEditedBlock *block)
{
  const WoSymbols *symbols = wo_edited_trace_get_symbols(trace);
  const WoContext *context = wo_edited_trace_context_of(trace, block);
  WoStack stack = wo_symbols_stack(
      symbols, context->forward_stack > WO_STACK_EMPTY ? context->forward_stack : block->stack);
  if (stack.depth == 0)
    return block->context == 0;
  const char *name = wo_symbols_text(symbols, wo_symbols_frame(symbols, stack.frames[0])->name);
  return g_str_has_suffix(name, "softmax") || g_str_has_suffix(name, "_loss") ||
         strstr(name, "cross_entropy") != NULL;
}

/* A layer norm's input is the residual stream, which stays in float32. Its result is cast for the
 * next layer, and only that copy is saved. */
static gboolean stays_float32(const WoEditedTrace *trace, const WoEditedBlock *block,
                              const WoEditedBlock *next)
{
  gboolean feeds_norm =
      next != NULL && wo_edited_block_is_forward(block) && is_in_layer_norm(trace, next);
  return feeds_norm || is_in_softmax_or_loss(trace, block);
}

/* The weights of matmuls and convolutions get a copy in bfloat16, which their graph keeps. */
static gint64 measure_weight_casts(const WoEditedTrace *trace)
{
  g_auto(WoShapes) shapes = {wo_edited_trace_get_symbols(trace)};
  WoPlace last_pass = 0;
  WO_FOR_EACH_BLOCK (block, trace)
    last_pass = wo_edited_block_is_forward(block) ? block->birth : last_pass;
  gint64 bytes = 0;
  WO_FOR_EACH_BLOCK (block, trace) {
    WoShape shape = wo_shapes_get(&shapes, wo_edited_trace_context_of(trace, block)->shape);
    if (block->role == WO_ROLE_PARAMETER && block->release >= last_pass && shape.rank >= 2 &&
        !is_in_module(trace, block, "Embedding"))
      bytes = MIN(bytes + block->size / 2, WO_MAX_BYTES);
  }
  return bytes;
}

/* They build up through a forward pass and go in its backward pass, whose peak is early. */
static void add_weight_casts(WoEditedTrace *trace, gint64 bytes)
{
  WoPlace pass_start = WO_PLACE_NEVER;
  WoPlace backward_start = WO_PLACE_NEVER;
  for (gsize i = 0, count = trace->blocks.len; i < count; i++) {
    WoEditedBlock block = trace->blocks.data[i];
    if (block.phase == WO_PHASE_BACKWARD && pass_start != WO_PLACE_NEVER)
      backward_start = MIN(backward_start, block.birth);
    gboolean is_over = block.phase != WO_PHASE_BACKWARD && backward_start != WO_PLACE_NEVER;
    if (pass_start != WO_PLACE_NEVER && (is_over || i + 1 == count)) {
      WoPlace end = MIN((backward_start + block.birth) / 2, block.birth + 0.5);
      wo_edited_trace_add(trace, bytes, pass_start, end, WO_ROLE_ACTIVATION, WO_PHASE_FORWARD);
      pass_start = backward_start = WO_PLACE_NEVER;
    }
    if (block.phase == WO_PHASE_FORWARD)
      pass_start = MIN(pass_start, block.birth);
  }
}

gboolean wo_remedy_use_autocast(WoEditedTrace *trace)
{
  gint64 single = 0;
  gint64 half = 0;
  WO_FOR_EACH_BLOCK (block, trace) {
    const char *dtype =
        wo_edited_trace_text(trace, wo_edited_trace_context_of(trace, block)->dtype);
    if (is_in_pass(block) && g_str_has_suffix(dtype, "float16"))
      half += block->size / WO_KIB;
    if (!is_in_pass(block) || !is_float32(trace, block))
      continue;
    single += block->size / WO_KIB;
    gboolean is_last = block == wo_vector_last(&trace->blocks);
    if (!stays_float32(trace, block, is_last ? NULL : block + 1))
      block->size = (block->size + 1) / 2;
  }
  add_weight_casts(trace, measure_weight_casts(trace));
  wo_edited_trace_tidy(trace);
  return half < single / AUTOCAST_SHARE_DIVISOR;
}

/* Attention */

static gboolean is_square(const WoEditedBlock *block, const WoShape *shape)
{
  gboolean has_one_length = block->rule.lengths[0] != 0 && block->rule.lengths[1] == 0;
  return is_in_pass(block) && shape->rank >= 3 && !has_one_length &&
         wo_shape_last(shape, 0) == wo_shape_last(shape, 1);
}

/* Their gradients and dropout have as many elements, though another module may make them. SDPA
 * saves a copy of a mask in each call, for which one head of the saved scores stands. */
static void remove_scores(WoEditedTrace *trace, WoShapes *shapes, const WoAddressTable *counts,
                          gboolean has_mask)
{
  guint64 last_call = 0;
  WO_FOR_EACH_BLOCK (block, trace) {
    const WoContext *context = wo_edited_trace_context_of(trace, block);
    WoShape shape = wo_shapes_get(shapes, context->shape);
    guint64 count = (guint64)MIN(wo_shape_count_elements(&shape), 1e18);
    if (!is_square(block, &shape) || wo_address_table_get(counts, count) == WO_NONE)
      continue;
    guint64 call = (guint64)block->repeat << 32 | context->module;
    gboolean is_mask = has_mask && shape.rank == 4 && block->role == WO_ROLE_ACTIVATION &&
                       block->phase == WO_PHASE_FORWARD && call != last_call;
    last_call = is_mask ? call : last_call;
    block->size = is_mask ? block->size / MAX(shape.of[1], 1) : 0;
  }
}

gboolean wo_remedy_use_sdpa(WoEditedTrace *trace)
{
  g_auto(WoShapes) shapes = {wo_edited_trace_get_symbols(trace)};
  g_auto(WoAddressTable) scores = {0};
  g_auto(WoAddressTable) sequences = {0};
  WO_FOR_EACH_BLOCK (block, trace) {
    const WoContext *context = wo_edited_trace_context_of(trace, block);
    WoShape shape = wo_shapes_get(&shapes, context->shape);
    wo_shape_note_sequence(&shape, context, &sequences);
  }
  gboolean has_mask = FALSE;
  WO_FOR_EACH_BLOCK (block, trace) {
    const WoContext *context = wo_edited_trace_context_of(trace, block);
    WoShape shape = wo_shapes_get(&shapes, context->shape);
    /* A mask has one head. */
    has_mask |= is_square(block, &shape) && shape.rank == 4 && shape.of[1] == 1;
    gboolean has_heads = shape.rank == 3 || (shape.rank == 4 && shape.of[1] > 1);
    if (is_square(block, &shape) && has_heads &&
        (wo_shape_is_of_scores(&shape, shapes.symbols, context, &sequences) ||
         g_str_has_prefix(wo_edited_trace_text(trace, context->autograd_node), "Softmax")))
      wo_address_table_put(&scores, (guint64)MIN(wo_shape_count_elements(&shape), 1e18), 0);
  }
  remove_scores(trace, &shapes, &scores, has_mask);
  wo_edited_trace_tidy(trace);
  return scores.count > 0;
}

/* The loss */

gboolean wo_remedy_chunk_loss(WoEditedTrace *trace, gint64 n_chunks)
{
  g_auto(WoShapes) shapes = {wo_edited_trace_get_symbols(trace)};
  gint64 n_classes = 0;
  gint64 n_tokens = 0;
  WO_FOR_EACH_BLOCK (block, trace) {
    const WoContext *context = wo_edited_trace_context_of(trace, block);
    WoShape shape = wo_shapes_get(&shapes, context->shape);
    if (g_str_has_prefix(wo_edited_trace_text(trace, context->autograd_node), "LogSoftmax"))
      n_classes = MAX(n_classes, wo_shape_last(&shape, 0));
    /* A first step that failed has no backward pass to show them. */
    else if (block->role == WO_ROLE_PARAMETER && is_in_module(trace, block, "Embedding"))
      n_tokens = MAX(n_tokens, shape.of[0]);
  }
  n_classes = n_classes > 0 ? n_classes : n_tokens;
  gboolean has_changed = FALSE;
  WO_FOR_EACH_BLOCK (block, trace) {
    WoShape shape = wo_shapes_get(&shapes, wo_edited_trace_context_of(trace, block)->shape);
    /* The logits of a step that never got to them have no context. */
    gboolean are_logits =
        block->context == 0 || (n_classes >= MIN_CLASSES && wo_shape_last(&shape, 0) == n_classes);
    gboolean trains = block->phase == WO_PHASE_FORWARD || block->phase == WO_PHASE_BACKWARD;
    if (!are_logits || !trains || !is_in_pass(block) || !block->rule.has_batch)
      continue;
    block->size = (block->size + n_chunks - 1) / n_chunks;
    has_changed = TRUE;
  }
  return has_changed;
}

/* No graph */

/* What the model returns is kept until its next call. */
static void drop_graph_of_pass(WoEditedTrace *trace, gsize first, gsize end)
{
  WoEditedBlock *blocks = trace->blocks.data;
  WoPlace pass_end = blocks[end - 1].birth + 0.5;
  for (gsize i = first; i < end; i++) {
    if (blocks[i].role != WO_ROLE_ACTIVATION || blocks[i].release <= pass_end)
      continue;
    blocks[i].release = blocks[i].rule.is_like_weight
                            ? pass_end
                            : wo_edited_trace_guess_release(trace, i, end, pass_end);
  }
}

gboolean wo_remedy_use_no_grad(WoEditedTrace *trace)
{
  WoEditedBlock *blocks = trace->blocks.data;
  gboolean has_graph = FALSE;
  for (gsize first = 0, end = 0; first < trace->blocks.len; first = end) {
    while (end < trace->blocks.len && blocks[end].phase == blocks[first].phase)
      end++;
    has_graph |= blocks[first].phase == WO_PHASE_FORWARD;
    if (blocks[first].phase == WO_PHASE_FORWARD)
      drop_graph_of_pass(trace, first, end);
  }
  WO_FOR_EACH_BLOCK (block, trace) {
    if (block->phase == WO_PHASE_BACKWARD || block->phase == WO_PHASE_OPTIMIZER ||
        block->role == WO_ROLE_GRADIENT || block->role == WO_ROLE_OPTIMIZER_STATE)
      block->size = 0;
  }
  wo_edited_trace_tidy(trace);
  return has_graph;
}

/* Sharding */

typedef struct {
  gint64 outside_layers;
  gint64 largest_layer;
} Weights;

static Weights weigh_units(const WoEditedTrace *trace)
{
  g_auto(WoInterner) layers = {0};
  g_autoptr(GArray) sums = g_array_new(FALSE, TRUE, sizeof(gint64));
  Weights weights = {0};
  WoPlace last_pass = 0;
  WO_FOR_EACH_BLOCK (block, trace)
    last_pass = wo_edited_block_is_forward(block) ? block->birth : last_pass;
  WO_FOR_EACH_BLOCK (block, trace) {
    const char *path =
        wo_edited_trace_text(trace, wo_edited_trace_context_of(trace, block)->module);
    if (block->role != WO_ROLE_PARAMETER || block->release < last_pass)
      continue;
    gsize length = wo_module_path_measure_layer(path);
    guint32 layer = wo_interner_add(&layers, path, length);
    g_array_set_size(sums, MAX(sums->len, layer + 1));
    gint64 sum = g_array_index(sums, gint64, layer) += block->size;
    weights.outside_layers = length == 0 ? sum : weights.outside_layers;
    weights.largest_layer = length > 0 ? MAX(weights.largest_layer, sum) : weights.largest_layer;
  }
  return weights;
}

/* The outermost unit stays gathered through both passes, and so does a layer that runs or is
 * fetched ahead. In the layers' backward pass there are also the next layer, and one's whole
 * gradients. */
static void add_gathered(WoEditedTrace *trace, Weights weights, const WoPlace starts[2],
                         WoPlace end)
{
  wo_edited_trace_add(trace, weights.outside_layers, starts[0], end, WO_ROLE_GATHERED_PARAMETER,
                      WO_PHASE_FORWARD);
  for (int i = 0; i < 3 && starts[i > 0] != WO_PLACE_NEVER; i++)
    wo_edited_trace_add(trace, weights.largest_layer, starts[i > 0], end,
                        WO_ROLE_GATHERED_PARAMETER, WO_PHASE_FORWARD);

  /* They arrive in buffers on a stream of their own, whose cache no other can use. */
  const gint64 buffers[] = {weights.outside_layers, weights.largest_layer, weights.largest_layer};
  for (gsize i = 0; i < G_N_ELEMENTS(buffers); i++) {
    wo_edited_trace_add(trace, buffers[i], starts[0] - 0.2, starts[0] - 0.1, WO_ROLE_COMMUNICATION,
                        WO_PHASE_FORWARD);
    wo_vector_last(&trace->blocks)->side_stream = GATHERING_STREAM;
  }
}

static void add_all_gathered(WoEditedTrace *trace, Weights weights)
{
  gsize n_blocks = trace->blocks.len;
  WoPlace starts[2] = {WO_PLACE_NEVER, WO_PLACE_NEVER};
  for (gsize i = 0; i < n_blocks; i++) {
    WoEditedBlock block = trace->blocks.data[i];
    const char *path =
        wo_edited_trace_text(trace, wo_edited_trace_context_of(trace, &block)->module);
    gboolean is_over = wo_edited_block_is_forward(&block) ? starts[1] != WO_PLACE_NEVER
                                                          : block.phase == WO_PHASE_OPTIMIZER;
    if (starts[0] != WO_PLACE_NEVER && (is_over || i + 1 == n_blocks)) {
      add_gathered(trace, weights, starts, block.birth + (is_over ? -0.1 : 0.1));
      starts[0] = starts[1] = WO_PLACE_NEVER;
    }
    if (wo_edited_block_is_forward(&block))
      starts[0] = MIN(starts[0], block.birth);
    else if (block.phase == WO_PHASE_BACKWARD && wo_module_path_measure_layer(path) > 0)
      starts[1] = MIN(starts[1], block.birth);
  }
}

gboolean wo_remedy_shard(WoEditedTrace *trace, gint64 n_ranks)
{
  Weights weights = weigh_units(trace);
  gboolean is_sharded = FALSE;
  WO_FOR_EACH_BLOCK (block, trace) {
    is_sharded |= block->role == WO_ROLE_GATHERED_PARAMETER;
    block->side_stream = block->role == WO_ROLE_GRADIENT ? REDUCING_STREAM : 0;
    if (block->role == WO_ROLE_PARAMETER || block->role == WO_ROLE_GRADIENT ||
        block->role == WO_ROLE_OPTIMIZER_STATE || block->phase == WO_PHASE_OPTIMIZER)
      block->size = (block->size + n_ranks - 1) / n_ranks;
  }
  add_all_gathered(trace, weights);
  wo_edited_trace_tidy(trace);
  return !is_sharded && weights.largest_layer > 0;
}

/* A holder */

static WoPlace find_last_backward_block(const WoEditedTrace *trace)
{
  WoPlace place = 0;
  WO_FOR_EACH_BLOCK (block, trace)
    place = block->phase == WO_PHASE_BACKWARD ? block->birth : place;
  return place;
}

/* By the next step or the model's next call, a loop has let go of the last one's tensors. Where no
 * backward pass frees a graph, the loop's own variable keeps it for one call more. */
gboolean wo_remedy_drop(WoEditedTrace *trace, const WoIndexVector *allocations, gboolean is_graph)
{
  WoPlace last_backward = find_last_backward_block(trace);
  const WoIndexVector *starts = &trace->facts->steps.starts;
  gboolean has_changed = FALSE;
  g_autoptr(GArray) passes = wo_edited_trace_list_passes(trace);
  guint n_begun = 0;
  WO_FOR_EACH_BLOCK (block, trace) {
    while (n_begun < passes->len &&
           g_array_index(passes, WoEditedBlock, n_begun).birth <= block->birth)
      n_begun++;
    guint n_more_passes = is_graph && block->birth > last_backward;
    guint next = n_begun + n_more_passes;
    WoPlace next_pass = next < passes->len ? g_array_index(passes, WoEditedBlock, next).birth - 0.01
                                           : WO_PLACE_NEVER;
    gsize place = wo_count_at_most(allocations->data, allocations->len, block->allocation);
    if (place == 0 || allocations->data[place - 1] != block->allocation)
      continue;
    gsize step =
        wo_count_at_most(starts->data, starts->len, (guint32)MIN(block->birth - 1, G_MAXINT32));
    step += n_more_passes;
    WoPlace step_end = step < starts->len ? starts->data[step] + 0.5 : WO_PLACE_NEVER;
    block->release = MIN(block->release, MAX(MIN(next_pass, step_end), block->birth));
    has_changed = TRUE;
  }
  return has_changed;
}
