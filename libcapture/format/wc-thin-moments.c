#include "format/wc-thin-moments.h"

#include <stdlib.h>
#include <string.h>

static void raise_peak(WcPeak *peak, uint64_t bytes, WcIndex at)
{
  if (bytes > peak->bytes)
    *peak = (WcPeak){bytes, at};
}

void wc_moments_note_growth(WcMoments *self, WcIndex at, unsigned stretch)
{
  raise_peak(&self->stretches[stretch], self->requested, at);
  raise_peak(&self->allocated_peak, self->allocated, at);
  raise_peak(&self->reserved_peak, self->reserved, at);
}

void wc_moments_note_oom(WcMoments *self, WcIndex at)
{
  if (self->n_ooms == WC_MAX_OOMS) {
    memmove(&self->ooms[1], &self->ooms[2], (WC_MAX_OOMS - 2) * sizeof(WcIndex));
    self->n_ooms--;
  }
  self->ooms[self->n_ooms++] = at;
}

static void choose_peak(WcMoments *self, WcPeak peak, uint8_t priority)
{
  if (peak.bytes > 0)
    self->chosen[self->n_chosen++] = (WcMoment){peak.at, priority};
}

/* Whether the stretch has the first highest peak of its aligned group of `size`. */
static bool leads_group(const WcMoments *self, unsigned stretch, unsigned size)
{
  uint64_t own = self->stretches[stretch].bytes;
  unsigned first = stretch - stretch % size;
  for (unsigned i = first; i < first + size; i++) {
    if (self->stretches[i].bytes > own || (self->stretches[i].bytes == own && i < stretch))
      return false;
  }
  return true;
}

static uint8_t priority_of_stretch(const WcMoments *self, unsigned stretch)
{
  if (leads_group(self, stretch, WC_N_STRETCHES))
    return WC_PRIORITY_PEAK;
  uint8_t priority = WC_PRIORITY_HALVES;
  for (unsigned size = WC_N_STRETCHES / 2; !leads_group(self, stretch, size); size /= 2)
    priority++;
  return priority;
}

static int compare_moments(const void *a, const void *b)
{
  WcIndex first = ((const WcMoment *)a)->at;
  WcIndex second = ((const WcMoment *)b)->at;
  return (first > second) - (first < second);
}

void wc_moments_choose(WcMoments *self)
{
  choose_peak(self, self->allocated_peak, WC_PRIORITY_PEAK);
  choose_peak(self, self->reserved_peak, WC_PRIORITY_PEAK);
  for (unsigned i = 0; i < WC_N_STRETCHES; i++) {
    if (self->stretches[i].bytes > 0)
      choose_peak(self, self->stretches[i], priority_of_stretch(self, i));
  }
  for (size_t i = 0; i < self->n_ooms; i++) {
    bool is_outer = i == 0 || i == self->n_ooms - 1;
    self->chosen[self->n_chosen++] =
        (WcMoment){self->ooms[i], is_outer ? WC_PRIORITY_PEAK : WC_PRIORITY_OOM};
  }
  qsort(self->chosen, self->n_chosen, sizeof(WcMoment), compare_moments);
}

uint8_t wc_moments_priority(const WcMoments *self, WcIndex birth, WcIndex death)
{
  if (death == WC_NEVER)
    return WC_PRIORITY_REQUIRED;

  size_t low = 0;
  for (size_t high = self->n_chosen; low < high;) {
    size_t middle = (low + high) / 2;
    if (self->chosen[middle].at < birth)
      low = middle + 1;
    else
      high = middle;
  }
  uint8_t priority = WC_PRIORITY_DROPPED;
  for (size_t i = low; i < self->n_chosen && self->chosen[i].at < death; i++) {
    if (self->chosen[i].priority < priority)
      priority = self->chosen[i].priority;
  }
  return priority;
}
