/* job HABIT FOLDER STEPS MAX_SIZE DEVICE...: records a training loop with PyTorch's stacks, fast
 * enough to make hours of steps in a second. HABIT is what it does with memory besides. */
#include "whyoom.h"
#include "writer/wc-recorder.h"

#include <errno.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>

#define KIB ((gsize)1 << 10)
#define MIB ((gsize)1 << 20)
#define N_LAYERS 2
#define WEIGHT (3 * MIB)
#define N_KEPT 400

typedef struct {
  guint64 address;
  gsize size;
} Tensor;

typedef struct {
  guint8 device;
  guint step;
  guint n_steps;
  gsize batch;
  GRand *random;
  guint64 next_address;
  GArray *cached[64]; /* free blocks, by the bits of their size */
  Tensor kept[N_KEPT];
  GQueue backlog;
} Job;

/* Stacks, innermost frame first */

#define STACK(name, ...) static const WhyoomSite name[] = {__VA_ARGS__, {0}}
#define MAIN(line)                                                                                 \
  {                                                                                                \
    "/home/user/project/train.py", "main", line                                                    \
  }
#define TORCH(file, function)                                                                      \
  {                                                                                                \
    "/opt/lib/python3.11/site-packages/torch/" file, function, 100                                 \
  }
#define FORWARD(line)                                                                              \
  {"/home/user/project/model.py", "forward", line}, TORCH("nn/modules/module.py", "_call_impl")

STACK(in_setup, TORCH("nn/modules/linear.py", "__init__"), MAIN(10));
STACK(in_loader, MAIN(20));
STACK(in_linear, FORWARD(5), MAIN(21));
STACK(in_relu, FORWARD(6), MAIN(21));
STACK(in_head, FORWARD(7), MAIN(21));
STACK(in_state, TORCH("optim/adam.py", "_init_group"), TORCH("optim/adam.py", "step"), MAIN(23));
STACK(in_update, TORCH("optim/adam.py", "step"), MAIN(23));
STACK(in_habit, MAIN(30));
static const WhyoomSite in_backward[] = {{0}};

static void describe(const WcStack *stack, WcSymbols *symbols)
{
  for (const WhyoomSite *site = stack->data; site->file != NULL; site++)
    wc_symbols_push_frame(symbols, site->file, site->function, site->line);
}

/* The allocator: blocks of a power of two, from segments that it never gives back */

static void record(Job *self, WcType type, Tensor tensor, gsize block, const WhyoomSite *stack)
{
  wc_recorder_add(&(WcEvent){
      .entry = {tensor.address, tensor.size, .slack = wc_slack(tensor.size, block), .type = type,
                .device = self->device},
      .queue = {self->device == 1 ? 0x1000 : 0},
      .stack = {(guintptr)stack, describe, stack},
  });
}

static guint bits_of(gsize size)
{
  return g_bit_storage(MAX(size, 512) - 1);
}

static void add_segment(Job *self, guint bits, const WhyoomSite *stack)
{
  Tensor segment = {self->next_address, MAX((gsize)1 << bits, 2 * MIB)};
  self->next_address += segment.size;
  if (self->device != WC_CPU)
    record(self, WC_SEGMENT_ALLOC, segment, 0, stack);
  for (guint64 at = segment.address; at < self->next_address; at += (gsize)1 << bits)
    g_array_append_val(self->cached[bits], at);
}

static Tensor take(Job *self, gsize size, const WhyoomSite *stack)
{
  guint bits = bits_of(size);
  if (self->cached[bits] == NULL)
    self->cached[bits] = g_array_new(FALSE, FALSE, sizeof(guint64));
  GArray *cached = self->cached[bits];
  if (cached->len == 0)
    add_segment(self, bits, stack);
  Tensor tensor = {g_array_index(cached, guint64, --cached->len), size};
  record(self, WC_ALLOC, tensor, (gsize)1 << bits, stack);
  return tensor;
}

static void drop(Job *self, Tensor tensor)
{
  if (tensor.size == 0)
    return;
  if (self->device != WC_CPU)
    record(self, WC_FREE_REQUESTED, tensor, 0, NULL);
  record(self, self->device != WC_CPU ? WC_FREE_COMPLETED : WC_FREE, tensor, 0, NULL);
  g_array_append_val(self->cached[bits_of(tensor.size)], tensor.address);
}

/* Habits */

static void keep_in(Job *self, guint slot, gsize size)
{
  Tensor former = self->kept[slot];
  self->kept[slot] = take(self, size, in_habit);
  drop(self, former);
}

static void do_nothing(Job *self)
{
}

static void vary_batches(Job *self)
{
  self->batch = (gsize)g_rand_int_range(self->random, 1, 4096) * KIB;
  keep_in(self, 0, self->batch);
}

static void leak(Job *self)
{
  if (self->step % 50 == 0)
    take(self, 5000, in_habit);
}

static void leak_beside_healthy_use(Job *self)
{
  vary_batches(self);
  leak(self);
}

static void leak_late(Job *self)
{
  if (self->step > self->n_steps / 2)
    leak(self);
}

static void leak_much(Job *self)
{
  if (self->step % 50 == 0)
    take(self, 500000, in_habit);
}

/* A queue that is drained at half the rate at which it is filled. */
static void fall_behind(Job *self)
{
  if (self->step % 50 != 0)
    return;
  guint turn = self->step / 50;
  Tensor tensor = take(self, 5000, in_habit);
  g_queue_push_tail(&self->backlog, g_memdup2(&tensor, sizeof tensor));
  if (turn % 2 != 0) {
    g_autofree Tensor *oldest = g_queue_pop_head(&self->backlog);
    drop(self, *oldest);
  }
}

static void never_free(Job *self)
{
  take(self, 100, in_habit);
}

/* These three turn over a tenth of the run, far more than the recording keeps in full. */
static guint slow_turn(const Job *self)
{
  guint interval = self->n_steps / 10 / N_KEPT;
  return self->step % interval == 0 ? self->step / interval : 0;
}

static void fill_queue(Job *self)
{
  if (slow_turn(self) > 0)
    keep_in(self, slow_turn(self) % N_KEPT, 5000);
}

static void fill_cache(Job *self)
{
  if (slow_turn(self) > 0)
    keep_in(self, (guint)g_rand_int_range(self->random, 0, N_KEPT), 5000);
}

static void collect_each_epoch(Job *self)
{
  for (guint i = 0; slow_turn(self) > 0 && slow_turn(self) % N_KEPT == 0 && i < N_KEPT; i++) {
    drop(self, self->kept[i]);
    self->kept[i] = (Tensor){0};
  }
  fill_queue(self);
}

static const struct {
  const char *name;
  void (*act)(Job *self);
} habits[] = {
    {"healthy", do_nothing},
    {"varying", vary_batches},
    {"leak", leak},
    {"shared-leak", leak_beside_healthy_use},
    {"late-leak", leak_late},
    {"oom", leak_much},
    {"backlog", fall_behind},
    {"never-free", never_free},
    {"queue", fill_queue},
    {"cache", fill_cache},
    {"epochs", collect_each_epoch},
};

/* The loop */

static void update(Job *self)
{
  whyoom_range_begin("Optimizer.step#Adam.step");
  for (int i = 0; self->step == 0 && i < N_LAYERS; i++)
    take(self, WEIGHT, in_state);
  drop(self, take(self, WEIGHT, in_update));
  whyoom_range_end("Optimizer.step#Adam.step");
}

/* The peak is at the end of the forward pass, where no later allocation tells the roles. */
static void train(Job *self)
{
  Tensor activations[N_LAYERS];
  Tensor gradients[N_LAYERS];
  Tensor batch = take(self, self->batch, in_loader);
  for (int i = 0; i < N_LAYERS; i++) {
    Tensor product = take(self, 4 * self->batch, in_linear);
    activations[i] = take(self, 4 * self->batch, in_relu);
    drop(self, product);
  }
  drop(self, take(self, 16 * self->batch, in_head));
  for (int i = N_LAYERS - 1; i >= 0; i--) {
    gradients[i] = take(self, WEIGHT, in_backward);
    drop(self, activations[i]);
  }
  update(self);
  for (int i = 0; i < N_LAYERS; i++)
    drop(self, gradients[i]);
  drop(self, batch);
}

static void start_job(Job *self, const char *device, guint n_steps)
{
  *self = (Job){g_str_equal(device, "cpu") ? WC_CPU : (guint8)atoi(device), .n_steps = n_steps,
                .batch = MIB, g_rand_new_with_seed(1), (guint64)0x7f00 << 32};
  for (int i = 0; i < N_LAYERS; i++)
    take(self, WEIGHT, in_setup);
  if (self->device != WC_CPU)
    record(self, WC_SAMPLE, (Tensor){300 * MIB, 512 * MIB}, 0, NULL);
}

/* getrusage() would count what the parent had when it forked. */
static void print_peak_memory(void)
{
  g_autofree char *status = NULL;
  if (g_file_get_contents("/proc/self/status", &status, NULL, NULL))
    printf("%ld\n", atol(strstr(status, "VmHWM:") + strlen("VmHWM:")) * (long)KIB);
}

int main(int argc, char **argv)
{
  static Job jobs[2];
  gsize n_jobs = (gsize)argc - 5;
  gsize habit = 0;
  g_assert(argc > 5 && n_jobs <= G_N_ELEMENTS(jobs));
  while (habit < G_N_ELEMENTS(habits) && !g_str_equal(habits[habit].name, argv[1]))
    habit++;
  g_assert(habit < G_N_ELEMENTS(habits));
  if (whyoom_start(argv[2], (guint64)atoll(argv[4])) != 0)
    fprintf(stderr, "not recorded: %s\n", g_strerror(errno));

  for (gsize i = 0; i < n_jobs; i++)
    start_job(&jobs[i], argv[5 + i], (guint)atoi(argv[3]));
  while (jobs[0].step < jobs[0].n_steps) {
    habits[habit].act(&jobs[0]);
    for (gsize i = 0; i < n_jobs; i++) {
      train(&jobs[i]);
      jobs[i].step++;
    }
    whyoom_step();
  }
  if (g_str_equal(argv[1], "oom"))
    record(&jobs[0], WC_OOM, (Tensor){MIB, 64 * MIB}, 0, in_loader);
  whyoom_stop();
  print_peak_memory();
  return 0;
}
