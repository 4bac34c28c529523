/* What grew and what shrank between two runs, site by site. */
#pragma once

#include "query/wo-query.h"

typedef enum {
  WO_SIDE_A,
  WO_SIDE_B,
  WO_N_SIDES,
} WoSide;

typedef struct {
  const WoSite *site;         /* B's, or A's if only A has it */
  WoSiteId sites[WO_N_SIDES]; /* WO_NONE in a run where it holds nothing */
  gint64 bytes[WO_N_SIDES];
  guint32 counts[WO_N_SIDES];
  gint64 change; /* B minus A */
} WoDiffRow;

typedef struct {
  const WoDevice *devices[WO_N_SIDES];
  WoMoment moments[WO_N_SIDES];
  gint64 totals[WO_N_SIDES];
  WO_VECTOR(WoDiffRow) rows; /* the largest change first, whatever its sign; unchanged ones last */
} WoDiff;

/* Compares the live requested bytes at a moment of each run, such as wo_device_peak_moment() or
 * wo_device_last_moment(). Both sets of sites must outlive the result. */
WoDiff *wo_diff_new(const WoSites *a, WoMoment moment_a, const WoSites *b, WoMoment moment_b);
void wo_diff_free(WoDiff *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoDiff, wo_diff_free)
