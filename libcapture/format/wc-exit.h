/* Notes in a recording's header how its job ended. The runner shares this with the recorder, since
 * only a job's parent sees the signal that kills it. */
#pragma once

#include "format/wc-format.h"

#include <sys/types.h>

/* Does nothing unless the file is a recording of that process. `outcome` is as WcEnding's `exit`.
 */
void wc_write_exit(const char *path, pid_t pid, uint32_t outcome);
