/* Memory by file and line. */
#include "query/wo-line-totals.h"
#include "support/wo-test-build.h"

#define LIBRARY "/env/site-packages/lib/layer.py"

static WoSnapshot *make_snapshot(void)
{
  static const char traceback[] = "  File \"net.py\", line 8, in forward\n";
  WoSnapshot *snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  WoContext backward = {
      .forward_frames = wo_symbols_add_string(&snapshot->symbols, traceback, strlen(traceback))};
  wo_test_add_event(gpu, WO_ACTION_ALLOC, 0x1000, 100)->stack =
      wo_test_stack(snapshot, "net.py:3:walk;net.py:5:walk;net.py:5:walk;run.py:1:<module>");
  wo_test_add_event(gpu, WO_ACTION_ALLOC, 0x2000, 20)->stack =
      wo_test_stack(snapshot, "op.cpp:7:at::add();net.py:8:forward;run.py:1:<module>");
  wo_test_add_event(gpu, WO_ACTION_ALLOC, 0x3000, 3)->context =
      wo_symbols_add_context(&snapshot->symbols, &backward);
  wo_test_add_event(gpu, WO_ACTION_ALLOC, 0x4000, 4000)->stack =
      wo_test_stack(snapshot, LIBRARY ":9:load");
  wo_test_add_event(gpu, WO_ACTION_ALLOC, 0x5000, 50000);
  wo_test_finish(snapshot);
  return snapshot;
}

static const char *path_at(const WoLineIndex *index, const WoLineTotals *totals, gsize position)
{
  return wo_line_index_get_file(index, totals->by_bytes.data[position])->path;
}

static void test_totals(void)
{
  g_autoptr(WoSnapshot) snapshot = make_snapshot();
  g_auto(WoFacts) facts = {0};
  wo_facts_init(&facts, snapshot->devices.data[0], NULL);
  g_autoptr(WoLineIndex) index = wo_line_index_new(facts.sites, NULL);
  g_autoptr(WoLineTotals) totals =
      wo_line_totals_new(index, (WoMomentRange){5, 5}, WO_MEASURE_AT_END);
  g_assert_cmpint(totals->total.bytes, ==, 54123);
  g_assert_cmpint(totals->unplaced_bytes, ==, 50000);

  const WoLineTotal *recursive = &totals->lines[wo_line_index_find_line(index, "net.py", 5)];
  g_assert_cmpint(recursive->amount.bytes, ==, 100);
  g_assert_cmpint(recursive->site_bytes, ==, 0);
  g_assert_cmpint(totals->lines[wo_line_index_find_line(index, "net.py", 8)].amount.bytes, ==, 23);
  g_assert_cmpint(totals->lines[wo_line_index_find_line(index, "run.py", 1)].amount.bytes, ==, 120);
  g_assert_cmpint(totals->files[wo_line_index_find_file(index, "net.py")].bytes, ==, 123);

  g_assert_cmpuint(totals->by_bytes.len, ==, 3);
  g_assert_cmpstr(path_at(index, totals, 0), ==, "net.py");
  g_assert_cmpstr(path_at(index, totals, 1), ==, "run.py");
  g_assert_cmpstr(path_at(index, totals, 2), ==, LIBRARY);
  g_assert_cmpuint(wo_line_totals_find_heaviest(totals, index, WO_NONE), ==,
                   wo_line_index_find_line(index, "net.py", 3));
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/line-totals/each-block-once-on-each-line", test_totals);
  return g_test_run();
}
