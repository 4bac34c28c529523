#include "predict/wo-allocator.h"

#include "base/wo-sort.h"

#define BLOCKS_PER_CHUNK 512

/* Far from both ends, so that either order has room. */
#define FIRST_ADDRESS ((guint64)1 << 63)

/* Smaller requests share a large segment. */
#define OWN_SEGMENT_SIZE (10 * WO_MIB)

void wo_allocator_init(WoAllocator *self, const WoAllocConf *conf, WoDriver driver,
                       const WoArenaKey *keys, gsize n_arenas)
{
  guint32 last_pool = 0;
  for (gsize i = 0; i < n_arenas; i++)
    last_pool = MAX(last_pool, keys[i].pool);

  gint64 max_split_size = conf->settings.max_split_size;
  *self = (WoAllocator){
      .driver = driver,
      .least_refused = WO_UNLIMITED,
      .conf = *conf,
      .max_split_size = max_split_size > 0 ? max_split_size : G_MAXINT64,
      .keys = keys,
      .arenas = g_new0(WoArena, n_arenas),
      .retired = g_new0(guint32, last_pool + 1),
  };
}

void wo_allocator_clear(WoAllocator *self)
{
  for (gsize i = 0; i < self->chunks.len; i++)
    g_free(self->chunks.data[i]);
  wo_vector_clear(&self->chunks);
  wo_vector_clear(&self->changes);
  wo_vector_clear(&self->idle);
  wo_vector_clear(&self->pending);
  g_free(self->arenas);
  g_free(self->retired);
}

static inline gint64 round_up(gint64 size, gint64 step)
{
  return (size + step - 1) / step * step;
}

static inline gboolean is_in_state(const WoAllocatorBlock *block, WoAllocatorBlockState state)
{
  return block != NULL && block->state == state;
}

/* The driver: room and addresses */

static gboolean has_room(WoAllocator *self, gint64 bytes)
{
  gint64 wanted = self->reserved + bytes;
  if (wanted > self->driver.capacity) {
    self->least_refused = MIN(self->least_refused, wanted);
    return FALSE;
  }
  self->most_granted = MAX(self->most_granted, wanted);
  return TRUE;
}

static void note_address(WoAllocator *self, guint64 address, gint64 size)
{
  gboolean is_first = self->highest_address == 0;
  self->lowest_address = is_first ? address : MIN(self->lowest_address, address);
  self->highest_address = MAX(self->highest_address, address + (guint64)size);
}

static guint64 choose_address(WoAllocator *self, gint64 size)
{
  guint64 address = self->driver.next_address;
  if (address == 0 && self->highest_address == 0)
    address = FIRST_ADDRESS;
  else if (address == 0)
    address = self->driver.ascends ? self->highest_address : self->lowest_address - (guint64)size;
  note_address(self, address, size);
  return address;
}

static void note_change(WoAllocator *self, guint64 address, gint64 bytes)
{
  self->reserved += bytes;
  wo_vector_push(&self->changes, (WoSegmentChange){address, bytes});
}

/* Pages */

static gint64 page_size(const WoAllocator *self, guint32 arena)
{
  if (self->keys[arena].is_small)
    return WO_SMALL_SEGMENT_SIZE;
  return wo_alloc_conf_large_segment_size(&self->conf);
}

static gint64 bytes_before_page(const WoAllocatorBlock *block, gint64 page)
{
  gint64 offset = (gint64)((block->address - block->page_origin) % (guint64)page);
  return offset > 0 ? page - offset : 0;
}

static gboolean holds_page(const WoAllocator *self, const WoAllocatorBlock *block)
{
  gint64 page = page_size(self, block->arena);
  if (block->size < page || block->size >= 2 * page)
    return block->size >= page;
  return block->size - bytes_before_page(block, page) >= page;
}

/* Making, cutting and merging blocks. One is "listed" while it is in its arena's `free` or `holes`.
 */

/* Looks random, and no two numbers give the same. */
static guint32 scramble(guint32 number)
{
  number *= 0x9e3779b1U;
  number ^= number >> 15;
  number *= 0x85ebca6bU;
  return number ^ (number >> 13);
}

static void drop_block(WoAllocator *self, WoAllocatorBlock *block)
{
  block->next = self->spare;
  self->spare = block;
}

static void add_spare_blocks(WoAllocator *self)
{
  WoAllocatorBlock *chunk = g_new(WoAllocatorBlock, BLOCKS_PER_CHUNK);
  wo_vector_push(&self->chunks, chunk);
  for (gsize i = 0; i < BLOCKS_PER_CHUNK; i++) {
    chunk[i].priority = scramble(self->n_blocks_made++);
    drop_block(self, &chunk[i]);
  }
}

static WoAllocatorBlock *new_block(WoAllocator *self, const WoAllocatorBlock *model)
{
  if (G_UNLIKELY(self->spare == NULL))
    add_spare_blocks(self);
  WoAllocatorBlock *block = self->spare;
  self->spare = block->next;

  guint32 priority = block->priority;
  *block = *model;
  block->priority = priority;
  return block;
}

static gboolean is_idle(const WoAllocator *self, const WoAllocatorBlock *block)
{
  if (block->is_expandable)
    return holds_page(self, block);
  return block->prev == NULL && block->next == NULL;
}

static void list_block(WoAllocator *self, WoAllocatorBlock *block)
{
  WoArena *arena = &self->arenas[block->arena];
  if (block->state == WO_ALLOCATOR_BLOCK_UNMAPPED) {
    block->key = 0;
    wo_block_set_add(&arena->holes, block);
    return;
  }
  block->key = block->size;
  wo_block_set_add(&arena->free, block);
  if (is_idle(self, block)) {
    wo_vector_push(&self->idle, block);
    block->idle_at = (guint32)self->idle.len;
  }
}

static void unlist_block(WoAllocator *self, WoAllocatorBlock *block)
{
  WoArena *arena = &self->arenas[block->arena];
  wo_block_set_remove(block->state == WO_ALLOCATOR_BLOCK_UNMAPPED ? &arena->holes : &arena->free,
                      block);
  if (block->idle_at != 0) {
    WoAllocatorBlock *last = self->idle.data[--self->idle.len];
    self->idle.data[block->idle_at - 1] = last;
    last->idle_at = block->idle_at;
    block->idle_at = 0;
  }
}

/* Leaves `size` bytes to an unlisted block, and returns the rest, unlisted and in the same state.
 */
static WoAllocatorBlock *cut(WoAllocator *self, WoAllocatorBlock *block, gint64 size)
{
  WoAllocatorBlock *rest = new_block(self, block);
  rest->address += (guint64)size;
  rest->size -= size;
  rest->prev = block;
  if (rest->next != NULL)
    rest->next->prev = rest;
  block->size = size;
  block->next = rest;
  return rest;
}

static void absorb(WoAllocator *self, WoAllocatorBlock *block, WoAllocatorBlock *neighbour)
{
  unlist_block(self, neighbour);
  block->size += neighbour->size;
  if (neighbour == block->prev) {
    block->address = neighbour->address;
    block->page_origin = neighbour->page_origin;
    block->prev = neighbour->prev;
    if (block->prev != NULL)
      block->prev->next = block;
  } else {
    block->next = neighbour->next;
    if (block->next != NULL)
      block->next->prev = block;
  }
  drop_block(self, neighbour);
}

/* Gives an unlisted block the state, lets it absorb its neighbours in that state, and lists it. */
static void merge(WoAllocator *self, WoAllocatorBlock *block, WoAllocatorBlockState state)
{
  block->state = state;
  if (is_in_state(block->prev, state))
    absorb(self, block, block->prev);
  if (is_in_state(block->next, state))
    absorb(self, block, block->next);
  list_block(self, block);
}

WoAllocatorBlock *wo_allocator_restore(WoAllocator *self, const WoAllocatorBlock *model,
                                       WoAllocatorBlock *prev)
{
  WoAllocatorBlock *block = new_block(self, model);
  block->serial = self->ties_by_age ? model->serial : 0;
  self->last_serial = MAX(self->last_serial, block->serial);
  /* A free block with a new neighbour is no longer a whole segment. */
  if (is_in_state(prev, WO_ALLOCATOR_BLOCK_FREE))
    unlist_block(self, prev);
  block->prev = prev;
  if (prev != NULL)
    prev->next = block;
  if (is_in_state(prev, WO_ALLOCATOR_BLOCK_FREE))
    list_block(self, prev);

  if (block->state != WO_ALLOCATOR_BLOCK_TAKEN)
    list_block(self, block);
  if (block->state != WO_ALLOCATOR_BLOCK_UNMAPPED) {
    self->reserved += block->size;
    note_address(self, block->address, block->size);
  }
  return block;
}

/* Expandable segments: a range of addresses in which pages are mapped and unmapped */

static gboolean has_addresses_for(const WoAllocatorBlock *block, gint64 size)
{
  for (; size > 0 && block != NULL && block->state != WO_ALLOCATOR_BLOCK_TAKEN; block = block->next)
    size -= block->size;
  return size <= 0;
}

/* The lowest run of unmapped and free blocks that is long enough. */
static WoAllocatorBlock *find_run(WoBlockSet *holes, gint64 size)
{
  WoAllocatorBlock *hole = wo_block_set_first_from(holes, 0);
  for (; hole != NULL; hole = wo_block_set_after(holes, hole)) {
    WoAllocatorBlock *start = is_in_state(hole->prev, WO_ALLOCATOR_BLOCK_FREE) ? hole->prev : hole;
    if (has_addresses_for(start, size))
      return start;
  }
  return NULL;
}

static gint64 bytes_to_map(const WoAllocator *self, const WoAllocatorBlock *hole, gint64 size)
{
  return MIN(round_up(size, page_size(self, hole->arena)), hole->size);
}

/* Turns the start of the hole into a free block, which takes in its free neighbours. */
static gboolean map(WoAllocator *self, WoAllocatorBlock *hole, gint64 size)
{
  gint64 bytes = bytes_to_map(self, hole, size);
  if (!has_room(self, bytes))
    return FALSE;
  unlist_block(self, hole);
  if (bytes < hole->size)
    list_block(self, cut(self, hole, bytes));
  note_change(self, hole->address, bytes);
  merge(self, hole, WO_ALLOCATOR_BLOCK_FREE);
  return TRUE;
}

static WoAllocatorBlock *add_range(WoAllocator *self, guint32 arena, gint64 size)
{
  WoAllocatorBlock range = {
      .serial = self->last_serial + 1,
      .size = WO_RANGE_SIZE,
      .arena = arena,
      .state = WO_ALLOCATOR_BLOCK_UNMAPPED,
      .is_expandable = TRUE,
  };
  if (!has_room(self, bytes_to_map(self, &range, size)))
    return NULL;
  /* Addresses are compared only within an arena, so ranges may overlap. */
  range.address = choose_address(self, size);
  range.page_origin = range.address;
  return wo_allocator_restore(self, &range, NULL);
}

/* Returns an unlisted block of at least `size` bytes, or NULL. */
static WoAllocatorBlock *expand(WoAllocator *self, guint32 arena, gint64 size)
{
  WoAllocatorBlock *block = find_run(&self->arenas[arena].holes, size);
  if (block == NULL)
    block = add_range(self, arena, size);
  if (block == NULL || (block->state == WO_ALLOCATOR_BLOCK_UNMAPPED && !map(self, block, size)))
    return NULL;

  while (block->size < size) {
    WoAllocatorBlock *hole = block->next;
    if (!map(self, hole, size - block->size))
      return NULL;
    block = hole;
  }
  unlist_block(self, block);
  return block;
}

static void unmap(WoAllocator *self, WoAllocatorBlock *block)
{
  gint64 page = page_size(self, block->arena);
  gint64 before = bytes_before_page(block, page);
  gint64 bytes = (block->size - before) / page * page;

  unlist_block(self, block);
  if (before > 0) {
    block = cut(self, block, before);
    list_block(self, block->prev);
  }
  if (bytes < block->size)
    list_block(self, cut(self, block, bytes));
  note_change(self, block->address, -bytes);
  merge(self, block, WO_ALLOCATOR_BLOCK_UNMAPPED);

  if (block->prev == NULL && block->next == NULL) {
    unlist_block(self, block);
    drop_block(self, block);
  }
}

/* Giving memory back */

static void complete_frees(WoAllocator *self, gsize count)
{
  for (gsize i = 0; i < count; i++)
    wo_allocator_free(self, self->pending.data[i]);
  self->pending.len -= count;
  for (gsize i = 0; i < self->pending.len; i++)
    self->pending.data[i] = self->pending.data[count + i];
  self->n_finished = 0;
}

static void release(WoAllocator *self, WoAllocatorBlock *block)
{
  if (block->is_expandable) {
    unmap(self, block);
    return;
  }
  unlist_block(self, block);
  note_change(self, block->address, -block->size);
  drop_block(self, block);
}

/* Only a state that was recorded under other settings has oversized blocks that are split. */
static gboolean is_oversized_segment(const WoAllocator *self, const WoAllocatorBlock *block)
{
  return block != NULL && block->size >= self->max_split_size && !block->is_expandable &&
         block->idle_at != 0;
}

static void release_oversized_segment(WoAllocator *self, WoAllocatorBlock *block)
{
  release(self, block);
  /* cudaFree() waits for the device, so the next request finds these frees complete. */
  self->n_finished = self->pending.len;
}

/* Returns whether enough went back to be worth another try. Here PyTorch 2.5 reads the size of a
 * block that it has already deleted; the model takes that size to be intact. */
static gboolean release_oversized(WoAllocator *self, guint32 arena, gint64 size)
{
  WoBlockSet *set = &self->arenas[arena].free;
  gint64 wanted = MAX(size, self->max_split_size);
  WoAllocatorBlock *enough = wo_block_set_first_from(set, wanted);
  if (is_oversized_segment(self, enough)) {
    release_oversized_segment(self, enough);
    return TRUE;
  }
  while (wanted > 0) {
    WoAllocatorBlock *largest = wo_block_set_last(set);
    if (!is_oversized_segment(self, largest))
      return FALSE;
    wanted -= largest->size;
    release_oversized_segment(self, largest);
  }
  return TRUE;
}

/* PyTorch's order: the default pool's large and then small blocks, then each retired pool's small
 * and then large ones; among those by stream, size and address. */
static int compare_release_order(gconstpointer a, gconstpointer b, gpointer allocator)
{
  const WoAllocator *self = allocator;
  const WoAllocatorBlock *first = *(WoAllocatorBlock *const *)a;
  const WoAllocatorBlock *second = *(WoAllocatorBlock *const *)b;
  const WoArenaKey *one = &self->keys[first->arena];
  const WoArenaKey *other = &self->keys[second->arena];
  if (one->pool != other->pool)
    return WO_COMPARE(self->retired[one->pool], self->retired[other->pool]);
  if (one->is_small != other->is_small)
    return (one->pool == 0 ? 1 : -1) * WO_COMPARE(one->is_small, other->is_small);
  if (one->stream != other->stream)
    return WO_COMPARE(one->stream, other->stream);
  return wo_allocator_block_precedes(second, first) - wo_allocator_block_precedes(first, second);
}

static void release_idle(WoAllocator *self, gboolean from_default_pool)
{
  g_autoptr(GPtrArray) chosen = g_ptr_array_new();
  for (gsize i = 0; i < self->idle.len; i++) {
    guint32 pool = self->keys[self->idle.data[i]->arena].pool;
    if (pool == 0 ? from_default_pool : self->retired[pool] != 0)
      g_ptr_array_add(chosen, self->idle.data[i]);
  }
  g_ptr_array_sort_with_data(chosen, compare_release_order, self);
  for (guint i = 0; i < chosen->len; i++)
    release(self, chosen->pdata[i]);
}

void wo_allocator_empty_cache(WoAllocator *self)
{
  complete_frees(self, self->pending.len);
  release_idle(self, TRUE);
}

void wo_allocator_retire_pool(WoAllocator *self, guint32 pool)
{
  if (pool != 0 && self->retired[pool] == 0)
    self->retired[pool] = ++self->n_retired;
}

void wo_allocator_release_retired_pools(WoAllocator *self)
{
  release_idle(self, FALSE);
}

gboolean wo_allocator_fit(WoAllocator *self)
{
  if (has_room(self, 0))
    return TRUE;
  wo_allocator_empty_cache(self);
  return has_room(self, 0);
}

/* A request: rounding, best fit, a new segment, release and retry, splitting */

static gint64 size_with_growth(const WoAllocatorBlock *block)
{
  return block->size +
         (is_in_state(block->next, WO_ALLOCATOR_BLOCK_UNMAPPED) ? block->next->size : 0);
}

/* A block that can grow counts as that much larger, but PyTorch looks only as far as the first
 * block that is no better than the one before it. */
static WoAllocatorBlock *prefer_enclosed(WoBlockSet *set, WoAllocatorBlock *best)
{
  while (is_in_state(best->next, WO_ALLOCATOR_BLOCK_UNMAPPED)) {
    WoAllocatorBlock *next = wo_block_set_after(set, best);
    if (next == NULL || size_with_growth(next) >= size_with_growth(best))
      break;
    best = next;
  }
  return best;
}

static gboolean is_too_large(const WoAllocator *self, const WoAllocatorBlock *block, gint64 size)
{
  if (size < self->max_split_size)
    return block->size >= self->max_split_size;
  return block->size - size >= wo_alloc_conf_max_non_split_rounding(&self->conf);
}

static WoAllocatorBlock *take_best_fit(WoAllocator *self, guint32 arena, gint64 size)
{
  WoBlockSet *set = &self->arenas[arena].free;
  WoAllocatorBlock *best = wo_block_set_first_from(set, size);
  if (best == NULL)
    return NULL;
  best = prefer_enclosed(set, best);
  if (is_too_large(self, best, size))
    return NULL;
  unlist_block(self, best);
  return best;
}

static gint64 segment_size_for(const WoAllocator *self, gint64 size)
{
  if (size <= WO_SMALL_REQUEST_LIMIT)
    return WO_SMALL_SEGMENT_SIZE;
  if (size < OWN_SEGMENT_SIZE)
    return wo_alloc_conf_large_segment_size(&self->conf);
  return round_up(size, 2 * WO_MIB);
}

static WoAllocatorBlock *take_from_driver(WoAllocator *self, guint32 arena, gint64 size)
{
  gboolean is_expandable = self->conf.settings.expandable_segments;
  gint64 segment_size = segment_size_for(self, size);
  if ((!is_expandable || self->driver.is_limit) && !has_room(self, segment_size))
    return NULL;
  if (is_expandable)
    return expand(self, arena, size);

  WoAllocatorBlock segment = {
      .serial = self->ties_by_age ? ++self->last_serial : 0,
      .address = choose_address(self, segment_size),
      .size = segment_size,
      .arena = arena,
  };
  note_change(self, segment.address, segment_size);
  return new_block(self, &segment);
}

/* PyTorch does not search its cache again, although synchronizing may have added to it. */
static WoAllocatorBlock *release_and_retry(WoAllocator *self, guint32 arena, gint64 size)
{
  self->n_retries++;
  if (release_oversized(self, arena, size)) {
    WoAllocatorBlock *block = take_from_driver(self, arena, size);
    if (block != NULL)
      return block;
  }
  if (self->keys[arena].pool != 0 && !self->keys[arena].is_mem_pool)
    return NULL;
  wo_allocator_empty_cache(self);
  return take_from_driver(self, arena, size);
}

static gboolean should_split(const WoAllocator *self, const WoAllocatorBlock *block, gint64 size)
{
  gint64 rest = block->size - size;
  if (size <= WO_SMALL_REQUEST_LIMIT || block->is_expandable)
    return rest >= WO_MIN_BLOCK_SIZE;
  return size < self->max_split_size && rest > WO_SMALL_REQUEST_LIMIT;
}

WoAllocatorBlock *wo_allocator_allocate(WoAllocator *self, guint32 arena, gint64 requested)
{
  if (G_UNLIKELY(self->n_finished > 0))
    complete_frees(self, self->n_finished);

  gint64 size = wo_settings_round(&self->conf.settings, requested);
  WoAllocatorBlock *block = take_best_fit(self, arena, size);
  if (block == NULL)
    block = take_from_driver(self, arena, size);
  if (block == NULL)
    block = release_and_retry(self, arena, size);
  if (block == NULL)
    return NULL;

  if (should_split(self, block, size))
    list_block(self, cut(self, block, size));
  block->state = WO_ALLOCATOR_BLOCK_TAKEN;
  return block;
}

void wo_allocator_free(WoAllocator *self, WoAllocatorBlock **block)
{
  if (*block != NULL)
    merge(self, g_steal_pointer(block), WO_ALLOCATOR_BLOCK_FREE);
}

void wo_allocator_free_later(WoAllocator *self, WoAllocatorBlock **block)
{
  wo_vector_push(&self->pending, block);
}
