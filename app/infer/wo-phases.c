#include "infer/wo-phases.h"

#include "infer/wo-frames.h"

#include <string.h>

typedef struct {
  const char *function;
  const char *folder; /* NULL: any */
  WoStackPhases phases;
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

static WoStackPhases phases_of_native_frame(const char *name)
{
  if (strstr(name, "autograd::Engine::") != NULL || strstr(name, "autograd::generated::") != NULL ||
      strstr(name, "autograd::AccumulateGrad") != NULL ||
      g_str_has_prefix(name, "autograd::engine::"))
    return WO_STACK_IN_BACKWARD;
  if (strstr(name, "getCurrentCUDABlasHandle") != NULL || strstr(name, "BlasLtWorkspace") != NULL)
    return WO_STACK_IN_WORKSPACE;
  return 0;
}

static WoStackPhases phases_of_frame(const WoSymbols *symbols, WoFrameId id)
{
  const WoFrame *frame = wo_symbols_frame(symbols, id);
  const char *name = wo_symbols_text(symbols, frame->name);
  const char *filename = wo_symbols_text(symbols, frame->filename);

  WoStackPhases phases = phases_of_native_frame(name);
  for (gsize i = 0; i < G_N_ELEMENTS(python_rules); i++) {
    const PythonRule *rule = &python_rules[i];
    if (g_str_equal(name, rule->function) &&
        (rule->folder == NULL || wo_frame_is_in_folder(filename, rule->folder)))
      phases |= rule->phases;
  }
  return phases;
}

guint8 *wo_stack_phases_find(const WoSymbols *symbols)
{
  guint32 n_frames = wo_interner_count(&symbols->frames);
  g_autofree guint8 *of_frame = g_new0(guint8, n_frames + 1);
  for (WoFrameId id = 0; id < n_frames; id++)
    of_frame[id] = phases_of_frame(symbols, id);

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

gboolean wo_range_is_optimizer_step(const WoDevice *device, const WoRange *range)
{
  return g_str_has_prefix(wo_symbols_text(device->symbols, range->name), "Optimizer.step#");
}

/* Backward and forward come first: a closure runs both inside the optimizer's step, and
 * checkpointing runs forward code inside the backward pass. */
static WoPhase phase_of_stack(const WoDevice *device, WoStackId stack, WoStackPhases phases)
{
  if ((phases & WO_STACK_IN_BACKWARD) || (stack == WO_STACK_EMPTY && device->has_stacks))
    return WO_PHASE_BACKWARD;
  if (phases & WO_STACK_IN_FORWARD)
    return WO_PHASE_FORWARD;
  if (phases & WO_STACK_IN_OPTIMIZER)
    return WO_PHASE_OPTIMIZER;
  return phases & WO_STACK_IN_MODULE_SETUP ? WO_PHASE_SETUP : WO_PHASE_OTHER;
}

static WoPhase phase_of_range(const WoDevice *device, const WoRange *range)
{
  if (wo_range_is_optimizer_step(device, range))
    return WO_PHASE_OPTIMIZER;
  const char *name = wo_symbols_text(device->symbols, range->name);
  gboolean says_forward = strcasestr(name, "forward") != NULL;
  gboolean says_backward = strcasestr(name, "backward") != NULL;
  if (says_forward == says_backward)
    return WO_PHASE_OTHER;
  return says_forward ? WO_PHASE_FORWARD : WO_PHASE_BACKWARD;
}

/* An event in the same microsecond as a range's edge may lie on either side of it. */
static gboolean is_surely_inside(const WoDevice *device, const WoRange *range,
                                 const WoExtent *extent)
{
  gint64 time_us = wo_device_time_at(device, extent->birth);
  return range->start_us < time_us && time_us < range->end_us;
}

static void apply_ranges(const WoDevice *device, const guint8 *stack_phases, guint8 *phases)
{
  const WoTimeline *timeline = &device->allocations;
  guint32 next = 0;
  for (gsize i = 0; i < device->ranges.len; i++) {
    const WoRange *range = &device->ranges.data[i];
    WoPhase phase = phase_of_range(device, range);
    if (phase == WO_PHASE_OTHER)
      continue;

    guint32 first = wo_timeline_count_born(timeline, range->start);
    guint32 end = wo_timeline_count_born(timeline, range->end);
    for (next = MAX(next, first); next < end; next++) {
      const WoExtent *extent = &timeline->extents.data[next];
      gboolean in_closure = (stack_phases[extent->stack] & WO_STACK_IN_CLOSURE) != 0;
      if (phases[next] == WO_PHASE_OTHER && !in_closure &&
          (!device->has_stacks || is_surely_inside(device, range, extent)))
        phases[next] = phase;
    }
  }
}

guint8 *wo_phases_assign(const WoDevice *device, const guint8 *stack_phases)
{
  const WoExtentVector *extents = &device->allocations.extents;
  guint8 *phases = g_new0(guint8, extents->len + 1);
  for (gsize i = 0; i < extents->len; i++) {
    const WoExtent *extent = &extents->data[i];
    /* Blocks from before the recording have an empty stack whichever thread made them. */
    if (extent->birth > 0 || extent->stack > WO_STACK_EMPTY)
      phases[i] = phase_of_stack(device, extent->stack, stack_phases[extent->stack]);
  }
  apply_ranges(device, stack_phases, phases);
  return phases;
}
