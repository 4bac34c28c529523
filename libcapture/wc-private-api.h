/* What the `whyoom` Python package calls through ctypes. The two are released together, so unlike
 * whyoom.h this may change. A function that returns text returns NULL, or what is wrong. */
#pragma once

#include "hooks/wc-python.h"
#include "whyoom.h"

/* Returns an errno value. See WcOptions. */
WHYOOM_API int whyoom_private_start(const char *folder, uint64_t max_size, uint64_t n_steps,
                                    bool is_lazy, bool cpu_yields);
WHYOOM_API void whyoom_private_discard(void);
WHYOOM_API bool whyoom_private_is_on(void);
WHYOOM_API void whyoom_private_add_property(const char *text);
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
