/* A chart's legend, whose keys for groups can be pointed at. */
#pragma once

#include "plot/trace/wo-chart-geometry.h"

void wo_chart_draw_legend(const WoChart *self, WoPen *pen, const WoPicture *picture);
/* The group whose key is at the point, or 0. The pen only measures. */
WoSlotSet wo_chart_find_key(const WoChart *self, WoPen *pen, const WoPicture *picture, double x,
                            double y);
