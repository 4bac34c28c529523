/* Tries batches, remedies and allocator settings beside the Trace and Cache plots. It works only
 * while it is shown. */
#pragma once

#include "ui/state/wo-session.h"
#include "ui/widgets/wo-widgets.h"

#define WO_TYPE_WHATIF_PANEL (wo_whatif_panel_get_type())
G_DECLARE_FINAL_TYPE(WoWhatIfPanel, wo_whatif_panel, WO, WHATIF_PANEL, AdwBin)

GtkWidget *wo_whatif_panel_new(WoSession *session);
