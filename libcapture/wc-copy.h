#pragma once

#include <stdbool.h>

/* Replaces the file at `path` with a whole, consistent copy of the recording open as `fd`, which
 * may be growing. It takes no lock, so a slow destination cannot hold up the job. Returns false,
 * leaving the old copy, if writing failed or a fold overtook it. */
bool wc_copy_recording(int fd, const char *path);
