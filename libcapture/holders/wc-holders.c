#include "holders/wc-holders.h"

#include "hooks/wc-python-api.h"

/* A dict with text for keys is a record, whose items have names, unless more are alike. */
#define MAX_ALIKE_FIELDS 16
/* So many objects of one class, each referring to the next, are a linked list. */
#define MIN_LINKS 3
#define N_RANKS 3

enum {
  LEADS_TO_BLOCK = WC_NODE_FIRST_FREE_FLAG,
  IS_STRUCTURE = WC_NODE_FIRST_FREE_FLAG << 1, /* it stays, whichever holder lets go */
  IS_IN_STEP = WC_NODE_FIRST_FREE_FLAG << 2,
  IS_SUBMODULE = WC_NODE_FIRST_FREE_FLAG << 3,
  IS_MODULE_TABLE = WC_NODE_FIRST_FREE_FLAG << 4, /* a module's __dict__ or _modules */
  IS_TENSOR_TABLE = WC_NODE_FIRST_FREE_FLAG << 5, /* its _parameters or _buffers */
  IS_ORDERED = WC_NODE_FIRST_FREE_FLAG << 6,
};

typedef struct {
  uint32_t holder;
  WcNode from;
  WcNode to; /* or WC_NO_NODE for all that `from` refers to */
} Start;

typedef struct {
  WcHolders *result;
  WcHeap *heap;
  WcHeapNode *nodes;
  WcNodes queue;
  WC_ARRAY(Start) starts;
  WC_ARRAY(Start) put_off; /* other references to submodules */
  WcMap merged;            /* a key -> one more than its holder */
  uint32_t first_holder;   /* those before it keep their blocks to themselves */
  bool has_failed;
} Finder;

#define push(finder, array, ...) ((finder)->has_failed |= !wc_array_push(array, __VA_ARGS__))

static bool has_flag(const Finder *self, WcNode node, unsigned flag)
{
  return node != WC_NO_NODE && (self->nodes[node].flags & flag) != 0;
}

static void set_flag(Finder *self, WcNode node, unsigned flag)
{
  if (node != WC_NO_NODE)
    self->nodes[node].flags |= (uint16_t)flag;
}

static const void *type_of(const Finder *self, WcNode node)
{
  return self->nodes[node].kind != WC_OBJECT_BLOCK ? wc_object_get_type(self->nodes[node].object)
                                                   : NULL;
}

/* It has room for one more. */
static uint32_t *new_numbers(size_t count)
{
  return wc_table_new((count + 1) * sizeof(uint32_t));
}

static void free_numbers(uint32_t *numbers, size_t count)
{
  wc_table_free(numbers, (count + 1) * sizeof *numbers);
}

/* Which nodes matter */

/* `ends` is by node, and gets where its sources end. */
static void list_sources(const WcHeap *heap, uint32_t *ends, WcNode *sources)
{
  for (size_t i = 0; i < heap->edges.len; i++) {
    if (heap->edges.data[i] != WC_NO_NODE)
      ends[heap->edges.data[i] + 1]++;
  }
  for (size_t i = 1; i <= heap->nodes.len; i++)
    ends[i] += ends[i - 1];
  for (WcNode node = 0; node < heap->nodes.len; node++) {
    WC_FOR_EACH_EDGE (edge, heap, node) {
      if (*edge != WC_NO_NODE)
        sources[ends[*edge]++] = node;
    }
  }
}

static void mark_sources(Finder *self, WcNode block, const uint32_t *ends, const WcNode *sources)
{
  set_flag(self, block, LEADS_TO_BLOCK);
  push(self, &self->queue, block);
  while (self->queue.len > 0 && !self->has_failed) {
    WcNode node = self->queue.data[--self->queue.len];
    for (uint32_t i = node > 0 ? ends[node - 1] : 0; i < ends[node]; i++) {
      if (!has_flag(self, sources[i], LEADS_TO_BLOCK))
        push(self, &self->queue, sources[i]);
      set_flag(self, sources[i], LEADS_TO_BLOCK);
    }
  }
}

static void mark_what_leads_to_blocks(Finder *self)
{
  const WcHeap *heap = self->heap;
  uint32_t *ends = new_numbers(heap->nodes.len);
  WcNode *sources = new_numbers(heap->edges.len);
  if (ends != NULL && sources != NULL) {
    list_sources(heap, ends, sources);
    for (size_t i = 0; i < heap->blocks.len; i++)
      mark_sources(self, heap->blocks.data[i].node, ends, sources);
  } else {
    self->has_failed = true;
  }
  free_numbers(ends, heap->nodes.len);
  free_numbers(sources, heap->edges.len);
}

static void mark_module(Finder *self, void *module)
{
  void *fields = wc_object_get_fields(module);
  if (fields == NULL)
    return;
  WcHeap *heap = self->heap;
  WcNode children = wc_heap_find(heap, wc_py.dict_item(fields, "_modules"));
  set_flag(self, wc_heap_find(heap, fields), IS_MODULE_TABLE);
  set_flag(self, children, IS_MODULE_TABLE);
  set_flag(self, wc_heap_find(heap, wc_py.dict_item(fields, "_parameters")), IS_TENSOR_TABLE);
  set_flag(self, wc_heap_find(heap, wc_py.dict_item(fields, "_buffers")), IS_TENSOR_TABLE);
  if (children == WC_NO_NODE)
    return;
  WC_FOR_EACH_EDGE (edge, heap, children)
    set_flag(self, *edge, self->nodes[*edge].kind == WC_OBJECT_MODULE ? IS_SUBMODULE : 0);
}

/* What an object is to its user */

typedef struct {
  size_t n_alike; /* of the type that most have, if there is one */
  bool has_tensor;
  bool has_cell;
} Items;

static Items count_items(const Finder *self, WcNode node)
{
  Items items = {0};
  const void *type = NULL;
  size_t lead = 0;
  WC_FOR_EACH_EDGE (edge, self->heap, node) {
    if (!has_flag(self, *edge, LEADS_TO_BLOCK))
      continue;
    WcObjectKind kind = self->nodes[*edge].kind;
    items.has_tensor |= kind >= WC_OBJECT_TENSOR;
    items.has_cell |= kind == WC_OBJECT_CELL;
    type = lead == 0 ? type_of(self, *edge) : type;
    lead = type == type_of(self, *edge) ? lead + 1 : lead - 1;
  }
  WC_FOR_EACH_EDGE (edge, self->heap, node)
    items.n_alike += has_flag(self, *edge, LEADS_TO_BLOCK) && type_of(self, *edge) == type;
  return items;
}

static bool has_text_keys(void *dict)
{
  ssize_t position = 0;
  void *key = NULL;
  return wc_py.dict_next(dict, &position, &key, NULL) && wc_object_is_text(key);
}

static bool is_container(const Finder *self, WcNode node)
{
  WcObjectKind kind = self->nodes[node].kind;
  if ((kind != WC_OBJECT_SEQUENCE && kind != WC_OBJECT_DICT) ||
      has_flag(self, node, WC_NODE_IS_ROOT | IS_MODULE_TABLE | IS_TENSOR_TABLE))
    return false;
  Items items = count_items(self, node);
  if (kind == WC_OBJECT_SEQUENCE)
    return items.has_tensor || items.n_alike > 1;
  return items.n_alike > (has_text_keys(self->nodes[node].object) ? MAX_ALIKE_FIELDS : 1);
}

static WcNode find_of_type(const Finder *self, WcNode node, const void *type, const WcNode *but,
                           size_t n_but)
{
  WC_FOR_EACH_EDGE (edge, self->heap, node) {
    bool is_found = has_flag(self, *edge, LEADS_TO_BLOCK) && type_of(self, *edge) == type;
    for (size_t i = 0; is_found && i < n_but; i++)
      is_found = *edge != but[i];
    if (is_found)
      return *edge;
  }
  return WC_NO_NODE;
}

/* An attribute lies in the object itself or in its __dict__. */
static WcNode find_next_link(const Finder *self, const WcNode *links, size_t count)
{
  const void *type = type_of(self, links[0]);
  WcNode next = find_of_type(self, links[count - 1], type, links, count);
  WC_FOR_EACH_EDGE (edge, self->heap, links[count - 1]) {
    if (next == WC_NO_NODE && has_flag(self, *edge, LEADS_TO_BLOCK) &&
        self->nodes[*edge].kind == WC_OBJECT_DICT)
      next = find_of_type(self, *edge, type, links, count);
  }
  return next;
}

static bool begins_linked_list(const Finder *self, WcNode node)
{
  WcNode links[MIN_LINKS] = {node};
  for (size_t count = 1; count < MIN_LINKS; count++) {
    links[count] = find_next_link(self, links, count);
    if (links[count] == WC_NO_NODE)
      return false;
  }
  return true;
}

/* Whether the reference to it is what a user would drop, as against something inside it. */
static bool is_dropped_whole(const Finder *self, WcNode node)
{
  WcObjectKind kind = self->nodes[node].kind;
  if (kind == WC_OBJECT_TUPLE) {
    Items items = count_items(self, node);
    return !items.has_cell && (items.has_tensor || items.n_alike > 1);
  }
  if (kind == WC_OBJECT_OTHER)
    return wc_object_has_heap_type(self->nodes[node].object) && begins_linked_list(self, node);
  return kind >= WC_OBJECT_TENSOR || kind == WC_OBJECT_RECORD || kind == WC_OBJECT_EXCEPTION;
}

static bool is_plain_weight(const Finder *self, WcNode table, WcNode tensor)
{
  bool is_plain = has_flag(self, table, IS_TENSOR_TABLE);
  WC_FOR_EACH_EDGE (edge, self->heap, tensor)
    is_plain = is_plain && self->nodes[*edge].kind != WC_OBJECT_AUTOGRAD_NODE;
  return is_plain;
}

/* From the roots to the holders */

static uint32_t add_holder(Finder *self, WcHold hold, WcNode node, uint32_t edge)
{
  push(self, &self->result->holders, (WcFoundHolder){hold, node, edge, WC_NO_NODE});
  return (uint32_t)self->result->holders.len - 1;
}

static uint32_t find_merged(Finder *self, WcHold hold, uint64_t key, WcNode node)
{
  key = wc_hash_word(hold, key << 3);
  uint32_t holder = (uint32_t)wc_map_get(&self->merged, key) - 1;
  if (holder == UINT32_MAX) {
    holder = add_holder(self, hold, node, 0);
    self->has_failed |= !wc_map_put(&self->merged, key, (uint64_t)holder + 1);
  }
  return holder;
}

static WcNode find_model(const Finder *self, WcNode table)
{
  WcNode model = table;
  for (WcNode node = self->result->parents[table] - 1; node != WC_NO_NODE;
       node = self->result->parents[node] - 1) {
    if (self->nodes[node].kind == WC_OBJECT_MODULE)
      model = node;
    else if (!has_flag(self, node, IS_MODULE_TABLE))
      break;
  }
  return model;
}

static void add_reference(Finder *self, WcNode from, const WcNode *edge)
{
  uint32_t holder;
  if (is_plain_weight(self, from, *edge)) {
    WcNode model = find_model(self, from);
    holder = find_merged(self, WC_HOLD_MODEL, model, model);
  } else if (has_flag(self, from, IS_IN_STEP) && self->nodes[*edge].kind != WC_OBJECT_EXCEPTION) {
    holder = find_merged(self, WC_HOLD_STEP, 0, from);
  } else {
    holder = add_holder(self, WC_HOLD_REFERENCE, from, (uint32_t)(edge - self->heap->edges.data));
  }
  push(self, &self->starts, (Start){holder, from, *edge});
}

static void add_structure(Finder *self, WcNode from, WcNode node)
{
  WcObjectKind kind = self->nodes[node].kind;
  bool passes_arguments = kind == WC_OBJECT_TUPLE || kind == WC_OBJECT_CELL ||
                          (kind == WC_OBJECT_DICT && !has_flag(self, node, IS_MODULE_TABLE));
  set_flag(self, node, IS_STRUCTURE);
  set_flag(self, node, passes_arguments && has_flag(self, from, IS_IN_STEP) ? IS_IN_STEP : 0);
  self->result->parents[node] = from + 1;
  if (kind == WC_OBJECT_OPTIMIZER || is_container(self, node)) {
    WcHold hold = kind == WC_OBJECT_OPTIMIZER ? WC_HOLD_OPTIMIZER : WC_HOLD_CONTAINER;
    uint32_t holder = add_holder(self, hold, node, 0);
    push(self, &self->starts, (Start){holder, node, WC_NO_NODE});
  } else {
    push(self, &self->queue, node);
  }
}

/* A layer goes by its path in the model, though a loop's variable may be a shorter one. */
static void follow_edge(Finder *self, WcNode from, const WcNode *edge)
{
  if (!has_flag(self, *edge, LEADS_TO_BLOCK) || has_flag(self, *edge, IS_STRUCTURE) ||
      self->result->owners[*edge] != 0)
    return;
  if (has_flag(self, *edge, IS_SUBMODULE) && !has_flag(self, from, IS_MODULE_TABLE))
    push(self, &self->put_off, (Start){0, from, *edge});
  else if (is_dropped_whole(self, *edge))
    add_reference(self, from, edge);
  else
    add_structure(self, from, *edge);
}

static void follow_queue(Finder *self)
{
  for (size_t i = 0; i < self->queue.len && !self->has_failed; i++) {
    WcNode node = self->queue.data[i];
    WC_FOR_EACH_EDGE (edge, self->heap, node)
      follow_edge(self, node, edge);
  }
  self->queue.len = 0;
}

static void follow_put_off(Finder *self)
{
  for (size_t i = 0; i < self->put_off.len && !self->has_failed; i++) {
    Start start = self->put_off.data[i];
    if (!has_flag(self, start.to, IS_STRUCTURE))
      add_structure(self, start.from, start.to);
    follow_queue(self);
  }
  self->put_off.len = 0;
}

static void add_root(Finder *self, WcNode node)
{
  if (has_flag(self, node, LEADS_TO_BLOCK))
    add_structure(self, WC_NO_NODE, node);
}

static void follow_roots(Finder *self, const WcRootInfo *roots, size_t n_roots)
{
  for (uint8_t rank = 0; rank < N_RANKS; rank++) {
    for (WcNode node = 0; node < n_roots; node++) {
      set_flag(self, node, roots[node].is_in_step ? IS_IN_STEP : 0);
      if (roots[node].rank == rank)
        add_root(self, node);
    }
    follow_queue(self);
  }
  for (WcNode node = (WcNode)n_roots; node < self->heap->n_named; node++) {
    if (has_flag(self, node, WC_NODE_IS_ROOT))
      add_root(self, node);
  }
  follow_queue(self);
  follow_put_off(self);
}

static void follow_what_is_held_outside(Finder *self)
{
  for (WcNode node = (WcNode)self->heap->n_named; node < self->heap->nodes.len; node++) {
    if (has_flag(self, node, WC_NODE_IS_HELD_OUTSIDE) && self->result->owners[node] == 0)
      add_root(self, node);
  }
  follow_queue(self);
  follow_put_off(self);
}

/* From the holders to the blocks */

static void count_block(Finder *self, WcFoundHolder *holder, WcNode node, bool is_first)
{
  const WcHeapBlock *blocks = self->heap->blocks.data;
  uint64_t size = blocks[self->nodes[node].block].size;
  holder->bytes += size;
  if (is_first &&
      (holder->sample == WC_NO_NODE || size > blocks[self->nodes[holder->sample].block].size))
    holder->sample = node;
}

/* Puts it after the `count` that the node has. */
static bool add_owner(Finder *self, WcNode node, size_t count, WcOwner owner)
{
  WcHolders *result = self->result;
  uint32_t old = result->owners[node];
  WcOwnerSet set = result->sets.data[old];
  if (result->sets.data[set.extended[owner % 2]].owners[count] != owner) {
    set.owners[count] = owner;
    set.extended[0] = set.extended[1] = 0;
    push(self, &result->sets, set);
    if (self->has_failed)
      return false;
    result->sets.data[old].extended[owner % 2] = (uint32_t)result->sets.len - 1;
  }
  result->owners[node] = result->sets.data[old].extended[owner % 2];
  return true;
}

/* All behind a node that has no room for another owner is known to be shared already. */
static void own(Finder *self, WcOwner owner, WcNode from, WcNode node)
{
  if (!has_flag(self, node, LEADS_TO_BLOCK) || has_flag(self, node, IS_STRUCTURE))
    return;
  const WcOwner *owners = wc_holders_get_owners(self->result, node);
  size_t count = 0;
  while (count < WC_MAX_OWNERS && owners[count] != 0 && owners[count] / 2 != owner / 2)
    count++;
  if (count == WC_MAX_OWNERS || owners[count] != 0 ||
      (count > 0 && wc_owner_get_holder(owners[0]) < self->first_holder))
    return;
  if (!add_owner(self, node, count, owner | (self->nodes[node].kind == WC_OBJECT_AUTOGRAD_NODE)))
    return;
  if (count == 0)
    self->result->parents[node] = from + 1;
  if (self->nodes[node].kind == WC_OBJECT_BLOCK)
    count_block(self, &self->result->holders.data[wc_owner_get_holder(owner)], node, count == 0);
  else
    push(self, &self->queue, node);
}

static WcOwner find_newest_owner(const Finder *self, WcNode node)
{
  const WcOwner *owners = wc_holders_get_owners(self->result, node);
  size_t last = WC_MAX_OWNERS - 1;
  while (owners[last] == 0)
    last--;
  return owners[last];
}

static void own_all_behind(Finder *self, Start start)
{
  WcOwner plain = 2 * (start.holder + 1);
  if (start.to != WC_NO_NODE) {
    own(self, plain, start.from, start.to);
  } else {
    WC_FOR_EACH_EDGE (edge, self->heap, start.from)
      own(self, plain, start.from, *edge);
  }
  for (size_t i = 0; i < self->queue.len; i++) {
    WcNode node = self->queue.data[i];
    WcOwner owner = find_newest_owner(self, node);
    WC_FOR_EACH_EDGE (edge, self->heap, node)
      own(self, owner, node, *edge);
  }
  self->queue.len = 0;
}

static void assign_owners(Finder *self)
{
  for (WcHold hold = 0; hold < WC_N_HOLDS; hold++) {
    for (size_t i = 0; i < self->starts.len && !self->has_failed; i++) {
      if (self->result->holders.data[self->starts.data[i].holder].hold == hold)
        own_all_behind(self, self->starts.data[i]);
    }
  }
  self->starts.len = 0;
  self->first_holder = (uint32_t)self->result->holders.len;
  wc_map_clear(&self->merged);
}

/* Garbage */

static bool is_unowned_garbage(const Finder *self, WcNode node)
{
  return has_flag(self, node, WC_NODE_IS_GARBAGE) && has_flag(self, node, LEADS_TO_BLOCK) &&
         self->result->owners[node] == 0;
}

/* Appends each node once all that it leads to is there. `stack` has pairs of a node and an edge. */
static void order_from(Finder *self, WcNode first, WcNodes *stack, WcNodes *order)
{
  const WcNode *edges = self->heap->edges.data;
  for (WcNode next = first; !self->has_failed;) {
    if (is_unowned_garbage(self, next) && !has_flag(self, next, IS_ORDERED)) {
      set_flag(self, next, IS_ORDERED);
      push(self, stack, next);
      push(self, stack, self->nodes[next].first_edge);
    }
    if (stack->len == 0 || self->has_failed)
      return;
    WcNode node = stack->data[stack->len - 2];
    uint32_t edge = stack->data[stack->len - 1]++;
    bool is_done = edges + edge == wc_heap_end_of_edges(self->heap, node);
    next = is_done ? WC_NO_NODE : edges[edge];
    if (is_done) {
      stack->len -= 2;
      push(self, order, node);
    }
  }
}

static uint64_t identify_cycle(const Finder *self, WcNode node)
{
  uint64_t key = (uintptr_t)type_of(self, node);
  WC_FOR_EACH_EDGE (edge, self->heap, node) {
    if (is_unowned_garbage(self, *edge))
      return wc_hash_word(key, (uintptr_t)type_of(self, *edge) << 8);
  }
  return key;
}

/* The last in that order lies in a cycle that no other garbage leads to, which is the one to break.
 * Cycles that begin alike make one holder. */
static void assign_garbage(Finder *self)
{
  WcNodes stack = {0};
  WcNodes order = {0};
  for (WcNode node = (WcNode)self->heap->n_named; node < self->heap->nodes.len; node++)
    order_from(self, node, &stack, &order);
  while (order.len > 0 && !self->has_failed) {
    WcNode node = order.data[--order.len];
    if (!is_unowned_garbage(self, node))
      continue;
    uint32_t holder = find_merged(self, WC_HOLD_GARBAGE, identify_cycle(self, node), node);
    if (!self->has_failed)
      own_all_behind(self, (Start){holder, WC_NO_NODE, node});
  }
  wc_array_clear(&stack);
  wc_array_clear(&order);
}

/* Returns the node that leads back to `start`, or WC_NO_NODE. */
static WcNode find_cycle(const WcHeap *heap, WcNode start, WcMap *parents, WcNodes *queue)
{
  bool has_room = wc_array_push(queue, start);
  for (size_t i = 0; has_room && i < queue->len; i++) {
    WcNode node = queue->data[i];
    WC_FOR_EACH_EDGE (edge, heap, node) {
      if (*edge == start)
        return node;
      if (has_room && (heap->nodes.data[*edge].flags & WC_NODE_IS_GARBAGE) &&
          wc_map_get(parents, *edge) == 0)
        has_room = wc_map_put(parents, *edge, (uint64_t)node + 1) && wc_array_push(queue, *edge);
    }
  }
  return WC_NO_NODE;
}

void wc_holders_list_cycle(const WcHolders *self, WcNode start, WcNodes *cycle)
{
  WcMap parents = {0};
  WcNodes queue = {0};
  WcNode node = find_cycle(self->heap, start, &parents, &queue);
  for (node = node != WC_NO_NODE ? node : start; node != WC_NO_NODE && wc_array_push(cycle, node);)
    node = (WcNode)wc_map_get(&parents, node) - 1;
  wc_map_clear(&parents);
  wc_array_clear(&queue);
}

bool wc_holders_find(WcHolders *self, WcHeap *heap, const WcRootInfo *roots, size_t n_roots)
{
  *self = (WcHolders){heap, .n_nodes = heap->nodes.len};
  Finder finder = {self, heap, heap->nodes.data};
  for (WcNode node = 0; node < heap->nodes.len; node++) {
    if (finder.nodes[node].kind == WC_OBJECT_MODULE)
      mark_module(&finder, finder.nodes[node].object);
  }
  wc_heap_forget_addresses(heap);
  mark_what_leads_to_blocks(&finder);
  self->parents = new_numbers(self->n_nodes);
  self->owners = new_numbers(self->n_nodes);
  finder.has_failed |= self->parents == NULL || self->owners == NULL;
  push(&finder, &self->sets, (WcOwnerSet){0});
  if (!finder.has_failed) {
    follow_roots(&finder, roots, n_roots);
    assign_owners(&finder);
    follow_what_is_held_outside(&finder);
    assign_owners(&finder);
    assign_garbage(&finder);
  }
  wc_array_clear(&finder.queue);
  wc_array_clear(&finder.starts);
  wc_array_clear(&finder.put_off);
  wc_map_clear(&finder.merged);
  return !finder.has_failed;
}

void wc_holders_clear(WcHolders *self)
{
  wc_array_clear(&self->holders);
  wc_array_clear(&self->sets);
  free_numbers(self->parents, self->n_nodes);
  free_numbers(self->owners, self->n_nodes);
}
