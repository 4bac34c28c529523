/* The three chains of chunks in a recording: symbols, events, and the history that the oldest
 * events are folded into when the file may not grow.
 *
 * One thread at a time appends. Another may call wc_store_fold_ahead() meanwhile. */
#pragma once

#include "format/wc-entry.h"
#include "writer/wc-file.h"

/* The end of a chain of records. */
typedef struct {
  WcChunk *chunk;
  size_t n_left;
  uint64_t clock;
} WcTail;

/* Why events are being lost. */
typedef enum {
  WC_LOSS_NONE,
  WC_LOSS_LIMIT,  /* the live blocks do not fit into the size limit */
  WC_LOSS_STUCK,  /* they do not fit into the file, which cannot grow to its limit */
  WC_LOSS_MEMORY, /* this one is final */
} WcLoss;

/* While events are lost, they are folded in memory alone, until the result fits the file again. */
typedef struct {
  WcLoss loss;
  uint64_t n_lost;
  size_t room;    /* in entries */
  size_t thin_at; /* these two are lengths of the history */
  size_t try_at;
} WcGap;

typedef struct {
  WcFile file;
  WcTail events;
  WcChunk *symbols;
  WcGap gap;
  int64_t balance; /* the sum of wc_entry_weight() over all entries */
  size_t most_live;

  /* Atomic. */
  uint32_t n_sealed; /* the chunks of events before the last that are not yet in `history` */
  uint32_t n_symbol_chunks;
  uint32_t n_history_chunks;
  uint32_t n_thinned_chunks;  /* the size of `history`, at the last thinning */
  uint32_t n_foreseen_chunks; /* what the history will need for the events so far */
  int64_t balance_error;      /* the live entries less their balance, at the last thinning */

  pthread_mutex_t fold_lock;
  WcEntries history;   /* ahead of the file's while it does not fit */
  WcRoot folded;       /* the root that goes with it */
  uint32_t n_absorbed; /* the chunks of events by which it is ahead */
  int64_t folded_balance;
  bool dropped_peak;
} WcStore;

/* Takes over an empty file. Returns an errno value; close the store either way. */
int wc_store_open(WcStore *self, int fd, uint64_t max_size, int64_t start_us);
void wc_store_close(WcStore *self);
void wc_store_add_flag(WcStore *self, uint32_t flag);
void wc_store_withdraw_cpu(WcStore *self);

/* Returns false in a gap, where the entry does not reach the file. */
bool wc_store_append(WcStore *self, const WcEntry *entry);
/* Returns false when there is no room for it. */
bool wc_store_append_symbol(WcStore *self, WcSymbolKind kind, const void *bytes, uint32_t size);
/* About how many entries are needed for what is alive now. */
size_t wc_store_count_live(const WcStore *self);

/* Whether appending will soon have to fold, unless wc_store_fold_ahead() does so first. */
bool wc_store_runs_short(WcStore *self);
void wc_store_fold_ahead(WcStore *self);

/* For wc-fold.c. */

/* A chunk also has clock records, and its id at the end. */
#define WC_CHUNK_ENTRIES (WC_CHUNK_RECORDS - 4)

/* What an entry adds to those that are needed for what is alive. */
static inline int wc_entry_weight(const WcEntry *entry)
{
  static const int8_t weights[UINT8_MAX + 1] = {
      [WC_ALLOC] = 1,       [WC_FREE_REQUESTED] = 1, [WC_FREE_COMPLETED] = -2,
      [WC_FREE] = -1,       [WC_SEGMENT_ALLOC] = 1,  [WC_SEGMENT_FREE] = -1,
      [WC_SEGMENT_MAP] = 1, [WC_SEGMENT_UNMAP] = -1,
  };
  return weights[entry->type];
}

typedef enum {
  WC_FOLD_DONE,
  WC_FOLD_OVERFULL, /* with all sealed chunks in it, the history does not fit */
  WC_FOLD_NO_MEMORY,
} WcFoldResult;

/* How many chunks one fold takes. */
uint32_t wc_store_batch_size(WcStore *self);
/* The most chunks that the history may have. */
uint32_t wc_store_history_limit(WcStore *self);
/* Folds one batch, or as many more as it takes to fit. Call it under `fold_lock`. */
WcFoldResult wc_store_fold(WcStore *self);
/* From then on, entries go to wc_store_append_in_gap() until that has ended the gap. */
void wc_store_begin_gap(WcStore *self);
void wc_store_append_in_gap(WcStore *self, const WcEntry *entry);

/* Links an empty chunk behind the tail. Returns false if there is none to be had. */
bool wc_tail_extend(WcTail *self, WcFile *file, WcRole role, uint64_t time_us);
/* Returns false when the tail needs another chunk. */
bool wc_tail_append(WcTail *self, const WcEntry *entry);
