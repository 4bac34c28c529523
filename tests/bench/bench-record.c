/* Records a training loop through the C API, as every release can. In its last steps the job leaks,
 * and then it runs out of memory.
 *
 *   bench-record FOLDER MAX_MIB EVENTS */
#include "whyoom.h"

#include <stdio.h>
#include <stdlib.h>

#define N_WEIGHTS 1000
#define N_LAYERS 25
#define BLOCKS_PER_LAYER 20
#define N_ACTIVATIONS (N_LAYERS * BLOCKS_PER_LAYER)
#define N_LEAKING_STEPS 100
#define LEAK_SIZE ((size_t)64 << 20)
#define SITE(function, line) (&(WhyoomSite){"train.py", function, line})

static const void *address_of(size_t slot)
{
  return (const void *)((slot + 1) * LEAK_SIZE); /* NOLINT(performance-no-int-to-ptr) */
}

static void allocate(size_t slot, size_t size, const WhyoomSite *site)
{
  whyoom_record_alloc(0, address_of(slot), size, size, NULL, site);
}

static void run_step(void)
{
  for (int i = 0; i < N_ACTIVATIONS; i++) {
    int operation = i % BLOCKS_PER_LAYER;
    allocate(N_WEIGHTS + i, (size_t)(operation + 1) << 18, SITE("forward", 20 + operation));
  }
  for (int i = N_ACTIVATIONS; i-- > 0;)
    whyoom_record_free(0, address_of(N_WEIGHTS + i), SITE("backward", 50));
  whyoom_step();
}

int main(int argc, char **argv)
{
  if (argc != 4 || whyoom_start(argv[1], strtoull(argv[2], NULL, 10) << 20) != 0) {
    fputs("usage: bench-record FOLDER MAX_MIB EVENTS\n", stderr);
    return 2;
  }
  for (size_t i = 0; i < N_WEIGHTS; i++)
    allocate(i, 1 << 20, SITE("load", 10));
  size_t n_steps = strtoull(argv[3], NULL, 10) / N_ACTIVATIONS / 2;
  for (size_t n_left = n_steps; n_left > 0; n_left--) {
    if (n_left <= N_LEAKING_STEPS)
      allocate(N_WEIGHTS + N_ACTIVATIONS + n_left, LEAK_SIZE, SITE("remember", 60));
    run_step();
  }
  whyoom_record_oom(0, LEAK_SIZE, 1 << 20, NULL, SITE("remember", 60));
  whyoom_stop();
  return 0;
}
