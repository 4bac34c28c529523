/* A short horizontal bar in one of the plots' colours. */
#pragma once

#include "ui/widgets/wo-widgets.h"

#define WO_TYPE_BAR (wo_bar_get_type())
G_DECLARE_FINAL_TYPE(WoBar, wo_bar, WO, BAR, GtkWidget)

GtkWidget *wo_bar_new(double fraction, WoRgb color);
void wo_bar_set(WoBar *self, double fraction, WoRgb color);
