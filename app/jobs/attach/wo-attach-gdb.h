/* Injects code into any Python, through gdb. */
#pragma once

#include "jobs/attach/wo-attach-target.h"

/* Has the main thread start the package's _injected.py when it next runs bytecode. */
gboolean wo_inject_with_gdb(const WoTarget *target, GError **error);
