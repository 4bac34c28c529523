#include "read/wo-test-read.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
  const WoSymbols *symbols;
  GString *text;
  guint64 *stack_hashes;
} Describer;

static guint64 hash_texts(const WoSymbols *symbols, const WoStringId *ids, gsize count)
{
  guint64 hash = 0;
  for (gsize i = 0; i < count; i++)
    hash = wo_hash_mix(hash + g_str_hash(wo_symbols_text(symbols, ids[i])));
  return hash;
}

static guint64 hash_stack(const WoSymbols *symbols, WoStackId id)
{
  WoStack stack = wo_symbols_stack(symbols, id);
  guint64 hash = id != WO_STACK_NOT_CAPTURED;
  for (guint32 i = 0; i < stack.depth; i++) {
    const WoFrame *frame = wo_symbols_frame(symbols, stack.frames[i]);
    const WoStringId texts[] = {frame->name,    frame->filename,  frame->fx_op,
                                frame->fx_name, frame->fx_target, frame->fx_trace};
    hash =
        wo_hash_mix(hash + (guint64)frame->line) ^ hash_texts(symbols, texts, G_N_ELEMENTS(texts));
  }
  return hash;
}

static void end_line(Describer *self, WoStackId stack, WoContextId context_id)
{
  const WoContext *context = wo_symbols_context(self->symbols, context_id);
  const WoStringId texts[] = {context->compile_context, context->user_metadata,
                              context->internal_metadata, context->category,
                              context->forward_frames};
  g_string_append_printf(
      self->text, " stack %" PRIx64 " stream %" PRIu64 " pool %u %s texts %" PRIx64 "\n",
      self->stack_hashes[stack], context->stream, context->has_pool,
      wo_pool_label(context->pool).text, hash_texts(self->symbols, texts, G_N_ELEMENTS(texts)));
}

static void describe_segment(Describer *self, const WoDevice *device, const WoSegment *segment)
{
  g_string_append_printf(self->text, "segment %" PRIx64 " size %" PRId64 " small %d expandable %d",
                         segment->address, segment->size, segment->is_small,
                         segment->is_expandable);
  end_line(self, segment->stack, segment->context);
  for (gsize i = 0; i < segment->n_blocks; i++) {
    const WoBlock *block = &device->final_blocks.data[segment->first_block + i];
    g_string_append_printf(self->text,
                           "block %" PRIx64 " size %" PRId64 " for %" PRId64 " state %d",
                           block->address, block->size, block->requested, block->state);
    end_line(self, block->stack, block->context);
  }
}

static void describe_device(Describer *self, const WoDevice *device)
{
  g_string_append_printf(self->text, "%s\n", wo_device_label(device).text);
  for (gsize i = 0; i < device->events.len; i++) {
    WoEvent event = wo_device_get_event(device, i);
    g_string_append_printf(self->text, "%s %" PRIx64 " size %" PRId64 " at %" PRId64,
                           wo_event_action_name(&event, self->symbols), event.address, event.size,
                           event.time_us);
    end_line(self, event.stack, event.context);
  }
  for (gsize i = 0; i < device->final_segments.len; i++)
    describe_segment(self, device, &device->final_segments.data[i]);
}

char *wo_test_describe(const WoSnapshot *snapshot)
{
  guint32 n_stacks = wo_interner_count(&snapshot->symbols.stacks);
  g_autofree guint64 *stack_hashes = g_new(guint64, n_stacks);
  for (WoStackId id = 0; id < n_stacks; id++)
    stack_hashes[id] = hash_stack(&snapshot->symbols, id);

  Describer self = {&snapshot->symbols, g_string_new(NULL), stack_hashes};
  for (gsize i = 0; i < snapshot->devices.len; i++)
    describe_device(&self, snapshot->devices.data[i]);
  for (gsize i = 0; i < snapshot->marks.len; i++) {
    const WoMark *mark = &snapshot->marks.data[i];
    g_string_append_printf(self.text, "mark %s start %d device %d at %" PRId64 "\n",
                           wo_symbols_text(self.symbols, mark->name), mark->is_start, mark->device,
                           mark->time_us);
  }
  for (gsize i = 0; i < snapshot->settings.stated.len; i++) {
    const WoSetting *setting = &snapshot->settings.stated.data[i];
    g_string_append_printf(self.text, "%s = %s\n", setting->key, setting->value);
  }
  return g_string_free(self.text, FALSE);
}

void wo_test_assert_described_as(const WoSnapshot *snapshot, const char *expected)
{
  g_autofree char *actual = wo_test_describe(snapshot);
  gsize line = 0;
  for (gsize i = 0; actual[i] == expected[i] && actual[i] != '\0'; i++) {
    if (actual[i] == '\n')
      line = i + 1;
  }
  g_autofree char *actual_line = g_strndup(actual + line, strcspn(actual + line, "\n") + 1);
  g_autofree char *expected_line = g_strndup(expected + line, strcspn(expected + line, "\n") + 1);
  g_assert_cmpstr(actual_line, ==, expected_line);
}
