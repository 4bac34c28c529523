/* A chart's grid, and its axes with their ticks and labels. */
#pragma once

#include "plot/trace/wo-chart-geometry.h"

void wo_chart_draw_grid(const WoChart *self, WoPen *pen);
void wo_chart_draw_axes(const WoChart *self, WoPen *pen);
