/* The viewer is a program of its own, so that this one needs no GTK. */
#include "base/wo-installation.h"
#include "cli/wo-command.h"

#include <errno.h>
#include <glib/gi18n.h>
#include <signal.h>
#include <unistd.h>

#define VIEWER "whyoom-gtk"

static char *find_viewer(void)
{
  char *own = wo_installation_find(VIEWER, "../ui/" VIEWER);
  return own != NULL ? own : g_find_program_in_path(VIEWER);
}

static int fail(const char *cause)
{
  wo_command_say("%s: %s", VIEWER, cause);
  return WO_EXIT_FAILURE;
}

static int fail_missing(void)
{
  wo_command_say(_("this installation has no window. “whyoom explain FILE” says why memory ran "
                   "out, “whyoom export FILE -o report.html” writes a report for a browser, and "
                   "“whyoom --help” lists the rest."));
  return WO_EXIT_FAILURE;
}

int wo_command_become_viewer(char **arguments)
{
  g_autofree char *viewer = find_viewer();
  if (viewer == NULL)
    return fail_missing();
  arguments[0] = viewer;
  execv(viewer, arguments);
  return fail(g_strerror(errno));
}

/* So that the Ctrl-C that ends the job leaves the window open. */
static void leave_session(gpointer unused)
{
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  setsid();
}

int wo_command_open_viewer(const char *path)
{
  g_autofree char *viewer = find_viewer();
  if (viewer == NULL)
    return fail_missing();
  if (g_getenv("DISPLAY") == NULL && g_getenv("WAYLAND_DISPLAY") == NULL)
    return fail(_("there is no display; “whyoom watch” follows a job in a terminal"));

  /* It outlives this program, and must not keep open a pipe that someone reads to its end. */
  GSpawnFlags flags = G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL;
  g_autoptr(GError) error = NULL;
  char *arguments[] = {viewer, (char *)path, NULL};
  if (!g_spawn_async(NULL, arguments, NULL, flags, leave_session, NULL, NULL, &error))
    return fail(error->message);
  return WO_EXIT_OK;
}
