#include "hooks/wc-torch-autograd.h"

#include "hooks/wc-symbol-hooks.h"
#include "wc-private-api.h"
#include "writer/wc-recorder.h"
#include "writer/wc-thread.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define GRAD_MODE_SYMBOL "_ZN3c108GradMode10is_enabledEv"
#define CURRENT_NODE_SYMBOL "_ZN5torch8autograd16get_current_nodeEv"
#define NEXT_SEQUENCE_SYMBOL "_ZN2at15sequence_number17get_and_incrementEv"
#define THREAD_ID_SYMBOL "_ZN2at14RecordFunction15currentThreadIdEv"

/* In a torch::autograd::Node, counted in words. */
#define MAX_SEQUENCE_WORD 4
#define SEQUENCE_TO_THREAD 3
/* That of AccumulateGrad, which belongs to a parameter and not to a forward line. */
#define NO_SEQUENCE UINT64_MAX

#define MAX_NODE_NAME 96

/* A std::shared_ptr's control block, or an object that a c10::intrusive_ptr points to. */
typedef struct {
  const void *methods;
  int32_t n_references;
} Counted;

/* Which of the two it is depends on the release. An intrusive one leaves `control` alone. */
typedef struct {
  uint64_t *node;
  Counted *control;
} NodePointer;

static struct {
  bool (*is_grad_enabled)(void);
  void (*get_current_node)(NodePointer *result);
  uint64_t (*next_sequence)(void);
  uint64_t (*thread_id)(void);
  size_t sequence_word;
  bool knows_grad_mode; /* atomic */
  bool knows_nodes;     /* atomic */
  void (*on_node)(WcNodeId node);
} autograd;

static _Thread_local struct {
  WcNodeId last_made;
  WcNodeId last_run;
  const char *mangled;
  char name[MAX_NODE_NAME];
} this_thread;

/* The last of the counted names in "N5torch8autograd9generated11MmBackward0E". For an extension's
 * CppNode<Name>, that is Name. */
static void copy_last_name(const char *mangled, char name[MAX_NODE_NAME])
{
  name[0] = '\0';
  while (*mangled != '\0') {
    if (!isdigit((unsigned char)*mangled)) {
      mangled++;
      continue;
    }
    char *start;
    size_t count = strtoul(mangled, &start, 10);
    size_t length = strnlen(start, count);
    if (length > 1 && length < MAX_NODE_NAME)
      *(char *)mempcpy(name, start, length) = '\0';
    mangled = start + length;
  }
}

/* From its C++ type, since Node::name() takes the GIL for a node that is written in Python. All of
 * those are of one type, and get NULL. */
static const char *name_node(const uint64_t *node)
{
  const char *const *const *methods = *(const char *const *const *const *)node;
  const char *mangled = methods[-1][1];
  if (mangled != this_thread.mangled)
    copy_last_name(mangled, this_thread.name);
  this_thread.mangled = mangled;
  return strcmp(this_thread.name, "PyNode") != 0 ? this_thread.name : NULL;
}

static WcNodeId identify(const uint64_t *node)
{
  const uint64_t *sequence = node + autograd.sequence_word;
  return (WcNodeId){sequence[SEQUENCE_TO_THREAD], *sequence};
}

void wc_torch_read_autograd(WcFacts *facts)
{
  facts->node = (WcNodeId){0};
  facts->node_name = NULL;
  facts->phase = WC_PHASE_UNKNOWN;
  facts->grad_mode = WC_GRAD_UNKNOWN;
  if (wc_observe(autograd.knows_grad_mode))
    facts->grad_mode = autograd.is_grad_enabled() ? WC_GRAD_ON : WC_GRAD_OFF;
  NodePointer running = {0};
  if (wc_observe(autograd.knows_nodes))
    autograd.get_current_node(&running);
  if (running.node == NULL)
    return;

  /* AccumulateGrad runs right after the node that has made its gradient. */
  if (identify(running.node).sequence != NO_SEQUENCE)
    this_thread.last_run = identify(running.node);
  facts->phase = WC_PHASE_BACKWARD;
  facts->node = this_thread.last_run;
  facts->node_name = name_node(running.node);
  /* The engine holds other references, so this is never the last. */
  Counted *counted = running.control != NULL ? running.control : (Counted *)running.node;
  __atomic_fetch_sub(&counted->n_references, 1, __ATOMIC_ACQ_REL);
}

/* Every node draws a number, also that of a view, which allocates nothing. */
static uint64_t on_next_sequence(void)
{
  WcNodeId node = {autograd.thread_id(), autograd.next_sequence()};
  this_thread.last_made = node;
  if (wc_recorder_is_on() && wc_observe(autograd.knows_nodes))
    autograd.on_node(node);
  return node.sequence;
}

const char *whyoom_private_hook_grad_mode(bool is_enabled_now)
{
  autograd.is_grad_enabled = (bool (*)(void))wc_find_symbol("libc10.so", GRAD_MODE_SYMBOL);
  if (autograd.is_grad_enabled == NULL || autograd.is_grad_enabled() != is_enabled_now)
    return "this version of PyTorch keeps it in an unknown way";
  wc_publish(autograd.knows_grad_mode, true);
  return NULL;
}

const char *wc_torch_hook_nodes(void (*on_node)(WcNodeId node))
{
  autograd.on_node = on_node;
  if (!WC_CAN_CALL_CPP)
    return WC_CANNOT_CALL_CPP;
  const char *library = "libtorch_cpu.so";
  autograd.get_current_node = (void (*)(NodePointer *))wc_find_symbol(library, CURRENT_NODE_SYMBOL);
  autograd.next_sequence = (uint64_t(*)(void))wc_find_symbol(library, NEXT_SEQUENCE_SYMBOL);
  autograd.thread_id = (uint64_t(*)(void))wc_find_symbol(library, THREAD_ID_SYMBOL);
  if (autograd.get_current_node == NULL || autograd.next_sequence == NULL ||
      autograd.thread_id == NULL ||
      !wc_redirect(library, NEXT_SEQUENCE_SYMBOL, (void *)on_next_sequence))
    return "this version of PyTorch numbers them in an unknown way";
  wc_redirect("libtorch_cuda.so", NEXT_SEQUENCE_SYMBOL, (void *)on_next_sequence);
  wc_redirect("libtorch_python.so", NEXT_SEQUENCE_SYMBOL, (void *)on_next_sequence);
  return NULL;
}

/* A backward pass would be a better check, but would start autograd's threads before the job has
 * forked. */
const char *whyoom_private_check_nodes(const uint64_t *node, uint64_t sequence, const char *name)
{
  size_t word = 1;
  while (word <= MAX_SEQUENCE_WORD && node[word] != sequence)
    word++;
  bool is_found = word <= MAX_SEQUENCE_WORD && this_thread.last_made.thread != 0 &&
                  node[word + SEQUENCE_TO_THREAD] == this_thread.last_made.thread;
  const char *found_name = is_found ? name_node(node) : NULL;
  if (found_name == NULL || strcmp(found_name, name) != 0)
    return "this version of PyTorch lays them out in an unknown way";
  autograd.sequence_word = word;
  wc_publish(autograd.knows_nodes, true);
  return NULL;
}
