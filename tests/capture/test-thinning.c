/* Thinning, and folding through a file, against a naive replay of seeded traces. */
#include "capture/wo-test-recording.h"
#include "format/wc-thin.h"
#include "support/wo-test-files.h"
#include "support/wo-test-invariants.h"
#include "writer/wc-store.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <string.h>

#define AMPLE 100000

static WcEntries copy_entries(const WcEntry *entries, gsize count)
{
  WcEntries copy = {0};
  g_assert_true(wc_entries_reserve(&copy, count));
  memcpy(copy.data, entries, count * sizeof *entries);
  copy.len = count;
  return copy;
}

/* As folding does: again and again, each time with a batch more. */
static WcEntries thin_in_batches(const WcEntries *trace, guint32 seed, WcThinning *thinning)
{
  g_autoptr(GRand) random = g_rand_new_with_seed(seed);
  WcEntries entries = copy_entries(trace->data, trace->len);
  for (size_t count = 0; count < entries.len;) {
    size_t batch = (size_t)g_rand_int_range(random, 1, 3000);
    count = MIN(count + batch, entries.len);
    size_t n_behind = entries.len - count;
    g_assert_true(wc_thin(&entries, &count, thinning));
    g_assert_cmpuint(entries.len - count, ==, n_behind);
  }
  return entries;
}

static void check_marks(const WoTestReplay *thinned, const WoTestReplay *truth)
{
  g_assert_cmpuint(thinned->n_steps, ==, truth->n_steps);
  for (gsize i = 0; i < WO_TEST_N_DEVICES; i++)
    g_assert_cmpuint(thinned->devices[i].outside, ==, truth->devices[i].outside);
}

static void test_exact_moments(void)
{
  static const size_t budgets[] = {0, 2000, 5000, AMPLE};
  for (guint32 seed = 0; seed < 120; seed++) {
    g_test_message("seed %u", seed);
    g_auto(WcEntries) trace = wo_test_trace_new(seed, 12000);
    WcThinning thinning = {AMPLE, budgets[seed % G_N_ELEMENTS(budgets)]};
    g_auto(WcEntries) kept = thin_in_batches(&trace, seed, &thinning);
    g_autoptr(WoTestReplay) truth = wo_test_replay_new(trace.data, trace.len);
    g_autoptr(WoTestReplay) thinned = wo_test_replay_new(kept.data, kept.len);

    g_assert_false(thinning.dropped_peak);
    wo_test_check_replay(thinned, truth);
    check_marks(thinned, truth);
    for (gsize i = 1; i < kept.len; i++)
      g_assert_true(!wc_entry_is_event(&kept.data[i]) || kept.data[i - 1].type == WC_STEP ||
                    kept.data[i].time_us >= kept.data[i - 1].time_us);
    for (gsize i = 0; thinning.budget == AMPLE && i < WO_TEST_N_DEVICES; i++)
      g_assert_cmpuint(thinned->devices[i].ooms.len, ==, MIN(truth->devices[i].ooms.len, 16));
  }
}

/* A live block has up to two entries, and a mapped page one. */
#define MOST_SURVIVORS (WO_TEST_N_DEVICES * (2 * WO_TEST_N_SLOTS + WO_TEST_N_PAGES))

static void test_size_is_bounded(void)
{
  for (guint32 seed = 0; seed < 4; seed++) {
    g_auto(WcEntries) trace = wo_test_trace_new(seed, 100000);
    WcThinning thinning = {4000, 4000};
    g_auto(WcEntries) kept = thin_in_batches(&trace, seed, &thinning);
    gsize n_events = 0;
    for (gsize i = 0; i < kept.len; i++)
      n_events += wc_entry_is_event(&kept.data[i]);
    g_assert_false(thinning.dropped_peak);
    g_assert_cmpuint(n_events, <=, thinning.budget + MOST_SURVIVORS);
    /* At most a step and a sample for each event, and the last of each. */
    g_assert_cmpuint(kept.len, <=, 3 * n_events + 1 + WO_TEST_N_DEVICES);
  }
}

static void test_no_room_for_peaks(void)
{
  for (guint32 seed = 0; seed < 20; seed++) {
    g_auto(WcEntries) trace = wo_test_trace_new(seed, 12000);
    WcThinning thinning = {0};
    g_auto(WcEntries) kept = thin_in_batches(&trace, seed, &thinning);
    g_autoptr(WoTestReplay) truth = wo_test_replay_new(trace.data, trace.len);
    g_autoptr(WoTestReplay) thinned = wo_test_replay_new(kept.data, kept.len);
    g_assert_true(thinning.dropped_peak);
    g_assert_cmpuint(thinned->n_events, <=, MOST_SURVIVORS);
    for (gsize i = 0; i < WO_TEST_N_DEVICES; i++)
      g_assert_cmpmem(&thinned->devices[i].state, sizeof(WoTestState), &truth->devices[i].state,
                      sizeof(WoTestState));
  }
}

static void test_without_cpu(void)
{
  g_auto(WcEntries) trace = wo_test_trace_new(1, 12000);
  g_auto(WcEntries) kept = thin_in_batches(&trace, 1, &(WcThinning){AMPLE, AMPLE, true});
  g_autoptr(WoTestReplay) truth = wo_test_replay_new(trace.data, trace.len);
  g_autoptr(WoTestReplay) thinned = wo_test_replay_new(kept.data, kept.len);
  g_assert_cmpint(thinned->devices[0].peaks.requested, ==, truth->devices[0].peaks.requested);
  g_assert_cmpint(truth->devices[2].peaks.requested, >, 0);
  g_assert_cmpint(thinned->devices[2].peaks.requested, ==, 0);
}

/* A recording that starts late can see a segment go that it never saw come. */
static void test_release_of_unknown_segment(void)
{
  const WcEntry trace[] = {
      {0x1000, 500, .type = WC_SEGMENT_ALLOC}, {0x1000, 500, .type = WC_SEGMENT_FREE},
      {0x9000, 300, .type = WC_SEGMENT_FREE},  {0x2000, 100, .type = WC_SEGMENT_ALLOC},
      {0x2000, 100, .type = WC_SEGMENT_FREE},
  };
  g_auto(WcEntries) entries = copy_entries(trace, G_N_ELEMENTS(trace));
  size_t count = entries.len;
  g_assert_true(wc_thin(&entries, &count, &(WcThinning){AMPLE, AMPLE}));
  g_assert_cmpuint(count, ==, 2);
  g_assert_cmpuint(entries.data[0].size, ==, 500);
}

static void test_open_ranges(void)
{
  WcEntry trace[1000] = {
      {1, .stack = 7, .type = WC_RANGE_BEGIN}, {2, .stack = 7, .type = WC_RANGE_BEGIN},
      {3, .stack = 8, .type = WC_RANGE_BEGIN}, {4, .stack = 7, .type = WC_RANGE_END},
      {5, .stack = 9, .type = WC_RANGE_END},
  };
  g_auto(WcEntries) kept = thin_in_batches(&(WcEntries){trace, 5}, 0, &(WcThinning){0});
  g_assert_cmpuint(kept.len, ==, 2);
  g_assert_cmpuint(kept.data[0].address, ==, 1);
  g_assert_cmpuint(kept.data[1].address, ==, 3);

  for (gsize i = 0; i < G_N_ELEMENTS(trace); i++)
    trace[i] = (WcEntry){i, .stack = 7, .type = WC_RANGE_BEGIN};
  g_auto(WcEntries) latest = thin_in_batches(&(WcEntries){trace, 1000}, 0, &(WcThinning){0});
  g_assert_cmpuint(latest.len, ==, 64);
  g_assert_cmpuint(latest.data[63].address, ==, 999);
}

static void write_store(const char *path, const WcEntries *trace, guint64 max_size,
                        gboolean folds_ahead)
{
  WcStore store;
  int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
  g_assert_cmpint(wc_store_open(&store, fd, max_size, 0), ==, 0);
  for (gsize i = 0; i < trace->len; i++) {
    g_assert_true(wc_store_append(&store, &trace->data[i]));
    if (folds_ahead && i % 5000 == 0)
      wc_store_fold_ahead(&store);
  }
  wc_store_add_flag(&store, WC_FLAG_FINISHED);
  wc_store_close(&store);
}

static void check_file(const char *path, const WoTestReplay *truth, guint64 max_size)
{
  GStatBuf status;
  g_assert_cmpint(g_stat(path, &status), ==, 0);
  g_assert_cmpuint(status.st_size, <=, max_size);
  g_assert_cmpuint(wo_test_read_header(path).generation, >=, 5);

  g_autoptr(WoSnapshot) snapshot = wo_test_load_path(path);
  g_autoptr(WoTestReplay) found = wo_test_replay_of_snapshot(snapshot);
  wo_test_check_invariants(snapshot);
  wo_test_check_replay(found, truth);
  g_assert_true(wo_test_has_warning(snapshot, "history_thinned"));
  g_assert_false(wo_test_has_warning(snapshot, "trace_mismatch"));
  g_assert_false(snapshot->recording.dropped_peak);
  g_assert_cmpuint(wo_vector_last(&snapshot->devices.data[0]->step_marks)->n_ended, ==,
                   truth->n_steps);
}

static void check_latest_events(const char *path, const WcEntries *trace)
{
  g_autoptr(WoSnapshot) snapshot = wo_test_load_path(path);
  const WoDevice *device = snapshot->devices.data[0];
  WoMoment moment = wo_device_last_moment(device);
  g_assert_cmpuint(moment - device->thinned_until, >, 1000);
  for (gsize i = trace->len; i-- > 0 && moment > device->thinned_until;) {
    const WcEntry *entry = &trace->data[i];
    if (!wc_entry_is_event(entry) || entry->device != 0)
      continue;
    WoEvent event = wo_device_get_event(device, --moment);
    g_assert_cmpuint(event.address, ==, entry->address);
    g_assert_cmpuint(event.size, ==, entry->size);
    g_assert_cmpuint(event.time_us, ==, entry->time_us);
  }
}

static void test_through_a_file(void)
{
  g_mkdir_with_parents(wo_test_folder(), 0700);
  g_autofree char *path = g_build_filename(wo_test_folder(), "folded.whyoom", NULL);
  for (guint32 seed = 0; seed < 12; seed++) {
    g_test_message("seed %u", seed);
    guint64 max_size = WHYOOM_MIN_MAX_SIZE + seed * 50000;
    g_auto(WcEntries) trace = wo_test_trace_new(seed, 100000);
    g_autoptr(WoTestReplay) truth = wo_test_replay_new(trace.data, trace.len);
    write_store(path, &trace, max_size, seed % 2);
    check_file(path, truth, max_size);
    check_latest_events(path, &trace);
  }
}

int main(int argc, char **argv)
{
  wo_test_capture_init(&argc, &argv);
  g_test_add_func("/thinning/exact-moments", test_exact_moments);
  g_test_add_func("/thinning/size-is-bounded", test_size_is_bounded);
  g_test_add_func("/thinning/no-room-for-peaks", test_no_room_for_peaks);
  g_test_add_func("/thinning/without-cpu", test_without_cpu);
  g_test_add_func("/thinning/release-of-unknown-segment", test_release_of_unknown_segment);
  g_test_add_func("/thinning/open-ranges", test_open_ranges);
  g_test_add_func("/thinning/through-a-file", test_through_a_file);
  return g_test_run();
}
