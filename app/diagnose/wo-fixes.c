#include "diagnose/wo-fixes.h"

#include "base/wo-sort.h"
#include "diagnose/wo-mistakes.h"
#include "model/wo-snapshot.h"
#include "predict/wo-checkpointing.h"
#include "predict/wo-remedy-ranking.h"

/* A change that does not end an OOM must lower the peak by one part in so many. */
#define SAVING_DIVISOR 10
/* Only an OOM that no mistake explains is worth the replay of a longer trace. */
#define MAX_USUAL_EVENTS 2000000
#define MAX_COMBINED 3
#define NEAR_MISS_DIVISOR 20
#define MARGIN_DIVISOR 20
#define LEFT_OVER_DIVISOR 5

const char *wo_fix_name(WoFixId id)
{
  static const char *const names[WO_N_FIXES] = {
      [WO_FIX_RELEASE_HOLDER] = "release_holder",
      [WO_FIX_COLLECT_GARBAGE] = "collect_garbage",
      [WO_FIX_CLONE_VIEW] = "clone_view",
      [WO_FIX_RETRY_OUTSIDE_EXCEPT] = "retry_outside_except",
      [WO_FIX_LOAD_TO_CPU] = "load_to_cpu",
      [WO_FIX_NO_GRAD] = "no_grad",
      [WO_FIX_OFFLOAD_EVALUATION] = "offload_evaluation",
      [WO_FIX_FREE_DEVICE] = "free_device",
      [WO_FIX_EMPTY_CACHE_FIRST] = "empty_cache_first",
      [WO_FIX_SHARE_GRAPH_POOL] = "share_graph_pool",
      [WO_FIX_REUSE_STREAM] = "reuse_stream",
      [WO_FIX_SYNCHRONIZE_SOONER] = "synchronize_sooner",
      [WO_FIX_ALLOCATOR_SETTING] = "allocator_setting",
      [WO_FIX_CAP_INPUT_LENGTH] = "cap_input_length",
      [WO_FIX_BALANCE_DEVICES] = "balance_devices",
      [WO_FIX_EFFICIENT_ATTENTION] = "efficient_attention",
      [WO_FIX_OPTIMIZER_FOREACH_OFF] = "optimizer_foreach_off",
      [WO_FIX_CHUNK_LOSS] = "chunk_loss",
      [WO_FIX_LIMIT_KV_CACHE] = "limit_kv_cache",
      [WO_FIX_CHECKPOINTING] = "checkpointing",
      [WO_FIX_SMALLER_BATCH] = "smaller_batch",
      [WO_FIX_MIXED_PRECISION] = "mixed_precision",
      [WO_FIX_SMALLER_OPTIMIZER] = "smaller_optimizer",
      [WO_FIX_SMALLER_WEIGHTS] = "smaller_weights",
  };
  return names[id];
}

static const WoFixId fix_of_finding[WO_N_FINDINGS] = {
    [WO_FINDING_RETRY_IN_EXCEPT] = WO_FIX_RETRY_OUTSIDE_EXCEPT,
    [WO_FINDING_GARBAGE] = WO_FIX_COLLECT_GARBAGE,
    [WO_FINDING_EARLIER_MODELS] = WO_FIX_COLLECT_GARBAGE,
    [WO_FINDING_STORED_EXCEPTIONS] = WO_FIX_RELEASE_HOLDER,
    [WO_FINDING_VIEWS] = WO_FIX_CLONE_VIEW,
    [WO_FINDING_KEPT_GRAPH] = WO_FIX_RELEASE_HOLDER,
    [WO_FINDING_LOADED_CHECKPOINT] = WO_FIX_LOAD_TO_CPU,
    [WO_FINDING_GATHERED_EVALUATION] = WO_FIX_OFFLOAD_EVALUATION,
    [WO_FINDING_KEPT_TENSORS] = WO_FIX_RELEASE_HOLDER,
    [WO_FINDING_NEEDLESS_GRAPH] = WO_FIX_NO_GRAD,
    [WO_FINDING_OUTSIDE_GROWS] = WO_FIX_FREE_DEVICE,
    [WO_FINDING_OUTSIDE_HOLDS] = WO_FIX_FREE_DEVICE,
    [WO_FINDING_IDLE_CACHE] = WO_FIX_EMPTY_CACHE_FIRST,
    [WO_FINDING_GRAPH_POOLS] = WO_FIX_SHARE_GRAPH_POOL,
    [WO_FINDING_STRANDED_ON_STREAMS] = WO_FIX_REUSE_STREAM,
    [WO_FINDING_PENDING_FREES] = WO_FIX_SYNCHRONIZE_SOONER,
    [WO_FINDING_FRAGMENTATION] = WO_FIX_ALLOCATOR_SETTING,
    [WO_FINDING_LARGER_INPUT] = WO_FIX_CAP_INPUT_LENGTH,
    [WO_FINDING_UNEVEN_DEVICES] = WO_FIX_BALANCE_DEVICES,
    [WO_FINDING_ATTENTION_SCORES] = WO_FIX_EFFICIENT_ATTENTION,
    [WO_FINDING_OPTIMIZER_TEMPORARIES] = WO_FIX_OPTIMIZER_FOREACH_OFF,
    [WO_FINDING_LOGITS] = WO_FIX_CHUNK_LOSS,
    [WO_FINDING_KV_CACHE] = WO_FIX_LIMIT_KV_CACHE,
    [WO_FINDING_ACTIVATIONS] = WO_FIX_CHECKPOINTING,
    [WO_FINDING_OPTIMIZER_STATE] = WO_FIX_SMALLER_OPTIMIZER,
    [WO_FINDING_WEIGHTS] = WO_FIX_SMALLER_WEIGHTS,
    [WO_FINDING_LARGE_REQUEST] = WO_FIX_SMALLER_BATCH,
    [WO_FINDING_LARGE_VARIABLE] = WO_FIX_RELEASE_HOLDER,
    [WO_FINDING_PREVIOUS_MODEL] = WO_FIX_RELEASE_HOLDER,
};

typedef struct {
  WoFixes *fixes;
  const WoFindings *findings;
  const WoDevice *device;
  const WoForecaster *forecaster; /* or NULL */
  WoForecast as_recorded;
} Search;

static WoFix make_unpredicted(WoFixId id, const WoFinding *finding)
{
  return (WoFix){id, finding, .saving = -1, .peak = -1, .fit = WO_FIT_UNKNOWN, .is_estimate = TRUE};
}

/* Nothing tells how many tokens a job that was generating had still to make. */
static gboolean knows_whole_step(const Search *self)
{
  const WoFinding *cache = wo_findings_get(self->findings, WO_FINDING_KV_CACHE);
  gboolean was_generating = self->findings->oom != NULL && cache != NULL && cache->is_lengthening &&
                            !wo_finding_is_mistake(self->findings->all.data);
  return self->forecaster != NULL && self->forecaster->completion != WO_STEP_INCOMPLETE &&
         !was_generating;
}

/* Returns FALSE, and leaves the fix as it is, if the trace gives its changes nothing to act on. */
static gboolean predict(const Search *self, WoFix *fix)
{
  if (self->forecaster == NULL)
    return FALSE;
  WoForecast forecast = wo_forecaster_run(self->forecaster, &fix->changes, NULL);
  if (forecast.without_effect != 0)
    return FALSE;
  gboolean is_whole = knows_whole_step(self);
  fix->saving = MAX(self->as_recorded.peak_allocated - forecast.peak_allocated, 0);
  fix->peak = is_whole ? forecast.peak_allocated : -1;
  fix->fit = self->fixes->capacity > 0 ? forecast.fit : WO_FIT_UNKNOWN;
  /* Only a trade-off leaves the leak as it is. */
  if (fix->fit == WO_FIT_FOR_NOW)
    fix->fit = fix->id < WO_FIX_ALLOCATOR_SETTING ? WO_FIT_YES : WO_FIT_NO;
  if (fix->fit == WO_FIT_YES && !is_whole)
    fix->fit = WO_FIT_UNKNOWN;
  fix->is_estimate = forecast.is_estimate || !is_whole;
  return TRUE;
}

/* Bugs, and what lies outside the job's tensors */

/* Tensors that are joined into one need its copy for a moment, and that is what failed. */
static gint64 measure_copy(const Search *self, const WoFinding *finding)
{
  const WoOom *oom = self->findings->oom;
  if (finding->site == NULL || oom->request < finding->bytes / 2)
    return 0;
  WoSubject request = wo_facts_of_event(&self->findings->analysis->facts, oom->event);
  return wo_sites_get(request.facts->sites, request.site) == finding->site ? oom->request : 0;
}

/* The most in use before an evaluation's first block. */
static gint64 measure_training_peak(const Search *self)
{
  const WoTimeline *blocks = &self->device->allocations;
  for (gsize i = 0; i < blocks->extents.len; i++) {
    if (self->findings->analysis->facts.phases[i] == WO_PHASE_EVALUATION)
      return wo_series_extremes(&self->device->allocated, 0, wo_timeline_get(blocks, i).birth).high;
  }
  return 0;
}

/* Takes what a mistake holds off the step's peak. A graph would have grown further in that step. */
static WoFix estimate_from_bytes(const Search *self, const WoFinding *finding)
{
  WoFix fix = make_unpredicted(fix_of_finding[finding->kind], finding);
  fix.saving = finding->bytes;
  gboolean lasts = wo_finding_is_mistake(finding) ? finding->kind != WO_FINDING_NEEDLESS_GRAPH
                                                  : finding->kind == WO_FINDING_PREVIOUS_MODEL;
  if (self->forecaster == NULL || self->forecaster->completion == WO_STEP_INCOMPLETE || !lasts)
    return fix;
  fix.peak = MAX(self->as_recorded.peak_allocated - finding->bytes, 0);
  if (finding->kind == WO_FINDING_GATHERED_EVALUATION && self->findings->oom != NULL) {
    fix.peak = MAX(fix.peak - measure_copy(self, finding), measure_training_peak(self));
    fix.saving = MAX(self->as_recorded.peak_allocated - fix.peak, 0);
  }
  gint64 capacity = self->fixes->capacity;
  if (fix.peak < capacity - capacity / SAVING_DIVISOR)
    fix.fit = WO_FIT_YES;
  return fix;
}

/* Dropping a holder does little in a replay where others share its blocks, or copy them. */
static void add_direct_fix(const Search *self, const WoFinding *finding)
{
  WoFix fix = make_unpredicted(fix_of_finding[finding->kind], finding);
  const WoHolder *holder = finding->holder;
  /* A replay would leave a holder its latest block, as if the next step were to replace it. */
  if (holder != NULL && holder->path != 0 &&
      !wo_findings_is_from_earlier_cell(self->findings, holder))
    fix.changes.drop = wo_symbols_text(self->device->symbols, holder->path);
  /* That remedy takes the graph from the whole job. */
  gboolean trains = self->device->snapshot->recording.optimizer != 0;
  fix.changes.has_no_grad = fix.id == WO_FIX_NO_GRAD && !trains;
  if (!wo_job_changes_edit_trace(&fix.changes) || !predict(self, &fix) ||
      fix.saving < finding->bytes / 2)
    fix = estimate_from_bytes(self, finding);
  wo_vector_push(&self->fixes->all, fix);
}

/* Trade-offs */

static const WoFinding *find_reason(const Search *self, WoFixId id)
{
  gboolean shrinks_activations = id == WO_FIX_SMALLER_BATCH || id == WO_FIX_MIXED_PRECISION;
  for (gsize i = 0; i < self->findings->all.len; i++) {
    WoFixId own = fix_of_finding[self->findings->all.data[i].kind];
    if (own == (shrinks_activations ? WO_FIX_CHECKPOINTING : id))
      return &self->findings->all.data[i];
  }
  return NULL;
}

static gboolean is_worth_it(const Search *self, const WoFix *fix)
{
  return (self->findings->oom != NULL && fix->fit == WO_FIT_YES) ||
         fix->saving >= self->as_recorded.peak_allocated / SAVING_DIVISOR;
}

/* Returns FALSE if the trace gives the changes nothing to act on. */
static gboolean add_predicted(const Search *self, WoFixId id, WoJobChanges changes)
{
  WoFix fix = make_unpredicted(id, find_reason(self, id));
  fix.changes = changes;
  if (!wo_job_changes_edit_trace(&changes) || !predict(self, &fix))
    return FALSE;
  if (is_worth_it(self, &fix))
    wo_vector_push(&self->fixes->all, fix);
  return TRUE;
}

/* A recording shows whether a change applies. A snapshot has only its findings to go by. */
static void add_trade_off(const Search *self, WoFixId id, WoJobChanges changes)
{
  const WoFinding *reason = find_reason(self, id);
  if (add_predicted(self, id, changes) || reason == NULL)
    return;
  gboolean needs_no_shapes = id == WO_FIX_LIMIT_KV_CACHE || id == WO_FIX_BALANCE_DEVICES ||
                             (id == WO_FIX_SMALLER_BATCH && self->fixes->recorded_batch == 0);
  /* An OOM before any backward pass or optimizer's step leaves their remedies no trace to edit. */
  gboolean is_cut_short =
      self->forecaster == NULL || (self->forecaster->completion == WO_STEP_INCOMPLETE &&
                                   id != WO_FIX_SMALLER_BATCH && id != WO_FIX_SMALLER_WEIGHTS);
  if (!self->device->has_facts || needs_no_shapes || is_cut_short)
    wo_vector_push(&self->fixes->all, make_unpredicted(id, reason));
}

/* The largest of the model's calls before the one that failed. */
static WoJobChanges cap_input(const Search *self)
{
  if (self->forecaster == NULL)
    return (WoJobChanges){0};
  const WoScaling *scaling = &self->forecaster->scaling;
  WoInputSize failed = wo_scaling_get_recorded(scaling);
  WoInputSize most = {0};
  for (guint32 i = 0; i < scaling->calls.len; i++) {
    if (scaling->calls.data[i].moment >= self->findings->step_start)
      break;
    most.batch = MAX(most.batch, scaling->calls.data[i].size.batch);
    most.length = MAX(most.length, scaling->calls.data[i].size.length);
  }
  return (WoJobChanges){.batch = most.batch < failed.batch ? most.batch : 0,
                        .length = most.length < failed.length ? most.length : 0};
}

/* Without the inputs' shapes, the steps that fitted show what smaller ones need. */
static void add_input_cap(const Search *self)
{
  WoFix fix = make_unpredicted(WO_FIX_CAP_INPUT_LENGTH, find_reason(self, WO_FIX_CAP_INPUT_LENGTH));
  if (fix.finding == NULL)
    return;
  fix.changes = cap_input(self);
  if (!wo_job_changes_edit_trace(&fix.changes) || !predict(self, &fix) ||
      fix.saving < fix.finding->bytes / 2) {
    fix = make_unpredicted(fix.id, fix.finding);
    fix.peak = wo_series_at(&self->device->allocated, self->findings->fitting_peak);
    fix.saving = MAX(self->as_recorded.peak_allocated, self->findings->total) - fix.peak;
    fix.fit = self->fixes->capacity > 0 ? WO_FIT_YES : WO_FIT_UNKNOWN;
  }
  if (fix.saving > 0)
    wo_vector_push(&self->fixes->all, fix);
}

/* Beside `bytes`, and with a margin for gaps that the replay does not foresee. */
static gint64 find_batch_with_room(const Search *self, gint64 bytes)
{
  WoJobChanges changes = {.set_aside = bytes + self->fixes->capacity / MARGIN_DIVISOR};
  return wo_forecaster_find_largest_batch(self->forecaster, &changes);
}

/* A little under the largest, since a completed step is an estimate. */
static WoJobChanges shrink_batch(const Search *self)
{
  gint64 recorded = self->fixes->recorded_batch;
  if (recorded <= 1)
    return (WoJobChanges){0};
  gint64 largest = self->findings->oom != NULL && knows_whole_step(self)
                       ? wo_forecaster_find_largest_batch(self->forecaster, &(WoJobChanges){0})
                       : -1;
  if (largest <= 0 || largest >= recorded)
    return (WoJobChanges){.batch = recorded / 2};
  gint64 gradients = self->device->snapshot->recording.trainable_bytes;
  if (gradients > 0)
    self->fixes->accumulating_batch = find_batch_with_room(self, gradients);
  /* A first step does not show the gaps that the optimizer's state leaves in later ones. */
  gint64 batch = self->forecaster->completion >= WO_STEP_FROM_MODEL
                     ? MAX(find_batch_with_room(self, 0), 1)
                     : largest - largest / MARGIN_DIVISOR;
  return (WoJobChanges){.batch = batch};
}

static gboolean builds_graph(const Search *self)
{
  const WoFindings *findings = self->findings;
  if (wo_findings_get(findings, WO_FINDING_NEEDLESS_GRAPH) != NULL)
    return FALSE;
  for (gsize i = 0; i < findings->alive.len; i++) {
    if (wo_facts_is_saved_for_backward(&findings->analysis->facts, findings->alive.data[i]))
      return TRUE;
  }
  return FALSE;
}

static void add_trade_offs(const Search *self)
{
  const WoFinding *request = wo_findings_get(self->findings, WO_FINDING_LARGE_REQUEST);
  if (request != NULL) {
    wo_vector_push(&self->fixes->all, make_unpredicted(WO_FIX_SMALLER_BATCH, request));
    return;
  }
  WoJobChanges smaller_batch = shrink_batch(self);
  gboolean has_cache = wo_findings_get(self->findings, WO_FINDING_KV_CACHE) != NULL;
  add_input_cap(self);
  add_trade_off(self, WO_FIX_BALANCE_DEVICES, (WoJobChanges){0});
  add_trade_off(self, WO_FIX_EFFICIENT_ATTENTION, (WoJobChanges){.uses_sdpa = TRUE});
  add_trade_off(self, WO_FIX_OPTIMIZER_FOREACH_OFF,
                (WoJobChanges){.optimizer = WO_OPTIMIZER_NO_FOREACH});
  if (self->forecaster == NULL || !wo_edited_trace_has_chunked_loss(&self->forecaster->trace))
    add_trade_off(self, WO_FIX_CHUNK_LOSS, (WoJobChanges){.n_loss_chunks = WO_USUAL_LOSS_CHUNKS});
  if (builds_graph(self) && (self->fixes->layers != NULL || !self->device->has_facts))
    add_trade_off(self, WO_FIX_CHECKPOINTING, (WoJobChanges){.checkpoint = self->fixes->layers});
  /* A batch that has grown is capped already. */
  if (self->fixes->recorded_length > 0 || find_reason(self, WO_FIX_CAP_INPUT_LENGTH) == NULL ||
      self->fixes->recorded_batch == 0)
    add_trade_off(self, has_cache ? WO_FIX_LIMIT_KV_CACHE : WO_FIX_SMALLER_BATCH, smaller_batch);
  /* A snapshot does not show whether it is on already. */
  if (self->device->has_facts && builds_graph(self))
    add_predicted(self, WO_FIX_MIXED_PRECISION, (WoJobChanges){.uses_autocast = TRUE});
  add_trade_off(self, WO_FIX_SMALLER_OPTIMIZER,
                (WoJobChanges){.optimizer = WO_OPTIMIZER_ADAFACTOR});
  add_trade_off(self, WO_FIX_SMALLER_WEIGHTS, (WoJobChanges){.uses_bf16 = TRUE});
}

/* The allocator's settings */

static gboolean try_setting(const Search *self, const WoAllocConf *conf, WoFix *fix)
{
  self->fixes->conf = *conf;
  fix->changes.conf = &self->fixes->conf;
  return predict(self, fix) && fix->fit == WO_FIT_YES;
}

/* A snapshot's completed step is too rough to rule out a setting that gets past the request. */
static gboolean try_near_miss(const Search *self, const WoAllocConf *conf, WoFix *fix)
{
  const WoWhatIf *whatif = self->forecaster->whatif;
  WoTrial trial = wo_whatif_try(whatif, conf, NULL);
  try_setting(self, conf, fix);
  if (!wo_whatif_helps(whatif, &trial) || (fix->fit == WO_FIT_NO && self->device->has_facts))
    return FALSE;
  fix->fit = WO_FIT_UNKNOWN;
  return TRUE;
}

static gboolean find_setting(const Search *self, WoFix *fix)
{
  const WoRecommendation *recommendation = self->fixes->recommendation;
  gint64 capacity = self->fixes->capacity;
  gint64 peak = self->as_recorded.peak_allocated;
  g_autoptr(GArray) confs = wo_whatif_list_candidates(self->forecaster->whatif);
  if (recommendation != NULL)
    g_array_prepend_val(confs, recommendation->conf);
  gboolean is_whole = knows_whole_step(self);
  for (guint i = 0; is_whole && peak <= capacity && i < confs->len; i++) {
    if (try_setting(self, &g_array_index(confs, WoAllocConf, i), fix))
      return TRUE;
  }
  gboolean is_near = peak <= capacity + capacity / NEAR_MISS_DIVISOR;
  return confs->len > 0 && is_near && (is_whole || recommendation != NULL) &&
         try_near_miss(self, &g_array_index(confs, WoAllocConf, 0), fix);
}

/* A setting moves no tensor, so its saving is in the memory that the step needs. */
static void add_rescuing_setting(const Search *self)
{
  WoFix fix =
      make_unpredicted(WO_FIX_ALLOCATOR_SETTING, find_reason(self, WO_FIX_ALLOCATOR_SETTING));
  gboolean fails_in_replay = self->as_recorded.fit == WO_FIT_NO;
  if (!fails_in_replay || !find_setting(self, &fix))
    return;
  gint64 need = wo_forecaster_find_need(self->forecaster, &(WoJobChanges){0});
  fix.saving = MAX(need - wo_forecaster_find_need(self->forecaster, &fix.changes), 0);
  wo_vector_push(&self->fixes->all, fix);
}

static void add_setting(const Search *self)
{
  const WoRecommendation *recommendation = self->fixes->recommendation;
  if (self->findings->oom != NULL && self->forecaster != NULL) {
    add_rescuing_setting(self);
  } else if (recommendation != NULL && !recommendation->avoids_oom) {
    WoFix fix = make_unpredicted(WO_FIX_ALLOCATOR_SETTING, NULL);
    self->fixes->conf = recommendation->conf;
    fix.changes.conf = &self->fixes->conf;
    fix.saving = recommendation->saving;
    fix.is_estimate = recommendation->is_estimate;
    wo_vector_push(&self->fixes->all, fix);
  }
}

/* The order */

/* Where nothing is predicted, what a fix is aimed at stands for its saving. A change that costs no
 * accuracy and no time counts double, and a setting comes first after fragmentation. */
static gint64 weigh(const WoFix *fix)
{
  if (fix->id == WO_FIX_ALLOCATOR_SETTING && fix->finding != NULL)
    return G_MAXINT64;
  gint64 bytes = fix->saving >= 0 ? fix->saving : fix->finding->bytes;
  gboolean is_free = fix->id >= WO_FIX_ALLOCATOR_SETTING && fix->id <= WO_FIX_LIMIT_KV_CACHE;
  return is_free ? 2 * bytes : bytes;
}

/* Where the optimizer failed, both passes had fitted. */
static gboolean answers_request(const WoFix *fix)
{
  return fix->finding != NULL && fix->finding->has_failed_request;
}

/* A setting that misses a snapshot's rough step only narrowly costs nothing to try. */
static gboolean should_fit(const WoFix *fix)
{
  return fix->fit == WO_FIT_YES || (fix->id == WO_FIX_ALLOCATOR_SETTING && fix->peak >= 0);
}

/* At the cause, or at no cost. */
static gboolean is_aimed(const WoFix *fix)
{
  return fix->finding != NULL || fix->id == WO_FIX_ALLOCATOR_SETTING;
}

static int compare_best_first(gconstpointer a, gconstpointer b, gpointer findings)
{
  const WoFix *first = a;
  const WoFix *second = b;
  gboolean ran_out = ((const WoFindings *)findings)->oom != NULL;
  if (ran_out && should_fit(first) != should_fit(second))
    return should_fit(first) ? -1 : 1;
  if (!(ran_out && should_fit(first)) && (first->fit == WO_FIT_NO) != (second->fit == WO_FIT_NO))
    return first->fit == WO_FIT_NO ? 1 : -1;
  if (is_aimed(first) != is_aimed(second))
    return is_aimed(first) ? -1 : 1;
  if (ran_out && should_fit(first))
    return WO_COMPARE(first->id, second->id);
  if (answers_request(first) != answers_request(second))
    return answers_request(first) ? -1 : 1;
  return WO_COMPARE(weigh(second), weigh(first));
}

/* Adds to the first the one that then saves most, until the step fits. */
static void combine(const Search *self, WoFix *fixes, gsize count)
{
  WoFix best = fixes[0];
  for (guint n_parts = 1; n_parts < MAX_COMBINED && best.fit == WO_FIT_NO; n_parts++) {
    const WoFix before = best;
    for (gsize i = 1; i < count && best.fit != WO_FIT_YES; i++) {
      WoFix both = before;
      both.together_with |= 1U << fixes[i].id;
      wo_job_changes_add(&both.changes, &fixes[i].changes);
      gboolean is_second_optimizer = before.changes.optimizer != WO_OPTIMIZER_AS_RECORDED &&
                                     fixes[i].changes.optimizer != WO_OPTIMIZER_AS_RECORDED;
      if (fixes[i].saving > 0 && !is_second_optimizer && predict(self, &both) &&
          both.saving > best.saving)
        best = both;
    }
  }
  if (best.fit == WO_FIT_YES)
    fixes[0] = best;
}

/* A script is likely to need its variables, but a notebook keeps those of every experiment. */
static void add_variable(const Search *self, const WoFinding *variable, gsize first_trade_off)
{
  add_direct_fix(self, variable);
  WoFix *fixes = self->fixes->all.data;
  gsize last = self->fixes->all.len - 1;
  gboolean goes_first = wo_findings_is_from_earlier_cell(self->findings, variable->holder) &&
                        variable->bytes >= self->findings->total / LEFT_OVER_DIVISOR &&
                        fixes[first_trade_off].id != WO_FIX_ALLOCATOR_SETTING;
  for (gsize i = last; goes_first && i > first_trade_off; i--) {
    WoFix above = fixes[i - 1];
    fixes[i - 1] = fixes[i];
    fixes[i] = above;
  }
}

static void search(Search *self)
{
  WoFixes *fixes = self->fixes;
  for (gsize i = 0; i < self->findings->all.len; i++) {
    const WoFinding *finding = &self->findings->all.data[i];
    if (finding->kind < WO_FINDING_FRAGMENTATION)
      add_direct_fix(self, finding);
  }
  /* A trade-off would only put off what a bug or a neighbour brings about. */
  if (fixes->all.len > 0 && fixes->all.data[0].fit != WO_FIT_NO) {
    if (self->findings->oom == NULL)
      add_setting(self);
    return;
  }

  const WoFinding *previous = wo_findings_get(self->findings, WO_FINDING_PREVIOUS_MODEL);
  if (previous != NULL)
    add_direct_fix(self, previous);
  gsize first = fixes->all.len;
  add_setting(self);
  add_trade_offs(self);
  const WoFinding *variable = wo_findings_get(self->findings, WO_FINDING_LARGE_VARIABLE);
  gsize count = fixes->all.len - first;
  if (count > 0)
    g_qsort_with_data(fixes->all.data + first, (int)count, sizeof(WoFix), compare_best_first,
                      (gpointer)self->findings);
  if (count > 1 && first == 0 && self->findings->oom != NULL)
    combine(self, fixes->all.data, count);
  if (variable != NULL)
    add_variable(self, variable, first);
}

static gboolean is_worth_replays(const WoFindings *findings)
{
  const WoDevice *device = findings->analysis->device;
  if (!wo_whatif_can_replay(device) || findings->alive.len == 0)
    return FALSE;
  gboolean is_long = device->events.len > MAX_USUAL_EVENTS;
  if (findings->oom == NULL)
    return device->has_facts && !is_long;
  gboolean has_mistake = findings->all.len > 0 && wo_finding_is_mistake(findings->all.data);
  return findings->oom->request > 0 && !(is_long && has_mistake);
}

WoFixes *wo_fixes_new(const WoFindings *findings, GCancellable *cancellable)
{
  const WoAnalysis *analysis = findings->analysis;
  WoFixes *self = g_new0(WoFixes, 1);
  Search state = {self, findings, analysis->device};
  self->findings = findings;
  self->accumulating_batch = -1;
  gboolean predicts = is_worth_replays(findings);
  gboolean tries_settings = wo_recommendation_is_possible(analysis);
  g_autoptr(WoWhatIf) whatif =
      predicts || tries_settings ? wo_whatif_new(analysis->device, 0, cancellable) : NULL;
  self->recommendation = tries_settings ? wo_recommendation_find(analysis, whatif) : NULL;
  g_autoptr(WoForecaster) forecaster =
      predicts ? wo_analysis_make_forecaster(analysis, whatif) : NULL;
  if (forecaster != NULL) {
    state.forecaster = forecaster;
    state.as_recorded = wo_forecaster_run(forecaster, &(WoJobChanges){0}, NULL);
    self->capacity = whatif->capacity.source != WO_CAPACITY_UNLIMITED ? whatif->capacity.bytes : 0;
    self->recorded_batch = wo_scaling_get_recorded(&forecaster->scaling).batch;
    self->recorded_length = wo_scaling_get_recorded(&forecaster->scaling).length;
    self->layers = wo_checkpointing_suggest(&forecaster->trace);
  }
  search(&state);
  return self;
}

void wo_fixes_free(WoFixes *self)
{
  wo_vector_clear(&self->all);
  g_free(self->recommendation);
  g_free(self->layers);
  g_free(self);
}
