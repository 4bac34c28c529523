#include "writer/wc-driver.h"

#include <dlfcn.h>

#define LOOK_UP(member, symbol, parameters)                                                        \
  self->member = (__typeof__(self->member))dlsym(library, #symbol);                                \
  self->is_loaded = self->is_loaded && self->member != NULL;

static bool load(WcDriver *self)
{
  void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  self->is_loaded = library != NULL;
  if (library != NULL) {
    WC_DRIVER_CALLS(LOOK_UP)
  }
  if (!self->is_loaded)
    return false;

  /* In the default mode, a call from this thread could spoil a graph that another is capturing. */
  WC_CU_CAPTURE_MODE mode = WC_CU_CAPTURE_MODE_RELAXED;
  self->swap_capture_mode(&mode);
  return true;
}

static bool measure_in(WcDriver *self, struct CUctx_st *context, uint64_t *used, uint64_t *total)
{
  if (self->push_context(context) != WC_CU_SUCCESS)
    return false;
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  bool succeeded = self->get_memory(&free_bytes, &total_bytes) == WC_CU_SUCCESS;
  self->pop_context(&context);
  *used = total_bytes - free_bytes;
  *total = total_bytes;
  return succeeded && free_bytes <= total_bytes;
}

bool wc_driver_measure(WcDriver *self, int index, uint64_t *used, uint64_t *total)
{
  int device = 0;
  unsigned flags = 0;
  int is_active = 0;
  if ((!self->is_loaded && !load(self)) || self->get_device(&device, index) != WC_CU_SUCCESS ||
      self->get_context_state(device, &flags, &is_active) != WC_CU_SUCCESS || !is_active)
    return false;

  /* Retaining a context that is active only counts a reference. */
  struct CUctx_st *context = NULL;
  if (self->retain_context(&context, device) != WC_CU_SUCCESS)
    return false;
  bool succeeded = measure_in(self, context, used, total);
  self->release_context(device);
  return succeeded;
}

int wc_driver_get_attribute(WcDriver *self, int index, WC_CU_ATTRIBUTE attribute)
{
  int device = 0;
  int value = 0;
  bool succeeded = self->get_device(&device, index) == WC_CU_SUCCESS &&
                   self->get_attribute(&value, attribute, device) == WC_CU_SUCCESS;
  return succeeded ? value : 0;
}
