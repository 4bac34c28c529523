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
  WoFlameNode node = wo_flame_get_node(flame, index);
  g_auto(WoIndexVector) allocations = {0};
  wo_flame_list_allocations(flame, index, &allocations);
  gint64 sum = 0;
  for (gsize i = 0; i < allocations.len; i++)
    sum += wo_device_get_allocation(device, allocations.data[i]).size;
  g_assert_cmpint(sum, ==, node.bytes);
  g_assert_cmpint(node.kind, !=, WO_FRAME_PLUMBING);
  if (node.bytes > 0)
    g_assert_cmpuint(wo_flame_find(flame, node.depth, node.offset), ==, index);
  if (index == 0)
    return;

  WoFlameNode parent = wo_flame_get_node(flame, node.parent);
  g_assert_cmpuint(node.depth, ==, parent.depth + 1);
  g_assert_cmpuint(index + node.n_descendants, <=, node.parent + parent.n_descendants);
  g_assert_cmpint(node.offset, >=, parent.offset);
  g_assert_cmpint(node.offset + node.bytes, <=, parent.offset + parent.bytes);
}

/* The query keeps a whole record for each group, where the flame keeps chains. */
static void check_flame_is_query(const WoFlame *flame, const WoFacts *facts, WoMoment moment)
{
  WoQuery query = {
      NULL, moment, moment, {WO_BY_CALLS}, 1, .lists_members = TRUE, .folds_calls = TRUE};
  g_autoptr(WoGroups) calls = wo_query_run(facts, &query);
  g_assert_cmpuint(flame->n_nodes, ==, calls->groups.len + 1);
  g_assert_cmpmem(flame->allocations.data, flame->allocations.len * sizeof(guint32),
                  calls->members.data, calls->members.len * sizeof(guint32));
  for (guint32 i = 0; i < calls->groups.len; i++) {
    const WoGroup *group = &calls->groups.data[i];
    WoFlameNode node = wo_flame_get_node(flame, i + 1);
    g_assert_cmpuint(node.parent, ==, group->parent != WO_NONE ? group->parent + 1 : 0);
    g_assert_cmpuint(node.frame, ==, group->attribute == WO_BY_CALLS ? group->key : WO_NONE);
    g_assert_cmpuint(node.n_descendants, ==, group->n_descendants);
    g_assert_cmpint(node.bytes, ==, group->bytes);
    g_assert_cmpuint(node.first_allocation, ==, group->first_member);
    g_assert_cmpuint(node.n_allocations, ==, group->count);
  }
}

static void check_flame(const WoAnalysis *analysis, WoMoment moment, gint64 total)
{
  g_autoptr(WoFlame) flame =
      wo_flame_new(analysis->facts.sites, &(WoBlockChoice){{moment, moment}});
  g_assert_cmpint(wo_flame_get_node(flame, 0).bytes, ==, total);
  for (guint32 i = 0; i < flame->n_nodes; i++)
    check_flame_node(flame, i, analysis->device);
  check_flame_is_query(flame, &analysis->facts, moment);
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
  g_assert_cmpuint(flame->n_nodes, ==, G_N_ELEMENTS(labels));
  for (gsize i = 0; i < G_N_ELEMENTS(labels); i++) {
    g_assert_cmpstr(wo_flame_get_node(flame, i).label, ==, labels[i]);
    g_assert_cmpint(wo_flame_get_node(flame, i).offset, ==, offsets[i]);
  }

  g_autoptr(WoFlame) earlier = wo_flame_new(sites, &(WoBlockChoice){{1, 1}});
  g_assert_cmpstr(wo_flame_get_node(earlier, wo_flame_match(earlier, flame, 3)).label, ==,
                  "a.py:2 small");
  g_assert_cmpstr(wo_flame_get_node(earlier, wo_flame_match(earlier, flame, 2)).label, ==,
                  "a.py:1 main");
}

/* Few lines and few sizes, so that stacks share their beginnings, end inside each other and tie. */
static void test_flame_of_random_stacks(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  for (guint64 i = 1; i <= 300; i++) {
    g_autoptr(GString) text = g_string_new("/src/a.py:1:f");
    for (int depth = g_test_rand_int_range(0, 15); depth > 0; depth--)
      g_string_append_printf(text, ";/src/a.py:%d:f", g_test_rand_int_range(1, 3));
    WoStackId stack = wo_test_stack(snapshot, text->str);
    wo_test_add_event(gpu, WO_ACTION_ALLOC, i * WO_MIB, g_test_rand_int_range(1, 4))->stack = stack;
  }
  wo_test_finish(snapshot);

  g_auto(WoFacts) facts;
  wo_facts_init(&facts, gpu, NULL);
  for (WoMoment moment = 0; moment <= 300; moment += 10) {
    g_autoptr(WoFlame) flame = wo_flame_new(facts.sites, &(WoBlockChoice){{moment, moment}});
    check_flame_is_query(flame, &facts, moment);
    for (guint32 i = 0; i < flame->n_nodes; i++)
      check_flame_node(flame, i, gpu);
  }
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  wo_test_add_for_all_files("/sums", test_file);
  g_test_add_func("/sums/random-traces", test_random_traces);
  g_test_add_func("/sums/flame-shape", test_flame_shape);
  g_test_add_func("/sums/flame-of-random-stacks", test_flame_of_random_stacks);
  return g_test_run();
}
