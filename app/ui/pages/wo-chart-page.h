/* A chart with its minimap and its detail slider. */
#pragma once

#include "ui/plots/wo-chart-view.h"

#define WO_TYPE_CHART_PAGE (wo_chart_page_get_type())
G_DECLARE_FINAL_TYPE(WoChartPage, wo_chart_page, WO, CHART_PAGE, GtkBox)

GtkWidget *wo_chart_page_new(WoSession *session, WoPlotKind kind);
