/* What a job asked of the allocator, without what the allocator made of it: the input of a replay.
 * It never changes once made, so any thread may read it. Its device must outlive it. */
#pragma once

#include "predict/wo-allocator.h"

typedef enum {
  WO_CALL_ALLOCATE,
  WO_CALL_ATTEMPT, /* a request that failed in the recording, so that its free is unknown */
  WO_CALL_FREE,
  WO_CALL_FREE_LATER, /* the block's WO_CALL_FREE follows when its other streams are done */
  WO_CALL_EMPTY_CACHE,
  WO_CALL_RETIRE_POOL,
  WO_CALL_RELEASE_POOLS,
} WoCallKind;

typedef struct {
  gint64 size;
  guint32 event;
  guint32 slot; /* names a block for as long as it lives; for WO_CALL_RETIRE_POOL, the pool */
  guint32 arena;
  WoCallKind kind;
} WoCall;

/* A segment event of the trace. */
typedef struct {
  WoSegmentChange change;
  guint32 event;
  guint32 call; /* that caused it */
} WoRecordedChange;

/* An allocation that is alive when the replay starts. Its slot is its place in the list. */
typedef struct {
  gint64 size;
  guint32 arena;
  gboolean is_pending;
} WoStartAllocation;

/* One block of the state in which the replay starts. */
typedef struct {
  WoAllocatorBlock block;
  guint32 slot; /* of a taken one */
  gboolean starts_segment;
} WoStartBlock;

typedef struct {
  const WoDevice *device;
  WoAllocConf conf; /* as recorded */
  WoMoment start;   /* after any thinned part of a recording */
  WO_VECTOR(WoArenaKey) arenas;
  WoInterner pools; /* numbers each WoPool as the arenas do */
  WO_VECTOR(WoStartAllocation) start_allocations;
  WO_VECTOR(WoStartBlock) start_blocks;
  WO_VECTOR(WoCall) calls;
  WO_VECTOR(WoRecordedChange) changes;
  guint32 n_slots;

  gboolean ascends; /* most new segments lay above the one before */
  gint64 largest_request;
  gint64 most_in_use; /* requested bytes, without pending frees: no smaller device can do */
  guint32 n_attempts;
  guint32 n_releases; /* calls from WO_CALL_EMPTY_CACHE on */
  guint32 n_empty_caches;
  guint32 n_guessed_empty_caches; /* of those, how many could also have been a full device */
  guint32 n_retries;              /* releases because the device was full */
} WoReplayInput;

/* `capacity` is what the recorded job could use, or WO_UNLIMITED if that is unknown. It helps to
 * tell empty_cache() from a release on a full device. */
WoReplayInput *wo_replay_input_new(const WoDevice *device, gint64 capacity);
/* 0, as for the default pool, if the input has nothing in it. */
guint32 wo_replay_input_find_pool(const WoReplayInput *self, WoPool pool);
void wo_replay_input_free(WoReplayInput *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoReplayInput, wo_replay_input_free)
