/* The pages of one snapshot, in a GtkStack: which there are, and what the visible one shows. */
#pragma once

#include "export/image/wo-image.h"
#include "ui/state/wo-session.h"

#include <gtk/gtk.h>

/* Adds the pages, and shows the one that suits the snapshot. */
void wo_page_stack_fill(GtkStack *self, WoSession *session, GFile *file);

/* Goes to the Source page, at that line of a recorded path. */
void wo_page_stack_show_source(GtkStack *self, const char *path, gint64 line);

gboolean wo_page_stack_shows(GtkStack *self, const char *page);
/* Whether the visible page has a plot, which the cursor and the selection apply to. */
gboolean wo_page_stack_shows_plot(GtkStack *self);
/* Whether it also leaves room for the inspector, which code does not. */
gboolean wo_page_stack_has_inspector(GtkStack *self);
/* Whether the plot is the Trace or the Cache plot. */
gboolean wo_page_stack_shows_chart(GtkStack *self);

/* The visible plot as it is on the screen. A page without a plot gives the Trace plot. */
WoImage wo_page_stack_to_image(GtkStack *self, WoSession *session, const char *source_name);
