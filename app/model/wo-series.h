/* A byte total over time, as a step function that can tell its extremes over any range. */
#pragma once

#include "model/wo-event.h"

#define WO_SERIES_MAX_LEVELS 8

typedef struct {
  gint64 low;
  gint64 high;
  WoMoment high_at; /* the first moment in the range with that value */
} WoExtremes;

typedef struct {
  WoIndexVector moments; /* ascending, from 0 */
  WO_VECTOR(gint64) values;
  /* Each entry of a level covers 16 of the level below. `high_at` is an index into `values`. */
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

/* Makes room for that many calls of wo_series_set(). */
void wo_series_reserve(WoSeries *self, gsize count);
/* Call once after the last wo_series_set(). */
void wo_series_finish(WoSeries *self);
void wo_series_clear(WoSeries *self);

/* The same as a finished series, which must outlive the result, without a copy of it. */
static inline WoSeries wo_series_borrow(const WoSeries *other)
{
  WoSeries self = *other;
  self.is_borrowed = TRUE;
  return self;
}

gint64 wo_series_at(const WoSeries *self, WoMoment moment);
/* Over the moments from `first` to `last`, both included; at least over `first`. */
WoExtremes wo_series_extremes(const WoSeries *self, WoMoment first, WoMoment last);

static inline WoExtremes wo_series_overall(const WoSeries *self)
{
  return wo_series_extremes(self, 0, WO_NEVER);
}
