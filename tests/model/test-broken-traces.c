/* The model keeps its invariants whatever the events and the final state say. */
#include "base/wo-error.h"
#include "support/wo-test-build.h"
#include "support/wo-test-files.h"
#include "support/wo-test-invariants.h"

#define N_SEEDS 4000

static guint below(GRand *random, guint limit)
{
  return (guint)g_rand_int_range(random, 0, (gint32)limit);
}

/* Few addresses, so that they collide; some so high that a range wraps around. */
static guint64 choose_address(GRand *random)
{
  guint64 offset = (guint64)below(random, 6) * WO_MIB;
  return below(random, 8) == 0 ? G_MAXUINT64 - offset : offset;
}

static gint64 choose_size(GRand *random)
{
  static const gint64 sizes[] = {0, 1, 512, WO_MIB, WO_MIB + 1, 2 * WO_MIB, 5 * WO_MIB};
  if (below(random, 100) == 0)
    return WO_MAX_BYTES >> below(random, 3);
  return sizes[below(random, G_N_ELEMENTS(sizes))];
}

static void add_nonsense_events(GRand *random, WoSnapshot *snapshot, WoDevice *device)
{
  static const gint64 times[] = {G_MININT64, 0, 5, 9, G_MAXINT64};
  for (guint n_left = below(random, 40); n_left > 0; n_left--) {
    WoAction action = below(random, WO_ACTION_UNKNOWN + 1);
    WoEvent *event = wo_test_add_event(device, action, choose_address(random), 0);
    event->size = choose_size(random);
    event->time_us = times[below(random, G_N_ELEMENTS(times))];
    event->context = wo_test_context(snapshot, 0, below(random, 20) == 0);

    WoMark mark = {.is_start = below(random, 2) == 0};
    mark.time_us = times[below(random, G_N_ELEMENTS(times))];
    wo_vector_push(&snapshot->marks, mark);
  }
}

static void add_nonsense_state(GRand *random, WoDevice *device)
{
  for (guint n_segments = below(random, 4); n_segments > 0; n_segments--) {
    WoSegment *segment = wo_test_add_segment(device, choose_address(random), 0);
    segment->size = choose_size(random);
    segment->is_expandable = below(random, 3) == 0;
    for (guint n_blocks = below(random, 4); n_blocks > 0; n_blocks--) {
      WoBlockState state = below(random, 3);
      WoBlock *block = wo_test_add_block(device, state, choose_address(random), 0);
      block->requested = choose_size(random);
      block->size = choose_size(random);
    }
  }
}

static void test_nonsense(void)
{
  guint n_accepted = 0;
  for (guint32 seed = 0; seed < N_SEEDS; seed++) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
    WoDevice *device = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
    add_nonsense_events(random, snapshot, device);
    add_nonsense_state(random, device);

    g_autoptr(GError) error = NULL;
    if (wo_snapshot_finish(snapshot, &error)) {
      wo_test_check_invariants(snapshot);
      n_accepted++;
    } else {
      g_assert_error(error, WO_ERROR, WO_ERROR_LIMIT);
    }
  }
  g_assert_cmpuint(n_accepted, >, N_SEEDS / 2);
  g_assert_cmpuint(n_accepted, <, N_SEEDS);
}

static void test_file(gconstpointer path)
{
  g_autoptr(WoSnapshot) snapshot = wo_test_load_path(path);
  g_assert_cmpuint(snapshot->devices.len, >, 0);
  wo_test_check_invariants(snapshot);
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/invariants/nonsense", test_nonsense);
  wo_test_add_for_all_files("/invariants", test_file);
  return g_test_run();
}
