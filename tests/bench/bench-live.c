/* Follows tests/jobs/follow/job.c in the real window, and prints as JSON how far behind the picture
 * is, how long the main loop stalls, and what the viewer costs early and late in a long job. */
#include "jobs/follow/wo-test-job.h"
#include "ui/shell/wo-application.h"
#include "ui/shell/wo-window.h"

#include <glib/gstdio.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define USUAL_RATE "250000"
#define SLOW_RATE "2500"
#define FAST_RATE "2000000"
#define MAX_SIZE (256 * WO_MIB)
#define TICK_MS 4

typedef struct {
  WoWindow *window;
  WoTestJob *job;
  gint64 shown_us; /* the time of the latest event in the last frame */
  guint n_pictures;
  gint64 last_tick_us;
  GArray *lags;
  GArray *stalls;
} Bench;

static const WoViewState *get_state(const Bench *self)
{
  WoWorkspace *workspace = wo_tab_get_workspace(wo_window_get_tab(self->window));
  return workspace != NULL ? wo_session_state(wo_workspace_get_session(workspace)) : NULL;
}

static void on_frame(GdkFrameClock *clock, Bench *self)
{
  const WoViewState *state = get_state(self);
  gint64 shown_us = state != NULL ? wo_device_time_at(state->device, WO_NEVER) : 0;
  self->n_pictures += shown_us != self->shown_us;
  self->shown_us = shown_us;
}

static gboolean on_tick(gpointer bench)
{
  Bench *self = bench;
  gint64 now = g_get_real_time();
  double lag_ms = (double)(now - self->shown_us) / 1000;
  double stall_ms = (double)(now - self->last_tick_us) / 1000 - TICK_MS;
  g_array_append_val(self->lags, lag_ms);
  g_array_append_val(self->stalls, stall_ms);
  self->last_tick_us = now;
  return G_SOURCE_CONTINUE;
}

static void set_flag(gpointer flag)
{
  *(gboolean *)flag = TRUE;
}

static void spin(double seconds)
{
  gboolean is_over = FALSE;
  g_timeout_add_once((guint)(seconds * 1000), set_flag, &is_over);
  while (!is_over)
    g_main_context_iteration(NULL, TRUE);
}

static double cpu_seconds(void)
{
  struct timespec time;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double resident_megabytes(void)
{
  g_autofree char *text = NULL;
  g_assert_true(g_file_get_contents("/proc/self/statm", &text, NULL, NULL));
  return g_ascii_strtod(strchr(text, ' '), NULL) * getpagesize() / 1e6;
}

static int compare_doubles(gconstpointer a, gconstpointer b)
{
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double quantile(GArray *values, double share)
{
  g_array_sort(values, compare_doubles);
  return g_array_index(values, double, (guint)(share * (values->len - 1)));
}

static guint64 count_events(const Bench *self)
{
  return wo_scene_get_snapshot(get_state(self)->scene)->recording.n_events;
}

static void measure_following(Bench *self, const char *name, const char *pace, double seconds)
{
  wo_test_job_tell(self->job, pace);
  spin(2);
  self->lags->len = self->stalls->len = self->n_pictures = 0;
  self->last_tick_us = g_get_real_time();
  double cpu_before = cpu_seconds();
  guint ticker = g_timeout_add(TICK_MS, on_tick, self);
  spin(seconds);
  g_source_remove(ticker);

  printf("\"%s\": {\"events\": %" G_GUINT64_FORMAT
         ", \"median_lag_ms\": %.1f, \"worst_lag_ms\": %.1f, "
         "\"worst_stall_ms\": %.1f, \"pictures_per_second\": %.1f, \"cpu_ms_per_picture\": %.1f, "
         "\"megabytes\": %.1f},\n",
         name, count_events(self), quantile(self->lags, 0.5), quantile(self->lags, 1),
         quantile(self->stalls, 1), self->n_pictures / seconds,
         1000 * (cpu_seconds() - cpu_before) / self->n_pictures, resident_megabytes());
}

static void run_until(Bench *self, guint64 n_events)
{
  wo_test_job_tell(self->job, "run " FAST_RATE);
  while (count_events(self) < n_events)
    spin(0.1);
}

static void measure_idling(Bench *self, double seconds)
{
  wo_test_job_tell(self->job, "run 0");
  spin(3);
  double cpu_before = cpu_seconds();
  spin(seconds);
  printf("\"idle\": {\"cpu_percent\": %.2f}\n", 100 * (cpu_seconds() - cpu_before) / seconds);
}

static void open_window(Bench *self, GtkApplication *application)
{
  g_autoptr(GFile) file = g_file_new_for_path(self->job->first_line);
  self->window = wo_window_new(application);
  gtk_window_set_default_size(GTK_WINDOW(self->window), 1600, 900);
  wo_window_open(self->window, file);
  gtk_window_present(GTK_WINDOW(self->window));
  g_signal_connect(gtk_widget_get_frame_clock(GTK_WIDGET(self->window)), "after-paint",
                   G_CALLBACK(on_frame), self);
  while (get_state(self) == NULL)
    spin(0.1);
}

int main(int argc, char **argv)
{
  guint64 n_events = argc == 2 ? g_ascii_strtoull(argv[1], NULL, 10) : 0;
  if (n_events == 0) {
    g_printerr("usage: bench-live EVENTS\n");
    return 2;
  }
  gtk_disable_setlocale();
  g_autoptr(WoApplication) application = wo_application_new(G_APPLICATION_NON_UNIQUE);
  g_assert_true(g_application_register(G_APPLICATION(application), NULL, NULL));
  g_autofree char *folder = g_dir_make_tmp("whyoom-XXXXXX", NULL);
  g_autoptr(WoTestJob) job = wo_test_job_start(folder, MAX_SIZE);
  g_autoptr(GArray) lags = g_array_new(FALSE, FALSE, sizeof(double));
  g_autoptr(GArray) stalls = g_array_new(FALSE, FALSE, sizeof(double));
  Bench bench = {.job = job, .lags = lags, .stalls = stalls};
  open_window(&bench, GTK_APPLICATION(application));

  printf("{");
  measure_following(&bench, "early", "run " USUAL_RATE, 8);
  run_until(&bench, n_events / 2);
  measure_following(&bench, "halfway", "run " USUAL_RATE, 8);
  run_until(&bench, n_events);
  measure_following(&bench, "late", "run " USUAL_RATE, 8);
  measure_following(&bench, "slow", "run " SLOW_RATE, 8);
  measure_idling(&bench, 8);
  printf("}\n");

  gtk_window_destroy(GTK_WINDOW(bench.window));
  wo_test_job_end(job);
  g_unlink(job->first_line);
  g_rmdir(folder);
  return 0;
}
