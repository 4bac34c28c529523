/* The rows under a chart's axis: the steps, then `record_function` ranges, outermost first. */
#pragma once

#include "plot/trace/wo-chart-geometry.h"

double wo_chart_rows_height(WoScene *scene);
void wo_chart_draw_rows(const WoChart *self, WoPen *pen);
char *wo_chart_describe_rows(const WoChart *self, double x, double y);
