/* The real window follows a real training loop with a leak, until it is killed. */
#include "export/wo-export.h"
#include "jobs/follow/wo-test-job.h"
#include "jobs/wo-jobs.h"
#include "ui/wo-test-window.h"

#include <signal.h>

#define LEAK_HEADLINE "leaking.py:16 <module> leaks 1 MiB per step"

static WoTestJob *start_training(Fixture *fixture, gboolean uses_cuda)
{
  g_autofree char *script =
      g_build_filename(g_getenv("WHYOOM_SOURCE"), "tests/torch/jobs/leaking.py", NULL);
  g_autoptr(GSubprocessLauncher) launcher = g_subprocess_launcher_new(WO_TEST_JOB_PIPES);
  g_subprocess_launcher_setenv(launcher, "OMP_NUM_THREADS", "1", TRUE);
  g_autofree char *device = uses_cuda ? g_strconcat("LD_PRELOAD=", g_getenv("WHYOOM_STANDIN"), NULL)
                                      : g_strdup("CUDA_VISIBLE_DEVICES=");
  const char *const command[] = {
      g_getenv("WHYOOM_CLI"),
      "run",
      "-o",
      fixture->folder,
      "--",
      "env",
      device,
      g_getenv("WHYOOM_TORCH_PYTHON"),
      script,
      "1",
      NULL,
  };
  return wo_test_job_spawn(launcher, command);
}

static gint64 count_bytes(Fixture *fixture)
{
  const WoPicture *picture = wo_chart_view_get_picture(wo_test_chart(fixture));
  return wo_series_overall(picture->stacking->total).high;
}

static void export_report(Fixture *fixture)
{
  g_autofree char *path = g_build_filename(fixture->folder, "report.html", NULL);
  g_autofree char *page = NULL;
  WoImage figure = wo_image_default(wo_test_state(fixture)->scene, "job");
  g_assert_true(wo_export(&figure, path, &(WoExportOptions){WO_FORMAT_HTML}, NULL));
  g_assert_true(g_file_get_contents(path, &page, NULL, NULL));
  g_assert_nonnull(strstr(page, "leaks 1 MiB per step"));
  g_assert_nonnull(strstr(page, "holds every event up to that moment"));
}

static void test_leaking_job(Fixture *fixture, gconstpointer data)
{
  gboolean uses_cuda = GPOINTER_TO_INT(data);
  g_autoptr(WoTestJob) runner = start_training(fixture, uses_cuda);
  const char *pid = g_subprocess_get_identifier(runner->process);
  g_autoptr(GPtrArray) family = wo_jobs_find_family(g_ascii_strtoll(pid, NULL, 10));
  g_assert_cmpuint(family->len, ==, 1);
  const WoJob *job = family->pdata[0];

  wo_test_open_path(fixture, job->recording);
  g_assert_cmpint(wo_test_state(fixture)->device->kind, ==,
                  uses_cuda ? WO_DEVICE_GPU : WO_DEVICE_CPU);
  gint64 at_first = count_bytes(fixture);
  WAIT_UNTIL(count_bytes(fixture) >= at_first + 10 * WO_MIB);
  WAIT_UNTIL(wo_test_find_text(LEAK_HEADLINE) != NULL);
  WAIT_UNTIL(wo_test_find_text(uses_cuda ? "runs out of memory in about" : "a minute") != NULL);
  g_assert_true(!uses_cuda || wo_test_find_text("headroom of 7.71 GiB") != NULL);

  wo_test_click(fixture, wo_test_find_named("find-holders"));
  WAIT_UNTIL(wo_test_find_text("Who held the memory") != NULL);
  WAIT_UNTIL(wo_test_find_text(LEAK_HEADLINE " into kept (leaking.py, global)") != NULL);

  g_assert_cmpint(kill((pid_t)job->pid, SIGKILL), ==, 0);
  g_assert_true(g_subprocess_wait(runner->process, NULL, NULL));
  g_assert_cmpint(g_subprocess_get_term_sig(runner->process), ==, SIGKILL);
  WAIT_UNTIL(wo_test_find_text("The job was killed or crashed") != NULL &&
             wo_test_find_named("load-all") == NULL);
  export_report(fixture);
}

static void skip_without_torch(void)
{
  g_test_skip("needs PyTorch: run ./dev test --torch");
}

int main(int argc, char **argv)
{
  if (!wo_test_window_init(&argc, &argv))
    return g_test_run();
  if (g_getenv("WHYOOM_TORCH_PYTHON") == NULL) {
    g_test_add_func("/following", skip_without_torch);
  } else {
    wo_test_window_add("/following/cpu", test_leaking_job, GINT_TO_POINTER(FALSE));
    wo_test_window_add("/following/cuda", test_leaking_job, GINT_TO_POINTER(TRUE));
  }
  return g_test_run();
}
