/* From a parsed file to the model: what the snapshot's top-level keys and segments mean. */
#pragma once

#include "model/wo-snapshot.h"
#include "read/snapshot/wo-parsed.h"

gboolean wo_parsed_is_snapshot(const WoParsed *parsed);
/* `parsed` must have been built on the snapshot's symbols. It loses its event table. */
gboolean wo_import_snapshot(WoParsed *parsed, WoSnapshot *snapshot, GError **error);
