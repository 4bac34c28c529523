#include "support/wo-test-invariants.h"

#include "model/wo-state.h"

#define N_SAMPLED_MOMENTS 8

static void check_series(const WoSeries *series)
{
  WoExtremes extremes = wo_series_overall(series);
  g_assert_cmpint(extremes.low, >=, 0);
  g_assert_cmpint(extremes.high, <=, WO_MAX_BYTES);
}

static void check_extents(const WoDevice *device, const WoTimeline *timeline)
{
  WoMoment last_birth = 0;
  for (gsize i = 0; i < timeline->extents.len; i++) {
    WoExtent extent = wo_timeline_get(timeline, i);
    g_assert_cmpuint(extent.birth, >=, last_birth);
    g_assert_cmpuint(extent.birth, <=, extent.release);
    g_assert_cmpuint(extent.birth, <, extent.death);
    g_assert_cmpuint(extent.release, <=, extent.death);
    g_assert_cmpint(extent.size, >=, 0);
    g_assert_cmpint(extent.footprint, >=, extent.size);
    g_assert_cmpuint(extent.stack, <, wo_interner_count(&device->symbols->stacks));
    g_assert_cmpuint(extent.context, <, wo_interner_count(&device->symbols->contexts));
    last_birth = extent.birth;
  }
  check_series(&timeline->total);
}

static void check_total(const WoTimeline *timeline, WoMoment moment)
{
  gint64 sum = 0;
  for (gsize i = 0; i < timeline->extents.len; i++) {
    if (wo_extent_is_alive(wo_timeline_get(timeline, i), moment))
      sum += wo_timeline_get(timeline, i).size;
  }
  g_assert_cmpint(wo_series_at(&timeline->total, moment), ==, sum);
}

static void check_state(const WoDevice *device, WoMoment moment)
{
  g_autoptr(WoState) state = wo_state_new(device, moment);
  const WoStateTotals *totals = &state->totals;
  g_assert_cmpint(MIN(totals->live, totals->waste), >=, 0);
  g_assert_cmpint(MIN(totals->pending, totals->free), >=, 0);
  g_assert_cmpint(totals->live + totals->waste + totals->pending + totals->free, ==,
                  totals->reserved);

  gsize n_placed = 0;
  for (gsize i = 0; i < state->segments.len; i++) {
    g_assert_cmpuint(state->segments.data[i].first_block, ==, n_placed);
    n_placed += state->segments.data[i].n_blocks;
  }
  g_assert_cmpuint(n_placed, ==, state->blocks.len);
}

static void check_times(const WoDevice *device)
{
  for (gsize i = 1; i < device->events.len; i++)
    g_assert_cmpint(wo_device_get_event_time(device, i - 1), <=,
                    wo_device_get_event_time(device, i));
  for (gsize i = 0; i < device->ranges.len; i++) {
    const WoRange *range = &device->ranges.data[i];
    g_assert_cmpuint(range->start, <=, range->end);
    g_assert_cmpuint(range->end, <=, device->events.len);
  }
}

static void check_device(const WoDevice *device)
{
  check_extents(device, &device->allocations);
  check_extents(device, &device->segments);
  check_series(&device->allocated);
  check_series(&device->reserved);
  check_times(device);
  for (guint i = 0; i <= N_SAMPLED_MOMENTS; i++) {
    WoMoment moment = (WoMoment)(device->events.len * i / N_SAMPLED_MOMENTS);
    check_total(&device->allocations, moment);
    check_total(&device->segments, moment);
    check_state(device, moment);
  }
}

void wo_test_check_invariants(const WoSnapshot *snapshot)
{
  for (gsize i = 0; i < snapshot->devices.len; i++)
    check_device(snapshot->devices.data[i]);
  for (gsize i = 0; i < snapshot->symbols.texts.len; i++)
    g_assert_true(g_utf8_validate(snapshot->symbols.texts.data[i], -1, NULL));
}
