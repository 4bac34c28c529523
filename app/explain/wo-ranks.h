/* A folder's ranks with their warnings and summaries, what comparing them finds, and a headline on
 * the one to look at. It never changes once made, so any thread may read it. */
#pragma once

#include "diagnose/wo-rank-findings.h"
#include "explain/wo-warnings.h"

typedef struct {
  WoRankVector ranks; /* as wo_folder_read() leaves them */
  gsize n_readable;
  guint32 chosen;
  WoNotable notable;
  WoRankFindingVector findings;
  char *headline;
} WoRanks;

/* What to keep of each file. Either may be NULL. */
typedef struct {
  const WoFrameRules *rules;
  void (*add_curves)(WoRankSummary *summary, const WoAnalysis *analysis, const WoSteps *steps);
} WoRankRecipe;

/* These block for long, and fail, as wo_folder_read() does. `recipe` may be NULL. */
WoRanks *wo_ranks_scan(const char *folder, const WoRankRecipe *recipe, const WoLoadOptions *options,
                       GError **error);
/* The reader gets its snapshots in its own way, and passes each to wo_rank_examine(). */
WoRanks *wo_ranks_read(const char *const *paths, WoRankReader reader, const WoLoadOptions *options,
                       GError **error);
void wo_rank_examine(WoRank *self, const WoSnapshot *snapshot, const WoRankRecipe *recipe);

WoRanks *wo_ranks_ref(WoRanks *self);
void wo_ranks_unref(WoRanks *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoRanks, wo_ranks_unref)

gboolean wo_ranks_are_running(const WoRanks *self);
/* Whether the chosen rank differs by its own doing, and not by what others put on its GPU. */
gboolean wo_ranks_have_odd_one(const WoRanks *self);
/* The chosen rank's device to explain: the one that it died on, else its own. */
void wo_ranks_name_device(const WoRanks *self, WoDeviceKind *kind, int *index);
/* That device of the chosen rank's snapshot, or its default one if the file has changed. */
const WoDevice *wo_ranks_choose_device(const WoRanks *self, const WoSnapshot *snapshot,
                                       GError **error);
/* Of all files, ending with NULL. The array borrows them. */
GPtrArray *wo_ranks_list_paths(const WoRanks *self);

/* "Rank 3", or the file's name where the rank is unknown. Free with g_free(). */
char *wo_rank_label(const WoRank *self);
