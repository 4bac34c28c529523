#include "diagnose/wo-diagnosis.h"

#include "base/wo-address-table.h"
#include "base/wo-sort.h"
#include "model/wo-state.h"

/* A segment with this share free counts as pinned, however idle the others are. */
#define SURELY_PINNED_SHARE 0.5
#define MAX_SMALL_REQUEST WO_MIB
#define SMALL_SEGMENT (2 * WO_MIB)

static const WoSite *find_asker(const WoSubject *request)
{
  const WoSite *site = wo_sites_get(request->facts->sites, request->site);
  return site->kind == WO_SITE_LINE || site->kind == WO_SITE_FORWARD_LINE ? site : NULL;
}

static int compare_stranded(gconstpointer a, gconstpointer b, gpointer unused)
{
  return WO_COMPARE(((const WoStranded *)b)->bytes, ((const WoStranded *)a)->bytes);
}

static void measure_cache(WoDiagnosis *self, const WoState *state, const WoContext *request)
{
  g_auto(WoAddressTable) positions = {0};
  for (gsize i = 0; i < state->segments.len; i++) {
    const WoStateSegment *segment = &state->segments.data[i];
    if (segment->free == 0 || !wo_pool_equal(segment->pool, request->pool))
      continue;
    if (segment->stream == request->stream) {
      self->largest_free = MAX(self->largest_free, segment->largest_free);
      continue;
    }
    if (wo_address_table_get(&positions, segment->stream) == WO_NONE) {
      wo_address_table_put(&positions, segment->stream, (guint32)self->stranded.len);
      wo_vector_push(&self->stranded, (WoStranded){segment->stream});
    }
    g_assert(self->stranded.data != NULL);
    self->stranded.data[wo_address_table_get(&positions, segment->stream)].bytes += segment->free;
  }
  g_qsort_with_data(self->stranded.data, (int)self->stranded.len, sizeof(WoStranded),
                    compare_stranded, NULL);
}

/* Between the completed frees and the OOM, the allocator may give segments back. */
static gboolean follows_completed_free(const WoDevice *device, guint32 event)
{
  while (event-- > 0) {
    WoAction action = wo_device_get_event(device, event).action;
    if (action != WO_ACTION_SEGMENT_FREE && action != WO_ACTION_SEGMENT_UNMAP)
      return action == WO_ACTION_FREE_COMPLETED;
  }
  return FALSE;
}

static WoPieceFault find_piece_fault(const WoDiagnosis *self, const WoDevice *device)
{
  gint64 max_split_size = device->settings->max_split_size;
  if (self->largest_free < self->oom->request)
    return WO_PIECE_TOO_SMALL;
  if (self->oom->request <= MAX_SMALL_REQUEST && self->largest_free > SMALL_SEGMENT)
    return WO_PIECE_FOR_LARGE_ONLY;
  if (max_split_size > 0 && self->largest_free >= max_split_size)
    return WO_PIECE_UNSPLITTABLE;
  gboolean is_late =
      self->oom->request > MAX_SMALL_REQUEST && follows_completed_free(device, self->oom->event);
  return is_late ? WO_PIECE_FREED_LATE : WO_PIECE_UNEXPLAINED;
}

/* A segment counts as pinned when it is at least as idle as the segments of its kind together. */
static gboolean is_pinned(const WoDiagnosis *self, const WoStateSegment *segment)
{
  const WoOom *oom = self->oom;
  gboolean wants_private = self->cause->kind == WO_CAUSE_PRIVATE_POOL;
  if (segment->free == 0 || wo_pool_is_private(segment->pool) != wants_private)
    return FALSE;
  double idle_share =
      (double)(wants_private ? oom->pool_free : oom->cached) / (double)MAX(oom->reserved, 1);
  return (double)segment->free / (double)segment->size >= MIN(idle_share, SURELY_PINNED_SHARE);
}

static void find_pins(WoDiagnosis *self, const WoState *state)
{
  g_autofree WoSortItem *order = wo_new_large(WoSortItem, state->segments.len);
  gsize count = 0;
  for (guint32 i = 0; i < state->segments.len; i++) {
    const WoStateSegment *segment = &state->segments.data[i];
    if (segment->n_blocks > 0 && is_pinned(self, segment))
      order[count++] = (WoSortItem){(guint64)(state->totals.free - segment->free), i};
  }
  wo_sort_items(order, count);

  for (gsize i = 0; i < count; i++) {
    const WoStateSegment *segment = &state->segments.data[order[i].index];
    self->pinned_free += segment->free;
    for (gsize block = 0; block < segment->n_blocks; block++)
      wo_vector_push(&self->pins, state->blocks.data[segment->first_block + block]);
  }
}

WoDiagnosis *wo_diagnosis_new(const WoAnalysis *analysis, guint32 index)
{
  const WoDevice *device = analysis->device;
  WoDiagnosis *self = g_new0(WoDiagnosis, 1);
  self->oom = &analysis->ooms.data[index];
  self->cause = &analysis->causes[index];
  self->moment = self->oom->event + 1;

  WoEvent event = wo_device_get_event(device, self->oom->event);
  self->request = wo_facts_of_event(&analysis->facts, self->oom->event);
  self->asker = find_asker(&self->request);
  self->blame = wo_query_sites_at(analysis->facts.sites, self->moment);
  self->modules = wo_query_modules_at(&analysis->facts, self->moment);
  self->roles = wo_query_roles_at(&analysis->facts, self->moment);
  g_autoptr(WoState) state = wo_state_new(device, self->moment);
  measure_cache(self, state, wo_symbols_context(device->symbols, event.context));
  self->piece_fault = find_piece_fault(self, device);
  if (self->cause->kind == WO_CAUSE_FRAGMENTATION || self->cause->kind == WO_CAUSE_PRIVATE_POOL)
    find_pins(self, state);
  self->pin_blame = wo_query_sites_of(analysis->facts.sites, &self->pins);
  return self;
}

void wo_diagnosis_free(WoDiagnosis *self)
{
  wo_groups_free(self->blame);
  g_clear_pointer(&self->modules, wo_groups_free);
  wo_vector_clear(&self->pins);
  wo_groups_free(self->pin_blame);
  wo_vector_clear(&self->stranded);
  g_free(self);
}
