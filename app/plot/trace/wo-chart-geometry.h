/* Where a chart's parts lie, and how its coordinates relate to the viewport's and a picture's. */
#pragma once

#include "plot/trace/wo-picture.h"
#include "plot/trace/wo-prediction.h"

typedef struct {
  WoScene *scene;
  const WoDevice *device;
  WoViewport viewport; /* with its byte range filled in */
  WoRect legend;
  WoRect tags; /* for the marks' labels, above the area */
  WoRect area; /* the picture goes here */
  WoRect rows; /* steps, phases and annotations; may have no height */
  WoRect x_axis;
  const WoPrediction *prediction; /* or NULL */
} WoChart;

/* Between the viewport's units and the drawing's coordinates. */
double wo_chart_x_of(const WoChart *self, double value);
double wo_chart_y_of(const WoChart *self, double bytes);
double wo_chart_x_of_moment(const WoChart *self, WoMoment moment);
double wo_chart_value_at(const WoChart *self, double x);
double wo_chart_bytes_at(const WoChart *self, double y);
/* From the period's first event to the end of its last, and the moment whose events lie left of x.
 */
WoInterval wo_chart_span_of_period(const WoChart *self, WoMomentRange period);
WoMoment wo_chart_period_end_at(const WoChart *self, double x);
/* The left edge of one of the picture's columns. */
double wo_chart_x_of_column(const WoChart *self, const WoPicture *picture, int column);

/* To the nearest of the picture's pixels. Rectangles on whole pixels are by far the fastest thing
 * that cairo fills, and they are crisp. */
double wo_chart_snap(const WoChart *self, const WoPicture *picture, double coordinate);
/* Not without a picture, nor with a stale one whose x means something else. */
gboolean wo_chart_can_place(const WoChart *self, const WoPicture *picture);

/* The first of 1, 2, 5, 10, 20... that is at least `least`. */
gint64 wo_round_up_to_tick(double least);
