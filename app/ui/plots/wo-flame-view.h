/* The flame graph at the session's cursor or of its period, within its filter. A click highlights a
 * box's allocations, and a double click zooms to it. */
#pragma once

#include "plot/flame/wo-flame-graph.h"
#include "ui/plots/wo-canvas.h"

#define WO_TYPE_FLAME_VIEW (wo_flame_view_get_type())
G_DECLARE_FINAL_TYPE(WoFlameView, wo_flame_view, WO, FLAME_VIEW, WoCanvas)

WoFlameView *wo_flame_view_new(WoSession *session);
/* At the cursor, made at once if the one on the screen is behind. */
WoFlameGraph wo_flame_view_get_graph(WoFlameView *self);
/* What that graph is of. */
WoBlockChoice wo_flame_view_get_blocks(WoFlameView *self);
void wo_flame_view_set_measure(WoFlameView *self, WoMeasure measure);
GtkAdjustment *wo_flame_view_get_scroll(WoFlameView *self);
void wo_flame_view_reset_zoom(WoFlameView *self);
