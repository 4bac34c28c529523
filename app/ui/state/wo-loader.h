/* Reads files and folders on a worker. Scenes get the frame rules from the preferences. */
#pragma once

#include "explain/wo-ranks.h"
#include "plot/wo-scene.h"
#include "ui/state/wo-progress.h"

/* Opens the same device as `like` if that is not NULL and the file has it. */
void wo_loader_open(GFile *file, const WoDevice *like, WoProgress *progress,
                    GCancellable *cancellable, GAsyncReadyCallback callback, gpointer user_data);
/* For another device of a snapshot that is open, or after the rules have changed. */
void wo_loader_switch(WoSnapshot *snapshot, const WoDevice *device, GCancellable *cancellable,
                      GAsyncReadyCallback callback, gpointer user_data);
/* After a cancellation this always fails, so a callback that checks for that first may outlive its
 * `user_data`. */
WoScene *wo_loader_finish(GAsyncResult *result, GError **error);

void wo_loader_scan(GFile *folder, WoProgress *progress, GCancellable *cancellable,
                    GAsyncReadyCallback callback, gpointer user_data);
WoRanks *wo_loader_scan_finish(GAsyncResult *result, GError **error);

/* Cancels the job before, if any, and returns the cancellable for the next. */
GCancellable *wo_cancellable_renew(GCancellable **cancellable);
void wo_cancellable_drop(GCancellable **cancellable);
