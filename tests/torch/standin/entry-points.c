/* Looking driver functions up by name, through the runtime. */
#include "standin.h"

#include <dlfcn.h>
#include <stdio.h>

static CUresult unsupported(void)
{
  return CUDA_ERROR_NOT_SUPPORTED;
}

/* PyTorch insists that every function it might call is found, so none is ever missing. */
static void *find_function(const char *name)
{
  char revised_name[128];
  snprintf(revised_name, sizeof revised_name, "%s_v2", name);

  void *self = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  void *function = dlsym(self, revised_name);
  if (function == NULL)
    function = dlsym(self, name);
  dlclose(self);
  return function != NULL ? function : (void *)unsupported;
}

static cudaError_t look_up(const char *name, void **function,
                           enum cudaDriverEntryPointQueryResult *result)
{
  *function = find_function(name);
  if (result != NULL)
    *result = cudaDriverEntryPointSuccess;
  return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long flags,
                                    enum cudaDriverEntryPointQueryResult *result)
{
  return look_up(name, function, result);
}

#if CUDART_VERSION >= 12050
cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function,
                                             unsigned int version, unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *result)
{
  return look_up(name, function, result);
}
#endif
