/* From a file to a finished snapshot. These calls block; the window makes them on a worker. */
#pragma once

#include "model/wo-snapshot.h"
#include "read/wo-load-options.h"

/* `options` may be NULL. An error's message gives the cause; the caller names the file. */
WoSnapshot *wo_load_file(GFile *file, const WoLoadOptions *options, GError **error);
/* "-" is standard input. */
WoSnapshot *wo_load_path(const char *path, const WoLoadOptions *options, GError **error);
/* `size` is only for progress: 0 when unknown. */
WoSnapshot *wo_load_stream(GInputStream *stream, guint64 size, const WoLoadOptions *options,
                           GError **error);
