/* How a caller watches and stops a load. */
#pragma once

#include <gio/gio.h>

/* Called on the loading thread. The fraction is negative when the size is unknown. */
typedef void (*WoLoadProgress)(double fraction, gpointer user_data);

typedef struct {
  GCancellable *cancellable;
  WoLoadProgress progress;
  gpointer progress_data;
  gboolean general_path_only; /* for the tests of the fast paths */
} WoLoadOptions;
