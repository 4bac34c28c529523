/* Finds a job's loop from its allocations alone, by choosing among the candidates. */
#pragma once

#include "infer/wo-loop-rejections.h"

typedef struct {
  WoIndexVector starts; /* the moment at which each iteration starts; none if there is no loop */
  WoLoopClue clue;
  guint rejections; /* a bit for each WoLoopRejection that a candidate met */
} WoLoop;

/* Looks at the allocations from `first` on. */
void wo_loop_find(WoLoop *self, const WoSites *sites, const guint8 *phases, guint32 first);
void wo_loop_clear(WoLoop *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoLoop, wo_loop_clear)
