#include "plot/wo-pen.h"

#include "base/wo-installation.h"

#include <fontconfig/fontconfig.h>
#include <math.h>
#include <string.h>

#define FONT_SIZE 12
/* No line is wide enough for more, and shaping a huge name would stall the drawing. */
#define MAX_TEXT_BYTES 1024
#define HATCH_SPACING 6
#define TOOLTIP_PADDING 9
#define TOOLTIP_MAX_WIDTH 440

/* The wheel has fonts of its own, as a cluster's node may have none. Naming them in
 * $FONTCONFIG_FILE instead would affect the jobs that this program starts. */
static gpointer use_bundled_fonts(gpointer unused)
{
  g_autofree char *path = wo_installation_find(WO_PYTHON_FROM_BINDIR "/../fonts/fonts.conf", NULL);
  if (path == NULL)
    return NULL;
  FcConfig *config = FcConfigCreate();
  if (FcConfigParseAndLoad(config, (const FcChar8 *)path, FcTrue))
    FcConfigSetCurrent(config);
  FcConfigDestroy(config);
  return NULL;
}

void wo_pen_init(WoPen *self, cairo_t *cr, const WoTheme *theme, const char *family)
{
  static GOnce fonts = G_ONCE_INIT;
  g_once(&fonts, use_bundled_fonts, NULL);

  PangoContext *context = pango_font_map_create_context(pango_cairo_font_map_get_default());
  cairo_font_options_t *options = cairo_font_options_create();
  cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
  cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_SLIGHT);
  cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_ON);
  pango_cairo_context_set_font_options(context, options);
  cairo_font_options_destroy(options);

  PangoFontDescription *font = pango_font_description_new();
  pango_font_description_set_family(font, family != NULL ? family : "Cantarell,Sans");
  pango_context_set_font_description(context, font);
  pango_font_description_free(font);

  *self = (WoPen){cr, theme, pango_layout_new(context)};
  g_object_unref(context);
  pango_layout_set_single_paragraph_mode(self->layout, TRUE);
  pango_layout_set_auto_dir(self->layout, FALSE);
  pango_layout_set_ellipsize(self->layout, PANGO_ELLIPSIZE_END);
}

void wo_pen_clear(WoPen *self)
{
  g_clear_object(&self->layout);
}

double wo_pen_measure(WoPen *self, const char *text, WoTextStyle style)
{
  PangoFontDescription *font = pango_font_description_new();
  pango_font_description_set_absolute_size(font,
                                           (style.size > 0 ? style.size : FONT_SIZE) * PANGO_SCALE);
  pango_font_description_set_weight(font, style.bold ? PANGO_WEIGHT_BOLD : PANGO_WEIGHT_NORMAL);
  pango_layout_set_font_description(self->layout, font);
  pango_font_description_free(font);
  pango_layout_set_width(self->layout,
                         style.max_width > 0 ? pango_units_from_double(style.max_width) : -1);

  const char *end;
  g_utf8_validate_len(text, strnlen(text, MAX_TEXT_BYTES), &end);
  pango_layout_set_text(self->layout, text, (int)(end - text));

  int width;
  pango_layout_get_size(self->layout, &width, NULL);
  return ceil(pango_units_to_double(width));
}

double wo_pen_text(WoPen *self, double x, double y, const char *text, WoTextStyle style)
{
  double width = wo_pen_measure(self, text, style);
  /* By the baseline, so that a fallback font's line height cannot shift the text. */
  style.size = style.size > 0 ? style.size : FONT_SIZE;
  WoPlacedText placed = {round(x - style.align * width), round(y + 0.35 * style.size), width,
                         style};
  if (self->write_text != NULL) {
    self->write_text(self, &placed, self->write_text_data);
    return width;
  }
  wo_pen_color(self, style.color, 1);
  cairo_move_to(self->cr, placed.x, placed.baseline);
  pango_cairo_show_layout_line(self->cr, pango_layout_get_line_readonly(self->layout, 0));
  cairo_new_path(self->cr);
  return width;
}

/* The colon of the first ":123" in the label, or NULL. */
static const char *find_line_number(const char *label)
{
  const char *colon = strchr(label, ':');
  while (colon != NULL && !g_ascii_isdigit(colon[1]))
    colon = strchr(colon + 1, ':');
  return colon;
}

/* "file.py:12" in the style's width, with as much of the file's name as leaves room for the number.
 * NULL if not even one letter does. */
static char *shorten_place(WoPen *self, const char *file, const char *number, WoTextStyle style)
{
  double room = style.max_width;
  style.max_width = 0;
  glong n_kept = g_utf8_strlen(file, -1);
  g_autofree char *text = g_strconcat(file, number, NULL);
  double width = wo_pen_measure(self, text, style);
  while (width > room && n_kept > 1) {
    n_kept = CLAMP((glong)((double)n_kept * room / width) - 1, 1, n_kept - 1);
    g_autofree char *head = g_utf8_substring(file, 0, n_kept);
    g_free(text);
    text = g_strconcat(head, "…", number, NULL);
    width = wo_pen_measure(self, text, style);
  }
  return width <= room ? g_steal_pointer(&text) : NULL;
}

static gboolean fits(WoPen *self, const char *text, WoTextStyle style)
{
  wo_pen_measure(self, text, style);
  return !pango_layout_is_ellipsized(self->layout);
}

double wo_pen_site(WoPen *self, double x, double y, const char *label, WoTextStyle style)
{
  const char *colon = find_line_number(label);
  if (colon == NULL || fits(self, label, style))
    return wo_pen_text(self, x, y, label, style);

  g_autofree char *file = g_utf8_make_valid(label, MIN(colon - label, MAX_TEXT_BYTES / 2));
  g_autofree char *number = g_strndup(colon, 1 + strspn(colon + 1, "0123456789"));
  g_autofree char *with_a_letter = g_strconcat(file, number, " m…", NULL);
  g_autofree char *place =
      fits(self, with_a_letter, style) ? NULL : shorten_place(self, file, number, style);
  return wo_pen_text(self, x, y, place != NULL ? place : label, style);
}

void wo_pen_color(WoPen *self, WoRgb color, double alpha)
{
  cairo_set_source_rgba(self->cr, (color >> 16) / 255.0, (color >> 8 & 0xff) / 255.0,
                        (color & 0xff) / 255.0, alpha);
}

void wo_pen_fill(WoPen *self, WoRect rect, WoRgb color, double alpha)
{
  wo_pen_color(self, color, alpha);
  cairo_rectangle(self->cr, rect.x, rect.y, rect.width, rect.height);
  cairo_fill(self->cr);
}

void wo_pen_rounded_path(WoPen *self, WoRect rect, double radius)
{
  radius = MIN(radius, MIN(rect.width, rect.height) / 2);
  double left = rect.x + radius;
  double right = rect.x + rect.width - radius;
  double top = rect.y + radius;
  double bottom = rect.y + rect.height - radius;
  cairo_new_sub_path(self->cr);
  cairo_arc(self->cr, right, top, radius, -G_PI_2, 0);
  cairo_arc(self->cr, right, bottom, radius, 0, G_PI_2);
  cairo_arc(self->cr, left, bottom, radius, G_PI_2, G_PI);
  cairo_arc(self->cr, left, top, radius, G_PI, 3 * G_PI_2);
  cairo_close_path(self->cr);
}

void wo_pen_mark_span(WoPen *self, WoRect strip, double left, double right)
{
  double end = strip.x + strip.width;
  const double edges[] = {round(left), MAX(round(right), round(left) + 1)};
  left = CLAMP(edges[0], strip.x, end);
  right = CLAMP(edges[1], strip.x, end);
  WoRgb veil = self->theme->background;
  wo_pen_fill(self, (WoRect){strip.x, strip.y, left - strip.x, strip.height}, veil, 0.45);
  wo_pen_fill(self, (WoRect){right, strip.y, end - right, strip.height}, veil, 0.45);
  wo_pen_fill(self, (WoRect){left, strip.y, right - left, 3}, self->theme->accent, 1);
  for (gsize i = 0; i < G_N_ELEMENTS(edges); i++) {
    if (edges[i] >= strip.x && edges[i] <= end)
      wo_pen_fill(self, (WoRect){edges[i] - (double)i, strip.y, 1, strip.height},
                  self->theme->accent, 1);
  }
}

void wo_pen_clip(WoPen *self, WoRect rect)
{
  cairo_rectangle(self->cr, rect.x, rect.y, rect.width, rect.height);
  cairo_clip(self->cr);
}

void wo_pen_hatch(WoPen *self, WoRect rect, WoRgb color, double alpha)
{
  cairo_save(self->cr);
  wo_pen_clip(self, rect);
  int n_stripes = (int)((rect.width + rect.height) / HATCH_SPACING) + 1;
  for (int i = 0; i < n_stripes; i++) {
    cairo_move_to(self->cr, rect.x + 3 + i * HATCH_SPACING + 1, rect.y - 1);
    cairo_rel_line_to(self->cr, -rect.height - 2, rect.height + 2);
  }
  wo_pen_color(self, color, alpha);
  cairo_set_line_width(self->cr, 2);
  cairo_stroke(self->cr);
  cairo_restore(self->cr);
}

static double keep_inside(double start, double size, double low, double room)
{
  return round(MAX(low, MIN(start, low + room - size)));
}

WoRect wo_pen_place_tag(WoPen *self, double x, double y, const char *text, const WoRect *bounds)
{
  double width = wo_pen_measure(self, text, (WoTextStyle){.size = 11, .bold = TRUE}) + 14;
  return (WoRect){
      keep_inside(x - width / 2, width, bounds->x, bounds->width),
      keep_inside(y - WO_LINE_HEIGHT / 2.0, WO_LINE_HEIGHT, bounds->y, bounds->height),
      width,
      WO_LINE_HEIGHT,
  };
}

void wo_pen_tag(WoPen *self, WoRect place, const char *text, WoRgb plate)
{
  wo_pen_rounded_path(self, place, 5);
  wo_pen_color(self, plate, 1);
  cairo_fill(self->cr);
  WoTextStyle style = {wo_rgb_contrasting(plate), .align = 0.5, .size = 11, .bold = TRUE};
  wo_pen_text(self, place.x + place.width / 2, place.y + place.height / 2, text, style);
}

static WoTextStyle tooltip_style(const WoPen *self, guint line, const WoRect *bounds)
{
  return (WoTextStyle){
      .color = line < 2 ? self->theme->text : self->theme->dim_text,
      .max_width = CLAMP(bounds->width - 2 * TOOLTIP_PADDING, 1, TOOLTIP_MAX_WIDTH),
      .bold = line == 0,
  };
}

void wo_pen_tooltip(WoPen *self, double x, double y, const char *text, const WoRect *bounds)
{
  g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
  WoRect card = {.height = g_strv_length(lines) * WO_LINE_HEIGHT + TOOLTIP_PADDING + 2};
  for (guint i = 0; lines[i] != NULL; i++)
    card.width = MAX(card.width, wo_pen_measure(self, lines[i], tooltip_style(self, i, bounds)));
  card.width += 2 * TOOLTIP_PADDING;

  gboolean fits_right = x + 14 + card.width <= bounds->x + bounds->width;
  gboolean fits_below = y + 18 + card.height <= bounds->y + bounds->height;
  card.x =
      keep_inside(fits_right ? x + 14 : x - 10 - card.width, card.width, bounds->x, bounds->width);
  card.y = keep_inside(fits_below ? y + 18 : y - 10 - card.height, card.height, bounds->y,
                       bounds->height);

  wo_pen_rounded_path(self, (WoRect){card.x - 1, card.y, card.width + 2, card.height + 3}, 8);
  wo_pen_color(self, 0x000000, 0.12);
  cairo_fill(self->cr);
  wo_pen_rounded_path(self, (WoRect){card.x + 0.5, card.y + 0.5, card.width - 1, card.height - 1},
                      7);
  wo_pen_color(self, self->theme->background, 1);
  cairo_fill_preserve(self->cr);
  wo_pen_color(self, self->theme->frame, 1);
  cairo_set_line_width(self->cr, 1);
  cairo_stroke(self->cr);

  for (guint i = 0; lines[i] != NULL; i++) {
    double middle = card.y + TOOLTIP_PADDING / 2.0 + 1 + (i + 0.5) * WO_LINE_HEIGHT;
    wo_pen_text(self, card.x + TOOLTIP_PADDING, middle, lines[i], tooltip_style(self, i, bounds));
  }
}
