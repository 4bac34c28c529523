/* The part of a training step in which each allocation was made. */
#pragma once

#include "model/wo-device.h"
#include "model/wo-role.h"

/* What a stack is inside of. Several can hold at once. */
typedef enum {
  WO_STACK_IN_MODULE_SETUP = 1 << 0,    /* an nn.Module is made, copied or moved to the device */
  WO_STACK_IN_FORWARD = 1 << 1,         /* a module is called */
  WO_STACK_IN_BACKWARD = 1 << 2,        /* autograd runs */
  WO_STACK_IN_BACKWARD_CALL = 1 << 3,   /* backward() makes the gradient that it starts from */
  WO_STACK_IN_OPTIMIZER = 1 << 4,       /* Optimizer.step() */
  WO_STACK_IN_OPTIMIZER_SETUP = 1 << 5, /* one of PyTorch's optimizers makes its state */
  WO_STACK_IN_WORKSPACE = 1 << 6,       /* cuBLAS takes scratch space that it never gives back */
  WO_STACK_IN_CLOSURE = 1 << 7,         /* the optimizer has called back into the job's own code */
  WO_STACK_IN_TRAINING = (1 << 8) - 1,  /* any of those */

  WO_STACK_IN_LOADING = 1 << 8, /* a checkpoint is read */
  WO_STACK_IN_EVALUATION = 1 << 9,
  WO_STACK_IN_GENERATION = 1 << 10,
  WO_STACK_IN_PREFILL = 1 << 11,
  WO_STACK_IN_KV_CACHE = 1 << 12,
  WO_STACK_IN_COMMUNICATION = 1 << 13,
  WO_STACK_IN_GATHER = 1 << 14,   /* FSDP makes room for a whole parameter */
  WO_STACK_IN_COMPILED = 1 << 15, /* a function that torch.compile has taken up */
} WoStackPhases;

/* The WoStackPhases of each stack, indexed by WoStackId. Only the frames of PyTorch and of known
 * frameworks count, since the user may call a function anything. Free with g_free(). */
guint16 *wo_stack_phases_find(const WoSymbols *symbols, const guint8 *frame_kinds);
/* A WoPhase per allocation, from its stack or else from annotations. These are only the parts of a
 * training step, which is what steps are found by. Free with g_free(). */
guint8 *wo_phases_assign(const WoDevice *device, const guint16 *stack_phases);
/* Adds what a recording states, and tells evaluation and generation from the forward pass. */
void wo_phases_refine(const WoDevice *device, const guint16 *stack_phases, guint8 *phases);
/* Both of those for one event, without the help of annotations. */
WoPhase wo_phase_of_event(const WoDevice *device, const guint16 *stack_phases,
                          const WoEvent *event);

/* Whether this is the range that PyTorch itself puts around Optimizer.step(). */
gboolean wo_range_is_optimizer_step(const WoDevice *device, const WoRange *range);

/* Takes time in proportion to the trace. */
gboolean wo_device_has_backward_pass(const WoDevice *device, const guint16 *stack_phases);
