/* Asks a running job, through its recording, to search for who holds its memory. */
#pragma once

#include <gio/gio.h>

/* Returns at once. The answer is there when the header's count of answers reaches `ticket`. */
gboolean wo_search_request_send(const char *path, guint64 *ticket, GError **error);
/* Blocks until the recording has the answer. */
gboolean wo_search_request_run(const char *path, double timeout_seconds, GCancellable *cancellable,
                               GError **error);
