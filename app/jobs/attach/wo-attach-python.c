/* sys.remote_exec, which stops nothing. It works only between Pythons of one version, so the job's
 * own interpreter makes the call. */
#include "jobs/attach/wo-attach-python.h"

#include "jobs/attach/wo-attach-injector.h"
#include "jobs/attach/wo-attach-preflight.h"

#include <glib/gi18n.h>
#include <string.h>
#include <sys/wait.h>

#define EXIT_FORBIDDEN 77
#define EXIT_TOO_OLD 78

static const char program[] =
    "import sys\n"
    "if sys.version_info < (3, 9):\n"
    "    sys.exit(" G_STRINGIFY(EXIT_TOO_OLD) ")\n"
                                              "try:\n"
                                              "    sys.remote_exec(int(sys.argv[1]), sys.argv[2])\n"
                                              "except PermissionError:\n"
                                              "    sys.exit(" G_STRINGIFY(EXIT_FORBIDDEN) ")\n";

/* A Python from a cluster's module system finds its library only by the job's path. */
static char **make_environment(const WoProcess *process)
{
  g_autofree char *path = wo_process_get_variable(process, "LD_LIBRARY_PATH");
  return path != NULL ? g_environ_setenv(NULL, "LD_LIBRARY_PATH", path, TRUE) : g_new0(char *, 1);
}

static gboolean fail_unavailable(GError **error)
{
  return wo_attach_fail(error, G_IO_ERROR_NOT_SUPPORTED, "sys.remote_exec");
}

static gboolean check_outcome(const WoInjector *python, GError **error)
{
  g_autofree char *output = wo_injector_read(python);
  int status = WIFEXITED(python->status) ? WEXITSTATUS(python->status) : -1;
  if (status == 0)
    return TRUE;
  if (status == EXIT_FORBIDDEN)
    return wo_attach_fail_forbidden(error);
  if (status == EXIT_TOO_OLD)
    return wo_attach_fail(error, G_IO_ERROR_FAILED, _("recording needs Python 3.9 or later"));
  /* gdb would get round a choice that someone has made. */
  if (strstr(output, "not enabled in the remote process") != NULL)
    return wo_attach_fail(error, G_IO_ERROR_PERMISSION_DENIED,
                          _("its Python was started with remote debugging disabled. Start the job "
                            "without PYTHON_DISABLE_REMOTE_DEBUG, or with “whyoom run”."));
  return fail_unavailable(error);
}

gboolean wo_inject_with_python(const WoTarget *target, GError **error)
{
  const WoProcess *process = target->process;
  g_autofree char *interpreter = wo_process_read_link(process->pid, "exe");
  if (interpreter == NULL || !wo_process_is_named_python(process))
    return fail_unavailable(error);

  g_autofree char *pid = g_strdup_printf("%d", (int)process->pid);
  g_autofree char *script = g_build_filename(target->package, "_injected.py", NULL);
  const char *const arguments[] = {interpreter, "-I", "-S", "-c", program, pid, script, NULL};
  g_auto(GStrv) environment = make_environment(process);
  g_auto(WoInjector) python = WO_INJECTOR_INIT;
  if (!wo_injector_start(&python, arguments, environment, NULL))
    return fail_unavailable(error);
  while (!wo_injector_wait(&python, 0)) {
    if (!wo_target_pause(target, error))
      return FALSE;
  }
  return check_outcome(&python, error);
}
