/* The leak detector: puts each site to the rules, in every loop and at every moment that counts. */
#pragma once

#include "diagnose/wo-leak.h"

/* Fills `leaks`, largest `bytes_per_step` first, and `exemptions`, with one entry at most for each
 * site that has no leak. */
void wo_leaks_find(WoLeakVector *leaks, WoLeakExemptionVector *exemptions, const WoSites *sites,
                   const WoSteps *steps);
