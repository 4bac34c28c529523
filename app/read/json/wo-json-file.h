/* A JSON file: a snapshot or a profiler trace, whichever its keys turn out to say. */
#pragma once

#include "model/wo-snapshot.h"
#include "read/wo-source.h"

/* The snapshot must be fresh, and is left unfinished. */
gboolean wo_json_file_read(WoSource *source, WoSnapshot *snapshot, GError **error);
