/* A local copy of HOST:PATH, which a thread keeps up to date for as long as it has a reference. It
 * lies in the user's cache folder, and goes with its last reference. Any thread may use it. */
#pragma once

#include "jobs/remote/wo-address.h"
#include "jobs/remote/wo-connection.h"
#include "read/wo-load-options.h"

typedef struct WoRemoteCopy WoRemoteCopy;

/* Returns at once. The address must be valid. */
WoRemoteCopy *wo_remote_copy_start(const char *address);
/* A reference to the copy that has this local file or folder, or NULL. `path` may be NULL. */
WoRemoteCopy *wo_remote_copy_find(const char *path);
WoRemoteCopy *wo_remote_copy_ref(WoRemoteCopy *self);
void wo_remote_copy_unref(WoRemoteCopy *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoRemoteCopy, wo_remote_copy_unref)

/* Blocks until all that was there at the start has arrived. Returns the local path. */
const char *wo_remote_copy_wait(WoRemoteCopy *self, const WoLoadOptions *options, GError **error);
/* Why it is not up to date, or NULL. With WO_REMOTE_ERROR_PASSING it is trying again; with any
 * other error it has stopped. */
GError *wo_remote_copy_dup_trouble(WoRemoteCopy *self);
WoConnection *wo_remote_copy_get_connection(WoRemoteCopy *self);

/* What the user calls a file: HOST:PATH if it is in a copy, and otherwise its path. */
char *wo_remote_copy_name_file(const char *path);
