/* Copies a recording from the local disk to the folder that was asked for. */
#pragma once

#include <stdbool.h>

/* Writes to `draft`, of PATH_MAX bytes, the name that the file at `path` has until it is whole. */
bool wc_name_draft(char *draft, const char *path);

/* Writes a consistent copy of the recording open as `fd` to an empty file. */
bool wc_copy_into(int fd, int target);

/* Replaces the file at `path` with a whole, consistent copy of the recording open as `fd`, which
 * may be growing. It takes no lock, so a slow destination cannot hold up the job. Returns false,
 * leaving the old copy, if writing failed or a fold overtook it. */
bool wc_copy_recording(int fd, const char *path);

/* Likewise, byte for byte, once nothing writes the recording. `on_progress` may be NULL. Returns an
 * errno value. */
int wc_copy_ended_recording(int fd, const char *path, void (*on_progress)(void));
