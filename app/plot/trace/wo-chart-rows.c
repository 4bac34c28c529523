#include "plot/trace/wo-chart-rows.h"

#include "explain/wo-labels.h"

#include <glib/gi18n.h>
#include <math.h>
#include <string.h>

#define ROW_HEIGHT 19
#define BOX_HEIGHT 16
#define MIN_LABEL_WIDTH 34
#define MIN_CUT_LABEL_WIDTH 48
#define NUMBER_SPACING 60
/* Narrower boxes have no gaps between them, which would only shimmer. */
#define MIN_BOX_WIDTH 6

typedef enum {
  ROW_STEPS,
  ROW_PHASES,
  ROW_RANGES, /* one for each depth */
  N_ROW_KINDS = ROW_RANGES + WO_MAX_RANGE_ROWS,
} RowKind;

/* One row: boxes that follow each other from left to right. */
typedef struct {
  const WoChart *chart;
  RowKind kind;
  gsize len;
  double y;
} Row;

static const WoSteps *steps_of(WoScene *scene)
{
  return &wo_scene_get_facts(scene)->steps;
}

static gsize count_boxes(WoScene *scene, RowKind kind)
{
  if (kind == ROW_STEPS)
    return steps_of(scene)->starts.len;
  if (kind == ROW_PHASES)
    return wo_scene_get_phase_runs(scene)->len;
  return wo_scene_get_range_row(scene, kind - ROW_RANGES)->len;
}

double wo_chart_rows_height(WoScene *scene)
{
  guint n_rows = 0;
  for (RowKind kind = 0; kind < N_ROW_KINDS; kind++)
    n_rows += count_boxes(scene, kind) > 0;
  return n_rows * ROW_HEIGHT;
}

double wo_chart_y_of_steps(const WoChart *self)
{
  return self->rows.y + BOX_HEIGHT / 2.0;
}

/* Past the last one, a row without boxes. */
static Row get_row(const WoChart *self, guint position)
{
  guint n_above = 0;
  for (RowKind kind = 0; kind < N_ROW_KINDS; kind++) {
    gsize len = count_boxes(self->scene, kind);
    if (len > 0 && n_above++ == position)
      return (Row){self, kind, len, self->rows.y + position * ROW_HEIGHT};
  }
  return (Row){self};
}

static const WoRange *range_at(const Row *row, gsize index)
{
  const WoIndexVector *ranges = wo_scene_get_range_row(row->chart->scene, row->kind - ROW_RANGES);
  return &row->chart->device->ranges.data[ranges->data[index]];
}

static const WoPhaseRun *phase_run_at(const Row *row, gsize index)
{
  return &wo_scene_get_phase_runs(row->chart->scene)->data[index];
}

static WoMomentRange moments_of(const Row *row, gsize index)
{
  if (row->kind == ROW_STEPS)
    return wo_steps_get_moments(steps_of(row->chart->scene), (guint32)index);
  if (row->kind == ROW_PHASES)
    return phase_run_at(row, index)->moments;
  return (WoMomentRange){range_at(row, index)->start, range_at(row, index)->end};
}

static WoInterval span_of(const Row *row, gsize index)
{
  const WoChart *chart = row->chart;
  if (row->kind < ROW_RANGES || chart->viewport.axis == WO_AXIS_EVENTS)
    return wo_chart_span_of_period(chart, moments_of(row, index));
  const WoRange *range = range_at(row, index);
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
  if (row->kind == ROW_PHASES)
    return g_strdup(wo_phase_label(phase_run_at(row, index)->phase));
  if (row->kind >= ROW_RANGES)
    return wo_text_printable(
        wo_symbols_text(row->chart->device->symbols, range_at(row, index)->name));
  WoLabel number = wo_format_count(wo_steps_get_number(steps_of(row->chart->scene), index));
  return width < 80 ? g_strdup(number.text) : g_strdup_printf(_("Step %s"), number.text);
}

/* Greys, since the hues mean something else in the plot above. */
static WoRgb color_of(const Row *row, gsize index, gboolean is_dense, const WoTheme *theme)
{
  if (row->kind == ROW_STEPS)
    return wo_rgb_mix(theme->background, theme->accent, 0.2);
  guint32 name =
      row->kind == ROW_PHASES ? phase_run_at(row, index)->phase : range_at(row, index)->name;
  return wo_rgb_mix(theme->grid, theme->summary, is_dense ? 0.2 : 0.2 + 0.25 * (name % 3));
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

/* Whether the box is one of many within a few pixels, which are drawn as one band. */
static gboolean is_dense(const Row *row, gsize index)
{
  const gsize reach = 4;
  if (row->len <= 2 * reach)
    return FALSE;
  gsize first = MIN(index - MIN(index, reach), row->len - 1 - 2 * reach);
  double width = span_of(row, first + 2 * reach).start - span_of(row, first).start;
  return width < 2.0 * reach * MIN_BOX_WIDTH;
}

static void fill_band(const Row *row, WoPen *pen, WoInterval band)
{
  WoRect box = {band.start, row->y, wo_interval_length(band), BOX_HEIGHT};
  wo_pen_fill(pen, box, color_of(row, 0, TRUE, pen->theme), 1);
}

static void draw_boxes(const Row *row, WoPen *pen, gboolean has_labels)
{
  const WoRect *rows = &row->chart->rows;
  double rows_end = rows->x + rows->width;
  double painted_to = rows->x;
  WoInterval band = {rows->x, rows->x}; /* of dense boxes, and not yet filled */
  for (gsize i = find_box(row, 0, rows->x); i < row->len;
       i = find_box(row, i + 1, painted_to + 0.5)) {
    WoInterval span = span_of(row, i);
    double left = MAX(round(span.start), painted_to);
    if (left >= rows_end)
      break;
    gboolean joins = wo_interval_length(span) < MIN_LABEL_WIDTH && is_dense(row, i);
    if (joins && left - painted_to < 2 * MIN_BOX_WIDTH)
      left = painted_to;
    painted_to = MIN(MAX(round(span.end), left + 1), rows_end);
    if (joins) {
      if (left > band.end) {
        fill_band(row, pen, band);
        band.start = left;
      }
      band.end = painted_to;
      continue;
    }
    WoRect box = {left, row->y, painted_to - left - (painted_to - left >= 2), BOX_HEIGHT};
    wo_pen_fill(pen, box, color_of(row, i, FALSE, pen->theme), 1);
    if (has_labels && box.width >= MIN_LABEL_WIDTH)
      draw_label(row, i, pen, box);
  }
  fill_band(row, pen, band);
}

/* Numbers the steps from `first` to `end` whose number is a multiple of the stride. */
static void draw_step_numbers(const Row *row, WoPen *pen, gsize first, gsize end, gint64 stride)
{
  const WoRect *rows = &row->chart->rows;
  gint64 number = wo_steps_get_number(steps_of(row->chart->scene), (guint32)first);
  WoTextStyle style = {pen->theme->text, .size = 11};
  double free_from = rows->x;
  for (gsize i = first + (gsize)((stride - number % stride) % stride); i < end; i += stride) {
    double x = round(span_of(row, i).start);
    g_autofree char *label = label_of(row, i, 0);
    double right = x + wo_pen_measure(pen, label, style) + 6;
    if (x < free_from || right > rows->x + rows->width)
      continue;
    wo_pen_fill(pen, (WoRect){x, row->y, right - x, BOX_HEIGHT}, color_of(row, i, TRUE, pen->theme),
                1);
    wo_pen_fill(pen, (WoRect){x, row->y, 1, BOX_HEIGHT}, pen->theme->accent, 0.7);
    wo_pen_text(pen, x + 4, row->y + BOX_HEIGHT / 2.0, label, style);
    free_from = right;
  }
}

static void draw_steps(const Row *row, WoPen *pen)
{
  const WoRect *rows = &row->chart->rows;
  gsize first = find_box(row, 0, rows->x);
  gsize end = MIN(find_box(row, first, rows->x + rows->width) + 1, row->len);
  double width = first < end ? span_of(row, end - 1).end - span_of(row, first).start : 0;
  double mean_width = width / (double)MAX(end - first, 1);
  gboolean numbers_all = width <= 0 || mean_width >= MIN_LABEL_WIDTH + 2;
  draw_boxes(row, pen, numbers_all);
  if (!numbers_all)
    draw_step_numbers(row, pen, first, end, wo_round_up_to_tick(NUMBER_SPACING / mean_width));
}

void wo_chart_draw_rows(const WoChart *self, WoPen *pen)
{
  const char *titles[] = {_("Steps"), _("Phases"), _("Annotations")};
  WoTextStyle style = {pen->theme->dim_text, .align = 1, .max_width = 68, .size = 11};
  for (guint position = 0; position * ROW_HEIGHT < self->rows.height; position++) {
    Row row = get_row(self, position);
    if (row.kind <= ROW_RANGES)
      wo_pen_text(pen, self->rows.x - 6, row.y + BOX_HEIGHT / 2.0, titles[row.kind], style);
    if (row.kind == ROW_STEPS)
      draw_steps(&row, pen);
    else
      draw_boxes(&row, pen, TRUE);
  }
}

static gboolean locate(const WoChart *self, double x, double y, Row *row, gsize *index)
{
  if (!wo_rect_contains(&self->rows, x, y))
    return FALSE;
  *row = get_row(self, (guint)((y - self->rows.y) / ROW_HEIGHT));
  *index = find_box(row, 0, x);
  return *index < row->len && span_of(row, *index).start <= x + 1;
}

char *wo_chart_find_box(const WoChart *self, double x, double y, WoMomentRange *moments)
{
  Row row;
  gsize index;
  if (!locate(self, x, y, &row, &index))
    return NULL;
  *moments = moments_of(&row, index);
  g_autofree char *label = label_of(&row, index, INFINITY);
  const WoSteps *steps = steps_of(self->scene);
  guint32 step = wo_steps_at(steps, moments->last);
  if (row.kind == ROW_STEPS || step == WO_NONE || step != wo_steps_at(steps, moments->first + 1))
    return g_steal_pointer(&label);
  return g_strdup_printf(C_("a phase or an annotation", "%s, step %s"), label,
                         wo_format_count(wo_steps_get_number(steps, step)).text);
}

static gint64 duration_of(const Row *row, gsize index)
{
  if (row->kind >= ROW_RANGES)
    return range_at(row, index)->end_us - range_at(row, index)->start_us;
  WoMomentRange moments = moments_of(row, index);
  return wo_device_time_at(row->chart->device, moments.last) -
         wo_device_time_at(row->chart->device, moments.first);
}

char *wo_chart_describe_rows(const WoChart *self, double x, double y)
{
  Row row;
  gsize index;
  if (!locate(self, x, y, &row, &index))
    return NULL;

  g_autofree char *name = label_of(&row, index, INFINITY);
  WoMomentRange moments = moments_of(&row, index);
  WoExtremes requested =
      wo_series_extremes(&self->device->allocations.total, moments.first, moments.last);
  WoLabel peak = wo_format_bytes(requested.high);
  if (!self->device->has_times)
    return g_strdup_printf(_("%s\nPeaks at %s requested"), name, peak.text);
  return g_strdup_printf(_("%s\nTakes %s, and peaks at %s requested"), name,
                         wo_format_duration(duration_of(&row, index)).text, peak.text);
}
