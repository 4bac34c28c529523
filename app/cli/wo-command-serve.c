#include "cli/wo-command.h"
#include "jobs/remote/wo-server.h"

#include <gio/gunixinputstream.h>
#include <gio/gunixoutputstream.h>
#include <glib/gi18n.h>
#include <unistd.h>

static int run(const WoCommand *self, char **arguments)
{
  g_auto(GStrv) operands = wo_command_parse(self, arguments, &(GOptionEntry){0}, 0);
  if (operands == NULL)
    return WO_EXIT_USAGE;
  if (isatty(STDIN_FILENO))
    return wo_command_usage_error(
        self, _("ssh starts this command when you run “whyoom HOST:PATH” on another machine"));

  g_autoptr(GInputStream) input = g_unix_input_stream_new(STDIN_FILENO, FALSE);
  g_autoptr(GOutputStream) output = g_unix_output_stream_new(STDOUT_FILENO, FALSE);
  g_autoptr(WoServer) server = wo_server_new();
  g_autoptr(GError) error = NULL;
  return wo_server_run(server, input, output, &error) ? WO_EXIT_OK : wo_command_fail("-", error);
}

const WoCommand wo_command_serve = {
    "serve",
    NULL,
    N_("Answer a Whyoom on another machine; ssh starts this"),
    run,
};
