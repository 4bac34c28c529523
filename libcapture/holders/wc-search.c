/* One search for holders, from the roots that _holder_search.py lists to the objects that it names.
 */
#include "format/wc-clock.h"
#include "holders/wc-holders.h"
#include "hooks/wc-python-api.h"
#include "hooks/wc-python.h"
#include "wc-private-api.h"

#include <stdlib.h>

/* Naming a holder takes time, so the smaller ones go as one. */
#define MAX_NAMED 200
#define MAX_STEPS 64
#define OWNER_BITS 16

typedef struct {
  WcHeap *heap;
  WcHolders found;
  uint16_t *numbers; /* by holder: its place in the result, or MAX_NAMED */
} Search;

/* Takes the reference. An error stays set, for the caller to raise. */
static void append(void *list, void *item)
{
  if (list != NULL && item != NULL)
    wc_py.list_append(list, item);
  wc_py.release(item);
}

/* Roots */

static long long number_at(void *tuple, ssize_t index)
{
  return wc_py.to_integer(wc_py.tuple_item(tuple, index));
}

/* A running generator would lead to its frame's locals a second time. */
static void ignore_generator(WcHeap *heap, void *frame)
{
  void *generator = wc_py.get_generator != NULL ? wc_py.get_generator(frame) : NULL;
  wc_heap_ignore(heap, generator);
  wc_py.release(generator);
}

/* Fills in `infos` and `n_locals`, which have room for all, and returns the number of roots. */
static size_t add_roots(WcHeap *heap, void *roots, WcRootInfo *infos, int *n_locals)
{
  for (ssize_t i = 0; i < wc_py.list_size(roots); i++) {
    void *root = wc_py.list_item(roots, i);
    WcNode node = wc_heap_add_root(heap, wc_py.tuple_item(root, 0), number_at(root, 1) >= 0);
    if (node == WC_NO_NODE)
      continue;
    n_locals[node] = (int)number_at(root, 1);
    infos[node] = (WcRootInfo){(uint8_t)number_at(root, 2), number_at(root, 3) != 0};
  }
  return heap->nodes.len;
}

static void expand_roots(WcHeap *heap, const WcSearchRequest *request, const int *n_locals,
                         size_t count)
{
  for (ssize_t i = 0; i < wc_py.list_size(request->ignored); i++)
    wc_heap_ignore(heap, wc_py.list_item(request->ignored, i));
  wc_heap_ignore(heap, request->wrappers);
  for (size_t i = 0; i < count; i++) {
    if (heap->nodes.data[i].kind == WC_OBJECT_FRAME)
      ignore_generator(heap, heap->nodes.data[i].object);
  }
  for (size_t i = 0; i < count; i++)
    wc_heap_expand_root(heap, n_locals[i]);
}

/* Scanning */

static bool has_all_blocks(const WcHeap *heap, uint64_t bytes_in_use)
{
  uint64_t bytes = 0;
  for (size_t i = 0; i < heap->blocks.len; i++)
    bytes += heap->blocks.data[i].size;
  return bytes == bytes_in_use && bytes_in_use != 0;
}

/* Returns the number of roots. The rest takes a third of the time, and is often not needed. */
static size_t scan(WcHeap *heap, const WcSearchRequest *request, WcRootInfo *infos, int *n_locals)
{
  size_t count = add_roots(heap, request->roots, infos, n_locals);
  expand_roots(heap, request, n_locals, count);
  wc_heap_scan_named(heap);
  if (!heap->is_partial && !has_all_blocks(heap, request->bytes_in_use))
    wc_heap_scan_rest(heap);
  return count;
}

static bool find_holders(Search *self, const WcSearchRequest *request)
{
  size_t room = (size_t)wc_py.list_size(request->roots) + 1;
  WcRootInfo *infos = calloc(room, sizeof *infos);
  int *n_locals = calloc(room, sizeof *n_locals);
  size_t count = infos != NULL && n_locals != NULL ? scan(self->heap, request, infos, n_locals) : 0;
  bool is_found = count > 0 && wc_holders_find(&self->found, self->heap, infos, count);
  free(infos);
  free(n_locals);
  return is_found;
}

/* Paths */

/* In a running frame, the local's index. Else how many edges before it lead to the same object. */
static long find_slot(const WcHeap *heap, WcNode from, const WcNode *edge)
{
  const WcNode *first = wc_heap_first_edge(heap, from);
  if (heap->nodes.data[from].kind == WC_OBJECT_FRAME)
    return edge - first;
  long count = 0;
  for (; first < edge; first++)
    count += *first == *edge;
  return count;
}

static long find_first_slot(const WcHeap *heap, WcNode from, WcNode to)
{
  if (from == WC_NO_NODE || heap->nodes.data[from].kind != WC_OBJECT_FRAME)
    return 0;
  const WcNode *edge = wc_heap_first_edge(heap, from);
  while (*edge != to)
    edge++;
  return find_slot(heap, from, edge);
}

/* Another thread may still be filling it, which fails if it has a second reference. */
static bool may_be_unfinished(const WcHeapNode *node)
{
  return node->kind == WC_OBJECT_TUPLE && (node->flags & WC_NODE_IS_HELD_OUTSIDE) &&
         !wc_object_has_heap_type(node->object);
}

static void append_step(const WcHeap *heap, void *steps, WcNode node, long slot)
{
  const WcHeapNode *found = &heap->nodes.data[node];
  void *object = found->flags & WC_NODE_IS_NATIVE ? wc_py.none : found->object;
  append(steps, may_be_unfinished(found) ? wc_py.build("(()il)", (int)found->kind, slot)
                                         : wc_py.build("(Oil)", object, (int)found->kind, slot));
}

/* `nodes` is backwards. A long path loses its end. */
static void *build_steps(const WcHeap *heap, WcNodes *nodes)
{
  void *steps = wc_py.build("[]");
  WcNode from = WC_NO_NODE;
  for (size_t i = 0; i < nodes->len && i < MAX_STEPS; i++) {
    WcNode node = nodes->data[nodes->len - 1 - i];
    append_step(heap, steps, node, find_first_slot(heap, from, node));
    from = node;
  }
  wc_array_clear(nodes);
  return steps;
}

/* From after `end`, or from a root, to `node`. */
static void *build_path(const Search *self, WcNode node, WcNode end)
{
  WcNodes nodes = {0};
  while (node != WC_NO_NODE && node != end && wc_array_push(&nodes, node))
    node = self->found.parents[node] - 1;
  return build_steps(self->heap, &nodes);
}

static void *build_holder(const Search *self, const WcFoundHolder *holder)
{
  const WcHeap *heap = self->heap;
  WcNode last = holder->node;
  void *path;
  if (holder->hold == WC_HOLD_GARBAGE) {
    WcNodes cycle = {0};
    wc_holders_list_cycle(&self->found, holder->node, &cycle);
    path = build_steps(heap, &cycle);
  } else {
    path = build_path(self, holder->node, WC_NO_NODE);
  }
  if (holder->hold == WC_HOLD_REFERENCE) {
    last = heap->edges.data[holder->edge];
    append_step(heap, path, last, find_slot(heap, holder->node, heap->edges.data + holder->edge));
  }
  bool has_sample = holder->sample != WC_NO_NODE &&
                    (holder->hold == WC_HOLD_CONTAINER || holder->hold == WC_HOLD_REFERENCE);
  WcNode tensor = has_sample ? self->found.parents[holder->sample] - 1 : WC_NO_NODE;
  return wc_py.build("(iNN)", (int)holder->hold, path, build_path(self, tensor, last));
}

static int compare_largest_first(const void *a, const void *b)
{
  const WcFoundHolder *first = *(const WcFoundHolder *const *)a;
  const WcFoundHolder *second = *(const WcFoundHolder *const *)b;
  if (first->bytes != second->bytes)
    return first->bytes > second->bytes ? -1 : 1;
  return first < second ? -1 : 1;
}

/* Also fills in `numbers`. */
static void *build_holders(Search *self)
{
  size_t count = self->found.holders.len;
  const WcFoundHolder **order = calloc(count + 1, sizeof(void *));
  self->numbers = calloc(count + 1, sizeof *self->numbers);
  void *holders = order != NULL && self->numbers != NULL ? wc_py.build("[]") : NULL;
  for (size_t i = 0; holders != NULL && i < count; i++)
    order[i] = &self->found.holders.data[i];
  if (holders != NULL)
    qsort((void *)order, count, sizeof(void *), compare_largest_first);
  for (size_t i = 0; holders != NULL && i < count; i++) {
    bool is_named = i < MAX_NAMED && order[i]->bytes > 0;
    self->numbers[order[i] - self->found.holders.data] = is_named ? (uint16_t)i : MAX_NAMED;
    if (is_named)
      append(holders, build_holder(self, order[i]));
  }
  free((void *)order);
  return holders;
}

/* Blocks, grouped by their device and owners */

typedef struct {
  uint64_t owners; /* each a WcOwner, but of a number in the result */
  const WcHeapBlock *block;
} Owned;

static uint64_t pack_owners(const Search *self, const WcHeapBlock *block)
{
  const WcOwner *owners = wc_holders_get_owners(&self->found, block->node);
  uint64_t packed = 0;
  for (size_t i = 0; i < WC_MAX_OWNERS && owners[i] != 0; i++) {
    uint64_t number = self->numbers[wc_owner_get_holder(owners[i])];
    packed |= (2 * (number + 1) + owners[i] % 2) << i * OWNER_BITS;
  }
  return packed;
}

static bool is_same_group(const Owned *a, const Owned *b)
{
  return a->owners == b->owners && a->block->device == b->block->device;
}

static int compare_groups(const void *a, const void *b)
{
  const Owned *first = a;
  const Owned *second = b;
  if (first->owners != second->owners)
    return first->owners < second->owners ? -1 : 1;
  if (first->block->device != second->block->device)
    return first->block->device - second->block->device;
  return (first->block->size < second->block->size) - (first->block->size > second->block->size);
}

static void *build_group(const Owned *first, size_t count, uint64_t *addresses)
{
  uint64_t bytes = 0;
  uint64_t n_used = 0;
  for (size_t i = 0; i < count; i++) {
    addresses[i] = first[i].block->address;
    bytes += first[i].block->size;
    n_used += first[i].block->n_used;
  }
  void *packed = wc_py.make_bytes((const char *)addresses, (ssize_t)(count * sizeof *addresses));
  return wc_py.build("(iKKKN)", first->block->device, first->owners, bytes, n_used, packed);
}

static void *build_groups(const Search *self)
{
  size_t count = self->heap->blocks.len;
  Owned *all = calloc(count + 1, sizeof *all);
  uint64_t *addresses = calloc(count + 1, sizeof *addresses);
  void *groups = all != NULL && addresses != NULL ? wc_py.build("[]") : NULL;
  for (size_t i = 0; groups != NULL && i < count; i++)
    all[i] = (Owned){pack_owners(self, &self->heap->blocks.data[i]), &self->heap->blocks.data[i]};
  if (groups != NULL)
    qsort(all, count, sizeof *all, compare_groups);
  for (size_t first = 0, end = 0; groups != NULL && first < count; first = end) {
    while (end < count && is_same_group(&all[first], &all[end]))
      end++;
    append(groups, build_group(&all[first], end - first, addresses));
  }
  free(all);
  free(addresses);
  return groups;
}

static void *build_result(Search *self)
{
  void *holders = build_holders(self);
  /* This makes room to sort the blocks in. */
  wc_array_clear(&self->heap->nodes);
  wc_array_clear(&self->heap->edges);
  void *groups = holders != NULL ? build_groups(self) : NULL;
  if (groups != NULL)
    return wc_py.build("(NNiK)", holders, groups, (int)self->heap->is_partial, wc_monotonic_us());
  wc_py.release(holders);
  return NULL;
}

void whyoom_private_search_holders(const WcSearchRequest *request, void *results)
{
  WcHeapLimits limits = {wc_monotonic_us() + request->max_us, request->max_bytes,
                         request->wants_cpu, request->wants_gpus};
  Search search = {wc_heap_new(&request->layout, request->kinds, request->wrappers,
                               request->reads_graphs, limits)};
  if (search.heap == NULL)
    return;
  if (find_holders(&search, request))
    append(results, build_result(&search));
  wc_holders_clear(&search.found);
  wc_heap_free(search.heap);
  free(search.numbers);
}

int whyoom_private_find_local(const void *frame, int n_locals, const void *object)
{
  for (int i = 0; i < n_locals; i++) {
    if (wc_python_get_local_of_object(frame, i) == object)
      return i;
  }
  return -1;
}

const char *whyoom_private_load_python_api(void)
{
  return wc_python_api_load();
}
