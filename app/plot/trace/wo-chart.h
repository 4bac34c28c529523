/* Everything around and on top of a picture: axes, legend, lines, marks and the selection.
 *
 * The chart has a viewport of its own, and stretches the picture to it. That keeps the window
 * responsive while a picture for the new view is still being painted. */
#pragma once

#include "plot/trace/wo-picture.h"
#include "plot/trace/wo-prediction.h"

typedef struct {
  WoScene *scene;
  const WoDevice *device;
  WoViewport viewport; /* with its byte range filled in */
  WoRect legend;
  WoRect tags;  /* for the marks' labels, above the area */
  WoRect area;  /* the picture goes here */
  WoRect lanes; /* steps and `record_function` ranges; may have no height */
  WoRect x_axis;
  const WoPrediction *prediction; /* or NULL */
} WoChart;

/* Borrows the scene. `bounds` should be whole pixels. */
WoChart wo_chart_lay_out(WoScene *scene, const WoViewport *viewport, WoRect bounds);
/* Borrows the prediction, which may be NULL. If the viewport that was `asked` for has no byte range
 * of its own, the chart's grows to hold the line. */
void wo_chart_set_prediction(WoChart *self, const WoPrediction *prediction,
                             const WoViewport *asked);

/* Between the viewport's units and the drawing's coordinates. */
double wo_chart_x_of(const WoChart *self, double value);
double wo_chart_y_of(const WoChart *self, double bytes);
double wo_chart_x_of_moment(const WoChart *self, WoMoment moment);
double wo_chart_value_at(const WoChart *self, double x);
double wo_chart_bytes_at(const WoChart *self, double y);
/* The left edge of one of the picture's columns. */
double wo_chart_x_of_column(const WoChart *self, const WoPicture *picture, int column);

/* The three layers of a chart, in order. Vector output replaces the middle one. */
void wo_chart_draw_background(const WoChart *self, WoPen *pen, const WoPicture *picture);
void wo_chart_draw_picture(const WoChart *self, WoPen *pen, const WoPicture *picture);
void wo_chart_draw_foreground(const WoChart *self, WoPen *pen, const WoPicture *picture);
void wo_chart_draw(const WoChart *self, WoPen *pen, const WoPicture *picture);

void wo_chart_draw_cursor(const WoChart *self, WoPen *pen, WoMoment moment);
/* Outlines one of the picture's extents: lightly under the pointer, boldly when selected. */
void wo_chart_draw_outline(const WoChart *self, WoPen *pen, const WoPicture *picture,
                           guint32 extent, gboolean is_selected);

WoHit wo_chart_hit(const WoChart *self, const WoPicture *picture, double x, double y);
/* Lines for a tooltip about the point, or NULL. */
char *wo_chart_describe(const WoChart *self, const WoPicture *picture, double x, double y);
