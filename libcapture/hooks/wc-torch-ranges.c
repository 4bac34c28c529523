#include "hooks/wc-torch-ranges.h"

#include "hooks/wc-symbol-hooks.h"
#include "wc-private-api.h"
#include "writer/wc-recorder.h"
#include "writer/wc-thread.h"

#include <string.h>

#define ADD_SYMBOL "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE"
#define REMOVE_SYMBOL "_ZN2at14removeCallbackEm"
#define NAME_SYMBOL "_ZNK2at14RecordFunction4nameEv"

/* The Python package reports these itself, since it also counts steps by them. */
#define OPTIMIZER_PREFIX "Optimizer.step#"
#define MAX_OPERATOR_NAME 96

/* Of at::RecordScope. */
enum {
  SCOPE_OPERATORS = 0,
  SCOPE_RANGES = 7,
};

/* An at::RecordFunctionCallback. `begin` returns a std::unique_ptr. */
typedef struct {
  void **(*begin)(void **result, const void *call);
  void (*end)(const void *call, void *context);
  double probability;
  bool scopes[16]; /* and after them what the callback needs, which is nothing */
} Callback;

static struct {
  uint64_t (*add)(Callback callback);
  void (*remove)(uint64_t handle);
  const char *(*name_of)(const void *call);
  uint64_t ranges_handle;
  uint64_t operators_handle;
} profiler;

static _Thread_local struct {
  const void *operator_call; /* the outermost: the others are how it is implemented */
  char operator_name[MAX_OPERATOR_NAME];
  const char *awaited_range; /* by the self-check, until it has come */
  bool is_checking;
} this_thread;

static void mark(WcType type, const void *call)
{
  const char *name = profiler.name_of(call);
  if (!this_thread.is_checking) {
    if (strncmp(name, OPTIMIZER_PREFIX, strlen(OPTIMIZER_PREFIX)) != 0)
      wc_recorder_mark(type, name);
  } else if (this_thread.awaited_range != NULL && strcmp(name, this_thread.awaited_range) == 0) {
    this_thread.awaited_range = NULL;
  }
}

static void **begin_range(void **result, const void *call)
{
  mark(WC_RANGE_BEGIN, call);
  *result = NULL;
  return result;
}

static void end_range(const void *call, void *context)
{
  mark(WC_RANGE_END, call);
}

/* Compiled regions and autograd functions come this way too, but have no namespace. */
static void **begin_operator(void **result, const void *call)
{
  const char *name = this_thread.operator_call == NULL ? profiler.name_of(call) : "";
  const char *colons = strstr(name, "::");
  size_t length = strlen(name);
  if (colons != NULL && strchr(name, ' ') == NULL && length < MAX_OPERATOR_NAME) {
    this_thread.operator_call = call;
    memcpy(this_thread.operator_name, name, length + 1);
  }
  *result = NULL;
  return result;
}

static void end_operator(const void *call, void *context)
{
  if (this_thread.operator_call == call)
    this_thread.operator_call = NULL;
}

const char *wc_torch_get_operator(void)
{
  return this_thread.operator_call != NULL ? this_thread.operator_name : NULL;
}

static const char *add_callback(uint64_t *handle, Callback callback, int scope)
{
  if (!WC_CAN_CALL_CPP)
    return WC_CANNOT_CALL_CPP;
  const char *library = "libtorch_cpu.so";
  if (profiler.name_of == NULL) {
    profiler.add = (uint64_t(*)(Callback))wc_find_symbol(library, ADD_SYMBOL);
    profiler.remove = (void (*)(uint64_t))wc_find_symbol(library, REMOVE_SYMBOL);
    profiler.name_of = (const char *(*)(const void *))wc_find_symbol(library, NAME_SYMBOL);
  }
  if (profiler.add == NULL || profiler.remove == NULL || profiler.name_of == NULL)
    return "this version of PyTorch reports them in an unknown way";
  callback.probability = 1;
  callback.scopes[scope] = true;
  if (*handle == 0)
    *handle = profiler.add(callback);
  return NULL;
}

static void remove_callback(uint64_t *handle)
{
  if (*handle != 0)
    profiler.remove(*handle);
  *handle = 0;
}

const char *whyoom_private_hook_ranges(const char *awaited)
{
  const char *fault =
      add_callback(&profiler.ranges_handle, (Callback){begin_range, end_range}, SCOPE_RANGES);
  this_thread.awaited_range = awaited;
  this_thread.is_checking = fault == NULL;
  return fault;
}

const char *whyoom_private_check_ranges(void)
{
  this_thread.is_checking = false;
  if (this_thread.awaited_range == NULL)
    return NULL;
  remove_callback(&profiler.ranges_handle);
  return "this build of PyTorch reports them in an unknown way";
}

const char *whyoom_private_hook_operators(void)
{
  return add_callback(&profiler.operators_handle, (Callback){begin_operator, end_operator},
                      SCOPE_OPERATORS);
}

const char *whyoom_private_check_operators(const char *name)
{
  if (strcmp(this_thread.operator_name, name) == 0)
    return NULL;
  remove_callback(&profiler.operators_handle);
  return "this build of PyTorch reports them in an unknown way";
}

void whyoom_private_unhook_ranges(void)
{
  remove_callback(&profiler.ranges_handle);
  remove_callback(&profiler.operators_handle);
}
