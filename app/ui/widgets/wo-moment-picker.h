/* Chooses a moment of a run: its start, peak, OOM or end, the end of a step, or an event. It offers
 * only what the run has, and emits "changed" when the user has chosen. */
#pragma once

#include "explain/wo-moment-text.h"
#include "plot/wo-scene.h"

#include <gtk/gtk.h>

#define WO_TYPE_MOMENT_PICKER (wo_moment_picker_get_type())
G_DECLARE_FINAL_TYPE(WoMomentPicker, wo_moment_picker, WO, MOMENT_PICKER, GtkBox)

/* `name` is the accessible name. */
WoMomentPicker *wo_moment_picker_new(const char *name);

/* Takes the nearest moment that the run has, and emits nothing. */
void wo_moment_picker_set(WoMomentPicker *self, WoScene *scene, WoMomentName name);
WoMomentName wo_moment_picker_get_name(WoMomentPicker *self);
WoMoment wo_moment_picker_get_moment(WoMomentPicker *self);
