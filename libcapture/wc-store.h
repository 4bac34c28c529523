/* The three chains of chunks in a recording: symbols, events, and the history that the oldest
 * events are folded into when the file may not grow.
 *
 * One thread at a time appends. Another may call wc_store_fold_ahead() meanwhile. */
#pragma once

#include "wc-entry.h"
#include "wc-file.h"

/* The end of a chain of records. */
typedef struct {
  WcChunk *chunk;
  size_t n_left;
  uint64_t clock;
} WcTail;

typedef struct {
  WcFile file;
  WcTail events;
  WcChunk *symbols;
  uint32_t n_sealed; /* the chunks of events before the last; atomic */

  pthread_mutex_t fold_lock;
  WcEntries history;
  uint32_t n_history_chunks; /* atomic */
  bool cannot_fold;
} WcStore;

/* Takes over an empty file. Returns an errno value; close the store either way. */
int wc_store_open(WcStore *self, int fd, uint64_t max_size, int64_t start_us);
void wc_store_close(WcStore *self);
void wc_store_add_flag(WcStore *self, uint32_t flag);

/* These two return false when the recording is full. */
bool wc_store_append(WcStore *self, const WcEntry *entry);
bool wc_store_append_symbol(WcStore *self, WcSymbolKind kind, const void *bytes, uint32_t size);

/* Whether appending will soon have to fold, unless wc_store_fold_ahead() does so first. */
bool wc_store_runs_short(WcStore *self);
void wc_store_fold_ahead(WcStore *self);

/* For wc-fold.c. */

/* How many chunks one fold takes. */
uint32_t wc_store_batch_size(WcStore *self);
/* Folds one batch, under `fold_lock`. Returns false if it could not. */
bool wc_store_fold(WcStore *self);
/* Links an empty chunk behind the tail. */
void wc_tail_extend(WcTail *self, WcChunk *chunk, uint64_t time_us);
/* Returns false when the tail needs another chunk. */
bool wc_tail_append(WcTail *self, const WcEntry *entry);
