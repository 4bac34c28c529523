/* The scratch space that PyTorch's CUDA kernel takes to sum a matrix's rows, as for the gradient of
 * a bias. It appears at about a thousand rows and soon passes 100 MiB, so it cannot be scaled from
 * a small batch. */
#pragma once

#include "predict/wo-edited-trace.h"

/* Replaces those of the recording by the ones that the blocks' present sizes call for. */
void wo_reduction_workspaces_update(WoEditedTrace *trace);
