#include "cli/wo-command.h"
#include "export/print/wo-job-list.h"
#include "jobs/remote/wo-address.h"
#include "jobs/remote/wo-connection.h"
#include "jobs/remote/wo-remote-jobs.h"
#include "jobs/wo-jobs.h"

#include <glib/gi18n.h>

static GPtrArray *list_remote(const char *host, GError **error)
{
  g_autoptr(WoConnection) connection = wo_connection_get(host);
  return wo_remote_list_jobs(wo_connection_as_peer(connection), NULL, error);
}

static int run(const WoCommand *self, char **arguments)
{
  gboolean as_json = FALSE;
  const GOptionEntry entries[] = {
      {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, N_("Print JSON, with exact byte counts")},
      G_OPTION_ENTRY_NULL,
  };
  g_auto(GStrv) operands = wo_command_parse(self, arguments, entries, WO_OPERANDS_OPTIONAL);
  if (operands == NULL)
    return WO_EXIT_USAGE;
  const char *host = operands[0];
  if (host != NULL && !wo_host_is_valid(host))
    return wo_command_usage_error(self, _("%s is not a host name"), host);

  g_autoptr(GError) error = NULL;
  g_autoptr(GPtrArray) jobs = host != NULL ? list_remote(host, &error) : wo_jobs_list(NULL);
  if (jobs == NULL)
    return wo_command_fail(host, error);
  g_autofree char *text = as_json ? wo_job_list_to_json(jobs) : wo_job_list_to_text(jobs, host);
  return wo_command_print(text);
}

const WoCommand wo_command_jobs = {
    "jobs",
    "[HOST]",
    N_("List your PyTorch jobs on this machine or another"),
    run,
};
