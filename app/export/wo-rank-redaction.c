#include "export/wo-rank-redaction.h"

#include "export/wo-excerpt.h"
#include "plot/wo-rank-plot.h"

#include <glib/gi18n.h>

typedef struct {
  const WoRanks *originals;
  const WoFrameRules *rules;
} Redaction;

static gsize find_original(const WoRanks *originals, const WoRank *rank)
{
  gsize index = 0;
  while (index + 1 < originals->ranks.len &&
         !g_str_equal(originals->ranks.data[index].path, rank->path))
    index++;
  return index;
}

static void rename_rank(WoRank *rank, gsize index)
{
  g_free(rank->name);
  rank->name = g_strdup_printf(_("file %s"), wo_format_count((gint64)index + 1).text);
}

static gboolean read_redacted(WoRank *rank, const WoLoadOptions *options, gpointer data,
                              GError **error)
{
  const Redaction *self = data;
  gsize index = find_original(self->originals, rank);
  rank->rank = self->originals->ranks.data[index].rank;
  rank->step = self->originals->ranks.data[index].step;
  g_autoptr(WoSnapshot) snapshot = wo_load_path(rank->path, options, error);
  if (snapshot == NULL || !wo_excerpt_require_memory(snapshot, error))
    return FALSE;
  g_autoptr(WoRedactor) redactor = wo_redactor_new(&snapshot->symbols, self->rules);
  g_autoptr(WoSnapshot) copy = wo_excerpt_new(snapshot, &(WoCut){0}, redactor);
  if (!wo_snapshot_finish(copy, error))
    return FALSE;

  /* Once redacted, its paths need no rules. */
  WoRankRecipe recipe = wo_rank_plot_recipe(NULL);
  wo_rank_examine(rank, copy, &recipe);
  rank->summary->host = wo_snapshot_hash_host(snapshot);
  rename_rank(rank, index);
  return TRUE;
}

WoRanks *wo_ranks_redact(const WoRanks *ranks, const WoFrameRules *rules, GCancellable *cancellable,
                         GError **error)
{
  g_autoptr(GPtrArray) paths = wo_ranks_list_paths(ranks);
  WoRankReader reader = {read_redacted, &(Redaction){ranks, rules}};
  WoRanks *redacted = wo_ranks_read((const char *const *)paths->pdata, reader,
                                    &(WoLoadOptions){cancellable}, error);
  if (redacted == NULL)
    return NULL;
  /* An error may quote the file. */
  for (gsize i = redacted->n_readable; i < redacted->ranks.len; i++) {
    WoRank *rank = &redacted->ranks.data[i];
    rename_rank(rank, find_original(ranks, rank));
    g_free(rank->error);
    rank->error = g_strdup(_("it is damaged or of another kind"));
  }
  return redacted;
}
