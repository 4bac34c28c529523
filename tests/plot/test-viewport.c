/* Zooming, panning and the minimap's brush. */
#include "plot/trace/wo-minimap.h"
#include "wo-test-canvas.h"
#include "wo-test-plot.h"

#include <math.h>

#define EPSILON 1e-6

static const WoRect strip = {10, 0, 500, WO_MINIMAP_HEIGHT};

static void assert_inside_trace(const WoViewport *viewport, const WoDevice *device)
{
  WoViewport whole = wo_viewport_whole(device, viewport->axis);
  g_assert_cmpfloat(viewport->x.start, >=, whole.x.start);
  g_assert_cmpfloat(viewport->x.end, <=, whole.x.end);
  g_assert_cmpfloat(wo_interval_length(viewport->x), >, 0);

  WoInterval bytes = wo_viewport_bytes(viewport, device);
  g_assert_cmpfloat(bytes.start, >=, 0);
  g_assert_cmpfloat(bytes.end, <=, wo_viewport_bytes(&whole, device).end);
  g_assert_cmpfloat(wo_interval_length(bytes), >, 0);
}

static void move_at_random(WoTestView *view)
{
  WoViewport *viewport = &view->viewport;
  double factor = pow(1000, g_rand_double_range(view->random, -1, 1));
  double fraction = g_rand_double(view->random);
  double distance = g_rand_double_range(view->random, -3, 3);
  switch (g_rand_int_range(view->random, 0, 5)) {
  case 0:
    wo_viewport_zoom_x(viewport, view->device, factor, fraction);
    break;
  case 1:
    wo_viewport_zoom_y(viewport, view->device, factor, fraction);
    break;
  case 2:
    wo_viewport_pan(viewport, view->device, distance, -distance);
    break;
  case 3:
    wo_viewport_set_axis(viewport, view->device, !viewport->axis);
    break;
  default:
    *viewport = wo_minimap_drag(strip, view->device, viewport, strip.x + fraction * strip.width,
                                distance * strip.width);
  }
}

static void check_stays_inside(WoTestView *view)
{
  for (int step = 0; step < 100; step++) {
    move_at_random(view);
    assert_inside_trace(&view->viewport, view->device);
  }
  wo_viewport_zoom_x(&view->viewport, view->device, 1e-9, 0.3);
  wo_viewport_zoom_y(&view->viewport, view->device, 1e-12, 0.3);
  g_assert_true(wo_viewport_is_whole(&view->viewport, view->device));
}

static void check_zoom_keeps_anchor(WoTestView *view)
{
  double anchor = g_rand_double(view->random);
  double x = wo_interval_value(view->viewport.x, anchor);
  for (int step = 0; step < 12; step++) {
    wo_viewport_zoom_x(&view->viewport, view->device, 2, anchor);
    g_assert_cmpfloat_with_epsilon(wo_interval_value(view->viewport.x, anchor), x, EPSILON);
  }
  double bytes = wo_interval_value(wo_viewport_bytes(&view->viewport, view->device), anchor);
  wo_viewport_zoom_y(&view->viewport, view->device, 4, anchor);
  WoInterval after = wo_viewport_bytes(&view->viewport, view->device);
  g_assert_cmpfloat_with_epsilon(wo_interval_value(after, anchor), bytes, 1e-3);
}

static void assert_shows(const WoViewport *viewport, const WoDevice *device, WoMoment moment)
{
  g_assert_true(wo_test_moment_is_in(device, viewport->axis, moment, viewport->x));
}

static void check_moments_stay_in_view(WoTestView *view)
{
  const WoDevice *device = view->device;
  gint32 end = (gint32)device->events.len + 1;
  WoMoment first = (WoMoment)g_rand_int_range(view->random, 0, end);
  WoMoment last = (WoMoment)g_rand_int_range(view->random, (gint32)first, end);

  WoViewport viewport = wo_viewport_of_moments(device, view->viewport.axis, first, last);
  for (int turn = 0; turn < 3; turn++) {
    assert_shows(&viewport, device, first);
    assert_shows(&viewport, device, last);
    wo_viewport_set_axis(&viewport, device, !viewport.axis);
  }
}

static void check_reveal(WoTestView *view)
{
  double length = wo_interval_length(view->viewport.x);
  for (WoMoment moment = 0; moment <= view->device->events.len; moment++) {
    wo_viewport_reveal(&view->viewport, view->device, moment);
    assert_shows(&view->viewport, view->device, moment);
    g_assert_cmpfloat_with_epsilon(wo_interval_length(view->viewport.x), length, EPSILON);
  }
}

/* 1,000 moments, so 2 to a pixel of the strip, with one brief peak and one OOM. */
static WoScene *make_minimap_scene(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  while (gpu->unpaired_events.len < 999) {
    if (gpu->unpaired_events.len == 300) {
      wo_test_add_event(gpu, WO_ACTION_ALLOC, WO_TEST_BASE, WO_MIB);
      wo_test_add_event(gpu, WO_ACTION_FREE, WO_TEST_BASE, WO_MIB);
    }
    wo_test_add_event(gpu, gpu->unpaired_events.len == 799 ? WO_ACTION_OOM : WO_ACTION_SNAPSHOT, 0,
                      0);
  }
  return wo_test_finish_scene(snapshot);
}

static void assert_drag(const WoDevice *device, double from, double to, WoBrushGrip grip,
                        WoInterval expected)
{
  WoViewport before = {WO_AXIS_EVENTS, {200, 400}};
  g_assert_cmpint(wo_minimap_grip_at(strip, device, &before, strip.x + from), ==, grip);
  WoViewport after = wo_minimap_drag(strip, device, &before, strip.x + from, strip.x + to);
  g_assert_cmpfloat_with_epsilon(after.x.start, expected.start, EPSILON);
  g_assert_cmpfloat_with_epsilon(after.x.end, expected.end, EPSILON);
}

static void test_brush(void)
{
  g_autoptr(WoScene) scene = make_minimap_scene();
  const WoDevice *device = wo_scene_get_device(scene);
  assert_drag(device, 150, 200, WO_BRUSH_MOVE, (WoInterval){300, 500});
  assert_drag(device, 150, 9000, WO_BRUSH_MOVE, (WoInterval){800, 1000});
  assert_drag(device, 100, 50, WO_BRUSH_START, (WoInterval){100, 400});
  assert_drag(device, 200, 300, WO_BRUSH_END, (WoInterval){200, 600});
  assert_drag(device, 200, 50, WO_BRUSH_END, (WoInterval){100, 200});
  assert_drag(device, 200, 9000, WO_BRUSH_END, (WoInterval){200, 1000});
  assert_drag(device, 400, 300, WO_BRUSH_NEW, (WoInterval){600, 800});
  /* A click centres the view, and one on a grip leaves it alone. */
  assert_drag(device, 400, 400, WO_BRUSH_NEW, (WoInterval){700, 900});
  assert_drag(device, 103, 103, WO_BRUSH_START, (WoInterval){200, 400});
  assert_drag(device, 197, 197, WO_BRUSH_END, (WoInterval){200, 400});
}

static void test_minimap_outline(void)
{
  g_autoptr(WoScene) scene = make_minimap_scene();
  const WoTheme *theme = wo_theme_get(FALSE);
  g_auto(WoTestCanvas) canvas = wo_test_canvas(theme, 520, WO_MINIMAP_HEIGHT, 1);
  wo_minimap_draw_outline(&canvas.pen, strip, scene, WO_PLOT_TRACE, WO_AXIS_EVENTS,
                          (int)strip.width);

  g_assert_cmphex(wo_test_canvas_color(&canvas, strip.x + 149, 6), ==, theme->cached);
  g_assert_cmphex(wo_test_canvas_color(&canvas, strip.x + 150, 6), !=, theme->cached);
  g_assert_cmphex(wo_test_canvas_color(&canvas, strip.x + 400, 6), ==, theme->alarm);
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  wo_test_add_for_random_views("/viewport/stays-inside", check_stays_inside);
  wo_test_add_for_random_views("/viewport/zoom-keeps-anchor", check_zoom_keeps_anchor);
  wo_test_add_for_random_views("/viewport/moments-stay-in-view", check_moments_stay_in_view);
  wo_test_add_for_random_views("/viewport/reveal", check_reveal);
  g_test_add_func("/minimap/brush", test_brush);
  g_test_add_func("/minimap/outline", test_minimap_outline);
  return g_test_run();
}
