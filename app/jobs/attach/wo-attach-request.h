/* Asks a process to begin or end its recording, and waits for its answer. */
#pragma once

#include "jobs/attach/wo-attach-options.h"
#include "jobs/attach/wo-attach-target.h"

/* `options` is NULL for detaching. Returns the recording's path, and adds to `notes` what the job
 * said meanwhile. */
char *wo_request_make(const WoTarget *target, const WoAttachOptions *options, GPtrArray *notes,
                      GError **error);
