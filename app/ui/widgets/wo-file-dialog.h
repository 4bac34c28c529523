/* The file chooser, as the desktop provides it. */
#pragma once

#include <gtk/gtk.h>

/* Called for each chosen file, unless the widget is gone by then. */
typedef void (*WoFileChosen)(gpointer widget, GFile *file);

/* Set filters or a name on the result, which is shown with gtk_native_dialog_show() and frees
 * itself. It starts in the folder of `near` if that is not NULL. */
GtkFileChooserNative *wo_file_dialog_new(GtkWidget *widget, const char *title,
                                         GtkFileChooserAction action, GFile *near,
                                         WoFileChosen chosen);

char *wo_file_printable_name(GFile *file);
/* With the home folder as "~". */
char *wo_file_printable_folder(GFile *file);
