/* Expandable segments: a range of addresses in which pages are mapped and unmapped. */
#include "predict/wo-allocator-private.h"

static gint64 page_size(const WoAllocator *self, guint32 arena)
{
  if (self->keys[arena].is_small)
    return WO_SMALL_SEGMENT_SIZE;
  return wo_alloc_conf_large_segment_size(&self->conf);
}

static gboolean has_addresses_for(const WoSpan *span, gint64 size)
{
  for (; size > 0 && span != NULL && span->state != WO_SPAN_TAKEN; span = span->next)
    size -= span->size;
  return size <= 0;
}

/* The lowest run of unmapped and free spans that is long enough. */
static WoSpan *find_run(WoSpanSet *holes, gint64 size)
{
  WoSpan *hole = wo_span_set_first_from(holes, 0);
  for (; hole != NULL; hole = wo_span_set_after(holes, hole)) {
    WoSpan *start = wo_span_is(hole->prev, WO_SPAN_FREE) ? hole->prev : hole;
    if (has_addresses_for(start, size))
      return start;
  }
  return NULL;
}

static gint64 bytes_to_map(const WoAllocator *self, const WoSpan *hole, gint64 size)
{
  return MIN(wo_round_up(size, page_size(self, hole->arena)), hole->size);
}

/* Turns the start of the hole into a free span, which takes in its free neighbours. */
static gboolean map(WoAllocator *self, WoSpan *hole, gint64 size)
{
  gint64 bytes = bytes_to_map(self, hole, size);
  if (!wo_allocator_has_room(self, bytes))
    return FALSE;
  wo_allocator_unfile(self, hole);
  if (bytes < hole->size)
    wo_allocator_file(self, wo_allocator_cut(self, hole, bytes));
  wo_allocator_note_change(self, hole->address, bytes);
  wo_allocator_merge(self, hole, WO_SPAN_FREE);
  return TRUE;
}

static WoSpan *add_range(WoAllocator *self, guint32 arena, gint64 size)
{
  WoSpan range = {
      .serial = self->last_serial + 1,
      .size = WO_RANGE_SIZE,
      .arena = arena,
      .state = WO_SPAN_UNMAPPED,
      .is_expandable = TRUE,
  };
  if (!wo_allocator_has_room(self, bytes_to_map(self, &range, size)))
    return NULL;
  /* Addresses are compared only within an arena, so ranges may overlap. */
  range.address = wo_allocator_choose_address(self, size);
  range.page_origin = range.address;
  return wo_allocator_restore(self, &range, NULL);
}

WoSpan *wo_allocator_expand(WoAllocator *self, guint32 arena, gint64 size)
{
  WoSpan *span = find_run(&self->arenas[arena].holes, size);
  if (span == NULL)
    span = add_range(self, arena, size);
  if (span == NULL || (span->state == WO_SPAN_UNMAPPED && !map(self, span, size)))
    return NULL;

  while (span->size < size) {
    WoSpan *hole = span->next;
    if (!map(self, hole, size - span->size))
      return NULL;
    span = hole;
  }
  wo_allocator_unfile(self, span);
  return span;
}

static gint64 bytes_before_page(const WoSpan *span, gint64 page)
{
  gint64 offset = (gint64)((span->address - span->page_origin) % (guint64)page);
  return offset > 0 ? page - offset : 0;
}

gboolean wo_allocator_holds_page(const WoAllocator *self, const WoSpan *span)
{
  gint64 page = page_size(self, span->arena);
  if (span->size < page || span->size >= 2 * page)
    return span->size >= page;
  return span->size - bytes_before_page(span, page) >= page;
}

void wo_allocator_unmap(WoAllocator *self, WoSpan *span)
{
  gint64 page = page_size(self, span->arena);
  gint64 before = bytes_before_page(span, page);
  gint64 bytes = (span->size - before) / page * page;

  wo_allocator_unfile(self, span);
  if (before > 0) {
    span = wo_allocator_cut(self, span, before);
    wo_allocator_file(self, span->prev);
  }
  if (bytes < span->size)
    wo_allocator_file(self, wo_allocator_cut(self, span, bytes));
  wo_allocator_note_change(self, span->address, -bytes);
  wo_allocator_merge(self, span, WO_SPAN_UNMAPPED);

  if (span->prev == NULL && span->next == NULL) {
    wo_allocator_unfile(self, span);
    wo_allocator_drop_span(self, span);
  }
}
