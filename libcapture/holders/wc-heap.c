#include "holders/wc-heap.h"

#include "format/wc-clock.h"
#include "hooks/wc-python-api.h"
#include "hooks/wc-python.h"

#include <stdlib.h>
#include <string.h>

/* Nodes are found by address in tables for each page, since objects that refer to each other mostly
 * lie together. No two that matter are closer than a slot. */
#define PAGE_BITS 13
#define SLOT_BITS 5
#define N_PAGE_SLOTS (1 << (PAGE_BITS - SLOT_BITS))

/* With what wc-holders.c adds to each. */
#define BYTES_PER_NODE 48
#define BYTES_PER_EDGE 8
#define BYTES_PER_BLOCK 56
/* So much of the memory is kept for tensors, which are taken when other objects no longer are. */
#define TENSOR_SHARE 4
#define VISITS_PER_CHECK 16384
/* Added to the address of a node of autograd's graph while it waits. */
#define NATIVE_TAG 2

bool wc_array_grow(void *data, size_t *capacity, size_t item_size)
{
  size_t larger = *capacity > 0 ? 2 * *capacity : 256;
  void *items;
  memcpy(&items, data, sizeof items);
  items = realloc(items, larger * item_size);
  if (items == NULL)
    return false;
  memcpy(data, &items, sizeof items);
  *capacity = larger;
  return true;
}

/* Nodes by address */

static uint32_t *find_page(WcHeap *self, uintptr_t number)
{
  uint32_t *nodes = (uint32_t *)(uintptr_t)wc_map_get(&self->pages, number);
  if (nodes != NULL)
    return nodes;
  nodes = calloc(N_PAGE_SLOTS, sizeof *nodes);
  if (nodes != NULL && wc_map_put(&self->pages, number, (uintptr_t)nodes))
    return nodes;
  free(nodes);
  return NULL;
}

/* It has one more than the node, or 0. NULL when memory runs out. */
static inline uint32_t *find_slot(WcHeap *self, const void *address)
{
  uintptr_t number = (uintptr_t)address >> PAGE_BITS;
  __typeof__(&self->recent[0]) recent = &self->recent[number % WC_N_RECENT_PAGES];
  if (recent->number != number || recent->nodes == NULL) {
    recent->number = number;
    recent->nodes = find_page(self, number);
  }
  size_t index = ((uintptr_t)address >> SLOT_BITS) % N_PAGE_SLOTS;
  return recent->nodes != NULL ? &recent->nodes[index] : NULL;
}

WcNode wc_heap_find(WcHeap *self, const void *object)
{
  const uint32_t *slot = object != NULL ? find_slot(self, object) : NULL;
  WcNode node = slot != NULL ? *slot - 1 : WC_NO_NODE;
  return node != WC_NO_NODE && self->nodes.data[node].object == object ? node : WC_NO_NODE;
}

static WcNode add_node(WcHeap *self, uint32_t *slot, WcHeapNode node)
{
  if (slot == NULL || !wc_array_push(&self->nodes, node)) {
    self->is_partial = true;
    return WC_NO_NODE;
  }
  *slot = (uint32_t)self->nodes.len;
  return *slot - 1;
}

static void add_edge(WcHeap *self, WcNode target)
{
  self->is_partial |= !wc_array_push(&self->edges, target);
}

/* Limits */

static void check_limits(WcHeap *self)
{
  size_t bytes = self->nodes.len * BYTES_PER_NODE + self->edges.len * BYTES_PER_EDGE +
                 self->blocks.len * BYTES_PER_BLOCK +
                 self->pages.count * N_PAGE_SLOTS * sizeof(uint32_t);
  size_t limit = self->limits.max_bytes;
  self->is_full = bytes > limit - limit / TENSOR_SHARE;
  self->is_late = bytes > limit || wc_monotonic_us() > self->limits.deadline_us;
  self->is_partial |= self->is_full || self->is_late;
}

/* Visiting */

static bool belongs_to_torch(WcObjectKind kind)
{
  return kind >= WC_OBJECT_TENSOR && kind <= WC_OBJECT_AUTOGRAD_NODE;
}

/* Gives WC_NO_NODE for an object that no edge leads to. What the collector does not track holds no
 * tensor, since it tracks those. */
static inline WcNode find_target(WcHeap *self, void *object)
{
  WcObjectKind kind = wc_objects_get_kind(&self->objects, object);
  if (kind == WC_OBJECT_LEAF || (!belongs_to_torch(kind) && !wc_object_is_tracked(object, kind)))
    return WC_NO_NODE;
  if (self->is_full && !belongs_to_torch(kind))
    return wc_heap_find(self, object);
  uint32_t *slot = find_slot(self, object);
  WcNode node = slot != NULL ? *slot - 1 : WC_NO_NODE;
  if (node == WC_NO_NODE) {
    uint16_t flags = kind == WC_OBJECT_TYPE && self->n_named == 0 ? WC_NODE_IS_ROOT : 0;
    node = add_node(self, slot, (WcHeapNode){{object}, .flags = flags, kind});
  }
  return node;
}

static WcNode find_native(WcHeap *self, void *node)
{
  uint32_t *slot = find_slot(self, node);
  if (slot != NULL && *slot != 0)
    return *slot - 1;
  return add_node(self, slot,
                  (WcHeapNode){{node}, .flags = WC_NODE_IS_NATIVE, WC_OBJECT_AUTOGRAD_NODE});
}

static WcNode unless_root(const WcHeap *self, WcNode node)
{
  bool is_root = node != WC_NO_NODE && (self->nodes.data[node].flags & WC_NODE_IS_ROOT);
  return is_root ? WC_NO_NODE : node;
}

/* Nearly all the time goes on waiting for objects to come from memory. So each reference waits in a
 * short queue while its object is fetched. An odd entry stands for the beginning of a node. */
static void take_waiting(WcHeap *self)
{
  uintptr_t entry = self->waiting[self->n_taken++ % WC_N_WAITING];
  if (entry % 2 == 1) {
    self->nodes.data[entry / 2].first_edge = (uint32_t)self->edges.len;
    return;
  }
  WcNode target = entry & NATIVE_TAG ? find_native(self, (void *)(entry - NATIVE_TAG))
                                     : unless_root(self, find_target(self, (void *)entry));
  if (target != WC_NO_NODE)
    add_edge(self, target);
}

static void take_all_waiting(WcHeap *self)
{
  while (self->n_taken < self->n_queued)
    take_waiting(self);
}

static inline void queue_entry(WcHeap *self, uintptr_t entry)
{
  if (self->n_queued - self->n_taken == WC_N_WAITING)
    take_waiting(self);
  self->waiting[self->n_queued++ % WC_N_WAITING] = entry;
  if (self->n_queued % VISITS_PER_CHECK == 0)
    check_limits(self);
}

static int visit(void *object, void *data)
{
  WcHeap *self = data;
  __builtin_prefetch((const char *)object - WC_GC_HEAD_SIZE);
  __builtin_prefetch((const char *)object + sizeof(void *));
  queue_entry(self, (uintptr_t)object);
  return self->is_late;
}

static void visit_node(const void *node, void *data)
{
  queue_entry(data, (uintptr_t)node + NATIVE_TAG);
}

static WcNode add_block(WcHeap *self, uint32_t *slot, const WcMemory *memory)
{
  WcHeapBlock block = {memory->address, memory->size, 0, (WcNode)self->nodes.len, memory->device};
  WcHeapNode node = {.block = self->blocks.len, .kind = WC_OBJECT_BLOCK};
  if (!wc_array_push(&self->blocks, block))
    slot = NULL;
  WcNode added = add_node(self, slot, node);
  self->blocks.len = node.block + (added != WC_NO_NODE);
  return added;
}

static void visit_memory(const WcMemory *memory, void *data)
{
  WcHeap *self = data;
  if (!(memory->device < 0 ? self->limits.wants_cpu : self->limits.wants_gpus))
    return;
  take_all_waiting(self);
  uint32_t *slot = find_slot(self, memory->storage);
  WcNode node = slot != NULL && *slot != 0 ? *slot - 1 : add_block(self, slot, memory);
  if (node == WC_NO_NODE || self->nodes.data[node].kind != WC_OBJECT_BLOCK)
    return;
  add_edge(self, node);
  /* The base of a view is often left over as an object that only C++ holds. */
  WcHeapBlock *block = &self->blocks.data[self->nodes.data[node].block];
  uint64_t n_unused = block->size - block->n_used;
  if (node >= self->n_named)
    block->n_used += memory->n_used < n_unused ? memory->n_used : n_unused;
}

static WcHeapNode begin_next(WcHeap *self)
{
  queue_entry(self, 2 * self->n_expanded + 1);
  return self->nodes.data[self->n_expanded++];
}

static void expand_next(WcHeap *self)
{
  WcHeapNode node = begin_next(self);
  if (self->is_late)
    return;
  if (node.flags & WC_NODE_IS_NATIVE)
    wc_objects_visit_node(&self->objects, node.object);
  else if (node.kind < WC_OBJECT_FRAME)
    wc_objects_visit_references(&self->objects, node.object, node.kind);
}

static void expand_all(WcHeap *self)
{
  const size_t lead = 8;
  take_all_waiting(self);
  while (self->n_expanded < self->nodes.len) {
    if (self->n_expanded + 2 * lead < self->nodes.len) {
      const WcHeapNode *near = &self->nodes.data[self->n_expanded + lead];
      wc_object_prefetch(near[lead].object);
      wc_object_prefetch_items(near->object, near->kind);
    }
    expand_next(self);
    if (self->n_expanded == self->nodes.len)
      take_all_waiting(self);
  }
}

/* Roots */

static WcNode add_special(WcHeap *self, void *object, WcObjectKind kind)
{
  if (object == NULL || wc_heap_find(self, object) != WC_NO_NODE)
    return WC_NO_NODE;
  return add_node(self, find_slot(self, object),
                  (WcHeapNode){{object}, .flags = WC_NODE_IS_ROOT, kind});
}

WcNode wc_heap_add_root(WcHeap *self, void *object, bool is_frame)
{
  return add_special(self, object,
                     is_frame ? WC_OBJECT_FRAME : wc_objects_get_kind(&self->objects, object));
}

void wc_heap_ignore(WcHeap *self, void *object)
{
  add_special(self, object, WC_OBJECT_IGNORED);
}

void wc_heap_expand_root(WcHeap *self, int n_locals)
{
  if (self->nodes.data[self->n_expanded].kind != WC_OBJECT_FRAME) {
    expand_next(self);
    return;
  }
  void *frame = begin_next(self).object;
  take_all_waiting(self);
  for (int i = 0; i < n_locals; i++) {
    void *local = (void *)wc_python_get_local_of_object(frame, i);
    add_edge(self, local != NULL ? unless_root(self, find_target(self, local)) : WC_NO_NODE);
  }
}

/* The rest, which is told apart as Python's collector does it */

typedef struct {
  WcHeap *heap;
  int64_t *counts; /* of the references that the rest does not account for */
  WcNodes alive;
} Rest;

static WcNode find_in_rest(Rest *self, const void *object)
{
  WcHeap *heap = self->heap;
  if (wc_objects_get_kind(&heap->objects, (void *)object) == WC_OBJECT_LEAF)
    return WC_NO_NODE;
  WcNode node = wc_heap_find(heap, object);
  return node >= heap->n_named ? node : WC_NO_NODE;
}

static int discount(void *object, void *data)
{
  Rest *self = data;
  WcNode node = find_in_rest(self, object);
  if (node != WC_NO_NODE)
    self->counts[node - self->heap->n_named]--;
  return 0;
}

static int mark_alive(void *object, void *data)
{
  Rest *self = data;
  WcNode node = find_in_rest(self, object);
  uint16_t *flags = node != WC_NO_NODE ? &self->heap->nodes.data[node].flags : NULL;
  if (flags != NULL && (*flags & WC_NODE_IS_GARBAGE)) {
    *flags &= (uint16_t)~WC_NODE_IS_GARBAGE;
    self->heap->is_partial |= !wc_array_push(&self->alive, node);
  }
  return 0;
}

static void find_garbage(Rest *self)
{
  WcHeap *heap = self->heap;
  WcHeapNode *nodes = heap->nodes.data;
  for (size_t i = heap->n_named; i < heap->nodes.len; i++) {
    self->counts[i - heap->n_named] += wc_object_count_references(nodes[i].object);
    nodes[i].flags |= WC_NODE_IS_GARBAGE;
    wc_object_traverse(nodes[i].object, discount, self);
  }
  for (size_t i = heap->n_named; i < heap->nodes.len; i++) {
    if (self->counts[i - heap->n_named] <= 0)
      continue;
    nodes[i].flags |= belongs_to_torch(nodes[i].kind) ? 0 : WC_NODE_IS_HELD_OUTSIDE;
    mark_alive(nodes[i].object, self);
  }
  for (size_t i = 0; i < self->alive.len; i++)
    wc_object_traverse(nodes[self->alive.data[i]].object, mark_alive, self);
}

static void add_rest(WcHeap *self, void *objects)
{
  for (ssize_t i = 0, count = wc_py.list_size(objects); i < count && !self->is_partial; i++) {
    void *object = wc_py.list_item(objects, i);
    if (wc_heap_find(self, object) == WC_NO_NODE)
      find_target(self, object);
    if (i % VISITS_PER_CHECK == 0)
      check_limits(self);
  }
}

void wc_heap_scan(WcHeap *self, void *objects)
{
  expand_all(self);
  self->n_named = self->nodes.len;
  self->is_partial |= objects == NULL;
  if (!self->is_partial)
    add_rest(self, objects);
  wc_py.release(objects);
  Rest rest = {self, calloc(self->nodes.len - self->n_named + 1, sizeof(int64_t))};
  if (rest.counts != NULL && !self->is_partial)
    find_garbage(&rest);
  else
    self->is_partial = self->is_late = true;
  free(rest.counts);
  free(rest.alive.data);
  expand_all(self);
}

WcHeap *wc_heap_new(const WcTorchLayout *layout, void *kinds, void *wrappers, bool reads_graphs,
                    WcHeapLimits limits)
{
  WcHeap *self = calloc(1, sizeof *self);
  if (self == NULL)
    return NULL;
  self->objects =
      (WcObjects){layout, kinds, wrappers, reads_graphs, visit, visit_node, visit_memory, self};
  self->limits = limits;
  return self;
}

void wc_heap_free(WcHeap *self)
{
  wc_objects_clear(&self->objects);
  for (size_t i = 0; i < self->pages.n_slots; i++)
    free((void *)(uintptr_t)self->pages.slots[i].value);
  wc_map_clear(&self->pages);
  free(self->nodes.data);
  free(self->edges.data);
  free(self->blocks.data);
  free(self);
}
