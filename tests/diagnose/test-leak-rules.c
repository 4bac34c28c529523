/* Every rule, exemption and threshold for leaks, just inside and just outside its boundary. */
#include "diagnose/wo-growth.h"
#include "infer/wo-test-job.h"

#define LEAK "train.py:1:main"
#define WORK "train.py:2:main"
#define OTHER "train.py:3:main"
#define SIZE 1000

static void end_step(WoTestJob *job)
{
  wo_test_job_scratch(job, 1, 1, WORK);
  wo_test_job_end_step(job);
}

/* Each step keeps one block. */
static void run_leaking_steps(WoTestJob *job, int count)
{
  for (int step = 0; step < count; step++) {
    wo_test_job_keep(job, 1, SIZE, LEAK);
    end_step(job);
  }
}

/* Rules. */

static void inherit_blocks(WoTestJob *job, int count)
{
  wo_test_job_keep(job, count, SIZE, LEAK);
  wo_test_job_wrap(job);
  run_leaking_steps(job, 2);
}

/* A longer trace is judged by itself, and there the site replaces older blocks. */
static void inherit_blocks_for_steps(WoTestJob *job, int n_steps)
{
  wo_test_job_keep(job, 10, SIZE, LEAK);
  guint older = wo_test_job_keep(job, 2, SIZE, NULL);
  wo_test_job_wrap(job);
  end_step(job);
  wo_test_job_free_many(job, older, 2);
  run_leaking_steps(job, n_steps - 1);
}

static void leak_twice_beside(WoTestJob *job, int n_other_bytes)
{
  wo_test_job_keep(job, 1, n_other_bytes, OTHER);
  for (int step = 0; step < 2; step++) {
    wo_test_job_scratch(job, 1, 1, WORK);
    wo_test_job_keep(job, 1, 150, LEAK);
    wo_test_job_end_step(job);
  }
  wo_test_job_run_out(job, 1, 0, WORK);
}

static guint replace_by_larger(WoTestJob *job, guint block, int growth, const char *stack)
{
  guint larger = wo_test_job_allocate(job, job->blocks.data[block].requested + growth, stack);
  wo_test_job_free(job, block);
  return larger;
}

/* Each step appends SIZE bytes to one tensor. The line's other tensor, and the batch, may grow. */
static void concatenate(WoTestJob *job, const char *stack, int other_growth, int batch_growth)
{
  guint whole = wo_test_job_allocate(job, 100000, stack);
  guint other = wo_test_job_allocate(job, 1, stack);
  for (int step = 0; step < 12; step++) {
    wo_test_job_scratch(job, 1, 1 + step * batch_growth, WORK);
    guint piece = wo_test_job_allocate(job, SIZE, OTHER);
    whole = replace_by_larger(job, whole, SIZE, stack);
    other = replace_by_larger(job, other, other_growth, stack);
    wo_test_job_free(job, piece);
    end_step(job);
  }
}

static void concatenate_beside_batch(WoTestJob *job, int growth)
{
  concatenate(job, LEAK, 0, growth);
}

static void concatenate_in_model(WoTestJob *job, int other_growth)
{
  concatenate(job, WO_TEST_FORWARD, other_growth, 0);
}

/* Step n makes n blocks. Halfway through, it frees all but `n_left` of the step before. */
static void renew_blocks(WoTestJob *job, int n_steps, int n_left)
{
  guint old = 0;
  for (int step = 1; step <= n_steps; step++) {
    int n_early = MAX(step - 1 - n_left, 0);
    guint first = wo_test_job_keep(job, step / 2, SIZE, LEAK);
    wo_test_job_free_many(job, old, n_early);
    wo_test_job_keep(job, step - step / 2, SIZE, LEAK);
    wo_test_job_free_many(job, old + (guint)n_early, step - 1 - n_early);
    old = first;
    end_step(job);
  }
}

static void renew_for_steps(WoTestJob *job, int n_steps)
{
  renew_blocks(job, n_steps, 4);
}

static void renew_16_leaving(WoTestJob *job, int n_left)
{
  renew_blocks(job, 16, n_left);
}

static void fill_device(WoTestJob *job, int count)
{
  wo_test_job_keep(job, count, SIZE, LEAK);
  wo_test_job_run_out(job, SIZE, 0, LEAK);
}

static void fill_device_beside(WoTestJob *job, int n_other_bytes)
{
  wo_test_job_keep(job, 1, n_other_bytes, OTHER);
  fill_device(job, 4);
}

static const WoTestRule leak_rules[] = {
    {"lasting_growth", "steps", run_leaking_steps, 3, 2},
    {"inherited_growth", "inherited", inherit_blocks, 4, 3},
    {"inherited_growth", "steps", inherit_blocks_for_steps, 3, 4},
    {"sudden_growth", "share", leak_twice_beside, 700, 701},
    {"growing_tensor", "batch-growth", concatenate_beside_batch, 250, 251},
    {"growing_tensor", "piece", concatenate_in_model, 500, 501},
    {"renewed_blocks", "blocks", renew_for_steps, 8, 7},
    {"renewed_blocks", "fewest-left", renew_16_leaving, 4, 3},
    {"renewed_blocks", "most-left", renew_16_leaving, 12, 13},
    {"allocation_loop", "iterations", fill_device, 3, 2},
    {"allocation_loop", "share", fill_device_beside, 4 * SIZE, 4 * SIZE + 1},
    {0},
};

/* Exemptions. */

/* The leaking line also holds `count` blocks for `life` steps. */
static void hold_while_leaking(WoTestJob *job, int count, int life)
{
  guint first = wo_test_job_keep(job, count, SIZE, LEAK);
  run_leaking_steps(job, life);
  wo_test_job_free_many(job, first, count);
}

static void end_thinned_run(WoTestJob *job, int n_steps)
{
  run_leaking_steps(job, n_steps - 4 - (int)wo_vector_last(&job->device->step_marks)->n_ended);
  wo_test_job_thin(job);
  run_leaking_steps(job, 4);
}

/* The site seems to grow by 70 blocks. */
static void give_back(WoTestJob *job, int count)
{
  run_leaking_steps(job, 4);
  hold_while_leaking(job, count, 10);
  end_thinned_run(job, 71);
}

static void give_back_from_step(WoTestJob *job, int step)
{
  run_leaking_steps(job, step);
  hold_while_leaking(job, 60, 10);
  end_thinned_run(job, 71);
}

static void give_back_after(WoTestJob *job, int life)
{
  hold_while_leaking(job, 40, life);
  end_thinned_run(job, 71);
}

static void give_back_in_long_run_after(WoTestJob *job, int life)
{
  hold_while_leaking(job, 2000, life);
  end_thinned_run(job, 2560);
}

static void evict(WoTestJob *job, int n_evicted, int n_added)
{
  run_leaking_steps(job, 60);
  guint first = wo_test_job_keep(job, n_evicted, SIZE, LEAK);
  run_leaking_steps(job, 10);
  wo_test_job_thin(job);
  wo_test_job_free_many(job, first, n_evicted);
  run_leaking_steps(job, n_added + 1);
}

static void evict_and_add_one(WoTestJob *job, int n_evicted)
{
  evict(job, n_evicted, 1);
}

static void evict_20_and_add(WoTestJob *job, int n_added)
{
  evict(job, 20, n_added);
}

static void replace_older_blocks(WoTestJob *job, int count)
{
  guint first = wo_test_job_keep(job, count, SIZE, NULL);
  wo_test_job_wrap(job);
  run_leaking_steps(job, 1);
  wo_test_job_free_many(job, first, count);
  run_leaking_steps(job, 20);
}

/* The last of the 20 outputs is in a step that is not known to be whole. */
static void join_outputs(WoTestJob *job, int n_bytes)
{
  for (int step = 0; step < 4; step++)
    end_step(job);
  guint outputs[20];
  for (gsize i = 0; i < G_N_ELEMENTS(outputs); i++) {
    wo_test_job_scratch(job, 1, 1, OTHER);
    outputs[i] = wo_test_job_allocate(job, SIZE, LEAK);
  }
  wo_test_job_keep(job, 1, n_bytes, "train.py:4:main");
  for (gsize i = 0; i < G_N_ELEMENTS(outputs); i++)
    wo_test_job_free(job, outputs[i]);
}

static void make_state_for_four_weights(WoTestJob *job, int count)
{
  wo_test_job_keep(job, 4, SIZE, WO_TEST_SETUP);
  for (int step = 0; step < count; step++) {
    wo_test_job_keep(job, 1, SIZE, WO_TEST_OPTIMIZER);
    end_step(job);
  }
}

static void keep_in_context(WoTestJob *job, const char *stack, WoContext context)
{
  wo_test_job_allocate(job, SIZE, stack);
  WoContextId id = wo_symbols_add_context(&job->snapshot->symbols, &context);
  wo_vector_last(&job->device->unpaired_events)->context = id;
}

static void capture_graphs(WoTestJob *job, int count)
{
  for (int graph = 1; graph <= count; graph++) {
    wo_test_job_reserve(job, WO_MIB, (guint64)graph);
    keep_in_context(job, LEAK, (WoContext){.pool = {{0, (guint64)graph}}, .has_pool = TRUE});
    end_step(job);
  }
}

/* The job calls twelve layers one by one, which are so many different modules. */
static void call_layers(WoTestJob *job, int n_modules)
{
  for (int layer = 0; layer < 12; layer++) {
    g_autofree char *name = g_strdup_printf("layers.%d", layer % n_modules);
    WoStringId module = wo_symbols_add_string(&job->snapshot->symbols, name, strlen(name));
    keep_in_context(job, WO_TEST_FORWARD, (WoContext){.module = module});
    wo_test_job_annotate(job, "batch");
  }
}

#define GENERATE "site-packages/transformers/generation/utils.py:1:generate"
#define PREFILL "site-packages/transformers/generation/utils.py:2:_prefill;" GENERATE

static void generate_in_calls(WoTestJob *job, int n_calls)
{
  for (int token = 0; token < 20; token++) {
    wo_test_job_scratch(job, 1, 1,
                        token % (20 / n_calls) == 0 ? PREFILL : "model.py:2:f;" GENERATE);
    wo_test_job_keep(job, 1, SIZE, GENERATE);
    wo_test_job_end_step(job);
  }
}

static void fill_device_in_constructor(WoTestJob *job, int is_constructor)
{
  const char *stack = is_constructor ? "model.py:1:__init__" : LEAK;
  wo_test_job_keep(job, 4, SIZE, stack);
  wo_test_job_run_out(job, SIZE, 0, stack);
}

static void fill_device_with_weights(WoTestJob *job, int width)
{
  wo_test_job_keep(job, 4, 1, LEAK);
  wo_test_job_keep(job, 4, width, LEAK);
  wo_test_job_run_out(job, width, 0, LEAK);
}

/* The device has room for 30 more blocks than it has had. */
static void fill_queue_of(WoTestJob *job, int bound)
{
  run_leaking_steps(job, 20);
  wo_test_job_search(job, NULL, SIZE)->max_length = bound;
  job->capacity = 21 * wo_settings_round(job->device->settings, SIZE) + 30 * SIZE - 512;
}

/* With no optimizer's step. */
static void run_batches(WoTestJob *job, int count)
{
  for (int batch = 0; batch < count; batch++) {
    wo_test_job_keep(job, 1, SIZE, "train.py:11:predict;" WORK);
    wo_test_job_scratch(job, 8, 2 * SIZE, "train.py:12:predict;" WORK);
  }
}

static void return_in_items(WoTestJob *job, int n_items)
{
  run_batches(job, 15);
  wo_test_job_search(job, "predict", SIZE);
  run_batches(job, 15);
  wo_test_job_search(job, NULL, SIZE)->length = n_items;
}

static void return_from_calls(WoTestJob *job, int n_calls)
{
  for (int call = 0; call < n_calls; call++) {
    wo_test_job_scratch(job, 1, 1, WORK);
    run_batches(job, 15);
    if (call == 0)
      wo_test_job_search(job, "predict", SIZE);
  }
  wo_test_job_search(job, NULL, SIZE);
}

static const WoTestRule exemptions[] = {
    {"frees_long_lived_blocks", "given-back", give_back, 53, 52},
    {"frees_long_lived_blocks", "first-half", give_back_from_step, 34, 35},
    {"frees_long_lived_blocks", "long-life", give_back_after, 3, 2},
    {"frees_long_lived_blocks", "long-life-in-long-run", give_back_in_long_run_after, 10, 9},
    {"frees_long_lived_blocks", "evictions", evict_and_add_one, 2, 1},
    {"frees_long_lived_blocks", "growth-per-eviction", evict_20_and_add, 24, 25},
    {"replaces_older_blocks", "share", replace_older_blocks, 10, 9},
    {"joined_and_freed", "slack", join_outputs, 21 * SIZE, 21 * SIZE + 1},
    {"optimizer_state", "states", make_state_for_four_weights, 12, 13},
    {"static_for_graphs", "tensors", capture_graphs, 256, 257},
    {"saved_by_each_layer", "modules", call_layers, 12, 6},
    {"result_of_generation", "calls", generate_in_calls, 1, 2},
    {"bounded_holder", "room", fill_queue_of, 50, 51},
    {"returned_to_caller", "items", return_in_items, 20, 19},
    {"returned_to_caller", "calls", return_from_calls, 1, 2},
    {"bounded_loop", "constructor", fill_device_in_constructor, TRUE, FALSE},
    {"weight_sizes", "width", fill_device_with_weights, 256, 255},
    {0},
};

/* Growth, from how much it rises at each checkpoint. */

#define MAX_RISES 50

static void add_up(const int *rises, int count, gint64 *levels)
{
  for (int i = 0; i < count; i++)
    levels[i] = (i > 0 ? levels[i - 1] : 0) + rises[i];
}

static gboolean is_lasting(const int *rises, int count)
{
  gint64 levels[MAX_RISES] = {0};
  add_up(rises, count, levels);
  guint32 start = 0;
  return wo_growth_is_lasting(levels, (guint32)count, &start);
}

static void rise_by_one(int *rises, int first, int period)
{
  for (int i = first; i < MAX_RISES; i += period)
    rises[i]++;
}

static gboolean lasts_with_last_rises(int count, int n_rises)
{
  int rises[MAX_RISES] = {0};
  rise_by_one(rises, count - n_rises, 1);
  return is_lasting(rises, count);
}

static gboolean lasts_with_rises(WoTestJob *job, int n_rises)
{
  return lasts_with_last_rises(9, n_rises);
}

static gboolean lasts_with_late_rises(WoTestJob *job, int n_rises)
{
  return lasts_with_last_rises(40, n_rises);
}

static gboolean five_rises_last_from(WoTestJob *job, int first)
{
  int rises[MAX_RISES] = {0};
  rises[first] = 1;
  rise_by_one(rises, 33, 2);
  return is_lasting(rises, 40);
}

static gboolean lasts_after_pause(WoTestJob *job, int pause)
{
  const int rises[MAX_RISES] = {[10] = 1, [20] = 1, [30] = 1};
  return is_lasting(rises, 31 + pause);
}

static gboolean lasts_at_pace(WoTestJob *job, int percent)
{
  const int rises[MAX_RISES] = {[2] = 100, [8] = 1, [11] = percent - 1};
  return is_lasting(rises, 12);
}

static gboolean slowed_growth_lasts_for(WoTestJob *job, int n_checkpoints)
{
  int rises[MAX_RISES] = {[2] = 1000};
  rise_by_one(rises, 2, 4);
  return is_lasting(rises, 3 + n_checkpoints);
}

static gboolean slowed_growth_lasts_from(WoTestJob *job, int checkpoint)
{
  int rises[MAX_RISES] = {[2] = 1000};
  rises[checkpoint] = 1;
  rise_by_one(rises, 2, 1);
  return is_lasting(rises, 41);
}

static gboolean lasts_after_release(int n_outliving, int n_released, int n_added)
{
  int rises[MAX_RISES] = {[5] = n_outliving, [9] = n_released, [10] = -n_released};
  rise_by_one(rises, 11, 1);
  return is_lasting(rises, 11 + n_added);
}

static gboolean lasts_after_freeing(WoTestJob *job, int n_released)
{
  return lasts_after_release(0, n_released, 10);
}

static gboolean lasts_with_outliving(WoTestJob *job, int n_outliving)
{
  return lasts_after_release(n_outliving, 50, 10);
}

static gboolean lasts_with_added(WoTestJob *job, int n_added)
{
  return lasts_after_release(0, 2, n_added);
}

static gboolean is_steady_over(WoTestJob *job, int count)
{
  const gint64 levels[] = {0, 1, 2, 3, 4, 5};
  return wo_growth_is_steady(levels, (guint32)count);
}

/* With 360, the mean rise is 90. */
static gboolean is_steady_with_rise(WoTestJob *job, int rise)
{
  const gint64 levels[] = {0, 0, 0, 60, 120, 180, 240, 300, 360, 420, 480, 540, 540 + rise};
  return wo_growth_is_steady(levels, G_N_ELEMENTS(levels));
}

/* What is said of a leak. */

static const WoLeak *find_leak(WoTestJob *job)
{
  const WoLeakVector *leaks = &wo_test_job_analyse(job)->leaks;
  g_assert_cmpuint(leaks->len, ==, 1);
  return leaks->data;
}

/* Sampling looks at every other step, so it cannot count an odd number of them. */
static gboolean counts_every_step(WoTestJob *job, int n_steps)
{
  for (int step = 0; step < n_steps - 501; step++)
    end_step(job);
  run_leaking_steps(job, 501);
  return find_leak(job)->n_steps == 501;
}

/* The line also has a block that lives for most of the 30 steps. */
static gboolean rate_includes_step(WoTestJob *job, int large_step)
{
  guint healthy = wo_test_job_allocate(job, SIZE, LEAK);
  for (int step = 1; step <= 30; step++) {
    wo_test_job_keep(job, 1, step == large_step ? 1000 * SIZE : SIZE + step, LEAK);
    if (step == 25)
      wo_test_job_free(job, healthy);
    end_step(job);
  }
  return find_leak(job)->bytes_per_step / SIZE > 1;
}

static gboolean has_enough_steps(WoTestJob *job, int count)
{
  run_leaking_steps(job, count);
  return wo_analysis_has_enough_steps(wo_test_job_analyse(job));
}

static gboolean counts_older_blocks(WoTestJob *job, int count)
{
  wo_test_job_keep(job, count, SIZE, NULL);
  wo_test_job_wrap(job);
  run_leaking_steps(job, 10);
  return find_leak(job)->older_bytes > 0;
}

static gboolean forecast_heeds_peak(WoTestJob *job, int n_steps_ago)
{
  job->capacity = 100 * WO_MIB;
  run_leaking_steps(job, 10);
  wo_test_job_scratch(job, 1, job->capacity, WORK);
  run_leaking_steps(job, n_steps_ago);
  return find_leak(job)->steps_until_oom == 0;
}

/* The first rule measures the growth and then exempts it. That must not add to a later one's rate.
 */
static gboolean sudden_growth_has_its_own_rate(WoTestJob *job, int n_weights)
{
  wo_test_job_keep(job, n_weights, SIZE, WO_TEST_SETUP);
  for (int step = 0; step < 3; step++) {
    wo_test_job_keep(job, 1, SIZE, WO_TEST_OPTIMIZER);
    end_step(job);
  }
  wo_test_job_run_out(job, 1, 0, WORK);
  const WoLeakVector *leaks = &wo_test_job_analyse(job)->leaks;
  return leaks->len == 1 && leaks->data[0].bytes_per_step == SIZE;
}

/* A search for growth may fall due at any time, as while an exception is on its way out. */

static gboolean is_held_by_local(WoTestJob *job)
{
  const WoLeakVector *leaks = &wo_test_job_analyse(job)->leaks;
  g_assert_cmpuint(leaks->len, ==, 1);
  return leaks->data[0].holder->scope == WO_SCOPE_LOCAL;
}

static gboolean keeps_holder_despite_scope(WoTestJob *job, int scope)
{
  run_leaking_steps(job, 20);
  wo_test_job_search(job, "train", SIZE);
  wo_test_job_search(job, NULL, SIZE)->scope = scope;
  return is_held_by_local(job);
}

static gboolean keeps_holder_of_search(WoTestJob *job, int reason)
{
  run_leaking_steps(job, 20);
  wo_test_job_run_out(job, SIZE, 0, WORK);
  wo_test_job_search(job, "train", SIZE);
  wo_vector_last(&job->device->searches)->reason = reason;
  wo_test_job_search(job, NULL, SIZE);
  return is_held_by_local(job);
}

static const WoTestThreshold thresholds[] = {
    {"holder-in-handler", keeps_holder_despite_scope, WO_SCOPE_HANDLED, WO_SCOPE_GLOBAL},
    {"holder-after-fatal-oom", keeps_holder_of_search, WO_SEARCH_AT_OOM, WO_SEARCH_ON_GROWTH},
    {"rises", lasts_with_rises, 3, 2},
    {"late-rises", lasts_with_late_rises, 6, 5},
    {"late-start", five_rises_last_from, 30, 31},
    {"pause", lasts_after_pause, 14, 15},
    {"pace", lasts_at_pace, 40, 39},
    {"regular-periods", slowed_growth_lasts_for, 20, 19},
    {"regular-start", slowed_growth_lasts_from, 20, 21},
    {"release", lasts_after_freeing, 1, 2},
    {"outliving", lasts_with_outliving, 2, 1},
    {"growth-after-release", lasts_with_added, 33, 32},
    {"steady-checkpoints", is_steady_over, 6, 5},
    {"steady-rise", is_steady_with_rise, 360, 361},
    {"sampling", counts_every_step, 1023, 1024},
    {"unproven-steps", rate_includes_step, 20, 21},
    {"rate-after-exemption", sudden_growth_has_its_own_rate, 3, 4},
    {"enough-steps", has_enough_steps, 4, 3},
    {"older-blocks", counts_older_blocks, 4, 3},
    {"recent-peak", forecast_heeds_peak, 2, 3},
    {0},
};

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  wo_test_add_rules("leaks[].rule", leak_rules);
  wo_test_add_rules("devices[].leak_exemption_rules[].rule", exemptions);
  wo_test_add_thresholds(thresholds);
  return g_test_run();
}
