/* From bytes of any form to a snapshot: takes off the wrappers and chooses the parser. */
#pragma once

#include "model/wo-snapshot.h"
#include "read/wo-load-options.h"
#include "read/wo-source.h"

/* The snapshot is not yet finished. `fd` is the regular file that the source reads from its start,
 * for a form that needs random access, or else -1. */
WoSnapshot *wo_read_any_form(WoSource *source, int fd, const WoLoadOptions *options,
                             GError **error);
