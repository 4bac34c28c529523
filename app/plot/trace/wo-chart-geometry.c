#include "plot/trace/wo-chart-geometry.h"

#include <math.h>

/* cairo's fixed-point coordinates wrap a little beyond this. */
#define FAR_AWAY 1e6

double wo_chart_x_of(const WoChart *self, double value)
{
  double x = self->area.x + wo_interval_fraction(self->viewport.x, value) * self->area.width;
  return CLAMP(x, -FAR_AWAY, FAR_AWAY);
}

double wo_chart_y_of(const WoChart *self, double bytes)
{
  double y = self->area.y + (1 - wo_interval_fraction(self->viewport.y, bytes)) * self->area.height;
  return CLAMP(y, self->area.y - 8, self->area.y + self->area.height + 8);
}

double wo_chart_x_of_moment(const WoChart *self, WoMoment moment)
{
  return wo_chart_x_of(self, wo_viewport_moment_middle(&self->viewport, self->device, moment));
}

double wo_chart_value_at(const WoChart *self, double x)
{
  return wo_interval_value(self->viewport.x, (x - self->area.x) / self->area.width);
}

double wo_chart_bytes_at(const WoChart *self, double y)
{
  return wo_interval_value(self->viewport.y, 1 - (y - self->area.y) / self->area.height);
}

WoInterval wo_chart_span_of_period(const WoChart *self, WoMomentRange period)
{
  WoInterval x = wo_viewport_span_of_period(&self->viewport, self->device, period);
  return (WoInterval){wo_chart_x_of(self, x.start), wo_chart_x_of(self, x.end)};
}

WoMoment wo_chart_period_end_at(const WoChart *self, double x)
{
  double value = wo_chart_value_at(self, CLAMP(x, self->area.x, self->area.x + self->area.width));
  /* Among events, the nearest boundary. */
  if (self->viewport.axis == WO_AXIS_EVENTS)
    value -= 0.5;
  return wo_viewport_moment_at(&self->viewport, self->device, value);
}

double wo_chart_x_of_column(const WoChart *self, const WoPicture *picture, int column)
{
  return wo_chart_x_of(self,
                       wo_interval_value(picture->viewport.x, (double)column / picture->width));
}

double wo_chart_snap(const WoChart *self, const WoPicture *picture, double coordinate)
{
  double scale = picture->width / self->area.width;
  return round(coordinate * scale) / scale;
}

gboolean wo_chart_can_place(const WoChart *self, const WoPicture *picture)
{
  return picture != NULL && wo_scene_get_device(picture->scene) == self->device &&
         picture->viewport.axis == self->viewport.axis;
}

gint64 wo_round_up_to_tick(double least)
{
  double decade = pow(10, floor(log10(CLAMP(least, 1, 1e17))));
  double multiple = least <= decade ? 1 : least <= 2 * decade ? 2 : least <= 5 * decade ? 5 : 10;
  return (gint64)(multiple * decade);
}
