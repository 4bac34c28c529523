/* A whole recording as a snapshot that has yet to be finished. */
#pragma once

#include "model/wo-snapshot.h"
#include "read/wo-load-options.h"

WoSnapshot *wo_recording_load(int fd, const WoLoadOptions *options, GError **error);
