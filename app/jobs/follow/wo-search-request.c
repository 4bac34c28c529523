#include "jobs/follow/wo-search-request.h"

#include "read/recording/wo-recording.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gi18n.h>
#include <unistd.h>

#define POLL_INTERVAL_US (G_USEC_PER_SEC / 50)

gboolean wo_search_request_send(const char *path, guint64 *ticket, GError **error)
{
  const off_t offset = offsetof(WcHeader, n_search_requests);
  int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
  gboolean is_sent = fd >= 0 && pread(fd, ticket, sizeof *ticket, offset) == sizeof *ticket;
  *ticket = is_sent ? *ticket + 1 : 0;
  is_sent = is_sent && pwrite(fd, ticket, sizeof *ticket, offset) == sizeof *ticket;
  int code = errno;
  if (fd >= 0)
    close(fd);
  if (!is_sent)
    g_set_error(error, G_IO_ERROR, g_io_error_from_errno(code), _("cannot ask the job: %s"),
                g_strerror(code));
  return is_sent;
}

/* The first read takes in every symbol, and so the job's properties. */
static gboolean check_can_search(WoRecording *recording, GError **error)
{
  WcEntries entries = {0};
  WoRecordingStep step = wo_recording_read(recording, &entries, error);
  wc_entries_clear(&entries);
  if (step == WO_RECORDING_FAILED)
    return FALSE;
  if (wo_recording_can_search(recording))
    return TRUE;
  g_set_error(error, G_IO_ERROR, G_IO_ERROR_NOT_SUPPORTED,
              _("the job does not search for holders: it has not imported PyTorch yet, or is "
                "recorded with --no-holders or by an older Whyoom"));
  return FALSE;
}

gboolean wo_search_request_run(const char *path, double timeout_seconds, GCancellable *cancellable,
                               GError **error)
{
  guint64 ticket = 0;
  g_autoptr(WoRecording) recording = wo_recording_open_path(path, error);
  if (recording == NULL || !check_can_search(recording, error) ||
      !wo_search_request_send(path, &ticket, error))
    return FALSE;

  gint64 deadline = g_get_monotonic_time() + (gint64)(timeout_seconds * G_USEC_PER_SEC);
  while (g_get_monotonic_time() < deadline) {
    g_usleep(POLL_INTERVAL_US);
    if (g_cancellable_set_error_if_cancelled(cancellable, error) ||
        !wo_recording_refresh(recording, error))
      return FALSE;
    /* A job that ends meanwhile searches at its end. */
    if (recording->header.n_search_answers >= ticket ||
        wo_recording_get_ending(recording) != WO_ENDING_RUNNING)
      return TRUE;
  }
  g_set_error(error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT,
              _("the job has not answered within %g seconds; it may be stopped, or inside a call "
                "that keeps Python waiting"),
              timeout_seconds);
  return FALSE;
}
