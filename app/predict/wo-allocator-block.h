/* The allocator model's blocks, and ordered sets of them. A set is a treap threaded through the
 * blocks themselves, since a replay changes one several times for each event. */
#pragma once

#include <glib.h>

typedef enum {
  WO_ALLOCATOR_BLOCK_FREE,
  WO_ALLOCATOR_BLOCK_TAKEN, /* allocated, or waiting for another stream */
  WO_ALLOCATOR_BLOCK_UNMAPPED,
} WoAllocatorBlockState;

typedef struct WoAllocatorBlock WoAllocatorBlock;

struct WoAllocatorBlock {
  /* A set is ordered by key, serial, address and priority. */
  gint64 key;
  guint32 serial;   /* of its segment, where ties go by age; else 0 */
  guint32 priority; /* unique, so that even the blocks of a broken trace have an order */
  guint64 address;
  WoAllocatorBlock *lower;
  WoAllocatorBlock *higher;

  guint32 arena;
  gint64 size;
  WoAllocatorBlock *prev; /* the neighbours in its segment */
  WoAllocatorBlock *next;
  guint64 page_origin; /* in an expandable segment: the address of some page before it */
  guint32 idle_at;     /* 1 + its place among the blocks that could be released, or 0 */
  guint8 state;
  guint8 is_expandable;
  guint8 is_unsorted;
};

/* New members are sorted in only at the next search: in a burst of frees, most merge before that.
 * All zeros is an empty set. */
typedef struct {
  WoAllocatorBlock *root;
  WoAllocatorBlock *unsorted; /* a list, in which `higher` is the next and `lower` the one before */
} WoBlockSet;

/* A member's key and address must not change. */
void wo_block_set_add(WoBlockSet *self, WoAllocatorBlock *block);
void wo_block_set_remove(WoBlockSet *self, WoAllocatorBlock *block);
/* These return NULL when there is none. */
WoAllocatorBlock *wo_block_set_first_from(WoBlockSet *self, gint64 key);
WoAllocatorBlock *wo_block_set_after(WoBlockSet *self, const WoAllocatorBlock *block);
WoAllocatorBlock *wo_block_set_last(WoBlockSet *self);

static inline gboolean wo_allocator_block_precedes(const WoAllocatorBlock *a,
                                                   const WoAllocatorBlock *b)
{
  if (a->key != b->key)
    return a->key < b->key;
  if (a->serial != b->serial)
    return a->serial < b->serial;
  return a->address != b->address ? a->address < b->address : a->priority < b->priority;
}
