#include "predict/wo-whatif.h"

#include "base/wo-sort.h"

/* Of equally good ones the earlier wins. */
static const char *const candidates[] = {
    "",
    "expandable_segments:True",
    "max_split_size_mb:512",
    "max_split_size_mb:256",
    "max_split_size_mb:128",
    "max_split_size_mb:64",
    "max_split_size_mb:32",
    "roundup_power2_divisions:8",
    "roundup_power2_divisions:4",
    "roundup_power2_divisions:2",
};

static gint64 find_largest_segment(const WoScript *script)
{
  gint64 largest = script->largest_request + 2 * WO_MIB;
  for (gsize i = 0; i < script->start_spans.len; i++) {
    const WoSpan *span = &script->start_spans.data[i].span;
    if (!span->is_expandable)
      largest = MAX(largest, span->size);
  }
  return largest;
}

GArray *wo_whatif_list_candidates(const WoWhatIf *self)
{
  GArray *confs = g_array_new(FALSE, FALSE, sizeof(WoAllocConf));
  gint64 largest_segment = find_largest_segment(self->script);
  for (gsize i = 0; i < G_N_ELEMENTS(candidates); i++) {
    WoAllocConf conf;
    wo_alloc_conf_parse(&conf, candidates[i], NULL);
    gboolean has_effect = conf.settings.max_split_size <= largest_segment;
    if (has_effect && !wo_alloc_conf_equal(&conf, &self->own.conf))
      g_array_append_val(confs, conf);
  }
  return confs;
}

static void run_trial(gpointer data, gpointer whatif)
{
  WoTrial *trial = data;
  *trial = wo_whatif_try(whatif, &trial->conf, NULL);
  wo_whatif_find_least_capacity(whatif, trial);
}

static int compare_results(const WoTrial *a, const WoTrial *b)
{
  if ((a->outcome.end == WO_NEVER) != (b->outcome.end == WO_NEVER))
    return a->outcome.end == WO_NEVER ? -1 : 1;
  return WO_COMPARE(a->outcome.n_failures, b->outcome.n_failures);
}

/* On a device that fills up, every setting reserves nearly all of it, so the capacity that a
 * setting needs tells more than its peak. */
static int compare_best_first(gconstpointer one, gconstpointer other, gpointer data)
{
  const WoWhatIf *self = data;
  const WoTrial *a = one;
  const WoTrial *b = other;
  int by_result = compare_results(a, b);
  int by_peak = WO_COMPARE(a->outcome.peak_reserved, b->outcome.peak_reserved);
  int by_need = WO_COMPARE((guint64)a->least_capacity, (guint64)b->least_capacity);
  gboolean fills_up = self->own.outcome.n_retries > 0 || !wo_outcome_fits(&self->own.outcome);
  if (by_result != 0)
    return by_result;
  if (fills_up)
    return by_need != 0 ? by_need : by_peak;
  return by_peak != 0 ? by_peak : by_need;
}

GArray *wo_whatif_rank(const WoWhatIf *self)
{
  g_autoptr(GArray) confs = wo_whatif_list_candidates(self);
  g_array_prepend_val(confs, self->own.conf);
  GArray *trials = g_array_new(FALSE, TRUE, sizeof(WoTrial));
  g_array_set_size(trials, confs->len);

  GThreadPool *workers =
      g_thread_pool_new(run_trial, (gpointer)self, (int)g_get_num_processors(), FALSE, NULL);
  for (guint i = 0; i < trials->len; i++) {
    WoTrial *trial = &g_array_index(trials, WoTrial, i);
    trial->conf = g_array_index(confs, WoAllocConf, i);
    g_thread_pool_push(workers, trial, NULL);
  }
  g_thread_pool_free(workers, FALSE, TRUE);
  g_array_sort_with_data(trials, compare_best_first, (gpointer)self);
  return trials;
}
