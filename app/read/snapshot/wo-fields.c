#include "read/snapshot/wo-fields.h"

#include "model/wo-attributes.h"

#include <string.h>

/* A file can repeat one long string at two bytes a time. So lines of one forward stack beyond this
 * many bytes are dropped, and so are whole stacks while they outweigh the file this many times. */
#define MAX_JOINED_SIZE ((gsize)64 << 10)
#define MAX_JOINED_FACTOR 64

static WoFrameId fields_to_frame(WoParsed *parsed, const WoFields *fields)
{
  WoFrame frame = {
      .name = wo_fields_get_string(fields, WO_KEY_NAME),
      .filename = wo_fields_get_string(fields, WO_KEY_FILENAME),
      .line = wo_fields_get_number(fields, WO_KEY_LINE),
      .fx_op = wo_fields_get_string(fields, WO_KEY_FX_NODE_OP),
      .fx_name = wo_fields_get_string(fields, WO_KEY_FX_NODE_NAME),
      .fx_target = wo_fields_get_string(fields, WO_KEY_FX_NODE_TARGET),
      .fx_trace = wo_fields_get_string(fields, WO_KEY_FX_ORIGINAL_TRACE),
  };
  return wo_symbols_add_frame(parsed->symbols, &frame);
}

static WoFrameId value_to_frame(WoParsed *parsed, WoValue value)
{
  if (value.kind == WO_VALUE_FRAME)
    return (WoFrameId)value.id;

  WoFields fields = {0};
  if (value.kind == WO_VALUE_DICT)
    wo_parsed_read_fields(parsed, value, &fields);
  else
    wo_fields_set(&fields, wo_value(WO_VALUE_STRING, WO_KEY_NAME), value);
  return fields_to_frame(parsed, &fields);
}

WoStackId wo_value_to_stack(WoParsed *parsed, WoValue frames)
{
  if (G_LIKELY(frames.kind == WO_VALUE_STACK))
    return (WoStackId)frames.id;
  if (frames.kind != WO_VALUE_LIST)
    return WO_STACK_NOT_CAPTURED;

  WoContainer *list = wo_parsed_container(parsed, frames);
  if (list->as_stack == WO_NONE) {
    WoIndexVector *ids = &parsed->frame_scratch;
    ids->len = 0;
    for (gsize i = 0; i < list->items.len; i++)
      wo_vector_push(ids, value_to_frame(parsed, list->items.data[i]));
    list->as_stack = wo_symbols_add_stack(parsed->symbols, ids->data, ids->len);
  }
  return list->as_stack;
}

static WoStringId join_lines(WoParsed *parsed, WoValue lines)
{
  if (lines.kind != WO_VALUE_LIST)
    return lines.kind == WO_VALUE_STRING ? (WoStringId)lines.id : 0;

  WoContainer *list = wo_parsed_container(parsed, lines);
  if (list->as_lines != WO_NONE)
    return list->as_lines;
  if (parsed->joined_size > (list->offset + MAX_JOINED_SIZE) * MAX_JOINED_FACTOR ||
      wo_symbols_footprint(parsed->symbols) > wo_budget_allowance(parsed->budget) / 2)
    return 0;

  g_autoptr(GString) joined = g_string_new(NULL);
  for (gsize i = 0; i < list->items.len && joined->len < MAX_JOINED_SIZE; i++) {
    if (list->items.data[i].kind != WO_VALUE_STRING)
      continue;
    if (joined->len > 0 && joined->str[joined->len - 1] != '\n')
      g_string_append_c(joined, '\n');
    const char *line = wo_symbols_text(parsed->symbols, (WoStringId)list->items.data[i].id);
    g_string_append_len(joined, line, (gssize)strnlen(line, MAX_JOINED_SIZE));
  }
  parsed->joined_size += joined->len;
  list->as_lines = wo_symbols_add_string(parsed->symbols, joined->str, joined->len);
  return list->as_lines;
}

static inline void read_context(WoParsed *parsed, const WoFields *fields, WoContext *context)
{
  *context = (WoContext){
      .stream = (guint64)wo_fields_get_number(fields, WO_KEY_STREAM),
      .compile_context = wo_fields_get_string(fields, WO_KEY_COMPILE_CONTEXT),
      .user_metadata = wo_fields_get_string(fields, WO_KEY_USER_METADATA),
      .internal_metadata = wo_fields_get_string(fields, WO_KEY_INTERNAL_METADATA),
      .category = wo_fields_get_string(fields, WO_KEY_CATEGORY),
  };
  if (context->compile_context == WO_WORD_NOT_APPLICABLE)
    context->compile_context = 0;
  if (wo_fields_has(fields, WO_KEY_FORWARD_FRAMES))
    context->forward_frames = join_lines(parsed, wo_fields_get(fields, WO_KEY_FORWARD_FRAMES));

  WoKey pool_key = wo_fields_has(fields, WO_KEY_POOL_ID) ? WO_KEY_POOL_ID : WO_KEY_SEGMENT_POOL_ID;
  WoValue pool = wo_fields_get(fields, pool_key);
  if (pool.kind == WO_VALUE_PAIR) {
    context->pool = *(const WoPool *)wo_interner_get(&parsed->pairs, (guint32)pool.id);
    context->has_pool = TRUE;
  }
}

/* Not memcmp, nor ==, which the compiler merges into wide loads: those would stall on the narrow
 * fields that were just written. */
static inline gboolean context_equal(const WoContext *a, const WoContext *b)
{
  guint64 differing = a->stream ^ b->stream;
  differing |= a->pool.id[0] ^ b->pool.id[0];
  differing |= a->pool.id[1] ^ b->pool.id[1];
  differing |= a->has_pool ^ b->has_pool;
  differing |= a->compile_context ^ b->compile_context;
  differing |= a->user_metadata ^ b->user_metadata;
  differing |= a->internal_metadata ^ b->internal_metadata;
  differing |= a->category ^ b->category;
  differing |= a->forward_frames ^ b->forward_frames;
  differing |= a->unknown_action ^ b->unknown_action;
  return differing == 0;
}

static void read_facts(WoParsed *parsed, WoValue dict, WoContext *facts)
{
  for (const WoAttribute *row = wo_attributes; row < wo_attributes + WO_N_ATTRIBUTES; row++) {
    if (row->uses & WO_USE_FACT)
      wo_context_set_text(facts, row, wo_value_get_string(wo_parsed_find(parsed, dict, row->name)));
  }
  facts->forward_stack = wo_value_to_stack(parsed, wo_parsed_find(parsed, dict, "forward_stack"));
}

/* What `whyoom export` puts under the key "whyoom". */
static void add_exported_facts(WoParsed *parsed, WoValue dict, WoContext *context)
{
  if (dict.kind != WO_VALUE_DICT)
    return;
  if (wo_parsed_container(parsed, dict)->as_facts == WO_NONE) {
    WoContext facts = {0};
    read_facts(parsed, dict, &facts);
    wo_parsed_container(parsed, dict)->as_facts = wo_symbols_add_context(parsed->symbols, &facts);
  }
  const WoContext *facts =
      wo_symbols_context(parsed->symbols, wo_parsed_container(parsed, dict)->as_facts);
  for (const WoAttribute *row = wo_attributes; row < wo_attributes + WO_N_ATTRIBUTES; row++) {
    if (row->uses & WO_USE_FACT)
      wo_context_set_text(context, row, wo_context_get_text(facts, row));
  }
  context->forward_stack = facts->forward_stack;
}

static inline WoContextId add_context(WoParsed *parsed, const WoFields *fields, WoContext *context)
{
  if (G_UNLIKELY(wo_fields_has(fields, WO_KEY_WHYOOM))) {
    add_exported_facts(parsed, wo_fields_get(fields, WO_KEY_WHYOOM), context);
    return wo_symbols_add_context(parsed->symbols, context);
  }
  if (G_UNLIKELY(!context_equal(context, &parsed->last_context))) {
    parsed->last_context = *context;
    parsed->last_context_id = wo_symbols_add_context(parsed->symbols, &parsed->last_context);
  }
  return parsed->last_context_id;
}

WoContextId wo_fields_to_context(WoParsed *parsed, const WoFields *fields)
{
  WoContext context;
  read_context(parsed, fields, &context);
  return add_context(parsed, fields, &context);
}

WoKey wo_fields_to_event(WoParsed *parsed, const WoFields *fields, WoEvent *event)
{
  WoStringId name = wo_fields_get_string(fields, WO_KEY_ACTION);
  gboolean is_known = name >= WO_WORD_FIRST_ACTION && name <= WO_WORD_LAST_ACTION;
  WoAction action = is_known ? name - WO_WORD_FIRST_ACTION : WO_ACTION_UNKNOWN;

  /* Only the actions that move memory need sound numbers; a refused request can be any size. */
  guint64 address;
  gint64 size;
  WoKey address_key = action == WO_ACTION_OOM ? WO_KEY_DEVICE_FREE : WO_KEY_ADDR;
  if (G_UNLIKELY(!wo_fields_get_bits(fields, address_key, &address))) {
    if (action < WO_ACTION_OOM)
      return address_key;
    address = 0;
  }
  if (G_UNLIKELY(!wo_fields_get_size(fields, WO_KEY_SIZE, &size))) {
    if (action < WO_ACTION_OOM)
      return WO_KEY_SIZE;
    gboolean is_huge = wo_fields_get(fields, WO_KEY_SIZE).kind == WO_VALUE_UNSIGNED;
    size = is_huge ? G_MAXINT64 : MAX(wo_fields_get_number(fields, WO_KEY_SIZE), 0);
  }

  WoContext context;
  read_context(parsed, fields, &context);
  context.unknown_action = is_known ? 0 : name;
  *event = (WoEvent){
      .address = address,
      .size = size,
      .time_us = wo_fields_get_number(fields, WO_KEY_TIME_US),
      .stack = wo_value_to_stack(parsed, wo_fields_get(fields, WO_KEY_FRAMES)),
      .context = add_context(parsed, fields, &context),
      .action = action,
  };
  return WO_KEY_NONE;
}

static WoBlockState read_state(const WoFields *fields)
{
  WoStringId state = wo_fields_get_string(fields, WO_KEY_STATE);
  if (state == WO_WORD_ACTIVE_ALLOCATED)
    return WO_BLOCK_ALLOCATED;
  return state == WO_WORD_INACTIVE || state == 0 ? WO_BLOCK_INACTIVE : WO_BLOCK_PENDING_FREE;
}

/* Before 2.1 a block's request and stack are in the first entry of its `history`. */
static WoKey read_history(WoParsed *parsed, WoValue history, WoBlock *block)
{
  if (history.kind != WO_VALUE_LIST)
    return WO_KEY_NONE;
  const WoContainer *entries = wo_parsed_container(parsed, history);
  if (entries->items.len == 0 || entries->items.data[0].kind != WO_VALUE_DICT)
    return WO_KEY_NONE;

  WoFields entry;
  wo_parsed_read_fields(parsed, entries->items.data[0], &entry);
  block->stack = wo_value_to_stack(parsed, wo_fields_get(&entry, WO_KEY_FRAMES));
  if (wo_fields_has(&entry, WO_KEY_REAL_SIZE) &&
      !wo_fields_get_size(&entry, WO_KEY_REAL_SIZE, &block->requested))
    return WO_KEY_REAL_SIZE;
  return WO_KEY_NONE;
}

WoKey wo_fields_to_block(WoParsed *parsed, const WoFields *fields, WoBlock *block)
{
  *block = (WoBlock){
      .state = read_state(fields),
      .has_address = wo_fields_has(fields, WO_KEY_ADDRESS),
  };
  if (!wo_fields_get_bits(fields, WO_KEY_ADDRESS, &block->address))
    return WO_KEY_ADDRESS;
  if (!wo_fields_get_size(fields, WO_KEY_SIZE, &block->size))
    return WO_KEY_SIZE;
  /* An inactive block's request and history are those of a former occupant. */
  if (block->state == WO_BLOCK_INACTIVE)
    return WO_KEY_NONE;

  block->requested = block->size;
  block->context = wo_fields_to_context(parsed, fields);
  WoKey fault = read_history(parsed, wo_fields_get(fields, WO_KEY_HISTORY), block);
  if (wo_fields_has(fields, WO_KEY_FRAMES))
    block->stack = wo_value_to_stack(parsed, wo_fields_get(fields, WO_KEY_FRAMES));
  if (wo_fields_has(fields, WO_KEY_REQUESTED_SIZE) &&
      !wo_fields_get_size(fields, WO_KEY_REQUESTED_SIZE, &block->requested))
    return WO_KEY_REQUESTED_SIZE;
  return fault;
}

static gboolean seal_event(WoParsed *parsed, const WoFields *fields, WoValue *sealed)
{
  WoEventVector *events = &parsed->events;
  wo_vector_reserve(events, events->len + 1);
  if (wo_fields_to_event(parsed, fields, &events->data[events->len]) != WO_KEY_NONE)
    return FALSE;
  *sealed = wo_value(WO_VALUE_EVENT, events->len++);
  return TRUE;
}

static gboolean seal_block(WoParsed *parsed, const WoFields *fields, WoValue *sealed)
{
  WoBlockVector *blocks = &parsed->blocks;
  wo_vector_reserve(blocks, blocks->len + 1);
  if (wo_fields_to_block(parsed, fields, &blocks->data[blocks->len]) != WO_KEY_NONE)
    return FALSE;
  *sealed = wo_value(WO_VALUE_BLOCK, blocks->len++);
  return TRUE;
}

/* A snapshot, segment, settings dict, history entry or annotation, whatever keys were added. */
static inline gboolean must_stay_dict(const WoFields *fields)
{
  return wo_fields_has(fields, WO_KEY_SEGMENTS) || wo_fields_has(fields, WO_KEY_DEVICE_TRACES) ||
         wo_fields_has(fields, WO_KEY_BLOCKS) || wo_fields_has(fields, WO_KEY_TOTAL_SIZE) ||
         wo_fields_has(fields, WO_KEY_MAX_SPLIT_SIZE) || wo_fields_has(fields, WO_KEY_REAL_SIZE) ||
         (wo_fields_has(fields, WO_KEY_STAGE) && !wo_fields_has(fields, WO_KEY_SIZE));
}

gboolean wo_fields_seal(WoParsed *parsed, const WoFields *fields, WoValue *sealed)
{
  if (must_stay_dict(fields))
    return FALSE;
  if (wo_fields_has(fields, WO_KEY_ACTION))
    return seal_event(parsed, fields, sealed);
  if (wo_fields_has(fields, WO_KEY_STATE))
    return seal_block(parsed, fields, sealed);
  if (wo_fields_has(fields, WO_KEY_SIZE) ||
      (!wo_fields_has(fields, WO_KEY_FILENAME) && !wo_fields_has(fields, WO_KEY_LINE)))
    return FALSE;
  *sealed = wo_value(WO_VALUE_FRAME, fields_to_frame(parsed, fields));
  return TRUE;
}

static gboolean seal_list(WoParsed *self, WoValue list, WoValue *sealed)
{
  const WoContainer *container = wo_parsed_container(self, list);
  const WoValue *items = container->items.data;
  if (container->items.len == 2 && wo_value_is_integer(items[0]) && wo_value_is_integer(items[1])) {
    *sealed = wo_parsed_add_pair(self, items[0].id, items[1].id);
    return TRUE;
  }

  for (gsize i = 0; i < container->items.len; i++) {
    if (items[i].kind != WO_VALUE_FRAME)
      return FALSE;
  }
  *sealed = wo_value(WO_VALUE_STACK, wo_value_to_stack(self, list));
  return TRUE;
}

static gboolean seal_dict(WoParsed *self, WoValue dict, WoValue *sealed)
{
  WoFields fields;
  wo_parsed_read_fields(self, dict, &fields);
  return wo_fields_seal(self, &fields, sealed);
}

WoValue wo_parsed_seal(WoParsed *self, WoValue container)
{
  if (wo_parsed_container(self, container)->is_shared)
    return container;

  WoValue sealed;
  gboolean is_compact = container.kind == WO_VALUE_LIST ? seal_list(self, container, &sealed)
                                                        : seal_dict(self, container, &sealed);
  if (!is_compact)
    return container;
  wo_vector_push(&self->spare_containers, (guint32)container.id);
  return sealed;
}
