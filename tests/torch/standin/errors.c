/* Error codes. Their texts for the runtime come from the real libcudart. */
#include "standin.h"

static _Thread_local cudaError_t last_error;

cudaError_t remember(cudaError_t error)
{
  if (error != cudaSuccess)
    last_error = error;
  return error;
}

cudaError_t cudaPeekAtLastError(void)
{
  return last_error;
}

cudaError_t cudaGetLastError(void)
{
  cudaError_t error = last_error;
  last_error = cudaSuccess;
  return error;
}

#define SAME_NUMBER(runtime, driver) _Static_assert((int)runtime == (int)driver, #runtime)
SAME_NUMBER(cudaErrorInvalidValue, CUDA_ERROR_INVALID_VALUE);
SAME_NUMBER(cudaErrorMemoryAllocation, CUDA_ERROR_OUT_OF_MEMORY);
SAME_NUMBER(cudaErrorInitializationError, CUDA_ERROR_NOT_INITIALIZED);
SAME_NUMBER(cudaErrorNoDevice, CUDA_ERROR_NO_DEVICE);
SAME_NUMBER(cudaErrorInvalidDevice, CUDA_ERROR_INVALID_DEVICE);
SAME_NUMBER(cudaErrorStreamCaptureUnsupported, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);

CUresult as_driver_result(cudaError_t error)
{
  return (CUresult)error;
}

CUresult cuGetErrorString(CUresult error, const char **text)
{
  switch (error) {
  case CUDA_SUCCESS:
    *text = "no error";
    break;
  case CUDA_ERROR_OUT_OF_MEMORY:
    *text = "out of memory";
    break;
  case CUDA_ERROR_NOT_SUPPORTED:
    *text = "operation not supported by the stand-in driver";
    break;
  default:
    *text = "error in the stand-in driver";
  }
  return CUDA_SUCCESS;
}
