/* One plot with its title, as a picture that stands alone. It needs no display. */
#pragma once

#include "explain/wo-ranks.h"
#include "plot/flame/wo-flame-graph.h"
#include "plot/trace/wo-picture.h"
#include "plot/trace/wo-prediction.h"

#define WO_IMAGE_MIN_WIDTH 240
#define WO_IMAGE_MIN_HEIGHT 160
#define WO_IMAGE_MAX_SIDE 16384

typedef enum {
  WO_VIEW_TRACE,
  WO_VIEW_SEGMENTS,
  WO_VIEW_CACHE,
  WO_VIEW_FLAME,
  WO_N_VIEWS,
} WoView;

/* It borrows what it points to. */
typedef struct {
  WoScene *scene;
  const char *source_name; /* for the title; any bytes */
  WoView view;
  WoPlotStyle style;
  WoViewport viewport;      /* Trace and Cache */
  WoPrediction *prediction; /* the same; may be NULL */
  /* What Segments and Flame show. Trace and Cache mark it, unless it is WO_NEVER. */
  WoMoment moment;
  guint32 selected_allocation; /* either may be WO_NONE */
  guint32 selected_segment;
  WoMomentRange period;         /* may be empty */
  const char *highlight_name;   /* for a report; may be NULL */
  gboolean highlight_is_filter; /* the report's table then keeps to it */
  double bytes_per_pixel;       /* Segments; 0 fits the map to the picture */
  double scroll;                /* Segments and Flame */
  WoBlockChoice flame_blocks;   /* without a period of its own, it has that of `moment` */
  guint32 flame_root;           /* the zoomed node of their wo_flame_new() */

  /* A tree to draw in place of the moment's, and what it shows. It needs no scene. */
  const WoFlame *flame;
  const char *flame_subject;

  /* A folder's ranks, read with wo_rank_plot_recipe(), or NULL. The scene is then of the chosen
   * one. A picture shows them in place of the view, and a report above it. */
  WoRanks *ranks;

  int width;
  int height;   /* for Flame, 0 is as high as the graph needs */
  double scale; /* pixels to a unit of width and height */
} WoImage;

/* The whole Trace plot in the light theme. */
WoImage wo_image_default(WoScene *scene, const char *source_name);
/* "trace", "segments", "cache" or "flame". */
const char *wo_view_name(WoView view);
gboolean wo_view_parse(const char *name, WoView *view);

/* Returns an image surface. */
cairo_surface_t *wo_image_render(const WoImage *self, GError **error);
/* Returns an SVG document of shapes and real text, with no bitmap. */
GString *wo_image_to_svg(const WoImage *self, GError **error);

/* At most the memory that analysing a device and laying out one of its plots takes. */
guint64 wo_image_estimate_scene(const WoDevice *device);
