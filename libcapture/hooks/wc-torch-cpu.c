/* PyTorch's CPU tensors, which all come from two functions of libc10. */
#include "hooks/wc-symbol-hooks.h"
#include "hooks/wc-torch-facts.h"
#include "wc-private-api.h"

#define ALLOC_SYMBOL "_ZN3c109alloc_cpuEm"
#define FREE_SYMBOL "_ZN3c108free_cpuEPv"

static void *(*real_alloc)(size_t size);
static void (*real_free)(void *address);

/* All atomic. */
static bool is_on;
static bool saw_alloc;
static bool saw_free;

static void record(WcType type, const void *address, size_t size, bool *was_seen)
{
  if (!wc_observe(*was_seen))
    wc_publish(*was_seen, true);
  if (address == NULL || !wc_observe(is_on) || !wc_recorder_wants_cpu())
    return;
  WcFacts facts;
  WcEvent event = {
      .entry = {(uintptr_t)address, size, .slack = wc_slack(size, size), .type = type,
                .device = WC_CPU},
      .remembers_size = true,
  };
  if (type == WC_ALLOC)
    wc_torch_describe(&event, &facts);
  else
    event.stack = wc_python_stack();
  wc_torch_add(&is_on, &event);
}

/* When memory runs out, a C++ exception passes through here; hence -fexceptions. */
static void *hook_alloc(size_t size)
{
  void *address = real_alloc(size);
  record(WC_ALLOC, address, size, &saw_alloc);
  return address;
}

static void hook_free(void *address)
{
  record(WC_FREE, address, 0, &saw_free);
  real_free(address);
}

const char *whyoom_private_hook_cpu(void)
{
  if (real_alloc == NULL || real_free == NULL) {
    real_alloc = (void *(*)(size_t))wc_find_symbol("libc10.so", ALLOC_SYMBOL);
    real_free = (void (*)(void *))wc_find_symbol("libc10.so", FREE_SYMBOL);
  }
  if (real_alloc == NULL || real_free == NULL)
    return "this version of PyTorch has an unknown CPU allocator";

  static const char *const libraries[] = {"libc10.so", "libtorch_cpu.so"};
  for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++) {
    wc_redirect(libraries[i], FREE_SYMBOL, (void *)hook_free);
    wc_redirect(libraries[i], ALLOC_SYMBOL, (void *)hook_alloc);
  }
  return NULL;
}

bool whyoom_private_cpu_hooks_work(void)
{
  return wc_observe(saw_alloc) && wc_observe(saw_free);
}

void whyoom_private_record_cpu(bool wanted)
{
  wc_publish(is_on, wanted);
}
