/* The model's dealings with the driver: room, addresses, and giving memory back. */
#include "predict/wo-allocator-private.h"

#include "base/wo-sort.h"

/* Far from both ends, so that either order has room. */
#define FIRST_ADDRESS ((guint64)1 << 63)

gboolean wo_allocator_has_room(WoAllocator *self, gint64 bytes)
{
  gint64 wanted = self->reserved + bytes;
  if (wanted > self->driver.capacity) {
    self->least_refused = MIN(self->least_refused, wanted);
    return FALSE;
  }
  self->most_granted = MAX(self->most_granted, wanted);
  return TRUE;
}

void wo_allocator_note_address(WoAllocator *self, guint64 address, gint64 size)
{
  gboolean is_first = self->highest_address == 0;
  self->lowest_address = is_first ? address : MIN(self->lowest_address, address);
  self->highest_address = MAX(self->highest_address, address + (guint64)size);
}

guint64 wo_allocator_choose_address(WoAllocator *self, gint64 size)
{
  guint64 address = self->driver.next_address;
  if (address == 0 && self->highest_address == 0)
    address = FIRST_ADDRESS;
  else if (address == 0)
    address = self->driver.ascends ? self->highest_address : self->lowest_address - (guint64)size;
  wo_allocator_note_address(self, address, size);
  return address;
}

void wo_allocator_note_change(WoAllocator *self, guint64 address, gint64 bytes)
{
  self->reserved += bytes;
  wo_vector_push(&self->changes, (WoSegmentChange){address, bytes});
}

void wo_allocator_complete_frees(WoAllocator *self, gsize count)
{
  for (gsize i = 0; i < count; i++)
    wo_allocator_free(self, self->pending.data[i]);
  self->pending.len -= count;
  for (gsize i = 0; i < self->pending.len; i++)
    self->pending.data[i] = self->pending.data[count + i];
  self->n_finished = 0;
}

static void release(WoAllocator *self, WoSpan *span)
{
  if (span->is_expandable) {
    wo_allocator_unmap(self, span);
    return;
  }
  wo_allocator_unfile(self, span);
  wo_allocator_note_change(self, span->address, -span->size);
  wo_allocator_drop_span(self, span);
}

/* Only a state that was recorded under other settings has oversized spans that are split. */
static gboolean is_oversized_segment(const WoAllocator *self, const WoSpan *span)
{
  return span != NULL && span->size >= self->max_split_size && !span->is_expandable &&
         span->idle_at != 0;
}

static void release_oversized_segment(WoAllocator *self, WoSpan *span)
{
  release(self, span);
  /* cudaFree() waits for the device, so the next request finds these frees complete. */
  self->n_finished = self->pending.len;
}

gboolean wo_allocator_release_oversized(WoAllocator *self, guint32 arena, gint64 size)
{
  WoSpanSet *set = &self->arenas[arena].free;
  gint64 wanted = MAX(size, self->max_split_size);
  WoSpan *enough = wo_span_set_first_from(set, wanted);
  if (is_oversized_segment(self, enough)) {
    release_oversized_segment(self, enough);
    return TRUE;
  }
  while (wanted > 0) {
    WoSpan *largest = wo_span_set_last(set);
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
  const WoSpan *first = *(WoSpan *const *)a;
  const WoSpan *second = *(WoSpan *const *)b;
  const WoArenaKey *one = &self->keys[first->arena];
  const WoArenaKey *other = &self->keys[second->arena];
  if (one->pool != other->pool)
    return WO_COMPARE(self->retired[one->pool], self->retired[other->pool]);
  if (one->is_small != other->is_small)
    return (one->pool == 0 ? 1 : -1) * WO_COMPARE(one->is_small, other->is_small);
  if (one->stream != other->stream)
    return WO_COMPARE(one->stream, other->stream);
  return wo_span_precedes(second, first) - wo_span_precedes(first, second);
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
  wo_allocator_complete_frees(self, self->pending.len);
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
  if (wo_allocator_has_room(self, 0))
    return TRUE;
  wo_allocator_empty_cache(self);
  return wo_allocator_has_room(self, 0);
}
