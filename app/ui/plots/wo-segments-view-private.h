#pragma once

#include "ui/plots/wo-cached-drawing.h"
#include "ui/plots/wo-segments-view.h"
#include "ui/state/wo-cursor-query.h"

struct _WoSegmentsView {
  WoCanvas parent_instance;
  WoCursorQuery *cursor_query;
  /* Both are NULL until the cursor query first answers. The map may trail the cursor. */
  WoSegmentMap *map;
  WoSegmentMap *fullest;
  WoAttributeId color_by; /* the latest whose colors are ready */
  WoCachedDrawing blocks;
  gboolean should_reveal;
  /* Fits the moment with the most reserved, so that the scale holds still while stepping. */
  double steady_scale;
  double zoom;
  GtkAdjustment *scroll;
  double scroll_before_drag;
};

WoMapHit wo_segments_view_hit(WoSegmentsView *self, WoPoint at);
void wo_segments_view_zoom_at(WoSegmentsView *self, WoPoint at, double factor);
/* Fills in the mouse and keyboard functions. */
void wo_segments_view_class_add_input(WoCanvasClass *klass);
