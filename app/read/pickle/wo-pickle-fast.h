/* Shortcuts for what nearly all of a snapshot is: flat dicts, and lists of frames seen before. */
#pragma once

#include "read/pickle/wo-unpickler.h"

/* With the source just past EMPTY_DICT, reads as many whole events, blocks or
 * frames as follow each other there. Returns FALSE, having consumed nothing, if there is none. */
gboolean wo_unpickler_try_dicts(WoUnpickler *self);
/* The same for one list of known frames, with the source just past EMPTY_LIST. */
gboolean wo_unpickler_try_frame_list(WoUnpickler *self);
/* Call after SETITEMS on the general path. */
void wo_unpickler_try_early_seal(WoUnpickler *self);
