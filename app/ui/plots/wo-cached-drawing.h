/* A drawing that is kept, for the slow part of a widget that is redrawn as the pointer moves. */
#pragma once

#include "ui/plots/wo-canvas.h"

typedef struct {
  cairo_surface_t *surface;
} WoCachedDrawing;

/* Draws into `bounds`, whose corner is at (0, 0). */
typedef void (*WoDrawFunc)(WoCanvas *canvas, WoPen *pen, WoRect bounds);

/* Shows the kept drawing at `place`. Calls `draw` first if there is none of that size and scale. */
void wo_cached_drawing_show(WoCachedDrawing *self, WoCanvas *canvas, WoPen *pen, WoRect place,
                            WoDrawFunc draw);
void wo_cached_drawing_clear(WoCachedDrawing *self);
