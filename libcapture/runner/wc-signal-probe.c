#include "runner/wc-signal-probe.h"

#include "format/wc-clock.h"
#include "runner/wc-spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* A cgroup's processes are signalled one after another. */
#define MAX_DELAY_US 100000
#define POLL_INTERVAL_US 1000

static void prepare(const void *unused)
{
  int null = open("/dev/null", O_RDWR);
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
    dup2(null, fd);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  for (int number = 1; number <= SIGTERM; number++)
    signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Another program, since `pkill whyoom` would take a mere fork of this one too. */
void wc_signal_probe_start(WcSignalProbe *self)
{
  char *command[] = {"sleep", "2147483647", NULL};
  if (wc_spawn(&(WcSpawn){command, environ, prepare}, &self->pid) != 0)
    self->pid = 0;
}

void wc_signal_probe_stop(WcSignalProbe *self)
{
  if (self->pid == 0)
    return;
  kill(self->pid, SIGKILL);
  waitpid(self->pid, NULL, 0);
  self->pid = 0;
}

void wc_signal_probe_check(WcSignalProbe *self)
{
  int status = 0;
  if (self->pid == 0 || waitpid(self->pid, &status, WNOHANG) == 0)
    return;
  self->pid = 0;
  if (!WIFSIGNALED(status))
    return;
  self->last_signal = WTERMSIG(status);
  self->last_death_us = wc_monotonic_us();
  wc_signal_probe_start(self);
}

bool wc_signal_probe_got(WcSignalProbe *self, int number)
{
  uint64_t start_us = wc_monotonic_us();
  for (;;) {
    wc_signal_probe_check(self);
    if (self->last_signal == number && self->last_death_us + MAX_DELAY_US > start_us) {
      self->last_signal = 0;
      return true;
    }
    if (self->pid == 0 || wc_monotonic_us() > start_us + MAX_DELAY_US)
      return false;
    usleep(POLL_INTERVAL_US);
  }
}
