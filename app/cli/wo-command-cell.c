/* `cell`: what the IPython extension shows under the cell that has just run. */
#include "cli/wo-site-options.h"
#include "explain/wo-cell-account.h"
#include "export/print/wo-cell-json.h"

static void add_memory(JsonBuilder *builder, const WoSnapshot *snapshot)
{
  for (gsize i = 0; wo_snapshot_is_of_notebook(snapshot) && i < snapshot->devices.len; i++) {
    const WoDevice *device = snapshot->devices.data[i];
    if (wo_device_is_pinned_cache(device) || !wo_cell_has_used(device))
      continue;
    g_autoptr(WoAnalysis) analysis = wo_analysis_new(device, NULL);
    wo_cell_json_add_memory(builder, analysis);
  }
}

static int run(const WoCommand *self, char **arguments)
{
  g_auto(WoSiteOptions) options = {0};
  gboolean measures = FALSE;
  const GOptionEntry entries[] = {
      {"memory", 0, 0, G_OPTION_ARG_NONE, &measures, "Describe the latest cell's memory"},
      G_OPTION_ENTRY_NULL,
  };
  g_auto(GStrv) operands = wo_site_options_parse(&options, self, arguments, entries, 1);
  if (operands == NULL)
    return WO_EXIT_USAGE;
  g_autoptr(WoSnapshot) snapshot = wo_command_load(operands[0]);
  if (snapshot == NULL)
    return WO_EXIT_FAILURE;
  /* The kernel is waiting for this answer, so it needs no warning that figures may change. */
  if (snapshot->recording.ending == WO_ENDING_RUNNING)
    snapshot->recording.ending = WO_ENDING_FINISHED;

  g_autoptr(JsonBuilder) builder = wo_json_begin();
  wo_json_begin_array(builder, "answers");
  if (measures)
    add_memory(builder, snapshot);
  if (options.device != NULL) {
    const WoDevice *device = wo_site_options_device(&options, snapshot, operands[0]);
    if (device == NULL)
      return WO_EXIT_FAILURE;
    g_autoptr(WoAnalysis) analysis = wo_analysis_new(device, NULL);
    wo_cell_json_add_explanation(builder, analysis);
  }
  json_builder_end_array(builder);
  g_autofree char *json = wo_json_end(builder);
  return wo_command_print(json);
}

const WoCommand wo_command_cell = {
    "cell",
    "FILE",
    "Answer the IPython extension; --device explains that device's last OOM",
    run,
};
