#include "plot/trace/wo-chart.h"

#include "explain/wo-labels.h"
#include "plot/trace/wo-chart-axes.h"
#include "plot/trace/wo-chart-device.h"
#include "plot/trace/wo-chart-line.h"

#include <glib/gi18n.h>
#include <math.h>

#define LEFT_MARGIN 76
#define RIGHT_MARGIN 16
#define OOM_MARGIN 12 /* more, for the failed request */
#define TAG_ROW_HEIGHT 24
#define X_AXIS_HEIGHT 26

WoChart wo_chart_lay_out(WoScene *scene, const WoViewport *viewport, WoRect bounds)
{
  WoChart chart = {scene, wo_scene_get_device(scene), *viewport};
  chart.viewport.y = wo_viewport_bytes(viewport, chart.device);

  /* The legend's room does not depend on its keys, so that nothing jumps when they change. */
  gboolean is_roomy = bounds.height >= 300;
  int n_legend_rows = bounds.width < 1200 ? 3 : 2;
  double legend_height = bounds.height >= 220 ? n_legend_rows * WO_LINE_HEIGHT : 0;
  double rows_height = is_roomy ? wo_chart_rows_height(scene) : 0;
  double x = bounds.x + LEFT_MARGIN;
  double right_margin = RIGHT_MARGIN + (chart.device->ooms.len > 0 ? OOM_MARGIN : 0);
  double width = MAX(bounds.width - LEFT_MARGIN - right_margin, 1);

  chart.legend = (WoRect){x, bounds.y + 6, width, legend_height};
  chart.tags = (WoRect){x, chart.legend.y + legend_height, width, TAG_ROW_HEIGHT};
  double top = chart.tags.y + TAG_ROW_HEIGHT;
  double height = MAX(bounds.y + bounds.height - X_AXIS_HEIGHT - rows_height - top, 1);
  chart.area = (WoRect){x, top, width, height};
  chart.x_axis = (WoRect){x, top + height, width, X_AXIS_HEIGHT};
  chart.rows = (WoRect){x, chart.x_axis.y + X_AXIS_HEIGHT, width, rows_height};
  return chart;
}

WoPicture *wo_chart_begin_picture(const WoChart *self, WoPlotKind kind, const WoPlotStyle *style,
                                  const WoViewport *asked, double scale)
{
  WoPicture *picture =
      wo_picture_new(self->scene, kind, style, &self->viewport,
                     (int)lround(self->area.width * scale), (int)lround(self->area.height * scale));
  picture->fits_bytes =
      wo_interval_length(asked->y) <= 0 && (picture->style.hidden != 0 || style->folds_slab);
  return picture;
}

void wo_chart_adopt_bytes(WoChart *self, const WoPicture *picture, const WoViewport *asked)
{
  if (wo_chart_can_place(self, picture) && picture->fits_bytes && wo_interval_length(asked->y) <= 0)
    self->viewport.y = picture->viewport.y;
}

/* Beside only some of the groups, lines for all memory would suggest room that is not there. */
static gboolean shows_all_groups(const WoPicture *picture)
{
  return picture == NULL || picture->style.hidden == 0;
}

void wo_chart_draw_background(const WoChart *self, WoPen *pen, const WoPicture *picture)
{
  if (wo_chart_can_place(self, picture) && shows_all_groups(picture))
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

void wo_chart_draw_foreground(const WoChart *self, WoPen *pen, const WoPicture *picture)
{
  if (wo_chart_can_place(self, picture))
    wo_chart_draw_troughs(self, pen, picture);
  if (shows_all_groups(picture)) {
    wo_chart_draw_device(self, pen);
    if (wo_chart_can_place(self, picture))
      wo_chart_draw_line(self, pen, picture);
    wo_chart_draw_prediction(self, pen);
  }
  if (picture != NULL) {
    wo_chart_draw_marks(self, pen, picture);
    wo_chart_draw_legend(self, pen, picture);
  }
  if (shows_all_groups(picture))
    wo_chart_draw_prediction_marks(self, pen);
  wo_chart_draw_axes(self, pen);
  wo_chart_draw_rows(self, pen);
}

void wo_chart_draw(const WoChart *self, WoPen *pen, const WoPicture *picture)
{
  wo_chart_draw_background(self, pen, picture);
  wo_chart_draw_picture(self, pen, picture);
  wo_chart_draw_foreground(self, pen, picture);
}

/* What lies under the pointer */

/* Points at the middle of the pixel, since on its edge rounding could pick either neighbour. */
static double pixel_middle(double coordinate, double origin, double pixel_size)
{
  return origin + (floor((coordinate - origin) / pixel_size) + 0.5) * pixel_size;
}

WoHit wo_chart_hit(const WoChart *self, const WoPicture *picture, double x, double y)
{
  if (!wo_chart_can_place(self, picture) || !wo_rect_contains(&self->area, x, y))
    return (WoHit){WO_HIT_NOTHING, WO_NONE};
  x = pixel_middle(x, self->area.x, self->area.width / picture->width);
  y = pixel_middle(y, self->area.y, self->area.height / picture->height);
  return wo_picture_hit(picture, wo_chart_value_at(self, x), wo_chart_bytes_at(self, y));
}

static char *describe_group(const WoPicture *picture, const WoHit *hit)
{
  g_autofree char *label = wo_coloring_describe_group(picture->coloring, hit->group);
  gint64 bytes[WO_N_SLOTS];
  wo_group_totals_at(
      wo_scene_get_group_totals(picture->scene, picture->stacking->kind, picture->style.color_by),
      hit->moment, bytes);
  WoLabel all = wo_format_bytes(wo_slot_set_sum(hit->group, bytes));
  if (picture->style.highlight != NULL && !hit->is_faded)
    return g_strdup_printf(_("%s\n%s highlighted, of %s"), label, wo_format_bytes(hit->bytes).text,
                           all.text);
  return g_strjoin("\n", label, all.text, NULL);
}

static char *describe_summary(const WoPicture *picture, const WoHit *hit)
{
  if (picture->is_grouped && hit->group != 0)
    return describe_group(picture, hit);
  if (picture->is_grouped)
    return g_strdup_printf(_("%s from before the trace"), wo_format_bytes(hit->bytes).text);

  g_autofree char *text =
      g_strdup_printf(_("%s in smaller blocks\nZoom in or raise the detail to see them"),
                      wo_format_bytes(hit->bytes).text);
  if (hit->group == 0)
    return g_steal_pointer(&text);
  g_autofree char *label = wo_coloring_describe_group(picture->coloring, hit->group);
  return g_strjoin("\n", label, text, NULL);
}

static char *describe_hit(const WoChart *self, const WoPicture *picture, const WoHit *hit)
{
  const WoSites *sites = wo_scene_get_sites(self->scene);
  WoLabel bytes = wo_format_bytes(hit->bytes);
  switch (hit->kind) {
  case WO_HIT_EXTENT:
    return picture->kind == WO_PLOT_TRACE
               ? wo_describe_allocation(wo_scene_get_facts(self->scene), hit->extent)
               : wo_describe_segment(sites, hit->extent, hit->moment);
  case WO_HIT_SUMMARY:
    return describe_summary(picture, hit);
  case WO_HIT_ENVELOPE:
    if (picture->stacking->lanes[hit->lane].is_shared)
      return g_strdup_printf(_("%s free in several private pools"), bytes.text);
    return g_strdup_printf(_("%s free in private pool %s\nOnly that pool can use it"), bytes.text,
                           wo_pool_label(picture->stacking->lanes[hit->lane].pool).text);
  default:
    return NULL;
  }
}

char *wo_chart_describe(const WoChart *self, const WoPicture *picture, double x, double y)
{
  if (wo_rect_contains(&self->rows, x, y))
    return wo_chart_describe_rows(self, x, y);
  if (!wo_chart_can_place(self, picture) || !wo_rect_contains(&self->area, x, y))
    return NULL;

  WoHit hit = wo_chart_hit(self, picture, x, y);
  g_autofree char *what = describe_hit(self, picture, &hit);
  g_autofree char *when = wo_describe_moment(self->device, hit.moment);
  g_autofree char *totals = wo_chart_describe_totals(self, hit.moment);
  g_autofree char *device = wo_chart_describe_device(self, hit.moment);
  g_autofree char *text = what == NULL ? g_strdup_printf("%s\n%s", when, totals)
                                       : g_strdup_printf("%s\n%s: %s", what, when, totals);
  return g_strjoin("\n", text, device, NULL);
}
