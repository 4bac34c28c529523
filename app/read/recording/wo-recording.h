/* Reads a .whyoom recording from its start, and goes on where it left off as the job writes more.
 */
#pragma once

#include "base/wo-vector.h"
#include "format/wc-entry.h"
#include "model/wo-recording-info.h"
#include "read/recording/wo-recording-salvage.h"

typedef struct {
  gsize offset;
  guint32 size;
} WoRecordedSymbol;

/* The symbols as the file numbers them. */
typedef struct {
  GByteArray *bytes;
  WO_VECTOR(WoRecordedSymbol) of_kind[WC_N_SYMBOL_KINDS];
  GHashTable *properties;
} WoRecordedSymbols;

typedef struct {
  WcLink link;
  guint64 n_read; /* bytes of that chunk's payload */
} WoChunkCursor;

typedef WO_VECTOR(WcRecord) WoRecordVector;

typedef struct {
  int fd;
  WcHeader header; /* as of the last wo_recording_refresh() */
  gboolean is_locked;
  gboolean is_cut;
  gboolean is_users_copy; /* of an unfinished recording; only then is `salvage` set */
  WoSalvage salvage;
  WoRecordedSymbols symbols;

  WcRoot root;           /* where reading began */
  guint64 n_events_read; /* after the history */
  guint64 generation;
  gboolean is_in_history;
  WoChunkCursor records;
  WoChunkCursor symbol_cursor;
  guint64 clock;
  guint8 *payload; /* of a chunk of symbols */
  WoRecordVector undecoded;
} WoRecording;

typedef enum {
  WO_RECORDING_FAILED,
  WO_RECORDING_HISTORY,   /* entries of the thinned history were appended */
  WO_RECORDING_EVENTS,    /* later entries were */
  WO_RECORDING_CAUGHT_UP, /* perhaps some were, and there are no more for now */
  WO_RECORDING_RESTARTED, /* the job has folded what was next: forget all entries and read on */
} WoRecordingStep;

gboolean wo_recording_sniff(const guint8 *head, gsize length);

/* Keeps a descriptor of its own. */
WoRecording *wo_recording_open(int fd, GError **error);
WoRecording *wo_recording_open_path(const char *path, GError **error);
void wo_recording_free(WoRecording *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoRecording, wo_recording_free)

/* Looks again whether the job is alive, and then at the header. So once this finds the job gone,
 * reading until caught up gets everything. */
gboolean wo_recording_refresh(WoRecording *self, GError **error);
/* Appends at most one chunk's entries, and reads the symbols that they need. */
WoRecordingStep wo_recording_read(WoRecording *self, WcEntries *entries, GError **error);
/* The same in two parts, without decoding. The first leaves the symbols alone, so another thread
 * may read those meanwhile. */
WoRecordingStep wo_recording_read_records(WoRecording *self, WoRecordVector *records,
                                          GError **error);
gboolean wo_recording_read_symbols(WoRecording *self, GError **error);

WoEnding wo_recording_get_ending(const WoRecording *self);
/* Any bytes but zero, or NULL. The first chunk of symbols is read on opening, and has `command`,
 * `host` and `path`. */
const char *wo_recording_get_property(const WoRecording *self, const char *key);
/* NULL for a number that the file has not defined. */
const void *wo_recording_get_symbol(const WoRecording *self, WcSymbolKind kind, guint32 number,
                                    guint32 *size);

/* Of those for holders that have been read so far; each device's counts on its own. */
static inline guint32 wo_recording_count_searches(const WoRecording *self)
{
  return (guint32)self->symbols.of_kind[WC_SYMBOL_SEARCH].len;
}

/* Whether the job answers a request for one. */
static inline gboolean wo_recording_can_search(const WoRecording *self)
{
  return wo_recording_get_property(self, "holders") != NULL;
}
