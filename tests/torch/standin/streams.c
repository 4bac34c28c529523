/* Streams and events. An event completes late: after a set number of further launches and
 * queries, or when something waits for its stream. That is what makes PyTorch's frees pend. */
#include "standin.h"

#include <stdatomic.h>
#include <stdlib.h>

struct CUevent_st {
  _Atomic(Stream *) stream;
  atomic_ulong time;
  _Atomic(Capture *) capture;
};

static atomic_ulong now;
static atomic_ulong device_finished[MAX_DEVICES];
static Stream default_streams[MAX_DEVICES];

Stream *resolve_stream(cudaStream_t handle)
{
  if (handle != NULL && handle != cudaStreamLegacy && handle != cudaStreamPerThread)
    return handle;
  int device = current_device();
  default_streams[device].device = device;
  return &default_streams[device];
}

cudaError_t submit_work(void)
{
  now++;
  return enter_context();
}

void finish_device_work(int device)
{
  device_finished[device] = now;
}

cudaError_t cudaDeviceSynchronize(void)
{
  cudaError_t error = check_device_wait();
  if (error != cudaSuccess)
    return remember(error);
  finish_device_work(current_device());
  return enter_context();
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *handle, unsigned int flags, int priority)
{
  cudaError_t error = enter_context();
  if (error != cudaSuccess)
    return error;
  *handle = calloc(1, sizeof(Stream));
  if (*handle == NULL)
    return remember(cudaErrorMemoryAllocation);
  (*handle)->device = current_device();
  (*handle)->priority = priority;
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *handle, unsigned int flags)
{
  return cudaStreamCreateWithPriority(handle, flags, 0);
}

cudaError_t cudaStreamCreate(cudaStream_t *handle)
{
  return cudaStreamCreateWithFlags(handle, cudaStreamDefault);
}

cudaError_t cudaStreamGetPriority(cudaStream_t handle, int *priority)
{
  *priority = resolve_stream(handle)->priority;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle)
{
  Stream *stream = resolve_stream(handle);
  Capture *capture = active_capture(stream);
  if (capture != NULL)
    return remember(invalidate(capture, cudaErrorStreamCaptureUnsupported));
  cudaError_t error = enter_unsafe_call();
  if (error == cudaSuccess)
    stream->finished = now;
  return error;
}

/* Whoever polls a stream finds that it has just finished. */
cudaError_t cudaStreamQuery(cudaStream_t handle)
{
  return cudaStreamSynchronize(handle);
}

/* The stream is not freed, since events may still refer to it. */
cudaError_t cudaStreamDestroy(cudaStream_t handle)
{
  resolve_stream(handle)->finished = now;
  return enter_context();
}

/* Waiting for a captured event draws a stream into the capture. */
cudaError_t cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t event, unsigned int flags)
{
  Capture *capture = event->capture;
  if (capture != NULL)
    resolve_stream(handle)->capture = capture;
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned int flags)
{
  cudaError_t error = enter_context();
  if (error != cudaSuccess)
    return error;
  *event = calloc(1, sizeof **event);
  return *event != NULL ? cudaSuccess : remember(cudaErrorMemoryAllocation);
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
  return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
  free(event);
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t handle)
{
  Stream *stream = resolve_stream(handle);
  event->time = ++now;
  event->stream = stream;
  event->capture = active_capture(stream);
  return cudaSuccess;
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t handle, unsigned int flags)
{
  return cudaEventRecord(event, handle);
}

/* An event that was recorded in a capture stands for no work, so no mode allows asking after it. */
static cudaError_t check_event_wait(cudaEvent_t event)
{
  Capture *capture = event->capture;
  if (is_ongoing(capture))
    return remember(invalidate(capture, cudaErrorCapturedEvent));
  return remember(check_unsafe_call());
}

/* A query takes time too, or a loop that polls would never end. */
cudaError_t cudaEventQuery(cudaEvent_t event)
{
  cudaError_t error = check_event_wait(event);
  const Stream *stream = event->stream;
  if (error != cudaSuccess || stream == NULL)
    return error;
  unsigned long time = event->time;
  bool waited_for = time <= stream->finished || time <= device_finished[stream->device];
  return waited_for || ++now > time + settings()->event_lag ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
  cudaError_t error = check_event_wait(event);
  Stream *stream = event->stream;
  if (error == cudaSuccess && stream != NULL && stream->finished < event->time)
    stream->finished = event->time;
  return error;
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end)
{
  *milliseconds = (float)(long)(end->time - start->time) / 100;
  return cudaSuccess;
}
