#include "infer/wo-texts.h"

#include "base/wo-text.h"
#include "infer/wo-site-clues.h"

#include <string.h>

#define MAX_TEXT_LENGTH 65536

static WoTextId add_text(WoTexts *self, const char *text)
{
  return text != NULL ? wo_interner_add(&self->texts, text, strlen(text)) : 0;
}

/* Contexts */

/* "model.layers.3.mlp" becomes "model.layers.*.mlp". */
static WoTextId add_pattern(WoTexts *self, const char *path, const char *class_name)
{
  g_autoptr(GString) pattern = g_string_new(NULL);
  for (const char *part = path; pattern->len < MAX_TEXT_LENGTH; part++) {
    gsize length = strcspn(part, ".");
    if (length > 0 && strspn(part, "0123456789") == length)
      g_string_append_c(pattern, '*');
    else
      g_string_append_len(pattern, part, (gssize)length);
    part += length;
    if (*part == '\0')
      break;
    g_string_append_c(pattern, '.');
  }
  g_string_append_c(pattern, '\0');
  g_string_append_len(pattern, class_name, (gssize)strnlen(class_name, MAX_TEXT_LENGTH));
  return wo_interner_add(&self->texts, pattern->str, pattern->len);
}

static WoTextId find_pattern(WoTexts *self, WoAddressTable *known, const WoContext *context)
{
  const WoSymbols *symbols = self->device->symbols;
  guint64 key = (guint64)context->module << 32 | context->module_class;
  WoTextId pattern = context->module != 0 ? wo_address_table_get(known, key) : 0;
  if (pattern == WO_NONE) {
    pattern = add_pattern(self, wo_symbols_text(symbols, context->module),
                          wo_symbols_text(symbols, context->module_class));
    wo_address_table_put(known, key, pattern);
  }
  return pattern;
}

static void read_contexts(WoTexts *self)
{
  const WoSymbols *symbols = self->device->symbols;
  guint32 count = wo_interner_count(&symbols->contexts);
  g_auto(WoAddressTable) patterns = {0};
  self->of_string = g_new0(WoTextId, symbols->texts.len);
  self->pattern_of_context = g_new(WoTextId, count);
  for (WoContextId id = 0; id < count; id++) {
    const WoContext *context = wo_symbols_context(symbols, id);
    self->pattern_of_context[id] = find_pattern(self, &patterns, context);
    for (const WoAttribute *row = wo_attributes; row < wo_attributes + WO_N_ATTRIBUTES; row++) {
      WoStringId string = wo_attribute_has_field(row) ? wo_context_get_text(context, row) : 0;
      if (string != 0 && self->of_string[string] == 0)
        self->of_string[string] = add_text(self, wo_symbols_text(symbols, string));
    }
  }
}

/* Stacks */

typedef struct {
  WoTextId node;
  WoTextId operator_name;
  gboolean enters_compiled;
} FrameTexts;

static FrameTexts read_frame(WoTexts *self, const WoSites *sites, WoFrameId id)
{
  const WoSymbols *symbols = self->device->symbols;
  const WoFrame *frame = wo_symbols_frame(symbols, id);
  const char *name = wo_symbols_text(symbols, frame->name);
  if (sites->frame_kinds[id] < WO_FRAME_NATIVE)
    return (FrameTexts){.enters_compiled = wo_frame_enters_compiled(
                            wo_symbols_text(symbols, frame->filename), name)};
  g_autofree char *node = wo_autograd_node_name(name);
  g_autofree char *operator_name = wo_operator_name(name);
  return (FrameTexts){add_text(self, node), add_text(self, operator_name)};
}

/* By the function that was compiled, or if that is PyTorch's own, by the line that calls it. */
static WoTextId name_compiled_region(WoTexts *self, const WoSites *sites, WoStack stack,
                                     guint32 entry)
{
  const WoSymbols *symbols = self->device->symbols;
  guint32 found = WO_NONE;
  for (guint32 i = 0; i < stack.depth && (i < entry || found == WO_NONE); i++)
    found = sites->frame_ranks[stack.frames[i]] >= WO_FRAME_RANK_PACKAGE ? i : found;
  if (found == WO_NONE)
    return add_text(self, "torch.compile");
  const WoFrame *frame = wo_symbols_frame(symbols, stack.frames[found]);
  const char *path = wo_text_basename(wo_symbols_text(symbols, frame->filename));
  g_autofree char *file = wo_text_name_file(path);
  g_autofree char *line = wo_text_name_line(path, frame->line, NULL);
  g_autofree char *name = found < entry ? g_strdup_printf("torch.compile(%s:%s)", file,
                                                          wo_symbols_text(symbols, frame->name))
                                        : g_strdup_printf("torch.compile(%s)", line);
  return add_text(self, name);
}

/* The innermost node, the outermost operator in it, and the outermost compiled function. */
static void read_stack(WoTexts *self, const WoSites *sites, const FrameTexts *frames, WoStackId id)
{
  const WoSymbols *symbols = self->device->symbols;
  WoStack stack = wo_symbols_stack(symbols, id);
  guint32 compiled = WO_NONE;
  for (guint32 i = 0; i < stack.depth; i++) {
    const FrameTexts *frame = &frames[stack.frames[i]];
    if (self->nodes[id] == 0 && frame->operator_name != 0)
      self->operators[id] = frame->operator_name;
    if (self->nodes[id] == 0)
      self->nodes[id] = frame->node;
    compiled = frame->enters_compiled ? i : compiled;
  }
  if (compiled != WO_NONE && (sites->stack_phases[id] & WO_STACK_IN_COMPILED))
    self->compiled_regions[id] = name_compiled_region(self, sites, stack, compiled);
}

static void read_stacks(WoTexts *self, const WoSites *sites)
{
  const WoSymbols *symbols = self->device->symbols;
  guint32 n_frames = wo_interner_count(&symbols->frames);
  g_autofree FrameTexts *frames = g_new0(FrameTexts, n_frames + 1);
  gboolean has_any = FALSE;
  for (WoFrameId id = 0; id < n_frames; id++) {
    frames[id] = read_frame(self, sites, id);
    has_any |= frames[id].node != 0 || frames[id].operator_name != 0 || frames[id].enters_compiled;
  }

  guint32 n_stacks = wo_interner_count(&symbols->stacks);
  self->nodes = g_new0(WoTextId, n_stacks);
  self->operators = g_new0(WoTextId, n_stacks);
  self->compiled_regions = g_new0(WoTextId, n_stacks);
  for (WoStackId id = 0; has_any && id < n_stacks; id++)
    read_stack(self, sites, frames, id);
}

/* Ranges. A recording states them for each allocation, since it also knows the thread. */

static void read_ranges(WoTexts *self)
{
  const WoDevice *device = self->device;
  if (device->has_facts || device->ranges.len == 0)
    return;
  const WoTimeline *extents = &device->allocations;
  g_autofree WoTextId *stems = g_new0(WoTextId, device->symbols->texts.len);
  g_auto(WoRangeCursor) cursor = {device};
  self->range_of_allocation = g_new0(WoTextId, extents->extents.len + 1);
  for (gsize i = device->n_older; i < extents->extents.len; i++) {
    const WoRange *range = wo_range_cursor_find(&cursor, wo_timeline_get(extents, i).birth - 1);
    if (range != NULL && stems[range->name] == 0) {
      g_autofree char *stem = wo_annotation_stem(wo_symbols_text(device->symbols, range->name));
      stems[range->name] = add_text(self, stem);
    }
    self->range_of_allocation[i] = range != NULL ? stems[range->name] : 0;
  }
}

/* Holders. The latest search that has seen a block names its holder, unless it knows less. */

static void read_holder(WoTexts *self, const WoHolderSearch *search, const WoHolder *holder)
{
  g_autofree char *name = wo_holder_describe(holder, self->device->symbols);
  WoTextId text = add_text(self, name);
  gboolean is_telling = holder->kind < WO_HOLDER_STEP && !wo_holder_is_left_over(holder, search);
  for (gsize i = 0; i < holder->allocations.len; i++) {
    WoTextId *known = &self->holder_of_allocation[holder->allocations.data[i]];
    if (is_telling || *known == 0)
      *known = text;
  }
}

static void read_holders(WoTexts *self)
{
  const WoDevice *device = self->device;
  if (device->searches.len > 0)
    self->holder_of_allocation = g_new0(WoTextId, device->allocations.extents.len + 1);
  for (gsize i = 0; i < device->searches.len; i++) {
    const WoHolderSearch *search = &device->searches.data[i];
    for (gsize j = 0; j < search->holders.len; j++)
      read_holder(self, search, &search->holders.data[j]);
  }
}

void wo_texts_init(WoTexts *self, const WoSites *sites)
{
  *self = (WoTexts){sites->device};
  add_text(self, "");
  read_contexts(self);
  read_stacks(self, sites);
  read_ranges(self);
  read_holders(self);
}

void wo_texts_clear(WoTexts *self)
{
  wo_interner_clear(&self->texts);
  g_free(self->of_string);
  g_free(self->pattern_of_context);
  g_free(self->nodes);
  g_free(self->operators);
  g_free(self->compiled_regions);
  g_free(self->range_of_allocation);
  g_free(self->holder_of_allocation);
  *self = (WoTexts){0};
}

static WoTextId look_up(const WoTextId *of_allocation, guint32 allocation)
{
  return of_allocation != NULL && allocation != WO_NONE ? of_allocation[allocation] : 0;
}

static WoTextId find_in_field(const WoTexts *self, WoAttributeId attribute, WoStackId stack,
                              const WoContext *context, guint32 allocation)
{
  WoTextId stated = self->of_string[wo_context_get_text(context, &wo_attributes[attribute])];
  if (stated != 0)
    return stated;
  switch (attribute) {
  case WO_BY_AUTOGRAD_NODE:
    return self->nodes[stack];
  case WO_BY_OPERATOR:
    return self->operators[stack];
  case WO_BY_COMPILE_CONTEXT:
    return self
        ->compiled_regions[self->compiled_regions[stack] != 0 ? stack : context->forward_stack];
  case WO_BY_RANGE:
    return look_up(self->range_of_allocation, allocation);
  default:
    return 0;
  }
}

WoTextId wo_texts_find(const WoTexts *self, WoAttributeId attribute, WoStackId stack,
                       WoContextId context_id, guint32 allocation)
{
  static const WoAttributeId labels[] = {WO_BY_USER_METADATA, WO_BY_RANGE, WO_BY_COMPILE_CONTEXT};
  const WoContext *context = wo_symbols_context(self->device->symbols, context_id);
  if (attribute == WO_BY_MODULE_PATTERN)
    return self->pattern_of_context[context_id];
  if (attribute == WO_BY_HOLDER)
    return look_up(self->holder_of_allocation, allocation);
  if (attribute != WO_BY_LABEL)
    return find_in_field(self, attribute, stack, context, allocation);

  WoTextId label = 0;
  for (gsize i = 0; label == 0 && i < G_N_ELEMENTS(labels); i++)
    label = find_in_field(self, labels[i], stack, context, allocation);
  return label;
}

const char *wo_texts_get_class(const WoTexts *self, WoTextId pattern)
{
  const char *text = wo_texts_get(self, pattern);
  return text + strlen(text) + 1;
}
