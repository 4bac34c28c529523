/* What an object is, and what it refers to, read without running any bytecode. So no code of the
 * job runs, and neither does any other thread that needs the GIL. */
#pragma once

#include "format/wc-map.h"

/* _holder_search.py has these too. */
typedef enum {
  WC_OBJECT_LEAF, /* it refers to nothing that could be a tensor */
  WC_OBJECT_OTHER,
  WC_OBJECT_SEQUENCE, /* also a set, a queue or a cache */
  WC_OBJECT_TUPLE,
  WC_OBJECT_DICT,
  WC_OBJECT_RECORD, /* a dict that repeats its items as attributes, like a model's output */
  WC_OBJECT_FUNCTION,
  WC_OBJECT_CELL,
  WC_OBJECT_TYPE,
  WC_OBJECT_EXCEPTION, /* also a traceback, or a frame that has ended */
  WC_OBJECT_MODULE,    /* an nn.Module */
  WC_OBJECT_OPTIMIZER,
  WC_OBJECT_TENSOR,
  WC_OBJECT_STORAGE,
  WC_OBJECT_SAVED_TENSOR,
  WC_OBJECT_AUTOGRAD_NODE, /* in Python or in C++ */
  /* These are not told by the type. */
  WC_OBJECT_FRAME, /* a running one */
  WC_OBJECT_IGNORED,
  WC_OBJECT_BLOCK,
} WcObjectKind;

/* What _holder_search.py has found out about PyTorch: mostly offsets, from objects of its own. */
typedef struct {
  int tensor_implementation;  /* in a Python tensor */
  int storage_implementation; /* in a Python storage */
  int storage;                /* in a TensorImpl */
  int data;                   /* these three in a StorageImpl */
  int size;
  int device;
  int autograd_meta; /* in a TensorImpl */
  int grad_fn;       /* in an AutogradMeta */
  int edges;         /* in a Node: a vector, whose items begin with the next Node */
  int edge_size;
  int context; /* in the Node of an autograd.Function */
  /* These are 0 if they are not known. */
  int sparse_values;      /* in a SparseTensorImpl, after its indices */
  int saved_variable;     /* in a Python SavedTensor */
  int saved_hooks;        /* in a SavedVariable */
  const void *hook_class; /* the virtual table of hooks in Python, if they are plain pointers */
  void *node_classes;     /* a dict of the Python classes of Nodes, by name */
} WcTorchLayout;

typedef struct {
  const void *storage;
  uint64_t address;
  uint64_t size;
  uint64_t n_used;  /* the bytes of it that the tensor covers */
  int device;       /* -1 is the CPU */
  bool is_unshared; /* nothing else leads to it */
} WcMemory;

typedef int (*WcVisit)(void *object, void *data);
typedef struct WcTypeInfo WcTypeInfo;

#define WC_N_RECENT_TYPES 4096
#define WC_GC_HEAD_SIZE 16

/* Set the fields up to `data` and zero the rest. */
typedef struct {
  const WcTorchLayout *layout;
  /* A list of (type, WcObjectKind). The first that an object is an instance of counts. */
  void *kinds;
  void *wrappers; /* a list, which keeps the objects that PyTorch makes on being asked */
  bool reads_graphs;
  /* Also gets objects that the collector does not track. Returns nonzero to end the visits. */
  WcVisit visit;
  /* Gets a torch::autograd::Node, which is no Python object. */
  void (*visit_node)(const void *node, void *data);
  void (*visit_memory)(const WcMemory *memory, void *data);
  void *data;

  WcMap types; /* also those of Nodes, by their virtual tables */
  struct {
    const void *type;
    const WcTypeInfo *info;
  } recent[WC_N_RECENT_TYPES];
  size_t n_autograd_nodes;
} WcObjects;

void wc_objects_clear(WcObjects *self);

WcObjectKind wc_objects_get_kind(WcObjects *self, void *object);
/* As Python's collector does. */
void wc_object_traverse(void *object, WcVisit visit, void *data);
/* Those, and what PyTorch keeps in C++. */
void wc_objects_visit_references(WcObjects *self, void *object, WcObjectKind kind);
/* For what `visit_node` got. */
void wc_objects_visit_node(WcObjects *self, const void *node);
/* All that the collector tracks. Returns false if it did not get to the end. */
bool wc_objects_visit_tracked(WcVisit visit, void *data);

const void *wc_object_get_type(const void *object);
uint32_t wc_object_count_references(const void *object);
/* Whether its class was defined in Python. */
bool wc_object_has_heap_type(const void *object);
bool wc_object_is_text(const void *object);
/* Its __dict__, or NULL. */
void *wc_object_get_fields(void *object);
/* By Python's collector. */
bool wc_object_is_tracked(void *object, WcObjectKind kind);

static inline void wc_object_prefetch(const void *object)
{
  __builtin_prefetch(object);
  __builtin_prefetch((const char *)object + 64);
}

/* What a dict or a list keeps apart. */
void wc_object_prefetch_items(const void *object, WcObjectKind kind);
