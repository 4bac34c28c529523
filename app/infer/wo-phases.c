#include "infer/wo-phases.h"

#include "base/wo-text.h"
#include "infer/wo-frames.h"

#include <string.h>

/* Above WoStackPhases: what only the order of a stack's frames gives a meaning to. */
enum {
  FRAME_IS_STEP = 1 << 16, /* of one of PyTorch's optimizers */
  FRAME_IS_FUNCTION_APPLY = 1 << 17,
  FRAME_IS_PYTHON = 1 << 18,
  FRAME_IS_FOREIGN = 1 << 19, /* written by someone, and not PyTorch's */
};

typedef struct {
  const char *function; /* NULL: any */
  const char *file;     /* for wo_frame_is_from() */
  guint32 phases;
} PythonRule;

static const PythonRule python_rules[] = {
    {"__init__", "torch/nn/modules/", WO_STACK_IN_MODULE_SETUP},
    {"__init__", "transformers/models/", WO_STACK_IN_MODULE_SETUP},
    {"__init__", "diffusers/models/", WO_STACK_IN_MODULE_SETUP},
    {"__init__", "timm/models/", WO_STACK_IN_MODULE_SETUP},
    {"_apply", "torch/nn/modules/", WO_STACK_IN_MODULE_SETUP},
    {"__deepcopy__", "torch/nn/", WO_STACK_IN_MODULE_SETUP},
    {"fully_shard", "torch/distributed/", WO_STACK_IN_MODULE_SETUP},
    {"from_pretrained", "transformers/", WO_STACK_IN_MODULE_SETUP},
    {"from_pretrained", "diffusers/", WO_STACK_IN_MODULE_SETUP},
    {"from_pretrained", "peft/", WO_STACK_IN_MODULE_SETUP},
    /* This runs in threads, which have no from_pretrained() on their stacks. */
    {NULL, "transformers/core_model_loading.py", WO_STACK_IN_MODULE_SETUP},
    {"load", "torch/serialization.py", WO_STACK_IN_LOADING},
    {"load_state_dict", "torch/", WO_STACK_IN_LOADING},
    {"load_file", "safetensors/", WO_STACK_IN_LOADING},

    {"forward", "torch/nn/", WO_STACK_IN_FORWARD},
    {"_call_impl", "torch/nn/", WO_STACK_IN_FORWARD},
    {"compile_wrapper", "torch/_dynamo/", WO_STACK_IN_COMPILED},
    {"runtime_wrapper", "torch/_functorch/", WO_STACK_IN_COMPILED},

    {"backward", "torch/_", WO_STACK_IN_BACKWARD},
    {"backward", "torch/autograd/", WO_STACK_IN_BACKWARD},
    {"backward", "torch/utils/", WO_STACK_IN_BACKWARD},
    {"_engine_run_backward", "torch/autograd/", WO_STACK_IN_BACKWARD},
    {"unpack_hook", "torch/utils/checkpoint", WO_STACK_IN_BACKWARD},
    {"_make_grads", "torch/autograd/", WO_STACK_IN_BACKWARD | WO_STACK_IN_BACKWARD_CALL},
    {"apply", "torch/autograd/function.py", FRAME_IS_FUNCTION_APPLY},
    {"apply_boxed", "torch/autograd/function.py", WO_STACK_IN_BACKWARD},

    {"step", "torch/optim/", WO_STACK_IN_OPTIMIZER | FRAME_IS_STEP},
    {"wrapper", "torch/optim/optimizer", WO_STACK_IN_OPTIMIZER},
    {"_wrap_closure", "lightning/", WO_STACK_IN_CLOSURE},
    {"_wrap_closure", "pytorch_lightning/", WO_STACK_IN_CLOSURE},
    {"__init__", "torch/optim/", WO_STACK_IN_OPTIMIZER_SETUP},
    {"_init_group", "torch/optim/", WO_STACK_IN_OPTIMIZER | WO_STACK_IN_OPTIMIZER_SETUP},

    {"evaluation_loop", "transformers/trainer.py", WO_STACK_IN_EVALUATION},
    {NULL, "lightning/pytorch/loops/evaluation_loop.py", WO_STACK_IN_EVALUATION},
    {NULL, "lightning/pytorch/loops/prediction_loop.py", WO_STACK_IN_EVALUATION},
    {NULL, "pytorch_lightning/loops/evaluation_loop.py", WO_STACK_IN_EVALUATION},
    {NULL, "pytorch_lightning/loops/prediction_loop.py", WO_STACK_IN_EVALUATION},
    {"generate", "transformers/generation/", WO_STACK_IN_GENERATION},
    {"_prefill", "transformers/generation/", WO_STACK_IN_PREFILL},
    {NULL, "transformers/cache_utils.py", WO_STACK_IN_KV_CACHE},

    {NULL, "torch/distributed/distributed_c10d.py", WO_STACK_IN_COMMUNICATION},
    {NULL, "torch/distributed/_functional_collectives.py", WO_STACK_IN_COMMUNICATION},
    {NULL, "torch/distributed/algorithms/ddp_comm_hooks/", WO_STACK_IN_COMMUNICATION},
    {NULL, "torch/distributed/fsdp/_fully_shard/_fsdp_collectives.py", WO_STACK_IN_COMMUNICATION},
    {NULL, "torch/distributed/_composable/fsdp/_fsdp_collectives.py", WO_STACK_IN_COMMUNICATION},
    {"_reduce_grad", "torch/distributed/fsdp/", WO_STACK_IN_COMMUNICATION},
    {"__init__", "torch/nn/parallel/distributed.py",
     WO_STACK_IN_COMMUNICATION | WO_STACK_IN_LOADING},
    {"_pre_forward", "torch/nn/parallel/distributed.py", WO_STACK_IN_COMMUNICATION},
    {"init_all_gather_outputs", "torch/distributed/", WO_STACK_IN_GATHER},
    {"alloc_all_gather_outputs", "torch/distributed/", WO_STACK_IN_GATHER},
    {"_alloc_padded_unsharded_flat_param", "torch/distributed/", WO_STACK_IN_GATHER},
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

static gboolean applies(const PythonRule *rule, const char *name, const char *filename)
{
  /* The last is slow, and a file that matches has at least the rule's last part in its path. */
  return (rule->function != NULL ? g_str_equal(name, rule->function)
                                 : strstr(filename, wo_text_basename(rule->file)) != NULL) &&
         wo_frame_is_from(filename, rule->file);
}

static guint32 phases_of_frame(const WoSymbols *symbols, WoFrameId id, WoFrameKind kind)
{
  const WoFrame *frame = wo_symbols_frame(symbols, id);
  const char *name = wo_symbols_text(symbols, frame->name);
  const char *filename = wo_symbols_text(symbols, frame->filename);
  if (kind >= WO_FRAME_NATIVE)
    return phases_of_native_frame(name);

  guint32 phases = FRAME_IS_PYTHON;
  if (kind != WO_FRAME_GENERATED && !wo_frame_is_torch(filename))
    phases |= FRAME_IS_FOREIGN;
  for (gsize i = 0; i < G_N_ELEMENTS(python_rules); i++) {
    if (applies(&python_rules[i], name, filename))
      phases |= python_rules[i].phases;
  }
  return phases;
}

static WoStackPhases combine_frames(WoStack stack, const guint32 *of_frame)
{
  guint32 phases = 0;
  guint32 outermost = 0;
  for (guint32 i = 0; i < stack.depth; i++) {
    guint32 frame = of_frame[stack.frames[i]];
    if ((frame & FRAME_IS_STEP) && (phases & FRAME_IS_FOREIGN))
      phases |= WO_STACK_IN_CLOSURE;
    phases |= frame;
    outermost = frame & FRAME_IS_PYTHON ? frame : outermost;
  }
  /* Only autograd's own thread calls a Function from no Python code. */
  if (outermost & FRAME_IS_FUNCTION_APPLY)
    phases |= WO_STACK_IN_BACKWARD;
  if (phases & WO_STACK_IN_CLOSURE)
    phases &= ~(guint32)WO_STACK_IN_OPTIMIZER;
  return (guint16)phases;
}

guint16 *wo_stack_phases_find(const WoSymbols *symbols, const guint8 *frame_kinds)
{
  guint32 n_frames = wo_interner_count(&symbols->frames);
  g_autofree guint32 *of_frame = g_new0(guint32, n_frames + 1);
  for (WoFrameId id = 0; id < n_frames; id++)
    of_frame[id] = phases_of_frame(symbols, id, frame_kinds[id]);

  guint32 n_stacks = wo_interner_count(&symbols->stacks);
  guint16 *of_stack = g_new0(guint16, n_stacks);
  for (WoStackId id = WO_STACK_EMPTY + 1; id < n_stacks; id++)
    of_stack[id] = combine_frames(wo_symbols_stack(symbols, id), of_frame);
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
  return phases & WO_STACK_IN_MODULE_SETUP ? WO_PHASE_LOAD : WO_PHASE_OTHER;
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

static void apply_ranges(const WoDevice *device, const guint16 *stack_phases, guint8 *phases)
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
      WoExtent extent = wo_timeline_get(timeline, next);
      gboolean in_closure = (stack_phases[extent.stack] & WO_STACK_IN_CLOSURE) != 0;
      if (phases[next] == WO_PHASE_OTHER && !in_closure &&
          (!device->has_stacks || is_surely_inside(device, range, &extent)))
        phases[next] = phase;
    }
  }
}

guint8 *wo_phases_assign(const WoDevice *device, const guint16 *stack_phases)
{
  const WoTimeline *allocations = &device->allocations;
  g_autofree guint8 *of_pattern = g_new(guint8, allocations->patterns.list.len + 1);
  for (gsize i = 0; i < allocations->patterns.list.len; i++) {
    WoStackId stack = allocations->patterns.list.data[i].stack;
    of_pattern[i] = phase_of_stack(device, stack, stack_phases[stack]);
  }

  gsize count = allocations->extents.len;
  const WoExtentRow *rows = allocations->extents.data;
  guint8 *phases = wo_new_large(guint8, count + 1);
  for (gsize i = 0; i < count; i++) {
    wo_prefetch_ahead(&rows[i]);
    phases[i] = of_pattern[rows[i].pattern];
  }
  phases[count] = WO_PHASE_OTHER;
  /* Blocks from before the recording have an empty stack whichever thread made them. */
  for (guint32 i = 0; i < device->n_older; i++) {
    if (wo_timeline_get(allocations, i).stack <= WO_STACK_EMPTY)
      phases[i] = WO_PHASE_OTHER;
  }
  apply_ranges(device, stack_phases, phases);
  return phases;
}

static WoPhase stated_phase(const WoSymbols *symbols, WoContextId context)
{
  WoStringId name = wo_symbols_context(symbols, context)->phase;
  return name != 0 ? wo_phase_of_name(wo_symbols_text(symbols, name)) : WO_PHASE_UNKNOWN;
}

/* The recorder takes all that runs without grad mode after an evaluation for a part of it, and
 * moving a parameter for a forward pass, since that makes a node. The stack knows better. */
static WoPhase refine(WoPhase phase, WoStackPhases phases, WoPhase stated)
{
  if (phase == WO_PHASE_BACKWARD || stated == WO_PHASE_BACKWARD)
    return WO_PHASE_BACKWARD;
  if (phase == WO_PHASE_LOAD || (phases & WO_STACK_IN_LOADING))
    return WO_PHASE_LOAD;
  if (phases & WO_STACK_IN_GENERATION)
    return phases & WO_STACK_IN_PREFILL ? WO_PHASE_PREFILL : WO_PHASE_DECODE;
  if (phases & WO_STACK_IN_EVALUATION)
    return WO_PHASE_EVALUATION;
  gboolean is_update = phase == WO_PHASE_OPTIMIZER && stated != WO_PHASE_FORWARD;
  return stated != WO_PHASE_UNKNOWN && !is_update ? stated : phase;
}

/* Decoding begins once the model has returned for the first time. That also works for the releases
 * of transformers whose prefill is no function of its own. */
static void find_prefills(const WoDevice *device, const guint16 *stack_phases, guint8 *phases)
{
  const WoTimeline *extents = &device->allocations;
  gboolean has_run = FALSE;
  gboolean is_decoding = FALSE;
  guint32 whole = wo_timeline_count_born(&device->allocations, device->thinned_until);
  for (guint32 i = whole; i < extents->extents.len; i++) {
    WoStackPhases of_stack = stack_phases[wo_timeline_get(extents, i).stack];
    if (phases[i] != WO_PHASE_PREFILL && phases[i] != WO_PHASE_DECODE) {
      has_run = is_decoding = FALSE;
      continue;
    }
    /* What came before the first is not known. */
    gboolean is_in_model = (of_stack & WO_STACK_IN_FORWARD) != 0;
    is_decoding |= (has_run && !is_in_model) || (i == whole && i > 0);
    has_run |= is_in_model;
    if (!is_decoding)
      phases[i] = WO_PHASE_PREFILL;
  }
}

/* FSDP gathers without grad mode before a model runs, so only what follows shows why. */
static void fill_in_gathers(const WoDevice *device, const guint16 *stack_phases, guint8 *phases)
{
  const WoTimeline *extents = &device->allocations;
  for (gsize i = extents->extents.len; i-- > 1;) {
    gboolean communicates =
        stack_phases[wo_timeline_get(extents, i - 1).stack] & WO_STACK_IN_COMMUNICATION;
    if (communicates && phases[i - 1] == WO_PHASE_EVALUATION && phases[i] == WO_PHASE_FORWARD)
      phases[i - 1] = WO_PHASE_FORWARD;
  }
}

void wo_phases_refine(const WoDevice *device, const guint16 *stack_phases, guint8 *phases)
{
  guint32 n_contexts = wo_interner_count(&device->symbols->contexts);
  g_autofree guint8 *stated = g_new(guint8, n_contexts);
  for (WoContextId id = 0; id < n_contexts; id++)
    stated[id] = stated_phase(device->symbols, id);

  const WoPatterns *patterns = &device->allocations.patterns;
  g_autofree guint8(*refined)[WO_N_PHASES] = g_malloc_n(patterns->list.len + 1, sizeof *refined);
  WoStackPhases seen = 0;
  for (gsize i = 0; i < patterns->list.len; i++) {
    const WoPattern *pattern = &patterns->list.data[i];
    for (WoPhase before = 0; before < WO_N_PHASES; before++) {
      WoPhase phase = refine(before, stack_phases[pattern->stack], stated[pattern->context]);
      gboolean lacks_clue = phase == WO_PHASE_OTHER && pattern->stack <= WO_STACK_EMPTY;
      refined[i][before] = lacks_clue ? WO_PHASE_UNKNOWN : phase;
    }
    seen |= stack_phases[pattern->stack];
  }
  const WoExtentRow *rows = device->allocations.extents.data;
  for (gsize i = 0, count = device->allocations.extents.len; i < count; i++) {
    wo_prefetch_ahead(&rows[i]);
    phases[i] = refined[rows[i].pattern][phases[i]];
  }
  if (seen & WO_STACK_IN_COMMUNICATION)
    fill_in_gathers(device, stack_phases, phases);
  if (seen & WO_STACK_IN_GENERATION)
    find_prefills(device, stack_phases, phases);
}

WoPhase wo_phase_of_event(const WoDevice *device, const guint16 *stack_phases, const WoEvent *event)
{
  WoStackPhases phases = stack_phases[event->stack];
  WoPhase phase = refine(phase_of_stack(device, event->stack, phases), phases,
                         stated_phase(device->symbols, event->context));
  return phase == WO_PHASE_OTHER && event->stack <= WO_STACK_EMPTY ? WO_PHASE_UNKNOWN : phase;
}

gboolean wo_device_has_backward_pass(const WoDevice *device, const guint16 *stack_phases)
{
  for (gsize i = device->n_older; i < device->allocations.extents.len; i++) {
    WoExtent extent = wo_device_get_allocation(device, i);
    if (phase_of_stack(device, extent.stack, stack_phases[extent.stack]) == WO_PHASE_BACKWARD ||
        wo_symbols_context(device->symbols, extent.context)->autograd_node != 0)
      return TRUE;
  }
  return FALSE;
}
