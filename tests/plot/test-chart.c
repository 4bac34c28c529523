/* A chart on a canvas: stale pictures, HiDPI, the pointer and what the Cache plot shades. */
#include "wo-test-canvas.h"
#include "wo-test-plot.h"

#include <math.h>
#include <string.h>

#define WIDTH 592
#define HEIGHT 400
#define N_ALLOCATIONS 8

/* A staircase of 1 MiB allocations in a 16 MiB segment: allocation i is born at moment i + 2. */
static WoScene *make_staircase(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  wo_test_add_event(gpu, WO_ACTION_SEGMENT_ALLOC, WO_TEST_BASE, 16 * WO_MIB);
  wo_test_add_segment(gpu, WO_TEST_BASE, 16 * WO_MIB);
  for (guint64 i = 0; i < N_ALLOCATIONS; i++) {
    wo_test_add_event(gpu, WO_ACTION_ALLOC, WO_TEST_BASE + i * WO_MIB, WO_MIB);
    wo_test_add_block(gpu, WO_BLOCK_ALLOCATED, WO_TEST_BASE + i * WO_MIB, WO_MIB);
  }
  return wo_test_finish_scene(snapshot);
}

typedef struct {
  WoScene *scene;
  WoPlotStyle style;
  WoTestCanvas canvas;
  WoChart chart;
} Fixture;

static void set_up(Fixture *self, gconstpointer scale)
{
  self->scene = make_staircase();
  self->style = wo_test_style();
  self->style.color_by = WO_BY_ALLOCATION;
  self->canvas = wo_test_canvas(self->style.theme, WIDTH, HEIGHT, *(const int *)scale);
  WoViewport whole = wo_viewport_whole(wo_scene_get_device(self->scene), WO_AXIS_EVENTS);
  self->chart = wo_chart_lay_out(self->scene, &whole, self->canvas.bounds);
}

static void tear_down(Fixture *self, gconstpointer scale)
{
  wo_test_canvas_clear(&self->canvas);
  wo_scene_unref(self->scene);
}

static WoPicture *draw(Fixture *self, WoPlotKind kind)
{
  return wo_test_canvas_draw_chart(&self->canvas, &self->chart, kind, &self->style);
}

static void redraw_stale(Fixture *self, const WoPicture *picture, WoViewport viewport)
{
  self->chart = wo_chart_lay_out(self->scene, &viewport, self->canvas.bounds);
  wo_pen_fill(&self->canvas.pen, self->canvas.bounds, self->style.theme->background, 1);
  wo_chart_draw(&self->chart, &self->canvas.pen, picture);
}

static WoRgb color_at(const Fixture *self, double value, double mebibytes)
{
  return wo_test_canvas_color(&self->canvas, wo_chart_x_of(&self->chart, value),
                              wo_chart_y_of(&self->chart, mebibytes * WO_MIB));
}

static void assert_allocation_at_birth(const Fixture *self, const WoPicture *picture, guint32 index)
{
  g_assert_cmphex(color_at(self, index + 2.2, index + 0.5), ==, self->style.theme->hues[index]);
  g_assert_cmphex(color_at(self, index + 1.8, index + 0.5), ==, self->style.theme->cached);
  WoHit hit = wo_chart_hit(&self->chart, picture, wo_chart_x_of(&self->chart, index + 2.2),
                           wo_chart_y_of(&self->chart, (index + 0.5) * WO_MIB));
  g_assert_cmpuint(hit.extent, ==, index);
}

static void test_places_picture(Fixture *self, gconstpointer scale)
{
  g_autoptr(WoPicture) picture = draw(self, WO_PLOT_TRACE);
  for (guint32 i = 0; i < N_ALLOCATIONS; i++)
    assert_allocation_at_birth(self, picture, i);
}

/* Each of the picture's pixels lands on exactly one of the canvas. */
static void test_is_crisp(Fixture *self, gconstpointer scale)
{
  g_autoptr(WoPicture) picture = draw(self, WO_PLOT_TRACE);
  int left = (int)self->chart.area.x * self->canvas.scale;
  int top = (int)self->chart.area.y * self->canvas.scale;
  /* The reserved line and the peak's mark are drawn over the first and last moments. */
  for (int x = picture->width / 5; x < picture->width * 9 / 10; x++) {
    for (int y = 0; y < picture->height; y++) {
      guint32 pixel = wo_test_pixel(picture->surface, x, y);
      if (pixel >> 24 == 255)
        g_assert_cmphex(wo_test_pixel(self->canvas.surface, left + x, top + y), ==, pixel);
    }
  }
}

static void test_stretches_stale_picture(Fixture *self, gconstpointer scale)
{
  g_autoptr(WoPicture) picture = draw(self, WO_PLOT_TRACE);
  redraw_stale(self, picture, (WoViewport){WO_AXIS_EVENTS, {3.5, 7}, {1.2 * WO_MIB, 5 * WO_MIB}});
  for (guint32 i = 2; i <= 4; i++)
    assert_allocation_at_birth(self, picture, i);

  WoRect margin = {0, 0, self->chart.area.x, HEIGHT};
  g_assert_cmpuint(wo_test_canvas_count(&self->canvas, margin, self->style.theme->hues[1]), ==, 0);
}

static void test_drops_picture_of_other_axis(Fixture *self, gconstpointer scale)
{
  g_autoptr(WoPicture) picture = draw(self, WO_PLOT_TRACE);
  redraw_stale(self, picture, wo_viewport_whole(self->chart.device, WO_AXIS_TIME));
  WoRect area = self->chart.area;
  g_assert_cmpuint(wo_test_canvas_count(&self->canvas, area, self->style.theme->hues[0]), ==, 0);
  WoHit hit = wo_chart_hit(&self->chart, picture, wo_chart_x_of(&self->chart, 5),
                           wo_chart_y_of(&self->chart, 100));
  g_assert_cmpint(hit.kind, ==, WO_HIT_NOTHING);
}

static void test_pointer_between_pixels(Fixture *self, gconstpointer scale)
{
  g_autoptr(WoPicture) picture = draw(self, WO_PLOT_TRACE);
  double edge = wo_chart_x_of(&self->chart, 2);
  double right = self->chart.area.x + self->chart.area.width;
  double y = wo_chart_y_of(&self->chart, 0.5 * WO_MIB);
  g_assert_cmpuint(wo_chart_hit(&self->chart, picture, edge - 0.1, y).extent, ==, WO_NONE);
  g_assert_cmpuint(wo_chart_hit(&self->chart, picture, edge, y).extent, ==, 0);
  g_assert_cmpuint(wo_chart_hit(&self->chart, picture, right - 0.1, y).extent, ==, 0);
}

static void test_outline(Fixture *self, gconstpointer scale)
{
  g_autoptr(WoPicture) picture = draw(self, WO_PLOT_TRACE);
  wo_chart_draw_outline(&self->chart, &self->canvas.pen, picture, 3, TRUE);
  double x = wo_chart_x_of(&self->chart, 8);
  double top = round(wo_chart_y_of(&self->chart, 4 * WO_MIB));
  double bottom = round(wo_chart_y_of(&self->chart, 3 * WO_MIB));
  g_assert_cmphex(wo_test_canvas_color(&self->canvas, x, top - 1), ==, self->style.theme->text);
  g_assert_cmphex(wo_test_canvas_color(&self->canvas, x, bottom), ==, self->style.theme->text);
  g_assert_cmphex(color_at(self, 8, 1.5), ==, self->style.theme->hues[1]);
}

static void test_cache_fades_where_free(Fixture *self, gconstpointer scale)
{
  g_autoptr(WoPicture) picture = draw(self, WO_PLOT_CACHE);
  const WoTheme *theme = self->style.theme;
  g_assert_cmphex(color_at(self, 6.5, 4.5), ==, theme->hues[0]);
  WoRgb unused = color_at(self, 6.5, 5.5);
  g_assert_cmpint(wo_test_color_distance(unused, theme->hues[0]), >, 100);
  g_assert_cmpint(wo_test_color_distance(unused, theme->background), >, 30);
}

static void test_more_pools_than_lanes(void)
{
  const guint64 n_pools = WO_MAX_LANES + 3;
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  for (guint64 pool = 1; pool <= n_pools; pool++) {
    WoContextId context = wo_test_context(snapshot, 0, pool);
    wo_test_add_segment(gpu, WO_TEST_BASE + pool * WO_MIB, WO_MIB)->context = context;
  }
  g_autoptr(WoScene) scene = wo_test_finish_scene(snapshot);
  WoPlotStyle style = wo_test_style();
  style.pool_envelopes = TRUE;
  g_auto(WoTestCanvas) canvas = wo_test_canvas(style.theme, WIDTH, HEIGHT, 1);
  WoViewport whole = wo_viewport_whole(gpu, WO_AXIS_EVENTS);
  WoChart chart = wo_chart_lay_out(scene, &whole, canvas.bounds);
  g_autoptr(WoPicture) picture = wo_test_canvas_draw_chart(&canvas, &chart, WO_PLOT_TRACE, &style);

  double lowest = wo_chart_y_of(&chart, 0.5 * WO_MIB);
  double highest = wo_chart_y_of(&chart, ((double)n_pools - 0.5) * WO_MIB);
  g_autofree char *own = wo_chart_describe(&chart, picture, chart.area.x, lowest);
  g_autofree char *shared = wo_chart_describe(&chart, picture, chart.area.x, highest);
  g_assert_nonnull(strstr(own, "1 MiB free in private pool (0, 1)"));
  g_assert_nonnull(strstr(shared, "5 MiB free in several private pools"));
}

static void add_test(const char *name, void (*test)(Fixture *, gconstpointer))
{
  static const int scales[] = {1, 2};
  for (gsize i = 0; i < G_N_ELEMENTS(scales); i++) {
    g_autofree char *path = g_strdup_printf("/chart/%s/scale-%d", name, scales[i]);
    g_test_add(path, Fixture, &scales[i], set_up, test, tear_down);
  }
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  add_test("places-picture", test_places_picture);
  add_test("is-crisp", test_is_crisp);
  add_test("stretches-stale-picture", test_stretches_stale_picture);
  add_test("drops-picture-of-other-axis", test_drops_picture_of_other_axis);
  add_test("pointer-between-pixels", test_pointer_between_pixels);
  add_test("outline", test_outline);
  add_test("cache-fades-where-free", test_cache_fades_where_free);
  g_test_add_func("/chart/more-pools-than-lanes", test_more_pools_than_lanes);
  return g_test_run();
}
