/* The layout of pictures against a naive replay of the events. */
#include "wo-test-plot.h"

static double column_middle(const WoPicture *picture, int x)
{
  return wo_interval_value(picture->viewport.x, (x + 0.5) / picture->width);
}

static gboolean has_band(const WoPicture *picture, guint32 extent)
{
  for (gsize i = 0; i < picture->bands.len; i++) {
    if (picture->bands.data[i].extent == extent)
      return TRUE;
  }
  return FALSE;
}

static void assert_hit(const WoPicture *picture, int x, gint64 bottom, gint64 size, WoHitKind kind,
                       guint32 extent)
{
  const gint64 ends[] = {bottom, bottom + size - 1};
  for (gsize i = 0; size > 0 && i < G_N_ELEMENTS(ends); i++) {
    WoHit hit = wo_picture_hit(picture, column_middle(picture, x), (double)ends[i]);
    g_assert_cmpint(hit.kind, ==, kind);
    g_assert_cmpuint(hit.extent, ==, extent);
    g_assert_cmpint(hit.bytes, ==, size);
    g_assert_cmpuint(hit.moment, ==, picture->columns[x].sample);
  }
}

static void assert_traced(const WoPicture *picture, int x, guint32 extent, gint64 bottom)
{
  g_autofree gint64 *bottoms = g_new(gint64, picture->width);
  WoBand band = wo_picture_trace_extent(picture, extent, bottoms);
  g_assert_cmpint(band.first_column, <=, x);
  g_assert_cmpint(band.end_column, >, x);
  g_assert_cmpint(bottoms[x], ==, bottom);
}

static gboolean is_in_lane(const WoPicture *picture, guint lane, const WoExtent *extent)
{
  const WoSymbols *symbols = wo_scene_get_device(picture->scene)->symbols;
  WoPool pool = wo_symbols_context(symbols, extent->context)->pool;
  return picture->n_lanes == 1 || wo_pool_equal(pool, picture->stacking->lanes[lane].pool);
}

static gint64 reserved_in_lane(const WoPicture *picture, guint lane, WoMoment moment)
{
  const WoTimeline *segments = &wo_scene_get_device(picture->scene)->segments;
  gint64 reserved = 0;
  for (gsize i = 0; i < segments->extents.len; i++) {
    WoExtent segment = wo_timeline_get(segments, i);
    if (wo_extent_is_alive(segment, moment) && is_in_lane(picture, lane, &segment))
      reserved += segment.size;
  }
  return reserved;
}

/* Walks up one lane of a column, and returns its top. */
static gint64 assert_lane(const WoPicture *picture, int x, guint lane, const WoTestReplay *replay,
                          gint64 base)
{
  gint64 top = base;
  gint64 summarised = 0;
  for (gsize i = 0; i < replay->stack.len; i++) {
    guint32 index = replay->stack.data[i];
    WoExtent extent = wo_test_allocation(replay->device, index);
    gboolean is_hidden = picture->style.hide_freed && extent.death != WO_NEVER;
    if (is_hidden || !is_in_lane(picture, lane, &extent))
      continue;
    if (!has_band(picture, index)) {
      summarised += extent.size;
      continue;
    }
    assert_hit(picture, x, top, extent.size, WO_HIT_EXTENT, index);
    assert_traced(picture, x, index, top);
    top += extent.size;
  }
  g_assert_cmpint(wo_picture_lane_column(picture, lane, x)->summarised, ==, summarised);
  for (guint part = 0; part <= picture->summary.n_parts; part++) {
    gint64 size = wo_picture_summary_part_size(picture, lane, part, x);
    g_assert_cmpint(size, >=, 0);
    assert_hit(picture, x, top, size, WO_HIT_SUMMARY, WO_NONE);
    top += size;
  }

  gint64 reserved = lane > 0 ? reserved_in_lane(picture, lane, replay->moment) : 0;
  assert_hit(picture, x, top, base + reserved - top, WO_HIT_ENVELOPE, WO_NONE);
  return MAX(top, base + reserved);
}

/* Every byte of every column is where the replay has it, and nothing lies above the last. */
static void check_stack(WoTestView *view)
{
  g_autoptr(WoPicture) picture = wo_test_view_picture(view, WO_PLOT_TRACE);
  g_auto(WoTestReplay) replay = wo_test_replay(view->device);
  for (int x = 0; x < picture->width; x++) {
    wo_test_replay_advance(&replay, picture->columns[x].sample);
    gint64 top = 0;
    for (guint lane = 0; lane < picture->n_lanes; lane++)
      top = assert_lane(picture, x, lane, &replay, top);
    WoHit above = wo_picture_hit(picture, column_middle(picture, x), (double)top);
    g_assert_cmpint(above.kind, ==, WO_HIT_NOTHING);
  }
}

static void check_hide_freed(WoTestView *view)
{
  view->style.hide_freed = TRUE;
  view->style.pool_envelopes = g_rand_boolean(view->random);
  check_stack(view);
}

static void check_envelopes(WoTestView *view)
{
  view->style.pool_envelopes = TRUE;
  check_stack(view);
}

static void check_peaks_and_troughs(WoTestView *view)
{
  g_autoptr(WoPicture) picture = wo_test_view_picture(view, WO_PLOT_TRACE);
  g_autofree gint64 *totals = wo_test_replay_totals(view->device);
  for (int x = 0; x < picture->width; x++) {
    WoInterval span = wo_interval_part(view->viewport.x, x, picture->width);
    gint64 low = G_MAXINT64;
    gint64 high = 0;
    for (WoMoment moment = 0; moment <= view->device->events.len; moment++) {
      if (wo_test_moment_is_in(view->device, view->viewport.axis, moment, span)) {
        low = MIN(low, totals[moment]);
        high = MAX(high, totals[moment]);
      }
    }
    g_assert_cmpint(picture->columns[x].total, ==, high);
    g_assert_cmpint(picture->columns[x].trough, ==, low);
    g_assert_cmpint(totals[picture->columns[x].sample], ==, high);
    g_assert_cmpfloat(picture->viewport.y.end, >, (double)high);
  }
}

static gboolean is_in_view(const WoTestView *view, WoExtent extent)
{
  WoMoment end = MIN(extent.death, wo_device_last_moment(view->device) + 1);
  for (WoMoment moment = extent.birth; moment < end; moment++) {
    if (wo_test_moment_is_in(view->device, view->viewport.axis, moment, view->viewport.x))
      return TRUE;
  }
  return FALSE;
}

static gboolean is_sampled(const WoPicture *picture, WoExtent extent)
{
  for (int x = 0; x < picture->width; x++) {
    if (wo_extent_is_alive(extent, picture->columns[x].sample))
      return TRUE;
  }
  return FALSE;
}

static void check_largest_are_drawn(WoTestView *view)
{
  g_autoptr(WoPicture) picture = wo_test_view_picture(view, WO_PLOT_TRACE);
  const WoTimeline *extents = &view->device->allocations;
  g_auto(WoIndexVector) in_view = {0};
  for (guint32 i = 0; i < extents->extents.len; i++) {
    if (is_in_view(view, wo_timeline_get(extents, i)))
      wo_vector_push(&in_view, i);
  }
  g_assert_cmpuint(picture->n_in_view, ==, in_view.len);
  g_assert_cmpuint(picture->n_detailed, ==, MIN(in_view.len, view->style.detail));

  for (gsize i = 0; i < in_view.len; i++) {
    WoExtent extent = wo_timeline_get(extents, in_view.data[i]);
    guint32 n_larger = 0;
    guint32 n_as_large = 0;
    for (gsize other = 0; other < in_view.len; other++) {
      n_larger += wo_timeline_get(extents, in_view.data[other]).size > extent.size;
      n_as_large += wo_timeline_get(extents, in_view.data[other]).size >= extent.size;
    }
    if (n_larger >= view->style.detail || !is_sampled(picture, extent))
      g_assert_false(has_band(picture, in_view.data[i]));
    else if (n_as_large <= view->style.detail)
      g_assert_true(has_band(picture, in_view.data[i]));
  }
}

static void check_highlight(WoTestView *view)
{
  gsize count = view->device->allocations.extents.len;
  g_autofree guint8 *marks = g_new0(guint8, count + 1);
  for (gsize i = 0; i < count; i++)
    marks[i] = g_rand_int_range(view->random, 0, 5) == 0;
  g_autoptr(GBytes) highlight = g_bytes_new(marks, count);
  g_autoptr(WoPicture) plain = wo_test_view_picture(view, WO_PLOT_TRACE);
  view->style.highlight = highlight;
  g_autoptr(WoPicture) picture = wo_test_view_picture(view, WO_PLOT_TRACE);

  for (guint32 i = 0; i < count; i++) {
    gboolean is_added = marks[i] && is_sampled(picture, wo_test_allocation(view->device, i));
    g_assert_cmpint(has_band(picture, i), ==, has_band(plain, i) || is_added);
    g_assert_cmpint(wo_picture_shade_of(picture, i) >= WO_SHADE_FADED, ==, !marks[i]);
  }
  check_stack(view);
}

static void check_cache(WoTestView *view)
{
  g_autoptr(WoPicture) picture = wo_test_view_picture(view, WO_PLOT_CACHE);
  for (int x = 0; x < picture->width; x++) {
    const WoLaneColumn *part = wo_picture_lane_column(picture, 0, x);
    gint64 reserved = wo_series_at(&view->device->reserved, picture->columns[x].sample);
    g_assert_cmpint(part->drawn + part->summarised, ==, reserved);
    g_assert_cmpint(part->summarised, >=, 0);
    if (view->style.detail == WO_ALL_DETAIL)
      g_assert_cmpint(part->summarised, ==, 0);
  }
}

static void test_zoom_reveals(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  for (gint64 size = 100; size > 0; size--) {
    wo_test_add_event(gpu, WO_ACTION_ALLOC, WO_TEST_BASE, size * WO_KIB);
    wo_test_add_free(gpu, WO_TEST_BASE, size * WO_KIB);
  }
  g_autoptr(WoScene) scene = wo_test_finish_scene(snapshot);
  WoTestView view = {.scene = scene, .style = wo_test_style(), .width = 400, .height = 100};
  view.style.detail = 10;
  const guint32 small = 95;
  WoMoment birth = wo_test_allocation(gpu, small).birth;

  view.viewport = wo_viewport_whole(gpu, WO_AXIS_EVENTS);
  g_autoptr(WoPicture) whole = wo_test_view_picture(&view, WO_PLOT_TRACE);
  g_assert_cmpint(wo_picture_hit(whole, birth + 0.5, 0).kind, ==, WO_HIT_SUMMARY);

  view.viewport = wo_viewport_of_moments(gpu, WO_AXIS_EVENTS, birth - 10, birth + 10);
  g_autoptr(WoPicture) zoomed = wo_test_view_picture(&view, WO_PLOT_TRACE);
  g_assert_cmpuint(wo_picture_hit(zoomed, birth + 0.5, 0).extent, ==, small);
}

/* Enough allocations for several levels of the timeline's tree and several tiers of WoLargest. */
static void test_long_trace(void)
{
  WoTestRecipe recipe = {.seed = 1, .n_steps = 18000, .pending_frees = TRUE};
  g_autoptr(WoSnapshot) snapshot = wo_test_random_snapshot(&recipe, NULL);
  const WoDevice *device = snapshot->devices.data[0];
  g_autoptr(WoScene) scene = wo_scene_new(snapshot, device, NULL);
  WoTestView view = {
      NULL,        scene,       device, wo_viewport_whole(device, WO_AXIS_EVENTS), wo_test_style(),
      .width = 12, .height = 50};
  view.style.detail = 5000;
  check_stack(&view);

  view.style.detail = WO_ALL_DETAIL;
  check_stack(&view);
  g_autoptr(WoPicture) picture = wo_test_view_picture(&view, WO_PLOT_TRACE);
  for (int x = 0; x < picture->width; x++)
    g_assert_cmpint(wo_picture_lane_column(picture, 0, x)->summarised, ==, 0);
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  wo_test_add_for_random_views("/stacking/order-and-offsets", check_stack);
  wo_test_add_for_random_views("/stacking/hide-freed", check_hide_freed);
  wo_test_add_for_random_views("/stacking/envelopes", check_envelopes);
  wo_test_add_for_random_views("/stacking/peaks-and-troughs", check_peaks_and_troughs);
  wo_test_add_for_random_views("/stacking/largest-are-drawn", check_largest_are_drawn);
  wo_test_add_for_random_views("/stacking/highlight", check_highlight);
  wo_test_add_for_random_views("/stacking/cache", check_cache);
  g_test_add_func("/stacking/zoom-reveals", test_zoom_reveals);
  g_test_add_func("/stacking/long-trace", test_long_trace);
  return g_test_run();
}
