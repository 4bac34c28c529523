/* From a recording's entries to a snapshot. */
#pragma once

#include "model/wo-snapshot.h"
#include "read/recording/wo-recording.h"
#include "read/wo-load-options.h"

typedef struct WoRecordingImport WoRecordingImport;

/* The recording must outlive the import. */
WoRecordingImport *wo_recording_import_new(const WoRecording *recording);
void wo_recording_import_free(WoRecordingImport *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoRecordingImport, wo_recording_import_free)

/* Thinned entries come before all others. */
void wo_recording_import_add(WoRecordingImport *self, const WcEntry *entries, gsize count,
                             gboolean are_thinned);
/* Call once. The snapshot is not yet finished. */
WoSnapshot *wo_recording_import_end(WoRecordingImport *self);

/* All that the recording holds by now, likewise not yet finished. */
WoSnapshot *wo_recording_load(int fd, const WoLoadOptions *options, GError **error);
