/* Finishes a stretch of a trace as the stretch before it went: a step, or a layer. */
#pragma once

#include "predict/wo-scaling.h"

typedef struct {
  WoPlace start; /* of the whole stretch */
  WoPlace end;
  WoPlace later_start; /* of the unfinished one, which runs to the trace's end */
  double growth;       /* of the blocks that are added */
} WoStretches;

/* Returns FALSE, and changes nothing, if the two are not alike. */
gboolean wo_repetition_finish(WoEditedTrace *trace, const WoScaling *scaling,
                              WoStretches stretches);
