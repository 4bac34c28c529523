#include "explain/wo-ranks.h"

#include "explain/wo-sentences.h"

#include <glib/gi18n.h>

char *wo_rank_label(const WoRank *self)
{
  if (self->rank < 0)
    return g_strdup(self->name);
  return g_strdup_printf(_("Rank %s"), wo_format_count(self->rank).text);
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

WoRanks *wo_ranks_scan(const char *folder, const WoLoadOptions *options, GError **error)
{
  g_autoptr(WoRanks) self = g_new0(WoRanks, 1);
  self->n_readable = wo_folder_read(&self->ranks, folder, options, wo_warnings_collect, error);
  if (self->n_readable == 0)
    return NULL;

  WoRankChoice choice = wo_rank_choose(self->ranks.data, self->n_readable);
  const WoRank *chosen = &self->ranks.data[choice.index];
  self->chosen = choice.index;
  self->notable = choice.notable;
  if (choice.notable == WO_NOTABLE_OOM)
    self->headline = tell_of_ooms(chosen, choice.n_with_oom - 1);
  else if (choice.notable == WO_NOTABLE_OUTLIER)
    self->headline = tell_of_outlier(chosen, choice.usual_peak);
  else
    self->headline = tell_of_no_finding(self);
  return g_steal_pointer(&self);
}

void wo_ranks_free(WoRanks *self)
{
  wo_rank_vector_clear(&self->ranks);
  g_free(self->headline);
  g_free(self);
}
