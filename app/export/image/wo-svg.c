#include "export/image/wo-svg.h"

#include "base/wo-error.h"

#include <cairo-svg.h>
#include <glib/gi18n.h>
#include <math.h>
#include <string.h>

struct WoSvg {
  cairo_surface_t *surface;
  int width;
  int height;
  double scale;
  GString *shapes; /* cairo's own document */
  GString *texts;
  GString *tooltips;
};

static cairo_status_t append_shapes(void *data, const unsigned char *bytes, unsigned int length)
{
  WoSvg *self = data;
  g_string_append_len(self->shapes, (const char *)bytes, length);
  return CAIRO_STATUS_SUCCESS;
}

WoSvg *wo_svg_new(int width, int height, double scale)
{
  WoSvg *self = g_new(WoSvg, 1);
  *self = (WoSvg){NULL, width, height, scale, g_string_new(""), g_string_new(""), g_string_new("")};
  self->surface = cairo_svg_surface_create_for_stream(append_shapes, self, width, height);
  return self;
}

void wo_svg_free(WoSvg *self)
{
  cairo_surface_destroy(self->surface);
  g_string_free(self->shapes, TRUE);
  g_string_free(self->texts, TRUE);
  g_string_free(self->tooltips, TRUE);
  g_free(self);
}

cairo_surface_t *wo_svg_get_surface(WoSvg *self)
{
  return self->surface;
}

/* Not g_markup_escape_text(): it writes control characters as references that XML forbids. */
static void append_escaped(GString *xml, const char *text, gsize length)
{
  for (const char *at = text; at < text + length; at = g_utf8_next_char(at)) {
    gunichar character = g_utf8_get_char(at);
    if (character == '<')
      g_string_append(xml, "&lt;");
    else if (character == '>')
      g_string_append(xml, "&gt;");
    else if (character == '&')
      g_string_append(xml, "&amp;");
    else if (g_unichar_iscntrl(character) || character == 0xfffe || character == 0xffff)
      g_string_append(xml, "\ufffd");
    else
      g_string_append_unichar(xml, character);
  }
}

static void append_number(GString *xml, const char *attribute, double value)
{
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  g_string_append_printf(xml, " %s=\"%s\"", attribute,
                         g_ascii_formatd(digits, sizeof digits, "%g", value));
}

/* What Pango kept of the layout's text, and its ellipsis. */
static void append_shown_text(GString *xml, PangoLayout *layout)
{
  const char *text = pango_layout_get_text(layout);
  for (GSList *runs = pango_layout_get_line_readonly(layout, 0)->runs; runs; runs = runs->next) {
    const PangoItem *item = ((PangoGlyphItem *)runs->data)->item;
    if (item->analysis.flags & PANGO_ANALYSIS_FLAG_IS_ELLIPSIS) {
      append_escaped(xml, text, (gsize)item->offset);
      g_string_append(xml, "…");
      return;
    }
  }
  append_escaped(xml, text, strlen(text));
}

static gboolean is_clipped(cairo_t *cr, const WoPlacedText *text)
{
  double left;
  double top;
  double right;
  double bottom;
  cairo_clip_extents(cr, &left, &top, &right, &bottom);
  return text->baseline > bottom || text->baseline - 0.7 * text->style.size < top;
}

static void add_text(const WoPen *pen, const WoPlacedText *text, gpointer user_data)
{
  if (text->width <= 0 || is_clipped(pen->cr, text))
    return;
  GString *xml = ((WoSvg *)user_data)->texts;
  g_string_append(xml, "<text");
  append_number(xml, "x", text->x);
  append_number(xml, "y", text->baseline);
  append_number(xml, "font-size", text->style.size);
  /* So that it keeps to its place where the reader has other fonts. */
  append_number(xml, "textLength", text->width);
  g_string_append_printf(xml, " lengthAdjust=\"spacingAndGlyphs\" fill=\"#%06x\"%s>",
                         text->style.color, text->style.bold ? " font-weight=\"bold\"" : "");
  append_shown_text(xml, pen->layout);
  g_string_append(xml, "</text>\n");
}

void wo_svg_take_text_from(WoSvg *self, WoPen *pen)
{
  pen->write_text = add_text;
  pen->write_text_data = self;
}

void wo_svg_add_tooltip(WoSvg *self, WoRect rect, const char *text)
{
  GString *xml = self->tooltips;
  g_string_append(xml, "<rect");
  append_number(xml, "x", rect.x);
  append_number(xml, "y", rect.y);
  append_number(xml, "width", rect.width);
  append_number(xml, "height", rect.height);
  g_string_append(xml, "><title>");
  append_escaped(xml, text, strlen(text));
  g_string_append(xml, "</title></rect>\n");
}

/* Ours in place of cairo's, whose size is in points. */
static GString *begin_document(const WoSvg *self)
{
  GString *xml = g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                              "<svg xmlns=\"http://www.w3.org/2000/svg\""
                              " xmlns:xlink=\"http://www.w3.org/1999/xlink\"");
  append_number(xml, "width", round(self->width * self->scale));
  append_number(xml, "height", round(self->height * self->scale));
  g_string_append_printf(xml, " viewBox=\"0 0 %d %d\">", self->width, self->height);
  return xml;
}

GString *wo_svg_finish(WoSvg *self, GError **error)
{
  cairo_surface_finish(self->surface);
  cairo_status_t status = cairo_surface_status(self->surface);
  const char *root = strstr(self->shapes->str, "<svg");
  const char *end = g_strrstr(self->shapes->str, "</svg>");
  if (status != CAIRO_STATUS_SUCCESS || root == NULL || end == NULL) {
    g_set_error(error, WO_ERROR, WO_ERROR_OUTPUT, _("the picture could not be drawn: %s"),
                cairo_status_to_string(status));
    return NULL;
  }

  GString *xml = begin_document(self);
  const char *start = root + strcspn(root, ">") + 1;
  g_string_append_len(xml, start, end - start);
  g_string_append_printf(xml, "<g font-family=\"Cantarell, sans-serif\">\n%s</g>\n",
                         self->texts->str);
  if (self->tooltips->len > 0)
    g_string_append_printf(xml, "<g fill=\"none\" pointer-events=\"all\">\n%s</g>\n",
                           self->tooltips->str);
  g_string_append(xml, "</svg>\n");
  return xml;
}
