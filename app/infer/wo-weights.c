#include "infer/wo-weights.h"

#include "infer/wo-loop-rejections.h"

#define MAX_SHAPES 16
/* A matrix is larger than its bias by the width of the model. Batches differ by less. */
#define MIN_WIDTH 256

gboolean wo_weights_have_these_sizes(const WoExtent *extents, const WoIndexVector *allocations)
{
  g_auto(WoInterner) shapes = {0};
  gint64 smallest = G_MAXINT64;
  gint64 largest = 0;
  for (gsize i = 0; i < allocations->len; i++) {
    gint64 size = extents[allocations->data[i]].size;
    if (wo_interner_add(&shapes, &size, sizeof size) >= MIN(MAX_SHAPES, allocations->len / 2))
      return FALSE;
    smallest = MIN(smallest, size);
    largest = MAX(largest, size);
  }
  return largest / MIN_WIDTH >= smallest;
}

/* `p.data = p.data.half()` lets go of a block from before the loop in every turn. */
static gboolean replaces_older_blocks(const WoBeats *beats, const WoBeat *beat)
{
  WoMoment start = beats->extents[beat->first].birth;
  WoMoment end = beats->extents[beat->last].birth;
  gsize n_replaced = 0;
  for (guint32 i = 0; i < beat->first; i++)
    n_replaced += beats->extents[i].release > start && beats->extents[i].release < end;
  return 4 * n_replaced >= 3 * (gsize)beat->visits;
}

gboolean wo_weights_make_the_loop(const WoBeats *beats, const WoBeat *beat)
{
  /* Without stacks, there is no telling whether a module runs. */
  if (!beats->device->has_stacks || wo_layers_any_between(beats, beat->first, beat->last))
    return FALSE;
  g_auto(WoIndexVector) visits = {0};
  for (guint32 i = beat->first; i <= beat->last; i++) {
    if (beats->phases[i] == WO_PHASE_BACKWARD)
      return FALSE;
    if (beats->keys[i] == beat->key && wo_beats_is_visit(beats, i))
      wo_vector_push(&visits, i);
  }
  return replaces_older_blocks(beats, beat) || wo_weights_have_these_sizes(beats->extents, &visits);
}
