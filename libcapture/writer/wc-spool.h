/* The end of a recording that was written to a local file, its spool, on behalf of a remote folder.
 * That folder may never answer, so these calls leave it to a thread, and can give up. */
#pragma once

#include "writer/wc-output-path.h"

/* Copies the finished spool, open as `fd`, to the output's path and removes it, or says where it
 * is. Closes `fd`. */
void wc_spool_deliver(const WcOutputPath *output, int fd);
/* Removes the spool and its copy. `is_copying` tells of a periodic copy that is still under way. */
void wc_spool_discard(const WcOutputPath *output, bool is_copying);
