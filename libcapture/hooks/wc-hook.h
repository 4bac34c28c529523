/* For hooks that are switched off before a recording stops, and on after the next has begun. */
#pragma once

#include "writer/wc-recorder.h"

/* Adds the event only while the hook's atomic flag is set. A thread may have seen it set during one
 * recording and get here during the next, whose starting state already includes the event. */
void wc_hook_add(const bool *is_on, WcEvent *event);
