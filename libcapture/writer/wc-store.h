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
  int64_t balance; /* about how many entries the live memory needs */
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
