#include "export/wo-output.h"

#include "base/wo-error.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gi18n.h>
#include <glib/gstdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_LINK_DEPTH 40

struct WoOutput {
  WoOutputOptions options;
  int fd;
  char *path;      /* with its links followed */
  char *temporary; /* NULL when writing directly, before the first write and after the rename */
  gboolean replaces;
  mode_t mode; /* of the file that is replaced */
  double fraction;
};

static gboolean fail_with_errno(GError **error)
{
  int code = errno;
  g_set_error_literal(error, G_IO_ERROR, g_io_error_from_errno(code), g_strerror(code));
  return FALSE;
}

static gboolean is_input(const struct stat *target, const char *const *inputs)
{
  for (; inputs != NULL && *inputs != NULL; inputs++) {
    struct stat input;
    int result = g_str_equal(*inputs, "-") ? fstat(STDIN_FILENO, &input) : stat(*inputs, &input);
    if (result == 0 && input.st_dev == target->st_dev && input.st_ino == target->st_ino)
      return TRUE;
  }
  return FALSE;
}

/* Not realpath(), which fails on a link to a file that does not exist yet. */
static char *follow_links(const char *path)
{
  char *current = g_strdup(path);
  for (int depth = 0; depth < MAX_LINK_DEPTH; depth++) {
    g_autofree char *target = g_file_read_link(current, NULL);
    if (target == NULL)
      break;
    g_autofree char *folder = g_path_get_dirname(current);
    g_free(current);
    current = g_path_is_absolute(target) ? g_steal_pointer(&target)
                                         : g_build_filename(folder, target, NULL);
  }
  return current;
}

static gboolean open_temporary(WoOutput *self, GError **error)
{
  g_autofree char *folder = g_path_get_dirname(self->path);
  g_autofree char *temporary = g_build_filename(folder, ".whyoom-XXXXXX", NULL);
  self->fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, 0666);
  if (self->fd >= 0) {
    self->temporary = g_steal_pointer(&temporary);
    /* Some file systems have no permissions to keep. */
    if (self->replaces)
      (void)fchmod(self->fd, self->mode);
    return TRUE;
  }
  if (errno != ENOENT)
    return fail_with_errno(error);

  g_autofree char *name = g_filename_display_name(folder);
  g_set_error(error, G_IO_ERROR, G_IO_ERROR_NOT_FOUND, _("the folder %s does not exist"), name);
  return FALSE;
}

static void discard(WoOutput *self)
{
  if (self->fd >= 0)
    close(self->fd);
  self->fd = -1;
  if (self->temporary != NULL)
    g_unlink(self->temporary);
  g_clear_pointer(&self->temporary, g_free);
}

/* The temporary file stays only from the first write on, so that a process that is killed for its
 * memory while it draws leaves nothing behind. */
static gboolean try_temporary(WoOutput *self, GError **error)
{
  gboolean is_possible = open_temporary(self, error);
  discard(self);
  return is_possible;
}

static gboolean ensure_open(WoOutput *self, GError **error)
{
  return self->fd >= 0 || open_temporary(self, error);
}

static gboolean open_existing(WoOutput *self, const char *path, const struct stat *status,
                              GError **error)
{
  if (!S_ISREG(status->st_mode)) {
    self->fd = open(path, O_WRONLY | O_CLOEXEC);
    return self->fd >= 0 || fail_with_errno(error);
  }
  if (is_input(status, self->options.inputs)) {
    g_set_error(error, WO_ERROR, WO_ERROR_OUTPUT,
                _("this is the snapshot being read; choose another name"));
    return FALSE;
  }
  /* A rename would get past the file's own write protection. */
  if (access(path, W_OK) != 0)
    return fail_with_errno(error);
  self->replaces = TRUE;
  self->mode = status->st_mode & 0777;
  return try_temporary(self, error);
}

WoOutput *wo_output_open(const char *path, const WoOutputOptions *options, GError **error)
{
  g_autoptr(WoOutput) self = g_new(WoOutput, 1);
  *self = (WoOutput){*options, .fd = -1, .path = follow_links(path)};

  struct stat status;
  gboolean is_open;
  if (stat(path, &status) == 0)
    is_open = open_existing(self, path, &status, error);
  else
    is_open = errno == ENOENT ? try_temporary(self, error) : fail_with_errno(error);
  return is_open ? g_steal_pointer(&self) : NULL;
}

gboolean wo_output_check(const char *path, const WoOutputOptions *options, GError **error)
{
  /* Whoever reads a pipe would take its closing for the end of the output. */
  struct stat status;
  if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
    return TRUE;
  g_autoptr(WoOutput) output = wo_output_open(path, options, error);
  return output != NULL;
}

void wo_output_free(WoOutput *self)
{
  discard(self);
  g_free(self->path);
  g_free(self);
}

gboolean wo_output_write(WoOutput *self, const void *data, gsize size, GError **error)
{
  if (!ensure_open(self, error))
    return FALSE;
  for (gsize done = 0; done < size;) {
    if (g_cancellable_set_error_if_cancelled(self->options.cancellable, error))
      return FALSE;
    gssize written = write(self->fd, (const char *)data + done, size - done);
    if (written < 0 && errno != EINTR)
      return fail_with_errno(error);
    done += (gsize)MAX(written, 0);
  }
  return TRUE;
}

gboolean wo_output_advance(WoOutput *self, double fraction, GError **error)
{
  self->fraction = CLAMP(fraction, self->fraction, 1);
  if (self->options.progress != NULL)
    self->options.progress(self->fraction, self->options.progress_data);
  return !g_cancellable_set_error_if_cancelled(self->options.cancellable, error);
}

gboolean wo_output_commit(WoOutput *self, GError **error)
{
  if (!ensure_open(self, error))
    return FALSE;
  /* Otherwise a crash soon after the rename could lose both the old contents and the new. */
  if (self->replaces && fsync(self->fd) != 0 && errno != EINVAL)
    return fail_with_errno(error);

  /* A network file system may only now say that it is full. */
  int result = close(self->fd);
  self->fd = -1;
  if (result != 0)
    return fail_with_errno(error);

  if (!wo_output_advance(self, 1, error))
    return FALSE;
  if (self->temporary != NULL && g_rename(self->temporary, self->path) != 0)
    return fail_with_errno(error);
  g_clear_pointer(&self->temporary, g_free);
  return TRUE;
}
