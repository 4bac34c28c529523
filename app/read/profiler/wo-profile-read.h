/* The JSON of a trace. Most of it is skipped without being looked at. */
#pragma once

#include "read/json/wo-json-splitter.h"
#include "read/profiler/wo-profile.h"

/* From a key of the root object. Skips the value of one that means nothing here. */
gboolean wo_profile_read_member(WoProfile *self, WoJsonSplitter *json);
/* From the start of the array of events. */
gboolean wo_profile_read_events(WoProfile *self, WoJsonSplitter *json);
