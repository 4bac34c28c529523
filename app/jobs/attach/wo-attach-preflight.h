/* What can be known about a process before it is disturbed. */
#pragma once

#include "jobs/attach/wo-attach-target.h"

/* Fills in the process, its maps and the package. Fails with what to do, if the process cannot be
 * reached. `folder` is NULL for detaching. */
gboolean wo_attach_preflight(WoTarget *self, gint64 pid, const char *folder, GError **error);
/* Fails, naming the debugger, if the process has one. */
gboolean wo_attach_check_untraced(gint64 pid, GError **error);
/* Says how to get the permission to attach. Returns FALSE. */
gboolean wo_attach_fail_forbidden(GError **error);
