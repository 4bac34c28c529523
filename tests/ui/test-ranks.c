/* A folder's ranks on one timeline, and several running ranks. */
#include "jobs/follow/wo-test-job.h"
#include "plot/wo-rank-plot.h"
#include "ui/pages/wo-ranks-page.h"
#include "ui/plots/wo-ranks-view.h"
#include "ui/shell/wo-export-window.h"
#include "ui/wo-test-window.h"

#include <string.h>

static WoTestJob *start_rank(Fixture *fixture, const char *rank)
{
  WoTestJob *job = wo_test_job_start_rank(fixture->folder, rank);
  wo_test_job_tell(job, "steps 6");
  return job;
}

static gboolean says(const char *name, const char *part)
{
  GtkLabel *label = wo_test_find_named(name);
  return label != NULL && strstr(gtk_label_get_text(label), part) != NULL;
}

static WoRanks *shown_ranks(void)
{
  WoRanksPage *page = wo_test_find_type(WO_TYPE_RANKS_PAGE);
  return page != NULL ? wo_ranks_page_get_ranks(page) : NULL;
}

static const char *tab_name(Fixture *fixture)
{
  return wo_tab_get_name(wo_window_get_tab(fixture->window));
}

static void leak(WoTestJob *job)
{
  wo_test_job_tell(job, "leak 67108864");
  wo_test_job_tell(job, "steps 8");
}

/* Each reaches its rank's peak, and the leaking one has that in its last large step. */
static void assert_lines_are_true(const WoRanks *ranks)
{
  g_autoptr(WoRankPlot) plot = wo_rank_plot_new(ranks);
  g_assert_cmpint(plot->axis, ==, WO_OVERLAY_STEPS);
  g_assert_cmpuint(plot->lines.len, ==, 2);
  for (gsize i = 0; i < plot->lines.len; i++) {
    const WoRankLine *line = &plot->lines.data[i];
    const WoRank *rank = &ranks->ranks.data[line->rank];
    gint64 highest = 0;
    for (gsize j = 0; j < line->curve->pieces.len; j++)
      highest = MAX(highest, line->curve->pieces.data[j].high);
    g_assert_cmpint(highest, ==, rank->figures.peak_allocated);
    g_assert_cmpint(line->is_odd, ==, rank->rank == 1);
    if (line->is_odd)
      g_assert_cmpint((int)line->worst_x, ==, 13);
  }
}

/* The topmost place in a column near the right edge at which the pointer is on a line. */
static double find_top_line(GtkWidget *view, double x)
{
  g_autoptr(WoRankPlot) plot = wo_rank_plot_new(shown_ranks());
  WoRect bounds = {0, 0, gtk_widget_get_width(view), gtk_widget_get_height(view)};
  int y = 0;
  while (y < bounds.height && wo_rank_plot_find(plot, bounds, x, y) == NULL)
    y++;
  return y + 8;
}

static void test_folder(Fixture *fixture, gconstpointer data)
{
  g_autoptr(WoTestJob) first = start_rank(fixture, "0");
  g_autoptr(WoTestJob) second = start_rank(fixture, "1");
  leak(second);
  wo_test_job_end(first);
  wo_test_job_end(second);
  wo_test_open_path(fixture, fixture->folder);
  g_assert_true(says("ranks-reasons", "Only rank 1 leaks"));
  g_assert_true(says("ranks-fix", "Fix: "));
  assert_lines_are_true(shown_ranks());

  wo_test_input(fixture, "key ctrl+e");
  WAIT_UNTIL(wo_test_find_type(WO_TYPE_EXPORT_WINDOW));
  g_autoptr(GFile) target = g_file_new_build_filename(fixture->folder, "all.html", NULL);
  wo_export_window_start(wo_test_find_type(WO_TYPE_EXPORT_WINDOW), target);
  WAIT_UNTIL(wo_test_find_type(WO_TYPE_EXPORT_WINDOW) == NULL);
  g_autofree char *report = NULL;
  g_assert_true(g_file_get_contents(g_file_peek_path(target), &report, NULL, NULL));
  g_assert_nonnull(strstr(report, "Rank 1 in full"));

  wo_test_focus(fixture, fixture->window);
  wo_test_settle(fixture);
  GtkWidget *view = wo_test_find_type(WO_TYPE_RANKS_VIEW);
  double x = gtk_widget_get_width(view) * 0.85;
  wo_test_click_at(fixture, view, x, find_top_line(view, x));
  WAIT_UNTIL(wo_test_is_open(fixture, wo_text_basename(second->first_line)));
}

static void test_live(Fixture *fixture, gconstpointer data)
{
  g_autoptr(WoTestJob) first = start_rank(fixture, "0");
  g_autoptr(WoTestJob) second = start_rank(fixture, "1");
  g_autoptr(WoTestJob) unopened = start_rank(fixture, "2");
  wo_test_open_path(fixture, first->first_line);
  wo_test_open_path(fixture, second->first_line);
  g_assert_cmpstr(tab_name(fixture), ==, "All Ranks");
  g_assert_cmpuint(shown_ranks()->n_readable, ==, 2);
  g_assert_true(says("ranks-headline", "No rank"));
  g_assert_true(says("ranks-hint", "Live"));

  leak(second);
  WAIT_UNTIL(says("ranks-reasons", "Only rank 1 leaks"));
  wo_test_job_tell(first, "oom");
  wo_test_job_kill(first);
  wo_test_job_end(second);
  WAIT_UNTIL(!says("ranks-hint", "Live"));
  g_assert_true(says("ranks-headline", "Rank 0 ran out of memory"));
  wo_test_click(fixture, wo_test_find_named("open-rank"));
  WAIT_UNTIL(g_str_equal(tab_name(fixture), wo_text_basename(first->first_line)));
}

static void test_live_folder(Fixture *fixture, gconstpointer data)
{
  g_autoptr(WoTestJob) first = start_rank(fixture, "0");
  wo_test_open_path(fixture, fixture->folder);
  g_autoptr(WoTestJob) second = start_rank(fixture, "1");
  WAIT_UNTIL(shown_ranks()->n_readable == 2);
  wo_test_open_path(fixture, first->first_line);
  wo_test_open_path(fixture, second->first_line);
  g_assert_cmpstr(tab_name(fixture), ==, wo_text_basename(second->first_line));
}

int main(int argc, char **argv)
{
  if (wo_test_window_init(&argc, &argv)) {
    wo_test_window_add("/ranks/folder", test_folder, NULL);
    wo_test_window_add("/ranks/live", test_live, NULL);
    wo_test_window_add("/ranks/live-folder", test_live_folder, NULL);
  }
  return g_test_run();
}
