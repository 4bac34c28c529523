#include "model/wo-series.h"

#include "base/wo-sort.h"

#define FANOUT 16
#define CHECKPOINT_INTERVAL 32

static const WoExtremes nothing = {G_MAXINT64, G_MININT64, WO_NEVER};

static inline void include(WoExtremes *total, WoExtremes part)
{
  total->low = MIN(total->low, part.low);
  if (part.high > total->high || (part.high == total->high && part.high_at < total->high_at)) {
    total->high = part.high;
    total->high_at = part.high_at;
  }
}

static inline WoExtremes extremes_of(const gint64 *values, gsize count, gsize first_index)
{
  WoExtremes part = nothing;
  for (gsize i = 0; i < count; i++) {
    part.low = MIN(part.low, values[i]);
    part.high_at = values[i] > part.high ? (guint32)(first_index + i) : part.high_at;
    part.high = MAX(part.high, values[i]);
  }
  return part;
}

/* Fills `values` from the checkpoint before `first` up to `last`, which is less than two intervals
 * further. Returns the place of `first` in it. */
static const gint64 *compute_values(const WoSeries *self, gsize first, gsize last, gint64 *values)
{
  gsize start = first - first % CHECKPOINT_INTERVAL;
  values[0] = self->values.data[first / CHECKPOINT_INTERVAL];
  self->compute(self->source, (WoMoment)start, (guint)(last - start), values);
  return values + (first - start);
}

/* Level 0 is the values themselves. */
static inline void include_entries(const WoSeries *self, guint level, gsize first, gsize end,
                                   WoExtremes *total)
{
  if (level > 0) {
    for (gsize i = first; i < end; i++)
      include(total, self->levels[level - 1][i]);
  } else if (self->compute == NULL) {
    include(total, extremes_of(self->values.data + first, end - first, first));
  } else if (first < end) {
    gint64 values[2 * CHECKPOINT_INTERVAL];
    include(total, extremes_of(compute_values(self, first, end - 1, values), end - first, first));
  }
}

/* A query reads a level only for whole groups, so the odd entries at the end need no parent. */
static void add_levels(WoSeries *self, gsize n_below)
{
  for (gsize count = n_below / FANOUT; count > 0; count /= FANOUT) {
    WoExtremes *level = wo_new_large(WoExtremes, count);
    for (gsize i = 0; i < count; i++) {
      level[i] = nothing;
      include_entries(self, self->n_levels, i * FANOUT, (i + 1) * FANOUT, &level[i]);
    }
    self->levels[self->n_levels++] = level;
  }
}

void wo_series_finish(WoSeries *self)
{
  self->n_steps = self->values.len;
  self->last_step = self->n_steps > 0 ? *wo_vector_last(&self->moments) : 0;
  add_levels(self, self->values.len);
}

static inline void count_steps(WoSeries *self, const gint64 *values, WoMoment first, guint count)
{
  guint n_steps = 0;
  for (guint i = 0; i < count; i++)
    n_steps += values[i + 1] != values[i];
  self->n_steps += n_steps;
  while (count > 0 && values[count] == values[count - 1])
    count--;
  if (count > 0)
    self->last_step = first + count;
}

void wo_series_init_computed(WoSeries *self, gint64 at_start, WoMoment last, WoSeriesFunc compute,
                             gconstpointer source)
{
  *self = (WoSeries){.compute = compute, .source = source, .last = last, .n_steps = 1};
  gsize n_checkpoints = last / CHECKPOINT_INTERVAL + 1;
  wo_vector_reserve(&self->values, n_checkpoints);
  WoExtremes *intervals = wo_new_large(WoExtremes, n_checkpoints);

  gint64 values[CHECKPOINT_INTERVAL + 1] = {at_start};
  for (gsize i = 0; i < n_checkpoints; i++) {
    WoMoment first = (WoMoment)(i * CHECKPOINT_INTERVAL);
    guint count = MIN(last - first, CHECKPOINT_INTERVAL);
    wo_vector_push(&self->values, values[0]);
    compute(source, first, count, values);
    intervals[i] = extremes_of(values, MIN(count + 1, CHECKPOINT_INTERVAL), first);
    count_steps(self, values, first, count);
    values[0] = values[count];
  }
  self->levels[self->n_levels++] = intervals;
  add_levels(self, n_checkpoints);
}

void wo_series_clear(WoSeries *self)
{
  if (!self->is_borrowed) {
    for (guint i = 0; i < self->n_levels; i++)
      g_free(self->levels[i]);
    g_free(self->moments.data);
    g_free(self->values.data);
  }
  *self = (WoSeries){0};
}

static gsize step_at(const WoSeries *self, WoMoment moment)
{
  return wo_count_at_most(self->moments.data, self->moments.len, moment) - 1;
}

static void foreach_computed_step(const WoSeries *self, WoSeriesStepFunc func, gpointer data)
{
  func(0, self->values.data[0], data);
  for (gsize first = 0; first < self->last; first += CHECKPOINT_INTERVAL) {
    gint64 values[CHECKPOINT_INTERVAL + 1];
    gsize last = MIN(first + CHECKPOINT_INTERVAL, self->last);
    compute_values(self, first, last, values);
    for (gsize i = 1; i <= last - first; i++) {
      if (values[i] != values[i - 1])
        func((WoMoment)(first + i), values[i], data);
    }
  }
}

void wo_series_foreach_step(const WoSeries *self, WoSeriesStepFunc func, gpointer data)
{
  if (self->compute != NULL)
    foreach_computed_step(self, func, data);
  for (gsize i = 0; i < self->moments.len; i++)
    func(self->moments.data[i], self->values.data[i], data);
}

gint64 wo_series_at(const WoSeries *self, WoMoment moment)
{
  if (self->compute == NULL)
    return self->values.data[step_at(self, moment)];
  gint64 values[CHECKPOINT_INTERVAL];
  moment = MIN(moment, self->last);
  return *compute_values(self, moment, moment, values);
}

static WoExtremes extremes_of_entries(const WoSeries *self, gsize start, gsize end)
{
  WoExtremes total = nothing;
  for (guint level = 0; start < end; level++) {
    gsize fanout = level == 0 && self->compute != NULL ? CHECKPOINT_INTERVAL : FANOUT;
    gsize first_group = (start + fanout - 1) / fanout;
    gsize end_group = end / fanout;
    if (first_group >= end_group) {
      include_entries(self, level, start, end, &total);
      break;
    }
    include_entries(self, level, start, first_group * fanout, &total);
    include_entries(self, level, end_group * fanout, end, &total);
    start = first_group;
    end = end_group;
  }
  return total;
}

WoExtremes wo_series_extremes(const WoSeries *self, WoMoment first, WoMoment last)
{
  WoExtremes total;
  last = MAX(first, last);
  if (self->compute != NULL) {
    total = extremes_of_entries(self, MIN(first, self->last), (gsize)MIN(last, self->last) + 1);
  } else {
    gsize start = step_at(self, first);
    gsize most_steps = MIN(self->moments.len - start, (gsize)(last - first) + 1);
    gsize end = start + wo_count_at_most(self->moments.data + start, most_steps, last);
    total = extremes_of_entries(self, start, end);
    total.high_at = self->moments.data[total.high_at];
  }
  total.high_at = MAX(first, total.high_at);
  return total;
}
