/* What the search bar says. The results are printable; free them with g_free(). */
#pragma once

#include "query/wo-search.h"

/* What is wrong with the term, and what would do. */
char *wo_describe_bad_term(const WoFacts *facts, const WoTerm *term);
/* "160 matches, 64 MiB at the cursor, 640 MiB at the peak". `selected` may be WO_NONE. */
char *wo_describe_matches(const WoDevice *device, const WoMatches *matches, WoMoment cursor,
                          guint32 selected);
/* "size, step, line, name, ..." */
char *wo_list_filter_keys(void);
