#include "predict/wo-scaling.h"

#include "predict/wo-shapes.h"
#include "query/wo-inputs.h"

#include <string.h>

/* Labels are shifted by one token, and a shorter length is too easily met by chance. */
#define MIN_SHIFTED_LENGTH 8
#define MAX_HEAD_SIZE 256
#define MAX_STEPS_BACK 64

typedef struct {
  WoScaling *scaling;
  WoEditedTrace *trace;
  WoShapes shapes;
  WoAddressTable weights;   /* a module and a number of elements -> its parameter's block */
  WoAddressTable widths;    /* the dimensions of parameters */
  WoAddressTable multiples; /* a batch, and what it is multiplied by when dimensions are joined */
  WoAddressTable with_softmax; /* the modules that have one in their backward pass */
  WoAddressTable head_sizes;   /* numbers of heads that show with a size unlike the length */
  WoAddressTable first_decode; /* by stack and module: a shape */
  WoAddressTable last_decode;
  gboolean has_backward;
  guint64 weight_taken_in; /* the module and node whose one weight has been met */
} Finder;

static guint64 pair(guint64 first, guint64 second)
{
  return first << 32 ^ second;
}

static gboolean has(const WoAddressTable *table, guint64 key)
{
  return wo_address_table_get(table, key) != WO_NONE;
}

static WoShape shape_of(Finder *self, const WoEditedBlock *block)
{
  return wo_shapes_get(&self->shapes, wo_edited_trace_context_of(self->trace, block)->shape);
}

/* Calls */

/* Tokens have their length second, and so has a sequence of vectors. */
static WoModelCall read_call(Finder *self, WoCallInputs inputs)
{
  for (gsize i = 0; i < inputs.count; i++) {
    WoShape shape = wo_shapes_get(&self->shapes, inputs.tensors[i].shape);
    gboolean are_tokens =
        g_str_has_prefix(wo_edited_trace_text(self->trace, inputs.tensors[i].dtype), "int");
    if (shape.rank < 2 || shape.of[0] == 0)
      continue;
    gint64 length = shape.rank == (are_tokens ? 2 : 3) ? shape.of[1] : 0;
    return (WoModelCall){inputs.moment, {shape.of[0], length}, .tensor = &inputs.tensors[i]};
  }
  return (WoModelCall){0};
}

/* Inputs are read after a call's first allocation, and were made before it. */
static WoMoment find_start_of_call(const WoEditedTrace *trace, WoMoment moment)
{
  gsize index = wo_edited_trace_count_before(trace, moment + 0.5);
  for (gsize n_back = 0; index > 0 && n_back < MAX_STEPS_BACK; n_back++, index--) {
    const WoEditedBlock *block = &trace->blocks.data[index - 1];
    if (n_back > 0 && block->role != WO_ROLE_INPUT && block->phase != WO_PHASE_OTHER)
      break;
    moment = (WoMoment)block->birth;
  }
  return moment;
}

static void add_call(Finder *self, WoModelCall call)
{
  WoScaling *scaling = self->scaling;
  WoModelCall before = scaling->calls.len > 0 ? *wo_vector_last(&scaling->calls) : (WoModelCall){0};
  call.is_decode = call.size.length == 1 && before.size.length > 1;
  if (call.is_decode)
    call.size.length = before.size.length;
  if (call.moment <= self->trace->start)
    scaling->calls.len = 0;
  else
    call.moment = MAX(find_start_of_call(self->trace, call.moment), before.moment);
  wo_vector_push(&scaling->calls, call);
}

static void find_calls(Finder *self)
{
  const WoDevice *device = self->trace->facts->sites->device;
  for (gsize i = 0; i < device->snapshot->inputs.len; i++) {
    if (!device->snapshot->inputs.data[i].begins_call)
      continue;
    WoModelCall call = read_call(self, wo_inputs_get(device, i));
    if (call.tensor != NULL && call.moment <= self->trace->end)
      add_call(self, call);
  }
}

static void assign_calls(Finder *self)
{
  WoScaling *scaling = self->scaling;
  guint32 call = 0;
  double best = 0;
  WO_FOR_EACH_BLOCK (block, self->trace) {
    while (call + 1 < scaling->calls.len && scaling->calls.data[call + 1].moment <= block->birth)
      call++;
    block->rule.call = call;
    WoInputSize size = scaling->calls.data[call].size;
    double weight = (double)size.batch * (double)MAX(size.length, 1);
    weight *= block->phase == WO_PHASE_BACKWARD ? (double)WO_MAX_BYTES : 1;
    if (weight > best || block->allocation == WO_NONE) {
      best = weight;
      scaling->main_call = call;
    }
  }
}

/* What the trace as a whole shows */

static void note_parameter(Finder *self, const WoEditedBlock *block, const WoShape *shape)
{
  guint64 key = pair(wo_edited_trace_context_of(self->trace, block)->module,
                     (guint32)fmod(wo_shape_count_elements(shape), G_MAXUINT32));
  wo_address_table_put(&self->weights, key, (guint32)(block - self->trace->blocks.data));
  for (guint i = 0; i < shape->rank; i++)
    wo_address_table_put(&self->widths, (guint64)shape->of[i], 0);
}

/* [batch, heads, length, 64] may become [batch * heads, ...] or [batch * length, ...]. */
static void note_multiples(Finder *self, const WoShape *shape, gint64 batch)
{
  gint64 product = 1;
  for (guint i = 1; i < shape->rank && product <= G_MAXINT32; i++) {
    product *= shape->of[i];
    wo_address_table_put(&self->multiples, pair((guint64)batch, (guint64)product), 0);
  }
}

/* [batch, heads, length, size] or [batch, length, heads, size]. Rotary embeddings halve the size.
 */
static void note_head_size(Finder *self, const WoShape *shape, gint64 length)
{
  gint64 heads = shape->of[1] == length ? shape->of[2] : shape->of[1];
  gint64 size = shape->of[3];
  if (shape->rank == 4 && size != length && 2 * size != length && size != 2 * length &&
      has(&self->widths, (guint64)(heads * size)))
    wo_address_table_put(&self->head_sizes, (guint64)heads, 0);
}

static void survey(Finder *self)
{
  WO_FOR_EACH_BLOCK (block, self->trace) {
    const WoContext *context = wo_edited_trace_context_of(self->trace, block);
    const WoModelCall *call = &self->scaling->calls.data[block->rule.call];
    WoShape shape = shape_of(self, block);
    if (block->role == WO_ROLE_PARAMETER)
      note_parameter(self, block, &shape);
    else if (shape.rank > 0 && shape.of[0] == call->size.batch)
      note_multiples(self, &shape, call->size.batch);

    note_head_size(self, &shape, call->size.length);
    self->has_backward |= block->phase == WO_PHASE_BACKWARD;
    if (g_str_has_prefix(wo_edited_trace_text(self->trace, context->autograd_node), "Softmax"))
      wo_address_table_put(&self->with_softmax, context->module, 0);
    guint64 origin = pair(block->stack, context->module);
    if (call->is_decode &&
        wo_address_table_put(&self->last_decode, origin, context->shape) == WO_NONE)
      wo_address_table_put(&self->first_decode, origin, context->shape);
  }
}

/* Each block's rule */

static const WoEditedBlock *find_like_weight(Finder *self, const WoContext *context,
                                             const WoShape *shape)
{
  guint64 key = pair(context->module, (guint32)fmod(wo_shape_count_elements(shape), G_MAXUINT32));
  guint32 index = wo_address_table_get(&self->weights, key);
  if (index == WO_NONE || context->module == 0)
    return NULL;
  WoShape own = shape_of(self, &self->trace->blocks.data[index]);
  gboolean is_alike = own.rank == shape->rank &&
                      (own.of[0] == shape->of[0] || (own.rank == 2 && own.of[0] == shape->of[1]));
  return is_alike ? &self->trace->blocks.data[index] : NULL;
}

/* [batch * length, width] can equal a weight's shape. A module's call then has at most one cast of
 * that weight, and its node one gradient. */
static gboolean is_like_weight(Finder *self, const WoEditedBlock *block, const WoShape *shape)
{
  const WoContext *context = wo_edited_trace_context_of(self->trace, block);
  const WoEditedBlock *weight = find_like_weight(self, context, shape);
  guint64 place = pair(context->module, context->autograd_node) + 1;
  if (self->weight_taken_in != place)
    self->weight_taken_in = 0;
  if (weight != NULL && shape->rank < 2)
    return TRUE;
  if (weight == NULL || self->weight_taken_in != 0)
    return block->role == WO_ROLE_GRADIENT;
  if (block->phase != WO_PHASE_BACKWARD &&
      context->dtype == wo_edited_trace_context_of(self->trace, weight)->dtype)
    return FALSE;
  const WoEditedBlock *next = block + 1;
  if (block->role != WO_ROLE_GRADIENT &&
      next < self->trace->blocks.data + self->trace->blocks.len && next->role == WO_ROLE_GRADIENT &&
      next->size == block->size &&
      wo_edited_trace_context_of(self->trace, next)->autograd_node == context->autograd_node)
    return FALSE;
  self->weight_taken_in = place;
  return TRUE;
}

static gint64 match_length(gint64 dimension, gint64 length)
{
  gint64 slack = length >= MIN_SHIFTED_LENGTH;
  return length > 1 && ABS(dimension - length) <= slack ? dimension : 0;
}

/* The length in a first dimension that is the batch times it. */
static gint64 match_joined_length(gint64 dimension, WoInputSize size)
{
  if (size.length <= 1 || dimension % size.batch != 0)
    return 0;
  return match_length(dimension / size.batch, size.length);
}

static gboolean has_batch(const Finder *self, const WoShape *shape, WoInputSize size)
{
  gint64 first = shape->of[0];
  if (first == size.batch || match_joined_length(first, size) != 0)
    return TRUE;
  gboolean is_later = FALSE;
  for (guint i = 1; first > 1 && i + 1 < shape->rank; i++)
    is_later |= shape->of[i] == size.batch;
  if (is_later || first == size.length)
    return is_later;
  /* A matrix is more likely than a stack of them to have such a first dimension by chance. */
  return first % size.batch == 0 &&
         (shape->rank >= 3 ||
          has(&self->multiples, pair((guint64)size.batch, (guint64)(first / size.batch))));
}

/* While decoding, the cache's length is the dimension that is past the prompt's and keeps rising.
 */
static void find_decoded_length(Finder *self, WoEditedBlock *block, const WoShape *shape,
                                gint64 prompt)
{
  guint64 origin = pair(block->stack, wo_edited_trace_context_of(self->trace, block)->module);
  WoShape first = wo_shapes_get(&self->shapes, wo_address_table_get(&self->first_decode, origin));
  WoShape last = wo_shapes_get(&self->shapes, wo_address_table_get(&self->last_decode, origin));
  for (guint i = 1; i < shape->rank; i++) {
    gboolean rises = first.rank == shape->rank && first.of[i] < last.of[i];
    if (shape->of[i] == prompt + 1 || (shape->of[i] > prompt && rises))
      block->rule.lengths[0] = (gint32)shape->of[i];
  }
}

/* Two dimensions equal the length, and the last of them may be a width. */
static void judge_second_length(Finder *self, WoEditedBlock *block, const WoShape *shape,
                                WoInputSize size)
{
  gint64 last = wo_shape_last(shape, 0);
  gboolean is_square = wo_shape_last(shape, 1) == last;
  gboolean is_mask = shape->rank == 4 && (shape->of[1] == 1 || !block->rule.has_batch);
  gboolean has_heads = shape->rank == 4 || (shape->rank == 3 && shape->of[0] > size.batch);
  if (is_square && is_mask)
    return;
  if (!is_square || !has_heads) {
    block->rule.lengths[1] *= is_square && !has(&self->widths, (guint64)last);
    return;
  }
  gint64 heads = shape->rank == 4 ? shape->of[1] : shape->of[0] / size.batch;
  gboolean may_be_head = last <= MAX_HEAD_SIZE && !has(&self->head_sizes, (guint64)heads) &&
                         (has(&self->widths, (guint64)(heads * last)) ||
                          has(&self->widths, (guint64)(heads * last * 2)));
  if (may_be_head && self->has_backward && self->with_softmax.count == 0)
    block->rule.lengths[1] = 0;
  else
    block->rule.second_is_unsure = may_be_head;
}

static void find_lengths(Finder *self, WoEditedBlock *block, const WoShape *shape, WoInputSize size)
{
  guint count = 0;
  for (guint i = 0; i < shape->rank && count < 2; i++) {
    gint64 length = match_length(shape->of[i], size.length);
    if (i == 0 && block->rule.has_batch && shape->of[0] == size.batch)
      length = 0;
    else if (i == 0 && length == 0)
      length = match_joined_length(shape->of[0], size);
    if (length > 0)
      block->rule.lengths[count++] = (gint32)length;
  }
  if (count == 2)
    judge_second_length(self, block, shape, size);
}

/* Fused attention takes scratch space of no shape for its backward pass. */
static gboolean is_attention_scratch(Finder *self, const WoEditedBlock *block, const WoShape *shape)
{
  WoStringId node = wo_edited_trace_context_of(self->trace, block)->autograd_node;
  return shape->rank <= 1 && strstr(wo_edited_trace_text(self->trace, node), "Attention") != NULL;
}

/* Without cuDNN, a convolution unfolds one sample at a time into a matrix. */
static gboolean are_columns(Finder *self, const WoEditedBlock *block, const WoShape *shape)
{
  WoStringId class_name = wo_edited_trace_context_of(self->trace, block)->module_class;
  return shape->rank == 2 && g_str_has_suffix(wo_edited_trace_text(self->trace, class_name), "d") &&
         g_str_has_prefix(wo_edited_trace_text(self->trace, class_name), "Conv");
}

static void find_rule(Finder *self, WoEditedBlock *block)
{
  const WoModelCall *call = &self->scaling->calls.data[block->rule.call];
  WoShape shape = shape_of(self, block);
  if (wo_edited_block_is_lasting(block) || block->phase == WO_PHASE_OPTIMIZER ||
      block->phase == WO_PHASE_LOAD || block->role == WO_ROLE_GATHERED_PARAMETER ||
      block->role == WO_ROLE_COMMUNICATION)
    return;
  if (is_attention_scratch(self, block, &shape) && block->role != WO_ROLE_WORKSPACE) {
    block->rule.has_batch = TRUE;
    block->rule.lengths[0] = (gint32)call->size.length;
    return;
  }
  block->rule.is_like_weight = is_like_weight(self, block, &shape);
  /* A data set that is kept on the device has a first dimension of its own. */
  gboolean is_apart = block->phase == WO_PHASE_OTHER && shape.of[0] != call->size.batch;
  if (shape.rank == 0 || block->rule.is_like_weight || is_apart || are_columns(self, block, &shape))
    return;
  block->rule.has_batch = has_batch(self, &shape, call->size);
  if (call->is_decode)
    find_decoded_length(self, block, &shape, call->size.length);
  else
    find_lengths(self, block, &shape, call->size);
}

/* Where some calls have a length that is no width, those set the peak, and the rest need no guess.
 */
static void settle_by_other_calls(Finder *self)
{
  WoScaling *scaling = self->scaling;
  g_autofree guint8 *is_unsure = g_new0(guint8, scaling->calls.len);
  WO_FOR_EACH_BLOCK (block, self->trace) {
    is_unsure[block->rule.call] |= block->rule.second_is_unsure;
    scaling->has_unsure_lengths |= block->rule.second_is_unsure;
  }
  gint64 batch = wo_scaling_get_recorded(scaling).batch;
  gboolean has_clear_call = FALSE;
  WO_FOR_EACH_BLOCK (block, self->trace) {
    has_clear_call |=
        !is_unsure[block->rule.call] && block->rule.lengths[0] != 0 &&
        scaling->calls.data[block->rule.call].size.batch == batch &&
        (self->has_backward ? block->phase == WO_PHASE_BACKWARD
                            : block->phase != WO_PHASE_DECODE && wo_edited_block_is_forward(block));
  }
  if (!has_clear_call)
    return;
  scaling->has_unsure_lengths = FALSE;
  WO_FOR_EACH_BLOCK (block, self->trace) {
    block->rule.lengths[1] *= !block->rule.second_is_unsure;
    block->rule.second_is_unsure = FALSE;
  }
}

void wo_scaling_init(WoScaling *self, WoEditedTrace *trace)
{
  *self = (WoScaling){0};
  Finder finder = {self, trace, {wo_edited_trace_get_symbols(trace)}};
  find_calls(&finder);
  if (self->calls.len > 0) {
    assign_calls(&finder);
    survey(&finder);
    WO_FOR_EACH_BLOCK (block, trace)
      find_rule(&finder, block);
    settle_by_other_calls(&finder);
  }
  WoAddressTable *tables[] = {&finder.weights,      &finder.widths,     &finder.multiples,
                              &finder.with_softmax, &finder.head_sizes, &finder.first_decode,
                              &finder.last_decode};
  for (gsize i = 0; i < G_N_ELEMENTS(tables); i++)
    wo_address_table_clear(tables[i]);
  wo_shapes_clear(&finder.shapes);
}

void wo_scaling_clear(WoScaling *self)
{
  wo_vector_clear(&self->calls);
}

/* Applying the rules */

WoInputSize wo_scaling_get_recorded(const WoScaling *self)
{
  return self->calls.len > 0 ? self->calls.data[self->main_call].size : (WoInputSize){0};
}

static void resize(WoEditedBlock *block, WoInputSize from, WoInputSize to, gboolean counts_unsure)
{
  WoSizeRule *rule = &block->rule;
  double factor = rule->has_batch ? (double)to.batch / (double)from.batch : 1;
  for (guint i = 0; i < 2 && rule->lengths[i] > 0 && to.length > 0; i++) {
    if (i == 1 && rule->second_is_unsure && !counts_unsure)
      break;
    gint64 length = CLAMP(rule->lengths[i] + to.length - from.length, 1, G_MAXINT32);
    factor *= (double)length / rule->lengths[i];
    rule->lengths[i] = (gint32)length;
  }
  block->size = llround(CLAMP((double)block->size * factor, 1, (double)WO_MAX_BYTES));
}

void wo_scaling_move_block(const WoScaling *self, WoEditedBlock *block, guint32 call)
{
  if (self->calls.len > 0 && block->rule.call != call)
    resize(block, self->calls.data[block->rule.call].size, self->calls.data[call].size, TRUE);
  block->rule.call = call;
}

void wo_scaling_apply(const WoScaling *self, WoEditedTrace *trace, WoInputSize wanted,
                      gboolean counts_unsure)
{
  gint64 main_batch = wo_scaling_get_recorded(self).batch;
  if (self->calls.len == 0 || (wanted.batch == 0 && wanted.length == 0))
    return;
  WO_FOR_EACH_BLOCK (block, trace) {
    WoInputSize from = self->calls.data[block->rule.call].size;
    WoInputSize to = {wanted.batch > 0 && from.batch == main_batch ? wanted.batch : from.batch,
                      wanted.length > 0 && from.length > 0 ? wanted.length : from.length};
    if (block->size > 0)
      resize(block, from, to, counts_unsure);
  }
}
