/* A recording's capacity line, band of outside memory and thinned stretch. */
#include "wo-test-canvas.h"
#include "wo-test-plot.h"

#include <string.h>

#define RESERVED (512 * WO_MIB)

/* The memory outside PyTorch doubles halfway through. */
static WoScene *make_scene(gint64 total, WoMoment thinned_until)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  wo_test_add_event(gpu, WO_ACTION_SEGMENT_ALLOC, WO_TEST_BASE, RESERVED);
  wo_test_add_segment(gpu, WO_TEST_BASE, RESERVED);
  for (guint64 i = 0; i < 8; i++) {
    wo_test_add_event(gpu, WO_ACTION_ALLOC, WO_TEST_BASE + i * WO_MIB, WO_MIB);
    wo_test_add_block(gpu, WO_BLOCK_ALLOCATED, WO_TEST_BASE + i * WO_MIB, WO_MIB);
  }
  wo_vector_push(&gpu->samples, (WoSample){1, 100 * WO_MIB, total});
  wo_vector_push(&gpu->samples, (WoSample){5, 200 * WO_MIB, total});
  gpu->thinned_until = thinned_until;
  return wo_test_finish_scene(snapshot);
}

static WoRgb color_at(const WoTestCanvas *canvas, const WoChart *chart, WoMoment moment, gint64 mib)
{
  return wo_test_canvas_color(canvas, wo_chart_x_of_moment(chart, moment),
                              wo_chart_y_of(chart, (double)(mib * WO_MIB)));
}

static char *describe(const WoChart *chart, const WoPicture *picture, WoMoment moment)
{
  return wo_chart_describe(chart, picture, wo_chart_x_of_moment(chart, moment), chart->area.y + 5);
}

static void test_band_hangs_from_the_line(void)
{
  g_autoptr(WoScene) scene = make_scene(WO_GIB, 2);
  WoPlotStyle style = wo_test_style();
  g_auto(WoTestCanvas) canvas = wo_test_canvas(style.theme, 600, 400, 1);
  WoViewport whole = wo_viewport_whole(wo_scene_get_device(scene), WO_AXIS_EVENTS);
  WoChart chart = wo_chart_lay_out(scene, &whole, canvas.bounds);
  g_autoptr(WoPicture) picture = wo_test_canvas_draw_chart(&canvas, &chart, WO_PLOT_TRACE, &style);

  WoRgb band = color_at(&canvas, &chart, 3, 970);
  g_assert_cmphex(band, !=, style.theme->background);
  g_assert_cmphex(color_at(&canvas, &chart, 3, 870), ==, style.theme->background);
  g_assert_cmphex(color_at(&canvas, &chart, 7, 870), ==, band);
  g_assert_cmphex(color_at(&canvas, &chart, 7, 800), ==, style.theme->background);
  WoRect line = {chart.area.x, wo_chart_y_of(&chart, WO_GIB) - 3, chart.area.width, 4};
  g_assert_cmpuint(wo_test_canvas_count(&canvas, line, style.theme->alarm), >,
                   chart.area.width / 2);

  g_autofree char *late = describe(&chart, picture, 7);
  g_autofree char *thinned = describe(&chart, picture, 1);
  g_assert_nonnull(strstr(late, "With 200 MiB outside PyTorch, the device uses 712 MiB of 1 GiB"));
  g_assert_nonnull(strstr(thinned, "Thinned"));
}

static void test_far_capacity_is_reached_by_zooming_out(void)
{
  g_autoptr(WoScene) scene = make_scene(80 * WO_GIB, 0);
  const WoDevice *device = wo_scene_get_device(scene);
  WoViewport viewport = wo_viewport_whole(device, WO_AXIS_EVENTS);
  g_assert_cmpfloat(wo_viewport_bytes(&viewport, device).end, <, WO_GIB);

  for (int i = 0; i < 10; i++)
    wo_viewport_zoom_y(&viewport, device, 0.5, 0.5);
  WoInterval bytes = wo_viewport_bytes(&viewport, device);
  g_assert_cmpfloat(bytes.start, ==, 0);
  g_assert_cmpfloat(bytes.end, >, 80 * WO_GIB);
  g_assert_cmpfloat(bytes.end, <, 90 * WO_GIB);
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/capacity/band-hangs-from-the-line", test_band_hangs_from_the_line);
  g_test_add_func("/capacity/far-above", test_far_capacity_is_reached_by_zooming_out);
  return g_test_run();
}
