/* The buttons that jump to the peak, an OOM or the end, and zoom. They use the "view" actions. */
#pragma once

#include "ui/widgets/wo-widgets.h"

#define WO_TYPE_NAVIGATION_BAR (wo_navigation_bar_get_type())
G_DECLARE_FINAL_TYPE(WoNavigationBar, wo_navigation_bar, WO, NAVIGATION_BAR, GtkBox)
