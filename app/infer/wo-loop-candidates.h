/* Allocations that come back at even intervals: each marks some loop, which may be the job's. */
#pragma once

#include "infer/wo-sites.h"

/* What makes two allocations the same one come round again. */
typedef enum {
  WO_LOOP_BY_STACKS,
  WO_LOOP_BY_SIZES,     /* its size and the one before */
  WO_LOOP_BY_LIFETIMES, /* how long it and those before it live, which no batch size changes */
} WoLoopClue;

/* The allocations with one key. Positions are indices of allocations. */
typedef struct {
  guint32 key;
  guint32 visits;
  guint32 first;
  guint32 last;
  guint32 n_peers; /* the candidates, this one included, with as many visits, give or take one */
} WoLoopCandidate;

typedef struct {
  const WoSites *sites;
  const WoDevice *device;
  const WoTimeline *extents;
  const guint8 *phases;
  guint32 first;
  guint32 end;
  guint32 *keys; /* per allocation, from the clue; NULL where that is the stack */
  guint32 n_keys;
  WO_VECTOR(WoLoopCandidate) even;
} WoLoopCandidates;

/* Looks at the allocations from `first` on. */
void wo_loop_candidates_find(WoLoopCandidates *self, const WoSites *sites, const guint8 *phases,
                             guint32 first, WoLoopClue clue);
void wo_loop_candidates_clear(WoLoopCandidates *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoLoopCandidates, wo_loop_candidates_clear)

/* Whether the allocation counts as a visit to its key. */
gboolean wo_loop_candidates_is_visit(const WoLoopCandidates *self, guint32 index);
/* Whether a module's forward() made one of the allocations from `first` to `end - 1`. */
gboolean wo_loop_candidates_call_module(const WoLoopCandidates *self, guint32 first, guint32 end);

static inline guint32 wo_loop_candidates_get_key(const WoLoopCandidates *self, guint32 index)
{
  return self->keys != NULL ? self->keys[index] : wo_timeline_get(self->extents, index).stack;
}

static inline WoStackPhases wo_loop_candidates_stack_phases(const WoLoopCandidates *self,
                                                            guint32 index)
{
  return self->sites->stack_phases[wo_timeline_get(self->extents, index).stack];
}

/* The requested bytes in use just before the allocation. */
static inline gint64 wo_loop_candidates_total_before(const WoLoopCandidates *self, guint32 index)
{
  return wo_series_at(&self->device->allocations.total,
                      wo_timeline_get(self->extents, index).birth - 1);
}

/* Whether the two mark one loop, whose last iteration the trace may cut short. */
static inline gboolean wo_loop_candidate_is_peer(const WoLoopCandidate *self,
                                                 const WoLoopCandidate *other)
{
  return self->visits <= other->visits + 1 && other->visits <= self->visits + 1;
}
