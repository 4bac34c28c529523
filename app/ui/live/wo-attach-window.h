#pragma once

#include "ui/shell/wo-window.h"

/* Lists this user's jobs, for `parent` to follow one. */
void wo_attach_window_show(WoWindow *parent);
