/* What the `whyoom` Python package calls through ctypes. The two are released together, so unlike
 * whyoom.h this may change. A function that returns text returns NULL, or what is wrong. */
#pragma once

#include "holders/wc-objects.h"
#include "hooks/wc-python.h"
#include "whyoom.h"
#include "writer/wc-searches.h"

/* Returns an errno value. See WcOptions. */
WHYOOM_API int whyoom_private_start(const char *folder, uint64_t max_size, uint64_t n_steps,
                                    bool is_lazy, bool cpu_yields);
WHYOOM_API void whyoom_private_discard(void);
WHYOOM_API bool whyoom_private_is_on(void);
WHYOOM_API void whyoom_private_add_property(const char *text);
/* See WcCell. The time is on the monotonic clock. Returns false if there is no file yet. */
WHYOOM_API bool whyoom_private_add_cell(const char *file, uint32_t number, uint32_t n_lines_above,
                                        uint64_t time_us);
/* For these two, see wc-output-path.h. */
WHYOOM_API void whyoom_private_set_rank(int rank);
WHYOOM_API void whyoom_private_tell_runner(const char *first, const char *second);
WHYOOM_API const char *whyoom_private_enable_stacks(int minor, const WcKnownFrame *frames,
                                                    size_t count);

/* An OOM that only an exception tells of. `frames` is as in WcEnding; a size of 0 is unknown. */
WHYOOM_API void whyoom_private_add_oom(int device, uint64_t size, uint64_t device_free,
                                       const char *frames, size_t length);
/* See WcEnding. A later exception replaces an earlier. */
WHYOOM_API void whyoom_private_set_exception(int kind, int device, const char *text, size_t length);

/* Redirects PyTorch's CPU allocator. Nothing is recorded until whyoom_private_record_cpu(). */
WHYOOM_API const char *whyoom_private_hook_cpu(void);
/* Whether both an allocation and a free have come through the hooks. */
WHYOOM_API bool whyoom_private_cpu_hooks_work(void);
WHYOOM_API void whyoom_private_record_cpu(bool is_on);

/* CUDA must be initialised. After `begin`, the same thread has PyTorch take a snapshot, passes on
 * its segments and live blocks, and calls `end`. */
WHYOOM_API const char *whyoom_private_begin_cuda(void);
WHYOOM_API void whyoom_private_add_older(int type, int device, uint64_t address, uint64_t size,
                                         uint64_t block_size, uint64_t stream, uint64_t pool_high,
                                         uint64_t pool_low);
WHYOOM_API const char *whyoom_private_end_cuda(void);
WHYOOM_API void whyoom_private_stop_cuda(void);
/* Before `begin`: how many strings follow an event's time, of the compile context and the metadata.
 */
WHYOOM_API void whyoom_private_expect_cuda_labels(int count);
/* After `end`. */
WHYOOM_API const char *whyoom_private_check_cuda_labels(void);
WHYOOM_API const char *whyoom_private_record_pinned(bool is_on);

/* Facts. After each `hook`, the same thread has PyTorch do the thing once, and `check` switches the
 * fact on if the hook saw it rightly. */
WHYOOM_API const char *whyoom_private_hook_shapes(void);
WHYOOM_API const char *whyoom_private_check_shapes(const void *implementation, size_t n_dimensions,
                                                   const char *dtype);
WHYOOM_API const char *whyoom_private_hook_grad_mode(bool is_enabled_now);
WHYOOM_API const char *whyoom_private_hook_nodes(void);
WHYOOM_API const char *whyoom_private_check_nodes(const uint64_t *node, uint64_t sequence,
                                                  const char *name);
WHYOOM_API const char *whyoom_private_hook_ranges(const char *awaited);
WHYOOM_API const char *whyoom_private_check_ranges(void);
WHYOOM_API const char *whyoom_private_hook_operators(void);
WHYOOM_API const char *whyoom_private_check_operators(const char *name);
/* And the operators. */
WHYOOM_API void whyoom_private_unhook_ranges(void);
/* For these two, see wc-python.h. */
WHYOOM_API bool whyoom_private_reads_locals(const void *object, const char *type_name);
WHYOOM_API void whyoom_private_watch_code(const void *code, int kind);

/* The census; see wc-census.h. Pointers to void are Python's objects. `take` gets one part, returns
 * whether it found anything new, and must stay alive for good. */
WHYOOM_API const char *whyoom_private_start_census(void *take);
WHYOOM_API void whyoom_private_stop_census(void);
/* Takes the parts that cannot wait for zero_grad(). Returns -1 with an exception set. */
WHYOOM_API int whyoom_private_census_after_step(bool has_new_state);
/* Appends to the list `found` the instances of the list `types` among get_objects(). */
WHYOOM_API void whyoom_private_find_instances(void *get_objects, void *types, void *found);
/* Appends the outermost module that this thread is inside of, its args and its kwargs. */
WHYOOM_API void whyoom_private_list_model_call(void *found);

/* What a census finds; see wc-facts.h. A shape or a tensor's module may be NULL. */
WHYOOM_API void whyoom_private_name_module(const WcModule *module, const char *path,
                                           const WcShape *shape);
/* The callback of a weak reference. */
WHYOOM_API void whyoom_private_forget_module(const WcModule *module, void *weak_reference);
/* A device below 0 is the CPU. Returns whether the recording did not know it yet. */
WHYOOM_API bool whyoom_private_name_tensor(int device, uint64_t address, int role,
                                           const WcModule *module, const char *name,
                                           const WcShape *shape);

typedef struct {
  WcModule module;
  const char *name;
} WcParameter;

/* `places` has three numbers for each gradient: its parameter's index, its device and its address.
 */
WHYOOM_API void whyoom_private_name_gradients(const WcParameter *parameters, const int64_t *places,
                                              size_t count);
WHYOOM_API void whyoom_private_set_inputs(const WcNamedShape *inputs, size_t count);
/* See WcSymbols. Returns their size, and takes them only if they fit. */
WHYOOM_API size_t whyoom_private_take_new_lines(char *buffer, size_t size);
WHYOOM_API void whyoom_private_add_source(const char *file, uint32_t first_line, const char *text,
                                          size_t size);

/* The search for holders; see wc-holders.h. It needs stacks to be switched on. */
typedef struct {
  WcTorchLayout layout;
  /* These four are lists. A root is (object, its number of locals or -1, rank, is_in_step). */
  void *roots;
  void *ignored;
  void *kinds;
  void *wrappers;
  uint64_t bytes_in_use; /* on all the devices that are searched, or 0 if that is not known */
  uint64_t max_us;
  uint64_t max_bytes;
  bool reads_graphs;
  bool wants_cpu;
  bool wants_gpus;
} WcSearchRequest;

WHYOOM_API const char *whyoom_private_load_python_api(void);
/* Appends (holders, groups, is_partial, time) to `results`, unless memory runs out. A holder is
 * (hold, path, the path on to a tensor), each step being (object, kind, slot). A group is (device,
 * owners, bytes, used bytes, addresses). */
WHYOOM_API void whyoom_private_search_holders(const WcSearchRequest *request, void *results);
/* The index of the frame's first local that is the object, or -1. */
WHYOOM_API int whyoom_private_find_local(const void *frame, int n_locals, const void *object);
/* `search` gets a WcSearchReason, returns whether it could search, and must stay alive for good. */
WHYOOM_API void whyoom_private_start_searches(void *search);
WHYOOM_API void whyoom_private_stop_searches(void);
/* For these two, see wc-recorder.h. */
WHYOOM_API void whyoom_private_add_search(const WcSearchHead *head, const WcHolderText *holders);
WHYOOM_API void whyoom_private_list_requested(int64_t bytes[WC_N_DEVICES]);
