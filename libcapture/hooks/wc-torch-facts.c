#include "hooks/wc-torch-facts.h"

#include "hooks/wc-census.h"
#include "hooks/wc-python.h"

/* The call of a model, which is the outermost module on a thread's stack. */
typedef struct {
  uint64_t identity; /* 0 outside one */
  uint64_t first_place;
  uint64_t last_place;
  bool has_grad;
  bool is_new;
  bool was_evaluation; /* the latest, also once it is over */
} ModelCall;

static _Thread_local struct {
  ModelCall call;
  uint64_t node_stack; /* the key of the stack that made the latest node */
} this_thread;

/* Nothing tells when a call begins. In a loop that allocates nothing between its calls, it shows
 * when the place of the first allocation comes round again. */
static void follow_model_call(ModelCall *call, const WcPythonCalls *calls, const WcStack *stack)
{
  uint64_t place = stack->key ^ (uintptr_t)calls->modules.calls[0].object;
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
  ModelCall *call = &this_thread.call;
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
  bool has_node = stack->key == this_thread.node_stack || calls->is_in_function;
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
  WcPythonCalls calls;
  event->stack = wc_python_stack_and_calls(&calls);
  event->facts = facts;
  *facts =
      (WcFacts){wc_torch_take_shape(), calls.modules, .operator_name = wc_torch_get_operator()};
  wc_torch_read_autograd(facts);
  if (facts->phase != WC_PHASE_BACKWARD)
    facts->phase = find_phase(&calls, &event->stack, facts->grad_mode);
  else if (facts->node_name == NULL)
    facts->node_name = calls.node_name;
  if (is_workspace(event, facts))
    facts->role = WC_TENSOR_WORKSPACE;
}

void wc_torch_add(const bool *is_on, WcEvent *event)
{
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
  if (this_thread.call.is_new)
    wanted |= WC_CENSUS_INPUTS | WC_CENSUS_TENSORS;
  this_thread.call.is_new = false;
  wc_census_request(wanted);
}

void wc_torch_note_node(WcNodeId node)
{
  WcPythonCalls calls;
  WcStack stack = wc_python_stack_and_calls(&calls);
  this_thread.node_stack = stack.key;
  /* All else that a torch.autograd.Function does happens without grad mode. */
  WcFacts facts = {0};
  wc_torch_read_autograd(&facts);
  if (facts.phase != WC_PHASE_BACKWARD && facts.grad_mode == WC_GRAD_ON)
    find_phase(&calls, &stack, facts.grad_mode);

  WcFactWriter *writer = wc_recorder_enter_facts();
  if (writer == NULL)
    return;
  wc_fact_writer_add_node(writer, node, wc_symbols_add_stack(writer->symbols, &stack),
                          &calls.modules);
  wc_recorder_leave_facts(NULL);
}
