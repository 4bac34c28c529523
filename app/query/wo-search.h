/* Finds allocations by the text of their frames, their facts or their address. */
#pragma once

#include "query/wo-attribute-keys.h"
#include "query/wo-filter.h"

typedef struct {
  GBytes *mask; /* a byte per allocation, 1 where it matches */
  guint32 count;
  WoSeries alive;   /* their bytes over time */
  WoTerm *bad_term; /* or NULL. If there is one, nothing matches */
} WoMatches;

/* The query is in the language of wo-filter.h, and case does not matter. For plain words a frame
 * reads "file:line:name", and a module matches as "layers.*.mlp" too. Hexadecimal digits also match
 * the addresses that contain them, and the blocks that the address points into. */
WoMatches *wo_search(const WoFacts *facts, WoKeyLabelFunc label, const char *query);
void wo_matches_free(WoMatches *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoMatches, wo_matches_free)

/* The match after or before an allocation (or WO_NONE), wrapping around. WO_NONE without any. */
guint32 wo_matches_step(const WoMatches *self, guint32 from, gboolean forwards);
/* Which match it is, from 1; 0 if it is none. */
guint32 wo_matches_position(const WoMatches *self, guint32 allocation);
