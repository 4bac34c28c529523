/* The viewer is a program of its own, so that this one needs no GTK. */
#include "cli/wo-command.h"

#include <errno.h>
#include <glib/gi18n.h>
#include <signal.h>
#include <unistd.h>

#define VIEWER "whyoom-gtk"

/* Beside this program when installed, in a sibling folder when run from the build. */
static char *find_viewer(void)
{
  g_autofree char *executable = g_file_read_link("/proc/self/exe", NULL);
  g_autofree char *folder = g_path_get_dirname(executable != NULL ? executable : "/");
  const char *const candidates[] = {VIEWER, "../ui/" VIEWER};
  for (gsize i = 0; i < G_N_ELEMENTS(candidates); i++) {
    g_autofree char *path = g_build_filename(folder, candidates[i], NULL);
    if (g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
      return g_steal_pointer(&path);
  }
  return g_find_program_in_path(VIEWER);
}

static int fail(const char *cause)
{
  wo_command_say("%s: %s", VIEWER, cause);
  return WO_EXIT_FAILURE;
}

static int fail_missing(void)
{
  return fail(
      _("the viewer is not installed; “whyoom summary” and “whyoom export” work without it"));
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
