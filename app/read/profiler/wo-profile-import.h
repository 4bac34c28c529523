/* From a profiler's trace to the model. */
#pragma once

#include "read/profiler/wo-profile.h"

/* The profile must have been built on the snapshot's symbols. */
gboolean wo_profile_import(WoProfile *self, WoSnapshot *snapshot, GError **error);
