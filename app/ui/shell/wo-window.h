/* The main window: a tab for each open file, or else the welcome page. */
#pragma once

#include "ui/shell/wo-tab.h"

#define WO_TYPE_WINDOW (wo_window_get_type())
G_DECLARE_FINAL_TYPE(WoWindow, wo_window, WO, WINDOW, AdwApplicationWindow)

WoWindow *wo_window_new(GtkApplication *application);
/* Opens a snapshot or a folder in a new tab, or shows the tab that has it. */
void wo_window_open(WoWindow *self, GFile *file);
/* The same for a local path or HOST:PATH. */
void wo_window_open_path(WoWindow *self, const char *path);
/* NULL on the welcome page. */
WoTab *wo_window_get_tab(WoWindow *self);
