#include "jobs/remote/wo-mirror.h"

#include "base/wo-vector.h"
#include "format/wc-format.h"
#include "jobs/remote/wo-changes.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gi18n.h>
#include <string.h>
#include <unistd.h>

#define UNKNOWN_GENERATION G_MAXUINT64
#define MAX_OVERTAKINGS 16

typedef struct {
  WcLink remote;
  WcLink local;
} Chunk;

typedef struct {
  WO_VECTOR(Chunk) chunks;
  guint64 used; /* of the last */
} Chain;

struct WoMirror {
  int fd;
  int write_error; /* an errno value */
  GStrv sources;
  WoMirrorStatus status;

  Chain chains[WO_N_CHAINS];
  WoIndexVector free;
  WoIndexVector outdated; /* chunks that the published root still leads to */
  guint32 n_chunks;
  guint64 serial;

  gint64 start_us;
  guint64 remote_generation;
  gboolean awaits_history; /* of that generation, which is not published until then */
  guint n_overtakings;     /* since it was last current */
  WcHeader published;

  guint64 n_searches_passed; /* the local count of requests when one was last passed on */
  guint64 search_ticket;     /* the job's count for that */
};

WoMirror *wo_mirror_new(int fd, const char *const *sources)
{
  WoMirror *self = g_new0(WoMirror, 1);
  self->fd = fd;
  self->sources = g_strdupv((GStrv)sources);
  self->status.ending = WO_ENDING_RUNNING;
  self->n_chunks = 1;
  self->remote_generation = UNKNOWN_GENERATION;
  return self;
}

WoMirrorStatus wo_mirror_get_status(const WoMirror *self)
{
  return self->status;
}

/* The file */

/* After one failure nothing more is written, so what readers can reach stays whole. */
static void write_at(WoMirror *self, guint32 index, gsize offset, const void *bytes, gsize size)
{
  errno = ENOSPC; /* a short write sets none */
  off_t position = (off_t)index * WC_CHUNK_SIZE + (off_t)offset;
  if (self->write_error == 0 && size > 0 && pwrite(self->fd, bytes, size, position) != (gssize)size)
    self->write_error = errno;
}

static void write_word(WoMirror *self, guint32 index, gsize offset, guint64 value)
{
  write_at(self, index, offset, &value, sizeof value);
}

static void set_lock(WoMirror *self, short type)
{
  struct flock whole = {.l_type = type, .l_whence = SEEK_SET};
  fcntl(self->fd, F_OFD_SETLK, &whole);
}

static void write_flags(WoMirror *self, guint32 flags)
{
  if (flags != self->published.flags)
    write_at(self, 0, offsetof(WcHeader, flags), &flags, sizeof flags);
  self->published.flags = flags;
}

void wo_mirror_free(WoMirror *self)
{
  self->write_error = 0;
  if (self->status.ending == WO_ENDING_RUNNING)
    write_flags(self, self->published.flags | WC_FLAG_COPY);
  close(self->fd);
  g_strfreev(self->sources);
  for (gsize i = 0; i < WO_N_CHAINS; i++)
    wo_vector_clear(&self->chains[i].chunks);
  wo_vector_clear(&self->free);
  wo_vector_clear(&self->outdated);
  g_free(self);
}

/* Chains */

static WcLink take_chunk(WoMirror *self)
{
  guint32 index = self->free.len > 0 ? self->free.data[--self->free.len] : self->n_chunks++;
  if (index >= 1U << WC_LINK_INDEX_BITS)
    self->write_error = EFBIG;
  WcChunk head = {.id = ++self->serial << WC_LINK_INDEX_BITS | index};
  write_at(self, index, 0, &head, sizeof head);
  return head.id;
}

static void begin_chunk(WoMirror *self, Chain *chain, WcLink remote)
{
  Chunk chunk = {remote, take_chunk(self)};
  if (chain->chunks.len > 0)
    write_word(self, wc_link_index(wo_vector_last(&chain->chunks)->local), offsetof(WcChunk, next),
               chunk.local);
  wo_vector_push(&chain->chunks, chunk);
  chain->used = 0;
}

static WcLink last_link(const Chain *chain)
{
  return chain->chunks.len > 0 ? wo_vector_last(&chain->chunks)->remote : 0;
}

static WcLink first_local_link(const Chain *chain)
{
  return chain->chunks.len > 0 ? chain->chunks.data[0].local : 0;
}

/* Returns FALSE unless the part is what comes next. */
static gboolean append(WoMirror *self, Chain *chain, WcLink link, guint64 start, GVariant *payload)
{
  gsize size = g_variant_get_size(payload);
  if (link > last_link(chain))
    begin_chunk(self, chain, link);
  if (link == 0 || link != last_link(chain) || start != chain->used ||
      size > WC_CHUNK_PAYLOAD - start)
    return FALSE;
  if (size == 0)
    return TRUE;
  guint32 index = wc_link_index(wo_vector_last(&chain->chunks)->local);
  chain->used += size;
  write_at(self, index, sizeof(WcChunk) + start, g_variant_get_data(payload), size);
  write_word(self, index, offsetof(WcChunk, used), chain->used);
  self->status.n_bytes += size;
  return TRUE;
}

static void drop_before(Chain *chain, WcLink remote, WoIndexVector *dropped)
{
  gsize count = 0;
  for (; count < chain->chunks.len && chain->chunks.data[count].remote < remote; count++)
    wo_vector_push(dropped, wc_link_index(chain->chunks.data[count].local));
  chain->chunks.len -= count;
  if (count > 0)
    memmove(chain->chunks.data, chain->chunks.data + count, chain->chunks.len * sizeof(Chunk));
  if (chain->chunks.len == 0)
    chain->used = 0;
}

static void begin_generation(WoMirror *self, const WcHeader *header)
{
  Chain *events = &self->chains[WO_CHAIN_EVENTS];
  drop_before(&self->chains[WO_CHAIN_HISTORY], G_MAXUINT64,
              self->awaits_history ? &self->free : &self->outdated);
  drop_before(events, header->roots[header->generation % 2].events, &self->outdated);
  self->n_overtakings += events->chunks.len == 0;
  self->remote_generation = header->generation;
  self->awaits_history = TRUE;
}

/* The header */

/* As a fold does it: the other root, then the generation, and only then the old chunks. */
static void publish_root(WoMirror *self, const WcHeader *remote)
{
  WcHeader *header = &self->published;
  gsize slot = ++header->generation % 2;
  header->roots[slot] = (WcRoot){
      first_local_link(&self->chains[WO_CHAIN_HISTORY]),
      first_local_link(&self->chains[WO_CHAIN_EVENTS]),
      remote->roots[remote->generation % 2].n_folded,
  };
  write_at(self, 0, offsetof(WcHeader, roots) + slot * sizeof(WcRoot), &header->roots[slot],
           sizeof(WcRoot));
  write_word(self, 0, offsetof(WcHeader, generation), header->generation);
  for (gsize i = 0; i < self->outdated.len; i++) {
    write_word(self, self->outdated.data[i], offsetof(WcChunk, id), 0);
    wo_vector_push(&self->free, self->outdated.data[i]);
  }
  self->outdated.len = 0;
  self->awaits_history = FALSE;
}

/* An unchanged file is not touched, since that would make a window reload it. The count of requests
 * for a search is left to local programs. Without an inode, a killed job is not taken for a copy.
 */
static void publish_header(WoMirror *self, WcHeader header)
{
  const WcHeader *old = &self->published;
  guint32 flags = header.flags;
  gboolean is_answered = header.n_search_answers >= self->search_ticket;
  header.n_search_answers = is_answered ? self->n_searches_passed : old->n_search_answers;
  header.n_search_requests = 0;
  header.inode = 0;
  header.symbols = first_local_link(&self->chains[WO_CHAIN_SYMBOLS]);
  header.generation = old->generation;
  memcpy(header.roots, old->roots, sizeof header.roots);
  header.flags = old->flags;
  if (memcmp(&header, old, sizeof header) != 0) {
    write_at(self, 0, 0, &header, offsetof(WcHeader, n_search_requests));
    write_word(self, 0, offsetof(WcHeader, n_search_answers), header.n_search_answers);
  }
  self->published = header;
  write_flags(self, flags);
}

/* Requests and answers */

static guint64 count_search_requests(const WoMirror *self)
{
  guint64 count = 0;
  off_t offset = offsetof(WcHeader, n_search_requests);
  return pread(self->fd, &count, sizeof count, offset) == sizeof count ? count : 0;
}

static GVariant *make_request(const WoMirror *self, gboolean wants_search)
{
  const Chain *symbols = &self->chains[WO_CHAIN_SYMBOLS];
  const Chain *history = &self->chains[WO_CHAIN_HISTORY];
  const Chain *events = &self->chains[WO_CHAIN_EVENTS];
  gboolean has_begun_history = !self->awaits_history || history->chunks.len > 0;
  return g_variant_new("(^aayxt(tt)(tt)(tt)b)", self->sources, self->start_us,
                       has_begun_history ? self->remote_generation : UNKNOWN_GENERATION,
                       last_link(symbols), symbols->used,
                       self->awaits_history ? last_link(history) : 0, history->used,
                       last_link(events), events->used, wants_search);
}

static gboolean take_parts(WoMirror *self, GVariant *parts, const WcHeader *header)
{
  gboolean has_events = FALSE;
  for (gsize i = 0; i < g_variant_n_children(parts); i++) {
    guchar kind = 0;
    WcLink link = 0;
    guint64 start = 0;
    g_autoptr(GVariant) payload = NULL;
    g_variant_get_child(parts, i, "(ytt@ay)", &kind, &link, &start, &payload);
    if (kind >= WO_N_CHAINS || !append(self, &self->chains[kind], link, start, payload))
      return FALSE;
    has_events |= kind == WO_CHAIN_EVENTS;
  }
  if (has_events && self->awaits_history)
    publish_root(self, header);
  return TRUE;
}

static gboolean take_answer(WoMirror *self, GVariant *answer, gboolean has_asked_for_search)
{
  guchar ending = 0;
  gboolean is_current = FALSE;
  g_autoptr(GVariant) bytes = NULL;
  g_autoptr(GVariant) parts = NULL;
  g_variant_get(answer, "(yb@ay@a(yttay))", &ending, &is_current, &bytes, &parts);
  if (g_variant_get_size(bytes) != sizeof(WcHeader))
    return FALSE;
  g_autofree WcHeader *header = g_memdup2(g_variant_get_data(bytes), sizeof *header);

  self->start_us = header->start_us;
  if (has_asked_for_search)
    self->search_ticket = header->n_search_requests;
  if (header->generation != self->remote_generation)
    begin_generation(self, header);
  if (!take_parts(self, parts, header) || (is_current && self->awaits_history))
    return FALSE;
  self->status.is_current = is_current;
  if (!is_current)
    return TRUE;

  /* The job has ended only once all its events are here. */
  if (ending == WO_ENDING_RUNNING)
    set_lock(self, F_WRLCK);
  publish_header(self, *header);
  if (self->write_error != 0)
    return TRUE;
  if (ending != WO_ENDING_RUNNING)
    set_lock(self, F_UNLCK);
  self->status.ending = ending;
  self->n_overtakings = 0;
  return TRUE;
}

gboolean wo_mirror_update(WoMirror *self, WoPeer peer, GCancellable *cancellable, GError **error)
{
  guint64 n_searches = count_search_requests(self);
  gboolean wants_search = n_searches != self->n_searches_passed;
  g_autoptr(GVariant) answer = wo_peer_ask(peer, "changes", make_request(self, wants_search),
                                           WO_CHANGES_ANSWER, cancellable, error);
  if (answer == NULL)
    return FALSE;
  self->n_searches_passed = n_searches;
  if (!take_answer(self, answer, wants_search))
    return wo_remote_fail_garbled(error);
  if (self->write_error != 0) {
    g_set_error(error, G_IO_ERROR, g_io_error_from_errno(self->write_error),
                _("cannot write the local copy: %s"), g_strerror(self->write_error));
    return FALSE;
  }
  if (self->n_overtakings <= MAX_OVERTAKINGS)
    return TRUE;
  self->n_overtakings = 0;
  g_set_error(error, WO_REMOTE_ERROR, WO_REMOTE_ERROR_UNUSABLE,
              _("the job overwrites its recording faster than it can be read; record with a "
                "larger --max-size"));
  return FALSE;
}
