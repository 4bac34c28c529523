/* What a device stores in rows and patterns comes back as it went in. */
#include "support/wo-test-build.h"

#define N_EVENTS 3000

/* Any number of low bits, so that small and huge values are equally likely. */
static guint64 random_bits(GRand *random, gint32 most)
{
  guint64 bits = (guint64)g_rand_int(random) << 32 | g_rand_int(random);
  return bits >> (64 - g_rand_int_range(random, 1, most + 1));
}

static void add_random_events(GRand *random, WoSnapshot *snapshot, WoDevice *device)
{
  WoStackId stacks[] = {wo_test_stack(snapshot, "a.py:1:f"), wo_test_stack(snapshot, "a.py:2:g")};
  gint64 now = WO_TEST_EPOCH_US;
  for (gsize i = 0; i < N_EVENTS; i++) {
    WoEvent *event = wo_test_add_event(device, g_rand_int_range(random, 0, WO_ACTION_FREE + 1),
                                       random_bits(random, 64), (gint64)random_bits(random, 40));
    if (i > 0 && g_rand_boolean(random)) {
      const WoEvent *earlier = event - g_rand_int_range(random, 1, (gint32)MIN(i, 9) + 1);
      event->address = earlier->address;
      event->size = g_rand_int_range(random, 0, 9) > 0 ? earlier->size : event->size;
    }
    now += (gint64)random_bits(random, 35);
    event->time_us = now;
    event->stack = stacks[g_rand_boolean(random)];
    event->context = wo_test_context(snapshot, g_rand_boolean(random), 0);
  }
}

static void test_events_and_allocations(void)
{
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *device = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  add_random_events(random, snapshot, device);
  g_autofree WoEvent *given = g_memdup2(device->unpaired_events.data, N_EVENTS * sizeof *given);
  wo_test_finish(snapshot);

  g_assert_cmpuint(device->events.len, ==, N_EVENTS);
  g_assert_cmpuint(device->epoch_starts.len, >, 10);
  for (gsize i = 0; i < N_EVENTS; i++) {
    WoEvent event = wo_device_get_event(device, i);
    g_assert_cmpmem(&event, sizeof event, &given[i], sizeof event);
    if (event.action != WO_ACTION_ALLOC)
      continue;
    WoExtent block = wo_device_get_allocation(device, device->events.data[i].allocation);
    g_assert_cmpuint(block.address, ==, event.address);
    g_assert_cmpint(block.size, ==, event.size);
    g_assert_cmpuint(block.birth, ==, i + 1);
  }
}

static void test_a_loop_adds_no_patterns(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *device = wo_snapshot_ensure_device(snapshot, WO_DEVICE_CPU, -1);
  for (guint64 i = 1; i <= N_EVENTS; i++) {
    wo_test_add_event(device, WO_ACTION_ALLOC, i * WO_MIB, 512);
    wo_test_add_free(device, i * WO_MIB, 512);
  }
  wo_test_finish(snapshot);
  g_assert_cmpuint(device->event_patterns.list.len, ==, 3);
  /* One before the footprint is known, and one after. */
  g_assert_cmpuint(device->allocations.patterns.list.len, ==, 2);
}

/* There are too many to look up, so some are changed in place. Every tenth is used twice. */
static void test_sizes_that_never_repeat(void)
{
  const guint32 count = 300000;
  WoTimeline timeline = {0};
  for (guint32 i = 0; i < count; i++)
    wo_timeline_append(&timeline, (WoExtent){.size = i - (i % 10 == 1), .birth = i});
  for (guint32 i = 0; i < count; i++) {
    WoExtent extent = wo_timeline_get(&timeline, i);
    extent.footprint = i;
    wo_timeline_update(&timeline, i, extent);
  }
  for (guint32 i = 0; i < count; i++) {
    g_assert_cmpint(wo_timeline_get(&timeline, i).size, ==, i - (i % 10 == 1));
    g_assert_cmpint(wo_timeline_get(&timeline, i).footprint, ==, i);
  }
  g_assert_cmpuint(timeline.patterns.list.len, <, count + count / 5);
  wo_timeline_clear(&timeline);
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/rows/events-and-allocations", test_events_and_allocations);
  g_test_add_func("/rows/loop", test_a_loop_adds_no_patterns);
  g_test_add_func("/rows/sizes-that-never-repeat", test_sizes_that_never_repeat);
  return g_test_run();
}
