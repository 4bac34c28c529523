/* The part of a training step in which each allocation was made. */
#pragma once

#include "infer/wo-sites.h"

typedef enum {
  WO_PHASE_OTHER,
  WO_PHASE_SETUP,
  WO_PHASE_FORWARD,
  WO_PHASE_BACKWARD,
  WO_PHASE_OPTIMIZER,
} WoPhase;

/* A WoPhase per allocation, from its stack or else from annotations. Free with g_free(). */
guint8 *wo_phases_assign(const WoSites *sites);

/* Whether this is the range that PyTorch itself puts around Optimizer.step(). */
gboolean wo_range_is_optimizer_step(const WoDevice *device, const WoRange *range);
