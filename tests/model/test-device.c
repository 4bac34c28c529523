/* Choosing devices and moments, `record_function` ranges and the allocator's arithmetic. */
#include "base/wo-error.h"
#include "support/wo-test-build.h"

#include <string.h>

static WoDevice *add_device(WoSnapshot *snapshot, WoDeviceKind kind, int index, guint n_events)
{
  WoDevice *device = wo_snapshot_ensure_device(snapshot, kind, index);
  for (guint i = 0; i < n_events; i++)
    wo_test_add_event(device, WO_ACTION_SNAPSHOT, 0, 0);
  return device;
}

static void test_default_is_the_busiest(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  add_device(snapshot, WO_DEVICE_GPU, 0, 2);
  const WoDevice *busiest = add_device(snapshot, WO_DEVICE_GPU, 1, 9);
  add_device(snapshot, WO_DEVICE_GPU, 2, 5);
  wo_test_finish(snapshot);
  g_assert_true(wo_snapshot_default_device(snapshot) == busiest);
}

static void test_default_is_the_one_that_ran_out(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  add_device(snapshot, WO_DEVICE_GPU, 0, 9);
  WoDevice *failed = add_device(snapshot, WO_DEVICE_GPU, 1, 0);
  wo_test_add_event(failed, WO_ACTION_OOM, 0, WO_GIB);
  wo_test_finish(snapshot);
  g_assert_true(wo_snapshot_choose_device(snapshot, NULL, NULL) == failed);
}

static void test_choose_by_name(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  const WoDevice *pinned = add_device(snapshot, WO_DEVICE_PINNED, -1, 1);
  const WoDevice *gpu = add_device(snapshot, WO_DEVICE_GPU, 3, 1);
  wo_test_finish(snapshot);
  g_assert_true(wo_snapshot_choose_device(snapshot, "pinned", NULL) == pinned);
  g_assert_true(wo_snapshot_choose_device(snapshot, "3", NULL) == gpu);
  g_assert_true(wo_snapshot_choose_device(snapshot, "03", NULL) == gpu);

  g_autoptr(GError) error = NULL;
  g_assert_null(wo_snapshot_choose_device(snapshot, "0", &error));
  g_assert_error(error, WO_ERROR, WO_ERROR_NOT_FOUND);
  g_assert_true(g_str_has_suffix(error->message, "has: 3, pinned"));
  g_assert_true(wo_device_name_is_valid("cpu"));
  g_assert_false(wo_device_name_is_valid("-1"));
}

/* `offset_us` counts from the first event; events are 10 µs apart. */
static void add_mark(WoSnapshot *snapshot, const char *name, gboolean is_start, gint64 offset_us)
{
  WoStringId id = wo_symbols_add_string(&snapshot->symbols, name, strlen(name));
  wo_vector_push(&snapshot->marks, (WoMark){id, is_start, 0, WO_TEST_EPOCH_US + offset_us});
}

static char *describe_ranges(const WoDevice *device)
{
  GString *text = g_string_new(NULL);
  for (gsize i = 0; i < device->ranges.len; i++) {
    const WoRange *range = &device->ranges.data[i];
    g_string_append_printf(text, "%s depth %u, %u to %u; ",
                           wo_symbols_text(device->symbols, range->name), range->depth,
                           range->start, range->end);
  }
  return g_string_free(text, FALSE);
}

static void test_ranges(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  const WoDevice *gpu = add_device(snapshot, WO_DEVICE_GPU, 0, 10);
  add_mark(snapshot, "before", TRUE, -20);
  add_mark(snapshot, "before", FALSE, -10);
  add_mark(snapshot, "unstarted", FALSE, 15);
  add_mark(snapshot, "step", TRUE, 20);
  add_mark(snapshot, "step", TRUE, 25);
  add_mark(snapshot, "step", FALSE, 40);
  add_mark(snapshot, "step", FALSE, 65);
  add_mark(snapshot, "unfinished", TRUE, 75);
  wo_test_finish(snapshot);

  g_autofree char *ranges = describe_ranges(gpu);
  g_assert_cmpstr(ranges, ==,
                  "unstarted depth 0, 0 to 2; step depth 0, 2 to 7; step depth 1, 3 to 5; "
                  "unfinished depth 0, 8 to 10; ");
}

static void test_rounding(void)
{
  WoSettings settings = {0};
  g_assert_cmpint(wo_settings_round(&settings, 1), ==, 512);
  g_assert_cmpint(wo_settings_round(&settings, 512), ==, 512);
  g_assert_cmpint(wo_settings_round(&settings, 4097), ==, 4608);

  /* The first interval also covers everything below 1 MiB. */
  settings.divisions[0] = 4;
  settings.divisions[2] = 2;
  g_assert_cmpint(wo_settings_round(&settings, 1200), ==, 1536);
  g_assert_cmpint(wo_settings_round(&settings, 4097), ==, 5120);
  g_assert_cmpint(wo_settings_round(&settings, 2 * WO_MIB + 1), ==, 2 * WO_MIB + 512);
  g_assert_cmpint(wo_settings_round(&settings, 4 * WO_MIB), ==, 4 * WO_MIB);
  g_assert_cmpint(wo_settings_round(&settings, 4 * WO_MIB + 1), ==, 6 * WO_MIB);
}

static void test_splitting(void)
{
  WoSettings settings = {0};
  g_assert_cmpint(wo_settings_block_size(&settings, 512, 1024), ==, 512);
  g_assert_cmpint(wo_settings_block_size(&settings, 19 * WO_MIB, 20 * WO_MIB), ==, 20 * WO_MIB);
  g_assert_cmpint(wo_settings_block_size(&settings, 18 * WO_MIB, 20 * WO_MIB), ==, 18 * WO_MIB);
  settings.max_split_size = 18 * WO_MIB;
  g_assert_cmpint(wo_settings_block_size(&settings, 18 * WO_MIB, 20 * WO_MIB), ==, 20 * WO_MIB);
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/device/default/busiest", test_default_is_the_busiest);
  g_test_add_func("/device/default/out-of-memory", test_default_is_the_one_that_ran_out);
  g_test_add_func("/device/by-name", test_choose_by_name);
  g_test_add_func("/device/ranges", test_ranges);
  g_test_add_func("/settings/rounding", test_rounding);
  g_test_add_func("/settings/splitting", test_splitting);
  return g_test_run();
}
