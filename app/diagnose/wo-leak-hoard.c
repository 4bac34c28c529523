/* The leak that has no steps: `while True: keep.append(torch.empty(n))`. Such a loop is the same as
 * one that loads a data set, until it fills the device and ends the job. */
#include "diagnose/wo-leak-evidence.h"
#include "infer/wo-stack-phase.h"
#include "infer/wo-weights.h"

#define MIN_TURNS 3
/* Of the memory in use. A loop that holds less only came last. */
#define MIN_SHARE 0.5

/* A constructor or a comprehension makes as many tensors as it was asked for. */
static gboolean is_bounded(const WoSites *sites, WoStackId id)
{
  static const char *const functions[] = {"__init__", "<listcomp>", "<dictcomp>", "<genexpr>",
                                          NULL};
  const WoSymbols *symbols = sites->device->symbols;
  WoStack stack = wo_symbols_stack(symbols, id);
  for (guint32 i = 0; i < stack.depth; i++) {
    const WoFrame *frame = wo_symbols_frame(symbols, stack.frames[i]);
    if (g_strv_contains(functions, wo_symbols_text(symbols, frame->name)))
      return TRUE;
  }
  return FALSE;
}

static gboolean is_hoarded(const WoSites *sites, const WoExtent *extent, guint32 oom)
{
  return extent->release > oom && extent->stack > WO_STACK_EMPTY &&
         sites->stack_phases[extent->stack] == 0;
}

/* The allocations with the failed request's stack, in the last stretch that keeps all it makes. */
static void find_turns(const WoSites *sites, guint32 oom, WoIndexVector *turns)
{
  const WoExtentVector *extents = &sites->device->allocations.extents;
  guint32 end = sites->device->n_before_clean_up;
  guint32 first = end;
  while (first > 0 && is_hoarded(sites, &extents->data[first - 1], oom))
    first--;
  for (guint32 i = first; i < end; i++) {
    if (extents->data[i].stack == sites->device->events.data[oom].stack)
      wo_vector_push(turns, i);
  }
}

/* Leaves `hoard` with one leak for each site that allocates from the first turn on. Returns their
 * bytes. */
static gint64 collect_sites(const WoSites *sites, guint32 first, WoLeakVector *hoard)
{
  const WoExtentVector *extents = &sites->device->allocations.extents;
  g_autofree guint32 *positions = g_new0(guint32, sites->sites.len);
  gint64 bytes = 0;
  for (guint32 i = first; i < sites->device->n_before_clean_up; i++) {
    WoSiteId site = sites->of_allocation[i];
    if (positions[site] == 0) {
      wo_vector_push(hoard, (WoLeak){.site = site, .steps_until_oom = -1});
      positions[site] = (guint32)hoard->len;
    }
    g_assert(hoard->data != NULL);
    WoLeak *leak = &hoard->data[positions[site] - 1];
    wo_vector_push(&leak->allocations, i);
    leak->bytes += extents->data[i].size;
    bytes += extents->data[i].size;
  }
  return bytes;
}

static void measure_rate(WoLeak *leak, const WoExtent *extents, guint32 n_turns)
{
  gint64 footprint = 0;
  for (gsize i = 0; i < leak->allocations.len; i++)
    footprint += extents[leak->allocations.data[i]].footprint;
  leak->n_steps = n_turns;
  leak->bytes_per_step = MAX(leak->bytes / n_turns, 1);
  leak->footprint_per_step = MAX(footprint / n_turns, leak->bytes_per_step);
}

void wo_survey_find_hoard(const WoSites *sites, const guint8 *is_reported, WoLeakVector *leaks)
{
  const WoDevice *device = sites->device;
  const WoExtentVector *extents = &device->allocations.extents;
  if (!wo_device_ends_in_oom(device))
    return;

  guint32 oom = *wo_vector_last(&device->ooms);
  g_auto(WoIndexVector) turns = {0};
  find_turns(sites, oom, &turns);
  if (turns.len < MIN_TURNS || is_bounded(sites, device->events.data[oom].stack) ||
      wo_weights_have_these_sizes(extents->data, &turns))
    return;

  WoLeakVector hoard = {0};
  gint64 bytes = collect_sites(sites, turns.data[0], &hoard);
  gboolean fills_device =
      (double)bytes >= MIN_SHARE * (double)wo_series_at(&device->allocations.total, oom);
  for (gsize i = 0; fills_device && i < hoard.len; i++) {
    WoLeak *leak = &hoard.data[i];
    if (is_reported[leak->site] || leak->allocations.len < turns.len)
      continue;
    leak->moment = extents->data[device->n_before_clean_up - 1].birth;
    measure_rate(leak, extents->data, (guint32)turns.len);
    wo_vector_push(leaks, *leak);
    leak->allocations = (WoIndexVector){0};
  }
  wo_leaks_clear(&hoard);
}
