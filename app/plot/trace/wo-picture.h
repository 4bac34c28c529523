/* The stacked area of a Trace or Cache plot, worked out for one view.
 *
 * The stack at a moment is what is alive then, oldest lowest. Each pixel column shows the moment
 * with its highest total, so no peak is lost, and remembers its lowest total too. Only the largest
 * extents in view are bands of their own; the rest make up a summary band, usually on top.
 * Stacked by group there are no bands, and the summary is the whole stack. */
#pragma once

#include "plot/wo-scene.h"
#include "plot/wo-viewport.h"

#define WO_DEFAULT_DETAIL 15000
#define WO_ALL_DETAIL G_MAXUINT32

typedef enum {
  WO_PLOT_TRACE,
  WO_PLOT_CACHE,
} WoPlotKind;

typedef enum {
  WO_STACK_SINGLE, /* allocations or segments, one by one */
  WO_STACK_GROUPS,
  WO_STACK_AUTO, /* single ones where they can be made out */
} WoStackMode;

/* How a plot looks, apart from where it looks. */
typedef struct {
  const WoTheme *theme;
  WoAttributeId color_by;
  guint32 detail;
  gboolean hide_freed;
  gboolean pool_envelopes;
  /* A byte per allocation, or NULL. Those not 0 are drawn at any detail, and the others fade. */
  GBytes *highlight;
  WoStackMode stack;
  WoSlotSet hidden;    /* groups that are left out. Any of them means stacking by group */
  gboolean folds_slab; /* the byte axis starts above what is older than the trace and outlives it */
} WoPlotStyle;

/* Settles the style's mode for one plot. */
gboolean wo_plot_style_is_grouped(const WoPlotStyle *self, WoScene *scene, WoPlotKind kind);

/* A shade is a colour slot or one of the first three here, plus WO_SHADE_FADED if it is faded. */
enum {
  WO_SHADE_SUMMARY = WO_N_SLOTS,
  WO_SHADE_ENVELOPE,
  WO_SHADE_MARKED, /* highlighted, in a group that has no colour of its own */
  WO_SHADE_FADED = 32,
  WO_N_SHADES = 64,
};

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

/* One group's bytes in the summary band. A highlight splits a group into two parts. */
typedef struct {
  WoSlotSet group; /* 0 for the folded slab */
  guint8 shade;
} WoPart;

#define WO_MAX_PARTS (2 * WO_N_SLOTS + 1)

/* A summary band without parts is plain grey. */
typedef struct {
  guint n_parts;
  WoPart parts[WO_MAX_PARTS];
  gint64 *sizes;       /* `width` entries for each part */
  gsize n_bands_below; /* where it has parts */
} WoSummary;

#define WO_MAX_PICTURE_SIDE 32000

typedef struct {
  WoScene *scene;
  WoPlotKind kind;
  WoPlotStyle style;
  WoViewport viewport; /* with its byte range filled in */
  int width;           /* in device pixels */
  int height;
  gboolean fits_bytes; /* laying out fits the byte range to what is neither hidden nor folded */

  /* From wo_picture_lay_out(). */
  gboolean is_grouped;
  WoGroupFilter *filter; /* or NULL */
  const WoSeries *total; /* of all that is drawn */
  const WoStacking *stacking;
  const WoColoring *coloring;
  WoColumn *columns;
  guint n_lanes;
  WoLaneColumn *lane_columns;          /* `width` entries for each lane */
  WO_VECTOR(WoBand) bands;             /* by lane, then from the bottom up */
  gsize lane_starts[WO_MAX_LANES + 1]; /* into `bands` */
  WoSummary summary;
  gboolean has_thin_bands; /* so many that their merging shows */
  gboolean has_troughs;    /* many columns have a much lower total than the one they show */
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
  return self->summary.n_parts > 0 ? self->summary.n_bands_below : self->lane_starts[lane + 1];
}

/* The summary band from the bottom up: its parts, then part `n_parts`, the rest. */
gint64 wo_picture_summary_part_size(const WoPicture *self, guint lane, guint part, int column);
guint wo_picture_summary_part_shade(const WoPicture *self, guint part);
/* Fills in where a group's parts of the summary start and end in each column. */
void wo_picture_trace_group(const WoPicture *self, WoSlotSet group, gint64 *bottoms, gint64 *tops);

guint wo_picture_lane_of(const WoPicture *self, const WoExtent *extent);
/* The first column that shows this moment or a later one; `width` if there is none. */
int wo_picture_first_column_from(const WoPicture *self, WoMoment moment);
guint wo_picture_shade_of(const WoPicture *self, guint32 extent);
WoRgb wo_picture_shade_color(const WoPicture *self, guint shade);
/* Also of neighbours that are too thin to tell apart, and have different colours. */
guint wo_picture_summary_shade(const WoPicture *self);
/* As a group is drawn where it is not faded. */
guint wo_picture_group_shade(const WoPicture *self, WoSlotSet group);
WoSlotSet wo_picture_group_of(const WoPicture *self, guint32 extent);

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
  gint64 bytes;    /* of whatever was hit */
  WoSlotSet group; /* of an extent, or of a part of the summary; else 0 */
  gboolean is_faded;
} WoHit;

/* What is at x, in the viewport's units, and that many bytes up. */
WoHit wo_picture_hit(const WoPicture *self, double x, double bytes);
/* The largest extent of the group that is alive at the moment, or WO_NONE. */
guint32 wo_picture_find_largest(const WoPicture *self, WoSlotSet group, WoMoment moment);
/* Fills in where the extent is: its columns, and its bottom in each of them (`bottoms` has `width`
 * entries). A summarised extent is placed at the foot of its part of the summary band. */
WoBand wo_picture_trace_extent(const WoPicture *self, guint32 extent, gint64 *bottoms);
