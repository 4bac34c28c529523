/* Which of a folder's ranks to look at. */
#pragma once

#include "read/wo-folder.h"

#define WO_OUTLIER_RATIO 1.1

typedef enum {
  WO_NOTABLE_NONE,
  WO_NOTABLE_OOM,     /* it ran out, and before any other did */
  WO_NOTABLE_OUTLIER, /* its peak is well above the other ranks' at the same step */
  /* These two follow from the findings. */
  WO_NOTABLE_LEAK,
  WO_NOTABLE_STRAY_MEMORY,
} WoNotable;

typedef struct {
  guint32 index; /* the notable one, else the first */
  WoNotable notable;
  gulong n_with_oom;
  gint64 usual_peak; /* the others' median, for an outlier */
} WoRankChoice;

/* `ranks` are the readable ones, with the highest peak first. */
WoRankChoice wo_rank_choose(const WoRank *ranks, gsize count);
