/* The reasons for which a loop is not taken for the job's steps. */
#pragma once

#include "infer/wo-loop-candidates.h"

typedef enum {
  WO_REJECTION_ONLY_ALLOCATES,
  WO_REJECTION_MODEL_PASS,
  WO_REJECTION_REPLACES_WEIGHTS,
  WO_REJECTION_WEIGHT_SIZES,
  WO_REJECTION_BEFORE_MODEL,
  WO_REJECTION_INNER_LOOP, /* only wo_loop_is_inner() can tell */
  WO_N_REJECTIONS,
} WoLoopRejection;

/* Whether a rule rejects the candidate. If so, sets `rejection` to the first that does. */
gboolean wo_loop_is_rejected(const WoLoopCandidates *candidates, const WoLoopCandidate *candidate,
                             WoLoopRejection *rejection);
/* A stable name for programs: "only_allocates"... */
const char *wo_loop_rejection_name(WoLoopRejection rejection);

/* `iterations` holds the starts of a loop that follows the whole steps between `step_bounds`.
 * Micro-batches, a sequence, a rollout or a validation are part of a step that the trace cuts
 * short, if an earlier step ran their loop for as long, or let go of what it keeps. */
gboolean wo_loop_is_inner(const WoDevice *device, const WoIndexVector *step_bounds,
                          const WoIndexVector *iterations);

/* Whether the candidate may be the layers of many passes, with no sign of where one ends. */
gboolean wo_loop_may_span_passes(const WoLoopCandidates *self, const WoLoopCandidate *candidate);

/* Whether the allocations are matrices and biases: a few sizes that recur, and lie far apart. */
gboolean wo_allocations_have_weight_sizes(const WoTimeline *extents,
                                          const WoIndexVector *allocations);
