#include "export/html/wo-report-bundles.h"

#include "base/wo-address-table.h"
#include "base/wo-sort.h"
#include "explain/wo-sentences.h"
#include "export/html/wo-packed-table.h"

#include <glib/gi18n.h>

/* About a stretch to a pixel. With steps, ranges, OOMs and peaks, a moment's place fits 16 bits. */
#define MAX_STRETCHES 1280
#define PLACE_BITS 16
#define PLACE_MASK 0xffff
/* In a loop most bundles repeat, and take a byte or two each. */
#define BUNDLES_PER_LISTED 2
#define BYTES_PER_LISTED 20
#define SHRINK_MARGIN 0.8

typedef WO_VECTOR(WoSortItem) Items;

typedef struct {
  gint64 bytes;
  gint64 count;
} Amount;

typedef struct {
  Items keys; /* leaf, span and birth, with the index of the amount */
  WO_VECTOR(Amount) amounts;
} Bundles;

static void keep(Items *moments, WoMoment moment)
{
  wo_vector_push(moments, (WoSortItem){moment});
}

static void keep_range(Items *moments, WoMomentRange range)
{
  keep(moments, range.first);
  keep(moments, range.last);
}

/* Evenly along the axis, but at the start of a step where steps are shorter than the spacing. */
static void keep_spaced(const WoReportDevice *self, guint n_stretches, Items *moments)
{
  const WoSteps *steps = &wo_scene_get_facts(self->scene)->steps;
  WoViewport whole = wo_viewport_whole(self->device, wo_report_get_axis(self));
  double spacing = wo_interval_length(whole.x) / n_stretches;
  for (guint i = 1; i < n_stretches; i++) {
    WoMoment moment = wo_viewport_moment_at(&whole, self->device, whole.x.start + i * spacing);
    guint32 step = wo_steps_at(steps, moment);
    if (step != WO_NONE) {
      WoMomentRange range = wo_steps_get_moments(steps, step);
      double length = wo_viewport_moment_start(&whole, self->device, range.last) -
                      wo_viewport_moment_start(&whole, self->device, range.first);
      moment = length <= 4 * spacing ? range.first : moment;
    }
    keep(moments, moment);
  }
}

/* What a reader can click, where there are few enough. */
static void keep_lanes(const WoReportDevice *self, guint n_stretches, Items *moments)
{
  const WoSteps *steps = &wo_scene_get_facts(self->scene)->steps;
  for (gsize i = 0; i < steps->starts.len; i++) {
    if (i == 0 || steps->starts.len <= n_stretches)
      keep(moments, steps->starts.data[i]);
  }
  if (steps->starts.len > 0)
    keep(moments, steps->end);

  const WoIndexVector *outermost = wo_scene_get_range_row(self->scene, 0);
  for (gsize i = 0; outermost->len <= n_stretches / 4 && i < outermost->len; i++) {
    const WoRange *range = &self->device->ranges.data[outermost->data[i]];
    keep_range(moments, (WoMomentRange){range->start, range->end});
  }
}

static void append_new(WoIndexVector *moments, WoMoment moment)
{
  if (moments->len == 0 || *wo_vector_last(moments) < moment)
    wo_vector_push(moments, moment);
}

static void choose_kept(WoReportDevice *self, guint n_stretches)
{
  Items ends = {0};
  keep_range(&ends, (WoMomentRange){0, wo_device_last_moment(self->device)});
  keep_range(&ends, wo_report_get_period(self));
  for (gsize i = 0; i < self->moments.len; i++)
    keep(&ends, self->moments.data[i].moment);
  keep_lanes(self, n_stretches, &ends);
  keep_spaced(self, n_stretches, &ends);
  wo_sort_items(ends.data, ends.len);

  const WoSeries *total = &self->device->allocations.total;
  self->kept.len = 0;
  for (gsize i = 1; i < ends.len; i++) {
    WoMoment first = (WoMoment)ends.data[i - 1].key;
    WoMoment last = (WoMoment)ends.data[i].key;
    append_new(&self->kept, first);
    append_new(&self->kept, wo_series_extremes(total, first, last).high_at);
    append_new(&self->kept, last);
  }
  wo_vector_clear(&ends);
}

/* Of the first kept moment that is not before this one. */
static guint64 find_place(const WoIndexVector *kept, WoMoment moment)
{
  return moment > 0 ? wo_count_at_most(kept->data, kept->len, moment - 1) : 0;
}

/* Sorted by this, the bundles that a loop repeats follow each other. */
static guint64 find_key(const WoReportDevice *self, guint32 allocation)
{
  WoExtent extent = wo_device_get_allocation(self->device, allocation);
  guint64 birth = find_place(&self->kept, extent.birth);
  guint64 span = extent.death != WO_NEVER ? find_place(&self->kept, extent.death) - birth + 1 : 0;
  guint64 leaf = self->leaf_of_allocation[allocation];
  return (leaf << PLACE_BITS | span) << PLACE_BITS | birth;
}

/* Returns the share of the allocations that went in before there were more than `limit` bundles. */
static double fill_bundles(const WoReportDevice *self, gsize limit, Bundles *bundles)
{
  const WoTimeline *extents = &self->device->allocations;
  g_auto(WoAddressTable) rows = {0};
  bundles->keys.len = 0;
  bundles->amounts.len = 0;
  for (guint32 i = 0; i < extents->extents.len; i++) {
    guint64 key = find_key(self, i);
    guint32 row = wo_address_table_get(&rows, key);
    if (row == WO_NONE) {
      if (bundles->keys.len == limit)
        return (double)i / (double)extents->extents.len;
      row = (guint32)bundles->keys.len;
      wo_address_table_put(&rows, key, row);
      wo_vector_push(&bundles->keys, (WoSortItem){key, row});
      wo_vector_push(&bundles->amounts, (Amount){0});
    }
    g_assert(bundles->amounts.data != NULL);
    bundles->amounts.data[row].bytes += wo_timeline_get(extents, i).size;
    bundles->amounts.data[row].count++;
  }
  return 1;
}

/* Keeps as many moments as the budget allows. The fewest have no limit. */
static void fit_bundles(WoReportDevice *self, Bundles *bundles)
{
  for (guint n_stretches = MAX_STRETCHES;;) {
    choose_kept(self, n_stretches);
    gsize limit = n_stretches > 1 ? (gsize)BUNDLES_PER_LISTED * self->budget : G_MAXSIZE;
    double share = fill_bundles(self, limit, bundles);
    if (share >= 1)
      return;
    n_stretches = (guint)MAX(n_stretches * MAX(share, 0.25) * SHRINK_MARGIN, 1);
  }
}

/* `birth` is a row of the kept moments. A `span` of 0 stands for "to the end", and one of 1 for a
 * death by the same kept moment. */
static void add_tables(WoReportDevice *self, Bundles *bundles)
{
  g_autoptr(WoPackedTable) kept = wo_packed_table_new("moment");
  for (gsize i = 0; i < self->kept.len; i++)
    wo_packed_table_add_row(kept, &(gint64){self->kept.data[i]});
  wo_packed_table_finish(kept, self->builder, "kept");

  wo_sort_items(bundles->keys.data, bundles->keys.len);
  g_autoptr(WoPackedTable) table = wo_packed_table_new("leaf span birth size count");
  for (gsize i = 0; i < bundles->keys.len; i++) {
    gint64 key = (gint64)bundles->keys.data[i].key;
    const Amount *amount = &bundles->amounts.data[bundles->keys.data[i].index];
    wo_packed_table_add_row(table, (gint64[]){key >> 2 * PLACE_BITS, key >> PLACE_BITS & PLACE_MASK,
                                              key & PLACE_MASK, amount->bytes, amount->count});
  }
  wo_packed_table_finish(table, self->builder, "bundles");
  self->spent_on_bundles =
      (guint32)MIN(wo_packed_table_get_size(table) / BYTES_PER_LISTED, self->budget / 2);
}

void wo_report_add_bundles(WoReportDevice *self)
{
  if (!wo_report_is_excerpt(self))
    return;
  Bundles bundles = {0};
  fit_bundles(self, &bundles);
  add_tables(self, &bundles);
  wo_vector_clear(&bundles.keys);
  wo_vector_clear(&bundles.amounts);
  wo_sentences_add(self->omissions,
                   _("The totals of groups count every allocation, and are exact. They are kept "
                     "for %s events, so a range begins and ends at one of those."),
                   wo_format_count((gint64)self->kept.len).text);
}
