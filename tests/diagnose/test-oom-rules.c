/* Every rule and threshold for OOMs, just inside and just outside its boundary. Sizes are in MiB
 * unless their names say otherwise, and the device has 1,000. */
#include "diagnose/wo-diagnosis.h"
#include "diagnose/wo-rank-choice.h"
#include "diagnose/wo-recommended-setting.h"
#include "infer/wo-test-job.h"

#define LEAK "train.py:1:main"
#define WORK "train.py:2:main"
#define OTHER "train.py:3:main"
#define RESERVED 1000

static void reserve_and_use(WoTestJob *job, int reserved, int in_use)
{
  wo_test_job_reserve(job, reserved * WO_MIB, 0);
  wo_test_job_keep(job, 1, in_use * WO_MIB, OTHER);
}

static void ask_for(WoTestJob *job, int request)
{
  reserve_and_use(job, RESERVED, RESERVED);
  wo_test_job_run_out(job, request * WO_MIB, 0, WORK);
}

static void lose_events(WoTestJob *job, int are_lost)
{
  ask_for(job, 1);
  job->snapshot->recording.last_oom_lacks_state = are_lost;
}

/* Each step leaks 1 MiB, and one may need 800 more. Then the rest of the device is filled. */
static void leak_and_run_out(WoTestJob *job, int weights, int leaked, int large_step)
{
  reserve_and_use(job, RESERVED, weights);
  for (int step = 1; step <= leaked; step++) {
    wo_test_job_scratch(job, 1, step == large_step ? 800 * WO_MIB : 1, WORK);
    wo_test_job_keep(job, 1, WO_MIB, LEAK);
    wo_test_job_end_step(job);
  }
  wo_test_job_keep(job, 1, (RESERVED - weights - leaked) * WO_MIB, WORK);
  wo_test_job_run_out(job, 5 * WO_MIB, 0, WORK);
}

static void leak_in_empty_device(WoTestJob *job, int leaked)
{
  leak_and_run_out(job, 2, leaked, 0);
}

static void leak_in_full_device(WoTestJob *job, int leaked)
{
  leak_and_run_out(job, 989, leaked, 0);
}

static void leak_in_growth_of_200(WoTestJob *job, int leaked)
{
  leak_and_run_out(job, 803, leaked, 0);
}

static void leak_after_large_step(WoTestJob *job, int step)
{
  leak_and_run_out(job, 2, 110, step);
}

/* 400 are idle, of which some are in a private pool. */
static void run_out_beside_pool(WoTestJob *job, int pool, int request)
{
  wo_test_job_reserve(job, pool * WO_MIB, 1);
  reserve_and_use(job, RESERVED - pool, 600);
  wo_test_job_run_out(job, request * WO_MIB, 0, WORK);
}

static void ask_for_100_beside_pool(WoTestJob *job, int pool)
{
  run_out_beside_pool(job, pool, 100);
}

static void ask_for_300_beside_pool(WoTestJob *job, int pool)
{
  run_out_beside_pool(job, pool, 300);
}

static void run_out_with_idle(WoTestJob *job, int idle)
{
  reserve_and_use(job, RESERVED, RESERVED - idle);
  wo_test_job_run_out(job, 100 * WO_MIB, 0, WORK);
}

/* The limit is taken to leave room for half of the request. */
static void ask_under_limit(WoTestJob *job, int request)
{
  reserve_and_use(job, RESERVED, RESERVED - 200);
  wo_test_job_run_out(job, request * WO_MIB, RESERVED * WO_MIB, WORK);
}

static const WoTestRule cause_rules[] = {
    {"events_lost", "lost", lose_events, TRUE, FALSE},
    {"exceeds_capacity", "request", ask_for, 1001, 1000},
    {"large_leak", "share", leak_in_empty_device, 200, 199},
    {"leak_explains_growth", "share-of-capacity", leak_in_full_device, 10, 9},
    {"leak_explains_growth", "share-of-growth", leak_in_growth_of_200, 100, 99},
    {"leak_explains_growth", "early-steps", leak_after_large_step, 2, 3},
    {"no_request", "request", ask_for, 0, 1},
    {"pool_covers_request", "pool", ask_for_100_beside_pool, 100, 99},
    {"pool_holds_idle", "share", ask_for_300_beside_pool, 200, 199},
    {"idle_covers_request", "share", run_out_with_idle, 150, 149},
    {"idle_covers_request", "limit", ask_under_limit, 400, 401},
    {"memory_in_use", "share", run_out_with_idle, 149, 150},
    {0},
};

static gboolean is_limited(WoTestJob *job, int n_spare_bytes)
{
  reserve_and_use(job, RESERVED, RESERVED);
  wo_test_job_run_out(job, WO_MIB, WO_MIB + n_spare_bytes, WORK);
  return wo_test_job_analyse(job)->ooms.data[0].is_limited;
}

static gboolean survives(WoTestJob *job, int request, int n_later_bytes)
{
  wo_test_job_keep(job, 1, 3200 * WO_MIB, OTHER);
  wo_test_job_run_out(job, request * WO_MIB, 0, WORK);
  wo_test_job_keep(job, 1, n_later_bytes, WORK);
  return wo_test_job_analyse(job)->ooms.data[0].was_survived;
}

static gboolean survives_large_request(WoTestJob *job, int n_later_bytes)
{
  return survives(job, 3200, n_later_bytes);
}

static gboolean survives_small_request(WoTestJob *job, int n_later_bytes)
{
  return survives(job, 4, n_later_bytes);
}

static gboolean reserve_is_mostly_used(WoTestJob *job, int allocated)
{
  return wo_oom_reserve_is_mostly_used(&(WoOom){.reserved = RESERVED, .allocated = allocated});
}

static gboolean cache_is_in_the_way(WoTestJob *job, int cached)
{
  return wo_oom_cache_is_in_the_way(&(WoOom){.reserved = RESERVED, .cached = cached});
}

static gboolean segment_of_100_is_pinned(WoTestJob *job, int idle)
{
  reserve_and_use(job, 100, 100 - idle);
  reserve_and_use(job, 900, 2);
  wo_test_job_run_out(job, 900 * WO_MIB, 0, WORK);
  g_autoptr(WoDiagnosis) diagnosis = wo_diagnosis_new(wo_test_job_analyse(job), 0);
  return diagnosis->pins.len == 2;
}

static gboolean wrapped_trace_gets_replayed(WoTestJob *job, int n_steps)
{
  reserve_and_use(job, RESERVED, 2);
  wo_test_job_wrap(job);
  for (int step = 0; step < n_steps; step++)
    wo_test_job_annotate(job, "Optimizer.step#Adam.step");
  return wo_recommendation_is_possible(wo_test_job_analyse(job));
}

static gboolean rank_stands_out(WoTestJob *job, int peak)
{
  const WoRank ranks[] = {{.figures.peak_allocated = peak}, {.figures.peak_allocated = 1000}};
  return wo_rank_choose(ranks, G_N_ELEMENTS(ranks)).notable == WO_NOTABLE_OUTLIER;
}

static const WoTestThreshold thresholds[] = {
    {"limit", is_limited, 40 * WO_MIB, 40 * WO_MIB - 1},
    {"work-share", survives_large_request, 100 * WO_MIB, 100 * WO_MIB - 512},
    {"work-bytes", survives_small_request, WO_MIB, WO_MIB - 512},
    {"mostly-used", reserve_is_mostly_used, 750, 749},
    {"cache-in-the-way", cache_is_in_the_way, 100, 99},
    {"pinned-segment", segment_of_100_is_pinned, 50, 49},
    {"steps-to-replay", wrapped_trace_gets_replayed, 2, 1},
    {"outlier", rank_stands_out, 1101, 1099},
    {0},
};

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  wo_test_add_rules("ooms[].rule", cause_rules);
  wo_test_add_thresholds(thresholds);
  return g_test_run();
}
