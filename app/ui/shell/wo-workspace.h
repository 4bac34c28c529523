/* All the views of one open snapshot. */
#pragma once

#include "ui/state/wo-session.h"
#include "ui/widgets/wo-widgets.h"

#define WO_TYPE_WORKSPACE (wo_workspace_get_type())
G_DECLARE_FINAL_TYPE(WoWorkspace, wo_workspace, WO, WORKSPACE, GtkBox)

GtkWidget *wo_workspace_new(WoScene *scene, GFile *file);

WoSession *wo_workspace_get_session(WoWorkspace *self);
/* Whether the visible page is the Trace or the Cache plot. */
gboolean wo_workspace_shows_chart(WoWorkspace *self);
/* Does nothing if the snapshot has no such device. */
void wo_workspace_pick_device(WoWorkspace *self, WoDeviceKind kind, int index);
/* The actions with the prefix "view". */
GActionGroup *wo_workspace_get_actions(WoWorkspace *self);
