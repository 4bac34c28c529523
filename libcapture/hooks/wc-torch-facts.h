/* What PyTorch is doing when it allocates. Each fact has a hook of its own, and is left out while
 * that is off. */
#pragma once

#include "writer/wc-recorder.h"
#include "writer/wc-thread.h"

/* Fills in the event's stack and facts. They hold until the thread leaves the allocator. */
void wc_torch_describe(WcEvent *event, WcFacts *facts);
/* wc_recorder_add_if(), and then asks for the census that the event calls for. */
void wc_torch_add(const bool *is_on, WcEvent *event);
