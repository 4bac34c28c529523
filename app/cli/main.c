#include "cli/wo-command.h"
#include "export/print/wo-columns.h"
#include "jobs/remote/wo-address.h"

#include <glib/gi18n.h>
#include <locale.h>
#include <string.h>

static const WoCommand *const commands[] = {
    &wo_command_explain,
    &wo_command_holders,
    &wo_command_summary,
    &wo_command_top,
    &wo_command_blocks,
    &wo_command_diff,
    &wo_command_whatif,
    &wo_command_fit,
    &wo_command_export,
    &wo_command_run,
    &wo_command_jobs,
    &wo_command_attach,
    &wo_command_detach,
    &wo_command_watch,
    &wo_command_doctor,
    &wo_command_serve,
    NULL,
};

static const WoCommand *const aliases[] = {
    &wo_command_stats,   &wo_command_trace,      &wo_command_segments,     &wo_command_memory,
    &wo_command_compare, &wo_command_trace_plot, &wo_command_segment_plot, NULL,
};

static const WoCommand *find_command(const WoCommand *const *list, const char *name)
{
  while (*list != NULL && !g_str_equal((*list)->name, name))
    list++;
  return *list;
}

static void add_usage_rows(WoColumns *table, const WoCommand *const *list)
{
  for (; *list != NULL; list++) {
    g_autofree char *usage = g_strjoin(" ", "whyoom", (*list)->name, (*list)->operands, NULL);
    wo_columns_add_row(table, usage, _((*list)->summary), NULL);
  }
}

static int print_help(void)
{
  g_autoptr(GString) text = g_string_new(_("Find out why a PyTorch job ran out of GPU memory.\n"));
  g_autoptr(WoColumns) table = wo_columns_new("ll");
  wo_columns_add_row(table, "whyoom [FILE…]", _("Open snapshots in the viewer"), NULL);
  add_usage_rows(table, commands);
  wo_columns_add_row(table, "whyoom --version", _("Print the version"), NULL);
  g_string_append_c(text, '\n');
  wo_columns_append(table, text, "  ");

  g_autoptr(WoColumns) alias_table = wo_columns_new("ll");
  add_usage_rows(alias_table, aliases);
  g_string_append_printf(text, "\n%s\n\n", _("In place of python -m torch.cuda._memory_viz:"));
  wo_columns_append(alias_table, text, "  ");

  g_string_append_c(text, '\n');
  g_string_append(
      text, _("“whyoom COMMAND --help” lists a command's options. A FILE of “-” is "
              "standard input.\nHOST:PATH and HOST:PID reach another machine through ssh.\n"));
  return wo_command_print(text->str);
}

/* So that a mistyped command is a usage error rather than a window. */
static gboolean could_be_file(const char *argument)
{
  return strpbrk(argument, "./") != NULL || wo_is_address(argument) ||
         g_file_test(argument, G_FILE_TEST_EXISTS);
}

int main(int argc, char **argv)
{
  wo_text_init();
  /* GLib prints --help in the locale's character set, which in a batch job is often ASCII. */
  if (!g_get_charset(NULL))
    setlocale(LC_CTYPE, "C.UTF-8");

  if (argc < 2)
    return wo_command_become_viewer(argv);
  const WoCommand *command = find_command(commands, argv[1]);
  if (command == NULL)
    command = find_command(aliases, argv[1]);
  if (g_str_equal(argv[1], wo_command_cell.name))
    command = &wo_command_cell;
  if (command != NULL)
    return command->run(command, argv + 1);

  if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, argv[1]))
    return print_help();
  if (g_str_equal(argv[1], "--version"))
    return wo_command_print("whyoom " WO_VERSION "\n");
  if (g_str_equal(argv[1], "-"))
    return wo_command_become_viewer(argv);
  if (argv[1][0] == '-')
    return wo_command_usage_error(NULL, _("unknown option %s"), argv[1]);
  if (!could_be_file(argv[1]))
    return wo_command_usage_error(NULL, _("%s is neither a command nor a file"), argv[1]);
  return wo_command_become_viewer(argv);
}
