#include "read/recording/wo-recording.h"

#include "base/wo-error.h"
#include "format/wc-read.h"

#include <errno.h>
#include <fcntl.h>
#include <gio/gio.h>
#include <glib/gi18n.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_PROPERTIES 1024

gboolean wo_recording_sniff(const guint8 *head, gsize length)
{
  return length >= WC_MAGIC_SIZE && memcmp(head, WC_MAGIC, WC_MAGIC_SIZE) == 0;
}

static gboolean fail_with_errno(GError **error)
{
  int code = errno;
  g_set_error_literal(error, G_IO_ERROR, g_io_error_from_errno(code), g_strerror(code));
  return FALSE;
}

static gboolean fail_damaged(WcLink link, GError **error)
{
  return wo_fail_at(error, WO_ERROR_MALFORMED, (guint64)wc_link_index(link) * WC_CHUNK_SIZE,
                    _("the recording is damaged, or was replaced while being read"));
}

/* Only asks, so that a reader can never stand in a job's way. */
static gboolean is_locked(int fd)
{
  struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
  return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

gboolean wo_recording_refresh(WoRecording *self, GError **error)
{
  self->is_locked = is_locked(self->fd);
  WcReadStatus status = wc_read_header(self->fd, &self->header);
  if (status == WC_READ_FAILED)
    return fail_with_errno(error);
  if (!wo_recording_sniff((const guint8 *)self->header.magic, WC_MAGIC_SIZE))
    return wo_fail_at(error, WO_ERROR_NOT_SNAPSHOT, 0, _("not a Whyoom recording"));
  if (self->header.version > WC_VERSION) {
    g_set_error(error, WO_ERROR, WO_ERROR_LIMIT,
                _("the recording has format version %u, and this Whyoom reads up to version %u; "
                  "install a newer Whyoom"),
                self->header.version, WC_VERSION);
    return FALSE;
  }
  if (status == WC_READ_SHORT)
    return wo_fail_at(error, WO_ERROR_TRUNCATED, 0, _("the recording ends within its header"));
  return (status == WC_READ_OK && self->header.version > 0) || fail_damaged(0, error);
}

/* Symbols */

static void add_property(WoRecordedSymbols *self, const char *bytes, guint32 size)
{
  g_autofree char *text = g_strndup(bytes, size);
  const char *equals = strchr(text, '=');
  if (equals != NULL && g_hash_table_size(self->properties) < MAX_PROPERTIES)
    g_hash_table_insert(self->properties, g_strndup(text, (gsize)(equals - text)),
                        g_strdup(equals + 1));
}

/* By the latest. */
static void replace_module(WoRecordedSymbols *self, guint32 number)
{
  gsize count = self->of_kind[WC_SYMBOL_MODULE].len;
  WoRecordedSymbol *modules = self->of_kind[WC_SYMBOL_MODULE].data;
  if (number > 0 && number < count)
    modules[number - 1] = modules[count - 1];
}

static void add_symbol(WoRecordedSymbols *self, WcSymbol symbol, const guint8 *bytes)
{
  if (symbol.kind == WC_SYMBOL_PROPERTY)
    add_property(self, (const char *)bytes, symbol.size);
  if (symbol.kind >= WC_N_SYMBOL_KINDS)
    return;
  /* With its padding, so that the next is aligned too. */
  wo_vector_push(&self->of_kind[symbol.kind], (WoRecordedSymbol){self->bytes->len, symbol.size});
  g_byte_array_append(self->bytes, bytes, (guint)(wc_symbol_span(symbol.size) - sizeof symbol));
  if (symbol.kind == WC_SYMBOL_MODULE && symbol.size >= sizeof(WcModuleName))
    replace_module(self, ((const WcModuleName *)bytes)->replaces);
}

static gboolean parse_symbols(WoRecording *self, guint64 end)
{
  WoChunkCursor *cursor = &self->symbol_cursor;
  while (cursor->n_read + sizeof(WcSymbol) <= end) {
    WcSymbol symbol;
    memcpy(&symbol, self->payload + cursor->n_read, sizeof symbol);
    guint64 span = wc_symbol_span(symbol.size);
    if (cursor->n_read + span > end || self->symbols.bytes->len > G_MAXINT32)
      return FALSE;
    add_symbol(&self->symbols, symbol, self->payload + cursor->n_read + sizeof symbol);
    cursor->n_read += span;
  }
  return TRUE;
}

/* Serial numbers rise along a chain, which rules out a cycle. */
static gboolean move_on(WoChunkCursor *cursor, WcLink next, GError **error)
{
  if (next <= cursor->link)
    return fail_damaged(cursor->link, error);
  *cursor = (WoChunkCursor){next};
  return TRUE;
}

static gboolean read_symbols(WoRecording *self, gsize max_chunks, GError **error)
{
  WoChunkCursor *cursor = &self->symbol_cursor;
  for (gsize i = 0; i < max_chunks; i++) {
    WcChunk chunk;
    WcReadStatus status =
        wc_read_chunk(self->fd, cursor->link, cursor->n_read, &chunk, self->payload);
    if (status == WC_READ_FAILED)
      return fail_with_errno(error);
    if (status == WC_READ_REUSED && self->is_users_copy)
      break;
    self->is_cut |= status == WC_READ_SHORT;
    if (status > WC_READ_SHORT || (!parse_symbols(self, chunk.used) && status == WC_READ_OK))
      return fail_damaged(cursor->link, error);
    if (chunk.next == 0)
      break;
    if (!move_on(cursor, chunk.next, error))
      return FALSE;
  }
  return TRUE;
}

const void *wo_recording_get_symbol(const WoRecording *self, WcSymbolKind kind, guint32 number,
                                    guint32 *size)
{
  if (number == 0 || number > self->symbols.of_kind[kind].len)
    return NULL;
  const WoRecordedSymbol *symbol = &self->symbols.of_kind[kind].data[number - 1];
  *size = symbol->size;
  return self->symbols.bytes->data + symbol->offset;
}

const char *wo_recording_get_property(const WoRecording *self, const char *key)
{
  return g_hash_table_lookup(self->symbols.properties, key);
}

/* Records */

static void rewind_records(WoRecording *self)
{
  self->generation = self->header.generation;
  self->root = self->is_users_copy ? self->salvage.root : self->header.roots[self->generation % 2];
  self->n_events_read = 0;
  self->is_in_history = self->root.history != 0;
  self->records = (WoChunkCursor){self->is_in_history ? self->root.history : self->root.events};
}

static WoRecordingStep restart(WoRecording *self, GError **error)
{
  if (!wo_recording_refresh(self, error))
    return WO_RECORDING_FAILED;
  if (self->header.generation == self->generation || self->is_users_copy) {
    fail_damaged(self->records.link, error);
    return WO_RECORDING_FAILED;
  }
  rewind_records(self);
  return WO_RECORDING_RESTARTED;
}

/* The chunk's payload up to `end` lies behind the records. Keeps what is new of it. */
static void keep_new_records(WoRecording *self, guint64 end, WoRecordVector *records)
{
  WcRecord *payload = records->data + records->len;
  gsize first = self->records.n_read / sizeof(WcRecord);
  gsize count = end / sizeof(WcRecord) - first;
  if (first > 0)
    memmove(payload, payload + first, count * sizeof(WcRecord));
  gsize n_events = 0;
  for (gsize i = 0; i < count; i++)
    n_events += wc_record_is_new_event(&payload[i]);
  self->n_events_read += self->is_in_history ? 0 : n_events;
  self->records.n_read += count * sizeof(WcRecord);
  records->len += count;
}

static WoRecordingStep leave_chunk(WoRecording *self, const WcChunk *chunk, gboolean is_whole,
                                   GError **error)
{
  WoRecordingStep step = self->is_in_history ? WO_RECORDING_HISTORY : WO_RECORDING_EVENTS;
  gboolean is_last = self->is_users_copy && self->records.link == self->salvage.last;
  if (chunk->next != 0 && !is_last)
    return move_on(&self->records, chunk->next, error) ? step : WO_RECORDING_FAILED;
  if (!self->is_in_history || !is_whole)
    return WO_RECORDING_CAUGHT_UP;
  self->is_in_history = FALSE;
  self->records = (WoChunkCursor){self->root.events};
  return step;
}

WoRecordingStep wo_recording_read_records(WoRecording *self, WoRecordVector *records,
                                          GError **error)
{
  WcChunk chunk;
  WoChunkCursor start = self->records;
  if (start.link == 0 && self->is_users_copy)
    return WO_RECORDING_CAUGHT_UP;
  wo_vector_reserve(records, records->len + WC_CHUNK_SIZE / sizeof(WcRecord));
  WcReadStatus status =
      wc_read_chunk(self->fd, start.link, start.n_read, &chunk, records->data + records->len);
  if (status == WC_READ_REUSED || status == WC_READ_DAMAGED)
    return restart(self, error);
  if (status == WC_READ_FAILED) {
    fail_with_errno(error);
    return WO_RECORDING_FAILED;
  }

  self->is_cut |= status == WC_READ_SHORT;
  keep_new_records(self, chunk.used, records);
  return leave_chunk(self, &chunk, status == WC_READ_OK, error);
}

gboolean wo_recording_read_symbols(WoRecording *self, GError **error)
{
  return read_symbols(self, G_MAXSIZE, error);
}

WoRecordingStep wo_recording_read(WoRecording *self, WcEntries *entries, GError **error)
{
  self->undecoded.len = 0;
  WoRecordingStep step = wo_recording_read_records(self, &self->undecoded, error);
  if (step == WO_RECORDING_FAILED || step == WO_RECORDING_RESTARTED)
    return step;
  if (!wc_entries_reserve(entries, self->undecoded.len)) {
    errno = ENOMEM;
    fail_with_errno(error);
    return WO_RECORDING_FAILED;
  }
  for (gsize i = 0; i < self->undecoded.len; i++)
    entries->len +=
        wc_entry_decode(&entries->data[entries->len], &self->undecoded.data[i], &self->clock);
  return wo_recording_read_symbols(self, error) ? step : WO_RECORDING_FAILED;
}

WoEnding wo_recording_get_ending(const WoRecording *self)
{
  if (self->header.flags & WC_FLAG_FINISHED)
    return WO_ENDING_FINISHED;
  if (self->is_locked)
    return WO_ENDING_RUNNING;
  return self->is_users_copy || self->header.flags & WC_FLAG_COPY ? WO_ENDING_COPY
                                                                  : WO_ENDING_ABRUPT;
}

/* Copies */

/* A later file can get the inode of a deleted one. */
static gboolean is_original(const WoRecording *self)
{
  struct statx status;
  if (statx(self->fd, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &status) != 0 ||
      status.stx_ino != self->header.inode)
    return FALSE;
  gint64 birth_us = status.stx_btime.tv_sec * G_USEC_PER_SEC + status.stx_btime.tv_nsec / 1000;
  return !(status.stx_mask & STATX_BTIME) || birth_us <= self->header.start_us;
}

/* `whyoom run` moves the local file of a killed job to its place. */
static gboolean is_rescued(const WoRecording *self)
{
  g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", self->fd);
  g_autofree char *path = g_file_read_link(link, NULL);
  return path != NULL && wo_recording_get_property(self, "spool") != NULL &&
         g_strcmp0(path, wo_recording_get_property(self, "path")) == 0;
}

/* A copy whose header has the job's exit was made after it, and so is as good as the original. */
static gboolean check_for_copy(WoRecording *self, GError **error)
{
  if (wo_recording_get_ending(self) != WO_ENDING_ABRUPT || self->header.ending.exit != 0 ||
      is_original(self) || is_rescued(self))
    return TRUE;
  if (!wo_salvage_find(self->fd, &self->header, &self->salvage))
    return fail_with_errno(error);
  /* Where the header does not name its file, only the tears tell. */
  self->is_users_copy = self->header.inode != 0 || self->salvage.is_torn;
  return TRUE;
}

static WoRecording *take_descriptor(int fd, GError **error)
{
  if (fd < 0) {
    fail_with_errno(error);
    return NULL;
  }
  g_autoptr(WoRecording) self = g_new0(WoRecording, 1);
  self->fd = fd;
  self->payload = g_malloc(WC_CHUNK_PAYLOAD);
  self->symbols.bytes = g_byte_array_sized_new(WC_CHUNK_SIZE);
  self->symbols.properties = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  if (!wo_recording_refresh(self, error))
    return NULL;

  self->symbol_cursor.link = self->header.symbols;
  if (!read_symbols(self, 1, error) || !check_for_copy(self, error))
    return NULL;
  rewind_records(self);
  return g_steal_pointer(&self);
}

WoRecording *wo_recording_open(int fd, GError **error)
{
  return take_descriptor(fcntl(fd, F_DUPFD_CLOEXEC, 0), error);
}

WoRecording *wo_recording_open_path(const char *path, GError **error)
{
  /* Opening a named pipe must not wait for its writer. */
  return take_descriptor(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), error);
}

void wo_recording_free(WoRecording *self)
{
  close(self->fd);
  for (gsize i = 0; i < WC_N_SYMBOL_KINDS; i++)
    wo_vector_clear(&self->symbols.of_kind[i]);
  g_byte_array_unref(self->symbols.bytes);
  g_hash_table_unref(self->symbols.properties);
  g_free(self->payload);
  wo_vector_clear(&self->undecoded);
  g_free(self);
}
