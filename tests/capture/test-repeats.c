/* A recording reads the same by the path for repeated events as by the general one. */
#include "capture/wo-test-recording.h"
#include "read/wo-load.h"
#include "support/wo-test-files.h"
#include "support/wo-test-invariants.h"

#define N_ADDRESSES 300
#define N_OLDER 20

typedef struct {
  guint n_events;
  guint n_sizes;
  guint fault_percent; /* of events that contradict the ones before */
  guint64 max_size;
} Recipe;

typedef struct {
  guint64 size; /* 0 while it is free */
  gboolean is_pending;
} Block;

typedef struct {
  const Recipe *recipe;
  GRand *random;
  Block blocks[N_ADDRESSES];
} Job;

static guint below(const Job *self, guint limit)
{
  return (guint)g_rand_int_range(self->random, 0, (gint32)limit);
}

/* On two devices. Some are unaligned, and some differ only in their high bits. */
static WcEntry entry_for(guint slot, guint8 type, guint64 size)
{
  guint64 address = (guint64)(slot % 3) << 45 | (guint64)(slot / 3 + 1) << 30 | (slot % 50 == 0);
  return (WcEntry){address, size, .slack = type == WC_ALLOC ? 1 + size % 2 * 7 : 0, .type = type,
                   .device = slot % 40 == 1};
}

static void record_next(Job *self)
{
  guint slot = below(self, N_ADDRESSES);
  Block *block = &self->blocks[slot];
  guint64 size = 1 + below(self, self->recipe->n_sizes);
  WcEntry entry = entry_for(slot, WC_ALLOC + below(self, 4), size);
  if (below(self, 100) < self->recipe->fault_percent) {
    wo_test_record(&entry);
    return;
  }
  if (block->size == 0) {
    entry = entry_for(slot, WC_ALLOC, size);
    block->size = size;
  } else if (!block->is_pending && below(self, 2) == 0) {
    entry = entry_for(slot, WC_FREE_REQUESTED, block->size);
    block->is_pending = TRUE;
  } else {
    entry = entry_for(slot, block->is_pending ? WC_FREE_COMPLETED : WC_FREE, block->size);
    *block = (Block){0};
  }
  wo_test_record(&entry);
}

static char *record(const Recipe *recipe)
{
  g_autoptr(GRand) random = g_rand_new_with_seed(recipe->n_events);
  Job job = {recipe, random};
  g_assert_cmpint(whyoom_start(wo_test_folder(), recipe->max_size), ==, 0);
  for (guint slot = 0; slot < N_OLDER; slot++) {
    WcEntry older = entry_for(slot, WC_ALLOC, 1);
    older.is_older = TRUE;
    job.blocks[slot].size = 1;
    wo_test_record(&older);
  }
  for (guint i = 0; i < recipe->n_events; i++) {
    record_next(&job);
    if (i % 1000 == 0)
      whyoom_step();
  }
  whyoom_stop();
  return wo_test_recording_path();
}

static void assert_same_rows(const WoDevice *fast, const WoDevice *general)
{
  g_assert_cmpuint(fast->events.len, ==, general->events.len);
  for (gsize i = 0; i < fast->events.len; i++) {
    WoEvent events[] = {wo_device_get_event(fast, i), wo_device_get_event(general, i)};
    g_assert_cmpmem(&events[0], sizeof(WoEvent), &events[1], sizeof(WoEvent));
    g_assert_cmpuint(fast->events.data[i].allocation, ==, general->events.data[i].allocation);
  }
  g_assert_cmpuint(fast->allocations.extents.len, ==, general->allocations.extents.len);
  for (gsize i = 0; i < fast->allocations.extents.len; i++) {
    WoExtent blocks[] = {wo_device_get_allocation(fast, i), wo_device_get_allocation(general, i)};
    g_assert_cmpmem(&blocks[0], sizeof(WoExtent), &blocks[1], sizeof(WoExtent));
  }
}

static void assert_same_device(const WoDevice *fast, const WoDevice *general)
{
  assert_same_rows(fast, general);
  g_assert_cmpmem(&fast->figures, sizeof(WoFigures), &general->figures, sizeof(WoFigures));
  g_assert_cmpuint(fast->final_blocks.len, ==, general->final_blocks.len);
  g_assert_cmpuint(fast->thinned_until, ==, general->thinned_until);
  g_assert_cmpint(fast->disagrees, ==, general->disagrees);
  g_assert_cmpint(fast->frees_have_own_stacks, ==, general->frees_have_own_stacks);
}

static void check_file(gconstpointer path)
{
  g_autoptr(WoSnapshot) fast = wo_load_path(path, NULL, NULL);
  g_autoptr(WoSnapshot) general =
      wo_load_path(path, &(WoLoadOptions){.general_path_only = TRUE}, NULL);
  g_assert_cmpuint(general->devices.len, >, 0);
  g_assert_cmpuint(fast->devices.len, ==, general->devices.len);
  for (gsize i = 0; i < fast->devices.len; i++)
    assert_same_device(fast->devices.data[i], general->devices.data[i]);
  wo_test_check_invariants(fast);
}

static void test_recipe(gconstpointer recipe)
{
  g_autofree char *path = record(recipe);
  check_file(path);
}

static void test_fixture(gconstpointer name)
{
  g_autofree char *path = wo_test_fixture_path(name);
  check_file(path);
}

int main(int argc, char **argv)
{
  static const Recipe sound = {300000, 4, 0, 64 * WO_MIB};
  static const Recipe faulty = {50000, 3, 5, 64 * WO_MIB};
  static const Recipe thinned = {100000, 4, 0, WO_MIB};
  static const Recipe ever_new = {450000, 100000, 0, 64 * WO_MIB};
  wo_test_capture_init(&argc, &argv);
  g_test_add_data_func("/repeats/several-batches", &sound, test_recipe);
  g_test_add_data_func("/repeats/contradictions", &faulty, test_recipe);
  g_test_add_data_func("/repeats/thinned", &thinned, test_recipe);
  g_test_add_data_func("/repeats/too-many-kinds", &ever_new, test_recipe);
  g_test_add_data_func("/repeats/version-1", "version1.whyoom", test_fixture);
  g_test_add_data_func("/repeats/version-2", "version2.whyoom", test_fixture);
  g_test_add_data_func("/repeats/holders", "holders.whyoom", test_fixture);
  return g_test_run();
}
