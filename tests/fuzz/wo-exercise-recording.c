#include "format/wc-thin.h"
#include "fuzz/wo-exercise.h"
#include "read/recording/wo-recording-import.h"
#include "support/wo-test-invariants.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAD_MARK "<pad>"
#define MAX_CHUNKS 8

GBytes *wo_exercise_pad_chunks(const guint8 *data, gsize size)
{
  GByteArray *file = g_byte_array_new();
  const guint8 *end = data + size;
  for (guint i = 0; i < MAX_CHUNKS; i++) {
    const guint8 *mark = memmem(data, (gsize)(end - data), PAD_MARK, strlen(PAD_MARK));
    if (mark == NULL)
      break;
    g_byte_array_append(file, data, (guint)(mark - data));
    guint used = file->len;
    g_byte_array_set_size(file, (used / WC_CHUNK_SIZE + 1) * WC_CHUNK_SIZE);
    memset(file->data + used, 0, file->len - used);
    data = mark + strlen(PAD_MARK);
  }
  return g_byte_array_free_to_bytes(g_byte_array_append(file, data, (guint)(end - data)));
}

static WoRecording *open_bytes(GBytes *bytes)
{
  gsize size;
  const void *data = g_bytes_get_data(bytes, &size);
  int fd = memfd_create("recording", MFD_CLOEXEC);
  g_assert_cmpint(write(fd, data, size), ==, size);
  WoRecording *recording = wo_recording_open(fd, NULL);
  close(fd);
  return recording;
}

void wo_exercise_thinning(GBytes *bytes, guint variety)
{
  g_autoptr(WoRecording) recording = open_bytes(bytes);
  if (recording == NULL)
    return;
  WcEntries entries = {0};
  WoRecordingStep step = WO_RECORDING_EVENTS;
  while (step == WO_RECORDING_HISTORY || step == WO_RECORDING_EVENTS)
    step = wo_recording_read(recording, &entries, NULL);
  if (entries.len == 0) {
    wc_entries_clear(&entries);
    return;
  }

  size_t n_thinned = entries.len - variety % entries.len;
  WcThinning thinning = {.peak_budget = variety % 7, .budget = variety % 7 + variety % 11};
  g_assert_true(wc_thin(&entries, &n_thinned, &thinning));
  g_autoptr(WoRecordingImport) import = wo_recording_import_new(recording);
  wo_recording_import_add(import, entries.data, n_thinned, TRUE);
  wo_recording_import_add(import, entries.data + n_thinned, entries.len - n_thinned, FALSE);
  wc_entries_clear(&entries);

  g_autoptr(WoSnapshot) snapshot = wo_recording_import_end(import);
  if (wo_snapshot_finish(snapshot, NULL))
    wo_test_check_invariants(snapshot);
}
