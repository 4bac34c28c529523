#include "ui/plots/wo-cached-drawing.h"

static gboolean has_size(const WoCachedDrawing *self, int width, int height)
{
  return self->surface != NULL && cairo_image_surface_get_width(self->surface) == width &&
         cairo_image_surface_get_height(self->surface) == height;
}

void wo_cached_drawing_show(WoCachedDrawing *self, WoCanvas *canvas, WoPen *pen, WoRect place,
                            WoDrawFunc draw)
{
  int scale = gtk_widget_get_scale_factor(GTK_WIDGET(canvas));
  int width = (int)place.width * scale;
  int height = (int)place.height * scale;
  if (!has_size(self, width, height)) {
    wo_cached_drawing_clear(self);
    self->surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height);
    cairo_surface_set_device_scale(self->surface, scale, scale);

    cairo_t *cr = cairo_create(self->surface);
    g_auto(WoPen) own_pen = {0};
    wo_widget_begin_drawing(GTK_WIDGET(canvas), &own_pen, cr, pen->theme);
    draw(canvas, &own_pen, (WoRect){0, 0, place.width, place.height});
    cairo_destroy(cr);
  }
  cairo_set_source_surface(pen->cr, self->surface, place.x, place.y);
  cairo_paint(pen->cr);
}

void wo_cached_drawing_clear(WoCachedDrawing *self)
{
  g_clear_pointer(&self->surface, cairo_surface_destroy);
}
