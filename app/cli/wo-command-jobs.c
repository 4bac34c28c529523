#include "cli/wo-command.h"
#include "export/print/wo-job-list.h"
#include "jobs/wo-jobs.h"

#include <glib/gi18n.h>

static int run(const WoCommand *self, char **arguments)
{
  gboolean as_json = FALSE;
  const GOptionEntry entries[] = {
      {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, N_("Print JSON, with exact byte counts")},
      G_OPTION_ENTRY_NULL,
  };
  g_auto(GStrv) operands = wo_command_parse(self, arguments, entries, 0);
  if (operands == NULL)
    return WO_EXIT_USAGE;

  g_autoptr(GPtrArray) jobs = wo_jobs_list(NULL);
  g_autofree char *text = as_json ? wo_job_list_to_json(jobs) : wo_job_list_to_text(jobs);
  return wo_command_print(text);
}

const WoCommand wo_command_jobs = {
    "jobs",
    NULL,
    N_("List your PyTorch jobs on this machine"),
    run,
};
