#include "read/recording/wo-spool.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gi18n.h>
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#define PIECE_SIZE 4096

static gboolean fail_with_errno(GError **error)
{
  int code = errno;
  g_set_error(error, G_IO_ERROR, g_io_error_from_errno(code),
              _("cannot keep a temporary copy in %s: %s"), g_get_tmp_dir(), g_strerror(code));
  return FALSE;
}

static gboolean is_zeros(const guint8 *bytes, gsize size)
{
  return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

/* A recording reserves its space ahead. Those zeros become holes, and cost nothing of the budget.
 */
static gboolean copy(WoSource *source, int fd, GError **error)
{
  off_t offset = 0;
  guint64 n_written = 0;
  while (wo_source_fill(source, 1, error)) {
    gsize size = MIN(wo_source_available(source), PIECE_SIZE);
    if (size == 0)
      return ftruncate(fd, offset) == 0 || fail_with_errno(error);

    gssize count = (gssize)size;
    if (!is_zeros(source->at, size)) {
      count = pwrite(fd, source->at, size, offset);
      n_written += size;
    }
    if (count < 0)
      return fail_with_errno(error);
    if (!wo_budget_allows(source->budget, n_written, error))
      break;
    source->at += count;
    offset += count;
  }
  return FALSE;
}

int wo_spool(WoSource *source, GError **error)
{
  g_autofree char *path = g_build_filename(g_get_tmp_dir(), "whyoom-XXXXXX", NULL);
  int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
  if (fd < 0) {
    fail_with_errno(error);
    return -1;
  }
  g_unlink(path);
  if (copy(source, fd, error))
    return fd;
  close(fd);
  return -1;
}
