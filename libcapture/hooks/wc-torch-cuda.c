/* PyTorch's CUDA caching allocator. Its trace tracker reports every event, and its report to the
 * profiler, which follows an allocation or a free under the same lock, gives the block's true size.
 * A tracker cannot be detached, so the library is never unloaded. */
#include "hooks/wc-symbol-hooks.h"
#include "hooks/wc-torch-facts.h"
#include "wc-private-api.h"
#include "writer/wc-message.h"

#include <string.h>

#define ALLOCATOR_SYMBOL "_ZN3c104cuda20CUDACachingAllocator9allocatorE"
#define SIBLING_VTABLE "_ZTVN5torch4cuda22CUDAPluggableAllocator22CUDAPluggableAllocatorE"
#define ATTACH_METHOD "27attachAllocatorTraceTracker"
#define MAX_LABEL 256
#define REPORT_SYMBOL "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"

/* libstdc++'s std::string. */
typedef struct {
  const char *text;
  size_t size;
  char short_text[16];
} String;

enum {
  LABEL_COMPILE_CONTEXT,
  LABEL_METADATA,
  N_LABELS,
};

/* The head of a TraceEntry. No pointer in it is followed but the labels', once they have passed
 * their check. */
typedef struct {
  int32_t action;
  int8_t device;
  uint64_t address;
  void *context[2];
  uint64_t stream;
  uint64_t size;
  uint64_t pool[2]; /* before PyTorch 2.8: the time, and in some versions the end */
  uint64_t time;
  String labels[N_LABELS]; /* only in later versions */
} TraceEntry;

/* By TraceEntry::Action. */
static const uint8_t types[] = {
    WC_ALLOC,       WC_FREE_REQUESTED, WC_FREE_COMPLETED, WC_SEGMENT_ALLOC, WC_SEGMENT_FREE,
    WC_SEGMENT_MAP, WC_SEGMENT_UNMAP,  WC_SNAPSHOT,       WC_OOM,           WC_ANNOTATE,
};

/* The flags are atomic. */
static struct {
  bool is_attached;
  bool is_on;
  bool has_pools;
  bool reports_follow;
  unsigned n_devices;
  int n_expected_labels;
  int n_labels;
  void (*real_report)(void *address, int64_t change, size_t allocated, size_t reserved,
                      uint16_t device);
} cuda;

typedef struct {
  WcEvent event; /* the latest */
  WcFacts facts;
  char labels[N_LABELS][MAX_LABEL]; /* an allocation is added after its TraceEntry is gone */
  bool awaits_report;
  bool takes_baseline;
  bool saw_strange_marker;
  unsigned n_markers;
} Thread;

static _Thread_local Thread this_thread;

/* A short one points into itself. A long one has its capacity there instead. */
static bool is_string(const String *string)
{
  size_t capacity;
  memcpy(&capacity, string->short_text, sizeof capacity);
  if (string->size < sizeof string->short_text)
    return string->text == string->short_text;
  return string->text != NULL && string->size <= capacity && capacity < UINT32_MAX;
}

static int count_labels(const TraceEntry *entry)
{
  int count = 0;
  while (count < wc_observe(cuda.n_expected_labels) && is_string(&entry->labels[count]))
    count++;
  return count;
}

/* A snapshot sends one marker for each device, in order, but older versions call them all device 0.
 * Since a marker's fields are known, it also shows whether the layout is as expected. */
static void note_baseline_marker(Thread *thread, const TraceEntry *entry)
{
  bool is_in_order = entry->device == 0 || (unsigned)entry->device == thread->n_markers;
  thread->saw_strange_marker |= entry->address != 0 || entry->stream != 0 || !is_in_order;
  wc_publish(cuda.has_pools, entry->pool[0] == 0);
  wc_publish(cuda.n_labels, count_labels(entry));
  wc_recorder_drop_held((uint8_t)thread->n_markers++);
}

static uint8_t device_of(Thread *thread, const TraceEntry *entry, uint8_t type)
{
  unsigned n_devices = wc_observe(cuda.n_devices);
  if (type != WC_SNAPSHOT || entry->device != 0 || n_devices == 0)
    return (uint8_t)entry->device;
  return (uint8_t)(thread->n_markers++ % n_devices);
}

static const char *copy_label(Thread *thread, const TraceEntry *entry, int index)
{
  const String *label = &entry->labels[index];
  if (index >= wc_observe(cuda.n_labels) || label->size == 0 ||
      (index == LABEL_COMPILE_CONTEXT && label->size == 3 && memcmp(label->text, "N/A", 3) == 0))
    return NULL;
  size_t size = label->size < MAX_LABEL ? label->size : MAX_LABEL - 1;
  *(char *)mempcpy(thread->labels[index], label->text, size) = '\0';
  return thread->labels[index];
}

static void describe_event(Thread *thread, const TraceEntry *entry, uint8_t type)
{
  WcEvent *event = &thread->event;
  event->entry = (WcEntry){entry->address, entry->size, .type = type};
  event->entry.device = device_of(thread, entry, type);
  event->facts = NULL;
  event->completes_at_once = false;
  if (type == WC_ALLOC || type == WC_OOM || type == WC_ANNOTATE) {
    wc_torch_describe(event, &thread->facts);
    thread->facts.compile_context = copy_label(thread, entry, LABEL_COMPILE_CONTEXT);
    thread->facts.metadata = copy_label(thread, entry, LABEL_METADATA);
  } else {
    event->stack = wc_python_stack();
  }

  event->queue = (WcQueue){entry->stream};
  if (wc_observe(cuda.has_pools) && (entry->pool[0] != 0 || entry->pool[1] != 0))
    event->queue = (WcQueue){entry->stream, {entry->pool[0], entry->pool[1]}, true};
}

static void on_trace(void *function, const TraceEntry *entry)
{
  if (!wc_observe(cuda.is_on) || !wc_recorder_is_on() || (uint32_t)entry->action >= sizeof types)
    return;
  Thread *thread = wc_thread_local(this_thread);
  uint8_t type = types[entry->action];
  const WcEntry *waiting = &thread->event.entry;
  /* Most frees complete in the call that requests them. */
  if (thread->awaits_report && waiting->type == WC_FREE_REQUESTED && type == WC_FREE_COMPLETED &&
      waiting->address == entry->address) {
    thread->awaits_report = false;
    thread->event.completes_at_once = true;
    wc_recorder_add_if(&cuda.is_on, &thread->event);
    return;
  }
  if (thread->awaits_report) {
    wc_publish(cuda.reports_follow, false);
    thread->awaits_report = false;
    thread->event.stack.key = 0;
    thread->event.facts = NULL;
    wc_recorder_add_if(&cuda.is_on, &thread->event);
  }
  if (type == WC_SNAPSHOT && thread->takes_baseline) {
    note_baseline_marker(thread, entry);
    return;
  }

  describe_event(thread, entry, type);
  thread->awaits_report = type <= WC_FREE_REQUESTED && wc_observe(cuda.reports_follow);
  if (!thread->awaits_report)
    wc_torch_add(&cuda.is_on, &thread->event);
}

static void complete_allocation(WcEvent *event, const void *address, int64_t block_size)
{
  if (event->entry.address == (uintptr_t)address && event->entry.size <= (uint64_t)block_size) {
    event->entry.slack = wc_slack(event->entry.size, (uint64_t)block_size);
    wc_torch_add(&cuda.is_on, event);
    return;
  }
  wc_publish(cuda.is_on, false);
  wc_complain("this version of PyTorch describes its allocations in an unknown way, so CUDA memory "
              "is no longer recorded. The job runs on.");
}

static void on_report(void *address, int64_t change, size_t allocated, size_t reserved,
                      uint16_t device)
{
  Thread *thread = wc_thread_local(this_thread);
  bool is_allocation = thread->event.entry.type == WC_ALLOC;
  if (thread->awaits_report && is_allocation == (change > 0)) {
    thread->awaits_report = false;
    if (is_allocation)
      complete_allocation(&thread->event, address, change);
    else
      wc_recorder_add_if(&cuda.is_on, &thread->event);
  }
  cuda.real_report(address, change, allocated, reserved, device);
}

/* libstdc++'s std::function, here with nothing stored in it. A null `manage` would mean an empty
 * one. It is passed by address and PyTorch copies it, so ours can live on the stack. Nothing checks
 * this layout, and libc++ has another. */
typedef struct {
  void *storage[2];
  bool (*manage)(void *target[2], void *source[2], int operation);
  void (*invoke)(void *function, const TraceEntry *entry);
} Function;

static bool manage(void *target[2], void *source[2], int operation)
{
  enum {
    GET_TYPE,
    GET_FUNCTOR
  };
  if (operation == GET_TYPE)
    target[0] = NULL;
  else if (operation == GET_FUNCTOR)
    target[0] = source;
  return false;
}

typedef struct {
  void *const *methods;
} Object;

/* The word before the first virtual method points to the type information. */
static const char *class_name(const Object *object)
{
  const char *const *type_info = object->methods[-1];
  return type_info != NULL ? type_info[1] : "";
}

/* The native allocator's methods are hidden, and their slots move with each release. A sibling
 * class has the same method in the same slot, and exports it by name. */
static int find_attach_slot(void)
{
  void *const *vtable = wc_find_symbol("libtorch_cuda.so", SIBLING_VTABLE);
  if (vtable == NULL)
    vtable = wc_find_symbol("libtorch_python.so", SIBLING_VTABLE);
  return wc_find_method(vtable, ATTACH_METHOD);
}

static const char *attach(void)
{
  Object **variable = wc_find_symbol("libc10_cuda.so", ALLOCATOR_SYMBOL);
  if (variable == NULL || *variable == NULL)
    return "this build of PyTorch has no CUDA caching allocator that is known";
  Object *allocator = *variable;
  if (strstr(class_name(allocator), "NativeCachingAllocator") == NULL)
    return "PyTorch is not using its native caching allocator";
  int slot = find_attach_slot();
  if (slot < 0)
    return "this version of PyTorch has no trace tracker that is known";

  cuda.real_report = (__typeof__(cuda.real_report))wc_find_symbol("libc10.so", REPORT_SYMBOL);
  wc_publish(cuda.reports_follow,
             cuda.real_report != NULL &&
                 wc_redirect("libc10_cuda.so", REPORT_SYMBOL, (void *)on_report));

  Function tracker = {.manage = manage, .invoke = on_trace};
  ((void (*)(Object *, Function *))allocator->methods[slot])(allocator, &tracker);
  cuda.is_attached = true;
  return NULL;
}

const char *whyoom_private_begin_cuda(void)
{
  const char *fault = cuda.is_attached ? NULL : attach();
  if (fault != NULL)
    return fault;
  this_thread = (Thread){.takes_baseline = true};
  wc_recorder_hold();
  wc_publish(cuda.is_on, true);
  return NULL;
}

void whyoom_private_add_older(int type, int device, uint64_t address, uint64_t size,
                              uint64_t block_size, uint64_t stream, uint64_t pool_high,
                              uint64_t pool_low)
{
  WcEvent event = {
      .entry = {address, size, .type = (uint8_t)type, .device = (uint8_t)device, .is_older = true},
      .queue = {stream, {pool_high, pool_low}, pool_high != 0 || pool_low != 0},
  };
  if (type == WC_ALLOC)
    event.entry.slack = wc_slack(size, block_size);
  wc_recorder_add(&event);
}

const char *whyoom_private_end_cuda(void)
{
  Thread baseline = this_thread;
  this_thread = (Thread){0};
  wc_publish(cuda.n_devices, baseline.n_markers);
  wc_recorder_release();
  if (!wc_recorder_is_on() || (baseline.n_markers > 0 && !baseline.saw_strange_marker))
    return NULL;
  whyoom_private_stop_cuda();
  return "this version of PyTorch describes its events in an unknown way";
}

void whyoom_private_stop_cuda(void)
{
  wc_publish(cuda.is_on, false);
}

void whyoom_private_expect_cuda_labels(int count)
{
  wc_publish(cuda.n_expected_labels, count < N_LABELS ? count : N_LABELS);
}

const char *whyoom_private_check_cuda_labels(void)
{
  bool has_all = wc_observe(cuda.n_labels) == wc_observe(cuda.n_expected_labels);
  return has_all ? NULL : "this version of PyTorch keeps them in an unknown way";
}
