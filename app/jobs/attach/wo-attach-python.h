/* Injects code into Python 3.14 and later, through sys.remote_exec. */
#pragma once

#include "jobs/attach/wo-attach-target.h"

/* Has the main thread start the package's _injected.py when it next runs bytecode. Fails with
 * G_IO_ERROR_NOT_SUPPORTED where gdb is worth a try. */
gboolean wo_inject_with_python(const WoTarget *target, GError **error);
