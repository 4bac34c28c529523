/* The path of calls under which an allocation is grouped. */
#pragma once

#include "query/wo-attribute-keys.h"

/* A site that is no line of the stack comes before the stack's calls. */
static inline gboolean wo_calls_begin_with_site(const WoSite *site)
{
  return site->kind != WO_SITE_LINE && site->kind != WO_SITE_LIBRARY_LINE;
}

/* Sets `frames` to the stack's, outermost first and without the interpreter's and the dispatcher's.
 * Folding keeps only the user's frames, the frames of libraries that those call, and the one that
 * the site names; C and C++ frames are then kept only where nothing else is known. */
void wo_calls_list(const WoSites *sites, const WoSite *site, WoStackId stack, gboolean folds,
                   WoIndexVector *frames);
