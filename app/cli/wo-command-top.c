/* `top` and `blocks`: what is alive at one moment, in groups or block by block. */
#include "cli/wo-site-options.h"
#include "explain/wo-moment-text.h"
#include "export/print/wo-block-list.h"
#include "export/print/wo-top.h"
#include "export/print/wo-warning-list.h"

#include <glib/gi18n.h>

#define DEFAULT_ROWS 20

typedef struct {
  char *at;
  gboolean as_json;
  gboolean as_csv;
  gboolean all;
  GStrv by;
  gboolean unfolds;
  WoQuery query; /* without attributes for single blocks */
  WoSiteOptions sites;
} Request;

static void clear_request(Request *self)
{
  g_free(self->at);
  g_strfreev(self->by);
  wo_site_options_clear(&self->sites);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, clear_request)

#define MOMENT_ENTRIES(request)                                                                    \
  {"at",                                                                                           \
   0,                                                                                              \
   0,                                                                                              \
   G_OPTION_ARG_STRING,                                                                            \
   &(request).at,                                                                                  \
   N_("The event to look at (default: the peak)"),                                                 \
   WO_MOMENT_FORMS},                                                                               \
      {"all", 0, 0, G_OPTION_ARG_NONE, &(request).all, N_("List every row, as JSON and CSV do")},  \
      {"json",                                                                                     \
       0,                                                                                          \
       0,                                                                                          \
       G_OPTION_ARG_NONE,                                                                          \
       &(request).as_json,                                                                         \
       N_("Print JSON, with exact byte counts")},                                                  \
  {                                                                                                \
    "csv", 0, 0, G_OPTION_ARG_NONE, &(request).as_csv, N_("Print CSV, with exact byte counts")     \
  }

static gsize count_rows(const Request *request)
{
  return request->all ? G_MAXSIZE : DEFAULT_ROWS;
}

static char *format_groups(const Request *request, const WoAnalysis *analysis)
{
  g_autoptr(WoGroups) groups = wo_query_run(&analysis->facts, &request->query);
  if (request->as_json)
    return wo_top_to_json(analysis, &request->query, groups);
  if (request->as_csv)
    return wo_top_to_csv(&analysis->facts, &request->query, groups);
  return wo_top_to_text(analysis, &request->query, groups, count_rows(request));
}

static char *format_blocks(const Request *request, const WoAnalysis *analysis)
{
  WoMoment moment = request->query.last;
  if (request->as_json)
    return wo_block_list_to_json(&analysis->facts, moment);
  if (request->as_csv)
    return wo_block_list_to_csv(&analysis->facts, moment);
  return wo_block_list_to_text(&analysis->facts, moment, count_rows(request));
}

static int print(Request *request, const WoCommand *command, const char *path)
{
  const char *at = request->at != NULL ? request->at : "peak";
  if (!wo_command_check_moment(command, "--at", at))
    return WO_EXIT_USAGE;
  if (request->as_json && request->as_csv)
    return wo_command_usage_error(command, _("choose either --json or --csv"));

  g_autoptr(WoSnapshot) snapshot = wo_command_load(path);
  const WoDevice *device =
      snapshot != NULL ? wo_site_options_device(&request->sites, snapshot, path) : NULL;
  if (device == NULL)
    return WO_EXIT_FAILURE;
  WoFrameRules rules = wo_site_options_rules(&request->sites);
  g_autoptr(WoAnalysis) analysis = wo_analysis_new(device, &rules);
  g_autoptr(GError) error = NULL;
  if (!wo_moment_parse(at, &analysis->facts, &request->query.last, &error))
    return wo_command_fail(path, error);
  request->query.first = request->query.last;

  g_autofree char *text = request->query.n_attributes > 0 ? format_groups(request, analysis)
                                                          : format_blocks(request, analysis);
  if (request->as_csv)
    wo_warning_list_print_serious(snapshot, device, NULL);
  return wo_command_print(text);
}

/* Returns FALSE after printing a usage error. */
static gboolean parse_attributes(Request *request, const WoCommand *command)
{
  WoQuery *query = &request->query;
  *query = (WoQuery){.by = {WO_BY_SITE}, request->by != NULL ? g_strv_length(request->by) : 1};
  if (query->n_attributes > WO_MAX_NESTING) {
    wo_command_usage_error(command, _("--by can be given at most %d times"), WO_MAX_NESTING);
    return FALSE;
  }
  for (guint i = 0; request->by != NULL && i < query->n_attributes; i++) {
    if (!wo_site_options_parse_by(command, request->by[i], request->unfolds, &query->by[i]))
      return FALSE;
  }
  return TRUE;
}

static int run_top(const WoCommand *self, char **arguments)
{
  g_auto(Request) request = {0};
  const GOptionEntry entries[] = {
      {"by", 0, 0, G_OPTION_ARG_STRING_ARRAY, &request.by,
       N_("What to group by (default: site); repeat it to nest"), WO_BY_CHOICES},
      {"unfold", 0, 0, G_OPTION_ARG_NONE, &request.unfolds,
       N_("Keep numbered modules apart, such as a model's layers")},
      MOMENT_ENTRIES(request),
      G_OPTION_ENTRY_NULL,
  };
  g_auto(GStrv) operands = wo_site_options_parse(&request.sites, self, arguments, entries, 1);
  if (operands == NULL || !parse_attributes(&request, self))
    return WO_EXIT_USAGE;
  return print(&request, self, operands[0]);
}

static int run_blocks(const WoCommand *self, char **arguments)
{
  g_auto(Request) request = {0};
  const GOptionEntry entries[] = {MOMENT_ENTRIES(request), G_OPTION_ENTRY_NULL};
  g_auto(GStrv) operands = wo_site_options_parse(&request.sites, self, arguments, entries, 1);
  return operands != NULL ? print(&request, self, operands[0]) : WO_EXIT_USAGE;
}

const WoCommand wo_command_top = {
    "top",
    "FILE",
    N_("List the source lines or modules that hold the most memory"),
    run_top,
};

const WoCommand wo_command_blocks = {
    "blocks",
    "FILE",
    N_("List the live blocks, and what each one is"),
    run_blocks,
};
