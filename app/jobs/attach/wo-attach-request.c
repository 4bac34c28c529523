/* A request is a private file in the job's /tmp, where the package's _injected.py looks for it.
 * Both sides append `key=value` entries that end in a zero byte. The job removes the file before it
 * acts, and this side removes it to give up, so exactly one of the two happens. */
#include "jobs/attach/wo-attach-request.h"

#include "jobs/attach/wo-attach-gdb.h"
#include "jobs/attach/wo-attach-injector.h"
#include "jobs/attach/wo-attach-python.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gi18n.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* For a job that has begun to act. A baseline of many blocks, or a last copy, takes a while. */
#define FINISHING_SECONDS 120

typedef struct {
  int folder;
  char *path;
  int fd;
  off_t n_read;
  char *obstacle; /* what the job is waiting for, or NULL */
  char *verdict;  /* the key of its last entry, or NULL so far */
  char *detail;
  GPtrArray *notes;
} Request;

static void request_clear(Request *self)
{
  if (self->fd >= 0) {
    unlink(self->path);
    close(self->fd);
  }
  if (self->folder >= 0)
    close(self->folder);
  g_free(self->path);
  g_free(self->obstacle);
  g_free(self->verdict);
  g_free(self->detail);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

static GString *describe(const char *package, const WoAttachOptions *options)
{
  GString *text = g_string_new(NULL);
  g_string_append_printf(text, "package=%s%c", package, '\0');
  g_string_append_printf(text, "action=%s%c", options != NULL ? "attach" : "detach", '\0');
  if (options != NULL) {
    g_string_append_printf(text, "folder=%s%c", options->folder, '\0');
    g_string_append_printf(text, "max_size=%" G_GUINT64_FORMAT "%c", options->max_size, '\0');
    g_string_append_printf(text, "cpu=%d%c", options->cpu != FALSE, '\0');
    g_string_append_printf(text, "operators=%d%c", options->operators != FALSE, '\0');
    g_string_append_printf(text, "source=%d%c", !options->without_source, '\0');
    g_string_append_printf(text, "holders=%d%c", !options->without_holders, '\0');
  }
  return text;
}

/* By a descriptor of the folder, since the way through /proc closes when the job ends. The lock
 * tells the job that this program is still there. */
static gboolean post(Request *self, const WoTarget *target, const WoAttachOptions *options,
                     GError **error)
{
  int pid = (int)target->process->pid;
  g_autoptr(GString) text = describe(target->package, options);
  g_autofree char *folder = g_strdup_printf("/proc/%d/root/tmp", pid);
  self->folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
  self->path = g_strdup_printf("/proc/self/fd/%d/whyoom-attach-%d-XXXXXX", self->folder, pid);
  self->n_read = (off_t)text->len;
  if (self->folder >= 0)
    self->fd = g_mkstemp_full(self->path, O_RDWR | O_CLOEXEC, 0600);
  if (self->fd >= 0 && flock(self->fd, LOCK_EX) == 0 &&
      write(self->fd, text->str, text->len) == (ssize_t)text->len)
    return TRUE;
  return wo_attach_fail(error, G_IO_ERROR_FAILED, _("cannot leave a request in its /tmp: %s"),
                        g_strerror(errno));
}

static void take_entry(Request *self, const char *entry)
{
  gsize length = strcspn(entry, "=");
  g_autofree char *key = g_strndup(entry, length);
  char *value = g_strdup(entry[length] == '=' ? entry + length + 1 : "");
  if (g_str_equal(key, "note")) {
    g_ptr_array_add(self->notes, value);
  } else if (g_str_equal(key, "waiting")) {
    g_free(self->obstacle);
    self->obstacle = value;
  } else {
    self->verdict = g_steal_pointer(&key);
    self->detail = value;
  }
}

/* Returns whether the verdict is in. */
static gboolean read_replies(Request *self)
{
  g_autoptr(GString) text = wo_read_to_end(self->fd, self->n_read);
  gsize at = 0;
  for (; self->verdict == NULL && at + strlen(text->str + at) < text->len;
       at += strlen(text->str + at) + 1)
    take_entry(self, text->str + at);
  self->n_read += (off_t)at;
  return self->verdict != NULL;
}

static gboolean wait_for_verdict(Request *self, const WoTarget *target, GError **error)
{
  while (!read_replies(self)) {
    if (!wo_target_pause(target, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean inject(const WoTarget *target, GError **error)
{
  g_autoptr(GError) failure = NULL;
  if (wo_inject_with_python(target, &failure))
    return TRUE;
  if (g_error_matches(failure, G_IO_ERROR, G_IO_ERROR_NOT_SUPPORTED))
    return wo_inject_with_gdb(target, error);
  g_propagate_error(error, g_steal_pointer(&failure));
  return FALSE;
}

/* It is too late to give up, so the user must learn what became of it. */
static gboolean wait_past_deadline(Request *self, const WoTarget *target, GError **error)
{
  WoTarget extended = *target;
  extended.cancellable = NULL;
  extended.timeout_seconds = FINISHING_SECONDS;
  extended.deadline = g_get_monotonic_time() + (gint64)FINISHING_SECONDS * G_USEC_PER_SEC;
  return wait_for_verdict(self, &extended, error);
}

static gboolean get_verdict(Request *self, const WoTarget *target, GError **error)
{
  g_autoptr(GError) failure = NULL;
  if (inject(target, &failure) && wait_for_verdict(self, target, &failure))
    return TRUE;
  if (unlink(self->path) != 0)
    return wait_past_deadline(self, target, error);
  if (self->obstacle == NULL || !g_error_matches(failure, G_IO_ERROR, G_IO_ERROR_TIMED_OUT)) {
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
  }
  return wo_attach_fail(error, G_IO_ERROR_TIMED_OUT, "%s",
                        g_str_equal(self->obstacle, "cuda")
                            ? _("it is still initialising CUDA; try again in a moment")
                            : _("it is still importing PyTorch; try again in a moment"));
}

static gboolean explain_refusal(const Request *self, GError **error)
{
  if (g_strcmp0(self->verdict, "armed") == 0)
    return wo_attach_fail(error, G_IO_ERROR_PENDING,
                          _("it is set to record already, and begins with its first tensor or at "
                            "its --start-step; try again then"));
  if (g_strcmp0(self->verdict, "unsupported") == 0)
    return wo_attach_fail(error, G_IO_ERROR_NOT_SUPPORTED,
                          _("its allocator cannot be followed live. The job runs on."));
  if (g_strcmp0(self->verdict, "foreign") == 0)
    return wo_attach_fail(error, G_IO_ERROR_NOT_SUPPORTED,
                          _("it records through the C interface, so only its own call of "
                            "whyoom_stop() can end that"));
  return wo_attach_fail(error, G_IO_ERROR_FAILED, _("%s. The job runs on."), self->detail);
}

char *wo_request_make(const WoTarget *target, const WoAttachOptions *options, GPtrArray *notes,
                      GError **error)
{
  g_auto(Request) request = {.folder = -1, .fd = -1, .notes = notes};
  if (!post(&request, target, options, error) || !get_verdict(&request, target, error))
    return NULL;
  if (g_strcmp0(request.verdict, "done") == 0)
    return g_steal_pointer(&request.detail);
  explain_refusal(&request, error);
  return NULL;
}
