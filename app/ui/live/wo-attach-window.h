/* The window that lists this user's jobs, for its parent to follow one. */
#pragma once

#include <gtk/gtk.h>

void wo_attach_window_show(GtkWindow *parent);
