#pragma once

#include "ui/wo-widgets.h"

void wo_preferences_window_show(GtkWindow *parent);
