#include "diagnose/wo-findings.h"

#include "base/wo-sort.h"
#include "diagnose/wo-device-balance.h"
#include "diagnose/wo-mistakes.h"
#include "diagnose/wo-outside-memory.h"
#include "model/wo-snapshot.h"
#include "model/wo-state.h"
#include "predict/wo-shapes.h"

/* A kind of tensor is worth a word from one part in so many of the memory. */
#define LARGE_DIVISOR 8
#define MIN_CLASSES 1000
#define MIN_LARGER_RATIO 1.5
#define MAX_COMPARED_BLOCKS 200000
/* A job that overlaps copies or communication has a few streams by design. */
#define MIN_STRANDED_STREAMS 4
#define MIN_IDLE_RESERVE (1024 * WO_MIB)
#define MIN_STEPS_FOR_IDLE 3

const char *wo_finding_name(WoFindingKind kind)
{
  static const char *const names[WO_N_FINDINGS] = {
      [WO_FINDING_RETRY_IN_EXCEPT] = "retry_in_except",
      [WO_FINDING_GARBAGE] = "garbage",
      [WO_FINDING_EARLIER_MODELS] = "earlier_models",
      [WO_FINDING_STORED_EXCEPTIONS] = "stored_exceptions",
      [WO_FINDING_VIEWS] = "views",
      [WO_FINDING_KEPT_GRAPH] = "kept_graph",
      [WO_FINDING_LOADED_CHECKPOINT] = "loaded_checkpoint",
      [WO_FINDING_GATHERED_EVALUATION] = "gathered_evaluation",
      [WO_FINDING_KEPT_TENSORS] = "kept_tensors",
      [WO_FINDING_NEEDLESS_GRAPH] = "needless_graph",
      [WO_FINDING_OUTSIDE_GROWS] = "outside_grows",
      [WO_FINDING_OUTSIDE_HOLDS] = "outside_holds",
      [WO_FINDING_IDLE_CACHE] = "idle_cache",
      [WO_FINDING_GRAPH_POOLS] = "graph_pools",
      [WO_FINDING_STRANDED_ON_STREAMS] = "stranded_on_streams",
      [WO_FINDING_PENDING_FREES] = "pending_frees",
      [WO_FINDING_FRAGMENTATION] = "fragmentation",
      [WO_FINDING_LARGER_INPUT] = "larger_input",
      [WO_FINDING_UNEVEN_DEVICES] = "uneven_devices",
      [WO_FINDING_ATTENTION_SCORES] = "attention_scores",
      [WO_FINDING_OPTIMIZER_TEMPORARIES] = "optimizer_temporaries",
      [WO_FINDING_LOGITS] = "logits",
      [WO_FINDING_KV_CACHE] = "kv_cache",
      [WO_FINDING_ACTIVATIONS] = "activations",
      [WO_FINDING_OPTIMIZER_STATE] = "optimizer_state",
      [WO_FINDING_WEIGHTS] = "weights",
      [WO_FINDING_LARGE_REQUEST] = "large_request",
      [WO_FINDING_LARGE_VARIABLE] = "large_variable",
      [WO_FINDING_PREVIOUS_MODEL] = "previous_model",
  };
  return names[kind];
}

static gboolean has_cause(const WoFindings *self, WoCauseKind kind)
{
  return self->oom != NULL && self->analysis->causes[self->analysis->main_oom].kind == kind;
}

/* The allocator */

/* One stream's cache is needed, and so the largest does not count. */
static void find_stranded(WoFindings *self)
{
  const WoDevice *device = self->analysis->device;
  WoMoment moment =
      self->oom != NULL ? self->moment : wo_series_extremes(&device->reserved, 0, WO_NEVER).high_at;
  gint64 reserved = wo_series_at(&device->reserved, moment);
  if (4 * (reserved - wo_series_at(&device->allocated, moment)) < reserved)
    return;
  g_autoptr(WoState) state = wo_state_new(device, moment);
  g_auto(WoAddressTable) places = {0};
  g_autoptr(GArray) sums = g_array_new(FALSE, TRUE, sizeof(gint64));
  gint64 total = 0;
  gint64 largest = 0;
  for (gsize i = 0; i < state->segments.len; i++) {
    const WoStateSegment *segment = &state->segments.data[i];
    if (segment->free == 0 || wo_pool_is_private(segment->pool))
      continue;
    if (wo_address_table_get(&places, segment->stream) == WO_NONE) {
      wo_address_table_put(&places, segment->stream, sums->len);
      g_array_set_size(sums, sums->len + 1);
    }
    gint64 *sum = &g_array_index(sums, gint64, wo_address_table_get(&places, segment->stream));
    *sum += segment->free;
    total += segment->free;
    largest = MAX(largest, *sum);
  }
  if (sums->len >= MIN_STRANDED_STREAMS && 4 * (total - largest) >= reserved)
    wo_vector_push(&self->all, (WoFinding){WO_FINDING_STRANDED_ON_STREAMS, total - largest});
}

/* At the end, far more is reserved than a usual step needs. The last may have a one-off in it. */
static void find_idle_reserve(WoFindings *self)
{
  const WoDevice *device = self->analysis->device;
  const WoIndexVector *starts = &self->analysis->facts.steps.starts;
  if (self->oom != NULL || device->has_private_pools ||
      wo_findings_get(self, WO_FINDING_STRANDED_ON_STREAMS) != NULL ||
      (starts->len < MIN_STEPS_FOR_IDLE && device->events.len > 0))
    return;
  gint64 needed = device->figures.final_allocated;
  if (starts->len >= MIN_STEPS_FOR_IDLE) {
    WoMoment end = starts->data[starts->len - 1];
    needed = MAX(needed, wo_series_extremes(&device->allocated, starts->data[0], end).high);
  }
  gint64 idle = device->figures.final_reserved - needed;
  if (idle >= MAX(needed, MIN_IDLE_RESERVE))
    wo_vector_push(&self->all, (WoFinding){WO_FINDING_IDLE_CACHE, idle});
}

/* The request may itself be part of a capture, and then the cause is not `private_pool`. */
static void find_idle_pools(WoFindings *self)
{
  const WoDevice *device = self->analysis->device;
  if (self->oom == NULL || !device->has_private_pools)
    return;
  WoPool own =
      wo_symbols_context(device->symbols, wo_device_get_event(device, self->oom->event).context)
          ->pool;
  g_autoptr(WoState) state = wo_state_new(device, self->moment);
  gint64 idle = 0;
  for (gsize i = 0; i < state->segments.len; i++) {
    const WoStateSegment *segment = &state->segments.data[i];
    if (wo_pool_is_private(segment->pool) && !wo_pool_equal(segment->pool, own))
      idle += segment->free;
  }
  if (has_cause(self, WO_CAUSE_PRIVATE_POOL) ||
      (idle >= self->oom->request && 4 * idle >= self->oom->reserved))
    wo_vector_push(&self->all, (WoFinding){WO_FINDING_GRAPH_POOLS, idle});
}

static void find_allocator_troubles(WoFindings *self)
{
  if (has_cause(self, WO_CAUSE_OUTSIDE_ALLOCATOR) && wo_oom_cache_is_in_the_way(self->oom))
    wo_vector_push(&self->all, (WoFinding){WO_FINDING_IDLE_CACHE, self->oom->cached});
  find_idle_pools(self);
  find_stranded(self);
  find_idle_reserve(self);
  if (!has_cause(self, WO_CAUSE_FRAGMENTATION) ||
      wo_findings_get(self, WO_FINDING_GRAPH_POOLS) != NULL)
    return;
  if (self->oom->pending > self->oom->cached)
    wo_vector_push(&self->all, (WoFinding){WO_FINDING_PENDING_FREES, self->oom->pending});
  else
    wo_vector_push(&self->all, (WoFinding){WO_FINDING_FRAGMENTATION, self->oom->cached});
}

/* Different this time */

static guint64 origin_of(const WoSymbols *symbols, WoStackId stack, WoContextId context)
{
  return (guint64)stack << 32 | wo_symbols_context(symbols, context)->module;
}

/* By stack and module, the largest allocation before the moment. */
static void list_largest_before(const WoFindings *self, WoMoment moment, WoAddressTable *largest)
{
  const WoDevice *device = self->analysis->device;
  guint32 end = wo_timeline_count_born(&device->allocations, moment);
  for (guint32 i = end - MIN(end, MAX_COMPARED_BLOCKS); i < end; i++) {
    WoExtent block = wo_findings_get_block(self, i);
    guint64 origin = origin_of(device->symbols, block.stack, block.context);
    guint32 known = wo_address_table_get(largest, origin);
    if (known == WO_NONE || wo_findings_get_block(self, known).size < block.size)
      wo_address_table_put(largest, origin, i);
  }
}

/* Compares what the failed step had made with the most that the same code made in any other. */
static void find_larger_input(WoFindings *self)
{
  const WoFacts *facts = &self->analysis->facts;
  const WoDevice *device = self->analysis->device;
  WoMoment start = self->step_start;
  if (self->oom == NULL || self->n_fitting_steps == 0)
    return;
  g_auto(WoAddressTable) largest = {0};
  list_largest_before(self, start, &largest);

  WoSubject request = wo_facts_of_event(facts, self->oom->event);
  gint64 now = 0;
  gint64 before = 0;
  for (gsize i = 0; i <= self->alive.len; i++) {
    WoExtent block = {.size = self->oom->request,
                      .birth = self->moment,
                      .stack = request.stack,
                      .context = request.context};
    if (i < self->alive.len)
      block = wo_findings_get_block(self, self->alive.data[i]);
    guint32 like =
        wo_address_table_get(&largest, origin_of(device->symbols, block.stack, block.context));
    if (block.birth <= start || block.stack <= WO_STACK_EMPTY || like == WO_NONE)
      continue;
    now += block.size;
    before += wo_findings_get_block(self, like).size;
  }
  double ratio = (double)now / (double)MAX(before, 1);
  if (ratio >= MIN_LARGER_RATIO && now - before >= self->total / LARGE_DIVISOR)
    wo_vector_push(&self->all, (WoFinding){WO_FINDING_LARGER_INPUT, now - before, .ratio = ratio});
}

/* Too large */

/* Without shapes, the innermost function of PyTorch or of a library tells. */
static WoFindingKind read_function(const WoSubject *subject)
{
  const WoSymbols *symbols = subject->facts->sites->device->symbols;
  WoStack stack = wo_symbols_stack(symbols, subject->stack);
  for (guint32 i = 0; i < stack.depth; i++) {
    const WoFrame *frame = wo_symbols_frame(symbols, stack.frames[i]);
    const char *name = wo_symbols_text(symbols, frame->name);
    const char *file = wo_symbols_text(symbols, frame->filename);
    if (!g_str_has_suffix(file, ".py"))
      continue;
    if (g_str_has_suffix(file, "/loss_utils.py") || g_str_equal(name, "cross_entropy") ||
        g_str_equal(name, "log_softmax"))
      return WO_FINDING_LOGITS;
    if (g_str_equal(name, "softmax") || g_str_equal(name, "eager_attention_forward"))
      return WO_FINDING_ATTENTION_SCORES;
    break;
  }
  return WO_FINDING_ACTIVATIONS;
}

typedef struct {
  WoShapes shapes;
  const WoFindings *findings;
  WoAddressTable regrown;   /* by stack: whether it makes a KV cache */
  WoAddressTable functions; /* by stack: the kind that its function makes */
  WoAddressTable sequences; /* see wo_shape_note_sequence() */
  gint64 n_classes;         /* the width of a loss's input, or of a language model's embedding */
  WoFinding of_kind[WO_N_FINDINGS];
  gint64 largest[WO_N_FINDINGS];
  /* Of blocks without a shape: the size of the largest that a loss or a softmax made. */
  gint64 logits_size;
  gint64 scores_size;
} Census;

static WoFindingKind classify_by_function(Census *census, const WoSubject *subject)
{
  if (wo_address_table_get(&census->functions, subject->stack) == WO_NONE)
    wo_address_table_put(&census->functions, subject->stack, read_function(subject));
  return wo_address_table_get(&census->functions, subject->stack);
}

static gboolean is_own_cache(Census *census, const WoSubject *subject)
{
  if (subject->allocation != WO_NONE &&
      wo_address_table_get(&census->regrown, subject->stack) == WO_NONE)
    wo_address_table_put(&census->regrown, subject->stack,
                         wo_findings_is_regrown(census->findings, subject->allocation));
  return wo_address_table_get(&census->regrown, subject->stack) == TRUE;
}

/* Their gradients and casts have the same size, or half. */
static WoFindingKind classify_by_size(Census *census, const WoSubject *subject, gint64 size)
{
  if (size == census->logits_size || 2 * size == census->logits_size)
    return WO_FINDING_LOGITS;
  if (size == census->scores_size || 2 * size == census->scores_size)
    return WO_FINDING_ATTENTION_SCORES;
  return classify_by_function(census, subject);
}

static WoFindingKind classify_by_shape(Census *census, const WoSubject *subject, gint64 size)
{
  WoShape shape = wo_shapes_get(&census->shapes, wo_subject_get_context(subject)->shape);
  if (shape.rank == 0 && !subject->facts->sites->device->has_facts && is_own_cache(census, subject))
    return WO_FINDING_KV_CACHE;
  if (shape.rank == 0)
    return classify_by_size(census, subject, size);
  if (census->n_classes >= MIN_CLASSES && wo_shape_last(&shape, 0) == census->n_classes)
    return WO_FINDING_LOGITS;
  const WoContext *context = wo_subject_get_context(subject);
  gboolean is_square = shape.rank >= 3 && wo_shape_last(&shape, 0) == wo_shape_last(&shape, 1);
  if (is_square &&
      (wo_shape_is_of_scores(&shape, census->shapes.symbols, context, &census->sequences) ||
       classify_by_function(census, subject) == WO_FINDING_ATTENTION_SCORES))
    return WO_FINDING_ATTENTION_SCORES;
  if (shape.rank >= 3 && is_own_cache(census, subject))
    return WO_FINDING_KV_CACHE;
  return WO_FINDING_ACTIVATIONS;
}

/* WO_N_FINDINGS for a block of none of the kinds. */
static WoFindingKind classify(Census *census, const WoSubject *subject, gint64 size)
{
  switch (subject->role) {
  case WO_ROLE_PARAMETER:
  case WO_ROLE_GRADIENT:
    return WO_FINDING_WEIGHTS;
  case WO_ROLE_OPTIMIZER_STATE:
    return WO_FINDING_OPTIMIZER_STATE;
  case WO_ROLE_KV_CACHE:
    return WO_FINDING_KV_CACHE;
  case WO_ROLE_ACTIVATION:
  case WO_ROLE_TEMPORARY:
  case WO_ROLE_KEPT:
  case WO_ROLE_UNKNOWN:
    break;
  default:
    return WO_N_FINDINGS;
  }
  if (subject->facts->sites->stack_phases[subject->stack] & WO_STACK_IN_OPTIMIZER_SETUP)
    return WO_FINDING_OPTIMIZER_STATE;
  if (subject->phase == WO_PHASE_OPTIMIZER)
    return WO_FINDING_OPTIMIZER_TEMPORARIES;
  gboolean is_in_pass = subject->phase >= WO_PHASE_FORWARD && subject->phase <= WO_PHASE_DECODE;
  /* A snapshot's backward pass runs outside Python. */
  if (is_in_pass || subject->stack == WO_STACK_EMPTY)
    return classify_by_shape(census, subject, size);
  return WO_N_FINDINGS;
}

static void count_block(Census *census, const WoSubject *subject, gint64 size)
{
  WoFindingKind kind = classify(census, subject, size);
  if (kind == WO_N_FINDINGS)
    return;
  census->of_kind[kind].has_failed_request |=
      subject->allocation == WO_NONE && subject->phase == WO_PHASE_OPTIMIZER;
  census->of_kind[kind].bytes += size;
  if (kind == WO_FINDING_KV_CACHE)
    census->of_kind[kind].is_lengthening |= is_own_cache(census, subject);
  if (size > census->largest[kind]) {
    census->largest[kind] = size;
    census->of_kind[kind].site = wo_sites_get(subject->facts->sites, subject->site);
  }
}

static void note_classes(Census *census, const WoSubject *subject, gint64 size)
{
  const WoContext *context = wo_subject_get_context(subject);
  const WoSymbols *symbols = census->shapes.symbols;
  WoShape shape = wo_shapes_get(&census->shapes, context->shape);
  wo_shape_note_sequence(&shape, context, &census->sequences);
  if (subject->role == WO_ROLE_PARAMETER &&
      g_str_has_suffix(wo_symbols_text(symbols, context->module_class), "Embedding"))
    census->n_classes = MAX(census->n_classes, shape.of[0]);
  else if (shape.rank >= 2 && classify_by_function(census, subject) == WO_FINDING_LOGITS)
    census->n_classes = MAX(census->n_classes, wo_shape_last(&shape, 0));
  else if (shape.rank == 0 && classify_by_function(census, subject) == WO_FINDING_LOGITS)
    census->logits_size = MAX(census->logits_size, size);
  else if (shape.rank == 0 && classify_by_function(census, subject) == WO_FINDING_ATTENTION_SCORES)
    census->scores_size = MAX(census->scores_size, size);
}

static int compare_largest_first(gconstpointer a, gconstpointer b, gpointer unused)
{
  return WO_COMPARE(((const WoFinding *)b)->bytes, ((const WoFinding *)a)->bytes);
}

/* The live blocks, and the request that failed. */
static void visit_blocks(const WoFindings *self, Census *census,
                         void (*visit)(Census *census, const WoSubject *subject, gint64 size))
{
  const WoFacts *facts = &self->analysis->facts;
  for (gsize i = 0; i < self->alive.len; i++) {
    WoSubject block = wo_facts_of_allocation(facts, self->alive.data[i]);
    visit(census, &block, wo_findings_get_block(self, self->alive.data[i]).size);
  }
  if (self->oom != NULL && self->oom->request > 0) {
    WoSubject request = wo_facts_of_event(facts, self->oom->event);
    visit(census, &request, self->oom->request);
  }
}

static void find_large_kinds(WoFindings *self)
{
  Census census = {{self->analysis->device->symbols}, self};
  visit_blocks(self, &census, note_classes);
  visit_blocks(self, &census, count_block);
  wo_shapes_clear(&census.shapes);
  wo_address_table_clear(&census.regrown);
  wo_address_table_clear(&census.functions);
  wo_address_table_clear(&census.sequences);

  for (WoFindingKind kind = 0; kind < WO_N_FINDINGS; kind++)
    census.of_kind[kind].kind = kind;
  g_qsort_with_data(census.of_kind, WO_N_FINDINGS, sizeof(WoFinding), compare_largest_first, NULL);
  for (gsize i = 0; i < WO_N_FINDINGS; i++) {
    if (census.of_kind[i].bytes > self->total / LARGE_DIVISOR ||
        census.of_kind[i].has_failed_request)
      wo_vector_push(&self->all, census.of_kind[i]);
  }
}

/* As from a broadcast outside any model, such as of every pair of two sets. */
static void find_large_request(WoFindings *self)
{
  if (self->oom == NULL || self->all.len > 0 || 2 * self->oom->request <= self->total)
    return;
  WoSubject request = wo_facts_of_event(&self->analysis->facts, self->oom->event);
  wo_vector_push(&self->all, (WoFinding){WO_FINDING_LARGE_REQUEST, self->oom->request,
                                         .site = wo_sites_get(request.facts->sites, request.site)});
}

static void list_alive(WoFindings *self)
{
  g_auto(WoIndexVector) alive = {0};
  wo_timeline_list_alive(&self->analysis->device->allocations, self->moment, self->moment, &alive);
  for (gsize i = 0; i < alive.len; i++) {
    WoExtent block = wo_findings_get_block(self, alive.data[i]);
    if (block.release <= self->moment)
      continue;
    wo_vector_push(&self->alive, alive.data[i]);
    self->total += block.size;
  }
}

static void find_failed_step(WoFindings *self)
{
  const WoSteps *steps = &self->analysis->facts.steps;
  gsize n_begun = wo_count_at_most(steps->starts.data, steps->starts.len, self->moment - 1);
  gboolean is_past_end = steps->last_is_whole && steps->end < self->moment;
  if (n_begun == 0 || (n_begun == 1 && !is_past_end))
    return;
  self->step_start = is_past_end ? steps->end : steps->starts.data[n_begun - 1];
  self->n_fitting_steps = (gint64)(steps->first_number + n_begun) - !is_past_end;
  self->fitting_peak = wo_series_extremes(&self->analysis->device->allocated, steps->starts.data[0],
                                          self->step_start)
                           .high_at;
}

WoFindings *wo_findings_new(const WoAnalysis *analysis)
{
  const WoDevice *device = analysis->device;
  WoFindings *self = g_new0(WoFindings, 1);
  self->analysis = analysis;
  self->oom = wo_device_ends_in_oom(device) ? &analysis->ooms.data[analysis->main_oom] : NULL;
  self->moment = self->oom != NULL ? self->oom->event + 1 : wo_device_peak_moment(device);
  self->total = self->oom != NULL ? self->oom->request : 0;
  if (device->kind != WO_DEVICE_GPU || has_cause(self, WO_CAUSE_UNKNOWN))
    return self;
  list_alive(self);
  if (self->oom != NULL)
    find_failed_step(self);
  wo_findings_add_mistakes(self);
  wo_findings_add_outside(self);
  find_allocator_troubles(self);
  find_larger_input(self);
  wo_findings_add_uneven_devices(self);
  find_large_kinds(self);
  find_large_request(self);
  wo_findings_add_large_variable(self);
  wo_findings_add_previous_model(self);
  return self;
}

void wo_findings_free(WoFindings *self)
{
  wo_vector_clear(&self->alive);
  wo_vector_clear(&self->all);
  g_free(self);
}
