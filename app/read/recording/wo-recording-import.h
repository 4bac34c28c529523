/* From a recording's entries to a snapshot. */
#pragma once

#include "model/wo-snapshot.h"
#include "read/recording/wo-record-batch.h"

typedef struct WoRecordingImport WoRecordingImport;

/* The recording must outlive the import. */
WoRecordingImport *wo_recording_import_new(const WoRecording *recording);
void wo_recording_import_free(WoRecordingImport *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoRecordingImport, wo_recording_import_free)

/* Thinned entries come before all others. */
void wo_recording_import_add(WoRecordingImport *self, const WcEntry *entries, gsize count,
                             gboolean are_thinned);
/* The same result in a fraction of the time. Use one or the other. */
void wo_recording_import_add_batch(WoRecordingImport *self, const WoRecordBatch *batch);
/* For that many more records, and for the end of the import. */
gboolean wo_recording_import_require_memory(const WoRecordingImport *self, gsize n_records,
                                            GError **error);
/* Call once. The snapshot is not yet finished. */
WoSnapshot *wo_recording_import_end(WoRecordingImport *self);
