#include "jobs/follow/wo-test-job.h"

static char *read_answer(WoTestJob *self)
{
  char *line = g_data_input_stream_read_line(self->answers, NULL, NULL, NULL);
  g_assert_nonnull(line);
  return line;
}

WoTestJob *wo_test_job_spawn(GSubprocessLauncher *launcher, const char *const *command)
{
  g_autoptr(GError) error = NULL;
  WoTestJob *self = g_new0(WoTestJob, 1);
  self->process = g_subprocess_launcher_spawnv(launcher, command, &error);
  g_assert_no_error(error);
  self->answers = g_data_input_stream_new(g_subprocess_get_stdout_pipe(self->process));
  self->first_line = read_answer(self);
  return self;
}

WoTestJob *wo_test_job_start(const char *folder, guint64 max_size)
{
  g_autofree char *size = g_strdup_printf("%" G_GUINT64_FORMAT, max_size);
  g_autoptr(GSubprocessLauncher) launcher = g_subprocess_launcher_new(WO_TEST_JOB_PIPES);
  return wo_test_job_spawn(launcher, (const char *[]){WO_TEST_JOB_PROGRAM, folder, size, NULL});
}

WoTestJob *wo_test_job_start_rank(const char *folder, const char *rank)
{
  g_autoptr(GSubprocessLauncher) launcher = g_subprocess_launcher_new(WO_TEST_JOB_PIPES);
  g_subprocess_launcher_setenv(launcher, "RANK", rank, TRUE);
  return wo_test_job_spawn(launcher, (const char *[]){WO_TEST_JOB_PROGRAM, folder, "0", NULL});
}

void wo_test_job_tell(WoTestJob *self, const char *command)
{
  GOutputStream *input = g_subprocess_get_stdin_pipe(self->process);
  g_assert_true(g_output_stream_printf(input, NULL, NULL, NULL, "%s\n", command));
  g_autofree char *answer = read_answer(self);
  g_assert_cmpstr(answer, ==, "ok");
}

void wo_test_job_end(WoTestJob *self)
{
  g_output_stream_close(g_subprocess_get_stdin_pipe(self->process), NULL, NULL);
  g_assert_true(g_subprocess_wait_check(self->process, NULL, NULL));
}

void wo_test_job_kill(WoTestJob *self)
{
  g_subprocess_force_exit(self->process);
  g_assert_true(g_subprocess_wait(self->process, NULL, NULL));
}

void wo_test_job_free(WoTestJob *self)
{
  wo_test_job_kill(self);
  g_object_unref(self->answers);
  g_object_unref(self->process);
  g_free(self->first_line);
  g_free(self);
}
