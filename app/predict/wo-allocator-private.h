#pragma once

#include "predict/wo-allocator.h"

#define WO_SMALL_SEGMENT_SIZE (2 * WO_MIB)

static inline gint64 wo_round_up(gint64 size, gint64 step)
{
  return (size + step - 1) / step * step;
}

static inline gboolean wo_span_is(const WoSpan *span, WoSpanState state)
{
  return span != NULL && span->state == state;
}

/* wo-allocator-spans.c. A span is "filed" while it is in its arena's `free` or `holes`. */
WoSpan *wo_allocator_new_span(WoAllocator *self, const WoSpan *model);
void wo_allocator_drop_span(WoAllocator *self, WoSpan *span);
void wo_allocator_file(WoAllocator *self, WoSpan *span);
void wo_allocator_unfile(WoAllocator *self, WoSpan *span);
/* Leaves `size` bytes to an unfiled span, and returns the rest, unfiled and in the same state. */
WoSpan *wo_allocator_cut(WoAllocator *self, WoSpan *span, gint64 size);
/* Gives an unfiled span the state, lets it absorb its neighbours in that state, and files it. */
void wo_allocator_merge(WoAllocator *self, WoSpan *span, WoSpanState state);

/* wo-allocator-driver.c */
gboolean wo_allocator_has_room(WoAllocator *self, gint64 bytes);
guint64 wo_allocator_choose_address(WoAllocator *self, gint64 size);
void wo_allocator_note_address(WoAllocator *self, guint64 address, gint64 size);
void wo_allocator_note_change(WoAllocator *self, guint64 address, gint64 bytes);
void wo_allocator_complete_frees(WoAllocator *self, gsize count);
/* Whether enough went back to be worth another try. */
gboolean wo_allocator_release_oversized(WoAllocator *self, guint32 arena, gint64 size);

/* wo-allocator-pages.c */
/* Returns an unfiled span of at least `size` bytes, or NULL. */
WoSpan *wo_allocator_expand(WoAllocator *self, guint32 arena, gint64 size);
gboolean wo_allocator_holds_page(const WoAllocator *self, const WoSpan *span);
void wo_allocator_unmap(WoAllocator *self, WoSpan *span);
