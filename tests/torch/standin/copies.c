/* Copies. Device memory holds nothing, and reads as zeros. */
#include "standin.h"

#include <string.h>

static bool is_on_device(const void *pointer)
{
  struct cudaPointerAttributes attributes;
  cudaPointerGetAttributes(&attributes, pointer);
  return attributes.type == cudaMemoryTypeDevice;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
  if (size > 0 && !is_on_device(to)) {
    if (is_on_device(from))
      memset(to, 0, size);
    else
      memmove(to, from, size);
  }
  return submit_work();
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind)
{
  cudaError_t error = cudaMemcpyAsync(to, from, size, kind, NULL);
  return error != cudaSuccess ? error : cudaStreamSynchronize(NULL);
}

static cudaError_t write_to_device(void)
{
  return submit_work();
}

IGNORING_ARGUMENTS(cudaMemcpyPeerAsync, write_to_device);
IGNORING_ARGUMENTS(cudaMemset, write_to_device);
IGNORING_ARGUMENTS(cudaMemsetAsync, write_to_device);
