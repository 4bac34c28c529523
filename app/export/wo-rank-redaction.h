/* A folder's ranks, for sharing in public. */
#pragma once

#include "explain/wo-ranks.h"

/* Reads the files again and summarises a redacted copy of each, so that no sentence can keep what
 * was removed. The files' names are left out too. `rules` may be NULL. Blocks for long. */
WoRanks *wo_ranks_redact(const WoRanks *ranks, const WoFrameRules *rules, GCancellable *cancellable,
                         GError **error);
