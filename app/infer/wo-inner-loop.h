/* Tells a loop within a step from a loop that follows the steps. */
#pragma once

#include "infer/wo-steps.h"

/* `turns` holds the starts of a loop after the last of the whole `steps`. Micro-batches, a
 * sequence, a rollout or a validation are part of a step that the trace cuts short, if an earlier
 * step ran their loop for as long, or let go of what it piles up. */
gboolean wo_inner_loop_makes_the_tail(const WoSteps *steps, const WoDevice *device,
                                      const WoIndexVector *turns);
