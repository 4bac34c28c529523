#include "read/recording/wo-recording-salvage.h"

#include "base/wo-vector.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A chunk of records that is all from one use. */
typedef struct Piece Piece;
struct Piece {
  WcChunk head;
  const Piece *last; /* of the whole pieces that follow it without a break */
  gsize n_left;      /* those, with itself */
};

typedef struct {
  int fd;
  WO_VECTOR(Piece) pieces; /* by id */
} Copy;

static gboolean read_part(int fd, guint64 index, guint64 offset, void *part, gsize size)
{
  return pread(fd, part, size, (off_t)(index * WC_CHUNK_SIZE + offset)) == (gssize)size;
}

static gboolean read_record(int fd, const WcChunk *head, guint64 offset, WcRecord *record)
{
  return read_part(fd, wc_link_index(head->id), sizeof *head + offset, record, sizeof *record);
}

/* A copy has a chunk's end from later than its head, so equal ids vouch for all between them. The
 * file's last chunk may lack its end, and then is read as far as it goes. */
static gboolean is_whole(int fd, guint64 index, const WcChunk *head)
{
  WcRecord first;
  WcLink repeated;
  if (wc_link_index(head->id) != index || head->used > WC_CHUNK_PAYLOAD)
    return FALSE;
  if (head->role == WC_ROLE_UNSTATED)
    return head->used == 0 || !read_record(fd, head, 0, &first) || first.type == WC_CLOCK;
  if (!read_part(fd, index, WC_CHUNK_SIZE - sizeof repeated, &repeated, sizeof repeated))
    return head->role == WC_ROLE_EVENTS;
  return head->role != WC_ROLE_SYMBOLS && repeated == head->id;
}

static int compare_pieces(const void *a, const void *b)
{
  WcLink first = ((const Piece *)a)->head.id;
  WcLink second = ((const Piece *)b)->head.id;
  return (first > second) - (first < second);
}

static const Piece *find_piece(const Copy *self, WcLink link)
{
  if (self->pieces.len == 0)
    return NULL;
  return bsearch(&(Piece){{link}}, self->pieces.data, self->pieces.len, sizeof(Piece),
                 compare_pieces);
}

/* Links rise along a chain. */
static void list_pieces(Copy *self, guint64 size)
{
  guint64 count = MIN(size / WC_CHUNK_SIZE + 1, 1U << WC_LINK_INDEX_BITS);
  for (guint64 index = 1; index < count; index++) {
    WcChunk head;
    if (read_part(self->fd, index, 0, &head, sizeof head) && is_whole(self->fd, index, &head))
      wo_vector_push(&self->pieces, (Piece){head});
  }
  if (self->pieces.len > 0)
    qsort(self->pieces.data, self->pieces.len, sizeof(Piece), compare_pieces);
  for (gsize i = self->pieces.len; i-- > 0;) {
    Piece *piece = &self->pieces.data[i];
    const Piece *next =
        piece->head.next > piece->head.id ? find_piece(self, piece->head.next) : NULL;
    piece->last = next != NULL ? next->last : piece;
    piece->n_left = next != NULL ? next->n_left + 1 : 1;
  }
}

static gboolean has_whole_chain(const Copy *self, WcLink link)
{
  const Piece *first = find_piece(self, link);
  return link == 0 || (first != NULL && first->last->head.next == 0);
}

/* Whether a whole history starts with the piece. */
static gboolean read_root(const Copy *self, const Piece *first, WoSalvage *found)
{
  const WcChunk *last = &first->last->head;
  WcRecord end;
  if (first->head.role != WC_ROLE_HISTORY_START || last->next != 0 || last->used < sizeof end ||
      !read_record(self->fd, last, last->used - sizeof end, &end) || end.type != WC_HISTORY_END)
    return FALSE;
  *found = (WoSalvage){
      .root = {first->head.id, end.address, end.size_low | (guint64)end.size_high << 32},
      .flags = end.extra & WC_FLAG_PEAK_DROPPED,
  };
  return TRUE;
}

/* Ends the events where their chain breaks. Returns a link that rises with the time reached. */
static WcLink follow_events(const Copy *self, WoSalvage *found)
{
  const Piece *first = find_piece(self, found->root.events);
  if (first != NULL) {
    found->last = first->last->head.id;
    return found->last;
  }
  WcLink missing = found->root.events;
  found->root.events = 0;
  return missing - 1;
}

/* The history that leads furthest, and of equals the oldest, which has the most events behind it.
 */
static gboolean choose_history(const Copy *self, const WcRoot *own, WoSalvage *best)
{
  WcLink furthest = 0;
  if (has_whole_chain(self, own->history) &&
      (own->history != 0 || find_piece(self, own->events) != NULL)) {
    *best = (WoSalvage){*own};
    furthest = follow_events(self, best);
  }
  for (gsize i = 0; i < self->pieces.len; i++) {
    WoSalvage found;
    WcLink reached =
        read_root(self, &self->pieces.data[i], &found) ? follow_events(self, &found) : 0;
    if (reached > furthest) {
      *best = found;
      furthest = reached;
    }
  }
  return furthest != 0;
}

static WoSalvage choose_longest_events(const Copy *self)
{
  WoSalvage best = {.lacks_start = TRUE};
  gsize longest = 0;
  for (gsize i = 0; i < self->pieces.len; i++) {
    const Piece *piece = &self->pieces.data[i];
    if (piece->head.role <= WC_ROLE_EVENTS && piece->n_left >= longest) {
      best.root.events = piece->head.id;
      best.last = piece->last->head.id;
      longest = piece->n_left;
    }
  }
  return best;
}

gboolean wo_salvage_find(int fd, const WcHeader *header, WoSalvage *salvage)
{
  struct stat status;
  if (fstat(fd, &status) != 0)
    return FALSE;
  Copy self = {fd};
  list_pieces(&self, (guint64)status.st_size);

  const WcRoot *own = &header->roots[header->generation % 2];
  if (!choose_history(&self, own, salvage))
    *salvage = choose_longest_events(&self);
  salvage->is_torn = !has_whole_chain(&self, own->history) || !has_whole_chain(&self, own->events);
  wo_vector_clear(&self.pieces);
  return TRUE;
}
