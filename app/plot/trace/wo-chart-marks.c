#include "plot/trace/wo-chart-marks.h"

#include "explain/wo-labels.h"

#include <glib/gi18n.h>
#include <math.h>

#define TAG_GAP 6
#define REQUEST_WIDTH 12
#define MIN_REQUEST_HEIGHT 3
/* Among more OOMs than this, only the last has its request drawn. */
#define MAX_REQUESTS 6

static gboolean is_in_view(const WoChart *self, double x)
{
  return x >= self->area.x && x <= self->area.x + self->area.width;
}

static double line_x(const WoChart *self, WoMoment moment)
{
  return MIN(floor(wo_chart_x_of_moment(self, moment)), self->area.x + self->area.width - 1);
}

static WoRect place_tag(const WoChart *self, WoPen *pen, double x, const char *text)
{
  return wo_pen_place_tag(pen, x, self->tags.y + self->tags.height / 2, text, &self->tags);
}

static gsize count_ooms_left_of(const WoChart *self, double x)
{
  return wo_viewport_count_events_before(&self->viewport, self->device, &self->device->ooms,
                                         wo_chart_value_at(self, x));
}

/* Just right of the event, so that the line does not hide the spike that led to it. */
static double oom_x(const WoChart *self, guint32 event)
{
  double x = ceil(wo_chart_x_of_moment(self, event + 1)) + 1;
  double right = self->area.x + self->area.width;
  return x > right - 2 ? right + 3 : MAX(x, self->area.x);
}

/* To scale, on top of what was in use. */
static void draw_request(const WoChart *self, WoPen *pen, const WoPicture *picture, guint32 event)
{
  WoEvent oom = wo_device_get_event(self->device, event);
  if (!wo_event_is_failed_request(&oom) || picture->total != &picture->stacking->timeline->total)
    return;
  double in_use = (double)wo_series_at(picture->total, event + 1);
  double bottom = MIN(round(wo_chart_y_of(self, in_use)), self->x_axis.y);
  double top = round(wo_chart_y_of(self, in_use + (double)oom.size));
  top = MAX(MIN(top, bottom - MIN_REQUEST_HEIGHT), self->area.y - 4);
  if (top >= bottom || in_use + (double)oom.size < self->viewport.y.start)
    return;
  WoRect box = {oom_x(self, event) + 1, top, REQUEST_WIDTH, bottom - top};
  wo_pen_fill(pen, box, pen->theme->alarm, 1);
  wo_pen_hatch(pen, box, pen->theme->background, 0.6);
}

static void draw_oom_lines(const WoChart *self, WoPen *pen, gsize first, gsize end)
{
  for (gsize i = first; i < end;) {
    double x = oom_x(self, self->device->ooms.data[i]);
    wo_pen_fill(pen, (WoRect){x - 1, self->area.y - 4, 2, self->area.height + 4}, pen->theme->alarm,
                1);
    gsize n_covered = count_ooms_left_of(self, x);
    i = MAX(i + 1, n_covered);
  }
}

/* Returns where the first one's tag is, or an empty rectangle. */
static WoRect draw_ooms(const WoChart *self, WoPen *pen, const WoPicture *picture)
{
  gsize first = count_ooms_left_of(self, self->area.x);
  gsize end = count_ooms_left_of(self, self->area.x + self->area.width);
  if (first == end)
    return (WoRect){0};
  draw_oom_lines(self, pen, first, end);
  for (gsize i = end - first > MAX_REQUESTS ? end - 1 : first; i < end; i++)
    draw_request(self, pen, picture, self->device->ooms.data[i]);

  guint32 event = self->device->ooms.data[first];
  gulong count = end - first;
  g_autofree char *text =
      count == 1
          ? wo_describe_oom(wo_device_get_event(self->device, event))
          : g_strdup_printf(ngettext("Out of memory %s time", "Out of memory %s times", count),
                            wo_format_count((gint64)count).text);
  WoRect room = self->tags;
  room.width += REQUEST_WIDTH + 4;
  WoRect place = wo_pen_place_tag(pen, oom_x(self, event), room.y + room.height / 2, text, &room);
  wo_pen_tag(pen, place, text, pen->theme->alarm);
  return place;
}

static void draw_dot(WoPen *pen, double x, double y, WoRgb color)
{
  cairo_new_sub_path(pen->cr);
  cairo_arc(pen->cr, x, y, 4, 0, 2 * G_PI);
  wo_pen_color(pen, color, 1);
  cairo_fill_preserve(pen->cr);
  wo_pen_color(pen, pen->theme->background, 1);
  cairo_set_line_width(pen->cr, 1.5);
  cairo_stroke(pen->cr);
}

static void step_aside(const WoChart *self, WoRect *place, WoRect taken)
{
  gboolean overlaps =
      place->x < taken.x + taken.width + TAG_GAP && taken.x < place->x + place->width + TAG_GAP;
  if (taken.width == 0 || !overlaps)
    return;
  double before = taken.x - TAG_GAP - place->width;
  double after = taken.x + taken.width + TAG_GAP;
  gboolean prefers_after = place->x + place->width / 2 > taken.x + taken.width / 2 &&
                           after + place->width <= self->tags.x + self->tags.width;
  place->x = prefers_after || before < self->tags.x ? after : before;
}

static void draw_peak(const WoChart *self, WoPen *pen, const WoPicture *picture, WoRect taken)
{
  WoExtremes peak = wo_series_overall(picture->total);
  if (peak.high == 0 || !is_in_view(self, wo_chart_x_of_moment(self, peak.high_at)))
    return;

  double x = line_x(self, peak.high_at);
  double y = MIN(wo_chart_y_of(self, (double)peak.high), self->area.y + self->area.height);
  for (int dash = 0; self->area.y - 3 + dash + 2 < y; dash += 4)
    wo_pen_fill(pen, (WoRect){x, self->area.y - 3 + dash, 1, 2}, pen->theme->text, 0.8);
  if (wo_rect_contains(&self->area, x, y))
    draw_dot(pen, x + 0.5, y, pen->theme->text);

  WoLabel size = wo_format_bytes(peak.high);
  g_autofree char *text = NULL;
  if (picture->style.hidden != 0)
    text = g_strdup_printf(_("Peak %s in the groups shown"), size.text);
  else if (picture->kind == WO_PLOT_CACHE)
    text = g_strdup_printf(_("Peak %s reserved"), size.text);
  else if (picture->style.hide_freed)
    text = g_strdup_printf(_("%s never freed"), size.text);
  else
    text = g_strdup_printf(_("Peak %s requested"), size.text);
  WoRect place = place_tag(self, pen, x, text);
  step_aside(self, &place, taken);
  wo_pen_tag(pen, place, text, pen->theme->text);
}

void wo_chart_draw_marks(const WoChart *self, WoPen *pen, const WoPicture *picture)
{
  if (self->device->events.len > 0)
    draw_peak(self, pen, picture, draw_ooms(self, pen, picture));
}

void wo_chart_draw_cursor(const WoChart *self, WoPen *pen, WoMoment moment)
{
  if (self->device->events.len == 0 || !is_in_view(self, wo_chart_x_of_moment(self, moment)))
    return;
  double x = line_x(self, moment);
  double bottom = self->area.y + self->area.height;
  gboolean has_own_line = moment > 0 && moment <= self->device->events.len &&
                          wo_device_get_event(self->device, moment - 1).action == WO_ACTION_OOM;
  if (!has_own_line)
    wo_pen_fill(pen, (WoRect){x, self->area.y, 1, self->area.height}, pen->theme->accent, 0.9);
  cairo_move_to(pen->cr, x + 0.5, bottom);
  cairo_rel_line_to(pen->cr, 5, 7);
  cairo_rel_line_to(pen->cr, -10, 0);
  wo_pen_color(pen, pen->theme->accent, 1);
  cairo_fill(pen->cr);
}

void wo_chart_draw_period(const WoChart *self, WoPen *pen, WoMomentRange period)
{
  if (period.first >= period.last)
    return;
  WoInterval span = wo_chart_span_of_period(self, period);
  WoRect strip = self->area;
  strip.height += self->x_axis.height + self->rows.height;
  wo_pen_mark_span(pen, strip, span.start, span.end);
}

/* One edge of an area, from column `start` up to `stop`, in either direction. */
static void add_edge(const WoChart *self, WoPen *pen, const WoPicture *picture,
                     const gint64 *levels, int start, int stop)
{
  int direction = stop > start ? 1 : -1;
  for (int column = start; column != stop;) {
    int run_start = column;
    double y = round(wo_chart_y_of(self, (double)levels[column]));
    while (column != stop && round(wo_chart_y_of(self, (double)levels[column])) == y)
      column += direction;
    int side = direction < 0;
    cairo_line_to(pen->cr, round(wo_chart_x_of_column(self, picture, run_start + side)), y);
    cairo_line_to(pen->cr, round(wo_chart_x_of_column(self, picture, column + side)), y);
  }
}

static void add_outline(const WoChart *self, WoPen *pen, const WoPicture *picture,
                        const gint64 *bottoms, const gint64 *tops, int first, int end)
{
  cairo_new_sub_path(pen->cr);
  add_edge(self, pen, picture, tops, first, end);
  add_edge(self, pen, picture, bottoms, end - 1, first - 1);
  cairo_close_path(pen->cr);
}

static void draw_group_outline(const WoChart *self, WoPen *pen, const WoPicture *picture,
                               WoSlotSet group)
{
  g_autofree gint64 *bottoms = g_new(gint64, picture->width);
  g_autofree gint64 *tops = g_new(gint64, picture->width);
  wo_picture_trace_group(picture, group, bottoms, tops);
  cairo_new_path(pen->cr);
  for (int first = 0, end = 0; first < picture->width; first = ++end) {
    while (end < picture->width && tops[end] > bottoms[end])
      end++;
    if (end > first)
      add_outline(self, pen, picture, bottoms, tops, first, end);
  }
  cairo_set_line_width(pen->cr, 1);
  wo_pen_color(pen, pen->theme->text, 1);
  cairo_stroke(pen->cr);
}

/* So that an extent too small or too brief to outline can still be found. */
static void draw_lifetime(const WoChart *self, WoPen *pen, WoExtent extent)
{
  double left =
      wo_chart_x_of(self, wo_viewport_moment_start(&self->viewport, self->device, extent.birth));
  double right =
      wo_chart_x_of(self, wo_viewport_moment_start(&self->viewport, self->device, extent.death));
  if (right < self->area.x || left > self->area.x + self->area.width)
    return;
  left = round(MAX(left, self->area.x));
  right = round(MIN(right, self->area.x + self->area.width));
  wo_pen_fill(pen, (WoRect){left, self->x_axis.y, MAX(right - left, 3), 4}, pen->theme->text, 1);
}

static void draw_extent_outline(const WoChart *self, WoPen *pen, const WoPicture *picture,
                                guint32 extent, gboolean is_selected)
{
  g_autofree gint64 *bottoms = g_new(gint64, picture->width);
  WoBand band = wo_picture_trace_extent(picture, extent, bottoms);
  if (band.first_column >= band.end_column)
    return;
  g_autofree gint64 *tops = g_new(gint64, picture->width);
  for (int x = 0; x < picture->width; x++)
    tops[x] = bottoms[x] + band.size;
  cairo_new_path(pen->cr);
  add_outline(self, pen, picture, bottoms, tops, band.first_column, band.end_column);

  /* Stroke first and fill over its inner half: a thin band would be all outline otherwise. */
  cairo_set_line_width(pen->cr, is_selected ? 4 : 2);
  wo_pen_color(pen, pen->theme->text, 1);
  cairo_stroke_preserve(pen->cr);
  guint shade = wo_picture_shade_of(picture, extent) % WO_SHADE_FADED;
  WoRgb color = wo_picture_shade_color(picture, shade);
  wo_pen_color(pen, wo_rgb_mix(color, 0xffffff, is_selected ? 0.35 : 0.2), 1);
  cairo_fill(pen->cr);
}

void wo_chart_draw_outline(const WoChart *self, WoPen *pen, const WoPicture *picture,
                           guint32 extent, gboolean is_selected)
{
  if (!wo_chart_can_place(self, picture))
    return;
  if (is_selected)
    draw_lifetime(self, pen, wo_timeline_get(picture->stacking->timeline, extent));
  cairo_save(pen->cr);
  wo_pen_clip(pen, self->area);
  if (picture->is_grouped)
    draw_group_outline(self, pen, picture, wo_picture_group_of(picture, extent));
  draw_extent_outline(self, pen, picture, extent, is_selected);
  cairo_restore(pen->cr);
}
