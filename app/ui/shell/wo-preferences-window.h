/* The Preferences window. */
#pragma once

#include "ui/widgets/wo-widgets.h"

void wo_preferences_window_show(GtkWindow *parent);
