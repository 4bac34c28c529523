#include "cli/wo-site-options.h"
#include "explain/wo-moment-text.h"
#include "export/print/wo-comparison.h"

#include <glib/gi18n.h>

#define DEFAULT_ROWS 20

typedef struct {
  gboolean as_json;
  gboolean all;
  gboolean unfolds;
  char *by;
  char *at;
  char *from;
  char *to;
  WoSiteOptions sites;
} Request;

static void clear_request(Request *self)
{
  g_free(self->by);
  g_free(self->at);
  g_free(self->from);
  g_free(self->to);
  wo_site_options_clear(&self->sites);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, clear_request)

typedef struct {
  const char *path;
  WoSnapshot *snapshot;
  WoFacts facts;
} Run;

static void clear_run(Run *self)
{
  wo_facts_clear(&self->facts);
  g_clear_pointer(&self->snapshot, wo_snapshot_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, clear_run)

/* This and the next return FALSE after printing the error. */
static gboolean load_run(Run *self, const char *path, const WoSiteOptions *options)
{
  self->path = path;
  self->snapshot = wo_command_load(path);
  const WoDevice *device =
      self->snapshot != NULL ? wo_site_options_device(options, self->snapshot, path) : NULL;
  if (device == NULL)
    return FALSE;
  WoFrameRules rules = wo_site_options_rules(options);
  wo_facts_init(&self->facts, device, &rules);
  return TRUE;
}

static gboolean find_moment(const Run *self, const char *text, WoMoment *moment)
{
  g_autoptr(GError) error = NULL;
  if (wo_moment_parse(text, &self->facts, moment, &error))
    return TRUE;
  wo_command_fail(self->path, error);
  return FALSE;
}

/* An event or an OOM of one run says nothing of the other. */
static gboolean suits_two_runs(const char *text)
{
  WoMomentName name;
  return wo_moment_name_parse(text, &name) && name.kind != WO_MOMENT_EVENT &&
         name.kind != WO_MOMENT_OOM;
}

static int check(const Request *request, const WoCommand *command, guint n_files)
{
  if (n_files > 2 || (n_files == 1 && request->from == NULL))
    return wo_command_usage_error(command, _("expected two files, or one file and --from"));
  if (n_files == 1 && request->at != NULL)
    return wo_command_usage_error(command, _("--at is for two files; one takes --from and --to"));
  if (request->at != NULL && !suits_two_runs(request->at))
    return wo_command_usage_error(
        command, _("--at takes peak, end or step:N; --from and --to also take oom or an event"));
  if (!wo_command_check_moment(command, "--from", request->from) ||
      !wo_command_check_moment(command, "--to", request->to))
    return WO_EXIT_USAGE;
  return WO_EXIT_OK;
}

static int compare(const Request *request, WoAttributeId attribute, GStrv paths)
{
  gboolean has_two = paths[1] != NULL;
  g_auto(Run) first = {0};
  g_auto(Run) second = {0};
  if (!load_run(&first, paths[0], &request->sites) ||
      (has_two && !load_run(&second, paths[1], &request->sites)))
    return WO_EXIT_FAILURE;

  const Run *last = has_two ? &second : &first;
  const char *usual = request->at != NULL ? request->at : has_two ? "peak" : "end";
  WoMoment from;
  WoMoment to;
  if (!find_moment(&first, request->from != NULL ? request->from : usual, &from) ||
      !find_moment(last, request->to != NULL ? request->to : usual, &to))
    return WO_EXIT_FAILURE;

  g_autoptr(WoDiff) diff = wo_diff_new(&first.facts, from, &last->facts, to, attribute);
  g_autofree char *text =
      request->as_json ? wo_comparison_to_json(diff)
                       : wo_comparison_to_text(diff, request->all ? G_MAXSIZE : DEFAULT_ROWS);
  return wo_command_print(text);
}

static int run(const WoCommand *self, char **arguments)
{
  g_auto(Request) request = {0};
  const GOptionEntry entries[] = {
      {"by", 0, 0, G_OPTION_ARG_STRING, &request.by, N_("What to group by (default: site)"),
       WO_BY_CHOICES},
      {"unfold", 0, 0, G_OPTION_ARG_NONE, &request.unfolds,
       N_("Keep numbered modules apart, such as a model's layers")},
      {"at", 0, 0, G_OPTION_ARG_STRING, &request.at,
       N_("Where to compare the runs (default: the peak)"), "peak|end|step:N"},
      {"from", 0, 0, G_OPTION_ARG_STRING, &request.from, N_("The moment to compare from, in A"),
       WO_MOMENT_FORMS},
      {"to", 0, 0, G_OPTION_ARG_STRING, &request.to,
       N_("The moment to compare to, in B; without B, in A (default: its end)"), WO_MOMENT_FORMS},
      {"all", 0, 0, G_OPTION_ARG_NONE, &request.all, N_("List every site that changed")},
      {"json", 0, 0, G_OPTION_ARG_NONE, &request.as_json, N_("Print JSON, with exact byte counts")},
      G_OPTION_ENTRY_NULL,
  };
  g_auto(GStrv) paths =
      wo_site_options_parse(&request.sites, self, arguments, entries, WO_OPERANDS_MANY);
  WoAttributeId attribute = WO_BY_SITE;
  if (paths == NULL || (request.by != NULL &&
                        !wo_site_options_parse_by(self, request.by, request.unfolds, &attribute)))
    return WO_EXIT_USAGE;
  int status = check(&request, self, g_strv_length(paths));
  return status != WO_EXIT_OK ? status : compare(&request, attribute, paths);
}

const WoCommand wo_command_diff = {
    "diff",
    "A [B]",
    N_("Show what grew or shrank between two runs, or two moments of one"),
    run,
};
