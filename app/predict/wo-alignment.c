#include "predict/wo-alignment.h"

#include "predict/wo-shapes.h"

#define MAX_FACTORS 4
#define MAX_POWER 3
#define MIN_SHARE_MATCHED 0.7
#define MAX_SHORT_SIDE 3

/* A dimension that is `scale * value ^ power + offset`. */
typedef struct {
  double scale;
  double offset;
  int power;
} Factor;

typedef struct {
  Factor factors[MAX_FACTORS];
  guint count;
} Law;

struct WoAlignment {
  gint64 value;
  gint64 other_value;
  WO_VECTOR(Law) laws; /* the first changes nothing */
  WoIndexVector law_of_block;
  double share_matched;
  double coarseness;
};

/* Pairing. The two files number their symbols differently, so blocks are known by their texts. */

typedef struct {
  const WoEditedTrace *trace;
  WoShapes shapes;
  guint64 *stack_hashes; /* 0 until needed */
  WoAddressTable counts; /* by origin */
} Side;

static guint64 mix(guint64 hash, guint64 more)
{
  return wo_hash_mix(hash * 31 + more);
}

static guint64 hash_stack(Side *self, WoStackId id)
{
  const WoSymbols *symbols = self->shapes.symbols;
  WoStack stack = wo_symbols_stack(symbols, id);
  guint64 hash = 1;
  for (guint32 i = 0; self->stack_hashes[id] == 0 && i < stack.depth; i++) {
    const WoFrame *frame = wo_symbols_frame(symbols, stack.frames[i]);
    hash = mix(mix(hash, g_str_hash(wo_symbols_text(symbols, frame->name))), (guint64)frame->line);
  }
  if (self->stack_hashes[id] == 0)
    self->stack_hashes[id] = hash;
  return self->stack_hashes[id];
}

static guint64 hash_origin(Side *self, const WoEditedBlock *block)
{
  const WoContext *context = wo_edited_trace_context_of(self->trace, block);
  const WoStringId texts[] = {context->module, context->autograd_node, context->dtype};
  guint64 hash = mix(hash_stack(self, block->stack), hash_stack(self, context->forward_stack));
  for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
    hash = mix(hash, g_str_hash(wo_edited_trace_text(self->trace, texts[i])));
  return mix(hash, wo_shapes_get(&self->shapes, context->shape).rank);
}

/* How many blocks of that origin came before. */
static guint32 take_turn(Side *self, guint64 origin)
{
  guint32 count = wo_address_table_get(&self->counts, origin);
  count = count != WO_NONE ? count : 0;
  wo_address_table_put(&self->counts, origin, count + 1);
  return count;
}

static void init_side(Side *self, const WoEditedTrace *trace)
{
  const WoSymbols *symbols = wo_edited_trace_get_symbols(trace);
  *self = (Side){trace, {symbols}, g_new0(guint64, wo_interner_count(&symbols->stacks))};
}

static void clear_side(Side *self)
{
  wo_shapes_clear(&self->shapes);
  g_free(self->stack_hashes);
  wo_address_table_clear(&self->counts);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Side, clear_side)

/* Laws */

static Factor fit_power(const WoAlignment *self, double own, double other, int power)
{
  double at_own = pow((double)self->value, power);
  double scale = (own - other) / (at_own - pow((double)self->other_value, power));
  return (Factor){scale, own - scale * at_own, power};
}

static gboolean is_near(double value, double wanted)
{
  return fabs(value - wanted) < 1e-6;
}

/* Shifted labels lose one token, and an unpadded convolution two pixels. */
static gboolean is_shifted(const Factor *line)
{
  double lost = -line->offset / line->scale;
  return is_near(lost, 1) || is_near(lost, 2);
}

/* The power is the nearest to the growth that was seen, since a class token or a rounded side
 * bends that only a little. But a short side grows faster than its knob without being a square. */
static Factor fit_factor(const WoAlignment *self, double own, double other)
{
  double growth = log(own / MAX(other, 1)) / log((double)self->value / (double)self->other_value);
  Factor line = fit_power(self, own, other, 1);
  Factor curve = fit_power(self, own, other, (int)CLAMP(round(growth), 1, MAX_POWER));
  gboolean is_bent_line = is_shifted(&line) || (MIN(own, other) <= MAX_SHORT_SIDE &&
                                                MAX(own, other) <= MAX_SHORT_SIDE * MAX_SHORT_SIDE);
  return is_bent_line && !is_near(curve.offset, 0) ? line : curve;
}

static Law fit_law(const WoAlignment *self, const WoShape *own, gint64 own_size,
                   const WoShape *other, gint64 other_size)
{
  Law law = {0};
  for (guint i = 0; i < own->rank && law.count < MAX_FACTORS; i++) {
    if (own->of[i] != other->of[i] && own->of[i] > 0)
      law.factors[law.count++] = fit_factor(self, (double)own->of[i], (double)other->of[i]);
  }
  if (law.count == 0)
    law.factors[law.count++] = fit_factor(self, (double)own_size, (double)other_size);
  return law;
}

static guint32 add_law(WoAlignment *self, Side *own, const WoEditedBlock *block, Side *other,
                       const WoEditedBlock *counterpart)
{
  if (block->size == counterpart->size)
    return 0;
  WoShape shape = wo_shapes_get(&own->shapes, wo_edited_trace_context_of(own->trace, block)->shape);
  WoShape other_shape =
      wo_shapes_get(&other->shapes, wo_edited_trace_context_of(other->trace, counterpart)->shape);
  wo_vector_push(&self->laws, fit_law(self, &shape, block->size, &other_shape, counterpart->size));
  return (guint32)self->laws.len - 1;
}

/* A trace with more steps than the other goes round the other's blocks again. */
static const WoEditedBlock *find_counterpart(Side *own, const WoEditedBlock *block, Side *other,
                                             const WoAddressTable *places)
{
  guint64 origin = hash_origin(own, block);
  guint32 turn = take_turn(own, origin);
  guint32 n_there = wo_address_table_get(&other->counts, origin);
  if (n_there == WO_NONE)
    return NULL;
  return &other->trace->blocks.data[wo_address_table_get(places, mix(origin, turn % n_there))];
}

/* A dimension that grows by less than one for each unit of the knob has been divided and rounded.
 */
static double measure_stride(const Law *law)
{
  double stride = 0;
  for (guint i = 0; i < law->count; i++) {
    const Factor *factor = &law->factors[i];
    if (factor->scale > 0 && factor->scale < 1 && !is_near(factor->scale, 1))
      stride = MAX(stride, pow(factor->scale, -1.0 / factor->power));
  }
  return stride;
}

static double measure_coarseness(const WoAlignment *self, const WoEditedTrace *trace)
{
  double strides = 0;
  double total = 1;
  for (gsize i = 0; i < self->law_of_block.len; i++) {
    guint32 law = self->law_of_block.data[i];
    if (law == 0 || law == WO_NONE)
      continue;
    double size = (double)trace->blocks.data[i].size;
    strides += size * MIN(measure_stride(&self->laws.data[law]), (double)self->value);
    total += size;
  }
  return strides / total / (double)self->value;
}

WoAlignment *wo_alignment_new(const WoEditedTrace *trace, gint64 value, const WoEditedTrace *other,
                              gint64 other_value)
{
  WoAlignment *self = g_new0(WoAlignment, 1);
  *self = (WoAlignment){value, other_value};
  wo_vector_push(&self->laws, (Law){0});
  g_auto(Side) own_side;
  g_auto(Side) other_side;
  init_side(&own_side, trace);
  init_side(&other_side, other);
  g_auto(WoAddressTable) places = {0};
  for (guint32 i = 0; i < other->blocks.len; i++) {
    guint64 origin = hash_origin(&other_side, &other->blocks.data[i]);
    wo_address_table_put(&places, mix(origin, take_turn(&other_side, origin)), i);
  }

  double matched = 0;
  double total = 1;
  WO_FOR_EACH_BLOCK (block, trace) {
    const WoEditedBlock *counterpart = find_counterpart(&own_side, block, &other_side, &places);
    guint32 law =
        counterpart != NULL ? add_law(self, &own_side, block, &other_side, counterpart) : WO_NONE;
    wo_vector_push(&self->law_of_block, law);
    matched += counterpart != NULL ? (double)block->size : 0;
    total += (double)block->size;
  }
  self->share_matched = matched / total;
  self->coarseness = measure_coarseness(self, trace);
  return self;
}

void wo_alignment_free(WoAlignment *self)
{
  wo_vector_clear(&self->laws);
  wo_vector_clear(&self->law_of_block);
  g_free(self);
}

gboolean wo_alignment_is_sound(const WoAlignment *self)
{
  return self->share_matched >= MIN_SHARE_MATCHED;
}

gboolean wo_alignment_has_effect(const WoAlignment *self)
{
  return self->laws.len > 1;
}

double wo_alignment_get_coarseness(const WoAlignment *self)
{
  return self->coarseness;
}

static double evaluate(const Factor *factor, gint64 value)
{
  return MAX(factor->scale * pow((double)value, factor->power) + factor->offset, 1);
}

/* A block without a counterpart is taken to grow in proportion, if a step makes it. */
static double find_growth(const WoAlignment *self, const WoEditedBlock *block, guint32 number,
                          gint64 value)
{
  if (number == WO_NONE)
    return block->rule.has_batch ? (double)value / (double)self->value : 1;
  const Law *law = &self->laws.data[number];
  double growth = 1;
  for (guint i = 0; i < law->count; i++)
    growth *= evaluate(&law->factors[i], value) / evaluate(&law->factors[i], self->value);
  return growth;
}

void wo_alignment_apply(const WoAlignment *self, WoEditedTrace *trace, gint64 value)
{
  for (gsize i = 0; i < self->law_of_block.len; i++) {
    WoEditedBlock *block = &trace->blocks.data[i];
    double size = (double)block->size * find_growth(self, block, self->law_of_block.data[i], value);
    block->size = llround(CLAMP(size, 1, (double)WO_MAX_BYTES));
  }
}
