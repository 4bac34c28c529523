#include "infer/wo-loop-candidates.h"

#include <math.h>
#include <string.h>

#define MAX_GAP_VARIATION 0.75 /* standard deviation over mean; random arrivals have 1 */
#define MIN_COVERAGE 0.4       /* of the allocations that do not build a module */
/* Without stacks: the longest gap over the shortest, and the gaps that may follow the last visit.
 */
#define MAX_STACKLESS_GAP_RATIO 1.25
#define MAX_STACKLESS_TAIL_GAPS 2
#define LIFETIMES_PER_KEY 3

typedef struct {
  WoLoopCandidate candidate;
  double squared_gaps;
  /* Without the first gap, which is longer by all that is made on first use. */
  guint32 shortest_gap;
  guint32 longest_gap;
} Tally;

/* In later allocations, so that segment events do not count. 0 for a block that is never freed. */
static guint32 lifetime_of(const WoLoopCandidates *self, guint32 index)
{
  WoMoment release = wo_timeline_get(self->extents, index).release;
  if (release > wo_timeline_get(self->extents, self->end - 1).birth)
    return 0;
  return wo_timeline_count_born(&self->device->allocations, release) - index;
}

static void key_by_lifetimes(WoLoopCandidates *self, WoInterner *keys)
{
  guint32 lifetimes[LIFETIMES_PER_KEY] = {0};
  for (guint32 i = 0; i < self->end; i++) {
    memmove(lifetimes + 1, lifetimes, sizeof lifetimes - sizeof *lifetimes);
    lifetimes[0] = lifetime_of(self, i);
    self->keys[i] = wo_interner_add(keys, lifetimes, sizeof lifetimes);
  }
}

static void key_by_sizes(WoLoopCandidates *self, WoInterner *keys)
{
  for (guint32 i = 0; i < self->end; i++) {
    gint64 sizes[] = {wo_timeline_get(self->extents, i).size,
                      i > 0 ? wo_timeline_get(self->extents, i - 1).size : 0};
    self->keys[i] = wo_interner_add(keys, sizes, sizeof sizes);
  }
}

static void assign_keys(WoLoopCandidates *self, WoLoopClue clue)
{
  if (clue == WO_LOOP_BY_STACKS) {
    self->n_keys = wo_interner_count(&self->device->symbols->stacks);
    return;
  }
  self->keys = wo_new_large(guint32, self->end);
  g_auto(WoInterner) keys = {0};
  if (clue == WO_LOOP_BY_SIZES)
    key_by_sizes(self, &keys);
  else
    key_by_lifetimes(self, &keys);
  self->n_keys = wo_interner_count(&keys);
}

/* The other phases loop over layers or parameters. */
static gboolean can_mark_a_step(const WoLoopCandidates *self, guint32 index)
{
  return self->phases[index] == WO_PHASE_OTHER || self->phases[index] == WO_PHASE_FORWARD ||
         (self->sites->stack_phases[wo_timeline_get(self->extents, index).stack] &
          WO_STACK_IN_BACKWARD_CALL);
}

/* One operation can allocate several blocks in a row; that is one visit. */
gboolean wo_loop_candidates_is_visit(const WoLoopCandidates *self, guint32 index)
{
  if (!can_mark_a_step(self, index))
    return FALSE;
  if (index == self->first ||
      wo_loop_candidates_get_key(self, index) != wo_loop_candidates_get_key(self, index - 1))
    return TRUE;
  WoAction before =
      wo_device_get_event(self->device, wo_timeline_get(self->extents, index).birth - 2).action;
  return before != WO_ACTION_ALLOC && wo_action_reserve_sign(before) == 0;
}

gboolean wo_loop_candidates_call_module(const WoLoopCandidates *self, guint32 first, guint32 end)
{
  for (guint32 i = first; i < end; i++) {
    if (self->phases[i] == WO_PHASE_FORWARD)
      return TRUE;
  }
  return FALSE;
}

static void add_visit(Tally *tally, guint32 key, guint32 index)
{
  if (tally->candidate.visits == 0)
    *tally = (Tally){{key, .first = index, .last = index}, .shortest_gap = G_MAXUINT32};
  guint32 gap = index - tally->candidate.last;
  tally->squared_gaps += (double)gap * gap;
  if (tally->candidate.visits >= 2) {
    tally->shortest_gap = MIN(tally->shortest_gap, gap);
    tally->longest_gap = MAX(tally->longest_gap, gap);
  }
  tally->candidate.last = index;
  tally->candidate.visits++;
}

static gboolean is_even(const WoLoopCandidates *self, const Tally *tally, guint32 n_working)
{
  const WoLoopCandidate *candidate = &tally->candidate;
  if (candidate->visits < 2)
    return FALSE;
  double n_gaps = candidate->visits - 1;
  double mean = (candidate->last - candidate->first) / n_gaps;
  double variance = MAX(tally->squared_gaps / n_gaps - mean * mean, 0);
  if (sqrt(variance) > MAX_GAP_VARIATION * mean ||
      mean * candidate->visits < MIN_COVERAGE * n_working)
    return FALSE;
  if (self->device->has_stacks)
    return TRUE;

  /* Sizes recur by chance, so theirs must be regular, and go on to the end. */
  return tally->longest_gap <= MAX_STACKLESS_GAP_RATIO * tally->shortest_gap &&
         self->end - candidate->last <= MAX_STACKLESS_TAIL_GAPS * mean;
}

static void collect_even(WoLoopCandidates *self)
{
  g_autofree Tally *tallies = g_new0(Tally, (gsize)self->n_keys + 1);
  guint32 n_working = 0;
  for (guint32 i = self->first; i < self->end; i++) {
    n_working += self->phases[i] != WO_PHASE_LOAD;
    if (wo_loop_candidates_is_visit(self, i))
      add_visit(&tallies[wo_loop_candidates_get_key(self, i)], wo_loop_candidates_get_key(self, i),
                i);
  }
  for (guint32 key = 0; key < self->n_keys; key++) {
    if (is_even(self, &tallies[key], n_working))
      wo_vector_push(&self->even, tallies[key].candidate);
  }
}

static void count_peers(WoLoopCandidates *self)
{
  g_autofree guint32 *with_visits = g_new0(guint32, (gsize)(self->end - self->first) + 2);
  for (gsize i = 0; i < self->even.len; i++)
    with_visits[self->even.data[i].visits]++;
  for (gsize i = 0; i < self->even.len; i++) {
    WoLoopCandidate *candidate = &self->even.data[i];
    candidate->n_peers = with_visits[candidate->visits - 1] + with_visits[candidate->visits] +
                         with_visits[candidate->visits + 1];
  }
}

void wo_loop_candidates_find(WoLoopCandidates *self, const WoSites *sites, const guint8 *phases,
                             guint32 first, WoLoopClue clue)
{
  const WoTimeline *extents = &sites->device->allocations;
  *self = (WoLoopCandidates){sites,  sites->device, extents,
                             phases, first,         (guint32)extents->extents.len};
  assign_keys(self, clue);
  collect_even(self);
  count_peers(self);
}

void wo_loop_candidates_clear(WoLoopCandidates *self)
{
  g_free(self->keys);
  wo_vector_clear(&self->even);
}
