/* Pinned host memory. PyTorch's host allocator has no tracker, so this follows what it takes from
 * the CUDA runtime: a block counts from then until it is given back, whether in use or cached. */
#include "hooks/wc-symbol-hooks.h"
#include "hooks/wc-torch-facts.h"
#include "wc-private-api.h"

#define LIBRARY "libtorch_cuda.so"
/* Below this are the buffers of .item() and the like, which every job has. */
#define MIN_SIZE 4096
#define CUDA_SUCCESS 0

static struct {
  int (*allocate)(void **address, size_t size, unsigned flags);
  int (*free)(void *address);
  int (*pin)(void *address, size_t size, unsigned flags);
  int (*unpin)(void *address);
} real;

static bool is_on; /* atomic */

static void record(WcType type, const void *address, size_t size)
{
  if (!wc_observe(is_on) || (type == WC_ALLOC && size < MIN_SIZE))
    return;
  WcFacts facts;
  WcEvent event = {
      .entry = {(uintptr_t)address, size, .slack = wc_slack(size, size), .type = type,
                .device = WC_PINNED},
      .remembers_size = true,
      .is_pinned = true,
  };
  if (type == WC_ALLOC)
    wc_torch_describe(&event, &facts);
  else
    event.stack = wc_python_stack();
  wc_torch_add(&is_on, &event);
}

static int on_allocate(void **address, size_t size, unsigned flags)
{
  int status = real.allocate(address, size, flags);
  if (status == CUDA_SUCCESS)
    record(WC_ALLOC, *address, size);
  return status;
}

static int on_pin(void *address, size_t size, unsigned flags)
{
  int status = real.pin(address, size, flags);
  if (status == CUDA_SUCCESS)
    record(WC_ALLOC, address, size);
  return status;
}

static int on_free(void *address)
{
  record(WC_FREE, address, 0);
  return real.free(address);
}

static int on_unpin(void *address)
{
  record(WC_FREE, address, 0);
  return real.unpin(address);
}

static bool redirect(const char *symbol, void **function, void *hook)
{
  if (*function == NULL)
    *function = wc_find_called_symbol(LIBRARY, symbol);
  return *function != NULL && wc_redirect(LIBRARY, symbol, hook);
}

const char *whyoom_private_record_pinned(bool wanted)
{
  bool is_hooked = wanted && redirect("cudaFreeHost", (void **)&real.free, (void *)on_free) &&
                   redirect("cudaHostUnregister", (void **)&real.unpin, (void *)on_unpin) &&
                   redirect("cudaHostAlloc", (void **)&real.allocate, (void *)on_allocate) &&
                   redirect("cudaHostRegister", (void **)&real.pin, (void *)on_pin);
  wc_publish(is_on, is_hooked);
  return is_hooked == wanted ? NULL : "this build of PyTorch takes it in an unknown way";
}
