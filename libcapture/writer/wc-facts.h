/* Turns what the hooks know of an allocation, and what a census finds out later, into symbols.
 * Everything here runs under the recorder's lock. */
#pragma once

#include "writer/wc-symbols.h"

#define WC_MAX_DIMENSIONS 16
#define WC_MAX_INPUTS 16
#define WC_MAX_MODULES 3
#define WC_MAX_OPEN_RANGES 32
#define WC_MAX_RANGE_NAME 96
#define WC_N_NODE_TABLES 16

typedef struct {
  const int64_t *dimensions;
  uint64_t n_dimensions;
  const char *dtype; /* NULL: not known */
  bool is_known;
} WcShape;

/* A Python object's addresses are only compared, since it may be gone later. */
typedef struct {
  const void *object; /* NULL: none */
  const void *type;
  const char *class_name;
} WcModule;

/* The innermost that a thread is inside of, from the inside out. */
typedef struct {
  WcModule calls[WC_MAX_MODULES];
  size_t count;
} WcModules;

/* Autograd numbers the nodes of each thread. */
typedef struct {
  uint64_t thread; /* 0: none */
  uint64_t sequence;
} WcNodeId;

/* Any text may be NULL. */
typedef struct {
  WcShape shape;
  WcModules modules;
  WcNodeId node;
  const char *node_name;
  const char *operator_name;
  const char *metadata;
  const char *compile_context;
  uint8_t phase;
  uint8_t grad_mode;
  uint8_t role;
} WcFacts;

/* What a census says of the block at an address. */
typedef struct {
  uint64_t address;
  uint8_t device;
  uint8_t role;
  WcModule module;
  const char *name;
  WcShape shape;
} WcTensor;

typedef struct {
  const char *name;
  WcShape shape;
} WcNamedShape;

typedef struct {
  uint64_t name_hash;
  const void *thread;
  uint32_t string; /* of `stem`, once it has been needed */
  char stem[WC_MAX_RANGE_NAME];
} WcOpenRange;

typedef struct WcNodeOrigin WcNodeOrigin;

/* All zeros, but for `symbols`, is a new one. */
typedef struct {
  WcSymbols *symbols;
  WcMap modules;
  WcMap tensors; /* the live blocks that a census has named */
  WcNodeOrigin *nodes[WC_N_NODE_TABLES];
  WcOpenRange ranges[WC_MAX_OPEN_RANGES];
  size_t n_ranges;
  uint32_t inputs;
  bool has_new_module; /* one has run that has no path yet */
  bool is_in_model;    /* the latest entry was made in one that has a path */
} WcFactWriter;

void wc_fact_writer_clear(WcFactWriter *self);

/* Makes an entry that has its stack, queue and thread a described one, if there is room. */
void wc_fact_writer_describe(WcFactWriter *self, const WcFacts *facts, WcEntry *entry);
/* Remembers where an autograd node was made, for the allocations of its backward pass. */
void wc_fact_writer_add_node(WcFactWriter *self, WcNodeId node, uint32_t stack,
                             const WcModules *modules);
/* These two need no symbols, so a range may begin before there is a file. */
void wc_fact_writer_begin_range(WcFactWriter *self, const char *name);
void wc_fact_writer_end_range(WcFactWriter *self, const char *name);

/* A known `shape` is that of all the module's allocations. */
void wc_fact_writer_name_module(WcFactWriter *self, const WcModule *module, const char *path,
                                const WcShape *shape);
void wc_fact_writer_forget_module(WcFactWriter *self, const WcModule *module);

/* These two fill in an entry to append, unless it would say nothing new. */
bool wc_fact_writer_name_tensor(WcFactWriter *self, const WcTensor *tensor, WcEntry *entry);
bool wc_fact_writer_set_inputs(WcFactWriter *self, const WcNamedShape *inputs, size_t count,
                               WcEntry *entry);
void wc_fact_writer_forget_tensor(WcFactWriter *self, uint8_t device, uint64_t address);

/* Whole lines. What does not fit into the room for source is left out. */
void wc_fact_writer_add_source(WcFactWriter *self, const char *file, uint32_t first_line,
                               const char *text, size_t size);
