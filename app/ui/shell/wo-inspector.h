/* The details of the selection; without one, of what is under the pointer, else of the cursor. */
#pragma once

#include "explain/wo-inspection.h"
#include "ui/state/wo-session.h"
#include "ui/widgets/wo-widgets.h"

#define WO_TYPE_INSPECTOR (wo_inspector_get_type())
G_DECLARE_FINAL_TYPE(WoInspector, wo_inspector, WO, INSPECTOR, AdwBin)

GtkWidget *wo_inspector_new(WoSession *session);
void wo_inspector_set_previews_hover(WoInspector *self, gboolean previews_hover);
void wo_inspector_copy(WoInspector *self);
