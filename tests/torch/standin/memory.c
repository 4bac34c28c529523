/* Device memory and pinned host memory. */
#include "standin.h"

#include <stdatomic.h>
#include <stdint.h>

static atomic_size_t used[MAX_DEVICES];
static atomic_size_t peak[MAX_DEVICES];

size_t round_to_granules(size_t size)
{
  return (size + GRANULE - 1) / GRANULE * GRANULE;
}

size_t memory_in_use(int device)
{
  return used[device];
}

static size_t find_room(size_t in_use)
{
  size_t taken = in_use + settings()->neighbour_size;
  return taken < settings()->capacity ? settings()->capacity - taken : 0;
}

bool take_memory(int device, size_t size)
{
  size_t before = used[device];
  do {
    if (size > find_room(before))
      return false;
  } while (!atomic_compare_exchange_weak(&used[device], &before, before + size));

  size_t highest = peak[device];
  while (highest < before + size) {
    if (atomic_compare_exchange_weak(&peak[device], &highest, before + size))
      break;
  }
  return true;
}

int standin_peak_mib(int device)
{
  return (int)(peak[device] / MIB);
}

void return_memory(int device, size_t size)
{
  used[device] -= size;
}

static void measure(int device, size_t *free_size, size_t *total_size)
{
  *total_size = settings()->capacity;
  *free_size = find_room(used[device]);
}

/* CUDA does not list the calls that are unsafe during a capture. This one, which Whyoom makes
 * behind the job's back, is taken to be. */
CUresult cuMemGetInfo(size_t *free_size, size_t *total_size)
{
  if (check_initialised() != cudaSuccess)
    return CUDA_ERROR_NOT_INITIALIZED;
  int device = context_device();
  if (device < 0)
    return CUDA_ERROR_INVALID_CONTEXT;
  cudaError_t error = check_unsafe_call();
  if (error == cudaSuccess)
    measure(device, free_size, total_size);
  return as_driver_result(error);
}

/* This one is not: PyTorch calls it to word an OOM, even inside a capture. */
cudaError_t cudaMemGetInfo(size_t *free_size, size_t *total_size)
{
  cudaError_t error = enter_context();
  if (error == cudaSuccess)
    measure(current_device(), free_size, total_size);
  return error;
}

cudaError_t allocate_on_device(void **pointer, size_t size)
{
  *pointer = NULL;
  cudaError_t error = enter_context();
  if (error != cudaSuccess || size == 0)
    return error;

  int device = current_device();
  size_t footprint = round_to_granules(size);
  if (footprint < size || !take_memory(device, footprint))
    return remember(cudaErrorMemoryAllocation);
  *pointer = map_region(REGION_DEVICE, device, footprint);
  if (*pointer != NULL)
    return cudaSuccess;
  return_memory(device, footprint);
  return remember(cudaErrorMemoryAllocation);
}

cudaError_t free_on_device(void *pointer)
{
  cudaError_t error = enter_context();
  if (error != cudaSuccess || pointer == NULL)
    return error;

  Region region;
  if (!remove_region(REGION_DEVICE, pointer, &region))
    return remember(cudaErrorInvalidValue);
  finish_device_work(region.device);
  return_memory(region.device, region.size);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void **pointer, size_t size)
{
  *pointer = NULL;
  cudaError_t error = enter_unsafe_call();
  return error != cudaSuccess ? error : allocate_on_device(pointer, size);
}

cudaError_t cudaFree(void *pointer)
{
  cudaError_t error = enter_unsafe_call();
  return error != cudaSuccess ? error : free_on_device(pointer);
}

cudaError_t cudaHostAlloc(void **pointer, size_t size, unsigned int flags)
{
  *pointer = NULL;
  cudaError_t error = enter_unsafe_call();
  if (error != cudaSuccess || size == 0)
    return error;
  *pointer = map_region(REGION_PINNED, current_device(), size);
  return *pointer != NULL ? cudaSuccess : remember(cudaErrorMemoryAllocation);
}

cudaError_t cudaMallocHost(void **pointer, size_t size)
{
  return cudaHostAlloc(pointer, size, cudaHostAllocDefault);
}

cudaError_t cudaFreeHost(void *pointer)
{
  cudaError_t error = remember(check_unsafe_call());
  if (error != cudaSuccess)
    return error;
  Region region;
  if (pointer == NULL || remove_region(REGION_PINNED, pointer, &region))
    return cudaSuccess;
  return remember(cudaErrorInvalidValue);
}

cudaError_t cudaHostRegister(void *pointer, size_t size, unsigned int flags)
{
  if (size == 0)
    return remember(cudaErrorInvalidValue);
  if (!add_region((Region){pointer, size, REGION_REGISTERED, current_device()}))
    return remember(cudaErrorHostMemoryAlreadyRegistered);
  return enter_context();
}

cudaError_t cudaHostUnregister(void *pointer)
{
  Region region;
  if (remove_region(REGION_REGISTERED, pointer, &region))
    return cudaSuccess;
  return remember(cudaErrorHostMemoryNotRegistered);
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *pointer)
{
  *attributes = (struct cudaPointerAttributes){
      .type = cudaMemoryTypeUnregistered,
      .device = cudaInvalidDeviceId,
  };
  Region region;
  if (find_region(pointer, &region)) {
    bool on_host = region.kind == REGION_PINNED || region.kind == REGION_REGISTERED;
    attributes->type = on_host ? cudaMemoryTypeHost : cudaMemoryTypeDevice;
    attributes->device = region.device;
    attributes->devicePointer = (void *)pointer;
    attributes->hostPointer = on_host ? (void *)pointer : NULL;
  }
  return remember(initialise());
}

/* Triton asks this of each tensor that it passes to a kernel. */
CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address)
{
  if (attribute != CU_POINTER_ATTRIBUTE_DEVICE_POINTER)
    return CUDA_ERROR_NOT_SUPPORTED;
  Region region;
  if (!find_region((void *)(uintptr_t)address, &region))
    return CUDA_ERROR_INVALID_VALUE;
  *(CUdeviceptr *)value = address;
  return CUDA_SUCCESS;
}
