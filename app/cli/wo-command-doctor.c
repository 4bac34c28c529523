/* The checks are in the Python package, so that they also run where only that is installed. */
#include "cli/wo-command.h"
#include "jobs/wo-package.h"

#include <errno.h>
#include <glib/gi18n.h>
#include <unistd.h>

/* As in the package's __main__.py. */
#define DEFAULT_TIMEOUT_S 180
#define MAX_TIMEOUT_S 86400

/* Someone who is used to `whyoom run` would otherwise start their job. */
static const char *find_script(char **python)
{
  while (*python != NULL && !g_str_has_suffix(*python, ".py"))
    python++;
  return *python;
}

static int become_python(char **python, gboolean as_json, int timeout)
{
  g_autoptr(GError) error = NULL;
  g_autofree char *package = wo_package_find(&error);
  if (package == NULL) {
    wo_command_say("%s", error->message);
    return WO_EXIT_FAILURE;
  }
  g_autofree char *launcher = g_build_filename(package, "_doctor", "launch.py", NULL);
  g_autofree char *timeout_option = g_strdup_printf("--timeout=%d", timeout);

  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  g_strv_builder_addv(builder,
                      *python != NULL ? (const char **)python : (const char *[]){"python3", NULL});
  g_strv_builder_add_many(builder, launcher, "doctor", "--whyoom-version=" WO_VERSION,
                          timeout_option, as_json ? "--json" : NULL, NULL);
  g_auto(GStrv) command = g_strv_builder_end(builder);
  execvp(command[0], command);
  const char *reason = g_strerror(errno);
  wo_command_say(_("cannot run %s: %s. Name your job's Python after “--”"), command[0], reason);
  return WO_EXIT_FAILURE;
}

static int run(const WoCommand *self, char **arguments)
{
  gboolean as_json = FALSE;
  int timeout = DEFAULT_TIMEOUT_S;
  const GOptionEntry entries[] = {
      {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, N_("Print JSON")},
      {"timeout", 0, 0, G_OPTION_ARG_INT, &timeout,
       N_("How long one check may take (default: 180)"), "SECONDS"},
      G_OPTION_ENTRY_NULL,
  };
  g_auto(GStrv) python = wo_command_parse(self, arguments, entries, WO_OPERANDS_OPTIONAL_COMMAND);
  if (python == NULL)
    return WO_EXIT_USAGE;
  if (timeout < 1 || timeout > MAX_TIMEOUT_S)
    return wo_command_usage_error(self, _("--timeout takes from 1 to %d seconds"), MAX_TIMEOUT_S);
  const char *script = find_script(python);
  if (script != NULL)
    return wo_command_usage_error(
        self, _("doctor runs a job of its own, so name only the Python, without %s"), script);
  return become_python(python, as_json, timeout);
}

const WoCommand wo_command_doctor = {
    "doctor",
    "[-- PYTHON…]",
    N_("Check that recording works on this machine"),
    run,
};
