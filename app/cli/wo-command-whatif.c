#include "base/wo-error.h"
#include "base/wo-size.h"
#include "cli/wo-command.h"
#include "explain/wo-whatif-sentences.h"
#include "export/print/wo-whatif-report.h"

#include <glib/gi18n.h>

/* An option that takes a number has this until it is given. */
#define NOT_GIVEN G_MININT64

typedef struct {
  WoJobChanges changes;
  WoAllocConf conf;
  gint64 capacity;
  gboolean as_json;

  /* As they were given. */
  char *conf_text;
  char *capacity_text;
  char *device;
  char *also;
  char *checkpoint;
  char *drop;
  char *optimizer;
  char *precision;
  char *attention;
} Request;

static void clear_request(Request *self)
{
  char *texts[] = {self->conf_text, self->capacity_text, self->device,
                   self->also,      self->checkpoint,    self->drop,
                   self->optimizer, self->precision,     self->attention};
  for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
    g_free(texts[i]);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, clear_request)

static int refuse(const char *path, const WoDevice *device, const char *reason)
{
  g_autoptr(GError) error =
      g_error_new(WO_ERROR, WO_ERROR_NOT_FOUND, "%s: %s", wo_device_label(device).text, reason);
  return wo_command_fail(path, error);
}

/* Returns the exit code. */
static int align_with(WoDeviceTrials *entry, const WoSnapshot *snapshot, const char *path)
{
  const WoDevice *device = wo_snapshot_find_device(snapshot, WO_DEVICE_GPU, entry->device->index);
  if (device == NULL || !wo_whatif_can_replay(device))
    return refuse(path, entry->device, _("This file has no trace of that device."));
  g_autoptr(WoWhatIf) whatif = wo_whatif_new(device, 0, NULL);
  g_autoptr(WoForecastReport) other = wo_forecast_report_new(whatif);
  WoForecaster *forecaster = entry->step->forecaster;
  if (!wo_forecaster_align_inputs(forecaster, other->forecaster))
    return refuse(path, device,
                  _("--also takes a recording that differs in the batch or in the length, but not "
                    "in both."));
  if (!wo_alignment_is_sound(forecaster->alignment))
    return refuse(path, device, _("This is not a recording of the same job."));
  return WO_EXIT_OK;
}

static int align(WoWhatIfReport *report, const char *path)
{
  g_autoptr(WoSnapshot) snapshot = wo_command_load(path);
  int status = snapshot != NULL ? WO_EXIT_OK : WO_EXIT_FAILURE;
  for (gsize i = 0; status == WO_EXIT_OK && i < report->devices.len; i++) {
    if (report->devices.data[i].step != NULL)
      status = align_with(&report->devices.data[i], snapshot, path);
  }
  return status;
}

/* A change that edits nothing on any device would pass for one that does not help. */
static int check_effects(const WoWhatIfReport *report, const WoDevice *chosen, const char *path)
{
  const WoDeviceTrials *replayed = NULL;
  guint without_effect = G_MAXUINT;
  for (gsize i = 0; i < report->devices.len; i++) {
    const WoDeviceTrials *entry = &report->devices.data[i];
    if (entry->whatif == NULL)
      continue;
    replayed = entry;
    without_effect &= entry->step != NULL ? entry->step->forecast.without_effect : 0;
  }
  if (replayed == NULL)
    return refuse(path, chosen, wo_whatif_describe_obstacle(chosen));
  if (without_effect == 0)
    return WO_EXIT_OK;
  WoChangeKind kind = (WoChangeKind)g_bit_nth_lsf(without_effect, -1);
  return refuse(path, replayed->device,
                wo_change_describe_obstacle(replayed->step->forecaster, kind));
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

  const WoJobChanges *changes = &request->changes;
  gboolean ranks = changes->conf == NULL && !wo_job_changes_edit_trace(changes);
  g_auto(WoWhatIfReport) report = {snapshot, ranks ? NULL : changes};
  for (gsize i = 0; i < snapshot->devices.len; i++) {
    const WoDevice *device = snapshot->devices.data[i];
    if (request->device == NULL || device == chosen)
      wo_whatif_report_add(&report, device, request->capacity);
  }
  if (request->also != NULL && align(&report, request->also) != WO_EXIT_OK)
    return WO_EXIT_FAILURE;
  wo_whatif_report_run(&report);
  if (check_effects(&report, chosen, path) != WO_EXIT_OK)
    return WO_EXIT_FAILURE;
  g_autofree char *text =
      request->as_json ? wo_whatif_report_to_json(&report) : wo_whatif_report_to_text(&report);
  return wo_command_print(text);
}

/* Each of these returns the exit code. */

static int read_numbers(const WoCommand *self, WoJobChanges *changes)
{
  const struct {
    const char *option;
    gint64 *value;
    gint64 least;
  } numbers[] = {{"--batch", &changes->batch, 1},
                 {"--length", &changes->length, 1},
                 {"--loss-chunks", &changes->n_loss_chunks, 2},
                 {"--shard", &changes->n_shards, 2}};
  for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++) {
    gint64 *value = numbers[i].value;
    if (*value != NOT_GIVEN && (*value < numbers[i].least || *value > WO_MAX_KNOB))
      return wo_command_usage_error(self, _("%s takes a number from %d to %s"), numbers[i].option,
                                    (int)numbers[i].least, wo_format_count(WO_MAX_KNOB).text);
    *value = MAX(*value, 0);
  }
  return WO_EXIT_OK;
}

static int read_remedies(const WoCommand *self, Request *request)
{
  WoJobChanges *changes = &request->changes;
  changes->checkpoint = request->checkpoint;
  changes->drop = request->drop;
  changes->uses_bf16 = g_strcmp0(request->precision, "bf16") == 0;
  changes->uses_autocast = g_strcmp0(request->precision, "autocast") == 0;
  changes->uses_sdpa = request->attention != NULL;
  if (request->optimizer != NULL && !wo_optimizer_parse(request->optimizer, &changes->optimizer))
    return wo_command_usage_error(self, _("--optimizer takes sgd, adafactor, 8bit or no-foreach"));
  if (request->precision != NULL && !changes->uses_bf16 && !changes->uses_autocast)
    return wo_command_usage_error(self, _("--precision takes bf16 or autocast"));
  if (changes->uses_sdpa && !g_str_equal(request->attention, "sdpa"))
    return wo_command_usage_error(self, _("--attention takes sdpa"));
  return read_numbers(self, changes);
}

static int read_request(const WoCommand *self, Request *request)
{
  g_autoptr(GError) error = NULL;
  if (request->conf_text != NULL &&
      !wo_alloc_conf_parse(&request->conf, request->conf_text, &error))
    return wo_command_usage_error(self, "%s", error->message);
  if (request->capacity_text != NULL &&
      (!wo_size_parse(request->capacity_text, &request->capacity) || request->capacity == 0))
    return wo_command_usage_error(self, _("%s takes a size such as 512MiB or 40GB"), "--capacity");
  if (request->device != NULL && !wo_device_name_is_valid(request->device))
    return wo_command_usage_error(self, _("--device takes a GPU's number, “pinned” or “cpu”"));
  request->changes.conf = request->conf_text != NULL ? &request->conf : NULL;
  return read_remedies(self, request);
}

static int run(const WoCommand *self, char **arguments)
{
  g_auto(Request) request = {
      {.batch = NOT_GIVEN, .length = NOT_GIVEN, .n_loss_chunks = NOT_GIVEN, .n_shards = NOT_GIVEN}};
  WoJobChanges *changes = &request.changes;
  const GOptionEntry entries[] = {
      {"batch", 0, 0, G_OPTION_ARG_INT64, &changes->batch, N_("Try this batch size"), "N"},
      {"length", 0, 0, G_OPTION_ARG_INT64, &changes->length, N_("Try this sequence length"), "N"},
      {"also", 0, 0, G_OPTION_ARG_FILENAME, &request.also,
       N_("A recording of the job at another batch size or length, to learn from"), "FILE"},
      {"checkpoint", 0, 0, G_OPTION_ARG_STRING, &request.checkpoint,
       N_("Checkpoint these modules, such as 'model.layers.*'"), "MODULES"},
      {"optimizer", 0, 0, G_OPTION_ARG_STRING, &request.optimizer, N_("Try this optimizer"),
       "sgd|adafactor|8bit|no-foreach"},
      {"precision", 0, 0, G_OPTION_ARG_STRING, &request.precision,
       N_("Use bfloat16 for the whole model, or only in the passes"), "bf16|autocast"},
      {"attention", 0, 0, G_OPTION_ARG_STRING, &request.attention,
       N_("Use fused attention, which makes no scores"), "sdpa"},
      {"loss-chunks", 0, 0, G_OPTION_ARG_INT64, &changes->n_loss_chunks,
       N_("Compute the logits and the loss in N parts"), "N"},
      {"no-grad", 0, 0, G_OPTION_ARG_NONE, &changes->has_no_grad, N_("Build no autograd graph")},
      {"shard", 0, 0, G_OPTION_ARG_INT64, &changes->n_shards,
       N_("Shard the model over N GPUs with FSDP"), "N"},
      {"drop", 0, 0, G_OPTION_ARG_STRING, &request.drop, N_("Let go of what this holder keeps"),
       "HOLDER"},
      {"conf", 0, 0, G_OPTION_ARG_STRING, &request.conf_text,
       N_("Try this value of PYTORCH_CUDA_ALLOC_CONF, instead of ranking the usual ones"),
       "KEY:VALUE,..."},
      {"capacity", 0, 0, G_OPTION_ARG_STRING, &request.capacity_text,
       N_("The memory that PyTorch can use; by default, what the file shows"), "SIZE"},
      {"device", 0, 0, G_OPTION_ARG_STRING, &request.device, N_("Look only at this device"), "N"},
      {"json", 0, 0, G_OPTION_ARG_NONE, &request.as_json, N_("Print JSON, with exact byte counts")},
      G_OPTION_ENTRY_NULL,
  };
  g_auto(GStrv) operands = wo_command_parse(self, arguments, entries, 1);
  if (operands == NULL || read_request(self, &request) != WO_EXIT_OK)
    return WO_EXIT_USAGE;
  return examine_file(&request, operands[0]);
}

const WoCommand wo_command_whatif = {
    "whatif",
    "FILE",
    N_("Predict the largest batch, and what each remedy would save"),
    run,
};
