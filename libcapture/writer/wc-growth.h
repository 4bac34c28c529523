/* Tells when memory has kept growing, so that its holders are worth a search. It watches the least
 * that is in use in each step, or without steps in each tenth of a second. */
#pragma once

#include <stdint.h>

/* All zeros is a new one. */
typedef struct {
  int64_t total;
  int64_t least;        /* in this window */
  int64_t former_least; /* the highest of the earlier windows' */
  uint64_t end_us;      /* of this window */
  uint64_t step_us;     /* when the last step ended */
  unsigned n_rises;
  unsigned n_earlier_rises;
  uint32_t n_alarms; /* atomic */
} WcGrowth;

void wc_growth_end_window(WcGrowth *self, uint64_t time_us);
void wc_growth_end_step(WcGrowth *self, uint64_t time_us);

static inline void wc_growth_add(WcGrowth *self, int64_t bytes, uint64_t time_us)
{
  self->total += bytes;
  if (self->total < self->least)
    self->least = self->total;
  if (time_us > self->end_us)
    wc_growth_end_window(self, time_us);
}
