#include "writer/wc-nvml.h"

#include <dlfcn.h>
#include <stdio.h>

#define MAX_PROCESSES 64
#define SUCCESS 0
#define NOT_AVAILABLE ((unsigned long long)-1)

/* nvmlProcessInfo_v1_t, which the call without a version in its name takes in every driver. */
typedef struct {
  unsigned pid;
  unsigned long long bytes;
} Process;

/* NVML is never shut down: PyTorch may be using it, and does not shut it down either. */
static bool ask(const char *address, Process *processes, unsigned *count)
{
  void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  if (library == NULL)
    return false;
  int (*initialise)(void) = dlsym(library, "nvmlInit_v2");
  int (*find)(const char *, void **) = dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2");
  int (*list)(void *, unsigned *, Process *) =
      dlsym(library, "nvmlDeviceGetComputeRunningProcesses");
  void *device = NULL;
  return initialise != NULL && find != NULL && list != NULL && initialise() == SUCCESS &&
         find(address, &device) == SUCCESS && list(device, count, processes) == SUCCESS;
}

bool wc_nvml_list_processes(WcDriver *driver, int index, char *text, size_t size)
{
  /* NVML numbers the devices in its own way, and ignores CUDA_VISIBLE_DEVICES. */
  char address[32];
  snprintf(address, sizeof address, "%08x:%02x:%02x.0",
           (unsigned)wc_driver_get_attribute(driver, index, WC_CU_PCI_DOMAIN),
           (unsigned)wc_driver_get_attribute(driver, index, WC_CU_PCI_BUS),
           (unsigned)wc_driver_get_attribute(driver, index, WC_CU_PCI_DEVICE));
  Process processes[MAX_PROCESSES];
  unsigned count = MAX_PROCESSES;
  if (!ask(address, processes, &count) || count == 0 || count > MAX_PROCESSES)
    return false;

  size_t length = 0;
  for (unsigned i = 0; i < count && length < size; i++) {
    if (processes[i].bytes == NOT_AVAILABLE)
      return false;
    length += (size_t)snprintf(text + length, size - length, "%u:%llu ", processes[i].pid,
                               processes[i].bytes);
  }
  return length < size;
}
