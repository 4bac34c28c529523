/* Switching a job's recording on or off from the window: the question, the wait and the outcome. */
#pragma once

#include "jobs/remote/wo-connection.h"

#include <gtk/gtk.h>

/* Opens the recordings of these WoJob, through the window's "win.open-path". If they have none, it
 * asks, and then switches them on. `connection` is NULL for this machine. */
void wo_follow_jobs(GtkWindow *window, WoConnection *connection, const GPtrArray *jobs);
/* Asks, and then switches off the recording that is being written to `path`. The job runs on. */
void wo_stop_recording(GtkWindow *window, const char *path);
