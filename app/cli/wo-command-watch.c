
#include "cli/wo-keyboard.h"
#include "cli/wo-remote-operand.h"
#include "cli/wo-site-options.h"
#include "export/print/wo-dashboard.h"
#include "jobs/remote/wo-remote-copy.h"
#include "jobs/wo-jobs.h"
#include "read/wo-folder.h"

#include <glib/gi18n.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define POLL_INTERVAL_US (G_USEC_PER_SEC / 4)
#define MIN_INTERVAL 0.1
#define MAX_INTERVAL 86400
#define USUAL_COLUMNS 80

#define CURSOR_HOME "\033[H"
#define CLEAR_SCREEN "\033[2J"
#define CLEAR_TO_LINE_END "\033[K"
#define CLEAR_BELOW "\033[J"

typedef struct {
  const WoSiteOptions *options;
  double interval;
  gboolean once;
  gboolean redraws; /* over the last screen, in place of appending */
  gboolean reads_keys;
  gboolean has_quit;
  WoFeed *feed;
  WoRemoteCopy *remote; /* or NULL */
  char *body;
  int graph_width;
  guint64 revision;
  char *printed;
} Watch;

static gboolean prints_to_terminal(void)
{
  return isatty(STDOUT_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

/* Zeros where it is not known. */
static struct winsize measure_terminal(void)
{
  struct winsize size = {0};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  return size;
}

static int choose_graph_width(void)
{
  int n_columns = measure_terminal().ws_col;
  return prints_to_terminal() ? (n_columns > 0 ? n_columns : USUAL_COLUMNS) - 1 : 0;
}

/* A line that wrapped, or one too many, would scroll the screen. */
static char *fit_to_terminal(const char *text, gboolean is_last)
{
  struct winsize size = measure_terminal();
  g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
  GString *screen = g_string_new(CURSOR_HOME);
  for (guint i = 0; lines[i] != NULL && lines[i + 1] != NULL; i++) {
    if (!is_last && size.ws_row > 0 && i + 1 >= size.ws_row)
      break;
    if (size.ws_col > 0 && g_utf8_strlen(lines[i], -1) >= size.ws_col)
      *g_utf8_offset_to_pointer(lines[i], size.ws_col - 1) = '\0';
    g_string_append_printf(screen, "%s" CLEAR_TO_LINE_END "\n", lines[i]);
  }
  g_string_append(screen, CLEAR_BELOW);
  return g_string_free(screen, FALSE);
}

static gboolean is_over(const Watch *self)
{
  return self->once || self->has_quit || wo_feed_get_status(self->feed).ending != WO_ENDING_RUNNING;
}

static GError *dup_trouble(const Watch *self)
{
  return self->remote != NULL ? wo_remote_copy_dup_trouble(self->remote) : NULL;
}

static const char *choose_hint(const Watch *self)
{
  g_autoptr(GError) trouble = dup_trouble(self);
  if (is_over(self))
    return NULL;
  if (trouble != NULL)
    return _("Reconnecting…");
  return self->reads_keys ? _("q quits") : NULL;
}

static int print_screen(Watch *self)
{
  g_autofree char *heading = wo_dashboard_heading(self->feed, choose_hint(self));
  g_autofree char *text = g_strconcat(heading, self->body, NULL);
  if (g_strcmp0(text, self->printed) == 0)
    return WO_EXIT_OK;

  const char *opening = self->redraws ? (self->printed == NULL ? CLEAR_SCREEN : "")
                                      : (self->printed == NULL ? "" : "\n");
  g_autofree char *screen = self->redraws ? fit_to_terminal(text, is_over(self)) : g_strdup(text);
  g_autofree char *output = g_strconcat(opening, screen, NULL);
  g_free(self->printed);
  self->printed = g_steal_pointer(&text);
  return wo_command_print(output);
}

static void pause_for(Watch *self, gint64 microseconds)
{
  if (self->reads_keys)
    self->has_quit = g_ascii_tolower(wo_keyboard_wait(microseconds)) == 'q';
  else
    g_usleep((gulong)microseconds);
}

/* Reads more often than it prints, so that a small recording's folds do not overtake it. */
static gboolean read_for(Watch *self, double seconds, GError **error)
{
  gint64 end = g_get_monotonic_time() + (gint64)(seconds * G_USEC_PER_SEC);
  while (wo_feed_poll(self->feed, NULL, error)) {
    if (wo_feed_get_status(self->feed).ending != WO_ENDING_RUNNING)
      return TRUE;
    gint64 left = end - g_get_monotonic_time();
    /* Also with no time left, since reading a fast job may take all of it. */
    pause_for(self, CLAMP(left, 0, POLL_INTERVAL_US));
    if (left <= 0 || self->has_quit)
      return TRUE;
  }
  return FALSE;
}

static gboolean update_body(Watch *self, GError **error)
{
  guint64 revision = wo_feed_get_status(self->feed).revision;
  int graph_width = choose_graph_width();
  if (self->body != NULL && revision == self->revision && graph_width == self->graph_width)
    return TRUE;
  g_autoptr(WoSnapshot) snapshot = wo_feed_take_snapshot(self->feed, error);
  if (snapshot == NULL)
    return FALSE;
  WoFrameRules rules = wo_site_options_rules(self->options);
  g_free(self->body);
  self->body = wo_dashboard_body(snapshot, self->options->device, &rules, graph_width);
  self->revision = revision;
  self->graph_width = graph_width;
  return TRUE;
}

static int follow(Watch *self, const char *path)
{
  g_autoptr(GError) error = NULL;
  /* The rate of events takes a second to measure. */
  double wait = self->once || !self->redraws ? 1 : 0;
  int status = WO_EXIT_OK;
  do {
    if (!read_for(self, wait, &error) || !update_body(self, &error))
      return wo_command_fail(path, error);
    status = print_screen(self);
    wait = self->interval;
  } while (status == WO_EXIT_OK && !is_over(self));

  g_autoptr(GError) trouble = dup_trouble(self);
  gboolean is_cut_off = trouble != NULL && wo_feed_get_status(self->feed).ending == WO_ENDING_COPY;
  return is_cut_off ? wo_command_fail(path, trouble) : status;
}

static int compare_names(gconstpointer a, gconstpointer b)
{
  return strcmp(*(char *const *)a, *(char *const *)b);
}

/* The ranks of a launcher arrive as a folder. */
static char *fetch_recording(const char *address)
{
  g_autoptr(GError) error = NULL;
  const char *local = wo_remote_operand_locate(address, NULL, &error);
  if (local == NULL) {
    wo_command_fail(address, error);
    return NULL;
  }
  g_autoptr(GPtrArray) names = wo_folder_list(local, NULL);
  if (names == NULL || names->len == 0)
    return g_strdup(local);
  g_ptr_array_sort(names, compare_names);
  return g_build_filename(local, names->pdata[0], NULL);
}

/* A launcher's pid stands for its first rank. Returns NULL after printing the error. */
static char *find_recording(const char *operand)
{
  gint64 pid = 0;
  if (wo_is_address(operand))
    return fetch_recording(operand);
  if (g_file_test(operand, G_FILE_TEST_IS_REGULAR) ||
      !g_ascii_string_to_signed(operand, 10, 1, G_MAXINT, &pid, NULL))
    return g_strdup(operand);
  g_autoptr(GPtrArray) family = wo_jobs_find_family(pid);
  char *path = family->len > 0 ? g_strdup(((WoJob *)family->pdata[0])->recording) : NULL;
  if (path == NULL)
    wo_command_say(_("no job of yours with pid %s is being recorded; “whyoom jobs” lists them, and "
                     "“whyoom attach --no-window PID” starts a recording"),
                   operand);
  return path;
}

static int watch_file(Watch *self, const char *path)
{
  g_autoptr(GError) error = NULL;
  g_autoptr(WoFeed) feed = wo_feed_open(path, &error);
  if (feed == NULL)
    return wo_command_fail(path, error);
  g_autoptr(WoRemoteCopy) remote = wo_remote_copy_find(path);
  self->feed = feed;
  self->remote = remote;
  self->redraws = !self->once && prints_to_terminal() && wo_feed_is_live(path);
  self->reads_keys = self->redraws && wo_keyboard_is_present();
  int status = follow(self, path);
  wo_keyboard_release();
  g_free(self->body);
  g_free(self->printed);
  return status;
}

static int run(const WoCommand *self, char **arguments)
{
  g_auto(WoSiteOptions) options = {0};
  Watch watch = {&options, .interval = 1};
  const GOptionEntry entries[] = {
      {"interval", 'n', 0, G_OPTION_ARG_DOUBLE, &watch.interval,
       N_("Seconds between two screens (default: 1)"), "SECONDS"},
      {"once", 0, 0, G_OPTION_ARG_NONE, &watch.once, N_("Print one screen and exit")},
      G_OPTION_ENTRY_NULL,
  };
  g_auto(GStrv) operands = wo_site_options_parse(&options, self, arguments, entries, 1);
  if (operands == NULL)
    return WO_EXIT_USAGE;
  if (!(watch.interval >= MIN_INTERVAL && watch.interval <= MAX_INTERVAL))
    return wo_command_usage_error(self, _("--interval takes from 0.1 to 86400 seconds"));

  g_autofree char *path = find_recording(operands[0]);
  return path != NULL ? watch_file(&watch, path) : WO_EXIT_FAILURE;
}

const WoCommand wo_command_watch = {
    "watch",
    "PID|FILE",
    N_("Follow a running job's memory in the terminal"),
    run,
};
