/* An SVG document. cairo writes the shapes, but would turn text into outlines, so the text is
 * gathered apart and laid over them. It can then be selected and searched. */
#pragma once

#include "plot/wo-pen.h"

typedef struct WoSvg WoSvg;

/* The drawing is `width` by `height`, and asks to be shown `scale` times as large. */
WoSvg *wo_svg_new(int width, int height, double scale);
void wo_svg_free(WoSvg *self);

cairo_surface_t *wo_svg_get_surface(WoSvg *self);
void wo_svg_take_text_from(WoSvg *self, WoPen *pen);
/* What a browser shows when the pointer rests in the rectangle. */
void wo_svg_add_tooltip(WoSvg *self, WoRect rect, const char *text);

/* Returns the document. Call it once, when no context draws on the surface any more. */
GString *wo_svg_finish(WoSvg *self, GError **error);
