#include "explain/wo-ranks.h"
#include "support/wo-test-files.h"

static void test_names(void)
{
  static const struct {
    const char *name;
    gint64 rank;
    gint64 step;
  } cases[] = {
      {"step_2_rank3/snapshot.pickle", 3, 2},
      {"iteration_10/rank3_memory_snapshot.pickle", 3, 10},
      {"step_000000000010/000003_step_10.pickle", 3, 10},
      {"step10/torch_memory_rank3_pid77.pickle", 3, 10},
      {"snapshot_3.pickle", 3, -1},
      {"oom_rank-3_snapshot.pickle", 3, -1},
      {"memory_snapshot-rank3_iter10.pickle", 3, 10},
      {"snapshot_step7.pickle", -1, 7},
      {"gpt2.pickle", -1, -1},
      {"snapshot_2025_01_31.pickle", -1, -1},
      {"\xff_rank1.pickle", 1, -1},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    gint64 rank = 0;
    gint64 step = 0;
    wo_rank_parse_name(cases[i].name, &rank, &step);
    g_assert_cmpint(rank, ==, cases[i].rank);
    g_assert_cmpint(step, ==, cases[i].step);
  }
}

typedef struct {
  GCancellable *cancellable;
  double cancel_at;
  double fraction;
} Watch;

static void watch_progress(double fraction, gpointer user_data)
{
  Watch *watch = user_data;
  g_assert_cmpfloat(fraction, >=, watch->fraction);
  watch->fraction = fraction;
  if (fraction >= watch->cancel_at)
    g_cancellable_cancel(watch->cancellable);
}

static WoRanks *scan_fixtures(Watch *watch, GError **error)
{
  g_autofree char *folder = wo_test_fixture_path(".");
  g_autoptr(GCancellable) cancellable = g_cancellable_new();
  watch->cancellable = cancellable;
  return wo_ranks_scan(folder, NULL, &(WoLoadOptions){cancellable, watch_progress, watch}, error);
}

static void test_progress(void)
{
  Watch watch = {.cancel_at = 2};
  g_autoptr(GError) error = NULL;
  g_autoptr(WoRanks) ranks = scan_fixtures(&watch, &error);
  g_auto(GStrv) fixtures = wo_test_list_fixtures();
  g_assert_no_error(error);
  /* The pickles, a recording of each version, and one with holders. */
  g_assert_cmpuint(ranks->n_readable, ==, g_strv_length(fixtures) + 3);
  g_assert_cmpfloat(watch.fraction, ==, 1);
}

static void test_cancel(void)
{
  Watch watch = {.cancel_at = 0.3};
  g_autoptr(GError) error = NULL;
  g_assert_null(scan_fixtures(&watch, &error));
  g_assert_error(error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
  g_assert_cmpfloat(watch.fraction, <, 0.5);
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/ranks/names", test_names);
  g_test_add_func("/ranks/progress", test_progress);
  g_test_add_func("/ranks/cancel", test_cancel);
  return g_test_run();
}
