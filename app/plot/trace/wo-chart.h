/* Everything around and on top of a picture: axes, legend, lines, marks and the selection.
 *
 * The chart has a viewport of its own, and stretches the picture to it. That keeps the window
 * responsive while a picture for the new view is still being painted. */
#pragma once

#include "plot/trace/wo-chart-geometry.h"
#include "plot/trace/wo-chart-legend.h"
#include "plot/trace/wo-chart-marks.h"
#include "plot/trace/wo-chart-prediction.h"
#include "plot/trace/wo-chart-rows.h"

/* Borrows the scene. `bounds` should be whole pixels. */
WoChart wo_chart_lay_out(WoScene *scene, const WoViewport *viewport, WoRect bounds);

/* A picture for the chart's area, yet to be laid out. `asked` is the viewport that the chart was
 * laid out with. */
WoPicture *wo_chart_begin_picture(const WoChart *self, WoPlotKind kind, const WoPlotStyle *style,
                                  const WoViewport *asked, double scale);
/* Takes the byte range of a laid-out picture that has fitted its own. It may be NULL. */
void wo_chart_adopt_bytes(WoChart *self, const WoPicture *picture, const WoViewport *asked);

/* The three parts of a chart, in order. Vector output replaces the middle one. */
void wo_chart_draw_background(const WoChart *self, WoPen *pen, const WoPicture *picture);
void wo_chart_draw_picture(const WoChart *self, WoPen *pen, const WoPicture *picture);
void wo_chart_draw_foreground(const WoChart *self, WoPen *pen, const WoPicture *picture);
void wo_chart_draw(const WoChart *self, WoPen *pen, const WoPicture *picture);

WoHit wo_chart_hit(const WoChart *self, const WoPicture *picture, double x, double y);
/* Lines for a tooltip about the point, or NULL. */
char *wo_chart_describe(const WoChart *self, const WoPicture *picture, double x, double y);
