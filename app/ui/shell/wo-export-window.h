/* Asks for a format and a file, then shows the export's progress. */
#pragma once

#include "export/wo-export.h"
#include "ui/widgets/wo-widgets.h"

#define WO_TYPE_EXPORT_WINDOW (wo_export_window_get_type())
G_DECLARE_FINAL_TYPE(WoExportWindow, wo_export_window, WO, EXPORT_WINDOW, AdwWindow)

/* Keeps its own copy of the image. The outcome is told in a toast above `origin`. */
WoExportWindow *wo_export_window_new(GtkWidget *origin, const WoImage *image, GFile *source);
/* What choosing a file leads to. */
void wo_export_window_start(WoExportWindow *self, GFile *target);
