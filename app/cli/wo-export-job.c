#include "cli/wo-export-job.h"

#include "cli/wo-interrupt.h"
#include "cli/wo-remote-operand.h"
#include "plot/wo-rank-plot.h"
#include "read/wo-load.h"

#include <glib/gi18n.h>
#include <malloc.h>
#include <signal.h>

static int fail(WoExportJob *self, const char *path, const GError *error)
{
  wo_progress_line_erase(&self->progress);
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
      .options = {(const char *const *)inputs, wo_interrupt_watch(), wo_progress_line_show,
                  &self->progress},
      .progress = wo_progress_line_begin(),
  };
  g_autoptr(GError) error = NULL;
  if (wo_output_check(output, &self->options, &error))
    return TRUE;
  fail(self, output, error);
  return FALSE;
}

WoSnapshot *wo_export_job_load(WoExportJob *self, const char *path)
{
  WoLoadOptions options = {self->options.cancellable, wo_progress_line_show, &self->progress};
  g_autoptr(GError) error = NULL;
  const char *local = wo_remote_operand_locate(path, options.cancellable, &error);
  WoSnapshot *snapshot = local != NULL ? wo_load_path(local, &options, &error) : NULL;
  wo_progress_line_erase(&self->progress);
  if (snapshot == NULL)
    fail(self, path, error);
  return snapshot;
}

WoRanks *wo_export_job_scan(WoExportJob *self, const char *folder, const WoFrameRules *rules)
{
  WoLoadOptions options = {self->options.cancellable, wo_progress_line_show, &self->progress};
  WoRankRecipe recipe = wo_rank_plot_recipe(rules);
  g_autoptr(GError) error = NULL;
  const char *local = wo_remote_operand_locate(folder, options.cancellable, &error);
  WoRanks *ranks = local != NULL ? wo_ranks_scan(local, &recipe, &options, &error) : NULL;
  wo_progress_line_erase(&self->progress);
  if (ranks == NULL)
    fail(self, folder, error);
  return ranks;
}

int wo_export_job_write(WoExportJob *self, const WoImage *image, WoExportOptions options)
{
  self->progress.activity = _("Writing…");
  options.output = self->options;
  g_autoptr(GError) error = NULL;
  if (!wo_export(image, self->output, &options, &error))
    return fail(self, self->output, error);
  wo_progress_line_erase(&self->progress);
  return WO_EXIT_OK;
}

const char *wo_export_source_name(const char *path)
{
  return g_str_equal(path, "-") ? _("standard input") : wo_text_basename(path);
}
