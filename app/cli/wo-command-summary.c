#include "cli/wo-command.h"
#include "export/print/wo-rank-list.h"
#include "export/print/wo-summary.h"

#include <glib/gi18n.h>

static int list_ranks(const char *folder, gboolean as_json)
{
  g_autoptr(WoRanks) ranks = wo_command_scan(folder, NULL);
  if (ranks == NULL)
    return WO_EXIT_FAILURE;
  g_autofree char *text = as_json ? wo_rank_list_to_json(ranks) : wo_rank_list_to_text(ranks);
  return wo_command_print(text);
}

static int run(const WoCommand *self, char **arguments)
{
  gboolean as_json = FALSE;
  const GOptionEntry entries[] = {
      {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, N_("Print JSON, with exact byte counts")},
      G_OPTION_ENTRY_NULL,
  };
  g_auto(GStrv) operands = wo_command_parse(self, arguments, entries, 1);
  if (operands == NULL)
    return WO_EXIT_USAGE;
  if (wo_command_is_folder(operands[0]))
    return list_ranks(operands[0], as_json);

  g_autoptr(WoSnapshot) snapshot = wo_command_load(operands[0]);
  if (snapshot == NULL)
    return WO_EXIT_FAILURE;
  g_autofree char *text = as_json ? wo_summary_to_json(snapshot) : wo_summary_to_text(snapshot);
  return wo_command_print(text);
}

const WoCommand wo_command_summary = {
    "summary",
    "FILE|FOLDER",
    N_("Print each device's peak and final memory, or a folder's ranks"),
    run,
};
