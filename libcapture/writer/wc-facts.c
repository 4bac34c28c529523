#include "writer/wc-facts.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* For each thread. A backward pass that reaches further back has no forward lines there. */
#define N_REMEMBERED_NODES ((uint64_t)1 << 17)

/* In the values of `modules`, above the symbol's number. The shape's is the upper half. */
#define HAS_PATH ((uint64_t)1 << 31)
#define IS_STRAY ((uint64_t)1 << 30) /* it has run inside a model that it is no part of */

struct WcNodeOrigin {
  uint32_t thread;
  uint32_t sequence;
  uint32_t stack;
  uint32_t module;
};

/* Its address tells the threads apart. */
static _Thread_local char this_thread;

void wc_fact_writer_clear(WcFactWriter *self)
{
  wc_map_clear(&self->modules);
  wc_map_clear(&self->tensors);
  for (size_t i = 0; i < WC_N_NODE_TABLES; i++)
    free(self->nodes[i]);
  *self = (WcFactWriter){self->symbols};
}

static uint32_t add_text(WcFactWriter *self, const char *text)
{
  return text != NULL ? wc_symbols_add_text(self->symbols, WC_SHARE_FACTS, text) : 0;
}

static uint32_t add_shape(WcFactWriter *self, const WcShape *shape)
{
  if (!shape->is_known || shape->n_dimensions > WC_MAX_DIMENSIONS)
    return 0;
  struct {
    WcShapeHead head;
    int64_t dimensions[WC_MAX_DIMENSIONS];
  } symbol;
  symbol.head = (WcShapeHead){add_text(self, shape->dtype)};
  for (size_t i = 0; i < shape->n_dimensions; i++)
    symbol.dimensions[i] = shape->dimensions[i];
  return wc_symbols_intern(self->symbols, WC_SHARE_FACTS, WC_SYMBOL_SHAPE, &symbol,
                           sizeof symbol.head + shape->n_dimensions * sizeof(int64_t));
}

/* Modules */

static uint64_t key_of(const WcModule *module)
{
  return wc_hash_word((uintptr_t)module->object, (uintptr_t)module->type << 16);
}

static uint32_t number_in(uint64_t value)
{
  return (uint32_t)(value & (IS_STRAY - 1));
}

/* One that no census has seen gets a symbol of its own, which the next census replaces. */
static uint64_t find_module(WcFactWriter *self, const WcModule *module)
{
  if (module->object == NULL)
    return 0;
  uint64_t value = wc_map_get(&self->modules, key_of(module));
  if (number_in(value) != 0)
    return value;
  WcModuleName name = {add_text(self, module->class_name)};
  value = wc_symbols_write(self->symbols, WC_SHARE_FACTS, WC_SYMBOL_MODULE, &name, sizeof name);
  if (value != 0 && wc_map_put(&self->modules, key_of(module), value))
    self->has_new_module = true;
  return value;
}

/* A loss or a kernel's wrapper that a model calls, but does not own, counts as its caller. */
static uint64_t find_running_module(WcFactWriter *self, const WcModules *modules)
{
  const WcModule *innermost = &modules->calls[0];
  for (size_t i = 0; i < modules->count; i++) {
    uint64_t value = wc_map_get(&self->modules, key_of(&modules->calls[i]));
    if (!(value & HAS_PATH))
      continue;
    /* It may have been added since the last census. */
    if (i > 0 && wc_map_get(&self->modules, key_of(innermost)) == 0)
      self->has_new_module = wc_map_put(&self->modules, key_of(innermost), IS_STRAY);
    return value;
  }
  return find_module(self, innermost);
}

void wc_fact_writer_name_module(WcFactWriter *self, const WcModule *module, const char *path,
                                const WcShape *shape)
{
  WcModuleName name = {add_text(self, module->class_name), add_text(self, path)};
  uint64_t former = wc_map_get(&self->modules, key_of(module));
  uint64_t number =
      wc_symbols_intern(self->symbols, WC_SHARE_FACTS, WC_SYMBOL_MODULE, &name, sizeof name);
  if (number == 0)
    return;
  if (number_in(former) != 0 && !(former & HAS_PATH)) {
    name.replaces = number_in(former);
    wc_symbols_write(self->symbols, WC_SHARE_FACTS, WC_SYMBOL_MODULE, &name, sizeof name);
  }
  wc_map_put(&self->modules, key_of(module),
             number | HAS_PATH | (uint64_t)add_shape(self, shape) << 32);
}

void wc_fact_writer_forget_module(WcFactWriter *self, const WcModule *module)
{
  wc_map_remove(&self->modules, key_of(module));
}

/* Autograd's nodes */

void wc_fact_writer_add_node(WcFactWriter *self, WcNodeId node, uint32_t stack,
                             const WcModules *modules)
{
  WcNodeOrigin **table = &self->nodes[node.thread % WC_N_NODE_TABLES];
  if (*table == NULL)
    *table = calloc(N_REMEMBERED_NODES, sizeof(WcNodeOrigin));
  if (*table != NULL)
    (*table)[node.sequence % N_REMEMBERED_NODES] =
        (WcNodeOrigin){(uint32_t)node.thread, (uint32_t)node.sequence, stack,
                       number_in(find_running_module(self, modules))};
}

static const WcNodeOrigin *find_node(const WcFactWriter *self, WcNodeId node)
{
  const WcNodeOrigin *table = self->nodes[node.thread % WC_N_NODE_TABLES];
  if (node.thread == 0 || table == NULL)
    return NULL;
  const WcNodeOrigin *found = &table[node.sequence % N_REMEMBERED_NODES];
  bool is_same =
      found->thread == (uint32_t)node.thread && found->sequence == (uint32_t)node.sequence;
  return is_same ? found : NULL;
}

/* Ranges */

static void remove_range(WcFactWriter *self, size_t index)
{
  self->n_ranges--;
  memmove(&self->ranges[index], &self->ranges[index + 1],
          (self->n_ranges - index) * sizeof *self->ranges);
}

/* Without a final counter, or "ProfilerStep#7" would make every origin new in every step. */
static size_t measure_stem(const char *name, size_t length)
{
  size_t stem = length;
  while (stem > 0 && isdigit((unsigned char)name[stem - 1]))
    stem--;
  return stem < length && stem >= 2 && strchr("#_ -:=", name[stem - 1]) != NULL ? stem - 1 : length;
}

void wc_fact_writer_begin_range(WcFactWriter *self, const char *name)
{
  if (self->n_ranges == WC_MAX_OPEN_RANGES)
    remove_range(self, 0);
  size_t length = strnlen(name, WC_MAX_TEXT);
  size_t stem = measure_stem(name, length);
  WcOpenRange *range = &self->ranges[self->n_ranges++];
  *range = (WcOpenRange){wc_hash_bytes(0, name, length), &this_thread};
  memcpy(range->stem, name, stem < WC_MAX_RANGE_NAME ? stem : WC_MAX_RANGE_NAME - 1);
}

/* A range may end in another thread than it began in. */
void wc_fact_writer_end_range(WcFactWriter *self, const char *name)
{
  uint64_t hash = wc_hash_bytes(0, name, strnlen(name, WC_MAX_TEXT));
  size_t found = self->n_ranges;
  for (size_t i = 0; i < self->n_ranges; i++) {
    bool is_better = found == self->n_ranges || self->ranges[i].thread == &this_thread ||
                     self->ranges[found].thread != &this_thread;
    if (self->ranges[i].name_hash == hash && is_better)
      found = i;
  }
  if (found < self->n_ranges)
    remove_range(self, found);
}

/* Autograd's threads work for the one that called backward(), and so inside its ranges. */
static uint32_t find_innermost_range(WcFactWriter *self, bool of_any_thread)
{
  for (size_t i = self->n_ranges; i-- > 0;) {
    WcOpenRange *range = &self->ranges[i];
    if (range->thread != &this_thread && !of_any_thread)
      continue;
    if (range->string == 0)
      range->string = wc_symbols_add_text(self->symbols, WC_SHARE_NAMES, range->stem);
    return range->string;
  }
  return 0;
}

/* Origins */

/* The job chooses its labels, and may give each step its own. So an origin that has one is paid
 * for from the room for names, and goes without the label once that is used up. */
static uint32_t add_origin(WcFactWriter *self, WcOrigin *origin)
{
  if (origin->range != 0 || origin->metadata != 0) {
    uint32_t number =
        wc_symbols_intern(self->symbols, WC_SHARE_NAMES, WC_SYMBOL_ORIGIN, origin, sizeof *origin);
    if (number != 0)
      return number;
    wc_store_add_flag(self->symbols->store, WC_FLAG_FACTS_LOST);
    origin->range = origin->metadata = 0;
  }
  return wc_symbols_intern(self->symbols, WC_SHARE_FACTS, WC_SYMBOL_ORIGIN, origin, sizeof *origin);
}

void wc_fact_writer_describe(WcFactWriter *self, const WcFacts *facts, WcEntry *entry)
{
  uint64_t module = find_running_module(self, &facts->modules);
  const WcNodeOrigin *node = find_node(self, facts->node);
  self->is_in_model = (module & HAS_PATH) != 0;
  WcOrigin origin = {
      .stack = entry->stack,
      .forward_stack = node != NULL ? node->stack : 0,
      .module = module == 0 && node != NULL ? node->module : number_in(module),
      .node = add_text(self, facts->node_name),
      .operator_name = add_text(self, facts->operator_name),
      .range = find_innermost_range(self, facts->phase == WC_PHASE_BACKWARD),
      .metadata = facts->metadata != NULL
                      ? wc_symbols_add_text(self->symbols, WC_SHARE_NAMES, facts->metadata)
                      : 0,
      .compile_context = add_text(self, facts->compile_context),
      .queue = entry->queue,
      .thread = entry->thread,
      .phase = facts->phase,
      .grad_mode = facts->grad_mode,
      .role = facts->role,
  };
  uint32_t number = add_origin(self, &origin);
  if (number == 0)
    return;
  entry->is_described = true;
  entry->stack = number;
  uint32_t modules_shape = (uint32_t)(module >> 32);
  wc_entry_set_shape(entry, modules_shape != 0 ? modules_shape : add_shape(self, &facts->shape));
}

/* What a census finds */

/* A model may be wrapped, which gives its parameters new paths. Other roles keep their first name,
 * or a tensor that is passed under two would be named anew for ever. */
static bool is_news(uint64_t former, uint64_t value)
{
  uint8_t role = (uint8_t)value;
  if (former == 0 || role != (uint8_t)former)
    return former == 0 || role < (uint8_t)former;
  return value != former && role != WC_TENSOR_GRADIENT && role != WC_TENSOR_INPUT;
}

bool wc_fact_writer_name_tensor(WcFactWriter *self, const WcTensor *tensor, WcEntry *entry)
{
  uint64_t key = wc_address_key(tensor->device, tensor->address);
  uint32_t module = number_in(find_module(self, &tensor->module));
  uint32_t name = add_text(self, tensor->name);
  uint64_t value = wc_hash_word(module, (uint64_t)name << 32) << 8 | tensor->role;
  if (!is_news(wc_map_get(&self->tensors, key), value) || !wc_map_put(&self->tensors, key, value))
    return false;
  *entry = (WcEntry){tensor->address,   module,
                     .stack = name,     .slack = tensor->role,
                     .type = WC_TENSOR, .device = tensor->device};
  wc_entry_set_shape(entry, add_shape(self, &tensor->shape));
  return true;
}

void wc_fact_writer_forget_tensor(WcFactWriter *self, uint8_t device, uint64_t address)
{
  wc_map_remove(&self->tensors, wc_address_key(device, address));
}

bool wc_fact_writer_set_inputs(WcFactWriter *self, const WcNamedShape *inputs, size_t count,
                               WcEntry *entry)
{
  WcInput symbol[WC_MAX_INPUTS];
  count = count < WC_MAX_INPUTS ? count : WC_MAX_INPUTS;
  for (size_t i = 0; i < count; i++)
    symbol[i] = (WcInput){add_text(self, inputs[i].name), add_shape(self, &inputs[i].shape)};
  uint32_t number = wc_symbols_intern(self->symbols, WC_SHARE_FACTS, WC_SYMBOL_INPUTS, symbol,
                                      count * sizeof *symbol);
  if (number == self->inputs)
    return false;
  self->inputs = number;
  *entry = (WcEntry){.stack = number, .type = WC_INPUTS};
  return true;
}

void wc_fact_writer_add_source(WcFactWriter *self, const char *file, uint32_t first_line,
                               const char *text, size_t size)
{
  WcSourceHead head = {wc_symbols_add_text(self->symbols, WC_SHARE_SOURCE, file), first_line};
  char *symbol = size <= WC_CHUNK_PAYLOAD / 2 ? malloc(sizeof head + size) : NULL;
  if (symbol == NULL)
    return;
  memcpy(symbol, &head, sizeof head);
  memcpy(symbol + sizeof head, text, size);
  wc_symbols_intern(self->symbols, WC_SHARE_SOURCE, WC_SYMBOL_SOURCE, symbol, sizeof head + size);
  free(symbol);
}
