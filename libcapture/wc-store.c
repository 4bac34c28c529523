#include "wc-store.h"

#include <string.h>
#include <unistd.h>

/* 8 MiB of events: enough to make rewriting the history cheap, few enough to fold in memory. */
#define USUAL_BATCH 128

static void put_record(WcTail *self, WcRecord record)
{
  WcRecord *records = (WcRecord *)(self->chunk + 1);
  records[WC_CHUNK_RECORDS - self->n_left] = record;
  self->n_left--;
  wc_publish(self->chunk->used, (WC_CHUNK_RECORDS - self->n_left) * sizeof(WcRecord));
}

static void put_clock(WcTail *self, uint64_t time_us)
{
  self->clock = time_us;
  put_record(self, (WcRecord){.type = WC_CLOCK, .address = time_us});
}

void wc_tail_extend(WcTail *self, WcChunk *chunk, uint64_t time_us)
{
  if (self->chunk != NULL) {
    wc_publish(self->chunk->next, chunk->id);
    wc_file_evict(self->chunk);
  }
  *self = (WcTail){chunk, WC_CHUNK_RECORDS};
  put_clock(self, time_us);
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

  self->symbols = wc_file_take(&self->file);
  wc_tail_extend(&self->events, wc_file_take(&self->file), 0);
  WcHeader *header = self->file.header;
  header->version = WC_VERSION;
  header->start_us = start_us;
  header->pid = (uint64_t)getpid();
  header->symbols = self->symbols->id;
  header->roots[0].events = self->events.chunk->id;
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

/* No smaller than the history, so that folding costs a constant for each event. */
uint32_t wc_store_batch_size(WcStore *self)
{
  uint32_t n_history_chunks = wc_observe(self->n_history_chunks);
  uint32_t wanted = n_history_chunks > USUAL_BATCH ? n_history_chunks : USUAL_BATCH;
  uint32_t most = wc_file_count_chunks(&self->file) / 8 + 1;
  return wanted < most ? wanted : most;
}

/* A fold writes the new history before it lets go of the old, and all of a batch may survive. */
static bool has_room(WcStore *self, uint32_t count)
{
  uint32_t for_folding = wc_observe(self->n_history_chunks) + wc_store_batch_size(self);
  return wc_file_has_free(&self->file, for_folding + count);
}

bool wc_store_runs_short(WcStore *self)
{
  return !wc_file_can_grow(&self->file) && !has_room(self, wc_store_batch_size(self) + 1);
}

void wc_store_fold_ahead(WcStore *self)
{
  bool goes_on = true;
  while (goes_on) {
    pthread_mutex_lock(&self->fold_lock);
    goes_on = wc_store_runs_short(self) &&
              wc_observe(self->n_sealed) >= wc_store_batch_size(self) && wc_store_fold(self);
    pthread_mutex_unlock(&self->fold_lock);
  }
}

/* If the job outruns the thread that folds ahead, it folds too: a short wait, but no lost event. */
static WcChunk *take_chunk(WcStore *self)
{
  if (!has_room(self, 1)) {
    pthread_mutex_lock(&self->fold_lock);
    while (!has_room(self, 1) && wc_store_fold(self))
      continue;
    pthread_mutex_unlock(&self->fold_lock);
  }
  return wc_file_take(&self->file);
}

bool wc_store_append(WcStore *self, const WcEntry *entry)
{
  if (wc_tail_append(&self->events, entry))
    return true;
  WcChunk *chunk = take_chunk(self);
  if (chunk == NULL)
    return false;
  wc_tail_extend(&self->events, chunk, entry->time_us);
  __atomic_fetch_add(&self->n_sealed, 1, __ATOMIC_RELEASE);
  return wc_tail_append(&self->events, entry);
}

bool wc_store_append_symbol(WcStore *self, WcSymbolKind kind, const void *bytes, uint32_t size)
{
  uint64_t span = wc_symbol_span(size);
  if (self->symbols->used + span > WC_CHUNK_PAYLOAD) {
    WcChunk *chunk = span <= WC_CHUNK_PAYLOAD ? take_chunk(self) : NULL;
    if (chunk == NULL)
      return false;
    wc_publish(self->symbols->next, chunk->id);
    wc_file_evict(self->symbols);
    self->symbols = chunk;
  }

  WcSymbol *symbol = (WcSymbol *)((char *)(self->symbols + 1) + self->symbols->used);
  memset(symbol, 0, span);
  *symbol = (WcSymbol){kind, size};
  memcpy(symbol + 1, bytes, size);
  wc_publish(self->symbols->used, self->symbols->used + span);
  return true;
}
