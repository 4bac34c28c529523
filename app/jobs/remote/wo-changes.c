#include "jobs/remote/wo-changes.h"

#include "format/wc-read.h"
#include "jobs/follow/wo-search-request.h"
#include "read/recording/wo-recording.h"

#include <glib/gi18n.h>

#define MAX_RESTARTS 64

typedef struct {
  guint64 generation;
  WoChunkCursor cursors[WO_N_CHAINS];
} Known;

typedef struct {
  WoRecording *recording;
  GPtrArray *parts[WO_N_CHAINS]; /* of GVariant */
  gsize room;
  gboolean is_overtaken;
  guint8 payload[WC_CHUNK_PAYLOAD];
} Reading;

GHashTable *wo_changes_new_table(void)
{
  return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)wo_recording_free);
}

static Reading *reading_new(WoRecording *recording)
{
  Reading *self = g_new0(Reading, 1);
  self->recording = recording;
  for (gsize i = 0; i < WO_N_CHAINS; i++)
    self->parts[i] = g_ptr_array_new_with_free_func((GDestroyNotify)g_variant_unref);
  return self;
}

static void reading_free(Reading *self)
{
  for (gsize i = 0; i < WO_N_CHAINS; i++)
    g_ptr_array_unref(self->parts[i]);
  g_free(self);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reading, reading_free)

/* Reads at least one chunk. Returns whether it has reached the chain's end. */
static gboolean read_chain(Reading *self, WoChainKind kind, WoChunkCursor at)
{
  while (at.link != 0) {
    WcChunk chunk;
    WcReadStatus status =
        wc_read_chunk(self->recording->fd, at.link, at.n_read, &chunk, self->payload);
    self->is_overtaken |= status != WC_READ_OK || (chunk.next != 0 && chunk.next <= at.link);
    if (self->is_overtaken)
      return FALSE;
    gsize size = chunk.used - at.n_read;
    GVariant *part = g_variant_new("(ytt@ay)", kind, at.link, at.n_read,
                                   wo_variant_new_bytes(self->payload + at.n_read, size));
    g_ptr_array_add(self->parts[kind], g_variant_ref_sink(part));
    self->room -= MIN(self->room, size + sizeof chunk);
    at = (WoChunkCursor){chunk.next};
    if (self->room == 0)
      break;
  }
  return at.link == 0;
}

/* After a fold, the history is new, and so are the events if the fold has overtaken the client. */
static Known update_cursors(Known known, const WcHeader *header)
{
  const WcRoot *root = &header->roots[header->generation % 2];
  if (known.generation != header->generation)
    known.cursors[WO_CHAIN_HISTORY] = (WoChunkCursor){root->history};
  if (known.cursors[WO_CHAIN_EVENTS].link < root->events)
    known.cursors[WO_CHAIN_EVENTS] = (WoChunkCursor){root->events};
  if (known.cursors[WO_CHAIN_SYMBOLS].link == 0)
    known.cursors[WO_CHAIN_SYMBOLS] = (WoChunkCursor){header->symbols};
  return known;
}

/* The symbols are read last, so that they cover the records. Returns whether that is all. */
static gboolean read_chains(Reading *self, const WoChunkCursor *cursors, gboolean *has_symbols)
{
  self->room = WO_ANSWER_BYTES;
  gboolean has_records = read_chain(self, WO_CHAIN_HISTORY, cursors[WO_CHAIN_HISTORY]) &&
                         read_chain(self, WO_CHAIN_EVENTS, cursors[WO_CHAIN_EVENTS]);
  self->room = WO_ANSWER_BYTES;
  *has_symbols = read_chain(self, WO_CHAIN_SYMBOLS, cursors[WO_CHAIN_SYMBOLS]);
  return has_records && *has_symbols;
}

/* NULL if a chunk was not what its link promised. */
static GVariant *read_changes(WoRecording *recording, Known known)
{
  g_autoptr(Reading) self = reading_new(recording);
  known = update_cursors(known, &recording->header);
  gboolean has_symbols = FALSE;
  gboolean is_all = read_chains(self, known.cursors, &has_symbols);
  if (self->is_overtaken)
    return NULL;

  GVariantBuilder parts;
  g_variant_builder_init(&parts, G_VARIANT_TYPE("a(yttay)"));
  for (gsize kind = 0; kind < (has_symbols ? WO_N_CHAINS : 1); kind++) {
    for (guint i = 0; i < self->parts[kind]->len; i++)
      g_variant_builder_add_value(&parts, self->parts[kind]->pdata[i]);
  }
  return g_variant_new("(yb@aya(yttay))", wo_recording_get_ending(recording), is_all,
                       wo_variant_new_bytes(&recording->header, sizeof recording->header), &parts);
}

static GVariant *read_between_folds(WoRecording *recording, Known known, GError **error)
{
  for (guint i = 0; i < MAX_RESTARTS; i++) {
    if (!wo_recording_refresh(recording, error))
      return NULL;
    GVariant *answer = read_changes(recording, known);
    if (answer != NULL)
      return answer;
  }
  g_set_error_literal(
      error, G_IO_ERROR, G_IO_ERROR_FAILED,
      wo_recording_get_ending(recording) == WO_ENDING_COPY
          ? _("the job's own file is gone, and its last copy is older than what has arrived")
          : _("the recording is damaged, or was replaced while being read"));
  return NULL;
}

/* Returns the path under which it is in the table. */
static const char *open_first(GHashTable *recordings, const char *const *paths, gint64 start_us,
                              GError **error)
{
  for (const char *const *path = paths; *path != NULL; path++) {
    WoRecording *recording = g_hash_table_lookup(recordings, *path);
    if (recording == NULL && (recording = wo_recording_open_path(*path, NULL)) != NULL)
      g_hash_table_insert(recordings, g_strdup(*path), recording);
    if (recording != NULL && (start_us == 0 || recording->header.start_us == start_us))
      return *path;
    g_hash_table_remove(recordings, *path);
  }
  g_set_error(error, G_IO_ERROR, G_IO_ERROR_NOT_FOUND, _("the recording was deleted or replaced"));
  return NULL;
}

GVariant *wo_changes_answer(GHashTable *recordings, GVariant *request, GError **error)
{
  g_autofree const char **paths = NULL;
  gint64 start_us = 0;
  Known known;
  gboolean wants_search = FALSE;
  WoChunkCursor *at = known.cursors;
  g_variant_get(request, "(^a&ayxt(tt)(tt)(tt)b)", &paths, &start_us, &known.generation,
                &at[0].link, &at[0].n_read, &at[1].link, &at[1].n_read, &at[2].link, &at[2].n_read,
                &wants_search);
  const char *path = open_first(recordings, paths, start_us, error);
  if (path == NULL)
    return NULL;

  /* Where this fails, the header shows no open request, and the client stops waiting. */
  guint64 ticket = 0;
  if (wants_search)
    wo_search_request_send(path, &ticket, NULL);
  WoRecording *recording = g_hash_table_lookup(recordings, path);
  GVariant *answer = read_between_folds(recording, known, error);
  if (answer == NULL)
    return NULL;

  /* A periodic copy is replaced as a whole, so it is opened anew each time. */
  gboolean is_all = FALSE;
  g_variant_get_child(answer, 1, "b", &is_all);
  if (is_all && wo_recording_get_ending(recording) != WO_ENDING_RUNNING)
    g_hash_table_remove(recordings, path);
  return answer;
}
