/* A byte total over time, as a step function that can tell its extremes over any range. */
#pragma once

#include "model/wo-event.h"

#define WO_SERIES_MAX_LEVELS 8

typedef struct {
  gint64 low;
  gint64 high;
  WoMoment high_at; /* the first moment in the range with that value */
} WoExtremes;

/* Given the value at the moment `first` in `values[0]`, fills in those of the next `count`. */
typedef void (*WoSeriesFunc)(gconstpointer source, WoMoment first, guint count, gint64 *values);

/* It either stores its steps, or has a checkpoint every so many moments and computes the rest. */
typedef struct {
  WoIndexVector moments;    /* of the stored steps: ascending, from 0 */
  WO_VECTOR(gint64) values; /* of those, or of the checkpoints */
  WoSeriesFunc compute;     /* NULL for stored steps */
  gconstpointer source;
  WoMoment last; /* the last that can be computed */
  gsize n_steps;
  WoMoment last_step;
  /* An entry covers a group of the level below. `high_at` is a stored step's index, or a moment. */
  WoExtremes *levels[WO_SERIES_MAX_LEVELS];
  guint n_levels;
  gboolean is_borrowed; /* all of it belongs to another series */
} WoSeries;

/* Moments must not decrease, and the first must be 0. */
static inline void wo_series_set(WoSeries *self, WoMoment moment, gint64 value)
{
  if (self->moments.len > 0 && *wo_vector_last(&self->moments) == moment) {
    *wo_vector_last(&self->values) = value;
    return;
  }
  wo_vector_push(&self->moments, moment);
  wo_vector_push(&self->values, value);
}

/* Call once after the last wo_series_set(). */
void wo_series_finish(WoSeries *self);
/* In place of those two. It takes a byte for each moment. `source` must outlive the series. */
void wo_series_init_computed(WoSeries *self, gint64 at_start, WoMoment last, WoSeriesFunc compute,
                             gconstpointer source);
void wo_series_clear(WoSeries *self);

/* The same as a finished series, which must outlive the result, without a copy of it. */
static inline WoSeries wo_series_borrow(const WoSeries *other)
{
  WoSeries self = *other;
  self.is_borrowed = TRUE;
  return self;
}

typedef void (*WoSeriesStepFunc)(WoMoment moment, gint64 value, gpointer data);
/* In order, for each of `n_steps`: moment 0, and all at which the value changes. */
void wo_series_foreach_step(const WoSeries *self, WoSeriesStepFunc func, gpointer data);

gint64 wo_series_at(const WoSeries *self, WoMoment moment);
/* Over the moments from `first` to `last`, both included; at least over `first`. */
WoExtremes wo_series_extremes(const WoSeries *self, WoMoment first, WoMoment last);

static inline WoExtremes wo_series_overall(const WoSeries *self)
{
  return wo_series_extremes(self, 0, WO_NEVER);
}
