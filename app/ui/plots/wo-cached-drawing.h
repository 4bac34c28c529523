/* A drawing that is kept, for the slow part of a widget that is redrawn as the pointer moves. */
#pragma once

#include "ui/plots/wo-canvas.h"

typedef struct {
  cairo_surface_t *surface;
} WoLayer;

/* Draws into `bounds`, whose corner is at (0, 0). */
typedef void (*WoLayerDraw)(WoCanvas *canvas, WoPen *pen, WoRect bounds);

/* Shows the kept drawing at `place`. Calls `draw` first if there is none of that size and scale. */
void wo_layer_show(WoLayer *self, WoCanvas *canvas, WoPen *pen, WoRect place, WoLayerDraw draw);
void wo_layer_clear(WoLayer *self);
