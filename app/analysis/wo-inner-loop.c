#include "analysis/wo-inner-loop.h"

/* `out = model(x)` holds a result into the next turn. */
#define MAX_TURNS_OF_A_RESULT 1

static gboolean are_alike(const WoDevice *device, const WoExtent *a, const WoExtent *b)
{
  return device->has_stacks ? a->stack == b->stack : a->size == b->size;
}

/* How many allocations between the two moments are like `model`. */
static gsize count_alike(const WoDevice *device, const WoExtent *model, WoMoment from, WoMoment to)
{
  const WoTimeline *timeline = &device->allocations;
  guint32 end = wo_timeline_count_born(timeline, to);
  gsize count = 0;
  for (guint32 i = wo_timeline_count_born(timeline, from); i < end; i++)
    count += are_alike(device, &timeline->extents.data[i], model);
  return count;
}

/* The largest allocation between the two moments that is held to the end of the trace, if any. */
static const WoExtent *find_largest_kept(const WoTimeline *timeline, WoMoment from, WoMoment to)
{
  WoMoment last_birth = wo_vector_last(&timeline->extents)->birth;
  const WoExtent *largest = NULL;
  guint32 end = wo_timeline_count_born(timeline, to);
  for (guint32 i = wo_timeline_count_born(timeline, from); i < end; i++) {
    const WoExtent *extent = &timeline->extents.data[i];
    if (extent->release > last_birth && (largest == NULL || extent->size > largest->size))
      largest = extent;
  }
  return largest;
}

/* Whether, between the two moments, a block like `kept` was held while the loop of `opener` began
 * two more turns, and was then freed. */
static gboolean piles_and_frees(const WoTimeline *timeline, const WoExtent *opener,
                                const WoExtent *kept, WoMoment from, WoMoment to)
{
  const WoExtent *held = NULL;
  guint n_turns = 0;
  guint32 end = wo_timeline_count_born(timeline, to);
  for (guint32 i = wo_timeline_count_born(timeline, from); i < end; i++) {
    const WoExtent *extent = &timeline->extents.data[i];
    if (held != NULL && held->release < extent->birth)
      held = NULL;
    if (held != NULL && extent->stack == opener->stack && ++n_turns > MAX_TURNS_OF_A_RESULT)
      return TRUE;
    if (held == NULL && extent->stack == kept->stack && extent->release <= to) {
      held = extent;
      n_turns = 0;
    }
  }
  return FALSE;
}

gboolean wo_inner_loop_makes_the_tail(const WoSteps *steps, const WoDevice *device,
                                      const WoIndexVector *turns)
{
  const WoTimeline *timeline = &device->allocations;
  const WoExtent *opener =
      &timeline->extents.data[wo_timeline_count_born(timeline, turns->data[0])];
  gsize n_turns = count_alike(device, opener, steps->end, WO_NEVER);
  const WoExtent *kept = NULL;
  if (device->has_stacks && turns->len > 2)
    kept = find_largest_kept(timeline, turns->data[1], turns->data[2]);

  for (gsize i = steps->first_whole; i < steps->starts.len; i++) {
    WoMoment start = steps->starts.data[i];
    WoMoment end = i + 1 < steps->starts.len ? steps->starts.data[i + 1] : steps->end;
    if (count_alike(device, opener, start, end) >= n_turns ||
        (kept != NULL && piles_and_frees(timeline, opener, kept, start, end)))
      return TRUE;
  }
  return FALSE;
}
