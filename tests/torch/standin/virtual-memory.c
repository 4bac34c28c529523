/* The driver's virtual memory calls, behind PyTorch's expandable segments. Physical memory is
 * counted while its handle lives, and mapping it changes nothing. */
#include "standin.h"

#include <stdint.h>
#include <stdlib.h>

typedef struct {
  size_t size;
  int device;
} Physical;

/* The driver's interface passes addresses and handles as integers. */
static void *as_pointer(unsigned long long value)
{
  return (void *)(uintptr_t)value;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *properties,
                                       CUmemAllocationGranularity_flags option)
{
  *granularity = GRANULE;
  return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr hint,
                             unsigned long long flags)
{
  if (size == 0 || size % GRANULE != 0)
    return CUDA_ERROR_INVALID_VALUE;
  *address = (uintptr_t)map_region(REGION_RESERVED, current_device(), size);
  return *address != 0 ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size)
{
  Region region;
  bool removed = remove_region(REGION_RESERVED, as_pointer(address), &region);
  return removed ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *properties, unsigned long long flags)
{
  int device = properties->location.id;
  if (check_device(device) != cudaSuccess || size % GRANULE != 0)
    return CUDA_ERROR_INVALID_VALUE;
  if (properties->requestedHandleTypes & CU_MEM_HANDLE_TYPE_FABRIC)
    return CUDA_ERROR_NOT_SUPPORTED;

  Physical *physical = malloc(sizeof *physical);
  if (physical == NULL || !take_memory(device, size)) {
    free(physical);
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  *physical = (Physical){size, device};
  *handle = (uintptr_t)physical;
  return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
  Physical *physical = as_pointer(handle);
  return_memory(physical->device, physical->size);
  free(physical);
  return CUDA_SUCCESS;
}

static CUresult check_reserved(CUdeviceptr address, size_t size)
{
  Region region;
  bool inside = find_region(as_pointer(address), &region) && region.kind == REGION_RESERVED &&
                address + size <= (uintptr_t)region.start + region.size;
  return inside ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags)
{
  return check_reserved(address, size);
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size)
{
  return check_reserved(address, size);
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *access,
                        size_t count)
{
  return check_reserved(address, size);
}

static CUresult unsupported(void)
{
  return CUDA_ERROR_NOT_SUPPORTED;
}

/* PyTorch looks these up even when it shares nothing between processes. */
IGNORING_ARGUMENTS(cuMemExportToShareableHandle, unsupported);
IGNORING_ARGUMENTS(cuMemImportFromShareableHandle, unsupported);

/* PyTorch 2.6 and 2.7 look these up too, the second by its name from before CUDA 11.7. */
IGNORING_ARGUMENTS(cuMemsetD32Async, unsupported);
#undef cuStreamWriteValue32
CUresult cuStreamWriteValue32(void) __attribute__((alias("unsupported")));
