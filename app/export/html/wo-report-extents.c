#include "export/html/wo-report-extents.h"

#include "explain/wo-sentences.h"
#include "export/html/wo-packed-table.h"
#include "export/html/wo-report-colorings.h"

#include <glib/gi18n.h>

/* A lifetime or pending time of 0 stands for "to the end" and "none". */
#define EXTENT_COLUMNS                                                                             \
  "birth lifetime pending duration size rounding addressHigh addressLow stack context site leaf"

static gboolean is_chosen(const guint64 *chosen, gsize index)
{
  return (chosen[index / 64] >> index % 64 & 1) != 0;
}

static void choose(guint64 *chosen, gsize index)
{
  chosen[index / 64] |= (guint64)1 << index % 64;
}

static guint32 get_selected(const WoReportDevice *self, WoStackingKind kind)
{
  const WoImage *image = self->image;
  guint32 index =
      kind == WO_STACKING_SEGMENTS ? image->selected_segment : image->selected_allocation;
  const WoTimeline *timeline = wo_scene_get_stacking(self->scene, kind)->timeline;
  return wo_report_is_opening(self) && index < timeline->extents.len ? index : WO_NONE;
}

/* All or none, since the first so many would look like growth that stops. */
static void choose_highlighted(const WoReportDevice *self, gsize limit, guint64 *chosen)
{
  const guint8 *highlight = wo_report_get_highlight(self);
  gsize length = highlight != NULL ? self->device->allocations.extents.len : 0;
  gsize count = 0;
  for (gsize i = 0; i < length; i++)
    count += highlight[i] != 0;
  for (gsize i = 0; count <= limit && i < length; i++) {
    if (highlight[i] != 0)
      choose(chosen, i);
  }
}

/* What the page opens on; the largest of those alive at each of the report's moments, so that the
 * maps are whole; then the largest of all. */
static guint64 *choose_extents(const WoReportDevice *self, const WoStacking *stacking,
                               guint32 budget)
{
  gsize n_words = stacking->timeline->extents.len / 64 + 1;
  guint64 *chosen = g_new0(guint64, n_words);
  for (gsize i = 0; stacking->timeline->extents.len > budget && i < self->moments.len; i++) {
    WoMoment moment = self->moments.data[i].moment;
    guint32 share = budget / 2 / (guint32)self->moments.len + 1;
    wo_largest_choose(wo_stacking_get_largest(stacking), moment, moment, share, chosen);
  }
  if (get_selected(self, stacking->kind) != WO_NONE)
    choose(chosen, get_selected(self, stacking->kind));
  if (stacking->kind == WO_STACKING_ALLOCATIONS)
    choose_highlighted(self, budget / 4, chosen);
  for (gsize word = 0; word < n_words; word++)
    budget -= MIN((guint32)__builtin_popcountll(chosen[word]), budget);
  wo_largest_choose(wo_stacking_get_largest(stacking), 0, wo_device_last_moment(self->device),
                    budget, chosen);
  return chosen;
}

static void add_extent(WoReportDevice *self, WoPackedTable *table, const WoExtent *extent,
                       const WoSubject *subject, guint32 leaf)
{
  gboolean dies = extent->death != WO_NEVER;
  WoMoment end = dies ? extent->death : wo_device_last_moment(self->device) + 1;
  gint64 start_us = wo_device_time_at(self->device, extent->birth);
  const gint64 values[] = {
      extent->birth,
      dies ? extent->death - extent->birth : 0,
      end - MIN(extent->release, end),
      dies ? wo_device_time_at(self->device, extent->death) - start_us : 0,
      extent->size,
      extent->footprint - extent->size,
      (gint64)(extent->address >> 32),
      (gint64)(extent->address & G_MAXUINT32),
      wo_report_symbols_stack(self->symbols, extent->stack),
      wo_report_symbols_context(self->symbols, subject),
      wo_report_symbols_site(self->symbols, subject->facts->sites, subject->site),
      leaf,
  };
  wo_packed_table_add_row(table, values);
}

/* Fills `listed` with the extents' indices. */
static void add_timeline(WoReportDevice *self, WoStackingKind kind, WoIndexVector *listed)
{
  gboolean is_segments = kind == WO_STACKING_SEGMENTS;
  const WoFacts *facts = wo_scene_get_facts(self->scene);
  const WoStacking *stacking = wo_scene_get_stacking(self->scene, kind);
  g_autofree guint64 *chosen = choose_extents(
      self, stacking, is_segments ? self->budget / 4 : self->budget - self->spent_on_bundles);
  guint32 selected = get_selected(self, kind);

  g_autoptr(WoPackedTable) table = wo_packed_table_new(EXTENT_COLUMNS);
  for (guint32 i = 0; i < stacking->timeline->extents.len; i++) {
    if (is_chosen(chosen, i)) {
      WoExtent extent = wo_timeline_get(stacking->timeline, i);
      WoSubject subject =
          is_segments ? wo_facts_of_segment(facts, i) : wo_facts_of_allocation(facts, i);
      subject.context = extent.context;
      if (i == selected)
        wo_json_add_int(self->builder, is_segments ? "selectedSegment" : "selectedAllocation",
                        (gint64)listed->len);
      add_extent(self, table, &extent, &subject, is_segments ? 0 : self->leaf_of_allocation[i]);
      wo_vector_push(listed, i);
    }
  }
  wo_packed_table_finish(table, self->builder, is_segments ? "segments" : "allocations");
}

static void note_omissions(WoReportDevice *self, gsize n_allocations, gsize n_segments)
{
  const WoDevice *device = self->device;
  if (n_allocations < device->allocations.extents.len)
    wo_sentences_add(self->omissions,
                     _("Of %s allocations, %s of the largest are listed one by one. Where single "
                       "allocations are drawn, the rest share one band."),
                     wo_format_count((gint64)device->allocations.extents.len).text,
                     wo_format_count((gint64)n_allocations).text);
  if (n_segments < device->segments.extents.len)
    wo_sentences_add(
        self->omissions,
        _("Of %s segments, %s of the largest are listed one by one in the Cache plot."),
        wo_format_count((gint64)device->segments.extents.len).text,
        wo_format_count((gint64)n_segments).text);
}

void wo_report_add_extents(WoReportDevice *self)
{
  g_auto(WoIndexVector) allocations = {0};
  g_auto(WoIndexVector) segments = {0};
  add_timeline(self, WO_STACKING_ALLOCATIONS, &allocations);
  add_timeline(self, WO_STACKING_SEGMENTS, &segments);
  wo_report_add_colorings(self, &allocations, &segments);
  note_omissions(self, allocations.len, segments.len);
  wo_json_add_int(self->builder, "allocationCount", (gint64)self->device->allocations.extents.len);
  wo_json_add_int(self->builder, "segmentCount", (gint64)self->device->segments.extents.len);

  gsize count = self->device->allocations.extents.len;
  self->row_of_allocation = wo_new_large(guint32, count);
  for (gsize i = 0; i < count; i++)
    self->row_of_allocation[i] = WO_NONE;
  for (guint32 row = 0; row < allocations.len; row++)
    self->row_of_allocation[allocations.data[row]] = row;
}
