/* The commands of `python -m torch.cuda._memory_viz`, with the same arguments and defaults. */
#include "cli/wo-export-job.h"
#include "export/memory-viz/wo-memory-viz.h"
#include "export/print/wo-warning-list.h"

#include <glib/gi18n.h>

#define DEFAULT_SVG "output.svg"
#define DEFAULT_HTML "output.html"

static gboolean print_piece(const char *text)
{
  return wo_command_print(text) == WO_EXIT_OK;
}

/* What a snapshot's trace lacks does not bear on its final state. */
static void warn_of_final_state(const WoSnapshot *snapshot, const char *path)
{
  if (snapshot != NULL && !wo_command_is_whole_snapshot(snapshot))
    wo_warning_list_print_serious(snapshot, NULL, wo_export_source_name(path));
}

static WoSnapshot *load_final_state(WoExportJob *job, const char *path)
{
  WoSnapshot *snapshot = wo_export_job_load(job, path);
  warn_of_final_state(snapshot, path);
  return snapshot;
}

static int run_listing(const WoCommand *self, char **arguments)
{
  g_auto(GStrv) operands = wo_command_parse(self, arguments, &(GOptionEntry){0}, 1);
  if (operands == NULL)
    return WO_EXIT_USAGE;
  g_autoptr(WoSnapshot) snapshot = wo_command_load(operands[0]);
  if (snapshot == NULL)
    return WO_EXIT_FAILURE;

  if (self == &wo_command_trace) {
    wo_warning_list_print_serious(snapshot, NULL, NULL);
    return wo_memory_viz_trace(snapshot, print_piece) ? WO_EXIT_OK : WO_EXIT_FAILURE;
  }
  warn_of_final_state(snapshot, operands[0]);
  g_autofree char *text = wo_memory_viz_stats(snapshot);
  return wo_command_print(text);
}

static int write_flame(WoExportJob *job, const WoFlame *flame, const char *title,
                       const char *subject)
{
  WoImage image = wo_image_default(NULL, title);
  image.view = WO_VIEW_FLAME;
  image.flame = flame;
  image.flame_subject = subject;
  image.height = 0;
  return wo_export_job_write(job, &image, (WoExportOptions){WO_FORMAT_SVG});
}

static int draw_one(WoExportJob *job, const char *path, gboolean by_segment)
{
  g_autoptr(WoSnapshot) snapshot = load_final_state(job, path);
  if (snapshot == NULL)
    return WO_EXIT_FAILURE;
  g_autoptr(WoFlame) flame = wo_memory_viz_flame(snapshot, by_segment);
  return write_flame(job, flame, wo_export_source_name(path),
                     by_segment ? _("Reserved memory at the end, by segment")
                                : _("Reserved memory at the end, by call stack"));
}

static int draw_comparison(WoExportJob *job, GStrv paths)
{
  g_autoptr(WoSnapshot) before = load_final_state(job, paths[0]);
  g_autoptr(WoSnapshot) after = before != NULL ? load_final_state(job, paths[1]) : NULL;
  if (after == NULL)
    return WO_EXIT_FAILURE;

  g_autoptr(GString) listing = g_string_new(NULL);
  g_autoptr(WoFlame) flame = wo_memory_viz_compare(before, after, listing);
  g_autofree char *title =
      g_strjoin(" → ", wo_export_source_name(paths[0]), wo_export_source_name(paths[1]), NULL);
  int status = write_flame(job, flame, title, _("Segments that only one of them has"));
  return status != WO_EXIT_OK ? status : wo_command_print(listing->str);
}

static int run_flame(const WoCommand *self, char **arguments)
{
  g_autofree char *output = NULL;
  const GOptionEntry entries[] = {
      {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
       N_("The SVG file to write (default: output.svg)"), "OUT"},
      G_OPTION_ENTRY_NULL,
  };
  gboolean compares = self == &wo_command_compare;
  g_auto(GStrv) operands = wo_command_parse(self, arguments, entries, compares ? 2 : 1);
  if (operands == NULL)
    return WO_EXIT_USAGE;

  WoExportJob job;
  if (!wo_export_job_begin(&job, operands, output != NULL ? output : DEFAULT_SVG))
    return WO_EXIT_FAILURE;
  return compares ? draw_comparison(&job, operands)
                  : draw_one(&job, operands[0], self == &wo_command_segments);
}

static int write_report(WoExportJob *job, const char *path, const char *device_name, WoView view,
                        gboolean hide_freed)
{
  g_autoptr(WoSnapshot) snapshot = wo_export_job_load(job, path);
  if (snapshot == NULL)
    return WO_EXIT_FAILURE;
  g_autoptr(GError) error = NULL;
  const WoDevice *device = wo_snapshot_choose_device(snapshot, device_name, &error);
  if (device == NULL)
    return wo_command_fail(path, error);

  g_autoptr(WoScene) scene = wo_scene_new(snapshot, device, NULL);
  WoImage image = wo_image_default(scene, wo_export_source_name(path));
  image.view = view;
  image.style.hide_freed = hide_freed;
  return wo_export_job_write(job, &image, (WoExportOptions){WO_FORMAT_HTML});
}

static int run_plot(const WoCommand *self, char **arguments)
{
  gboolean is_trace = self == &wo_command_trace_plot;
  g_autofree char *output = NULL;
  g_autofree char *device = NULL;
  gboolean as_cache = FALSE;
  gboolean hide_freed = FALSE;
  const GOptionEntry entries[] = {
      {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
       N_("The HTML file to write (default: output.html)"), "OUT"},
      {"device", 'd', 0, G_OPTION_ARG_STRING, &device, N_("The device that the page opens on"),
       "N"},
      /* For segment_plot the list ends here. */
      {is_trace ? "segments" : NULL, 's', 0, G_OPTION_ARG_NONE, &as_cache,
       N_("Open on segments over time, the Cache plot")},
      {"filter_freed", 'f', 0, G_OPTION_ARG_NONE, &hide_freed,
       N_("Draw only the allocations that are never freed")},
      G_OPTION_ENTRY_NULL,
  };
  g_auto(GStrv) operands = wo_command_parse(self, arguments, entries, 1);
  if (operands == NULL)
    return WO_EXIT_USAGE;
  if (device != NULL && !wo_device_name_is_valid(device))
    return wo_command_usage_error(self, _("--device takes a GPU's number, “pinned” or “cpu”"));

  WoExportJob job;
  if (!wo_export_job_begin(&job, operands, output != NULL ? output : DEFAULT_HTML))
    return WO_EXIT_FAILURE;
  WoView view = !is_trace ? WO_VIEW_SEGMENTS : as_cache ? WO_VIEW_CACHE : WO_VIEW_TRACE;
  return write_report(&job, operands[0], device, view, hide_freed);
}

const WoCommand wo_command_stats = {
    "stats",
    "FILE",
    N_("Print how full the final segments are"),
    run_listing,
};
const WoCommand wo_command_trace = {
    "trace",
    "FILE",
    N_("Print every event as a line of pseudocode"),
    run_listing,
};
const WoCommand wo_command_segments = {
    "segments",
    "FILE",
    N_("Write a flame graph of what each segment holds"),
    run_flame,
};
const WoCommand wo_command_memory = {
    "memory",
    "FILE",
    N_("Write a flame graph of the reserved memory"),
    run_flame,
};
const WoCommand wo_command_compare = {
    "compare",
    "BEFORE AFTER",
    N_("Write a flame graph of changed segments"),
    run_flame,
};
const WoCommand wo_command_trace_plot = {
    "trace_plot",
    "FILE",
    N_("Write the HTML report, open on the Trace plot"),
    run_plot,
};
const WoCommand wo_command_segment_plot = {
    "segment_plot",
    "FILE",
    N_("Write the HTML report, open on the Segments plot"),
    run_plot,
};
