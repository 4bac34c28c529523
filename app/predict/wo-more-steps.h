/* Carries a replay on past the steps that ran. In a nearly full card the allocator frees and takes
 * segments in each step, so a value can fit for four steps and fail in the fifth. */
#pragma once

#include "predict/wo-edited-trace.h"

/* Repeats the last whole step of `input`, which was made from `trace`. Changes nothing unless the
 * step before it made the same calls. */
void wo_more_steps_append(WoReplayInput *input, const WoEditedTrace *trace);
