/* Pairs alloc and free events by address. A free with no alloc, and a final block with none, are
 * allocations older than the trace. */
#include "base/wo-address-table.h"
#include "model/wo-derive.h"

#include <string.h>

/* Marks an index into `older`, until those are put in front of the others. */
#define OLDER (1U << 31)
#define PREFETCH_DISTANCE 16

typedef struct {
  WoDevice *device;
  WoExtentVector *traced;
  WoExtentVector older;
  WoAddressTable open;           /* address -> index into `traced` */
  WoAddressTable early_releases; /* address -> moment, for older allocations */
  WoAddressTable still_pending;  /* address -> moment; see find_still_pending() */
  gboolean has_requests;
  gint64 change; /* in the sum of the allocations' sizes since the start */
  gint64 stated; /* the same by the events' own sizes, which a broken trace can contradict */
  gint64 stated_peak;
} Pairing;

/* 0 unless the file states it. */
static inline gint64 stated_footprint(const WoDevice *device, WoMoment moment)
{
  guint32 slack = device->slacks.len > 0 ? device->slacks.data[moment - 1] : 0;
  return slack > 0 ? device->events.data[moment - 1].size + slack - 1 : 0;
}

static guint32 begin_allocation(Pairing *self, const WoEvent *event, WoMoment moment)
{
  guint32 index = (guint32)self->traced->len;
  wo_vector_push(self->traced, (WoExtent){
                                   .address = event->address,
                                   .size = event->size,
                                   .footprint = stated_footprint(self->device, moment),
                                   .birth = moment,
                                   .release = WO_NEVER,
                                   .death = WO_NEVER,
                                   .stack = event->stack,
                                   .context = event->context,
                               });
  self->device->disagrees |= wo_address_table_put(&self->open, event->address, index) != WO_NONE;
  self->change += event->size;
  self->stated += event->size;
  self->stated_peak = MAX(self->stated_peak, self->stated);
  return index;
}

static guint32 release_allocation(Pairing *self, const WoEvent *event, WoMoment moment)
{
  guint32 index = wo_address_table_get(&self->open, event->address);
  if (index == WO_NONE) {
    wo_address_table_put(&self->early_releases, event->address, moment);
    return WO_NONE;
  }

  WoExtent *allocation = &self->traced->data[index];
  if (allocation->release != WO_NEVER)
    return WO_NONE;
  allocation->release = moment;
  return index;
}

/* Without a `free_requested` in the trace, the free was pending from before it. */
static WoMoment take_early_release(Pairing *self, guint64 address)
{
  WoMoment moment = wo_address_table_remove(&self->early_releases, address);
  return moment == WO_NONE ? 0 : moment;
}

static guint32 end_older_allocation(Pairing *self, const WoEvent *event, WoMoment moment)
{
  gboolean follows_request = event->action == WO_ACTION_FREE_COMPLETED && self->has_requests;
  WoExtent allocation = {
      .address = event->address,
      .size = event->size,
      .footprint = stated_footprint(self->device, moment),
      .release = follows_request ? take_early_release(self, event->address) : moment,
      .death = moment,
      .stack = event->stack,
      .context = event->context,
  };
  wo_vector_push(&self->older, allocation);
  self->change -= event->size;
  return ((guint32)self->older.len - 1) | OLDER;
}

static guint32 end_allocation(Pairing *self, const WoEvent *event, WoMoment moment)
{
  self->stated -= event->size;
  guint32 index = wo_address_table_remove(&self->open, event->address);
  if (index == WO_NONE)
    return end_older_allocation(self, event, moment);

  WoExtent *allocation = &self->traced->data[index];
  allocation->release = MIN(allocation->release, moment);
  allocation->death = moment;
  self->change -= allocation->size;
  self->device->disagrees |= allocation->size != event->size;
  self->device->frees_have_own_stacks |= allocation->stack != event->stack;
  return index;
}

static inline gboolean ends_allocation(const Pairing *self, const WoEvent *event, WoMoment moment)
{
  if (event->action == WO_ACTION_FREE_REQUESTED)
    return self->device->lacks_completions &&
           wo_address_table_get(&self->still_pending, event->address) != moment;
  return event->action == WO_ACTION_FREE_COMPLETED || event->action == WO_ACTION_FREE;
}

static void pair_events(Pairing *self)
{
  WoDevice *device = self->device;
  wo_series_set(&device->allocations.total, 0, 0);
  for (gsize i = 0; i < device->events.len; i++) {
    const WoEvent *event = &device->events.data[i];
    if (i + PREFETCH_DISTANCE < device->events.len)
      wo_address_table_prefetch(&self->open, event[PREFETCH_DISTANCE].address);

    WoMoment moment = (WoMoment)i + 1;
    if (event->action == WO_ACTION_ALLOC) {
      device->event_allocations[i] = begin_allocation(self, event, moment);
    } else if (ends_allocation(self, event, moment)) {
      device->event_allocations[i] = end_allocation(self, event, moment);
    } else if (event->action == WO_ACTION_ANNOTATE) {
      device->event_allocations[i] = wo_address_table_get(&self->open, event->address);
      continue;
    } else {
      gboolean releases = event->action == WO_ACTION_FREE_REQUESTED;
      device->event_allocations[i] = releases ? release_allocation(self, event, moment) : WO_NONE;
      continue;
    }
    wo_series_set(&device->allocations.total, moment, self->change);
  }
}

static void confirm_allocation(Pairing *self, WoExtent *allocation, const WoBlock *block)
{
  allocation->flags |= WO_EXTENT_STATED;
  allocation->footprint = MAX(block->size, allocation->size);
  if (allocation->stack <= WO_STACK_EMPTY && block->stack > WO_STACK_EMPTY)
    allocation->stack = block->stack;
  self->device->disagrees |= allocation->size != block->requested;
}

static WoExtent survivor_from_block(Pairing *self, const WoBlock *block)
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
static void match_final_blocks(Pairing *self)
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
      if (self->traced->data[index].flags & WO_EXTENT_STATED)
        continue;
      confirm_allocation(self, &self->traced->data[index], block);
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
static void put_older_in_front(Pairing *self)
{
  WoDevice *device = self->device;
  guint32 n_older = (guint32)self->older.len;
  if (n_older == 0)
    return;

  wo_vector_reserve(self->traced, self->traced->len + n_older);
  memmove(self->traced->data + n_older, self->traced->data, self->traced->len * sizeof(WoExtent));
  self->traced->len += n_older;

  for (gsize i = 0; i < device->events.len; i++) {
    guint32 *index = &device->event_allocations[i];
    if (*index != WO_NONE)
      *index = *index & OLDER ? n_older - 1 - (*index & ~OLDER) : *index + n_older;
  }
  for (guint32 i = 0; i < n_older; i++) {
    const WoExtent *allocation = &self->older.data[n_older - 1 - i];
    self->traced->data[i] = *allocation;
    if (allocation->release != 0 && allocation->release != WO_NEVER)
      device->event_allocations[allocation->release - 1] = i;
  }
  device->n_older = n_older;
}

/* A free event's stack says who allocated only if the file's frees are seen to repeat it. */
static void forget_freeing_stacks(Pairing *self)
{
  gboolean any_pair = self->open.count < self->traced->len;
  self->device->frees_have_own_stacks |= !any_pair;
  for (gsize i = 0; self->device->frees_have_own_stacks && i < self->older.len; i++)
    self->older.data[i].stack = WO_STACK_NOT_CAPTURED;
}

/* In a trace without completions, finds the requests that the final state shows to be waiting for
 * theirs. Returns their number. Any other request proves that completions were not recorded. */
static gsize find_still_pending(Pairing *self)
{
  const WoDevice *device = self->device;
  g_auto(WoAddressTable) unexplained = {0};
  for (gsize i = 0; i < device->final_blocks.len; i++) {
    if (device->final_blocks.data[i].state == WO_BLOCK_PENDING_FREE)
      wo_address_table_put(&unexplained, device->final_blocks.data[i].address, 0);
  }

  for (WoMoment moment = wo_device_last_moment(device); moment > 0; moment--) {
    const WoEvent *event = &device->events.data[moment - 1];
    gboolean is_last_word = event->action <= WO_ACTION_FREE &&
                            wo_address_table_remove(&unexplained, event->address) != WO_NONE;
    if (is_last_word && event->action == WO_ACTION_FREE_REQUESTED)
      wo_address_table_put(&self->still_pending, event->address, moment);
  }
  return self->still_pending.count;
}

static void note_counts(Pairing *self, const WoActionCounts *counts)
{
  WoDevice *device = self->device;
  self->has_requests = counts->of[WO_ACTION_FREE_REQUESTED] > 0;
  if (self->has_requests && counts->of[WO_ACTION_FREE_COMPLETED] == 0)
    device->lacks_completions = find_still_pending(self) < counts->of[WO_ACTION_FREE_REQUESTED];
  device->figures.n_allocations = (gint64)counts->of[WO_ACTION_ALLOC];
  wo_vector_reserve(self->traced, counts->of[WO_ACTION_ALLOC]);
}

void wo_derive_allocations(WoDevice *device, const WoActionCounts *counts)
{
  Pairing pairing = {device, &device->allocations.extents};
  WoSeries *requested = &device->allocations.total;

  note_counts(&pairing, counts);
  device->event_allocations = wo_new_large(guint32, device->events.len);
  wo_series_reserve(requested, device->events.len + 1);
  pair_events(&pairing);
  forget_freeing_stacks(&pairing);
  if (wo_device_trace_stands_alone(device))
    add_up_final_blocks(device);
  else
    match_final_blocks(&pairing);
  wo_address_table_clear(&pairing.open);
  wo_address_table_clear(&pairing.early_releases);
  wo_address_table_clear(&pairing.still_pending);
  put_older_in_front(&pairing);
  wo_vector_clear(&pairing.older);

  gint64 at_start = 0;
  for (guint32 i = 0; i < device->n_older; i++)
    at_start += pairing.traced->data[i].size;
  for (gsize i = 0; at_start != 0 && i < requested->values.len; i++)
    requested->values.data[i] += at_start;
  wo_timeline_finish(&device->allocations);

  device->figures.peak_requested = at_start + pairing.stated_peak;
  device->starts_mid_run |= device->events.len > 0 && device->n_older > 0;
}
