#include "diagnose/wo-leak-holders.h"

#include "base/wo-sort.h"

/* A container that has changed hands has about as many tensors in each item as before. */
#define MAX_ITEM_RATIO 1.5

gboolean wo_holder_search_is_at_fatal_oom(const WoHolderSearch *search, const WoDevice *device)
{
  return search->reason == WO_SEARCH_AT_OOM && wo_device_ends_in_oom(device) &&
         search->moment > device->ooms.data[device->n_survived_ooms];
}

gint64 wo_leak_sum_held(const WoLeak *leak, const WoHolder *holder, const WoDevice *device)
{
  const WoIndexVector *held = &holder->allocations;
  gint64 bytes = 0;
  gsize at = 0;
  for (gsize i = 0; i < leak->allocations.len && at < held->len; i++) {
    guint32 allocation = leak->allocations.data[i];
    while (at < held->len && held->data[at] < allocation)
      at++;
    if (at < held->len && held->data[at] == allocation)
      bytes += wo_device_get_allocation(device, allocation).size;
  }
  return bytes;
}

/* The one with most of what the search saw of the leak. A single block may be a step's own. */
static const WoHolder *find_holder_in(const WoHolderSearch *search, const WoLeak *leak,
                                      const WoDevice *device)
{
  const WoHolder *best = NULL;
  gint64 most = 0;
  for (gsize i = 0; i < search->holders.len; i++) {
    gint64 bytes = wo_leak_sum_held(leak, &search->holders.data[i], device);
    if (bytes > most) {
      most = bytes;
      best = &search->holders.data[i];
    }
  }
  if (best == NULL || best->kind == WO_HOLDER_OTHER || wo_holder_is_left_over(best, search))
    return NULL;
  return most > leak->bytes_per_step || 2 * most > leak->bytes ? best : NULL;
}

/* An exception keeps the locals of the frames that it has ended, but the locals are what grew. */
static gboolean has_unwound(const WoLeak *leak, const WoHolder *later, const WoDevice *device)
{
  if (leak->holder == NULL)
    return FALSE;
  return later->scope == WO_SCOPE_HANDLED || wo_holder_search_is_at_fatal_oom(leak->search, device);
}

static void name_holder(WoLeak *leak, const WoDevice *device)
{
  for (gsize i = 0; i < device->searches.len; i++) {
    const WoHolderSearch *search = &device->searches.data[i];
    const WoHolder *holder = find_holder_in(search, leak, device);
    /* A search that cannot read graphs, or stops early, finds no object for their tensors. */
    gboolean is_blind = search->is_partial || search->lacks_graphs;
    if (holder == NULL || (holder->kind >= WO_HOLDER_STEP && (leak->holder != NULL || is_blind)))
      continue;
    if (search->reason != WO_SEARCH_AT_OOM && has_unwound(leak, holder, device))
      continue;
    leak->holder = holder;
    leak->search = search;
  }
}

/* Exemptions */

static gboolean fits_within_bound(const WoLeak *leak, gint64 headroom)
{
  const WoHolder *holder = leak->holder;
  if (holder->max_length == 0 || holder->length == 0)
    return FALSE;
  double when_full = (double)holder->bytes / (double)holder->length * (double)holder->max_length;
  return headroom < 0 || when_full - (double)MAX(holder->bytes, leak->bytes) <= (double)headroom;
}

static gboolean is_in_function(const WoSymbols *symbols, WoStackId id, const WoHolder *local)
{
  WoStack stack = wo_symbols_stack(symbols, id);
  for (guint32 i = 0; i < stack.depth; i++) {
    const WoFrame *frame = wo_symbols_frame(symbols, stack.frames[i]);
    if (frame->name == local->function && frame->filename == local->file)
      return TRUE;
  }
  return FALSE;
}

/* Whether the leak grew with nothing else going on, and without an optimizer's step. */
static gboolean grew_in_one_call(const WoLeak *leak, const WoDevice *device, const WoHolder *local)
{
  const WoTimeline *extents = &device->allocations;
  guint32 first = leak->allocations.data[0];
  guint32 last = *wo_vector_last(&leak->allocations);
  for (gsize i = 0; i < device->step_marks.len; i++) {
    WoMoment moment = device->step_marks.data[i].moment;
    if (wo_timeline_get(extents, first).birth <= moment &&
        moment < wo_timeline_get(extents, last).birth)
      return FALSE;
  }
  g_autofree guint8 *is_inside = g_new0(guint8, wo_interner_count(&device->symbols->stacks));
  for (guint32 i = first; i <= last; i++) {
    WoStackId stack = wo_timeline_get(extents, i).stack;
    if (!is_inside[stack] && !is_in_function(device->symbols, stack, local))
      return FALSE;
    is_inside[stack] = TRUE;
  }
  return TRUE;
}

static gboolean has_like_items(const WoHolder *one, const WoHolder *other)
{
  double first = (double)one->count / (double)MAX(one->length, 1);
  double second = (double)other->count / (double)MAX(other->length, 1);
  return MAX(first, second) <= MAX_ITEM_RATIO * MIN(first, second);
}

/* A library's caller gets a result in whatever form, and may drop it unseen. */
static gboolean has_handed_over(const WoLeak *leak, const WoDevice *device, const WoHolder *local)
{
  const WoSymbols *symbols = device->symbols;
  gboolean is_elsewhere = leak->holder->scope != WO_SCOPE_LOCAL ||
                          leak->holder->function != local->function ||
                          leak->holder->file != local->file;
  if (wo_frame_classify(wo_symbols_text(symbols, local->file), "", NULL) != WO_FRAME_LIBRARY)
    return is_elsewhere && has_like_items(local, leak->holder);
  WoExtent latest = wo_device_get_allocation(device, *wo_vector_last(&leak->allocations));
  return is_elsewhere || latest.release != WO_NEVER;
}

static gboolean was_returned(const WoLeak *leak, const WoDevice *device)
{
  for (const WoHolderSearch *search = device->searches.data; search <= leak->search; search++) {
    const WoHolder *local = find_holder_in(search, leak, device);
    if (local != NULL && local->scope == WO_SCOPE_LOCAL && local->kind != WO_HOLDER_GRAPH &&
        has_handed_over(leak, device, local) && grew_in_one_call(leak, device, local))
      return TRUE;
  }
  return FALSE;
}

static gboolean was_there_at_oom(const WoLeak *leak, const WoDevice *device)
{
  WoExtent first = wo_device_get_allocation(device, leak->allocations.data[0]);
  gsize n_before = wo_count_at_most(device->ooms.data, device->ooms.len, first.birth);
  return n_before < device->ooms.len && device->ooms.data[n_before] < first.release;
}

static const char *find_exemption(const WoLeak *leak, const WoDevice *device, gint64 headroom)
{
  if (leak->holder == NULL || was_there_at_oom(leak, device))
    return NULL;
  if (fits_within_bound(leak, headroom))
    return "bounded_holder";
  return was_returned(leak, device) ? "returned_to_caller" : NULL;
}

void wo_leaks_consult_holders(WoLeakVector *leaks, WoLeakExemptionVector *exemptions,
                              const WoDevice *device, gint64 headroom)
{
  gsize n_kept = 0;
  for (gsize i = 0; i < leaks->len; i++) {
    WoLeak *leak = &leaks->data[i];
    name_holder(leak, device);
    const char *exemption = find_exemption(leak, device, headroom);
    if (exemption == NULL) {
      leaks->data[n_kept++] = *leak;
      continue;
    }
    wo_vector_push(exemptions, (WoLeakExemption){leak->site, exemption});
    wo_vector_clear(&leak->allocations);
  }
  leaks->len = n_kept;
}
