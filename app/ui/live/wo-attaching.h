/* From the choice of a job to its recording in a tab: the question, the wait and the outcome. */
#pragma once

#include <gtk/gtk.h>

/* Opens the recordings of these WoJob, through the window's "win.open-path". If they have none, it
 * asks, and then switches them on. */
void wo_follow_jobs(GtkWindow *window, const GPtrArray *jobs);
