/* The rows under a chart's axis: the steps, the phases, then `record_function` ranges, outermost
 * first. */
#pragma once

#include "plot/trace/wo-chart-geometry.h"

double wo_chart_rows_height(WoScene *scene);
void wo_chart_draw_rows(const WoChart *self, WoPen *pen);
char *wo_chart_describe_rows(const WoChart *self, double x, double y);

/* Returns the name of the box at the point, to be freed, and its moments; or NULL. */
char *wo_chart_find_box(const WoChart *self, double x, double y, WoMomentRange *moments);
/* The middle of the row of steps. */
double wo_chart_y_of_steps(const WoChart *self);
