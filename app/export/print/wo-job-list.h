/* What `whyoom jobs` prints. `jobs` holds WoJob. */
#pragma once

#include <glib.h>

/* `host` is NULL for this machine. */
char *wo_job_list_to_text(const GPtrArray *jobs, const char *host);
char *wo_job_list_to_json(const GPtrArray *jobs);
