/* The holders of one search, in the order in which to act on them. */
#pragma once

#include "diagnose/wo-leak.h"

typedef struct {
  const WoHolder *holder;
  gint64 bytes_per_step; /* its part of the leaks, or 0 */
  /* It can be let go of, and grows or has a fair part of the memory. These come first. */
  gboolean is_suspect;
} WoRankedHolder;

typedef struct {
  const WoHolderSearch *search; /* NULL where there is none */
  WO_VECTOR(WoRankedHolder) holders;
} WoHolderRanking;

/* The search that says most about how the job ended or what leaks, or NULL. */
const WoHolderSearch *wo_holder_search_choose(const WoDevice *device, const WoLeakVector *leaks);

/* `search` may be NULL. */
void wo_holder_ranking_init(WoHolderRanking *self, const WoDevice *device,
                            const WoHolderSearch *search, const WoLeakVector *leaks);
void wo_holder_ranking_clear(WoHolderRanking *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoHolderRanking, wo_holder_ranking_clear)
