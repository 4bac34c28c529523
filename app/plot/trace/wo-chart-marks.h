/* What points at things in a chart: the peak, OOMs, the cursor, the period and outlines. */
#pragma once

#include "plot/trace/wo-chart-geometry.h"

void wo_chart_draw_cursor(const WoChart *self, WoPen *pen, WoMoment moment);
/* Draws nothing for a period without events. */
void wo_chart_draw_period(const WoChart *self, WoPen *pen, WoMomentRange period);
/* Outlines one of the picture's extents: lightly under the pointer, boldly when selected. Stacked
 * by group, its group is outlined too. */
void wo_chart_draw_outline(const WoChart *self, WoPen *pen, const WoPicture *picture,
                           guint32 extent, gboolean is_selected);
void wo_chart_draw_marks(const WoChart *self, WoPen *pen, const WoPicture *picture);
