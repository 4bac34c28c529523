/* Follows a growing recording in bounded memory: it keeps the latest events whole and thins the
 * older ones, as the job does when its file is full. A snapshot of that costs the same after an
 * hour as after a minute. One thread at a time may use a feed. */
#pragma once

#include "model/wo-snapshot.h"

#include <gio/gio.h>

/* At least so many of the latest entries are kept whole. */
#define WO_FEED_RECENT 64000
/* A larger recording would take seconds and gigabytes, so it is loaded whole only on request. */
#define WO_FEED_EASILY_LOADED 4000000

typedef struct WoFeed WoFeed;

typedef struct {
  WoEnding ending;
  guint64 n_events; /* all that the job has had */
  guint64 n_lost;
  guint64 n_ooms;
  guint64 n_steps;
  double events_per_second;
  gboolean can_search; /* for holders, on request */
  gboolean is_searching;
  guint32 n_searches;
  guint64 revision; /* rises whenever a snapshot would differ from the last */
} WoFeedStatus;

/* Whether the path names a recording whose job is alive. Cheap. */
gboolean wo_feed_is_live(const char *path);

WoFeed *wo_feed_open(const char *path, GError **error);
void wo_feed_free(WoFeed *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoFeed, wo_feed_free)

/* Reads what is new. Once the status says that the job has ended, everything has been read. */
gboolean wo_feed_poll(WoFeed *self, GCancellable *cancellable, GError **error);
WoFeedStatus wo_feed_get_status(const WoFeed *self);
/* The job's command line, printable. */
const char *wo_feed_get_command(const WoFeed *self);

/* What has been read so far. It has no devices until the job has allocated. */
WoSnapshot *wo_feed_take_snapshot(WoFeed *self, GError **error);
/* Every event that the file still has, even if it has been deleted. */
WoSnapshot *wo_feed_load_all(WoFeed *self, GCancellable *cancellable, GError **error);
