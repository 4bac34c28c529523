/* The model of random traces against what the allocator that made them really did. */
#include "model/wo-state.h"
#include "support/wo-test-random.h"

#define N_SEEDS 300

typedef void (*Check)(const WoTestRecipe *recipe, const WoDevice *device, const WoTestTruth *truth);

static void run_on_random_traces(gconstpointer data)
{
  const Check *check = data;
  for (guint32 seed = 0; seed < N_SEEDS; seed++) {
    WoTestRecipe recipe = wo_test_random_recipe(seed);
    g_auto(WoTestTruth) truth = {0};
    g_autoptr(WoSnapshot) snapshot = wo_test_random_snapshot(&recipe, &truth);
    (*check)(&recipe, snapshot->devices.data[0], &truth);
  }
}

static void check_totals(const WoTestRecipe *recipe, const WoDevice *device,
                         const WoTestTruth *truth)
{
  for (WoMoment moment = 0; moment <= device->events.len; moment++) {
    gint64 requested = 0;
    gint64 allocated = 0;
    for (gsize i = 0; i < truth->allocations.len; i++) {
      const WoExtent *allocation = &truth->allocations.data[i];
      if (allocation->birth <= moment && moment < allocation->death)
        requested += allocation->size;
      if (allocation->birth <= moment && moment < allocation->release)
        allocated += allocation->footprint;
    }
    g_assert_cmpint(wo_series_at(&device->allocations.total, moment), ==, requested);
    g_assert_cmpint(wo_series_at(&device->reserved, moment), ==, truth->reserved.data[moment]);
    g_assert_cmpint(wo_series_at(&device->segments.total, moment), ==,
                    truth->reserved.data[moment]);
    if (recipe->cut == 0)
      g_assert_cmpint(wo_series_at(&device->allocated, moment), ==, allocated);
  }
}

/* Only what was there before the trace has birth 0, so a birth and an address name one. */
static const WoExtent *find_true_allocation(const WoTestTruth *truth, const WoExtent *allocation)
{
  const WoExtent *found = truth->allocations.data;
  while (found->birth != allocation->birth || found->address != allocation->address) {
    found++;
    g_assert_cmpuint(found - truth->allocations.data, <, truth->allocations.len);
  }
  return found;
}

static void check_lifetimes(const WoTestRecipe *recipe, const WoDevice *device,
                            const WoTestTruth *truth)
{
  const WoTimeline *allocations = &device->allocations;
  g_assert_cmpuint(allocations->extents.len, ==, truth->allocations.len);
  for (gsize i = 0; i < allocations->extents.len; i++) {
    WoExtent allocation = wo_timeline_get(allocations, i);
    const WoExtent *expected = find_true_allocation(truth, &allocation);
    g_assert_cmpint(allocation.size, ==, expected->size);
    g_assert_cmpuint(allocation.death, ==, expected->death);
    g_assert_cmpint(allocation.birth == 0, ==, i < device->n_older);
    if (expected->release > 0)
      g_assert_cmpuint(allocation.release, ==, expected->release);
    if (expected->birth > 0 || allocation.stack != WO_STACK_NOT_CAPTURED)
      g_assert_cmpuint(allocation.stack, ==, expected->stack);
  }
  g_assert_false(device->disagrees);
  g_assert_false(device->lacks_completions);
}

static void check_order(const WoTestRecipe *recipe, const WoDevice *device,
                        const WoTestTruth *truth)
{
  const WoExtentRow *allocations = device->allocations.extents.data;
  for (gsize i = 1; i < device->allocations.extents.len; i++) {
    if (i < device->n_older)
      g_assert_cmpuint(allocations[i - 1].death, >=, allocations[i].death);
    else
      g_assert_cmpuint(allocations[i - 1].birth, <, allocations[i].birth);
  }
}

static void check_event_links(const WoTestRecipe *recipe, const WoDevice *device,
                              const WoTestTruth *truth)
{
  for (gsize i = 0; i < device->events.len; i++) {
    WoEvent event = wo_device_get_event(device, i);
    guint32 index = device->events.data[i].allocation;
    g_assert_cmpint(index != WO_NONE, ==, event.action <= WO_ACTION_FREE);
    if (index == WO_NONE)
      continue;
    WoExtent allocation = wo_device_get_allocation(device, index);
    const WoMoment moments[] = {
        [WO_ACTION_ALLOC] = allocation.birth,
        [WO_ACTION_FREE_REQUESTED] = allocation.release,
        [WO_ACTION_FREE_COMPLETED] = allocation.death,
    };
    g_assert_cmpuint(moments[event.action], ==, i + 1);
    g_assert_cmpuint(allocation.address, ==, event.address);
  }
}

static void check_footprints(const WoTestRecipe *recipe, const WoDevice *device,
                             const WoTestTruth *truth)
{
  for (gsize i = 0; i < device->allocations.extents.len; i++) {
    WoExtent allocation = wo_device_get_allocation(device, i);
    const WoExtent *expected = find_true_allocation(truth, &allocation);
    /* The gap that a block took is unknown only if neither end of the trace saw the block. */
    if (expected->birth > 0 || expected->death == WO_NEVER)
      g_assert_cmpint(allocation.footprint, ==, expected->footprint);
    else
      g_assert_cmpint(ABS(allocation.footprint - expected->footprint), <=, WO_MIB);
  }
}

static void check_pools(const WoTestRecipe *recipe, const WoDevice *device,
                        const WoTestTruth *truth)
{
  for (gsize i = 0; i < device->allocations.extents.len; i++) {
    WoExtent allocation = wo_device_get_allocation(device, i);
    const WoExtent *true_one = find_true_allocation(truth, &allocation);
    const WoContext *context = wo_symbols_context(device->symbols, allocation.context);
    const WoContext *expected = wo_symbols_context(device->symbols, true_one->context);
    g_assert_cmpuint(context->stream, ==, expected->stream);
    /* The pool of a released segment may be unknown, but is never another's. */
    gboolean is_knowable = !recipe->omit_event_pools || allocation.death == WO_NEVER;
    if (is_knowable || wo_pool_is_private(context->pool))
      g_assert_true(wo_pool_equal(context->pool, expected->pool));
  }
}

/* Walks the blocks, which must lie in order inside the segment, and adds up the gaps. */
static void check_segment(const WoState *state, const WoStateSegment *segment)
{
  guint64 at = segment->address;
  gint64 unused = 0;
  gint64 largest = 0;
  for (gsize i = 0; i <= segment->n_blocks; i++) {
    WoExtent end = {.address = segment->address + (guint64)segment->size};
    WoExtent block = i < segment->n_blocks ? wo_state_block(state, segment->first_block + i) : end;
    guint64 next = block.address;
    g_assert_cmpuint(at, <=, next);
    unused += (gint64)(next - at);
    largest = MAX(largest, (gint64)(next - at));
    at = next + (guint64)block.footprint;
  }
  g_assert_cmpuint(segment->extent, !=, WO_NONE);
  g_assert_cmpint(segment->free, ==, unused);
  g_assert_cmpint(segment->largest_free, ==, largest);
  g_assert_cmpint(state->totals.largest_free, >=, largest);
}

static WoStateTotals add_up_truth(const WoTestTruth *truth, WoMoment moment, gsize *n_blocks)
{
  WoStateTotals totals = {.reserved = truth->reserved.data[moment]};
  for (gsize i = 0; i < truth->allocations.len; i++) {
    const WoExtent *allocation = &truth->allocations.data[i];
    if (moment < allocation->birth || moment >= allocation->death)
      continue;
    (*n_blocks)++;
    if (moment >= allocation->release) {
      totals.pending += allocation->footprint;
    } else {
      totals.live += allocation->size;
      totals.waste += allocation->footprint - allocation->size;
    }
  }
  totals.free = totals.reserved - totals.live - totals.waste - totals.pending;
  return totals;
}

static void check_states(const WoTestRecipe *recipe, const WoDevice *device,
                         const WoTestTruth *truth)
{
  for (WoMoment moment = 0; moment <= device->events.len; moment++) {
    g_autoptr(WoState) state = wo_state_new(device, moment);
    gsize n_blocks = 0;
    WoStateTotals expected = add_up_truth(truth, moment, &n_blocks);
    g_assert_cmpuint(state->blocks.len, ==, n_blocks);
    g_assert_cmpint(state->totals.reserved, ==, expected.reserved);
    for (gsize i = 0; i < state->segments.len; i++)
      check_segment(state, &state->segments.data[i]);
    if (recipe->cut > 0)
      continue;
    g_assert_cmpint(state->totals.live, ==, expected.live);
    g_assert_cmpint(state->totals.waste, ==, expected.waste);
    g_assert_cmpint(state->totals.pending, ==, expected.pending);
    g_assert_cmpint(state->totals.free, ==, expected.free);
  }
}

static void check_last_state(const WoTestRecipe *recipe, const WoDevice *device,
                             const WoTestTruth *truth)
{
  g_autoptr(WoState) state = wo_state_new(device, WO_NEVER);
  g_assert_cmpuint(state->segments.len, ==, device->final_segments.len);
  for (gsize i = 0; i < state->segments.len; i++) {
    const WoStateSegment *segment = &state->segments.data[i];
    const WoSegment *stated = &device->final_segments.data[i];
    const WoContext *context = wo_symbols_context(device->symbols, stated->context);
    g_assert_cmpuint(segment->address, ==, stated->address);
    g_assert_cmpint(segment->size, ==, stated->size);
    g_assert_cmpuint(segment->stream, ==, context->stream);
    g_assert_true(wo_pool_equal(segment->pool, context->pool));
  }
  g_assert_cmpint(state->totals.live + state->totals.waste, ==, device->figures.final_allocated);
}

int main(int argc, char **argv)
{
  static const struct {
    const char *name;
    Check check;
  } tests[] = {
      {"/replay/totals", check_totals},         {"/replay/lifetimes", check_lifetimes},
      {"/replay/order", check_order},           {"/replay/event-links", check_event_links},
      {"/replay/footprints", check_footprints}, {"/replay/pools", check_pools},
      {"/replay/states", check_states},         {"/replay/last-state", check_last_state},
  };
  g_test_init(&argc, &argv, NULL);
  for (gsize i = 0; i < G_N_ELEMENTS(tests); i++)
    g_test_add_data_func(tests[i].name, &tests[i].check, run_on_random_traces);
  return g_test_run();
}
