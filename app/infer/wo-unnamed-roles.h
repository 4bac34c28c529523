/* In a recording that names its parameters, gradients and optimizer state, nothing else is one of
 * those. What the other blocks are for follows from where they were made and where they were freed,
 * which thinning does not change. */
#pragma once

#include "infer/wo-steps.h"

/* Fills in the roles that are WO_ROLE_UNKNOWN, given the phases from wo_phases_refine(). */
void wo_unnamed_roles_fill(const WoSites *sites, const guint8 *phases, const WoSteps *steps,
                           guint8 *roles);
