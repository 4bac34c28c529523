/* Each key of write_variants.py's every_key() snapshot lands in its field of the model. */
#include "read/wo-test-read.h"

#define BASE ((guint64)0x7f0000000000)

static WoSnapshot *load(void)
{
  g_autoptr(GBytes) bytes = wo_test_read_variant("every-key", "protocol-4");
  g_autoptr(GError) error = NULL;
  WoSnapshot *snapshot = wo_test_load_bytes(bytes, 0, NULL, &error);
  g_assert_no_error(error);
  return snapshot;
}

static const WoContext *context_of(const WoDevice *device, gsize event)
{
  return wo_symbols_context(device->symbols, wo_device_get_event(device, event).context);
}

static void test_events(void)
{
  g_autoptr(WoSnapshot) snapshot = load();
  WoEvent events[5];
  for (gsize i = 0; i < G_N_ELEMENTS(events); i++)
    events[i] = wo_device_get_event(snapshot->devices.data[0], i);
  g_assert_cmpuint(events[0].stack, ==, WO_STACK_EMPTY);
  g_assert_cmpuint(events[1].address, ==, BASE);
  g_assert_cmpint(events[1].size, ==, 400);
  g_assert_cmpint(events[1].time_us, ==, 1000);
  g_assert_cmpint(events[2].action, ==, WO_ACTION_ANNOTATE);
  g_assert_cmpuint(snapshot->devices.data[0]->annotates.data[0], ==, 2);
  g_assert_cmpuint(events[3].address, ==, 77);
  g_assert_cmpint(events[3].size, ==, 1024 * WO_GIB);
  g_assert_cmpuint(events[3].stack, ==, WO_STACK_NOT_CAPTURED);
  g_assert_cmpint(events[4].action, ==, WO_ACTION_UNKNOWN);
  g_assert_cmpstr(wo_event_action_name(&events[4], &snapshot->symbols), ==, "teleport");
}

static void test_contexts(void)
{
  g_autoptr(WoSnapshot) snapshot = load();
  const WoSymbols *symbols = &snapshot->symbols;
  const WoContext *plain = context_of(snapshot->devices.data[0], 0);
  g_assert_false(plain->has_pool);
  g_assert_cmpuint(plain->compile_context, ==, 0);

  const WoContext *rich = context_of(snapshot->devices.data[0], 1);
  g_assert_cmpuint(rich->stream, ==, ((guint64)1 << 63) + 5);
  g_assert_true(wo_pool_equal(rich->pool, (WoPool){{0, 7}}));
  g_assert_cmpstr(wo_symbols_text(symbols, rich->compile_context), ==, "0/0");
  g_assert_cmpstr(wo_symbols_text(symbols, rich->user_metadata), ==, "mine");
  g_assert_cmpstr(wo_symbols_text(symbols, rich->internal_metadata), ==, "theirs");
  g_assert_cmpstr(wo_symbols_text(symbols, rich->category), ==, "GRADIENT");
  g_assert_cmpstr(wo_symbols_text(symbols, rich->forward_frames), ==, "one\ntwo\nthree");
}

static void test_frames(void)
{
  g_autoptr(WoSnapshot) snapshot = load();
  const WoSymbols *symbols = &snapshot->symbols;
  WoStack stack =
      wo_symbols_stack(symbols, wo_device_get_event(snapshot->devices.data[0], 1).stack);
  g_assert_cmpuint(stack.depth, ==, 3);

  const WoFrame *inner = wo_symbols_frame(symbols, stack.frames[0]);
  g_assert_true(g_str_has_prefix(wo_symbols_text(symbols, inner->name), "n\uFFFD"));
  g_assert_cmpint(inner->line, <=, 0);
  g_assert_cmpstr(wo_symbols_text(symbols, inner->fx_op), ==, "fx_node_op");
  g_assert_cmpstr(wo_symbols_text(symbols, inner->fx_name), ==, "fx_node_name");
  g_assert_cmpstr(wo_symbols_text(symbols, inner->fx_target), ==, "fx_node_target");
  g_assert_cmpstr(wo_symbols_text(symbols, inner->fx_trace), ==, "fx_original_trace");

  const WoFrame *outer = wo_symbols_frame(symbols, stack.frames[2]);
  g_assert_cmpstr(wo_symbols_text(symbols, outer->filename), ==, "train.py");
  g_assert_cmpint(outer->line, ==, 20);
}

static void test_blocks(void)
{
  g_autoptr(WoSnapshot) snapshot = load();
  const WoDevice *gpu = snapshot->devices.data[0];
  const WoBlock *blocks = gpu->final_blocks.data;
  g_assert_true(gpu->final_segments.data[0].is_small);
  g_assert_cmpuint(blocks[0].stack, ==, wo_device_get_event(gpu, 1).stack);
  g_assert_cmpint(blocks[1].requested, ==, 0);

  const WoBlock *legacy = &blocks[2];
  g_assert_cmpuint(legacy->address, ==, BASE + WO_MIB);
  g_assert_cmpint(legacy->state, ==, WO_BLOCK_PENDING_FREE);
  g_assert_cmpint(legacy->requested, ==, 333);
  g_assert_cmpuint(wo_symbols_stack(gpu->symbols, legacy->stack).depth, ==, 1);
  g_assert_cmpuint(wo_symbols_context(gpu->symbols, legacy->context)->stream, ==, 3);
  g_assert_cmpuint(wo_symbols_context(gpu->symbols, legacy->context)->pool.id[1], ==, 7);
}

static void test_settings(void)
{
  g_autoptr(WoSnapshot) snapshot = load();
  const WoSettings *settings = &snapshot->settings;
  g_assert_cmpint(settings->max_split_size, ==, 64 * WO_MIB);
  g_assert_true(settings->expandable_segments);
  g_assert_cmpuint(settings->divisions[2], ==, 8);
  g_assert_cmpstr(wo_settings_lookup(settings, "expandable_segments"), ==, "True");
  g_assert_cmpstr(wo_settings_lookup(settings, "garbage_collection_threshold"), ==, "0.5");
}

static void test_ranges(void)
{
  g_autoptr(WoSnapshot) snapshot = load();
  const WoDevice *gpu = snapshot->devices.data[0];
  g_assert_cmpuint(gpu->ranges.len, ==, 1);
  g_assert_cmpstr(wo_symbols_text(gpu->symbols, gpu->ranges.data[0].name), ==, "step");
  g_assert_cmpuint(gpu->ranges.data[0].start, ==, 1);
  g_assert_cmpuint(gpu->ranges.data[0].end, ==, 4);
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/fields/events", test_events);
  g_test_add_func("/fields/contexts", test_contexts);
  g_test_add_func("/fields/frames", test_frames);
  g_test_add_func("/fields/blocks", test_blocks);
  g_test_add_func("/fields/settings", test_settings);
  g_test_add_func("/fields/ranges", test_ranges);
  return g_test_run();
}
