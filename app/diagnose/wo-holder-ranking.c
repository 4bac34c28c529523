#include "diagnose/wo-holder-ranking.h"

#include "base/wo-sort.h"
#include "diagnose/wo-leak-holders.h"
#include "model/wo-snapshot.h"

#include <math.h>

/* A holder with less than one part in so many of the memory is hardly worth a change. */
#define SMALL_DIVISOR 20
#define EMPTIED_DIVISOR 10
/* One step may well have two passes through a model, or two slices. */
#define MIN_PILE 3

static const WoHolderSearch *find_latest(const WoDevice *device, WoSearchReason reason)
{
  for (gsize i = device->searches.len; i-- > 0;) {
    if (device->searches.data[i].reason == reason)
      return &device->searches.data[i];
  }
  return NULL;
}

const WoHolderSearch *wo_holder_search_choose(const WoDevice *device, const WoLeakVector *leaks)
{
  if (device->searches.len == 0)
    return NULL;
  const WoHolderSearch *latest = wo_vector_last(&device->searches);
  const WoHolderSearch *at_oom = find_latest(device, WO_SEARCH_AT_OOM);
  if (at_oom != NULL && wo_holder_search_is_at_fatal_oom(at_oom, device))
    return at_oom;
  if (latest->reason == WO_SEARCH_ON_REQUEST)
    return latest;
  if (leaks->len > 0 && leaks->data[0].search != NULL)
    return leaks->data[0].search;
  if (at_oom != NULL && !wo_device_ends_in_oom(device))
    return at_oom;
  /* A job that has returned from main() has let go of nearly everything. */
  gboolean is_emptied = latest->reason == WO_SEARCH_AT_END && device->searches.len > 1 &&
                        latest->total_bytes < latest[-1].total_bytes / EMPTIED_DIVISOR;
  return is_emptied ? latest - 1 : latest;
}

/* Shares each leak's growth out by what the holders have of it. */
static void add_growth(WoHolderRanking *self, const WoDevice *device, const WoLeak *leak)
{
  g_autofree gint64 *held = g_new0(gint64, self->holders.len + 1);
  gint64 total = 0;
  for (gsize i = 0; i < self->holders.len; i++) {
    gint64 bytes = wo_leak_sum_held(leak, self->holders.data[i].holder, device);
    /* A loop's variable has only the latest. */
    held[i] =
        bytes > leak->bytes_per_step || self->holders.data[i].holder == leak->holder ? bytes : 0;
    total += held[i];
  }
  for (gsize i = 0; total > 0 && i < self->holders.len; i++)
    self->holders.data[i].bytes_per_step +=
        llround((double)leak->bytes_per_step * (double)held[i] / (double)total);
}

/* A single pass makes about one block for each stack, module and shape. */
static gboolean is_from_several_passes(const WoHolder *holder, const WoDevice *device)
{
  g_auto(WoAddressTable) origins = {0};
  for (gsize i = 0; i < holder->allocations.len; i++) {
    WoExtent extent = wo_device_get_allocation(device, holder->allocations.data[i]);
    wo_address_table_put(&origins, (guint64)extent.stack << 32 | extent.context, 0);
  }
  return holder->allocations.len >= MIN_PILE * MAX(origins.count, 1);
}

/* As a loop's variables have the batch and the model's output. */
static gboolean is_steps_own(const WoHolder *holder, const WoFacts *facts)
{
  const WoDevice *device = facts->sites->device;
  gint64 bytes = 0;
  for (gsize i = 0; i < holder->allocations.len; i++) {
    guint32 allocation = holder->allocations.data[i];
    WoPhase phase = facts->phases[allocation];
    if (facts->roles[allocation] == WO_ROLE_INPUT || phase == WO_PHASE_FORWARD ||
        phase == WO_PHASE_BACKWARD)
      bytes += wo_device_get_allocation(device, allocation).size;
  }
  return 2 * bytes > holder->bytes;
}

static WoHolderRank rank_by_kind(const WoHolder *holder, const WoFacts *facts)
{
  if (holder->kind == WO_HOLDER_GARBAGE || holder->kind == WO_HOLDER_EXCEPTION ||
      wo_holder_is_ipythons(holder, facts->sites->device->symbols))
    return WO_HOLDER_RANK_MISTAKE;
  if (is_from_several_passes(holder, facts->sites->device))
    return holder->kind >= WO_HOLDER_GRAPH ? WO_HOLDER_RANK_MISTAKE : WO_HOLDER_RANK_KEPT;
  return holder->kind == WO_HOLDER_GRAPH || is_steps_own(holder, facts) ? WO_HOLDER_RANK_RIGHTFUL
                                                                        : WO_HOLDER_RANK_KEPT;
}

static WoHolderRank find_rank(const WoRankedHolder *entry, const WoHolderSearch *search,
                              const WoFacts *facts)
{
  const WoHolder *holder = entry->holder;
  gboolean is_small = holder->bytes < search->total_bytes / SMALL_DIVISOR;
  if (holder->kind == WO_HOLDER_OTHER)
    return WO_HOLDER_RANK_OTHERS;
  if (entry->bytes_per_step > 0)
    return is_small && search->reason == WO_SEARCH_AT_OOM ? WO_HOLDER_RANK_GROWING_BUT_SMALL
                                                          : WO_HOLDER_RANK_GROWING;
  if (is_small)
    return WO_HOLDER_RANK_SMALL;
  if (!wo_holder_can_let_go(holder) || wo_holder_is_left_over(holder, search))
    return WO_HOLDER_RANK_RIGHTFUL;
  return rank_by_kind(holder, facts);
}

/* The one that made its largest block, or 0. */
static guint32 find_cell(const WoHolder *holder, const WoDevice *device)
{
  if (!wo_snapshot_is_of_notebook(device->snapshot) || holder->kind >= WO_HOLDER_STEP)
    return 0;
  WoExtent largest = {0};
  for (gsize i = 0; i < holder->allocations.len; i++) {
    WoExtent block = wo_device_get_allocation(device, holder->allocations.data[i]);
    largest = block.size > largest.size ? block : largest;
  }
  const WoNotebookCell *cell = wo_device_find_cell(device, largest.birth);
  return cell != NULL ? cell->number : 0;
}

static int compare_holders(gconstpointer a, gconstpointer b, gpointer unused)
{
  const WoRankedHolder *first = a;
  const WoRankedHolder *second = b;
  if (first->rank != second->rank)
    return WO_COMPARE(first->rank, second->rank);
  return WO_COMPARE(second->holder->bytes, first->holder->bytes);
}

void wo_holder_ranking_init(WoHolderRanking *self, const WoFacts *facts,
                            const WoHolderSearch *search, const WoLeakVector *leaks)
{
  *self = (WoHolderRanking){search};
  if (search == NULL)
    return;
  for (gsize i = 0; i < search->holders.len; i++)
    wo_vector_push(&self->holders, (WoRankedHolder){&search->holders.data[i]});
  for (gsize i = 0; i < leaks->len; i++)
    add_growth(self, facts->sites->device, &leaks->data[i]);
  for (gsize i = 0; i < self->holders.len; i++) {
    WoRankedHolder *entry = &self->holders.data[i];
    entry->rank = find_rank(entry, search, facts);
    entry->cell = find_cell(entry->holder, facts->sites->device);
  }
  g_qsort_with_data(self->holders.data, (int)self->holders.len, sizeof(WoRankedHolder),
                    compare_holders, NULL);
}

void wo_holder_ranking_clear(WoHolderRanking *self)
{
  wo_vector_clear(&self->holders);
}
