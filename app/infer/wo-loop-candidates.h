/* Allocations that come back at even intervals: each marks some loop of the job. */
#pragma once

#include "infer/wo-phases.h"
#include "infer/wo-stack-phase.h"

/* What makes two allocations the same one come round again. */
typedef enum {
  WO_BEAT_STACKS,
  WO_BEAT_SIZES, /* its size and the one before */
  WO_BEAT_LIVES, /* how long it and those before it live, which no batch size changes */
} WoBeatClue;

/* The allocations with one key. Positions are indices of allocations. */
typedef struct {
  guint32 key;
  guint32 visits;
  guint32 first;
  guint32 last;
  guint32 n_peers; /* the beats, this one included, with as many visits, give or take one */
} WoBeat;

typedef struct {
  const WoSites *sites;
  const WoDevice *device;
  const WoExtent *extents;
  const guint8 *phases;
  guint32 first;
  guint32 end;
  guint32 *keys; /* per allocation, from the clue */
  guint32 n_keys;
  WO_VECTOR(WoBeat) even;
} WoBeats;

/* Looks at the allocations from `first` on. */
void wo_beats_find(WoBeats *self, const WoSites *sites, const guint8 *phases, guint32 first,
                   WoBeatClue clue);
void wo_beats_clear(WoBeats *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoBeats, wo_beats_clear)

/* Whether the allocation counts as a visit to its key. */
gboolean wo_beats_is_visit(const WoBeats *self, guint32 index);

static inline WoStackPhases wo_beats_traits(const WoBeats *self, guint32 index)
{
  return self->sites->stack_phases[self->extents[index].stack];
}

/* The requested bytes in use just before the allocation. */
static inline gint64 wo_beats_total_before(const WoBeats *self, guint32 index)
{
  return wo_series_at(&self->device->allocations.total, self->extents[index].birth - 1);
}

static inline gboolean wo_beat_is_peer(const WoBeat *self, const WoBeat *other)
{
  return self->visits <= other->visits + 1 && other->visits <= self->visits + 1;
}
