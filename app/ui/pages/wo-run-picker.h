/* Chooses the run to compare with: this one, that of another tab, or a file, which it reads. It
 * emits "changed" (gboolean is_another_run) when there is a new scene. */
#pragma once

#include "ui/state/wo-session.h"

#include <gtk/gtk.h>

#define WO_TYPE_RUN_PICKER (wo_run_picker_get_type())
G_DECLARE_FINAL_TYPE(WoRunPicker, wo_run_picker, WO, RUN_PICKER, GtkBox)

/* `file` is the session's own. */
WoRunPicker *wo_run_picker_new(WoSession *session, GFile *file);
void wo_run_picker_open(WoRunPicker *self, GFile *file);
/* NULL for this run. */
WoScene *wo_run_picker_get_scene(WoRunPicker *self);
