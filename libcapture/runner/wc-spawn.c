#include "runner/wc-spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Python's handler, say, would swallow a Ctrl-C that comes before the program runs. */
static void remove_handlers(void)
{
  for (int number = 1; number < NSIG; number++) {
    struct sigaction action;
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
      signal(number, SIG_DFL);
  }
}

static _Noreturn void become(const WcSpawn *spawn, pid_t parent, int error_pipe)
{
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() == parent) {
    remove_handlers();
    spawn->prepare(spawn->data);
    execvpe(spawn->command[0], spawn->command, spawn->environment);
    int code = errno;
    (void)!write(error_pipe, &code, sizeof code);
  }
  _exit(1);
}

/* The pipe closes without a word once the program runs. */
static int read_error(int error_pipe)
{
  int code = 0;
  while (read(error_pipe, &code, sizeof code) < 0 && errno == EINTR)
    continue;
  return code;
}

int wc_spawn(const WcSpawn *spawn, pid_t *pid)
{
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0)
    return errno;
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pid_t parent = getpid();
  pid_t child = fork();
  if (child == 0)
    become(spawn, parent, ends[1]);
  int code = child < 0 ? errno : 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);

  close(ends[1]);
  if (code == 0)
    code = read_error(ends[0]);
  close(ends[0]);
  if (code == 0)
    *pid = child;
  else if (child > 0)
    waitpid(child, NULL, 0);
  return code;
}
