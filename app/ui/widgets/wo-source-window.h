/* Shows a line of a source file. */
#pragma once

#include "model/wo-symbols.h"
#include "ui/widgets/wo-widgets.h"

void wo_source_window_show(GtkWidget *parent, const WoSymbols *symbols, const char *path,
                           gint64 line);
/* A flat button that opens the line, in the recording's copy of the file or else in the file here.
 * NULL if there is neither. */
GtkWidget *wo_source_button_new(const WoSymbols *symbols, const char *path, gint64 line);
