/* Two runs, or two moments of one, side by side. */
#pragma once

#include "query/wo-diff.h"

/* Changes past the first `max_rows` share one row, so that the table still adds up. */
char *wo_comparison_to_text(const WoDiff *diff, gsize max_rows);
char *wo_comparison_to_json(const WoDiff *diff);
