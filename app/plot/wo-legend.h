/* Keys that flow across the top of a plot, like words in a paragraph. */
#pragma once

#include "base/wo-vector.h"
#include "plot/wo-pen.h"

typedef enum {
  WO_SWATCH_FILL,
  WO_SWATCH_OUTLINED,
  WO_SWATCH_HATCHED,
  WO_SWATCH_LINE,
  WO_SWATCH_DOTS,
  WO_SWATCH_TINTS,
  WO_SWATCH_HIDDEN, /* an empty box, with a fainter label */
  WO_SWATCH_NONE,
  WO_SWATCH_BLANK, /* the key takes its room, but is not drawn */
} WoSwatch;

typedef struct {
  WoSwatch swatch;
  WoRgb color;
  char *label;
  WoSlotSet group; /* that the key stands for, or 0 */
} WoLegendKey;

typedef struct {
  WO_VECTOR(WoLegendKey) keys;
  gboolean is_prominent; /* for keys that carry figures */
} WoLegend;

void wo_legend_add(WoLegend *self, WoSwatch swatch, WoRgb color, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
void wo_legend_clear(WoLegend *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoLegend, wo_legend_clear)

/* Keys that do not fit the area are left out. */
void wo_legend_draw(const WoLegend *self, WoPen *pen, WoRect area);
/* The key that would be drawn at the point, or NULL. */
const WoLegendKey *wo_legend_find(const WoLegend *self, WoPen *pen, WoRect area, double x,
                                  double y);
/* The height at which no label has to be shortened to make room. */
double wo_legend_measure_height(const WoLegend *self, WoPen *pen, double width);
