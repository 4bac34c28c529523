/* cuBLAS. The real libcublasLt still makes the descriptors, which needs no device. */
#include "standin.h"

#include <cublasLt.h>
#include <cublas_v2.h>

static char any_handle;

cublasStatus_t cublasCreate(cublasHandle_t *handle)
{
  *handle = (cublasHandle_t)&any_handle;
  return enter_context() == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle)
{
  *handle = (cublasLtHandle_t)&any_handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t *mode)
{
  *mode = CUBLAS_DEFAULT_MATH;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetPointerMode(cublasHandle_t handle, cublasPointerMode_t *mode)
{
  *mode = CUBLAS_POINTER_MODE_HOST;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle,
                                              cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int n_wanted,
                                              cublasLtMatmulHeuristicResult_t results[],
                                              int *n_results)
{
  results[0] = (cublasLtMatmulHeuristicResult_t){.state = CUBLAS_STATUS_SUCCESS};
  *n_results = 1;
  return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t succeed(void)
{
  return CUBLAS_STATUS_SUCCESS;
}

IGNORING_ARGUMENTS(cublasDestroy, succeed);
IGNORING_ARGUMENTS(cublasLtDestroy, succeed);
IGNORING_ARGUMENTS(cublasSetMathMode, succeed);
IGNORING_ARGUMENTS(cublasSetPointerMode, succeed);
IGNORING_ARGUMENTS(cublasSetStream, succeed);
IGNORING_ARGUMENTS(cublasSetWorkspace, succeed);

static cublasStatus_t multiply(void)
{
  return run_kernel() == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

IGNORING_ARGUMENTS(cublasDdot, multiply);
IGNORING_ARGUMENTS(cublasDgemm, multiply);
IGNORING_ARGUMENTS(cublasDgemmStridedBatched, multiply);
IGNORING_ARGUMENTS(cublasDgemv, multiply);
IGNORING_ARGUMENTS(cublasDotEx, multiply);
IGNORING_ARGUMENTS(cublasGemmEx, multiply);
IGNORING_ARGUMENTS(cublasGemmStridedBatchedEx, multiply);
IGNORING_ARGUMENTS(cublasLtMatmul, multiply);
IGNORING_ARGUMENTS(cublasSdot, multiply);
IGNORING_ARGUMENTS(cublasSgemm, multiply);
IGNORING_ARGUMENTS(cublasSgemmEx, multiply);
IGNORING_ARGUMENTS(cublasSgemmStridedBatched, multiply);
IGNORING_ARGUMENTS(cublasSgemv, multiply);
