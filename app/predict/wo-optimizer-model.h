/* What an optimizer's step allocates, for the kinds that Whyoom has a model of. */
#pragma once

#include "predict/wo-edited-trace.h"

typedef enum {
  WO_OPTIMIZER_AS_RECORDED,
  WO_OPTIMIZER_SGD,
  WO_OPTIMIZER_ADAFACTOR,
  WO_OPTIMIZER_8BIT,
  WO_OPTIMIZER_NO_FOREACH, /* Adam, a parameter at a time */
  WO_OPTIMIZER_SGD_MOMENTUM,
  WO_OPTIMIZER_ADAM,
  WO_OPTIMIZER_FUSED_ADAM,
} WoOptimizer;

/* Reads the name of one that `--optimizer` takes. */
gboolean wo_optimizer_parse(const char *name, WoOptimizer *optimizer);
const char *wo_optimizer_name(WoOptimizer optimizer);
/* From a recording's description, such as "AdamW fused". Any unknown class counts as Adam. */
WoOptimizer wo_optimizer_of_description(const char *description);

/* Adds a step between `place` and half a moment later, for parameters that are like those blocks.
 * The trace is left untidy. */
void wo_optimizer_add_step(WoOptimizer optimizer, WoEditedTrace *trace, const GArray *gradients,
                           WoPlace place, gboolean makes_state);
