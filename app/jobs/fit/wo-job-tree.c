#include "jobs/fit/wo-job-tree.h"

#include "jobs/wo-process.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_INTERVAL_US 50000
#define TERM_PATIENCE_US (5 * G_TIME_SPAN_SECOND)
/* A driver takes a while to give back a large card's memory, which the next run needs. */
#define KILL_PATIENCE_US (60 * G_TIME_SPAN_SECOND)

/* Uses only libc, since the parent has threads. As a subreaper it keeps orphans in the tree. */
static _Noreturn void become_runner(char **command, const WcRunOptions *options, int output)
{
  setsid();
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);

  WcRun run;
  wc_run(&run, command, options);
  if (run.outcome != WC_RUN_ENDED)
    dprintf(STDERR_FILENO, "%s: %s\n", command[0], strerror(run.error));
  _exit(wc_run_end(&run));
}

gboolean wo_job_tree_start(WoJobTree *self, char **command, const WcRunOptions *options, int output)
{
  signal(SIGCHLD, SIG_DFL);
  *self = (WoJobTree){fork(), options->folder};
  if (self->runner == 0)
    become_runner(command, options, output);
  return self->runner > 0;
}

gboolean wo_job_tree_poll(WoJobTree *self)
{
  if (!self->has_ended)
    self->has_ended = waitpid(self->runner, &self->status, WNOHANG) != 0;
  return !self->has_ended;
}

/* What has outlived the runner is known by its environment. */
static gboolean is_member(const WoJobTree *self, const WoProcess *process)
{
  if (!self->has_ended && wo_process_descends_from(process->pid, self->runner))
    return TRUE;
  g_autofree char *folder = wo_process_get_variable(process, "WHYOOM_RUN_FOLDER");
  return g_strcmp0(folder, self->folder) == 0;
}

/* Returns whether there was any. The runner is spared, since it has files to remove. */
static gboolean signal_members(const WoJobTree *self, int number)
{
  g_autoptr(GPtrArray) processes = wo_process_list();
  gboolean has_any = FALSE;
  for (guint i = 0; i < processes->len; i++) {
    const WoProcess *process = processes->pdata[i];
    if (is_member(self, process)) {
      kill((pid_t)process->pid, number);
      has_any = TRUE;
    }
  }
  return has_any;
}

/* Returns whether all have ended. */
static gboolean keep_signalling(WoJobTree *self, int number, gint64 patience_us)
{
  gint64 deadline = g_get_monotonic_time() + patience_us;
  while (g_get_monotonic_time() < deadline) {
    gboolean is_running = wo_job_tree_poll(self);
    if (!signal_members(self, number) && !is_running)
      return TRUE;
    g_usleep(POLL_INTERVAL_US);
  }
  return FALSE;
}

void wo_job_tree_end(WoJobTree *self)
{
  signal_members(self, SIGTERM);
  if (!keep_signalling(self, 0, TERM_PATIENCE_US))
    keep_signalling(self, SIGKILL, KILL_PATIENCE_US);
}
