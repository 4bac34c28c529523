/* The query, against adding up every allocation one by one. */
#include "query/wo-query.h"
#include "support/wo-test-files.h"

#define N_SEEDS 12

static gboolean is_in_range(WoExtent extent, const WoQuery *query)
{
  return extent.birth <= query->last && extent.death > query->first;
}

/* Without the keys' own numbering. */
static gboolean have_same_value(const WoFacts *facts, WoAttributeId attribute, guint32 a, guint32 b)
{
  const WoDevice *device = facts->sites->device;
  const WoTimeline *extents = &device->allocations;
  const WoContext *one = wo_symbols_context(device->symbols, wo_timeline_get(extents, a).context);
  const WoContext *other = wo_symbols_context(device->symbols, wo_timeline_get(extents, b).context);
  const WoAttribute *row = &wo_attributes[attribute];
  switch (row->values) {
  case WO_VALUES_ARE_SITES:
    return facts->sites->of_allocation[a] == facts->sites->of_allocation[b];
  case WO_VALUES_ARE_ROLES:
    return facts->roles[a] == facts->roles[b];
  case WO_VALUES_ARE_PHASES:
    return facts->phases[a] == facts->phases[b];
  case WO_VALUES_ARE_STREAMS:
    return one->stream == other->stream;
  case WO_VALUES_ARE_POOLS:
    return wo_pool_equal(one->pool, other->pool);
  default:
    break;
  }
  WoSubject first = wo_facts_of_allocation(facts, a);
  WoSubject second = wo_facts_of_allocation(facts, b);
  if (attribute == WO_BY_MODULE_PATTERN && one->module_class != other->module_class)
    return FALSE;
  return g_strcmp0(wo_subject_get_text(&first, attribute),
                   wo_subject_get_text(&second, attribute)) == 0;
}

static gboolean belongs_to(const WoFacts *facts, const WoGroups *result, guint32 position,
                           guint32 allocation)
{
  for (; position != WO_NONE; position = result->groups.data[position].parent) {
    const WoGroup *group = &result->groups.data[position];
    if (!have_same_value(facts, group->attribute, allocation, group->example))
      return FALSE;
  }
  return TRUE;
}

static void check_group(const WoFacts *facts, const WoQuery *query, const WoGroups *result,
                        guint32 position)
{
  const WoTimeline *extents = &facts->sites->device->allocations;
  const WoGroup *group = &result->groups.data[position];
  WoGroup expected = {0};
  for (guint32 i = 0; i < extents->extents.len; i++) {
    if (!is_in_range(wo_timeline_get(extents, i), query) || !belongs_to(facts, result, position, i))
      continue;
    expected.bytes += wo_timeline_get(extents, i).size;
    expected.count++;
    g_assert_cmpint(wo_timeline_get(extents, i).size, <=,
                    wo_timeline_get(extents, group->example).size);
  }
  g_assert_cmpint(group->bytes, ==, expected.bytes);
  g_assert_cmpuint(group->count, ==, expected.count);
  for (guint32 i = 0; i < group->count; i++)
    g_assert_true(
        belongs_to(facts, result, position, result->members.data[group->first_member + i]));

  gsize next = position + group->n_descendants + 1;
  if (next < result->groups.len && result->groups.data[next].parent == group->parent)
    g_assert_cmpint(result->groups.data[next].bytes, <=, group->bytes);
}

static void check_query(const WoFacts *facts, const WoQuery *query)
{
  const WoTimeline *extents = &facts->sites->device->allocations;
  gint64 total = 0;
  for (gsize i = 0; i < extents->extents.len; i++)
    total += is_in_range(wo_timeline_get(extents, i), query) ? wo_timeline_get(extents, i).size : 0;

  g_autoptr(WoGroups) result = wo_query_run(facts, query);
  gint64 in_leaves = 0;
  for (guint32 i = 0; i < result->groups.len; i++) {
    check_group(facts, query, result, i);
    in_leaves += result->groups.data[i].n_descendants == 0 ? result->groups.data[i].bytes : 0;
  }
  g_assert_cmpint(result->total, ==, total);
  g_assert_cmpint(in_leaves, ==, total);
}

static WoAttributeId choose_attribute(GRand *random)
{
  for (;;) {
    WoAttributeId attribute = g_rand_int_range(random, 0, WO_N_ATTRIBUTES);
    if (attribute != WO_BY_CALLS && attribute != WO_BY_ALLOCATION)
      return attribute;
  }
}

static void test_nested_over_ranges(gconstpointer path)
{
  g_autoptr(WoSnapshot) snapshot = wo_test_load_path(path);
  const WoDevice *device = wo_snapshot_default_device(snapshot);
  g_auto(WoFacts) facts = {0};
  wo_facts_init(&facts, device, NULL);
  gint32 end = (gint32)wo_device_last_moment(device) + 1;
  for (guint32 seed = 0; seed < N_SEEDS; seed++) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    WoQuery query = {.n_attributes = 1 + seed % 3, .lists_members = TRUE};
    query.first = (WoMoment)g_rand_int_range(random, 0, end);
    query.last =
        seed % 2 == 0 ? query.first : (WoMoment)g_rand_int_range(random, (gint32)query.first, end);
    for (guint i = 0; i < query.n_attributes; i++)
      query.by[i] = choose_attribute(random);
    check_query(&facts, &query);
  }
}

static void test_calls_within_roles(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_test_load_fixture("train_python.pickle");
  const WoDevice *device = wo_snapshot_default_device(snapshot);
  g_auto(WoFacts) facts = {0};
  wo_facts_init(&facts, device, NULL);
  WoMoment peak = wo_device_peak_moment(device);
  WoRoleTotals roles = wo_query_roles_at(&facts, peak);
  g_autoptr(WoGroups) result =
      wo_query_run(&facts, &(WoQuery){NULL, peak, peak, {WO_BY_ROLE, WO_BY_CALLS}, 2});

  gint64 under_roles[WO_N_ROLES] = {0};
  for (gsize i = 0; i < result->groups.len; i++) {
    const WoGroup *group = &result->groups.data[i];
    if (group->parent != WO_NONE && result->groups.data[group->parent].parent == WO_NONE)
      under_roles[result->groups.data[group->parent].key] += group->bytes;
  }
  g_assert_cmpint(roles.bytes[WO_ROLE_PARAMETER], >, 0);
  g_assert_cmpmem(under_roles, sizeof under_roles, roles.bytes, sizeof roles.bytes);
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  wo_test_add_for_fixtures("/query/nested-over-ranges", test_nested_over_ranges);
  g_test_add_func("/query/calls-within-roles", test_calls_within_roles);
  return g_test_run();
}
