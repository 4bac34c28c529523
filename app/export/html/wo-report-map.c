#include "export/html/wo-report-map.h"

#include "explain/wo-labels.h"
#include "explain/wo-sentences.h"
#include "export/html/wo-packed-table.h"
#include "plot/segments/wo-segment-map.h"

#include <glib/gi18n.h>

/* The closing notes name only so many maps. Each map's status line has its own omissions. */
#define MAX_NOTED_MAPS 3

/* A stretch of a segment: one block, or several small ones with the small gaps between them. */
typedef struct {
  gint64 start;
  gint64 end;
  gint64 used;
  guint32 n_blocks;
  guint32 row; /* of its one allocation, or WO_NONE */
} Run;

typedef struct {
  WoReportDevice *report;
  const WoSegmentMap *map;
  WoPackedTable *segments;
  WoPackedTable *runs;
  gint64 least_size; /* of a block or a gap that is shown by itself */
  gsize n_merged;
} Mapper;

static void end_run(Mapper *self, Run *run)
{
  if (run->n_blocks == 0)
    return;
  gint64 row = run->row != WO_NONE ? (gint64)run->row : -1;
  wo_packed_table_add_row(
      self->runs, (gint64[]){run->start, run->end - run->start, run->used, run->n_blocks, row});
  self->n_merged += run->row == WO_NONE ? run->n_blocks : 0;
  *run = (Run){0};
}

static void add_runs(Mapper *self, const WoStateSegment *segment)
{
  const WoState *state = self->map->state;
  Run run = {0};
  for (gsize i = segment->first_block; i < segment->first_block + segment->n_blocks; i++) {
    WoExtent block = wo_state_block(state, i);
    gint64 start = (gint64)(block.address - segment->address);
    guint32 row = block.footprint >= self->least_size
                      ? self->report->row_of_allocation[state->blocks.data[i]]
                      : WO_NONE;
    if (row != WO_NONE || run.row != WO_NONE || start - run.end > self->least_size)
      end_run(self, &run);
    if (run.n_blocks == 0)
      run = (Run){.start = start, .row = row};
    run.end = CLAMP(start + block.footprint, run.end, segment->size);
    run.used += block.footprint;
    run.n_blocks++;
  }
  end_run(self, &run);
}

static void add_segment(Mapper *self, const WoStateSegment *segment)
{
  guint32 first_run = wo_packed_table_get_length(self->runs);
  add_runs(self, segment);
  const gint64 values[] = {
      segment->size,
      segment->free,
      (gint64)(segment->address >> 32),
      (gint64)(segment->address & G_MAXUINT32),
      first_run,
      wo_packed_table_get_length(self->runs) - first_run,
  };
  wo_packed_table_add_row(self->segments, values);
}

static void add_group(Mapper *self, const WoMapGroup *group, gsize n_shown)
{
  JsonBuilder *builder = self->report->builder;
  const WoStateSegment *segments = self->map->state->segments.data;
  const WoMapItem *items = &self->map->items.data[group->first_item];
  g_autofree char *pool = wo_describe_pool(segments[items->segment].pool);
  g_autofree char *stream = wo_describe_stream(segments[items->segment].stream);
  g_autofree char *title = g_strdup_printf("%s · %s", pool, stream);
  g_autofree char *figures =
      g_strdup_printf(ngettext("%s segment, %s, of which %s free",
                               "%s segments, %s, of which %s free", group->n_items),
                      wo_format_count((gint64)group->n_items).text,
                      wo_format_bytes(group->reserved).text, wo_format_bytes(group->free).text);

  json_builder_begin_object(builder);
  wo_json_add_string(builder, "title", title);
  wo_json_add_string(builder, "figures", figures);
  wo_json_add_int(builder, "length", (gint64)n_shown);
  json_builder_end_object(builder);
  for (gsize i = 0; i < n_shown; i++)
    add_segment(self, &segments[items[i].segment]);
}

/* Over the budget, each group keeps its share of its largest segments. */
static void add_groups(Mapper *self, gsize budget)
{
  const WoSegmentMap *map = self->map;
  gsize n_segments = map->state->segments.len;
  gsize first = map->has_oom;
  wo_json_begin_array(self->report->builder, "groups");
  for (gsize i = first; i < MIN(map->groups.len, first + budget); i++) {
    const WoMapGroup *group = &map->groups.data[i];
    gsize share = n_segments <= budget ? group->n_items : group->n_items * budget / n_segments;
    add_group(self, group, MAX(share, 1));
  }
  json_builder_end_array(self->report->builder);
}

static void add_legend(JsonBuilder *builder, const WoStateTotals *totals)
{
  wo_json_begin_object(builder, "legend");
  wo_report_add_text(builder, "live", _("Live %s"), wo_format_bytes(totals->live).text);
  wo_report_add_text(builder, "pending", _("Pending free %s"),
                     wo_format_bytes(totals->pending).text);
  wo_report_add_text(builder, "rounding", _("Rounding %s"), wo_format_bytes(totals->waste).text);
  wo_report_add_text(builder, "free", _("Free %s"), wo_format_bytes(totals->free).text);
  wo_report_add_text(builder, "largestFree", _("Largest free block %s"),
                     wo_format_bytes(totals->largest_free).text);
  wo_report_add_text(builder, "reserved", _("Reserved %s"), wo_format_bytes(totals->reserved).text);
  json_builder_end_object(builder);
}

static void add_request(JsonBuilder *builder, const WoSegmentMap *map)
{
  wo_json_begin_object(builder, "request");
  wo_report_add_text(builder, "title", _("Failed request for %s"),
                     wo_format_bytes(map->oom.size).text);
  wo_report_add_text(builder, "figures", _("the device had %s free"),
                     wo_format_bytes((gint64)map->oom.address).text);
  wo_json_add_int(builder, "size", map->items.data[0].size);
  json_builder_end_object(builder);
}

static void add_omissions(const Mapper *self, const WoReportMoment *at)
{
  g_autoptr(GPtrArray) omissions = wo_sentences_new();
  gsize n_shown = wo_packed_table_get_length(self->segments);
  if (n_shown < self->map->state->segments.len)
    wo_sentences_add(omissions, _("Of %s segments, the %s largest are drawn."),
                     wo_format_count((gint64)self->map->state->segments.len).text,
                     wo_format_count((gint64)n_shown).text);
  if (self->n_merged > 0)
    wo_sentences_add(omissions,
                     ngettext("%s small block is summarised in grey.",
                              "%s small blocks are summarised in grey.", self->n_merged),
                     wo_format_count((gint64)self->n_merged).text);
  wo_report_add_sentences(self->report->builder, "omissions", omissions);

  if (omissions->len == 0 || self->report->n_summarised_maps++ >= MAX_NOTED_MAPS)
    return;
  g_autofree char *joined = wo_sentences_join(omissions);
  wo_sentences_add(self->report->omissions, "%s, %s: %s", _("Segments"), at->label, joined);
}

void wo_report_add_map(WoReportDevice *self, const WoReportMoment *at)
{
  g_autoptr(WoSegmentMap) map = wo_segment_map_new(self->scene, at->moment);
  g_autoptr(WoPackedTable) segments =
      wo_packed_table_new("size free addressHigh addressLow firstRun runCount");
  g_autoptr(WoPackedTable) runs = wo_packed_table_new("start size used blockCount allocation");
  guint32 budget = wo_report_moment_budget(self);
  Mapper mapper = {self, map, segments, runs};
  if (map->state->blocks.len > budget)
    mapper.least_size = map->state->totals.reserved / budget;

  wo_json_begin_object(self->builder, "map");
  add_legend(self->builder, &map->state->totals);
  if (map->has_oom)
    add_request(self->builder, map);
  add_groups(&mapper, budget);
  add_omissions(&mapper, at);
  wo_packed_table_finish(segments, self->builder, "segments");
  wo_packed_table_finish(runs, self->builder, "runs");
  json_builder_end_object(self->builder);
}
