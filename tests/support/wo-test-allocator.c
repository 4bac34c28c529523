#include "support/wo-test-allocator.h"

#include "support/wo-test-build.h"

#define FIRST_ADDRESS ((guint64)0x7f0000000000)
#define EXPANDABLE_RANGE_SIZE ((guint64)1 << 40)

void wo_test_allocator_init(WoTestAllocator *self, WoDevice *device)
{
  *self = (WoTestAllocator){device, g_array_new(FALSE, FALSE, sizeof(WoTestBlock))};
}

void wo_test_allocator_clear(WoTestAllocator *self)
{
  g_array_unref(self->blocks);
  wo_vector_clear(&self->allocations);
}

static WoTestBlock *block_at(const WoTestAllocator *self, guint position)
{
  return &g_array_index(self->blocks, WoTestBlock, position);
}

static guint64 end_of(const WoTestBlock *block)
{
  return block->address + (guint64)block->size;
}

static gint64 round_up(gint64 size, gint64 step)
{
  return (size + step - 1) / step * step;
}

static gint64 page_size(const WoTestBlock *block)
{
  return block->is_small ? 2 * WO_MIB : 20 * WO_MIB;
}

static gboolean is_expandable(const WoTestAllocator *self)
{
  return self->device->settings->expandable_segments;
}

static gboolean is_oversized(const WoTestAllocator *self, gint64 size)
{
  gint64 limit = self->device->settings->max_split_size;
  return limit > 0 && !is_expandable(self) && size >= limit;
}

/* Whether the block and the one before it are neighbours in one segment. */
static gboolean follows_neighbour(const WoTestAllocator *self, guint position)
{
  if (position == 0 || position >= self->blocks->len)
    return FALSE;
  const WoTestBlock *before = block_at(self, position - 1);
  const WoTestBlock *block = block_at(self, position);
  return before->segment == block->segment && end_of(before) == block->address;
}

static void merge_with_previous(WoTestAllocator *self, guint position)
{
  if (!follows_neighbour(self, position) || block_at(self, position)->allocation != WO_NONE ||
      block_at(self, position - 1)->allocation != WO_NONE)
    return;
  block_at(self, position - 1)->size += block_at(self, position)->size;
  g_array_remove_index(self->blocks, position);
}

static void split(WoTestAllocator *self, guint position, gint64 size)
{
  WoTestBlock rest = *block_at(self, position);
  rest.address += (guint64)size;
  rest.size -= size;
  block_at(self, position)->size = size;
  if (rest.size > 0)
    g_array_insert_val(self->blocks, position + 1, rest);
}

/* Under max_split_size, small requests leave oversized blocks alone, and large ones waste little.
 */
static gboolean may_take(const WoTestAllocator *self, gint64 wanted, gint64 available)
{
  if (available < wanted)
    return FALSE;
  if (!is_oversized(self, available))
    return TRUE;
  return is_oversized(self, wanted) && available < wanted + 20 * WO_MIB;
}

static guint find_best_fit(const WoTestAllocator *self, const WoTestBlock *wanted)
{
  guint best = WO_NONE;
  for (guint i = 0; i < self->blocks->len; i++) {
    const WoTestBlock *block = block_at(self, i);
    if (block->allocation != WO_NONE || block->context != wanted->context ||
        block->is_small != wanted->is_small || !may_take(self, wanted->size, block->size))
      continue;
    if (best == WO_NONE || block->size < block_at(self, best)->size)
      best = i;
  }
  return best;
}

/* New memory takes the lowest addresses that have room, so released ones are used again.
 * Returns the position of the free block that holds it. */
static guint reserve(WoTestAllocator *self, WoTestBlock block, WoStackId stack)
{
  block.address = block.segment;
  guint position = 0;
  for (; position < self->blocks->len; position++) {
    const WoTestBlock *next = block_at(self, position);
    if (next->address >= end_of(&block))
      break;
    block.address = MAX(block.address, end_of(next));
  }
  if (!is_expandable(self))
    block.segment = block.address;

  WoAction action = is_expandable(self) ? WO_ACTION_SEGMENT_MAP : WO_ACTION_SEGMENT_ALLOC;
  WoEvent *event = wo_test_add_event(self->device, action, block.address, block.size);
  event->stack = stack;
  event->context = block.context;
  g_array_insert_val(self->blocks, position, block);
  merge_with_previous(self, position + 1);
  merge_with_previous(self, position);
  gboolean was_merged =
      position == self->blocks->len || block_at(self, position)->address != block.address;
  return was_merged ? position - 1 : position;
}

static guint grow(WoTestAllocator *self, WoTestBlock wanted, WoStackId stack)
{
  wanted.segment = FIRST_ADDRESS;
  if (is_expandable(self))
    wanted.segment += ((guint64)wanted.context * 2 + !wanted.is_small) * EXPANDABLE_RANGE_SIZE;
  gboolean takes_pages = is_expandable(self) || wanted.size < 10 * WO_MIB;
  wanted.size = round_up(wanted.size, takes_pages ? page_size(&wanted) : 2 * WO_MIB);
  return reserve(self, wanted, stack);
}

static WoMoment record(WoTestAllocator *self, WoAction action, const WoExtent *allocation)
{
  WoEvent *event = wo_test_add_event(self->device, action, allocation->address, allocation->size);
  event->stack = allocation->stack;
  event->context = allocation->context;
  return (WoMoment)self->device->unpaired_events.len;
}

guint32 wo_test_allocator_allocate(WoTestAllocator *self, gint64 size, WoStackId stack,
                                   WoContextId context)
{
  WoTestBlock wanted = {.size = round_up(size, 512), .context = context, .allocation = WO_NONE};
  wanted.is_small = wanted.size <= WO_MIB;
  guint position = find_best_fit(self, &wanted);
  if (position == WO_NONE)
    position = grow(self, wanted, stack);

  gint64 spare = block_at(self, position)->size - wanted.size;
  if (wanted.is_small || is_expandable(self) ||
      (spare > WO_MIB && !is_oversized(self, wanted.size)))
    split(self, position, wanted.size);

  WoTestBlock *block = block_at(self, position);
  WoExtent allocation = {
      .address = block->address,
      .size = size,
      .footprint = block->size,
      .release = WO_NEVER,
      .death = WO_NEVER,
      .stack = stack,
      .context = context,
  };
  allocation.birth = record(self, WO_ACTION_ALLOC, &allocation);
  block->allocation = (guint32)self->allocations.len;
  wo_vector_push(&self->allocations, allocation);
  return block->allocation;
}

void wo_test_allocator_request_free(WoTestAllocator *self, guint32 index)
{
  WoExtent *allocation = &self->allocations.data[index];
  allocation->release = record(self, WO_ACTION_FREE_REQUESTED, allocation);
}

void wo_test_allocator_complete_free(WoTestAllocator *self, guint32 index)
{
  WoExtent *allocation = &self->allocations.data[index];
  allocation->death = record(self, WO_ACTION_FREE_COMPLETED, allocation);

  guint position = 0;
  while (block_at(self, position)->allocation != index)
    position++;
  block_at(self, position)->allocation = WO_NONE;
  merge_with_previous(self, position + 1);
  merge_with_previous(self, position);
}

static void release(WoTestAllocator *self, guint position, WoAction action)
{
  const WoTestBlock *block = block_at(self, position);
  wo_test_add_event(self->device, action, block->address, block->size)->context = block->context;
  g_array_remove_index(self->blocks, position);
}

static void unmap_whole_pages(WoTestAllocator *self, guint position)
{
  const WoTestBlock *block = block_at(self, position);
  gint64 page = page_size(block);
  gint64 offset = (gint64)(block->address - block->segment);
  gint64 lead = round_up(offset, page) - offset;
  gint64 size = (block->size - lead) / page * page;
  if (size <= 0)
    return;
  if (lead > 0)
    split(self, position++, lead);
  split(self, position, size);
  release(self, position, WO_ACTION_SEGMENT_UNMAP);
}

void wo_test_allocator_empty_cache(WoTestAllocator *self)
{
  for (guint i = self->blocks->len; i-- > 0;) {
    if (block_at(self, i)->allocation != WO_NONE)
      continue;
    if (is_expandable(self))
      unmap_whole_pages(self, i);
    else if (!follows_neighbour(self, i) && !follows_neighbour(self, i + 1))
      release(self, i, WO_ACTION_SEGMENT_FREE);
  }
}

static void dump_block(WoTestAllocator *self, const WoTestBlock *block)
{
  WoBlock *stated = wo_test_add_block(self->device, WO_BLOCK_INACTIVE, block->address, 0);
  stated->size = block->size;
  wo_vector_last(&self->device->final_segments)->size += block->size;
  if (block->allocation == WO_NONE)
    return;

  const WoExtent *allocation = &self->allocations.data[block->allocation];
  stated->state = allocation->release == WO_NEVER ? WO_BLOCK_ALLOCATED : WO_BLOCK_PENDING_FREE;
  stated->requested = allocation->size;
  stated->stack = allocation->stack;
}

void wo_test_allocator_dump(WoTestAllocator *self)
{
  for (guint i = 0; i < self->blocks->len; i++) {
    const WoTestBlock *block = block_at(self, i);
    if (!follows_neighbour(self, i)) {
      WoSegment *segment = wo_test_add_segment(self->device, block->address, 0);
      segment->context = block->context;
      segment->is_small = block->is_small;
      segment->is_expandable = is_expandable(self);
    }
    dump_block(self, block);
  }
}
