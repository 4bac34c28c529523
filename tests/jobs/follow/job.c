/* A stand-in training job for the tests and the benchmark of following. It records into FOLDER
 * through the C API, prints the recording's path, and then obeys lines on standard input, answering
 * "ok":
 *
 *   steps N    make N steps as fast as it can
 *   run RATE   keep making steps at RATE events a second, between commands too; 0 stops
 *   leak SIZE  from now on, each step keeps a block of that size
 *   oom [N]    fail a request, on device 0 or N
 *
 * It ends cleanly at the end of its input. */
#include "whyoom.h"

#include <glib.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define N_LAYERS 250
#define EVENTS_PER_STEP (4 * N_LAYERS)
#define LAYER_SPAN (4 * MIB)
#define LEAK_SEGMENT (64 * MIB)

enum {
  WEIGHTS,
  ACTIVATIONS,
  GRADIENTS,
  N_REGIONS
};

typedef struct {
  guint n_steps;
  size_t leak_size;
  size_t leaked;
  size_t leak_room;
  double rate;
  gint64 next_step_us;
} Job;

static const void *address_of(size_t region, size_t offset)
{
  return GSIZE_TO_POINTER(((region + 1) << 40) + offset);
}

static void allocate(size_t region, size_t layer, size_t size, int line)
{
  WhyoomSite site = {"model.py", "forward", line};
  whyoom_record_alloc(0, address_of(region, layer * LAYER_SPAN), size, size, NULL, &site);
}

static void release(size_t region, size_t layer)
{
  whyoom_record_free(0, address_of(region, layer * LAYER_SPAN),
                     &(WhyoomSite){"train.py", "main", 30});
}

static void make_model(void)
{
  for (size_t region = 0; region < N_REGIONS; region++)
    whyoom_record_segment_alloc(0, address_of(region, 0), N_LAYERS * LAYER_SPAN, NULL,
                                &(WhyoomSite){"train.py", "main", 5});
  for (size_t layer = 0; layer < N_LAYERS; layer++)
    allocate(WEIGHTS, layer, 2 * MIB, 10);
}

static void leak(Job *self)
{
  WhyoomSite site = {"train.py", "main", 42};
  if (self->leaked + self->leak_size > self->leak_room) {
    self->leaked = self->leak_room;
    whyoom_record_segment_alloc(0, address_of(N_REGIONS, self->leaked), LEAK_SEGMENT, NULL, &site);
    self->leak_room += LEAK_SEGMENT;
  }
  whyoom_record_alloc(0, address_of(N_REGIONS, self->leaked), self->leak_size, self->leak_size,
                      NULL, &site);
  self->leaked += self->leak_size;
}

static void make_step(Job *self)
{
  size_t activation_size = (48 + self->n_steps++ * 7 % 17) * (LAYER_SPAN / 64);
  for (size_t layer = 0; layer < N_LAYERS; layer++)
    allocate(ACTIVATIONS, layer, activation_size, 20 + (int)layer % 3);
  if (self->leak_size > 0)
    leak(self);
  for (size_t layer = N_LAYERS; layer-- > 0;) {
    allocate(GRADIENTS, layer, 2 * MIB, 25);
    release(ACTIVATIONS, layer);
  }
  for (size_t layer = 0; layer < N_LAYERS; layer++)
    release(GRADIENTS, layer);
  whyoom_step();
}

static void obey(Job *self, const char *command)
{
  const char *space = strchr(command, ' ');
  guint64 number = space != NULL ? g_ascii_strtoull(space, NULL, 10) : 0;
  if (g_str_has_prefix(command, "steps ")) {
    for (guint64 i = 0; i < number; i++)
      make_step(self);
  } else if (g_str_has_prefix(command, "run ")) {
    self->rate = (double)number;
    self->next_step_us = g_get_monotonic_time();
  } else if (g_str_has_prefix(command, "leak ")) {
    self->leak_size = number;
  } else {
    g_assert_true(g_str_has_prefix(command, "oom"));
    whyoom_record_oom((int)number, 100000 * MIB, MIB, NULL, &(WhyoomSite){"train.py", "main", 50});
  }
}

static void run_until_input(Job *self)
{
  struct pollfd input = {STDIN_FILENO, POLLIN};
  while (self->rate > 0) {
    gint64 wait_ms = (self->next_step_us - g_get_monotonic_time()) / 1000;
    if (poll(&input, 1, (int)MAX(wait_ms, 0)) != 0)
      return;
    make_step(self);
    self->next_step_us += (gint64)(EVENTS_PER_STEP / self->rate * G_USEC_PER_SEC);
  }
}

int main(int argc, char **argv)
{
  if (argc != 3 || whyoom_start(argv[1], g_ascii_strtoull(argv[2], NULL, 10)) != 0) {
    perror("usage: job FOLDER MAX_SIZE");
    return EXIT_FAILURE;
  }
  /* poll() would not see what stdio had read ahead. */
  setvbuf(stdin, NULL, _IONBF, 0);
  setvbuf(stdout, NULL, _IOLBF, 0);
  char line[4096];
  make_model();
  whyoom_get_path(line, sizeof line);
  puts(line);

  Job job = {0};
  while (fgets(line, sizeof line, stdin) != NULL) {
    obey(&job, line);
    puts("ok");
    run_until_input(&job);
  }
  whyoom_stop();
  return EXIT_SUCCESS;
}
