/* Grad mode, the node that a backward pass is running, and where each node was made. */
#pragma once

#include "writer/wc-facts.h"

/* `on_node` is called by each thread that makes one. Returns NULL, or what is wrong. */
const char *wc_torch_hook_nodes(void (*on_node)(WcNodeId node));
/* Sets the grad mode, the node and its name, and the phase if one is running. */
void wc_torch_read_autograd(WcFacts *facts);
