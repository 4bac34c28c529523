#include "model/wo-state.h"

#include "base/wo-sort.h"

static void list_by_address(const WoTimeline *timeline, WoMoment moment, WoIndexVector *alive)
{
  wo_timeline_list_alive(timeline, moment, moment, alive);
  g_autofree WoSortItem *items = wo_new_large(WoSortItem, alive->len);
  for (gsize i = 0; i < alive->len; i++)
    items[i] = (WoSortItem){wo_timeline_get(timeline, alive->data[i]).address, alive->data[i]};
  wo_sort_items(items, alive->len);
  for (gsize i = 0; i < alive->len; i++)
    alive->data[i] = items[i].index;
}

static WoStateSegment segment_around(const WoDevice *device, WoExtent extent, guint32 index)
{
  const WoContext *context = wo_symbols_context(device->symbols, extent.context);
  return (WoStateSegment){
      .address = extent.address,
      .size = MAX(extent.footprint, 1),
      .stream = context->stream,
      .pool = context->pool,
      .is_expandable = (extent.flags & WO_EXTENT_EXPANDABLE) != 0,
      .extent = index,
  };
}

/* Where events state no pool, a piece that is gone by the end passes for the default pool's. */
static gboolean may_share_pool(WoPool a, WoPool b)
{
  return wo_pool_equal(a, b) || !wo_pool_is_private(a) || !wo_pool_is_private(b);
}

static gboolean continues(const WoStateSegment *segment, const WoStateSegment *next)
{
  return segment->is_expandable && next->is_expandable && segment->stream == next->stream &&
         may_share_pool(segment->pool, next->pool) &&
         segment->address + (guint64)segment->size == next->address;
}

/* Reads one segment's pieces, starting at `*next`. */
static WoStateSegment join_pieces(const WoDevice *device, const WoIndexVector *pieces, gsize *next)
{
  const WoTimeline *extents = &device->segments;
  guint32 index = pieces->data[(*next)++];
  WoStateSegment segment = segment_around(device, wo_timeline_get(extents, index), index);
  for (; *next < pieces->len; (*next)++) {
    WoStateSegment piece =
        segment_around(device, wo_timeline_get(extents, pieces->data[*next]), WO_NONE);
    if (!continues(&segment, &piece))
      break;
    segment.size += piece.size;
    if (wo_pool_is_private(piece.pool))
      segment.pool = piece.pool;
  }
  return segment;
}

static void add_free_run(WoStateSegment *segment, gint64 size)
{
  segment->free += size;
  segment->largest_free = MAX(segment->largest_free, size);
}

/* Counts only the bytes that lie inside the segment and in no earlier block, so that the totals
 * add up even for a broken trace. Returns the offset where the block ends. */
static gint64 add_block(WoState *self, WoStateSegment *segment, const WoExtent *block,
                        gint64 filled)
{
  gint64 offset = (gint64)(block->address - segment->address);
  gint64 start = MAX(offset, filled);
  gint64 end = CLAMP(offset + block->footprint, start, segment->size);
  add_free_run(segment, start - filled);

  if (wo_state_is_pending(self, block)) {
    self->totals.pending += end - start;
  } else {
    gint64 live = MIN(block->size, end - start);
    self->totals.live += live;
    self->totals.waste += end - start - live;
  }
  return end;
}

static void add_segment(WoState *self, WoStateSegment segment, gsize *next_block)
{
  gint64 filled = 0;
  segment.first_block = *next_block;
  for (; *next_block < self->blocks.len; (*next_block)++) {
    WoExtent block = wo_state_block(self, *next_block);
    if (block.address - segment.address >= (guint64)segment.size)
      break;
    filled = add_block(self, &segment, &block, filled);
  }
  segment.n_blocks = *next_block - segment.first_block;
  add_free_run(&segment, segment.size - filled);

  self->totals.free += segment.free;
  self->totals.reserved += segment.size;
  self->totals.largest_free = MAX(self->totals.largest_free, segment.largest_free);
  wo_vector_push(&self->segments, segment);
}

WoState *wo_state_new(const WoDevice *device, WoMoment moment)
{
  WoState *self = g_new0(WoState, 1);
  self->device = device;
  self->moment = MIN(moment, wo_device_last_moment(device));

  g_auto(WoIndexVector) pieces = {0};
  if (!device->is_profiled)
    list_by_address(&device->segments, self->moment, &pieces);
  list_by_address(&device->allocations, self->moment, &self->blocks);

  gsize next_piece = 0;
  gsize next_block = 0;
  while (next_piece < pieces.len || next_block < self->blocks.len) {
    gboolean is_stray = next_piece >= pieces.len;
    if (!is_stray && next_block < self->blocks.len)
      is_stray = wo_state_block(self, next_block).address <
                 wo_device_get_segment(device, pieces.data[next_piece]).address;
    if (is_stray)
      add_segment(self, segment_around(device, wo_state_block(self, next_block), WO_NONE),
                  &next_block);
    else
      add_segment(self, join_pieces(device, &pieces, &next_piece), &next_block);
  }
  /* The profiler tells how much is free, but not where. */
  if (device->is_profiled) {
    gint64 reserved = wo_series_at(&device->reserved, self->moment);
    self->totals.free = MAX(reserved - self->totals.reserved, 0);
    self->totals.reserved += self->totals.free;
  }
  return self;
}

void wo_state_free(WoState *self)
{
  wo_vector_clear(&self->segments);
  wo_vector_clear(&self->blocks);
  g_free(self);
}
