/* Several lines of total memory on one pair of axes: two runs, two steps of one run, or the ranks
 * of a job. A line is first reduced to a curve, which is small and does not need its snapshot. */
#pragma once

#include "infer/wo-steps.h"
#include "plot/wo-pen.h"
#include "plot/wo-viewport.h"

typedef enum {
  WO_OVERLAY_STEPS,   /* the step that people know as n covers x from n to n + 1 */
  WO_OVERLAY_PERCENT, /* x is how many of the events have passed, from 0 to 100 */
  WO_OVERLAY_TIME,    /* x is microseconds */
  WO_N_OVERLAY_AXES,
} WoOverlayAxis;

typedef struct {
  WoInterval x;
  gint64 low;
  gint64 high;
  gboolean is_thinned;     /* the true figures may be higher */
  gboolean is_after_steps; /* on a curve by step, it follows the last one */
} WoCurvePiece;

/* From left to right, without gaps. */
typedef struct {
  WO_VECTOR(WoCurvePiece) pieces;
} WoCurve;

/* `series` is one of the device's, such as `reserved`. All make about `n_pieces` at most, for
 * which the plot's width in pixels is enough. */

/* For WO_OVERLAY_STEPS; there must be steps. What precedes them takes the room of one more. Where
 * steps are too many to show their shape, each piece is made of whole steps. */
WoCurve *wo_curve_new_by_step(const WoDevice *device, const WoSeries *series, const WoSteps *steps,
                              guint n_pieces);
/* For WO_OVERLAY_PERCENT. */
WoCurve *wo_curve_new_by_percent(const WoDevice *device, const WoSeries *series,
                                 WoMomentRange moments, guint n_pieces);
/* For WO_OVERLAY_TIME; the device must have times. x is Unix time, until its user moves it. */
WoCurve *wo_curve_new_by_time(const WoDevice *device, const WoSeries *series, guint n_pieces);
void wo_curve_free(WoCurve *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoCurve, wo_curve_free)

/* NULL where the curve does not reach. */
const WoCurvePiece *wo_curve_piece_at(const WoCurve *self, double x);
/* Where a curve by step has the moment. A step's last moment is at its right edge. */
double wo_curve_step_x(const WoDevice *device, const WoSteps *steps, WoMoment moment);

typedef struct {
  const WoCurve *curve;
  WoRgb color;
  const char *label; /* printable; NULL leaves it out of the legend */
  gboolean is_faint; /* thin and without the band down to its lows, as one of a crowd */
} WoOverlayLine;

/* A dot, with a tag above the plot. */
typedef struct {
  double x;
  gint64 bytes;
  WoRgb color;
  const char *label;
} WoOverlayMark;

/* It owns nothing. Later lines are drawn over earlier ones, and the axes fit them all. */
typedef struct {
  WoOverlayAxis axis;
  const WoOverlayLine *lines;
  gsize n_lines;
  const WoOverlayMark *marks;
  gsize n_marks;
} WoOverlay;

/* The legend, the axes and the lines, all within `bounds`. It does not fill the background. */
void wo_overlay_draw(const WoOverlay *self, WoPen *pen, WoRect bounds);
/* The axis's value at a horizontal position in that drawing. It may lie beyond the curves. */
double wo_overlay_value_at(const WoOverlay *self, WoRect bounds, double x);
/* The bytes at a vertical position, likewise. */
double wo_overlay_bytes_at(const WoOverlay *self, WoRect bounds, double y);
