#include "cli/wo-checks.h"
#include "cli/wo-site-options.h"
#include "export/print/wo-explain.h"

#include <glib/gi18n.h>

typedef struct {
  const WoSiteOptions *options;
  WoChecks checks;
  gint64 capacity;
  gboolean as_json;
  gboolean as_markdown;
  gboolean is_verbose;
  GPtrArray *path_map;
} Request;

/* Returns NULL after printing the error. */
static GPtrArray *analyse(const Request *request, const WoSnapshot *snapshot, const char *path)
{
  const WoDevice *only = NULL;
  if (request->options->device != NULL) {
    only = wo_site_options_device(request->options, snapshot, path);
    if (only == NULL)
      return NULL;
  }

  WoFrameRules rules = wo_site_options_rules(request->options);
  GPtrArray *analyses = g_ptr_array_new_with_free_func((GDestroyNotify)wo_analysis_free);
  for (gsize i = 0; i < snapshot->devices.len; i++) {
    const WoDevice *device = snapshot->devices.data[i];
    gint64 capacity = device->kind == WO_DEVICE_GPU ? request->capacity : 0;
    gboolean is_usual = !wo_device_is_pinned_cache(device) || snapshot->devices.len == 1;
    if (only == NULL ? is_usual : device == only)
      g_ptr_array_add(analyses, wo_analysis_new_with_capacity(device, &rules, capacity));
  }
  return analyses;
}

static int print_explanation(const Request *request, const WoExplanation *explanation)
{
  g_autofree char *text = NULL;
  if (request->as_json)
    text = wo_explanation_to_json(explanation);
  else if (request->as_markdown)
    text = wo_explanation_to_markdown(explanation);
  else
    text = wo_explanation_to_text(explanation);
  return wo_command_print(text);
}

static int examine_file(const Request *request, const char *path, const WoRanks *ranks,
                        gboolean prints)
{
  g_autoptr(WoSnapshot) snapshot = wo_command_load(path);
  g_autoptr(GPtrArray) analyses = snapshot != NULL ? analyse(request, snapshot, path) : NULL;
  if (analyses == NULL)
    return WO_EXIT_FAILURE;
  g_autoptr(WoSourceFiles) sources =
      request->is_verbose ? wo_source_files_new(snapshot, request->path_map) : NULL;
  WoExplanation explanation = {
      snapshot, analyses, ranks, request->is_verbose, wo_command_may_use_color(stdout), sources};
  if (prints && print_explanation(request, &explanation) != WO_EXIT_OK)
    return WO_EXIT_FAILURE;

  const WoDevice *only =
      request->options->device != NULL ? ((WoAnalysis *)analyses->pdata[0])->device : NULL;
  return wo_checks_run(&request->checks, snapshot, only, analyses, path);
}

/* One rank is explained, but every rank must pass the checks. */
static int examine_folder(const Request *request, const char *folder)
{
  WoFrameRules rules = wo_site_options_rules(request->options);
  g_autoptr(WoRanks) ranks = wo_command_scan(folder, &(WoRankRecipe){&rules});
  if (ranks == NULL)
    return WO_EXIT_FAILURE;

  int status = examine_file(request, ranks->ranks.data[ranks->chosen].path, ranks, TRUE);
  for (gsize i = 0; i < ranks->ranks.len && wo_checks_are_any(&request->checks); i++) {
    if (i == ranks->chosen)
      continue;
    int outcome = examine_file(request, ranks->ranks.data[i].path, ranks, FALSE);
    status = MAX(status, outcome);
  }
  return status;
}

/* Returns NULL unless each is FROM=TO. */
static GPtrArray *parse_path_map(char *const *rules)
{
  g_autoptr(GPtrArray) map = wo_path_map_new();
  for (gsize i = 0; rules != NULL && rules[i] != NULL; i++) {
    g_auto(GStrv) folders = g_strsplit(rules[i], "=", 2);
    if (g_strv_length(folders) != 2 || *folders[1] == '\0')
      return NULL;
    g_autofree char *from = *folders[0] != '\0' ? g_build_path("/", folders[0], "/", NULL) : NULL;
    g_autofree char *to = g_build_path("/", folders[1], "/", NULL);
    wo_path_map_add(map, from != NULL ? from : "", to);
  }
  return g_steal_pointer(&map);
}

static int run(const WoCommand *self, char **arguments)
{
  g_auto(WoSiteOptions) options = {0};
  Request request = {&options, {.max_peak = -1}};
  g_auto(GStrv) conditions = NULL;
  g_auto(GStrv) source_paths = NULL;
  g_autofree char *max_peak = NULL;
  g_autofree char *capacity = NULL;
  const GOptionEntry entries[] = {
      {"json", 0, 0, G_OPTION_ARG_NONE, &request.as_json, N_("Print JSON, with exact byte counts")},
      {"verbose", 0, 0, G_OPTION_ARG_NONE, &request.is_verbose,
       N_("Print the figures behind the answer too")},
      {"markdown", 0, 0, G_OPTION_ARG_NONE, &request.as_markdown,
       N_("Print Markdown, to paste into a bug report")},
      {"source-path", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &source_paths,
       N_("With --verbose, read the code of the job's folder FROM in TO"), "FROM=TO"},
      {"fail-on", 0, 0, G_OPTION_ARG_STRING_ARRAY, &conditions,
       N_("Exit with status 3 if one of these is found"), "oom,leak"},
      {"max-peak", 0, 0, G_OPTION_ARG_STRING, &max_peak,
       N_("Exit with status 3 if a device's allocated bytes ever exceed SIZE"), "SIZE"},
      {"capacity", 0, 0, G_OPTION_ARG_STRING, &capacity,
       N_("The GPU's memory, to tell how soon a leak will fill it"), "SIZE"},
      G_OPTION_ENTRY_NULL,
  };
  g_auto(GStrv) operands = wo_site_options_parse(&options, self, arguments, entries, 1);
  if (operands == NULL)
    return WO_EXIT_USAGE;

  if (request.as_json && request.as_markdown)
    return wo_command_usage_error(self, _("--json and --markdown cannot be combined"));
  for (gsize i = 0; conditions != NULL && conditions[i] != NULL; i++) {
    if (!wo_checks_parse_conditions(&request.checks, conditions[i]))
      return wo_command_usage_error(self, _("--fail-on takes oom, leak or oom,leak"));
  }
  if (max_peak != NULL && !wo_size_parse(max_peak, &request.checks.max_peak))
    return wo_command_usage_error(self, _("%s takes a size such as 512MiB or 40GB"), "--max-peak");
  if (capacity != NULL && !wo_size_parse(capacity, &request.capacity))
    return wo_command_usage_error(self, _("%s takes a size such as 512MiB or 40GB"), "--capacity");
  g_autoptr(GPtrArray) path_map = parse_path_map(source_paths);
  if (path_map == NULL)
    return wo_command_usage_error(self, _("--source-path takes two folders, as FROM=TO"));
  request.path_map = path_map;

  if (wo_command_is_folder(operands[0]))
    return examine_folder(&request, operands[0]);
  return examine_file(&request, operands[0], NULL, TRUE);
}

const WoCommand wo_command_explain = {
    "explain",
    "FILE|FOLDER",
    N_("Say why memory ran out, what leaks, and what to change"),
    run,
};
