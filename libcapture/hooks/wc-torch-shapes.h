/* The shape and dtype of a tensor, from the three functions that allocate for one. */
#pragma once

#include "writer/wc-facts.h"

/* Of the tensor that this thread is making. It is given out once. */
void wc_torch_take_shape(WcShape *shape);
bool wc_torch_shapes_are_on(void);
