#include "cli/wo-interrupt.h"
#include "cli/wo-remote-operand.h"
#include "cli/wo-site-options.h"
#include "diagnose/wo-analysis.h"
#include "export/print/wo-holder-list.h"
#include "export/print/wo-warning-list.h"
#include "jobs/attach/wo-attach.h"
#include "jobs/follow/wo-feed.h"
#include "jobs/follow/wo-search-request.h"
#include "whyoom.h"

#include <glib/gi18n.h>
#include <glib/gstdio.h>

#define MAX_TIMEOUT_SECONDS 86400

typedef struct {
  const WoSiteOptions *options;
  double timeout_seconds;
  GCancellable *cancellable;
  JsonBuilder *json; /* or NULL */
  GString *text;
  GPtrArray *warnings; /* of a file that no job is writing, or NULL */
} Request;

static const WoHolderSearch *find_answer(const WoAnalysis *analysis)
{
  const WoDevice *device = analysis->device;
  for (gsize i = device->searches.len; i-- > 0;) {
    if (device->searches.data[i].reason == WO_SEARCH_ON_REQUEST)
      return &device->searches.data[i];
  }
  return analysis->holders.search;
}

static void add_device(const Request *request, const WoDevice *device, gboolean has_asked)
{
  WoFrameRules rules = wo_site_options_rules(request->options);
  g_autoptr(WoAnalysis) analysis = wo_analysis_new(device, &rules);
  g_auto(WoHolderRanking) ranking;
  wo_holder_ranking_init(&ranking, &analysis->facts,
                         has_asked ? find_answer(analysis) : analysis->holders.search,
                         &analysis->leaks);
  if (request->json != NULL)
    wo_holder_list_add(request->json, device, &ranking);
  else
    wo_holder_list_append(request->text, device, &ranking);
}

static int refuse_without_searches(const WoSnapshot *snapshot, const char *path)
{
  const char *reason =
      snapshot->recording.ending == WO_ENDING_NONE
          ? _("a snapshot does not say who holds the memory; a recording with “whyoom run” does")
          : _("the recording has no search for holders: the job was killed before one, had no "
              "tensors left at its end, or was recorded with --no-holders or by an older Whyoom");
  g_autoptr(GError) error = g_error_new_literal(G_IO_ERROR, G_IO_ERROR_NOT_FOUND, reason);
  return wo_command_fail(path, error);
}

/* The device that ran out of memory comes first. */
static int add_snapshot(const Request *request, const WoSnapshot *snapshot, const char *path,
                        gboolean has_asked)
{
  gboolean has_one_device = request->options->device != NULL;
  const WoDevice *first = has_one_device ? wo_site_options_device(request->options, snapshot, path)
                                         : wo_snapshot_default_device(snapshot);
  if (has_one_device && first == NULL)
    return WO_EXIT_FAILURE;
  gboolean has_any = first != NULL && first->searches.len > 0;
  if (has_any)
    add_device(request, first, has_asked);
  for (gsize i = 0; !has_one_device && i < snapshot->devices.len; i++) {
    const WoDevice *device = snapshot->devices.data[i];
    if (device != first && device->searches.len > 0) {
      add_device(request, device, has_asked);
      has_any = TRUE;
    }
  }
  has_asked |= has_one_device && wo_snapshot_default_device(snapshot)->searches.len > 0;
  if (!has_any && has_asked)
    g_string_append_printf(request->text, "%s\n", _("The search found no tensor."));
  return has_any || has_asked ? WO_EXIT_OK : refuse_without_searches(snapshot, path);
}

/* A feed reads a long recording in bounded memory. */
static int ask_job(const Request *request, const char *path)
{
  g_autoptr(GError) error = NULL;
  if (!wo_search_request_run(path, request->timeout_seconds, request->cancellable, &error))
    return wo_command_fail(path, error);
  g_autoptr(WoFeed) feed = wo_feed_open(path, &error);
  if (feed == NULL || !wo_feed_poll(feed, request->cancellable, &error))
    return wo_command_fail(path, error);
  g_autoptr(WoSnapshot) snapshot = wo_feed_take_snapshot(feed, &error);
  return snapshot != NULL ? add_snapshot(request, snapshot, path, TRUE)
                          : wo_command_fail(path, error);
}

static int read_file(Request *request, const char *path)
{
  const char *local = wo_remote_operand_locate(path, NULL, NULL);
  if (wo_feed_is_live(local))
    return ask_job(request, local);
  g_autoptr(WoSnapshot) snapshot = wo_command_load(path);
  if (snapshot == NULL)
    return WO_EXIT_FAILURE;
  request->warnings = wo_warnings_collect(snapshot);
  return add_snapshot(request, snapshot, path, FALSE);
}

/* Also after an interrupt, so that the job is left as it was found. */
static void undo_attachment(const Request *request, const WoAttachment *attachment)
{
  g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(gint64));
  g_array_append_val(pids, attachment->pid);
  g_autoptr(GPtrArray) results = wo_detach(pids, request->timeout_seconds, NULL);
  for (guint i = 0; i < results->len; i++) {
    const WoAttachment *result = results->pdata[i];
    if (result->error != NULL)
      wo_command_say("%s", result->error->message);
    else
      g_unlink(attachment->path);
  }
}

static int ask_attached(const Request *request, const WoAttachment *attachment, gboolean has_others)
{
  if (attachment->error != NULL) {
    wo_command_say("%s", attachment->error->message);
    return WO_EXIT_FAILURE;
  }
  if (has_others) {
    g_string_append(request->text, request->text->len > 0 ? "\n" : "");
    g_string_append_printf(request->text, _("Process %d\n"), (int)attachment->pid);
  }
  int status = ask_job(request, attachment->live_path);
  if (attachment->is_new)
    undo_attachment(request, attachment);
  return status;
}

/* A job that is not being recorded is, for as long as the search takes. */
static int ask_process(const Request *request, gint64 pid)
{
  g_autoptr(GError) error = NULL;
  g_autofree char *folder = g_dir_make_tmp("whyoom-XXXXXX", &error);
  if (folder == NULL)
    return wo_command_fail(g_get_tmp_dir(), error);
  g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(gint64));
  g_array_append_val(pids, pid);
  WoAttachOptions options = {.folder = folder,
                             .max_size = WHYOOM_DEFAULT_MAX_SIZE,
                             .without_source = TRUE,
                             .timeout_seconds = request->timeout_seconds};
  g_autoptr(GPtrArray) attachments = wo_attach(pids, &options, request->cancellable);
  int status = WO_EXIT_OK;
  for (guint i = 0; i < attachments->len; i++) {
    int outcome = ask_attached(request, attachments->pdata[i], attachments->len > 1);
    status = MAX(status, outcome);
  }
  g_rmdir(folder);
  return status;
}

static int gather(Request *request, const char *operand)
{
  gint64 pid = 0;
  if (g_file_test(operand, G_FILE_TEST_IS_REGULAR) ||
      !g_ascii_string_to_signed(operand, 10, 1, G_MAXINT, &pid, NULL))
    return read_file(request, operand);
  request->cancellable = wo_interrupt_watch();
  int status = ask_process(request, pid);
  wo_interrupt_resume();
  return status;
}

static int run(const WoCommand *self, char **arguments)
{
  g_auto(WoSiteOptions) options = {0};
  gboolean as_json = FALSE;
  Request request = {&options, WO_ATTACH_DEFAULT_TIMEOUT_SECONDS};
  const GOptionEntry entries[] = {
      {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, N_("Print JSON, with exact byte counts")},
      {"timeout", 0, 0, G_OPTION_ARG_DOUBLE, &request.timeout_seconds,
       N_("How long to wait for an answer (default: 20)"), "SECONDS"},
      G_OPTION_ENTRY_NULL,
  };
  g_auto(GStrv) operands = wo_site_options_parse(&options, self, arguments, entries, 1);
  if (operands == NULL)
    return WO_EXIT_USAGE;
  if (!(request.timeout_seconds > 0 && request.timeout_seconds <= MAX_TIMEOUT_SECONDS))
    return wo_command_usage_error(self,
                                  _("--timeout takes a number of seconds above 0, up to a day"));

  g_autoptr(JsonBuilder) builder = wo_json_begin();
  g_autoptr(GString) text = g_string_new(NULL);
  wo_json_begin_array(builder, "holders");
  request.json = as_json ? builder : NULL;
  request.text = text;
  int status = gather(&request, operands[0]);
  json_builder_end_array(builder);
  g_autoptr(GPtrArray) warnings = request.warnings != NULL ? request.warnings : g_ptr_array_new();
  wo_warnings_add_json(builder, warnings);
  if (status == WO_EXIT_OK)
    wo_warning_list_append_serious(text, warnings, NULL);
  g_autofree char *json = wo_json_end(builder);
  /* The ranks that did answer are still worth reading. */
  int printing =
      status != WO_EXIT_OK && as_json ? status : wo_command_print(as_json ? json : text->str);
  return MAX(status, printing);
}

const WoCommand wo_command_holders = {
    "holders",
    "PID|FILE",
    N_("Name the variables and objects that hold the memory"),
    run,
};
