/* wc-runner.h runs the job. This only parses the options and words the result. */
#include "cli/wo-checks.h"
#include "cli/wo-command.h"
#include "export/print/wo-explain.h"
#include "jobs/wo-package.h"
#include "runner/wc-runner.h"

#include <glib/gi18n.h>
#include <stdio.h>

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
  g_autofree char *text = wo_explanation_to_text(
      &(WoExplanation){snapshot, analyses, .has_color = wo_command_may_use_color(stderr)});
  fprintf(stderr, "\n%s\n", text);
}

static void name_file(const WcRunFile *file, gboolean has_recovered)
{
  if (file->has_oom && !has_recovered)
    wo_command_say(file->is_dump ? _("dumped %s, which ran out of memory")
                                 : _("recorded %s, which ran out of memory"),
                   file->path);
  else
    wo_command_say(file->is_dump ? _("dumped %s") : _("recorded %s"), file->path);
}

static char *quote_if_needed(const char *path)
{
  gboolean is_plain = g_regex_match_simple("^[A-Za-z0-9_@%+=:,./-]+\\z", path, G_REGEX_RAW, 0);
  return is_plain ? g_strdup(path) : g_shell_quote(path);
}

/* Reading every rank could hold up the end of the job for minutes. */
static void offer_comparison(const char *path)
{
  g_autofree char *folder = g_path_get_dirname(path);
  g_autofree char *word = quote_if_needed(folder);
  wo_command_say(_("the cause may lie in another rank. To compare them: whyoom explain %s"), word);
}

static void reassure(const char *path)
{
  g_autofree char *word = quote_if_needed(path);
  wo_command_say(_("the job caught every out-of-memory error and finished normally. "
                   "For details: whyoom explain %s"),
                 word);
}

static void report(const WcRun *run)
{
  if (run->oom_file != NULL && !run->has_recovered)
    explain(run->oom_file->path);
  for (gsize i = 0; i < run->n_files; i++)
    name_file(&run->files[i], run->has_recovered);
  if (run->oom_file != NULL && run->has_recovered)
    reassure(run->oom_file->path);
  else if (run->oom_file != NULL && !run->oom_file->is_dump && run->n_files > 1)
    offer_comparison(run->oom_file->path);
  if (run->n_files == 0)
    wo_command_say(_("there is no recording. Unless a reason is given above, the job allocated no "
                     "PyTorch tensor, or its Python ran with -E, -I or -S."));
}

static void view(const char *path)
{
  wo_command_open_viewer(path);
}

static int run_job(char **command, WcRunOptions options)
{
  g_autoptr(GError) error = NULL;
  g_autofree char *package = wo_package_find(&error);
  if (package == NULL)
    return wo_command_fail(command[0], error);
  options.package = package;

  WcRun run;
  wc_run(&run, command, &options);
  if (run.outcome == WC_RUN_NO_TEMPORARY_FILE)
    wo_command_say(_("cannot make a temporary file: %s. Set TMPDIR to a folder that can be "
                     "written."),
                   g_strerror(run.error));
  else if (run.outcome == WC_RUN_NOT_STARTED)
    wo_command_say("%s: %s", command[0], g_strerror(run.error));
  else
    report(&run);
  return wc_run_end(&run);
}

static int run(const WoCommand *self, char **arguments)
{
  g_autofree char *folder = NULL;
  g_autofree char *max_size = NULL;
  gint64 start_step = 0;
  gint64 stop_step = G_MAXINT64;
  gboolean cpu = FALSE;
  gboolean operators = FALSE;
  gboolean without_source = FALSE;
  gboolean without_holders = FALSE;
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
      {"operators", 0, 0, G_OPTION_ARG_NONE, &operators,
       N_("Record each allocation's operator too, which slows the host")},
      {"no-source", 0, 0, G_OPTION_ARG_NONE, &without_source,
       N_("Keep source code out of the recording")},
      {"no-holders", 0, 0, G_OPTION_ARG_NONE, &without_holders,
       N_("Never search the job's objects for who holds the memory")},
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

  g_autofree char *absolute = g_canonicalize_filename(folder != NULL ? folder : ".", NULL);
  WcRunOptions options = {
      .folder = absolute,
      .max_size = (guint64)bytes,
      .start_step = (guint64)start_step,
      .stop_step = stop_step < G_MAXINT64 ? (guint64)stop_step : 0,
      .cpu = cpu,
      .operators = operators,
      .without_source = without_source,
      .without_holders = without_holders,
      .on_recording = views ? view : NULL,
  };
  return run_job(command, options);
}

const WoCommand wo_command_run = {
    "run",
    "-- COMMAND…",
    N_("Run a PyTorch job and record its memory"),
    run,
};
