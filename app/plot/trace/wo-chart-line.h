/* A chart's line, and the shading that goes with it. Trace has the reserved bytes above its stack;
 * Cache has the allocated bytes inside it, and the stack fades above them. */
#pragma once

#include "plot/trace/wo-chart-geometry.h"

void wo_chart_draw_under_line(const WoChart *self, WoPen *pen, const WoPicture *picture);
/* Dots along the lowest totals of a picture that is stacked by group. */
void wo_chart_draw_troughs(const WoChart *self, WoPen *pen, const WoPicture *picture);
void wo_chart_draw_line(const WoChart *self, WoPen *pen, const WoPicture *picture);
