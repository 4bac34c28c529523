/* The calling thread's Python stack, read without the GIL, which a thread that holds PyTorch's
 * allocator lock must never wait for. That is sound because only a thread itself pushes and pops
 * its frames, a frame keeps its code alive, and no reference count is touched. */
#pragma once

#include "writer/wc-facts.h"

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

/* What a function is, if its frames are watched. Each has its object as its first local. */
typedef enum {
  WC_CALL_MODULE = 1, /* (module, args, kwargs) */
  WC_CALL_GATHER,     /* FSDP gathers this parameter */
  WC_CALL_FUNCTION_FORWARD,
  WC_CALL_FUNCTION_BACKWARD,
} WcCallKind;

#define WC_N_MODULE_CALL_LOCALS 3

/* The watched calls that a thread is inside of. Their frames keep the objects alive. */
typedef struct {
  WcModules *modules;
  const void *model_frame; /* of the outermost, or NULL */
  uint64_t model_call;     /* tells that module and the place of its call from others */
  const char *node_name;   /* of a torch.autograd.Function whose backward() runs */
  bool is_in_function;     /* the forward() of one runs */
} WcPythonCalls;

/* Whether the calling frame's first local is found to be this object, of a type of this name. */
bool wc_python_reads_locals(const void *object, const char *type_name);
/* For good, so the code object must stay alive. One thread at a time may call it. */
void wc_python_watch_code(const void *code, WcCallKind kind);
/* Like wc_python_stack(). Set `modules`, which it fills, and zero the rest. */
WcStack wc_python_stack_and_calls(WcPythonCalls *calls);
/* Of a frame that is watched. */
const void *wc_python_get_local(const void *frame, int index);
/* Of any frame object. Unless the frame is running, the result may be compared but not used. */
const void *wc_python_get_local_of_object(const void *frame, int index);
bool wc_python_holds_gil(void);
const void *wc_python_type_of(const void *object);
