/* The graph of the job's Python objects, down to the blocks of memory that tensors have.
 *
 * It holds no references, so it is valid only until the next bytecode runs. */
#pragma once

#include "holders/wc-objects.h"

#include <string.h>

typedef uint32_t WcNode;
#define WC_NO_NODE UINT32_MAX

enum {
  /* A running frame, a module's globals or a class. Each has a name of its own, so the edges that
   * lead to it are left out. That parts what would be one large cycle. */
  WC_NODE_IS_ROOT = 1 << 0,
  /* These two are for what no root leads to. */
  WC_NODE_IS_HELD_OUTSIDE = 1 << 1, /* by C code or a running expression */
  WC_NODE_IS_GARBAGE = 1 << 2,      /* gc.collect() would free it */
  WC_NODE_IS_NATIVE = 1 << 3,       /* a node of autograd's graph, and no Python object */
  WC_NODE_FIRST_FREE_FLAG = 1 << 4,
};

typedef struct {
  union {
    void *object;
    size_t block;
  };
  uint32_t first_edge;
  uint16_t flags;
  uint8_t kind; /* a WcObjectKind */
} WcHeapNode;

typedef struct {
  uint64_t address;
  uint64_t size;
  uint64_t n_used; /* by the tensors that it was found through */
  WcNode node;
  int device;
} WcHeapBlock;

#define WC_ARRAY(Type)                                                                             \
  struct {                                                                                         \
    Type *data;                                                                                    \
    size_t len;                                                                                    \
    size_t capacity;                                                                               \
  }

/* False when memory runs out. */
#define wc_array_push(array, ...)                                                                  \
  (((array)->len < (array)->capacity ||                                                            \
    wc_array_grow(&(array)->data, &(array)->capacity, sizeof *(array)->data)) &&                   \
   ((array)->data[(array)->len++] = __VA_ARGS__, true))

#define wc_array_clear(array)                                                                      \
  (wc_table_free((void *)(array)->data, (array)->capacity * sizeof *(array)->data),                \
   memset((array), 0, sizeof *(array)))

/* It is zeroed. NULL when memory runs out. */
void *wc_table_new(size_t size);
void wc_table_free(void *data, size_t size);
bool wc_array_grow(void *data, size_t *capacity, size_t item_size);

typedef WC_ARRAY(WcNode) WcNodes;

typedef struct {
  uint64_t deadline_us; /* on the monotonic clock */
  size_t max_bytes;
  bool wants_cpu;
  bool wants_gpus;
} WcHeapLimits;

#define WC_N_RECENT_PAGES 16384
#define WC_N_WAITING 32

typedef struct {
  WcObjects objects;
  WcHeapLimits limits;
  WC_ARRAY(WcHeapNode) nodes;
  WcNodes edges; /* a frame has one for each local, which may be WC_NO_NODE */
  WC_ARRAY(WcHeapBlock) blocks;
  size_t n_named;  /* the roots lead to the first so many nodes */
  bool is_partial; /* a limit was reached */

  size_t n_expanded;
  size_t n_listed;
  bool is_full;
  bool is_late;
  uintptr_t waiting[WC_N_WAITING];
  size_t n_queued;
  size_t n_taken;
  WcMap pages;
  WC_ARRAY(uint32_t *) batches; /* which the pages are cut from */
  struct {
    uintptr_t number;
    uint32_t *nodes;
  } recent[WC_N_RECENT_PAGES];
} WcHeap;

/* See WcObjects for the first four. Returns NULL when memory runs out. */
WcHeap *wc_heap_new(const WcTorchLayout *layout, void *kinds, void *wrappers, bool reads_graphs,
                    WcHeapLimits limits);
void wc_heap_free(WcHeap *self);

/* Call these in this order. The roots get the first nodes, in order; one that repeats gets none. */
WcNode wc_heap_add_root(WcHeap *self, void *object, bool is_frame);
void wc_heap_ignore(WcHeap *self, void *object);
/* For each root in turn. */
void wc_heap_expand_root(WcHeap *self, int n_locals);
/* What the roots lead to. */
void wc_heap_scan_named(WcHeap *self);
/* Garbage, and what C code holds. This may be left out. */
void wc_heap_scan_rest(WcHeap *self);

WcNode wc_heap_find(WcHeap *self, const void *object);
/* Saves memory. Nothing is found after it. */
void wc_heap_forget_addresses(WcHeap *self);

static inline const WcNode *wc_heap_first_edge(const WcHeap *self, WcNode node)
{
  return self->edges.data + self->nodes.data[node].first_edge;
}

static inline const WcNode *wc_heap_end_of_edges(const WcHeap *self, WcNode node)
{
  bool is_last = node + 1 == self->nodes.len;
  return self->edges.data + (is_last ? self->edges.len : self->nodes.data[node + 1].first_edge);
}

#define WC_FOR_EACH_EDGE(edge, heap, node)                                                         \
  for (const WcNode *edge = wc_heap_first_edge(heap, node),                                        \
                    *edge##_end = wc_heap_end_of_edges(heap, node);                                \
       (edge) < edge##_end; (edge)++)
