/* One process that is being attached to or detached from, and the time that is left for that. */
#pragma once

#include "jobs/wo-process.h"

#include <gio/gio.h>

typedef struct {
  WoProcess *process;
  WoProcessMaps maps;
  char *package;
  double timeout_seconds;
  gint64 deadline; /* in monotonic time */
  GCancellable *cancellable;
  int lock; /* a locked descriptor, or -1 */
} WoTarget;

/* Waits until no other command is dealing with the process. Others then wait until this is cleared.
 */
gboolean wo_target_lock(WoTarget *self, gint64 pid, GError **error);
void wo_target_clear(WoTarget *self);
/* Sleeps for a moment. Fails on cancellation, at the deadline, and if the process has ended. */
gboolean wo_target_pause(const WoTarget *self, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoTarget, wo_target_clear)

/* Returns FALSE. */
gboolean wo_attach_fail(GError **error, GIOErrorEnum code, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
