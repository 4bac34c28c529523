/* Reduces a trace to the job's own calls, and works out the allocator's state where they start. */
#include "predict/wo-replay-input.h"

#include "model/wo-reservations.h"

#include <string.h>

/* Under C++ stacks, the unwinder's frames come first. */
#define MAX_FRAMES_TO_CALLER 12
/* Memory outside PyTorch varies, so the device can be full a little below its usual limit. */
#define NEARLY_FULL 0.9

/* More than any device, so that pages this far apart are not of one expandable segment. */
#define MAX_RANGE_SPREAD ((guint64)1 << 39)

typedef struct {
  WoReplayInput *input;
  const WoDevice *device;
  gint64 capacity;
  WoInterner arenas;
  guint32 *context_arenas; /* two for each context, large and small: 1 + the arena, or 0 */
  guint32 *slots;          /* for each allocation */
  WoIndexVector spare_slots;
  WoIndexVector deferred;  /* events that complete frees, to follow the next request */
  WoIndexVector mem_pools; /* private pools whose requests were seen to release the cache */
  gint64 in_use;
  guint32 last_arena; /* of the latest allocation */
} Builder;

static guint32 number_pool(Builder *self, WoPool pool)
{
  return wo_interner_add(&self->input->pools, &pool, sizeof pool);
}

static guint32 number_arena(Builder *self, guint64 stream, WoPool pool, gboolean is_small)
{
  WoArenaKey key = {stream, number_pool(self, pool), is_small};
  guint32 arena = wo_interner_add(&self->arenas, &key, sizeof key);
  if (arena == self->input->arenas.len)
    wo_vector_push(&self->input->arenas, key);
  return arena;
}

/* No setting rounds a request across the limit, which is a power of two. */
static guint32 arena_for(Builder *self, WoContextId context, gint64 size)
{
  gboolean is_small = size <= WO_SMALL_REQUEST_LIMIT;
  guint32 *known = &self->context_arenas[2 * (gsize)context + (gsize)is_small];
  if (G_UNLIKELY(*known == 0)) {
    const WoContext *place = wo_symbols_context(self->device->symbols, context);
    *known = 1 + number_arena(self, place->stream, place->pool, is_small);
  }
  return *known - 1;
}

static void add_free(Builder *self, guint32 event)
{
  guint32 slot = self->slots[self->device->events.data[event].allocation];
  wo_vector_push(&self->input->calls, (WoCall){0, event, slot, 0, WO_CALL_FREE});
}

/* The allocator's own events, which come between two of the job's requests or frees: it completes
 * pending frees, releases memory and reserves it.
 *
 * empty_cache() is no event. It shows only as releases, which a full device also causes. The first
 * kind is the job's doing and is replayed; the second is the allocator's, and is not. */

typedef struct {
  Builder *builder;
  guint32 first;
  guint32 end;
  const WoEvent *request; /* the `alloc` or `oom` that follows at once, or NULL */
  guint32 last_growth;    /* WO_NONE if it reserves nothing */
} AllocatorEvents;

/* Consecutive releases. */
typedef struct {
  guint32 first;
  guint32 end;
} Run;

static WoEvent get_event(const AllocatorEvents *self, guint32 event)
{
  return wo_device_get_event(self->builder->device, event);
}

static int sign_of(const AllocatorEvents *self, guint32 event)
{
  return wo_action_reserve_sign(get_event(self, event).action);
}

/* An immediate completion follows its request directly, and has the same stack. */
static gboolean is_late_completion(const WoDevice *device, guint32 event)
{
  WoEvent completion = wo_device_get_event(device, event);
  WoExtent allocation = wo_device_get_allocation(device, device->events.data[event].allocation);
  if (allocation.release == allocation.death)
    return FALSE;
  return event == 0 || allocation.release != event ||
         wo_device_get_event(device, event - 1).stack != completion.stack;
}

static gboolean is_allocator_event(const Builder *self, guint32 event)
{
  WoAction action = wo_device_get_event(self->device, event).action;
  if (action == WO_ACTION_FREE_COMPLETED || action == WO_ACTION_FREE)
    return is_late_completion(self->device, event);
  return wo_action_reserve_sign(action) != 0;
}

static Run run_from(const AllocatorEvents *self, guint32 first)
{
  Run run = {first, first};
  while (run.end < self->end && sign_of(self, run.end) < 0)
    run.end++;
  return run;
}

static gboolean names_empty_cache(const WoSymbols *symbols, WoStackId id)
{
  WoStack stack = wo_symbols_stack(symbols, id);
  for (guint32 i = 0; i < MIN(stack.depth, MAX_FRAMES_TO_CALLER); i++) {
    const char *name = wo_symbols_text(symbols, wo_symbols_frame(symbols, stack.frames[i])->name);
    if (g_str_equal(name, "empty_cache") || strstr(name, "emptyCache") != NULL)
      return TRUE;
  }
  return FALSE;
}

static gboolean has_stack_of_request(const AllocatorEvents *self, Run run)
{
  for (guint32 event = run.first; event < run.end; event++) {
    if (get_event(self, event).stack != self->request->stack)
      return FALSE;
  }
  return self->builder->device->has_stacks && self->request->stack != WO_STACK_NOT_CAPTURED;
}

/* With max_split_size_mb, a free block can be too large to take. Once its pages are unmapped, what
 * is left of it serves the request, and nothing grows. */
static gboolean trims_oversized_block(const AllocatorEvents *self, Run run)
{
  return self->builder->input->conf.settings.max_split_size > 0 && run.end == self->end &&
         get_event(self, run.first).action == WO_ACTION_SEGMENT_UNMAP &&
         has_stack_of_request(self, run);
}

static gboolean could_be_retry(const AllocatorEvents *self, Run run)
{
  if (self->request == NULL)
    return FALSE;
  gboolean grows_after = self->last_growth != WO_NONE && self->last_growth > run.first;
  return (grows_after || self->request->action == WO_ACTION_OOM ||
          trims_oversized_block(self, run)) &&
         !names_empty_cache(self->builder->device->symbols, get_event(self, run.first).stack);
}

/* The request's own stack is not enough: cuDNN's autotuner empties the cache on the same line. */
static gboolean is_retry(const AllocatorEvents *self, Run run)
{
  if (!could_be_retry(self, run))
    return FALSE;
  if (self->request->action == WO_ACTION_OOM)
    return TRUE;

  const WoDevice *device = self->builder->device;
  gint64 capacity = self->builder->capacity;
  gint64 growth = self->request->size;
  if (self->last_growth != WO_NONE)
    growth = MAX(growth, get_event(self, self->last_growth).size);
  gint64 wanted = wo_series_at(&device->reserved, run.first) + growth;
  if (!has_stack_of_request(self, run))
    return wanted > capacity;
  gint64 most = capacity < WO_UNLIMITED ? capacity : device->figures.peak_reserved;
  return (double)wanted > NEARLY_FULL * (double)most;
}

static const WoContext *context_of(const AllocatorEvents *self, WoContextId context)
{
  return wo_symbols_context(self->builder->device->symbols, context);
}

static gboolean is_oversized(const AllocatorEvents *self, WoEvent event)
{
  gint64 max_split_size = self->builder->input->conf.settings.max_split_size;
  return max_split_size > 0 && event.action == WO_ACTION_SEGMENT_FREE &&
         event.size >= max_split_size && self->request->size > WO_SMALL_REQUEST_LIMIT &&
         context_of(self, event.context)->stream ==
             context_of(self, self->request->context)->stream &&
         wo_pool_equal(context_of(self, event.context)->pool,
                       context_of(self, self->request->context)->pool);
}

static gboolean would_have_served(const AllocatorEvents *self, WoEvent release)
{
  const WoAllocConf *conf = &self->builder->input->conf;
  gint64 size = wo_settings_round(&conf->settings, self->request->size);
  return size >= conf->settings.max_split_size && release.size >= size &&
         release.size - size < wo_alloc_conf_max_non_split_rounding(conf);
}

/* Whether the run begins with the release of oversized blocks that comes before synchronizing,
 * rather than with blocks that only synchronizing, from event `completions` on, has freed. */
static gboolean precedes_synchronizing(const AllocatorEvents *self, Run run, guint32 completions)
{
  WoEvent first = get_event(self, run.first);
  gboolean was_just_freed = FALSE;
  for (guint32 event = completions; event < run.first; event++)
    was_just_freed |= get_event(self, event).address - first.address < (guint64)first.size;
  if (!was_just_freed)
    return is_oversized(self, first);

  for (guint32 event = run.first; event < run.end; event++) {
    if (!is_oversized(self, get_event(self, event)) ||
        would_have_served(self, get_event(self, event)))
      return FALSE;
  }
  return TRUE;
}

/* The first event of the request's own handling: from there on, frees complete because the
 * allocator synchronized after it had searched its cache in vain. */
static guint32 find_handling(const AllocatorEvents *self)
{
  guint32 completions = self->first;
  for (guint32 event = self->first; event < self->end; event++) {
    if (sign_of(self, event) > 0 && self->request != NULL)
      return event;
    if (sign_of(self, event) >= 0)
      continue;
    Run run = run_from(self, event);
    if (is_retry(self, run))
      return precedes_synchronizing(self, run, completions) ? event : completions;
    completions = run.end;
    event = run.end - 1;
  }
  gboolean fails = self->request != NULL && self->request->action == WO_ACTION_OOM;
  return fails ? completions : self->end;
}

/* It is put down to the next call. */
static void add_change(const AllocatorEvents *self, guint32 event)
{
  WoReplayInput *input = self->builder->input;
  WoSegmentChange change = {get_event(self, event).address,
                            sign_of(self, event) * get_event(self, event).size};
  guint32 call = (guint32)input->calls.len;
  wo_vector_push(&input->changes, (WoRecordedChange){change, event, call});
}

/* A private pool's memory is released only once its owner is gone, or to make room for a request
 * in the `active` pool. Returns whether the default pool releases anything. */
static gboolean retire_pools(const AllocatorEvents *self, guint32 first, guint32 end, WoPool active)
{
  Builder *builder = self->builder;
  gboolean has_default_pool = FALSE;
  for (guint32 event = first; event < end; event++) {
    if (sign_of(self, event) >= 0)
      continue;
    const WoContext *context = context_of(self, get_event(self, event).context);
    has_default_pool |= !wo_pool_is_private(context->pool);
    if (!wo_pool_is_private(context->pool) || wo_pool_equal(context->pool, active))
      continue;
    guint32 pool = number_pool(builder, context->pool);
    number_arena(builder, context->stream, context->pool, FALSE);
    wo_vector_push(&builder->input->calls, (WoCall){0, first, pool, 0, WO_CALL_RETIRE_POOL});
  }
  return has_default_pool;
}

static void add_empty_cache(const AllocatorEvents *self, Run run)
{
  Builder *builder = self->builder;
  WoReplayInput *input = builder->input;
  /* A MemPool that is deleted releases its own memory and no other. */
  gboolean is_whole = retire_pools(self, run.first, run.end, (WoPool){0}) ||
                      names_empty_cache(builder->device->symbols, get_event(self, run.first).stack);
  for (guint32 event = run.first; event < run.end; event++)
    add_change(self, event);
  WoCallKind kind = is_whole ? WO_CALL_EMPTY_CACHE : WO_CALL_RELEASE_POOLS;
  wo_vector_push(&input->calls, (WoCall){0, run.end - 1, 0, 0, kind});

  input->n_empty_caches += is_whole;
  input->n_guessed_empty_caches +=
      is_whole && builder->capacity == WO_UNLIMITED && could_be_retry(self, run);
}

static void add_before_request(const AllocatorEvents *self, guint32 end)
{
  for (guint32 event = self->first; event < end; event++) {
    if (sign_of(self, event) == 0) {
      add_free(self->builder, event);
    } else if (sign_of(self, event) > 0) {
      add_change(self, event);
    } else {
      Run run = run_from(self, event);
      add_empty_cache(self, run);
      event = run.end - 1;
    }
  }
}

static void add_handling(const AllocatorEvents *self, guint32 first)
{
  if (self->request == NULL)
    return;
  WoPool pool = context_of(self, self->request->context)->pool;
  if (retire_pools(self, first, self->end, pool) && wo_pool_is_private(pool))
    wo_vector_push(&self->builder->mem_pools, number_pool(self->builder, pool));

  gboolean releases = FALSE;
  for (guint32 event = first; event < self->end; event++) {
    releases |= sign_of(self, event) < 0;
    if (sign_of(self, event) == 0)
      wo_vector_push(&self->builder->deferred, event);
    else
      add_change(self, event);
  }
  self->builder->input->n_retries += releases;
}

/* Takes all that follow each other from `first` on, and returns the event after them. */
static guint32 add_allocator_events(Builder *self, guint32 first)
{
  gsize n_events = self->device->events.len;
  AllocatorEvents own = {self, first, first, NULL, WO_NONE};
  for (; own.end < n_events && is_allocator_event(self, own.end); own.end++) {
    if (sign_of(&own, own.end) > 0)
      own.last_growth = own.end;
  }
  WoEvent next =
      own.end < n_events ? get_event(&own, own.end) : (WoEvent){.action = WO_ACTION_UNKNOWN};
  if (next.action == WO_ACTION_ALLOC || wo_event_is_failed_request(&next))
    own.request = &next;

  guint32 handling = find_handling(&own);
  add_before_request(&own, handling);
  add_handling(&own, handling);
  return own.end;
}

/* The allocator's state at the start, for a trace that begins mid-run */

typedef struct {
  Builder *builder;
  const WoState *state;
  guint64 *lowest_pages; /* for each arena, the lowest address that the trace maps */
  gsize n_known_arenas;
  WoReservations reservations;
} Restorer;

static void add_start_allocations(Builder *self)
{
  WoReplayInput *input = self->input;
  g_auto(WoIndexVector) alive = {0};
  wo_timeline_list_alive(&self->device->allocations, input->start, input->start, &alive);
  for (gsize i = 0; i < alive.len; i++) {
    WoExtent allocation = wo_device_get_allocation(self->device, alive.data[i]);
    WoStartAllocation start = {
        .size = allocation.size,
        .arena = arena_for(self, allocation.context, allocation.size),
        .is_pending = allocation.release <= input->start,
    };
    self->slots[alive.data[i]] = input->n_slots++;
    self->in_use += start.is_pending ? 0 : start.size;
    wo_vector_push(&input->start_allocations, start);
  }
  input->most_in_use = self->in_use;
}

static void find_lowest_pages(Restorer *self)
{
  const WoReplayInput *input = self->builder->input;
  self->n_known_arenas = input->arenas.len;
  self->lowest_pages = g_new(guint64, input->arenas.len);
  for (gsize i = 0; i < input->arenas.len; i++)
    self->lowest_pages[i] = G_MAXUINT64;

  for (gsize i = 0; i < input->changes.len; i++) {
    const WoRecordedChange *recorded = &input->changes.data[i];
    const WoCall *call = &input->calls.data[recorded->call];
    if (recorded->call < input->calls.len && call->kind == WO_CALL_ALLOCATE &&
        wo_device_get_event(input->device, recorded->event).action == WO_ACTION_SEGMENT_MAP)
      self->lowest_pages[call->arena] =
          MIN(self->lowest_pages[call->arena], recorded->change.address);
  }
}

static gboolean is_small(const Restorer *self, const WoStateSegment *segment)
{
  if (segment->n_blocks > 0)
    return wo_state_block(self->state, segment->first_block).size <= WO_SMALL_REQUEST_LIMIT;
  const WoSegment *relative = wo_reservations_find(&self->reservations, segment);
  if (relative != NULL)
    return relative->is_small;
  if (segment->is_expandable)
    return segment->size % wo_alloc_conf_large_segment_size(&self->builder->input->conf) != 0;
  return segment->size <= WO_SMALL_SEGMENT_SIZE;
}

/* Appends a block like `*model` that reaches to `end`, and moves the model's start there. */
static void add_block(Restorer *self, WoStartBlock *model, WoAllocatorBlockState state, guint64 end)
{
  if (end == model->block.address)
    return;
  model->block.size = (gint64)(end - model->block.address);
  model->block.state = state;
  wo_vector_push(&self->builder->input->start_blocks, *model);
  model->block.address = end;
  model->starts_segment = FALSE;
}

/* A block of a broken trace that overlaps another is left out, and so allocated anew. */
static void add_segment_blocks(Restorer *self, WoStartBlock *model, const WoStateSegment *segment)
{
  guint64 end = segment->address + (guint64)segment->size;
  model->block.page_origin = segment->address;
  for (gsize i = segment->first_block; i < segment->first_block + segment->n_blocks; i++) {
    WoExtent taken = wo_state_block(self->state, i);
    if (taken.address < model->block.address || (guint64)taken.footprint > end - taken.address)
      continue;
    add_block(self, model, WO_ALLOCATOR_BLOCK_FREE, taken.address);
    model->slot = self->builder->slots[self->state->blocks.data[i]];
    add_block(self, model, WO_ALLOCATOR_BLOCK_TAKEN, taken.address + (guint64)taken.footprint);
  }
  add_block(self, model, WO_ALLOCATOR_BLOCK_FREE, end);
}

static void end_segment(Restorer *self, WoStartBlock *model)
{
  if (model->block.is_expandable)
    add_block(self, model, WO_ALLOCATOR_BLOCK_UNMAPPED, model->block.address + WO_RANGE_SIZE);
}

static guint64 find_start(const Restorer *self, const WoStateSegment *segment, guint32 arena)
{
  const WoSegment *relative = wo_reservations_find(&self->reservations, segment);
  if (relative != NULL)
    return relative->reservation.base;
  if (!segment->is_expandable || arena >= self->n_known_arenas)
    return segment->address;
  guint64 lowest = self->lowest_pages[arena];
  return lowest < segment->address && segment->address - lowest < MAX_RANGE_SPREAD
             ? lowest
             : segment->address;
}

/* Which of the segments from before the trace is older can only be guessed, from their addresses.
 */
static guint32 guess_serial(const Restorer *self, const WoStateSegment *segment)
{
  guint32 count = (guint32)self->state->segments.len;
  guint32 position = (guint32)(segment - self->state->segments.data);
  if (self->state->device->segments.extents.data[segment->extent].birth > 0)
    return count + 1 + segment->extent;
  return self->builder->input->ascends ? position + 1 : count - position;
}

static void add_segment(Restorer *self, WoStartBlock *model, const WoStateSegment *segment)
{
  guint32 arena =
      number_arena(self->builder, segment->stream, segment->pool, is_small(self, segment));
  guint64 gap = segment->address - model->block.address;
  gboolean continues = segment->is_expandable && model->block.is_expandable &&
                       model->block.arena == arena && gap > 0 && gap < MAX_RANGE_SPREAD;
  if (!continues) {
    end_segment(self, model);
    *model = (WoStartBlock){.starts_segment = TRUE};
    model->block.address = find_start(self, segment, arena);
    model->block.page_origin = model->block.address;
    model->block.arena = arena;
    model->block.serial = guess_serial(self, segment);
    model->block.is_expandable = segment->is_expandable;
  }
  add_block(self, model, WO_ALLOCATOR_BLOCK_UNMAPPED, segment->address);
  add_segment_blocks(self, model, segment);
}

/* Comes last, since later events tell where an expandable segment begins. */
static void add_start_blocks(Builder *self)
{
  g_autoptr(WoState) state = wo_state_new(self->device, self->input->start);
  Restorer restorer = {self, state};
  find_lowest_pages(&restorer);
  wo_reservations_init(&restorer.reservations, self->device);

  WoStartBlock model = {0};
  for (gsize i = 0; i < state->segments.len; i++) {
    if (state->segments.data[i].extent != WO_NONE)
      add_segment(&restorer, &model, &state->segments.data[i]);
  }
  end_segment(&restorer, &model);
  g_free(restorer.lowest_pages);
  wo_reservations_clear(&restorer.reservations);
}

/* The job's own calls */

static void add_request(Builder *self, WoCall call)
{
  WoReplayInput *input = self->input;
  input->largest_request = MAX(input->largest_request, call.size);
  input->most_in_use = MAX(input->most_in_use, self->in_use + call.size);
  wo_vector_push(&input->calls, call);
  for (gsize i = 0; i < self->deferred.len; i++)
    add_free(self, self->deferred.data[i]);
  self->deferred.len = 0;
}

static void add_allocation(Builder *self, guint32 event)
{
  guint32 index = self->device->events.data[event].allocation;
  WoExtent allocation = wo_device_get_allocation(self->device, index);
  WoIndexVector *spare = &self->spare_slots;
  self->slots[index] = spare->len > 0 ? spare->data[--spare->len] : self->input->n_slots++;
  self->last_arena = arena_for(self, allocation.context, allocation.size);
  add_request(self, (WoCall){allocation.size, event, self->slots[index], self->last_arena,
                             WO_CALL_ALLOCATE});
  self->in_use += allocation.size;
}

/* Where events state no pool, a stream that has just allocated in one is taken to be still in it.
 * In such a trace, from PyTorch 2.11 or older, a deleted pool passes for the default pool. */
static void add_attempt(Builder *self, guint32 event)
{
  WoEvent oom = wo_device_get_event(self->device, event);
  const WoContext *context = wo_symbols_context(self->device->symbols, oom.context);
  WoPool pool = context->pool;
  if (!context->has_pool && context->stream != 0 && self->last_arena != WO_NONE) {
    const WoArenaKey *last = &self->input->arenas.data[self->last_arena];
    if (last->stream == context->stream)
      pool = *(const WoPool *)wo_interner_get(&self->input->pools, last->pool);
  }
  guint32 arena = number_arena(self, context->stream, pool, oom.size <= WO_SMALL_REQUEST_LIMIT);
  self->input->n_attempts++;
  add_request(self, (WoCall){oom.size, event, 0, arena, WO_CALL_ATTEMPT});
}

/* A block that waits keeps its slot for good, as wo_allocator_free_later() demands. */
static void add_release(Builder *self, guint32 event, guint32 index)
{
  WoExtent allocation = wo_device_get_allocation(self->device, index);
  gboolean waits = allocation.death == WO_NEVER || (allocation.death > allocation.release &&
                                                    is_allocator_event(self, allocation.death - 1));
  WoCall call = {0, event, self->slots[index], 0, waits ? WO_CALL_FREE_LATER : WO_CALL_FREE};
  wo_vector_push(&self->input->calls, call);
  self->in_use -= allocation.size;
  if (!waits)
    wo_vector_push(&self->spare_slots, call.slot);
}

static void add_calls(Builder *self)
{
  const WoDevice *device = self->device;
  for (guint32 event = self->input->start; event < device->events.len;) {
    if (is_allocator_event(self, event)) {
      event = add_allocator_events(self, event);
      continue;
    }
    WoAction action = wo_device_get_event(device, event).action;
    guint32 index = device->events.data[event].allocation;
    if (action == WO_ACTION_ALLOC)
      add_allocation(self, event);
    else if (wo_device_has_failed_request_at(device, event))
      add_attempt(self, event);
    else if (index != WO_NONE && device->allocations.extents.data[index].release == event + 1)
      add_release(self, event, index);
    event++;
  }
}

/* Drivers mostly hand out addresses downwards, so that is also the guess without evidence. */
static gboolean mostly_ascends(const WoReplayInput *input)
{
  gint64 balance = 0;
  guint64 last = 0;
  for (gsize i = 0; i < input->changes.len; i++) {
    WoEvent event = wo_device_get_event(input->device, input->changes.data[i].event);
    if (event.action != WO_ACTION_SEGMENT_ALLOC)
      continue;
    if (last != 0)
      balance += event.address > last ? 1 : -1;
    last = event.address;
  }
  return balance > 0;
}

static void mark_mem_pools(Builder *self)
{
  g_autofree guint8 *is_mem_pool = g_new0(guint8, wo_interner_count(&self->input->pools));
  for (gsize i = 0; i < self->mem_pools.len; i++)
    is_mem_pool[self->mem_pools.data[i]] = TRUE;
  for (gsize i = 0; i < self->input->arenas.len; i++) {
    WoArenaKey *arena = &self->input->arenas.data[i];
    arena->is_mem_pool = is_mem_pool[arena->pool];
  }
}

static void clear_builder(Builder *self)
{
  wo_interner_clear(&self->arenas);
  g_free(self->context_arenas);
  g_free(self->slots);
  wo_vector_clear(&self->spare_slots);
  wo_vector_clear(&self->deferred);
  wo_vector_clear(&self->mem_pools);
}

WoReplayInput *wo_replay_input_new(const WoDevice *device, gint64 capacity)
{
  WoReplayInput *self = g_new0(WoReplayInput, 1);
  self->device = device;
  self->start = device->thinned_until;
  self->conf = wo_alloc_conf_recorded(device);
  wo_vector_reserve(&self->calls, 2 * device->allocations.extents.len);

  Builder builder = {
      .input = self,
      .device = device,
      .capacity = capacity,
      .context_arenas = g_new0(guint32, 2 * (gsize)wo_interner_count(&device->symbols->contexts)),
      .slots = wo_new_large(guint32, device->allocations.extents.len),
      .last_arena = WO_NONE,
  };
  number_pool(&builder, (WoPool){0});
  add_start_allocations(&builder);
  add_calls(&builder);
  self->ascends = mostly_ascends(self);
  add_start_blocks(&builder);
  mark_mem_pools(&builder);
  clear_builder(&builder);
  for (gsize i = 0; i < self->calls.len; i++)
    self->n_releases += self->calls.data[i].kind >= WO_CALL_EMPTY_CACHE;
  return self;
}

guint32 wo_replay_input_find_pool(const WoReplayInput *self, WoPool pool)
{
  for (guint32 i = 0; wo_pool_is_private(pool) && i < wo_interner_count(&self->pools); i++) {
    if (wo_pool_equal(*(const WoPool *)wo_interner_get(&self->pools, i), pool))
      return i;
  }
  return 0;
}

void wo_replay_input_free(WoReplayInput *self)
{
  wo_interner_clear(&self->pools);
  wo_vector_clear(&self->arenas);
  wo_vector_clear(&self->start_allocations);
  wo_vector_clear(&self->start_blocks);
  wo_vector_clear(&self->calls);
  wo_vector_clear(&self->changes);
  g_free(self);
}
