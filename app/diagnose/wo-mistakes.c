#include "diagnose/wo-mistakes.h"

#include "model/wo-snapshot.h"
#include "query/wo-query.h"

#include <string.h>

/* Without a holder to go by, a mistake must make up one part in so many of the memory. */
#define MISTAKE_DIVISOR 8
#define MIN_PILE 8
/* A block that outlives so many steps is no part of one. */
#define MIN_STEPS_OUTLIVED 3
/* While the steps run, a list is cleared on one line. */
#define MIN_FREEING_LINES 2
#define MAX_EVENTS_BETWEEN_FREES 6
#define MIN_REGROWTHS 3
#define MAX_BLOCKS_BACK 10000
#define MIN_KEPT_PASSES 3

gboolean wo_findings_is_regrown(const WoFindings *self, guint32 allocation)
{
  const WoSymbols *symbols = self->analysis->device->symbols;
  WoExtent latest = wo_findings_get_block(self, allocation);
  WoStringId module = wo_symbols_context(symbols, latest.context)->module;
  /* A snapshot does not tell whether a pass has gradients. */
  WoPhase wanted = self->analysis->device->has_facts ? WO_PHASE_EVALUATION : WO_PHASE_FORWARD;
  if ((module == 0 && self->analysis->device->has_facts) ||
      self->analysis->facts.phases[allocation] != wanted)
    return FALSE;
  gint64 size = latest.size;
  gint64 growth = 0;
  guint n_alike = 0;
  for (guint32 i = allocation; i-- > allocation - MIN(allocation, MAX_BLOCKS_BACK);) {
    WoExtent block = wo_findings_get_block(self, i);
    if (block.stack != latest.stack || block.size == size ||
        wo_symbols_context(symbols, block.context)->module != module)
      continue;
    if (block.size > size || (growth > 0 && size - block.size != growth))
      return FALSE;
    growth = size - block.size;
    size = block.size;
    if (++n_alike == MIN_REGROWTHS)
      return TRUE;
  }
  return FALSE;
}

static guint16 stack_phases_of(const WoFindings *self, guint32 allocation)
{
  return self->analysis->facts.sites->stack_phases[wo_findings_get_block(self, allocation).stack];
}

static gboolean is_loaded(const WoFindings *self, guint32 allocation)
{
  return (stack_phases_of(self, allocation) & WO_STACK_IN_LOADING) != 0;
}

/* What the user's own code keeps of an evaluation is a holder like any other. */
static gboolean is_gathered_by_framework(const WoFindings *self, guint32 allocation)
{
  if (!(stack_phases_of(self, allocation) & WO_STACK_IN_EVALUATION))
    return FALSE;
  const WoSites *sites = self->analysis->facts.sites;
  WoStack stack =
      wo_symbols_stack(sites->device->symbols, wo_findings_get_block(self, allocation).stack);
  gboolean is_in_trainer = FALSE;
  for (guint32 i = 0; i < stack.depth && !is_in_trainer; i++) {
    WoStringId file = wo_symbols_frame(sites->device->symbols, stack.frames[i])->filename;
    is_in_trainer = g_str_has_suffix(wo_symbols_text(sites->device->symbols, file),
                                     "/transformers/trainer_pt_utils.py");
  }
  return is_in_trainer;
}

static guint32 find_largest(const WoFindings *self, const WoIndexVector *allocations)
{
  guint32 largest = WO_NONE;
  for (gsize i = 0; i < allocations->len; i++) {
    if (largest == WO_NONE || wo_findings_get_block(self, allocations->data[i]).size >=
                                  wo_findings_get_block(self, largest).size)
      largest = allocations->data[i];
  }
  return largest;
}

static WoFindingKind classify_by_origin(const WoFindings *self, guint32 example)
{
  if (example != WO_NONE && is_loaded(self, example))
    return WO_FINDING_LOADED_CHECKPOINT;
  if (example != WO_NONE && is_gathered_by_framework(self, example))
    return WO_FINDING_GATHERED_EVALUATION;
  return WO_FINDING_KEPT_TENSORS;
}

static gboolean is_weight(const WoFindings *self, guint32 example)
{
  return example != WO_NONE && self->analysis->facts.roles[example] == WO_ROLE_PARAMETER;
}

/* By a holder */

static WoFindingKind classify_holder(const WoFindings *self, const WoHolder *holder,
                                     guint32 example)
{
  switch (holder->kind) {
  case WO_HOLDER_GARBAGE:
    return WO_FINDING_GARBAGE;
  case WO_HOLDER_EXCEPTION:
    return holder->scope == WO_SCOPE_HANDLED ? WO_FINDING_RETRY_IN_EXCEPT
                                             : WO_FINDING_STORED_EXCEPTIONS;
  case WO_HOLDER_VIEW:
    return WO_FINDING_VIEWS;
  case WO_HOLDER_GRAPH:
    return WO_FINDING_KEPT_GRAPH;
  default:
    return classify_by_origin(self, example);
  }
}

static WoFinding describe_holder(const WoFindings *self, const WoRankedHolder *entry)
{
  guint32 example = find_largest(self, &entry->holder->allocations);
  return (WoFinding){classify_holder(self, entry->holder, example),
                     entry->holder->bytes,
                     entry->bytes_per_step,
                     entry->holder,
                     example != WO_NONE ? wo_findings_get_site(self, example) : NULL,
                     .is_of_weights = is_weight(self, example)};
}

static WoCauseKind get_cause(const WoFindings *self)
{
  return self->analysis->causes[self->analysis->main_oom].kind;
}

static gboolean leak_matters(const WoFindings *self)
{
  return self->analysis->leaks.len > 0 && (self->oom == NULL || get_cause(self) == WO_CAUSE_LEAK);
}

static const WoRankedHolder *find_first_holder(const WoFindings *self)
{
  const WoRankedHolder *first = self->analysis->holders.holders.data;
  if (first == NULL || !wo_holder_can_let_go(first->holder))
    return NULL;
  if (leak_matters(self) && first->bytes_per_step > 0)
    return first;
  if (self->oom != NULL)
    return wo_analysis_find_holder_in_the_way(self->analysis, self->oom);
  /* What a caught OOM's own exception held at that moment is gone. */
  gboolean is_lasting = self->analysis->holders.search->reason != WO_SEARCH_AT_OOM;
  return is_lasting && first->rank <= WO_HOLDER_RANK_MISTAKE ? first : NULL;
}

/* A KV cache, or the weights of a model that is still being built. */
static gboolean has_own_finding(const WoFindings *self, const WoHolder *holder)
{
  guint32 example = find_largest(self, &holder->allocations);
  if (example == WO_NONE)
    return FALSE;
  WoRole role = self->analysis->facts.roles[example];
  return role == WO_ROLE_KV_CACHE || wo_findings_is_regrown(self, example) ||
         (role == WO_ROLE_PARAMETER && holder->scope == WO_SCOPE_OUTSIDE);
}

/* A variable with one tensor, or a container of inputs, may be meant. A long list seldom is, unless
 * it has the static tensors of CUDA graphs. */
static gboolean is_surely_mistake(const WoFindings *self, const WoRankedHolder *entry)
{
  if (entry->rank <= WO_HOLDER_RANK_MISTAKE)
    return TRUE;
  if (self->analysis->device->has_private_pools && entry->holder->bytes < self->total / 2)
    return FALSE;
  return describe_holder(self, entry).kind != WO_FINDING_KEPT_TENSORS ||
         (entry->holder->count >= MIN_PILE && !has_own_finding(self, entry->holder));
}

static gboolean find_by_holder(WoFindings *self)
{
  const WoRankedHolder *first = find_first_holder(self);
  if (first == NULL || !is_surely_mistake(self, first))
    return FALSE;
  wo_vector_push(&self->all, describe_holder(self, first));
  return TRUE;
}

void wo_findings_add_large_variable(WoFindings *self)
{
  const WoRankedHolder *first = find_first_holder(self);
  if (first == NULL || is_surely_mistake(self, first) || has_own_finding(self, first->holder))
    return;
  WoFinding finding = describe_holder(self, first);
  finding.kind = WO_FINDING_LARGE_VARIABLE;
  wo_vector_push(&self->all, finding);
}

gboolean wo_findings_is_from_earlier_cell(const WoFindings *self, const WoHolder *holder)
{
  WoMoment cell_start = wo_device_find_cell_start(self->analysis->device, self->moment);
  return cell_start > 0 && holder->allocations.len > 0 &&
         wo_findings_get_block(self, *wo_vector_last(&holder->allocations)).birth <= cell_start;
}

static gboolean is_making_model(guint16 stack_phases)
{
  return (stack_phases & WO_STACK_IN_MODULE_SETUP) && !(stack_phases & WO_STACK_IN_FORWARD);
}

static gboolean failed_making_model(const WoFindings *self)
{
  WoStackId stack = wo_device_get_event(self->analysis->device, self->oom->event).stack;
  return is_making_model(self->analysis->facts.sites->stack_phases[stack]);
}

static gboolean is_unused_by_cell(const WoDevice *device, const WoHolder *holder)
{
  const char *used = wo_symbols_text(device->symbols, device->snapshot->recording.cell_variables);
  const char *path = wo_symbols_text(device->symbols, holder->path);
  g_autofree char *variable = g_strdup_printf(" %.*s ", (int)wo_holder_variable_length(path), path);
  return *used != '\0' && strstr(used, variable) == NULL &&
         strstr(wo_symbols_text(device->symbols, holder->shared_with), "(step)") == NULL;
}

gboolean wo_findings_is_previous_model(const WoFindings *self, const WoHolder *holder)
{
  return (holder->kind == WO_HOLDER_MODEL || holder->kind == WO_HOLDER_OPTIMIZER) &&
         holder->scope == WO_SCOPE_GLOBAL && wo_findings_is_from_earlier_cell(self, holder) &&
         (failed_making_model(self) || is_unused_by_cell(self->analysis->device, holder));
}

void wo_findings_add_previous_model(WoFindings *self)
{
  const WoAnalysis *analysis = self->analysis;
  if (self->oom == NULL)
    return;
  WoFinding finding = {WO_FINDING_PREVIOUS_MODEL};
  for (gsize i = 0; i < analysis->holders.holders.len; i++) {
    const WoHolder *holder = analysis->holders.holders.data[i].holder;
    finding.bytes += wo_findings_is_previous_model(self, holder) ? holder->bytes : 0;
  }
  if (finding.bytes > self->total / MISTAKE_DIVISOR)
    wo_vector_push(&self->all, finding);
}

/* By the trace */

typedef gboolean (*BlockTest)(const WoFindings *self, guint32 allocation);

/* Of the live blocks that were made after `after`, up to `until`, and pass the test. */
static gboolean add_if_large(WoFindings *self, WoFindingKind kind, BlockTest test, WoMoment after,
                             WoMoment until)
{
  g_auto(WoIndexVector) chosen = {0};
  gint64 bytes = 0;
  for (gsize i = 0; i < self->alive.len; i++) {
    WoExtent block = wo_findings_get_block(self, self->alive.data[i]);
    if (block.birth <= after || block.birth > until || !test(self, self->alive.data[i]))
      continue;
    wo_vector_push(&chosen, self->alive.data[i]);
    bytes += block.size;
  }
  if (bytes <= self->total / MISTAKE_DIVISOR)
    return FALSE;
  const WoSite *site = wo_findings_get_site(self, find_largest(self, &chosen));
  wo_vector_push(&self->all, (WoFinding){kind, bytes, .site = site});
  return TRUE;
}

static gboolean is_from_forward_pass(const WoFindings *self, guint32 allocation)
{
  WoRole role = self->analysis->facts.roles[allocation];
  return (stack_phases_of(self, allocation) & WO_STACK_IN_FORWARD) != 0 &&
         role != WO_ROLE_WORKSPACE && role != WO_ROLE_KV_CACHE;
}

/* The pass that failed before is still whole, although another has begun. */
static gboolean find_retry(WoFindings *self)
{
  const WoAnalysis *analysis = self->analysis;
  gsize n_ooms = analysis->ooms.len;
  if (n_ooms < 2 || analysis->holders.search != NULL)
    return FALSE;
  const WoOom *earlier = &analysis->ooms.data[n_ooms - 2];
  const WoOom *later = &analysis->ooms.data[n_ooms - 1];
  guint32 step = wo_steps_at(&analysis->facts.steps, earlier->event);
  WoMoment start = step != WO_NONE ? analysis->facts.steps.starts.data[step] : 0;
  gboolean has_begun_anew = later->request != earlier->request || later->event > earlier->event + 1;
  return has_begun_anew && add_if_large(self, WO_FINDING_RETRY_IN_EXCEPT, is_from_forward_pass,
                                        start, earlier->event);
}

static gboolean belongs_to_model(const WoFindings *self, guint32 allocation)
{
  WoRole role = self->analysis->facts.roles[allocation];
  return role == WO_ROLE_GRADIENT || role == WO_ROLE_OPTIMIZER_STATE ||
         (stack_phases_of(self, allocation) &
          (WO_STACK_IN_MODULE_SETUP | WO_STACK_IN_OPTIMIZER_SETUP)) != 0;
}

/* The code that made the first model has made another since an optimizer's step. */
static gboolean find_earlier_models(WoFindings *self)
{
  g_auto(WoAddressTable) setups = {0};
  WoMoment trained = 0;
  WoMoment replaced = 0;
  for (gsize i = 0; i < self->alive.len; i++) {
    WoExtent block = wo_findings_get_block(self, self->alive.data[i]);
    guint16 phases = stack_phases_of(self, self->alive.data[i]);
    if (phases & WO_STACK_IN_OPTIMIZER)
      trained = block.birth;
    if (!is_making_model(phases))
      continue;
    guint32 first = wo_address_table_get(&setups, block.stack);
    if (first == WO_NONE)
      wo_address_table_put(&setups, block.stack, block.birth);
    else if (first < trained && replaced < trained)
      replaced = block.birth;
  }
  return replaced > 0 &&
         add_if_large(self, WO_FINDING_EARLIER_MODELS, belongs_to_model, 0, replaced - 1);
}

static gboolean find_leak(WoFindings *self)
{
  if (!leak_matters(self))
    return FALSE;
  const WoLeakVector *leaks = &self->analysis->leaks;
  guint32 example = find_largest(self, &leaks->data[0].allocations);
  WoFinding finding = {classify_by_origin(self, example),
                       .site = wo_sites_get(self->analysis->facts.sites, leaks->data[0].site),
                       .is_of_weights = is_weight(self, example)};
  for (gsize i = 0; i < leaks->len; i++) {
    finding.bytes += leaks->data[i].bytes;
    finding.bytes_per_step += leaks->data[i].bytes_per_step;
  }
  wo_vector_push(&self->all, finding);
  return TRUE;
}

static gboolean is_spare_copy(const WoFindings *self, guint32 allocation)
{
  return is_loaded(self, allocation) &&
         (stack_phases_of(self, allocation) & WO_STACK_IN_MODULE_SETUP) == 0;
}

/* Weights that were read straight into a model are no copy, so it takes a model made apart. */
static gboolean find_loaded_checkpoint(WoFindings *self)
{
  gint64 made = 0;
  gint64 loaded = 0;
  for (gsize i = 0; i < self->alive.len; i++) {
    guint32 allocation = self->alive.data[i];
    gint64 size = wo_findings_get_block(self, allocation).size;
    if (is_spare_copy(self, allocation))
      loaded += size;
    else if (stack_phases_of(self, allocation) & WO_STACK_IN_MODULE_SETUP)
      made += size;
  }
  return self->analysis->holders.search == NULL && made >= loaded / 4 &&
         add_if_large(self, WO_FINDING_LOADED_CHECKPOINT, is_spare_copy, 0, WO_NEVER);
}

static gboolean is_exempt(const WoFindings *self, WoSiteId site)
{
  const WoLeakExemptionVector *exemptions = &self->analysis->leak_exemptions;
  for (gsize i = 0; i < exemptions->len; i++) {
    if (exemptions->data[i].site == site)
      return TRUE;
  }
  return FALSE;
}

/* Without steps, a list that grows for ever is only a line with very many live tensors. */
static gboolean find_pile(WoFindings *self)
{
  const WoFacts *facts = &self->analysis->facts;
  if (self->analysis->holders.search != NULL || get_cause(self) != WO_CAUSE_WORKING_SET)
    return FALSE;
  g_autoptr(WoGroups) sites = wo_query_sites_at(facts->sites, self->moment);
  const WoGroup *largest = sites->groups.data;
  if (sites->groups.len == 0 || largest->count < MIN_PILE || 2 * largest->bytes <= sites->total ||
      facts->roles[largest->example] < WO_ROLE_KEPT ||
      wo_findings_is_regrown(self, largest->example) || is_exempt(self, largest->key) ||
      wo_sites_get(facts->sites, largest->key)->kind != WO_SITE_LINE)
    return FALSE;
  WoRoleTotals roles = wo_query_roles_at(facts, self->moment);
  if (2 * (roles.bytes[WO_ROLE_KEPT] + roles.bytes[WO_ROLE_UNKNOWN]) <= sites->total)
    return FALSE;
  wo_vector_push(&self->all, (WoFinding){WO_FINDING_KEPT_TENSORS, largest->bytes,
                                         .site = wo_sites_get(facts->sites, largest->key)});
  return TRUE;
}

static gboolean is_saved_for_backward(const WoFindings *self, guint32 allocation)
{
  return wo_facts_is_saved_for_backward(&self->analysis->facts, allocation);
}

/* The step holds the activations of several passes, where those that fitted had one. */
static gboolean find_kept_graphs(WoFindings *self)
{
  const WoDevice *device = self->analysis->device;
  if (self->analysis->holders.search != NULL || self->fitting_peak == 0)
    return FALSE;
  g_auto(WoIndexVector) before = {0};
  wo_timeline_list_alive(&device->allocations, self->fitting_peak, self->fitting_peak, &before);
  gsize n_before = 0;
  gsize n_now = 0;
  for (gsize i = 0; i < before.len; i++)
    n_before += is_saved_for_backward(self, before.data[i]);
  for (gsize i = 0; i < self->alive.len; i++)
    n_now += is_saved_for_backward(self, self->alive.data[i]);
  return n_before >= MIN_PILE && n_now >= MIN_KEPT_PASSES * n_before &&
         add_if_large(self, WO_FINDING_KEPT_GRAPH, is_saved_for_backward, 0, WO_NEVER);
}

static gboolean is_from_evaluation(const WoFindings *self, guint32 allocation)
{
  return (stack_phases_of(self, allocation) & WO_STACK_IN_EVALUATION) != 0 &&
         self->analysis->facts.roles[allocation] != WO_ROLE_WORKSPACE;
}

/* An evaluation's outputs are still there when the job trains again. */
static gboolean find_left_from_evaluation(WoFindings *self)
{
  return self->analysis->holders.search == NULL && self->alive.len > 0 &&
         !is_from_evaluation(self, *wo_vector_last(&self->alive)) &&
         add_if_large(self, WO_FINDING_KEPT_TENSORS, is_from_evaluation, 0, WO_NEVER);
}

/* Python's collector frees many at once, on whichever line is running when it is due. */
static gboolean is_freed_on_many_lines(const WoFindings *self, WoStackId stack)
{
  const WoDevice *device = self->analysis->device;
  WoMoment last_step = *wo_vector_last(&self->analysis->facts.steps.starts);
  g_auto(WoAddressTable) lines = {0};
  gint64 previous = 0;
  for (gsize i = 0; i < device->allocations.extents.len; i++) {
    wo_prefetch_ahead(&device->allocations.extents.data[i]);
    WoExtent block = wo_findings_get_block(self, (guint32)i);
    if (block.stack != stack || block.release >= last_step || block.release == 0)
      continue;
    if (ABS((gint64)block.release - previous) <= MAX_EVENTS_BETWEEN_FREES)
      wo_address_table_put(&lines, wo_device_get_event(device, block.release - 1).stack, 0);
    previous = block.release;
  }
  return lines.count >= MIN_FREEING_LINES;
}

static const WoHolder *find_garbage_from(const WoFindings *self, WoStackId stack)
{
  const WoHolderRanking *ranking = &self->analysis->holders;
  for (gsize i = 0; i < ranking->holders.len; i++) {
    const WoHolder *holder = ranking->holders.data[i].holder;
    guint32 example = find_largest(self, &holder->allocations);
    if (holder->kind == WO_HOLDER_GARBAGE && example != WO_NONE &&
        wo_findings_get_block(self, example).stack == stack)
      return holder;
  }
  return NULL;
}

/* Tensors of many earlier steps pile up, and are let go of later by no line in particular. */
static gboolean find_sawtooth(WoFindings *self)
{
  const WoSteps *steps = &self->analysis->facts.steps;
  guint32 step = wo_steps_at(steps, self->moment);
  if (step == WO_NONE || step <= MIN_STEPS_OUTLIVED)
    return FALSE;
  g_auto(WoIndexVector) old = {0};
  gint64 bytes = 0;
  for (gsize i = 0; i < self->alive.len; i++) {
    WoExtent block = wo_findings_get_block(self, self->alive.data[i]);
    if (block.birth > steps->starts.data[1] && block.birth <= steps->starts.data[step - 1]) {
      wo_vector_push(&old, self->alive.data[i]);
      bytes += block.size;
    }
  }
  if (old.len < MIN_STEPS_OUTLIVED || bytes <= self->total / MISTAKE_DIVISOR)
    return FALSE;
  guint32 example = find_largest(self, &old);
  WoStackId stack = wo_findings_get_block(self, example).stack;
  const WoHolder *holder = find_garbage_from(self, stack);
  if (holder == NULL && !is_freed_on_many_lines(self, stack))
    return FALSE;
  wo_vector_push(&self->all, (WoFinding){WO_FINDING_GARBAGE, bytes, .holder = holder,
                                         .site = wo_findings_get_site(self, example)});
  return TRUE;
}

/* A model that trains in eval mode, as from_pretrained() leaves it, is called where it was before.
 */
static gboolean is_called_from_new_place(const WoFindings *self)
{
  const WoDevice *device = self->analysis->device;
  WoStackId stack = wo_device_get_event(device, self->oom->event).stack;
  guint32 n_earlier = wo_timeline_count_born(&device->allocations, self->step_start);
  for (guint32 i = 0; i < n_earlier; i++) {
    if (wo_findings_get_block(self, i).stack == stack)
      return FALSE;
  }
  return self->n_fitting_steps > 0;
}

/* Only a recording knows that grad mode was on, and what the optimizers train. */
static gboolean find_needless_graph(WoFindings *self)
{
  const WoDevice *device = self->analysis->device;
  const WoRecordingInfo *recording = &device->snapshot->recording;
  if (!device->has_facts)
    return FALSE;
  gboolean never_trains =
      recording->optimizer == 0 && !device->starts_mid_run && device->step_marks.len <= 1 &&
      !wo_device_has_backward_pass(device, self->analysis->facts.sites->stack_phases);
  gboolean failed_in_forward =
      self->oom != NULL &&
      wo_facts_of_event(&self->analysis->facts, self->oom->event).phase == WO_PHASE_FORWARD;
  gboolean is_aside =
      failed_in_forward && (recording->runs_untrained_model ||
                            (recording->runs_model_in_eval_mode && is_called_from_new_place(self)));
  return (never_trains || is_aside) &&
         add_if_large(self, WO_FINDING_NEEDLESS_GRAPH, is_saved_for_backward, 0, WO_NEVER);
}

/* A loop that feeds a model its own result, as a sampler does, chains all its calls in one graph,
 * which the running step holds. */
static gboolean find_chained_graph(WoFindings *self)
{
  const WoLeakVector *leaks = &self->analysis->leaks;
  return leaks->len > 0 && leaks->data[0].holder != NULL &&
         leaks->data[0].holder->kind == WO_HOLDER_STEP && find_needless_graph(self);
}

static gboolean find_gathered_evaluation(WoFindings *self)
{
  return add_if_large(self, WO_FINDING_GATHERED_EVALUATION, is_gathered_by_framework, 0, WO_NEVER);
}

void wo_findings_add_mistakes(WoFindings *self)
{
  /* The surest evidence first. */
  static const struct {
    gboolean (*find)(WoFindings *self);
    gboolean needs_oom;
  } rules[] = {
      {find_by_holder},         {find_retry, TRUE},         {find_earlier_models},
      {find_sawtooth},          {find_chained_graph},       {find_leak},
      {find_loaded_checkpoint}, {find_gathered_evaluation}, {find_left_from_evaluation, TRUE},
      {find_kept_graphs, TRUE}, {find_needless_graph},      {find_pile, TRUE},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(rules); i++) {
    if ((self->oom != NULL || !rules[i].needs_oom) && rules[i].find(self))
      return;
  }
}
