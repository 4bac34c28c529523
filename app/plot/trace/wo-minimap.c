#include "plot/trace/wo-minimap.h"

#include <math.h>

#define GRIP_REACH 5
#define MIN_BRUSH_WIDTH 4
#define CLICK_SLACK 3

static double x_of(WoRect strip, const WoViewport *whole, double value)
{
  return strip.x + wo_interval_fraction(whole->x, value) * strip.width;
}

static double value_at(WoRect strip, const WoViewport *whole, double x)
{
  return wo_interval_value(whole->x, (x - strip.x) / strip.width);
}

static void draw_ooms(WoPen *pen, WoRect strip, const WoDevice *device, const WoViewport *whole)
{
  const WoIndexVector *ooms = &device->ooms;
  for (gsize i = 0; i < ooms->len;) {
    double middle = wo_viewport_moment_middle(whole, device, ooms->data[i] + 1);
    double x = round(x_of(strip, whole, middle));
    double left = CLAMP(x - 1, strip.x, strip.x + strip.width - 2);
    wo_pen_fill(pen, (WoRect){left, strip.y, 2, strip.height}, pen->theme->alarm, 1);

    gsize n_covered =
        wo_viewport_count_events_before(whole, device, ooms, value_at(strip, whole, x + 1));
    i = MAX(i + 1, n_covered);
  }
}

void wo_minimap_draw_outline(WoPen *pen, WoRect strip, const WoScene *scene, WoPlotKind kind,
                             WoAxis axis, int n_columns)
{
  const WoDevice *device = wo_scene_get_device(scene);
  const WoSteps *steps = &wo_scene_get_facts(scene)->steps;
  const WoSeries *total =
      kind == WO_PLOT_TRACE ? &device->allocations.total : &device->segments.total;
  WoViewport whole = wo_viewport_whole(device, axis);
  WoExtremes overall = wo_series_overall(total);
  double pixels_per_byte = (strip.height - 4) / (double)MAX(overall.high, 1);
  WoRgb color = wo_rgb_mix(pen->theme->summary, pen->theme->dim_text, 0.25);

  wo_pen_fill(pen, strip, pen->theme->cached, 1);
  double width = strip.width / n_columns;
  for (int column = 0; column < n_columns; column++) {
    double x = strip.x + column * width;
    WoMomentRange moments = wo_viewport_column_moments(&whole, device, steps, column, n_columns);
    WoExtremes extremes = wo_series_extremes(total, moments.first, moments.last);
    double bottom = strip.y + strip.height;
    wo_pen_fill(pen, (WoRect){x, bottom, width, -(double)extremes.high * pixels_per_byte}, color,
                0.5);
    wo_pen_fill(pen, (WoRect){x, bottom, width, -(double)extremes.low * pixels_per_byte}, color, 1);
  }
  draw_ooms(pen, strip, device, &whole);
}

static WoInterval brush_span(WoRect strip, const WoDevice *device, const WoViewport *viewport)
{
  WoViewport whole = wo_viewport_whole(device, viewport->axis);
  double left = round(x_of(strip, &whole, viewport->x.start));
  left = MIN(left, strip.x + strip.width - MIN_BRUSH_WIDTH);
  return (WoInterval){left,
                      MAX(round(x_of(strip, &whole, viewport->x.end)), left + MIN_BRUSH_WIDTH)};
}

void wo_minimap_draw_brush(WoPen *pen, WoRect strip, const WoDevice *device,
                           const WoViewport *viewport)
{
  WoInterval span = brush_span(strip, device, viewport);
  if (wo_interval_length(span) >= strip.width)
    return;

  const WoTheme *theme = pen->theme;
  wo_pen_fill(pen, (WoRect){strip.x, strip.y, span.start - strip.x, strip.height},
              theme->background, 0.55);
  wo_pen_fill(pen, (WoRect){span.end, strip.y, strip.x + strip.width - span.end, strip.height},
              theme->background, 0.55);

  WoRect brush = {span.start + 0.5, strip.y + 0.5, wo_interval_length(span) - 1, strip.height - 1};
  wo_pen_rounded_path(pen, brush, 2);
  wo_pen_color(pen, theme->accent, 1);
  cairo_set_line_width(pen->cr, 1);
  cairo_stroke(pen->cr);
  wo_pen_rounded_path(pen, (WoRect){span.start - 1, strip.y + strip.height / 2 - 8, 3, 16}, 1.5);
  wo_pen_rounded_path(pen, (WoRect){span.end - 2, strip.y + strip.height / 2 - 8, 3, 16}, 1.5);
  cairo_fill(pen->cr);
}

/* Tinted, since the brush veils what is out of view. */
void wo_minimap_draw_period(WoPen *pen, WoRect strip, const WoDevice *device, WoAxis axis,
                            WoMomentRange period)
{
  if (period.first >= period.last)
    return;
  WoViewport whole = wo_viewport_whole(device, axis);
  WoInterval span = wo_viewport_span_of_period(&whole, device, period);
  double left = MIN(round(x_of(strip, &whole, span.start)), strip.x + strip.width - 2);
  double width = MAX(round(x_of(strip, &whole, span.end)) - left, 2);
  wo_pen_fill(pen, (WoRect){left, strip.y, width, strip.height}, pen->theme->accent, 0.25);
  wo_pen_fill(pen, (WoRect){left, strip.y, width, 3}, pen->theme->accent, 1);
}

WoBrushGrip wo_minimap_grip_at(WoRect strip, const WoDevice *device, const WoViewport *viewport,
                               double x)
{
  WoInterval span = brush_span(strip, device, viewport);
  double length = wo_interval_length(span);
  if (length >= strip.width || x < span.start - GRIP_REACH || x > span.end + GRIP_REACH)
    return WO_BRUSH_NEW;
  /* A narrow brush has no room for grips of its own. */
  if (length < 3 * GRIP_REACH || (x > span.start + GRIP_REACH && x < span.end - GRIP_REACH))
    return WO_BRUSH_MOVE;
  return x <= span.start + GRIP_REACH ? WO_BRUSH_START : WO_BRUSH_END;
}

WoViewport wo_minimap_drag(WoRect strip, const WoDevice *device, const WoViewport *before,
                           double from, double to)
{
  WoViewport whole = wo_viewport_whole(device, before->axis);
  WoViewport after = *before;
  double origin = value_at(strip, &whole, from);
  double target = value_at(strip, &whole, to);
  WoBrushGrip grip = wo_minimap_grip_at(strip, device, before, from);

  gboolean is_click = grip == WO_BRUSH_NEW && fabs(to - from) < CLICK_SLACK;
  if (is_click || grip == WO_BRUSH_MOVE) {
    double distance = target - (is_click ? wo_interval_value(before->x, 0.5) : origin);
    wo_viewport_pan(&after, device, distance / wo_interval_length(before->x), 0);
    return after;
  }

  /* An end moves as far as the pointer does, since a grip is rarely taken dead on. */
  WoInterval x = before->x;
  if (grip == WO_BRUSH_START)
    x.start += target - origin;
  else if (grip == WO_BRUSH_END)
    x.end += target - origin;
  else
    x = (WoInterval){origin, target};
  WoInterval ordered = {MIN(x.start, x.end), MAX(x.start, x.end)};
  ordered.start = CLAMP(ordered.start, whole.x.start, whole.x.end);
  ordered.end = CLAMP(ordered.end, whole.x.start, whole.x.end);
  wo_viewport_set_x(&after, device, ordered);
  after.y = (WoInterval){0, 0};
  return after;
}
