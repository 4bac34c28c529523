/* From a file to a finished snapshot. These calls block; the window makes them on a worker. */
#pragma once

#include "model/wo-snapshot.h"

#include <gio/gio.h>

/* Called on the loading thread. The fraction is negative when the size is unknown. */
typedef void (*WoLoadProgress)(double fraction, gpointer user_data);

typedef struct {
  GCancellable *cancellable;
  WoLoadProgress progress;
  gpointer progress_data;
  gboolean general_path_only; /* for the tests of the fast paths */
} WoLoadOptions;

/* `options` may be NULL. An error's message gives the cause; the caller names the file. */
WoSnapshot *wo_load_file(GFile *file, const WoLoadOptions *options, GError **error);
/* "-" is standard input. */
WoSnapshot *wo_load_path(const char *path, const WoLoadOptions *options, GError **error);
/* `size` is only for progress: 0 when unknown. */
WoSnapshot *wo_load_stream(GInputStream *stream, guint64 size, const WoLoadOptions *options,
                           GError **error);
