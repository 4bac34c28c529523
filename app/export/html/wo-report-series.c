#include "export/html/wo-report-series.h"

#include "base/wo-sort.h"
#include "explain/wo-labels.h"
#include "explain/wo-sentences.h"
#include "export/html/wo-packed-table.h"

#include <glib/gi18n.h>

/* The finest that a time axis is kept, in parts of the run. */
#define TIME_PARTS 8192

typedef WO_VECTOR(WoSortItem) Moments;

static void keep(Moments *moments, WoMoment moment)
{
  wo_vector_push(moments, (WoSortItem){moment});
}

typedef struct {
  Moments *kept;
  gsize run;
  gsize n_seen; /* of the current run */
  WoExtremes extremes;
  WoMoment low_at;
} Thinning;

static void end_run(Thinning *self)
{
  keep(self->kept, self->low_at);
  if (self->extremes.high_at != self->low_at)
    keep(self->kept, self->extremes.high_at);
  self->n_seen = 0;
}

static void take_step(WoMoment moment, gint64 value, gpointer data)
{
  Thinning *self = data;
  if (self->n_seen == 0 || value < self->extremes.low) {
    self->extremes.low = value;
    self->low_at = moment;
  }
  if (self->n_seen == 0 || value > self->extremes.high) {
    self->extremes.high = value;
    self->extremes.high_at = moment;
  }
  if (++self->n_seen == self->run)
    end_run(self);
}

/* Keeps about `limit` points: the lowest and the highest of each run, so no peak or trough is lost.
 * Returns the length of a run, or 1 where every point is kept. */
static gsize thin_out(const WoSeries *series, gsize limit, Moments *moments)
{
  Thinning thinning = {moments, series->n_steps <= limit ? 1 : 2 * series->n_steps / limit + 1};
  wo_series_foreach_step(series, take_step, &thinning);
  if (thinning.n_seen > 0)
    end_run(&thinning);
  return thinning.run;
}

/* Each row has the exact values of both series at its moment. Returns as thin_out() for `total`. */
static gsize add_totals(WoReportDevice *self, const char *key, const WoSeries *total,
                        const WoSeries *line, gsize limit)
{
  Moments moments = {0};
  keep(&moments, 0);
  for (gsize i = 0; i < self->moments.len; i++)
    keep(&moments, self->moments.data[i].moment);
  for (gsize i = 0; i < self->kept.len; i++)
    keep(&moments, self->kept.data[i]);
  gsize run = thin_out(total, limit, &moments);
  thin_out(line, self->budget / 4 + 2, &moments);
  wo_sort_items(moments.data, moments.len);

  g_autoptr(WoPackedTable) table = wo_packed_table_new("moment total line");
  for (gsize i = 0; i < moments.len; i++) {
    WoMoment moment = (WoMoment)moments.data[i].key;
    if (i == 0 || moment != moments.data[i - 1].key)
      wo_packed_table_add_row(
          table, (gint64[]){moment, wo_series_at(total, moment), wo_series_at(line, moment)});
  }
  wo_packed_table_finish(table, self->builder, key);
  wo_vector_clear(&moments);
  return run;
}

/* Past the budget, one for each stretch of the trace is enough to draw them. */
static void add_ooms(WoReportDevice *self)
{
  const WoDevice *device = self->device;
  gsize stride = device->ooms.len / (self->budget / 10 + 1) + 1;
  g_autoptr(WoPackedTable) table = wo_packed_table_new("moment label size trace cache");
  for (gsize i = 0; i < device->ooms.len; i += stride) {
    guint32 event = device->ooms.data[i];
    WoEvent oom = wo_device_get_event(device, event);
    g_autofree char *label = wo_describe_oom(oom);
    const gint64 values[] = {
        event + 1,
        wo_report_symbols_text(self->symbols, label),
        oom.size,
        wo_series_at(&device->allocations.total, event + 1),
        wo_series_at(&device->segments.total, event + 1),
    };
    wo_packed_table_add_row(table, values);
  }
  wo_packed_table_finish(table, self->builder, "ooms");
  if (stride > 1)
    wo_sentences_add(self->omissions, _("Only one in %s out-of-memory events is marked."),
                     wo_format_count((gint64)stride).text);
}

static void add_samples(WoReportDevice *self)
{
  const WoDevice *device = self->device;
  gsize stride = device->samples.len / (self->budget / 10 + 1) + 1;
  g_autoptr(WoPackedTable) table = wo_packed_table_new("moment outside total");
  /* Counted so that the last is among them. */
  for (gsize i = (device->samples.len + stride - 1) % stride; i < device->samples.len;
       i += stride) {
    const WoSample *sample = &device->samples.data[i];
    wo_packed_table_add_row(table, (gint64[]){sample->moment, sample->outside, sample->total});
  }
  wo_packed_table_finish(table, self->builder, "samples");
  wo_json_add_int(self->builder, "thinnedUntil", device->thinned_until);
}

static void add_capacity_legend(WoReportDevice *self)
{
  const WoSample *last = wo_device_sample_at(self->device, WO_NEVER);
  if (last == NULL)
    return;
  wo_json_begin_object(self->builder, "capacityLegend");
  wo_report_add_text(self->builder, "capacity", _("Device total %s"),
                     wo_format_bytes(last->total).text);
  wo_report_add_text(self->builder, "outside", _("%s outside PyTorch"),
                     wo_format_bytes(last->outside).text);
  json_builder_end_object(self->builder);
}

/* Takes the label. */
static void add_peak(JsonBuilder *builder, const char *key, WoExtremes extremes, char *label)
{
  wo_json_begin_object(builder, key);
  wo_json_add_int(builder, "moment", extremes.high_at);
  wo_json_add_int(builder, "bytes", extremes.high);
  wo_json_add_string(builder, "label", label);
  json_builder_end_object(builder);
  g_free(label);
}

static void add_peaks(WoReportDevice *self, const WoSeries *survivors)
{
  WoExtremes requested = wo_series_overall(&self->device->allocations.total);
  WoExtremes kept = wo_series_overall(survivors);
  WoExtremes reserved = wo_series_overall(&self->device->segments.total);
  wo_json_begin_object(self->builder, "peaks");
  add_peak(self->builder, "trace", requested,
           g_strdup_printf(_("Peak %s requested"), wo_format_bytes(requested.high).text));
  add_peak(self->builder, "survivors", kept,
           g_strdup_printf(_("%s never freed"), wo_format_bytes(kept.high).text));
  add_peak(self->builder, "cache", reserved,
           g_strdup_printf(_("Peak %s reserved"), wo_format_bytes(reserved.high).text));
  json_builder_end_object(self->builder);

  WoViewport whole = wo_viewport_whole(self->device, WO_AXIS_EVENTS);
  wo_json_add_int(self->builder, "byteLimit", (gint64)wo_viewport_bytes(&whole, self->device).end);
}

/* Past the budget, a row stands for several steps. */
static void add_steps(WoReportDevice *self)
{
  const WoSteps *steps = &wo_scene_get_facts(self->scene)->steps;
  guint32 count = (guint32)steps->starts.len;
  guint32 stride = count / (self->budget / 10 + 1) + 1;
  g_autoptr(WoPackedTable) table = wo_packed_table_new("start end first last");
  for (guint32 first = 0; first < count; first += stride) {
    guint32 last = MIN(first + stride, count) - 1;
    const gint64 values[] = {
        wo_steps_get_moments(steps, first).first,
        wo_steps_get_moments(steps, last).last,
        wo_steps_get_number(steps, first),
        wo_steps_get_number(steps, last),
    };
    wo_packed_table_add_row(table, values);
  }
  wo_packed_table_finish(table, self->builder, "steps");
  if (stride > 1)
    wo_sentences_add(self->omissions, _("Steps are marked %s at a time."),
                     wo_format_count(stride).text);
}

static void add_outermost_ranges(WoReportDevice *self)
{
  const WoDevice *device = self->device;
  const WoIndexVector *outermost = wo_scene_get_range_row(self->scene, 0);
  gboolean fits = outermost->len <= self->budget / 10;
  if (!fits)
    wo_sentences_add(self->omissions, "%s", _("There are too many annotated ranges to mark."));

  g_autoptr(WoPackedTable) table = wo_packed_table_new("start end label");
  for (gsize i = 0; fits && i < outermost->len; i++) {
    const WoRange *range = &device->ranges.data[outermost->data[i]];
    guint32 label =
        wo_report_symbols_text(self->symbols, wo_symbols_text(device->symbols, range->name));
    wo_packed_table_add_row(table, (gint64[]){range->start, range->end, label});
  }
  wo_packed_table_finish(table, self->builder, "ranges");
}

/* Where moments start on a time axis. The page spreads those that are left out evenly between
 * their neighbours, which are never more than a part of the run apart. */
static void add_times(WoReportDevice *self)
{
  const WoDevice *device = self->device;
  WoViewport whole = wo_viewport_whole(device, wo_report_get_axis(self));
  if (whole.axis != WO_AXIS_TIME)
    return;
  double part = wo_interval_length(whole.x) / MIN(TIME_PARTS, self->budget);
  WoMoment end = wo_device_last_moment(device) + 1;
  double kept = 0;
  g_autoptr(WoPackedTable) table = wo_packed_table_new("moment time");
  for (WoMoment moment = 0; moment <= end; moment++) {
    gboolean is_edge = moment <= 1 || moment + 1 >= end;
    if (is_edge || wo_viewport_moment_start(&whole, device, moment + 1) - kept > part) {
      kept = wo_viewport_moment_start(&whole, device, moment);
      wo_packed_table_add_row(table, (gint64[]){moment, (gint64)kept});
    }
  }
  wo_packed_table_finish(table, self->builder, "times");
}

void wo_report_add_series(WoReportDevice *self)
{
  const WoDevice *device = self->device;
  const WoStacking *survivors = wo_scene_get_stacking(self->scene, WO_STACKING_SURVIVORS);
  /* An allocation changes the total twice, so a trace that is listed in full keeps every point. */
  gsize limit = 2 * (gsize)self->budget + 2;
  gsize run = add_totals(self, "trace", &device->allocations.total, &device->reserved, limit);
  add_totals(self, "survivors", survivors->total, &device->reserved, limit / 4 + 2);
  add_totals(self, "cache", &device->segments.total, &device->allocated, limit / 4 + 2);
  if (run > 1)
    wo_sentences_add(self->omissions,
                     _("The plots keep the highest and the lowest total of every %s changes. The "
                       "peaks, and every total that is shown, are exact."),
                     wo_format_count((gint64)run).text);
  add_ooms(self);
  add_peaks(self, survivors->total);
  add_samples(self);
  add_capacity_legend(self);
  add_steps(self);
  add_outermost_ranges(self);
  add_times(self);
  wo_json_add_bool(self->builder, "areChartsSummarised", self->omissions->len > 0);
}
