/* The part of a trace that a plot shows, and how it moves. */
#pragma once

#include "infer/wo-steps.h"

typedef enum {
  WO_AXIS_EVENTS, /* moment m covers x from m to m + 1 */
  WO_AXIS_TIME,   /* x is microseconds since the first event */
} WoAxis;

typedef struct {
  double start;
  double end;
} WoInterval;

typedef struct {
  WoAxis axis;
  WoInterval x;
  WoInterval y; /* bytes; an empty interval means from 0 to whatever is highest in `x` */
} WoViewport;

/* Both ends are included. */
static inline double wo_interval_length(WoInterval self)
{
  return self.end - self.start;
}

/* 0 at the start and 1 at the end; and its inverse. */
static inline double wo_interval_fraction(WoInterval self, double value)
{
  return (value - self.start) / wo_interval_length(self);
}

static inline double wo_interval_value(WoInterval self, double fraction)
{
  return self.start + fraction * wo_interval_length(self);
}

/* One of `n_parts` equal parts. Neighbours share their boundary exactly. */
WoInterval wo_interval_part(WoInterval self, int part, int n_parts);

/* Time for a running job or a thinned history, whose old steps have few events left; else events.
 */
WoAxis wo_axis_default(const WoDevice *device);
/* The whole trace. A device without times gets the event axis. */
WoViewport wo_viewport_whole(const WoDevice *device, WoAxis axis);
/* Just the moments from `first` to `last`. */
WoViewport wo_viewport_of_moments(const WoDevice *device, WoAxis axis, WoMoment first,
                                  WoMoment last);
gboolean wo_viewport_is_whole(const WoViewport *self, const WoDevice *device);

WoMoment wo_viewport_moment_at(const WoViewport *self, const WoDevice *device, double x);
/* The last moment that starts before x. */
WoMoment wo_viewport_moment_before(const WoViewport *self, const WoDevice *device, double x);
/* All moments in the interval, even those that last no time because their events tie. */
WoMomentRange wo_viewport_moments_in(const WoViewport *self, const WoDevice *device, WoInterval x);
/* Those of one pixel column. Columns that each catch another part of a step would make a pattern
 * that the job does not have, so with `steps` one takes in all of any narrow step that it touches.
 */
WoMomentRange wo_viewport_column_moments(const WoViewport *self, const WoDevice *device,
                                         const WoSteps *steps, int column, int n_columns);
/* How many of these ascending event numbers lie left of x. */
gsize wo_viewport_count_events_before(const WoViewport *self, const WoDevice *device,
                                      const WoIndexVector *events, double x);
/* Where the moment starts. Past the last one, the end of the trace. */
double wo_viewport_moment_start(const WoViewport *self, const WoDevice *device, WoMoment moment);
double wo_viewport_moment_middle(const WoViewport *self, const WoDevice *device, WoMoment moment);

/* From the period's first event to the end of the state after its last. */
WoInterval wo_viewport_span_of_period(const WoViewport *self, const WoDevice *device,
                                      WoMomentRange period);

/* The byte range to draw: `y`, or the one that fits. */
WoInterval wo_viewport_bytes(const WoViewport *self, const WoDevice *device);

/* All of these keep the view inside the trace. Factors above 1 zoom in. Anchors and distances are
 * fractions of the view, from its left and its bottom. */
void wo_viewport_set_x(WoViewport *self, const WoDevice *device, WoInterval x);
void wo_viewport_zoom_x(WoViewport *self, const WoDevice *device, double factor, double anchor);
void wo_viewport_zoom_y(WoViewport *self, const WoDevice *device, double factor, double anchor);
void wo_viewport_pan(WoViewport *self, const WoDevice *device, double right, double up);
void wo_viewport_set_axis(WoViewport *self, const WoDevice *device, WoAxis axis);
/* Pans just when the moment is out of view. */
void wo_viewport_reveal(WoViewport *self, const WoDevice *device, WoMoment moment);
