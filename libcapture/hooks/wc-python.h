/* The calling thread's Python stack, read without the GIL, which a thread that holds PyTorch's
 * allocator lock must never wait for. That is sound because only a thread itself pushes and pops
 * its frames, a frame keeps its code alive, and no reference count is touched. */
#pragma once

#include "writer/wc-symbols.h"

/* What Python itself says of a frame. */
typedef struct {
  const void *code;
  const void *file;
  const void *function;
  const char *file_text;
  int line;
} WcKnownFrame;

/* Switches stacks on if the private layout of Python 3.`minor` yields exactly these frames for the
 * calling thread. Returns NULL, or what is wrong. */
const char *wc_python_enable(int minor, const WcKnownFrame *frames, size_t count);

/* No stack unless they are switched on; an empty one in a thread that runs no Python. */
WcStack wc_python_stack(void);
