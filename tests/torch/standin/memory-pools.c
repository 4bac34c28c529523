/* Stream-ordered allocation, behind PyTorch's cudaMallocAsync backend. The pools cache nothing
 * and report no figures. */
#include "standin.h"

#include <stdint.h>

static char any_pool;

cudaError_t cudaMallocAsync(void **pointer, size_t size, cudaStream_t stream)
{
  if (active_capture(resolve_stream(stream)) != NULL)
    return allocate_on_device(pointer, size);
  return cudaMalloc(pointer, size);
}

cudaError_t cudaFreeAsync(void *pointer, cudaStream_t stream)
{
  if (active_capture(resolve_stream(stream)) != NULL)
    return free_on_device(pointer);
  return cudaFree(pointer);
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int device)
{
  *pool = (cudaMemPool_t)&any_pool;
  return remember(check_device(device));
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value)
{
  if (attribute < cudaMemPoolAttrReleaseThreshold)
    *(int *)value = 0;
  else
    *(uint64_t *)value = 0;
  return cudaSuccess;
}

static cudaError_t succeed(void)
{
  return cudaSuccess;
}

IGNORING_ARGUMENTS(cudaMemPoolSetAttribute, succeed);
IGNORING_ARGUMENTS(cudaMemPoolTrimTo, succeed);
#if CUDART_VERSION >= 13000
IGNORING_ARGUMENTS(cudaDeviceSetGraphMemAttribute, succeed);

cudaError_t cudaDeviceGetGraphMemAttribute(int device, enum cudaGraphMemAttributeType attribute,
                                           void *value)
{
  *(uint64_t *)value = 0;
  return cudaSuccess;
}
#endif
