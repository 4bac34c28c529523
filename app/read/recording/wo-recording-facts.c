#include "read/recording/wo-recording-facts.h"

#include "model/wo-role.h"
#include "model/wo-shape.h"

#include <string.h>

#define MISSING_PREFIX "missing."
/* Beyond what the recorder writes. */
#define MAX_DIMENSIONS 16
#define MAX_INPUTS 16
#define MAX_NAME_LENGTH 1024

void wo_fact_import_clear(WoFactImport *self)
{
  wo_address_table_clear(&self->contexts);
  wo_interner_clear(&self->tensors);
  wo_vector_clear(&self->tensor_contexts);
}

/* NULL unless it is there, with at least `least` bytes. */
static const void *find_symbol(const WoFactImport *self, WcSymbolKind kind, guint32 number,
                               gsize least, guint32 *size)
{
  const void *symbol = wo_recording_get_symbol(self->symbols->recording, kind, number, size);
  return symbol != NULL && *size >= least ? symbol : NULL;
}

static WoStringId add_text(WoFactImport *self, const char *text)
{
  return wo_symbols_add_string(self->symbols->symbols, text, strlen(text));
}

static const char *get_text(const WoFactImport *self, WoStringId id)
{
  return wo_symbols_text(self->symbols->symbols, id);
}

static void read_shape(WoFactImport *self, guint32 number, WoStringId *shape, WoStringId *dtype)
{
  guint32 size = 0;
  const WcShapeHead *head = find_symbol(self, WC_SYMBOL_SHAPE, number, sizeof *head, &size);
  if (head == NULL)
    return;
  gsize count = MIN((size - sizeof *head) / sizeof(gint64), MAX_DIMENSIONS);
  g_autofree char *text = wo_shape_format((const gint64 *)(head + 1), count);
  *shape = add_text(self, text);
  *dtype = wo_symbol_import_string(self->symbols, head->dtype);
}

/* A module without a path, such as the model itself, goes by its class. Returns the path. */
static WoStringId read_module(WoFactImport *self, guint64 number, WoContext *context)
{
  guint32 size = 0;
  const WcModuleName *module =
      find_symbol(self, WC_SYMBOL_MODULE, (guint32)number, sizeof *module, &size);
  if (module == NULL)
    return 0;
  WoStringId path = wo_symbol_import_string(self->symbols, module->path);
  context->module_class = wo_symbol_import_string(self->symbols, module->class_name);
  context->module = path != 0 ? path : context->module_class;
  return path;
}

static WoStringId name_role(WoFactImport *self, guint32 role)
{
  static const WoRole roles[] = {
      [WC_TENSOR_PARAMETER] = WO_ROLE_PARAMETER,
      [WC_TENSOR_BUFFER] = WO_ROLE_BUFFER,
      [WC_TENSOR_GRADIENT] = WO_ROLE_GRADIENT,
      [WC_TENSOR_OPTIMIZER_STATE] = WO_ROLE_OPTIMIZER_STATE,
      [WC_TENSOR_INPUT] = WO_ROLE_INPUT,
      [WC_TENSOR_WORKSPACE] = WO_ROLE_WORKSPACE,
  };
  return role > 0 && role < G_N_ELEMENTS(roles) ? add_text(self, wo_role_name(roles[role])) : 0;
}

static WoStringId name_phase(WoFactImport *self, guint8 phase)
{
  static const WoPhase phases[] = {
      [WC_PHASE_FORWARD] = WO_PHASE_FORWARD,
      [WC_PHASE_BACKWARD] = WO_PHASE_BACKWARD,
      [WC_PHASE_EVALUATION] = WO_PHASE_EVALUATION,
  };
  return phase > 0 && phase < G_N_ELEMENTS(phases) ? add_text(self, wo_phase_name(phases[phase]))
                                                   : 0;
}

static WoContextId add_context(WoFactImport *self, const WcOrigin *origin, guint32 shape)
{
  WoSymbolImport *symbols = self->symbols;
  WoContextId plain = wo_symbol_import_context(symbols, origin->queue, origin->thread);
  WoContext context = *wo_symbols_context(symbols->symbols, plain);
  read_shape(self, shape, &context.shape, &context.dtype);
  read_module(self, origin->module, &context);
  context.forward_stack = wo_symbol_import_stack(symbols, origin->forward_stack);
  context.autograd_node = wo_symbol_import_string(symbols, origin->node);
  context.operator_name = wo_symbol_import_string(symbols, origin->operator_name);
  context.range = wo_symbol_import_string(symbols, origin->range);
  context.user_metadata = wo_symbol_import_string(symbols, origin->metadata);
  context.compile_context = wo_symbol_import_string(symbols, origin->compile_context);
  context.role = name_role(self, origin->role);
  context.phase = name_phase(self, origin->phase);
  if (origin->grad_mode != WC_GRAD_UNKNOWN)
    context.grad_mode = add_text(self, origin->grad_mode == WC_GRAD_ON ? "on" : "off");
  return wo_symbols_add_context(symbols->symbols, &context);
}

void wo_fact_import_describe(WoFactImport *self, const WcEntry *entry, WoEvent *event)
{
  guint32 size = 0;
  const WcOrigin *origin = find_symbol(self, WC_SYMBOL_ORIGIN, entry->stack, sizeof *origin, &size);
  self->symbols->lacks_stacks |= origin == NULL;
  if (origin == NULL)
    return;
  guint64 key = (guint64)entry->stack << 32 | wc_entry_get_shape(entry);
  WoContextId context = wo_address_table_get(&self->contexts, key);
  if (G_UNLIKELY(context == WO_NONE)) {
    context = add_context(self, origin, wc_entry_get_shape(entry));
    wo_address_table_put(&self->contexts, key, context);
  }
  event->stack = wo_symbol_import_stack(self->symbols, origin->stack);
  event->context = context;
}

/* The owner's shape beats that of the allocation, which may be transposed, unless the tensor is
 * only a view of a part. */
static void take_tensors_shape(WoFactImport *self, guint32 number, gint64 size, WoContext *context)
{
  WoStringId shape = 0;
  WoStringId dtype = 0;
  read_shape(self, number, &shape, &dtype);
  if (wo_shape_has_size(get_text(self, shape), get_text(self, dtype), size)) {
    context->shape = shape;
    context->dtype = dtype;
  }
}

static WoContextId add_tensor(WoFactImport *self, const WcEntry *entry, const WoBlock *block)
{
  WoContext context = *wo_symbols_context(self->symbols->symbols, block->context);
  /* What one model or a graph hands to another is an activation. */
  gboolean is_computed = context.module != 0 || context.phase == name_phase(self, WC_PHASE_FORWARD);
  if (entry->slack == WC_TENSOR_INPUT && is_computed)
    return block->context;

  WoStringId path = read_module(self, entry->size, &context);
  WoStringId key = wo_symbol_import_string(self->symbols, entry->stack);
  g_autofree char *name =
      g_strdup_printf("%.*s%s%.*s", MAX_NAME_LENGTH, get_text(self, path), path != 0 ? "." : "",
                      MAX_NAME_LENGTH, get_text(self, key));
  context.name = add_text(self, name);
  context.role = name_role(self, entry->slack);
  take_tensors_shape(self, wc_entry_get_shape(entry), block->requested, &context);
  return wo_symbols_add_context(self->symbols->symbols, &context);
}

WoContextId wo_fact_import_tensor(WoFactImport *self, const WcEntry *entry, const WoBlock *block)
{
  const guint64 key[] = {block->context, (guint64)block->requested, entry->size, entry->stack,
                         entry->slack,   wc_entry_get_shape(entry)};
  guint32 number = wo_interner_add(&self->tensors, key, sizeof key);
  if (number == self->tensor_contexts.len)
    wo_vector_push(&self->tensor_contexts, add_tensor(self, entry, block));
  g_assert(self->tensor_contexts.data != NULL);
  return self->tensor_contexts.data[number];
}

void wo_fact_import_inputs(WoFactImport *self, guint32 number, gint64 time_us, WoSnapshot *snapshot)
{
  guint32 size = 0;
  const WcInput *tensors = find_symbol(self, WC_SYMBOL_INPUTS, number, sizeof *tensors, &size);
  if (tensors == NULL)
    wo_vector_push(&snapshot->inputs, (WoInput){time_us, .begins_call = TRUE});
  for (gsize i = 0; tensors != NULL && i < MIN(size / sizeof *tensors, MAX_INPUTS); i++) {
    WoInput input = {time_us, wo_symbol_import_string(self->symbols, tensors[i].name),
                     .begins_call = i == 0};
    read_shape(self, tensors[i].shape, &input.shape, &input.dtype);
    wo_vector_push(&snapshot->inputs, input);
  }
}

static void add_lines(WoFactImport *self, const WcSourceHead *head, const char *end)
{
  WoSymbols *symbols = self->symbols->symbols;
  WoStringId file = wo_symbol_import_string(self->symbols, head->file);
  gint64 first_line = head->first_line;
  wo_symbol_import_place(self->symbols, &file, &first_line);
  WoSourceLine line = {file, (guint32)first_line};
  for (const char *at = (const char *)(head + 1), *stop;
       (stop = memchr(at, '\n', (gsize)(end - at))) != NULL; at = stop + 1) {
    line.text = wo_symbols_add_string(symbols, at, (gsize)(stop - at));
    wo_symbols_add_source_line(symbols, line);
    line.line++;
  }
}

void wo_fact_import_source(WoFactImport *self)
{
  gsize count = self->symbols->recording->symbols.of_kind[WC_SYMBOL_SOURCE].len;
  gsize total = 0;
  for (guint32 number = 1; number <= count && total <= WC_MAX_SOURCE_SIZE; number++) {
    guint32 size = 0;
    const WcSourceHead *head = find_symbol(self, WC_SYMBOL_SOURCE, number, sizeof *head, &size);
    if (head != NULL)
      add_lines(self, head, (const char *)head + size);
    total += size;
  }
}

WoStringId wo_fact_import_missing(WoFactImport *self)
{
  GHashTable *properties = self->symbols->recording->symbols.properties;
  g_autoptr(GList) keys = g_list_sort(g_hash_table_get_keys(properties), (GCompareFunc)strcmp);
  g_autoptr(GString) names = g_string_new(NULL);
  for (const GList *key = keys; key != NULL; key = key->next) {
    if (g_str_has_prefix(key->data, MISSING_PREFIX))
      g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "",
                             (const char *)key->data + strlen(MISSING_PREFIX));
  }
  return add_text(self, names->str);
}
