#include "infer/wo-loop-rejections.h"

#include <string.h>

/* With fewer allocations before it than this, the weights tell nothing about a loop. */
#define MIN_WEIGHTS 4
/* A layer keeps most of what it allocates, for the backward pass; a step frees most of it. */
#define LAYER_RETENTION 0.6
#define STACKLESS_LAYER_RETENTION 0.05
/* A layer that is called outside any forward() keeps at least its output. */
#define BARE_LAYER_RETENTION 0.3

/* The share of the bytes allocated by the loop that it still holds in its last turn. */
static double retention(const WoBeats *self, const WoBeat *beat)
{
  double allocated = 1;
  for (guint32 i = beat->first; i < beat->last; i++)
    allocated += (double)self->extents[i].size;
  return (double)(wo_beats_total_before(self, beat->last) -
                  wo_beats_total_before(self, beat->first)) /
         allocated;
}

/* Each layer has weights, so a model has no more layers than it has like allocations. */
static guint32 most_layers(const WoBeats *self, const WoBeat *beat)
{
  g_autofree guint32 *counts = g_new0(guint32, self->n_keys);
  guint32 most = 0;
  for (guint32 i = 0; i < beat->first; i++) {
    counts[self->keys[i]] += self->extents[i].death > self->extents[beat->first].birth;
    most = MAX(most, counts[self->keys[i]]);
  }
  return most;
}

/* The line that the outermost forward() is at. */
static WoFrameId model_line(const WoBeats *self, guint32 index)
{
  const WoSymbols *symbols = self->device->symbols;
  WoStack stack = wo_symbols_stack(symbols, self->extents[index].stack);
  for (guint32 i = stack.depth; i-- > 0;) {
    const WoFrame *frame = wo_symbols_frame(symbols, stack.frames[i]);
    if (g_str_equal(wo_symbols_text(symbols, frame->name), "forward"))
      return stack.frames[i];
  }
  return WO_NONE;
}

static gboolean encloses_layer_loop(const WoBeats *self, const WoBeat *beat)
{
  for (gsize i = 0; i < self->even.len; i++) {
    const WoBeat *inner = &self->even.data[i];
    if (inner->visits >= 2 * beat->visits - 1 &&
        model_line(self, inner->first) != model_line(self, beat->first))
      return TRUE;
  }
  return FALSE;
}

static gboolean leaves_the_model(const WoBeats *self, const WoBeat *beat)
{
  for (gsize i = 0; i < self->even.len; i++) {
    const WoBeat *peer = &self->even.data[i];
    if (wo_beat_is_peer(peer, beat) && !(wo_beats_traits(self, peer->first) & WO_STACK_IN_FORWARD))
      return TRUE;
  }
  return FALSE;
}

/* Whether the allocation was made by the very line that `inner` was reached through. */
static gboolean is_made_by_caller(const WoBeats *self, guint32 index, guint32 inner)
{
  WoStack caller = wo_symbols_stack(self->device->symbols, self->extents[index].stack);
  WoStack callee = wo_symbols_stack(self->device->symbols, self->extents[inner].stack);
  return caller.depth > 0 && caller.depth < callee.depth &&
         memcmp(caller.frames, callee.frames + (callee.depth - caller.depth),
                caller.depth * sizeof *caller.frames) == 0;
}

/* Whether the model had been entered before, or been given its arguments, by code that never runs
 * again. */
static gboolean starts_inside_the_model(const WoBeats *self, const WoBeat *beat)
{
  g_autofree guint8 *recurs = g_new0(guint8, self->n_keys);
  for (guint32 i = beat->first; i < self->end; i++)
    recurs[self->keys[i]] = TRUE;
  for (guint32 i = beat->first; i-- > self->first;) {
    if (!(wo_beats_traits(self, i) & WO_STACK_IN_FORWARD) &&
        !is_made_by_caller(self, i, beat->first))
      break;
    if (!recurs[self->keys[i]])
      return TRUE;
  }
  return FALSE;
}

gboolean wo_layers_any_between(const WoBeats *self, guint32 first, guint32 end)
{
  for (guint32 i = first; i < end; i++) {
    if (self->phases[i] == WO_PHASE_FORWARD)
      return TRUE;
  }
  return FALSE;
}

/* The most live blocks that one stack made before the loop. If the loop calls modules, only theirs
 * count, so that a data set on the device is not taken for weights. */
static guint32 count_weights(const WoBeats *self, const WoBeat *beat)
{
  gboolean has_modules = wo_layers_any_between(self, beat->first, beat->last);
  g_autofree guint32 *counts = g_new0(guint32, self->n_keys);
  for (guint32 i = 0; i < beat->first; i++) {
    const WoExtent *extent = &self->extents[i];
    if (extent->stack > WO_STACK_EMPTY && extent->death > self->extents[beat->first].birth &&
        (self->phases[i] == WO_PHASE_SETUP || !has_modules))
      counts[self->keys[i]]++;
  }
  /* What the loop itself made before a wrapped trace began. */
  for (guint32 i = beat->first; i < beat->last; i++)
    counts[self->keys[i]] = 0;

  guint32 most = 0;
  for (guint32 key = 0; key < self->n_keys; key++)
    most = MAX(most, counts[key]);
  return most;
}

/* `for layer in layers: x = relu(layer(x))` leaves the model in every turn, as a step does. But it
 * has no more turns than there are weights, and a turn is too short to have used them all. */
static gboolean calls_layers_one_by_one(const WoBeats *self, const WoBeat *beat)
{
  guint32 n_weights = count_weights(self, beat);
  guint32 turn_length = (beat->last - beat->first) / (beat->visits - 1);
  return beat->visits <= n_weights && 4 * turn_length <= n_weights &&
         retention(self, beat) >= BARE_LAYER_RETENTION;
}

gboolean wo_layers_make_the_loop(const WoBeats *self, const WoBeat *beat)
{
  double kept = retention(self, beat);
  gboolean fits_the_model = beat->visits <= most_layers(self, beat) + 1;
  if (!self->device->has_stacks)
    return kept >= LAYER_RETENTION || (fits_the_model && ABS(kept) >= STACKLESS_LAYER_RETENTION);

  if (leaves_the_model(self, beat))
    return calls_layers_one_by_one(self, beat);
  if (starts_inside_the_model(self, beat))
    return TRUE;
  if (encloses_layer_loop(self, beat))
    return FALSE;
  return fits_the_model || (beat->first < MIN_WEIGHTS && kept >= LAYER_RETENTION);
}

gboolean wo_layers_hide_the_loop(const WoBeats *self, const WoBeat *beat)
{
  return self->device->has_stacks && !leaves_the_model(self, beat) &&
         !encloses_layer_loop(self, beat);
}
