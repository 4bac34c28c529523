/* What points at things in a chart: the peak, OOMs, the cursor and outlines. */
#pragma once

#include "plot/trace/wo-chart-geometry.h"

void wo_chart_draw_cursor(const WoChart *self, WoPen *pen, WoMoment moment);
/* Outlines one of the picture's extents: lightly under the pointer, boldly when selected. */
void wo_chart_draw_outline(const WoChart *self, WoPen *pen, const WoPicture *picture,
                           guint32 extent, gboolean is_selected);
void wo_chart_draw_marks(const WoChart *self, WoPen *pen, const WoPicture *picture);
