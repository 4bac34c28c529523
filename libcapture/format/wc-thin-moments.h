#pragma once

#include "format/wc-thin.h"

/* An index into the entries. As a moment: the state after that entry. */
typedef uint32_t WcIndex;
#define WC_NEVER UINT32_MAX

/* How readily something is given up. All of a rank is kept, or none of it. */
enum {
  WC_RANK_SURVIVOR,
  WC_RANK_PEAK,
  WC_RANK_OOM,
  WC_RANK_HALVES, /* the peaks of 2 stretches; each later rank has twice as many */
  WC_RANK_DROPPED = WC_RANK_HALVES + 5,
};

#define WC_N_STRETCHES 32
#define WC_MAX_OOMS 16

typedef struct {
  uint64_t bytes;
  WcIndex at;
} WcPeak;

typedef struct {
  WcIndex at;
  uint8_t rank;
} WcMoment;

/* One device's moments. All zeros is the start. */
typedef struct {
  uint64_t requested;
  uint64_t allocated;
  uint64_t reserved;
  WcPeak allocated_peak;
  WcPeak reserved_peak;
  WcPeak stretches[WC_N_STRETCHES];
  WcIndex ooms[WC_MAX_OOMS]; /* the first, then the latest */
  size_t n_ooms;
  WcIndex older_end; /* one more than the last older entry, until its state has been noted */

  WcMoment chosen[3 + WC_MAX_OOMS + WC_N_STRETCHES]; /* ascending */
  size_t n_chosen;
} WcMoments;

/* Call with the totals as they are after the entry. */
void wc_moments_note_growth(WcMoments *self, WcIndex at, unsigned stretch);
void wc_moments_note_oom(WcMoments *self, WcIndex at);
void wc_moments_choose(WcMoments *self);
/* The rank of something that is alive from `birth` until just before `death`. */
uint8_t wc_moments_rank(const WcMoments *self, WcIndex birth, WcIndex death);

/* A part of a segment that was reserved by one entry and released by one. */
typedef struct {
  uint64_t address;
  uint64_t end;
  WcIndex birth;
  WcIndex death;
  uint8_t device;
  uint8_t rank;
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
size_t wc_pieces_list_spans(const WcPieces *self, uint8_t last_rank, WcSpan *spans);
