#include "jobs/wo-launch.h"

#include "base/wo-error.h"
#include "base/wo-text.h"
#include "format/wc-exit.h"
#include "jobs/wo-signal-probe.h"
#include "read/recording/wo-recording.h"

#include <glib/gi18n.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOOK_INTERVAL_NS 200000000

typedef struct {
  char *path;
  char *spool; /* empty if the job writes `path` itself */
  char *rank;  /* as in "rank3", if the job learnt it after naming the file */
  gboolean is_dump;
  gboolean is_oom_dump;
  gboolean is_announced;
} Recorded;

struct WoLaunch {
  char *list_path; /* wc-output-path.h describes that file */
  gsize n_list_bytes;
  GArray *recorded;
  GPid pid;
  int status;
  WoWitness witness;
  sigset_t awaited;
  sigset_t former_mask;
  sigset_t ignored; /* as under nohup */
};

char *wo_launch_find_package(GError **error)
{
  g_autofree char *executable = g_file_read_link("/proc/self/exe", NULL);
  g_autofree char *folder = g_path_get_dirname(executable != NULL ? executable : "/");
  /* Installed, or in the build folder. */
  const char *const candidates[] = {WO_PYTHON_FROM_BINDIR, "../../libcapture/python"};
  for (gsize i = 0; i < G_N_ELEMENTS(candidates); i++) {
    g_autofree char *relative = g_build_filename(candidates[i], "whyoom", NULL);
    g_autofree char *package = g_canonicalize_filename(relative, folder);
    g_autofree char *library = g_build_filename(package, "libwhyoom-capture.so", NULL);
    if (g_file_test(library, G_FILE_TEST_EXISTS))
      return g_steal_pointer(&package);
  }
  g_set_error(error, WO_ERROR, WO_ERROR_NOT_FOUND,
              _("the capture library is missing from this installation of Whyoom"));
  return NULL;
}

static char **set_number(char **environment, const char *name, guint64 number)
{
  g_autofree char *text = g_strdup_printf("%" G_GUINT64_FORMAT, number);
  return g_environ_setenv(environment, name, text, TRUE);
}

/* The package's _options.py reads these. */
static char **make_environment(const WoLaunch *self, const WoLaunchOptions *options,
                               const char *package)
{
  const char *former = g_getenv("PYTHONPATH");
  g_autofree char *boot = g_build_filename(package, "_boot", NULL);
  g_autofree char *path = g_strjoin(":", boot, former != NULL && *former ? former : NULL, NULL);
  g_autofree char *folder = g_canonicalize_filename(options->folder, NULL);

  char **environment = g_environ_setenv(g_get_environ(), "PYTHONPATH", path, TRUE);
  environment = g_environ_setenv(environment, "WHYOOM_RUN_LIST", self->list_path, TRUE);
  environment = g_environ_setenv(environment, "WHYOOM_RUN_FOLDER", folder, TRUE);
  environment = set_number(environment, "WHYOOM_RUN_MAX_SIZE", options->max_size);
  environment = set_number(environment, "WHYOOM_RUN_START_STEP", options->start_step);
  environment = set_number(environment, "WHYOOM_RUN_STOP_STEP", options->stop_step);
  return set_number(environment, "WHYOOM_RUN_CPU", options->cpu != FALSE);
}

static void note_ignored_signals(WoLaunch *self)
{
  sigemptyset(&self->ignored);
  for (int number = 1; number <= SIGTERM; number++) {
    struct sigaction action;
    if (number != SIGPIPE && sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
      sigaddset(&self->ignored, number);
  }
}

static void block_signals(WoLaunch *self)
{
  static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGCHLD};
  sigemptyset(&self->awaited);
  for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++)
    sigaddset(&self->awaited, numbers[i]);
  signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &self->awaited, &self->former_mask);
}

/* SIGKILL cannot be passed on, and a job left behind would keep its GPU. */
static void prepare_job(gpointer data)
{
  const WoLaunch *self = data;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  /* GLib has reset them. */
  for (int number = 1; number <= SIGTERM; number++) {
    if (sigismember(&self->ignored, number))
      signal(number, SIG_IGN);
  }
  sigprocmask(SIG_SETMASK, &self->former_mask, NULL);
}

static void clear_recorded(gpointer data)
{
  Recorded *recorded = data;
  g_free(recorded->path);
  g_free(recorded->spool);
  g_free(recorded->rank);
}

WoLaunch *wo_launch_start(char **command, const WoLaunchOptions *options, GError **error)
{
  g_autoptr(WoLaunch) self = g_new0(WoLaunch, 1);
  self->recorded = g_array_new(FALSE, FALSE, sizeof(Recorded));
  g_array_set_clear_func(self->recorded, clear_recorded);
  g_autofree char *package = wo_launch_find_package(error);
  int fd = package != NULL ? g_file_open_tmp("whyoom-run-XXXXXX", &self->list_path, error) : -1;
  if (fd < 0)
    return NULL;
  close(fd);

  g_auto(GStrv) environment = make_environment(self, options, package);
  GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                      G_SPAWN_CHILD_INHERITS_STDIN | G_SPAWN_LEAVE_DESCRIPTORS_OPEN;
  note_ignored_signals(self);
  block_signals(self);
  if (!g_spawn_async(NULL, command, environment, flags, prepare_job, self, &self->pid, error))
    return NULL;
  /* After the job, or it might vouch for a signal that the job was not there to get. */
  wo_witness_start(&self->witness);
  return g_steal_pointer(&self);
}

static int find_recorded(const WoLaunch *self, const char *path)
{
  for (guint i = 0; i < self->recorded->len; i++) {
    if (g_str_equal(g_array_index(self->recorded, Recorded, i).path, path))
      return (int)i;
  }
  return -1;
}

/* A file that was written again moves to the end. */
static void add_recorded(WoLaunch *self, Recorded recorded)
{
  int former = find_recorded(self, recorded.path);
  if (former >= 0)
    g_array_remove_index(self->recorded, (guint)former);
  g_array_append_val(self->recorded, recorded);
}

static void note_rank(WoLaunch *self, const char *rank, const char *path)
{
  int index = find_recorded(self, path);
  if (index < 0)
    return;
  Recorded *recorded = &g_array_index(self->recorded, Recorded, index);
  g_free(recorded->rank);
  recorded->rank = g_strdup(rank);
}

static void read_pair(WoLaunch *self, const char *first, const char *second)
{
  gboolean is_oom = g_str_equal(first, "oom");
  if (g_path_is_absolute(first))
    add_recorded(self, (Recorded){g_strdup(first), g_strdup(second)});
  else if (is_oom || g_str_equal(first, "end"))
    add_recorded(self, (Recorded){g_strdup(second), g_strdup(""), NULL, TRUE, is_oom});
  else if (g_str_has_prefix(first, "rank"))
    note_rank(self, first, second);
}

static void read_list(WoLaunch *self)
{
  g_autofree char *bytes = NULL;
  gsize size = 0;
  g_file_get_contents(self->list_path, &bytes, &size, NULL);
  while (self->n_list_bytes < size) {
    const char *first = bytes + self->n_list_bytes;
    const char *second = first + strlen(first) + 1;
    if (second >= bytes + size || second + strlen(second) >= bytes + size)
      break;
    read_pair(self, first, second);
    self->n_list_bytes = (gsize)(second - bytes) + strlen(second) + 1;
  }
}

static void announce_recordings(WoLaunch *self, WoLaunchRecorded on_recorded, gpointer user_data)
{
  read_list(self);
  for (guint i = 0; i < self->recorded->len; i++) {
    Recorded *recorded = &g_array_index(self->recorded, Recorded, i);
    if (!recorded->is_dump && !recorded->is_announced)
      on_recorded(*recorded->spool != '\0' ? recorded->spool : recorded->path, user_data);
    recorded->is_announced = TRUE;
  }
}

static gboolean has_reached_job(WoLaunch *self, const siginfo_t *info)
{
  /* Without a witness, only a signal from the terminal is known to be for the whole group. */
  gboolean is_for_group = self->witness.pid != 0
                              ? wo_witness_confirms(&self->witness, info->si_signo)
                              : info->si_code == SI_KERNEL;
  return is_for_group && getpgid(self->pid) == getpgrp();
}

int wo_launch_wait(WoLaunch *self, WoLaunchRecorded on_recorded, gpointer user_data)
{
  const struct timespec interval = {0, LOOK_INTERVAL_NS};
  while (waitpid(self->pid, &self->status, WNOHANG) == 0) {
    siginfo_t info;
    int number = sigtimedwait(&self->awaited, &info, on_recorded != NULL ? &interval : NULL);
    if (number == SIGCHLD)
      wo_witness_check(&self->witness);
    else if (number > 0 && !has_reached_job(self, &info))
      kill(self->pid, number);
    if (on_recorded != NULL)
      announce_recordings(self, on_recorded, user_data);
  }
  return self->status;
}

/* A process that was killed has left its newest events on the local disk. */
static void rescue(const Recorded *recorded)
{
  g_autoptr(WoRecording) recording = wo_recording_open_path(recorded->spool, NULL);
  if (recording == NULL || recording->is_locked)
    return;
  g_autofree char *partial_path = g_strconcat(recorded->path, ".part", NULL);
  g_autoptr(GFile) spool = g_file_new_for_path(recorded->spool);
  g_autoptr(GFile) partial = g_file_new_for_path(partial_path);
  if (g_file_copy(spool, partial, G_FILE_COPY_OVERWRITE, NULL, NULL, NULL, NULL) &&
      g_rename(partial_path, recorded->path) == 0)
    g_unlink(recorded->spool);
  else
    g_unlink(partial_path);
}

/* Returns the path that the file has afterwards. */
static char *name_by_rank(const Recorded *recorded)
{
  g_autofree char *folder = g_path_get_dirname(recorded->path);
  const char *rest = strstr(wo_text_basename(recorded->path), "-pid");
  g_autofree char *path = g_strconcat(folder, "/", recorded->rank, rest, NULL);
  if (rest != NULL && !g_file_test(path, G_FILE_TEST_EXISTS) && g_rename(recorded->path, path) == 0)
    return g_steal_pointer(&path);
  return g_strdup(recorded->path);
}

static char *bring_to_place(const Recorded *recorded)
{
  if (*recorded->spool != '\0')
    rescue(recorded);
  if (g_file_test(recorded->spool, G_FILE_TEST_EXISTS))
    return g_strdup(recorded->spool);
  return recorded->rank != NULL ? name_by_rank(recorded) : g_strdup(recorded->path);
}

/* Adds what only the job's parent knows, and reads how the process ended. */
static void settle_header(const WoLaunch *self, WoLaunchOutput *output)
{
  guint32 outcome = WIFEXITED(self->status) ? WC_EXIT_STATUS | WEXITSTATUS(self->status)
                                            : WC_EXIT_SIGNAL | WTERMSIG(self->status);
  wc_write_exit(output->path, self->pid, outcome);

  g_autoptr(WoRecording) recording = wo_recording_open_path(output->path, NULL);
  if (recording == NULL)
    return;
  guint32 exception = recording->header.ending.exception;
  output->died_of_oom =
      exception == WC_EXCEPTION_TRACED_OOM || exception == WC_EXCEPTION_UNTRACED_OOM;
  output->has_oom = recording->header.n_ooms > 0 || output->died_of_oom;
}

static void clear_output(gpointer data)
{
  WoLaunchOutput *output = data;
  g_free(output->path);
}

GArray *wo_launch_collect(WoLaunch *self)
{
  GArray *outputs = g_array_new(FALSE, FALSE, sizeof(WoLaunchOutput));
  g_array_set_clear_func(outputs, clear_output);
  read_list(self);
  for (guint i = 0; i < self->recorded->len; i++) {
    const Recorded *recorded = &g_array_index(self->recorded, Recorded, i);
    g_autofree char *path = bring_to_place(recorded);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
      continue;
    WoLaunchOutput output = {g_steal_pointer(&path), recorded->is_dump, recorded->is_oom_dump};
    if (!output.is_dump)
      settle_header(self, &output);
    g_array_append_val(outputs, output);
  }
  return outputs;
}

void wo_launch_free(WoLaunch *self)
{
  wo_witness_stop(&self->witness);
  if (self->list_path != NULL)
    g_unlink(self->list_path);
  g_free(self->list_path);
  g_array_unref(self->recorded);
  g_free(self);
}
