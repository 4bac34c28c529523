/* The part of a training step in which each allocation was made. */
#pragma once

#include "model/wo-device.h"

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
} WoStackPhases;

typedef enum {
  WO_PHASE_OTHER,
  WO_PHASE_SETUP,
  WO_PHASE_FORWARD,
  WO_PHASE_BACKWARD,
  WO_PHASE_OPTIMIZER,
} WoPhase;

/* The WoStackPhases of each stack, indexed by WoStackId. Free with g_free(). */
guint8 *wo_stack_phases_find(const WoSymbols *symbols);
/* A WoPhase per allocation, from its stack or else from annotations. Free with g_free(). */
guint8 *wo_phases_assign(const WoDevice *device, const guint8 *stack_phases);

/* Whether this is the range that PyTorch itself puts around Optimizer.step(). */
gboolean wo_range_is_optimizer_step(const WoDevice *device, const WoRange *range);
