/* A model of PyTorch's CUDA caching allocator. It knows nothing of traces: wo-replay.h feeds it. */
#pragma once

#include "predict/wo-alloc-conf.h"
#include "predict/wo-allocator-block.h"

#define WO_SMALL_SEGMENT_SIZE (2 * WO_MIB)
#define WO_UNLIMITED (2 * WO_MAX_BYTES)
/* An expandable segment really has addresses for 9/8 of the device, whose size no trace states. */
#define WO_RANGE_SIZE (8 * WO_UNLIMITED)

/* Memory is reused only within one stream, pool and size class. */
typedef struct {
  guint64 stream;
  guint32 pool; /* 0 is the default pool; private ones count up from 1 */
  guint16 is_small;
  /* A private pool is taken for that of a graph being captured, when nothing may synchronize. */
  guint16 is_mem_pool;
} WoArenaKey;

/* What a segment event records. */
typedef struct {
  guint64 address;
  gint64 bytes; /* negative when memory goes back to the driver */
} WoSegmentChange;

/* What the allocator gets its memory from. The caller may change it between calls. */
typedef struct {
  gint64 capacity;
  /* As under set_per_process_memory_fraction(), which counts a whole segment even where only some
   * pages would be mapped. */
  gboolean is_limit;
  gboolean ascends;     /* a new segment goes above all others rather than below */
  guint64 next_address; /* unless it is 0, the next one goes here instead */
} WoDriver;

typedef struct {
  WoBlockSet free;  /* by size */
  WoBlockSet holes; /* the unmapped parts of expandable segments, by address */
} WoArena;

typedef struct {
  WoDriver driver;
  /* Of equal free blocks, newer versions of PyTorch take the one in the oldest segment, and older
   * versions the lowest. Set it before the first call. */
  gboolean ties_by_age;

  /* For the caller to read. */
  gint64 reserved;
  WO_VECTOR(WoSegmentChange) changes; /* the caller empties it */
  guint32 n_retries;                  /* requests that made it release its cache */
  gint64 least_refused;               /* the least capacity that would have avoided some refusal */
  gint64 most_granted;                /* and the least that would have caused no more of them */

  WoAllocConf conf;
  gint64 max_split_size;
  const WoArenaKey *keys;
  WoArena *arenas;
  guint32 *retired; /* for each pool, its place in the order of retirement; 0 while it lives */
  guint32 n_retired;
  WO_VECTOR(WoAllocatorBlock *) idle; /* the free blocks that hold a whole segment or page */
  WO_VECTOR(WoAllocatorBlock **) pending;
  gsize n_finished; /* the first so many of those wait only for the allocator to notice */
  guint64 lowest_address;
  guint64 highest_address;
  WO_VECTOR(WoAllocatorBlock *) chunks;
  WoAllocatorBlock *spare;
  guint32 n_blocks_made;
  guint32 last_serial;
} WoAllocator;

/* An arena is an index into `keys`, which must outlive the allocator. */
void wo_allocator_init(WoAllocator *self, const WoAllocConf *conf, WoDriver driver,
                       const WoArenaKey *keys, gsize n_arenas);
void wo_allocator_clear(WoAllocator *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoAllocator, wo_allocator_clear)

/* Returns NULL when out of memory. */
WoAllocatorBlock *wo_allocator_allocate(WoAllocator *self, guint32 arena, gint64 requested);
/* Frees `*block` unless it is NULL, and sets it to NULL. */
void wo_allocator_free(WoAllocator *self, WoAllocatorBlock **block);
/* The block waits for another stream: until wo_allocator_free(), or until the allocator
 * synchronizes and frees it itself. Nothing else may be stored in `*block` afterwards. */
void wo_allocator_free_later(WoAllocator *self, WoAllocatorBlock **block);

void wo_allocator_empty_cache(WoAllocator *self);
/* The pool's graph or MemPool is gone, so that its memory can be released from now on. */
void wo_allocator_retire_pool(WoAllocator *self, guint32 pool);
void wo_allocator_release_retired_pools(WoAllocator *self);

/* To start from a known state: adds a block like `model` after `prev`, or as the first of a segment
 * if that is NULL. Two neighbours must not both be free or both be unmapped. */
WoAllocatorBlock *wo_allocator_restore(WoAllocator *self, const WoAllocatorBlock *model,
                                       WoAllocatorBlock *prev);
/* Releases what it must to bring such a state within the capacity. Returns whether that worked. */
gboolean wo_allocator_fit(WoAllocator *self);
