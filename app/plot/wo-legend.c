#include "plot/wo-legend.h"

#include <math.h>

#define SWATCH_SIZE 10
#define SWATCH_ADVANCE 15
#define KEY_GAP 14
#define MAX_LABEL_WIDTH 230

void wo_legend_add(WoLegend *self, WoSwatch swatch, WoRgb color, const char *format, ...)
{
  va_list arguments;
  va_start(arguments, format);
  WoLegendKey key = {swatch, color, g_strdup_vprintf(format, arguments)};
  va_end(arguments);
  wo_vector_push(&self->keys, key);
}

void wo_legend_clear(WoLegend *self)
{
  for (gsize i = 0; i < self->keys.len; i++)
    g_free(self->keys.data[i].label);
  wo_vector_clear(&self->keys);
}

static void draw_tints(WoPen *pen, WoRect box)
{
  double half = box.width / 2;
  for (guint row = 0; row < 2; row++) {
    for (guint column = 0; column < 2; column++) {
      WoRect quarter = {box.x + half * column, box.y + half * row, half, half};
      wo_pen_fill(pen, quarter, wo_theme_slot(pen->theme, WO_SLOT_FIRST_TINT + 2 * row + column),
                  1);
    }
  }
}

static void draw_swatch(WoPen *pen, const WoLegendKey *key, double x, double y)
{
  WoRect box = {x, round(y - SWATCH_SIZE / 2.0), SWATCH_SIZE, SWATCH_SIZE};
  switch (key->swatch) {
  case WO_SWATCH_LINE:
    wo_pen_fill(pen, (WoRect){x, round(y) - 1, SWATCH_SIZE + 1, 2}, key->color, 1);
    break;
  case WO_SWATCH_DOTS:
    for (int dot = 0; dot < SWATCH_SIZE; dot += 4)
      wo_pen_fill(pen, (WoRect){x + dot, round(y) - 1, 2, 2}, key->color, 1);
    break;
  case WO_SWATCH_HIDDEN:
    wo_pen_rounded_path(pen, (WoRect){box.x + 0.5, box.y + 0.5, box.width - 1, box.height - 1}, 2);
    wo_pen_color(pen, key->color, 1);
    cairo_set_line_width(pen->cr, 1);
    cairo_stroke(pen->cr);
    break;
  case WO_SWATCH_OUTLINED:
    wo_pen_fill(pen, box, pen->theme->frame, 1);
    wo_pen_fill(pen, (WoRect){box.x + 1, box.y + 1, box.width - 2, box.height - 2}, key->color, 1);
    break;
  case WO_SWATCH_HATCHED:
    wo_pen_fill(pen, box, key->color, 1);
    wo_pen_hatch(pen, box, pen->theme->background, 0.85);
    break;
  case WO_SWATCH_TINTS:
    draw_tints(pen, box);
    break;
  case WO_SWATCH_FILL:
    wo_pen_rounded_path(pen, box, 2);
    wo_pen_color(pen, key->color, 1);
    cairo_fill(pen->cr);
    break;
  case WO_SWATCH_NONE:
  case WO_SWATCH_BLANK:
    break;
  }
}

static WoTextStyle label_style(const WoLegend *self, const WoPen *pen, double max_width)
{
  WoRgb color = self->is_prominent ? pen->theme->text : pen->theme->dim_text;
  return (WoTextStyle){color, .max_width = max_width, .size = 11.5, .bold = self->is_prominent};
}

static double indent_of(const WoLegendKey *key)
{
  return key->swatch == WO_SWATCH_NONE ? 0 : SWATCH_ADVANCE;
}

/* Returns the height that all keys take. `places` is NULL, or gets one for each key. */
static double flow(const WoLegend *self, const double *widths, double max_width, WoRect area,
                   WoRect *places)
{
  double x = 0;
  double y = 0;
  for (gsize i = 0; i < self->keys.len; i++) {
    double width = indent_of(&self->keys.data[i]) + MIN(widths[i], max_width);
    if (x > 0 && x + width > area.width) {
      x = 0;
      y += WO_LINE_HEIGHT;
    }
    if (places != NULL && y + WO_LINE_HEIGHT <= area.height)
      places[i] = (WoRect){area.x + x, area.y + y, width, WO_LINE_HEIGHT};
    x += width + KEY_GAP;
  }
  return y + WO_LINE_HEIGHT;
}

static double *measure_labels(const WoLegend *self, WoPen *pen)
{
  double *widths = g_new0(double, self->keys.len + 1);
  for (gsize i = 0; i < self->keys.len; i++)
    widths[i] = wo_pen_measure(pen, self->keys.data[i].label, label_style(self, pen, 0));
  return widths;
}

double wo_legend_measure_height(const WoLegend *self, WoPen *pen, double width)
{
  g_autofree double *widths = measure_labels(self, pen);
  return flow(self, widths, MAX_LABEL_WIDTH, (WoRect){.width = width}, NULL);
}

/* A key that does not fit gets an empty place. */
static WoRect *place_keys(const WoLegend *self, WoPen *pen, WoRect area, int *max_width)
{
  g_autofree double *widths = measure_labels(self, pen);
  /* Shorter labels are better than missing keys. */
  *max_width = MAX_LABEL_WIDTH;
  while (*max_width > 90 && flow(self, widths, *max_width, area, NULL) > area.height)
    *max_width -= 10;
  WoRect *places = g_new0(WoRect, self->keys.len + 1);
  flow(self, widths, *max_width, area, places);
  return places;
}

void wo_legend_draw(const WoLegend *self, WoPen *pen, WoRect area)
{
  int max_width;
  g_autofree WoRect *places = place_keys(self, pen, area, &max_width);
  for (gsize i = 0; i < self->keys.len && places[i].height > 0; i++) {
    const WoLegendKey *key = &self->keys.data[i];
    if (key->swatch == WO_SWATCH_BLANK)
      continue;
    double middle = places[i].y + WO_LINE_HEIGHT / 2.0;
    WoTextStyle style = label_style(self, pen, max_width);
    if (key->swatch == WO_SWATCH_HIDDEN)
      style.color = wo_rgb_mix(style.color, pen->theme->background, 0.35);
    draw_swatch(pen, key, places[i].x, middle);
    wo_pen_site(pen, places[i].x + indent_of(key), middle, key->label, style);
  }
}

const WoLegendKey *wo_legend_find(const WoLegend *self, WoPen *pen, WoRect area, double x, double y)
{
  int max_width;
  g_autofree WoRect *places = place_keys(self, pen, area, &max_width);
  for (gsize i = 0; i < self->keys.len; i++) {
    if (wo_rect_contains(&places[i], x, y))
      return &self->keys.data[i];
  }
  return NULL;
}
