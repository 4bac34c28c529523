#include "plot/trace/wo-chart-private.h"

#include <glib/gi18n.h>
#include <math.h>

#define LEFT_MARGIN 76
#define RIGHT_MARGIN 16
#define TAG_ROW_HEIGHT 24
#define X_AXIS_HEIGHT 26
/* cairo's fixed-point coordinates wrap a little beyond this. */
#define FAR_AWAY 1e6

WoChart wo_chart_lay_out(WoScene *scene, const WoViewport *viewport, WoRect bounds)
{
  WoChart chart = {scene, wo_scene_get_device(scene), *viewport};
  chart.viewport.y = wo_viewport_bytes(viewport, chart.device);

  /* The legend's room does not depend on its keys, so that nothing jumps when they change. */
  gboolean is_roomy = bounds.height >= 300;
  double legend_height = is_roomy ? (bounds.width < 900 ? 3 : 2) * WO_LINE_HEIGHT : 0;
  double lanes_height = is_roomy ? wo_chart_lanes_height(scene) : 0;
  double x = bounds.x + LEFT_MARGIN;
  double width = MAX(bounds.width - LEFT_MARGIN - RIGHT_MARGIN, 1);

  chart.legend = (WoRect){x, bounds.y + 6, width, legend_height};
  chart.tags = (WoRect){x, chart.legend.y + legend_height, width, TAG_ROW_HEIGHT};
  double top = chart.tags.y + TAG_ROW_HEIGHT;
  double height = MAX(bounds.y + bounds.height - X_AXIS_HEIGHT - lanes_height - top, 1);
  chart.area = (WoRect){x, top, width, height};
  chart.x_axis = (WoRect){x, top + height, width, X_AXIS_HEIGHT};
  chart.lanes = (WoRect){x, chart.x_axis.y + X_AXIS_HEIGHT, width, lanes_height};
  return chart;
}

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

void wo_chart_draw_background(const WoChart *self, WoPen *pen, const WoPicture *picture)
{
  if (wo_chart_can_place(self, picture))
    wo_chart_draw_under_line(self, pen, picture);
  wo_chart_draw_grid(self, pen);
}

void wo_chart_draw_picture(const WoChart *self, WoPen *pen, const WoPicture *picture)
{
  if (!wo_chart_can_place(self, picture) || picture->surface == NULL)
    return;

  const WoViewport *from = &picture->viewport;
  const WoViewport *to = &self->viewport;
  double stretch_x = wo_interval_length(from->x) / wo_interval_length(to->x);
  double stretch_y = wo_interval_length(from->y) / wo_interval_length(to->y);
  double left = wo_interval_fraction(to->x, from->x.start);
  double top = 1 - wo_interval_fraction(to->y, from->y.end);
  /* Past this a stale picture says nothing, and its matrix is more than cairo can take. */
  if (fabs(log2(stretch_x)) > 6 || fabs(log2(stretch_y)) > 6 || fabs(left) > 64 || fabs(top) > 64 ||
      cairo_surface_status(picture->surface) != CAIRO_STATUS_SUCCESS)
    return;

  cairo_save(pen->cr);
  wo_pen_clip(pen, self->area);
  cairo_translate(pen->cr, wo_chart_snap(self, picture, self->area.x + left * self->area.width),
                  wo_chart_snap(self, picture, self->area.y + top * self->area.height));
  cairo_scale(pen->cr, stretch_x * self->area.width / picture->width,
              stretch_y * self->area.height / picture->height);
  cairo_set_source_surface(pen->cr, picture->surface, 0, 0);
  cairo_pattern_set_filter(cairo_get_source(pen->cr), CAIRO_FILTER_NEAREST);
  cairo_paint(pen->cr);
  cairo_restore(pen->cr);
}

static void draw_legend(const WoChart *self, WoPen *pen, const WoPicture *picture)
{
  const WoTheme *theme = pen->theme;
  g_auto(WoLegend) legend = {0};
  wo_legend_add(&legend, WO_SWATCH_LINE, theme->text, "%s",
                picture->kind == WO_PLOT_TRACE ? _("Reserved") : _("In use (allocated)"));
  wo_chart_add_prediction_key(self, theme, &legend);
  if (picture->kind == WO_PLOT_CACHE)
    wo_legend_add(&legend, WO_SWATCH_OUTLINED, theme->cached, "%s", _("Faded: reserved but free"));
  wo_chart_add_device_keys(self, theme, &legend);
  if (picture->n_detailed < picture->n_in_view)
    wo_legend_add(&legend, WO_SWATCH_FILL, theme->summary, _("%s smaller, merged"),
                  wo_format_count(picture->n_in_view - picture->n_detailed).text);
  if (picture->n_lanes > 1)
    wo_legend_add(&legend, WO_SWATCH_FILL, theme->envelope, "%s", _("Free in private pools"));
  wo_coloring_add_keys(picture->coloring, theme, picture->kind == WO_PLOT_CACHE, &legend);
  wo_legend_draw(&legend, pen, self->legend);
}

void wo_chart_draw_foreground(const WoChart *self, WoPen *pen, const WoPicture *picture)
{
  wo_chart_draw_device(self, pen);
  if (wo_chart_can_place(self, picture))
    wo_chart_draw_line(self, pen, picture);
  wo_chart_draw_prediction(self, pen);
  if (picture != NULL) {
    wo_chart_draw_marks(self, pen, picture);
    draw_legend(self, pen, picture);
  }
  wo_chart_draw_axes(self, pen);
  wo_chart_draw_lanes(self, pen);
}

void wo_chart_draw(const WoChart *self, WoPen *pen, const WoPicture *picture)
{
  wo_chart_draw_background(self, pen, picture);
  wo_chart_draw_picture(self, pen, picture);
  wo_chart_draw_foreground(self, pen, picture);
}
