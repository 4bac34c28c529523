/* A stand-in for the CUDA runtime, the driver, cuBLAS and NCCL, on which PyTorch's real CUDA
 * allocator runs without a GPU. It keeps the books of memory, contexts, streams and events, and
 * computes nothing. Preloaded, it takes the calls meant for libcudart, libcublas and libnccl; its
 * soname, libcuda.so.1, also makes it the driver. See docs/internals/development.md. */
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stddef.h>

#define MIB ((size_t)1 << 20)
#define MAX_DEVICES 16
/* Device memory is handed out in pages of this size. */
#define GRANULE (2 * MIB)

/* For tests: how many contexts cuDevicePrimaryCtxRetain had to create. */
int standin_contexts_created_by_retain(void);
/* For tests: whether the process has initialised the driver, by any call. */
int standin_is_initialised(void);
/* For tests: the most memory that has been in use on the device at once, in MiB. */
int standin_peak_mib(int device);
/* For tests: from now on cuThreadExchangeStreamCaptureMode does nothing, as if Whyoom's sampler did
 * not call it. The runtime's form, which PyTorch uses, still works. */
void standin_ignore_driver_capture_mode(void);
/* For tests: from now on each new region lies above (1) or below (-1) the one before, and no
 * address is used twice. 0 leaves addresses to the kernel again. */
void standin_set_address_order(int direction);
/* For tests: until the next call of the above, addresses are in no order, but follow from the seed.
 */
void standin_scatter_addresses(unsigned seed);

/* Defines NAME, with the prototype that the headers give it, as a function without parameters.
 * The calling conventions of x86-64 and aarch64 let a callee ignore its arguments. */
#define IGNORING_ARGUMENTS(name, function)                                                         \
  extern __typeof__(name) name __attribute__((alias(#function)))

#pragma GCC visibility push(hidden)

/* process.c */

typedef struct {
  int n_devices;
  size_t capacity;
  size_t context_size;
  size_t neighbour_size; /* that another process holds of each device */
  bool is_integrated;
  unsigned long event_lag;
} Settings;

const Settings *settings(void);
/* Guards the shared state that is not atomic. */
void lock(void);
void unlock(void);
/* Fails, as CUDA does, without a device or in the child of a process that had initialised. */
cudaError_t initialise(void);
cudaError_t check_initialised(void);
cudaError_t check_device(int device);

/* errors.c */

/* Keeps a failure for cudaGetLastError, and returns it. */
cudaError_t remember(cudaError_t error);
CUresult as_driver_result(cudaError_t error);

/* contexts.c */

/* The device of the thread's context, or -1. */
int context_device(void);
/* The device that runtime calls apply to. */
int current_device(void);
/* Gives the thread a context, as most runtime calls do. Remembers a failure. */
cudaError_t enter_context(void);
/* The same for a call that a stream capture may forbid. */
cudaError_t enter_unsafe_call(void);

/* memory.c */

size_t round_to_granules(size_t size);
/* By this process. */
size_t memory_in_use(int device);
bool take_memory(int device, size_t size);
void return_memory(int device, size_t size);
/* cudaMalloc and cudaFree, whether or not a stream is capturing. */
cudaError_t allocate_on_device(void **pointer, size_t size);
cudaError_t free_on_device(void *pointer);

/* regions.c */

typedef enum {
  REGION_DEVICE,
  REGION_PINNED,
  REGION_REGISTERED,
  REGION_RESERVED,
} RegionKind;

typedef struct {
  char *start;
  size_t size;
  RegionKind kind;
  int device;
} Region;

/* Addresses aligned to a granule, which fault when touched unless they are pinned host memory. */
void *map_region(RegionKind kind, int device, size_t size);
bool add_region(Region region);
bool remove_region(RegionKind kind, const void *start, Region *removed);
bool find_region(const void *address, Region *found);

/* contents.c */

/* Device memory reads as zeros where nothing is known of it. */
void read_contents(void *to, const void *address, size_t size);
/* From the host, and within the devices. One that is too large to keep makes all be forgotten. */
void write_contents(void *address, const void *from, size_t size);
void copy_contents(void *to, const void *from, size_t size);
void forget_contents(void);

/* kernels.c */

/* Work that may write anywhere in device memory. */
cudaError_t run_kernel(void);

/* streams.c */

typedef struct CUgraph_st Capture;

typedef struct CUstream_st {
  _Atomic int device;
  int priority;
  /* Work submitted up to this time is done. */
  _Atomic unsigned long finished;
  Capture *_Atomic capture;
} Stream;

/* Knows the handles that stand for the current device's default stream. */
Stream *resolve_stream(cudaStream_t handle);
/* Time is counted in pieces of work. */
cudaError_t submit_work(void);
void finish_device_work(int device);

/* graphs.c */

/* `capture` may be NULL. An invalidated one goes on until it is ended. */
bool is_ongoing(const Capture *capture);
Capture *active_capture(const Stream *stream);
/* Returns `error`. */
cudaError_t invalidate(Capture *capture, cudaError_t error);
/* For what CUDA calls potentially unsafe: fails, and invalidates each capture whose mode, with the
 * thread's, forbids the call. */
cudaError_t check_unsafe_call(void);
/* The same for waiting for the whole device, which no mode allows during a capture on it. */
cudaError_t check_device_wait(void);

#pragma GCC visibility pop
