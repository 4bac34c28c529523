#include "cli/wo-site-options.h"
#include "export/print/wo-top.h"
#include "export/print/wo-warning-list.h"

#include <glib/gi18n.h>

#define DEFAULT_ROWS 20

typedef struct {
  const char *at;
  gboolean as_json;
  gboolean as_csv;
  gboolean all;
} Request;

static char *format(const Request *request, const WoSnapshot *snapshot, const WoAnalysis *analysis,
                    const WoGroups *blame)
{
  if (request->as_json)
    return wo_top_to_json(snapshot, analysis, blame);
  if (request->as_csv)
    return wo_top_to_csv(analysis->facts.sites, blame);
  return wo_top_to_text(analysis, blame, request->all ? G_MAXSIZE : DEFAULT_ROWS);
}

static int print_top(const Request *request, const WoSiteOptions *options, const char *path)
{
  g_autoptr(WoSnapshot) snapshot = wo_command_load(path);
  const WoDevice *device =
      snapshot != NULL ? wo_site_options_device(options, snapshot, path) : NULL;
  if (device == NULL)
    return WO_EXIT_FAILURE;
  g_autoptr(GError) error = NULL;
  WoMoment moment = 0;
  if (!wo_device_parse_moment(device, request->at, &moment, &error))
    return wo_command_fail(path, error);

  WoFrameRules rules = wo_site_options_rules(options);
  g_autoptr(WoAnalysis) analysis = wo_analysis_new(device, &rules);
  g_autoptr(WoGroups) blame = wo_query_sites_at(analysis->facts.sites, moment);
  g_autofree char *text = format(request, snapshot, analysis, blame);
  if (request->as_csv)
    wo_warning_list_print_serious(snapshot, device, NULL);
  return wo_command_print(text);
}

static int run(const WoCommand *self, char **arguments)
{
  Request request = {0};
  g_autofree char *at = NULL;
  const GOptionEntry entries[] = {
      {"at", 0, 0, G_OPTION_ARG_STRING, &at, N_("The event to look at (default: the peak)"),
       "peak|oom|end|EVENT"},
      {"all", 0, 0, G_OPTION_ARG_NONE, &request.all, N_("List every site, as JSON and CSV do")},
      {"json", 0, 0, G_OPTION_ARG_NONE, &request.as_json, N_("Print JSON, with exact byte counts")},
      {"csv", 0, 0, G_OPTION_ARG_NONE, &request.as_csv, N_("Print CSV, with exact byte counts")},
      G_OPTION_ENTRY_NULL,
  };
  g_auto(WoSiteOptions) options = {0};
  g_auto(GStrv) operands = wo_site_options_parse(&options, self, arguments, entries, 1);
  if (operands == NULL)
    return WO_EXIT_USAGE;

  request.at = at != NULL ? at : "peak";
  if (!wo_moment_text_is_valid(request.at))
    return wo_command_usage_error(self, _("--at takes peak, oom, end or an event number"));
  if (request.as_json && request.as_csv)
    return wo_command_usage_error(self, _("choose either --json or --csv"));
  return print_top(&request, &options, operands[0]);
}

const WoCommand wo_command_top = {
    "top",
    "FILE",
    N_("List the source lines that hold the most memory"),
    run,
};
