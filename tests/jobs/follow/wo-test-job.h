/* A child process that prints a line when it is ready, and answers each command with another. */
#pragma once

#include <gio/gio.h>

typedef struct {
  GSubprocess *process;
  GDataInputStream *answers;
  char *first_line;
} WoTestJob;

/* Starts job.c, whose first line is its recording's path. `max_size` 0 is the default. */
WoTestJob *wo_test_job_start(const char *folder, guint64 max_size);
WoTestJob *wo_test_job_start_rank(const char *folder, const char *rank);
WoTestJob *wo_test_job_spawn(GSubprocessLauncher *launcher, const char *const *command);
/* Kills the process if it still runs. */
void wo_test_job_free(WoTestJob *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoTestJob, wo_test_job_free)

/* Each of these waits until it is done. */
void wo_test_job_tell(WoTestJob *self, const char *command);
void wo_test_job_end(WoTestJob *self);
void wo_test_job_kill(WoTestJob *self);

#define WO_TEST_JOB_PIPES (G_SUBPROCESS_FLAGS_STDIN_PIPE | G_SUBPROCESS_FLAGS_STDOUT_PIPE)
/* What job.c does at its start, and in a step without a leak. */
#define WO_TEST_JOB_FIRST_EVENTS 253
#define WO_TEST_JOB_STEP_EVENTS 1000
