/* empty_cache() is no event. It shows only as releases, which a full device also causes. The first
 * kind is the job's doing and is replayed; the second is the allocator's, and is not. */
#include "predict/wo-script-private.h"

#include <string.h>

/* Under C++ stacks, the unwinder's frames come first. */
#define MAX_FRAMES_TO_CALLER 12
/* Memory outside PyTorch varies, so the device can be full a little below its usual limit. */
#define NEARLY_FULL 0.9

typedef struct {
  WoScribe *scribe;
  const WoEvent *events;
  guint32 first;
  guint32 end;
  const WoEvent *request; /* the `alloc` or `oom` that follows at once, or NULL */
  guint32 last_growth;    /* WO_NONE if it reserves nothing */
} Episode;

/* Consecutive releases. */
typedef struct {
  guint32 first;
  guint32 end;
} Run;

static int sign_of(const Episode *self, guint32 event)
{
  return wo_action_reserve_sign(self->events[event].action);
}

/* An immediate completion follows its request directly, and has the same stack. */
static gboolean is_late_completion(const WoDevice *device, guint32 event)
{
  const WoEvent *completion = &device->events.data[event];
  const WoExtent *allocation = &device->allocations.extents.data[device->event_allocations[event]];
  if (allocation->release == allocation->death)
    return FALSE;
  return event == 0 || allocation->release != event || completion[-1].stack != completion->stack;
}

gboolean wo_scribe_is_in_episode(const WoScribe *self, guint32 event)
{
  WoAction action = self->device->events.data[event].action;
  if (action == WO_ACTION_FREE_COMPLETED || action == WO_ACTION_FREE)
    return is_late_completion(self->device, event);
  return wo_action_reserve_sign(action) != 0;
}

static Run run_from(const Episode *self, guint32 first)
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

static gboolean has_stack_of_request(const Episode *self, Run run)
{
  for (guint32 event = run.first; event < run.end; event++) {
    if (self->events[event].stack != self->request->stack)
      return FALSE;
  }
  return self->scribe->device->has_stacks && self->request->stack != WO_STACK_NOT_CAPTURED;
}

/* With max_split_size_mb, a free block can be too large to take. Once its pages are unmapped, what
 * is left of it serves the request, and nothing grows. */
static gboolean trims_oversized_block(const Episode *self, Run run)
{
  return self->scribe->script->conf.settings.max_split_size > 0 && run.end == self->end &&
         self->events[run.first].action == WO_ACTION_SEGMENT_UNMAP &&
         has_stack_of_request(self, run);
}

static gboolean could_be_retry(const Episode *self, Run run)
{
  if (self->request == NULL)
    return FALSE;
  gboolean grows_after = self->last_growth != WO_NONE && self->last_growth > run.first;
  return (grows_after || self->request->action == WO_ACTION_OOM ||
          trims_oversized_block(self, run)) &&
         !names_empty_cache(self->scribe->device->symbols, self->events[run.first].stack);
}

/* The request's own stack is not enough: cuDNN's autotuner empties the cache on the same line. */
static gboolean is_retry(const Episode *self, Run run)
{
  if (!could_be_retry(self, run))
    return FALSE;
  if (self->request->action == WO_ACTION_OOM)
    return TRUE;

  const WoDevice *device = self->scribe->device;
  gint64 capacity = self->scribe->capacity;
  gint64 growth = self->request->size;
  if (self->last_growth != WO_NONE)
    growth = MAX(growth, self->events[self->last_growth].size);
  gint64 wanted = wo_series_at(&device->reserved, run.first) + growth;
  if (!has_stack_of_request(self, run))
    return wanted > capacity;
  gint64 most = capacity < WO_UNLIMITED ? capacity : device->figures.peak_reserved;
  return (double)wanted > NEARLY_FULL * (double)most;
}

static const WoContext *context_of(const Episode *self, const WoEvent *event)
{
  return wo_symbols_context(self->scribe->device->symbols, event->context);
}

static gboolean is_oversized(const Episode *self, const WoEvent *event)
{
  gint64 max_split_size = self->scribe->script->conf.settings.max_split_size;
  return max_split_size > 0 && event->action == WO_ACTION_SEGMENT_FREE &&
         event->size >= max_split_size && self->request->size > WO_SMALL_REQUEST_LIMIT &&
         context_of(self, event)->stream == context_of(self, self->request)->stream &&
         wo_pool_equal(context_of(self, event)->pool, context_of(self, self->request)->pool);
}

static gboolean would_have_served(const Episode *self, const WoEvent *release)
{
  const WoAllocConf *conf = &self->scribe->script->conf;
  gint64 size = wo_settings_round(&conf->settings, self->request->size);
  return size >= conf->settings.max_split_size && release->size >= size &&
         release->size - size < wo_alloc_conf_max_non_split_rounding(conf);
}

/* Whether the run begins with the release of oversized blocks that comes before synchronizing,
 * rather than with blocks that only synchronizing, from event `completions` on, has freed. */
static gboolean precedes_synchronizing(const Episode *self, Run run, guint32 completions)
{
  const WoEvent *first = &self->events[run.first];
  gboolean was_just_freed = FALSE;
  for (guint32 event = completions; event < run.first; event++)
    was_just_freed |= self->events[event].address - first->address < (guint64)first->size;
  if (!was_just_freed)
    return is_oversized(self, first);

  for (guint32 event = run.first; event < run.end; event++) {
    if (!is_oversized(self, &self->events[event]) || would_have_served(self, &self->events[event]))
      return FALSE;
  }
  return TRUE;
}

/* The first event of the request's own handling: from there on, frees complete because the
 * allocator synchronized after it had searched its cache in vain. */
static guint32 find_handling(const Episode *self)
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
static void add_change(const Episode *self, guint32 event)
{
  WoScript *script = self->scribe->script;
  WoSegmentChange change = {self->events[event].address,
                            sign_of(self, event) * self->events[event].size};
  guint32 call = (guint32)script->calls.len;
  wo_vector_push(&script->changes, (WoRecordedChange){change, event, call});
}

/* A private pool's memory is released only once its owner is gone, or to make room for a request
 * in the `active` pool. Returns whether the default pool releases anything. */
static gboolean retire_pools(const Episode *self, guint32 first, guint32 end, WoPool active)
{
  WoScribe *scribe = self->scribe;
  gboolean has_default_pool = FALSE;
  for (guint32 event = first; event < end; event++) {
    if (sign_of(self, event) >= 0)
      continue;
    const WoContext *context = context_of(self, &self->events[event]);
    has_default_pool |= !wo_pool_is_private(context->pool);
    if (!wo_pool_is_private(context->pool) || wo_pool_equal(context->pool, active))
      continue;
    guint32 pool = wo_scribe_pool(scribe, context->pool);
    wo_scribe_arena(scribe, context->stream, context->pool, FALSE);
    wo_vector_push(&scribe->script->calls, (WoCall){0, first, pool, 0, WO_CALL_RETIRE_POOL});
  }
  return has_default_pool;
}

static void add_empty_cache(const Episode *self, Run run)
{
  WoScribe *scribe = self->scribe;
  WoScript *script = scribe->script;
  /* A MemPool that is deleted releases its own memory and no other. */
  gboolean is_whole = retire_pools(self, run.first, run.end, (WoPool){0}) ||
                      names_empty_cache(scribe->device->symbols, self->events[run.first].stack);
  for (guint32 event = run.first; event < run.end; event++)
    add_change(self, event);
  WoCallKind kind = is_whole ? WO_CALL_EMPTY_CACHE : WO_CALL_RELEASE_POOLS;
  wo_vector_push(&script->calls, (WoCall){0, run.end - 1, 0, 0, kind});

  script->n_empty_caches += is_whole;
  script->n_guessed_empty_caches +=
      is_whole && scribe->capacity == WO_UNLIMITED && could_be_retry(self, run);
}

static void add_before_request(const Episode *self, guint32 end)
{
  for (guint32 event = self->first; event < end; event++) {
    if (sign_of(self, event) == 0) {
      wo_scribe_add_free(self->scribe, event);
    } else if (sign_of(self, event) > 0) {
      add_change(self, event);
    } else {
      Run run = run_from(self, event);
      add_empty_cache(self, run);
      event = run.end - 1;
    }
  }
}

static void add_handling(const Episode *self, guint32 first)
{
  if (self->request == NULL)
    return;
  WoPool pool = context_of(self, self->request)->pool;
  if (retire_pools(self, first, self->end, pool) && wo_pool_is_private(pool))
    wo_vector_push(&self->scribe->mem_pools, wo_scribe_pool(self->scribe, pool));

  gboolean releases = FALSE;
  for (guint32 event = first; event < self->end; event++) {
    releases |= sign_of(self, event) < 0;
    if (sign_of(self, event) == 0)
      wo_vector_push(&self->scribe->deferred, event);
    else
      add_change(self, event);
  }
  self->scribe->script->n_retries += releases;
}

guint32 wo_scribe_add_episode(WoScribe *self, guint32 first)
{
  const WoEventVector *events = &self->device->events;
  Episode episode = {self, events->data, first, first, NULL, WO_NONE};
  for (; episode.end < events->len && wo_scribe_is_in_episode(self, episode.end); episode.end++) {
    if (sign_of(&episode, episode.end) > 0)
      episode.last_growth = episode.end;
  }
  const WoEvent *next = episode.end < events->len ? &events->data[episode.end] : NULL;
  if (next != NULL && (next->action == WO_ACTION_ALLOC || wo_event_is_failed_request(next)))
    episode.request = next;

  guint32 handling = find_handling(&episode);
  add_before_request(&episode, handling);
  add_handling(&episode, handling);
  return episode.end;
}
