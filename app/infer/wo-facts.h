/* What is known of a device's allocations, whether the file states it or it is inferred. It never
 * changes once made, so any thread may read it. The device's snapshot must outlive it. */
#pragma once

#include "infer/wo-roles.h"

typedef struct {
  const WoSites *sites;
  WoSteps steps;
  guint8 *roles;               /* a WoRole per allocation */
  gboolean roles_are_inferred; /* some are, so they must be labelled as such */
} WoFacts;

/* `rules` may be NULL. Takes time in proportion to the trace. */
void wo_facts_init(WoFacts *self, const WoDevice *device, const WoFrameRules *rules);
void wo_facts_clear(WoFacts *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoFacts, wo_facts_clear)
