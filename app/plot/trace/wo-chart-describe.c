#include "explain/wo-labels.h"
#include "plot/trace/wo-chart-private.h"

#include <glib/gi18n.h>
#include <math.h>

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

static char *describe_summary(const WoHit *hit)
{
  g_autofree char *text =
      g_strdup_printf(_("%s in smaller blocks\nZoom in or raise the detail to see them"),
                      wo_format_bytes(hit->bytes).text);
  return hit->label != NULL ? g_strjoin("\n", hit->label, text, NULL) : g_steal_pointer(&text);
}

static char *describe_hit(const WoChart *self, const WoPicture *picture, const WoHit *hit)
{
  const WoSites *sites = wo_scene_get_sites(self->scene);
  WoLabel bytes = wo_format_bytes(hit->bytes);
  switch (hit->kind) {
  case WO_HIT_EXTENT:
    return picture->kind == WO_PLOT_TRACE ? wo_describe_allocation(sites, hit->extent)
                                          : wo_describe_segment(sites, hit->extent, hit->moment);
  case WO_HIT_SUMMARY:
    return describe_summary(hit);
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
  if (wo_rect_contains(&self->lanes, x, y))
    return wo_chart_describe_lanes(self, x, y);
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
