#include "jobs/attach/wo-attach-target.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gi18n.h>
#include <sys/file.h>
#include <unistd.h>

#define PAUSE_US 10000

gboolean wo_attach_fail(GError **error, GIOErrorEnum code, const char *format, ...)
{
  va_list arguments;
  va_start(arguments, format);
  g_propagate_error(error, g_error_new_valist(G_IO_ERROR, code, format, arguments));
  va_end(arguments);
  return FALSE;
}

/* The lock is on a folder of /proc that only the job's owner may open, and so leaves no file. Why
 * that cannot be opened is for wo_attach_preflight() to say. */
gboolean wo_target_lock(WoTarget *self, gint64 pid, GError **error)
{
  g_autofree char *path = g_strdup_printf("/proc/%d/fd", (int)pid);
  self->lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  while (self->lock >= 0 && flock(self->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (g_cancellable_set_error_if_cancelled(self->cancellable, error))
      return FALSE;
    if (g_get_monotonic_time() >= self->deadline)
      return wo_attach_fail(error, G_IO_ERROR_BUSY,
                            _("another Whyoom is still attaching to it or detaching from it; try "
                              "again when that has ended"));
    g_usleep(PAUSE_US);
  }
  return TRUE;
}

void wo_target_clear(WoTarget *self)
{
  g_clear_pointer(&self->process, wo_process_free);
  g_clear_pointer(&self->package, g_free);
  wo_process_maps_clear(&self->maps);
  if (self->lock >= 0)
    close(self->lock);
}

gboolean wo_target_pause(const WoTarget *self, GError **error)
{
  if (g_cancellable_set_error_if_cancelled(self->cancellable, error))
    return FALSE;
  if (!wo_process_is_alive(self->process))
    return wo_attach_fail(error, G_IO_ERROR_CLOSED, _("it has ended"));
  if (g_get_monotonic_time() >= self->deadline)
    return wo_attach_fail(error, G_IO_ERROR_TIMED_OUT,
                          _("there was no answer in %g s, and the job runs on. Its main thread "
                            "must run Python code to answer, which it cannot while it sleeps, "
                            "hangs or waits for another thread. Try again, or wait longer with "
                            "“whyoom attach --timeout”."),
                          self->timeout_seconds);
  g_usleep(PAUSE_US);
  return TRUE;
}
