/* Each device's primary context, and each thread's stack of current contexts. A context takes
 * device memory from the moment it is first used until its last user releases it. */
#include "standin.h"

#include <stdatomic.h>

#define MAX_DEPTH 32

struct CUctx_st {
  int n_retains;
  atomic_bool held_by_runtime;
};

static struct CUctx_st contexts[MAX_DEVICES];
static atomic_int n_created_by_retain;

static _Thread_local CUcontext stack[MAX_DEPTH];
static _Thread_local int depth;

static bool is_active(const struct CUctx_st *context)
{
  return context->n_retains > 0 || context->held_by_runtime;
}

/* Call with the lock held, before adding a user. */
static bool activate(int device)
{
  return is_active(&contexts[device]) || take_memory(device, settings()->context_size);
}

static CUcontext current_context(void)
{
  return depth > 0 ? stack[depth - 1] : NULL;
}

int context_device(void)
{
  CUcontext context = current_context();
  if (context == NULL)
    return -1;
  lock();
  bool active = is_active(context);
  unlock();
  return active ? (int)(context - contexts) : -1;
}

int current_device(void)
{
  CUcontext context = current_context();
  return context != NULL ? (int)(context - contexts) : 0;
}

static cudaError_t hold_for_runtime(int device)
{
  if (contexts[device].held_by_runtime)
    return cudaSuccess;
  lock();
  bool active = activate(device);
  contexts[device].held_by_runtime = active;
  unlock();
  return active ? cudaSuccess : cudaErrorMemoryAllocation;
}

/* Since CUDA 12, choosing a device creates its context. */
cudaError_t cudaSetDevice(int device)
{
  cudaError_t error = initialise();
  if (error == cudaSuccess)
    error = check_device(device);
  if (error == cudaSuccess)
    error = hold_for_runtime(device);
  if (error == cudaSuccess)
    cuCtxSetCurrent(&contexts[device]);
  return remember(error);
}

cudaError_t enter_context(void)
{
  return cudaSetDevice(current_device());
}

cudaError_t enter_unsafe_call(void)
{
  cudaError_t error = enter_context();
  return error != cudaSuccess ? error : remember(check_unsafe_call());
}

cudaError_t cudaGetDevice(int *device)
{
  *device = current_device();
  return remember(initialise());
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned int *flags, int *active)
{
  cudaError_t error = check_device(device);
  if (error != cudaSuccess)
    return as_driver_result(error);
  *flags = 0;
  lock();
  *active = is_active(&contexts[device]);
  unlock();
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
  cudaError_t error = check_device(device);
  if (error != cudaSuccess)
    return as_driver_result(error);

  lock();
  bool existed = is_active(&contexts[device]);
  bool active = activate(device);
  contexts[device].n_retains += active;
  unlock();
  if (!active)
    return CUDA_ERROR_OUT_OF_MEMORY;
  n_created_by_retain += !existed;
  *context = &contexts[device];
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
  cudaError_t error = check_device(device);
  if (error != cudaSuccess)
    return as_driver_result(error);

  CUcontext context = &contexts[device];
  lock();
  bool retained = context->n_retains > 0;
  context->n_retains -= retained;
  if (retained && !is_active(context))
    return_memory(device, settings()->context_size);
  unlock();
  return retained ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

/* The name from before CUDA 11, which the driver still exports. */
#undef cuDevicePrimaryCtxRelease
CUresult cuDevicePrimaryCtxRelease(CUdevice device)
    __attribute__((alias("cuDevicePrimaryCtxRelease_v2")));

int standin_contexts_created_by_retain(void)
{
  return n_created_by_retain;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
  *context = current_context();
  return as_driver_result(check_initialised());
}

CUresult cuCtxGetDevice(CUdevice *device)
{
  *device = context_device();
  return *device >= 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
  if (check_initialised() != cudaSuccess)
    return CUDA_ERROR_NOT_INITIALIZED;
  if (context == NULL || depth == MAX_DEPTH)
    return CUDA_ERROR_INVALID_VALUE;
  stack[depth++] = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
  if (depth == 0)
    return CUDA_ERROR_INVALID_CONTEXT;
  depth--;
  if (context != NULL)
    *context = stack[depth];
  return CUDA_SUCCESS;
}

/* Replaces the top of the stack; NULL only pops it. */
CUresult cuCtxSetCurrent(CUcontext context)
{
  if (check_initialised() != cudaSuccess)
    return CUDA_ERROR_NOT_INITIALIZED;
  if (depth > 0)
    depth--;
  return context != NULL ? cuCtxPushCurrent(context) : CUDA_SUCCESS;
}
