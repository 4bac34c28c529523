#include "hooks/wc-torch-shapes.h"

#include "hooks/wc-symbol-hooks.h"
#include "wc-private-api.h"
#include "writer/wc-recorder.h"
#include "writer/wc-thread.h"

#include <string.h>

#define EMPTY_SYMBOL                                                                               \
  "_ZN2at6detail13empty_genericEN3c108ArrayRefIlEEPNS1_9AllocatorENS1_14DispatchKeySetENS1_"       \
  "10ScalarTypeESt8optionalINS1_12MemoryFormatEE"
#define STRIDED_SYMBOL                                                                             \
  "_ZN2at6detail21empty_strided_genericEN3c108ArrayRefIlEES3_PNS1_9AllocatorENS1_"                 \
  "14DispatchKeySetENS1_10ScalarTypeE"
#define RESIZE_PARAMETERS "ERKNS_6TensorEN3c108ArrayRefIlEESt8optionalINS4_12MemoryFormatEE"
#define RESIZE_CPU_SYMBOL "_ZN2at6native7resize_" RESIZE_PARAMETERS
#define RESIZE_CUDA_SYMBOL "_ZN2at6native12resize_cuda_" RESIZE_PARAMETERS

/* By c10::ScalarType, whose numbers are part of PyTorch's stable interface. */
static const char *const dtypes[] = {
    "uint8",
    "int8",
    "int16",
    "int32",
    "int64",
    "float16",
    "float32",
    "float64",
    "complex32",
    "complex64",
    "complex128",
    "bool",
    "qint8",
    "quint8",
    "qint32",
    "bfloat16",
    [23] = "float8_e5m2",
    "float8_e4m3fn",
    "float8_e5m2fnuz",
    "float8_e4m3fnuz",
    "uint16",
    "uint32",
    "uint64",
    [44] = "float8_e8m0fnu",
    "float4_e2m1fn_x2",
};

/* An at::Tensor. */
typedef struct {
  const void *implementation;
} Tensor;

typedef Tensor *Resize(Tensor *tensor, const int64_t *dimensions, size_t count, uint64_t format);

static struct {
  Tensor *(*empty)(Tensor *result, const int64_t *dimensions, size_t count, void *allocator,
                   uint64_t keys, int8_t dtype, uint64_t format);
  Tensor *(*strided)(Tensor *result, const int64_t *dimensions, size_t count, void *strides,
                     size_t n_strides, void *allocator, uint64_t keys, int8_t dtype);
  Resize *resize_cpu;
  Resize *resize_cuda;
} real;

static bool are_on; /* atomic */

typedef struct {
  WcShape shape;
  /* A copy, since an exception may leave the shape waiting when the caller's are gone. */
  int64_t dimensions[WC_MAX_DIMENSIONS];
  /* resize_() is not told the dtype, but mostly gets the tensor that was made just before. */
  const void *last_tensor;
  const char *last_dtype;
} Thread;

static _Thread_local Thread this_thread;

static const char *name_dtype(int8_t dtype)
{
  return (uint8_t)dtype < sizeof dtypes / sizeof *dtypes ? dtypes[dtype] : NULL;
}

static void expect(Thread *thread, const int64_t *dimensions, size_t count, const char *dtype)
{
  for (size_t i = 0; i < count && i < WC_MAX_DIMENSIONS; i++)
    thread->dimensions[i] = dimensions[i];
  thread->shape = (WcShape){thread->dimensions, count, dtype, true};
}

static Tensor *note_tensor(Thread *thread, Tensor *tensor)
{
  thread->shape.is_known = false;
  thread->last_tensor = tensor->implementation;
  thread->last_dtype = thread->shape.dtype;
  return tensor;
}

static Tensor *on_empty(Tensor *result, const int64_t *dimensions, size_t count, void *allocator,
                        uint64_t keys, int8_t dtype, uint64_t format)
{
  Thread *thread = wc_thread_local(this_thread);
  expect(thread, dimensions, count, name_dtype(dtype));
  real.empty(result, dimensions, count, allocator, keys, dtype, format);
  return note_tensor(thread, result);
}

static Tensor *on_strided(Tensor *result, const int64_t *dimensions, size_t count, void *strides,
                          size_t n_strides, void *allocator, uint64_t keys, int8_t dtype)
{
  Thread *thread = wc_thread_local(this_thread);
  expect(thread, dimensions, count, name_dtype(dtype));
  real.strided(result, dimensions, count, strides, n_strides, allocator, keys, dtype);
  return note_tensor(thread, result);
}

static Tensor *resize(Resize *function, Tensor *tensor, const int64_t *dimensions, size_t count,
                      uint64_t format)
{
  Thread *thread = wc_thread_local(this_thread);
  bool is_last = tensor->implementation == thread->last_tensor;
  expect(thread, dimensions, count, is_last ? thread->last_dtype : NULL);
  function(tensor, dimensions, count, format);
  return note_tensor(thread, tensor);
}

static Tensor *on_resize_cpu(Tensor *tensor, const int64_t *dimensions, size_t count,
                             uint64_t format)
{
  return resize(real.resize_cpu, tensor, dimensions, count, format);
}

static Tensor *on_resize_cuda(Tensor *tensor, const int64_t *dimensions, size_t count,
                              uint64_t format)
{
  return resize(real.resize_cuda, tensor, dimensions, count, format);
}

bool wc_torch_shapes_are_on(void)
{
  return wc_observe(are_on);
}

void wc_torch_take_shape(WcShape *shape)
{
  WcShape *waiting = wc_thread_local(this_thread.shape);
  shape->is_known = false;
  if (waiting->is_known && wc_torch_shapes_are_on())
    *shape = *waiting;
  waiting->is_known = false;
}

static bool redirect_makers(const char *library)
{
  return wc_redirect(library, EMPTY_SYMBOL, (void *)on_empty) &&
         wc_redirect(library, STRIDED_SYMBOL, (void *)on_strided);
}

const char *whyoom_private_hook_shapes(void)
{
  if (!WC_CAN_CALL_CPP)
    return WC_CANNOT_CALL_CPP;
  real.empty = (__typeof__(real.empty))wc_find_symbol("libtorch_cpu.so", EMPTY_SYMBOL);
  real.strided = (__typeof__(real.strided))wc_find_symbol("libtorch_cpu.so", STRIDED_SYMBOL);
  real.resize_cpu = (Resize *)wc_find_symbol("libtorch_cpu.so", RESIZE_CPU_SYMBOL);
  real.resize_cuda = (Resize *)wc_find_symbol("libtorch_cuda.so", RESIZE_CUDA_SYMBOL);
  bool has_cuda = wc_find_symbol("libtorch_cuda.so", EMPTY_SYMBOL) != NULL;
  if (real.empty == NULL || real.strided == NULL || real.resize_cpu == NULL ||
      !redirect_makers("libtorch_cpu.so") ||
      (has_cuda && (real.resize_cuda == NULL || !redirect_makers("libtorch_cuda.so"))))
    return "this version of PyTorch makes its tensors in an unknown way";
  wc_redirect("libtorch_cpu.so", RESIZE_CPU_SYMBOL, (void *)on_resize_cpu);
  wc_redirect("libtorch_cuda.so", RESIZE_CUDA_SYMBOL, (void *)on_resize_cuda);
  return NULL;
}

const char *whyoom_private_check_shapes(const void *implementation, size_t n_dimensions,
                                        const char *dtype)
{
  const Thread *thread = &this_thread;
  bool agrees = thread->last_tensor == implementation && thread->last_dtype != NULL &&
                strcmp(thread->last_dtype, dtype) == 0 &&
                thread->shape.n_dimensions == n_dimensions;
  wc_publish(are_on, agrees);
  return agrees ? NULL : "this build of PyTorch makes its tensors in an unknown way";
}
