#include "cli/wo-export-job.h"

#include "cli/wo-interrupt.h"
#include "plot/wo-rank-plot.h"
#include "read/wo-load.h"

#include <glib/gi18n.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* Work that is over by then needs no progress. */
#define FIRST_REPORT_DELAY (300 * G_TIME_SPAN_MILLISECOND)
#define REPORT_INTERVAL (100 * G_TIME_SPAN_MILLISECOND)
#define ERASE_LINE "\r\033[K"

static void show_progress(double fraction, gpointer user_data)
{
  WoExportJob *self = user_data;
  gint64 now = g_get_monotonic_time();
  if (!self->shows_progress || now < self->next_report)
    return;
  self->next_report = now + REPORT_INTERVAL;
  self->has_line = TRUE;
  if (fraction < 0)
    fprintf(stderr, ERASE_LINE "%s", self->activity);
  else
    fprintf(stderr, ERASE_LINE "%s %d%%", self->activity, (int)(100 * fraction));
}

static void erase_progress(WoExportJob *self)
{
  if (self->has_line)
    fputs(ERASE_LINE, stderr);
  self->has_line = FALSE;
}

static int fail(WoExportJob *self, const char *path, const GError *error)
{
  erase_progress(self);
  if (!g_cancellable_is_cancelled(self->options.cancellable))
    return wo_command_fail(path, error);

  g_autoptr(GError) interruption =
      g_error_new_literal(G_IO_ERROR, G_IO_ERROR_CANCELLED, _("interrupted; nothing was written"));
  wo_command_fail(self->output, interruption);
  wo_interrupt_resume();
  return WO_EXIT_FAILURE;
}

gboolean wo_export_job_begin(WoExportJob *self, GStrv inputs, const char *output)
{
  /* So that a limit on file sizes is an error like a full disk, and not the end of the program. */
  signal(SIGXFSZ, SIG_IGN);
  /* Or each of Pango's threads would take 64 MiB of a limited address space. */
  mallopt(M_ARENA_MAX, 1);
  *self = (WoExportJob){
      .output = output,
      .options = {(const char *const *)inputs, wo_interrupt_watch(), show_progress, self},
      .next_report = g_get_monotonic_time() + FIRST_REPORT_DELAY,
      .shows_progress = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
  };
  g_autoptr(GError) error = NULL;
  if (wo_output_check(output, &self->options, &error))
    return TRUE;
  fail(self, output, error);
  return FALSE;
}

WoSnapshot *wo_export_job_load(WoExportJob *self, const char *path)
{
  self->activity = _("Reading…");
  WoLoadOptions options = {
      .cancellable = self->options.cancellable,
      .progress = show_progress,
      .progress_data = self,
  };
  g_autoptr(GError) error = NULL;
  WoSnapshot *snapshot = wo_load_path(path, &options, &error);
  erase_progress(self);
  if (snapshot == NULL)
    fail(self, path, error);
  return snapshot;
}

WoRanks *wo_export_job_scan(WoExportJob *self, const char *folder, const WoFrameRules *rules)
{
  self->activity = _("Reading…");
  WoLoadOptions options = {self->options.cancellable, show_progress, self};
  WoRankRecipe recipe = wo_rank_plot_recipe(rules);
  g_autoptr(GError) error = NULL;
  WoRanks *ranks = wo_ranks_scan(folder, &recipe, &options, &error);
  erase_progress(self);
  if (ranks == NULL)
    fail(self, folder, error);
  return ranks;
}

int wo_export_job_write(WoExportJob *self, const WoImage *image, WoExportOptions options)
{
  self->activity = _("Writing…");
  options.output = self->options;
  g_autoptr(GError) error = NULL;
  if (!wo_export(image, self->output, &options, &error))
    return fail(self, self->output, error);
  erase_progress(self);
  return WO_EXIT_OK;
}

const char *wo_export_source_name(const char *path)
{
  return g_str_equal(path, "-") ? _("standard input") : wo_text_basename(path);
}
