#include "support/wo-test-random.h"

#include "support/wo-test-allocator.h"
#include "support/wo-test-build.h"

#include <string.h>

#define N_SOURCE_LINES 12
#define STEPS_PER_PHASE 60

typedef struct {
  const WoTestRecipe *recipe;
  WoSnapshot *snapshot;
  GRand *random;
  WoTestAllocator allocator;
  WoIndexVector live;
  WoIndexVector pending;
} Job;

static guint below(GRand *random, gsize limit)
{
  return (guint)g_rand_int_range(random, 0, (gint32)limit);
}

static gboolean chance(GRand *random, guint percent)
{
  return below(random, 100) < percent;
}

static guint32 take_any(Job *self, WoIndexVector *from)
{
  guint position = below(self->random, from->len);
  guint32 taken = from->data[position];
  from->data[position] = from->data[--from->len];
  return taken;
}

/* Half lie at or next to a multiple of 1 MiB, where the allocator's rules change. */
static gint64 choose_size(GRand *random)
{
  static const gint64 limits[] = {2 * WO_KIB, WO_MIB, 4 * WO_MIB, 12 * WO_MIB, 48 * WO_MIB};
  gint64 size = 1 + below(random, (gsize)limits[below(random, G_N_ELEMENTS(limits))]);
  if (size > WO_MIB && chance(random, 50))
    return size / WO_MIB * WO_MIB - 1 + below(random, 3);
  return size;
}

static void allocate(Job *self)
{
  guint line = 1 + below(self->random, N_SOURCE_LINES);
  g_autofree char *frames = g_strdup_printf("model.py:%u:forward;train.py:7:main", line);
  guint64 stream = below(self->random, MAX(self->recipe->n_streams, 1)) * (guint64)0x1000;
  guint64 pool = self->recipe->private_pools ? below(self->random, 3) : 0;

  WoStackId stack = wo_test_stack(self->snapshot, frames);
  WoContextId context = wo_test_context(self->snapshot, stream, pool);
  gint64 size = choose_size(self->random);
  wo_vector_push(&self->live, wo_test_allocator_allocate(&self->allocator, size, stack, context));
}

static void free_any(Job *self)
{
  guint32 index = take_any(self, &self->live);
  wo_test_allocator_request_free(&self->allocator, index);
  if (self->recipe->pending_frees && chance(self->random, 30))
    wo_vector_push(&self->pending, index);
  else
    wo_test_allocator_complete_free(&self->allocator, index);
}

static void run_step(Job *self, guint step)
{
  gboolean is_growing = step / STEPS_PER_PHASE % 2 == 0;
  if (self->pending.len > 0 && chance(self->random, 12))
    wo_test_allocator_complete_free(&self->allocator, take_any(self, &self->pending));
  else if (self->live.len == 0 || chance(self->random, is_growing ? 75 : 30))
    allocate(self);
  else if (chance(self->random, 4))
    wo_test_allocator_empty_cache(&self->allocator);
  else
    free_any(self);
}

static void omit_event_pools(WoSnapshot *snapshot, WoDevice *device)
{
  for (gsize i = 0; i < device->unpaired_events.len; i++) {
    WoEvent *event = &device->unpaired_events.data[i];
    WoContext context = {.stream = wo_symbols_context(device->symbols, event->context)->stream};
    event->context = wo_symbols_add_context(&snapshot->symbols, &context);
  }
}

static WoMoment after_cut(WoMoment moment, WoMoment n_lost)
{
  return moment == WO_NEVER ? WO_NEVER : MAX(moment, n_lost) - n_lost;
}

static void tell_truth(const WoTestAllocator *allocator, WoMoment n_lost, WoTestTruth *truth)
{
  for (gsize i = 0; i < allocator->allocations.len; i++) {
    WoExtent allocation = allocator->allocations.data[i];
    allocation.birth = after_cut(allocation.birth, n_lost);
    allocation.release = after_cut(allocation.release, n_lost);
    allocation.death = after_cut(allocation.death, n_lost);
    if (allocation.death > 0)
      wo_vector_push(&truth->allocations, allocation);
  }

  const WoEventVector *events = &allocator->device->unpaired_events;
  gint64 reserved = 0;
  for (gsize i = 0; i < events->len; i++) {
    if (i >= n_lost)
      wo_vector_push(&truth->reserved, reserved);
    reserved += wo_action_reserve_sign(events->data[i].action) * events->data[i].size;
  }
  wo_vector_push(&truth->reserved, reserved);
}

void wo_test_truth_clear(WoTestTruth *self)
{
  wo_vector_clear(&self->allocations);
  wo_vector_clear(&self->reserved);
}

WoTestRecipe wo_test_random_recipe(guint32 seed)
{
  g_autoptr(GRand) random = g_rand_new_with_seed(~seed);
  WoTestRecipe recipe = {.seed = seed};
  recipe.n_steps = 1 + below(random, 500);
  recipe.n_streams = 1 + below(random, 3);
  recipe.pending_frees = chance(random, 50);
  recipe.expandable = chance(random, 35);
  recipe.private_pools = chance(random, 35);
  recipe.omit_event_pools = chance(random, 30);
  recipe.max_split_size = chance(random, 20) ? 24 * WO_MIB : 0;
  recipe.cut = chance(random, 40) ? g_rand_double(random) : 0;
  return recipe;
}

WoSnapshot *wo_test_random_snapshot(const WoTestRecipe *recipe, WoTestTruth *truth)
{
  WoSnapshot *snapshot = wo_snapshot_new();
  snapshot->settings.expandable_segments = recipe->expandable;
  snapshot->settings.max_split_size = recipe->max_split_size;
  WoDevice *device = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);

  g_autoptr(GRand) random = g_rand_new_with_seed(recipe->seed);
  Job job = {recipe, snapshot, random};
  wo_test_allocator_init(&job.allocator, device);
  for (guint step = 0; step < recipe->n_steps; step++)
    run_step(&job, step);
  wo_test_allocator_dump(&job.allocator);

  WoMoment n_lost = (WoMoment)(recipe->cut * (double)device->unpaired_events.len);
  if (truth != NULL)
    tell_truth(&job.allocator, n_lost, truth);
  device->unpaired_events.len -= n_lost;
  if (n_lost > 0)
    memmove(device->unpaired_events.data, device->unpaired_events.data + n_lost,
            device->unpaired_events.len * sizeof(WoEvent));
  if (recipe->omit_event_pools)
    omit_event_pools(snapshot, device);

  wo_test_allocator_clear(&job.allocator);
  wo_vector_clear(&job.live);
  wo_vector_clear(&job.pending);
  wo_test_finish(snapshot);
  return snapshot;
}
