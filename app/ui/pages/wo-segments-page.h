/* The event list beside the map of segments, over a scrubber. */
#pragma once

#include "ui/plots/wo-segments-view.h"

#define WO_TYPE_SEGMENTS_PAGE (wo_segments_page_get_type())
G_DECLARE_FINAL_TYPE(WoSegmentsPage, wo_segments_page, WO, SEGMENTS_PAGE, GtkBox)

GtkWidget *wo_segments_page_new(WoSession *session);
WoSegmentsView *wo_segments_page_get_view(WoSegmentsPage *self);
