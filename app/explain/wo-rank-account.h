/* The words on what comparing ranks has found. Free each text with g_free(). */
#pragma once

#include "explain/wo-ranks.h"

char *wo_rank_finding_describe(const WoRanks *ranks, const WoRankFinding *finding);
/* What to change and where. */
char *wo_rank_finding_describe_change(const WoRanks *ranks, const WoRankFinding *finding);
/* A few words for a table, or "". Printable. */
char *wo_ranks_describe_note(const WoRanks *ranks, gsize index);

/* A rank's figures for a table, with a dash for what is not known. */
typedef struct {
  WoLabel rank;
  WoLabel step;
  WoLabel allocated;
  WoLabel reserved;
} WoRankCells;

/* A recording's last step, or the one that a snapshot is named for; else -1. */
gint64 wo_rank_get_step_reached(const WoRank *rank);
WoRankCells wo_rank_describe_cells(const WoRank *rank);

/* What follows a folder's headline. */
typedef struct {
  GPtrArray *reasons;     /* a paragraph for each finding */
  char *fix;              /* "Fix: ...", or NULL */
  GPtrArray *other_fixes; /* the next few */
} WoRankAnswer;

/* `own` are the fixes of the chosen rank's most urgent device, or NULL. */
WoRankAnswer *wo_rank_answer_new(const WoRanks *ranks, const WoFixes *own);
/* The same where those are not at hand. It replays the analysis's trace, which takes long. */
WoRankAnswer *wo_rank_answer_find(const WoRanks *ranks, const WoAnalysis *chosen,
                                  GCancellable *cancellable);
void wo_rank_answer_free(WoRankAnswer *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoRankAnswer, wo_rank_answer_free)
