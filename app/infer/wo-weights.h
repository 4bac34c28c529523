/* Tells a loop over a model's weights, which ends with them, from one that could go on for ever. */
#pragma once

#include "infer/wo-loop-candidates.h"

/* Whether the allocations are matrices and biases: a few sizes that recur, and lie far apart. */
gboolean wo_weights_have_these_sizes(const WoExtent *extents, const WoIndexVector *allocations);

/* Whether the loop runs no module, and either replaces older blocks one by one or goes through
 * tensors with the sizes of weights. */
gboolean wo_weights_make_the_loop(const WoBeats *beats, const WoBeat *beat);
