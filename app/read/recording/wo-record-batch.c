#include "read/recording/wo-record-batch.h"

#include "model/wo-timeline.h"

#include <fcntl.h>

/* Long enough to pay for a thread, and short enough to stay in the processor's cache. */
#define CHUNKS_PER_BATCH 64
#define BATCHES_AHEAD 4
/* A job whose sizes never repeat must not fill the memory with kinds. */
#define MAX_KINDS 100000

static inline guint32 find_kind(WoPatterns *kinds, const WcRecord *record)
{
  guint8 type = record->type & ~WC_DESCRIBED;
  if (kinds == NULL || type < WC_ALLOC || type > WC_FREE)
    return WO_RECORD_KIND_NONE;
  WoPattern pattern = {
      .address = record->address & ~((guint64)G_MAXUINT32 << WO_ADDRESS_BITS_SHIFT),
      .size = (gint64)(record->size_low | (guint64)record->size_high << 32),
      .footprint = record->extra,
      .stack = record->stack,
      .context = record->queue | (guint32)record->thread << 16,
      .flags = record->type | (guint32)record->device << 8,
  };
  return wo_patterns_add(kinds, pattern) + 1;
}

static void find_kinds(WoRecordBatch *self, WoPatterns *kinds)
{
  wo_vector_reserve(&self->kinds, self->records.len);
  const WcRecord *records = self->records.data;
  guint32 *numbers = self->kinds.data;
  for (gsize i = self->kinds.len, end = self->records.len; i < end; i++)
    numbers[i] = find_kind(kinds, &records[i]);
  self->kinds.len = self->records.len;
}

/* Each chunk's head is read again after its payload, which hides from the kernel that the file is
 * mostly read in order. */
static void read_ahead(const WoRecording *recording)
{
  off_t size = (off_t)CHUNKS_PER_BATCH * WC_CHUNK_SIZE;
  off_t here = (off_t)wc_link_index(recording->records.link) * WC_CHUNK_SIZE;
  posix_fadvise(recording->fd, here + BATCHES_AHEAD * size, size, POSIX_FADV_WILLNEED);
}

void wo_record_batch_read(WoRecordBatch *self, WoRecording *recording, WoPatterns *kinds,
                          GError **error)
{
  self->records.len = 0;
  self->kinds.len = 0;
  self->renumbers_kinds = kinds != NULL && kinds->list.len > MAX_KINDS;
  if (self->renumbers_kinds)
    wo_patterns_clear(kinds);

  read_ahead(recording);
  gboolean is_in_history = recording->is_in_history;
  WoRecordingStep going_on = is_in_history ? WO_RECORDING_HISTORY : WO_RECORDING_EVENTS;
  for (guint i = 0; i < CHUNKS_PER_BATCH; i++) {
    self->step = wo_recording_read_records(recording, &self->records, error);
    find_kinds(self, kinds);
    if (self->step != going_on || recording->is_in_history != is_in_history)
      break;
  }
  self->is_history = is_in_history;
  self->n_kinds = kinds != NULL ? kinds->list.len + 1 : 1;
}

void wo_record_batch_clear(WoRecordBatch *self)
{
  wo_vector_clear(&self->records);
  wo_vector_clear(&self->kinds);
}
