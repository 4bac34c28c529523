#include "model/wo-series.h"

#include "base/wo-sort.h"

#define FANOUT 16

static const WoExtremes nothing = {G_MAXINT64, G_MININT64, WO_NEVER};

static inline void include(WoExtremes *total, WoExtremes part)
{
  total->low = MIN(total->low, part.low);
  if (part.high > total->high || (part.high == total->high && part.high_at < total->high_at)) {
    total->high = part.high;
    total->high_at = part.high_at;
  }
}

/* Level 0 is the values themselves. */
static inline void include_entries(const WoSeries *self, guint level, gsize first, gsize end,
                                   WoExtremes *total)
{
  if (level > 0) {
    for (gsize i = first; i < end; i++)
      include(total, self->levels[level - 1][i]);
    return;
  }

  WoExtremes part = nothing;
  for (gsize i = first; i < end; i++) {
    gint64 value = self->values.data[i];
    part.low = MIN(part.low, value);
    part.high_at = value > part.high ? (guint32)i : part.high_at;
    part.high = MAX(part.high, value);
  }
  include(total, part);
}

void wo_series_reserve(WoSeries *self, gsize count)
{
  wo_vector_reserve(&self->moments, count);
  wo_vector_reserve(&self->values, count);
}

void wo_series_finish(WoSeries *self)
{
  /* A query reads a level only for whole groups, so the odd entries at the end need no parent. */
  for (gsize count = self->values.len / FANOUT; count > 0; count /= FANOUT) {
    WoExtremes *level = wo_new_large(WoExtremes, count);
    for (gsize i = 0; i < count; i++) {
      level[i] = nothing;
      include_entries(self, self->n_levels, i * FANOUT, (i + 1) * FANOUT, &level[i]);
    }
    self->levels[self->n_levels++] = level;
  }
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

gint64 wo_series_at(const WoSeries *self, WoMoment moment)
{
  return self->values.data[step_at(self, moment)];
}

WoExtremes wo_series_extremes(const WoSeries *self, WoMoment first, WoMoment last)
{
  last = MAX(first, last);
  gsize start = step_at(self, first);
  gsize most_steps = MIN(self->moments.len - start, (gsize)(last - first) + 1);
  gsize end = start + wo_count_at_most(self->moments.data + start, most_steps, last);

  WoExtremes total = nothing;
  for (guint level = 0; start < end; level++) {
    gsize first_group = (start + FANOUT - 1) / FANOUT;
    gsize end_group = end / FANOUT;
    if (first_group >= end_group) {
      include_entries(self, level, start, end, &total);
      break;
    }
    include_entries(self, level, start, first_group * FANOUT, &total);
    include_entries(self, level, end_group * FANOUT, end, &total);
    start = first_group;
    end = end_group;
  }
  total.high_at = MAX(first, self->moments.data[total.high_at]);
  return total;
}
