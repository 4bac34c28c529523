#include "plot/flame/wo-flame-graph.h"

#include "explain/wo-labels.h"
#include "explain/wo-sentences.h"

#include <glib/gi18n.h>
#include <math.h>

#define MIN_LABEL_WIDTH 30
#define MIN_SIZE_LABEL_WIDTH 150
#define LABEL_PADDING 5

static WoFlameNode node_at(const WoFlameGraph *self, guint32 index)
{
  return wo_flame_get_node(self->flame, index);
}

static guint32 end_of_subtree(const WoFlameGraph *self, guint32 index)
{
  return index + node_at(self, index).n_descendants + 1;
}

static double pixels_per_byte(const WoFlameGraph *self)
{
  return self->area.width / (double)MAX(node_at(self, self->root).bytes, 1);
}

WoRect wo_flame_graph_locate(const WoFlameGraph *self, guint32 node)
{
  WoFlameNode root = node_at(self, self->root);
  WoFlameNode placed = node_at(self, node);
  double y = self->area.y - round(self->scroll) + (double)placed.depth * WO_FLAME_ROW_PITCH;
  if (placed.depth <= root.depth)
    return (WoRect){self->area.x, y, self->area.width, WO_FLAME_ROW_PITCH};

  gint64 start = placed.offset - root.offset;
  double left = round((double)start * pixels_per_byte(self));
  double right = round((double)(start + placed.bytes) * pixels_per_byte(self));
  return (WoRect){self->area.x + left, y, right - left, WO_FLAME_ROW_PITCH};
}

/* The next node, depth first, that is a pixel wide and no deeper than the limit; else WO_NONE. */
static guint32 next_visible(const WoFlameGraph *self, guint32 index, guint32 max_depth)
{
  guint32 end = end_of_subtree(self, self->root);
  for (index++; index < end;) {
    WoFlameNode node = node_at(self, index);
    if (node.depth <= max_depth && (double)node.bytes * pixels_per_byte(self) >= 1)
      return index;
    /* Its later siblings are as deep, and no wider. */
    index = end_of_subtree(self, node.parent);
  }
  return WO_NONE;
}

double wo_flame_graph_height(const WoFlameGraph *self)
{
  guint32 depth = 0;
  for (guint32 i = self->root; i != WO_NONE; i = next_visible(self, i, G_MAXUINT32))
    depth = MAX(depth, node_at(self, i).depth);
  return (depth + 1.0) * WO_FLAME_ROW_PITCH;
}

static void add_box_if_in_view(const WoFlameGraph *self, guint32 node, GArray *boxes)
{
  WoFlameBox box = {node, wo_flame_graph_locate(self, node)};
  if (box.rect.y + box.rect.height > self->area.y && box.rect.y < self->area.y + self->area.height)
    g_array_append_val(boxes, box);
}

GArray *wo_flame_graph_list_boxes(const WoFlameGraph *self)
{
  GArray *boxes = g_array_new(FALSE, FALSE, sizeof(WoFlameBox));
  g_auto(WoIndexVector) ancestors = {0};
  for (guint32 i = node_at(self, self->root).parent; i != WO_NONE; i = node_at(self, i).parent)
    wo_vector_push(&ancestors, i);
  for (gsize i = ancestors.len; i-- > 0;)
    add_box_if_in_view(self, ancestors.data[i], boxes);

  guint32 max_depth = (guint32)MAX((self->scroll + self->area.height) / WO_FLAME_ROW_PITCH, 0);
  for (guint32 i = self->root; i != WO_NONE; i = next_visible(self, i, max_depth))
    add_box_if_in_view(self, i, boxes);
  return boxes;
}

guint32 wo_flame_graph_hit(const WoFlameGraph *self, double x, double y)
{
  if (!wo_rect_contains(&self->area, x, y))
    return WO_NONE;
  g_autoptr(GArray) boxes = wo_flame_graph_list_boxes(self);
  for (guint i = 0; i < boxes->len; i++) {
    const WoFlameBox *box = &g_array_index(boxes, WoFlameBox, i);
    if (wo_rect_contains(&box->rect, x, y))
      return box->node;
  }
  return WO_NONE;
}

static WoRgb caller_color(const WoTheme *theme)
{
  return wo_rgb_mix(theme->background, theme->hues[0], theme->is_dark ? 0.45 : 0.34);
}

static WoRgb library_color(const WoTheme *theme)
{
  return wo_rgb_mix(theme->grid, theme->summary, 0.25);
}

static WoRgb native_color(const WoTheme *theme)
{
  return wo_rgb_mix(theme->background, theme->grid, 0.7);
}

static gboolean stands_for(const WoFlameNode *node, const WoSites *sites, const WoSite *site)
{
  if (node->frame == WO_NONE)
    return g_str_equal(wo_site_label(site), node->label);
  const WoSymbols *symbols = sites->device->symbols;
  const WoFrame *frame = wo_symbols_frame(symbols, node->frame);
  WoCodeLine line = wo_site_get_named_line(site);
  return frame->line == line.line &&
         g_strcmp0(wo_symbols_text(symbols, frame->filename), line.file) == 0;
}

/* The colour slot of the site that the node stands for, or WO_NONE if it only leads to sites. */
static guint32 find_site_slot(const WoFlameGraph *self, const WoFlameNode *node)
{
  if (self->scene == NULL || node->n_allocations == 0)
    return WO_NONE;
  const WoSites *sites = wo_scene_get_sites(self->scene);
  const WoColoring *coloring = wo_scene_get_coloring(self->scene, WO_BY_SITE);
  /* The first comes by way of its largest child, and the last is its own if any is. */
  const guint32 *allocations = self->flame->allocations.data + node->first_allocation;
  const guint32 examples[] = {allocations[0], allocations[node->n_allocations - 1]};
  for (gsize i = 0; i < G_N_ELEMENTS(examples); i++) {
    if (stands_for(node, sites, wo_sites_get(sites, sites->of_allocation[examples[i]])))
      return coloring->of_allocation[examples[i]];
  }
  return WO_NONE;
}

typedef struct {
  WoRgb fill;
  WoRgb text;
} Look;

static Look look_of(const WoFlameGraph *self, const WoTheme *theme, const WoFlameNode *node)
{
  guint32 slot = find_site_slot(self, node);
  if (slot != WO_NONE)
    return (Look){wo_theme_slot(theme, slot), wo_rgb_contrasting(wo_theme_slot(theme, slot))};
  if (node->frame == WO_NONE)
    return (Look){theme->summary, wo_rgb_contrasting(theme->summary)};
  if (node->kind == WO_FRAME_USER)
    return (Look){caller_color(theme), theme->text};
  return (Look){node->kind < WO_FRAME_NATIVE ? library_color(theme) : native_color(theme),
                theme->dim_text};
}

static void draw_label(WoPen *pen, WoRect rect, const WoFlameNode *node, WoRgb color)
{
  double middle = rect.y + rect.height / 2;
  double room = rect.width - 2 * LABEL_PADDING;
  if (rect.width >= MIN_SIZE_LABEL_WIDTH) {
    WoTextStyle style = {color, .align = 1, .size = 11};
    WoLabel size = wo_format_bytes(node->bytes);
    room -= wo_pen_text(pen, rect.x + rect.width - LABEL_PADDING, middle, size.text, style) + 8;
  }
  WoTextStyle style = {color, .max_width = room, .size = 11.5, .bold = node->kind == WO_FRAME_USER};
  wo_pen_site(pen, rect.x + LABEL_PADDING, middle, node->label, style);
}

static void draw_outline(WoPen *pen, WoRect rect, double thickness)
{
  WoRect path = {rect.x + thickness / 2, rect.y + thickness / 2, MAX(rect.width - thickness, 0),
                 rect.height - thickness};
  wo_pen_rounded_path(pen, path, 2);
  wo_pen_color(pen, pen->theme->text, 1);
  cairo_set_line_width(pen->cr, thickness);
  cairo_stroke(pen->cr);
}

static void draw_box(const WoFlameGraph *self, WoPen *pen, const WoFlameBox *box)
{
  WoFlameNode node = node_at(self, box->node);
  Look look = look_of(self, pen->theme, &node);
  if (node.depth < node_at(self, self->root).depth)
    look = (Look){wo_rgb_mix(look.fill, pen->theme->background, 0.7), pen->theme->dim_text};

  WoRect rect = box->rect;
  rect.height -= 1;
  rect.width -= rect.width > 2;
  wo_pen_fill(pen, rect, look.fill, 1);
  if (rect.width >= MIN_LABEL_WIDTH)
    draw_label(pen, rect, &node, look.text);
  if (box->node == self->selected || box->node == self->hovered)
    draw_outline(pen, rect, box->node == self->selected ? 2 : 1);
}

void wo_flame_graph_draw(const WoFlameGraph *self, WoPen *pen)
{
  WoRect area = self->area;
  if (self->flame->n_nodes == 1) {
    wo_pen_text(pen, area.x + area.width / 2, area.y + area.height / 2, _("Nothing to show here"),
                (WoTextStyle){pen->theme->dim_text, .align = 0.5, .size = 14});
    return;
  }

  g_autoptr(GArray) boxes = wo_flame_graph_list_boxes(self);
  cairo_save(pen->cr);
  wo_pen_clip(pen, area);
  for (guint i = 0; i < boxes->len; i++)
    draw_box(self, pen, &g_array_index(boxes, WoFlameBox, i));
  cairo_restore(pen->cr);
}

void wo_flame_graph_add_keys(const WoFlameGraph *self, const WoTheme *theme, WoLegend *legend)
{
  if (self->scene != NULL)
    wo_legend_add(legend, WO_SWATCH_TINTS, 0, "%s", _("Lines that allocate"));
  wo_legend_add(legend, WO_SWATCH_FILL, caller_color(theme), "%s", _("Your code"));
  wo_legend_add(legend, WO_SWATCH_FILL, library_color(theme), "%s", _("Libraries"));
  if (self->flame->has_native_frames)
    wo_legend_add(legend, WO_SWATCH_OUTLINED, native_color(theme), "%s", _("C and C++"));
  wo_legend_add(legend, WO_SWATCH_NONE, 0, "%s", _("Width is bytes; callers are above"));
}

char *wo_flame_graph_describe(const WoFlameGraph *self, guint32 node)
{
  if (node == WO_NONE)
    return NULL;
  WoFlameNode described = node_at(self, node);
  GString *text = g_string_new(described.label);
  g_string_append_c(text, '\n');
  g_string_append_printf(
      text,
      ngettext("%s (%s) in %s allocation", "%s (%s) in %s allocations", described.n_allocations),
      wo_format_bytes(described.bytes).text,
      wo_format_share(described.bytes, node_at(self, 0).bytes).text,
      wo_format_count(described.n_allocations).text);

  if (self->scene != NULL && described.frame != WO_NONE) {
    const WoSymbols *symbols = wo_scene_get_device(self->scene)->symbols;
    const WoFrame *frame = wo_symbols_frame(symbols, described.frame);
    g_autofree char *path = wo_text_printable(wo_symbols_text(symbols, frame->filename));
    if (frame->line > 0)
      g_string_append_printf(text, "\n%s", path);
  }
  return g_string_free(text, FALSE);
}
