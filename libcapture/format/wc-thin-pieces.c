#include "format/wc-thin-pieces.h"

#include <stdlib.h>

static bool push(WcPieces *self, WcPiece piece)
{
  if (self->len == self->capacity) {
    size_t capacity = 2 * self->capacity + 64;
    WcPiece *data = realloc(self->data, capacity * sizeof *data);
    if (data == NULL)
      return false;
    self->data = data;
    self->capacity = capacity;
  }
  self->data[self->len++] = piece;
  return true;
}

/* Ends the part of a live piece that lies in the range. The rest lives on. */
static bool cut(WcPieces *self, size_t index, uint64_t address, uint64_t end, WcIndex at)
{
  WcPiece piece = self->data[index];
  WcPiece below = piece;
  WcPiece above = piece;
  below.end = address;
  above.address = end;
  if ((piece.address < address && !push(self, below)) || (end < piece.end && !push(self, above)))
    return false;

  piece.address = piece.address < address ? address : piece.address;
  piece.end = end < piece.end ? end : piece.end;
  piece.death = at;
  self->data[index] = self->data[self->n_dead];
  self->data[self->n_dead++] = piece;
  return true;
}

bool wc_pieces_apply(WcPieces *self, const WcEntry *entry, WcIndex at, uint64_t *reserved)
{
  uint64_t end = entry->address + entry->size;
  if (end <= entry->address)
    return true;
  if (wc_type_reserve_sign(entry->type) > 0) {
    *reserved += entry->size;
    return push(self, (WcPiece){entry->address, end, at, WC_NEVER, entry->device});
  }

  /* A scan will do: the driver takes far longer to release a segment. */
  for (size_t i = self->n_dead; i < self->len; i++) {
    const WcPiece *piece = &self->data[i];
    bool overlaps =
        piece->device == entry->device && piece->address < end && entry->address < piece->end;
    if (!overlaps)
      continue;
    if (!cut(self, i, entry->address, end, at))
      return false;
    const WcPiece *ended = &self->data[self->n_dead - 1];
    *reserved -= ended->end - ended->address;
  }
  return true;
}

static int compare_spans(const void *a, const void *b)
{
  const WcSpan *first = a;
  const WcSpan *second = b;
  if (first->at != second->at)
    return first->at > second->at ? 1 : -1;
  return (first->address > second->address) - (first->address < second->address);
}

static size_t join_neighbors(WcSpan *spans, size_t count)
{
  size_t n_joined = 0;
  for (size_t i = 0; i < count; i++) {
    WcSpan *last = n_joined > 0 ? &spans[n_joined - 1] : NULL;
    if (last != NULL && last->at == spans[i].at && last->end == spans[i].address)
      last->end = spans[i].end;
    else
      spans[n_joined++] = spans[i];
  }
  return n_joined;
}

size_t wc_pieces_list_spans(const WcPieces *self, uint8_t last_kept, WcSpan *spans)
{
  size_t count = 0;
  for (size_t i = 0; i < self->len; i++) {
    const WcPiece *piece = &self->data[i];
    if (piece->priority > last_kept)
      continue;
    spans[count++] = (WcSpan){piece->birth, piece->address, piece->end};
    if (piece->death != WC_NEVER)
      spans[count++] = (WcSpan){piece->death, piece->address, piece->end};
  }
  qsort(spans, count, sizeof *spans, compare_spans);
  return join_neighbors(spans, count);
}
