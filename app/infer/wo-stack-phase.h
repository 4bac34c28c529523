/* What a stack says about the part of a job that it belongs to. */
#pragma once

#include "model/wo-symbols.h"

typedef enum {
  WO_TRAIT_MODULE_SETUP = 1 << 0,    /* an nn.Module is made, copied or moved to the device */
  WO_TRAIT_FORWARD = 1 << 1,         /* a module is called */
  WO_TRAIT_BACKWARD = 1 << 2,        /* autograd runs */
  WO_TRAIT_BACKWARD_CALL = 1 << 3,   /* backward() makes the gradient that it starts from */
  WO_TRAIT_OPTIMIZER = 1 << 4,       /* Optimizer.step() */
  WO_TRAIT_OPTIMIZER_SETUP = 1 << 5, /* one of PyTorch's optimizers makes its state */
  WO_TRAIT_WORKSPACE = 1 << 6,       /* cuBLAS takes scratch space that it never gives back */
  WO_TRAIT_CLOSURE = 1 << 7,         /* the optimizer has called back into the job's own code */
} WoTraits;

/* The traits of all of each stack's frames, indexed by WoStackId. Free with g_free(). */
guint8 *wo_traits_of_stacks(const WoSymbols *symbols);
