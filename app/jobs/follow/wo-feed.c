#include "jobs/follow/wo-feed.h"

#include "format/wc-thin.h"
#include "read/recording/wo-recording-import.h"
#include "read/recording/wo-recording-load.h"

#include <errno.h>

/* Entries for the states at the peaks of earlier stretches of time. */
#define HISTORY_BUDGET 24000
/* Thinning in small steps keeps the plot from jumping. */
#define THINNING_STEP (WO_FEED_RECENT / 8)
#define RATE_INTERVAL_US G_USEC_PER_SEC
/* A job that writes as fast as this reads must not keep a poll from returning. */
#define MAX_POLL_US G_USEC_PER_SEC

struct WoFeed {
  WoRecording *recording;
  char *command;
  WcEntries entries;
  gsize n_thinned;
  gboolean is_abridged;
  WoFeedStatus status;
  gint64 rate_since_us;
  guint64 n_events_then;
};

gboolean wo_feed_is_live(const char *path)
{
  /* Opening a pipe to look would disturb its writer. */
  if (path == NULL || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
    return FALSE;
  g_autoptr(WoRecording) recording = wo_recording_open_path(path, NULL);
  return recording != NULL && wo_recording_get_ending(recording) == WO_ENDING_RUNNING;
}

WoFeed *wo_feed_open(const char *path, GError **error)
{
  WoRecording *recording = wo_recording_open_path(path, error);
  if (recording == NULL)
    return NULL;
  const char *command = wo_recording_get_property(recording, "command");
  WoFeed *self = g_new0(WoFeed, 1);
  self->recording = recording;
  self->command = wo_text_printable(command != NULL ? command : "");
  self->status.ending = WO_ENDING_RUNNING;
  self->rate_since_us = g_get_monotonic_time();
  self->n_events_then = recording->header.n_events;
  return self;
}

void wo_feed_free(WoFeed *self)
{
  wo_recording_free(self->recording);
  wc_entries_clear(&self->entries);
  g_free(self->command);
  g_free(self);
}

/* Thins all but the recent entries, if at least `step` of them are new to it. */
static gboolean thin(WoFeed *self, gsize step, GError **error)
{
  if (self->entries.len < self->n_thinned + WO_FEED_RECENT + step)
    return TRUE;
  WcThinning thinning = {
      .peak_budget = G_MAXSIZE,
      .budget = HISTORY_BUDGET,
      .without_cpu = (self->recording->header.flags & WC_FLAG_CPU_WITHDRAWN) != 0,
  };
  gsize count = self->entries.len - WO_FEED_RECENT;
  if (!wc_thin(&self->entries, &count, &thinning)) {
    g_set_error_literal(error, G_IO_ERROR, G_IO_ERROR_FAILED, g_strerror(ENOMEM));
    return FALSE;
  }
  self->n_thinned = count;
  self->is_abridged = TRUE;
  return TRUE;
}

static WoRecordingStep read_chunk(WoFeed *self, GError **error)
{
  gsize n_before = self->entries.len;
  WoRecordingStep step = wo_recording_read(self->recording, &self->entries, error);
  if (step == WO_RECORDING_RESTARTED)
    self->entries.len = 0;
  if (step == WO_RECORDING_RESTARTED || step == WO_RECORDING_HISTORY)
    self->n_thinned = self->entries.len;
  self->status.revision += self->entries.len != n_before;

  /* In steps as large as the history, so that catching up costs a constant for each event. */
  if (step == WO_RECORDING_EVENTS && !thin(self, MAX(self->n_thinned, WO_FEED_RECENT), error))
    return WO_RECORDING_FAILED;
  return step;
}

static void update_rate(WoFeed *self)
{
  gint64 now = g_get_monotonic_time();
  guint64 n_events = self->status.n_events;
  if (now - self->rate_since_us < RATE_INTERVAL_US)
    return;
  double seconds = (double)(now - self->rate_since_us) / G_USEC_PER_SEC;
  self->status.events_per_second =
      (double)(n_events - MIN(self->n_events_then, n_events)) / seconds;
  self->rate_since_us = now;
  self->n_events_then = n_events;
}

static void update_status(WoFeed *self, WoEnding ending)
{
  const WcHeader *header = &self->recording->header;
  self->status.revision += ending != self->status.ending || header->n_lost != self->status.n_lost ||
                           header->n_ooms != self->status.n_ooms;
  self->status.revision += wo_recording_count_searches(self->recording) != self->status.n_searches;
  self->status.n_searches = wo_recording_count_searches(self->recording);
  self->status.can_search = ending == WO_ENDING_RUNNING && wo_recording_can_search(self->recording);
  self->status.is_searching = header->n_search_answers < header->n_search_requests;
  self->status.ending = ending;
  self->status.n_events = header->n_events;
  self->status.n_lost = header->n_lost;
  self->status.n_ooms = header->n_ooms;
  self->status.n_steps = header->n_steps;
  update_rate(self);
}

gboolean wo_feed_poll(WoFeed *self, GCancellable *cancellable, GError **error)
{
  if (!wo_recording_refresh(self->recording, error))
    return FALSE;
  /* Taken first: a restart refreshes the header again, and the job may have ended by then. */
  WoEnding ending = wo_recording_get_ending(self->recording);
  gboolean is_first = self->status.revision == 0;
  gint64 deadline = g_get_monotonic_time() + (is_first ? 30 : 1) * MAX_POLL_US;

  WoRecordingStep step;
  do {
    step = read_chunk(self, error);
    if (step == WO_RECORDING_FAILED || g_cancellable_set_error_if_cancelled(cancellable, error))
      return FALSE;
  } while (step != WO_RECORDING_CAUGHT_UP &&
           (step != WO_RECORDING_EVENTS || ending != WO_ENDING_RUNNING ||
            g_get_monotonic_time() < deadline));
  update_status(self, ending);
  return thin(self, MAX(self->n_thinned, WO_FEED_RECENT), error);
}

WoFeedStatus wo_feed_get_status(const WoFeed *self)
{
  return self->status;
}

const char *wo_feed_get_command(const WoFeed *self)
{
  return self->command;
}

WoSnapshot *wo_feed_take_snapshot(WoFeed *self, GError **error)
{
  if (!thin(self, THINNING_STEP, error))
    return NULL;
  g_autoptr(WoRecordingImport) import = wo_recording_import_new(self->recording);
  if (self->entries.len > 0) {
    wo_recording_import_add(import, self->entries.data, self->n_thinned, TRUE);
    wo_recording_import_add(import, self->entries.data + self->n_thinned,
                            self->entries.len - self->n_thinned, FALSE);
  }
  g_autoptr(WoSnapshot) snapshot = wo_recording_import_end(import);
  snapshot->recording.is_abridged = self->is_abridged;
  return wo_snapshot_finish(snapshot, error) ? g_steal_pointer(&snapshot) : NULL;
}

WoSnapshot *wo_feed_load_all(WoFeed *self, GCancellable *cancellable, GError **error)
{
  g_autoptr(WoSnapshot) snapshot =
      wo_recording_load(self->recording->fd, &(WoLoadOptions){cancellable}, error);
  return snapshot != NULL && wo_snapshot_finish(snapshot, error) ? g_steal_pointer(&snapshot)
                                                                 : NULL;
}
