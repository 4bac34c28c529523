/* Gives a stream random access, for a recording that comes from a pipe or out of a wrapper. */
#pragma once

#include "read/wo-source.h"

/* Copies the rest of the source into a temporary file without a name. Returns its descriptor, or
 * -1.
 */
int wo_spool(WoSource *source, GError **error);
