/* The choice of the N largest extents, on timelines of several tiers and with many ties. */
#include "plot/trace/wo-largest.h"

#define N_EXTENTS 14000
#define N_QUERIES 60

typedef struct {
  gint32 n_sizes;
  guint member_stride; /* above 1, only some extents are members */
} Shape;

static WoTimeline make_timeline(GRand *random, gint32 n_sizes)
{
  WoTimeline timeline = {0};
  for (WoMoment birth = 0; birth < N_EXTENTS; birth++) {
    WoExtent extent = {.birth = birth, .death = WO_NEVER};
    extent.size = (gint64)g_rand_int_range(random, 0, n_sizes) << 20;
    int longest = 2 << g_rand_int_range(random, 0, 16);
    if (longest < 2 * N_EXTENTS)
      extent.death = birth + (WoMoment)g_rand_int_range(random, 1, longest);
    wo_timeline_append(&timeline, extent);
  }
  return timeline;
}

static gboolean is_chosen(const guint64 *chosen, guint32 index)
{
  return (chosen[index / 64] >> index % 64 & 1) != 0;
}

static void assert_choice(const WoTimeline *timeline, const WoLargest *largest, guint stride,
                          WoMoment first, WoMoment last, guint32 limit)
{
  guint64 chosen[N_EXTENTS / 64 + 1] = {0};
  wo_largest_choose(largest, first, last, limit, chosen);
  g_assert_cmpuint(stride, >, 0);

  guint32 n_alive = 0;
  guint32 n_chosen = 0;
  gint64 smallest_chosen = G_MAXINT64;
  gint64 largest_left = 0;
  for (guint32 i = 0; i < N_EXTENTS; i++) {
    WoExtent extent = wo_timeline_get(timeline, i);
    gboolean is_candidate = i % stride == 0 && extent.birth <= last && extent.death > first;
    n_alive += is_candidate;
    if (is_chosen(chosen, i)) {
      g_assert_true(is_candidate);
      n_chosen++;
      smallest_chosen = MIN(smallest_chosen, extent.size);
    } else if (is_candidate) {
      largest_left = MAX(largest_left, extent.size);
    }
  }
  g_assert_cmpuint(wo_largest_count(largest, first, last), ==, n_alive);
  g_assert_cmpuint(n_chosen, ==, MIN(n_alive, limit));
  g_assert_cmpint(smallest_chosen, >=, largest_left);
}

static void test_largest(gconstpointer data)
{
  const Shape *shape = data;
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  WoTimeline timeline = make_timeline(random, shape->n_sizes);
  g_auto(WoIndexVector) members = {0};
  for (guint32 i = 0; i < N_EXTENTS; i += shape->member_stride)
    wo_vector_push(&members, i);
  g_autoptr(WoLargest) largest =
      wo_largest_new(&timeline, shape->member_stride > 1 ? &members : NULL);

  static const guint32 limits[] = {0, 1, 100, 4095, 4096, 4097, 9000, G_MAXUINT32};
  for (gsize i = 0; i < G_N_ELEMENTS(limits); i++)
    assert_choice(&timeline, largest, shape->member_stride, 0, N_EXTENTS, limits[i]);
  for (int query = 0; query < N_QUERIES; query++) {
    WoMoment first = (WoMoment)g_rand_int_range(random, 0, N_EXTENTS);
    WoMoment last = first + (WoMoment)g_rand_int_range(random, 0, 1 << query % 15);
    guint32 limit = (guint32)g_rand_int_range(random, 0, 6000);
    assert_choice(&timeline, largest, shape->member_stride, first, last, limit);
  }
  wo_timeline_clear(&timeline);
}

static void test_ties_share_the_detail(void)
{
  WoTimeline timeline = {0};
  for (WoMoment birth = 0; birth < N_EXTENTS; birth++)
    wo_timeline_append(&timeline, (WoExtent){.size = 512, .birth = birth, .death = birth + 2});
  g_autoptr(WoLargest) largest = wo_largest_new(&timeline, NULL);
  guint64 chosen[N_EXTENTS / 64 + 1] = {0};
  wo_largest_choose(largest, 0, N_EXTENTS, 2000, chosen);

  guint n_in_second_half = 0;
  for (guint32 i = N_EXTENTS / 2; i < N_EXTENTS; i++)
    n_in_second_half += is_chosen(chosen, i);
  g_assert_cmpuint(n_in_second_half, >, 800);
  g_assert_cmpuint(n_in_second_half, <, 1200);
  wo_timeline_clear(&timeline);
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_data_func("/largest/distinct-sizes", &(Shape){1000000, 1}, test_largest);
  g_test_add_data_func("/largest/few-sizes", &(Shape){5, 1}, test_largest);
  g_test_add_data_func("/largest/one-size", &(Shape){1, 1}, test_largest);
  g_test_add_data_func("/largest/some-members", &(Shape){1000, 2}, test_largest);
  g_test_add_func("/largest/ties-share-the-detail", test_ties_share_the_detail);
  return g_test_run();
}
