/* Folds the oldest events into the history. The new history goes into free chunks and one store
 * then switches to it, so the file is whole whenever the job is killed. */
#include "wc-store.h"
#include "wc-thin.h"

/* 16 MiB of coarse history is plenty, however large the file. */
#define MAX_BUDGET ((size_t)1 << 19)

/* Moves a chunk's records from the root's events to the entries. */
static bool absorb_chunk(WcStore *self, WcRoot *root)
{
  const WcChunk *chunk = wc_file_chunk(&self->file, root->events);
  const WcRecord *records = (const WcRecord *)(chunk + 1);
  size_t count = chunk->used / sizeof(WcRecord);
  if (!wc_entries_reserve(&self->history, count))
    return false;

  uint64_t clock = 0;
  for (size_t i = 0; i < count; i++) {
    WcEntry *entry = &self->history.data[self->history.len];
    if (wc_entry_decode(entry, &records[i], &clock)) {
      self->history.len++;
      root->n_folded += wc_entry_is_event(entry) && !entry->is_older;
    }
  }
  root->events = chunk->next;
  return true;
}

static bool thin(WcStore *self)
{
  size_t capacity = wc_file_count_chunks(&self->file) * WC_CHUNK_RECORDS;
  WcThinning thinning = {
      .peak_budget = capacity / 6,
      .budget = capacity / 12 < MAX_BUDGET ? capacity / 12 : MAX_BUDGET,
      .without_cpu = (wc_observe(self->file.header->flags) & WC_FLAG_CPU_WITHDRAWN) != 0,
  };
  size_t count = self->history.len;
  if (!wc_thin(&self->history, &count, &thinning))
    return false;
  if (thinning.dropped_peak)
    wc_store_add_flag(self, WC_FLAG_PEAK_DROPPED);
  return true;
}

static bool write_history(WcStore *self, WcRoot *root, uint32_t *n_chunks)
{
  WcTail tail = {0};
  root->history = 0;
  for (size_t i = 0; i < self->history.len; i++) {
    const WcEntry *entry = &self->history.data[i];
    if (wc_tail_append(&tail, entry))
      continue;
    WcChunk *chunk = wc_file_take(&self->file);
    if (chunk == NULL) {
      wc_file_release(&self->file, root->history, 0);
      return false;
    }
    if ((*n_chunks)++ == 0)
      root->history = chunk->id;
    wc_tail_extend(&tail, chunk, entry->time_us);
    wc_tail_append(&tail, entry);
  }
  return true;
}

static bool fold_chunks(WcStore *self, uint32_t count)
{
  WcHeader *header = self->file.header;
  const WcRoot old = header->roots[header->generation % 2];
  WcRoot root = old;
  for (uint32_t i = 0; i < count; i++) {
    if (!absorb_chunk(self, &root))
      return false;
  }
  uint32_t n_chunks = 0;
  if (!thin(self) || !write_history(self, &root, &n_chunks))
    return false;

  WcRoot *next = &header->roots[(header->generation + 1) % 2];
  wc_publish(next->history, root.history);
  wc_publish(next->events, root.events);
  wc_publish(next->n_folded, root.n_folded);
  wc_publish(header->generation, header->generation + 1);

  wc_publish(self->n_history_chunks, n_chunks);
  __atomic_fetch_sub(&self->n_sealed, count, __ATOMIC_RELEASE);
  wc_file_release(&self->file, old.history, 0);
  wc_file_release(&self->file, old.events, root.events);
  return true;
}

bool wc_store_fold(WcStore *self)
{
  uint32_t n_sealed = wc_observe(self->n_sealed);
  uint32_t batch = wc_store_batch_size(self);
  /* Rewriting a large history to gain a few chunks would slow the job to a crawl. */
  if (self->cannot_fold || n_sealed <= self->n_history_chunks / 4)
    return false;

  /* After a failure the entries in memory are ahead of the file, so there is no second try. */
  self->cannot_fold = !fold_chunks(self, n_sealed < batch ? n_sealed : batch);
  if (self->cannot_fold)
    wc_entries_clear(&self->history);
  return !self->cannot_fold;
}
