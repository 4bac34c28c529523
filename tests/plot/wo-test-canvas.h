/* An image to draw on and to read pixels back from. */
#pragma once

#include "plot/trace/wo-chart.h"

typedef struct {
  cairo_surface_t *surface;
  WoPen pen;
  WoRect bounds;
  int scale;
} WoTestCanvas;

/* Filled with the theme's background. */
WoTestCanvas wo_test_canvas(const WoTheme *theme, int width, int height, int scale);
/* Aborts the test if drawing has put cairo into an error state. */
void wo_test_canvas_clear(WoTestCanvas *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoTestCanvas, wo_test_canvas_clear)

/* These take the drawing's coordinates, whatever the scale. */
WoRgb wo_test_canvas_color(const WoTestCanvas *self, double x, double y);
guint wo_test_canvas_count(const WoTestCanvas *self, WoRect rect, WoRgb color);

/* Draws a whole chart over the canvas, as the window would, and returns its picture. */
WoPicture *wo_test_canvas_draw_chart(WoTestCanvas *self, const WoChart *chart, WoPlotKind kind,
                                     const WoPlotStyle *style);

/* Premultiplied ARGB. */
guint32 wo_test_pixel(cairo_surface_t *surface, int x, int y);
/* The largest difference in any channel. */
int wo_test_color_distance(guint32 first, guint32 second);
