/* Reads a recording many chunks at a time, and sorts its records into kinds. None of this needs the
 * symbols, so one thread does it while another imports the batch before. */
#pragma once

#include "model/wo-patterns.h"
#include "read/recording/wo-recording.h"

/* Of a record that is neither an allocation nor a free. */
#define WO_RECORD_KIND_NONE 0

typedef struct {
  WoRecordVector records;
  /* For each. Two of a kind differ only in time and in the `address_bits` of WoExtentRow. */
  WoIndexVector kinds;
  gsize n_kinds;
  gboolean renumbers_kinds; /* those of earlier batches no longer hold */
  gboolean is_history;
  WoRecordingStep step; /* that of its last chunk */
} WoRecordBatch;

/* Replaces what the batch had. `kinds` carries their numbers from one batch to the next. If it
 * is NULL, no record gets a kind. */
void wo_record_batch_read(WoRecordBatch *self, WoRecording *recording, WoPatterns *kinds,
                          GError **error);
void wo_record_batch_clear(WoRecordBatch *self);
