#include "cli/wo-checks.h"
#include "cli/wo-command.h"
#include "export/print/wo-explain.h"
#include "jobs/wo-launch.h"
#include "whyoom.h"

#include <glib/gi18n.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

/* As in a shell. */
#define EXIT_NOT_RUNNABLE 126
#define EXIT_NOT_FOUND 127

/* On standard error, since standard output is the job's. */
static void explain(const char *path)
{
  g_autoptr(WoSnapshot) snapshot = wo_command_load(path);
  if (snapshot == NULL)
    return;
  g_autoptr(GPtrArray) analyses = g_ptr_array_new_with_free_func((GDestroyNotify)wo_analysis_free);
  for (gsize i = 0; i < snapshot->devices.len; i++) {
    if (wo_device_count_ooms(snapshot->devices.data[i]) > 0)
      g_ptr_array_add(analyses, wo_analysis_new(snapshot->devices.data[i], NULL));
  }
  g_autofree char *text = wo_explanation_to_text(&(WoExplanation){snapshot, analyses});
  fprintf(stderr, "\n%s\n", text);
}

/* Ranks that run out mostly do so for one reason, so one is explained. A dump cannot tell whether
 * its OOM was caught, but the one that ends a job comes last. */
static const WoLaunchOutput *choose(const GArray *outputs)
{
  const WoLaunchOutput *chosen = NULL;
  for (guint i = 0; i < outputs->len; i++) {
    const WoLaunchOutput *output = &g_array_index(outputs, WoLaunchOutput, i);
    if (output->died_of_oom)
      return output;
    if (output->has_oom && (chosen == NULL || output->is_dump))
      chosen = output;
  }
  return chosen;
}

static void name_output(const WoLaunchOutput *output, gboolean has_recovered)
{
  if (output->has_oom && !has_recovered)
    wo_command_say(output->is_dump ? _("dumped %s, which ran out of memory")
                                   : _("recorded %s, which ran out of memory"),
                   output->path);
  else
    wo_command_say(output->is_dump ? _("dumped %s") : _("recorded %s"), output->path);
}

static void reassure(const char *path)
{
  gboolean is_plain = g_regex_match_simple("^[A-Za-z0-9_@%+=:,./-]+\\z", path, G_REGEX_RAW, 0);
  g_autofree char *word = is_plain ? g_strdup(path) : g_shell_quote(path);
  wo_command_say(_("the job caught every out-of-memory error and finished normally. "
                   "For details: whyoom explain %s"),
                 word);
}

static void report(const GArray *outputs, gboolean has_succeeded)
{
  const WoLaunchOutput *chosen = choose(outputs);
  gboolean has_recovered = has_succeeded && chosen != NULL && !chosen->died_of_oom;
  if (chosen != NULL && !has_recovered)
    explain(chosen->path);
  for (guint i = 0; i < outputs->len; i++)
    name_output(&g_array_index(outputs, WoLaunchOutput, i), has_recovered);
  if (has_recovered)
    reassure(chosen->path);
  if (outputs->len == 0)
    wo_command_say(_("there is no recording. Unless a reason is given above, the job allocated no "
                     "PyTorch tensor, or its Python ran with -E, -I or -S."));
}

/* So that the caller sees the job's own end. */
static int end_like_job(int status)
{
  if (WIFEXITED(status))
    return WEXITSTATUS(status);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, WTERMSIG(status));
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  signal(WTERMSIG(status), SIG_DFL);
  sigprocmask(SIG_UNBLOCK, &only, NULL);
  raise(WTERMSIG(status));
  return 128 + WTERMSIG(status);
}

static void view(const char *path, gpointer unused)
{
  wo_command_open_viewer(path);
}

static int run_job(char **command, const WoLaunchOptions *options, gboolean views)
{
  g_autoptr(GError) error = NULL;
  WoLaunch *launch = wo_launch_start(command, options, &error);
  if (launch == NULL) {
    int status = wo_command_fail(command[0], error);
    if (error->domain != G_SPAWN_ERROR)
      return status;
    return error->code == G_SPAWN_ERROR_NOENT ? EXIT_NOT_FOUND : EXIT_NOT_RUNNABLE;
  }

  int status = wo_launch_wait(launch, views ? view : NULL, NULL);
  g_autoptr(GArray) outputs = wo_launch_collect(launch);
  wo_launch_free(launch);
  /* A closed pipe must not replace the job's status. */
  signal(SIGPIPE, SIG_IGN);
  report(outputs, WIFEXITED(status) && WEXITSTATUS(status) == 0);
  return end_like_job(status);
}

static int run(const WoCommand *self, char **arguments)
{
  g_autofree char *folder = NULL;
  g_autofree char *max_size = NULL;
  gint64 start_step = 0;
  gint64 stop_step = G_MAXINT64;
  gboolean cpu = FALSE;
  gboolean views = FALSE;
  const GOptionEntry entries[] = {
      {"output", 'o', 0, G_OPTION_ARG_FILENAME, &folder,
       N_("The folder for the recordings (default: the current one)"), "DIR"},
      {"max-size", 0, 0, G_OPTION_ARG_STRING, &max_size,
       N_("The most disk space for each recording (default: 1GiB)"), "SIZE"},
      {"start-step", 0, 0, G_OPTION_ARG_INT64, &start_step, N_("Begin once N steps have ended"),
       "N"},
      {"stop-step", 0, 0, G_OPTION_ARG_INT64, &stop_step, N_("Stop once N steps have ended"), "N"},
      {"cpu", 0, 0, G_OPTION_ARG_NONE, &cpu, N_("Record CPU tensors even if the job uses a GPU")},
      {"view", 0, 0, G_OPTION_ARG_NONE, &views, N_("Follow the job in the viewer")},
      G_OPTION_ENTRY_NULL,
  };
  g_auto(GStrv) command = wo_command_parse(self, arguments, entries, WO_OPERANDS_COMMAND);
  if (command == NULL)
    return WO_EXIT_USAGE;

  gint64 bytes = WHYOOM_DEFAULT_MAX_SIZE;
  if (max_size != NULL && (!wo_size_parse(max_size, &bytes) || bytes < (gint64)WHYOOM_MIN_MAX_SIZE))
    return wo_command_usage_error(self, _("--max-size takes a size of at least 1MiB"));
  if (start_step < 0)
    return wo_command_usage_error(self, _("--start-step must not be negative"));
  if (stop_step <= start_step)
    return wo_command_usage_error(self, _("--stop-step must be above --start-step, and above 0"));

  WoLaunchOptions options = {folder != NULL ? folder : ".", (guint64)bytes, (guint64)start_step,
                             stop_step < G_MAXINT64 ? (guint64)stop_step : 0, cpu};
  return run_job(command, &options, views);
}

const WoCommand wo_command_run = {
    "run",
    "-- COMMAND…",
    N_("Run a PyTorch job and record its memory"),
    run,
};
