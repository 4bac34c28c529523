/* Draws a segment map that has been laid out. */
#include "plot/segments/wo-segment-map.h"

#include "explain/wo-labels.h"

#include <glib/gi18n.h>
#include <math.h>

#define MIN_LABEL_WIDTH 56
/* In pixels. Thin blocks side by side are one calm band of their mean colour, up to this wide. */
#define CALM_WIDTH 12
#define PREFETCH_DISTANCE 16

#define MARGIN 16

typedef struct {
  const WoSegmentMap *map;
  WoPen *pen;
  const WoMapView *view;
  WoRect area;
  const guint8 *slots;
  const guint8 *highlight;
  WoRgb colors[WO_N_SLOTS];
  WoRgb faded_colors[WO_N_SLOTS];
} Painter;

/* The part of an item that is on one line of the map. */
typedef struct {
  WoRect box;
  double skipped; /* pixels of the item on earlier rows */
  double pixels_per_byte;
} Row;

/* The blocks and the free space in one row of a segment */

/* How far the drawing of a segment has come. */
typedef struct {
  const WoStateSegment *segment;
  gsize position; /* of the next block */
  gsize end;
  gint64 filled; /* the offset at which the block before it ends */
} Cursor;

/* Colours, each weighted by its bytes. */
typedef struct {
  double bytes;
  double red;
  double green;
  double blue;
} Blend;

static inline void blend_add(Blend *self, WoRgb color, gint64 bytes)
{
  self->bytes += (double)bytes;
  self->red += (double)bytes * (color >> 16);
  self->green += (double)bytes * (color >> 8 & 0xff);
  self->blue += (double)bytes * (color & 0xff);
}

static WoRgb blend_mean(const Blend *self)
{
  return (WoRgb)lround(self->red / self->bytes) << 16 |
         (WoRgb)lround(self->green / self->bytes) << 8 | (WoRgb)lround(self->blue / self->bytes);
}

static double pixel_of(const Row *row, gint64 offset)
{
  return round((double)offset * row->pixels_per_byte) - row->skipped;
}

/* From `start` to `end`, cut to the row. */
static WoRect box_of_bytes(const Row *row, gint64 start, gint64 end)
{
  double left = fmin(fmax(pixel_of(row, start), 0), row->box.width);
  double right = fmin(fmax(pixel_of(row, end), 0), row->box.width);
  return (WoRect){row->box.x + left, row->box.y, right - left, row->box.height};
}

static void draw_size(WoPen *pen, WoRect box, gint64 bytes, WoRgb color)
{
  if (box.width >= MIN_LABEL_WIDTH)
    wo_pen_text(pen, box.x + 5, box.y + box.height / 2, wo_format_bytes(bytes).text,
                (WoTextStyle){color, .size = 10.5});
}

/* What wraps is labelled where it starts. */
static void label_bytes(WoPen *pen, const Row *row, gint64 start, gint64 size, WoRgb color)
{
  if ((double)size * row->pixels_per_byte >= MIN_LABEL_WIDTH - 1 && pixel_of(row, start) >= 0)
    draw_size(pen, box_of_bytes(row, start, start + size), size, color);
}

static inline WoRgb color_of(const Painter *self, gsize position)
{
  guint32 index = self->map->state->blocks.data[position];
  gboolean is_faded = self->highlight != NULL && self->highlight[index] == 0;
  return is_faded ? self->faded_colors[self->slots[index]] : self->colors[self->slots[index]];
}

static void draw_block(const Painter *self, const Row *row, Cursor *cursor)
{
  const WoTheme *theme = self->pen->theme;
  WoExtent block = wo_state_block(self->map->state, cursor->position);
  WoRgb color = color_of(self, cursor->position++);
  gint64 offset = wo_map_offset_of(cursor->segment, &block);
  cursor->filled = offset + block.footprint;
  WoRect box = box_of_bytes(row, offset, cursor->filled);
  if (box.width <= 0)
    return;

  wo_pen_fill(self->pen, box, color, 1);
  if (wo_state_is_pending(self->map->state, &block)) {
    wo_pen_hatch(self->pen, box, theme->background, 0.85);
    return;
  }
  WoRect waste = box_of_bytes(row, offset + block.size, cursor->filled);
  if (waste.width > 0)
    wo_pen_fill(self->pen, waste, theme->waste, self->highlight != NULL ? 0.3 : 1);
  else if (box.width >= 4 && box.x + box.width < row->box.x + row->box.width)
    wo_pen_fill(self->pen, (WoRect){box.x + box.width - 1, box.y, 1, box.height}, 0x000000, 0.22);
  label_bytes(self->pen, row, offset, block.size, wo_rgb_contrasting(color));
}

/* Takes thin blocks up to a thick one, a gap that can be seen, or the width of a calm band. A
 * highlighted block among them gives the band its colour, or it would be lost. */
static WoRgb blend_thin_blocks(const Painter *self, const Row *row, Cursor *cursor)
{
  const WoState *state = self->map->state;
  double thin = WO_MAP_THIN_BLOCK / row->pixels_per_byte;
  double limit = (double)cursor->filled + CALM_WIDTH / row->pixels_per_byte;
  Blend all = {0};
  Blend highlighted = {0};

  for (; cursor->position < cursor->end && (double)cursor->filled < limit; cursor->position++) {
    if (cursor->position + PREFETCH_DISTANCE < state->blocks.len)
      __builtin_prefetch(state->device->allocations.extents.data +
                         state->blocks.data[cursor->position + PREFETCH_DISTANCE]);
    WoExtent block = wo_state_block(state, cursor->position);
    gint64 gap = wo_map_offset_of(cursor->segment, &block) - cursor->filled;
    if ((double)block.footprint >= thin || (double)gap >= thin)
      break;

    WoRgb color = color_of(self, cursor->position);
    blend_add(&all, self->pen->theme->cached, MAX(gap, 0));
    blend_add(&all, color, MAX(block.footprint, 1));
    if (self->highlight != NULL && self->highlight[state->blocks.data[cursor->position]] != 0)
      blend_add(&highlighted, color, 1);
    cursor->filled += gap + block.footprint;
  }
  return blend_mean(highlighted.bytes > 0 ? &highlighted : &all);
}

static void draw_thin_blocks(const Painter *self, const Row *row, Cursor *cursor)
{
  gint64 start = cursor->filled;
  WoRgb color = blend_thin_blocks(self, row, cursor);
  double left = floor((double)start * row->pixels_per_byte) - row->skipped;
  double right = fmax(pixel_of(row, cursor->filled), left + 1);
  left = fmax(left, 0);
  right = fmin(right, row->box.width);
  if (right > left)
    wo_pen_fill(self->pen, (WoRect){row->box.x + left, row->box.y, right - left, row->box.height},
                color, 1);
}

static void skip_free_run(const Painter *self, const Row *row, Cursor *cursor, gint64 end)
{
  label_bytes(self->pen, row, cursor->filled, end - cursor->filled, self->pen->theme->dim_text);
  cursor->filled = end;
}

static void draw_blocks(const Painter *self, const Row *row, const WoStateSegment *segment)
{
  const WoState *state = self->map->state;
  gint64 row_start = (gint64)((row->skipped - 1) / row->pixels_per_byte);
  gint64 row_end = (gint64)((row->skipped + row->box.width + 1) / row->pixels_per_byte);
  Cursor cursor = {segment, segment->first_block, segment->first_block + segment->n_blocks};
  if (row->skipped > 0)
    cursor.position = wo_segment_map_first_block(self->map, segment, row_start);
  if (cursor.position > segment->first_block) {
    WoExtent before = wo_state_block(state, cursor.position - 1);
    cursor.filled = wo_map_offset_of(segment, &before) + before.footprint;
  }

  while (cursor.position < cursor.end) {
    WoExtent block = wo_state_block(state, cursor.position);
    skip_free_run(self, row, &cursor, wo_map_offset_of(segment, &block));
    if (cursor.filled > row_end)
      return;
    if ((double)block.footprint >= WO_MAP_THIN_BLOCK / row->pixels_per_byte)
      draw_block(self, row, &cursor);
    else
      draw_thin_blocks(self, row, &cursor);
  }
  skip_free_run(self, row, &cursor, segment->size);
}

/* Segments, headings and legends */

WoMapFrame wo_segment_map_frame(WoRect bounds)
{
  double width = MAX(bounds.width - 2 * MARGIN, 1);
  double legend_height = (bounds.width < 700 ? 5 : bounds.width < 1200 ? 4 : 3) * WO_LINE_HEIGHT;
  WoRect legend = {bounds.x + MARGIN, bounds.y + 6, width,
                   bounds.height >= 300 ? legend_height : 0};
  double top = legend.y + legend.height + 2;
  return (WoMapFrame){legend, {legend.x, top, width, MAX(bounds.y + bounds.height - top - 6, 1)}};
}

static void draw_frame(WoPen *pen, WoRect box, WoRgb color, double thickness)
{
  cairo_rectangle(pen->cr, box.x + thickness / 2, box.y + thickness / 2,
                  MAX(box.width - thickness, 0), box.height - thickness);
  wo_pen_color(pen, color, 1);
  cairo_set_line_width(pen->cr, thickness);
  cairo_stroke(pen->cr);
}

static void draw_outline(const Painter *self, const Row *row, const WoStateSegment *segment,
                         WoExtent extent, double thickness)
{
  if (!wo_extent_is_alive(extent, self->map->state->moment) ||
      extent.address - segment->address >= (guint64)segment->size)
    return;
  gint64 offset = (gint64)(extent.address - segment->address);
  double start = round((double)offset * row->pixels_per_byte);
  WoRect box = box_of_bytes(row, offset, offset + extent.footprint);
  gboolean starts_here = start >= row->skipped && start <= row->skipped + row->box.width;
  if (box.width > 0 || starts_here)
    draw_frame(self->pen,
               (WoRect){box.x - thickness, box.y - thickness, MAX(box.width, 1) + 2 * thickness,
                        box.height + 2 * thickness},
               self->pen->theme->text, thickness);
}

static void draw_outlines(const Painter *self, const Row *row, const WoStateSegment *segment)
{
  const WoDevice *device = self->map->state->device;
  const WoMapView *view = self->view;
  if (view->hovered_allocation != WO_NONE)
    draw_outline(self, row, segment, wo_device_get_allocation(device, view->hovered_allocation), 1);
  if (view->selected_allocation != WO_NONE)
    draw_outline(self, row, segment, wo_device_get_allocation(device, view->selected_allocation),
                 2);
  else if (view->selected_segment != WO_NONE)
    draw_outline(self, row, segment, wo_device_get_segment(device, view->selected_segment), 2);
}

/* Faster than a stroke, which counts where there are thousands of segments. */
static void draw_bordered_box(WoPen *pen, WoRect box, WoRgb inside, WoRgb border)
{
  wo_pen_fill(pen, box, border, 1);
  if (box.width > 2)
    wo_pen_fill(pen, (WoRect){box.x + 1, box.y + 1, box.width - 2, box.height - 2}, inside, 1);
}

static void draw_request(const Painter *self, const Row *row)
{
  const WoTheme *theme = self->pen->theme;
  draw_bordered_box(self->pen, row->box, wo_rgb_mix(theme->background, theme->alarm, 0.22),
                    theme->alarm);
  if (row->skipped == 0)
    draw_size(self->pen, row->box, self->map->oom.size, theme->text);
}

static void draw_row(const Painter *self, const Row *row, const WoMapItem *item, gboolean outlines)
{
  if (item->segment == WO_NONE) {
    if (!outlines)
      draw_request(self, row);
    return;
  }

  const WoStateSegment *segment = &self->map->state->segments.data[item->segment];
  if (outlines) {
    draw_outlines(self, row, segment);
    return;
  }
  draw_bordered_box(self->pen, row->box, self->pen->theme->cached, self->pen->theme->frame);
  draw_blocks(self, row, segment);
}

static void draw_item(const Painter *self, const WoMapItem *item, gboolean outlines)
{
  double length = wo_segment_map_item_length(self->map, item);
  double width = self->map->width;
  double top = item->y - round(self->view->scroll);
  for (gint64 line = (gint64)MAX(floor(-top / WO_MAP_ROW_PITCH), 0);; line++) {
    double y = top + (double)line * WO_MAP_ROW_PITCH;
    double x = line == 0 ? item->x : 0;
    double skipped = line == 0 ? 0 : (double)line * width - item->x;
    if (skipped >= length || y > self->area.height)
      break;
    WoRect box = {self->area.x + x, self->area.y + y, MIN(length - skipped, width - x),
                  WO_MAP_ROW_HEIGHT};
    draw_row(self, &(Row){box, skipped, length / (double)item->size}, item, outlines);
  }
}

static char *describe_request(const WoSegmentMap *map, const WoMapItem *item)
{
  WoLabel device_free = wo_format_bytes((gint64)map->oom.address);
  if (item->size >= map->oom.size)
    return g_strdup_printf(_("to scale; the device had %s free"), device_free.text);
  return g_strdup_printf(_("only the first %s are drawn; the device had %s free"),
                         wo_format_bytes(item->size).text, device_free.text);
}

static char *describe_group_briefly(const WoMapGroup *group)
{
  g_autofree char *free_bytes = g_strdup_printf(_("Free %s"), wo_format_bytes(group->free).text);
  return g_strdup_printf("%s · %s", wo_format_bytes(group->reserved).text, free_bytes);
}

static void draw_heading(const Painter *self, const WoMapGroup *group)
{
  double y = group->y - round(self->view->scroll) + WO_MAP_HEADING_HEIGHT / 2.0;
  if (y < -WO_MAP_HEADING_HEIGHT || y > self->area.height + WO_MAP_HEADING_HEIGHT)
    return;

  const WoTheme *theme = self->pen->theme;
  const WoSegmentMap *map = self->map;
  guint32 segment = map->items.data[group->first_item].segment;
  g_autofree char *title = NULL;
  g_autofree char *figures = NULL;
  if (segment == WO_NONE) {
    title = g_strdup_printf(_("Failed request for %s"), wo_format_bytes(map->oom.size).text);
    figures = describe_request(map, &map->items.data[group->first_item]);
  } else {
    g_autofree char *pool = wo_describe_pool(map->state->segments.data[segment].pool);
    g_autofree char *stream = wo_describe_stream(map->state->segments.data[segment].stream);
    title = g_strdup_printf("%s · %s", pool, stream);
    figures =
        g_strdup_printf(ngettext("%s segment, %s, of which %s free",
                                 "%s segments, %s, of which %s free", group->n_items),
                        wo_format_count((gint64)group->n_items).text,
                        wo_format_bytes(group->reserved).text, wo_format_bytes(group->free).text);
  }
  WoTextStyle style = {segment == WO_NONE ? theme->alarm : theme->text, .bold = TRUE};
  double x = wo_pen_text(self->pen, self->area.x, self->area.y + y, title, style) + 10;
  double room = MAX(self->area.width - x, 1);
  if (segment != WO_NONE && wo_pen_measure(self->pen, figures, (WoTextStyle){0}) > room) {
    g_free(figures);
    figures = describe_group_briefly(group);
  }
  wo_pen_text(self->pen, self->area.x + x, self->area.y + y, figures,
              (WoTextStyle){theme->dim_text, .max_width = room});
}

static void draw_legends(const Painter *self, WoRect area, const WoColoring *coloring)
{
  const WoTheme *theme = self->pen->theme;
  const WoStateTotals *totals = &self->map->state->totals;
  g_auto(WoLegend) figures = {0};
  wo_legend_add(&figures, WO_SWATCH_TINTS, 0, _("Live %s"), wo_format_bytes(totals->live).text);
  wo_legend_add(&figures, WO_SWATCH_HATCHED, theme->hues[0], _("Pending free %s"),
                wo_format_bytes(totals->pending).text);
  wo_legend_add(&figures, WO_SWATCH_FILL, theme->waste, _("Rounding %s"),
                wo_format_bytes(totals->waste).text);
  wo_legend_add(&figures, WO_SWATCH_OUTLINED, theme->cached, _("Free %s"),
                wo_format_bytes(totals->free).text);
  if (!self->map->state->device->is_profiled)
    wo_legend_add(&figures, WO_SWATCH_NONE, 0, _("Largest free block %s"),
                  wo_format_bytes(totals->largest_free).text);
  wo_legend_add(&figures, WO_SWATCH_NONE, 0, _("Reserved %s"),
                wo_format_bytes(totals->reserved).text);
  figures.is_prominent = TRUE;

  /* The figures come first: one that is cut short is worse than a color that is not named. */
  double height = MIN(area.height, wo_legend_measure_height(&figures, self->pen, area.width));
  wo_legend_draw(&figures, self->pen, (WoRect){area.x, area.y, area.width, height});
  g_auto(WoLegend) colors = {0};
  wo_coloring_add_keys(coloring, theme, FALSE, &colors);
  wo_legend_draw(&colors, self->pen,
                 (WoRect){area.x, area.y + height + 2, area.width, area.height - height});
}

static void clip_to_area(const Painter *self)
{
  WoRect area = self->area;
  wo_pen_clip(self->pen, (WoRect){area.x - 2, area.y, area.width + 4, area.height});
}

static void draw_items(const Painter *self, gboolean outlines)
{
  const WoSegmentMap *map = self->map;
  double bottom = self->view->scroll + self->area.height;
  gsize first = wo_segment_map_first_item(map, self->view->scroll - 1);
  for (gsize i = first; i < map->items.len && map->items.data[i].y <= bottom; i++)
    draw_item(self, &map->items.data[i], outlines);
}

void wo_segment_map_draw_outlines(const WoSegmentMap *self, WoPen *pen, const WoMapFrame *frame,
                                  const WoMapView *view)
{
  Painter painter = {self, pen, view, frame->area};
  cairo_save(pen->cr);
  clip_to_area(&painter);
  draw_items(&painter, TRUE);
  cairo_restore(pen->cr);
}

void wo_segment_map_draw(const WoSegmentMap *self, WoPen *pen, const WoMapFrame *frame,
                         const WoPlotStyle *style, const WoMapView *view)
{
  const WoColoring *coloring = wo_scene_get_coloring(self->scene, style->color_by);
  Painter painter = {self, pen, view, frame->area, coloring->of_allocation};
  if (style->highlight != NULL)
    painter.highlight = g_bytes_get_data(style->highlight, NULL);
  for (guint slot = 0; slot < WO_N_SLOTS; slot++) {
    painter.colors[slot] = wo_theme_slot(pen->theme, slot);
    painter.faded_colors[slot] = wo_theme_fade(pen->theme, painter.colors[slot]);
  }
  draw_legends(&painter, frame->legend, coloring);

  WoRect area = frame->area;
  if (self->items.len == 0)
    wo_pen_text(pen, area.x + area.width / 2, area.y + area.height / 2,
                _("Nothing is reserved at this event"),
                (WoTextStyle){pen->theme->dim_text, .align = 0.5, .size = 14});

  cairo_save(pen->cr);
  clip_to_area(&painter);
  for (gsize i = 0; i < self->groups.len; i++)
    draw_heading(&painter, &self->groups.data[i]);
  draw_items(&painter, FALSE);
  cairo_restore(pen->cr);
  /* Outlines go on last, since they reach over their neighbours. */
  wo_segment_map_draw_outlines(self, pen, frame, view);
}
