/* The ways in which a site can leak. */
#pragma once

#include "diagnose/wo-leak-evidence.h"
#include "diagnose/wo-leak.h"

/* Whether the site leaks; if so, fills in `leak`. Sets `exemption` to the name of one that excused
 * its growth, and otherwise leaves that alone. */
gboolean wo_leak_rules_judge_site(const WoLeakEvidence *evidence, WoSiteId site, WoLeak *leak,
                                  const char **exemption);

/* The rule that needs no steps: a loop that only allocates, until it ends the job with an OOM.
 * Fills the empty `leaks` with the loop's sites. Returns the name of an exemption that excuses
 * them, or NULL. */
const char *wo_leak_rules_judge_last_loop(const WoSites *sites, WoLeakVector *leaks);
