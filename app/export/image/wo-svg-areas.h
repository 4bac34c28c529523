/* The stacked area of a Trace or Cache plot as vector shapes, in place of its painted picture. */
#pragma once

#include "plot/trace/wo-chart.h"

/* The picture must be laid out for the chart's own view. It makes at most one shape for each band,
 * so the output follows the detail limit and not the length of the trace. */
void wo_svg_areas_draw(const WoChart *chart, WoPen *pen, const WoPicture *picture);
