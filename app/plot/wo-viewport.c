#include "plot/wo-viewport.h"

#include "model/wo-snapshot.h"

#include <math.h>

#define MIN_X_LENGTH 8
#define MIN_Y_LENGTH 64
#define MAX_SQUASH 3
#define HEADROOM 1.08
/* Steps of fewer columns than this would beat against the pixels. */
#define MIN_STEP_COLUMNS 8
/* Of the trace's duration, at each end, so that the first and last states have a width. */
#define TIME_MARGIN 0.004

WoInterval wo_interval_part(WoInterval self, int part, int n_parts)
{
  double start = wo_interval_value(self, (double)part / n_parts);
  double end = wo_interval_value(self, (part + 1.0) / n_parts);
  return (WoInterval){start, part + 1 < n_parts ? end : self.end};
}

static WoInterval whole_x(const WoDevice *device, WoAxis axis)
{
  if (axis == WO_AXIS_EVENTS)
    return (WoInterval){0, (double)wo_device_last_moment(device) + 1};
  double duration = (double)(wo_device_time_at(device, WO_NEVER) - wo_device_time_at(device, 0));
  double margin = MAX(1, duration * TIME_MARGIN);
  return (WoInterval){-margin, duration + margin};
}

WoAxis wo_axis_default(const WoDevice *device)
{
  gboolean is_running = device->snapshot->recording.ending == WO_ENDING_RUNNING;
  gboolean is_uneven = is_running || device->thinned_until > 0;
  return device->has_times && is_uneven ? WO_AXIS_TIME : WO_AXIS_EVENTS;
}

WoViewport wo_viewport_whole(const WoDevice *device, WoAxis axis)
{
  axis = device->has_times ? axis : WO_AXIS_EVENTS;
  return (WoViewport){axis, whole_x(device, axis)};
}

WoViewport wo_viewport_of_moments(const WoDevice *device, WoAxis axis, WoMoment first,
                                  WoMoment last)
{
  WoViewport viewport = wo_viewport_whole(device, axis);
  last = MIN(last, wo_device_last_moment(device));
  WoInterval x = {
      wo_viewport_moment_start(&viewport, device, first),
      wo_viewport_moment_start(&viewport, device, last + 1),
  };
  /* A moment that lasts no time would fall just outside. */
  x.end = MAX(x.end, wo_viewport_moment_start(&viewport, device, last) + 1);
  wo_viewport_set_x(&viewport, device, x);
  return viewport;
}

gboolean wo_viewport_is_whole(const WoViewport *self, const WoDevice *device)
{
  return wo_interval_length(self->x) >= wo_interval_length(whole_x(device, self->axis)) &&
         wo_interval_length(self->y) <= 0;
}

WoMoment wo_viewport_moment_at(const WoViewport *self, const WoDevice *device, double x)
{
  if (self->axis == WO_AXIS_TIME)
    return wo_device_moment_at(device, wo_device_time_at(device, 0) + (gint64)floor(x));
  return (WoMoment)CLAMP(floor(x), 0, wo_device_last_moment(device));
}

WoMoment wo_viewport_moment_before(const WoViewport *self, const WoDevice *device, double x)
{
  return wo_viewport_moment_at(self, device, ceil(x) - 1);
}

WoMomentRange wo_viewport_moments_in(const WoViewport *self, const WoDevice *device, WoInterval x)
{
  WoMoment first = wo_viewport_moment_at(self, device, x.start);
  if (self->axis == WO_AXIS_TIME && x.start == floor(x.start)) {
    WoMoment before = wo_viewport_moment_before(self, device, x.start);
    first = MIN(first, before + 1);
  }
  WoMoment last = wo_viewport_moment_before(self, device, x.end);
  return (WoMomentRange){first, MAX(first, last)};
}

/* The moments that the events of its step lead to, if that is narrow; else just this one. */
static WoMomentRange widen_to_step(const WoViewport *self, const WoDevice *device,
                                   const WoSteps *steps, WoMoment moment, int n_columns)
{
  WoMomentRange alone = {moment, moment};
  guint32 step = wo_steps_at(steps, moment);
  if (step == WO_NONE)
    return alone;
  WoMomentRange whole = wo_steps_get_moments(steps, step);
  double length = wo_interval_length(wo_viewport_span_of_period(self, device, whole));
  if (length * n_columns >= MIN_STEP_COLUMNS * wo_interval_length(self->x))
    return alone;
  WoMomentRange in_view = wo_viewport_moments_in(self, device, self->x);
  return (WoMomentRange){MAX(whole.first + 1, in_view.first), MIN(whole.last, in_view.last)};
}

WoMomentRange wo_viewport_column_moments(const WoViewport *self, const WoDevice *device,
                                         const WoSteps *steps, int column, int n_columns)
{
  WoMomentRange own =
      wo_viewport_moments_in(self, device, wo_interval_part(self->x, column, n_columns));
  if (steps == NULL)
    return own;
  return (WoMomentRange){widen_to_step(self, device, steps, own.first, n_columns).first,
                         widen_to_step(self, device, steps, own.last, n_columns).last};
}

gsize wo_viewport_count_events_before(const WoViewport *self, const WoDevice *device,
                                      const WoIndexVector *events, double x)
{
  gsize low = 0;
  gsize high = events->len;
  while (low < high) {
    gsize middle = low + (high - low) / 2;
    if (wo_viewport_moment_middle(self, device, events->data[middle] + 1) < x)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

double wo_viewport_moment_start(const WoViewport *self, const WoDevice *device, WoMoment moment)
{
  if (moment == 0)
    return whole_x(device, self->axis).start;
  if (moment > wo_device_last_moment(device))
    return whole_x(device, self->axis).end;
  if (self->axis == WO_AXIS_EVENTS)
    return moment;
  return (double)(wo_device_time_at(device, moment) - wo_device_time_at(device, 0));
}

double wo_viewport_moment_middle(const WoViewport *self, const WoDevice *device, WoMoment moment)
{
  /* In time an event is an instant, however long the state after it lasts. */
  double start = wo_viewport_moment_start(self, device, moment);
  return self->axis == WO_AXIS_EVENTS ? start + 0.5 : start;
}

WoInterval wo_viewport_span_of_period(const WoViewport *self, const WoDevice *device,
                                      WoMomentRange period)
{
  return (WoInterval){wo_viewport_moment_start(self, device, period.first + 1),
                      wo_viewport_moment_start(self, device, period.last + 1)};
}

static double fitting_top(const WoDevice *device, WoMoment first, WoMoment last)
{
  const WoSeries *series[] = {&device->allocations.total, &device->reserved,
                              &device->segments.total};
  gint64 highest = MIN_Y_LENGTH;
  for (gsize i = 0; i < G_N_ELEMENTS(series); i++) {
    WoExtremes extremes = wo_series_extremes(series[i], first, last);
    highest = MAX(highest, extremes.high);
  }
  /* The capacity is left out where it would squash the plot. */
  const WoSample *sample = wo_device_sample_at(device, last);
  if (sample != NULL && highest >= sample->total / MAX_SQUASH)
    highest = MAX(highest, sample->total);
  return (double)highest * HEADROOM;
}

static double highest_top(const WoDevice *device)
{
  const WoSample *sample = wo_device_sample_at(device, WO_NEVER);
  return MAX(fitting_top(device, 0, WO_NEVER),
             sample != NULL ? (double)sample->total * HEADROOM : 0);
}

WoInterval wo_viewport_bytes(const WoViewport *self, const WoDevice *device)
{
  if (wo_interval_length(self->y) > 0)
    return self->y;
  WoMomentRange moments = wo_viewport_moments_in(self, device, self->x);
  return (WoInterval){0, fitting_top(device, moments.first, moments.last)};
}

static WoInterval confine(WoInterval wanted, WoInterval bounds, double min_length)
{
  double length = MAX(wo_interval_length(wanted), min_length);
  if (length >= wo_interval_length(bounds))
    return bounds;

  /* Ends that can stay are not computed again: rounding could move them past an event. */
  double growth = (length - wo_interval_length(wanted)) / 2;
  WoInterval grown = {wanted.start - growth, wanted.end + growth};
  if (grown.start < bounds.start)
    return (WoInterval){bounds.start, bounds.start + length};
  if (grown.end > bounds.end)
    return (WoInterval){bounds.end - length, bounds.end};
  return grown;
}

static WoInterval zoom(WoInterval interval, double factor, double anchor, double min_length)
{
  double length = MAX(wo_interval_length(interval) / factor, min_length);
  double start = wo_interval_value(interval, anchor) - anchor * length;
  return (WoInterval){start, start + length};
}

/* Far from zero, doubles cannot tell the ends of a very short interval apart. */
static double shortest(WoInterval bounds, double wanted)
{
  return MAX(wanted, bounds.end * 0x1p-38);
}

void wo_viewport_set_x(WoViewport *self, const WoDevice *device, WoInterval x)
{
  WoInterval bounds = whole_x(device, self->axis);
  self->x = confine(x, bounds, shortest(bounds, MIN_X_LENGTH));
}

void wo_viewport_zoom_x(WoViewport *self, const WoDevice *device, double factor, double anchor)
{
  double min_length = shortest(whole_x(device, self->axis), MIN_X_LENGTH);
  wo_viewport_set_x(self, device, zoom(self->x, factor, anchor, min_length));
}

static void set_y(WoViewport *self, const WoDevice *device, WoInterval y)
{
  WoInterval bounds = {0, highest_top(device)};
  self->y = confine(y, bounds, shortest(bounds, MIN_Y_LENGTH));
}

void wo_viewport_zoom_y(WoViewport *self, const WoDevice *device, double factor, double anchor)
{
  WoInterval before = wo_viewport_bytes(self, device);
  WoInterval zoomed = zoom(before, factor, anchor, MIN_Y_LENGTH);
  self->y = (WoInterval){0, 0};
  /* Zooming out far enough returns to the range that fits itself, and from there goes on to a
   * capacity that lies above it. */
  double fitting = wo_interval_length(wo_viewport_bytes(self, device)) * 0.999;
  const WoSample *sample = wo_device_sample_at(device, WO_NEVER);
  gboolean reaches_up =
      sample != NULL && (double)sample->total > fitting && wo_interval_length(before) >= fitting;
  if (wo_interval_length(zoomed) < fitting || reaches_up)
    set_y(self, device, zoomed);
}

static WoInterval shift(WoInterval interval, double fraction)
{
  double distance = fraction * wo_interval_length(interval);
  return (WoInterval){interval.start + distance, interval.end + distance};
}

void wo_viewport_pan(WoViewport *self, const WoDevice *device, double right, double up)
{
  if (wo_interval_length(self->x) < wo_interval_length(whole_x(device, self->axis)))
    wo_viewport_set_x(self, device, shift(self->x, right));
  if (wo_interval_length(self->y) > 0)
    set_y(self, device, shift(self->y, up));
}

void wo_viewport_set_axis(WoViewport *self, const WoDevice *device, WoAxis axis)
{
  if (axis == self->axis)
    return;
  WoMomentRange moments = wo_viewport_moments_in(self, device, self->x);
  WoInterval y = self->y;
  *self = wo_viewport_of_moments(device, axis, moments.first, moments.last);
  self->y = y;
}

void wo_viewport_reveal(WoViewport *self, const WoDevice *device, WoMoment moment)
{
  double fraction = wo_interval_fraction(self->x, wo_viewport_moment_middle(self, device, moment));
  if (fraction < 0 || fraction >= 1)
    wo_viewport_pan(self, device, fraction - 0.5, 0);
}
