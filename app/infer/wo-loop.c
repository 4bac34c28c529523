#include "infer/wo-loop.h"

#include "base/wo-sort.h"

/* Fewer iterations than this may be chance. */
#define FIRM_VISITS 4
/* These bound the cost: the loops that may be rejected, and those that may precede the model. */
#define MAX_REJECTIONS 8
#define MAX_PREPARATIONS 3

/* A pattern of layers must occur so often in a sample of the iterations. The first ones make
 * workspaces and the last still hold temporaries, so it starts this far in, and is over half. */
#define MIN_PASSES 2
#define SAMPLE_START 0.25
#define SAMPLE_BEYOND_HALF 0.125

/* backward() is called once a step. A candidate with no peer is likelier something done every so
 * many steps. */
static int trust_in(const WoLoopCandidates *self, const WoLoopCandidate *candidate)
{
  if (wo_loop_candidates_stack_phases(self, candidate->first) & WO_STACK_IN_BACKWARD_CALL)
    return 4;
  return 2 * (candidate->visits >= FIRM_VISITS) +
         (candidate->n_peers > 1 || !self->device->has_stacks);
}

/* The outermost loop is entered first. Where the trace misses that, it has the fewest iterations.
 * Among sizes, it is the loop that most of them follow. */
static int compare_best_first(gconstpointer a, gconstpointer b, gpointer data)
{
  const WoLoopCandidates *self = data;
  const WoLoopCandidate *one = a;
  const WoLoopCandidate *other = b;
  if (trust_in(self, one) != trust_in(self, other))
    return trust_in(self, other) - trust_in(self, one);
  if (!self->device->has_stacks && one->n_peers != other->n_peers)
    return WO_COMPARE(other->n_peers, one->n_peers);
  if (self->device->starts_mid_run && one->visits != other->visits)
    return WO_COMPARE(one->visits, other->visits);
  return WO_COMPARE(one->first, other->first);
}

static gboolean opens_better(const WoLoopCandidates *self, const WoLoopCandidate *candidate,
                             const WoLoopCandidate *rival)
{
  if (self->first == self->device->n_older && self->device->starts_mid_run)
    return wo_loop_candidates_total_before(self, candidate->first) <
           wo_loop_candidates_total_before(self, rival->first);
  return candidate->first < rival->first;
}

/* The candidate of the same loop that comes first in an iteration, when the least memory is in use.
 */
static const WoLoopCandidate *find_opener(const WoLoopCandidates *self,
                                          const WoLoopCandidate *candidate)
{
  const WoLoopCandidate *opener = candidate;
  for (gsize i = 0; i < self->even.len; i++) {
    const WoLoopCandidate *peer = &self->even.data[i];
    if (wo_loop_candidate_is_peer(peer, candidate) && opens_better(self, peer, opener))
      opener = peer;
  }
  return opener;
}

/* Passes over rejected loops, except one that ends before the model: the search starts again after
 * that, so `is_preparation` is set. */
static const WoLoopCandidate *choose_candidate(WoLoopCandidates *self, WoLoop *loop,
                                               gboolean *is_preparation)
{
  g_qsort_with_data(self->even.data, (int)self->even.len, sizeof(WoLoopCandidate),
                    compare_best_first, self);
  const WoLoopCandidate *rejected = NULL;
  guint n_rejected = 0;
  for (gsize i = 0; i < self->even.len && n_rejected < MAX_REJECTIONS; i++) {
    const WoLoopCandidate *candidate = &self->even.data[i];
    if (rejected != NULL && wo_loop_candidate_is_peer(candidate, rejected))
      continue;
    const WoLoopCandidate *opener = find_opener(self, candidate);
    WoLoopRejection rejection = WO_N_REJECTIONS;
    if (!wo_loop_is_rejected(self, opener, &rejection))
      return opener;
    loop->rejections |= 1U << rejection;
    *is_preparation = rejection == WO_REJECTION_BEFORE_MODEL;
    if (*is_preparation)
      return opener;
    rejected = candidate;
    n_rejected++;
  }
  return NULL;
}

/* What tells one layer from another. */
typedef struct {
  gint64 bytes;
  guint32 n_allocations;
  guint32 n_kept;
} Iteration;

static Iteration measure_iteration(const WoLoopCandidates *candidates, guint32 first, guint32 end)
{
  WoMoment last_birth = wo_timeline_get(candidates->extents, candidates->end - 1).birth;
  Iteration iteration = {.n_allocations = end - first};
  for (guint32 i = first; i < end; i++) {
    iteration.bytes += wo_timeline_get(candidates->extents, i).size;
    iteration.n_kept += wo_timeline_get(candidates->extents, i).release > last_birth;
  }
  return iteration;
}

static gboolean are_alike(const Iteration *a, const Iteration *b)
{
  return a->bytes == b->bytes && a->n_allocations == b->n_allocations && a->n_kept == b->n_kept;
}

/* The shortest shift that maps the iterations onto themselves, by Knuth, Morris and Pratt's
 * borders. */
static gsize find_period(const Iteration *iterations, gsize count)
{
  g_autofree gsize *borders = g_new0(gsize, count);
  for (gsize i = 1; i < count; i++) {
    gsize border = borders[i - 1];
    while (border > 0 && !are_alike(&iterations[i], &iterations[border]))
      border = borders[border - 1];
    borders[i] = border + are_alike(&iterations[i], &iterations[border]);
  }
  return count - borders[count - 1];
}

/* `visits` holds the allocation that opens each iteration. The layers of an nn.Sequential share one
 * stack, so a model that is called again and again on one input shows no loop but theirs. If the
 * iterations repeat a pattern, this keeps only the visit that opens each pass. */
static void group_into_passes(const WoLoopCandidates *candidates, WoIndexVector *visits)
{
  gsize first = (gsize)(SAMPLE_START * (double)visits->len);
  gsize count = visits->len / 2 + (gsize)(SAMPLE_BEYOND_HALF * (double)visits->len);
  if (count < MIN_PASSES || first + count >= visits->len)
    return;
  g_autofree Iteration *iterations = g_new0(Iteration, count);
  for (gsize i = 0; i < count; i++)
    iterations[i] =
        measure_iteration(candidates, visits->data[first + i], visits->data[first + i + 1]);

  gsize period = find_period(iterations, count);
  if (period * MIN_PASSES > count)
    return;
  gsize n_passes = 0;
  for (gsize i = 0; i < visits->len; i += period)
    visits->data[n_passes++] = visits->data[i];
  visits->len = n_passes;
}

static void add_starts(const WoLoopCandidates *self, const WoLoopCandidate *candidate,
                       WoIndexVector *starts)
{
  g_auto(WoIndexVector) visits = {0};
  for (guint32 i = self->first; i <= candidate->last; i++) {
    if (wo_loop_candidates_get_key(self, i) == candidate->key &&
        wo_loop_candidates_is_visit(self, i))
      wo_vector_push(&visits, i);
  }
  if (wo_loop_may_span_passes(self, candidate))
    group_into_passes(self, &visits);
  for (gsize i = 0; i < visits.len; i++)
    wo_vector_push(starts, wo_timeline_get(self->extents, visits.data[i]).birth - 1);
}

static void find_by_clue(WoLoop *self, const WoSites *sites, const guint8 *phases, guint32 first,
                         WoLoopClue clue)
{
  *self = (WoLoop){.clue = clue};
  for (guint i = 0; i <= MAX_PREPARATIONS; i++) {
    g_auto(WoLoopCandidates) candidates = {0};
    wo_loop_candidates_find(&candidates, sites, phases, first, clue);
    gboolean is_preparation = FALSE;
    const WoLoopCandidate *candidate = choose_candidate(&candidates, self, &is_preparation);
    if (candidate == NULL)
      return;
    if (!is_preparation) {
      add_starts(&candidates, candidate, &self->starts);
      return;
    }
    first = candidate->last + 1;
  }
}

void wo_loop_find(WoLoop *self, const WoSites *sites, const guint8 *phases, guint32 first)
{
  gboolean has_stacks = sites->device->has_stacks;
  find_by_clue(self, sites, phases, first, has_stacks ? WO_LOOP_BY_STACKS : WO_LOOP_BY_SIZES);
  if (has_stacks || self->starts.len >= FIRM_VISITS)
    return;

  /* A few iterations prove little: where sizes vary, some recur by chance. */
  WoLoop by_lifetimes = {0};
  find_by_clue(&by_lifetimes, sites, phases, first, WO_LOOP_BY_LIFETIMES);
  guint rejections = self->rejections | by_lifetimes.rejections;
  if (by_lifetimes.starts.len >= FIRM_VISITS) {
    wo_loop_clear(self);
    *self = by_lifetimes;
  } else {
    wo_loop_clear(&by_lifetimes);
  }
  self->rejections = rejections;
}

void wo_loop_clear(WoLoop *self)
{
  wo_vector_clear(&self->starts);
}
