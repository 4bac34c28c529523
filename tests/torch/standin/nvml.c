/* The management library, which PyTorch needs for expandable segments and uses to count devices
 * without initialising CUDA. The wheels have no nvml.h, so its few types are spelled out here. */
#include "standin.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NEIGHBOUR_PID 4121

typedef enum {
  NVML_SUCCESS = 0,
  NVML_ERROR_NOT_SUPPORTED = 3,
  NVML_ERROR_NOT_FOUND = 6,
  NVML_ERROR_INSUFFICIENT_SIZE = 7,
} nvmlReturn_t;

typedef char *nvmlDevice_t;

typedef struct {
  unsigned int pid;
  unsigned long long usedGpuMemory;
} nvmlProcessInfo_v1_t;

static char handles[MAX_DEVICES];

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned int *count);
nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char *id, nvmlDevice_t *device);
nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned int *count,
                                                  nvmlProcessInfo_v1_t *processes);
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
  const char *bus = strchr(id, ':');
  long index = bus != NULL ? strtol(bus + 1, NULL, 16) - 1 : -1;
  if (index < 0 || index >= settings()->n_devices)
    return NVML_ERROR_NOT_FOUND;
  *device = &handles[index];
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned int *count,
                                                  nvmlProcessInfo_v1_t *processes)
{
  /* Its neighbour stands for the host's own use of the memory, which is no process's. */
  if (settings()->is_integrated) {
    *count = 0;
    return NVML_SUCCESS;
  }
  nvmlProcessInfo_v1_t all[] = {
      {(unsigned)getpid(), memory_in_use((int)(device - handles))},
      {NEIGHBOUR_PID, settings()->neighbour_size},
  };
  unsigned room = *count;
  *count = settings()->neighbour_size > 0 ? 2 : 1;
  if (room < *count)
    return NVML_ERROR_INSUFFICIENT_SIZE;
  memcpy(processes, all, *count * sizeof *all);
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
