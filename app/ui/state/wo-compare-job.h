/* Everything that the Compare page shows of one choice. It is worked out on a worker. */
#pragma once

#include "plot/wo-diff-plot.h"
#include "plot/wo-scene.h"
#include "read/code/wo-source-files.h"

typedef struct {
  /* The request, which holds references. */
  WoScene *scenes[WO_N_SIDES];
  WoMoment moments[WO_N_SIDES];
  WoAttributeId attribute;
  WoSourceFiles *sources; /* B's */
  gboolean has_group;
  WoDiffRow group; /* the chosen one, as a row of an earlier diff with the same groups */

  /* The result. */
  WoDiff *diff;
  GPtrArray *code;     /* each row's line of source, or NULL; itself NULL if no row has one */
  WoIndexVector slots; /* each row's colour in B's plots, or WO_NONE */
  guint32 row;         /* of the chosen group, or WO_NONE */
  WoDiffPlot *plot;
  WoIndexVector blocks; /* that row's, in B's scene */
} WoCompareJob;

void wo_compare_job_run(WoCompareJob *self);
void wo_compare_job_clear(WoCompareJob *self);

/* These look only at the requests. */
gboolean wo_compare_job_has_same_groups(const WoCompareJob *self, const WoCompareJob *other);
gboolean wo_compare_job_has_same_rows(const WoCompareJob *self, const WoCompareJob *other);
