/* Folds the oldest events into the history. The new history goes into free chunks and one store
 * then switches to it, so the file is whole whenever the job is killed. */
#include "format/wc-thin.h"
#include "writer/wc-store.h"

/* 16 MiB of coarse history is plenty, however large the file. */
#define MAX_BUDGET ((size_t)1 << 19)
#define MIN_GAP_BATCH ((size_t)1 << 16)

static void absorb_entry(WcStore *self, const WcEntry *entry)
{
  self->history.data[self->history.len++] = *entry;
  self->folded.n_folded += wc_entry_is_event(entry) && !entry->is_older;
  self->folded_balance += wc_entry_weight(entry);
}

/* The history must have room for it. */
static void absorb_chunk(WcStore *self, const WcChunk *chunk)
{
  const WcRecord *records = (const WcRecord *)(chunk + 1);
  size_t count = chunk->used / sizeof(WcRecord);
  uint64_t clock = 0;
  for (size_t i = 0; i < count; i++) {
    WcEntry entry;
    if (wc_entry_decode(&entry, &records[i], &clock))
      absorb_entry(self, &entry);
  }
  self->folded.events = chunk->next;
  self->n_absorbed++;
}

/* Each chunk is mapped before the last is unmapped, since they mostly share a window. */
static bool absorb_chunks(WcStore *self, uint32_t count)
{
  const WcChunk *last = NULL;
  for (; count > 0 && wc_entries_reserve(&self->history, WC_CHUNK_RECORDS); count--) {
    const WcChunk *chunk = wc_file_map(&self->file, self->folded.events);
    if (chunk == NULL)
      break;
    if (last != NULL)
      wc_file_unmap(&self->file, last);
    absorb_chunk(self, chunk);
    last = chunk;
  }
  if (last != NULL)
    wc_file_unmap(&self->file, last);
  return count == 0;
}

static bool absorb_sealed(WcStore *self, uint32_t most)
{
  uint32_t n_sealed = wc_observe(self->n_sealed);
  uint32_t n_before = self->n_absorbed;
  bool has_all = absorb_chunks(self, n_sealed < most ? n_sealed : most);
  __atomic_fetch_sub(&self->n_sealed, self->n_absorbed - n_before, __ATOMIC_RELEASE);
  return has_all;
}

/* In entries. After a gap, the events need a new chunk too. */
static size_t measure_room(WcStore *self)
{
  uint32_t n_free = wc_file_count_free(&self->file);
  uint32_t most = wc_store_history_limit(self);
  if (self->gap.loss != WC_LOSS_NONE && n_free > 0)
    n_free--;
  size_t room = (n_free < most ? n_free : most) * WC_CHUNK_ENTRIES;
  size_t len = self->history.len;
  size_t n_clocks = len > 0 ? self->history.data[len - 1].time_us >> 31 : 0;
  return room > n_clocks ? room - n_clocks : 1;
}

static WcFoldResult thin(WcStore *self)
{
  size_t capacity = wc_file_count_chunks(&self->file) * WC_CHUNK_RECORDS;
  WcThinning thinning = {
      .peak_budget = capacity / 6,
      .budget = capacity / 12 < MAX_BUDGET ? capacity / 12 : MAX_BUDGET,
      .without_cpu = (wc_observe(self->file.header->flags) & WC_FLAG_CPU_WITHDRAWN) != 0,
      .room = measure_room(self),
  };
  size_t count = self->history.len;
  if (!wc_thin(&self->history, &count, &thinning))
    return WC_FOLD_NO_MEMORY;
  self->dropped_peak |= thinning.dropped_peak;
  wc_publish(self->n_thinned_chunks, (uint32_t)(count / WC_CHUNK_ENTRIES));
  wc_publish(self->balance_error, (int64_t)thinning.n_live - self->folded_balance);
  return count <= thinning.room ? WC_FOLD_DONE : WC_FOLD_OVERFULL;
}

typedef struct {
  WcFile *file;
  WcTail tail;
  WcLink first;
  uint32_t n_chunks;
} Writer;

static bool write_entry(Writer *self, const WcEntry *entry)
{
  if (wc_tail_append(&self->tail, entry))
    return true;
  WcRole role = self->n_chunks == 0 ? WC_ROLE_HISTORY_START : WC_ROLE_HISTORY;
  if (!wc_tail_extend(&self->tail, self->file, role, entry->time_us))
    return false;
  if (self->n_chunks++ == 0)
    self->first = self->tail.chunk->id;
  return wc_tail_append(&self->tail, entry);
}

/* Its last record repeats the root, for a copy whose header is from an earlier time. */
static bool write_history(WcStore *self, Writer *writer)
{
  bool is_whole = true;
  for (size_t i = 0; is_whole && i < self->history.len; i++)
    is_whole = write_entry(writer, &self->history.data[i]);
  WcEntry end = {self->folded.events, self->folded.n_folded, writer->tail.clock,
                 .slack = self->dropped_peak ? WC_FLAG_PEAK_DROPPED : 0, .type = WC_HISTORY_END};
  is_whole = is_whole && write_entry(writer, &end);

  if (writer->tail.chunk != NULL)
    wc_file_unmap(&self->file, writer->tail.chunk);
  if (!is_whole)
    wc_file_release(&self->file, writer->first, 0);
  return is_whole;
}

/* Makes the history in memory the file's, and releases the events before `events_end`. */
static bool switch_history(WcStore *self, WcLink events_end)
{
  Writer writer = {&self->file};
  if (!write_history(self, &writer))
    return false;
  if (self->dropped_peak)
    wc_store_add_flag(self, WC_FLAG_PEAK_DROPPED);

  WcHeader *header = self->file.header;
  const WcRoot old = header->roots[header->generation % 2];
  WcRoot *next = &header->roots[(header->generation + 1) % 2];
  wc_publish(next->history, writer.first);
  wc_publish(next->events, self->folded.events);
  wc_publish(next->n_folded, self->folded.n_folded);
  wc_publish(header->generation, header->generation + 1);

  wc_publish(self->n_history_chunks, writer.n_chunks);
  self->n_absorbed = 0;
  wc_file_release(&self->file, old.history, 0);
  wc_file_release(&self->file, old.events, events_end);
  return true;
}

/* A switch that took more chunks than it gave back could leave too few for the next. */
static bool is_worth_switching(WcStore *self)
{
  return self->history.len <= (self->n_history_chunks + self->n_absorbed) * WC_CHUNK_ENTRIES ||
         wc_observe(self->n_sealed) == 0;
}

/* Blocks that do not fit may be freed by later events. */
WcFoldResult wc_store_fold(WcStore *self)
{
  do {
    uint32_t batch = wc_store_batch_size(self);
    WcFoldResult result = absorb_sealed(self, batch) ? thin(self) : WC_FOLD_NO_MEMORY;
    if (result == WC_FOLD_NO_MEMORY || (result == WC_FOLD_DONE && is_worth_switching(self) &&
                                        switch_history(self, self->folded.events)))
      return result;
  } while (wc_observe(self->n_sealed) > 0);
  return WC_FOLD_OVERFULL;
}

/* Gaps. Nothing is sealed during one, so the thread that folds ahead leaves the history alone. */

static void give_up(WcStore *self)
{
  self->gap.loss = WC_LOSS_MEMORY;
  wc_entries_clear(&self->history);
}

static void schedule_thinning(WcStore *self)
{
  size_t len = self->history.len;
  self->gap.thin_at = len + (len / 2 > MIN_GAP_BATCH ? len / 2 : MIN_GAP_BATCH);
}

void wc_store_begin_gap(WcStore *self)
{
  bool is_at_limit = wc_file_count_chunks(&self->file) == self->file.limit;
  self->events.n_left = 0;
  pthread_mutex_lock(&self->fold_lock);
  self->gap = (WcGap){is_at_limit ? WC_LOSS_LIMIT : WC_LOSS_STUCK};
  if (!absorb_chunks(self, wc_observe(self->n_sealed) + 1))
    give_up(self);
  wc_publish(self->n_sealed, 0);
  pthread_mutex_unlock(&self->fold_lock);
  schedule_thinning(self);
}

/* The events begin a new chain. A follower that waits in the old one must start over. */
static bool resume(WcStore *self, uint64_t time_us)
{
  WcTail events = {0};
  if (!wc_tail_extend(&events, &self->file, WC_ROLE_EVENTS, time_us))
    return false;
  self->folded.events = events.chunk->id;
  if (!switch_history(self, 0)) {
    wc_file_unmap(&self->file, events.chunk);
    wc_file_release(&self->file, self->folded.events, 0);
    return false;
  }
  wc_file_revoke(&self->file, self->events.chunk);
  self->events = events;

  WcHeader *header = self->file.header;
  wc_publish(header->n_gaps, header->n_gaps + (self->gap.n_lost > 0));
  wc_publish(header->n_lost_in_gaps, header->n_lost_in_gaps + self->gap.n_lost);
  wc_publish(header->n_lost, header->n_lost - self->gap.n_lost);
  self->gap.loss = WC_LOSS_NONE;
  return true;
}

/* The disk may have room again. Some of the room is spared for the steps and the peaks. */
static bool seems_to_fit(WcStore *self)
{
  size_t n_live = wc_store_count_live(self);
  if (self->gap.room == 0 || self->history.len % WC_CHUNK_ENTRIES == 0) {
    uint32_t n_more = (uint32_t)(n_live / WC_CHUNK_ENTRIES) + 1;
    wc_file_has_free(&self->file, wc_file_count_free(&self->file) + n_more);
    self->gap.room = measure_room(self);
  }
  return self->history.len >= self->gap.try_at && n_live <= self->gap.room - self->gap.room / 16;
}

/* Each try costs as much as the history is long, so the next waits for a share of that. */
static void try_to_resume(WcStore *self, uint64_t time_us, bool is_expected)
{
  pthread_mutex_lock(&self->fold_lock);
  WcFoldResult result = thin(self);
  if (result == WC_FOLD_NO_MEMORY) {
    give_up(self);
  } else if (result == WC_FOLD_OVERFULL || !resume(self, time_us)) {
    schedule_thinning(self);
    self->gap.try_at = is_expected ? self->history.len + self->history.len / 8 + 1 : 0;
  }
  pthread_mutex_unlock(&self->fold_lock);
}

void wc_store_append_in_gap(WcStore *self, const WcEntry *entry)
{
  if (self->gap.loss != WC_LOSS_MEMORY && !wc_entries_reserve(&self->history, 1))
    give_up(self);
  if (self->gap.loss != WC_LOSS_MEMORY) {
    absorb_entry(self, entry);
    bool is_expected = seems_to_fit(self);
    if (is_expected || self->history.len >= self->gap.thin_at)
      try_to_resume(self, entry->time_us, is_expected);
  }
  if (self->gap.loss != WC_LOSS_NONE && wc_entry_is_event(entry) && !entry->is_older) {
    self->gap.n_lost++;
    wc_publish(self->file.header->n_lost, self->file.header->n_lost + 1);
  }
}
