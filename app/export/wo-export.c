#include "export/wo-export.h"

#include "base/wo-error.h"
#include "export/html/wo-report.h"
#include "export/pickle/wo-snapshot-pickle.h"
#include "export/wo-rank-redaction.h"
#include "read/wo-load.h"

#include <glib/gi18n.h>
#include <string.h>

/* How far along a picture is once it is drawn. */
#define DRAWN 0.6

gboolean wo_format_parse(const char *name, WoFormat *format)
{
  static const struct {
    const char *name;
    WoFormat format;
  } names[] = {
      {"png", WO_FORMAT_PNG},  {"svg", WO_FORMAT_SVG},       {"html", WO_FORMAT_HTML},
      {"htm", WO_FORMAT_HTML}, {"pickle", WO_FORMAT_PICKLE}, {"pkl", WO_FORMAT_PICKLE},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
    if (g_ascii_strcasecmp(name, names[i].name) == 0) {
      *format = names[i].format;
      return TRUE;
    }
  }
  return FALSE;
}

gboolean wo_format_from_path(const char *path, WoFormat *format)
{
  const char *dot = strrchr(path, '.');
  return dot != NULL && wo_format_parse(dot + 1, format);
}

typedef struct {
  WoOutput *output;
  GError *error;
} PngSink;

static cairo_status_t write_png_bytes(void *data, const unsigned char *bytes, unsigned int length)
{
  PngSink *sink = data;
  if (sink->error == NULL && wo_output_write(sink->output, bytes, length, &sink->error))
    return CAIRO_STATUS_SUCCESS;
  return CAIRO_STATUS_WRITE_ERROR;
}

static gboolean write_png(const WoImage *image, WoOutput *output, GError **error)
{
  cairo_surface_t *surface = wo_image_render(image, error);
  if (surface == NULL)
    return FALSE;

  PngSink sink = {output};
  wo_output_advance(output, DRAWN, &sink.error);
  cairo_status_t status = cairo_surface_write_to_png_stream(surface, write_png_bytes, &sink);
  cairo_surface_destroy(surface);
  if (sink.error != NULL)
    g_propagate_error(error, sink.error);
  else if (status != CAIRO_STATUS_SUCCESS)
    g_set_error_literal(error, WO_ERROR, WO_ERROR_OUTPUT, cairo_status_to_string(status));
  return status == CAIRO_STATUS_SUCCESS;
}

static gboolean write_svg(const WoImage *image, WoOutput *output, GError **error)
{
  g_autoptr(GString) svg = wo_image_to_svg(image, error);
  return svg != NULL && wo_output_advance(output, DRAWN, error) &&
         wo_output_write(output, svg->str, svg->len, error);
}

static gboolean write_pickle(const WoScene *scene, const WoExportOptions *options, WoOutput *output,
                             GError **error)
{
  const WoSnapshot *snapshot = wo_scene_get_snapshot(scene);
  if (!options->redact && options->cut.device == NULL && !options->cut.without_source)
    return wo_snapshot_write_pickle(snapshot, output, error);
  if (!wo_excerpt_require_memory(snapshot, error))
    return FALSE;
  g_autoptr(WoRedactor) redactor =
      options->redact ? wo_redactor_new(&snapshot->symbols, wo_scene_get_rules(scene)) : NULL;
  g_autoptr(WoSnapshot) excerpt = wo_excerpt_new(snapshot, &options->cut, redactor);
  return wo_snapshot_finish(excerpt, error) && wo_snapshot_write_pickle(excerpt, output, error);
}

static gboolean write_image(const WoImage *image, WoFormat format, WoOutput *output, GError **error)
{
  if (format == WO_FORMAT_HTML)
    return wo_report_write(image, output, error);
  return format == WO_FORMAT_PNG ? write_png(image, output, error)
                                 : write_svg(image, output, error);
}

static void keep_colors(WoScene *scene, const WoScene *shown)
{
  g_autoptr(WoPalette) palette = wo_palette_copy(wo_scene_get_palette(shown));
  wo_scene_share_palette(scene, palette);
}

/* Everything is worked out again from a copy, so no label can keep what was removed. The copy
 * numbers its allocations as the original does, and once redacted its paths need no rules. */
static gboolean write_image_of_copy(const WoImage *image, WoFormat format, gboolean redact,
                                    WoOutput *output, GError **error)
{
  const WoSnapshot *snapshot = wo_scene_get_snapshot(image->scene);
  const WoFrameRules *rules = wo_scene_get_rules(image->scene);
  if (!wo_excerpt_require_memory(snapshot, error))
    return FALSE;
  g_autoptr(WoRedactor) redactor = redact ? wo_redactor_new(&snapshot->symbols, rules) : NULL;
  g_autoptr(WoSnapshot) copy = wo_excerpt_new(snapshot, &(WoCut){.without_source = TRUE}, redactor);
  if (!wo_snapshot_finish(copy, error))
    return FALSE;

  const WoDevice *device = wo_scene_get_device(image->scene);
  g_autoptr(WoScene) scene = wo_scene_new(
      copy, wo_snapshot_ensure_device(copy, device->kind, device->index), redact ? NULL : rules);
  keep_colors(scene, image->scene);
  g_autofree char *name = redact ? wo_redactor_text(redactor, image->source_name, WO_TEXT_PROSE)
                                 : g_strdup(image->source_name);
  WoImage of_copy = *image;
  of_copy.scene = scene;
  of_copy.source_name = name;
  of_copy.flame = NULL;
  /* It may be a search, or quote the source. */
  of_copy.highlight_name = NULL;
  return write_image(&of_copy, format, output, error);
}

static gboolean write_contents(const WoImage *image, WoFormat format,
                               const WoExportOptions *options, WoOutput *output, GError **error)
{
  if (format == WO_FORMAT_PICKLE)
    return write_pickle(image->scene, options, output, error);
  if (options->redact || (options->cut.without_source && format == WO_FORMAT_HTML))
    return write_image_of_copy(image, format, options->redact, output, error);
  return write_image(image, format, output, error);
}

/* The shown events have other numbers than the recording's, so the zoom and selection stay behind.
 */
static gboolean write_whole_recording(const WoImage *shown, WoFormat format,
                                      const WoExportOptions *options, WoOutput *output,
                                      GError **error)
{
  WoLoadOptions load_options = {options->output.cancellable};
  g_autoptr(WoSnapshot) snapshot = wo_load_path(options->recording, &load_options, error);
  const WoDevice *device =
      snapshot != NULL ? wo_snapshot_choose_device(snapshot, NULL, error) : NULL;
  if (device == NULL) {
    g_prefix_error(error, "%s: ", shown->source_name);
    return FALSE;
  }
  const WoDevice *shown_device = wo_scene_get_device(shown->scene);
  const WoDevice *same = wo_snapshot_find_device(snapshot, shown_device->kind, shown_device->index);
  g_autoptr(WoScene) scene =
      wo_scene_new(snapshot, same != NULL ? same : device, wo_scene_get_rules(shown->scene));
  keep_colors(scene, shown->scene);
  WoImage whole = wo_image_default(scene, shown->source_name);
  whole.view = shown->view;
  whole.style = shown->style;
  whole.style.highlight = NULL;
  return write_contents(&whole, format, options, output, error);
}

static gboolean write_ranks(const WoImage *image, WoFormat format, const WoExportOptions *options,
                            WoOutput *output, GError **error)
{
  if (format == WO_FORMAT_PICKLE) {
    g_set_error_literal(error, WO_ERROR, WO_ERROR_OUTPUT,
                        _("a pickle holds one rank, so export that rank's file"));
    return FALSE;
  }
  if (!options->redact)
    return write_contents(image, format, options, output, error);
  g_autoptr(WoRanks) redacted = wo_ranks_redact(image->ranks, wo_scene_get_rules(image->scene),
                                                options->output.cancellable, error);
  WoImage of_redacted = *image;
  of_redacted.ranks = redacted;
  return redacted != NULL && write_contents(&of_redacted, format, options, output, error);
}

static gboolean needs_recording(WoFormat format, const WoExportOptions *options)
{
  gboolean holds_events =
      format == WO_FORMAT_HTML || (format == WO_FORMAT_PICKLE && options->cut.device == NULL);
  return holds_events && options->recording != NULL;
}

gboolean wo_export(const WoImage *image, const char *path, const WoExportOptions *options,
                   GError **error)
{
  WoFormat format = options->format;
  if (format == WO_FORMAT_BY_EXTENSION && !wo_format_from_path(path, &format)) {
    g_set_error(error, WO_ERROR, WO_ERROR_OUTPUT,
                _("the name must end in .png, .svg, .html or .pickle"));
    return FALSE;
  }
  g_autoptr(GPtrArray) rank_paths = image->ranks != NULL ? wo_ranks_list_paths(image->ranks) : NULL;
  WoOutputOptions output_options = options->output;
  if (rank_paths != NULL)
    output_options.inputs = (const char *const *)rank_paths->pdata;
  g_autoptr(WoOutput) output = wo_output_open(path, &output_options, error);
  if (output == NULL || !wo_output_advance(output, 0, error))
    return FALSE;
  if (image->ranks != NULL)
    return write_ranks(image, format, options, output, error) && wo_output_commit(output, error);
  gboolean is_written = needs_recording(format, options)
                            ? write_whole_recording(image, format, options, output, error)
                            : write_contents(image, format, options, output, error);
  return is_written && wo_output_commit(output, error);
}
