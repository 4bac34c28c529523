/* The Segments plot at the session's cursor. */
#pragma once

#include "plot/segments/wo-segment-map.h"
#include "ui/plots/wo-canvas.h"

#define WO_TYPE_SEGMENTS_VIEW (wo_segments_view_get_type())
G_DECLARE_FINAL_TYPE(WoSegmentsView, wo_segments_view, WO, SEGMENTS_VIEW, WoCanvas)

GtkWidget *wo_segments_view_new(WoSession *session);

/* The map at the cursor, made at once if the one on the screen is behind. */
const WoSegmentMap *wo_segments_view_get_map(WoSegmentsView *self);
/* Whether the screen has caught up with the session. */
gboolean wo_segments_view_is_settled(WoSegmentsView *self);
GtkAdjustment *wo_segments_view_get_scroll(WoSegmentsView *self);

/* A factor of 0 shows everything. */
void wo_segments_view_zoom(WoSegmentsView *self, double factor);
void wo_segments_view_fit_selection(WoSegmentsView *self);
