#include "infer/wo-stack-phase.h"

#include "infer/wo-frames.h"

#include <string.h>

typedef struct {
  const char *function;
  const char *folder; /* NULL: any */
  WoStackPhases traits;
} PythonRule;

static const PythonRule python_rules[] = {
    {"__init__", "/torch/nn/modules/", WO_STACK_IN_MODULE_SETUP},
    {"_apply", "/torch/nn/modules/", WO_STACK_IN_MODULE_SETUP},
    {"__deepcopy__", "/torch/nn/", WO_STACK_IN_MODULE_SETUP},
    {"from_pretrained", NULL, WO_STACK_IN_MODULE_SETUP},
    {"forward", NULL, WO_STACK_IN_FORWARD},
    {"_call_impl", "/torch/nn/", WO_STACK_IN_FORWARD},
    {"backward", NULL, WO_STACK_IN_BACKWARD},
    {"unpack_hook", "/torch/utils/checkpoint", WO_STACK_IN_BACKWARD},
    {"_make_grads", "/torch/autograd/", WO_STACK_IN_BACKWARD | WO_STACK_IN_BACKWARD_CALL},
    {"step", "/optim", WO_STACK_IN_OPTIMIZER},
    {"wrapper", "/torch/optim/optimizer", WO_STACK_IN_OPTIMIZER},
    {"closure", NULL, WO_STACK_IN_CLOSURE},
    {"_wrap_closure", NULL, WO_STACK_IN_CLOSURE},
    {"__init__", "/torch/optim/", WO_STACK_IN_OPTIMIZER_SETUP},
    {"_init_group", "/optim", WO_STACK_IN_OPTIMIZER | WO_STACK_IN_OPTIMIZER_SETUP},
};

static WoStackPhases native_traits(const char *name)
{
  if (strstr(name, "autograd::Engine::") != NULL || strstr(name, "autograd::generated::") != NULL ||
      strstr(name, "autograd::AccumulateGrad") != NULL ||
      g_str_has_prefix(name, "autograd::engine::"))
    return WO_STACK_IN_BACKWARD;
  if (strstr(name, "getCurrentCUDABlasHandle") != NULL || strstr(name, "BlasLtWorkspace") != NULL)
    return WO_STACK_IN_WORKSPACE;
  return 0;
}

static WoStackPhases frame_traits(const WoSymbols *symbols, WoFrameId id)
{
  const WoFrame *frame = wo_symbols_frame(symbols, id);
  const char *name = wo_symbols_text(symbols, frame->name);
  const char *filename = wo_symbols_text(symbols, frame->filename);

  WoStackPhases traits = native_traits(name);
  for (gsize i = 0; i < G_N_ELEMENTS(python_rules); i++) {
    const PythonRule *rule = &python_rules[i];
    if (g_str_equal(name, rule->function) &&
        (rule->folder == NULL || wo_frame_is_in_folder(filename, rule->folder)))
      traits |= rule->traits;
  }
  return traits;
}

guint8 *wo_stack_phases_find(const WoSymbols *symbols)
{
  guint32 n_frames = wo_interner_count(&symbols->frames);
  g_autofree guint8 *of_frame = g_new0(guint8, n_frames + 1);
  for (WoFrameId id = 0; id < n_frames; id++)
    of_frame[id] = frame_traits(symbols, id);

  guint32 n_stacks = wo_interner_count(&symbols->stacks);
  guint8 *of_stack = g_new0(guint8, n_stacks);
  for (WoStackId id = WO_STACK_EMPTY + 1; id < n_stacks; id++) {
    WoStack stack = wo_symbols_stack(symbols, id);
    for (guint32 i = 0; i < stack.depth; i++)
      of_stack[id] |= of_frame[stack.frames[i]];
    if (of_stack[id] & WO_STACK_IN_CLOSURE)
      of_stack[id] &= (guint8)~WO_STACK_IN_OPTIMIZER;
  }
  return of_stack;
}
