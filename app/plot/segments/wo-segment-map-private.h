#pragma once

#include "plot/segments/wo-segment-map.h"

/* In pixels. Narrower blocks are drawn together, but never less than a pixel wide: a few bytes
 * can be all that keeps a segment from being released. */
#define WO_MAP_THIN_BLOCK 1.5

typedef struct {
  const WoSegmentMap *map;
  WoPen *pen;
  const WoMapView *view;
  WoRect area;
  const guint8 *slots;
  const guint8 *highlight;
  WoRgb colors[WO_N_SLOTS];
  WoRgb faded_colors[WO_N_SLOTS];
} WoMapPainter;

/* The part of an item that is on one line of the map. */
typedef struct {
  WoRect box;
  double skipped; /* pixels of the item on earlier rows */
  double pixels_per_byte;
} WoMapRow;

static inline gint64 wo_map_offset_of(const WoStateSegment *segment, const WoExtent *block)
{
  return (gint64)(block->address - segment->address);
}

/* wo-segment-map.c. No earlier item reaches down to y. */
gsize wo_segment_map_first_item(const WoSegmentMap *self, double y);

/* wo-segment-map-blocks.c */
/* The box of the bytes from `start` to `end`, cut to the row. */
WoRect wo_map_row_span(const WoMapRow *row, gint64 start, gint64 end);
void wo_map_draw_size(WoPen *pen, WoRect box, gint64 bytes, WoRgb color);
void wo_map_draw_blocks(const WoMapPainter *self, const WoMapRow *row,
                        const WoStateSegment *segment);
