/* A summary band that holds the weights, under thousands of larger activations. */
#include "wo-test-canvas.h"
#include "wo-test-plot.h"

#include <math.h>

#define N_WEIGHTS 40
#define N_ACTIVATIONS 3000
#define WEIGHT WO_MIB
#define EMBEDDING (8 * WO_MIB)
#define ACTIVATION (4 * WO_MIB)
#define FIRST_ACTIVATION (1 + 2 * N_WEIGHTS)

static WoScene *make_scene(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  WoStackId lines[] = {wo_test_stack(snapshot, "a.py:1:f"), wo_test_stack(snapshot, "a.py:2:f"),
                       wo_test_stack(snapshot, "a.py:3:f")};
  guint64 address = WO_TEST_BASE;
  wo_test_add_event(gpu, WO_ACTION_ALLOC, address, EMBEDDING)->stack = lines[0];
  address += EMBEDDING;
  for (guint i = 0; i < 2 * N_WEIGHTS; i++, address += WEIGHT)
    wo_test_add_event(gpu, WO_ACTION_ALLOC, address, WEIGHT)->stack = lines[i % 2];
  for (guint i = 0; i < N_ACTIVATIONS; i++) {
    wo_test_add_event(gpu, WO_ACTION_ALLOC, address, ACTIVATION + (i == 0))->stack = lines[2];
    wo_test_add_free(gpu, address, ACTIVATION + (i == 0));
  }
  return wo_test_finish_scene(snapshot);
}

/* Weights, one activation, the optimizer's large state, and then a leak between the other
 * activations, of which every third is larger. */
static WoScene *make_leaking_scene(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  guint64 address = WO_TEST_BASE + 2 * EMBEDDING;
  for (guint i = 0; i < N_WEIGHTS; i++, address += WEIGHT)
    wo_test_add_event(gpu, WO_ACTION_ALLOC, address, WEIGHT);
  for (guint i = 0; i < N_ACTIVATIONS; i++) {
    wo_test_add_event(gpu, WO_ACTION_ALLOC, WO_TEST_BASE, ACTIVATION + (i % 3 == 0));
    wo_test_add_free(gpu, WO_TEST_BASE, ACTIVATION + (i % 3 == 0));
    if (i == 0)
      wo_test_add_event(gpu, WO_ACTION_ALLOC, WO_TEST_BASE + EMBEDDING, EMBEDDING);
    if (i % 50 == 0)
      wo_test_add_event(gpu, WO_ACTION_ALLOC, address + (guint64)i * WEIGHT, WEIGHT);
  }
  return wo_test_finish_scene(snapshot);
}

static WoPicture *make_picture(WoScene *scene, guint32 detail)
{
  WoPlotStyle style = wo_test_style();
  style.detail = detail;
  return wo_test_picture_of_moments(scene, WO_PLOT_TRACE, &style);
}

static WoHit hit_at(const WoPicture *picture, int x, gint64 bytes)
{
  double value = wo_interval_value(picture->viewport.x, (x + 0.5) / picture->width);
  return wo_picture_hit(picture, value, (double)bytes);
}

static WoRgb color_at(const WoPicture *picture, int x, gint64 bytes)
{
  double row = floor(wo_interval_fraction(picture->viewport.y, (double)bytes) * picture->height);
  return wo_test_pixel(picture->surface, x, picture->height - 1 - (int)row) & 0xffffff;
}

static void test_lies_by_age(void)
{
  g_autoptr(WoScene) scene = make_scene();
  g_autoptr(WoPicture) picture = make_picture(scene, 1000);
  int x = FIRST_ACTIVATION + 1;
  gint64 top = EMBEDDING + WEIGHT * 2 * N_WEIGHTS;
  g_assert_cmpuint(picture->bands.len, ==, 1000);
  g_assert_cmpuint(hit_at(picture, x, EMBEDDING - 1).extent, ==, 0);
  g_assert_cmpint(hit_at(picture, x, EMBEDDING).kind, ==, WO_HIT_SUMMARY);
  g_assert_cmpint(hit_at(picture, x, top - 1).kind, ==, WO_HIT_SUMMARY);
  g_assert_cmpuint(hit_at(picture, x, top).extent, ==, FIRST_ACTIVATION);
  g_assert_cmpint(hit_at(picture, x, top + ACTIVATION + 1).kind, ==, WO_HIT_NOTHING);

  g_autofree gint64 *bottoms = g_new(gint64, picture->width);
  wo_picture_trace_extent(picture, FIRST_ACTIVATION, bottoms);
  g_assert_cmpint(bottoms[x], ==, top);
  wo_picture_trace_extent(picture, 5, bottoms);
  g_assert_cmpint(bottoms[x], ==, EMBEDDING);
}

static void test_a_leak_does_not_lift_the_weights(void)
{
  g_autoptr(WoScene) scene = make_leaking_scene();
  g_autoptr(WoPicture) picture = make_picture(scene, 1001);
  for (int x = 2 * N_WEIGHTS; x < picture->width; x++) {
    g_assert_cmpuint(hit_at(picture, x, 0).extent, ==, N_WEIGHTS + 1);
    g_assert_cmpint(hit_at(picture, x, EMBEDDING).kind, ==, WO_HIT_SUMMARY);
  }
}

static void test_has_a_part_per_line(void)
{
  g_autoptr(WoScene) scene = make_scene();
  g_autoptr(WoPicture) picture = make_picture(scene, 1000);
  int x = FIRST_ACTIVATION + 1;
  g_assert_cmpuint(picture->summary.n_parts, ==, 3);
  for (guint i = 0; i < 2; i++) {
    gint64 middle = EMBEDDING + WEIGHT * (i * N_WEIGHTS + N_WEIGHTS / 2);
    guint slot = wo_picture_shade_of(picture, 1 + i);
    g_assert_cmpint(hit_at(picture, x, middle).bytes, ==, N_WEIGHTS * WEIGHT);
    g_assert_cmphex(hit_at(picture, x, middle).group, ==, 1U << slot);
    g_assert_cmphex(color_at(picture, x, middle), ==, wo_theme_slot(picture->style.theme, slot));
  }
  for (x = 0; x < picture->width; x++)
    g_assert_cmpint(wo_picture_summary_part_size(picture, 0, 3, x), ==, 0);
}

static void test_low_detail_stays_plain(void)
{
  g_autoptr(WoScene) scene = make_scene();
  g_autoptr(WoPicture) picture = make_picture(scene, 2);
  int x = FIRST_ACTIVATION + 1;
  g_assert_cmpuint(hit_at(picture, x, EMBEDDING).extent, ==, FIRST_ACTIVATION);
  g_assert_cmphex(color_at(picture, x, 50 * WO_MIB), ==, picture->style.theme->summary);
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/long-lived/lies-by-age", test_lies_by_age);
  g_test_add_func("/long-lived/leak-does-not-lift-the-weights",
                  test_a_leak_does_not_lift_the_weights);
  g_test_add_func("/long-lived/has-a-part-per-line", test_has_a_part_per_line);
  g_test_add_func("/long-lived/low-detail-stays-plain", test_low_detail_stays_plain);
  return g_test_run();
}
