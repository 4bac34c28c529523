/* The whole trace in a strip, with a brush over the part in view. */
#pragma once

#include "plot/trace/wo-chart.h"

#define WO_MINIMAP_HEIGHT 44

/* The two are apart so that the outline, which costs more and rarely changes, can be cached. */
void wo_minimap_draw_outline(WoPen *pen, WoRect strip, const WoScene *scene, WoPlotKind kind,
                             WoAxis axis, int n_columns);
void wo_minimap_draw_brush(WoPen *pen, WoRect strip, const WoDevice *device,
                           const WoViewport *viewport);
void wo_minimap_draw_period(WoPen *pen, WoRect strip, const WoDevice *device, WoAxis axis,
                            WoMomentRange period);

typedef enum {
  WO_BRUSH_NEW, /* dragging marks a new range */
  WO_BRUSH_MOVE,
  WO_BRUSH_START,
  WO_BRUSH_END,
} WoBrushGrip;

WoBrushGrip wo_minimap_grip_at(WoRect strip, const WoDevice *device, const WoViewport *viewport,
                               double x);
/* The view after a drag from one x to another. A click centres the view there. */
WoViewport wo_minimap_drag(WoRect strip, const WoDevice *device, const WoViewport *before,
                           double from, double to);
