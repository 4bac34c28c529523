/* Every rule and threshold for steps and roles, just inside and just outside its boundary. */
#include "infer/wo-loop-rejections.h"
#include "infer/wo-test-job.h"

#define LOOP "train.py:1:main"
#define OTHER "train.py:2:main"

static const WoSteps *find_steps(WoTestJob *job)
{
  return &wo_test_job_analyse(job)->facts.steps;
}

static void run_recorded_steps(WoTestJob *job, int n_steps, int n_allocations)
{
  for (int step = 0; step < n_steps; step++) {
    wo_test_job_scratch(job, n_allocations, 1, OTHER);
    wo_test_job_end_step(job);
  }
}

/* Steps. */

static void run_marked_steps(WoTestJob *job, int count)
{
  run_recorded_steps(job, count, 1);
}

static void run_named_ranges(WoTestJob *job, int count)
{
  for (int i = 0; i < count; i++)
    wo_test_job_annotate(job, "request");
}

static void run_optimizer_ranges(WoTestJob *job, int count)
{
  for (int i = 0; i < count; i++) {
    run_named_ranges(job, 2);
    wo_test_job_annotate(job, "Optimizer.step#Adam.step");
  }
}

static void run_optimizer_stacks(WoTestJob *job, int count)
{
  for (int i = 0; i < count; i++) {
    wo_test_job_scratch(job, 1, 1, LOOP);
    wo_test_job_scratch(job, 1, 1,
                        i % 2 ? WO_TEST_OPTIMIZER ";" LOOP : WO_TEST_OPTIMIZER ";" OTHER);
  }
}

/* Allocations that recur in no way. */
static void run_unlike_lines(WoTestJob *job, int count, gboolean with_stacks)
{
  for (int i = 0; i < count; i++) {
    g_autofree char *stack = g_strdup_printf("other.py:%zu:main", job->blocks.len);
    wo_test_job_scratch(job, 1, 2 + (gint64)job->blocks.len, with_stacks ? stack : NULL);
  }
}

static void run_uneven_loop(WoTestJob *job, int first_gap)
{
  wo_test_job_scratch(job, 1, 1, LOOP);
  run_unlike_lines(job, first_gap - 1, TRUE);
  wo_test_job_scratch(job, 1, 1, LOOP);
  run_unlike_lines(job, 9, TRUE);
  wo_test_job_scratch(job, 1, 1, LOOP);
}

static void run_short_loop(WoTestJob *job, int n_allocations)
{
  wo_test_job_scratch(job, 40, 1, LOOP);
  run_unlike_lines(job, n_allocations - 40, TRUE);
}

/* A pair of sizes comes four times, after gaps of 20, 20 and `last_gap`. */
static void run_stackless_loop(WoTestJob *job, int last_gap, int tail)
{
  const int gaps[] = {20, 20, last_gap, tail + 1};
  for (gsize i = 0; i < G_N_ELEMENTS(gaps); i++) {
    wo_test_job_scratch(job, 2, 1, NULL);
    run_unlike_lines(job, gaps[i] - 2, FALSE);
  }
}

static void run_uneven_stackless_loop(WoTestJob *job, int last_gap)
{
  run_stackless_loop(job, last_gap, 1);
}

static void run_stackless_loop_with_tail(WoTestJob *job, int tail)
{
  run_stackless_loop(job, 20, tail);
}

static void run_varying_sizes(WoTestJob *job, int count)
{
  for (int i = 0; i < count; i++) {
    guint first = wo_test_job_keep(job, 1, 1000 + i, NULL);
    wo_test_job_keep(job, 1, 2000 + i, NULL);
    wo_test_job_keep(job, 1, 3000 + i, NULL);
    wo_test_job_free_many(job, first, 3);
  }
  wo_test_job_scratch(job, 1, 1, NULL);
}

/* Loops over weights, each with its own number of iterations, run alongside the job's own. */
static void run_beside_rejected_loops(WoTestJob *job, int n_rejected)
{
  const int n_ticks = 60;
  for (int tick = 0; tick < n_ticks; tick++) {
    for (int loop = 0; loop < n_rejected; loop++) {
      int n_iterations = 6 + 3 * loop;
      g_autofree char *stack = g_strdup_printf("load.py:%d:main", loop);
      if (tick * n_iterations % n_ticks < n_iterations)
        wo_test_job_scratch(job, 1, tick < n_ticks / 2 ? 1 : 1000, stack);
    }
    wo_test_job_scratch(job, 1, 1, LOOP);
  }
}

static void run_after_preparations(WoTestJob *job, int count)
{
  for (int loop = 0; loop < count; loop++) {
    g_autofree char *stack = g_strdup_printf("data.py:%d:main", loop);
    wo_test_job_scratch(job, 16 << (count - loop), 1, stack);
  }
  for (int i = 0; i < 8; i++) {
    wo_test_job_scratch(job, 1, 1, LOOP);
    wo_test_job_scratch(job, 1, 1, WO_TEST_FORWARD);
  }
}

static void run_one_line(WoTestJob *job, int count)
{
  wo_test_job_scratch(job, count, 1, LOOP);
}

static const WoTestRule step_rules[] = {
    {"recorded", "steps", run_marked_steps, 2, 1},
    {"optimizer_ranges", "ranges", run_optimizer_ranges, 2, 1},
    {"named_ranges", "ranges", run_named_ranges, 2, 1},
    {"optimizer_stacks", "updates", run_optimizer_stacks, 3, 2},
    {"recurring_stack", "gap-variation", run_uneven_loop, 70, 71},
    {"recurring_stack", "coverage", run_short_loop, 100, 101},
    {"recurring_stack", "rejected-loops", run_beside_rejected_loops, 7, 8},
    {"recurring_stack", "preparations", run_after_preparations, 3, 4},
    {"recurring_sizes", "gap-ratio", run_uneven_stackless_loop, 25, 26},
    {"recurring_sizes", "tail", run_stackless_loop_with_tail, 40, 41},
    {"recurring_lifetimes", "iterations", run_varying_sizes, 4, 3},
    {"none", "iterations", run_one_line, 1, 2},
    {0},
};

/* Loops that are not steps. */

static void fill_list(WoTestJob *job, int n_freed)
{
  for (int i = 0; i <= 20; i++) {
    wo_test_job_keep(job, 1, 1, LOOP);
    wo_test_job_keep(job, 1, 1, OTHER);
    run_unlike_lines(job, i < n_freed, TRUE);
  }
}

/* Each layer allocates 1,000 bytes. */
static void run_layers(WoTestJob *job, int count, int n_kept_bytes, const char *kept,
                       const char *freed)
{
  for (int i = 0; i < count; i++) {
    wo_test_job_keep(job, 1, n_kept_bytes, kept);
    wo_test_job_scratch(job, 1, 1000 - n_kept_bytes, freed);
  }
}

static void run_stackless_layers(WoTestJob *job, int n_kept_bytes)
{
  run_layers(job, 10, n_kept_bytes, NULL, NULL);
}

static void run_stackless_layers_with_weights(WoTestJob *job, int n_kept_bytes)
{
  wo_test_job_keep(job, 12, 1, NULL);
  run_stackless_layers(job, n_kept_bytes);
}

static void run_layers_after(WoTestJob *job, int n_allocations)
{
  run_unlike_lines(job, n_allocations, TRUE);
  run_layers(job, 10, 900, WO_TEST_FORWARD, "model.py:2:forward;" WO_TEST_MODULE_CALL);
}

static void call_layers_that_keep(WoTestJob *job, int n_kept_bytes)
{
  wo_test_job_keep(job, 40, 1, WO_TEST_SETUP);
  run_layers(job, 10, n_kept_bytes, LOOP, WO_TEST_FORWARD);
}

static void call_layers_with_weights(WoTestJob *job, int n_weights)
{
  wo_test_job_keep(job, n_weights, 1, WO_TEST_SETUP);
  run_layers(job, 5, 900, LOOP, WO_TEST_FORWARD);
}

/* Five iterations of a forward() share so many of an inner loop. */
static void run_nested_loops(WoTestJob *job, int n_inner)
{
  wo_test_job_keep(job, 20, 1, WO_TEST_SETUP);
  for (int i = 0; i < 5; i++) {
    wo_test_job_scratch(job, 1, 1, WO_TEST_FORWARD);
    wo_test_job_scratch(job, i < n_inner - 5 ? 2 : 1, 1, "model.py:2:forward;" WO_TEST_MODULE_CALL);
  }
}

static void convert_weights(WoTestJob *job, int n_replaced)
{
  guint first = wo_test_job_keep(job, 20, 2, OTHER);
  for (int i = 0; i < 20; i++) {
    wo_test_job_scratch(job, 1, 1, LOOP);
    if (i < n_replaced)
      wo_test_job_free(job, first + (guint)i);
  }
}

static void run_over_tensors(WoTestJob *job, int count, int n_shapes, int width)
{
  for (int i = 0; i < count; i++)
    wo_test_job_scratch(job, 1, i % n_shapes == 0 ? width : i % n_shapes, LOOP);
}

static void run_over_shapes(WoTestJob *job, int n_shapes)
{
  run_over_tensors(job, 200, n_shapes, 1000);
}

static void run_over_few_tensors(WoTestJob *job, int count)
{
  run_over_tensors(job, count, 5, 1000);
}

static void run_over_width(WoTestJob *job, int width)
{
  run_over_tensors(job, 20, 2, width);
}

static void load_data(WoTestJob *job, int n_model_calls)
{
  wo_test_job_scratch(job, 20, 1, LOOP);
  wo_test_job_scratch(job, n_model_calls, 1, WO_TEST_FORWARD);
}

/* Steps keep outputs over two micro-batches. The loop after them keeps one in one iteration. */
static void keep_output_in_tail(WoTestJob *job, int iteration)
{
  for (int step = 0; step < 3; step++) {
    guint output = wo_test_job_keep(job, 1, 1000, OTHER);
    wo_test_job_scratch(job, 2, 1, LOOP);
    wo_test_job_free(job, output);
    wo_test_job_end_step(job);
  }
  for (int i = 0; i < 10; i++) {
    wo_test_job_scratch(job, 1, 1, LOOP);
    wo_test_job_keep(job, i == iteration, 1000, OTHER);
  }
}

static const WoTestRule rejection_rules[] = {
    {"only_allocates", "work", fill_list, 9, 10},
    {"model_pass", "stackless-retention", run_stackless_layers, 601, 600},
    {"model_pass", "stackless-retention-with-weights", run_stackless_layers_with_weights, 51, 50},
    {"model_pass", "earlier-allocations", run_layers_after, 3, 4},
    {"model_pass", "bare-retention", call_layers_that_keep, 301, 300},
    {"model_pass", "weights", call_layers_with_weights, 8, 7},
    {"model_pass", "inner-iterations", run_nested_loops, 8, 9},
    {"replaces_weights", "replaced", convert_weights, 15, 14},
    {"weight_sizes", "shapes", run_over_shapes, 16, 17},
    {"weight_sizes", "tensors-per-shape", run_over_few_tensors, 10, 9},
    {"weight_sizes", "width", run_over_width, 256, 255},
    {"before_model", "model-calls", load_data, 1, 0},
    {"inner_loop", "first-half", keep_output_in_tail, 5, 6},
    {0},
};

/* Other thresholds. */

static gboolean forgets_a_lifetime(WoTestJob *job, int n_later)
{
  wo_test_job_keep(job, 1, 1, NULL);
  wo_test_job_scratch(job, 30, 1, NULL);
  const WoSites *sites = wo_test_job_analyse(job)->facts.sites;
  g_autofree guint8 *phases = wo_phases_assign(job->device, sites->stack_phases);
  g_auto(WoLoopCandidates) candidates = {0};
  wo_loop_candidates_find(&candidates, sites, phases, 0, WO_LOOP_BY_LIFETIMES);
  return candidates.keys[n_later] == candidates.keys[20];
}

static gboolean groups_80_layers(WoTestJob *job, int period, int n_irregular)
{
  for (int i = 0; i < 80; i++)
    wo_test_job_scratch(job, 1, i < n_irregular ? 1000 + i : 1 + i % period, WO_TEST_FORWARD);
  return find_steps(job)->starts.len < 80;
}

static gboolean groups_passes_of(WoTestJob *job, int n_layers)
{
  return groups_80_layers(job, n_layers, 0);
}

static gboolean groups_passes_after(WoTestJob *job, int n_irregular)
{
  return groups_80_layers(job, 4, n_irregular);
}

static gboolean tail_is_a_step(WoTestJob *job, int n_allocations)
{
  run_recorded_steps(job, 4, 80);
  wo_test_job_scratch(job, n_allocations, 1, LOOP);
  return find_steps(job)->starts.len == 5;
}

static gboolean tail_is_a_loop(WoTestJob *job, int n_allocations)
{
  run_recorded_steps(job, 4, 10);
  wo_test_job_scratch(job, n_allocations, 1, LOOP);
  return find_steps(job)->second_loop == 4;
}

static gboolean optimizers_share_steps(WoTestJob *job, int n_updates)
{
  run_optimizer_stacks(job, n_updates);
  return find_steps(job)->starts.len < (gsize)n_updates;
}

static gboolean lists_all_steps(WoTestJob *job, int n_events, int n_steps)
{
  run_recorded_steps(job, 2, 1);
  while (job->device->unpaired_events.len < (gsize)n_events)
    wo_test_job_keep(job, 1, 1, LOOP);
  wo_test_job_end_step(job);
  wo_vector_last(&job->device->step_marks)->n_ended = (guint64)n_steps;
  return find_steps(job)->first_number == 0;
}

static gboolean short_trace_lists(WoTestJob *job, int n_steps)
{
  return lists_all_steps(job, 10, n_steps);
}

static gboolean medium_trace_lists(WoTestJob *job, int n_steps)
{
  return lists_all_steps(job, 2048, n_steps);
}

static gboolean long_trace_lists(WoTestJob *job, int n_steps)
{
  return lists_all_steps(job, 20000, n_steps);
}

static gboolean is_temporary(WoTestJob *job, int n_outlived)
{
  guint block = wo_test_job_allocate(job, 1, NULL);
  for (int i = 0; i < 20; i++) {
    if (i == n_outlived)
      wo_test_job_free(job, block);
    wo_test_job_keep(job, 1, 1000 + i, NULL);
  }
  return wo_test_job_analyse(job)->facts.roles[block] == WO_ROLE_TEMPORARY;
}

static gboolean thinned_block_takes_role(WoTestJob *job, int n_steps_after_example)
{
  guint block = wo_test_job_allocate(job, 1, LOOP);
  run_recorded_steps(job, 4, 1);
  wo_test_job_free(job, block);
  run_recorded_steps(job, 1, 1);
  wo_test_job_thin(job);
  run_recorded_steps(job, 20, 1);
  wo_test_job_scratch(job, 1, 1, LOOP);
  run_recorded_steps(job, 1 + n_steps_after_example, 1);
  return wo_test_job_analyse(job)->facts.roles[block] == WO_ROLE_TEMPORARY;
}

static const WoTestThreshold thresholds[] = {
    {"lifetimes-in-a-pattern", forgets_a_lifetime, 3, 2},
    {"longest-pass", groups_passes_of, 25, 26},
    {"irregular-layers", groups_passes_after, 20, 21},
    {"short-tail", tail_is_a_step, 11, 10},
    {"long-tail", tail_is_a_loop, 21, 20},
    {"alternating-updates", optimizers_share_steps, 4, 3},
    {"lowest-step-limit", short_trace_lists, 65536, 65537},
    {"steps-per-event", medium_trace_lists, 64 * 2048, 64 * 2048 + 1},
    {"highest-step-limit", long_trace_lists, 1 << 20, (1 << 20) + 1},
    {"brief-life", is_temporary, 7, 8},
    {"example-steps", thinned_block_takes_role, 8, 9},
    {0},
};

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  wo_test_add_rules("devices[].steps_rule", step_rules);
  wo_test_add_rules("devices[].loop_rejection_rules[]", rejection_rules);
  wo_test_add_thresholds(thresholds);
  return g_test_run();
}
