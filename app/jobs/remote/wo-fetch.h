/* Brings what a remote path stands for into a local folder, and keeps it up to date, a request at a
 * time. A file appears there only once it is whole. One thread at a time may use it. */
#pragma once

#include "jobs/remote/wo-message.h"

typedef struct WoFetch WoFetch;

typedef struct {
  gboolean is_whole; /* every file has been current once; it then stays so */
  double fraction;   /* until then; negative if unknown */
  gint64 pause_us;   /* until the next update is due; negative if nothing can change any more */
} WoFetchStatus;

WoFetch *wo_fetch_new(const char *remote_path, const char *local_folder);
/* What it has followed becomes a copy; see wo_mirror_free(). */
void wo_fetch_free(WoFetch *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoFetch, wo_fetch_free)

/* After WO_REMOTE_ERROR_PASSING, the next call goes on where this one stopped. */
gboolean wo_fetch_update(WoFetch *self, WoPeer peer, GCancellable *cancellable, GError **error);
WoFetchStatus wo_fetch_get_status(const WoFetch *self);
/* The file or folder here, and its absolute path there. NULL until the first answer. */
const char *wo_fetch_get_local_path(const WoFetch *self);
const char *wo_fetch_get_remote_path(const WoFetch *self);
