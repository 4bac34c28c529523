/* How a device's run turned out, in one word and in one sentence. */
#pragma once

#include "diagnose/wo-analysis.h"
#include "explain/wo-warnings.h"

/* In rising order of urgency. */
typedef enum {
  WO_OUTCOME_FINE,
  WO_OUTCOME_RECOVERED, /* every OOM was caught */
  WO_OUTCOME_UNKNOWN,   /* the file may hide something, or the job failed otherwise */
  WO_OUTCOME_LEAK,
  WO_OUTCOME_OOM,
  WO_N_OUTCOMES,
} WoRunOutcome;

WoRunOutcome wo_run_outcome(const WoAnalysis *analysis);
/* `warnings` are the device's. Free with g_free(). */
char *wo_verdict_tell(const WoAnalysis *analysis, const GPtrArray *warnings);
const char *wo_verdict_too_few_steps(void);
