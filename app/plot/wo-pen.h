/* Colours, lines and plain text on a cairo context. */
#pragma once

#include "plot/wo-theme.h"

#include <pango/pangocairo.h>

#define WO_LINE_HEIGHT 18

typedef struct {
  double x;
  double y;
  double width;
  double height;
} WoRect;

static inline gboolean wo_rect_contains(const WoRect *self, double x, double y)
{
  return x >= self->x && x < self->x + self->width && y >= self->y && y < self->y + self->height;
}

typedef struct {
  WoRgb color;
  double align;     /* which part of the text is at x: 0 its start, 0.5 its middle, 1 its end */
  double max_width; /* longer text is cut short with an ellipsis; 0: no limit */
  double size;      /* in pixels; 0: the usual */
  gboolean bold;
} WoTextStyle;

/* A line of text that is ready in the pen's layout. */
typedef struct {
  double x;
  double baseline;
  double width;
  WoTextStyle style; /* with its size filled in */
} WoPlacedText;

typedef struct WoPen WoPen;

struct WoPen {
  cairo_t *cr;
  const WoTheme *theme;
  PangoLayout *layout;
  /* If set, it gets each line of text in place of cairo. */
  void (*write_text)(const WoPen *pen, const WoPlacedText *text, gpointer user_data);
  gpointer write_text_data;
};

/* With a NULL `cr` the pen can only measure. A NULL `family` picks a plain sans-serif font. */
void wo_pen_init(WoPen *self, cairo_t *cr, const WoTheme *theme, const char *family);
void wo_pen_clear(WoPen *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoPen, wo_pen_clear)

/* One line, centred on y. The text is never read as markup. Both return its width. */
double wo_pen_text(WoPen *self, double x, double y, const char *text, WoTextStyle style);
/* The same for a label like "file.py:12 function". Cutting it short spares the line number, which
 * is what tells two lines of one file apart. */
double wo_pen_site(WoPen *self, double x, double y, const char *label, WoTextStyle style);
double wo_pen_measure(WoPen *self, const char *text, WoTextStyle style);

void wo_pen_color(WoPen *self, WoRgb color, double alpha);
void wo_pen_fill(WoPen *self, WoRect rect, WoRgb color, double alpha);
void wo_pen_rounded_path(WoPen *self, WoRect rect, double radius);
/* Diagonal stripes over whatever is in the rectangle. */
void wo_pen_hatch(WoPen *self, WoRect rect, WoRgb color, double alpha);
/* Draws the edges of what lies from `left` to `right` in the strip, and veils the rest. */
void wo_pen_mark_span(WoPen *self, WoRect strip, double left, double right);
void wo_pen_clip(WoPen *self, WoRect rect);

/* A label on a rounded plate, centred on (x, y) but kept inside `bounds`. */
WoRect wo_pen_place_tag(WoPen *self, double x, double y, const char *text, const WoRect *bounds);
void wo_pen_tag(WoPen *self, WoRect place, const char *text, WoRgb plate);
/* A card beside the pointer. The first line of the text is its heading. */
void wo_pen_tooltip(WoPen *self, double x, double y, const char *text, const WoRect *bounds);
