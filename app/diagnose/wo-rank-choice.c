#include "diagnose/wo-rank-choice.h"

static gboolean failed_sooner(const WoRank *rank, const WoRank *than)
{
  return rank->died_of_oom != than->died_of_oom ? rank->died_of_oom : rank->oom_us < than->oom_us;
}

/* The median peak of the other files of the highest one's step, or 0 if there are none. */
static gint64 find_usual_peak(const WoRank *ranks, gsize count)
{
  g_auto(WoIndexVector) peers = {0};
  for (guint32 i = 1; i < count; i++) {
    if (ranks[i].step == ranks[0].step)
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
