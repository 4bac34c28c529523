/* Reads a job's ranks again and again while some of them run. It follows those, and reads a
 * finished file only when it has changed. Any thread may use it. */
#pragma once

#include "explain/wo-ranks.h"

typedef struct WoRankFeed WoRankFeed;

/* Copies the paths, which are as for wo_folder_read(), and the recipe with its rules. */
WoRankFeed *wo_rank_feed_new(const char *const *paths, const WoRankRecipe *recipe);
WoRankFeed *wo_rank_feed_ref(WoRankFeed *self);
void wo_rank_feed_unref(WoRankFeed *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoRankFeed, wo_rank_feed_unref)

const WoFrameRules *wo_rank_feed_get_rules(const WoRankFeed *self);
/* Blocks, and fails, as wo_folder_read() does. */
WoRanks *wo_rank_feed_read(WoRankFeed *self, const WoLoadOptions *options, GError **error);
