/* Stream capture, as far as PyTorch needs it to route allocations to a graph's private pool. */
#include "standin.h"

#include <stdatomic.h>
#include <stdlib.h>

/* A capture is its own graph and executable graph. Streams keep pointing at it, so it stays. */
struct CUgraph_st {
  unsigned long long id;
  atomic_bool ended;
};

static atomic_ullong n_captures;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

Capture *active_capture(const Stream *stream)
{
  Capture *capture = stream->capture;
  return capture != NULL && !capture->ended ? capture : NULL;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
  CUstreamCaptureMode previous = thread_mode;
  thread_mode = *mode;
  *mode = previous;
  return CUDA_SUCCESS;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode)
{
  CUstreamCaptureMode exchanged = (CUstreamCaptureMode)*mode;
  cuThreadExchangeStreamCaptureMode(&exchanged);
  *mode = (enum cudaStreamCaptureMode)exchanged;
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, enum cudaStreamCaptureMode mode)
{
  Stream *stream = resolve_stream(handle);
  if (active_capture(stream) != NULL)
    return remember(cudaErrorIllegalState);
  Capture *capture = calloc(1, sizeof *capture);
  if (capture == NULL)
    return remember(cudaErrorMemoryAllocation);
  capture->id = ++n_captures;
  stream->capture = capture;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t *graph)
{
  *graph = active_capture(resolve_stream(handle));
  if (*graph == NULL)
    return remember(cudaErrorIllegalState);
  (*graph)->ended = true;
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t handle, enum cudaStreamCaptureStatus *status)
{
  bool capturing = active_capture(resolve_stream(handle)) != NULL;
  *status = capturing ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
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
  return submit_work();
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable)
{
  return cudaSuccess;
}
