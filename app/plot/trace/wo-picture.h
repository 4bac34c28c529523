/* The stacked area of a Trace or Cache plot, worked out for one view.
 *
 * The stack at a moment is what is alive then, oldest lowest. Each pixel column shows the moment
 * with its highest total, so no peak is lost, and remembers its lowest total too. Only the largest
 * extents in view are bands of their own; the rest make up a summary band, usually on top. */
#pragma once

#include "plot/wo-scene.h"
#include "plot/wo-viewport.h"

#define WO_DEFAULT_DETAIL 15000
#define WO_ALL_DETAIL G_MAXUINT32

typedef enum {
  WO_PLOT_TRACE,
  WO_PLOT_CACHE,
} WoPlotKind;

/* How a plot looks, apart from where it looks. */
typedef struct {
  const WoTheme *theme;
  WoAttributeId color_by;
  guint32 detail;
  gboolean hide_freed;
  gboolean pool_envelopes;
  /* A byte per allocation, or NULL. Those not 0 are drawn at any detail, and the others fade. */
  GBytes *highlight;
} WoPlotStyle;

typedef struct {
  WoMoment sample;
  gint64 total;    /* at the sample */
  gint64 trough;   /* the lowest total of lane 0 in the column */
  WoExtremes line; /* Trace: reserved bytes. Cache: allocated bytes */
} WoColumn;

/* One lane in one column, in bytes, from the bottom up. */
typedef struct {
  gint64 base;
  gint64 drawn;
  gint64 summarised;
  gint64 unused; /* of a private pool's envelope */
} WoLaneColumn;

typedef struct {
  gint64 size;
  guint32 extent;
  guint16 first_column;
  guint16 end_column;
} WoBand;

/* The lasting bytes of a summary band, in one part for each colour. Most pictures have none. */
typedef struct {
  guint n_parts;
  guint8 slots[WO_N_SLOTS];
  gint64 *sizes;       /* `width` entries for each part */
  gsize n_bands_below; /* that are older */
} WoLongLived;

#define WO_MAX_PICTURE_SIDE 32000

typedef struct {
  WoScene *scene;
  WoPlotKind kind;
  WoPlotStyle style;
  WoViewport viewport; /* with its byte range filled in */
  int width;           /* in device pixels */
  int height;

  /* From wo_picture_lay_out(). */
  const WoStacking *stacking;
  const WoColoring *coloring;
  WoColumn *columns;
  guint n_lanes;
  WoLaneColumn *lane_columns;          /* `width` entries for each lane */
  WO_VECTOR(WoBand) bands;             /* by lane, then from the bottom up */
  gsize lane_starts[WO_MAX_LANES + 1]; /* into `bands` */
  WoLongLived long_lived;
  guint32 n_in_view;
  guint32 n_detailed; /* of those, how many the detail limit lets through */

  /* From wo_picture_paint(). Transparent above the stack. */
  cairo_surface_t *surface;
} WoPicture;

/* Cheap. The two steps after it take the time, and may run on another thread. */
WoPicture *wo_picture_new(WoScene *scene, WoPlotKind kind, const WoPlotStyle *style,
                          const WoViewport *viewport, int width, int height);
void wo_picture_lay_out(WoPicture *self);
void wo_picture_paint(WoPicture *self); /* in wo-picture-paint.c */
void wo_picture_free(WoPicture *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoPicture, wo_picture_free)

static inline const WoLaneColumn *wo_picture_lane_column(const WoPicture *self, guint lane,
                                                         int column)
{
  return &self->lane_columns[(gsize)lane * (gsize)self->width + (gsize)column];
}

/* The lane's summary band lies under the bands from this index on. */
static inline gsize wo_picture_summary_position(const WoPicture *self, guint lane)
{
  return self->long_lived.n_parts > 0 ? self->long_lived.n_bands_below
                                      : self->lane_starts[lane + 1];
}

/* The summary band from the bottom up: its long-lived parts, then part `n_parts`, the rest. */
gint64 wo_picture_summary_part_size(const WoPicture *self, guint lane, guint part, int column);
WoRgb wo_picture_summary_part_color(const WoPicture *self, guint part);

guint wo_picture_lane_of(const WoPicture *self, const WoExtent *extent);
/* The first column that shows this moment or a later one; `width` if there is none. */
int wo_picture_first_column_from(const WoPicture *self, WoMoment moment);
/* The colour slot of an extent, plus WO_N_SLOTS if it is faded. */
guint wo_picture_shade_of(const WoPicture *self, guint32 extent);
WoRgb wo_picture_shade_color(const WoPicture *self, guint shade);
WoRgb wo_picture_summary_color(const WoPicture *self);

typedef enum {
  WO_HIT_NOTHING,
  WO_HIT_EXTENT,
  WO_HIT_SUMMARY,
  WO_HIT_ENVELOPE,
} WoHitKind;

typedef struct {
  WoHitKind kind;
  guint32 extent;  /* else WO_NONE */
  WoMoment moment; /* that the column shows */
  guint lane;
  gint64 bytes;      /* of whatever was hit */
  const char *label; /* of a long-lived part whose colour has a name; else NULL */
} WoHit;

/* What is at x, in the viewport's units, and that many bytes up. */
WoHit wo_picture_hit(const WoPicture *self, double x, double bytes);
/* Fills in where the extent is: its columns, and its bottom in each of them (`bottoms` has `width`
 * entries). A summarised extent is placed at the foot of the summary band. */
WoBand wo_picture_trace_extent(const WoPicture *self, guint32 extent, gint64 *bottoms);
