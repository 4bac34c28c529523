/* The holders of one search, in the order in which to act on them. */
#pragma once

#include "diagnose/wo-leak.h"
#include "infer/wo-facts.h"

/* In the order of the list. */
typedef enum {
  WO_HOLDER_RANK_GROWING,
  WO_HOLDER_RANK_MISTAKE, /* garbage, an exception, or a pile of views or graphs */
  WO_HOLDER_RANK_KEPT,    /* the job may or may not need it */
  WO_HOLDER_RANK_GROWING_BUT_SMALL,
  WO_HOLDER_RANK_RIGHTFUL,
  WO_HOLDER_RANK_SMALL,
  WO_HOLDER_RANK_OTHERS,
} WoHolderRank;

typedef struct {
  const WoHolder *holder;
  gint64 bytes_per_step; /* its part of the leaks, or 0 */
  WoHolderRank rank;
  guint32 cell; /* the number of the notebook's cell that made its largest block, or 0 */
} WoRankedHolder;

typedef struct {
  const WoHolderSearch *search; /* NULL where there is none */
  WO_VECTOR(WoRankedHolder) holders;
} WoHolderRanking;

/* The search that says most about how the job ended or what leaks, or NULL. */
const WoHolderSearch *wo_holder_search_choose(const WoDevice *device, const WoLeakVector *leaks);

/* `search` may be NULL. */
void wo_holder_ranking_init(WoHolderRanking *self, const WoFacts *facts,
                            const WoHolderSearch *search, const WoLeakVector *leaks);
void wo_holder_ranking_clear(WoHolderRanking *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoHolderRanking, wo_holder_ranking_clear)
