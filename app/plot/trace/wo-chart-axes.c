#include "plot/trace/wo-chart-axes.h"

#include <glib/gi18n.h>
#include <math.h>

#define MIN_Y_SPACING 52
#define MIN_X_SPACING 104
#define TICK_LENGTH 4
#define Y_LABEL_ROOM 64

typedef struct {
  gint64 first;
  gint64 step;
  gint64 last;
} Ticks;

static Ticks ticks_in(WoInterval interval, gint64 step)
{
  double first = ceil(MAX(interval.start, 0) / (double)step);
  return (Ticks){(gint64)first * step, step, (gint64)floor(interval.end)};
}

static Ticks byte_ticks(const WoChart *self)
{
  /* Closer in a low plot, which would otherwise have a single label. */
  double spacing = CLAMP(self->area.height / 6, WO_LINE_HEIGHT, MIN_Y_SPACING);
  double least = wo_interval_length(self->viewport.y) * spacing / self->area.height;
  return ticks_in(self->viewport.y, (gint64)exp2(CLAMP(ceil(log2(least)), 0, 60)));
}

void wo_chart_draw_grid(const WoChart *self, WoPen *pen)
{
  Ticks ticks = byte_ticks(self);
  for (gint64 bytes = ticks.first; bytes <= ticks.last; bytes += ticks.step) {
    WoRect line = {self->area.x, round(wo_chart_y_of(self, (double)bytes)), self->area.width, 1};
    wo_pen_fill(pen, line, pen->theme->grid, 1);
  }
}

static void draw_y_axis(const WoChart *self, WoPen *pen)
{
  Ticks ticks = byte_ticks(self);
  WoTextStyle style = {pen->theme->dim_text, .align = 1, .size = 11.5};
  for (gint64 bytes = ticks.first; bytes <= ticks.last; bytes += ticks.step) {
    double y = round(wo_chart_y_of(self, (double)bytes));
    WoLabel label = wo_format_bytes_tick(bytes, ticks.step, ticks.last);
    wo_pen_fill(pen, (WoRect){self->area.x - TICK_LENGTH, y, TICK_LENGTH, 1}, pen->theme->frame, 1);

    /* Deep zooms make long labels; those move inside rather than off the edge. */
    if (wo_pen_measure(pen, label.text, style) <= Y_LABEL_ROOM)
      wo_pen_text(pen, self->area.x - 8, y, label.text, style);
    else
      wo_pen_tag(pen, wo_pen_place_tag(pen, 0, y, label.text, &self->area), label.text,
                 pen->theme->cached);
  }
}

static WoLabel format_time_tick(gint64 microseconds, Ticks ticks)
{
  int exponent = ticks.last >= 1000000 ? 6 : ticks.last >= 1000 ? 3 : 0;
  const char *unit = exponent == 6 ? "s" : exponent == 3 ? "ms" : "µs";
  int decimals = MAX(exponent - (int)floor(log10((double)ticks.step) + 1e-9), 0);
  WoLabel label;
  g_snprintf(label.text, sizeof label.text, "%.*f %s", decimals,
             (double)microseconds / pow(10, exponent), unit);
  return label;
}

static void draw_x_ticks(const WoChart *self, WoPen *pen, double middle)
{
  /* Event e is the middle of moment e + 1. */
  gboolean by_event = self->viewport.axis == WO_AXIS_EVENTS;
  double offset = by_event ? 1.5 : 0;
  WoInterval values = {self->viewport.x.start - offset, self->viewport.x.end - offset};
  Ticks ticks = ticks_in(
      values, wo_round_up_to_tick(wo_interval_length(values) * MIN_X_SPACING / self->area.width));

  WoTextStyle style = {pen->theme->dim_text, .size = 11.5};
  for (gint64 value = ticks.first; value <= ticks.last; value += ticks.step) {
    double x = floor(wo_chart_x_of(self, (double)value + offset));
    WoLabel label = by_event ? wo_format_count(value) : format_time_tick(value, ticks);
    double width = wo_pen_measure(pen, label.text, style);
    wo_pen_fill(pen, (WoRect){x, self->x_axis.y, 1, TICK_LENGTH + 1}, pen->theme->frame, 1);
    double left =
        CLAMP(x - width / 2, self->area.x - 4, self->area.x + self->area.width + 8 - width);
    wo_pen_text(pen, left, middle, label.text, style);
  }
}

void wo_chart_draw_axes(const WoChart *self, WoPen *pen)
{
  draw_y_axis(self, pen);
  wo_pen_fill(pen, (WoRect){self->area.x, self->x_axis.y, self->area.width, 1}, pen->theme->frame,
              1);

  double middle = self->x_axis.y + 15;
  WoTextStyle style = {pen->theme->dim_text, .align = 1, .size = 11.5};
  if (self->device->events.len == 0) {
    style.align = 0.5;
    wo_pen_text(pen, self->area.x + self->area.width / 2, middle,
                _("This snapshot has no trace; this is its final state"), style);
    return;
  }
  draw_x_ticks(self, pen, middle);
  wo_pen_text(pen, self->area.x - 14, middle,
              self->viewport.axis == WO_AXIS_EVENTS ? _("Event") : _("Time"), style);
}
