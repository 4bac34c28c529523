/* The Trace or Cache plot. It paints on a worker and emits "painted" for each new picture. */
#pragma once

#include "plot/trace/wo-chart.h"
#include "ui/plots/wo-canvas.h"

#define WO_TYPE_CHART_VIEW (wo_chart_view_get_type())
G_DECLARE_FINAL_TYPE(WoChartView, wo_chart_view, WO, CHART_VIEW, WoCanvas)

GtkWidget *wo_chart_view_new(WoSession *session, WoPlotKind kind);

WoChart wo_chart_view_get_chart(WoChartView *self);
/* NULL until the first is painted. It lags behind the session unless the view is settled. */
const WoPicture *wo_chart_view_get_picture(WoChartView *self);
gboolean wo_chart_view_is_settled(WoChartView *self);
/* The group that is drawn at the point, or whose key is; or 0. */
WoSlotSet wo_chart_view_find_group(WoChartView *self, WoPoint at);
