/* The way of a request: rounding, best fit, a new segment, release and retry, splitting. */
#include "predict/wo-allocator-private.h"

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

static gint64 size_with_growth(const WoSpan *span)
{
  return span->size + (wo_span_is(span->next, WO_SPAN_UNMAPPED) ? span->next->size : 0);
}

/* A span that can grow counts as that much larger, but PyTorch looks only as far as the first
 * span that is no better than the one before it. */
static WoSpan *prefer_enclosed(WoSpanSet *set, WoSpan *best)
{
  while (wo_span_is(best->next, WO_SPAN_UNMAPPED)) {
    WoSpan *next = wo_span_set_after(set, best);
    if (next == NULL || size_with_growth(next) >= size_with_growth(best))
      break;
    best = next;
  }
  return best;
}

static gboolean is_too_large(const WoAllocator *self, const WoSpan *span, gint64 size)
{
  if (size < self->max_split_size)
    return span->size >= self->max_split_size;
  return span->size - size >= wo_alloc_conf_max_non_split_rounding(&self->conf);
}

static WoSpan *take_best_fit(WoAllocator *self, guint32 arena, gint64 size)
{
  WoSpanSet *set = &self->arenas[arena].free;
  WoSpan *best = wo_span_set_first_from(set, size);
  if (best == NULL)
    return NULL;
  best = prefer_enclosed(set, best);
  if (is_too_large(self, best, size))
    return NULL;
  wo_allocator_unfile(self, best);
  return best;
}

static gint64 segment_size_for(const WoAllocator *self, gint64 size)
{
  if (size <= WO_SMALL_REQUEST_LIMIT)
    return WO_SMALL_SEGMENT_SIZE;
  if (size < OWN_SEGMENT_SIZE)
    return wo_alloc_conf_large_segment_size(&self->conf);
  return wo_round_up(size, 2 * WO_MIB);
}

static WoSpan *take_from_driver(WoAllocator *self, guint32 arena, gint64 size)
{
  gboolean is_expandable = self->conf.settings.expandable_segments;
  gint64 segment_size = segment_size_for(self, size);
  if ((!is_expandable || self->driver.is_limit) && !wo_allocator_has_room(self, segment_size))
    return NULL;
  if (is_expandable)
    return wo_allocator_expand(self, arena, size);

  WoSpan segment = {
      .serial = self->ties_by_age ? ++self->last_serial : 0,
      .address = wo_allocator_choose_address(self, segment_size),
      .size = segment_size,
      .arena = arena,
  };
  wo_allocator_note_change(self, segment.address, segment_size);
  return wo_allocator_new_span(self, &segment);
}

/* PyTorch does not search its cache again, although synchronizing may have added to it. */
static WoSpan *release_and_retry(WoAllocator *self, guint32 arena, gint64 size)
{
  self->n_retries++;
  if (wo_allocator_release_oversized(self, arena, size)) {
    WoSpan *span = take_from_driver(self, arena, size);
    if (span != NULL)
      return span;
  }
  if (self->keys[arena].pool != 0 && !self->keys[arena].is_mem_pool)
    return NULL;
  wo_allocator_empty_cache(self);
  return take_from_driver(self, arena, size);
}

static gboolean should_split(const WoAllocator *self, const WoSpan *span, gint64 size)
{
  gint64 rest = span->size - size;
  if (size <= WO_SMALL_REQUEST_LIMIT || span->is_expandable)
    return rest >= WO_MIN_BLOCK_SIZE;
  return size < self->max_split_size && rest > WO_SMALL_REQUEST_LIMIT;
}

WoSpan *wo_allocator_allocate(WoAllocator *self, guint32 arena, gint64 requested)
{
  if (G_UNLIKELY(self->n_finished > 0))
    wo_allocator_complete_frees(self, self->n_finished);

  gint64 size = wo_settings_round(&self->conf.settings, requested);
  WoSpan *span = take_best_fit(self, arena, size);
  if (span == NULL)
    span = take_from_driver(self, arena, size);
  if (span == NULL)
    span = release_and_retry(self, arena, size);
  if (span == NULL)
    return NULL;

  if (should_split(self, span, size))
    wo_allocator_file(self, wo_allocator_cut(self, span, size));
  span->state = WO_SPAN_TAKEN;
  return span;
}

void wo_allocator_free(WoAllocator *self, WoSpan **block)
{
  if (*block != NULL)
    wo_allocator_merge(self, g_steal_pointer(block), WO_SPAN_FREE);
}

void wo_allocator_free_later(WoAllocator *self, WoSpan **block)
{
  wo_vector_push(&self->pending, block);
}
