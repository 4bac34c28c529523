/* What the inspector, search and the notes on settings say. */
#include "explain/wo-inspection.h"
#include "explain/wo-labels.h"
#include "explain/wo-setting-notes.h"
#include "query/wo-search.h"
#include "support/wo-test-build.h"
#include "support/wo-test-files.h"

#include <string.h>

#define BASE 0x7f12a0000000
#define LIBRARY_FRAME "/env/site-packages/torch/nn/module.py:9:call"

static WoStringId add_text(WoSnapshot *snapshot, const char *text)
{
  return wo_symbols_add_string(&snapshot->symbols, text, strlen(text));
}

static WoStackId add_fx_stack(WoSnapshot *snapshot)
{
  WoFrame frame = {
      .name = add_text(snapshot, "forward"),
      .filename = add_text(snapshot, "<eval_with_key>.3"),
      .line = 5,
      .fx_name = add_text(snapshot, "addmm_7"),
      .fx_trace = add_text(snapshot, "File \"net.py\", line 8\n  y = self.fc(x)\n"),
  };
  WoFrameId id = wo_symbols_add_frame(&snapshot->symbols, &frame);
  return wo_symbols_add_stack(&snapshot->symbols, &id, 1);
}

static void add_described_allocation(WoSnapshot *snapshot, WoDevice *gpu)
{
  WoContext context = {
      .stream = 0xabc,
      .compile_context = add_text(snapshot, "Region 0/1"),
      .user_metadata = add_text(snapshot, "layer\x1b[31m"),
      .forward_frames = add_text(snapshot, "File \"net.py\", line 21\nFile \"run.py\", line 3"),
  };
  WoEvent *event = wo_test_add_event(gpu, WO_ACTION_ALLOC, BASE + 4096, 2048);
  event->stack = add_fx_stack(snapshot);
  event->context = wo_symbols_add_context(&snapshot->symbols, &context);

  WoContext note = {.user_metadata = add_text(snapshot, "kv cache")};
  wo_test_add_event(gpu, WO_ACTION_ANNOTATE, BASE + 4096, 0)->context =
      wo_symbols_add_context(&snapshot->symbols, &note);
}

/* Allocation 0 is older than the trace, 1 is freed, 2 has every extra, and 3 has an empty stack. */
static WoSnapshot *make_snapshot(void)
{
  WoSnapshot *snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  WoStackId freeing = wo_test_stack(snapshot, "train.py:40:cleanup");
  wo_test_add_event(gpu, WO_ACTION_ALLOC, BASE, 1000)->stack =
      wo_test_stack(snapshot, "??:0:torch::unwind::unwind();" LIBRARY_FRAME ";" LIBRARY_FRAME
                              ";Model.py:12:Forward");
  wo_test_add_event(gpu, WO_ACTION_FREE_REQUESTED, BASE, 1000)->stack = freeing;
  add_described_allocation(snapshot, gpu);
  wo_test_add_event(gpu, WO_ACTION_FREE_COMPLETED, BASE, 1000)->stack =
      wo_test_stack(snapshot, "other.py:1:bystander");
  wo_test_add_event(gpu, WO_ACTION_ALLOC, BASE, 512)->stack = WO_STACK_EMPTY;
  wo_test_add_event(gpu, WO_ACTION_FREE, BASE + 8192, 512)->stack = freeing;
  wo_test_finish(snapshot);
  return snapshot;
}

static char *describe(guint32 allocation)
{
  g_autoptr(WoSnapshot) snapshot = make_snapshot();
  g_auto(WoFacts) facts = {0};
  wo_facts_init(&facts, snapshot->devices.data[0], NULL);
  g_autoptr(WoInspection) inspection = wo_inspect_allocation(&facts, allocation);
  return wo_inspection_to_text(inspection);
}

static void assert_contains(const char *text, const char *part)
{
  if (strstr(text, part) == NULL)
    g_error("“%s” is not in:\n%s", part, text);
}

static void test_freed_allocation(void)
{
  g_autofree char *text = describe(1);
  assert_contains(text, "Requested: 1000 B\nBlock size: 1 KiB (1,024 B)");
  assert_contains(text, "Allocated: Event 0\n");
  assert_contains(text, "Free requested: Event 1\n");
  assert_contains(text, ":20.000040\nLifetime: 4 events, 40 µs");
  assert_contains(text, "module.py:9 call ×2\n  Model.py:12 Forward");
  assert_contains(text, "Freed at\n  train.py:40 cleanup");
}

static void test_extras(void)
{
  g_autofree char *text = describe(2);
  assert_contains(text, "Stream: 0xabc");
  assert_contains(text, "Compiled region: Region 0/1");
  assert_contains(text, "Metadata: layer\\x1b[31m");
  assert_contains(text, "Annotation: kv cache (event 3)");
  assert_contains(text,
                  "FX node: addmm_7\nOriginal trace: File \"net.py\", line 8\n  y = self.fc(x)");
  assert_contains(text, "Forward stack\nFile \"net.py\", line 21\nFile \"run.py\", line 3");
}

/* The file's events have no `pool_id`. */
static void test_event_in_a_private_pool(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_test_load_fixture("cuda_graph.pickle");
  g_auto(WoFacts) facts = {0};
  wo_facts_init(&facts, snapshot->devices.data[0], NULL);
  const struct {
    guint32 event;
    const char *pool;
  } cases[] = {{1, "Pool: Default"}, {728, "Pool: Private"}, {729, "Pool: Private"}};
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(WoInspection) inspection = wo_inspect_moment(&facts, cases[i].event + 1);
    g_autofree char *text = wo_inspection_to_text(inspection);
    assert_contains(text, cases[i].pool);
  }
}

static void test_recorded_facts(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_test_load_fixture("version2.whyoom");
  g_auto(WoFacts) facts = {0};
  wo_facts_init(&facts, snapshot->devices.data[0], NULL);
  g_autoptr(WoMatches) matches = wo_search(&facts, wo_describe_key, "layers.1.up.weight.exp_avg_");
  g_assert_cmpuint(matches->count, ==, 1);
  g_autoptr(WoInspection) inspection =
      wo_inspect_allocation(&facts, wo_matches_step(matches, WO_NONE, TRUE));
  g_autofree char *text = wo_inspection_to_text(inspection);
  assert_contains(text, "Role: Optimizer state\n");
  assert_contains(text, "Shape: [96, 64]\n");
  assert_contains(text, "optimizer.step()");
}

static void test_why_a_stack_is_empty(void)
{
  g_autofree char *older = describe(0);
  assert_contains(older, "Allocated at\nIt was allocated before the trace begins");
  g_assert_null(strstr(older, "Total after it"));

  g_autofree char *backward = describe(3);
  assert_contains(backward, "Allocated at\nNo Python code was running");
  assert_contains(backward, "0x7f12a0000000, use 2");
}

static void test_only_user_frames_are_prominent(void)
{
  g_autoptr(WoSnapshot) snapshot = make_snapshot();
  g_auto(WoFacts) facts = {0};
  wo_facts_init(&facts, snapshot->devices.data[0], NULL);
  g_autoptr(WoInspection) inspection = wo_inspect_allocation(&facts, 1);
  const WoInspectedStack *stack = &inspection->stacks.data[0];
  g_assert_cmpuint(stack->lines.len, ==, 3);
  g_assert_false(wo_inspected_stack_is_prominent(stack, 0));
  g_assert_false(wo_inspected_stack_is_prominent(stack, 1));
  g_assert_true(wo_inspected_stack_is_prominent(stack, 2));
}

/* `expected` has a digit for each allocation. */
static void assert_matches(const WoFacts *facts, const char *query, const char *expected)
{
  g_autoptr(WoMatches) matches = wo_search(facts, wo_describe_key, query);
  const guint8 *mask = g_bytes_get_data(matches->mask, NULL);
  char found[] = "0000";
  for (gsize i = 0; i < 4; i++)
    found[i] = mask[i] ? '1' : '0';
  g_assert_cmpstr(found, ==, expected);
}

static void test_search(void)
{
  g_autoptr(WoSnapshot) snapshot = make_snapshot();
  g_auto(WoFacts) facts = {0};
  wo_facts_init(&facts, snapshot->devices.data[0], NULL);
  assert_matches(&facts, " model.PY:12 ", "0100");
  assert_matches(&facts, "forward", "0110");
  assert_matches(&facts, "self.fc", "0010");
  assert_matches(&facts, "region 0/1", "0010");
  assert_matches(&facts, "KV cache", "0010");
  assert_matches(&facts, "7F12A0002", "1000");
  assert_matches(&facts, "0x7f12a0000300", "0100");
  assert_matches(&facts, "b'7f12a0001000_0", "0010");
  assert_matches(&facts, "a00", "0000");
}

static void test_stepping_through_matches(void)
{
  g_autoptr(WoSnapshot) snapshot = make_snapshot();
  g_auto(WoFacts) facts = {0};
  wo_facts_init(&facts, snapshot->devices.data[0], NULL);
  g_autoptr(WoMatches) matches = wo_search(&facts, wo_describe_key, "forward");
  g_assert_cmpuint(matches->count, ==, 2);
  g_assert_cmpint(wo_series_overall(&matches->alive).high, ==, 3048);
  g_assert_cmpuint(wo_matches_step(matches, WO_NONE, TRUE), ==, 1);
  g_assert_cmpuint(wo_matches_step(matches, WO_NONE, FALSE), ==, 2);
  g_assert_cmpuint(wo_matches_step(matches, 2, TRUE), ==, 1);
  g_assert_cmpuint(wo_matches_position(matches, 2), ==, 2);
  g_assert_cmpuint(wo_matches_position(matches, 3), ==, 0);
}

static void test_setting_notes(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_test_load_fixture("expandable.pickle");
  snapshot->settings.divisions[14] = 4;
  snapshot->settings.divisions[15] = 4;
  g_autoptr(GPtrArray) notes = wo_setting_notes_collect(&snapshot->settings);
  g_autoptr(GString) text = g_string_new(NULL);
  for (guint i = 0; i < notes->len; i++) {
    const WoSettingNote *note = notes->pdata[i];
    g_assert_nonnull(note->meaning);
    g_string_append_printf(text, "%s=%s\n", note->key, note->value);
  }
  assert_contains(text->str, "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True\n");
  assert_contains(text->str, "max_split_size=Unlimited\n");
  assert_contains(text->str, "roundup_power2_divisions=Off; from 16 GiB: 4\n");
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/inspect/freed-allocation", test_freed_allocation);
  g_test_add_func("/inspect/extras", test_extras);
  g_test_add_func("/inspect/event-in-a-private-pool", test_event_in_a_private_pool);
  g_test_add_func("/inspect/recorded-facts", test_recorded_facts);
  g_test_add_func("/inspect/why-a-stack-is-empty", test_why_a_stack_is_empty);
  g_test_add_func("/inspect/only-user-frames-are-prominent", test_only_user_frames_are_prominent);
  g_test_add_func("/inspect/search", test_search);
  g_test_add_func("/inspect/stepping-through-matches", test_stepping_through_matches);
  g_test_add_func("/inspect/setting-notes", test_setting_notes);
  return g_test_run();
}
