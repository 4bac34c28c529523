#include "wo-test-canvas.h"

#include <stdlib.h>

WoTestCanvas wo_test_canvas(const WoTheme *theme, int width, int height, int scale)
{
  WoTestCanvas self = {.bounds = {0, 0, width, height}, .scale = scale};
  self.surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width * scale, height * scale);
  cairo_surface_set_device_scale(self.surface, scale, scale);
  wo_pen_init(&self.pen, cairo_create(self.surface), theme, NULL);
  wo_pen_fill(&self.pen, self.bounds, theme->background, 1);
  return self;
}

void wo_test_canvas_clear(WoTestCanvas *self)
{
  g_assert_cmpint(cairo_status(self->pen.cr), ==, CAIRO_STATUS_SUCCESS);
  cairo_destroy(self->pen.cr);
  wo_pen_clear(&self->pen);
  cairo_surface_destroy(self->surface);
}

WoRgb wo_test_canvas_color(const WoTestCanvas *self, double x, double y)
{
  return wo_test_pixel(self->surface, (int)(x * self->scale), (int)(y * self->scale)) & 0xffffff;
}

guint wo_test_canvas_count(const WoTestCanvas *self, WoRect rect, WoRgb color)
{
  guint count = 0;
  for (int y = 0; y < rect.height; y++) {
    for (int x = 0; x < rect.width; x++)
      count += wo_test_canvas_color(self, rect.x + x, rect.y + y) == color;
  }
  return count;
}

WoPicture *wo_test_canvas_draw_chart(WoTestCanvas *self, const WoChart *chart, WoPlotKind kind,
                                     const WoPlotStyle *style)
{
  int width = (int)chart->area.width * self->scale;
  int height = (int)chart->area.height * self->scale;
  WoPicture *picture = wo_picture_new(chart->scene, kind, style, &chart->viewport, width, height);
  wo_picture_lay_out(picture);
  wo_picture_paint(picture);
  wo_chart_draw(chart, &self->pen, picture);
  return picture;
}

guint32 wo_test_pixel(cairo_surface_t *surface, int x, int y)
{
  g_assert_true(x >= 0 && x < cairo_image_surface_get_width(surface));
  g_assert_true(y >= 0 && y < cairo_image_surface_get_height(surface));
  const guint32 *pixels = (const guint32 *)cairo_image_surface_get_data(surface);
  gsize stride = (gsize)cairo_image_surface_get_stride(surface) / sizeof *pixels;
  return pixels[(gsize)y * stride + (gsize)x];
}

int wo_test_color_distance(guint32 first, guint32 second)
{
  int distance = 0;
  for (int shift = 0; shift < 32; shift += 8) {
    int difference = (int)(first >> shift & 0xff) - (int)(second >> shift & 0xff);
    distance = MAX(distance, abs(difference));
  }
  return distance;
}
