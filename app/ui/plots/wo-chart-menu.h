/* The context menu of the Trace or Cache plot. */
#pragma once

#include "ui/plots/wo-chart-view.h"

/* The menu becomes a child of `host`, which contains the view and must have a layout manager. It
 * opens on a secondary click, a long press or the Menu key. */
void wo_chart_menu_attach(GtkWidget *host, WoChartView *view);
/* Such a host with only the view in it. */
GtkWidget *wo_chart_menu_wrap(GtkWidget *view);
