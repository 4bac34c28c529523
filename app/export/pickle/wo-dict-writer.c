#include "export/pickle/wo-dict-writer.h"

#include "model/wo-attributes.h"

void wo_dict_writer_init(WoDictWriter *self, const WoSymbols *symbols, WoOutput *output)
{
  *self = (WoDictWriter){
      .symbols = symbols,
      .word_memos = g_hash_table_new(NULL, NULL),
      .string_memos = g_new0(WoMemo, symbols->texts.len),
      .frame_memos = g_new0(WoMemo, wo_interner_count(&symbols->frames)),
      .stack_memos = g_new0(WoMemo, wo_interner_count(&symbols->stacks)),
      .forward_memos = g_new0(WoMemo, symbols->texts.len),
      .fact_memos = g_new0(WoMemo, wo_interner_count(&symbols->contexts)),
  };
  wo_pickler_init(&self->pickler, output);
}

void wo_dict_writer_clear(WoDictWriter *self)
{
  wo_pickler_clear(&self->pickler);
  g_clear_pointer(&self->word_memos, g_hash_table_unref);
  g_free(self->string_memos);
  g_free(self->frame_memos);
  g_free(self->stack_memos);
  g_free(self->forward_memos);
  g_free(self->fact_memos);
}

/* A word is a string that outlives the writer, and is recognised by its address. */
static void put_word(WoDictWriter *self, const char *word)
{
  WoMemo memo = GPOINTER_TO_UINT(g_hash_table_lookup(self->word_memos, word));
  if (wo_pickler_repeat(&self->pickler, memo))
    return;
  wo_pickler_string(&self->pickler, word);
  memo = wo_pickler_remember(&self->pickler);
  g_hash_table_insert(self->word_memos, (gpointer)word, GUINT_TO_POINTER(memo));
}

static void add_word(WoDictWriter *self, const char *key, const char *word)
{
  put_word(self, key);
  put_word(self, word);
}

static void add_int(WoDictWriter *self, const char *key, gint64 value)
{
  put_word(self, key);
  wo_pickler_int(&self->pickler, value);
}

static void add_unsigned(WoDictWriter *self, const char *key, guint64 value)
{
  put_word(self, key);
  wo_pickler_unsigned(&self->pickler, value);
}

static void put_string(WoDictWriter *self, WoStringId id)
{
  if (wo_pickler_repeat(&self->pickler, self->string_memos[id]))
    return;
  wo_pickler_string(&self->pickler, wo_symbols_text(self->symbols, id));
  self->string_memos[id] = wo_pickler_remember(&self->pickler);
}

static void add_string(WoDictWriter *self, const char *key, WoStringId id)
{
  put_word(self, key);
  put_string(self, id);
}

static void add_string_if_any(WoDictWriter *self, const char *key, WoStringId id)
{
  if (id != 0)
    add_string(self, key, id);
}

static void put_frame(WoDictWriter *self, WoFrameId id)
{
  if (wo_pickler_repeat(&self->pickler, self->frame_memos[id]))
    return;
  const WoFrame *frame = wo_symbols_frame(self->symbols, id);
  wo_pickler_begin_dict(&self->pickler);
  add_string(self, "name", frame->name);
  add_string(self, "filename", frame->filename);
  add_int(self, "line", frame->line);
  add_string_if_any(self, "fx_node_op", frame->fx_op);
  add_string_if_any(self, "fx_node_name", frame->fx_name);
  add_string_if_any(self, "fx_node_target", frame->fx_target);
  add_string_if_any(self, "fx_original_trace", frame->fx_trace);
  wo_pickler_end_dict(&self->pickler);
  self->frame_memos[id] = wo_pickler_remember(&self->pickler);
}

static void add_stack(WoDictWriter *self, const char *key, WoStackId id)
{
  if (id == WO_STACK_NOT_CAPTURED)
    return;
  put_word(self, key);
  if (wo_pickler_repeat(&self->pickler, self->stack_memos[id]))
    return;
  WoStack stack = wo_symbols_stack(self->symbols, id);
  wo_pickler_begin_list(&self->pickler);
  for (guint32 i = 0; i < stack.depth; i++)
    put_frame(self, stack.frames[i]);
  wo_pickler_end_list(&self->pickler);
  self->stack_memos[id] = wo_pickler_remember(&self->pickler);
}

static void add_lines_if_any(WoDictWriter *self, const char *key, WoStringId id)
{
  if (id == 0)
    return;
  put_word(self, key);
  if (wo_pickler_repeat(&self->pickler, self->forward_memos[id]))
    return;
  /* The model keeps the entries joined, and PyTorch's viewer joins them too. */
  wo_pickler_begin_list(&self->pickler);
  wo_pickler_string(&self->pickler, wo_symbols_text(self->symbols, id));
  wo_pickler_end_list(&self->pickler);
  self->forward_memos[id] = wo_pickler_remember(&self->pickler);
}

static void add_pool(WoDictWriter *self, const char *key, const WoContext *context)
{
  if (!context->has_pool && !wo_pool_is_private(context->pool))
    return;
  put_word(self, key);
  wo_pickler_pair(&self->pickler, context->pool.id[0], context->pool.id[1]);
}

static gboolean has_facts(const WoContext *context)
{
  for (const WoAttribute *row = wo_attributes; row < wo_attributes + WO_N_ATTRIBUTES; row++) {
    if ((row->uses & WO_USE_FACT) && wo_context_get_text(context, row) != 0)
      return TRUE;
  }
  return context->forward_stack != WO_STACK_NOT_CAPTURED;
}

/* PyTorch's tools pass over a key that they do not know. */
static void add_facts(WoDictWriter *self, WoContextId id)
{
  const WoContext *context = wo_symbols_context(self->symbols, id);
  if (self->fact_memos[id] == 0 && !has_facts(context))
    return;
  put_word(self, "whyoom");
  if (wo_pickler_repeat(&self->pickler, self->fact_memos[id]))
    return;
  wo_pickler_begin_dict(&self->pickler);
  for (const WoAttribute *row = wo_attributes; row < wo_attributes + WO_N_ATTRIBUTES; row++) {
    if (row->uses & WO_USE_FACT)
      add_string_if_any(self, row->name, wo_context_get_text(context, row));
  }
  add_stack(self, "forward_stack", context->forward_stack);
  wo_pickler_end_dict(&self->pickler);
  self->fact_memos[id] = wo_pickler_remember(&self->pickler);
}

static void add_notes(WoDictWriter *self, WoContextId id)
{
  const WoContext *context = wo_symbols_context(self->symbols, id);
  add_facts(self, id);
  for (const WoAttribute *row = wo_attributes; row < wo_attributes + WO_N_ATTRIBUTES; row++) {
    if (!(row->uses & WO_USE_PICKLE))
      continue;
    if (row->values == WO_VALUES_ARE_LINES)
      add_lines_if_any(self, row->name, wo_context_get_text(context, row));
    else
      add_string_if_any(self, row->name, wo_context_get_text(context, row));
  }
}

void wo_dict_writer_event(WoDictWriter *self, const WoEvent *event)
{
  const WoContext *context = wo_symbols_context(self->symbols, event->context);
  wo_pickler_begin_dict(&self->pickler);
  add_word(self, "action", wo_event_action_name(event, self->symbols));
  add_unsigned(self, event->action == WO_ACTION_OOM ? "device_free" : "addr", event->address);
  add_int(self, "size", event->size);
  add_unsigned(self, "stream", context->stream);
  if (event->time_us > 0)
    add_int(self, "time_us", event->time_us);
  add_pool(self, "pool_id", context);
  add_notes(self, event->context);
  add_stack(self, "frames", event->stack);
  wo_pickler_end_dict(&self->pickler);
}

static void put_block(WoDictWriter *self, const WoBlock *block)
{
  wo_pickler_begin_dict(&self->pickler);
  add_unsigned(self, "address", block->address);
  add_int(self, "size", block->size);
  add_int(self, "requested_size", block->requested);
  add_word(self, "state", wo_block_state_name(block->state));
  add_notes(self, block->context);
  add_stack(self, "frames", block->state == WO_BLOCK_INACTIVE ? WO_STACK_EMPTY : block->stack);
  wo_pickler_end_dict(&self->pickler);
}

static void add_segment_sums(WoDictWriter *self, const WoDevice *device, const WoSegment *segment)
{
  gint64 allocated = 0;
  gint64 active = 0;
  gint64 requested = 0;
  for (gsize i = 0; i < segment->n_blocks; i++) {
    const WoBlock *block = &device->final_blocks.data[segment->first_block + i];
    if (block->state == WO_BLOCK_INACTIVE)
      continue;
    active += block->size;
    requested += block->requested;
    if (block->state == WO_BLOCK_ALLOCATED)
      allocated += block->size;
  }
  add_int(self, "allocated_size", allocated);
  add_int(self, "active_size", active);
  add_int(self, "requested_size", requested);
}

static void add_reservation(WoDictWriter *self, const WoReservation *reservation)
{
  if (reservation->page_size == 0)
    return;
  add_unsigned(self, "expandable_segment_base", reservation->base);
  add_int(self, "expandable_reservation_size", reservation->size);
  add_int(self, "expandable_segment_size", reservation->page_size);
  add_int(self, "expandable_segment_handle_type", reservation->handle_type);
}

void wo_dict_writer_segment(WoDictWriter *self, const WoDevice *device, int index,
                            const WoSegment *segment)
{
  const WoContext *context = wo_symbols_context(self->symbols, segment->context);
  wo_pickler_begin_dict(&self->pickler);
  add_int(self, "device", index);
  add_unsigned(self, "address", segment->address);
  add_int(self, "total_size", segment->size);
  add_segment_sums(self, device, segment);
  add_unsigned(self, "stream", context->stream);
  add_word(self, "segment_type", segment->is_small ? "small" : "large");
  add_pool(self, "segment_pool_id", context);
  put_word(self, "is_expandable");
  wo_pickler_bool(&self->pickler, segment->is_expandable);
  add_reservation(self, &segment->reservation);
  add_notes(self, segment->context);
  add_stack(self, "frames", segment->stack);

  put_word(self, "blocks");
  wo_pickler_begin_list(&self->pickler);
  for (gsize i = 0; i < segment->n_blocks; i++)
    put_block(self, &device->final_blocks.data[segment->first_block + i]);
  wo_pickler_end_list(&self->pickler);
  wo_pickler_end_dict(&self->pickler);
}

void wo_dict_writer_mark(WoDictWriter *self, const WoMark *mark)
{
  wo_pickler_begin_dict(&self->pickler);
  add_word(self, "stage", mark->is_start ? "START" : "END");
  add_string(self, "name", mark->name);
  add_int(self, "device", mark->device);
  add_int(self, "time_us", mark->time_us);
  wo_pickler_end_dict(&self->pickler);
}

void wo_dict_writer_source_line(WoDictWriter *self, const WoSourceLine *line)
{
  wo_pickler_begin_list(&self->pickler);
  put_string(self, line->file);
  wo_pickler_int(&self->pickler, line->line);
  put_string(self, line->text);
  wo_pickler_end_list(&self->pickler);
}

void wo_dict_writer_input(WoDictWriter *self, const WoInput *input)
{
  wo_pickler_begin_list(&self->pickler);
  wo_pickler_int(&self->pickler, input->time_us);
  wo_pickler_bool(&self->pickler, input->begins_call);
  put_string(self, input->name);
  put_string(self, input->shape);
  put_string(self, input->dtype);
  wo_pickler_end_list(&self->pickler);
}
