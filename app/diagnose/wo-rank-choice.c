#include "diagnose/wo-rank-choice.h"

static gboolean failed_sooner(const WoRank *rank, const WoRank *than)
{
  return rank->died_of_oom != than->died_of_oom ? rank->died_of_oom : rank->oom_us < than->oom_us;
}

/* Whether one had ended before the other began, and its rank has been run again. */
static gboolean is_earlier_run(const WoRank *rank, const WoRank *than, const WoRank *ranks,
                               gsize count)
{
  return rank->end_us < than->start_us && wo_rank_find_later_run(rank, ranks, count) != NULL;
}

/* The median peak of the other files of the highest one's step and run, or 0 if there are none. */
static gint64 find_usual_peak(const WoRank *ranks, gsize count)
{
  g_auto(WoIndexVector) peers = {0};
  for (guint32 i = 1; i < count; i++) {
    if (ranks[i].step == ranks[0].step && !is_earlier_run(&ranks[i], ranks, ranks, count) &&
        !is_earlier_run(ranks, &ranks[i], ranks, count))
      wo_vector_push(&peers, i);
  }
  return peers.len > 0 ? ranks[peers.data[peers.len / 2]].figures.peak_allocated : 0;
}

WoRankChoice wo_rank_choose(const WoRank *ranks, gsize count)
{
  WoRankChoice choice = {0};
  for (guint32 i = 0; i < count; i++) {
    if (ranks[i].n_ooms == 0)
      continue;
    if (choice.n_with_oom++ == 0 || failed_sooner(&ranks[i], &ranks[choice.index]))
      choice.index = i;
    choice.notable = WO_NOTABLE_OOM;
  }
  if (choice.notable == WO_NOTABLE_OOM)
    return choice;

  gint64 usual = find_usual_peak(ranks, count);
  if (usual > 0 && (double)ranks[0].figures.peak_allocated >= WO_OUTLIER_RATIO * (double)usual)
    return (WoRankChoice){0, WO_NOTABLE_OUTLIER, .usual_peak = usual};
  return choice;
}
