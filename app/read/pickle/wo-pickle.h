/* Reads pickles of protocols 2 to 5. It imports and calls nothing: objects are kept opaque. */
#pragma once

#include "read/snapshot/wo-parsed.h"
#include "read/wo-source.h"

/* Parses one pickle into `parsed->root`. Without `use_fast_paths` the result is the same, only
 * slower: the tests compare the two. The one exception is a pickle that goes on to fill a short
 * dict or list with a second instruction, which no known writer does: a fast path has sealed it by
 * then, and the file is refused.
 *
 * After WO_ERROR_TRUNCATED `parsed` is marked as cut, and holds what was whole. */
gboolean wo_pickle_parse(WoSource *source, WoParsed *parsed, gboolean use_fast_paths,
                         GError **error);
