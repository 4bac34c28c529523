/* Kernels: a launch only lets time pass, and leaves zeros in device memory.
 *
 * Triton really compiles its kernels, but autotuning's timings mean nothing. It needs a C compiler,
 * Python's headers, and TRITON_LIBCUDA_PATH set to the stand-in's folder, which for PyTorch 2.5.1
 * also needs a link named libcuda.so. */
#include "standin.h"

static char any_handle;

cudaError_t run_kernel(void)
{
  forget_contents();
  return submit_work();
}

static cudaError_t launch(void)
{
  return run_kernel();
}

static CUresult launch_by_driver(void)
{
  return as_driver_result(run_kernel());
}

static cudaError_t accept_setting(void)
{
  return cudaSuccess;
}

IGNORING_ARGUMENTS(cudaLaunchKernel, launch);
IGNORING_ARGUMENTS(cudaLaunchKernelExC, launch);
IGNORING_ARGUMENTS(cudaLaunchCooperativeKernel, launch);
IGNORING_ARGUMENTS(cuLaunchKernel, launch_by_driver);
IGNORING_ARGUMENTS(cuLaunchKernelEx, launch_by_driver);
IGNORING_ARGUMENTS(cudaFuncSetAttribute, accept_setting);

#if CUDART_VERSION >= 13000
/* What nvcc makes of <<<...>>>. The Toolkit declares these for C++ only. */
cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *function);
cudaError_t __cudaLaunchKernel(void) __attribute__((alias("launch")));

cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *function)
{
  *kernel = (cudaKernel_t)&any_handle;
  return cudaSuccess;
}
#endif

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *function)
{
  /* Field by field: the struct grows within a major version, and the caller's may be smaller. */
  attributes->sharedSizeBytes = 0;
  attributes->constSizeBytes = 0;
  attributes->localSizeBytes = 0;
  attributes->maxThreadsPerBlock = 1024;
  attributes->numRegs = 32;
  attributes->ptxVersion = 80;
  attributes->binaryVersion = 80;
  attributes->maxDynamicSharedSizeBytes = 48 << 10;
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    int *n_blocks, const void *function, int block_size, size_t shared_size, unsigned int flags)
{
  *n_blocks = 2;
  return cudaSuccess;
}

/* PyTorch compiles some element-wise kernels at run time, and Triton all of its own. */
CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
  *module = (CUmodule)&any_handle;
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
  *function = (CUfunction)&any_handle;
  return CUDA_SUCCESS;
}

CUresult cuModuleLoad(CUmodule *module, const char *path)
{
  return cuModuleLoadData(module, NULL);
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
  struct cudaFuncAttributes attributes;
  cudaFuncGetAttributes(&attributes, function);
  switch (attribute) {
  case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    *value = attributes.maxThreadsPerBlock;
    break;
  case CU_FUNC_ATTRIBUTE_NUM_REGS:
    *value = attributes.numRegs;
    break;
  default:
    *value = 0;
  }
  return CUDA_SUCCESS;
}

static CUresult succeed(void)
{
  return CUDA_SUCCESS;
}

IGNORING_ARGUMENTS(cuFuncSetAttribute, succeed);
IGNORING_ARGUMENTS(cuFuncSetCacheConfig, succeed);
IGNORING_ARGUMENTS(cuModuleUnload, succeed);

static CUresult unsupported(void)
{
  return CUDA_ERROR_NOT_SUPPORTED;
}

/* Triton links against these, for kernels that print. */
IGNORING_ARGUMENTS(cuCtxGetLimit, unsupported);
IGNORING_ARGUMENTS(cuCtxSetLimit, unsupported);
