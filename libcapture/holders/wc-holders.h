/* Finds who holds each block of a heap.
 *
 * From the roots, it follows plain structure, such as attributes, to what a user can act on: a
 * container to clear, or a reference to a tensor or an exception to drop. Those are the holders,
 * and together they part the roots from the blocks. So a block that only one of them leads to is
 * freed with it. */
#pragma once

#include "holders/wc-heap.h"

#define WC_MAX_OWNERS 4

/* In the order in which they are put down as a block's owners. _holder_search.py has these too. */
typedef enum {
  WC_HOLD_MODEL, /* its parameters, buffers and gradients */
  WC_HOLD_OPTIMIZER,
  WC_HOLD_CONTAINER,
  WC_HOLD_REFERENCE,
  WC_HOLD_STEP, /* all the locals of the frames inside a model's call */
  WC_HOLD_GARBAGE,
  WC_N_HOLDS,
} WcHold;

typedef struct {
  WcHold hold;
  WcNode node;    /* the model or the container; what has the reference; an object in the cycle */
  uint32_t edge;  /* of a reference */
  WcNode sample;  /* the largest block that it is the first owner of, or WC_NO_NODE */
  uint64_t bytes; /* all that it leads to */
} WcFoundHolder;

/* 0, or twice one more than a holder's index, plus 1 if it is through an autograd graph. */
typedef uint32_t WcOwner;

static inline uint32_t wc_owner_get_holder(WcOwner owner)
{
  return owner / 2 - 1;
}

/* Most nodes have the same owners as many others. */
typedef struct {
  WcOwner owners[WC_MAX_OWNERS];
  uint32_t extended[2]; /* the set last made of this and one more owner, by its lowest bit */
} WcOwnerSet;

typedef struct {
  uint8_t rank; /* paths from the roots of a lower rank are preferred, however long */
  bool is_in_step;
} WcRootInfo;

typedef struct {
  WcHeap *heap;
  WC_ARRAY(WcFoundHolder) holders;
  /* By node. A parent is one more than the node that the preferred path comes from, or 0. */
  uint32_t *parents;
  uint32_t *owners; /* each is an index in `sets`, whose first is empty */
  size_t n_nodes;
  WC_ARRAY(WcOwnerSet) sets;
} WcHolders;

static inline const WcOwner *wc_holders_get_owners(const WcHolders *self, WcNode node)
{
  return self->sets.data[self->owners[node]].owners;
}

/* `roots` has one for each of the heap's first nodes. Returns false when memory runs out. */
bool wc_holders_find(WcHolders *self, WcHeap *heap, const WcRootInfo *roots, size_t n_roots);
void wc_holders_clear(WcHolders *self);

/* Appends a shortest cycle through that piece of garbage, backwards and ending with it. */
void wc_holders_list_cycle(const WcHolders *self, WcNode start, WcNodes *cycle);
