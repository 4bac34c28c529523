#include "read/wo-load.h"

#include "base/wo-error.h"
#include "read/wo-reader.h"

#include <errno.h>
#include <fcntl.h>
#include <gio/gunixinputstream.h>
#include <glib/gi18n.h>
#include <sys/stat.h>
#include <unistd.h>

static const WoLoadOptions default_options = {0};

typedef struct {
  GInputStream *stream;
  int fd; /* of a regular file, else -1 */
  struct stat status;
  guint64 size;
  const WoLoadOptions *options;
  WoBudget budget;
} File;

/* A second dump writes over the first in place. Reading on would join two snapshots into one, so
 * the file is taken to end where it changed. One that a rename replaces does not change. */
static gboolean has_changed(File *file)
{
  struct stat before = file->status;
  if (file->fd < 0 || fstat(file->fd, &file->status) != 0 || file->budget.n_stored == 0)
    return FALSE;
  return file->status.st_size != before.st_size ||
         file->status.st_mtim.tv_sec != before.st_mtim.tv_sec ||
         file->status.st_mtim.tv_nsec != before.st_mtim.tv_nsec;
}

static gssize read_file(gpointer reader, guint8 *buffer, gsize size, GError **error)
{
  File *file = reader;
  const WoLoadOptions *options = file->options;
  /* A regular file is spared the poll() that GIO makes for cancelling. GIO reports any error. */
  gssize count = file->fd >= 0 ? read(file->fd, buffer, size) : -1;
  if (count < 0)
    count = g_input_stream_read(file->stream, buffer, size, options->cancellable, error);
  if (count > 0 && has_changed(file))
    return 0;
  file->budget.n_stored += (guint64)MAX(count, 0);
  if (options->progress != NULL) {
    double fraction = file->size > 0 ? (double)file->budget.n_stored / (double)file->size : -1;
    options->progress(MIN(fraction, 1), options->progress_data);
  }
  return count;
}

/* The model knows no offsets; its faults belong to the whole file, and so to its end. */
static gboolean finish(WoSnapshot *snapshot, const WoSource *source, GError **error)
{
  g_autoptr(GError) cause = NULL;
  if (wo_snapshot_finish(snapshot, &cause))
    return TRUE;
  if (cause->code != WO_ERROR_NO_MEMORY)
    return wo_fail_at(error, cause->code, wo_source_offset(source), "%s", cause->message);
  g_propagate_error(error, g_steal_pointer(&cause));
  return FALSE;
}

static WoSnapshot *load(GInputStream *stream, int fd, guint64 size, const WoLoadOptions *options,
                        GError **error)
{
  File file = {stream, fd, .size = size, .options = options != NULL ? options : &default_options};
  file.budget.cancellable = file.options->cancellable;
  g_auto(WoSource) source = {0};
  wo_source_init(&source, read_file, &file, NULL, &file.budget);

  g_autoptr(WoSnapshot) snapshot = wo_read_any_form(&source, fd, file.options, error);
  return snapshot != NULL && finish(snapshot, &source, error) ? g_steal_pointer(&snapshot) : NULL;
}

WoSnapshot *wo_load_stream(GInputStream *stream, guint64 size, const WoLoadOptions *options,
                           GError **error)
{
  return load(stream, -1, size, options, error);
}

static WoSnapshot *fail_with_errno(int code, GError **error)
{
  g_set_error_literal(error, G_IO_ERROR, g_io_error_from_errno(code), g_strerror(code));
  return NULL;
}

/* By descriptor, so that the command line need not start GIO's file system modules. */
WoSnapshot *wo_load_path(const char *path, const WoLoadOptions *options, GError **error)
{
  gboolean is_stdin = g_str_equal(path, "-");
  int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
  if (fd < 0)
    return fail_with_errno(errno, error);

  g_autoptr(GInputStream) stream = g_unix_input_stream_new(fd, !is_stdin);
  struct stat status;
  if (fstat(fd, &status) != 0)
    return fail_with_errno(errno, error);
  if (S_ISDIR(status.st_mode))
    return fail_with_errno(EISDIR, error);
  gboolean is_whole_file = S_ISREG(status.st_mode) && lseek(fd, 0, SEEK_CUR) == 0;
  return load(stream, is_whole_file ? fd : -1, (guint64)status.st_size, options, error);
}

WoSnapshot *wo_load_file(GFile *file, const WoLoadOptions *options, GError **error)
{
  const char *path = g_file_peek_path(file);
  if (path != NULL)
    return wo_load_path(path, options, error);

  GCancellable *cancellable = options != NULL ? options->cancellable : NULL;
  g_autoptr(GFileInputStream) stream = g_file_read(file, cancellable, error);
  return stream != NULL ? wo_load_stream(G_INPUT_STREAM(stream), 0, options, error) : NULL;
}
