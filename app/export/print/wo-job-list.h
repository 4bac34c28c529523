/* What `whyoom jobs` prints. `jobs` holds WoJob. */
#pragma once

#include <glib.h>

char *wo_job_list_to_text(const GPtrArray *jobs);
char *wo_job_list_to_json(const GPtrArray *jobs);
