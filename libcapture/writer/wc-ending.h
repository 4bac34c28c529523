/* Notes in a recording's header how its job ended. */
#pragma once

#include "format/wc-format.h"

#include <stdbool.h>
#include <sys/types.h>

/* Has exit() note its status in the latest recording. Call it once. */
void wc_ending_watch_exit(void);
/* Does nothing unless the file is a recording of that process. The viewer shares this, since only a
 * job's parent sees the signal that kills it. `outcome` is as WcEnding's `exit`. */
void wc_ending_write_exit(const char *path, pid_t pid, uint32_t outcome);
