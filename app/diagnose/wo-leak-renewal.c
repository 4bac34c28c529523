/* The leak whose blocks are all young: each step adds one more hook or the like, and every one of
 * them replaces its own tensor when it runs. */
#include "diagnose/wo-growth.h"
#include "diagnose/wo-leak-evidence.h"

#include <math.h>

#define MIN_RENEWED 8

/* A batch of ever more samples is freed at once, before or after the next is made. Here, about half
 * of the old blocks are left when half of the new ones exist. */
static gboolean is_renewed_one_by_one(const WoSurvey *self, const WoIndexVector *members)
{
  WoMoment start = self->checkpoints.data[self->checkpoints.len - 2];
  gsize first_new = members->len;
  while (first_new > 0 && self->extents[members->data[first_new - 1]].birth > start)
    first_new--;
  gsize n_new = members->len - first_new;
  if (n_new < MIN_RENEWED)
    return FALSE;

  WoMoment halfway = self->extents[members->data[first_new + n_new / 2]].birth;
  gsize n_left = 0;
  for (gsize i = 0; i < first_new; i++)
    n_left += self->extents[members->data[i]].release > halfway;
  return 4 * n_left >= n_new && 4 * n_left <= 3 * n_new;
}

/* As the KV caches of ever more requests do, which are also replaced one by one. */
static gboolean blocks_get_larger(const gint64 *blocks, const gint64 *bytes, guint32 count)
{
  g_autofree gint64 *sizes = g_new0(gint64, count);
  for (guint32 i = 0; i < count; i++)
    sizes[i] = bytes[i] / MAX(blocks[i], 1);
  return wo_growth_is_steady(sizes, count);
}

/* Returns the footprint of the pile. */
static gint64 collect_latest(const WoSurvey *self, WoLeak *leak)
{
  const WoIndexVector *members = &self->members[leak->site];
  WoStackId stack = self->extents[*wo_vector_last(members)].stack;
  g_auto(WoIndexVector) alive = {0};
  wo_timeline_list_alive(&self->sites->device->allocations, self->horizon, self->horizon, &alive);

  gint64 footprint = 0;
  for (gsize i = 0; i < alive.len; i++) {
    const WoExtent *extent = &self->extents[alive.data[i]];
    if (self->sites->of_allocation[alive.data[i]] != leak->site ||
        (extent->birth <= self->checkpoints.data[1] && extent->stack != stack))
      continue;
    wo_vector_push(&leak->allocations, alive.data[i]);
    leak->bytes += extent->size;
    footprint += extent->footprint;
  }
  return footprint;
}

gboolean wo_survey_judge_renewed_pile(const WoSurvey *self, const gint64 *blocks,
                                      const gint64 *bytes, WoLeak *leak)
{
  const WoIndexVector *members = &self->members[leak->site];
  guint32 last = (guint32)self->checkpoints.len - 1;
  guint32 start = 0;
  if (self->stride > 1 || self->extents[*wo_vector_last(members)].stack <= WO_STACK_EMPTY ||
      !is_renewed_one_by_one(self, members) || !wo_growth_is_lasting(blocks, last + 1, &start) ||
      blocks_get_larger(blocks, bytes, last + 1))
    return FALSE;

  gint64 footprint = collect_latest(self, leak);
  if (leak->allocations.len == 0)
    return FALSE;
  guint32 from = MAX(start, 1);
  double share_per_step =
      (double)(blocks[last] - blocks[from]) / (last - from) / (double)leak->allocations.len;
  leak->kind = WO_LEAK_RENEWED;
  leak->n_steps = last - start;
  leak->bytes_per_step = MAX(llround(share_per_step * (double)leak->bytes), 1);
  leak->footprint_per_step = MAX(llround(share_per_step * (double)footprint), leak->bytes_per_step);
  return TRUE;
}
