/* The trees of a series and a timeline against plain scans. */
#include "model/wo-timeline.h"

#define N_QUERIES 400

/* Around the sizes at which the trees gain a level. */
static const guint sizes[] = {1, 2, 15, 16, 17, 255, 256, 257, 4096, 4500};

static guint below(GRand *random, guint limit)
{
  return (guint)g_rand_int_range(random, 0, (gint32)limit);
}

/* Short ranges are as likely as long ones. */
static WoMoment choose_last(GRand *random, WoMoment first, WoMoment n_moments)
{
  WoMoment last = first + below(random, 1U << below(random, 15));
  return MIN(last, n_moments - 1);
}

/* Fills `values` for every moment. Few distinct values, so that the highest is often tied. */
static WoMoment fill_series(GRand *random, guint n_steps, WoSeries *series, gint64 *values)
{
  WoMoment moment = 0;
  for (guint step = 0; step < n_steps; step++) {
    gint64 value = (gint64)below(random, 200) - 100;
    wo_series_set(series, moment, G_MAXINT32);
    wo_series_set(series, moment, value);
    for (guint length = 1 + below(random, 3); length > 0; length--)
      values[moment++] = value;
  }
  wo_series_finish(series);
  return moment;
}

static void check_extremes(const WoSeries *series, const gint64 *values, WoMoment first,
                           WoMoment last)
{
  WoExtremes expected = {values[first], values[first], first};
  for (WoMoment moment = first; moment <= last; moment++) {
    expected.low = MIN(expected.low, values[moment]);
    if (values[moment] > expected.high)
      expected = (WoExtremes){expected.low, values[moment], moment};
  }
  WoExtremes extremes = wo_series_extremes(series, first, last);
  g_assert_cmpint(extremes.low, ==, expected.low);
  g_assert_cmpint(extremes.high, ==, expected.high);
  g_assert_cmpuint(extremes.high_at, ==, expected.high_at);
}

static void check_series(GRand *random, const WoSeries *series, const gint64 *values,
                         WoMoment n_moments)
{
  g_assert_cmpint(wo_series_at(series, WO_NEVER), ==, values[n_moments - 1]);
  check_extremes(series, values, 0, n_moments - 1);
  check_extremes(series, values, n_moments - 1, 0);
  for (guint query = 0; query < N_QUERIES; query++) {
    WoMoment first = below(random, n_moments);
    g_assert_cmpint(wo_series_at(series, first), ==, values[first]);
    check_extremes(series, values, first, choose_last(random, first, n_moments));
  }
}

/* By differences, so that a wrong checkpoint shows. */
static void compute_values(gconstpointer all, WoMoment first, guint count, gint64 *values)
{
  const gint64 *known = (const gint64 *)all + first;
  for (guint i = 0; i < count; i++)
    values[i + 1] = values[i] + known[i + 1] - known[i];
}

static void copy_step(WoMoment moment, gint64 value, gpointer copy)
{
  wo_series_set(copy, moment, value);
}

static void check_computed(GRand *random, const gint64 *values, WoMoment n_moments)
{
  WoSeries computed;
  WoSeries copy = {0};
  wo_series_init_computed(&computed, values[0], n_moments - 1, compute_values, values);
  wo_series_foreach_step(&computed, copy_step, &copy);
  wo_series_finish(&copy);
  check_series(random, &computed, values, n_moments);
  check_series(random, &copy, values, n_moments);
  g_assert_cmpuint(computed.n_steps, ==, copy.n_steps);
  g_assert_cmpuint(computed.last_step, ==, copy.last_step);
  wo_series_clear(&computed);
  wo_series_clear(&copy);
}

static void test_series(void)
{
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
    WoSeries series = {0};
    g_autofree gint64 *values = g_new0(gint64, sizes[i] * 3);
    WoMoment n_moments = fill_series(random, sizes[i], &series, values);
    check_series(random, &series, values, n_moments);
    check_computed(random, values, n_moments);
    check_computed(random, values, sizes[i]);
    wo_series_clear(&series);
  }
}

static WoMoment fill_timeline(GRand *random, guint count, WoTimeline *timeline)
{
  WoMoment birth = 0;
  for (guint i = 0; i < count; i++) {
    birth += below(random, 3);
    WoExtent extent = {.address = (guint64)i * 1024, .footprint = 512, .birth = birth};
    extent.size = below(random, 512);
    extent.death = birth + 1 + below(random, 1U << below(random, 10));
    if (below(random, 50) == 0)
      extent.death = WO_NEVER;
    wo_timeline_append(timeline, extent);
  }
  wo_timeline_finish(timeline);
  return birth + 20;
}

static void check_alive(const WoTimeline *timeline, WoMoment first, WoMoment last)
{
  g_auto(WoIndexVector) expected = {0};
  for (guint32 i = 0; i < timeline->extents.len; i++) {
    WoExtent extent = wo_timeline_get(timeline, i);
    if (extent.birth <= last && (extent.death > first || extent.death == WO_NEVER))
      wo_vector_push(&expected, i);
  }
  g_auto(WoIndexVector) alive = {0};
  wo_timeline_list_alive(timeline, first, last, &alive);
  g_assert_cmpmem(alive.data, alive.len * sizeof(guint32), expected.data,
                  expected.len * sizeof(guint32));
}

static gint64 add_up_alive(const WoTimeline *timeline, WoMoment moment, guint stride)
{
  gint64 sum = 0;
  for (gsize i = 0; i < timeline->extents.len; i += stride) {
    WoExtent extent = wo_timeline_get(timeline, i);
    if (extent.birth <= moment && moment < extent.death)
      sum += extent.size;
  }
  return sum;
}

static void check_address(const WoTimeline *timeline, WoMoment moment, guint32 index)
{
  WoExtent extent = wo_timeline_get(timeline, index);
  guint32 expected = extent.birth <= moment && moment < extent.death ? index : WO_NONE;
  g_assert_cmpuint(wo_timeline_find_address(timeline, moment, extent.address + 511), ==, expected);
  g_assert_cmpuint(wo_timeline_find_address(timeline, moment, extent.address + 512), ==, WO_NONE);
}

static void check_timeline(GRand *random, guint count)
{
  WoTimeline timeline = {0};
  WoMoment n_moments = fill_timeline(random, count, &timeline);
  g_auto(WoIndexVector) every_third = {0};
  for (guint32 i = 0; i < count; i += 3)
    wo_vector_push(&every_third, i);
  WoSeries partial = {0};
  wo_timeline_sum(&timeline, &every_third, &partial);

  check_alive(&timeline, WO_NEVER, WO_NEVER);
  for (guint query = 0; query < N_QUERIES; query++) {
    WoMoment moment = below(random, n_moments);
    check_alive(&timeline, moment, choose_last(random, moment, n_moments));
    g_assert_cmpint(wo_series_at(&timeline.total, moment), ==, add_up_alive(&timeline, moment, 1));
    g_assert_cmpint(wo_series_at(&partial, moment), ==, add_up_alive(&timeline, moment, 3));
    if (count > 0)
      check_address(&timeline, moment, MIN(moment, count - 1));
  }
  wo_series_clear(&partial);
  wo_timeline_clear(&timeline);
}

static void test_timeline(void)
{
  g_autoptr(GRand) random = g_rand_new_with_seed(2);
  check_timeline(random, 0);
  for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++)
    check_timeline(random, sizes[i]);
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/timeline/series", test_series);
  g_test_add_func("/timeline/extents", test_timeline);
  return g_test_run();
}
