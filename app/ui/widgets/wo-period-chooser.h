/* Names the session's period, chooses one by its first and last steps, and clears it. */
#pragma once

#include "ui/state/wo-session.h"
#include "ui/widgets/wo-widgets.h"

#define WO_TYPE_PERIOD_CHOOSER (wo_period_chooser_get_type())
G_DECLARE_FINAL_TYPE(WoPeriodChooser, wo_period_chooser, WO, PERIOD_CHOOSER, GtkBox)

GtkWidget *wo_period_chooser_new(WoSession *session);
