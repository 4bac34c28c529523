#include "read/recording/wo-recording-state.h"

#include "base/wo-sort.h"

#define SMALL_SEGMENT_SIZE (2 * WO_MIB)
#define LARGE_PAGE_SIZE (20 * WO_MIB)

WoRecordedState *wo_recorded_state_new(WoDevice *device)
{
  WoRecordedState *self = g_new0(WoRecordedState, 1);
  self->device = device;
  self->pairing = wo_pairing_ensure(device);
  return self;
}

void wo_recorded_state_free(WoRecordedState *self)
{
  wo_vector_clear(&self->older);
  wo_address_table_clear(&self->older_by_address);
  wo_vector_clear(&self->ranges);
  wo_ordered_map_clear(&self->mapped);
  g_free(self);
}

static WoBlock make_block(const WoRecordedState *self, WoExtent extent)
{
  gboolean is_stated = extent.footprint > 0 || extent.size == 0;
  return (WoBlock){
      .address = extent.address,
      .size = is_stated ? extent.footprint : wo_settings_round(self->device->settings, extent.size),
      .requested = extent.size,
      .stack = extent.stack,
      .context = extent.context,
      .state = extent.release == WO_NEVER ? WO_BLOCK_ALLOCATED : WO_BLOCK_PENDING_FREE,
      .has_address = TRUE,
  };
}

static void add_older(WoRecordedState *self, const WoEvent *event, gint64 footprint)
{
  WoExtent extent = {event->address,      event->size,           footprint,
                     .release = WO_NEVER, .stack = event->stack, .context = event->context};
  wo_address_table_put(&self->older_by_address, event->address, (guint32)self->older.len);
  wo_vector_push(&self->older, (WoOlderBlock){make_block(self, extent), footprint});
}

/* An allocation at its address ends it too. */
static void end_older(WoRecordedState *self, WoEvent *event, gint64 *footprint)
{
  guint32 index = wo_address_table_get(&self->older_by_address, event->address);
  if (index == WO_NONE)
    return;
  WoOlderBlock *older = &self->older.data[index];
  if (event->action != WO_ACTION_ALLOC) {
    event->context = older->block.context;
    *footprint = older->stated_footprint;
  }
  gboolean is_pending = event->action == WO_ACTION_FREE_REQUESTED;
  older->block.state = is_pending ? WO_BLOCK_PENDING_FREE : WO_BLOCK_INACTIVE;
  if (!is_pending)
    wo_address_table_remove(&self->older_by_address, event->address);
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

void wo_recorded_state_apply(WoRecordedState *self, WoEvent *event, gint64 *footprint,
                             gboolean is_older)
{
  int sign = wo_action_reserve_sign(event->action);
  if (event->action <= WO_ACTION_FREE)
    end_older(self, event, footprint);
  if (event->action == WO_ACTION_ALLOC && is_older)
    add_older(self, event, *footprint);
  if (sign != 0)
    apply_segment_event(self, event, sign);
}

gboolean wo_recorded_state_find(const WoRecordedState *self, guint64 address, WoBlock *block)
{
  guint32 index = wo_address_table_get(&self->pairing->open, address);
  if (index != WO_NONE) {
    *block = make_block(self, wo_device_get_allocation(self->device, index));
    return TRUE;
  }
  index = wo_address_table_get(&self->older_by_address, address);
  if (index != WO_NONE)
    *block = self->older.data[index].block;
  return index != WO_NONE;
}

void wo_recorded_state_set_context(WoRecordedState *self, guint64 address, WoContextId context)
{
  guint32 index = wo_address_table_get(&self->pairing->open, address);
  if (index != WO_NONE)
    wo_pairing_set_context(self->pairing, index, context);
  else
    self->older.data[wo_address_table_get(&self->older_by_address, address)].block.context =
        context;
}

/* The final state */

typedef struct {
  WoDevice *device;
  WoBlockVector live; /* by address */
  gsize next;
} Lister;

static gsize list_addresses(const WoAddressTable *table, WoSortItem *items)
{
  gsize count = 0;
  for (gsize i = 0; i < table->n_slots; i++) {
    if (table->slots[i].index != WO_NONE)
      items[count++] = (WoSortItem){table->slots[i].address};
  }
  return count;
}

static void sort_live_blocks(const WoRecordedState *self, WoBlockVector *live)
{
  gsize count = self->pairing->open.count + self->older_by_address.count;
  g_autofree WoSortItem *items = wo_new_large(WoSortItem, count);
  list_addresses(&self->older_by_address, items + list_addresses(&self->pairing->open, items));
  wo_sort_items(items, count);
  for (gsize i = 0; i < count; i++) {
    WoBlock block;
    if (wo_recorded_state_find(self, items[i].key, &block))
      wo_vector_push(live, block);
  }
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
