/* The line under a plot that gives the chosen period's figures, or says how to choose one. */
#pragma once

#include "ui/state/wo-session.h"

#include <gtk/gtk.h>

#define WO_TYPE_PERIOD_BAR (wo_period_bar_get_type())
G_DECLARE_FINAL_TYPE(WoPeriodBar, wo_period_bar, WO, PERIOD_BAR, GtkBox)

GtkWidget *wo_period_bar_new(WoSession *session);
