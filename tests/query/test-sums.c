/* However a moment's memory is divided up, the parts must add up to the model's total. */
#include "explain/wo-oom-account.h"
#include "plot/flame/wo-flame.h"
#include "support/wo-test-build.h"
#include "support/wo-test-files.h"
#include "support/wo-test-random.h"

#define N_MOMENTS 12
#define N_SEEDS 60

static void check_blame(const WoAnalysis *analysis, WoMoment moment, gint64 total)
{
  g_autoptr(WoGroups) blame = wo_query_sites_at(analysis->facts.sites, moment);
  gint64 sum = 0;
  for (gsize i = 0; i < blame->groups.len; i++) {
    const WoGroup *group = &blame->groups.data[i];
    sum += group->bytes;
    g_assert_cmpuint(analysis->facts.sites->of_allocation[group->example], ==, group->key);
    g_assert_true(i == 0 || group[-1].bytes >= group->bytes);
  }
  g_assert_cmpint(sum, ==, total);
  g_assert_cmpint(blame->total, ==, total);
  g_assert_cmpint(wo_query_roles_at(&analysis->facts, moment).total, ==, total);
}

static void check_flame_node(const WoFlame *flame, guint32 index, const WoDevice *device)
{
  const WoFlameNode *node = &flame->nodes.data[index];
  g_auto(WoIndexVector) allocations = {0};
  wo_flame_list_allocations(flame, index, &allocations);
  gint64 sum = 0;
  for (gsize i = 0; i < allocations.len; i++)
    sum += device->allocations.extents.data[allocations.data[i]].size;
  g_assert_cmpint(sum, ==, node->bytes);
  g_assert_cmpint(node->kind, !=, WO_FRAME_PLUMBING);
  if (node->bytes > 0)
    g_assert_cmpuint(wo_flame_find(flame, node->depth, node->offset), ==, index);
  if (index == 0)
    return;

  const WoFlameNode *parent = &flame->nodes.data[node->parent];
  g_assert_cmpuint(node->depth, ==, parent->depth + 1);
  g_assert_cmpuint(index + node->n_descendants, <=, node->parent + parent->n_descendants);
  g_assert_cmpint(node->offset, >=, parent->offset);
  g_assert_cmpint(node->offset + node->bytes, <=, parent->offset + parent->bytes);
}

static void check_flame(const WoAnalysis *analysis, WoMoment moment, gint64 total)
{
  g_autoptr(WoFlame) flame =
      wo_flame_new(analysis->facts.sites, &(WoBlockChoice){{moment, moment}});
  g_assert_cmpint(flame->nodes.data[0].bytes, ==, total);
  for (guint32 i = 0; i < flame->nodes.len; i++)
    check_flame_node(flame, i, analysis->device);
}

static void check_diagnosis(const WoAnalysis *analysis, guint32 index)
{
  g_autoptr(WoOomAccount) account = wo_oom_account_new(analysis, index);
  gint64 parts = 0;
  for (gsize i = 0; i < account->arithmetic.len; i++) {
    if (account->arithmetic.data[i].is_part)
      parts += account->arithmetic.data[i].bytes;
  }
  g_assert_cmpint(parts, ==, wo_oom_capacity(account->diagnosis->oom));
  g_assert_cmpuint(account->advice->len, >, 0);
}

static void check_steps(const WoSteps *steps)
{
  for (guint32 i = 0; i < steps->starts.len; i++) {
    g_assert_true(i == 0 || steps->starts.data[i - 1] < steps->starts.data[i]);
    g_assert_cmpuint(wo_steps_at(steps, steps->starts.data[i] + 1), ==, i);
  }
  g_assert_cmpuint(wo_steps_at(steps, steps->end + 1), ==, WO_NONE);
}

static void check_snapshot(const WoSnapshot *snapshot)
{
  for (gsize i = 0; i < snapshot->devices.len; i++) {
    const WoDevice *device = snapshot->devices.data[i];
    g_autoptr(WoAnalysis) analysis = wo_analysis_new(device, NULL);
    check_steps(&analysis->facts.steps);
    for (guint32 oom = 0; oom < analysis->ooms.len; oom++)
      check_diagnosis(analysis, oom);
    for (gsize part = 0; part <= N_MOMENTS; part++) {
      WoMoment moment = (WoMoment)(device->events.len * part / N_MOMENTS);
      gint64 total = wo_series_at(&device->allocations.total, moment);
      check_blame(analysis, moment, total);
      check_flame(analysis, moment, total);
    }
  }
}

static void test_file(gconstpointer path)
{
  g_autoptr(WoSnapshot) snapshot = wo_test_load_path(path);
  check_snapshot(snapshot);
}

static void test_random_traces(void)
{
  for (guint32 seed = 0; seed < N_SEEDS; seed++) {
    WoTestRecipe recipe = wo_test_random_recipe(seed);
    g_autoptr(WoSnapshot) snapshot = wo_test_random_snapshot(&recipe, NULL);
    check_snapshot(snapshot);
  }
}

static void test_flame_shape(void)
{
  const char *const stacks[] = {"a.py:2:small;??:0:_PyEval;a.py:1:main", "a.py:3:large;a.py:1:main",
                                ""};
  const gint64 sizes[] = {100, 300, 50};
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  for (gsize i = 0; i < G_N_ELEMENTS(stacks); i++)
    wo_test_add_event(gpu, WO_ACTION_ALLOC, 512 * (i + 1), sizes[i])->stack =
        wo_test_stack(snapshot, stacks[i]);
  wo_test_finish(snapshot);

  g_autoptr(WoSites) sites = wo_sites_new(gpu, NULL);
  g_autoptr(WoFlame) flame = wo_flame_new(sites, &(WoBlockChoice){{WO_NEVER, WO_NEVER}});
  const char *const labels[] = {"All live memory", "a.py:1 main", "a.py:3 large", "a.py:2 small",
                                "Backward pass or C++ thread"};
  const gint64 offsets[] = {0, 0, 0, 300, 400};
  g_assert_cmpuint(flame->nodes.len, ==, G_N_ELEMENTS(labels));
  for (gsize i = 0; i < G_N_ELEMENTS(labels); i++) {
    g_assert_cmpstr(flame->nodes.data[i].label, ==, labels[i]);
    g_assert_cmpint(flame->nodes.data[i].offset, ==, offsets[i]);
  }

  g_autoptr(WoFlame) earlier = wo_flame_new(sites, &(WoBlockChoice){{1, 1}});
  g_assert_cmpstr(earlier->nodes.data[wo_flame_match(earlier, flame, 3)].label, ==, "a.py:2 small");
  g_assert_cmpstr(earlier->nodes.data[wo_flame_match(earlier, flame, 2)].label, ==, "a.py:1 main");
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  wo_test_add_for_all_files("/sums", test_file);
  g_test_add_func("/sums/random-traces", test_random_traces);
  g_test_add_func("/sums/flame-shape", test_flame_shape);
  return g_test_run();
}
