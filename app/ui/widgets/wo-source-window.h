/* Shows a line of a source file. */
#pragma once

#include "ui/widgets/wo-widgets.h"

/* Whether the recorded path names a file here that can be shown. */
gboolean wo_source_exists(const char *path);
/* A flat button that opens the line. */
GtkWidget *wo_source_button_new(const char *path, gint64 line);
