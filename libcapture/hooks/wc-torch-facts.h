/* What PyTorch is doing when it allocates. Each fact has a hook of its own, and is left out while
 * that is off. */
#pragma once

#include "writer/wc-recorder.h"
#include "writer/wc-thread.h"

/* A C++ function that returns an object takes the result's address as a hidden argument. Only on
 * x86-64 can C declare that, as an ordinary first one. */
#if defined(__x86_64__)
#define WC_CAN_CALL_CPP true
#else
#define WC_CAN_CALL_CPP false
#endif
#define WC_CANNOT_CALL_CPP "they can be read only on x86-64"

/* Fills in the event's stack and facts. They hold until the thread leaves the allocator. */
void wc_torch_describe(WcEvent *event, WcFacts *facts);
/* wc_recorder_add_if(), and then asks for the census that the event calls for. */
void wc_torch_add(const bool *is_on, WcEvent *event);
/* Autograd makes a node in this thread. */
void wc_torch_note_node(WcNodeId node);

/* wc-torch-shapes.c: the tensor that this thread is making. It is given out once. */
void wc_torch_take_shape(WcShape *shape);
bool wc_torch_shapes_are_on(void);
/* wc-torch-autograd.c: sets the grad mode, the node and its name, and the phase if one is running.
 */
void wc_torch_read_autograd(WcFacts *facts);
/* wc-torch-ranges.c: NULL outside one, or if they are not recorded. */
const char *wc_torch_get_operator(void);
