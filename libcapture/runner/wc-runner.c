#include "runner/wc-runner.h"

#include "format/wc-format.h"
#include "runner/wc-signal-probe.h"
#include "runner/wc-spawn.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_INTERVAL_NS 200000000
#define N_OWN_VARIABLES 11

/* As in a shell. */
#define EXIT_NOT_RUNNABLE 126
#define EXIT_NOT_FOUND 127

/* The job's environment */

/* NULL when memory runs out. */
__attribute__((format(printf, 1, 2))) static char *format_text(const char *format, ...)
{
  char *text = NULL;
  va_list arguments;
  va_start(arguments, format);
  int length = vasprintf(&text, format, arguments);
  va_end(arguments);
  return length >= 0 ? text : NULL;
}

static char *make_python_path(const char *package)
{
  const char *former = getenv("PYTHONPATH");
  if (former == NULL || former[0] == '\0')
    return format_text("PYTHONPATH=%s/_boot", package);
  return format_text("PYTHONPATH=%s/_boot:%s", package, former);
}

static bool is_replaced(const char *variable, char *const *own)
{
  size_t name_size = strcspn(variable, "=") + 1;
  for (size_t i = 0; i < N_OWN_VARIABLES; i++) {
    if (strncmp(variable, own[i], name_size) == 0)
      return true;
  }
  return false;
}

/* Borrows the strings. Returns NULL when memory runs out, or has run out for one of `own`. */
static char **add_to_environment(char *const *own)
{
  size_t n_inherited = 0;
  while (environ[n_inherited] != NULL)
    n_inherited++;
  for (size_t i = 0; i < N_OWN_VARIABLES; i++) {
    if (own[i] == NULL)
      return NULL;
  }
  char **environment = calloc(n_inherited + N_OWN_VARIABLES + 1, sizeof *environment);
  if (environment == NULL)
    return NULL;

  size_t count = 0;
  for (size_t i = 0; i < n_inherited; i++) {
    if (!is_replaced(environ[i], own))
      environment[count++] = environ[i];
  }
  memcpy(environment + count, own, N_OWN_VARIABLES * sizeof *own);
  return environment;
}

/* The job */

typedef struct {
  pid_t pid;
  sigset_t awaited;
  sigset_t former_mask;
  WcSignalProbe probe;
} Job;

static void block_signals(Job *self)
{
  static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGCHLD};
  sigemptyset(&self->awaited);
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
    sigaddset(&self->awaited, numbers[i]);
  signal(SIGCHLD, SIG_DFL);
  pthread_sigmask(SIG_BLOCK, &self->awaited, &self->former_mask);
}

/* What is ignored stays so, as under nohup, but for SIGPIPE, which Python and GLib ignore by
 * themselves. */
static void prepare_job(const void *former_mask)
{
  signal(SIGPIPE, SIG_DFL);
  sigprocmask(SIG_SETMASK, former_mask, NULL);
}

/* Returns an errno value. The package's _options.py reads the variables. */
static int start_job(Job *self, char *const *command, const WcRunOptions *options,
                     const char *list_path)
{
  char *own[N_OWN_VARIABLES] = {
      make_python_path(options->package),
      format_text("WHYOOM_RUN_LIST=%s", list_path),
      format_text("WHYOOM_RUN_FOLDER=%s", options->folder),
      format_text("WHYOOM_RUN_MAX_SIZE=%" PRIu64, options->max_size),
      format_text("WHYOOM_RUN_START_STEP=%" PRIu64, options->start_step),
      format_text("WHYOOM_RUN_STOP_STEP=%" PRIu64, options->stop_step),
      format_text("WHYOOM_RUN_EXIT=%d", options->exits_at_stop),
      format_text("WHYOOM_RUN_CPU=%d", options->cpu),
      format_text("WHYOOM_RUN_OPERATORS=%d", options->operators),
      format_text("WHYOOM_RUN_SOURCE=%d", !options->without_source),
      format_text("WHYOOM_RUN_HOLDERS=%d", !options->without_holders),
  };
  char **environment = add_to_environment(own);
  block_signals(self);
  WcSpawn spawn = {command, environment, prepare_job, &self->former_mask};
  int code = environment != NULL ? wc_spawn(&spawn, &self->pid) : ENOMEM;
  free(environment);
  for (size_t i = 0; i < N_OWN_VARIABLES; i++)
    free(own[i]);
  return code;
}

static bool has_reached_job(Job *self, const siginfo_t *info)
{
  /* Without a probe, only a signal from the terminal is known to be for the whole group. */
  bool is_for_group = self->probe.pid != 0 ? wc_signal_probe_got(&self->probe, info->si_signo)
                                           : info->si_code == SI_KERNEL;
  return is_for_group && getpgid(self->pid) == getpgrp();
}

/* Returns its wait status. */
static int wait_for_job(Job *self, WcRunList *list, const WcRunOptions *options)
{
  /* After the job, or the probe might get a signal that the job was not there to get. */
  wc_signal_probe_start(&self->probe);
  int status = 0;
  while (waitpid(self->pid, &status, WNOHANG) == 0) {
    siginfo_t info;
    int number = sigtimedwait(&self->awaited, &info, &(struct timespec){0, POLL_INTERVAL_NS});
    if (number == SIGCHLD)
      wc_signal_probe_check(&self->probe);
    else if (number > 0 && !has_reached_job(self, &info))
      kill(self->pid, number);
    if (options->on_recording != NULL)
      wc_run_list_read(list, options->on_recording);
  }
  wc_signal_probe_stop(&self->probe);
  return status;
}

/* The result */

static void collect_files(WcRun *self, WcRunList *list, pid_t job)
{
  /* Neither a limit on file sizes nor a closed pipe may replace the job's status. */
  signal(SIGXFSZ, SIG_IGN);
  signal(SIGPIPE, SIG_IGN);
  uint32_t outcome = WIFEXITED(self->status) ? WC_EXIT_STATUS | WEXITSTATUS(self->status)
                                             : WC_EXIT_SIGNAL | WTERMSIG(self->status);
  wc_run_list_read(list, NULL);
  wc_run_list_finish(list, job, outcome);
  self->oom_file = wc_run_list_choose(list);
  self->has_recovered =
      outcome == WC_EXIT_STATUS && self->oom_file != NULL && !self->oom_file->died_of_oom;
  self->files = list->files;
  self->n_files = list->n_files;
  list->files = NULL;
}

static WcRun run_job(WcRunList *list, char *const *command, const WcRunOptions *options)
{
  Job job = {0};
  int code = start_job(&job, command, options, list->path);
  if (code != 0) {
    int status = code == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_RUNNABLE;
    return (WcRun){WC_RUN_NOT_STARTED, code, W_EXITCODE(status, 0)};
  }
  WcRun run = {WC_RUN_ENDED, .status = wait_for_job(&job, list, options)};
  collect_files(&run, list, job.pid);
  return run;
}

void wc_run(WcRun *self, char *const *command, const WcRunOptions *options)
{
  WcRunList list = {0};
  int code = wc_run_list_create(&list);
  if (code == 0)
    *self = run_job(&list, command, options);
  else
    *self = (WcRun){WC_RUN_NO_TEMPORARY_FILE, code, W_EXITCODE(EXIT_FAILURE, 0)};
  wc_run_list_clear(&list);
}

int wc_run_end(WcRun *self)
{
  int status = self->status;
  free(self->files);
  *self = (WcRun){0};
  if (WIFEXITED(status))
    return WEXITSTATUS(status);

  int number = WTERMSIG(status);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  signal(number, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &only, NULL);
  raise(number);
  return 128 + number;
}
