#include "writer/wc-store.h"

#include "format/wc-thin.h"

#include <string.h>
#include <unistd.h>

/* 8 MiB of events: enough to make rewriting the history cheap, few enough to fold in memory. */
#define USUAL_BATCH 128
/* The last one's place is for the repeated id. */
#define TAIL_RECORDS (WC_CHUNK_RECORDS - 1)
/* A chunk also has clock records, and its id at the end. */
#define CHUNK_ENTRIES (WC_CHUNK_RECORDS - 4)
/* 16 MiB of coarse history is plenty, however large the file. */
#define MAX_BUDGET ((size_t)1 << 19)
#define MIN_GAP_BATCH ((size_t)1 << 16)

/* What an entry adds to those that are needed for what is alive. */
static inline int weight_of(const WcEntry *entry)
{
  static const int8_t weights[UINT8_MAX + 1] = {
      [WC_ALLOC] = 1,       [WC_FREE_REQUESTED] = 1, [WC_FREE_COMPLETED] = -2,
      [WC_FREE] = -1,       [WC_SEGMENT_ALLOC] = 1,  [WC_SEGMENT_FREE] = -1,
      [WC_SEGMENT_MAP] = 1, [WC_SEGMENT_UNMAP] = -1,
  };
  return weights[entry->type];
}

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

/* Links an empty chunk behind the tail. Returns false if there is none to be had. */
static bool extend_tail(WcTail *self, WcFile *file, WcRole role, uint64_t time_us)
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

/* Returns false when the tail needs another chunk. */
static inline bool append_to_tail(WcTail *self, const WcEntry *entry)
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
  extend_tail(&self->events, &self->file, WC_ROLE_EVENTS, 0);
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

/* Room */

/* How many chunks one fold takes. No fewer than the history has, so that folding costs a constant
 * for each event. */
static uint32_t batch_size(WcStore *self)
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

/* The most chunks that the history may have. A fold writes the new history before it lets go of the
 * old. An eighth is left for events, since rewriting a large history to gain a few chunks would
 * slow the job to a crawl. */
static uint32_t history_limit(WcStore *self)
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
  size_t for_peaks = 3 * (self->most_live - n_live) / CHUNK_ENTRIES;
  size_t most = count_capacity(self) / 6;
  size_t count = n_live / CHUNK_ENTRIES + 1 + (for_peaks < most ? for_peaks : most);
  wc_publish(self->n_foreseen_chunks, (uint32_t)count);
}

/* The next fold needs room for the history with all of a batch, or for all that is alive now. */
static bool has_room(WcStore *self, uint32_t count)
{
  uint32_t present = wc_observe(self->n_history_chunks);
  uint32_t foreseen = wc_observe(self->n_foreseen_chunks);
  uint32_t wanted = (present > foreseen ? present : foreseen) + batch_size(self);
  uint32_t most = history_limit(self) + 1;
  return wc_file_has_free(&self->file, (wanted < most ? wanted : most) + count);
}

bool wc_store_runs_short(WcStore *self)
{
  return !wc_file_can_grow(&self->file) && !has_room(self, batch_size(self) + 1);
}

/* Beside the largest history, the events have less than a whole batch. */
static bool has_batch(WcStore *self)
{
  return 4 * wc_observe(self->n_sealed) >= 3 * batch_size(self);
}

/* Folding the oldest events into the history. The new history goes into free chunks and one store
 * then switches to it, so the file is whole whenever the job is killed. */

typedef enum {
  FOLD_DONE,
  FOLD_OVERFULL, /* with all sealed chunks in it, the history does not fit */
  FOLD_NO_MEMORY,
} FoldResult;

static void absorb_entry(WcStore *self, const WcEntry *entry)
{
  self->history.data[self->history.len++] = *entry;
  self->folded.n_folded += wc_entry_is_event(entry) && !entry->is_older;
  self->folded_balance += weight_of(entry);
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
  uint32_t most = history_limit(self);
  if (self->gap.loss != WC_LOSS_NONE && n_free > 0)
    n_free--;
  size_t room = (n_free < most ? n_free : most) * CHUNK_ENTRIES;
  size_t len = self->history.len;
  size_t n_clocks = len > 0 ? self->history.data[len - 1].time_us >> 31 : 0;
  return room > n_clocks ? room - n_clocks : 1;
}

static FoldResult thin(WcStore *self)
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
    return FOLD_NO_MEMORY;
  self->dropped_peak |= thinning.dropped_peak;
  wc_publish(self->n_thinned_chunks, (uint32_t)(count / CHUNK_ENTRIES));
  wc_publish(self->balance_error, (int64_t)thinning.n_live - self->folded_balance);
  return count <= thinning.room ? FOLD_DONE : FOLD_OVERFULL;
}

typedef struct {
  WcFile *file;
  WcTail tail;
  WcLink first;
  uint32_t n_chunks;
} Writer;

static bool write_entry(Writer *self, const WcEntry *entry)
{
  if (append_to_tail(&self->tail, entry))
    return true;
  WcRole role = self->n_chunks == 0 ? WC_ROLE_HISTORY_START : WC_ROLE_HISTORY;
  if (!extend_tail(&self->tail, self->file, role, entry->time_us))
    return false;
  if (self->n_chunks++ == 0)
    self->first = self->tail.chunk->id;
  return append_to_tail(&self->tail, entry);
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
  return self->history.len <= (self->n_history_chunks + self->n_absorbed) * CHUNK_ENTRIES ||
         wc_observe(self->n_sealed) == 0;
}

/* Folds one batch, or as many more as it takes to fit: blocks that do not fit may be freed by later
 * events. Call it under `fold_lock`. */
static FoldResult fold(WcStore *self)
{
  do {
    uint32_t batch = batch_size(self);
    FoldResult result = absorb_sealed(self, batch) ? thin(self) : FOLD_NO_MEMORY;
    if (result == FOLD_NO_MEMORY || (result == FOLD_DONE && is_worth_switching(self) &&
                                     switch_history(self, self->folded.events)))
      return result;
  } while (wc_observe(self->n_sealed) > 0);
  return FOLD_OVERFULL;
}

void wc_store_fold_ahead(WcStore *self)
{
  bool goes_on = true;
  while (goes_on) {
    pthread_mutex_lock(&self->fold_lock);
    goes_on = has_batch(self) && wc_store_runs_short(self) && fold(self) == FOLD_DONE;
    pthread_mutex_unlock(&self->fold_lock);
  }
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

/* From then on, entries go to append_in_gap() until that has ended the gap. */
static void begin_gap(WcStore *self)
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
  if (!extend_tail(&events, &self->file, WC_ROLE_EVENTS, time_us))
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
  if (self->gap.room == 0 || self->history.len % CHUNK_ENTRIES == 0) {
    uint32_t n_more = (uint32_t)(n_live / CHUNK_ENTRIES) + 1;
    wc_file_has_free(&self->file, wc_file_count_free(&self->file) + n_more);
    self->gap.room = measure_room(self);
  }
  return self->history.len >= self->gap.try_at && n_live <= self->gap.room - self->gap.room / 16;
}

/* Each try costs as much as the history is long, so the next waits for a share of that. */
static void try_to_resume(WcStore *self, uint64_t time_us, bool is_expected)
{
  pthread_mutex_lock(&self->fold_lock);
  FoldResult result = thin(self);
  if (result == FOLD_NO_MEMORY) {
    give_up(self);
  } else if (result == FOLD_OVERFULL || !resume(self, time_us)) {
    schedule_thinning(self);
    self->gap.try_at = is_expected ? self->history.len + self->history.len / 8 + 1 : 0;
  }
  pthread_mutex_unlock(&self->fold_lock);
}

static void append_in_gap(WcStore *self, const WcEntry *entry)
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

/* Appending */

static bool has_unfolded_chunks(const WcStore *self)
{
  const WcHeader *header = self->file.header;
  return header->roots[header->generation % 2].events != self->events.chunk->id;
}

/* If the job outruns the thread that folds ahead, it folds too: a short wait, but no lost event. */
static FoldResult make_room(WcStore *self)
{
  foresee_history(self);
  if (has_room(self, 1))
    return FOLD_DONE;
  pthread_mutex_lock(&self->fold_lock);
  FoldResult result = FOLD_DONE;
  while (result == FOLD_DONE && has_unfolded_chunks(self) && !has_room(self, 1))
    result = fold(self);
  pthread_mutex_unlock(&self->fold_lock);
  return result;
}

/* A fold that is under way may have taken the last free chunk, and will give back others. */
static bool seal_events(WcStore *self, uint64_t time_us)
{
  if (!extend_tail(&self->events, &self->file, WC_ROLE_EVENTS, time_us)) {
    pthread_mutex_lock(&self->fold_lock);
    bool is_extended = extend_tail(&self->events, &self->file, WC_ROLE_EVENTS, time_us);
    pthread_mutex_unlock(&self->fold_lock);
    if (!is_extended)
      return false;
  }
  __atomic_fetch_add(&self->n_sealed, 1, __ATOMIC_RELEASE);
  return true;
}

bool wc_store_append(WcStore *self, const WcEntry *entry)
{
  self->balance += weight_of(entry);
  if (append_to_tail(&self->events, entry))
    return true;

  if (self->gap.loss == WC_LOSS_NONE &&
      (!seal_events(self, entry->time_us) || make_room(self) == FOLD_OVERFULL))
    begin_gap(self);
  if (self->gap.loss == WC_LOSS_NONE)
    append_to_tail(&self->events, entry);
  else
    append_in_gap(self, entry);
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
