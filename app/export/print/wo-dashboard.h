/* One screen of text about a running job. */
#pragma once

#include "infer/wo-frames.h"
#include "jobs/follow/wo-feed.h"

/* The command, and how the job is doing. Cheap. `hint` may be NULL. */
char *wo_dashboard_heading(const WoFeed *feed, const char *hint);
/* What follows that. `device` is a valid device name, or NULL for all. Each gets a graph that fits
 * in `graph_width` characters, unless that is 0. */
char *wo_dashboard_body(const WoSnapshot *snapshot, const char *device, const WoFrameRules *rules,
                        int graph_width);
