/* What If's choices, and the room that a chart makes for their line. */
#include "explain/wo-step-verdict.h"
#include "plot/trace/wo-chart.h"
#include "support/wo-test-files.h"

static WoStudy *study_fixture(const char *name, gint64 capacity)
{
  g_autoptr(WoSnapshot) snapshot = wo_test_load_fixture(name);
  g_autoptr(WoScene) scene = wo_scene_new(snapshot, wo_snapshot_default_device(snapshot), NULL);
  return wo_study_new(scene, capacity, NULL);
}

static double top_of_chart(const WoPrediction *prediction)
{
  WoScene *scene = prediction->study->scene;
  WoViewport whole = wo_viewport_whole(wo_scene_get_device(scene), WO_AXIS_EVENTS);
  WoChart chart = wo_chart_lay_out(scene, &whole, (WoRect){0, 0, 1000, 600});
  wo_chart_set_prediction(&chart, prediction, &whole);
  return chart.viewport.y.end;
}

static void test_one_optimizer_at_a_time(void)
{
  const WoRemedy sgd = {WO_CHANGE_OPTIMIZER, {.optimizer = WO_OPTIMIZER_SGD}};
  const WoRemedy adafactor = {WO_CHANGE_OPTIMIZER, {.optimizer = WO_OPTIMIZER_ADAFACTOR}};
  const WoRemedy bf16 = {WO_CHANGE_BF16, {.uses_bf16 = TRUE}};
  WoChoice choice = {0};
  wo_choice_switch(&choice, &bf16, TRUE);
  wo_choice_switch(&choice, &sgd, TRUE);
  wo_choice_switch(&choice, &adafactor, TRUE);
  g_assert_false(wo_choice_has(&choice, &sgd));
  g_assert_true(wo_choice_has(&choice, &adafactor));
  wo_choice_switch(&choice, &adafactor, FALSE);
  g_assert_false(wo_choice_has(&choice, &adafactor));
  g_assert_true(wo_choice_has(&choice, &bf16));
}

static void test_axis_holds_a_high_line(void)
{
  g_autoptr(WoStudy) study = study_fixture("holders.whyoom", 0);
  WoChoice choice = {.batch = 32 * wo_study_get_recorded_batch(study)};
  g_autoptr(WoPrediction) prediction = wo_prediction_new(study, &choice, NULL);
  gint64 highest = wo_series_overall(&prediction->reserved).high;
  g_assert_cmpint(highest, >, 10 * study->whatif->device->figures.peak_reserved);
  g_assert_cmpfloat(top_of_chart(prediction), >, (double)highest);
}

static void test_axis_holds_only_a_near_capacity(void)
{
  g_autoptr(WoStudy) near = study_fixture("holders.whyoom", 1500 * WO_MIB);
  g_autoptr(WoPrediction) in_near = wo_prediction_new(near, &(WoChoice){0}, NULL);
  g_assert_cmpfloat(top_of_chart(in_near), >, 1500.0 * WO_MIB);

  g_autoptr(WoStudy) far = study_fixture("holders.whyoom", 80000 * WO_MIB);
  g_autoptr(WoPrediction) in_far = wo_prediction_new(far, &(WoChoice){0}, NULL);
  g_assert_cmpfloat(top_of_chart(in_far), <, 1500.0 * WO_MIB);
}

static void test_only_a_whole_step_fits(void)
{
  g_autoptr(WoStudy) study = study_fixture("oom_fragmentation.pickle", 0);
  const WoSettingResult *best = wo_study_get_best(study);
  g_assert_cmpstr(wo_trial_judge(study->whatif, &best->trial, best->fit), ==, "Gets further");
  g_assert_cmpstr(wo_trial_judge(study->whatif, &best->trial, WO_FIT_NO), ==, "Runs out later");
  g_autofree char *conclusion = wo_trials_judge(study->whatif, study->trials, WO_FIT_NO);
  g_assert_true(g_str_has_suffix(conclusion, "but a later one would not"));

  g_autoptr(WoStudy) completed = study_fixture("holders.whyoom", 0);
  best = wo_study_get_best(completed);
  g_assert_cmpstr(wo_trial_judge(completed->whatif, &best->trial, best->fit), ==, "Leaks on");
  g_assert_cmpstr(wo_trial_judge(completed->whatif, &best->trial, WO_FIT_YES), ==, "Fits");
}

static gboolean opens_with_a_setting(WoStudy *study)
{
  g_autoptr(WoPrediction) first = wo_prediction_new(study, &(WoChoice){0}, NULL);
  return first->changes.conf != NULL;
}

static void test_no_setting_is_offered_against_a_leak(void)
{
  g_autoptr(WoStudy) fragmented = study_fixture("oom_fragmentation.pickle", 0);
  g_assert_true(opens_with_a_setting(fragmented));

  g_autoptr(WoStudy) leaking = study_fixture("oom_leak.pickle", 0);
  g_assert_false(opens_with_a_setting(leaking));
  g_autofree char *conclusion =
      wo_trials_judge(leaking->whatif, leaking->trials, wo_study_get_best(leaking)->fit);
  g_assert_true(g_str_has_suffix(conclusion, "would only put the failure off"));

  const WoForecast *forecast = &leaking->ranking->as_recorded.forecast;
  gint64 capacity = leaking->whatif->capacity.bytes;
  g_autofree char *verdict = wo_forecast_conclude(leaking->forecaster, forecast, capacity - WO_MIB);
  g_assert_true(g_str_has_suffix(verdict, "because the cache is fragmented"));
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/prediction/one-optimizer-at-a-time", test_one_optimizer_at_a_time);
  g_test_add_func("/prediction/axis-holds-a-high-line", test_axis_holds_a_high_line);
  g_test_add_func("/prediction/axis-holds-only-a-near-capacity",
                  test_axis_holds_only_a_near_capacity);
  g_test_add_func("/prediction/only-a-whole-step-fits", test_only_a_whole_step_fits);
  g_test_add_func("/prediction/no-setting-against-a-leak",
                  test_no_setting_is_offered_against_a_leak);
  return g_test_run();
}
