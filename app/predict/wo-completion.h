/* Carries a trace that ends in an OOM on to the end of the step that failed. */
#pragma once

#include "predict/wo-scaling.h"

typedef enum {
  WO_STEP_RECORDED,     /* the job did not fail */
  WO_STEP_FROM_EARLIER, /* the rest is that of the step before */
  WO_STEP_FROM_MODEL,   /* the rest follows from the layers, parameters and optimizer */
  WO_STEP_INCOMPLETE,   /* some of the rest is not known, so the job needs more */
} WoCompletion;

/* The trace's last block is the request that failed. */
WoCompletion wo_completion_run(WoEditedTrace *trace, const WoScaling *scaling);
