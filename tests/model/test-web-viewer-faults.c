/* Faults of the viewer at pytorch.org/memory_viz that lie in its model rather than its drawing. */
#include "model/wo-state.h"
#include "read/wo-load.h"
#include "support/wo-test-build.h"

#define BASE ((guint64)0x7f0000000000)
#define SECOND (BASE + 512)

typedef struct {
  WoSnapshot *snapshot;
  WoDevice *gpu;
} Fixture;

typedef void (*Test)(Fixture *self, gconstpointer unused);

static void set_up(Fixture *self, gconstpointer unused)
{
  self->snapshot = wo_snapshot_new();
  self->gpu = wo_snapshot_ensure_device(self->snapshot, WO_DEVICE_GPU, 0);
}

static void tear_down(Fixture *self, gconstpointer unused)
{
  wo_snapshot_unref(self->snapshot);
}

static WoStateTotals totals_at(const WoDevice *device, WoMoment moment)
{
  g_autoptr(WoState) state = wo_state_new(device, moment);
  return state->totals;
}

static WoExtent allocation_at(const WoDevice *device, WoMoment moment, guint64 address)
{
  guint32 index = wo_timeline_find_address(&device->allocations, moment, address);
  g_assert_cmpuint(index, !=, WO_NONE);
  return wo_device_get_allocation(device, index);
}

static WoSnapshot *load_pickle(const char *bytes, gsize size)
{
  g_autoptr(GInputStream) stream = g_memory_input_stream_new_from_data(bytes, (gssize)size, NULL);
  g_autoptr(GError) error = NULL;
  WoSnapshot *snapshot = wo_load_stream(stream, size, NULL, &error);
  g_assert_no_error(error);
  return snapshot;
}

static void test_map_and_unmap_change_the_cache(Fixture *self, gconstpointer unused)
{
  wo_test_add_event(self->gpu, WO_ACTION_SEGMENT_MAP, BASE, 20 * WO_MIB);
  wo_test_add_event(self->gpu, WO_ACTION_SEGMENT_MAP, BASE + 20 * WO_MIB, 60 * WO_MIB);
  wo_test_add_event(self->gpu, WO_ACTION_SEGMENT_UNMAP, BASE + 40 * WO_MIB, 20 * WO_MIB);
  wo_test_add_segment(self->gpu, BASE, 40 * WO_MIB)->is_expandable = TRUE;
  wo_test_add_segment(self->gpu, BASE + 60 * WO_MIB, 20 * WO_MIB)->is_expandable = TRUE;
  wo_test_finish(self->snapshot);

  const gint64 mebibytes[] = {0, 20, 80, 60};
  const gsize n_segments[] = {0, 1, 1, 2};
  for (WoMoment moment = 0; moment < G_N_ELEMENTS(mebibytes); moment++) {
    g_autoptr(WoState) state = wo_state_new(self->gpu, moment);
    gint64 cached = wo_series_at(&self->gpu->segments.total, moment);
    g_assert_cmpint(cached, ==, mebibytes[moment] * WO_MIB);
    g_assert_cmpuint(state->segments.len, ==, n_segments[moment]);
  }
}

static void test_older_pending_blocks_are_kept(Fixture *self, gconstpointer unused)
{
  wo_test_add_event(self->gpu, WO_ACTION_ALLOC, SECOND, 30);
  wo_test_add_segment(self->gpu, BASE, 2 * WO_MIB);
  wo_test_add_block(self->gpu, WO_BLOCK_PENDING_FREE, BASE, 400);
  wo_test_add_block(self->gpu, WO_BLOCK_ALLOCATED, SECOND, 30);
  wo_test_finish(self->snapshot);

  g_assert_cmpint(wo_series_at(&self->gpu->allocations.total, 0), ==, 400);
  g_assert_cmpint(self->gpu->figures.peak_requested, ==, 430);
  g_assert_cmpint(totals_at(self->gpu, 0).pending, ==, 512);
}

static void test_stepping_back_keeps_pending(Fixture *self, gconstpointer unused)
{
  wo_test_add_event(self->gpu, WO_ACTION_ALLOC, BASE, 400);
  wo_test_add_event(self->gpu, WO_ACTION_FREE_REQUESTED, BASE, 400);
  wo_test_add_segment(self->gpu, BASE, 2 * WO_MIB);
  wo_test_add_block(self->gpu, WO_BLOCK_PENDING_FREE, BASE, 400);
  wo_test_finish(self->snapshot);

  g_assert_cmpint(totals_at(self->gpu, 2).pending, ==, 512);
  g_assert_cmpint(totals_at(self->gpu, 1).pending, ==, 0);
  g_assert_cmpint(totals_at(self->gpu, 2).pending, ==, 512);
  g_assert_cmpint(self->gpu->figures.peak_requested, ==, 400);
  g_assert_false(self->gpu->lacks_completions);
}

static void test_blocks_never_show_the_freeing_stack(Fixture *self, gconstpointer unused)
{
  WoStackId allocating = wo_test_stack(self->snapshot, "model.py:10:forward");
  WoStackId freeing = wo_test_stack(self->snapshot, "train.py:20:zero_grad");
  wo_test_add_event(self->gpu, WO_ACTION_ALLOC, SECOND, 30)->stack = allocating;
  wo_test_add_event(self->gpu, WO_ACTION_FREE, SECOND, 30)->stack = freeing;
  wo_test_add_event(self->gpu, WO_ACTION_FREE, BASE, 400)->stack = freeing;
  wo_test_finish(self->snapshot);

  g_assert_cmpuint(allocation_at(self->gpu, 1, SECOND).stack, ==, allocating);
  g_assert_cmpuint(allocation_at(self->gpu, 1, BASE).stack, ==, WO_STACK_NOT_CAPTURED);
}

static void test_skipped_completions_leak_nothing(Fixture *self, gconstpointer unused)
{
  for (guint i = 0; i < 3; i++) {
    wo_test_add_event(self->gpu, WO_ACTION_ALLOC, BASE, 400);
    wo_test_add_event(self->gpu, WO_ACTION_FREE_REQUESTED, BASE, 400);
  }
  wo_test_add_segment(self->gpu, BASE, 2 * WO_MIB);
  wo_test_finish(self->snapshot);

  g_assert_true(self->gpu->lacks_completions);
  g_assert_false(self->gpu->disagrees);
  g_assert_cmpint(self->gpu->figures.peak_requested, ==, 400);
  g_assert_cmpint(totals_at(self->gpu, 5).live, ==, 400);
  g_assert_cmpint(totals_at(self->gpu, 6).free, ==, 2 * WO_MIB);
}

static void test_bare_segment_list_loads(void)
{
  /* [{"total_size": 1024, "blocks": [{"size": 512, "state": "active_allocated"}]}] */
  static const char pickle[] = "\200\4]}(\214\12total_sizeM\0\4\214\6blocks]}("
                               "\214\4sizeM\0\2\214\5state\214\20active_allocateduaua.";
  g_autoptr(WoSnapshot) snapshot = load_pickle(pickle, sizeof pickle - 1);
  WoStateTotals totals = totals_at(wo_snapshot_default_device(snapshot), 0);
  g_assert_cmpint(totals.reserved, ==, 1024);
  g_assert_cmpint(totals.live, ==, 512);
}

static void test_the_past_keeps_waste_and_pools(Fixture *self, gconstpointer unused)
{
  WoContextId graph = wo_test_context(self->snapshot, 0, 7);
  wo_test_add_event(self->gpu, WO_ACTION_SEGMENT_ALLOC, BASE, 12 * WO_MIB)->context = graph;
  wo_test_add_event(self->gpu, WO_ACTION_ALLOC, BASE, 11 * WO_MIB)->context = graph;
  wo_test_add_free(self->gpu, BASE, 11 * WO_MIB);
  wo_test_add_event(self->gpu, WO_ACTION_SEGMENT_FREE, BASE, 12 * WO_MIB);
  wo_test_finish(self->snapshot);

  g_autoptr(WoState) state = wo_state_new(self->gpu, 2);
  g_assert_cmpint(state->totals.waste, ==, WO_MIB);
  g_assert_cmpuint(state->segments.data[0].pool.id[1], ==, 7);
}

static guint64 pool_at(const WoDevice *device, WoMoment moment)
{
  WoContextId context = allocation_at(device, moment, BASE).context;
  return wo_symbols_context(device->symbols, context)->pool.id[1];
}

static void test_a_reused_address_changes_pool(Fixture *self, gconstpointer unused)
{
  WoContextId first = wo_test_context(self->snapshot, 0, 1);
  WoContextId second = wo_test_context(self->snapshot, 0, 2);
  wo_test_add_event(self->gpu, WO_ACTION_SEGMENT_ALLOC, BASE, 2 * WO_MIB)->context = first;
  wo_test_add_event(self->gpu, WO_ACTION_ALLOC, BASE, 400)->context = first;
  wo_test_add_event(self->gpu, WO_ACTION_FREE, BASE, 400)->context = first;
  wo_test_add_event(self->gpu, WO_ACTION_SEGMENT_FREE, BASE, 2 * WO_MIB)->context = first;
  wo_test_add_event(self->gpu, WO_ACTION_SEGMENT_ALLOC, BASE, 2 * WO_MIB)->context = second;
  wo_test_add_event(self->gpu, WO_ACTION_ALLOC, BASE, 400)->context = second;
  wo_test_add_segment(self->gpu, BASE, 2 * WO_MIB)->context = second;
  wo_test_add_block(self->gpu, WO_BLOCK_ALLOCATED, BASE, 400);
  wo_test_finish(self->snapshot);

  g_assert_cmpuint(pool_at(self->gpu, 2), ==, 1);
  g_assert_cmpuint(pool_at(self->gpu, 6), ==, 2);
  g_assert_cmpint(totals_at(self->gpu, 4).reserved, ==, 0);
}

static void test_times_are_exact_or_absent(Fixture *self, gconstpointer unused)
{
  WoDevice *timeless = wo_snapshot_ensure_device(self->snapshot, WO_DEVICE_GPU, 1);
  wo_test_add_event(timeless, WO_ACTION_ALLOC, BASE, 400)->time_us = 0;
  wo_test_add_event(self->gpu, WO_ACTION_ALLOC, BASE, 400)->time_us = WO_TEST_EPOCH_US + 42;
  wo_test_add_event(self->gpu, WO_ACTION_FREE, BASE, 400)->time_us = 0;
  wo_test_finish(self->snapshot);

  g_assert_false(timeless->has_times);
  g_assert_true(self->gpu->has_times);
  WoLabel label = wo_format_timestamp(wo_device_time_at(self->gpu, 2));
  g_assert_true(g_str_has_suffix(label.text, ":20.000042"));
}

static void test_wide_integers_are_exact(void)
{
  /* {"device_traces": [[{"action": "alloc", "addr": 2**53 + 1, "stream": 2**64 - 2}]]} */
  static const char pickle[] = "\200\4}\214\15device_traces]]}(\214\6action\214\5alloc"
                               "\214\4addr\212\7\1\0\0\0\0\0\40"
                               "\214\6stream\212\11\376\377\377\377\377\377\377\377\0uaas.";
  g_autoptr(WoSnapshot) snapshot = load_pickle(pickle, sizeof pickle - 1);
  WoEvent event = wo_device_get_event(wo_snapshot_default_device(snapshot), 0);
  guint64 stream = wo_symbols_context(&snapshot->symbols, event.context)->stream;
  g_assert_cmpuint(event.address, ==, ((guint64)1 << 53) + 1);
  g_assert_cmpuint(stream, ==, G_MAXUINT64 - 1);
}

static void test_allocated_follows_memory_allocated(Fixture *self, gconstpointer unused)
{
  wo_test_add_event(self->gpu, WO_ACTION_SEGMENT_ALLOC, BASE, 12 * WO_MIB);
  wo_test_add_event(self->gpu, WO_ACTION_ALLOC, BASE, 11 * WO_MIB);
  wo_test_add_free(self->gpu, BASE, 11 * WO_MIB);
  wo_test_add_segment(self->gpu, BASE, 12 * WO_MIB);
  wo_test_finish(self->snapshot);

  g_assert_cmpint(wo_series_at(&self->gpu->allocated, 2), ==, 12 * WO_MIB);
  g_assert_cmpint(wo_series_at(&self->gpu->allocated, 3), ==, 0);
  g_assert_cmpint(wo_series_at(&self->gpu->allocations.total, 3), ==, 11 * WO_MIB);
  g_assert_false(wo_device_allocated_is_estimate(self->gpu));
}

static void add_test(const char *name, Test test)
{
  g_autofree char *path = g_strconcat("/web-viewer/", name, NULL);
  g_test_add(path, Fixture, NULL, set_up, test, tear_down);
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  add_test("01-map-and-unmap-ignored", test_map_and_unmap_change_the_cache);
  add_test("03-older-pending-blocks-missing", test_older_pending_blocks_are_kept);
  add_test("04-stepping-back-clears-pending", test_stepping_back_keeps_pending);
  add_test("05-freeing-stack-shown", test_blocks_never_show_the_freeing_stack);
  add_test("06-skipped-completions-leak", test_skipped_completions_leak_nothing);
  g_test_add_func("/web-viewer/07-bare-segment-list-fails", test_bare_segment_list_loads);
  add_test("10-restored-state-loses-waste-and-pool", test_the_past_keeps_waste_and_pools);
  add_test("11-event-pool-ignored", test_a_reused_address_changes_pool);
  add_test("12-timestamps-coarse-or-invalid", test_times_are_exact_or_absent);
  g_test_add_func("/web-viewer/14-wide-integers-inexact", test_wide_integers_are_exact);
  add_test("15-totals-differ-from-memory-allocated", test_allocated_follows_memory_allocated);
  return g_test_run();
}
