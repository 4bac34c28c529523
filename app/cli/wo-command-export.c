#include "base/wo-error.h"
#include "cli/wo-export-job.h"
#include "cli/wo-image-options.h"
#include "cli/wo-site-options.h"
#include "explain/wo-labels.h"
#include "explain/wo-search-account.h"
#include "export/print/wo-warning-list.h"
#include "query/wo-search.h"

#include <glib/gi18n.h>

typedef struct {
  char *output;
  char *format;
  char *highlight;
  WoImageOptions look;
  WoSiteOptions sites;
  WoImage image;
  WoExportOptions export;
} Request;

static void clear_request(Request *self)
{
  g_free(self->output);
  g_free(self->format);
  g_free(self->highlight);
  g_clear_pointer(&self->image.style.highlight, g_bytes_unref);
  wo_image_options_clear(&self->look);
  wo_site_options_clear(&self->sites);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, clear_request)

static GStrv parse(Request *self, const WoCommand *command, char **arguments)
{
  const GOptionEntry own[] = {
      {"output", 'o', 0, G_OPTION_ARG_FILENAME, &self->output,
       N_("The file to write: .png, .svg, .html or .pickle"), "OUT"},
      {"format", 0, 0, G_OPTION_ARG_STRING, &self->format, N_("The format, whatever the extension"),
       "png|svg|html|pickle"},
      {"redact", 0, 0, G_OPTION_ARG_NONE, &self->export.redact,
       N_("Remove directories, user names and source code, for sharing in public")},
      {"no-source", 0, 0, G_OPTION_ARG_NONE, &self->export.cut.without_source,
       N_("Leave a recording's source code out")},
      {"highlight", 0, 0, G_OPTION_ARG_STRING, &self->highlight,
       N_("Fade all but the blocks that this search finds, as in “size>10MiB step:3”"), "SEARCH"},
  };
  g_autoptr(GArray) entries = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
  g_array_append_vals(entries, own, G_N_ELEMENTS(own));
  wo_image_options_add_entries(&self->look, entries);
  return wo_site_options_parse(&self->sites, command, arguments,
                               &g_array_index(entries, GOptionEntry, 0), 1);
}

/* Returns the exit code. */
static int check(Request *self, const WoCommand *command)
{
  if (self->output == NULL || *self->output == '\0')
    return wo_command_usage_error(command, _("name the output with -o OUT"));
  if (self->format != NULL && !wo_format_parse(self->format, &self->export.format))
    return wo_command_usage_error(command, _("--format takes png, svg, html or pickle"));
  if (self->format == NULL && !wo_format_from_path(self->output, &self->export.format))
    return wo_command_usage_error(command, _("OUT must end in .png, .svg, .html or .pickle"));
  return wo_image_options_apply(&self->look, command, &self->image);
}

/* A report shows them, and a pickle has the same faults as the whole snapshot that it copies. */
static gboolean keeps_warnings(WoFormat format, const WoSnapshot *snapshot)
{
  return format == WO_FORMAT_HTML ||
         (format == WO_FORMAT_PICKLE && wo_command_is_whole_snapshot(snapshot));
}

static gboolean find_highlight(Request *self, GError **error)
{
  if (self->highlight == NULL)
    return TRUE;
  const WoFacts *facts = wo_scene_get_facts(self->image.scene);
  g_autoptr(WoMatches) matches = wo_search(facts, wo_describe_key, self->highlight);
  if (matches->count == 0) {
    g_autofree char *cause = matches->bad_term != NULL
                                 ? wo_describe_bad_term(facts, matches->bad_term)
                                 : g_strdup(_("no block matches"));
    g_set_error(error, WO_ERROR, WO_ERROR_NOT_FOUND, "--highlight: %s", cause);
    return FALSE;
  }
  self->image.style.highlight = g_bytes_ref(matches->mask);
  self->image.highlight_name = self->highlight;
  return TRUE;
}

/* Returns NULL after printing the error. */
static const WoDevice *choose_device(const Request *self, const WoSnapshot *snapshot,
                                     const char *path)
{
  const WoRanks *ranks = self->sites.device == NULL ? self->image.ranks : NULL;
  const WoDevice *of_ranks = ranks != NULL ? wo_ranks_choose_device(ranks, snapshot, NULL) : NULL;
  return of_ranks != NULL ? of_ranks : wo_site_options_device(&self->sites, snapshot, path);
}

static int export_file(Request *self, WoExportJob *job, const char *path)
{
  g_autoptr(WoSnapshot) snapshot = wo_export_job_load(job, path);
  const WoDevice *device = snapshot != NULL ? choose_device(self, snapshot, path) : NULL;
  if (device == NULL)
    return WO_EXIT_FAILURE;

  WoFrameRules rules = wo_site_options_rules(&self->sites);
  g_autoptr(WoScene) scene = wo_scene_new(snapshot, device, &rules);
  self->image.scene = scene;
  if (self->sites.device != NULL)
    self->export.cut.device = device;

  g_autoptr(GError) error = NULL;
  if (!wo_image_options_place(&self->look, &self->image, &self->export.cut, &error) ||
      !find_highlight(self, &error))
    return wo_command_fail(path, error);
  const WoCut *cut = &self->export.cut;
  if (self->export.format == WO_FORMAT_HTML && cut->has_range && self->look.at == NULL)
    self->image.period = (WoMomentRange){cut->first, cut->last};
  int status = wo_export_job_write(job, &self->image, self->export);
  if (status == WO_EXIT_OK && !keeps_warnings(self->export.format, snapshot))
    wo_warning_list_print_serious(snapshot, self->export.cut.device, NULL);
  return status;
}

static int export_folder(Request *self, WoExportJob *job, const char *folder)
{
  WoFrameRules rules = wo_site_options_rules(&self->sites);
  g_autoptr(WoRanks) ranks = wo_export_job_scan(job, folder, &rules);
  if (ranks == NULL)
    return WO_EXIT_FAILURE;
  g_autofree char *absolute = g_canonicalize_filename(folder, NULL);
  self->image.source_name = wo_text_basename(absolute);
  self->image.ranks = ranks;
  return export_file(self, job, ranks->ranks.data[ranks->chosen].path);
}

static int export(Request *self, const WoCommand *command, GStrv operands)
{
  gboolean is_folder = wo_command_is_folder(operands[0]);
  if (is_folder && self->export.format == WO_FORMAT_PICKLE)
    return wo_command_usage_error(command,
                                  _("a pickle holds one rank, so export that rank's file"));
  WoExportJob job;
  if (!wo_export_job_begin(&job, operands, self->output))
    return WO_EXIT_FAILURE;
  if (is_folder)
    return export_folder(self, &job, operands[0]);
  self->image.source_name = wo_export_source_name(operands[0]);
  return export_file(self, &job, operands[0]);
}

static int run(const WoCommand *self, char **arguments)
{
  g_auto(Request) request = {.image = wo_image_default(NULL, NULL)};
  g_auto(GStrv) operands = parse(&request, self, arguments);
  if (operands == NULL)
    return WO_EXIT_USAGE;
  int status = check(&request, self);
  return status != WO_EXIT_OK ? status : export(&request, self, operands);
}

const WoCommand wo_command_export = {
    "export",
    "FILE|FOLDER -o OUT",
    N_("Write a picture, an HTML report or a snapshot"),
    run,
};
