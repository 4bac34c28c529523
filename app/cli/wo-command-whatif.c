#include "base/wo-error.h"
#include "base/wo-size.h"
#include "cli/wo-command.h"
#include "explain/wo-whatif-sentences.h"
#include "export/print/wo-whatif-report.h"

#include <glib/gi18n.h>

typedef struct {
  const WoAllocConf *conf; /* NULL to try the usual settings */
  gint64 capacity;
  const char *device;
  gboolean as_json;
} Request;

static gboolean replays_any(const WoWhatIfReport *report)
{
  for (gsize i = 0; i < report->devices.len; i++) {
    if (report->devices.data[i].whatif != NULL)
      return TRUE;
  }
  return FALSE;
}

static int examine_file(const Request *request, const char *path)
{
  g_autoptr(WoSnapshot) snapshot = wo_command_load(path);
  if (snapshot == NULL)
    return WO_EXIT_FAILURE;
  g_autoptr(GError) error = NULL;
  const WoDevice *chosen = wo_snapshot_choose_device(snapshot, request->device, &error);
  if (chosen == NULL)
    return wo_command_fail(path, error);

  g_auto(WoWhatIfReport) report = {snapshot};
  for (gsize i = 0; i < snapshot->devices.len; i++) {
    const WoDevice *device = snapshot->devices.data[i];
    if (request->device == NULL || device == chosen)
      wo_whatif_report_add(&report, device, request->conf, request->capacity);
  }
  if (!replays_any(&report)) {
    g_set_error(&error, WO_ERROR, WO_ERROR_NOT_FOUND, "%s: %s", wo_device_label(chosen).text,
                wo_whatif_describe_obstacle(chosen));
    return wo_command_fail(path, error);
  }
  g_autofree char *text =
      request->as_json ? wo_whatif_report_to_json(&report) : wo_whatif_report_to_text(&report);
  return wo_command_print(text);
}

static int run(const WoCommand *self, char **arguments)
{
  Request request = {0};
  g_autofree char *conf_text = NULL;
  g_autofree char *capacity = NULL;
  g_autofree char *device = NULL;
  const GOptionEntry entries[] = {
      {"conf", 0, 0, G_OPTION_ARG_STRING, &conf_text,
       N_("Try this value of PYTORCH_CUDA_ALLOC_CONF, instead of ranking the usual ones"),
       "KEY:VALUE,..."},
      {"capacity", 0, 0, G_OPTION_ARG_STRING, &capacity,
       N_("The memory that PyTorch can use; by default, what the file shows"), "SIZE"},
      {"device", 0, 0, G_OPTION_ARG_STRING, &device, N_("Look only at this device"), "N"},
      {"json", 0, 0, G_OPTION_ARG_NONE, &request.as_json, N_("Print JSON, with exact byte counts")},
      G_OPTION_ENTRY_NULL,
  };
  g_auto(GStrv) operands = wo_command_parse(self, arguments, entries, 1);
  if (operands == NULL)
    return WO_EXIT_USAGE;

  WoAllocConf conf;
  g_autoptr(GError) error = NULL;
  if (conf_text != NULL && !wo_alloc_conf_parse(&conf, conf_text, &error))
    return wo_command_usage_error(self, "%s", error->message);
  if (capacity != NULL && (!wo_size_parse(capacity, &request.capacity) || request.capacity == 0))
    return wo_command_usage_error(self, _("%s takes a size such as 512MiB or 40GB"), "--capacity");
  if (device != NULL && !wo_device_name_is_valid(device))
    return wo_command_usage_error(self, _("--device takes a GPU's number, “pinned” or “cpu”"));

  request.conf = conf_text != NULL ? &conf : NULL;
  request.device = device;
  return examine_file(&request, operands[0]);
}

const WoCommand wo_command_whatif = {
    "whatif",
    "FILE",
    N_("Replay the trace under other allocator settings"),
    run,
};
