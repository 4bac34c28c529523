#include "diagnose/wo-holder-ranking.h"

#include "base/wo-sort.h"
#include "diagnose/wo-leak-holders.h"

#include <math.h>

/* A holder with less than one part in so many of the memory is hardly worth a change. */
#define SMALL_DIVISOR 20

typedef enum {
  RANK_GROWING,
  RANK_KEPT_BY_MISTAKE,
  RANK_KEPT,
  RANK_GROWING_BUT_SMALL,
  RANK_RIGHTFUL,
  RANK_SMALL,
  RANK_OTHERS,
} Rank;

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
  if (at_oom != NULL && wo_device_ends_in_oom(device) &&
      at_oom->moment > device->ooms.data[device->n_survived_ooms])
    return at_oom;
  if (latest->reason == WO_SEARCH_ON_REQUEST)
    return latest;
  if (leaks->len > 0 && leaks->data[0].search != NULL)
    return leaks->data[0].search;
  if (at_oom != NULL && !wo_device_ends_in_oom(device))
    return at_oom;
  /* A job that has returned from main() has let go of nearly everything. */
  gboolean is_emptied = latest->reason == WO_SEARCH_AT_END && device->searches.len > 1 &&
                        2 * latest->total_bytes < latest[-1].total_bytes;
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
    held[i] = bytes > leak->bytes_per_step || self->holders.data[i].holder == leak->holder ? bytes : 0;
    total += held[i];
  }
  for (gsize i = 0; total > 0 && i < self->holders.len; i++)
    self->holders.data[i].bytes_per_step +=
        llround((double)leak->bytes_per_step * (double)held[i] / (double)total);
}

static Rank rank_of(const WoRankedHolder *entry, const WoHolderSearch *search)
{
  const WoHolder *holder = entry->holder;
  gboolean is_small = holder->bytes < search->total_bytes / SMALL_DIVISOR;
  if (holder->kind == WO_HOLDER_OTHER)
    return RANK_OTHERS;
  if (entry->bytes_per_step > 0)
    return is_small && search->reason == WO_SEARCH_AT_OOM ? RANK_GROWING_BUT_SMALL : RANK_GROWING;
  if (is_small)
    return RANK_SMALL;
  if (!wo_holder_can_let_go(holder) || wo_holder_is_left_over(holder, search))
    return RANK_RIGHTFUL;
  return holder->kind >= WO_HOLDER_GRAPH ? RANK_KEPT_BY_MISTAKE : RANK_KEPT;
}

static int compare_holders(gconstpointer a, gconstpointer b, gpointer search)
{
  const WoRankedHolder *first = a;
  const WoRankedHolder *second = b;
  int order = WO_COMPARE(rank_of(first, search), rank_of(second, search));
  return order != 0 ? order : WO_COMPARE(second->holder->bytes, first->holder->bytes);
}

void wo_holder_ranking_init(WoHolderRanking *self, const WoDevice *device,
                            const WoHolderSearch *search, const WoLeakVector *leaks)
{
  *self = (WoHolderRanking){search};
  if (search == NULL)
    return;
  for (gsize i = 0; i < search->holders.len; i++)
    wo_vector_push(&self->holders, (WoRankedHolder){&search->holders.data[i]});
  for (gsize i = 0; i < leaks->len; i++)
    add_growth(self, device, &leaks->data[i]);
  for (gsize i = 0; i < self->holders.len; i++) {
    WoRankedHolder *entry = &self->holders.data[i];
    entry->is_suspect =
        wo_holder_can_let_go(entry->holder) && rank_of(entry, search) < RANK_RIGHTFUL;
  }
  g_qsort_with_data(self->holders.data, (int)self->holders.len, sizeof(WoRankedHolder),
                    compare_holders, (gpointer)search);
}

void wo_holder_ranking_clear(WoHolderRanking *self)
{
  wo_vector_clear(&self->holders);
}
