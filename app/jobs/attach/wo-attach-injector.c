#include "jobs/attach/wo-attach-injector.h"

#include "jobs/attach/wo-attach-target.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOOK_INTERVAL_US 5000
#define MAX_READ_SIZE (1 << 20)

GString *wo_read_to_end(int fd, off_t offset)
{
  GString *text = g_string_new(NULL);
  char buffer[4096];
  while (text->len < MAX_READ_SIZE) {
    ssize_t size = pread(fd, buffer, sizeof buffer, offset + (off_t)text->len);
    if (size <= 0)
      break;
    g_string_append_len(text, buffer, size);
  }
  return text;
}

static void leave_session(gpointer unused)
{
  setsid();
}

/* Neither stream is a pipe, so that neither side gets SIGPIPE when the other ends. */
gboolean wo_injector_start(WoInjector *self, const char *const *arguments, char **environment,
                           GError **error)
{
  int ends[2] = {-1, -1};
  self->output = memfd_create("whyoom-injector", MFD_CLOEXEC);
  if (self->output < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return wo_attach_fail(error, G_IO_ERROR_FAILED, "%s", g_strerror(errno));
  self->input = ends[0];
  gboolean has_started = g_spawn_async_with_fds(
      "/", (char **)arguments, environment, G_SPAWN_DO_NOT_REAP_CHILD, leave_session, NULL,
      &self->pid, ends[1], self->output, self->output, error);
  close(ends[1]);
  return has_started;
}

void wo_injector_send(const WoInjector *self, const char *text)
{
  send(self->input, text, strlen(text), MSG_NOSIGNAL);
}

void wo_injector_end_input(const WoInjector *self)
{
  shutdown(self->input, SHUT_WR);
}

char *wo_injector_read(const WoInjector *self)
{
  return g_string_free(wo_read_to_end(self->output, 0), FALSE);
}

gboolean wo_injector_wait(WoInjector *self, int seconds)
{
  gint64 deadline = g_get_monotonic_time() + (gint64)seconds * G_USEC_PER_SEC;
  while (self->pid != 0 && waitpid(self->pid, &self->status, WNOHANG) == 0) {
    if (g_get_monotonic_time() >= deadline)
      return FALSE;
    g_usleep(LOOK_INTERVAL_US);
  }
  self->pid = 0;
  return TRUE;
}

void wo_injector_kill(WoInjector *self)
{
  if (self->pid == 0)
    return;
  kill(self->pid, SIGKILL);
  waitpid(self->pid, &self->status, 0);
  self->pid = 0;
}

void wo_injector_clear(WoInjector *self)
{
  wo_injector_kill(self);
  if (self->input >= 0)
    close(self->input);
  if (self->output >= 0)
    close(self->output);
}
