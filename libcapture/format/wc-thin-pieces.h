/* An expandable segment is unmapped in other ranges than it was mapped in, so segment events are
 * cut into pieces that each have one birth and one death. */
#pragma once

#include "format/wc-thin-moments.h"

/* A part of a segment that was reserved by one entry and released by one. */
typedef struct {
  uint64_t address;
  uint64_t end;
  WcIndex birth;
  WcIndex death;
  uint8_t device;
  uint8_t priority;
} WcPiece;

typedef struct {
  WcPiece *data; /* the live ones come last */
  size_t len;
  size_t capacity;
  size_t n_dead;
} WcPieces;

/* Takes a segment event, and updates its device's reserved bytes. Returns false when memory runs
 * out. */
bool wc_pieces_apply(WcPieces *self, const WcEntry *entry, WcIndex at, uint64_t *reserved);

/* What remains of a segment event. */
typedef struct {
  WcIndex at;
  uint64_t address;
  uint64_t end;
} WcSpan;

/* Fills `spans`, which has room for two per piece, in order of `at`. Returns their number. */
size_t wc_pieces_list_spans(const WcPieces *self, uint8_t last_kept, WcSpan *spans);
