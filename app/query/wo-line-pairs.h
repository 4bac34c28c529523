/* Finds each source line of one run in another, whose files may have been edited in between. */
#pragma once

#include "infer/wo-sites.h"

/* For each site of `a` that has a file, the site of `b` that is the same line; else WO_NONE.
 * `files` maps a's paths to b's. Free with g_free(). */
WoSiteId *wo_line_pairs_find(const WoSites *a, const WoSites *b, GHashTable *files);
