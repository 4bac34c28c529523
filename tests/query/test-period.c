/* The answers for a period, against a scan of every allocation. */
#include "query/wo-period.h"
#include "support/wo-test-files.h"
#include "support/wo-test-random.h"

#define N_SEEDS 12
#define N_PERIODS 8

static gboolean is_counted(const WoExtent *block, const WoPeriodAnswer *answer, WoMeasure measure)
{
  WoMomentRange period = answer->period;
  gboolean is_allocated = block->birth > period.first && block->birth <= period.last;
  switch (measure) {
  case WO_MEASURE_ALLOCATED:
    return is_allocated;
  case WO_MEASURE_STILL_ALIVE:
    return is_allocated && wo_extent_is_alive(*block, period.last);
  case WO_MEASURE_FREED:
    return block->death > period.first && block->death <= period.last;
  case WO_MEASURE_AT_PEAK:
    return wo_extent_is_alive(*block, answer->peak_at);
  case WO_MEASURE_AT_START:
    return wo_extent_is_alive(*block, period.first);
  default:
    return wo_extent_is_alive(*block, period.last);
  }
}

static void check_peak(const WoDevice *device, const WoPeriodAnswer *answer)
{
  const WoSeries *total = &device->allocations.total;
  WoMoment highest = answer->period.first;
  for (WoMoment moment = highest; moment <= answer->period.last; moment++) {
    if (wo_series_at(total, moment) > wo_series_at(total, highest))
      highest = moment;
  }
  g_assert_cmpuint(answer->peak_at, ==, highest);
}

static void check_measure(const WoDevice *device, const WoPeriodIndex *index, const guint8 *mask,
                          const WoPeriodAnswer *answer, WoMeasure measure)
{
  const WoGroups *groups = wo_period_index_get_groups(index);
  g_autofree WoAmount *expected = g_new0(WoAmount, groups->groups.len + 1);
  WoAmount total = {0};
  g_auto(WoIndexVector) blocks = {0};
  for (guint32 i = 0; i < device->allocations.extents.len; i++) {
    WoExtent block = wo_device_get_allocation(device, i);
    if ((mask != NULL && !mask[i]) || !is_counted(&block, answer, measure))
      continue;
    wo_vector_push(&blocks, i);
    total.bytes += block.size;
    total.count++;
    for (guint32 group = wo_period_index_find_group(index, i); group != WO_NONE;
         group = groups->groups.data[group].parent) {
      expected[group].bytes += block.size;
      expected[group].count++;
    }
  }

  g_assert_cmpint(answer->total.of[measure].bytes, ==, total.bytes);
  g_assert_cmpint(answer->total.of[measure].count, ==, total.count);
  for (gsize i = 0; i < groups->groups.len; i++) {
    g_assert_cmpint(answer->groups[i].of[measure].bytes, ==, expected[i].bytes);
    g_assert_cmpint(answer->groups[i].of[measure].count, ==, expected[i].count);
  }
  g_auto(WoIndexVector) listed = {0};
  wo_period_list(device, answer->period, measure, mask, &listed);
  g_assert_cmpmem(listed.data, listed.len * sizeof(guint32), blocks.data,
                  blocks.len * sizeof(guint32));
}

/* For the grouping by split sites, then streams. */
static void check_groups(const WoFacts *facts, const WoPeriodIndex *index, const guint8 *mask)
{
  const WoSites *sites = facts->sites;
  const WoGroup *groups = wo_period_index_get_groups(index)->groups.data;
  g_auto(WoAttributeKeys) streams;
  wo_attribute_keys_init(&streams, facts, WO_BY_STREAM);
  for (guint32 i = 0; i < sites->device->allocations.extents.len; i++) {
    guint32 innermost = wo_period_index_find_group(index, i);
    g_assert_cmpint(innermost == WO_NONE, ==, mask != NULL && !mask[i]);
    if (innermost == WO_NONE)
      continue;
    const WoGroup *site = &groups[groups[innermost].parent];
    const WoGroup *line = site->parent != WO_NONE ? &groups[site->parent] : site;
    g_assert_cmpuint(groups[innermost].key, ==, wo_attribute_key_of(&streams, i));
    g_assert_cmpuint(site->key, ==, sites->of_allocation[i]);
    g_assert_cmpuint(line->key, ==, wo_sites_get(sites, site->key)->without_library);
  }
}

static void check_grouping(const WoFacts *facts, const WoQuery *grouping, GRand *random)
{
  const WoDevice *device = facts->sites->device;
  g_autoptr(WoPeriodIndex) index = wo_period_index_new(facts, grouping);
  if (grouping->splits_sites)
    check_groups(facts, index, grouping->mask);
  gint32 n_moments = (gint32)wo_device_last_moment(device) + 1;
  for (guint i = 0; i < N_PERIODS; i++) {
    WoMoment a = (WoMoment)g_rand_int_range(random, 0, n_moments);
    WoMoment b = i == 1 ? a : (WoMoment)g_rand_int_range(random, 0, n_moments);
    WoMomentRange period = {MIN(a, b), MAX(a, b)};
    if (i == 0)
      period = (WoMomentRange){0, WO_NEVER};
    g_autofree WoPeriodAnswer *answer = wo_period_query(index, period);
    g_assert_cmpuint(answer->period.first, ==, period.first);
    check_peak(device, answer);
    for (WoMeasure measure = 0; measure < WO_N_MEASURES; measure++)
      check_measure(device, index, grouping->mask, answer, measure);
  }
}

static void check_device(const WoDevice *device, guint32 seed)
{
  g_autoptr(GRand) random = g_rand_new_with_seed(seed);
  g_auto(WoFacts) facts;
  wo_facts_init(&facts, device, NULL);
  g_autofree guint8 *mask = g_new(guint8, device->allocations.extents.len + 1);
  for (gsize i = 0; i < device->allocations.extents.len; i++)
    mask[i] = (guint8)g_rand_boolean(random);

  const WoQuery groupings[] = {
      {.by = {WO_BY_SITE, WO_BY_STREAM}, .n_attributes = 2, .splits_sites = TRUE},
      {.by = {WO_BY_SITE, WO_BY_STREAM}, .n_attributes = 2, .splits_sites = TRUE, .mask = mask},
      {.by = {WO_BY_ROLE, WO_BY_CALLS}, .n_attributes = 2},
      {.n_attributes = 0, .mask = mask},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(groupings); i++)
    check_grouping(&facts, &groupings[i], random);
}

static void test_random_traces(void)
{
  for (guint32 seed = 0; seed < N_SEEDS; seed++) {
    WoTestRecipe recipe = wo_test_random_recipe(seed);
    recipe.n_steps = 200 * (seed + 1);
    g_autoptr(WoSnapshot) snapshot = wo_test_random_snapshot(&recipe, NULL);
    check_device(snapshot->devices.data[0], seed);
  }
}

static void test_file(gconstpointer path)
{
  g_autoptr(WoSnapshot) snapshot = wo_test_load_path(path);
  for (gsize i = 0; i < snapshot->devices.len; i++)
    check_device(snapshot->devices.data[i], 0);
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/period/random-traces", test_random_traces);
  wo_test_add_for_fixtures("/period", test_file);
  return g_test_run();
}
