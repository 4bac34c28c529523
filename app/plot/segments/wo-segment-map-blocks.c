/* Draws the blocks and the free space in one row of a segment. */
#include "plot/segments/wo-segment-map-private.h"

#include <math.h>

#define MIN_LABEL_WIDTH 56
/* In pixels. Thin blocks side by side are one calm band of their mean colour, up to this wide. */
#define CALM_WIDTH 12
#define PREFETCH_DISTANCE 16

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

static double pixel_of(const WoMapRow *row, gint64 offset)
{
  return round((double)offset * row->pixels_per_byte) - row->skipped;
}

WoRect wo_map_row_span(const WoMapRow *row, gint64 start, gint64 end)
{
  double left = fmin(fmax(pixel_of(row, start), 0), row->box.width);
  double right = fmin(fmax(pixel_of(row, end), 0), row->box.width);
  return (WoRect){row->box.x + left, row->box.y, right - left, row->box.height};
}

void wo_map_draw_size(WoPen *pen, WoRect box, gint64 bytes, WoRgb color)
{
  if (box.width >= MIN_LABEL_WIDTH)
    wo_pen_text(pen, box.x + 5, box.y + box.height / 2, wo_format_bytes(bytes).text,
                (WoTextStyle){color, .size = 10.5});
}

/* What wraps is labelled where it starts. */
static void label_span(WoPen *pen, const WoMapRow *row, gint64 start, gint64 size, WoRgb color)
{
  if ((double)size * row->pixels_per_byte >= MIN_LABEL_WIDTH - 1 && pixel_of(row, start) >= 0)
    wo_map_draw_size(pen, wo_map_row_span(row, start, start + size), size, color);
}

static inline WoRgb color_of(const WoMapPainter *self, gsize position)
{
  guint32 index = self->map->state->blocks.data[position];
  gboolean is_faded = self->highlight != NULL && self->highlight[index] == 0;
  return is_faded ? self->faded_colors[self->slots[index]] : self->colors[self->slots[index]];
}

static void draw_block(const WoMapPainter *self, const WoMapRow *row, Cursor *cursor)
{
  const WoTheme *theme = self->pen->theme;
  const WoExtent *block = wo_state_block(self->map->state, cursor->position);
  WoRgb color = color_of(self, cursor->position++);
  gint64 offset = wo_map_offset_of(cursor->segment, block);
  cursor->filled = offset + block->footprint;
  WoRect box = wo_map_row_span(row, offset, cursor->filled);
  if (box.width <= 0)
    return;

  wo_pen_fill(self->pen, box, color, 1);
  if (wo_state_is_pending(self->map->state, block)) {
    wo_pen_hatch(self->pen, box, theme->background, 0.85);
    return;
  }
  WoRect waste = wo_map_row_span(row, offset + block->size, cursor->filled);
  if (waste.width > 0)
    wo_pen_fill(self->pen, waste, theme->waste, self->highlight != NULL ? 0.3 : 1);
  else if (box.width >= 4 && box.x + box.width < row->box.x + row->box.width)
    wo_pen_fill(self->pen, (WoRect){box.x + box.width - 1, box.y, 1, box.height}, 0x000000, 0.22);
  label_span(self->pen, row, offset, block->size, wo_rgb_contrasting(color));
}

/* Takes thin blocks up to a thick one, a gap that can be seen, or the width of a calm band. A
 * highlighted block among them gives the band its colour, or it would be lost. */
static WoRgb blend_thin_blocks(const WoMapPainter *self, const WoMapRow *row, Cursor *cursor)
{
  const WoState *state = self->map->state;
  double thin = WO_MAP_THIN_BLOCK / row->pixels_per_byte;
  double limit = (double)cursor->filled + CALM_WIDTH / row->pixels_per_byte;
  Blend all = {0};
  Blend highlighted = {0};

  for (; cursor->position < cursor->end && (double)cursor->filled < limit; cursor->position++) {
    if (cursor->position + PREFETCH_DISTANCE < state->blocks.len)
      __builtin_prefetch(wo_state_block(state, cursor->position + PREFETCH_DISTANCE));
    const WoExtent *block = wo_state_block(state, cursor->position);
    gint64 gap = wo_map_offset_of(cursor->segment, block) - cursor->filled;
    if ((double)block->footprint >= thin || (double)gap >= thin)
      break;

    WoRgb color = color_of(self, cursor->position);
    blend_add(&all, self->pen->theme->cached, MAX(gap, 0));
    blend_add(&all, color, MAX(block->footprint, 1));
    if (self->highlight != NULL && self->highlight[state->blocks.data[cursor->position]] != 0)
      blend_add(&highlighted, color, 1);
    cursor->filled += gap + block->footprint;
  }
  return blend_mean(highlighted.bytes > 0 ? &highlighted : &all);
}

static void draw_thin_blocks(const WoMapPainter *self, const WoMapRow *row, Cursor *cursor)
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

static void skip_free_run(const WoMapPainter *self, const WoMapRow *row, Cursor *cursor, gint64 end)
{
  label_span(self->pen, row, cursor->filled, end - cursor->filled, self->pen->theme->dim_text);
  cursor->filled = end;
}

void wo_map_draw_blocks(const WoMapPainter *self, const WoMapRow *row,
                        const WoStateSegment *segment)
{
  const WoState *state = self->map->state;
  gint64 row_start = (gint64)((row->skipped - 1) / row->pixels_per_byte);
  gint64 row_end = (gint64)((row->skipped + row->box.width + 1) / row->pixels_per_byte);
  Cursor cursor = {segment, segment->first_block, segment->first_block + segment->n_blocks};
  if (row->skipped > 0)
    cursor.position = wo_segment_map_first_block(self->map, segment, row_start);
  if (cursor.position > segment->first_block) {
    const WoExtent *before = wo_state_block(state, cursor.position - 1);
    cursor.filled = wo_map_offset_of(segment, before) + before->footprint;
  }

  while (cursor.position < cursor.end) {
    const WoExtent *block = wo_state_block(state, cursor.position);
    skip_free_run(self, row, &cursor, wo_map_offset_of(segment, block));
    if (cursor.filled > row_end)
      return;
    if ((double)block->footprint >= WO_MAP_THIN_BLOCK / row->pixels_per_byte)
      draw_block(self, row, &cursor);
    else
      draw_thin_blocks(self, row, &cursor);
  }
  skip_free_run(self, row, &cursor, segment->size);
}
