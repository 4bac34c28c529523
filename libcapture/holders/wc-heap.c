#include "holders/wc-heap.h"

#include "format/wc-clock.h"
#include "hooks/wc-python.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Nodes are found by address in tables for each page, since objects that refer to each other mostly
 * lie together. No two that matter are closer than a slot. */
#define PAGE_BITS 13
#define SLOT_BITS 5
#define N_PAGE_SLOTS (1 << (PAGE_BITS - SLOT_BITS))
/* A slot has one more than the node, or 0. This bit saves fetching the node for each edge. */
#define SLOT_IS_ROOT (1U << 31)
#define N_BATCH_PAGES 1024
#define BATCH_SIZE (sizeof(uint32_t) * N_PAGE_SLOTS * N_BATCH_PAGES)
#define FIRST_CAPACITY 1024

/* With what wc-holders.c adds to each. */
#define BYTES_PER_NODE 32
#define BYTES_PER_EDGE 8
#define BYTES_PER_BLOCK 40
/* So much of the memory is kept for tensors, which are taken when other objects no longer are. */
#define TENSOR_SHARE 4
#define VISITS_PER_CHECK 16384
/* Added to the address of a node of autograd's graph while it waits. */
#define NATIVE_TAG 2

/* Large memory is mapped, since malloc() would copy it to grow it, and keep it once it is freed. */

void *wc_table_new(size_t size)
{
  void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return data != MAP_FAILED ? data : NULL;
}

void wc_table_free(void *data, size_t size)
{
  if (data != NULL)
    munmap(data, size);
}

bool wc_array_grow(void *data, size_t *capacity, size_t item_size)
{
  size_t larger = *capacity > 0 ? 2 * *capacity : FIRST_CAPACITY;
  void *items;
  memcpy(&items, data, sizeof items);
  items = items != NULL ? mremap(items, *capacity * item_size, larger * item_size, MREMAP_MAYMOVE)
                        : wc_table_new(larger * item_size);
  if (items == NULL || items == MAP_FAILED)
    return false;
  memcpy(data, &items, sizeof items);
  *capacity = larger;
  return true;
}

/* Nodes by address */

static uint32_t *add_page(WcHeap *self, uintptr_t number)
{
  size_t index = self->pages.count % N_BATCH_PAGES;
  if (self->pages.count == self->batches.len * N_BATCH_PAGES) {
    uint32_t *batch = wc_table_new(BATCH_SIZE);
    if (batch == NULL || !wc_array_push(&self->batches, batch)) {
      wc_table_free(batch, BATCH_SIZE);
      return NULL;
    }
  }
  uint32_t *nodes = self->batches.data[self->batches.len - 1] + index * N_PAGE_SLOTS;
  return wc_map_put(&self->pages, number, (uintptr_t)nodes) ? nodes : NULL;
}

/* NULL if no node lies near the address. */
static inline uint32_t *look_up_slot(WcHeap *self, const void *address)
{
  uintptr_t number = (uintptr_t)address >> PAGE_BITS;
  __typeof__(&self->recent[0]) recent = &self->recent[number % WC_N_RECENT_PAGES];
  if (recent->number != number || recent->nodes == NULL) {
    recent->number = number;
    recent->nodes = (uint32_t *)(uintptr_t)wc_map_get(&self->pages, number);
  }
  size_t index = ((uintptr_t)address >> SLOT_BITS) % N_PAGE_SLOTS;
  return recent->nodes != NULL ? &recent->nodes[index] : NULL;
}

/* NULL when memory runs out. */
static inline uint32_t *find_slot(WcHeap *self, const void *address)
{
  uint32_t *slot = look_up_slot(self, address);
  if (slot != NULL || add_page(self, (uintptr_t)address >> PAGE_BITS) == NULL)
    return slot;
  return look_up_slot(self, address);
}

static WcNode node_in(const uint32_t *slot)
{
  return slot != NULL ? (*slot & ~SLOT_IS_ROOT) - 1 : WC_NO_NODE;
}

WcNode wc_heap_find(WcHeap *self, const void *object)
{
  WcNode node = object != NULL ? node_in(look_up_slot(self, object)) : WC_NO_NODE;
  return node != WC_NO_NODE && self->nodes.data[node].object == object ? node : WC_NO_NODE;
}

void wc_heap_forget_addresses(WcHeap *self)
{
  for (size_t i = 0; i < self->batches.len; i++)
    wc_table_free(self->batches.data[i], BATCH_SIZE);
  wc_array_clear(&self->batches);
  wc_map_clear(&self->pages);
  memset(self->recent, 0, sizeof self->recent);
}

static WcNode add_node(WcHeap *self, uint32_t *slot, WcHeapNode node)
{
  if (slot == NULL || !wc_array_push(&self->nodes, node)) {
    self->is_partial = true;
    return WC_NO_NODE;
  }
  *slot = (uint32_t)self->nodes.len | (node.flags & WC_NODE_IS_ROOT ? SLOT_IS_ROOT : 0);
  return node_in(slot);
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

/* Gives WC_NO_NODE for an object that no edge leads to, such as a root. What the collector does not
 * track holds no tensor, since it tracks those. */
static inline WcNode find_target(WcHeap *self, void *object)
{
  WcObjectKind kind = wc_objects_get_kind(&self->objects, object);
  if (kind == WC_OBJECT_LEAF || (!belongs_to_torch(kind) && !wc_object_is_tracked(object, kind)))
    return WC_NO_NODE;
  bool may_add = !self->is_full || belongs_to_torch(kind);
  uint32_t *slot = may_add ? find_slot(self, object) : look_up_slot(self, object);
  if (may_add && node_in(slot) == WC_NO_NODE) {
    uint16_t flags = kind == WC_OBJECT_TYPE && self->n_named == 0 ? WC_NODE_IS_ROOT : 0;
    add_node(self, slot, (WcHeapNode){{object}, .flags = flags, kind});
  }
  return slot != NULL && !(*slot & SLOT_IS_ROOT) ? node_in(slot) : WC_NO_NODE;
}

static WcNode find_native(WcHeap *self, void *node)
{
  uint32_t *slot = find_slot(self, node);
  if (node_in(slot) != WC_NO_NODE)
    return node_in(slot);
  return add_node(self, slot,
                  (WcHeapNode){{node}, .flags = WC_NODE_IS_NATIVE, WC_OBJECT_AUTOGRAD_NODE});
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
                                     : find_target(self, (void *)entry);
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
  uint32_t unlisted = 0;
  uint32_t *slot = memory->is_unshared ? &unlisted : find_slot(self, memory->storage);
  WcNode node = node_in(slot) != WC_NO_NODE ? node_in(slot) : add_block(self, slot, memory);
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
    add_edge(self, local != NULL ? find_target(self, local) : WC_NO_NODE);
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
  WcNode node = node_in(look_up_slot(heap, object));
  bool is_in_rest = node >= heap->n_named && node != WC_NO_NODE;
  return is_in_rest && heap->nodes.data[node].object == object ? node : WC_NO_NODE;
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

static int add_to_rest(void *object, void *data)
{
  WcHeap *self = data;
  if (node_in(look_up_slot(self, object)) == WC_NO_NODE)
    find_target(self, object);
  if (++self->n_listed % VISITS_PER_CHECK == 0)
    check_limits(self);
  return self->is_partial;
}

void wc_heap_scan_named(WcHeap *self)
{
  expand_all(self);
  self->n_named = self->nodes.len;
}

void wc_heap_scan_rest(WcHeap *self)
{
  self->is_partial |= !wc_objects_visit_tracked(add_to_rest, self);
  Rest rest = {self, calloc(self->nodes.len - self->n_named + 1, sizeof(int64_t))};
  if (rest.counts != NULL && !self->is_partial)
    find_garbage(&rest);
  else
    self->is_partial = self->is_late = true;
  free(rest.counts);
  wc_array_clear(&rest.alive);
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
  wc_heap_forget_addresses(self);
  wc_array_clear(&self->nodes);
  wc_array_clear(&self->edges);
  wc_array_clear(&self->blocks);
  free(self);
}
