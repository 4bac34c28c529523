/* What a failed request or a leaking block is, as short points: its tensor, module, phase and the
 * source of its lines. There are none for what the file does not state. */
#pragma once

#include "infer/wo-facts.h"

GPtrArray *wo_subject_points(const WoSubject *subject);
/* What the allocations have in common, as in "Its tensors are [4, 512] float32."; or NULL. */
char *wo_subject_describe_each(const WoFacts *facts, const WoIndexVector *allocations);
