/* How far a worker has come. The worker sets it and a progress bar polls it. */
#pragma once

#include <gtk/gtk.h>

typedef struct WoProgress WoProgress;

WoProgress *wo_progress_new(void);
WoProgress *wo_progress_ref(WoProgress *self);
void wo_progress_unref(WoProgress *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoProgress, wo_progress_unref)

/* Has the shape of the lower layers' progress callbacks. A negative fraction means unknown. */
void wo_progress_report(double fraction, gpointer self);
/* Replaces whatever progress the bar was showing. */
void wo_progress_show_in(WoProgress *self, GtkProgressBar *bar);
