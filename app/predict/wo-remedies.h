/* Edits a trace as a change to the job would change it. Each function returns whether it found
 * anything to change, and leaves the trace tidy. */
#pragma once

#include "predict/wo-optimizer-model.h"

gboolean wo_remedy_use_optimizer(WoEditedTrace *trace, WoOptimizer optimizer);
/* Weights, gradients, optimizer state and activations in bfloat16, in place of float32. */
gboolean wo_remedy_use_bf16(WoEditedTrace *trace);
/* The passes under torch.autocast in bfloat16, where they are in float32. */
gboolean wo_remedy_use_autocast(WoEditedTrace *trace);
/* Fused attention, which never makes the scores. */
gboolean wo_remedy_use_sdpa(WoEditedTrace *trace);
/* The logits and their loss, for a part of the tokens at a time. */
gboolean wo_remedy_chunk_loss(WoEditedTrace *trace, gint64 n_chunks);
/* No graph, and so no backward pass or optimizer. */
gboolean wo_remedy_use_no_grad(WoEditedTrace *trace);
/* FSDP over that many ranks, with each layer gathered on its own. */
gboolean wo_remedy_shard(WoEditedTrace *trace, gint64 n_ranks);
/* Frees each of those allocations, which are ascending, with the step that made it. */
gboolean wo_remedy_drop(WoEditedTrace *trace, const WoIndexVector *allocations, gboolean is_graph);
