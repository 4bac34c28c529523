/* The replay against recordings of PyTorch's real allocator, and against a plain imitation of it.
 */
#include "predict/wo-whatif.h"
#include "support/wo-test-build.h"
#include "support/wo-test-files.h"
#include "support/wo-test-random.h"

#define N_SEEDS 200

static WoAllocConf parse(const char *text)
{
  WoAllocConf conf;
  g_assert_true(wo_alloc_conf_read(&conf, text, NULL));
  return conf;
}

static void assert_repeats_recording(const WoWhatIf *whatif, gboolean is_check)
{
  const WoDevice *device = whatif->device;
  WoReplayPlan plan = wo_whatif_plan(whatif, &whatif->own.conf);
  plan.is_check = is_check;
  WoSeries reserved = {0};
  WoOutcome outcome = wo_replay(whatif->input, &plan, &reserved);
  for (WoMoment moment = 0; moment <= wo_device_last_moment(device); moment++)
    g_assert_cmpint(wo_series_at(&reserved, moment), ==, wo_series_at(&device->reserved, moment));
  g_assert_cmpuint(outcome.n_failures, ==, device->ooms.len);
  wo_series_clear(&reserved);
}

static void test_recorded_settings(gconstpointer path)
{
  g_autoptr(WoSnapshot) snapshot = wo_test_load_path(path);
  for (gsize i = 0; i < snapshot->devices.len; i++) {
    const WoDevice *device = snapshot->devices.data[i];
    if (!wo_whatif_can_replay(device)) {
      g_assert_true(device->kind != WO_DEVICE_GPU || device->figures.n_allocations == 0);
      continue;
    }
    g_autoptr(WoWhatIf) whatif = wo_whatif_new(device, 0, NULL);
    g_assert_cmpint(wo_whatif_is_estimate(whatif), ==, device->starts_mid_run || device->disagrees);
    if (device->disagrees)
      continue;
    g_assert_true(wo_whatif_check_is_exact(whatif));
    assert_repeats_recording(whatif, TRUE);
    assert_repeats_recording(whatif, FALSE);
  }
}

static gboolean fits(const WoWhatIf *whatif, const WoAllocConf *conf, gint64 capacity)
{
  WoReplayPlan plan = wo_whatif_plan(whatif, conf);
  plan.capacity = capacity;
  WoOutcome outcome = wo_replay(whatif->input, &plan, NULL);
  g_assert_true(!wo_outcome_fits(&outcome) || outcome.peak_reserved <= capacity);
  return wo_outcome_fits(&outcome);
}

static void assert_least_capacities(const WoSnapshot *snapshot)
{
  g_autoptr(WoWhatIf) whatif = wo_whatif_new(wo_snapshot_default_device(snapshot), 0, NULL);
  g_autoptr(GArray) trials = wo_whatif_try_candidates(whatif);
  g_assert_cmpuint(trials->len, >, 4);
  for (guint i = 0; i < trials->len; i++) {
    const WoTrial *trial = &g_array_index(trials, WoTrial, i);
    g_assert_true(fits(whatif, &trial->conf, trial->least_capacity));
    gint64 lowest = whatif->input->most_in_use - 4 * WO_MIB;
    for (gint64 less = trial->least_capacity - 1; less > lowest; less -= 2 * WO_MIB)
      g_assert_false(fits(whatif, &trial->conf, less));
  }
}

static void test_least_capacity_is_the_least(gconstpointer name)
{
  g_autoptr(WoSnapshot) snapshot = wo_test_load_fixture(name);
  assert_least_capacities(snapshot);
}

/* The search ends a replay at its first failure, and fits() does not. */
static void test_least_capacity_with_caught_ooms(void)
{
  for (guint32 seed = 0; seed < 10; seed++) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
    WoDevice *device = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
    for (guint64 i = 1; i <= 20; i++) {
      guint64 address = i * WO_GIB;
      gint64 size = g_rand_int_range(random, 2, 80) * WO_MIB;
      wo_test_add_event(device, WO_ACTION_ALLOC, address, size);
      wo_test_add_event(device, WO_ACTION_ALLOC, address + size,
                        g_rand_int_range(random, 2, 20) * WO_MIB);
      wo_test_add_event(device, WO_ACTION_OOM, 0, g_rand_int_range(random, 100, 300) * WO_MIB);
      wo_test_add_event(device, WO_ACTION_FREE, address, size);
    }
    wo_test_finish(snapshot);
    assert_least_capacities(snapshot);
  }
}

static void test_address_order_breaks_ties(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_test_load_fixture("healthy_bounded_cache.pickle");
  g_autoptr(WoWhatIf) whatif = wo_whatif_new(wo_snapshot_default_device(snapshot), 0, NULL);
  WoReplayPlan plan = wo_whatif_plan(whatif, &whatif->own.conf);
  g_assert_cmpint(wo_replay(whatif->input, &plan, NULL).peak_reserved, ==, 262 * WO_MIB);
  plan.order = WO_ORDER_OPPOSITE;
  g_assert_cmpint(wo_replay(whatif->input, &plan, NULL).peak_reserved, ==, 326 * WO_MIB);
}

static void test_cancelled_replay_does_not_fit(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_test_load_fixture("train_python.pickle");
  g_autoptr(GCancellable) cancellable = g_cancellable_new();
  g_autoptr(WoWhatIf) whatif = wo_whatif_new(wo_snapshot_default_device(snapshot), 0, cancellable);
  g_cancellable_cancel(cancellable);
  g_autoptr(GArray) trials = wo_whatif_try_candidates(whatif);
  for (guint i = 0; i < trials->len; i++)
    g_assert_cmpuint(g_array_index(trials, WoTrial, i).outcome.end, <, 10);
}

/* Whatever the state that it starts from, a replay has room for all that is in use. */
static void assert_holds_allocations(const WoWhatIf *whatif, const char *conf_text)
{
  const WoDevice *device = whatif->device;
  WoAllocConf conf = parse(conf_text);
  WoSeries reserved = {0};
  WoTrial trial = wo_whatif_try(whatif, &conf, &reserved);
  g_assert_true(wo_outcome_fits(&trial.outcome));
  g_assert_cmpint(trial.outcome.peak_reserved, >=, whatif->input->most_in_use);
  g_assert_cmpint(wo_series_overall(&reserved).high, ==, trial.outcome.peak_reserved);
  g_assert_cmpint(wo_series_at(&reserved, wo_device_last_moment(device)), ==,
                  trial.outcome.final_reserved);
  wo_series_clear(&reserved);

  wo_whatif_find_least_capacity(whatif, &trial);
  g_assert_cmpint(trial.least_capacity, <=, trial.outcome.peak_reserved);
  g_assert_true(fits(whatif, &conf, trial.least_capacity));
}

static void test_random_traces(void)
{
  for (guint32 seed = 0; seed < N_SEEDS; seed++) {
    WoTestRecipe recipe = wo_test_random_recipe(seed);
    g_autoptr(WoSnapshot) snapshot = wo_test_random_snapshot(&recipe, NULL);
    const WoDevice *device = wo_snapshot_default_device(snapshot);
    if (!wo_whatif_can_replay(device))
      continue;
    g_autoptr(WoWhatIf) whatif = wo_whatif_new(device, 0, NULL);
    assert_holds_allocations(whatif, "");
    assert_holds_allocations(whatif, "expandable_segments:True");
    assert_holds_allocations(whatif, "max_split_size_mb:21,roundup_power2_divisions:2");
  }
}

static gint64 random_size(GRand *random)
{
  const gint64 units[] = {1, WO_KIB, WO_MIB, WO_MIB, 20 * WO_MIB, (gint64)1 << 42};
  return units[g_rand_int_range(random, 0, G_N_ELEMENTS(units))] * g_rand_int_range(random, 0, 30);
}

static guint64 random_address(GRand *random)
{
  const guint64 bases[] = {0, (guint64)1 << 40, (guint64)1 << 40, G_MAXUINT64 - 100 * WO_MIB};
  return bases[g_rand_int_range(random, 0, G_N_ELEMENTS(bases))] +
         (guint64)g_rand_int_range(random, 0, 10) * 7 * WO_MIB;
}

static void add_nonsense(WoSnapshot *snapshot, WoDevice *device, GRand *random)
{
  wo_test_add_event(device, WO_ACTION_ALLOC, 4096, 1);
  for (int i = 0; i < 60; i++) {
    WoAction action = (WoAction)g_rand_int_range(random, 0, WO_ACTION_UNKNOWN);
    guint64 address = random_address(random);
    WoContextId context = wo_test_context(snapshot, g_rand_boolean(random), i % 7 == 0);
    wo_test_add_event(device, action, address, random_size(random))->context = context;
  }
  for (int i = 0; i < 4; i++) {
    guint64 address = random_address(random);
    wo_test_add_segment(device, address, random_size(random))->is_expandable = i % 2;
    wo_test_add_block(device, (WoBlockState)(i % 3), address, random_size(random));
  }
}

static void test_nonsense_is_an_estimate(void)
{
  for (guint32 seed = 0; seed < N_SEEDS; seed++) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
    WoDevice *device = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
    add_nonsense(snapshot, device, random);
    wo_test_finish(snapshot);

    g_autoptr(WoWhatIf) whatif = wo_whatif_new(device, 0, NULL);
    g_assert_true(wo_whatif_is_estimate(whatif));
    g_autoptr(GArray) trials = wo_whatif_try_candidates(whatif);
    for (guint i = 0; i < trials->len; i++) {
      const WoTrial *trial = &g_array_index(trials, WoTrial, i);
      g_assert_true(fits(whatif, &trial->conf, trial->least_capacity));
    }
  }
}

static void test_conf_text_is_canonical(void)
{
  const char *const cases[][2] = {
      {"", ""},
      {"expandable_segments:False,backend:native", ""},
      {"roundup_power2_divisions:1", ""},
      {" max_split_size_mb : 64 , expandable_segments:True,",
       "expandable_segments:True,max_split_size_mb:64"},
      {"export PYTORCH_ALLOC_CONF=\"max_split_size_mb:64\"", "max_split_size_mb:64"},
      {"roundup_power2_divisions:[256:1,512:2,1024:4,>:8],max_split_size_mb:20",
       "max_split_size_mb:20,roundup_power2_divisions:[256:1,512:2,1024:4,2048:8,>:8]"},
      {"roundup_power2_divisions:[4:2,16:4]", "roundup_power2_divisions:[4:2,8:0,16:4,32:0,>:0]"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    WoAllocConf conf = parse(cases[i][0]);
    g_autofree char *text = wo_alloc_conf_to_text(&conf);
    g_assert_cmpstr(text, ==, cases[i][1]);
    g_autofree char *line = wo_alloc_conf_to_line(&conf);
    WoAllocConf again = parse(line);
    g_assert_true(wo_alloc_conf_equal(&conf, &again));
  }
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  wo_test_add_for_all_files("/replay/recorded-settings", test_recorded_settings);
  g_test_add_data_func("/replay/least-capacity/varying", "healthy_varying.pickle",
                       test_least_capacity_is_the_least);
  g_test_add_data_func("/replay/least-capacity/fragmentation", "oom_fragmentation.pickle",
                       test_least_capacity_is_the_least);
  g_test_add_func("/replay/least-capacity/caught-ooms", test_least_capacity_with_caught_ooms);
  g_test_add_func("/replay/address-order", test_address_order_breaks_ties);
  g_test_add_func("/replay/cancelled", test_cancelled_replay_does_not_fit);
  g_test_add_func("/replay/random-traces", test_random_traces);
  g_test_add_func("/replay/nonsense", test_nonsense_is_an_estimate);
  g_test_add_func("/replay/conf-text", test_conf_text_is_canonical);
  return g_test_run();
}
