/* Draws and points at every view of real and of degenerate snapshots. Besides what is asserted
 * here, a canvas checks cairo's status, and the sanitizers watch. */
#include "plot/segments/wo-segment-map.h"
#include "plot/trace/wo-minimap.h"
#include "support/wo-test-files.h"
#include "wo-test-canvas.h"
#include "wo-test-plot.h"

#define N_POINTS 4

typedef struct {
  int width;
  int height;
  int scale;
  gboolean dark;
  WoAxis axis;
  double zoom;
  guint32 detail;
  gboolean hide_freed;
  gboolean pool_envelopes;
} Setting;

static const Setting settings[] = {
    {640, 400, 1, .zoom = 1, .detail = WO_DEFAULT_DETAIL},
    {320, 320, 2, .dark = TRUE, .axis = WO_AXIS_TIME, .zoom = 1, .detail = 7,
     .pool_envelopes = TRUE},
    {400, 240, 1, .axis = WO_AXIS_TIME, .zoom = 1e18, .detail = WO_ALL_DETAIL},
    {400, 240, 1, .zoom = 9, .hide_freed = TRUE, .pool_envelopes = TRUE},
    {1, 1, 1, .zoom = 1, .detail = WO_ALL_DETAIL},
};

static void assert_layout(const WoPicture *picture)
{
  gint64 highest = 0;
  for (int x = 0; x < picture->width; x++) {
    gint64 sum = 0;
    for (guint lane = 0; lane < picture->n_lanes; lane++) {
      const WoLaneColumn *part = wo_picture_lane_column(picture, lane, x);
      g_assert_cmpint(part->summarised, >=, 0);
      sum += part->drawn + part->summarised;
    }
    g_assert_cmpint(sum, ==, wo_series_at(picture->stacking->total, picture->columns[x].sample));
    highest = MAX(highest, sum);
  }

  const WoDevice *device = wo_scene_get_device(picture->scene);
  WoViewport whole = wo_viewport_whole(device, picture->viewport.axis);
  if (wo_interval_length(picture->viewport.x) == wo_interval_length(whole.x))
    g_assert_cmpint(highest, ==, wo_series_overall(picture->stacking->total).high);
}

static void point_at_chart(WoTestCanvas *canvas, const WoChart *chart, const WoPicture *picture)
{
  for (int i = 0; i < N_POINTS; i++) {
    double x = chart->area.x + chart->area.width * (i + 0.5) / N_POINTS;
    double y = chart->area.y + chart->area.height * (1 - 0.01 - 0.2 * i);
    WoHit hit = wo_chart_hit(chart, picture, x, y);
    if (hit.kind == WO_HIT_EXTENT) {
      WoExtent extent = wo_timeline_get(picture->stacking->timeline, hit.extent);
      g_assert_true(wo_extent_is_alive(extent, hit.moment));
      wo_chart_draw_outline(chart, &canvas->pen, picture, hit.extent, i % 2 == 0);
    }
    g_autofree char *text = wo_chart_describe(chart, picture, x, y);
    g_assert_true(g_utf8_validate(text, -1, NULL));
    wo_pen_tooltip(&canvas->pen, x, y, text, &canvas->bounds);
    wo_chart_draw_cursor(chart, &canvas->pen, hit.moment);
  }
}

static void use_chart(WoTestCanvas *canvas, WoScene *scene, WoPlotKind kind, const Setting *setting,
                      const WoPlotStyle *style)
{
  const WoDevice *device = wo_scene_get_device(scene);
  WoViewport viewport = wo_viewport_whole(device, setting->axis);
  wo_viewport_zoom_x(&viewport, device, setting->zoom, 0.7);
  wo_viewport_zoom_y(&viewport, device, setting->zoom, 0.2);
  WoChart chart = wo_chart_lay_out(scene, &viewport, canvas->bounds);
  g_autoptr(WoPicture) picture = wo_test_canvas_draw_chart(canvas, &chart, kind, style);
  assert_layout(picture);
  point_at_chart(canvas, &chart, picture);

  WoRect strip = {0, 0, chart.area.width, WO_MINIMAP_HEIGHT};
  wo_minimap_draw_outline(&canvas->pen, strip, scene, kind, viewport.axis, picture->width);
  wo_minimap_draw_brush(&canvas->pen, strip, device, &viewport);
}

static void use_map(WoTestCanvas *canvas, WoScene *scene, WoMoment moment, const Setting *setting,
                    const WoPlotStyle *style)
{
  g_autoptr(WoSegmentMap) map = wo_segment_map_new(scene, moment);
  WoMapFrame frame = wo_segment_map_frame(canvas->bounds);
  double scale = wo_segment_map_fit(map, frame.area.width, frame.area.height);
  wo_segment_map_flow(map, frame.area.width, scale / setting->zoom);

  WoMapView view = {setting->zoom > 1 ? map->height / 2 : 0, WO_NONE, WO_NONE, WO_NONE};
  for (gsize i = 0; i < map->items.len; i++) {
    const WoMapItem *item = &map->items.data[i];
    WoMapHit hit = wo_segment_map_hit(map, item->x, item->y);
    g_assert_true(hit.item == item);
    g_autofree char *text = wo_segment_map_describe(map, &hit);
    g_assert_true(g_utf8_validate(text, -1, NULL));
    view.selected_allocation = MIN(view.selected_allocation, hit.allocation);
  }
  wo_segment_map_draw(map, &canvas->pen, &frame, style, &view);
}

static void use_device(WoSnapshot *snapshot, const WoDevice *device)
{
  g_autoptr(WoScene) scene = wo_scene_new(snapshot, device, NULL);
  WoMoment crisis = device->ooms.len > 0 ? device->ooms.data[0] + 1 : wo_device_peak_moment(device);
  const WoMoment moments[] = {crisis, WO_NEVER, crisis, 0, crisis};

  for (gsize i = 0; i < G_N_ELEMENTS(settings); i++) {
    const Setting *setting = &settings[i];
    WoPlotStyle style = {wo_theme_get(setting->dark), (WoAttributeId)i, setting->detail,
                         setting->hide_freed, setting->pool_envelopes};
    g_auto(WoTestCanvas) canvas =
        wo_test_canvas(style.theme, setting->width, setting->height, setting->scale);
    use_chart(&canvas, scene, WO_PLOT_TRACE, setting, &style);
    use_chart(&canvas, scene, WO_PLOT_CACHE, setting, &style);
    use_map(&canvas, scene, moments[i], setting, &style);
  }
}

static void test_file(gconstpointer path)
{
  g_autoptr(WoSnapshot) snapshot = wo_test_load_path(path);
  g_assert_cmpuint(snapshot->devices.len, >, 0);
  for (gsize i = 0; i < snapshot->devices.len; i++)
    use_device(snapshot, snapshot->devices.data[i]);
}

static void build_one_event(WoDevice *gpu)
{
  wo_test_add_event(gpu, WO_ACTION_ALLOC, WO_TEST_BASE, 1);
}

static void build_zero_sizes(WoDevice *gpu)
{
  for (WoAction action = 0; action <= WO_ACTION_ANNOTATE; action++)
    wo_test_add_event(gpu, action, WO_TEST_BASE, 0);
  wo_test_add_segment(gpu, WO_TEST_BASE, 0);
  wo_test_add_block(gpu, WO_BLOCK_ALLOCATED, WO_TEST_BASE, 0)->size = 0;
}

static void build_only_segments(WoDevice *gpu)
{
  wo_test_add_segment(gpu, WO_TEST_BASE, 2 * WO_MIB);
}

static void build_only_oom(WoDevice *gpu)
{
  wo_test_add_event(gpu, WO_ACTION_OOM, G_MAXUINT64, WO_MAX_BYTES - 1);
}

static void build_extremes(WoDevice *gpu)
{
  wo_test_add_event(gpu, WO_ACTION_ALLOC, 0, WO_MAX_BYTES / 8)->time_us = 1;
  wo_test_add_event(gpu, WO_ACTION_ALLOC, G_MAXUINT64 - 5, 4096);
  wo_test_add_event(gpu, WO_ACTION_FREE, 0, WO_MAX_BYTES / 8)->time_us = G_MAXINT64;
}

/* Any action on any address: overlapping blocks, double frees, and more pools than lanes. */
static void build_nonsense(WoDevice *gpu, WoSnapshot *snapshot, guint32 seed)
{
  g_autoptr(GRand) random = g_rand_new_with_seed(seed);
  for (int i = 0; i < 300; i++) {
    WoAction action = (WoAction)g_rand_int_range(random, 0, WO_ACTION_ANNOTATE + 1);
    guint64 address = WO_TEST_BASE + (guint64)g_rand_int_range(random, 0, 40) * 4096;
    gint64 size = g_rand_int_range(random, 0, 2 << g_rand_int_range(random, 0, 20));
    WoContextId context = wo_test_context(snapshot, 0, (guint64)g_rand_int_range(random, 0, 30));
    WoEvent *event = wo_test_add_event(gpu, action, address, size);
    event->context = context;
    event->time_us = WO_TEST_EPOCH_US * (seed % 2);
  }
}

typedef struct {
  void (*build)(WoDevice *gpu);
} Oddity;

static void test_oddity(gconstpointer data)
{
  const Oddity *oddity = data;
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  oddity->build(gpu);
  wo_test_finish(snapshot);
  use_device(snapshot, gpu);
}

static void test_nonsense(void)
{
  for (guint32 seed = 0; seed < 12; seed++) {
    g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
    WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
    build_nonsense(gpu, snapshot, seed);
    wo_test_finish(snapshot);
    use_device(snapshot, gpu);
  }
}

static void test_size_limits(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_test_load_fixture("oom_leak.pickle");
  const WoDevice *device = wo_snapshot_default_device(snapshot);
  g_autoptr(WoScene) scene = wo_scene_new(snapshot, device, NULL);
  WoTestView view = {NULL, scene, device, wo_viewport_whole(device, WO_AXIS_EVENTS),
                     wo_test_style()};

  static const int sizes[][2] = {{G_MAXINT, 3}, {3, G_MAXINT}, {0, -1}};
  for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
    view.width = sizes[i][0];
    view.height = sizes[i][1];
    g_autoptr(WoPicture) picture = wo_test_view_picture(&view, WO_PLOT_TRACE);
    assert_layout(picture);
    g_assert_cmphex(wo_test_pixel(picture->surface, picture->width - 1, picture->height - 1), !=,
                    0);
  }
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_data_func("/every-view/one-event", &(Oddity){build_one_event}, test_oddity);
  g_test_add_data_func("/every-view/zero-sizes", &(Oddity){build_zero_sizes}, test_oddity);
  g_test_add_data_func("/every-view/only-segments", &(Oddity){build_only_segments}, test_oddity);
  g_test_add_data_func("/every-view/only-oom", &(Oddity){build_only_oom}, test_oddity);
  g_test_add_data_func("/every-view/extremes", &(Oddity){build_extremes}, test_oddity);
  g_test_add_func("/every-view/nonsense", test_nonsense);
  g_test_add_func("/every-view/size-limits", test_size_limits);
  wo_test_add_for_all_files("/every-view/file", test_file);
  return g_test_run();
}
