/* A folder's ranks with their warnings, and a headline on the one to look at. */
#pragma once

#include "diagnose/wo-rank-choice.h"
#include "explain/wo-warnings.h"

typedef struct {
  WoRankVector ranks; /* as wo_folder_read() leaves them */
  gsize n_readable;
  guint32 chosen;
  WoNotable notable;
  char *headline;
} WoRanks;

/* Blocks for long, and fails, as wo_folder_read() does. */
WoRanks *wo_ranks_scan(const char *folder, const WoLoadOptions *options, GError **error);
void wo_ranks_free(WoRanks *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoRanks, wo_ranks_free)

/* "Rank 3", or the file's name where the rank is unknown. Free with g_free(). */
char *wo_rank_label(const WoRank *self);
