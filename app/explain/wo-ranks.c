#include "explain/wo-ranks.h"

#include "explain/wo-sentences.h"

#include <glib/gi18n.h>

char *wo_rank_label(const WoRank *self)
{
  if (self->rank < 0)
    return g_strdup(self->name);
  return g_strdup_printf(_("Rank %s"), wo_format_count(self->rank).text);
}

gboolean wo_ranks_are_running(const WoRanks *self)
{
  for (gsize i = 0; i < self->n_readable; i++) {
    if (self->ranks.data[i].is_running)
      return TRUE;
  }
  return FALSE;
}

static gboolean is_about_taken_gpu(const WoRanks *self)
{
  return self->notable != WO_NOTABLE_OOM && self->findings.len > 0 &&
         wo_rank_finding_is_taken_gpu(&self->findings.data[0]);
}

gboolean wo_ranks_have_odd_one(const WoRanks *self)
{
  return self->notable != WO_NOTABLE_NONE && !is_about_taken_gpu(self);
}

void wo_ranks_name_device(const WoRanks *self, WoDeviceKind *kind, int *index)
{
  const WoRank *chosen = &self->ranks.data[self->chosen];
  *kind = chosen->died_of_oom ? chosen->device_kind : chosen->summary->device_kind;
  *index = chosen->died_of_oom ? chosen->device : chosen->summary->device;
}

const WoDevice *wo_ranks_choose_device(const WoRanks *self, const WoSnapshot *snapshot,
                                       GError **error)
{
  WoDeviceKind kind;
  int index;
  wo_ranks_name_device(self, &kind, &index);
  const WoDevice *device = wo_snapshot_find_device(snapshot, kind, index);
  return device != NULL ? device : wo_snapshot_choose_device(snapshot, NULL, error);
}

GPtrArray *wo_ranks_list_paths(const WoRanks *self)
{
  GPtrArray *paths = g_ptr_array_new_null_terminated(1, NULL, TRUE);
  for (gsize i = 0; i < self->ranks.len; i++)
    g_ptr_array_add(paths, self->ranks.data[i].path);
  return paths;
}

static gulong count_doubtful(const WoRanks *self)
{
  gulong count = self->ranks.len - self->n_readable;
  for (gsize i = 0; i < self->n_readable; i++)
    count += wo_warnings_find_hiding(self->ranks.data[i].warnings, WO_HIDES_OOM) != NULL;
  return count;
}

static char *tell_of_no_finding(const WoRanks *self)
{
  WoLabel peak = wo_format_bytes(self->ranks.data[0].figures.peak_allocated);
  gulong n_doubtful = count_doubtful(self);
  if (n_doubtful == 0)
    return g_strdup_printf(_("No rank ran out of memory or stands out; the highest peak is %s"),
                           peak.text);
  return g_strdup_printf(
      ngettext("%s file cannot tell whether its rank ran out of memory; the highest peak is %s",
               "%s files cannot tell whether their ranks ran out of memory; the highest peak is %s",
               n_doubtful),
      wo_format_count((gint64)n_doubtful).text, peak.text);
}

static char *tell_of_ooms(const WoRank *chosen, gulong n_others)
{
  g_autofree char *label = wo_rank_label(chosen);
  if (!chosen->died_of_oom)
    return g_strdup_printf(_("%s recovered from an OOM, and no rank shows a fatal one"), label);
  if (n_others == 0)
    return g_strdup_printf(_("%s ran out of memory"), label);
  return g_strdup_printf(ngettext("%s ran out of memory first; %s other snapshot has an OOM too",
                                  "%s ran out of memory first; %s other snapshots have an OOM too",
                                  n_others),
                         label, wo_format_count((gint64)n_others).text);
}

static char *tell_of_outlier(const WoRank *chosen, gint64 usual)
{
  g_autofree char *label = wo_rank_label(chosen);
  gint64 peak = chosen->figures.peak_allocated;
  return g_strdup_printf(_("%s stands out: its peak of %s is %s above the others' median of %s"),
                         label, wo_format_bytes(peak).text,
                         wo_format_share(peak - usual, usual).text, wo_format_bytes(usual).text);
}

static char *tell_of_leak(const WoRanks *self)
{
  const WoRank *chosen = &self->ranks.data[self->chosen];
  g_autofree char *label = wo_rank_label(chosen);
  WoLabel rate = wo_format_bytes(chosen->summary->leak_per_step);
  gulong n_others = 0;
  for (gsize i = 0; i < self->n_readable; i++)
    n_others += i != self->chosen && self->ranks.data[i].summary->leak.name != NULL;
  if (n_others == 0)
    return g_strdup_printf(_("%s leaks %s a step"), label, rate.text);
  return g_strdup_printf(ngettext("%s leaks %s a step; %s other snapshot has a leak too",
                                  "%s leaks %s a step; %s other snapshots have a leak too",
                                  n_others),
                         label, rate.text, wo_format_count((gint64)n_others).text);
}

static char *make_headline(const WoRanks *self, const WoRankChoice *choice)
{
  const WoRank *chosen = &self->ranks.data[self->chosen];
  const WoRankFinding *first = self->findings.data;
  if (is_about_taken_gpu(self))
    return g_strdup_printf(ngettext("Another rank has memory on rank %s's GPU",
                                    "Other ranks have memory on rank %s's GPU", first->others.len),
                           wo_format_count(self->ranks.data[first->rank].rank).text);
  switch (self->notable) {
  case WO_NOTABLE_OOM:
    return tell_of_ooms(chosen, choice->n_with_oom - 1);
  case WO_NOTABLE_OUTLIER:
    return tell_of_outlier(chosen, choice->usual_peak);
  case WO_NOTABLE_LEAK:
    return tell_of_leak(self);
  default:
    return tell_of_no_finding(self);
  }
}

/* Whoever tries a fix is likely to record into the same folder again. */
static char *add_later_run(const WoRanks *self, const char *headline)
{
  const WoRank *ranks = self->ranks.data;
  const WoRank *later = wo_rank_find_later_run(&ranks[self->chosen], ranks, self->n_readable);
  if (later == NULL)
    return g_strdup(headline);
  return g_strdup_printf(later->died_of_oom
                             ? _("%s in an earlier run; the latest, %s, ran out of memory")
                             : _("%s in an earlier run; the latest, %s, shows no fatal OOM"),
                         headline, later->name);
}

void wo_rank_examine(WoRank *self, const WoSnapshot *snapshot, const WoRankRecipe *recipe)
{
  wo_rank_take_figures(self, snapshot);
  self->warnings = wo_warnings_collect(snapshot);
  g_autoptr(WoAnalysis) analysis = wo_rank_analyse(self, snapshot, recipe->rules);
  self->summary = wo_rank_summary_new(self, analysis, recipe->rules);
  self->release_summary = (GDestroyNotify)wo_rank_summary_unref;
  if (analysis != NULL && recipe->add_curves != NULL) {
    WoSteps steps = wo_rank_number_steps(self, analysis);
    recipe->add_curves(self->summary, analysis, &steps);
  }
}

WoRanks *wo_ranks_read(const char *const *paths, WoRankReader reader, const WoLoadOptions *options,
                       GError **error)
{
  g_autoptr(WoRanks) self = g_atomic_rc_box_new0(WoRanks);
  self->n_readable = wo_folder_read(&self->ranks, paths, reader, options, error);
  if (self->n_readable == 0)
    return NULL;

  WoRankChoice choice = wo_rank_choose(self->ranks.data, self->n_readable);
  wo_rank_findings_find(&self->findings, self->ranks.data, self->n_readable, &choice);
  self->chosen = choice.index;
  self->notable = choice.notable;
  g_autofree char *headline = make_headline(self, &choice);
  self->headline = add_later_run(self, headline);
  return g_steal_pointer(&self);
}

static gboolean load_rank(WoRank *rank, const WoLoadOptions *options, gpointer recipe,
                          GError **error)
{
  g_autoptr(WoSnapshot) snapshot = wo_load_path(rank->path, options, error);
  if (snapshot != NULL)
    wo_rank_examine(rank, snapshot, recipe);
  return snapshot != NULL;
}

WoRanks *wo_ranks_scan(const char *folder, const WoRankRecipe *recipe, const WoLoadOptions *options,
                       GError **error)
{
  WoRankRecipe given = recipe != NULL ? *recipe : (WoRankRecipe){0};
  return wo_ranks_read((const char *[]){folder, NULL}, (WoRankReader){load_rank, &given}, options,
                       error);
}

WoRanks *wo_ranks_ref(WoRanks *self)
{
  return g_atomic_rc_box_acquire(self);
}

static void clear_ranks(gpointer data)
{
  WoRanks *self = data;
  wo_rank_findings_clear(&self->findings);
  wo_rank_vector_clear(&self->ranks);
  g_free(self->headline);
}

void wo_ranks_unref(WoRanks *self)
{
  g_atomic_rc_box_release_full(self, clear_ranks);
}
