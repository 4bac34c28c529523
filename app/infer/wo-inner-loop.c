#include "infer/wo-inner-loop.h"

#include "base/wo-sort.h"

/* The loop after the whole steps. */
typedef struct {
  const WoExtent *opener; /* the first allocation of a turn */
  gsize openers_per_turn; /* how many share its stack */
  const WoExtent *kept;   /* the largest that the loop piles up, or NULL */
} Loop;

static gboolean are_alike(const WoDevice *device, const WoExtent *a, const WoExtent *b)
{
  return device->has_stacks ? a->stack == b->stack : a->size == b->size;
}

/* Sets `births` to those of the allocations between the two moments that are like `model`. */
static void list_alike(const WoDevice *device, const WoExtent *model, WoMoment from, WoMoment to,
                       WoIndexVector *births)
{
  const WoTimeline *timeline = &device->allocations;
  guint32 end = wo_timeline_count_born(timeline, to);
  births->len = 0;
  for (guint32 i = wo_timeline_count_born(timeline, from); i < end; i++) {
    if (are_alike(device, &timeline->extents.data[i], model))
      wo_vector_push(births, timeline->extents.data[i].birth);
  }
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

/* Whether, between the two moments, the loop ran, held such a block, and freed it. It has to be
 * held for over a turn, since `out = model(x)` keeps any result that long. */
static gboolean piles_and_frees(const WoTimeline *timeline, const Loop *loop,
                                const WoIndexVector *openings, WoMoment from, WoMoment to)
{
  guint32 end = wo_timeline_count_born(timeline, to);
  for (guint32 i = wo_timeline_count_born(timeline, from); i < end; i++) {
    const WoExtent *extent = &timeline->extents.data[i];
    if (extent->stack != loop->kept->stack || extent->release > to)
      continue;
    gsize n_openings = wo_count_at_most(openings->data, openings->len, extent->release) -
                       wo_count_at_most(openings->data, openings->len, extent->birth);
    if (n_openings > loop->openers_per_turn)
      return TRUE;
  }
  return FALSE;
}

gboolean wo_inner_loop_makes_the_tail(const WoSteps *steps, const WoDevice *device,
                                      const WoIndexVector *turns)
{
  const WoTimeline *timeline = &device->allocations;
  Loop loop = {&timeline->extents.data[wo_timeline_count_born(timeline, turns->data[0])]};
  g_auto(WoIndexVector) openings = {0};
  list_alike(device, loop.opener, steps->end, WO_NEVER, &openings);
  gsize n_openers = openings.len;
  loop.openers_per_turn = (n_openers + turns->len - 1) / turns->len;
  /* The first turn also makes workspaces, and the last ones still hold their results. */
  if (device->has_stacks && turns->len > 2)
    loop.kept = find_largest_kept(timeline, turns->data[1], turns->data[turns->len / 2 + 1]);

  for (gsize i = steps->first_whole; i < steps->starts.len; i++) {
    WoMoment start = steps->starts.data[i];
    WoMoment end = i + 1 < steps->starts.len ? steps->starts.data[i + 1] : steps->end;
    list_alike(device, loop.opener, start, end, &openings);
    if (openings.len >= n_openers ||
        (loop.kept != NULL && piles_and_frees(timeline, &loop, &openings, start, end)))
      return TRUE;
  }
  return FALSE;
}
