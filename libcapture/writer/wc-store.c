#include "writer/wc-store.h"

#include <string.h>
#include <unistd.h>

/* 8 MiB of events: enough to make rewriting the history cheap, few enough to fold in memory. */
#define USUAL_BATCH 128
/* The last one's place is for the repeated id. */
#define TAIL_RECORDS (WC_CHUNK_RECORDS - 1)

static void put_record(WcTail *self, WcRecord record)
{
  WcRecord *records = (WcRecord *)(self->chunk + 1);
  records[TAIL_RECORDS - self->n_left] = record;
  self->n_left--;
  wc_publish(self->chunk->used, (TAIL_RECORDS - self->n_left) * sizeof(WcRecord));
}

static void put_clock(WcTail *self, uint64_t time_us)
{
  self->clock = time_us;
  put_record(self, (WcRecord){.type = WC_CLOCK, .address = time_us});
}

bool wc_tail_extend(WcTail *self, WcFile *file, WcRole role, uint64_t time_us)
{
  WcChunk *chunk = wc_file_take(file, role);
  if (chunk == NULL)
    return false;
  if (self->chunk != NULL)
    wc_file_link(file, self->chunk, chunk);
  *self = (WcTail){chunk, TAIL_RECORDS};
  put_clock(self, time_us);
  return true;
}

bool wc_tail_append(WcTail *self, const WcEntry *entry)
{
  bool needs_clock = wc_entry_needs_clock(entry, self->clock);
  if (self->n_left < 1 + (size_t)needs_clock)
    return false;
  if (needs_clock)
    put_clock(self, entry->time_us);
  put_record(self, wc_entry_encode(entry, self->clock));
  return true;
}

int wc_store_open(WcStore *self, int fd, uint64_t max_size, int64_t start_us)
{
  *self = (WcStore){.fold_lock = PTHREAD_MUTEX_INITIALIZER};
  int code = wc_file_open(&self->file, fd, max_size);
  if (code != 0)
    return code;

  self->symbols = wc_file_take(&self->file, WC_ROLE_SYMBOLS);
  self->n_symbol_chunks = 1;
  wc_tail_extend(&self->events, &self->file, WC_ROLE_EVENTS, 0);
  self->folded.events = self->events.chunk->id;
  WcHeader *header = self->file.header;
  header->version = WC_VERSION;
  header->start_us = start_us;
  header->pid = (uint64_t)getpid();
  header->symbols = self->symbols->id;
  header->roots[0] = self->folded;
  header->inode = self->file.identity.st_ino;
  memcpy(header->magic, WC_MAGIC, WC_MAGIC_SIZE);
  return 0;
}

void wc_store_close(WcStore *self)
{
  wc_file_close(&self->file);
  wc_entries_clear(&self->history);
}

void wc_store_add_flag(WcStore *self, uint32_t flag)
{
  __atomic_fetch_or(&self->file.header->flags, flag, __ATOMIC_RELEASE);
}

void wc_store_withdraw_cpu(WcStore *self)
{
  wc_store_add_flag(self, WC_FLAG_CPU_WITHDRAWN);
  self->gap.thin_at = 0;
}

/* No smaller than the history, so that folding costs a constant for each event. */
uint32_t wc_store_batch_size(WcStore *self)
{
  uint32_t n_thinned = wc_observe(self->n_thinned_chunks);
  uint32_t wanted = n_thinned > USUAL_BATCH ? n_thinned : USUAL_BATCH;
  uint32_t most = wc_file_count_chunks(&self->file) / 8 + 1;
  return wanted < most ? wanted : most;
}

static uint32_t count_capacity(WcStore *self)
{
  return wc_file_can_grow(&self->file) ? self->file.limit : wc_file_count_chunks(&self->file);
}

/* A fold writes the new history before it lets go of the old. An eighth is left for events, since
 * rewriting a large history to gain a few chunks would slow the job to a crawl. */
uint32_t wc_store_history_limit(WcStore *self)
{
  uint32_t usable = count_capacity(self) - 1 - wc_observe(self->n_symbol_chunks);
  uint32_t for_events = usable / 8 > 3 ? usable / 8 : 3;
  return usable > for_events + 2 ? (usable - for_events) / 2 : 1;
}

size_t wc_store_count_live(const WcStore *self)
{
  int64_t count = self->balance + wc_observe(self->balance_error);
  return count > 0 ? (size_t)count : 0;
}

/* Blocks that were alive at a peak and have been freed take up to three entries each. */
static void foresee_history(WcStore *self)
{
  size_t n_live = wc_store_count_live(self);
  if (n_live > self->most_live)
    self->most_live = n_live;
  size_t for_peaks = 3 * (self->most_live - n_live) / WC_CHUNK_ENTRIES;
  size_t most = count_capacity(self) / 6;
  size_t count = n_live / WC_CHUNK_ENTRIES + 1 + (for_peaks < most ? for_peaks : most);
  wc_publish(self->n_foreseen_chunks, (uint32_t)count);
}

/* The next fold needs room for the history with all of a batch, or for all that is alive now. */
static bool has_room(WcStore *self, uint32_t count)
{
  uint32_t present = wc_observe(self->n_history_chunks);
  uint32_t foreseen = wc_observe(self->n_foreseen_chunks);
  uint32_t wanted = (present > foreseen ? present : foreseen) + wc_store_batch_size(self);
  uint32_t most = wc_store_history_limit(self) + 1;
  return wc_file_has_free(&self->file, (wanted < most ? wanted : most) + count);
}

bool wc_store_runs_short(WcStore *self)
{
  return !wc_file_can_grow(&self->file) && !has_room(self, wc_store_batch_size(self) + 1);
}

/* Beside the largest history, the events have less than a whole batch. */
static bool has_batch(WcStore *self)
{
  return 4 * wc_observe(self->n_sealed) >= 3 * wc_store_batch_size(self);
}

void wc_store_fold_ahead(WcStore *self)
{
  bool goes_on = true;
  while (goes_on) {
    pthread_mutex_lock(&self->fold_lock);
    goes_on = has_batch(self) && wc_store_runs_short(self) && wc_store_fold(self) == WC_FOLD_DONE;
    pthread_mutex_unlock(&self->fold_lock);
  }
}

static bool has_unfolded_chunks(const WcStore *self)
{
  const WcHeader *header = self->file.header;
  return header->roots[header->generation % 2].events != self->events.chunk->id;
}

/* If the job outruns the thread that folds ahead, it folds too: a short wait, but no lost event. */
static WcFoldResult make_room(WcStore *self)
{
  foresee_history(self);
  if (has_room(self, 1))
    return WC_FOLD_DONE;
  pthread_mutex_lock(&self->fold_lock);
  WcFoldResult result = WC_FOLD_DONE;
  while (result == WC_FOLD_DONE && has_unfolded_chunks(self) && !has_room(self, 1))
    result = wc_store_fold(self);
  pthread_mutex_unlock(&self->fold_lock);
  return result;
}

/* A fold that is under way may have taken the last free chunk, and will give back others. */
static bool seal_events(WcStore *self, uint64_t time_us)
{
  if (!wc_tail_extend(&self->events, &self->file, WC_ROLE_EVENTS, time_us)) {
    pthread_mutex_lock(&self->fold_lock);
    bool is_extended = wc_tail_extend(&self->events, &self->file, WC_ROLE_EVENTS, time_us);
    pthread_mutex_unlock(&self->fold_lock);
    if (!is_extended)
      return false;
  }
  __atomic_fetch_add(&self->n_sealed, 1, __ATOMIC_RELEASE);
  return true;
}

bool wc_store_append(WcStore *self, const WcEntry *entry)
{
  self->balance += wc_entry_weight(entry);
  if (wc_tail_append(&self->events, entry))
    return true;

  if (self->gap.loss == WC_LOSS_NONE &&
      (!seal_events(self, entry->time_us) || make_room(self) == WC_FOLD_OVERFULL))
    wc_store_begin_gap(self);
  if (self->gap.loss == WC_LOSS_NONE)
    wc_tail_append(&self->events, entry);
  else
    wc_store_append_in_gap(self, entry);
  return self->gap.loss == WC_LOSS_NONE;
}

/* The symbols' own budget follows the size limit, which the file may never reach. */
static bool extend_symbols(WcStore *self)
{
  if (self->n_symbol_chunks >= (count_capacity(self) + 3) / 4)
    return false;
  pthread_mutex_lock(&self->fold_lock);
  WcChunk *chunk =
      wc_file_has_free(&self->file, 2) ? wc_file_take(&self->file, WC_ROLE_SYMBOLS) : NULL;
  pthread_mutex_unlock(&self->fold_lock);
  if (chunk == NULL)
    return false;
  wc_file_link(&self->file, self->symbols, chunk);
  self->symbols = chunk;
  wc_publish(self->n_symbol_chunks, self->n_symbol_chunks + 1);
  if (self->gap.loss == WC_LOSS_NONE)
    make_room(self);
  return true;
}

bool wc_store_append_symbol(WcStore *self, WcSymbolKind kind, const void *bytes, uint32_t size)
{
  uint64_t span = wc_symbol_span(size);
  if (span > WC_CHUNK_PAYLOAD ||
      (self->symbols->used + span > WC_CHUNK_PAYLOAD && !extend_symbols(self)))
    return false;

  WcSymbol *symbol = (WcSymbol *)((char *)(self->symbols + 1) + self->symbols->used);
  memset(symbol, 0, span);
  *symbol = (WcSymbol){kind, size};
  memcpy(symbol + 1, bytes, size);
  wc_publish(self->symbols->used, self->symbols->used + span);
  return true;
}
