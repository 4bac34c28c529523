/* Joins a profiler's memory events with the calls around them. */
#pragma once

#include "read/profiler/wo-profile.h"

/* Sorts the changes by time, and gives each the calls that enclose it. */
gboolean wo_profile_find_stacks(WoProfile *self, GError **error);
