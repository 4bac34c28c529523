/* What the timelines of pytorch.org/memory_viz get wrong, and these plots must not. */
#include "support/wo-test-files.h"
#include "wo-test-canvas.h"
#include "wo-test-plot.h"

#include <string.h>

static gboolean is_painted(const WoPicture *picture, int x, double bytes)
{
  double from_top = 1 - wo_interval_fraction(picture->viewport.y, bytes);
  return wo_test_pixel(picture->surface, x, (int)(from_top * picture->height)) != 0;
}

/* 100 MiB from before the trace falls to 2 MiB. */
static WoScene *make_fall(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  wo_test_add_free(gpu, WO_TEST_BASE + 2 * WO_MIB, 98 * WO_MIB);
  wo_test_add_segment(gpu, WO_TEST_BASE, 100 * WO_MIB);
  wo_test_add_block(gpu, WO_BLOCK_ALLOCATED, WO_TEST_BASE, 2 * WO_MIB);
  return wo_test_finish_scene(snapshot);
}

static void test_axis_holds_initial_state(void)
{
  g_autoptr(WoScene) scene = make_fall();
  WoPlotStyle style = wo_test_style();
  g_autoptr(WoPicture) picture = wo_test_picture_of_moments(scene, WO_PLOT_TRACE, &style);
  g_assert_cmpfloat(picture->viewport.y.end, >, 100 * WO_MIB);
  g_assert_true(is_painted(picture, 0, 99 * WO_MIB));
  g_assert_false(is_painted(picture, 2, 4 * WO_MIB));
}

static void test_axis_holds_summarised_peak(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  for (guint64 i = 0; i < 50; i++)
    wo_test_add_event(gpu, WO_ACTION_ALLOC, WO_TEST_BASE + i * WO_MIB, WO_MIB);
  g_autoptr(WoScene) scene = wo_test_finish_scene(snapshot);
  WoPlotStyle style = wo_test_style();
  style.detail = 1;
  g_autoptr(WoPicture) picture = wo_test_picture_of_moments(scene, WO_PLOT_TRACE, &style);

  g_assert_cmpint(wo_picture_lane_column(picture, 0, 50)->summarised, ==, 49 * WO_MIB);
  g_assert_true(is_painted(picture, 50, 49.5 * WO_MIB));
  g_assert_false(is_painted(picture, 50, 51 * WO_MIB));
}

static void test_older_allocation_has_true_total(void)
{
  g_autoptr(WoScene) scene = make_fall();
  WoPlotStyle style = wo_test_style();
  g_auto(WoTestCanvas) canvas = wo_test_canvas(style.theme, 600, 400, 1);
  WoViewport whole = wo_viewport_whole(wo_scene_get_device(scene), WO_AXIS_EVENTS);
  WoChart chart = wo_chart_lay_out(scene, &whole, canvas.bounds);
  g_autoptr(WoPicture) picture = wo_test_canvas_draw_chart(&canvas, &chart, WO_PLOT_TRACE, &style);

  double x = wo_chart_x_of_moment(&chart, 0);
  double y = wo_chart_y_of(&chart, WO_MIB);
  g_assert_cmpint(wo_chart_hit(&chart, picture, x, y).bytes, ==, 2 * WO_MIB);
  g_autofree char *text = wo_chart_describe(&chart, picture, x, y);
  g_assert_nonnull(strstr(text, "100 MiB requested"));
}

static void add_in_pool(WoDevice *gpu, WoAction action, gint64 size, WoContextId pool)
{
  wo_test_add_event(gpu, action, WO_TEST_BASE, size)->context = pool;
}

/* The pool is gone by the end, and the default pool has taken over its address. */
static void test_envelopes_grow_and_shrink(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  WoContextId graph = wo_test_context(snapshot, 0, 1);
  add_in_pool(gpu, WO_ACTION_SEGMENT_ALLOC, 20 * WO_MIB, graph);
  add_in_pool(gpu, WO_ACTION_ALLOC, 8 * WO_MIB, graph);
  add_in_pool(gpu, WO_ACTION_FREE, 8 * WO_MIB, graph);
  add_in_pool(gpu, WO_ACTION_SEGMENT_FREE, 20 * WO_MIB, graph);
  add_in_pool(gpu, WO_ACTION_SEGMENT_ALLOC, 20 * WO_MIB, wo_test_context(snapshot, 0, 0));
  wo_test_add_segment(gpu, WO_TEST_BASE, 20 * WO_MIB);
  g_autoptr(WoScene) scene = wo_test_finish_scene(snapshot);
  WoPlotStyle style = wo_test_style();
  style.pool_envelopes = TRUE;
  g_autoptr(WoPicture) picture = wo_test_picture_of_moments(scene, WO_PLOT_TRACE, &style);

  static const gint64 unused_mebibytes[] = {0, 20, 12, 20, 0, 0};
  g_assert_cmpuint(picture->n_lanes, ==, 2);
  for (int x = 0; x < (int)G_N_ELEMENTS(unused_mebibytes); x++) {
    g_assert_cmpint(wo_picture_lane_column(picture, 1, x)->unused, ==,
                    unused_mebibytes[x] * WO_MIB);
    g_assert_cmpint(is_painted(picture, x, 15 * WO_MIB), ==, unused_mebibytes[x] > 0);
  }
}

static void test_cache_follows_mapping(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  wo_test_add_event(gpu, WO_ACTION_SEGMENT_MAP, WO_TEST_BASE, 60 * WO_MIB);
  wo_test_add_event(gpu, WO_ACTION_SEGMENT_UNMAP, WO_TEST_BASE + 20 * WO_MIB, 40 * WO_MIB);
  wo_test_add_segment(gpu, WO_TEST_BASE, 20 * WO_MIB)->is_expandable = TRUE;
  g_autoptr(WoScene) scene = wo_test_finish_scene(snapshot);
  WoPlotStyle style = wo_test_style();
  g_autoptr(WoPicture) picture = wo_test_picture_of_moments(scene, WO_PLOT_CACHE, &style);

  g_assert_cmpint(wo_picture_lane_column(picture, 0, 0)->drawn, ==, 0);
  g_assert_cmpint(wo_picture_lane_column(picture, 0, 1)->drawn, ==, 60 * WO_MIB);
  g_assert_cmpint(wo_picture_lane_column(picture, 0, 2)->drawn, ==, 20 * WO_MIB);
}

/* A lone OOM, and later a burst of many to a pixel. */
static WoScene *make_ooms(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  for (int event = 0; event < 10000; event++) {
    gboolean is_oom = event == 1000 || (event >= 5000 && event < 7000);
    wo_test_add_event(gpu, is_oom ? WO_ACTION_OOM : WO_ACTION_SNAPSHOT, 0, WO_MIB);
  }
  return wo_test_finish_scene(snapshot);
}

static void assert_ooms_marked(WoScene *scene, WoPlotKind kind, WoAxis axis)
{
  WoPlotStyle style = wo_test_style();
  g_auto(WoTestCanvas) canvas = wo_test_canvas(style.theme, 600, 400, 1);
  WoViewport whole = wo_viewport_whole(wo_scene_get_device(scene), axis);
  WoChart chart = wo_chart_lay_out(scene, &whole, canvas.bounds);
  g_autoptr(WoPicture) picture = wo_test_canvas_draw_chart(&canvas, &chart, kind, &style);

  double y = chart.area.y + chart.area.height / 2;
  for (gsize i = 0; i < chart.device->ooms.len; i++) {
    double x = wo_chart_x_of_moment(&chart, chart.device->ooms.data[i] + 1);
    g_assert_cmpuint(wo_test_canvas_count(&canvas, (WoRect){x - 1, y, 4, 1}, style.theme->alarm), >,
                     0);
  }
  double quiet = wo_chart_x_of_moment(&chart, 3000);
  g_assert_cmphex(wo_test_canvas_color(&canvas, quiet, y), !=, style.theme->alarm);
}

static void test_ooms_are_marked(void)
{
  g_autoptr(WoScene) scene = make_ooms();
  assert_ooms_marked(scene, WO_PLOT_TRACE, WO_AXIS_EVENTS);
  assert_ooms_marked(scene, WO_PLOT_CACHE, WO_AXIS_TIME);
}

static void test_annotations_are_shown(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_test_load_fixture("oom_leak.pickle");
  const WoDevice *device = wo_snapshot_default_device(snapshot);
  g_autoptr(WoScene) scene = wo_scene_new(snapshot, device, NULL);
  WoPlotStyle style = wo_test_style();
  g_auto(WoTestCanvas) canvas = wo_test_canvas(style.theme, 800, 500, 1);
  WoViewport whole = wo_viewport_whole(device, WO_AXIS_EVENTS);
  WoChart chart = wo_chart_lay_out(scene, &whole, canvas.bounds);
  g_autoptr(WoPicture) picture = wo_test_canvas_draw_chart(&canvas, &chart, WO_PLOT_TRACE, &style);

  gboolean is_named = FALSE;
  double x = wo_chart_x_of_moment(&chart, 600);
  for (int y = 0; y < chart.rows.height; y++) {
    g_autofree char *text = wo_chart_describe(&chart, picture, x, chart.rows.y + y);
    gboolean is_drawn =
        wo_test_canvas_color(&canvas, x, chart.rows.y + y) != style.theme->background;
    is_named |= is_drawn && text != NULL && strstr(text, "## backward ##") != NULL;
  }
  g_assert_true(is_named);
}

static void test_host_memory_is_shown(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *host = wo_snapshot_ensure_device(snapshot, WO_DEVICE_PINNED, -1);
  wo_test_add_event(host, WO_ACTION_SEGMENT_ALLOC, WO_TEST_BASE, 4 * WO_MIB);
  wo_test_add_event(host, WO_ACTION_ALLOC, WO_TEST_BASE, 4 * WO_MIB);
  wo_test_add_segment(host, WO_TEST_BASE, 4 * WO_MIB);
  wo_test_add_block(host, WO_BLOCK_ALLOCATED, WO_TEST_BASE, 4 * WO_MIB);
  g_autoptr(WoScene) scene = wo_test_finish_scene(snapshot);
  WoPlotStyle style = wo_test_style();
  g_autoptr(WoPicture) picture = wo_test_picture_of_moments(scene, WO_PLOT_TRACE, &style);
  g_assert_false(is_painted(picture, 1, 3 * WO_MIB));
  g_assert_true(is_painted(picture, 2, 3 * WO_MIB));
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/web-viewer/cache-follows-mapping", test_cache_follows_mapping);
  g_test_add_func("/web-viewer/axis-holds-initial-state", test_axis_holds_initial_state);
  g_test_add_func("/web-viewer/axis-holds-summarised-peak", test_axis_holds_summarised_peak);
  g_test_add_func("/web-viewer/older-allocation-has-true-total",
                  test_older_allocation_has_true_total);
  g_test_add_func("/web-viewer/envelopes-grow-and-shrink", test_envelopes_grow_and_shrink);
  g_test_add_func("/web-viewer/ooms-are-marked", test_ooms_are_marked);
  g_test_add_func("/web-viewer/annotations-are-shown", test_annotations_are_shown);
  g_test_add_func("/web-viewer/host-memory-is-shown", test_host_memory_is_shown);
  return g_test_run();
}
