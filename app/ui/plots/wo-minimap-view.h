/* The strip under a plot that shows the whole trace. */
#pragma once

#include "ui/plots/wo-canvas.h"

#define WO_TYPE_MINIMAP_VIEW (wo_minimap_view_get_type())
G_DECLARE_FINAL_TYPE(WoMinimapView, wo_minimap_view, WO, MINIMAP_VIEW, WoCanvas)

/* Goes under a chart; dragging sets the visible range. */
GtkWidget *wo_minimap_view_new(WoSession *session, WoPlotKind kind);
/* Dragging moves the cursor instead. */
GtkWidget *wo_minimap_view_new_scrubber(WoSession *session);
