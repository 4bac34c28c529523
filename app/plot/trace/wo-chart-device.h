/* What a recording adds to a chart: the device's capacity, the memory used outside PyTorch, and the
 * stretch whose events are thinned.
 *
 * The band of outside memory hangs from the capacity line, so the gap between it and the reserved
 * bytes is what the driver calls free. */
#pragma once

#include "plot/trace/wo-chart-geometry.h"
#include "plot/wo-legend.h"

void wo_chart_draw_device(const WoChart *self, WoPen *pen);
void wo_chart_add_device_keys(const WoChart *self, const WoTheme *theme, WoLegend *legend);
/* A line for a tooltip, or NULL. */
char *wo_chart_describe_device(const WoChart *self, WoMoment moment);
