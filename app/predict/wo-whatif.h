/* What a device's trace would have reserved under other allocator settings. Each replay takes time
 * in proportion to the trace, so nothing here is part of a WoAnalysis. */
#pragma once

#include "predict/wo-replay.h"

typedef enum {
  WO_CAPACITY_UNLIMITED,
  WO_CAPACITY_OOM,   /* reserved plus device-free bytes at the OOM */
  WO_CAPACITY_LIMIT, /* a limit refused the request; the most ever reserved is a lower bound */
  WO_CAPACITY_SAMPLED,
  WO_CAPACITY_GIVEN,
} WoCapacitySource;

typedef struct {
  gint64 bytes;
  WoCapacitySource source;
} WoCapacity;

/* What the file says that PyTorch could use. */
WoCapacity wo_capacity_recorded(const WoDevice *device);

/* The prediction for one setting. */
typedef struct {
  WoAllocConf conf;
  WoOutcome outcome;
  WoOutcome opposite; /* with new segments in the other order; the same where that cannot matter */
  /* After wo_whatif_find_least_capacity(), else -1. The second is searched upwards from the first.
   */
  gint64 least_capacity;
  gint64 opposite_capacity;
} WoTrial;

/* It never changes once made, so any thread may use it. The device's snapshot must outlive it. */
typedef struct {
  const WoDevice *device;
  WoCapacity capacity;
  WoReplayInput *input;
  gboolean ties_by_age;      /* see WoAllocator; the rule that fits the trace better */
  WoOutcome check;           /* the self-check */
  WoTrial own;               /* the recorded settings, in that capacity */
  GCancellable *cancellable; /* cuts every replay short, which leaves its result meaningless */
} WoWhatIf;

/* Why a device cannot be replayed. */
typedef enum {
  WO_OBSTACLE_NONE,
  WO_OBSTACLE_NO_CACHING_ALLOCATOR,
  WO_OBSTACLE_PROFILER_TRACE,
  WO_OBSTACLE_NO_TRACE,
} WoObstacle;

WoObstacle wo_whatif_find_obstacle(const WoDevice *device);

static inline gboolean wo_whatif_can_replay(const WoDevice *device)
{
  return wo_whatif_find_obstacle(device) == WO_OBSTACLE_NONE;
}

/* `capacity` is 0 for the recorded one. `cancellable` may be NULL. */
WoWhatIf *wo_whatif_new(const WoDevice *device, gint64 capacity, GCancellable *cancellable);
void wo_whatif_free(WoWhatIf *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoWhatIf, wo_whatif_free)

WoReplayPlan wo_whatif_plan(const WoWhatIf *self, const WoAllocConf *conf);
/* Fills `reserved`, an empty series, with the predicted bytes unless it is NULL. */
WoTrial wo_whatif_try(const WoWhatIf *self, const WoAllocConf *conf, WoSeries *reserved);
WoTrial wo_whatif_carry_out(const WoWhatIf *self, const WoReplayPlan *plan, WoSeries *reserved);
void wo_whatif_find_least_capacity(const WoWhatIf *self, WoTrial *trial);

/* The settings worth trying on this trace, as WoAllocConf, without the recorded ones. */
GArray *wo_whatif_list_candidates(const WoWhatIf *self);
/* A WoTrial for each of those and for the recorded settings, best first. Uses every core. */
GArray *wo_whatif_try_candidates(const WoWhatIf *self);
/* The first of those that helps, or NULL. */
const WoTrial *wo_whatif_choose(const WoWhatIf *self, const GArray *trials);

/* Whether the self-check repeated every segment event and put every allocation in its place. */
gboolean wo_whatif_check_is_exact(const WoWhatIf *self);
/* Whether it is so far off that the trace must be another allocator's, such as that of an Ascend
 * NPU. No setting is then worth trying. */
gboolean wo_whatif_allocator_is_foreign(const WoWhatIf *self);
gboolean wo_whatif_is_estimate(const WoWhatIf *self);

/* Of the part of the trace that is replayed. */
gint64 wo_whatif_recorded_peak(const WoWhatIf *self);
/* The peak that savings are counted from: the recorded one, or less if the capacity enforces it. */
gint64 wo_whatif_baseline(const WoWhatIf *self);
/* What is worth a change, plus the replay's own error. */
gint64 wo_whatif_least_saving(const WoWhatIf *self);
/* Whether, in both orders, the trial gets past the request that the recorded settings fail on; or,
 * if those fit, has a peak that is lower by enough. */
gboolean wo_whatif_helps(const WoWhatIf *self, const WoTrial *trial);

static inline gint64 wo_saving_worth_a_change(gint64 peak)
{
  return MAX(32 * WO_MIB, peak / 10);
}

static inline gint64 wo_trial_lowest_peak(const WoTrial *self)
{
  return MIN(self->outcome.peak_reserved, self->opposite.peak_reserved);
}

static inline gint64 wo_trial_highest_peak(const WoTrial *self)
{
  return MAX(self->outcome.peak_reserved, self->opposite.peak_reserved);
}
