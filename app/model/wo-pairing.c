#include "model/wo-pairing.h"

#include <string.h>

/* Marks an index into `older`, until those are put in front of the others. */
#define OLDER (1U << 31)
#define PREFETCH_DISTANCE 32
#define MANY_ALIVE 20000
#define EVENTS_PER_DISCARD 65536
/* Far beyond any date, and small enough that differences between times cannot overflow. */
#define MAX_TIME_US ((gint64)1 << 61)

static void add_epoch(WoDevice *device)
{
  wo_vector_push(&device->epoch_starts, (guint32)device->events.len);
  wo_vector_push(&device->epoch_times, 0);
}

WoPairing *wo_pairing_ensure(WoDevice *device)
{
  if (device->pairing == NULL) {
    device->pairing = g_new0(WoPairing, 1);
    device->pairing->device = device;
    add_epoch(device);
  }
  return device->pairing;
}

void wo_pairing_free(WoPairing *self)
{
  wo_address_table_clear(&self->open);
  wo_address_table_clear(&self->early_releases);
  wo_address_table_clear(&self->still_pending);
  wo_vector_clear(&self->older);
  g_free(self);
}

/* Events */

/* A trace whose sum wraps is refused afterwards, by `bytes_moved`. */
static inline void add_to_stated(WoPairing *self, gint64 bytes)
{
  self->stated = (gint64)((guint64)self->stated + (guint64)bytes);
  self->stated_peak = MAX(self->stated_peak, self->stated);
}

static inline guint32 begin_allocation(WoPairing *self, const WoEvent *event, gint64 footprint,
                                       WoMoment moment)
{
  WoTimeline *allocations = &self->device->allocations;
  guint32 index = (guint32)allocations->extents.len;
  wo_timeline_append(allocations, (WoExtent){
                                      .address = event->address,
                                      .size = event->size,
                                      .footprint = footprint,
                                      .birth = moment,
                                      .release = WO_NEVER,
                                      .death = WO_NEVER,
                                      .stack = event->stack,
                                      .context = event->context,
                                  });
  if (G_UNLIKELY(wo_address_table_put(&self->open, event->address, index) != WO_NONE))
    self->device->disagrees = TRUE;
  self->most_open = MAX(self->most_open, self->open.count);
  add_to_stated(self, event->size);
  return index;
}

static inline guint32 release_allocation(WoPairing *self, const WoEvent *event, WoMoment moment)
{
  guint32 index = wo_address_table_get(&self->open, event->address);
  if (index == WO_NONE) {
    wo_address_table_put(&self->early_releases, event->address, moment);
    return WO_NONE;
  }

  WoExtentRow *allocation = &self->device->allocations.extents.data[index];
  if (allocation->release != WO_NEVER)
    return WO_NONE;
  allocation->release = moment;
  return index;
}

/* Without a `free_requested` in the trace, the free was pending from before it. */
static WoMoment take_early_release(WoPairing *self, guint64 address)
{
  WoMoment moment = wo_address_table_remove(&self->early_releases, address);
  return moment == WO_NONE ? 0 : moment;
}

static guint32 end_older_allocation(WoPairing *self, const WoEvent *event, gint64 footprint,
                                    WoMoment moment)
{
  gboolean follows_request = event->action == WO_ACTION_FREE_COMPLETED;
  WoExtent allocation = {
      .address = event->address,
      .size = event->size,
      .footprint = footprint,
      .release = follows_request ? take_early_release(self, event->address) : moment,
      .death = moment,
      .stack = event->stack,
      .context = event->context,
  };
  wo_vector_push(&self->older, allocation);
  return ((guint32)self->older.len - 1) | OLDER;
}

static inline guint32 end_allocation(WoPairing *self, const WoEvent *event, gint64 footprint,
                                     WoMoment moment)
{
  add_to_stated(self, -event->size);
  guint32 index = wo_address_table_remove(&self->open, event->address);
  if (G_UNLIKELY(index == WO_NONE))
    return end_older_allocation(self, event, footprint, moment);

  WoDevice *device = self->device;
  WoExtentRow *allocation = &device->allocations.extents.data[index];
  const WoPattern *pattern = wo_timeline_get_pattern(&device->allocations, index);
  allocation->release = MIN(allocation->release, moment);
  allocation->death = moment;
  if (G_UNLIKELY(pattern->size != event->size))
    device->disagrees = TRUE;
  if (!device->frees_have_own_stacks && pattern->stack != event->stack)
    device->frees_have_own_stacks = TRUE;
  return index;
}

static inline gboolean ends_allocation(const WoPairing *self, const WoEvent *event, WoMoment moment)
{
  if (event->action == WO_ACTION_FREE_REQUESTED)
    return self->device->lacks_completions &&
           wo_address_table_get(&self->still_pending, event->address) != moment;
  return event->action == WO_ACTION_FREE_COMPLETED || event->action == WO_ACTION_FREE;
}

/* Returns the allocation that it is about. */
static guint32 note_rare_event(WoPairing *self, const WoEvent *event)
{
  WoDevice *device = self->device;
  guint32 number = (guint32)device->events.len;
  if (wo_action_reserve_sign(event->action) != 0)
    wo_vector_push(&device->segment_events, number);
  if (event->action == WO_ACTION_OOM)
    wo_vector_push(&device->ooms, number);
  if (event->action != WO_ACTION_ANNOTATE)
    return WO_NONE;
  wo_vector_push(&device->annotates, number);
  return wo_address_table_get(&self->open, event->address);
}

static inline guint32 pair(WoPairing *self, const WoEvent *event, gint64 footprint)
{
  WoMoment moment = (WoMoment)self->device->events.len + 1;
  if (event->action == WO_ACTION_ALLOC)
    return begin_allocation(self, event, footprint, moment);
  if (ends_allocation(self, event, moment))
    return end_allocation(self, event, footprint, moment);
  if (event->action == WO_ACTION_FREE_REQUESTED)
    return release_allocation(self, event, moment);
  return note_rare_event(self, event);
}

/* The events before the first that has a time share its epoch, and so get its time. */
static void begin_epoch(WoPairing *self)
{
  WoDevice *device = self->device;
  if (device->has_times)
    add_epoch(device);
  *wo_vector_last(&device->epoch_times) = self->now_us;
  self->epoch_us = self->now_us;
  device->has_times = TRUE;
}

/* Makes the clock monotonic. Returns the time after the epoch. */
static inline guint32 advance_clock(WoPairing *self, gint64 time_us)
{
  self->now_us = CLAMP(time_us, self->now_us, MAX_TIME_US);
  if (G_UNLIKELY(self->now_us - self->epoch_us > (self->device->has_times ? G_MAXUINT32 : 0)))
    begin_epoch(self);
  return (guint32)(self->now_us - self->epoch_us);
}

void wo_pairing_add(WoPairing *self, const WoEvent *event, gint64 footprint)
{
  WoDevice *device = self->device;
  self->counts.of[event->action]++;
  if (G_LIKELY(event->action < WO_ACTION_OOM))
    self->bytes_moved += (double)event->size;

  guint32 allocation = pair(self, event, footprint);
  WoPattern pattern = {.stack = event->stack, .context = event->context, .flags = event->action};
  if (G_LIKELY(allocation < OLDER &&
               wo_device_get_allocation(device, allocation).size == event->size)) {
    pattern.flags |= WO_EVENT_LIKE_ALLOCATION;
  } else {
    pattern.address = event->address;
    pattern.size = event->size;
  }
  WoEventRow row = {wo_patterns_add(&device->event_patterns, pattern),
                    advance_clock(self, event->time_us), allocation};
  wo_vector_push(&device->events, row);
}

void wo_pairing_set_context(WoPairing *self, guint32 allocation, WoContextId context)
{
  WoDevice *device = self->device;
  WoExtent extent = wo_device_get_allocation(device, allocation);
  extent.context = context;
  wo_timeline_update(&device->allocations, allocation, extent);

  WoEventRow *event = &device->events.data[extent.birth - 1];
  WoPattern pattern = device->event_patterns.list.data[event->pattern];
  pattern.context = context;
  event->pattern = wo_patterns_add(&device->event_patterns, pattern);
}

/* Repeated events */

gboolean wo_pairing_get_precedent(WoPairing *self, WoPrecedent *precedent)
{
  WoDevice *device = self->device;
  const WoEventRow *row = wo_vector_last(&device->events);
  WoEvent event = wo_device_get_event(device, device->events.len - 1);
  if (event.action > WO_ACTION_FREE || !device->has_times || device->lacks_completions ||
      !(device->event_patterns.list.data[row->pattern].flags & WO_EVENT_LIKE_ALLOCATION))
    return FALSE;
  *precedent = (WoPrecedent){event.size, row->pattern,
                             device->allocations.extents.data[row->allocation].pattern, event.stack,
                             event.action};
  device->allocations.patterns.list.data[precedent->extent_pattern].is_shared = TRUE;
  return TRUE;
}

/* What changes with each event, as a local variable so that it stays in registers. */
typedef struct {
  WoAddressTable open;
  WoExtentRow *extents;
  guint32 n_extents;
  const WoPattern *patterns;
  gboolean frees_have_own_stacks;
  guint64 stated;
} Run;

static inline guint32 repeat_allocation(Run *run, const WoRepeat *repeat, WoAddressSlot *slot,
                                        WoMoment moment)
{
  if (G_UNLIKELY(slot->index != WO_NONE))
    return WO_NONE;
  wo_prefetch_ahead(&run->extents[run->n_extents]);
  run->extents[run->n_extents] =
      (WoExtentRow){moment, WO_NEVER, WO_NEVER, (guint32)(repeat->address >> WO_ADDRESS_BITS_SHIFT),
                    repeat->precedent->extent_pattern};
  *slot = (WoAddressSlot){repeat->address, run->n_extents};
  run->open.count++;
  run->stated += (guint64)repeat->precedent->size;
  return run->n_extents++;
}

static inline guint32 repeat_free(Run *run, const WoPrecedent *precedent, WoAddressSlot *slot,
                                  WoMoment moment)
{
  guint32 index = slot->index;
  if (G_UNLIKELY(index == WO_NONE))
    return WO_NONE;
  WoExtentRow *allocation = &run->extents[index];
  const WoPattern *pattern = &run->patterns[allocation->pattern];
  gboolean is_request = precedent->action == WO_ACTION_FREE_REQUESTED;
  if (G_UNLIKELY(pattern->size != precedent->size ||
                 (is_request && allocation->release != WO_NEVER)))
    return WO_NONE;
  allocation->release = MIN(allocation->release, moment);
  if (is_request)
    return index;
  allocation->death = moment;
  wo_address_table_empty_slot(&run->open, slot);
  run->frees_have_own_stacks |= pattern->stack != precedent->stack;
  run->stated -= (guint64)precedent->size;
  return index;
}

static Run begin_run(WoPairing *self, gsize count)
{
  WoDevice *device = self->device;
  WoTimeline *allocations = &device->allocations;
  wo_vector_reserve(&device->events, device->events.len + count);
  wo_vector_reserve(&allocations->extents, allocations->extents.len + count);
  wo_address_table_reserve(&self->open, count);
  return (Run){self->open,
               allocations->extents.data,
               (guint32)allocations->extents.len,
               allocations->patterns.list.data,
               device->frees_have_own_stacks,
               (guint64)self->stated};
}

static void end_run(WoPairing *self, Run run, gsize n_added)
{
  self->open = run.open;
  self->stated = (gint64)run.stated;
  self->device->events.len += n_added;
  self->device->allocations.extents.len = run.n_extents;
  self->device->frees_have_own_stacks = run.frees_have_own_stacks;
}

gsize wo_pairing_add_repeats(WoPairing *self, const WoRepeat *repeats, gsize count)
{
  Run run = begin_run(self, count);
  WoMoment before = wo_device_last_moment(self->device);
  WoEventRow *rows = self->device->events.data + before;
  gint64 last_in_epoch = MIN(self->epoch_us + G_MAXUINT32, MAX_TIME_US);
  gsize i = 0;
  for (; i < count && repeats[i].time_us <= last_in_epoch; i++) {
    const WoPrecedent *precedent = repeats[i].precedent;
    WoAddressSlot *slot = wo_address_table_find(&run.open, repeats[i].address);
    wo_prefetch_ahead(&rows[i]);
    WoMoment moment = before + (WoMoment)i + 1;
    guint32 allocation = precedent->action == WO_ACTION_ALLOC
                             ? repeat_allocation(&run, &repeats[i], slot, moment)
                             : repeat_free(&run, precedent, slot, moment);
    if (G_UNLIKELY(allocation == WO_NONE))
      break;
    if (G_UNLIKELY((gint64)run.stated > self->stated_peak))
      self->stated_peak = (gint64)run.stated;
    if (G_UNLIKELY(run.open.count > self->most_open))
      self->most_open = run.open.count;
    self->counts.of[precedent->action]++;
    self->bytes_moved += (double)precedent->size;
    self->now_us = MAX(self->now_us, repeats[i].time_us);
    rows[i] = (WoEventRow){precedent->event_pattern, (guint32)(self->now_us - self->epoch_us),
                           allocation};
  }
  end_run(self, run, i);
  return i;
}

/* A whole trace at once */

/* In a trace without completions, finds the requests that the final state shows to be waiting for
 * theirs. Returns their number. Any other request proves that completions were not recorded. */
static gsize find_still_pending(WoPairing *self)
{
  const WoDevice *device = self->device;
  g_auto(WoAddressTable) unexplained = {0};
  for (gsize i = 0; i < device->final_blocks.len; i++) {
    if (device->final_blocks.data[i].state == WO_BLOCK_PENDING_FREE)
      wo_address_table_put(&unexplained, device->final_blocks.data[i].address, 0);
  }

  for (WoMoment moment = (WoMoment)device->unpaired_events.len; moment > 0; moment--) {
    const WoEvent *event = &device->unpaired_events.data[moment - 1];
    gboolean is_last_word = event->action <= WO_ACTION_FREE &&
                            wo_address_table_remove(&unexplained, event->address) != WO_NONE;
    if (is_last_word && event->action == WO_ACTION_FREE_REQUESTED)
      wo_address_table_put(&self->still_pending, event->address, moment);
  }
  return self->still_pending.count;
}

static gboolean lacks_completions(WoPairing *self)
{
  const WoEventVector *events = &self->device->unpaired_events;
  gsize n_requests = 0;
  for (gsize i = 0; i < events->len; i++) {
    if (events->data[i].action == WO_ACTION_FREE_COMPLETED)
      return FALSE;
    n_requests += events->data[i].action == WO_ACTION_FREE_REQUESTED;
  }
  return n_requests > 0 && find_still_pending(self) < n_requests;
}

/* With many blocks alive, a free misses the cache three times in a row: for the address, the row
 * and the pattern. */
static inline void prefetch_for(const WoPairing *self, const WoEvent *next)
{
  wo_address_table_prefetch(&self->open, next[PREFETCH_DISTANCE].address);
  if (self->open.count < MANY_ALIVE)
    return;
  const WoTimeline *allocations = &self->device->allocations;
  guint32 later = wo_address_table_find(&self->open, next[PREFETCH_DISTANCE / 2].address)->index;
  guint32 sooner = wo_address_table_find(&self->open, next[PREFETCH_DISTANCE / 4].address)->index;
  if (later != WO_NONE)
    __builtin_prefetch(&allocations->extents.data[later]);
  if (sooner != WO_NONE)
    __builtin_prefetch(&wo_timeline_get_pattern(allocations, sooner)->size);
}

void wo_pairing_add_unpaired(WoPairing *self)
{
  WoDevice *device = self->device;
  WoEventVector *events = &device->unpaired_events;
  device->lacks_completions = lacks_completions(self);
  wo_vector_reserve(&device->events, events->len);
  wo_vector_reserve(&device->allocations.extents, events->len / 2);
  for (gsize i = 0; i < events->len; i++) {
    if (i + PREFETCH_DISTANCE < events->len)
      prefetch_for(self, &events->data[i]);
    wo_pairing_add(self, &events->data[i], 0);
    /* So the two forms are never both in memory. */
    if (i % EVENTS_PER_DISCARD == 0)
      wo_discard_pages(events->data, i * sizeof(WoEvent));
  }
  wo_vector_clear(events);
}

/* The final state */

static void confirm_allocation(WoDevice *device, guint32 index, const WoBlock *block)
{
  WoExtent allocation = wo_device_get_allocation(device, index);
  allocation.flags |= WO_EXTENT_STATED;
  allocation.footprint = MAX(block->size, allocation.size);
  if (allocation.stack <= WO_STACK_EMPTY && block->stack > WO_STACK_EMPTY)
    allocation.stack = block->stack;
  device->disagrees |= allocation.size != block->requested;
  wo_timeline_update(&device->allocations, index, allocation);
}

static WoExtent survivor_from_block(WoPairing *self, const WoBlock *block)
{
  gboolean pending = block->state == WO_BLOCK_PENDING_FREE;
  return (WoExtent){
      .address = block->address,
      .size = block->requested,
      .footprint = MAX(block->size, block->requested),
      .release = pending ? take_early_release(self, block->address) : WO_NEVER,
      .death = WO_NEVER,
      .stack = block->stack,
      .context = block->context,
      .flags = WO_EXTENT_STATED,
  };
}

/* Goes backwards because, of two blocks that claim one address, the later counts. */
static void match_final_blocks(WoPairing *self)
{
  WoDevice *device = self->device;
  g_auto(WoAddressTable) seen = {0};
  gsize n_confirmed = 0;

  for (gsize i = device->final_blocks.len; i-- > 0;) {
    const WoBlock *block = &device->final_blocks.data[i];
    if (i >= PREFETCH_DISTANCE)
      wo_address_table_prefetch(&self->open, block[-PREFETCH_DISTANCE].address);
    if (block->state == WO_BLOCK_INACTIVE)
      continue;
    if (block->state == WO_BLOCK_ALLOCATED)
      device->figures.final_allocated += block->size;

    guint32 index = wo_address_table_get(&self->open, block->address);
    if (index == WO_NONE) {
      if (wo_address_table_put(&seen, block->address, 0) != WO_NONE)
        continue;
      wo_vector_push(&self->older, survivor_from_block(self, block));
    } else {
      if (wo_device_get_allocation(device, index).flags & WO_EXTENT_STATED)
        continue;
      confirm_allocation(device, index, block);
      n_confirmed++;
    }
    device->figures.final_requested += block->requested;
  }
  device->disagrees |= n_confirmed != self->open.count;
}

static void add_up_final_blocks(WoDevice *device)
{
  for (gsize i = 0; i < device->final_blocks.len; i++) {
    const WoBlock *block = &device->final_blocks.data[i];
    device->figures.final_allocated += block->state == WO_BLOCK_ALLOCATED ? block->size : 0;
    device->figures.final_requested += block->state != WO_BLOCK_INACTIVE ? block->requested : 0;
  }
}

/* Survivors lowest and the first to be freed highest, so that freeing them slides nothing. */
static void put_older_in_front(WoPairing *self)
{
  WoDevice *device = self->device;
  guint32 n_older = (guint32)self->older.len;
  if (n_older == 0)
    return;

  WoTimeline *timeline = &device->allocations;
  wo_vector_reserve(&timeline->extents, timeline->extents.len + n_older);
  memmove(timeline->extents.data + n_older, timeline->extents.data,
          timeline->extents.len * sizeof(WoExtentRow));
  timeline->extents.len += n_older;

  for (gsize i = 0; i < device->events.len; i++) {
    guint32 *index = &device->events.data[i].allocation;
    if (*index != WO_NONE)
      *index = *index & OLDER ? n_older - 1 - (*index & ~OLDER) : *index + n_older;
  }
  for (guint32 i = 0; i < n_older; i++) {
    WoExtent allocation = self->older.data[n_older - 1 - i];
    timeline->extents.data[i] = wo_timeline_make_row(timeline, allocation);
    if (allocation.release != 0 && allocation.release != WO_NEVER)
      device->events.data[allocation.release - 1].allocation = i;
  }
  device->n_older = n_older;
}

/* A free event's stack says who allocated only if the file's frees are seen to repeat it. And only
 * a file that has requests can show that a free was pending. */
static void correct_older_freed(WoPairing *self)
{
  gboolean any_pair = self->open.count < self->device->allocations.extents.len;
  self->device->frees_have_own_stacks |= !any_pair;
  for (gsize i = 0; i < self->older.len; i++) {
    if (self->device->frees_have_own_stacks)
      self->older.data[i].stack = WO_STACK_NOT_CAPTURED;
    if (self->counts.of[WO_ACTION_FREE_REQUESTED] == 0)
      self->older.data[i].release = self->older.data[i].death;
  }
}

void wo_pairing_finish(WoPairing *self)
{
  WoDevice *device = self->device;
  wo_patterns_finish(&device->event_patterns);
  correct_older_freed(self);
  if (wo_device_trace_stands_alone(device))
    add_up_final_blocks(device);
  else
    match_final_blocks(self);
  put_older_in_front(self);

  gint64 at_start = 0;
  for (gsize i = 0; i < self->older.len; i++)
    at_start += self->older.data[i].size;
  device->figures.n_allocations = (gint64)self->counts.of[WO_ACTION_ALLOC];
  device->figures.peak_requested = at_start + self->stated_peak;
  device->starts_mid_run |= device->events.len > 0 && device->n_older > 0;
}
