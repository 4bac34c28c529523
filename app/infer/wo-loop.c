/* Chooses the job's own loop among those that the beats mark, and not the one over a model's
 * layers or the one that fills a list. */
#include "infer/wo-loop.h"

#include "base/wo-sort.h"
#include "infer/wo-loop-candidates.h"
#include "infer/wo-loop-rejections.h"
#include "infer/wo-turns.h"
#include "infer/wo-weights.h"

#define FIRM_VISITS 4
#define MAX_ATTEMPTS 8
#define MAX_PREPARATIONS 3

/* backward() is called once a step. A beat with no peer is likelier something done every so many
 * steps. */
static int trust_in(const WoBeats *self, const WoBeat *beat)
{
  if (wo_beats_traits(self, beat->first) & WO_STACK_IN_BACKWARD_CALL)
    return 4;
  return 2 * (beat->visits >= FIRM_VISITS) + (beat->n_peers > 1 || !self->device->has_stacks);
}

/* The outermost loop is entered first. Where the trace misses that, it has the fewest turns.
 * Among sizes, it is the loop that most of them follow. */
static int compare_best_first(gconstpointer a, gconstpointer b, gpointer data)
{
  const WoBeats *self = data;
  const WoBeat *one = a;
  const WoBeat *other = b;
  if (trust_in(self, one) != trust_in(self, other))
    return trust_in(self, other) - trust_in(self, one);
  if (!self->device->has_stacks && one->n_peers != other->n_peers)
    return WO_COMPARE(other->n_peers, one->n_peers);
  if (self->device->starts_mid_run && one->visits != other->visits)
    return WO_COMPARE(one->visits, other->visits);
  return WO_COMPARE(one->first, other->first);
}

static gboolean opens_better(const WoBeats *self, const WoBeat *beat, const WoBeat *rival)
{
  if (self->first == self->device->n_older && self->device->starts_mid_run)
    return wo_beats_total_before(self, beat->first) < wo_beats_total_before(self, rival->first);
  return beat->first < rival->first;
}

/* The beat of the same loop that comes first in an iteration, when the least memory is in use. */
static const WoBeat *find_opener(const WoBeats *self, const WoBeat *beat)
{
  const WoBeat *opener = beat;
  for (gsize i = 0; i < self->even.len; i++) {
    const WoBeat *peer = &self->even.data[i];
    if (wo_beat_is_peer(peer, beat) && opens_better(self, peer, opener))
      opener = peer;
  }
  return opener;
}

/* A loop that neither frees anything nor runs a model only fills a list. */
static gboolean does_work(const WoBeats *self, const WoBeat *beat)
{
  guint32 n_signs = 0;
  for (guint32 i = beat->first; i < beat->last; i++)
    n_signs += self->extents[i].death < self->extents[beat->last].birth ||
               self->phases[i] == WO_PHASE_FORWARD;
  return 2 * n_signs >= beat->visits - 1;
}

static const WoBeat *choose_beat(WoBeats *self)
{
  g_qsort_with_data(self->even.data, (int)self->even.len, sizeof(WoBeat), compare_best_first, self);
  const WoBeat *rejected = NULL;
  guint n_attempts = 0;
  for (gsize i = 0; i < self->even.len && n_attempts < MAX_ATTEMPTS; i++) {
    const WoBeat *beat = &self->even.data[i];
    if (rejected != NULL && wo_beat_is_peer(beat, rejected))
      continue;
    const WoBeat *opener = find_opener(self, beat);
    if (does_work(self, opener) && !wo_layers_make_the_loop(self, opener) &&
        !wo_weights_make_the_loop(self, opener))
      return opener;
    rejected = beat;
    n_attempts++;
  }
  return NULL;
}

/* As when a data set is moved to the device: the model runs only after the loop. */
static gboolean only_prepares(const WoBeats *self, const WoBeat *beat)
{
  return !wo_layers_any_between(self, beat->first, beat->last) &&
         wo_layers_any_between(self, beat->last, self->end);
}

static void add_starts(const WoBeats *self, const WoBeat *beat, WoIndexVector *starts)
{
  g_auto(WoIndexVector) visits = {0};
  for (guint32 i = self->first; i <= beat->last; i++) {
    if (self->keys[i] == beat->key && wo_beats_is_visit(self, i))
      wo_vector_push(&visits, i);
  }
  if (wo_layers_hide_the_loop(self, beat))
    wo_turns_group(self, &visits);
  for (gsize i = 0; i < visits.len; i++)
    wo_vector_push(starts, self->extents[visits.data[i]].birth - 1);
}

static void find_by_clue(const WoSites *sites, const guint8 *phases, guint32 first, WoBeatClue clue,
                         WoIndexVector *starts)
{
  for (guint i = 0; i <= MAX_PREPARATIONS; i++) {
    g_auto(WoBeats) beats = {0};
    wo_beats_find(&beats, sites, phases, first, clue);
    const WoBeat *beat = choose_beat(&beats);
    if (beat == NULL)
      return;
    if (!only_prepares(&beats, beat)) {
      add_starts(&beats, beat, starts);
      return;
    }
    first = beat->last + 1;
  }
}

void wo_repetition_find(const WoSites *sites, const guint8 *phases, guint32 first,
                        WoIndexVector *starts)
{
  if (sites->device->has_stacks) {
    find_by_clue(sites, phases, first, WO_BEAT_STACKS, starts);
    return;
  }

  /* A few turns prove little: where sizes vary, some recur by chance. */
  g_auto(WoIndexVector) by_sizes = {0};
  g_auto(WoIndexVector) by_lives = {0};
  find_by_clue(sites, phases, first, WO_BEAT_SIZES, &by_sizes);
  if (by_sizes.len < FIRM_VISITS)
    find_by_clue(sites, phases, first, WO_BEAT_LIVES, &by_lives);
  const WoIndexVector *found = by_lives.len >= FIRM_VISITS ? &by_lives : &by_sizes;
  for (gsize i = 0; i < found->len; i++)
    wo_vector_push(starts, found->data[i]);
}
