/* The leak that adds no blocks: `results = torch.cat([results, piece])`. */
#include "diagnose/wo-growth.h"
#include "diagnose/wo-leak-evidence.h"
#include "infer/wo-stack-phase.h"

/* A growing batch makes the rest of the step grow too; a tensor that is appended to does not. */
static gboolean rest_of_step_is_flat(const WoSurvey *self, const gint64 *bytes)
{
  guint32 last = (guint32)self->checkpoints.len - 1;
  gint64 own_growth = bytes[last] - bytes[2];
  gint64 step_growth = (self->traffic[last] - self->traffic[2]) / self->stride;
  return ABS(step_growth - own_growth) <= own_growth / 4;
}

/* The largest of the blocks that the site made since the last checkpoint but one. */
static const WoExtent *find_latest_version(const WoSurvey *self, const WoIndexVector *members)
{
  WoMoment since = self->checkpoints.data[self->checkpoints.len - 2];
  const WoExtent *latest = &self->extents[*wo_vector_last(members)];
  for (gsize i = members->len; i-- > 0 && self->extents[members->data[i]].birth > since;) {
    if (self->extents[members->data[i]].size > latest->size)
      latest = &self->extents[members->data[i]];
  }
  return latest;
}

/* What was appended: it must have been alive, beside the last version, when `whole` was made.
 * Returns its size, or 0. */
static gint64 find_piece(const WoSurvey *self, const WoExtent *whole)
{
  g_auto(WoIndexVector) alive = {0};
  wo_timeline_list_alive(&self->sites->device->allocations, whole->birth - 1, whole->birth - 1,
                         &alive);

  gint64 previous = 0;
  for (gsize i = 0; i < alive.len; i++) {
    const WoExtent *extent = &self->extents[alive.data[i]];
    if (extent->stack == whole->stack && extent->size < whole->size &&
        extent->release <= self->horizon)
      previous = MAX(previous, extent->size);
  }
  for (gsize i = 0; i < alive.len && previous > 0; i++) {
    const WoExtent *extent = &self->extents[alive.data[i]];
    if (extent->size == whole->size - previous && extent->birth > self->bounds.data[0])
      return extent->size;
  }
  return 0;
}

static gboolean grows_by_concatenation(const WoSurvey *self, const WoExtent *latest,
                                       gint64 last_rise)
{
  gint64 piece = find_piece(self, latest);
  gboolean explains_the_rise = 3 * piece >= 2 * last_rise && 2 * piece <= 3 * last_rise;
  /* A KV cache is many such tensors, which grow inside the model. */
  gboolean is_outside_model = self->sites->device->has_stacks &&
                              !(self->sites->stack_phases[latest->stack] & WO_STACK_IN_FORWARD);
  return piece > 0 && (explains_the_rise || is_outside_model);
}

static gint64 sum_held(const WoSurvey *self, const WoIndexVector *allocations)
{
  gint64 bytes = 0;
  for (gsize i = 0; i < allocations->len; i++) {
    const WoExtent *extent = &self->extents[allocations->data[i]];
    bytes += extent->release > *wo_vector_last(&self->checkpoints) ? extent->size : 0;
  }
  return bytes;
}

/* Every version counts, for an OOM on the way. What the site made in its first steps and still
 * holds, such as a workspace, is not one. */
static void collect_versions(const WoSurvey *self, const WoExtent *latest, WoLeak *leak)
{
  const WoIndexVector *members = &self->members[leak->site];
  WoMoment last_checkpoint = *wo_vector_last(&self->checkpoints);
  for (gsize i = 0; i < members->len; i++) {
    const WoExtent *extent = &self->extents[members->data[i]];
    if (extent->birth > self->checkpoints.data[2] || extent->release <= last_checkpoint)
      wo_vector_push(&leak->allocations, members->data[i]);
  }
  leak->bytes = sum_held(self, &leak->allocations);

  const WoTimeline *timeline = &self->sites->device->allocations;
  guint32 end = wo_timeline_count_born(timeline, self->horizon);
  for (guint32 i = wo_timeline_count_born(timeline, last_checkpoint); i < end; i++) {
    if (self->extents[i].stack == latest->stack && self->extents[i].size > latest->size)
      wo_vector_push(&leak->allocations, i);
  }
}

gboolean wo_survey_judge_growing_tensor(const WoSurvey *self, const gint64 *blocks,
                                        const gint64 *bytes, WoLeak *leak)
{
  guint32 last = (guint32)self->checkpoints.len - 1;
  if (blocks[last] != blocks[2] || !wo_growth_is_steady(bytes, last + 1) ||
      !rest_of_step_is_flat(self, bytes))
    return FALSE;
  const WoExtent *latest = find_latest_version(self, &self->members[leak->site]);
  if (!grows_by_concatenation(self, latest, (bytes[last] - bytes[last - 1]) / self->stride))
    return FALSE;

  leak->kind = WO_LEAK_ONE_TENSOR;
  leak->n_steps = last * self->stride;
  leak->bytes_per_step = MAX((bytes[last] - bytes[2]) / ((gint64)(last - 2) * self->stride), 1);
  leak->footprint_per_step = leak->bytes_per_step;
  collect_versions(self, latest, leak);
  return TRUE;
}
