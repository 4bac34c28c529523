#include "predict/wo-script-private.h"

guint32 wo_scribe_pool(WoScribe *self, WoPool pool)
{
  return wo_interner_add(&self->pools, &pool, sizeof pool);
}

guint32 wo_scribe_arena(WoScribe *self, guint64 stream, WoPool pool, gboolean is_small)
{
  WoArenaKey key = {stream, wo_scribe_pool(self, pool), is_small};
  guint32 arena = wo_interner_add(&self->arenas, &key, sizeof key);
  if (arena == self->script->arenas.len)
    wo_vector_push(&self->script->arenas, key);
  return arena;
}

/* No setting rounds a request across the limit, which is a power of two. */
guint32 wo_scribe_arena_for(WoScribe *self, WoContextId context, gint64 size)
{
  gboolean is_small = size <= WO_SMALL_REQUEST_LIMIT;
  guint32 *known = &self->context_arenas[2 * (gsize)context + (gsize)is_small];
  if (G_UNLIKELY(*known == 0)) {
    const WoContext *place = wo_symbols_context(self->device->symbols, context);
    *known = 1 + wo_scribe_arena(self, place->stream, place->pool, is_small);
  }
  return *known - 1;
}

static void add_request(WoScribe *self, WoCall call)
{
  WoScript *script = self->script;
  script->largest_request = MAX(script->largest_request, call.size);
  script->most_in_use = MAX(script->most_in_use, self->in_use + call.size);
  wo_vector_push(&script->calls, call);
  for (gsize i = 0; i < self->deferred.len; i++)
    wo_scribe_add_free(self, self->deferred.data[i]);
  self->deferred.len = 0;
}

static void add_allocation(WoScribe *self, guint32 event)
{
  guint32 index = self->device->event_allocations[event];
  const WoExtent *allocation = &self->device->allocations.extents.data[index];
  WoIndexVector *spare = &self->spare_slots;
  self->slots[index] = spare->len > 0 ? spare->data[--spare->len] : self->script->n_slots++;
  self->last_arena = wo_scribe_arena_for(self, allocation->context, allocation->size);
  add_request(self, (WoCall){allocation->size, event, self->slots[index], self->last_arena,
                             WO_CALL_ALLOCATE});
  self->in_use += allocation->size;
}

/* Where events state no pool, a stream that has just allocated in one is taken to be still in it.
 */
static void add_attempt(WoScribe *self, guint32 event)
{
  const WoEvent *oom = &self->device->events.data[event];
  const WoContext *context = wo_symbols_context(self->device->symbols, oom->context);
  WoPool pool = context->pool;
  if (!context->has_pool && context->stream != 0 && self->last_arena != WO_NONE) {
    const WoArenaKey *last = &self->script->arenas.data[self->last_arena];
    if (last->stream == context->stream)
      pool = *(const WoPool *)wo_interner_get(&self->pools, last->pool);
  }
  guint32 arena = wo_scribe_arena(self, context->stream, pool, oom->size <= WO_SMALL_REQUEST_LIMIT);
  self->script->n_attempts++;
  add_request(self, (WoCall){oom->size, event, 0, arena, WO_CALL_ATTEMPT});
}

void wo_scribe_add_free(WoScribe *self, guint32 event)
{
  guint32 slot = self->slots[self->device->event_allocations[event]];
  wo_vector_push(&self->script->calls, (WoCall){0, event, slot, 0, WO_CALL_FREE});
}

/* A block that waits keeps its slot for good, as wo_allocator_free_later() demands. */
static void add_release(WoScribe *self, guint32 event, guint32 index)
{
  const WoExtent *allocation = &self->device->allocations.extents.data[index];
  gboolean waits =
      allocation->death == WO_NEVER || (allocation->death > allocation->release &&
                                        wo_scribe_is_in_episode(self, allocation->death - 1));
  WoCall call = {0, event, self->slots[index], 0, waits ? WO_CALL_FREE_LATER : WO_CALL_FREE};
  wo_vector_push(&self->script->calls, call);
  self->in_use -= allocation->size;
  if (!waits)
    wo_vector_push(&self->spare_slots, call.slot);
}

static void add_calls(WoScribe *self)
{
  const WoDevice *device = self->device;
  for (guint32 event = self->script->start; event < device->events.len;) {
    if (wo_scribe_is_in_episode(self, event)) {
      event = wo_scribe_add_episode(self, event);
      continue;
    }
    WoAction action = device->events.data[event].action;
    guint32 index = device->event_allocations[event];
    if (action == WO_ACTION_ALLOC)
      add_allocation(self, event);
    else if (wo_event_is_failed_request(&device->events.data[event]))
      add_attempt(self, event);
    else if (index != WO_NONE && device->allocations.extents.data[index].release == event + 1)
      add_release(self, event, index);
    event++;
  }
}

/* Drivers mostly hand out addresses downwards, so that is also the guess without evidence. */
static gboolean mostly_ascends(const WoScript *script)
{
  gint64 balance = 0;
  guint64 last = 0;
  for (gsize i = 0; i < script->changes.len; i++) {
    const WoEvent *event = &script->device->events.data[script->changes.data[i].event];
    if (event->action != WO_ACTION_SEGMENT_ALLOC)
      continue;
    if (last != 0)
      balance += event->address > last ? 1 : -1;
    last = event->address;
  }
  return balance > 0;
}

static void mark_mem_pools(WoScribe *self)
{
  g_autofree guint8 *is_mem_pool = g_new0(guint8, wo_interner_count(&self->pools));
  for (gsize i = 0; i < self->mem_pools.len; i++)
    is_mem_pool[self->mem_pools.data[i]] = TRUE;
  for (gsize i = 0; i < self->script->arenas.len; i++) {
    WoArenaKey *arena = &self->script->arenas.data[i];
    arena->is_mem_pool = is_mem_pool[arena->pool];
  }
}

static void clear_scribe(WoScribe *self)
{
  wo_interner_clear(&self->pools);
  wo_interner_clear(&self->arenas);
  g_free(self->context_arenas);
  g_free(self->slots);
  wo_vector_clear(&self->spare_slots);
  wo_vector_clear(&self->deferred);
  wo_vector_clear(&self->mem_pools);
}

WoScript *wo_script_new(const WoDevice *device, gint64 capacity)
{
  WoScript *self = g_new0(WoScript, 1);
  self->device = device;
  self->start = device->thinned_until;
  self->conf = wo_alloc_conf_recorded(device);
  wo_vector_reserve(&self->calls, 2 * device->allocations.extents.len);

  WoScribe scribe = {
      .script = self,
      .device = device,
      .capacity = capacity,
      .context_arenas = g_new0(guint32, 2 * (gsize)wo_interner_count(&device->symbols->contexts)),
      .slots = wo_new_large(guint32, device->allocations.extents.len),
      .last_arena = WO_NONE,
  };
  wo_scribe_pool(&scribe, (WoPool){0});
  wo_scribe_add_residents(&scribe);
  add_calls(&scribe);
  self->ascends = mostly_ascends(self);
  wo_scribe_add_start_spans(&scribe);
  mark_mem_pools(&scribe);
  clear_scribe(&scribe);
  return self;
}

void wo_script_free(WoScript *self)
{
  wo_vector_clear(&self->arenas);
  wo_vector_clear(&self->residents);
  wo_vector_clear(&self->start_spans);
  wo_vector_clear(&self->calls);
  wo_vector_clear(&self->changes);
  g_free(self);
}
