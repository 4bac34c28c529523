/* The management library, which PyTorch needs for expandable segments and uses to count devices
 * without initialising CUDA. The wheels have no nvml.h, so its few types are spelled out here. */
#include "standin.h"

#include <dlfcn.h>
#include <stdio.h>

typedef enum {
  NVML_SUCCESS = 0,
  NVML_ERROR_NOT_SUPPORTED = 3,
} nvmlReturn_t;

typedef void *nvmlDevice_t;

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned int *count);
nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char *id, nvmlDevice_t *device);
nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned int *count,
                                                  void *processes);
nvmlReturn_t nvmlSystemGetCudaDriverVersion_v2(int *version);

/* This name is a link to the stand-in, on its run path. Once opened, anyone finds it by name. */
__attribute__((constructor)) static void answer_to_second_name(void)
{
  if (dlopen("libnvidia-ml.so.1", RTLD_LAZY) == NULL)
    fprintf(stderr, "stand-in CUDA: %s\n", dlerror());
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned int *count)
{
  *count = settings()->n_devices;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char *id, nvmlDevice_t *device)
{
  static char any_device;
  *device = &any_device;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned int *count,
                                                  void *processes)
{
  *count = 0;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion_v2(int *version)
{
  *version = CUDA_VERSION;
  return NVML_SUCCESS;
}

static nvmlReturn_t succeed(void)
{
  return NVML_SUCCESS;
}

static nvmlReturn_t unsupported(void)
{
  return NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlInit(void) __attribute__((alias("succeed")));
nvmlReturn_t nvmlInit_v2(void) __attribute__((alias("succeed")));
nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(void) __attribute__((alias("unsupported")));
nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(void) __attribute__((alias("unsupported")));
