#include "predict/wo-repetition.h"

/* Of the unfinished stretch's blocks, so many must have their like in the whole one. */
#define MIN_MATCHED_SHARE 0.8

typedef struct {
  WoEditedTrace *trace;
  WoPlace start;
  WoPlace end;
  gsize first; /* the whole stretch's blocks */
  gsize n_whole;
  guint32 *matches;  /* for each of those: its like in the unfinished one, or WO_NONE */
  WoPlace resume_at; /* in the whole stretch, where the other has got to */
  WoPlace shift;
} Repetition;

static guint64 find_innermost(const WoSymbols *symbols, WoStackId id)
{
  WoStack stack = wo_symbols_stack(symbols, id);
  return stack.depth > 0 ? stack.frames[0] + 1 : 0;
}

/* Without the module's path one layer is like the next, and without the outer frames a step is like
 * one that another line has called. A snapshot has nothing but its stacks to go by. */
static guint64 origin_of(const WoEditedTrace *trace, const WoEditedBlock *block)
{
  const WoSymbols *symbols = wo_edited_trace_get_symbols(trace);
  const WoContext *context = wo_edited_trace_context_of(trace, block);
  guint64 code = block->stack;
  if (trace->facts->sites->device->has_facts)
    code = find_innermost(symbols, block->stack) << 32 |
           find_innermost(symbols, context->forward_stack);
  code = wo_hash_mix(wo_hash_mix(code) + context->module_class);
  return wo_hash_mix(code + ((guint64)context->autograd_node << 32 | context->dtype));
}

/* An origin, and how many blocks of it came before. */
static guint64 take_turn(const WoEditedTrace *trace, const WoEditedBlock *block,
                         WoAddressTable *counts)
{
  guint64 origin = origin_of(trace, block);
  guint32 count = wo_address_table_get(counts, origin) + 1;
  wo_address_table_put(counts, origin, count);
  return wo_hash_mix(origin + count);
}

static gboolean match_blocks(Repetition *self, gsize first_later)
{
  const WoEditedBlock *blocks = self->trace->blocks.data;
  g_auto(WoAddressTable) places = {0};
  g_auto(WoAddressTable) counts = {0};
  for (guint32 i = 0; i < self->n_whole; i++) {
    self->matches[i] = WO_NONE;
    if (!wo_edited_block_is_lasting(&blocks[self->first + i]))
      wo_address_table_put(&places, take_turn(self->trace, &blocks[self->first + i], &counts), i);
  }

  g_auto(WoAddressTable) later_counts = {0};
  gsize n_matched = 0;
  for (gsize i = first_later; i < self->trace->blocks.len; i++) {
    guint32 like = wo_address_table_get(&places, take_turn(self->trace, &blocks[i], &later_counts));
    if (like == WO_NONE)
      continue;
    self->matches[like] = (guint32)i;
    self->resume_at = blocks[self->first + like].birth;
    n_matched++;
  }
  /* The request that failed may be a workspace, which has no like. */
  return (double)n_matched + 1 >=
         MIN_MATCHED_SHARE * (double)(self->trace->blocks.len - first_later);
}

static WoPlace shift_release(const Repetition *self, WoPlace release)
{
  return release < self->end ? MAX(release, self->resume_at + 0.25) + self->shift : WO_PLACE_NEVER;
}

static WoPlace find_backward_pass(const Repetition *self)
{
  for (gsize i = self->first; i < self->first + self->n_whole; i++) {
    if (self->trace->blocks.data[i].phase == WO_PHASE_BACKWARD)
      return self->trace->blocks.data[i].birth - 0.25;
  }
  return self->start;
}

/* A first layer's or step's result, which the next one's replaces. */
static gboolean is_output_without_graph(const WoEditedBlock *block)
{
  return wo_edited_block_is_forward(block) && block->phase != WO_PHASE_FORWARD &&
         block->role != WO_ROLE_KV_CACHE && !wo_edited_block_is_lasting(block);
}

/* What the whole stretch left behind goes where the like of it from the stretch before went. After
 * a first step there is no such like, and its gradients are taken to last until the backward pass.
 */
static void release_left_overs(const Repetition *self)
{
  WoEditedBlock *blocks = self->trace->blocks.data;
  g_auto(WoAddressTable) older = {0};
  for (guint32 i = 0; i < self->first; i++) {
    if (blocks[i].release > self->resume_at && blocks[i].release < self->end)
      wo_address_table_put(&older, origin_of(self->trace, &blocks[i]), i);
  }
  WoPlace backward_pass = find_backward_pass(self);
  for (gsize i = self->first; i < self->first + self->n_whole; i++) {
    if (blocks[i].release != WO_PLACE_NEVER)
      continue;
    guint32 like = wo_address_table_get(&older, origin_of(self->trace, &blocks[i]));
    if (like != WO_NONE && !wo_edited_block_is_lasting(&blocks[i]))
      blocks[i].release = shift_release(self, blocks[like].release);
    else if (blocks[i].role == WO_ROLE_GRADIENT && backward_pass > self->resume_at)
      blocks[i].release = shift_release(self, backward_pass);
    else if (is_output_without_graph(&blocks[i]))
      blocks[i].release = shift_release(self, self->end - 0.25);
  }
}

static void list_weight_sizes(const WoEditedTrace *trace, WoAddressTable *sizes)
{
  WO_FOR_EACH_BLOCK (block, trace) {
    if (block->role == WO_ROLE_PARAMETER)
      wo_address_table_put(sizes, (guint64)block->size, 0);
  }
}

static gboolean follows_inputs(const WoEditedBlock *block, const WoAddressTable *weight_sizes)
{
  return wo_address_table_get(weight_sizes, (guint64)block->size) == WO_NONE &&
         block->role != WO_ROLE_WORKSPACE && block->phase != WO_PHASE_OPTIMIZER;
}

/* Without the inputs' shapes, how much larger the unfinished stretch's blocks are than their likes.
 */
static double measure_growth(const Repetition *self, const WoAddressTable *weight_sizes)
{
  const WoEditedBlock *blocks = self->trace->blocks.data;
  double before = 0;
  double now = 0;
  for (gsize i = 0; i < self->n_whole; i++) {
    if (self->matches[i] == WO_NONE || !follows_inputs(&blocks[self->first + i], weight_sizes))
      continue;
    before += (double)blocks[self->first + i].size;
    now += (double)blocks[self->matches[i]].size;
  }
  return before > 0 ? MAX(now / before, 1) : 1;
}

static void copy_rest(const Repetition *self, const WoScaling *scaling, double growth)
{
  WoEditedTrace *trace = self->trace;
  guint32 call = wo_vector_last(&trace->blocks)->rule.call;
  g_auto(WoAddressTable) weight_sizes = {0};
  double input_growth = 1;
  if (scaling->calls.len == 0 && growth == 1) {
    list_weight_sizes(trace, &weight_sizes);
    input_growth = measure_growth(self, &weight_sizes);
  }
  trace->n_repeats++;
  for (gsize i = 0; i < self->n_whole; i++) {
    WoEditedBlock block = trace->blocks.data[self->first + i];
    WoEditedBlock *like =
        self->matches[i] != WO_NONE ? &trace->blocks.data[self->matches[i]] : NULL;
    if (like != NULL && like->release == WO_PLACE_NEVER) {
      like->release = shift_release(self, block.release);
      like->role = block.role;
    }
    if (like != NULL || block.birth <= self->resume_at || wo_edited_block_is_lasting(&block))
      continue;
    block.birth += self->shift;
    block.release = shift_release(self, block.release);
    block.repeat = trace->n_repeats;
    double factor = follows_inputs(&block, &weight_sizes) ? growth * input_growth : growth;
    block.size = llround(CLAMP((double)block.size * factor, 1, (double)WO_MAX_BYTES));
    wo_scaling_move_block(scaling, &block, call);
    wo_vector_push(&trace->blocks, block);
  }
}

gboolean wo_repetition_finish(WoEditedTrace *trace, const WoScaling *scaling, WoStretches stretches)
{
  gsize first = wo_edited_trace_count_before(trace, stretches.start);
  gsize n_whole = wo_edited_trace_count_before(trace, stretches.end) - first;
  g_autofree guint32 *matches = g_new(guint32, n_whole + 1);
  Repetition self = {trace,   stretches.start, stretches.end,        first,
                     n_whole, matches,         stretches.start - 0.5};
  if (n_whole == 0 ||
      !match_blocks(&self, wo_edited_trace_count_before(trace, stretches.later_start)))
    return FALSE;
  self.shift = trace->end - self.resume_at;
  release_left_overs(&self);
  copy_rest(&self, scaling, stretches.growth);
  trace->end = stretches.end + self.shift - 0.5;
  wo_edited_trace_tidy(trace);
  return TRUE;
}
