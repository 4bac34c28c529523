#include "writer/wc-growth.h"

#define WINDOW_US 100000
/* Loading and the first steps make a few. After that, each alarm takes as many as all before it. */
#define MIN_RISES 6
#define MAX_RISES 256

void wc_growth_end_window(WcGrowth *self, uint64_t time_us)
{
  self->n_rises += self->least > self->former_least;
  if (self->least > self->former_least || self->least < self->former_least / 2)
    self->former_least = self->least;
  if (self->n_rises >= MIN_RISES &&
      (self->n_rises >= self->n_earlier_rises || self->n_rises == MAX_RISES)) {
    self->n_earlier_rises += self->n_rises;
    self->n_rises = 0;
    __atomic_store_n(&self->n_alarms, self->n_alarms + 1, __ATOMIC_RELAXED);
  }
  self->least = self->total;
  self->end_us = time_us + WINDOW_US;
}

/* The next window is the next step, unless that takes twice as long. */
void wc_growth_end_step(WcGrowth *self, uint64_t time_us)
{
  wc_growth_end_window(self, time_us);
  self->end_us += 2 * (time_us - self->step_us);
  self->step_us = time_us;
}
