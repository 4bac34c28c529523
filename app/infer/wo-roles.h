/* What each allocation is for, from its stack, size and lifetime alone. */
#pragma once

#include "infer/wo-steps.h"

/* A WoRole per allocation, given the phases from wo_phases_assign(). Free with g_free(). */
guint8 *wo_roles_infer(const WoSites *sites, const guint8 *phases, const WoSteps *steps);
