#include "holders/wc-objects.h"

#include "hooks/wc-python-api.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIELD(Type, object, offset) (*(Type const *)((const char *)(object) + (offset)))
#define SAVED_PREFIX "_raw_saved_"
#define MAX_SAVED 24
#define MAX_CLASS_NAME 127
#define CLASS_NAME_FORMAT "%127s"
/* A list of losses keeps millions of nodes that a backward pass has emptied. Past so many, the
 * search does not look behind such a node, where all is empty too. */
#define N_NODES_IN_FULL 5000

/* These are the same in every CPython 3 with the GIL. */
enum {
  OBJECT_TYPE = 8,
  DICT_KEYS = 32,
  TYPE_FLAGS = 168,
  TYPE_TRAVERSE = 184,
  TYPE_MEMBERS = 240,
  TYPE_GETTERS = 248,
  TYPE_BASE = 256,

  IS_HEAP_TYPE = 1 << 9,
  HAS_GC = 1 << 14,
  IS_TUPLE = 1 << 26,
  IS_TEXT = 1 << 28,

  MEMBER_IS_SLOT = 16,

  N_GENERATIONS = 3,
  LINK_FLAGS = 3,
};

/* c10::DeviceType */
enum {
  DEVICE_CPU,
  DEVICE_CUDA,
};

/* PyGC_Head */
typedef struct {
  uintptr_t next;
  uintptr_t previous;
} Link;

/* struct gc_generation */
typedef struct {
  Link head;
  int threshold;
  int count;
} Generation;

/* PyMemberDef */
typedef struct {
  const char *name;
  int type;
  ssize_t offset;
  int flags;
  const char *doc;
} Member;

/* PyGetSetDef */
typedef struct {
  const char *name;
  void *(*get)(void *object, void *closure);
  void *set;
  const char *doc;
  void *closure;
} Getter;

/* THPCppFunction */
typedef struct {
  ssize_t n_references;
  const void *type;
  const void *node;
  const void *shared_counts;
} NodeObject;

/* torch::autograd::PySavedVariableHooks, in older versions */
typedef struct {
  const void *virtual_table;
  void *objects[3]; /* the hooks to pack and to unpack, and what was packed */
} PythonHooks;

typedef struct {
  const Getter *requires_grad;
  const Getter *is_sparse;
  const Getter *retains_grad;
  const Getter *grad;
  const Getter *base;
  const Getter *n_bytes; /* NULL for a subclass, which might answer with code of its own */
} TensorGetters;

typedef struct {
  const void *type;
  bool is_custom; /* of an autograd.Function */
  const Getter *leaf;
  const Getter *saved[MAX_SAVED];
  size_t n_saved;
} NodeGetters;

struct WcTypeInfo {
  WcObjectKind kind;
  union {
    TensorGetters tensor;
    NodeGetters node;
  };
};

/* Any object */

const void *wc_object_get_type(const void *object)
{
  return FIELD(const void *, object, OBJECT_TYPE);
}

static unsigned long flags_of(const void *type)
{
  return FIELD(unsigned long, type, TYPE_FLAGS);
}

uint32_t wc_object_count_references(const void *object)
{
  return FIELD(uint32_t, object, 0);
}

bool wc_object_has_heap_type(const void *object)
{
  return (flags_of(wc_object_get_type(object)) & IS_HEAP_TYPE) != 0;
}

bool wc_object_is_text(const void *object)
{
  return (flags_of(wc_object_get_type(object)) & IS_TEXT) != 0;
}

static bool is_tuple(const void *object)
{
  return object != NULL && (flags_of(wc_object_get_type(object)) & IS_TUPLE) != 0;
}

void *wc_object_get_fields(void *object)
{
  void **fields = wc_py.find_dict(object);
  return fields != NULL ? *fields : NULL;
}

bool wc_object_is_tracked(void *object, WcObjectKind kind)
{
  bool has_head = kind >= WC_OBJECT_TUPLE && kind <= WC_OBJECT_CELL;
  return has_head ? FIELD(uintptr_t, object, -WC_GC_HEAD_SIZE) != 0 : wc_py.is_tracked(object);
}

void wc_object_prefetch_items(const void *object, WcObjectKind kind)
{
  if (kind != WC_OBJECT_DICT)
    return;
  const char *keys = FIELD(const char *, object, DICT_KEYS);
  wc_object_prefetch(keys);
  __builtin_prefetch(keys + 128);
}

void wc_object_traverse(void *object, WcVisit visit, void *data)
{
  typedef int (*Traverse)(void *object, WcVisit visit, void *data);
  Traverse traverse = FIELD(Traverse, wc_object_get_type(object), TYPE_TRAVERSE);
  if (traverse != NULL)
    traverse(object, visit, data);
}

/* The collector's lists. gc.get_objects() would run the job's audit hooks, such as filelock's, and
 * with them other threads, which could free what has been scanned. */

static const Link *follow(const Link *link)
{
  return (const Link *)(link->next & ~(uintptr_t)LINK_FLAGS);
}

/* A new object is the last in the youngest's list, which is a ring. */
static const Generation *find_generations(void)
{
  void *newest = wc_py.build("[]");
  if (newest == NULL) {
    wc_py.clear_error();
    return NULL;
  }
  const Link *head = follow((const Link *)newest - 1);
  wc_py.release(newest);
  return (const Generation *)head;
}

bool wc_objects_visit_tracked(WcVisit visit, void *data)
{
  const Generation *generations = find_generations();
  for (size_t i = 0; generations != NULL && i < N_GENERATIONS; i++) {
    const Link *head = &generations[i].head;
    for (const Link *link = follow(head); link != head; link = follow(link)) {
      if (link == NULL)
        return false;
      __builtin_prefetch(follow(link));
      if (visit((void *)(link + 1), data) != 0)
        return false;
    }
  }
  return generations != NULL;
}

/* Types */

/* Only a type that is written in C has these, so no override in Python is ever found. */
static const Getter *find_getter(const void *type, const char *name)
{
  for (; type != NULL; type = FIELD(const void *, type, TYPE_BASE)) {
    const Getter *getter = FIELD(const Getter *, type, TYPE_GETTERS);
    for (; getter != NULL && getter->name != NULL; getter++) {
      if (strcmp(getter->name, name) == 0)
        return getter;
    }
  }
  return NULL;
}

static NodeGetters list_node_getters(const void *type)
{
  NodeGetters getters = {type, find_getter(type, "saved_tensors") != NULL,
                         find_getter(type, "variable")};
  for (; type != NULL; type = FIELD(const void *, type, TYPE_BASE)) {
    const Getter *getter = FIELD(const Getter *, type, TYPE_GETTERS);
    for (; getter != NULL && getter->name != NULL && getters.n_saved < MAX_SAVED; getter++) {
      if (strncmp(getter->name, SAVED_PREFIX, strlen(SAVED_PREFIX)) == 0)
        getters.saved[getters.n_saved++] = getter;
    }
  }
  return getters;
}

static TensorGetters list_tensor_getters(const void *type, const void *tensor_type)
{
  return (TensorGetters){
      .requires_grad = find_getter(type, "requires_grad"),
      .is_sparse = find_getter(type, "is_sparse"),
      .retains_grad = find_getter(type, "retains_grad"),
      .grad = find_getter(type, "grad"),
      .base = find_getter(type, "_base"),
      .n_bytes = type == tensor_type ? find_getter(type, "nbytes") : NULL,
  };
}

static bool is_dataclass(const void *type)
{
  void *name = wc_py.build("s", "__dataclass_fields__");
  bool is_found = name != NULL && wc_py.find_in_type(type, name) != NULL;
  wc_py.release(name);
  return is_found;
}

static WcTypeInfo describe_type(const WcObjects *self, const void *type)
{
  for (ssize_t i = 0; i < wc_py.list_size(self->kinds); i++) {
    void *pair = wc_py.list_item(self->kinds, i);
    const void *base = wc_py.tuple_item(pair, 0);
    if (!wc_py.is_subtype(type, base))
      continue;
    WcObjectKind kind = (WcObjectKind)wc_py.to_integer(wc_py.tuple_item(pair, 1));
    if (kind == WC_OBJECT_TENSOR)
      return (WcTypeInfo){kind, .tensor = list_tensor_getters(type, base)};
    return (WcTypeInfo){kind == WC_OBJECT_DICT && is_dataclass(type) ? WC_OBJECT_RECORD : kind};
  }
  if (find_getter(type, "next_functions") != NULL)
    return (WcTypeInfo){WC_OBJECT_AUTOGRAD_NODE, .node = list_node_getters(type)};
  return (WcTypeInfo){flags_of(type) & HAS_GC ? WC_OBJECT_OTHER : WC_OBJECT_LEAF};
}

/* A name is mangled, as in N5torch8autograd9generated12ExpBackward0E. */
static WcTypeInfo describe_node_class(const WcObjects *self, const void *virtual_table)
{
  const void *type_info = ((const void *const *)virtual_table)[-1];
  const char *mangled = FIELD(const char *, type_info, sizeof(void *));
  char name[MAX_CLASS_NAME + 1] = "";
  if (sscanf(mangled, "N5torch8autograd9generated%*[0-9]" CLASS_NAME_FORMAT, name) == 1 ||
      sscanf(mangled, "N5torch8autograd%*[0-9]" CLASS_NAME_FORMAT, name) == 1)
    name[strlen(name) - 1] = '\0';
  const void *type = wc_py.dict_item(self->layout->node_classes, name);
  WcTypeInfo info = {WC_OBJECT_AUTOGRAD_NODE, .node = list_node_getters(type)};
  info.node.is_custom = strcmp(name, "PyNode") == 0;
  return info;
}

typedef WcTypeInfo (*Describe)(const WcObjects *self, const void *type);

static const WcTypeInfo *add_type(WcObjects *self, const void *type, Describe describe)
{
  static const WcTypeInfo leaf = {WC_OBJECT_LEAF, .node = {0}};
  WcTypeInfo *info = (WcTypeInfo *)(uintptr_t)wc_map_get(&self->types, (uintptr_t)type);
  if (info != NULL)
    return info;
  info = malloc(sizeof *info);
  if (info == NULL || !wc_map_put(&self->types, (uintptr_t)type, (uintptr_t)info)) {
    free(info);
    return &leaf;
  }
  *info = describe(self, type);
  return info;
}

static inline const WcTypeInfo *find_type(WcObjects *self, const void *object)
{
  const void *type = wc_object_get_type(object);
  __typeof__(&self->recent[0]) recent = &self->recent[((uintptr_t)type >> 4) % WC_N_RECENT_TYPES];
  if (recent->type != type) {
    recent->info = add_type(self, type, describe_type);
    recent->type = type;
  }
  return recent->info;
}

WcObjectKind wc_objects_get_kind(WcObjects *self, void *object)
{
  return find_type(self, object)->kind;
}

void wc_objects_clear(WcObjects *self)
{
  for (size_t i = 0; i < self->types.n_slots; i++)
    free((void *)(uintptr_t)self->types.slots[i].value);
  wc_map_clear(&self->types);
}

/* PyTorch's getters */

/* Takes a call's result. Gives NULL for None and for an error, as of a graph that was freed. */
static void *unless_none(void *object)
{
  if (object == NULL)
    wc_py.clear_error();
  if (object != wc_py.none)
    return object;
  wc_py.release(object);
  return NULL;
}

static void *get(const Getter *getter, void *object)
{
  return getter != NULL ? unless_none(getter->get(object, getter->closure)) : NULL;
}

static long long get_number(const Getter *getter, void *object)
{
  void *result = get(getter, object);
  long long number = result != NULL ? wc_py.to_integer(result) : 0;
  wc_py.release(result);
  return number;
}

/* PyTorch may have made the object just now, so it is kept until the search ends. */
static bool keep(WcObjects *self, void *object)
{
  if (wc_py.list_append(self->wrappers, object) == 0)
    return true;
  wc_py.clear_error();
  return false;
}

/* Takes the reference. Returns whether there was one. */
static bool visit_result(WcObjects *self, void *object)
{
  if (object != NULL && keep(self, object))
    self->visit(object, self->data);
  wc_py.release(object);
  return object != NULL;
}

/* Tensors and storages */

/* Asking PyTorch would make a Python object for the storage, and could copy a lazy clone. */
static bool visit_storage(WcObjects *self, const void *storage, uint64_t n_used, bool is_unshared)
{
  const WcTorchLayout *layout = self->layout;
  if (storage == NULL || FIELD(uint64_t, storage, layout->data) == 0)
    return false;
  int64_t size = FIELD(int64_t, storage, layout->size);
  const int8_t *device = &FIELD(int8_t, storage, layout->device);
  if (size > 0 && (device[0] == DEVICE_CPU || device[0] == DEVICE_CUDA))
    self->visit_memory(&(WcMemory){storage, FIELD(uint64_t, storage, layout->data), (uint64_t)size,
                                   n_used, device[0] == DEVICE_CUDA ? device[1] : -1, is_unshared},
                       self->data);
  return true;
}

static bool visit_whole_storage(WcObjects *self, const void *storage)
{
  return visit_storage(self, storage, UINT64_MAX, false);
}

static const void *storage_of(const WcObjects *self, const void *implementation)
{
  return FIELD(const void *, implementation, self->layout->storage);
}

/* Of a c10::intrusive_ptr_target. */
static bool has_one_owner(const void *target)
{
  return FIELD(uint32_t, target, sizeof(void *)) == 1;
}

/* Older versions of PyTorch show the collector nothing of an object that C++ holds too. */
static void visit_fields(WcObjects *self, void *object)
{
  void *fields = wc_object_get_fields(object);
  if (fields != NULL)
    self->visit(fields, self->data);
  const void *type = wc_object_get_type(object);
  for (; type != NULL; type = FIELD(const void *, type, TYPE_BASE)) {
    const Member *member = FIELD(const Member *, type, TYPE_MEMBERS);
    for (; member != NULL && member->name != NULL; member++) {
      if (member->type == MEMBER_IS_SLOT && FIELD(void *, object, member->offset) != NULL)
        self->visit(FIELD(void *, object, member->offset), self->data);
    }
  }
}

static const void *implementation_of(const WcObjects *self, const void *tensor)
{
  return FIELD(const void *, tensor, self->layout->tensor_implementation);
}

static const void *autograd_meta_of(const WcObjects *self, const void *tensor)
{
  return FIELD(const void *, implementation_of(self, tensor), self->layout->autograd_meta);
}

/* Returns whether it has one. */
static bool visit_grad_fn(WcObjects *self, const void *tensor)
{
  const void *meta = autograd_meta_of(self, tensor);
  const void *node = meta != NULL ? FIELD(const void *, meta, self->layout->grad_fn) : NULL;
  if (node != NULL)
    self->visit_node(node, self->data);
  return node != NULL;
}

static void visit_graph_of(WcObjects *self, void *tensor, const TensorGetters *getters)
{
  bool is_leaf = !visit_grad_fn(self, tensor);
  void *base = get_number(getters->requires_grad, tensor) ? get(getters->base, tensor) : NULL;
  if (base != NULL && keep(self, base)) {
    visit_grad_fn(self, base);
    is_leaf = is_leaf && !get_number(getters->requires_grad, base);
  }
  wc_py.release(base);
  /* For any other tensor the getter warns, and for a view it may run operators. */
  if (is_leaf || get_number(getters->retains_grad, tensor))
    visit_result(self, get(getters->grad, tensor));
}

static void visit_sparse(WcObjects *self, const void *implementation)
{
  int offset = self->layout->sparse_values;
  if (offset == 0)
    return;
  const void *const *values = &FIELD(const void *, implementation, offset);
  visit_whole_storage(self, storage_of(self, values[-1]));
  visit_whole_storage(self, storage_of(self, values[0]));
}

static void visit_tensor(WcObjects *self, void *tensor, const TensorGetters *getters)
{
  const void *implementation = implementation_of(self, tensor);
  if (implementation == NULL)
    return;
  const void *storage = storage_of(self, implementation);
  if (storage != NULL) {
    uint64_t n_used = (uint64_t)get_number(getters->n_bytes, tensor);
    visit_storage(self, storage, n_used > 0 ? n_used : UINT64_MAX,
                  has_one_owner(implementation) && has_one_owner(storage));
  } else if (get_number(getters->is_sparse, tensor)) {
    visit_sparse(self, implementation);
  }
  visit_fields(self, tensor);
  if (self->reads_graphs && autograd_meta_of(self, tensor) != NULL)
    visit_graph_of(self, tensor, getters);
}

/* Autograd's graph. It is read in C++, since in newer versions of PyTorch a Node keeps a Python
 * object for good once it has one, and freeing a long chain of such Nodes overflows the stack. */

/* Older versions of PyTorch lack these. `data` is what a hook has packed, and runs no hook. */
static bool ask_for_saved(WcObjects *self, void *saved)
{
  bool has_data = visit_result(self, unless_none(wc_py.get_attribute(saved, "data")));
  return visit_result(self, unless_none(wc_py.get_attribute(saved, "unpack_hook"))) || has_data;
}

/* Returns whether there are any. */
static bool visit_hooks(WcObjects *self, void *saved, const PythonHooks *hooks)
{
  if (hooks == NULL)
    return false;
  if (hooks->virtual_table != self->layout->hook_class)
    return ask_for_saved(self, saved);
  for (size_t i = 0; i < sizeof hooks->objects / sizeof *hooks->objects; i++) {
    if (hooks->objects[i] != NULL)
      self->visit(hooks->objects[i], self->data);
  }
  return true;
}

/* Returns whether it holds anything. */
static bool visit_saved(WcObjects *self, void *saved)
{
  const WcTorchLayout *layout = self->layout;
  if (layout->saved_hooks == 0)
    return ask_for_saved(self, saved);
  const void *variable = FIELD(const void *, saved, layout->saved_variable);
  if (variable == NULL)
    return false;
  const void *storage = storage_of(self, FIELD(const void *, variable, 0));
  if (storage == NULL)
    return visit_hooks(self, saved, FIELD(const PythonHooks *, variable, layout->saved_hooks));
  /* A subclass may wrap other tensors. */
  return visit_whole_storage(self, storage) || ask_for_saved(self, saved);
}

/* Returns whether a backward pass has emptied it, as far as that shows. */
static bool visit_all_saved(WcObjects *self, void *node, const NodeGetters *getters)
{
  bool has_room = false;
  bool holds_any = false;
  for (size_t i = 0; i < getters->n_saved; i++) {
    void *saved = get(getters->saved[i], node);
    ssize_t count = is_tuple(saved) ? wc_py.tuple_size(saved) : saved != NULL;
    has_room |= saved == NULL || count > 0;
    for (ssize_t j = 0; j < count; j++)
      holds_any |= visit_saved(self, is_tuple(saved) ? wc_py.tuple_item(saved, j) : saved);
    wc_py.release(saved);
  }
  return has_room && !holds_any;
}

static void visit_python_node(WcObjects *self, void *object, const NodeGetters *getters)
{
  visit_fields(self, object);
  if (!self->reads_graphs)
    return;
  if (getters->is_custom)
    visit_all_saved(self, object, getters);
  else if (((const NodeObject *)object)->node != NULL)
    self->visit_node(((const NodeObject *)object)->node, self->data);
}

/* Returns whether a backward pass has emptied it. */
static bool visit_contents(WcObjects *self, const void *node, const NodeGetters *getters)
{
  if (getters->is_custom) {
    void *context = FIELD(void *, node, self->layout->context);
    if (context != NULL)
      self->visit(context, self->data);
    return false;
  }
  /* The getters take only the Node from their object. */
  NodeObject object = {INT32_MAX / 2, getters->type, node};
  visit_result(self, get(getters->leaf, &object));
  return visit_all_saved(self, &object, getters);
}

void wc_objects_visit_node(WcObjects *self, const void *node)
{
  const WcTorchLayout *layout = self->layout;
  const WcTypeInfo *info = add_type(self, FIELD(const void *, node, 0), describe_node_class);
  bool is_emptied = visit_contents(self, node, &info->node);
  if (++self->n_autograd_nodes > N_NODES_IN_FULL && is_emptied)
    return;
  const char *const *edges = &FIELD(const char *, node, layout->edges);
  for (const char *edge = edges[0]; edge < edges[1]; edge += layout->edge_size) {
    if (FIELD(const void *, edge, 0) != NULL)
      self->visit_node(FIELD(const void *, edge, 0), self->data);
  }
}

/* Functions are a quarter of all objects, and their names and code need not be fetched. */
static void visit_function(WcObjects *self, void *function)
{
  void *fields[] = {wc_py.get_closure(function), wc_py.get_defaults(function),
                    wc_py.get_keyword_defaults(function), wc_object_get_fields(function)};
  for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
    if (fields[i] != NULL)
      self->visit(fields[i], self->data);
  }
  self->visit(wc_py.get_globals(function), self->data);
}

void wc_objects_visit_references(WcObjects *self, void *object, WcObjectKind kind)
{
  if (kind == WC_OBJECT_FUNCTION) {
    visit_function(self, object);
    return;
  }
  if (kind == WC_OBJECT_TENSOR)
    visit_tensor(self, object, &find_type(self, object)->tensor);
  else if (kind == WC_OBJECT_AUTOGRAD_NODE)
    visit_python_node(self, object, &find_type(self, object)->node);
  else if (kind == WC_OBJECT_STORAGE)
    visit_whole_storage(self, FIELD(const void *, object, self->layout->storage_implementation));
  else if (kind == WC_OBJECT_SAVED_TENSOR)
    visit_saved(self, object);
  if (kind != WC_OBJECT_SAVED_TENSOR)
    wc_object_traverse(object, self->visit, self->data);
}
