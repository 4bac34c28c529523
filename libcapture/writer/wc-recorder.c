/* The hot path: from an allocator's call to a record. */
#include "writer/wc-background.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAX_REPORTED_GAPS 3

static _Thread_local struct {
  uint32_t session;
  uint16_t number;
  int saved_errno;
} this_thread;

/* Returns NULL if there is nothing to record into. */
static WcSession *enter(void)
{
  if (!wc_recorder_is_on() || wc_is_inside)
    return NULL;
  wc_is_inside = true;
  this_thread.saved_errno = errno;
  pthread_mutex_lock(&wc_session.lock);
  if (wc_recorder_is_on())
    return &wc_session;
  pthread_mutex_unlock(&wc_session.lock);
  wc_is_inside = false;
  return NULL;
}

static void leave(WcSession *self)
{
  pthread_mutex_unlock(&self->lock);
  errno = this_thread.saved_errno;
  wc_is_inside = false;
}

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

static void count_event(WcSession *self, const WcEntry *entry)
{
  WcHeader *header = self->store.file.header;
  WcTotals *totals = &header->totals[entry->device];
  int sign = wc_type_reserve_sign(entry->type);
  if (entry->type == WC_ALLOC)
    add_to(totals->requested, entry->size);
  else if (wc_type_ends_allocation(entry->type))
    add_to(totals->requested, -entry->size);
  else if (sign != 0)
    add_to(totals->reserved, sign * entry->size);
  else if (entry->type == WC_OOM)
    note_oom(header, entry);

  add_to(header->n_events, !entry->is_older);
  if (sign != 0 || (self->changes[entry->device] == 0 && entry->type != WC_SNAPSHOT))
    add_to(self->changes[entry->device], 1);
}

static void report_loss(WcSession *self)
{
  WcStore *store = &self->store;
  const char *path = self->place.path;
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

static void report_change(WcSession *self)
{
  const WcGap *gap = &self->store.gap;
  uint64_t n_gaps = self->store.file.header->n_gaps;
  if (gap->loss == WC_LOSS_MEMORY || (gap->loss != WC_LOSS_NONE && n_gaps < MAX_REPORTED_GAPS))
    report_loss(self);
  else if (gap->loss == WC_LOSS_NONE && n_gaps <= MAX_REPORTED_GAPS)
    wc_complain("%s takes events again, after losing %" PRIu64
                ". Its totals are exact from here.%s",
                self->place.path, gap->n_lost,
                n_gaps == MAX_REPORTED_GAPS ? " Later gaps are noted only in the recording." : "");
}

void wc_session_append(WcSession *self, WcEntry *entry)
{
  WcStore *store = &self->store;
  const WcChunk *chunk = store->events.chunk;
  WcLoss loss = store->gap.loss;
  entry->time_us = wc_monotonic_us() - self->start_us;
  wc_store_append(store, entry);
  if (store->gap.loss != loss)
    report_change(self);
  else if (store->events.chunk != chunk && wc_store_runs_short(store))
    wc_keeper_wake(self);
  if (wc_entry_is_event(entry))
    count_event(self, entry);
}

static bool ensure_open(WcSession *self, const WcEntry *entry)
{
  if (self->state != WC_ARMED)
    return true;
  if (entry->type == WC_SNAPSHOT)
    return false;
  int code = wc_session_open(self);
  if (code != 0) {
    self->state = WC_BROKEN;
    __atomic_store_n(&wc_recorder_on, false, __ATOMIC_RELAXED);
    wc_complain("cannot record in %s: %s. The job runs on.", self->folder, strerror(code));
  }
  return code == 0;
}

/* An address that is given out again was freed unseen. Left alive, such blocks would pile up. */
static void free_former_block(WcSession *self, const WcEntry *entry, uint64_t key)
{
  uint64_t found = wc_map_get(&self->sizes, key);
  if (found != 0)
    wc_session_append(
        self, &(WcEntry){entry->address, found - 1, .type = WC_FREE, .device = entry->device});
}

/* Returns false for the free of something that was never recorded. */
static bool settle_size(WcSession *self, WcEntry *entry)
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

static void add_symbols(WcSession *self, WcEvent *event)
{
  event->entry.stack = wc_symbols_add_stack(&self->symbols, &event->stack);
  event->entry.queue = wc_symbols_add_queue(&self->symbols, &event->queue);
  if (event->entry.is_older)
    return;
  if (this_thread.session != self->number) {
    this_thread.session = self->number;
    this_thread.number = wc_symbols_add_thread(&self->symbols);
  }
  event->entry.thread = this_thread.number;
}

static void withdraw_cpu(WcSession *self)
{
  self->cpu_yields = false;
  wc_publish(self->without_cpu, true);
  wc_store_withdraw_cpu(&self->store);
}

static void add_event(WcSession *self, WcEvent *event)
{
  WcEntry *entry = &event->entry;
  if ((entry->device == WC_CPU && self->without_cpu) ||
      (event->remembers_size && !settle_size(self, entry)) || !ensure_open(self, entry))
    return;
  if (self->cpu_yields && entry->device != WC_CPU && entry->type != WC_SNAPSHOT)
    withdraw_cpu(self);
  add_symbols(self, event);

  if (!self->is_holding || entry->is_older || entry->device == WC_CPU)
    wc_session_append(self, entry);
  else if (wc_entries_reserve(&self->held, 1))
    self->held.data[self->held.len++] = *entry;
  else
    add_to(self->store.file.header->n_lost, 1);
}

void wc_recorder_add(WcEvent *event)
{
  WcSession *self = enter();
  if (self == NULL)
    return;
  add_event(self, event);
  leave(self);
}

void wc_recorder_step(void)
{
  WcSession *self = enter();
  if (self == NULL)
    return;
  self->n_steps++;
  if (self->state != WC_ARMED) {
    wc_session_append(self, &(WcEntry){.type = WC_STEP, .address = self->n_steps});
    add_to(self->store.file.header->n_steps, 1);
  }
  leave(self);
}

void wc_recorder_mark(WcType type, const char *name)
{
  WcSession *self = name != NULL ? enter() : NULL;
  if (self == NULL)
    return;
  uint32_t number = self->state == WC_OPEN ? wc_symbols_add_name(&self->symbols, name) : 0;
  if (number != 0)
    wc_session_append(self, &(WcEntry){.type = type, .stack = number});
  leave(self);
}

static void keep_property(WcSession *self, const char *text)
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
  WcSession *self = enter();
  if (self == NULL)
    return;
  if (self->state == WC_ARMED)
    keep_property(self, text);
  else
    wc_symbols_add_property(&self->symbols, text);
  leave(self);
}

bool wc_recorder_wants_cpu(void)
{
  return wc_recorder_is_on() && !wc_observe(wc_session.without_cpu);
}

void wc_recorder_hold(void)
{
  WcSession *self = enter();
  if (self == NULL)
    return;
  self->is_holding = true;
  leave(self);
}

void wc_recorder_drop_held(uint8_t device)
{
  WcSession *self = enter();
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
  WcSession *self = enter();
  if (self == NULL)
    return;
  for (size_t i = 0; i < self->held.len; i++)
    wc_session_append(self, &self->held.data[i]);
  wc_entries_clear(&self->held);
  self->is_holding = false;
  leave(self);
}
