/* Corrects the turns of a loop that was found inside a model. */
#pragma once

#include "infer/wo-loop-candidates.h"

/* `visits` holds the allocation that opens each turn. The layers of an nn.Sequential share one
 * stack, so a model that is called again and again on one input shows no loop but theirs. If the
 * turns repeat a pattern, this keeps only the visit that opens each round of it. */
void wo_turns_group(const WoBeats *beats, WoIndexVector *visits);
