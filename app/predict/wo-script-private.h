#pragma once

#include "predict/wo-replay-input.h"

typedef struct {
  WoScript *script;
  const WoDevice *device;
  gint64 capacity;
  WoInterner pools;
  WoInterner arenas;
  guint32 *context_arenas; /* two for each context, large and small: 1 + the arena, or 0 */
  guint32 *slots;          /* for each allocation */
  WoIndexVector spare_slots;
  WoIndexVector deferred;  /* events that complete frees, to follow the next request */
  WoIndexVector mem_pools; /* private pools whose requests were seen to release the cache */
  gint64 in_use;
  guint32 last_arena; /* of the latest allocation */
} WoScribe;

/* wo-script.c */
guint32 wo_scribe_pool(WoScribe *self, WoPool pool);
guint32 wo_scribe_arena(WoScribe *self, guint64 stream, WoPool pool, gboolean is_small);
guint32 wo_scribe_arena_for(WoScribe *self, WoContextId context, gint64 size);
void wo_scribe_add_free(WoScribe *self, guint32 event);

/* wo-script-episode.c. An episode is what the allocator does of its own accord between two of the
 * job's requests or frees: it completes pending frees, releases memory and reserves it. */
gboolean wo_scribe_is_in_episode(const WoScribe *self, guint32 event);
/* Returns the first event after the episode. */
guint32 wo_scribe_add_episode(WoScribe *self, guint32 first);

/* wo-script-start.c */
void wo_scribe_add_residents(WoScribe *self);
/* Comes last, since later events tell where an expandable segment begins. */
void wo_scribe_add_start_spans(WoScribe *self);
