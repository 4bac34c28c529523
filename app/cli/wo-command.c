#include "cli/wo-command.h"

#include "cli/wo-progress-line.h"
#include "cli/wo-remote-operand.h"
#include "explain/wo-moment-text.h"
#include "jobs/remote/wo-remote-copy.h"
#include "read/wo-load.h"

#include <errno.h>
#include <glib/gi18n.h>
#include <stdio.h>

/* Not g_printerr(): in the C locale of a batch job it would turn file names into question marks. */
static void print_error_line(const char *message)
{
  g_autofree char *printable = wo_text_printable(message);
  fprintf(stderr, "whyoom: %s\n", printable);
}

void wo_command_say(const char *format, ...)
{
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *message = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  print_error_line(message);
}

int wo_command_usage_error(const WoCommand *self, const char *format, ...)
{
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *cause = g_strdup_vprintf(format, arguments);
  va_end(arguments);

  g_autofree char *command = g_strjoin(" ", "whyoom", self != NULL ? self->name : NULL, NULL);
  g_autofree char *message = g_strdup_printf(_("%s; see “%s --help”"), cause, command);
  print_error_line(message);
  return WO_EXIT_USAGE;
}

int wo_command_fail(const char *path, const GError *error)
{
  g_autofree char *name =
      g_str_equal(path, "-") ? g_strdup(_("standard input")) : wo_remote_copy_name_file(path);
  g_autofree char *message = g_strdup_printf("%s: %s", name, error->message);
  print_error_line(message);
  return WO_EXIT_FAILURE;
}

/* The last so many arguments, which GLib leaves with or without the “--” before them. */
static GStrv take_command(char **arguments, guint count)
{
  char **command = arguments + g_strv_length(arguments) - count;
  if (g_strcmp0(*command, "--") == 0)
    command++;
  return *command != NULL ? g_strdupv(command) : NULL;
}

static gboolean check_operands(const WoCommand *self, char **operands, guint n_wanted)
{
  guint count = g_strv_length(operands);
  if (n_wanted == WO_OPERANDS_OPTIONAL_COMMAND || (n_wanted == WO_OPERANDS_OPTIONAL && count <= 1))
    return TRUE;
  if (n_wanted >= WO_OPERANDS_MANY ? count > 0 : count == n_wanted)
    return TRUE;
  if (n_wanted == 0)
    wo_command_usage_error(self, _("unexpected argument %s"), operands[0]);
  else if (count > 1)
    wo_command_usage_error(self, _("expected %s, but got %u arguments"), self->operands, count);
  else
    wo_command_usage_error(self, _("expected %s"), self->operands);
  return FALSE;
}

GStrv wo_command_parse(const WoCommand *self, char **arguments, const GOptionEntry *entries,
                       guint n_operands)
{
  g_auto(GStrv) operands = NULL;
  const GOptionEntry remaining[] = {
      {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &operands, NULL, self->operands},
      G_OPTION_ENTRY_NULL,
  };
  g_autofree char *program = g_strconcat("whyoom ", self->name, NULL);
  g_set_prgname(program);

  gboolean takes_command =
      n_operands == WO_OPERANDS_COMMAND || n_operands == WO_OPERANDS_OPTIONAL_COMMAND;
  g_autoptr(GOptionContext) context = g_option_context_new(takes_command ? self->operands : NULL);
  g_option_context_set_summary(context, _(self->summary));
  g_option_context_add_main_entries(context, entries, GETTEXT_PACKAGE);
  g_option_context_set_strict_posix(context, takes_command);
  if (!takes_command)
    g_option_context_add_main_entries(context, remaining, NULL);

  g_autoptr(GError) error = NULL;
  g_auto(GStrv) copy = g_strdupv(arguments);
  if (!g_option_context_parse_strv(context, &copy, &error)) {
    wo_command_usage_error(self, "%s", error->message);
    return NULL;
  }
  if (takes_command)
    operands = take_command(arguments, g_strv_length(copy) - 1);
  if (operands == NULL)
    operands = g_new0(char *, 1);
  return check_operands(self, operands, n_operands) ? g_steal_pointer(&operands) : NULL;
}

gboolean wo_command_check_moment(const WoCommand *self, const char *option, const char *value)
{
  WoMomentName name;
  if (value == NULL || wo_moment_name_parse(value, &name))
    return TRUE;
  wo_command_usage_error(self, _("%s takes peak, oom, end, step:N or an event number"), option);
  return FALSE;
}

gboolean wo_command_is_folder(const char *path)
{
  const char *local = wo_remote_operand_locate(path, NULL, NULL);
  return local != NULL && g_file_test(local, G_FILE_TEST_IS_DIR);
}

/* `whyoom run -o FOLDER` makes such a folder for a job with one process. */
static char *find_only_file(const char *folder)
{
  g_autoptr(GPtrArray) names = wo_folder_list(folder, NULL);
  return names != NULL && names->len == 1 ? g_build_filename(folder, names->pdata[0], NULL) : NULL;
}

WoSnapshot *wo_command_load(const char *path)
{
  g_autoptr(GError) error = NULL;
  const char *local = wo_remote_operand_locate(path, NULL, &error);
  g_autofree char *only = local != NULL ? find_only_file(local) : NULL;
  local = only != NULL ? only : local;
  WoProgressLine line = wo_progress_line_begin();
  WoLoadOptions options = {NULL, wo_progress_line_show, &line};
  WoSnapshot *snapshot = local != NULL ? wo_load_path(local, &options, &error) : NULL;
  wo_progress_line_erase(&line);
  if (snapshot == NULL)
    wo_command_fail(path, error);
  return snapshot;
}

WoRanks *wo_command_scan(const char *folder, const WoRankRecipe *recipe)
{
  g_autoptr(GError) error = NULL;
  const char *local = wo_remote_operand_locate(folder, NULL, &error);
  WoProgressLine line = wo_progress_line_begin();
  WoLoadOptions options = {NULL, wo_progress_line_show, &line};
  WoRanks *ranks = local != NULL ? wo_ranks_scan(local, recipe, &options, &error) : NULL;
  wo_progress_line_erase(&line);
  if (ranks == NULL)
    wo_command_fail(folder, error);
  return ranks;
}

gboolean wo_command_may_use_color(FILE *stream)
{
  const char *refusal = g_getenv("NO_COLOR");
  return (refusal == NULL || *refusal == '\0') && g_strcmp0(g_getenv("TERM"), "dumb") != 0 &&
         g_log_writer_supports_color(fileno(stream));
}

int wo_command_print(const char *text)
{
  if (fputs(text, stdout) != EOF && fflush(stdout) == 0)
    return WO_EXIT_OK;
  g_autoptr(GError) error = g_error_new_literal(G_FILE_ERROR, G_FILE_ERROR_IO, g_strerror(errno));
  return wo_command_fail(_("standard output"), error);
}
