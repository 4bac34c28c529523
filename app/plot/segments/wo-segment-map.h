/* The Segments plot: the allocator's state at one moment.
 *
 * Segments flow like words in a text, largest first within each pool and stream, all at one scale.
 * Zooming changes the scale and lets them flow again, so the map only ever scrolls up and down. */
#pragma once

#include "model/wo-state.h"
#include "plot/trace/wo-picture.h"

#define WO_MAP_ROW_PITCH 23
#define WO_MAP_ROW_HEIGHT 20
#define WO_MAP_HEADING_HEIGHT 26
#define WO_MAP_MIN_BYTES_PER_PIXEL 16.0

/* In pixels. Narrower blocks are drawn together, but never less than a pixel wide: a few bytes
 * can be all that keeps a segment from being released. */
#define WO_MAP_THIN_BLOCK 1.5

/* Where a run of bytes is: it starts at (x, y) and wraps at the map's width. */
typedef struct {
  guint32 segment; /* in the state, or WO_NONE for the request that failed */
  gint64 size;     /* a request that dwarfs all the segments is cut short */
  double x;
  double y;
} WoMapItem;

typedef struct {
  gsize first_item;
  gsize n_items;
  gint64 reserved;
  gint64 free;
  double y;
} WoMapGroup;

typedef struct {
  WoScene *scene;
  WoState *state;
  gboolean has_oom; /* a failed request is the event that led to this moment */
  WoEvent oom;
  WO_VECTOR(WoMapItem) items;
  WO_VECTOR(WoMapGroup) groups;
  double width;
  double height;
  double bytes_per_pixel;
} WoSegmentMap;

WoSegmentMap *wo_segment_map_new(WoScene *scene, WoMoment moment);
void wo_segment_map_free(WoSegmentMap *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoSegmentMap, wo_segment_map_free)

void wo_segment_map_flow(WoSegmentMap *self, double width, double bytes_per_pixel);
/* In pixels, over all its rows. */
double wo_segment_map_item_length(const WoSegmentMap *self, const WoMapItem *item);
/* Flows the map at the finest scale at which it fits, or comes closest, and returns that scale. */
double wo_segment_map_fit(WoSegmentMap *self, double width, double height);

typedef struct {
  const WoMapItem *item; /* NULL between segments */
  guint64 address;
  guint32 allocation; /* WO_NONE in free space */
  gint64 free_run;    /* the size of that free space */
} WoMapHit;

/* Coordinates are the map's own, from its top left corner. */
WoMapHit wo_segment_map_hit(const WoSegmentMap *self, double x, double y);
/* The top of the row that holds the address, or a negative number if no segment does. */
double wo_segment_map_locate(const WoSegmentMap *self, guint64 address);
/* Lines for a tooltip, or NULL. */
char *wo_segment_map_describe(const WoSegmentMap *self, const WoMapHit *hit);
/* The position in the state's blocks of the segment's first block that ends after the offset. */
gsize wo_segment_map_first_block(const WoSegmentMap *self, const WoStateSegment *segment,
                                 gint64 offset);
/* No earlier item reaches down to y. */
gsize wo_segment_map_first_item(const WoSegmentMap *self, double y);

static inline gint64 wo_map_offset_of(const WoStateSegment *segment, const WoExtent *block)
{
  return (gint64)(block->address - segment->address);
}

/* Drawing, which is in wo-segment-map-draw.c */

typedef struct {
  WoRect legend;
  WoRect area;
} WoMapFrame;

typedef struct {
  double scroll;
  guint32 selected_allocation; /* each of these three may be WO_NONE */
  guint32 hovered_allocation;
  guint32 selected_segment; /* in the device's `segments` */
} WoMapView;

WoMapFrame wo_segment_map_frame(WoRect bounds);
void wo_segment_map_draw(const WoSegmentMap *self, WoPen *pen, const WoMapFrame *frame,
                         const WoPlotStyle *style, const WoMapView *view);
/* Only the hover and the selection, to go over a kept drawing that has neither. */
void wo_segment_map_draw_outlines(const WoSegmentMap *self, WoPen *pen, const WoMapFrame *frame,
                                  const WoMapView *view);
