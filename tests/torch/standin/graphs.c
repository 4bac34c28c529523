/* Stream capture: enough for PyTorch to route allocations to a graph's private pool, and the rules
 * for what may be called meanwhile, as cuda.h gives them at cuThreadExchangeStreamCaptureMode. */
#include "standin.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* A capture is its own graph and executable graph. Streams keep pointing at it, so it stays. */
struct CUgraph_st {
  unsigned long long id;
  CUstreamCaptureMode mode;
  pthread_t thread;
  Stream *origin;
  atomic_bool invalidated;
  atomic_bool ended;
  Capture *next;
};

static atomic_ullong n_captures;
static atomic_bool ignores_driver_mode;
/* Those that have not ended. Changed and walked with the lock held. */
static Capture *_Atomic ongoing;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

bool is_ongoing(const Capture *capture)
{
  return capture != NULL && !capture->ended;
}

Capture *active_capture(const Stream *stream)
{
  Capture *capture = stream->capture;
  return is_ongoing(capture) ? capture : NULL;
}

cudaError_t invalidate(Capture *capture, cudaError_t error)
{
  capture->invalidated = true;
  return error;
}

static cudaError_t invalidate_each(bool (*objects)(const Capture *capture))
{
  if (ongoing == NULL)
    return cudaSuccess;
  cudaError_t error = cudaSuccess;
  lock();
  for (Capture *capture = ongoing; capture != NULL; capture = capture->next) {
    if (objects(capture))
      error = invalidate(capture, cudaErrorStreamCaptureUnsupported);
  }
  unlock();
  return error;
}

static bool forbids_unsafe_calls(const Capture *capture)
{
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
    return false;
  if (pthread_equal(capture->thread, pthread_self()))
    return capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
  return thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
         capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

cudaError_t check_unsafe_call(void)
{
  return invalidate_each(forbids_unsafe_calls);
}

static bool is_on_current_device(const Capture *capture)
{
  return capture->origin->device == current_device();
}

cudaError_t check_device_wait(void)
{
  return invalidate_each(is_on_current_device);
}

static CUresult exchange_mode(CUstreamCaptureMode *mode)
{
  if ((unsigned)*mode > CU_STREAM_CAPTURE_MODE_RELAXED)
    return CUDA_ERROR_INVALID_VALUE;
  CUstreamCaptureMode previous = thread_mode;
  thread_mode = *mode;
  *mode = previous;
  return CUDA_SUCCESS;
}

void standin_ignore_driver_capture_mode(void)
{
  ignores_driver_mode = true;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
  return ignores_driver_mode ? CUDA_SUCCESS : exchange_mode(mode);
}

cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode)
{
  CUstreamCaptureMode exchanged = (CUstreamCaptureMode)*mode;
  if (exchange_mode(&exchanged) != CUDA_SUCCESS)
    return remember(cudaErrorInvalidValue);
  *mode = (enum cudaStreamCaptureMode)exchanged;
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, enum cudaStreamCaptureMode mode)
{
  if (handle == NULL || handle == cudaStreamLegacy)
    return remember(cudaErrorStreamCaptureUnsupported);
  Stream *stream = resolve_stream(handle);
  if (active_capture(stream) != NULL)
    return remember(cudaErrorIllegalState);
  Capture *capture = malloc(sizeof *capture);
  if (capture == NULL)
    return remember(cudaErrorMemoryAllocation);
  *capture = (Capture){++n_captures, (CUstreamCaptureMode)mode, pthread_self(), .origin = stream};
  stream->capture = capture;

  lock();
  capture->next = ongoing;
  ongoing = capture;
  unlock();
  return cudaSuccess;
}

static void end(Capture *capture)
{
  lock();
  capture->ended = true;
  if (ongoing == capture)
    ongoing = capture->next;
  for (Capture *other = ongoing; other != NULL; other = other->next) {
    if (other->next == capture)
      other->next = capture->next;
  }
  unlock();
}

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t *graph)
{
  *graph = NULL;
  Stream *stream = resolve_stream(handle);
  Capture *capture = active_capture(stream);
  if (capture == NULL)
    return remember(cudaErrorIllegalState);
  if (stream != capture->origin)
    return remember(invalidate(capture, cudaErrorStreamCaptureUnmatched));

  end(capture);
  if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
      !pthread_equal(capture->thread, pthread_self()))
    return remember(cudaErrorStreamCaptureWrongThread);
  if (capture->invalidated)
    return remember(cudaErrorStreamCaptureInvalidated);
  *graph = capture;
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t handle, enum cudaStreamCaptureStatus *status)
{
  const Capture *capture = active_capture(resolve_stream(handle));
  if (capture == NULL)
    *status = cudaStreamCaptureStatusNone;
  else if (capture->invalidated)
    *status = cudaStreamCaptureStatusInvalidated;
  else
    *status = cudaStreamCaptureStatusActive;
  return cudaSuccess;
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus *status)
{
  enum cudaStreamCaptureStatus found;
  cudaError_t error = cudaStreamIsCapturing(handle, &found);
  *status = (CUstreamCaptureStatus)found;
  return as_driver_result(error);
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t handle, enum cudaStreamCaptureStatus *status,
                                     unsigned long long *id, cudaGraph_t *graph,
                                     const cudaGraphNode_t **dependencies,
#if CUDART_VERSION >= 13000
                                     const cudaGraphEdgeData **edges,
#endif
                                     size_t *n_dependencies)
{
  Capture *capture = active_capture(resolve_stream(handle));
  if (id != NULL && capture != NULL)
    *id = capture->id;
  if (graph != NULL)
    *graph = capture;
  if (n_dependencies != NULL)
    *n_dependencies = 0;
  return cudaStreamIsCapturing(handle, status);
}

/* PyTorch warns of a graph without nodes. */
cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *n_nodes)
{
  if (nodes != NULL)
    return remember(cudaErrorNotSupported);
  *n_nodes = 1;
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph,
                                          unsigned long long flags)
{
  *executable = (cudaGraphExec_t)graph;
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t graph,
                                 unsigned long long flags)
{
  return cudaGraphInstantiateWithFlags(executable, graph, flags);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t handle)
{
  return run_kernel();
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable)
{
  return cudaSuccess;
}
