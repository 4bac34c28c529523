/* An operand of the form HOST:PATH. Its copy is kept up to date until the program exits. */
#pragma once

#include "read/wo-load-options.h"

/* The operand itself if it is local. Otherwise this waits for the copy, and returns its path. */
const char *wo_remote_operand_locate(const char *operand, GCancellable *cancellable,
                                     GError **error);
