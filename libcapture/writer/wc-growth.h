/* Tells when memory has kept growing, so that its holders are worth a search. It watches the least
 * that is in use in each window: a step, a call of a model, or without those a tenth of a second.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zeros is a new one. */
typedef struct {
  int64_t total;
  int64_t least;        /* in this window */
  int64_t former_least; /* the highest of the earlier windows' */
  uint64_t end_us;      /* of this window */
  uint64_t step_us;     /* when the last step ended */
  bool is_in_pass;      /* forward or backward, where memory rises as a matter of course */
  bool has_seen_call;
  unsigned n_rises;
  unsigned n_earlier_rises;
  uint32_t n_alarms; /* atomic */
} WcGrowth;

void wc_growth_pass_time(WcGrowth *self, uint64_t time_us);
void wc_growth_begin_call(WcGrowth *self, uint64_t time_us);
void wc_growth_end_step(WcGrowth *self, uint64_t time_us);

static inline void wc_growth_add(WcGrowth *self, int64_t bytes, uint64_t time_us)
{
  self->total += bytes;
  if (self->total < self->least)
    self->least = self->total;
  if (time_us > self->end_us)
    wc_growth_pass_time(self, time_us);
}
