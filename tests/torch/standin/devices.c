/* What the devices say about themselves: they resemble an A100, but for their capacity. */
#include "standin.h"

#include <stdio.h>

static struct cudaDeviceProp describe(int device)
{
  struct cudaDeviceProp properties = {
      .major = 8,
      .totalGlobalMem = settings()->capacity,
      .multiProcessorCount = 108,
      .warpSize = 32,
      .maxThreadsPerBlock = 1024,
      .maxThreadsPerMultiProcessor = 2048,
      .maxBlocksPerMultiProcessor = 32,
      .maxThreadsDim = {1024, 1024, 64},
      .maxGridSize = {0x7fffffff, 65535, 65535},
      .regsPerBlock = 65536,
      .regsPerMultiprocessor = 65536,
      .sharedMemPerBlock = 48 << 10,
      .sharedMemPerBlockOptin = 163 << 10,
      .sharedMemPerMultiprocessor = 164 << 10,
      .l2CacheSize = 40 << 20,
      .unifiedAddressing = 1,
      .integrated = settings()->is_integrated,
      .pciBusID = device + 1,
  };
  snprintf(properties.name, sizeof properties.name, "Stand-in GPU");
  return properties;
}

/* The runtime numbers its attributes as the driver does. Features not named here are absent. */
static int attribute_of(int device, CUdevice_attribute attribute)
{
  struct cudaDeviceProp properties = describe(device);
  switch (attribute) {
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
    return properties.major;
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
    return properties.multiProcessorCount;
  case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
    return properties.warpSize;
  case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    return properties.maxThreadsPerBlock;
  case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
    return properties.maxThreadsPerMultiProcessor;
  case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
    return properties.maxGridSize[0];
  case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:
    return properties.regsPerBlock;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
    return (int)properties.sharedMemPerMultiprocessor;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK:
    return (int)properties.sharedMemPerBlock;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
    return (int)properties.sharedMemPerBlockOptin;
  case CU_DEVICE_ATTRIBUTE_INTEGRATED:
    return properties.integrated;
  case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID:
    return properties.pciBusID;
  case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
  case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    return 1;
  default:
    return 0;
  }
}

CUresult cuDeviceGetCount(int *count)
{
  cudaError_t error = check_initialised();
  *count = error == cudaSuccess ? settings()->n_devices : 0;
  return as_driver_result(error);
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
  *device = ordinal;
  return as_driver_result(check_device(ordinal));
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
  struct cudaDeviceProp properties = describe(device);
  snprintf(name, size, "%s", properties.name);
  return as_driver_result(check_device(device));
}

CUresult cuDeviceTotalMem(size_t *size, CUdevice device)
{
  *size = settings()->capacity;
  return as_driver_result(check_device(device));
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
  *value = attribute_of(device, attribute);
  return as_driver_result(check_device(device));
}

static cudaError_t initialise_for(int device)
{
  cudaError_t error = initialise();
  return remember(error != cudaSuccess ? error : check_device(device));
}

cudaError_t cudaGetDeviceCount(int *count)
{
  cudaError_t error = initialise();
  *count = error == cudaSuccess ? settings()->n_devices : 0;
  return remember(error);
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device)
{
  *properties = describe(device);
  return initialise_for(device);
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device)
{
  *value = attribute_of(device, (CUdevice_attribute)attribute);
  return initialise_for(device);
}

cudaError_t cudaDeviceCanAccessPeer(int *can_access, int device, int peer)
{
  *can_access = 0;
  return initialise_for(device);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest)
{
  *least = 0;
  *greatest = -5;
  return enter_context();
}
