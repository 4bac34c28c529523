/* Finds a job's loop from its allocations alone. */
#pragma once

#include "infer/wo-phases.h"

/* Appends the moment at which each iteration starts, looking at the allocations from `first` on.
 * Appends nothing when they show no loop. */
void wo_repetition_find(const WoSites *sites, const guint8 *phases, guint32 first,
                        WoIndexVector *starts);
