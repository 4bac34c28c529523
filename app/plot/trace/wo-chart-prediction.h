/* What If's predicted reserved bytes, as a line over a chart. */
#pragma once

#include "plot/trace/wo-chart-geometry.h"
#include "plot/wo-legend.h"

/* Borrows the prediction, which may be NULL. If the viewport that was `asked` for has no byte range
 * of its own, the chart's grows to hold the line, and a capacity that is near. */
void wo_chart_set_prediction(WoChart *self, const WoPrediction *prediction,
                             const WoViewport *asked);
void wo_chart_draw_prediction(const WoChart *self, WoPen *pen);
/* Its peak or its failure, and the capacity's label. They go over the chart's own marks. */
void wo_chart_draw_prediction_marks(const WoChart *self, WoPen *pen);
void wo_chart_add_prediction_key(const WoChart *self, const WoTheme *theme, WoLegend *legend);
char *wo_chart_describe_totals(const WoChart *self, WoMoment moment);
