/* Reads files and folders on a worker. Scenes get the frame rules from the preferences. */
#pragma once

#include "jobs/follow/wo-rank-feed.h"
#include "jobs/remote/wo-remote-copy.h"
#include "plot/wo-scene.h"
#include "ui/state/wo-progress.h"
#include "ui/state/wo-worker.h"

/* Each gets a result or an error. The result is borrowed. */
typedef void (*WoSceneHandler)(gpointer owner, WoScene *scene, const GError *error);
typedef void (*WoRanksHandler)(gpointer owner, WoRanks *ranks, const GError *error);
typedef void (*WoCopyHandler)(gpointer owner, WoRemoteCopy *copy, const char *local_path,
                              const GError *error);

/* Opens the same device as `like` if that is not NULL and the file has it. */
void wo_loader_open(WoWorker *worker, GFile *file, const WoDevice *like, WoProgress *progress,
                    WoSceneHandler handler, gpointer owner);
/* For another device of a snapshot that is open, or after the rules have changed. */
void wo_loader_switch(WoWorker *worker, WoSnapshot *snapshot, const WoDevice *device,
                      WoSceneHandler handler, gpointer owner);
/* The same two for a scene that is to replace `shown`, and keeps its colours. */
void wo_loader_reload(WoWorker *worker, GFile *file, WoScene *shown, WoProgress *progress,
                      WoSceneHandler handler, gpointer owner);
void wo_loader_replace(WoWorker *worker, WoScene *shown, const WoDevice *device,
                       WoSceneHandler handler, gpointer owner);
/* `paths` are as for wo_folder_read(). */
WoRankFeed *wo_loader_make_feed(const char *const *paths);
/* `progress` may be NULL. */
void wo_loader_scan(WoWorker *worker, WoRankFeed *feed, WoProgress *progress,
                    WoRanksHandler handler, gpointer owner);
/* `address` is HOST:PATH. */
void wo_loader_fetch(WoWorker *worker, const char *address, WoProgress *progress,
                     WoCopyHandler handler, gpointer owner);
