/* Copies, to and from the little that device memory holds. */
#include "standin.h"

#include <string.h>

static bool is_on_device(const void *pointer)
{
  struct cudaPointerAttributes attributes;
  cudaPointerGetAttributes(&attributes, pointer);
  return attributes.type == cudaMemoryTypeDevice;
}

static void copy(void *to, const void *from, size_t size)
{
  bool to_device = is_on_device(to);
  bool from_device = is_on_device(from);
  if (to_device && from_device)
    copy_contents(to, from, size);
  else if (to_device)
    write_contents(to, from, size);
  else if (from_device)
    read_contents(to, from, size);
  else
    memmove(to, from, size);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
  if (size > 0)
    copy(to, from, size);
  return submit_work();
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind)
{
  cudaError_t error = cudaMemcpyAsync(to, from, size, kind, NULL);
  return error != cudaSuccess ? error : cudaStreamSynchronize(NULL);
}

static cudaError_t write_to_device(void)
{
  return run_kernel();
}

IGNORING_ARGUMENTS(cudaMemcpyPeerAsync, write_to_device);
IGNORING_ARGUMENTS(cudaMemset, write_to_device);
IGNORING_ARGUMENTS(cudaMemsetAsync, write_to_device);
