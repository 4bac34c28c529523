/* Piles that grow like a leak, but serve a purpose and have an end. */
#include "diagnose/wo-leak-evidence.h"
#include "infer/wo-stack-phase.h"

/* Adam with amsgrad keeps this many tensors like each weight. */
#define MAX_STATES_PER_WEIGHT 3

/* An evaluation collects its outputs, joins them into one tensor and lets them go. */
static gboolean is_gathered_and_freed(const WoSurvey *self, const WoLeak *leak)
{
  if (!self->is_second_loop || leak->allocations.len == 0)
    return FALSE;
  guint32 latest = *wo_vector_last(&leak->allocations);
  if (self->extents[latest].release == WO_NEVER)
    return FALSE;
  /* The pile lacks the piece of the last step, which is not known to be whole. */
  gint64 slack = 2 * leak->bytes_per_step;
  for (gsize i = latest + 1; i < self->sites->device->allocations.extents.len; i++) {
    gint64 size = self->extents[i].size;
    if (leak->bytes <= size && size <= leak->bytes + slack)
      return TRUE;
  }
  return FALSE;
}

static gboolean is_optimizers(const WoSurvey *self, const WoExtent *extent)
{
  return (self->sites->stack_phases[extent->stack] & WO_STACK_IN_OPTIMIZER) != 0;
}

/* Counts the blocks of that size which are there from before the steps to the horizon. */
static gsize count_weights(const WoSurvey *self, gint64 size)
{
  guint32 end = wo_timeline_count_born(&self->sites->device->allocations, self->bounds.data[0]);
  gsize count = 0;
  for (guint32 i = 0; i < end; i++) {
    const WoExtent *extent = &self->extents[i];
    count +=
        extent->size == size && extent->release > self->horizon && !is_optimizers(self, extent);
  }
  return count;
}

/* An optimizer makes its state as layers thaw or experts are first used. Optimizers that are made
 * and kept soon hold more than the weights account for. */
static gboolean is_state_of_weights(const WoSurvey *self, const WoLeak *leak)
{
  gint64 largest = 0;
  gsize n_largest = 0;
  for (gsize i = 0; i < leak->allocations.len; i++) {
    const WoExtent *extent = &self->extents[leak->allocations.data[i]];
    if (!is_optimizers(self, extent))
      return FALSE;
    if (extent->size > largest) {
      largest = extent->size;
      n_largest = 0;
    }
    n_largest += extent->size == largest;
  }
  return n_largest > 0 && n_largest <= MAX_STATES_PER_WEIGHT * count_weights(self, largest);
}

gboolean wo_survey_explains_pile(const WoSurvey *self, const WoLeak *leak)
{
  return is_gathered_and_freed(self, leak) || is_state_of_weights(self, leak);
}
