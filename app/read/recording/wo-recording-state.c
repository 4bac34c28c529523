#include "read/recording/wo-recording-state.h"

#include "base/wo-sort.h"

#define SMALL_SEGMENT_SIZE (2 * WO_MIB)
#define LARGE_PAGE_SIZE (20 * WO_MIB)

WoRecordedState *wo_recorded_state_new(WoDevice *device)
{
  WoRecordedState *self = g_new0(WoRecordedState, 1);
  self->device = device;
  return self;
}

void wo_recorded_state_free(WoRecordedState *self)
{
  wo_vector_clear(&self->blocks);
  wo_vector_clear(&self->unused);
  wo_address_table_clear(&self->by_address);
  wo_vector_clear(&self->ranges);
  wo_ordered_map_clear(&self->mapped);
  g_free(self);
}

static void drop_block(WoRecordedState *self, guint32 index)
{
  self->blocks.data[index].block.state = WO_BLOCK_INACTIVE;
  wo_vector_push(&self->unused, index);
}

static void add_block(WoRecordedState *self, const WoEvent *event, guint32 slack, gboolean is_older)
{
  if (self->unused.len == 0) {
    wo_vector_push(&self->unused, (guint32)self->blocks.len);
    wo_vector_push(&self->blocks, (WoRecordedBlock){0});
  }
  guint32 index = self->unused.data[--self->unused.len];
  gint64 footprint =
      slack > 0 ? event->size + slack - 1 : wo_settings_round(self->device->settings, event->size);
  self->blocks.data[index] = (WoRecordedBlock){
      {event->address, footprint, event->size, event->stack, event->context, WO_BLOCK_ALLOCATED, 1},
      slack,
      is_older ? WO_NONE : (guint32)self->device->events.len,
  };
  guint32 former = wo_address_table_put(&self->by_address, event->address, index);
  if (former != WO_NONE)
    drop_block(self, former);
}

static guint32 free_block(WoRecordedState *self, WoEvent *event)
{
  gboolean is_pending = event->action == WO_ACTION_FREE_REQUESTED;
  guint32 index = is_pending ? wo_address_table_get(&self->by_address, event->address)
                             : wo_address_table_remove(&self->by_address, event->address);
  if (index == WO_NONE)
    return 0;
  if (self->blocks.data[index].event == WO_NONE)
    event->context = self->blocks.data[index].block.context;
  if (is_pending)
    self->blocks.data[index].block.state = WO_BLOCK_PENDING_FREE;
  else
    drop_block(self, index);
  return self->blocks.data[index].slack;
}

static guint64 end_of(const WoSegment *range)
{
  return range->address + (guint64)range->size;
}

static void add_range(WoRecordedState *self, WoSegment range, guint64 address, guint64 end)
{
  if (end <= address)
    return;
  range.address = address;
  range.size = (gint64)(end - address);
  wo_ordered_map_put(&self->mapped, end - 1, (guint32)self->ranges.len);
  wo_vector_push(&self->ranges, range);
}

static void remove_ranges(WoRecordedState *self, guint64 address, guint64 end)
{
  WoOrderedEntry found;
  while (address < end && wo_ordered_map_ceiling(&self->mapped, address, &found) &&
         self->ranges.data[found.index].address < end) {
    WoSegment range = self->ranges.data[found.index];
    wo_ordered_map_remove(&self->mapped, found.key);
    add_range(self, range, range.address, address);
    add_range(self, range, end, end_of(&range));
  }
}

static void apply_segment_event(WoRecordedState *self, const WoEvent *event, int sign)
{
  guint64 end = event->address + MIN((guint64)event->size, G_MAXUINT64 - event->address);
  WoSegment range = {.stack = event->stack,
                     .context = event->context,
                     .is_expandable = event->action == WO_ACTION_SEGMENT_MAP};
  remove_ranges(self, event->address, end);
  if (sign > 0)
    add_range(self, range, event->address, end);
}

guint32 wo_recorded_state_apply(WoRecordedState *self, WoEvent *event, guint32 slack,
                                gboolean is_older)
{
  int sign = wo_action_reserve_sign(event->action);
  if (event->action == WO_ACTION_ALLOC) {
    add_block(self, event, slack, is_older);
    return slack;
  }
  if (event->action <= WO_ACTION_FREE)
    return free_block(self, event);
  if (sign != 0)
    apply_segment_event(self, event, sign);
  return 0;
}

WoRecordedBlock *wo_recorded_state_find(WoRecordedState *self, guint64 address)
{
  guint32 index = wo_address_table_get(&self->by_address, address);
  return index != WO_NONE ? &self->blocks.data[index] : NULL;
}

void wo_recorded_state_set_context(WoRecordedState *self, WoRecordedBlock *block,
                                   WoContextId context)
{
  block->block.context = context;
  if (block->event != WO_NONE)
    self->device->events.data[block->event].context = context;
}

/* The final state */

typedef struct {
  WoDevice *device;
  WoBlockVector live; /* by address */
  gsize next;
} Lister;

static void sort_live_blocks(const WoRecordedState *self, WoBlockVector *live)
{
  g_autofree WoSortItem *items = wo_new_large(WoSortItem, self->blocks.len);
  gsize count = 0;
  for (gsize i = 0; i < self->blocks.len; i++) {
    const WoBlock *block = &self->blocks.data[i].block;
    if (block->state != WO_BLOCK_INACTIVE)
      items[count++] = (WoSortItem){block->address, (guint32)i};
  }
  wo_sort_items(items, count);
  for (gsize i = 0; i < count; i++)
    wo_vector_push(live, self->blocks.data[items[i].index].block);
}

static void add_gap(Lister *self, const WoSegment *segment, guint64 address, guint64 end)
{
  if (end > address)
    wo_vector_push(&self->device->final_blocks,
                   (WoBlock){address, (gint64)(end - address), .context = segment->context,
                             .has_address = TRUE});
}

/* The blocks tell a segment's kind. An empty one's is guessed from its size. */
static void add_segment(Lister *self, WoSegment segment)
{
  WoDevice *device = self->device;
  segment.first_block = device->final_blocks.len;
  segment.is_small = segment.is_expandable ? segment.size % LARGE_PAGE_SIZE != 0
                                           : segment.size == SMALL_SEGMENT_SIZE;
  guint64 at = segment.address;
  for (; self->next < self->live.len && self->live.data[self->next].address < end_of(&segment);
       self->next++) {
    const WoBlock *block = &self->live.data[self->next];
    add_gap(self, &segment, at, block->address);
    wo_vector_push(&device->final_blocks, *block);
    segment.is_small = block->requested <= WO_SMALL_REQUEST_LIMIT;
    at = MAX(at, block->address + (guint64)block->size);
  }
  add_gap(self, &segment, at, end_of(&segment));
  segment.n_blocks = device->final_blocks.len - segment.first_block;
  wo_vector_push(&device->final_segments, segment);
}

static gboolean continues(const WoSymbols *symbols, const WoSegment *first, const WoSegment *second)
{
  const WoContext *a = wo_symbols_context(symbols, first->context);
  const WoContext *b = wo_symbols_context(symbols, second->context);
  return first->is_expandable && second->is_expandable && end_of(first) == second->address &&
         second->size <= WO_MAX_BYTES - first->size && a->stream == b->stream &&
         wo_pool_equal(a->pool, b->pool);
}

static void list_segments(const WoRecordedState *self, Lister *lister)
{
  WoOrderedEntry found;
  gboolean has_next = wo_ordered_map_ceiling(&self->mapped, 0, &found);
  while (has_next) {
    WoSegment segment = self->ranges.data[found.index];
    while ((has_next = wo_ordered_map_ceiling(&self->mapped, end_of(&segment), &found)) &&
           continues(self->device->symbols, &segment, &self->ranges.data[found.index]))
      segment.size += self->ranges.data[found.index].size;
    add_segment(lister, segment);
  }
}

/* Each block that is left lies in no segment, and so is one. */
static void list_uncached(Lister *self)
{
  WoDevice *device = self->device;
  for (; self->next < self->live.len; self->next++) {
    const WoBlock *block = &self->live.data[self->next];
    wo_vector_push(&device->final_segments,
                   (WoSegment){block->address, block->size, block->stack, block->context,
                               device->final_blocks.len, 1});
    wo_vector_push(&device->final_blocks, *block);
  }
}

void wo_recorded_state_list(WoRecordedState *self)
{
  Lister lister = {self->device};
  self->device->is_uncached = self->ranges.len == 0;
  sort_live_blocks(self, &lister.live);
  list_segments(self, &lister);
  list_uncached(&lister);
  wo_vector_clear(&lister.live);
}
