#include "jobs/wo-signal-probe.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

/* A cgroup's processes are signalled one after another. */
#define PATIENCE_US 100000
#define LOOK_INTERVAL_US 1000

static void prepare(gpointer unused)
{
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  for (int number = 1; number <= SIGTERM; number++)
    signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Another program, since `pkill whyoom` would take a mere fork of this one too. */
void wo_witness_start(WoWitness *self)
{
  char *command[] = {"sleep", "2147483647", NULL};
  GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL |
                      G_SPAWN_STDERR_TO_DEV_NULL;
  if (!g_spawn_async(NULL, command, NULL, flags, prepare, NULL, &self->pid, NULL))
    self->pid = 0;
}

void wo_witness_stop(WoWitness *self)
{
  if (self->pid == 0)
    return;
  kill(self->pid, SIGKILL);
  waitpid(self->pid, NULL, 0);
  self->pid = 0;
}

void wo_witness_check(WoWitness *self)
{
  int status = 0;
  if (self->pid == 0 || waitpid(self->pid, &status, WNOHANG) == 0)
    return;
  self->pid = 0;
  if (!WIFSIGNALED(status))
    return;
  self->last_signal = WTERMSIG(status);
  self->last_death_us = g_get_monotonic_time();
  wo_witness_start(self);
}

gboolean wo_witness_confirms(WoWitness *self, int number)
{
  gint64 start_us = g_get_monotonic_time();
  for (;;) {
    wo_witness_check(self);
    if (self->last_signal == number && self->last_death_us > start_us - PATIENCE_US) {
      self->last_signal = 0;
      return TRUE;
    }
    if (self->pid == 0 || g_get_monotonic_time() > start_us + PATIENCE_US)
      return FALSE;
    g_usleep(LOOK_INTERVAL_US);
  }
}
