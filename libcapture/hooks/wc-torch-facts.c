#include "hooks/wc-torch-facts.h"

#include "hooks/wc-census.h"
#include "hooks/wc-python.h"
#include "hooks/wc-torch-autograd.h"
#include "hooks/wc-torch-ranges.h"
#include "hooks/wc-torch-shapes.h"
#include "wc-private-api.h"

/* Some of so many allocations depend on the inputs' shapes, though the first may be a cast weight.
 */
#define N_TELLING_SIZES 8
#define N_CALL_PLACES 29

/* The call of a model, which is the outermost module on a thread's stack. */
typedef struct {
  uint64_t identity; /* 0 outside one */
  uint64_t first_place;
  uint64_t last_place;
  bool has_grad;
  bool is_new;
  bool has_asked_for_inputs;
  unsigned n_allocations;
  bool was_evaluation; /* the latest, also once it is over */
  uint64_t node_stack; /* the key of the stack that made the latest node, in a call or not */
} ModelCall;

static _Thread_local ModelCall this_call;

/* Of the first allocations of a model's latest call. */
typedef struct {
  uint64_t sizes[N_TELLING_SIZES];
  uint64_t largest[N_TELLING_SIZES]; /* in any call */
} CallSizes;

static _Thread_local CallSizes call_sizes[N_CALL_PLACES];

/* Nothing tells when a call begins. In a loop that allocates nothing between its calls, it shows
 * when the place of the first allocation comes round again. */
static void follow_model_call(ModelCall *call, const WcPythonCalls *calls, const WcStack *stack)
{
  uint64_t place = stack->key ^ (uintptr_t)calls->modules->calls[0].object;
  bool comes_round = place == call->first_place && place != call->last_place;
  if (calls->model_frame == NULL)
    call->identity = 0;
  else if (calls->model_call != call->identity || comes_round)
    *call = (ModelCall){calls->model_call, place, .is_new = true};
  call->last_place = place;
}

/* Grad mode is also off in parts of a training step: under no_grad in a module, and in the
 * forward() of a torch.autograd.Function. */
static WcPhase find_phase(const WcPythonCalls *calls, const WcStack *stack, WcGradMode grad_mode)
{
  ModelCall *call = wc_thread_local(this_call);
  follow_model_call(call, calls, stack);
  bool builds_graph = grad_mode != WC_GRAD_OFF || calls->is_in_function;
  if (calls->model_frame != NULL) {
    call->has_grad |= builds_graph;
    call->was_evaluation = !call->has_grad;
    return call->has_grad ? WC_PHASE_FORWARD : WC_PHASE_EVALUATION;
  }
  if (!builds_graph)
    return call->was_evaluation ? WC_PHASE_EVALUATION : WC_PHASE_UNKNOWN;
  call->was_evaluation = false;
  /* An operator makes its node before it allocates. */
  bool has_node = stack->key == call->node_stack || calls->is_in_function;
  return has_node ? WC_PHASE_FORWARD : WC_PHASE_UNKNOWN;
}

/* Operators run without the GIL. What they allocate beside tensors is scratch space for cuBLAS,
 * cuDNN and the like, whereas Python makes a bare storage with the GIL held. */
static bool is_workspace(const WcEvent *event, const WcFacts *facts)
{
  return !facts->shape.is_known && wc_torch_shapes_are_on() && event->entry.device != WC_CPU &&
         !event->is_pinned && event->entry.type != WC_ANNOTATE && !wc_python_holds_gil();
}

void wc_torch_describe(WcEvent *event, WcFacts *facts)
{
  WcPythonCalls calls = {&facts->modules};
  event->stack = wc_python_stack_and_calls(&calls);
  event->facts = facts;
  wc_torch_take_shape(&facts->shape);
  facts->operator_name = wc_torch_get_operator();
  facts->metadata = facts->compile_context = NULL;
  wc_torch_read_autograd(facts);
  if (facts->phase != WC_PHASE_BACKWARD)
    facts->phase = find_phase(&calls, &event->stack, facts->grad_mode);
  else if (facts->node_name == NULL)
    facts->node_name = calls.node_name;
  facts->role = is_workspace(event, facts) ? WC_TENSOR_WORKSPACE : WC_TENSOR_UNKNOWN;
}

/* The census of inputs pauses where calls are very short. The last inputs that it read stand only
 * while the calls allocate as before, and a call that is larger than any other does not wait. */
static unsigned follow_inputs(ModelCall *call, const WcEvent *event)
{
  CallSizes *former = &call_sizes[call->identity % N_CALL_PLACES];
  unsigned index = call->n_allocations++;
  uint64_t size = event->entry.size;
  bool has_changed = size != former->sizes[index];
  bool is_largest = size > former->largest[index];
  former->sizes[index] = size;
  if (is_largest)
    former->largest[index] = size;
  if (call->has_asked_for_inputs || !(has_changed || index == 0))
    return 0;

  if (is_largest)
    wc_census_end_pause(WC_CENSUS_INPUTS);
  call->has_asked_for_inputs = wc_census_is_due(WC_CENSUS_INPUTS);
  if (has_changed && event->is_in_model && !call->has_asked_for_inputs)
    whyoom_private_set_inputs(NULL, 0);
  return call->has_asked_for_inputs ? WC_CENSUS_INPUTS : 0;
}

void wc_torch_add(const bool *is_on, WcEvent *event)
{
  ModelCall *call = wc_thread_local(this_call);
  event->begins_model_call = event->facts != NULL && call->is_new;
  wc_recorder_add_if(is_on, event);
  if (event->facts == NULL)
    return;
  unsigned wanted = 0;
  if (event->has_new_module)
    wanted |= WC_CENSUS_MODULES;
  if (event->has_new_lines)
    wanted |= WC_CENSUS_SOURCE;
  if (event->entry.type == WC_OOM)
    wanted |= WC_CENSUS_EVERYTHING;
  if (event->facts->phase == WC_PHASE_BACKWARD)
    wanted |= WC_CENSUS_GRADIENTS;
  if (call->identity != 0 && call->n_allocations < N_TELLING_SIZES &&
      event->facts->phase != WC_PHASE_BACKWARD)
    wanted |= follow_inputs(call, event);
  if (call->is_new && wc_census_is_due(WC_CENSUS_TENSORS))
    wanted |= WC_CENSUS_TENSORS;
  call->is_new = false;
  wc_census_request(wanted);
}

static void note_node(WcNodeId node)
{
  WcFacts facts;
  WcPythonCalls calls = {&facts.modules};
  WcStack stack = wc_python_stack_and_calls(&calls);
  /* All else that a torch.autograd.Function does happens without grad mode. */
  wc_torch_read_autograd(&facts);
  if (facts.phase != WC_PHASE_BACKWARD && facts.grad_mode == WC_GRAD_ON)
    find_phase(&calls, &stack, facts.grad_mode);
  this_call.node_stack = stack.key;

  WcFactWriter *writer = wc_recorder_enter_facts();
  if (writer == NULL)
    return;
  wc_fact_writer_add_node(writer, node, wc_symbols_add_stack(writer->symbols, &stack),
                          calls.modules);
  wc_recorder_leave_facts(NULL);
}

const char *whyoom_private_hook_nodes(void)
{
  return wc_torch_hook_nodes(note_node);
}
