#include "writer/wc-recorder.h"

#include "format/wc-clock.h"
#include "format/wc-exit.h"
#include "whyoom.h"
#include "writer/wc-background.h"
#include "writer/wc-growth.h"
#include "writer/wc-message.h"
#include "writer/wc-output-path.h"
#include "writer/wc-spool.h"
#include "writer/wc-thread.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_REPORTED_GAPS 3

typedef enum {
  STATE_OFF,
  STATE_ARMED, /* waiting for the first allocation */
  STATE_OPEN,
  STATE_BROKEN, /* the file could not be made */
} State;

/* A device's latest WC_SAMPLE. */
typedef struct {
  uint64_t outside;
  uint64_t total;
} Sample;

/* Locks are taken in this order: `control`, `lock`, the store's. */
typedef struct {
  pthread_mutex_t control; /* starting and stopping */
  pthread_mutex_t lock;    /* everything else */
  State state;
  uint32_t number; /* counts the recordings, so that a thread knows when its own number is stale */

  char folder[PATH_MAX];
  uint64_t max_size;
  uint64_t n_steps;
  char *properties; /* stated before the file was there; each ends with a zero byte */
  size_t properties_size;

  WcOutputPath output;
  WcStore store;
  WcSymbols symbols;
  WcFactWriter facts;
  WcGrowth growth;
  uint64_t start_us; /* on the monotonic clock */

  WcMap sizes;
  WcEntries held;
  bool is_holding;
  bool has_pinned;
  bool cpu_yields;
  bool without_cpu; /* atomic */
  /* Counts each device's first event and segment events. Atomic. */
  uint32_t changes[WC_N_DEVICES];
  Sample samples[WC_CPU];
} Recorder;

static Recorder recorder = {.control = PTHREAD_MUTEX_INITIALIZER,
                            .lock = PTHREAD_MUTEX_INITIALIZER};
bool wc_recorder_on;
static void (*on_cues)(WcSearchCues cues); /* atomic */

static _Thread_local struct {
  uint32_t recording;
  uint16_t number;
  int saved_errno;
} this_thread;

/* Returns NULL if there is nothing to record into. */
static Recorder *enter(void)
{
  if (!wc_recorder_is_on() || wc_is_inside)
    return NULL;
  wc_is_inside = true;
  this_thread.saved_errno = errno;
  pthread_mutex_lock(&recorder.lock);
  if (wc_recorder_is_on())
    return &recorder;
  pthread_mutex_unlock(&recorder.lock);
  wc_is_inside = false;
  return NULL;
}

static void leave(Recorder *self)
{
  pthread_mutex_unlock(&self->lock);
  errno = this_thread.saved_errno;
  wc_is_inside = false;
}

/* Appending an entry, under `lock` */

/* Other processes read these at any time, but only the lock's holder writes them. */
#define add_to(field, amount) __atomic_store_n(&(field), (field) + (amount), __ATOMIC_RELAXED)

/* Also in the header, which has room however full the recording is. */
static void note_oom(WcHeader *header, const WcEntry *entry)
{
  WcOoms *ooms = &header->ooms[entry->device];
  ooms->last = wc_entry_encode(entry, entry->time_us);
  wc_publish(ooms->count, ooms->count + 1);
  wc_publish(header->n_ooms, header->n_ooms + 1);
}

static void count_event(Recorder *self, const WcEntry *entry)
{
  WcHeader *header = self->store.file.header;
  WcTotals *totals = &header->totals[entry->device];
  int sign = wc_type_reserve_sign(entry->type);
  if (entry->type == WC_ALLOC || wc_type_ends_allocation(entry->type)) {
    int64_t change = entry->type == WC_ALLOC ? (int64_t)entry->size : -(int64_t)entry->size;
    add_to(totals->requested, change);
    wc_growth_add(&self->growth, change, entry->time_us);
  } else if (sign != 0) {
    add_to(totals->reserved, sign * entry->size);
  } else if (entry->type == WC_OOM) {
    note_oom(header, entry);
  }

  add_to(header->n_events, !entry->is_older);
  if (entry->device == WC_PINNED && self->has_pinned)
    return;
  if (sign != 0 || (self->changes[entry->device] == 0 && entry->type != WC_SNAPSHOT))
    add_to(self->changes[entry->device], 1);
}

static void report_loss(Recorder *self)
{
  WcStore *store = &self->store;
  const char *path = self->output.path;
  size_t n_live = wc_store_count_live(store);
  unsigned size_kib = wc_file_count_chunks(&store->file) * (WC_CHUNK_SIZE / 1024);
  if (store->gap.loss == WC_LOSS_LIMIT)
    wc_complain("%s is losing events until blocks are freed: about %zu are alive, too many for its "
                "size limit of %u KiB. Record with a larger --max-size. The job runs on.",
                path, n_live, size_kib);
  else if (store->gap.loss == WC_LOSS_STUCK)
    wc_complain("%s is losing events until there is room: about %zu blocks are alive, too many for "
                "its %u KiB, and it cannot grow. Is the disk nearly full? The job runs on.",
                path, n_live, size_kib);
  else
    wc_complain("%s takes no more events, since the process has run out of host memory or address "
                "space. The job runs on.",
                path);
}

static void report_change(Recorder *self)
{
  const WcGap *gap = &self->store.gap;
  uint64_t n_gaps = self->store.file.header->n_gaps;
  if (gap->loss == WC_LOSS_MEMORY || (gap->loss != WC_LOSS_NONE && n_gaps < MAX_REPORTED_GAPS))
    report_loss(self);
  else if (gap->loss == WC_LOSS_NONE && n_gaps <= MAX_REPORTED_GAPS)
    wc_complain("%s takes events again, after losing %" PRIu64
                ". Its totals are exact from here.%s",
                self->output.path, gap->n_lost,
                n_gaps == MAX_REPORTED_GAPS ? " Later gaps are noted only in the recording." : "");
}

static void append_timed(Recorder *self, const WcEntry *entry)
{
  WcStore *store = &self->store;
  const WcChunk *chunk = store->events.chunk;
  WcLoss loss = store->gap.loss;
  wc_store_append(store, entry);
  if (store->gap.loss != loss)
    report_change(self);
  else if (store->events.chunk != chunk && wc_store_runs_short(store))
    wc_background_wake();
  if (wc_entry_is_event(entry))
    count_event(self, entry);
  if (wc_type_ends_allocation(entry->type))
    wc_fact_writer_forget_tensor(&self->facts, entry->device, entry->address);
}

static void append(Recorder *self, WcEntry *entry)
{
  entry->time_us = wc_monotonic_us() - self->start_us;
  append_timed(self, entry);
}

/* Creating the file */

static bool is_spooled(const Recorder *self)
{
  return self->output.spool[0] != '\0';
}

static void add_command(Recorder *self)
{
  char text[4096] = "command=";
  size_t start = strlen(text);
  int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
  if (fd < 0)
    return;
  ssize_t size = read(fd, text + start, sizeof text - start - 1);
  close(fd);
  for (ssize_t i = 0; i < size - 1; i++) {
    if (text[start + i] == '\0')
      text[start + i] = ' ';
  }
  wc_symbols_add_property(&self->symbols, text);
}

static void add_properties(Recorder *self)
{
  char text[PATH_MAX + 16] = "host=";
  gethostname(text + strlen(text), HOST_NAME_MAX + 1);
  wc_symbols_add_property(&self->symbols, text);
  snprintf(text, sizeof text, "path=%s", self->output.path);
  wc_symbols_add_property(&self->symbols, text);
  if (is_spooled(self)) {
    snprintf(text, sizeof text, "spool=%s", self->output.spool);
    wc_symbols_add_property(&self->symbols, text);
  }
  snprintf(text, sizeof text, "first_step=%llu", (unsigned long long)self->n_steps);
  wc_symbols_add_property(&self->symbols, text);
  add_command(self);
  for (size_t at = 0; at < self->properties_size; at += strlen(self->properties + at) + 1)
    wc_symbols_add_property(&self->symbols, self->properties + at);
}

/* A job that is killed right after this leaves a recording that opens. */
static int begin_file(Recorder *self, int fd)
{
  int code = wc_store_open(&self->store, fd, self->max_size, (int64_t)wc_clock_us(CLOCK_REALTIME));
  if (code != 0)
    return code;
  self->start_us = wc_monotonic_us();
  self->store.file.header->n_steps = self->n_steps;
  wc_symbols_init(&self->symbols, &self->store, self->max_size);
  add_properties(self);
  if (wc_output_path_publish(&self->output, fd))
    return 0;

  code = errno;
  wc_symbols_clear(&self->symbols);
  return code;
}

/* For the background thread, which holds `lock`. */
static bool add_sample(uint8_t device, uint64_t used, uint64_t total, uint64_t *outside)
{
  Recorder *self = &recorder;
  if (self->state != STATE_OPEN || self->is_holding)
    return false;
  const WcTotals *totals = &self->store.file.header->totals[device];
  uint64_t own = (uint64_t)(totals->reserved > 0 ? totals->reserved : totals->requested);
  *outside = used > own ? used - own : 0;
  Sample *last = &self->samples[device];
  if (*outside != last->outside || total != last->total)
    append(self, &(WcEntry){*outside, total, .type = WC_SAMPLE, .device = device});
  *last = (Sample){*outside, total};
  return true;
}

/* Likewise. */
static void add_device_property(const char *text)
{
  if (recorder.state == STATE_OPEN)
    wc_symbols_add_property(&recorder.symbols, text);
}

static void pass_on_cues(void)
{
  void (*callback)(WcSearchCues) = wc_observe(on_cues);
  if (callback != NULL)
    callback((WcSearchCues){wc_observe(recorder.store.file.header->n_search_requests),
                            wc_observe(recorder.growth.n_alarms)});
}

/* Call it under `lock`. Returns an errno value. */
static int open_file(Recorder *self)
{
  int fd = wc_output_path_create(&self->output, self->folder);
  if (fd < 0)
    return errno;
  int code = begin_file(self, fd);
  if (code != 0) {
    wc_store_close(&self->store);
    wc_output_path_remove(&self->output);
    return code;
  }

  self->state = STATE_OPEN;
  wc_output_path_list(&self->output);
  wc_background_start(&(WcBackgroundWork){
      .store = &self->store,
      .remote_path = is_spooled(self) ? self->output.path : NULL,
      .lock = &self->lock,
      .changes = self->changes,
      .add_sample = add_sample,
      .add_property = add_device_property,
      .on_tick = pass_on_cues,
  });
  return 0;
}

/* From an allocator's call to an entry: the hot path */

static bool ensure_open(Recorder *self, const WcEntry *entry)
{
  if (self->state != STATE_ARMED)
    return true;
  if (entry->type == WC_SNAPSHOT)
    return false;
  int code = open_file(self);
  if (code != 0) {
    self->state = STATE_BROKEN;
    __atomic_store_n(&wc_recorder_on, false, __ATOMIC_RELAXED);
    wc_complain("cannot record in %s: %s. The job runs on.", self->folder, strerror(code));
  }
  return code == 0;
}

/* An address that is given out again was freed unseen. Left alive, such blocks would pile up. */
static void free_former_block(Recorder *self, const WcEntry *entry, uint64_t key)
{
  uint64_t found = wc_map_get(&self->sizes, key);
  if (found != 0)
    append(self, &(WcEntry){entry->address, found - 1, .type = WC_FREE, .device = entry->device});
}

/* Returns false for the free of something that was never recorded. */
static bool settle_size(Recorder *self, WcEntry *entry)
{
  uint64_t key = wc_address_key(entry->device, entry->address);
  if (entry->type == WC_ALLOC) {
    free_former_block(self, entry, key);
    return wc_map_put(&self->sizes, key, entry->size + 1);
  }
  uint64_t found = wc_map_remove(&self->sizes, key);
  entry->size = found - 1;
  return found != 0;
}

static void add_symbols(Recorder *self, WcEvent *event)
{
  event->entry.stack = wc_symbols_add_stack(&self->symbols, &event->stack);
  event->entry.queue = wc_symbols_add_queue(&self->symbols, &event->queue);
  if (event->entry.is_older)
    return;
  if (this_thread.recording != self->number) {
    this_thread.recording = self->number;
    this_thread.number = wc_symbols_add_thread(&self->symbols);
  }
  event->entry.thread = this_thread.number;
}

static void add_facts(Recorder *self, WcEvent *event)
{
  wc_fact_writer_describe(&self->facts, event->facts, &event->entry);
  event->is_in_model = self->facts.is_in_model;
  event->has_new_module = self->facts.has_new_module;
  event->has_new_lines = self->symbols.new_lines_size > 0;
  self->facts.has_new_module = false;
}

static void withdraw_cpu(Recorder *self)
{
  self->cpu_yields = false;
  wc_publish(self->without_cpu, true);
  wc_store_withdraw_cpu(&self->store);
  self->growth.total = self->growth.least = 0;
}

static void hold(Recorder *self, const WcEntry *entry)
{
  if (wc_entries_reserve(&self->held, 1))
    self->held.data[self->held.len++] = *entry;
  else
    add_to(self->store.file.header->n_lost, 1);
}

static void follow_passes(Recorder *self, const WcEvent *event)
{
  const WcFacts *facts = event->facts;
  self->growth.is_in_pass = facts->modules.count > 0 || facts->phase == WC_PHASE_BACKWARD;
  if (event->begins_model_call)
    wc_growth_begin_call(&self->growth, wc_monotonic_us() - self->start_us);
}

static void add_event(Recorder *self, WcEvent *event)
{
  WcEntry *entry = &event->entry;
  if ((entry->device == WC_CPU && self->without_cpu) ||
      (event->remembers_size && !settle_size(self, entry)) || !ensure_open(self, entry))
    return;
  bool is_of_host = entry->device == WC_CPU || event->is_pinned;
  if (self->cpu_yields && !is_of_host && entry->type != WC_SNAPSHOT)
    withdraw_cpu(self);
  if (event->is_pinned) {
    self->has_pinned = true;
    wc_store_add_flag(&self->store, WC_FLAG_PINNED);
  }
  add_symbols(self, event);
  if (event->facts != NULL) {
    add_facts(self, event);
    follow_passes(self, event);
  }

  bool is_held = self->is_holding && !entry->is_older && !is_of_host;
  if (is_held)
    hold(self, entry);
  else
    append(self, entry);
  if (event->completes_at_once) {
    entry->type = WC_FREE_COMPLETED;
    if (is_held)
      hold(self, entry);
    else
      append_timed(self, entry);
  }
}

void wc_recorder_add(WcEvent *event)
{
  Recorder *self = enter();
  if (self == NULL)
    return;
  add_event(self, event);
  leave(self);
}

void wc_recorder_add_if(const bool *is_on, WcEvent *event)
{
  Recorder *self = enter();
  if (self == NULL)
    return;
  if (wc_observe(*is_on))
    add_event(self, event);
  leave(self);
}

/* Steps, ranges, facts, properties and the starting state */

void wc_recorder_step(void)
{
  Recorder *self = enter();
  if (self == NULL)
    return;
  self->n_steps++;
  if (self->state != STATE_ARMED) {
    WcEntry entry = {.type = WC_STEP, .address = self->n_steps};
    append(self, &entry);
    wc_growth_end_step(&self->growth, entry.time_us);
    add_to(self->store.file.header->n_steps, 1);
  }
  leave(self);
}

void wc_recorder_mark(WcType type, const char *name)
{
  Recorder *self = name != NULL ? enter() : NULL;
  if (self == NULL)
    return;
  if (type == WC_RANGE_BEGIN)
    wc_fact_writer_begin_range(&self->facts, name);
  else
    wc_fact_writer_end_range(&self->facts, name);
  uint32_t number =
      self->state == STATE_OPEN ? wc_symbols_add_text(&self->symbols, WC_SHARE_NAMES, name) : 0;
  if (number != 0)
    append(self, &(WcEntry){.type = type, .stack = number});
  leave(self);
}

WcFactWriter *wc_recorder_enter_facts(void)
{
  Recorder *self = enter();
  if (self == NULL || self->state == STATE_OPEN)
    return self != NULL ? &self->facts : NULL;
  leave(self);
  return NULL;
}

void wc_recorder_leave_facts(WcEntry *entry)
{
  if (entry != NULL)
    append(&recorder, entry);
  leave(&recorder);
}

bool wc_recorder_follows(uint8_t device, uint64_t address)
{
  if (device != WC_CPU)
    return !recorder.is_holding;
  return !recorder.without_cpu && wc_map_get(&recorder.sizes, wc_address_key(device, address)) != 0;
}

void wc_recorder_watch_cues(void (*callback)(WcSearchCues cues))
{
  wc_publish(on_cues, callback);
}

void wc_recorder_add_search(WcSearchHead head, const WcHolderText *holders)
{
  if (wc_recorder_enter_facts() == NULL)
    return;
  head.time_us -= recorder.start_us;
  wc_searches_add(&recorder.symbols, head, holders);
  leave(&recorder);
}

bool wc_recorder_add_cell(WcCell cell, const char *file)
{
  if (wc_recorder_enter_facts() == NULL)
    return false;
  cell.time_us = cell.time_us > recorder.start_us ? cell.time_us - recorder.start_us : 0;
  cell.file = wc_symbols_add_text(&recorder.symbols, WC_SHARE_NAMES, file);
  wc_symbols_write(&recorder.symbols, WC_SHARE_NAMES, WC_SYMBOL_CELL, &cell, sizeof cell);
  leave(&recorder);
  return true;
}

void wc_recorder_note_answer(uint64_t n_requests)
{
  if (wc_recorder_enter_facts() == NULL)
    return;
  wc_publish(recorder.store.file.header->n_search_answers, n_requests);
  leave(&recorder);
}

void wc_recorder_list_requested(int64_t bytes[WC_N_DEVICES])
{
  Recorder *self = wc_recorder_enter_facts() != NULL ? &recorder : NULL;
  for (int i = 0; i < WC_N_DEVICES; i++) {
    bool is_there = self != NULL && self->changes[i] > 0 && !(i == WC_CPU && self->without_cpu);
    bytes[i] = is_there ? self->store.file.header->totals[i].requested : -1;
  }
  if (self != NULL)
    leave(self);
}

static void keep_property(Recorder *self, const char *text)
{
  size_t size = strlen(text) + 1;
  char *properties = realloc(self->properties, self->properties_size + size);
  if (properties == NULL)
    return;
  memcpy(properties + self->properties_size, text, size);
  self->properties = properties;
  self->properties_size += size;
}

void wc_recorder_add_property(const char *text)
{
  Recorder *self = enter();
  if (self == NULL)
    return;
  if (self->state == STATE_ARMED)
    keep_property(self, text);
  else
    wc_symbols_add_property(&self->symbols, text);
  leave(self);
}

void wc_recorder_set_exception(int kind, int device, const char *text, size_t length)
{
  if (!wc_lock_or_give_up(&recorder.lock))
    return;
  if (wc_recorder_is_on() && recorder.state != STATE_ARMED && length < WC_EXCEPTION_TEXT_SIZE) {
    WcEnding *ending = &recorder.store.file.header->ending;
    wc_publish(ending->exception, WC_EXCEPTION_NONE);
    memset(ending->text, 0, sizeof ending->text);
    memcpy(ending->text, text, length);
    ending->device = (uint32_t)device;
    wc_publish(ending->exception, (uint32_t)kind);
  }
  pthread_mutex_unlock(&recorder.lock);
}

bool wc_recorder_wants_cpu(void)
{
  return wc_recorder_is_on() && !wc_observe(recorder.without_cpu);
}

void wc_recorder_hold(void)
{
  Recorder *self = enter();
  if (self == NULL)
    return;
  self->is_holding = true;
  leave(self);
}

void wc_recorder_drop_held(uint8_t device)
{
  Recorder *self = enter();
  if (self == NULL)
    return;
  size_t n_kept = 0;
  for (size_t i = 0; i < self->held.len; i++) {
    if (self->held.data[i].device != device)
      self->held.data[n_kept++] = self->held.data[i];
  }
  self->held.len = n_kept;
  leave(self);
}

void wc_recorder_release(void)
{
  Recorder *self = enter();
  if (self == NULL)
    return;
  for (size_t i = 0; i < self->held.len; i++)
    append(self, &self->held.data[i]);
  wc_entries_clear(&self->held);
  self->is_holding = false;
  leave(self);
}

/* Start, stop, fork and exit */

/* The child has none of the threads that may have held a lock, and not the mapping. What the
 * parent allocated is left alone, since one of those threads may have been changing it. */
static void forget_in_child(void)
{
  Recorder *self = &recorder;
  if (self->store.file.header != NULL)
    close(wc_file_get_descriptor(&self->store.file));
  *self = (Recorder){PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER, STATE_OFF, self->number};
  wc_recorder_on = false;
}

/* By now the recording may be closed, so its file is opened anew. A remote copy is left to
 * `whyoom run`, since a file server must not hold up the exit. */
static void note_exit(int status, void *unused)
{
  if (wc_is_inside || pthread_mutex_trylock(&recorder.control) != 0)
    return;
  const WcOutputPath *output = &recorder.output;
  wc_write_exit(output->spool[0] != '\0' ? output->spool : output->path, getpid(),
                WC_EXIT_STATUS | (status & WC_EXIT_CODE_MASK));
  pthread_mutex_unlock(&recorder.control);
}

static void watch_process(void)
{
  pthread_atfork(NULL, NULL, forget_in_child);
  on_exit(note_exit, NULL);
}

static int arm(Recorder *self, const WcOptions *options)
{
  if (self->state != STATE_OFF)
    return EALREADY;
  self->max_size = options->max_size != 0 ? options->max_size : WHYOOM_DEFAULT_MAX_SIZE;
  if (self->max_size < WHYOOM_MIN_MAX_SIZE || options->folder == NULL || options->folder[0] == '\0')
    return EINVAL;
  if (snprintf(self->folder, sizeof self->folder, "%s", options->folder) >= PATH_MAX)
    return ENAMETOOLONG;

  self->number++;
  self->n_steps = options->n_steps;
  self->cpu_yields = options->cpu_yields;
  wc_publish(self->without_cpu, false);
  self->is_holding = false;
  self->has_pinned = false;
  self->facts.symbols = &self->symbols;
  self->growth = (WcGrowth){0};
  self->output.path[0] = '\0';
  memset(self->changes, 0, sizeof self->changes);
  memset(self->samples, 0, sizeof self->samples);
  if (!options->is_lazy)
    return open_file(self);
  self->state = STATE_ARMED;
  return 0;
}

int wc_recorder_start(const WcOptions *options)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  Recorder *self = &recorder;
  wc_is_inside = true;
  pthread_once(&once, watch_process);
  pthread_mutex_lock(&self->control);
  pthread_mutex_lock(&self->lock);
  int code = arm(self, options);
  if (code == 0)
    __atomic_store_n(&wc_recorder_on, true, __ATOMIC_RELAXED);
  pthread_mutex_unlock(&self->lock);
  pthread_mutex_unlock(&self->control);
  wc_is_inside = false;
  return code;
}

/* A descriptor that outlives the store, or -1. */
static int duplicate_descriptor(Recorder *self)
{
  return fcntl(wc_file_get_descriptor(&self->store.file), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

static void close_file(Recorder *self, bool keeps_it, bool is_copying)
{
  int fd = keeps_it && is_spooled(self) ? duplicate_descriptor(self) : -1;
  wc_store_add_flag(&self->store, WC_FLAG_FINISHED);
  wc_output_path_unlist(&self->output);
  wc_symbols_clear(&self->symbols);
  wc_store_close(&self->store);

  if (keeps_it && is_spooled(self)) {
    wc_spool_deliver(&self->output, fd);
  } else if (is_spooled(self)) {
    wc_spool_discard(&self->output, is_copying);
    self->output.path[0] = self->output.spool[0] = '\0';
  } else if (!keeps_it) {
    wc_output_path_remove(&self->output);
  }
}

/* Another thread may hold either lock while it creates the file in a folder that does not answer.
 */
static bool take_both_locks(Recorder *self)
{
  if (!wc_lock_or_give_up(&self->control))
    return false;
  if (wc_lock_or_give_up(&self->lock))
    return true;
  pthread_mutex_unlock(&self->control);
  return false;
}

static bool take_locks_to_end(Recorder *self)
{
  bool has_them = take_both_locks(self);
  __atomic_store_n(&wc_recorder_on, false, __ATOMIC_RELAXED);
  if (!has_them)
    wc_complain(
        "the recording's folder does not answer, so its file there is missing or unfinished");
  return has_them;
}

static void set_state(Recorder *self, State state)
{
  pthread_mutex_lock(&self->lock);
  self->state = state;
  pthread_mutex_unlock(&self->lock);
}

/* Once the state is STATE_OFF no other thread touches the rest, so the slow part needs no lock. */
static void end_recording(Recorder *self, bool keeps_file)
{
  if (!take_locks_to_end(self))
    return;
  bool has_file = self->state == STATE_OPEN;
  if (!has_file)
    self->state = STATE_OFF;
  pthread_mutex_unlock(&self->lock);

  if (has_file) {
    WcBackgroundEnd end = wc_background_stop();
    if (end == WC_BACKGROUND_STUCK_IN_DRIVER)
      wc_complain("the CUDA driver does not answer, so %s ends without a last measurement of the "
                  "device's memory. No event is missing.",
                  self->output.path);
    set_state(self, STATE_OFF);
    close_file(self, keeps_file, end == WC_BACKGROUND_STUCK_IN_COPY);
  }
  wc_map_clear(&self->sizes);
  wc_fact_writer_clear(&self->facts);
  wc_entries_clear(&self->held);
  free(self->properties);
  self->properties = NULL;
  self->properties_size = 0;
  pthread_mutex_unlock(&self->control);
}

static void stop(Recorder *self, bool keeps_file)
{
  int code = errno;
  wc_is_inside = true;
  end_recording(self, keeps_file);
  wc_is_inside = false;
  errno = code;
}

void wc_recorder_stop(void)
{
  stop(&recorder, true);
}

void wc_recorder_discard(void)
{
  stop(&recorder, false);
}

/* Only marks the file: the CUDA driver may be gone by now, and the background thread stuck in it.
 * exit() may also have been called by a signal handler that interrupted this very library. */
__attribute__((destructor)) static void finish_at_exit(void)
{
  Recorder *self = &recorder;
  if (wc_is_inside || !take_locks_to_end(self))
    return;
  wc_is_inside = true;
  bool has_file = self->state == STATE_OPEN;
  self->state = STATE_BROKEN;
  pthread_mutex_unlock(&self->lock);

  if (has_file) {
    wc_background_dismiss();
    wc_store_add_flag(&self->store, WC_FLAG_FINISHED);
    wc_output_path_unlist(&self->output);
    if (is_spooled(self))
      wc_spool_deliver(&self->output, duplicate_descriptor(self));
  }
  pthread_mutex_unlock(&self->control);
  wc_is_inside = false;
}

size_t wc_recorder_get_path(char *buffer, size_t size)
{
  if (!take_both_locks(&recorder))
    return (size_t)snprintf(buffer, size, "%s", "");
  int length = snprintf(buffer, size, "%s", recorder.output.path);
  pthread_mutex_unlock(&recorder.lock);
  pthread_mutex_unlock(&recorder.control);
  return (size_t)length;
}

const WcStore *wc_recorder_get_store(void)
{
  return &recorder.store;
}
