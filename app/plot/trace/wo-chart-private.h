#pragma once

#include "plot/trace/wo-chart.h"
#include "plot/wo-legend.h"

/* To the nearest of the picture's pixels. Rectangles on whole pixels are by far the fastest thing
 * that cairo fills, and they are crisp. */
double wo_chart_snap(const WoChart *self, const WoPicture *picture, double coordinate);
/* Not without a picture, nor with a stale one whose x means something else. */
gboolean wo_chart_can_place(const WoChart *self, const WoPicture *picture);

/* wo-axes.c */
void wo_chart_draw_grid(const WoChart *self, WoPen *pen);
void wo_chart_draw_axes(const WoChart *self, WoPen *pen);

/* wo-chart-device.c */
void wo_chart_draw_device(const WoChart *self, WoPen *pen);
void wo_chart_add_device_keys(const WoChart *self, const WoTheme *theme, WoLegend *legend);
/* A line for a tooltip, or NULL. */
char *wo_chart_describe_device(const WoChart *self, WoMoment moment);

/* wo-chart-lanes.c */
double wo_chart_lanes_height(WoScene *scene);
void wo_chart_draw_lanes(const WoChart *self, WoPen *pen);
char *wo_chart_describe_lanes(const WoChart *self, double x, double y);

/* wo-chart-line.c */
void wo_chart_draw_under_line(const WoChart *self, WoPen *pen, const WoPicture *picture);
void wo_chart_draw_line(const WoChart *self, WoPen *pen, const WoPicture *picture);

/* wo-chart-marks.c */
void wo_chart_draw_marks(const WoChart *self, WoPen *pen, const WoPicture *picture);

/* wo-chart-prediction.c */
void wo_chart_draw_prediction(const WoChart *self, WoPen *pen);
void wo_chart_add_prediction_key(const WoChart *self, const WoTheme *theme, WoLegend *legend);
char *wo_chart_describe_totals(const WoChart *self, WoMoment moment);
