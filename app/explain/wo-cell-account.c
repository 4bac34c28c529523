#include "explain/wo-cell-account.h"

#include "base/wo-sort.h"
#include "explain/wo-sentences.h"
#include "model/wo-snapshot.h"

#include <glib/gi18n.h>

static const WoNotebookCell *get_cell(const WoDevice *device)
{
  return wo_vector_last(&device->snapshot->cells);
}

static WoMoment find_start(const WoDevice *device)
{
  return wo_device_moment_at(device, get_cell(device)->time_us);
}

gboolean wo_cell_has_used(const WoDevice *device)
{
  return find_start(device) < wo_device_last_moment(device);
}

static WoGroups *group_new_blocks(const WoAnalysis *analysis, WoMoment start, WoMoment moment)
{
  const WoDevice *device = analysis->device;
  g_auto(WoIndexVector) alive = {0};
  g_auto(WoIndexVector) made = {0};
  wo_timeline_list_alive(&device->allocations, moment, moment, &alive);
  for (gsize i = 0; i < alive.len; i++) {
    WoExtent block = wo_device_get_allocation(device, alive.data[i]);
    if (block.birth > start && block.release > moment)
      wo_vector_push(&made, alive.data[i]);
  }
  return wo_query_sites_of(analysis->facts.sites, &made);
}

static gint64 sum_new_blocks(const WoHolder *holder, const WoDevice *device, WoMoment start)
{
  gint64 bytes = 0;
  for (gsize i = 0; i < holder->allocations.len; i++) {
    WoExtent block = wo_device_get_allocation(device, holder->allocations.data[i]);
    bytes += block.birth > start && block.release == WO_NEVER ? block.size : 0;
  }
  return bytes;
}

static int compare_largest_first(gconstpointer a, gconstpointer b, gpointer unused)
{
  return WO_COMPARE(((const WoRow *)b)->bytes, ((const WoRow *)a)->bytes);
}

static void list_holders(WoCellAccount *self, const WoDevice *device)
{
  if (device->searches.len == 0)
    return;
  const WoHolderSearch *search = wo_vector_last(&device->searches);
  for (gsize i = 0; search->reason == WO_SEARCH_ON_REQUEST && i < search->holders.len; i++) {
    const WoHolder *holder = &search->holders.data[i];
    gint64 bytes = sum_new_blocks(holder, device, self->start);
    if (bytes > 0)
      wo_vector_push(&self->holders, (WoRow){wo_holder_describe(holder, device->symbols),
                                             wo_format_bytes(bytes), .bytes = bytes});
  }
  g_qsort_with_data(self->holders.data, (int)self->holders.len, sizeof(WoRow),
                    compare_largest_first, NULL);
}

static char *make_headline(const WoDevice *device, WoMoment start, gint64 peak)
{
  WoLabel number = wo_format_count(get_cell(device)->number);
  gint64 before = wo_series_at(&device->allocated, start);
  gint64 after = wo_series_at(&device->allocated, wo_device_last_moment(device));
  return g_strdup_printf(_("Cell %s peaked at %s (%s) and ended at %s (%s)"), number.text,
                         wo_format_bytes(peak).text, wo_format_change(peak - before).text,
                         wo_format_bytes(after).text, wo_format_change(after - before).text);
}

WoCellAccount *wo_cell_account_new(const WoAnalysis *analysis)
{
  const WoDevice *device = analysis->device;
  WoCellAccount *self = g_new0(WoCellAccount, 1);
  self->start = find_start(device);
  WoMoment end = wo_device_last_moment(device);
  WoExtremes extremes = wo_series_extremes(&device->allocated, self->start, end);
  self->headline = make_headline(device, self->start, extremes.high);
  self->at_peak = group_new_blocks(analysis, self->start, extremes.high_at);
  self->at_end = group_new_blocks(analysis, self->start, end);
  list_holders(self, device);
  return self;
}

void wo_cell_account_free(WoCellAccount *self)
{
  g_free(self->headline);
  wo_groups_free(self->at_peak);
  wo_groups_free(self->at_end);
  wo_rows_clear(&self->holders);
  g_free(self);
}
