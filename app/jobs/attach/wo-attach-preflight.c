#include "jobs/attach/wo-attach-preflight.h"

#include "jobs/wo-jobs.h"
#include "jobs/wo-package.h"

#include <glib/gi18n.h>
#include <stdlib.h>
#include <sys/stat.h>

static int read_ptrace_scope(void)
{
  g_autofree char *text = NULL;
  if (!g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &text, NULL, NULL))
    return 0;
  return g_ascii_digit_value(text[0]);
}

gboolean wo_attach_fail_forbidden(GError **error)
{
  int scope = read_ptrace_scope();
  if (scope >= 3)
    return wo_attach_fail(error, G_IO_ERROR_PERMISSION_DENIED,
                          _("there is no permission to attach: kernel.yama.ptrace_scope is 3, "
                            "which holds until the next boot. Start the job with “whyoom run”."));
  if (scope > 0)
    return wo_attach_fail(error, G_IO_ERROR_PERMISSION_DENIED,
                          _("there is no permission to attach: kernel.yama.ptrace_scope is %d. Run "
                            "“sudo sysctl kernel.yama.ptrace_scope=0”, give a container "
                            "--cap-add=SYS_PTRACE, or start the job with “whyoom run”."),
                          scope);
  return wo_attach_fail(error, G_IO_ERROR_PERMISSION_DENIED,
                        _("there is no permission to attach. A container needs "
                          "--cap-add=SYS_PTRACE, and SELinux or AppArmor must allow ptrace. A job "
                          "that is started with “whyoom run” needs no permission."));
}

gboolean wo_attach_check_untraced(gint64 pid, GError **error)
{
  g_autofree char *tracer = wo_process_get_status(pid, "TracerPid");
  if (tracer != NULL && !g_str_equal(tracer, "0"))
    return wo_attach_fail(error, G_IO_ERROR_BUSY,
                          _("process %s is debugging or tracing it; end that first"), tracer);
  return TRUE;
}

static gboolean find_process(WoTarget *self, gint64 pid, GError **error)
{
  if (wo_jobs_is_sandboxed())
    return wo_attach_fail(error, G_IO_ERROR_NOT_SUPPORTED,
                          _("inside Flatpak, only jobs that are already recording can be followed. "
                            "Use a Whyoom that is installed outside it."));
  self->process = wo_process_new(pid);
  if (self->process == NULL || !wo_process_is_alive(self->process))
    return wo_attach_fail(error, G_IO_ERROR_NOT_FOUND,
                          _("there is no such process; “whyoom jobs” lists yours"));
  if (!self->process->is_ours)
    return wo_attach_fail(error, G_IO_ERROR_PERMISSION_DENIED,
                          _("it belongs to another user; run Whyoom as the user who started it"));
  g_autofree char *root = wo_process_read_link(pid, "root");
  if (root == NULL || !wo_process_read_maps(self->process, &self->maps))
    return wo_attach_fail_forbidden(error);
  return TRUE;
}

static gboolean check_program(const WoTarget *self, gboolean needs_torch, GError **error)
{
  if (!self->maps.is_python)
    return wo_attach_fail(error, G_IO_ERROR_INVALID_ARGUMENT,
                          _("it is %s, not Python; “whyoom jobs” lists your PyTorch processes"),
                          self->process->name);
  if (needs_torch && !self->maps.has_torch)
    return wo_attach_fail(
        error, G_IO_ERROR_INVALID_ARGUMENT,
        _("it has not loaded PyTorch. If it is still starting, try again; “whyoom "
          "jobs” lists the processes that have."));
  if (self->process->state == 't' && !wo_attach_check_untraced(self->process->pid, error))
    return FALSE;
  if (self->process->state == 'T' || self->process->state == 't')
    return wo_attach_fail(error, G_IO_ERROR_BUSY,
                          _("it is stopped, so it cannot answer. Let it continue, with “fg” or "
                            "“kill -CONT”, and try again."));
  return TRUE;
}

/* Or the nearest folder above it that exists. */
static gboolean is_same_for_process(const WoTarget *self, const char *path)
{
  g_autofree char *existing = realpath(path, NULL);
  if (existing == NULL) {
    g_autofree char *parent = g_path_get_dirname(path);
    return !g_str_equal(parent, path) && is_same_for_process(self, parent);
  }
  g_autofree char *theirs = g_strdup_printf("/proc/%d/root%s", (int)self->process->pid, existing);
  struct stat here;
  struct stat there;
  return stat(existing, &here) == 0 && stat(theirs, &there) == 0 && here.st_dev == there.st_dev &&
         here.st_ino == there.st_ino;
}

/* A mount namespace that only has a /tmp of its own, as under Slurm, is no obstacle. */
static gboolean check_namespaces(const WoTarget *self, const char *folder, GError **error)
{
  g_autofree char *our_pids = g_file_read_link("/proc/self/ns/pid", NULL);
  g_autofree char *their_pids = wo_process_read_link(self->process->pid, "ns/pid");
  g_autofree char *program = wo_process_read_link(self->process->pid, "exe");
  const char *const paths[] = {program, self->maps.libpython, self->package, folder};
  for (gsize i = 0; i < G_N_ELEMENTS(paths); i++) {
    if (paths[i] != NULL && !is_same_for_process(self, paths[i]))
      return wo_attach_fail(error, G_IO_ERROR_NOT_SUPPORTED,
                            _("it runs in a container or another mount namespace, and does not "
                              "share %s. Run Whyoom in there, as with “docker exec” or “nsenter”."),
                            paths[i]);
  }
  if (g_strcmp0(our_pids, their_pids) != 0)
    return wo_attach_fail(error, G_IO_ERROR_NOT_SUPPORTED,
                          _("it runs in a container with process ids of its own. Run Whyoom in "
                            "there, as with “docker exec” or “nsenter”."));
  return TRUE;
}

gboolean wo_attach_preflight(WoTarget *self, gint64 pid, const char *folder, GError **error)
{
  if (!find_process(self, pid, error) || !check_program(self, folder != NULL, error))
    return FALSE;
  self->package = wo_package_find(error);
  return self->package != NULL && check_namespaces(self, folder, error);
}
