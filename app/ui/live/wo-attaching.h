#pragma once

#include "ui/shell/wo-window.h"

/* Opens the recordings of these WoJob. If they have none, it asks, and then switches them on. */
void wo_window_follow_jobs(WoWindow *window, const GPtrArray *jobs);
