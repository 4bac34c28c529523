#include "predict/wo-remedy-ranking.h"

#include "base/wo-sort.h"
#include "predict/wo-checkpointing.h"

/* A remedy must lower the peak by one part in so many, or let a larger batch fit by as much. */
#define SAVING_DIVISOR 50

gint64 wo_forecaster_find_largest_batch(const WoForecaster *self, const WoJobChanges *changes)
{
  if (wo_scaling_get_recorded(&self->scaling).batch == 0 ||
      self->whatif->capacity.source == WO_CAPACITY_UNLIMITED ||
      self->completion == WO_STEP_INCOMPLETE || wo_forecaster_keeps_leaking(self, changes))
    return -1;
  return wo_forecaster_find_largest(self, changes, WO_KNOB_BATCH);
}

static void run_remedy(gpointer data, gpointer forecaster)
{
  WoRemedy *remedy = data;
  remedy->forecast = wo_forecaster_run(forecaster, &remedy->changes, NULL);
  if (remedy->forecast.without_effect == 0)
    remedy->largest_batch = wo_forecaster_find_largest_batch(forecaster, &remedy->changes);
}

/* A backward pass then has a loss for each chunk. */
gboolean wo_edited_trace_has_chunked_loss(const WoEditedTrace *trace)
{
  guint count = 0;
  WO_FOR_EACH_BLOCK (block, trace) {
    WoStringId node = wo_edited_trace_context_of(trace, block)->autograd_node;
    count += g_str_has_prefix(wo_edited_trace_text(trace, node), "LogSoftmax");
    if (count > 2)
      return TRUE;
    count *= block->phase == WO_PHASE_BACKWARD;
  }
  return FALSE;
}

static void list_candidates(WoRemedyRanking *self, const WoForecaster *forecaster,
                            const char *holder)
{
  const WoRemedy all[] = {
      {WO_CHANGE_DROP, {.drop = holder}},
      {WO_CHANGE_NO_GRAD,
       {.has_no_grad = !wo_edited_trace_has_phase(&forecaster->trace, WO_PHASE_BACKWARD)}},
      {WO_CHANGE_SDPA, {.uses_sdpa = TRUE}},
      {WO_CHANGE_OPTIMIZER, {.optimizer = WO_OPTIMIZER_NO_FOREACH}},
      {WO_CHANGE_CHECKPOINT, {.checkpoint = self->layers}},
      {WO_CHANGE_LOSS_CHUNKS,
       {.n_loss_chunks =
            wo_edited_trace_has_chunked_loss(&forecaster->trace) ? 0 : WO_USUAL_LOSS_CHUNKS}},
      {WO_CHANGE_AUTOCAST, {.uses_autocast = TRUE}},
      {WO_CHANGE_BF16, {.uses_bf16 = TRUE}},
      {WO_CHANGE_OPTIMIZER, {.optimizer = WO_OPTIMIZER_8BIT}},
      {WO_CHANGE_OPTIMIZER, {.optimizer = WO_OPTIMIZER_ADAFACTOR}},
      {WO_CHANGE_OPTIMIZER, {.optimizer = WO_OPTIMIZER_SGD}},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(all); i++) {
    if (wo_job_changes_have(&all[i].changes, all[i].kind))
      wo_vector_push(&self->remedies, all[i]);
  }
}

static gboolean helps(const WoRemedy *self, const WoRemedy *before)
{
  gint64 peak = before->forecast.peak_allocated;
  gint64 batch = before->largest_batch;
  return self->forecast.without_effect == 0 &&
         (self->forecast.peak_allocated <= peak - peak / SAVING_DIVISOR ||
          (batch >= 0 && self->largest_batch > batch + batch / SAVING_DIVISOR &&
           self->forecast.peak_allocated <= peak));
}

static int compare_best_first(gconstpointer a, gconstpointer b, gpointer unused)
{
  const WoForecast *first = &((const WoRemedy *)a)->forecast;
  const WoForecast *second = &((const WoRemedy *)b)->forecast;
  if ((first->fit == WO_FIT_YES) != (second->fit == WO_FIT_YES))
    return first->fit == WO_FIT_YES ? -1 : 1;
  return WO_COMPARE(first->peak_allocated, second->peak_allocated);
}

WoRemedyRanking *wo_remedy_ranking_new(const WoForecaster *forecaster, const char *holder)
{
  WoRemedyRanking *self = g_new0(WoRemedyRanking, 1);
  self->as_recorded.kind = WO_N_CHANGES;
  self->layers = wo_checkpointing_suggest(&forecaster->trace);
  list_candidates(self, forecaster, holder);

  GThreadPool *workers =
      g_thread_pool_new(run_remedy, (gpointer)forecaster, (int)g_get_num_processors(), FALSE, NULL);
  g_thread_pool_push(workers, &self->as_recorded, NULL);
  for (gsize i = 0; i < self->remedies.len; i++)
    g_thread_pool_push(workers, &self->remedies.data[i], NULL);
  g_thread_pool_free(workers, FALSE, TRUE);

  gsize n_kept = 0;
  for (gsize i = 0; i < self->remedies.len; i++) {
    if (helps(&self->remedies.data[i], &self->as_recorded))
      self->remedies.data[n_kept++] = self->remedies.data[i];
  }
  self->remedies.len = n_kept;
  g_qsort_with_data(self->remedies.data, (int)n_kept, sizeof(WoRemedy), compare_best_first, NULL);
  return self;
}

void wo_remedy_ranking_free(WoRemedyRanking *self)
{
  wo_vector_clear(&self->remedies);
  g_free(self->layers);
  g_free(self);
}
