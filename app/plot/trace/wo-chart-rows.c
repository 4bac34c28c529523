#include "plot/trace/wo-chart-rows.h"

#include <glib/gi18n.h>
#include <math.h>
#include <string.h>

#define ROW_HEIGHT 19
#define MIN_LABEL_WIDTH 34
#define MIN_CUT_LABEL_WIDTH 48
/* Narrower steps are merged, since their gaps would only shimmer. */
#define MIN_STEP_WIDTH 6

static const WoSteps *steps_of(WoScene *scene)
{
  return &wo_scene_get_analysis(scene)->facts.steps;
}

static guint count_step_rows(WoScene *scene)
{
  return steps_of(scene)->starts.len > 0 ? 1 : 0;
}

static guint count_range_rows(WoScene *scene)
{
  guint n_rows = 0;
  while (n_rows < WO_MAX_RANGE_ROWS && wo_scene_get_range_row(scene, n_rows)->len > 0)
    n_rows++;
  return n_rows;
}

double wo_chart_rows_height(WoScene *scene)
{
  return (count_step_rows(scene) + count_range_rows(scene)) * ROW_HEIGHT;
}

static double x_of_moment_start(const WoChart *self, WoMoment moment)
{
  return wo_chart_x_of(self, wo_viewport_moment_start(&self->viewport, self->device, moment));
}

/* One row: boxes that follow each other from left to right. */
typedef struct {
  const WoChart *chart;
  const WoIndexVector *ranges; /* NULL for the row of steps */
  gsize len;
  double y;
} Row;

static Row get_row(const WoChart *self, guint position)
{
  guint n_step_rows = count_step_rows(self->scene);
  Row row = {self, NULL, steps_of(self->scene)->starts.len, self->rows.y + position * ROW_HEIGHT};
  if (position >= n_step_rows) {
    row.ranges = wo_scene_get_range_row(self->scene, position - n_step_rows);
    row.len = row.ranges->len;
  }
  return row;
}

static const WoRange *range_at(const Row *row, gsize index)
{
  return &row->chart->device->ranges.data[row->ranges->data[index]];
}

static WoMoment step_end(const WoSteps *steps, gsize index)
{
  return index + 1 < steps->starts.len ? steps->starts.data[index + 1] : steps->end;
}

static WoInterval span_of(const Row *row, gsize index)
{
  const WoChart *chart = row->chart;
  if (row->ranges == NULL) {
    const WoSteps *steps = steps_of(chart->scene);
    return (WoInterval){x_of_moment_start(chart, steps->starts.data[index] + 1),
                        x_of_moment_start(chart, step_end(steps, index) + 1)};
  }

  const WoRange *range = range_at(row, index);
  if (chart->viewport.axis == WO_AXIS_EVENTS)
    return (WoInterval){x_of_moment_start(chart, range->start + 1),
                        x_of_moment_start(chart, range->end + 1)};
  gint64 origin = wo_device_time_at(chart->device, 0);
  return (WoInterval){wo_chart_x_of(chart, (double)(range->start_us - origin)),
                      wo_chart_x_of(chart, (double)(range->end_us - origin))};
}

/* The first box from `low` on that ends at or after x. Searching keeps the cost bound by pixels. */
static gsize find_box(const Row *row, gsize low, double x)
{
  gsize high = row->len;
  for (gsize reach = 1; low + reach < high; reach *= 2) {
    if (span_of(row, low + reach).end >= x)
      high = low + reach;
  }
  while (low < high) {
    gsize middle = low + (high - low) / 2;
    if (span_of(row, middle).end < x)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static char *label_of(const Row *row, gsize index, double width)
{
  if (row->ranges != NULL)
    return wo_text_printable(
        wo_symbols_text(row->chart->device->symbols, range_at(row, index)->name));
  WoLabel number = wo_format_count(wo_steps_get_number(steps_of(row->chart->scene), index));
  return width < 80 ? g_strdup(number.text) : g_strdup_printf(_("Step %s"), number.text);
}

/* Greys, since the hues mean something else in the plot above. */
static WoRgb color_of(const Row *row, gsize index, const WoTheme *theme)
{
  if (row->ranges == NULL)
    return wo_rgb_mix(theme->background, theme->accent, 0.2);
  return wo_rgb_mix(theme->grid, theme->summary, 0.2 + 0.25 * (range_at(row, index)->name % 3));
}

static void draw_label(const Row *row, gsize index, WoPen *pen, WoRect box)
{
  g_autofree char *label = label_of(row, index, box.width);
  WoTextStyle style = {pen->theme->text, .size = 11};
  gboolean fits = wo_pen_measure(pen, label, style) <= box.width - 6;
  if (!fits && box.width < MIN_CUT_LABEL_WIDTH)
    return;
  /* Names like "## forward ##" are the custom, and cut short they would be all decoration. */
  const char *text = fits ? label : label + strspn(label, "# ");
  style.max_width = box.width - 6;
  wo_pen_text(pen, box.x + 4, box.y + box.height / 2, text, style);
}

static void draw_row(const Row *row, WoPen *pen)
{
  const WoRect *rows = &row->chart->rows;
  double rows_end = rows->x + rows->width;
  double painted_to = rows->x;
  for (gsize i = find_box(row, 0, rows->x); i < row->len;
       i = find_box(row, i + 1, painted_to + 0.5)) {
    WoInterval span = span_of(row, i);
    double left = MAX(round(span.start), painted_to);
    if (left >= rows_end)
      break;
    painted_to = MIN(MAX(round(span.end), left + 1), rows_end);
    double gap = painted_to - left >= (row->ranges == NULL ? MIN_STEP_WIDTH : 2) ? 1 : 0;
    WoRect box = {left, row->y, painted_to - left - gap, ROW_HEIGHT - 3};
    wo_pen_fill(pen, box, color_of(row, i, pen->theme), 1);

    if (box.width >= MIN_LABEL_WIDTH)
      draw_label(row, i, pen, box);
  }
}

void wo_chart_draw_rows(const WoChart *self, WoPen *pen)
{
  guint n_step_rows = count_step_rows(self->scene);
  WoTextStyle style = {pen->theme->dim_text, .align = 1, .max_width = 60, .size = 11.5};
  for (guint position = 0; position * ROW_HEIGHT < self->rows.height; position++) {
    Row row = get_row(self, position);
    if (position <= n_step_rows)
      wo_pen_text(pen, self->rows.x - 14, row.y + (ROW_HEIGHT - 3) / 2.0,
                  row.ranges == NULL ? _("Steps") : _("Ranges"), style);
    draw_row(&row, pen);
  }
}

static char *describe_span(const WoDevice *device, const char *name, WoMoment start, WoMoment end,
                           gint64 duration)
{
  WoLabel peak =
      wo_format_bytes(wo_series_extremes(&device->allocations.total, start, MAX(start, end)).high);
  if (!device->has_times)
    return g_strdup_printf(_("%s\nPeaks at %s requested"), name, peak.text);
  return g_strdup_printf(_("%s\nTakes %s, and peaks at %s requested"), name,
                         wo_format_duration(duration).text, peak.text);
}

char *wo_chart_describe_rows(const WoChart *self, double x, double y)
{
  Row row = get_row(self, (guint)((y - self->rows.y) / ROW_HEIGHT));
  gsize index = find_box(&row, 0, x);
  if (index == row.len || span_of(&row, index).start > x + 1)
    return NULL;

  g_autofree char *name = label_of(&row, index, INFINITY);
  if (row.ranges != NULL) {
    const WoRange *range = range_at(&row, index);
    return describe_span(self->device, name, range->start, range->end,
                         range->end_us - range->start_us);
  }
  const WoSteps *steps = steps_of(self->scene);
  WoMoment start = steps->starts.data[index];
  WoMoment end = step_end(steps, index);
  gint64 duration = wo_device_time_at(self->device, end) - wo_device_time_at(self->device, start);
  return describe_span(self->device, name, start, end, duration);
}
