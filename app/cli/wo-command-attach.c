#include "cli/wo-checks.h"
#include "cli/wo-command.h"
#include "cli/wo-interrupt.h"
#include "jobs/attach/wo-attach.h"
#include "jobs/remote/wo-address.h"
#include "jobs/remote/wo-connection.h"
#include "jobs/remote/wo-remote-jobs.h"
#include "whyoom.h"

#include <glib/gi18n.h>
#include <signal.h>
#include <unistd.h>

#define MAX_TIMEOUT_SECONDS 86400

#define TIMEOUT_ENTRY(seconds)                                                                     \
  {                                                                                                \
    "timeout", 0, 0, G_OPTION_ARG_DOUBLE, seconds,                                                 \
        N_("How long to wait for an answer (default: 20)"), "SECONDS"                              \
  }

/* Of one machine. */
typedef struct {
  char *host; /* NULL for this one */
  GArray *pids;
} Processes;

static void processes_clear(Processes *self)
{
  g_free(self->host);
  g_clear_pointer(&self->pids, g_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Processes, processes_clear)

static gboolean add_process(const WoCommand *command, Processes *processes, const char *operand)
{
  g_auto(WoAddress) address = {0};
  const char *number = wo_address_parse(operand, &address) ? address.path : operand;
  gint64 pid = 0;
  if (!g_ascii_string_to_signed(number, 10, 1, G_MAXINT, &pid, NULL)) {
    wo_command_usage_error(command, _("%s is not a process id"), operand);
    return FALSE;
  }
  if (processes->pids->len == 0)
    processes->host = g_strdup(address.host);
  if (g_strcmp0(processes->host, address.host) != 0) {
    wo_command_usage_error(command, _("name the processes of one machine at a time"));
    return FALSE;
  }
  g_array_append_val(processes->pids, pid);
  return TRUE;
}

/* Returns FALSE after printing a usage error. */
static gboolean parse_processes(const WoCommand *self, char **arguments,
                                const GOptionEntry *entries, const double *timeout,
                                Processes *processes)
{
  g_auto(GStrv) operands = wo_command_parse(self, arguments, entries, WO_OPERANDS_MANY);
  if (operands == NULL)
    return FALSE;
  if (!(*timeout > 0 && *timeout <= MAX_TIMEOUT_SECONDS)) {
    wo_command_usage_error(self, _("--timeout takes a number of seconds above 0, up to a day"));
    return FALSE;
  }
  processes->pids = g_array_new(FALSE, FALSE, sizeof(gint64));
  for (gsize i = 0; operands[i] != NULL; i++) {
    if (!add_process(self, processes, operands[i]))
      return FALSE;
  }
  return TRUE;
}

/* Detaches without `options`. Returns NULL after printing the error. */
static GPtrArray *ask_host(const Processes *processes, const WoAttachOptions *options,
                           double timeout)
{
  g_autoptr(WoConnection) connection = wo_connection_get(processes->host);
  WoPeer peer = wo_connection_as_peer(connection);
  g_autoptr(GError) error = NULL;
  GPtrArray *results = options != NULL
                           ? wo_remote_attach(peer, processes->pids, options, NULL, &error)
                           : wo_remote_detach(peer, processes->pids, timeout, NULL, &error);
  if (results == NULL)
    wo_command_fail(processes->host, error);
  return results;
}

/* The paths go to standard output, and all else to standard error. Returns the exit code. */
static int report(const GPtrArray *results, const char *host)
{
  if (results == NULL)
    return WO_EXIT_FAILURE;
  int status = WO_EXIT_OK;
  gboolean has_new = FALSE;
  for (guint i = 0; i < results->len; i++) {
    const WoAttachment *result = results->pdata[i];
    for (guint j = 0; j < result->notes->len; j++)
      wo_command_say(_("process %d says: %s"), (int)result->pid, (char *)result->notes->pdata[j]);
    has_new |= result->is_new;
    if (result->error != NULL) {
      wo_command_say("%s", result->error->message);
      status = WO_EXIT_FAILURE;
      continue;
    }
    g_autofree char *path =
        host != NULL ? g_strconcat(host, ":", result->path, NULL) : g_strdup(result->path);
    g_autofree char *printable = wo_text_printable(path);
    g_autofree char *line = g_strconcat(isatty(STDOUT_FILENO) ? printable : path, "\n", NULL);
    if (wo_command_print(line) != WO_EXIT_OK)
      status = WO_EXIT_FAILURE;
  }
  if (has_new)
    wo_command_say(_("recording until the job ends or “whyoom detach”. GPU totals include what was "
                     "allocated earlier, without its stacks; CPU tensors that are older than the "
                     "attach cannot be seen."));
  return status;
}

/* Returns only if there is no window. */
static int view(const GPtrArray *results, const char *host, int status)
{
  g_autofree char *address = host != NULL ? wo_remote_address_attached(host, results) : NULL;
  g_autoptr(GPtrArray) arguments = g_ptr_array_new();
  g_ptr_array_add(arguments, "whyoom");
  if (address != NULL)
    g_ptr_array_add(arguments, address);
  for (guint i = 0; host == NULL && i < results->len; i++) {
    const WoAttachment *result = results->pdata[i];
    if (result->error == NULL)
      g_ptr_array_add(arguments, result->live_path);
  }
  if (arguments->len == 1)
    return status;
  if (g_getenv("DISPLAY") == NULL && g_getenv("WAYLAND_DISPLAY") == NULL) {
    wo_command_say(_("there is no display; “whyoom watch” follows a job in a terminal"));
    return status;
  }
  g_ptr_array_add(arguments, NULL);
  /* The viewer would inherit the signals that wo_interrupt_watch() has blocked. */
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, NULL);
  return wo_command_become_viewer((char **)arguments->pdata);
}

static int attach(const WoCommand *self, char **arguments)
{
  g_autofree char *folder = NULL;
  g_autofree char *max_size = NULL;
  gboolean has_no_window = FALSE;
  WoAttachOptions options = {.timeout_seconds = WO_ATTACH_DEFAULT_TIMEOUT_SECONDS};
  const GOptionEntry entries[] = {
      {"no-window", 0, 0, G_OPTION_ARG_NONE, &has_no_window, N_("Only print the recording's path")},
      {"output", 'o', 0, G_OPTION_ARG_FILENAME, &folder,
       N_("The folder for the recordings (default: the current one)"), "DIR"},
      {"max-size", 0, 0, G_OPTION_ARG_STRING, &max_size,
       N_("The most disk space for each recording (default: 1GiB)"), "SIZE"},
      {"cpu", 0, 0, G_OPTION_ARG_NONE, &options.cpu,
       N_("Record CPU tensors even if the job uses a GPU")},
      {"operators", 0, 0, G_OPTION_ARG_NONE, &options.operators,
       N_("Record each allocation's operator too, which slows the host")},
      {"no-source", 0, 0, G_OPTION_ARG_NONE, &options.without_source,
       N_("Keep source code out of the recording")},
      {"no-holders", 0, 0, G_OPTION_ARG_NONE, &options.without_holders,
       N_("Never search the job's objects for who holds the memory")},
      TIMEOUT_ENTRY(&options.timeout_seconds),
      G_OPTION_ENTRY_NULL,
  };
  g_auto(Processes) processes = {0};
  if (!parse_processes(self, arguments, entries, &options.timeout_seconds, &processes))
    return WO_EXIT_USAGE;
  gint64 bytes = WHYOOM_DEFAULT_MAX_SIZE;
  if (max_size != NULL && (!wo_size_parse(max_size, &bytes) || bytes < (gint64)WHYOOM_MIN_MAX_SIZE))
    return wo_command_usage_error(self, _("--max-size takes a size of at least 1MiB"));

  g_autofree char *absolute = g_canonicalize_filename(folder != NULL ? folder : ".", NULL);
  options.folder = processes.host != NULL ? folder : absolute;
  options.max_size = (guint64)bytes;
  g_autoptr(GPtrArray) results = processes.host != NULL
                                     ? ask_host(&processes, &options, 0)
                                     : wo_attach(processes.pids, &options, wo_interrupt_watch());
  int status = report(results, processes.host);
  wo_interrupt_resume();
  return has_no_window || results == NULL ? status : view(results, processes.host, status);
}

static int detach(const WoCommand *self, char **arguments)
{
  double timeout = WO_ATTACH_DEFAULT_TIMEOUT_SECONDS;
  const GOptionEntry entries[] = {TIMEOUT_ENTRY(&timeout), G_OPTION_ENTRY_NULL};
  g_auto(Processes) processes = {0};
  if (!parse_processes(self, arguments, entries, &timeout, &processes))
    return WO_EXIT_USAGE;
  g_autoptr(GPtrArray) results = processes.host != NULL
                                     ? ask_host(&processes, NULL, timeout)
                                     : wo_detach(processes.pids, timeout, wo_interrupt_watch());
  int status = report(results, processes.host);
  wo_interrupt_resume();
  return status;
}

const WoCommand wo_command_attach = {
    "attach",
    "[HOST:]PID…",
    N_("Follow a running job, and switch its recording on if need be"),
    attach,
};

const WoCommand wo_command_detach = {
    "detach",
    "[HOST:]PID…",
    N_("Stop a job's recording, and let the job run on"),
    detach,
};
