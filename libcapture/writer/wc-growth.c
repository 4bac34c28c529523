#include "writer/wc-growth.h"

#define WINDOW_US 100000
#define WINDOW_IN_PASS_US 5000000
/* The first steps make a few. After that, each alarm takes as many as all before it. */
#define MIN_RISES 6
#define MAX_RISES 256

static void end_window(WcGrowth *self, uint64_t time_us)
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

void wc_growth_pass_time(WcGrowth *self, uint64_t time_us)
{
  if (!self->is_in_pass || time_us > self->end_us + WINDOW_IN_PASS_US)
    end_window(self, time_us);
}

/* What rose before the first call was the loading of the model. */
void wc_growth_begin_call(WcGrowth *self, uint64_t time_us)
{
  if (!self->has_seen_call)
    self->n_rises = self->n_earlier_rises = 0;
  self->has_seen_call = true;
  end_window(self, time_us);
}

/* The next window is the next step, unless that takes twice as long. */
void wc_growth_end_step(WcGrowth *self, uint64_t time_us)
{
  end_window(self, time_us);
  self->end_us += 2 * (time_us - self->step_us);
  self->step_us = time_us;
}
