/* Keeps the model's spans: making, cutting, merging and filing them. */
#include "predict/wo-allocator-private.h"

#define SPANS_PER_CHUNK 512

/* Looks random, and no two numbers give the same. */
static guint32 scramble(guint32 number)
{
  number *= 0x9e3779b1U;
  number ^= number >> 15;
  number *= 0x85ebca6bU;
  return number ^ (number >> 13);
}

static void add_spare_spans(WoAllocator *self)
{
  WoSpan *chunk = g_new(WoSpan, SPANS_PER_CHUNK);
  wo_vector_push(&self->chunks, chunk);
  for (gsize i = 0; i < SPANS_PER_CHUNK; i++) {
    chunk[i].priority = scramble(self->n_spans_made++);
    wo_allocator_drop_span(self, &chunk[i]);
  }
}

WoSpan *wo_allocator_new_span(WoAllocator *self, const WoSpan *model)
{
  if (G_UNLIKELY(self->spare == NULL))
    add_spare_spans(self);
  WoSpan *span = self->spare;
  self->spare = span->next;

  guint32 priority = span->priority;
  *span = *model;
  span->priority = priority;
  return span;
}

void wo_allocator_drop_span(WoAllocator *self, WoSpan *span)
{
  span->next = self->spare;
  self->spare = span;
}

static gboolean is_idle(const WoAllocator *self, const WoSpan *span)
{
  if (span->is_expandable)
    return wo_allocator_holds_page(self, span);
  return span->prev == NULL && span->next == NULL;
}

void wo_allocator_file(WoAllocator *self, WoSpan *span)
{
  WoArena *arena = &self->arenas[span->arena];
  if (span->state == WO_SPAN_UNMAPPED) {
    span->key = 0;
    wo_span_set_add(&arena->holes, span);
    return;
  }
  span->key = span->size;
  wo_span_set_add(&arena->free, span);
  if (is_idle(self, span)) {
    wo_vector_push(&self->idle, span);
    span->idle_at = (guint32)self->idle.len;
  }
}

void wo_allocator_unfile(WoAllocator *self, WoSpan *span)
{
  WoArena *arena = &self->arenas[span->arena];
  wo_span_set_remove(span->state == WO_SPAN_UNMAPPED ? &arena->holes : &arena->free, span);
  if (span->idle_at != 0) {
    WoSpan *last = self->idle.data[--self->idle.len];
    self->idle.data[span->idle_at - 1] = last;
    last->idle_at = span->idle_at;
    span->idle_at = 0;
  }
}

WoSpan *wo_allocator_cut(WoAllocator *self, WoSpan *span, gint64 size)
{
  WoSpan *rest = wo_allocator_new_span(self, span);
  rest->address += (guint64)size;
  rest->size -= size;
  rest->prev = span;
  if (rest->next != NULL)
    rest->next->prev = rest;
  span->size = size;
  span->next = rest;
  return rest;
}

static void absorb(WoAllocator *self, WoSpan *span, WoSpan *neighbour)
{
  wo_allocator_unfile(self, neighbour);
  span->size += neighbour->size;
  if (neighbour == span->prev) {
    span->address = neighbour->address;
    span->page_origin = neighbour->page_origin;
    span->prev = neighbour->prev;
    if (span->prev != NULL)
      span->prev->next = span;
  } else {
    span->next = neighbour->next;
    if (span->next != NULL)
      span->next->prev = span;
  }
  wo_allocator_drop_span(self, neighbour);
}

void wo_allocator_merge(WoAllocator *self, WoSpan *span, WoSpanState state)
{
  span->state = state;
  if (wo_span_is(span->prev, state))
    absorb(self, span, span->prev);
  if (wo_span_is(span->next, state))
    absorb(self, span, span->next);
  wo_allocator_file(self, span);
}

WoSpan *wo_allocator_restore(WoAllocator *self, const WoSpan *model, WoSpan *prev)
{
  WoSpan *span = wo_allocator_new_span(self, model);
  span->serial = self->ties_by_age ? model->serial : 0;
  self->last_serial = MAX(self->last_serial, span->serial);
  /* A free span with a new neighbour is no longer a whole segment. */
  if (wo_span_is(prev, WO_SPAN_FREE))
    wo_allocator_unfile(self, prev);
  span->prev = prev;
  if (prev != NULL)
    prev->next = span;
  if (wo_span_is(prev, WO_SPAN_FREE))
    wo_allocator_file(self, prev);

  if (span->state != WO_SPAN_TAKEN)
    wo_allocator_file(self, span);
  if (span->state != WO_SPAN_UNMAPPED) {
    self->reserved += span->size;
    wo_allocator_note_address(self, span->address, span->size);
  }
  return span;
}
