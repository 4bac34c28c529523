#include "read/recording/wo-recording-load.h"

#include "base/wo-error.h"
#include "base/wo-parallel.h"
#include "read/recording/wo-recording-import.h"

#include <glib/gi18n.h>
#include <sys/stat.h>

#define MAX_RESTARTS 16

typedef struct {
  WoRecording *recording;
  WoRecordingImport *import;
  const WoLoadOptions *options;
  WoPatterns kinds;
  WoRecordBatch current;
  WoRecordBatch next;
  GError *error; /* of reading `next` */
  guint64 n_records;
} Loader;

static gboolean has_more(const WoRecordBatch *batch)
{
  return batch->step == WO_RECORDING_HISTORY || batch->step == WO_RECORDING_EVENTS;
}

static void read_next(gpointer data)
{
  Loader *self = data;
  WoPatterns *kinds = self->options->general_path_only ? NULL : &self->kinds;
  wo_record_batch_read(&self->next, self->recording, kinds, &self->error);
}

static void import_current(gpointer data)
{
  Loader *self = data;
  wo_recording_import_add_batch(self->import, &self->current);
}

static void report_progress(const Loader *self)
{
  struct stat status;
  if (self->options->progress == NULL || fstat(self->recording->fd, &status) != 0)
    return;
  double fraction = (double)self->n_records * sizeof(WcRecord) / (double)MAX(status.st_size, 1);
  self->options->progress(MIN(fraction, 1), self->options->progress_data);
}

/* Makes the batch that has been read the current one. */
static gboolean take_next(Loader *self)
{
  WoRecordBatch done = self->current;
  self->current = self->next;
  self->next = done;
  self->n_records += self->current.records.len;
  report_progress(self);
  if (self->error != NULL || self->current.step == WO_RECORDING_RESTARTED)
    return FALSE;
  if (self->n_records > G_MAXINT32)
    return wo_fail_at(&self->error, WO_ERROR_LIMIT, self->n_records * sizeof(WcRecord),
                      _("the recording has more than two billion events"));
  return !g_cancellable_set_error_if_cancelled(self->options->cancellable, &self->error) &&
         wo_recording_read_symbols(self->recording, &self->error) &&
         wo_recording_import_require_memory(self->import, self->current.records.len, &self->error);
}

/* Returns FALSE without an error if the job has overtaken it. */
static gboolean import_all(Loader *self)
{
  read_next(self);
  while (take_next(self)) {
    if (!has_more(&self->current)) {
      import_current(self);
      return TRUE;
    }
    wo_run_both(self->current.records.len, import_current, self, read_next, self);
  }
  return FALSE;
}

WoSnapshot *wo_recording_load(int fd, const WoLoadOptions *options, GError **error)
{
  g_autoptr(WoRecording) recording = wo_recording_open(fd, error);
  for (guint i = 0; recording != NULL && i < MAX_RESTARTS; i++) {
    /* The import begins with a notebook's cells, which decide what frames are called. */
    if (!wo_recording_read_symbols(recording, error))
      return NULL;
    g_autoptr(WoRecordingImport) import = wo_recording_import_new(recording);
    Loader loader = {recording, import, options};
    gboolean is_whole = import_all(&loader);
    wo_patterns_clear(&loader.kinds);
    wo_record_batch_clear(&loader.current);
    wo_record_batch_clear(&loader.next);
    if (is_whole)
      return wo_recording_import_end(import);
    if (loader.error != NULL) {
      g_propagate_error(error, loader.error);
      return NULL;
    }
  }
  if (recording != NULL)
    g_set_error(error, WO_ERROR, WO_ERROR_LIMIT,
                _("the job overwrites its recording faster than it can be read; record with a "
                  "larger --max-size"));
  return NULL;
}
