/* One screen of text about a running job. */
#pragma once

#include "infer/wo-frames.h"
#include "jobs/follow/wo-feed.h"

/* The command, and how the job is doing. Cheap. */
char *wo_dashboard_heading(const WoFeed *feed);
/* What follows that. `device` is a valid device name, or NULL for all. */
char *wo_dashboard_body(const WoSnapshot *snapshot, const char *device, const WoFrameRules *rules);
