/* The JSON of torch.profiler's export_memory_timeline(), whose root is an array of arrays. */
#pragma once

#include "model/wo-snapshot.h"
#include "read/json/wo-json-splitter.h"

/* From the start of the root's first item. Reads the raw form, and refuses any other by name. If
 * the file is cut off, the snapshot has the rows before that. */
gboolean wo_memory_timeline_read(WoJsonSplitter *json, WoSnapshot *snapshot);
