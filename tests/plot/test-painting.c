/* The pixels of a picture against its layout. */
#include "plot/trace/wo-band-tree.h"
#include "wo-test-canvas.h"
#include "wo-test-plot.h"

#include <math.h>

#define N_LEAVES 700
#define HEIGHT 120
#define OPAQUE 0xff000000
#define MIXED 3

static const WoRgb colors[] = {0x000000, 0xffffff, 0x00ff00, 0x808080};

static double row_of(const WoPicture *picture, gint64 bytes)
{
  double row = wo_interval_fraction(picture->viewport.y, (double)bytes) * picture->height;
  return CLAMP(row, 0, picture->height);
}

static guint32 pixel_at(const WoPicture *picture, int x, int row)
{
  return wo_test_pixel(picture->surface, x, picture->height - 1 - row);
}

static int count_rows(const WoPicture *picture, int x, guint least_alpha)
{
  int count = 0;
  for (int row = 0; row < picture->height; row++)
    count += pixel_at(picture, x, row) >> 24 >= least_alpha;
  return count;
}

static void maybe_zoom_y(WoTestView *view)
{
  if (g_rand_boolean(view->random))
    wo_viewport_zoom_y(&view->viewport, view->device, pow(1e4, g_rand_double(view->random)),
                       g_rand_double(view->random) / 2);
}

static void check_outline(WoTestView *view)
{
  maybe_zoom_y(view);
  g_autoptr(WoPicture) picture = wo_test_view_picture(view, WO_PLOT_TRACE);
  for (int x = 0; x < picture->width; x++) {
    const WoColumn *column = &picture->columns[x];
    g_assert_cmpfloat_with_epsilon(count_rows(picture, x, 1), row_of(picture, column->total), 1.01);
    g_assert_cmpfloat_with_epsilon(count_rows(picture, x, 255), row_of(picture, column->trough),
                                   1.01);
  }
}

/* Inside a thick band, the pixel has the colour of what the pointer would find there. */
static void check_colors(WoTestView *view)
{
  maybe_zoom_y(view);
  g_autoptr(WoPicture) picture = wo_test_view_picture(view, WO_PLOT_TRACE);
  WoInterval bytes = picture->viewport.y;
  for (int x = 0; x < picture->width; x++) {
    double value = wo_interval_value(picture->viewport.x, (x + 0.5) / picture->width);
    for (int row = 0; row + 3 < row_of(picture, picture->columns[x].trough); row += 3) {
      WoHit below =
          wo_picture_hit(picture, value, wo_interval_value(bytes, (row - 1.0) / picture->height));
      WoHit above =
          wo_picture_hit(picture, value, wo_interval_value(bytes, (row + 3.0) / picture->height));
      if (below.kind != above.kind || below.extent != above.extent)
        continue;
      WoRgb color = picture->style.theme->summary;
      if (below.kind == WO_HIT_EXTENT)
        color = wo_picture_shade_color(picture, wo_picture_shade_of(picture, below.extent));
      g_assert_cmphex(pixel_at(picture, x, row), ==, OPAQUE | color);
    }
  }
}

static void assert_same_as_afresh(const WoBandTree *tree, const WoPixelColumn *column)
{
  guint32 pixels[HEIGHT];
  WoPixelColumn afresh = {
      pixels, HEIGHT, 0, column->bottom, column->pixels_per_byte, colors, column->mixed_shade};
  WoBandTree copy;
  wo_band_tree_init(&copy, N_LEAVES, column->pixels_per_byte);
  for (gsize leaf = 0; leaf < N_LEAVES; leaf++)
    wo_band_tree_set(&copy, leaf, tree->leaves[leaf]);
  wo_band_tree_paint(&copy, &afresh);
  wo_band_tree_clear(&copy);

  g_assert_cmpint(column->n_painted, ==, afresh.n_painted);
  for (int row = 0; row < afresh.n_painted; row++)
    g_assert_cmphex(column->pixels[row], ==, pixels[row]);
}

static void toggle_random_leaf(WoBandTree *tree, GRand *random)
{
  gsize leaf = (gsize)g_rand_int_range(random, 0, N_LEAVES);
  gint64 size = g_rand_int_range(random, 1, g_rand_int_range(random, 0, 12) == 0 ? 3000 : 60);
  if (tree->leaves[leaf].size > 0)
    wo_band_tree_set(tree, leaf, (WoBandLeaf){0, tree->leaves[leaf].shade});
  else
    wo_band_tree_set(tree, leaf, (WoBandLeaf){size, g_rand_int(random) % MIXED, TRUE});
}

static void test_incremental(void)
{
  for (guint32 seed = 0; seed < 20; seed++) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    guint32 pixels[HEIGHT];
    WoPixelColumn column = {pixels, HEIGHT, .bottom = seed % 2 * 9000.0, .colors = colors};
    column.mixed_shade = seed % 3 > 0 ? MIXED : WO_NO_SHADE;
    column.pixels_per_byte = g_rand_double_range(random, 0.001, 0.01);
    WoBandTree tree;
    wo_band_tree_init(&tree, N_LEAVES, column.pixels_per_byte);
    for (int step = 0; step < 300; step++) {
      for (int i = g_rand_int_range(random, 0, 4); i >= 0; i--)
        toggle_random_leaf(&tree, random);
      wo_band_tree_paint(&tree, &column);
      assert_same_as_afresh(&tree, &column);
    }
    wo_band_tree_clear(&tree);
  }
}

/* Black and white by turns, 0.7 pixels each: one by one, they would make a pattern of stripes. */
static void test_thin_bands_are_calm(void)
{
  guint32 pixels[HEIGHT];
  WoPixelColumn column = {pixels, HEIGHT, .pixels_per_byte = 0.1, colors, MIXED};
  WoBandTree tree;
  wo_band_tree_init(&tree, N_LEAVES, column.pixels_per_byte);
  for (gsize leaf = 0; leaf < N_LEAVES; leaf++)
    wo_band_tree_set(&tree, leaf, (WoBandLeaf){7, leaf % 2});
  wo_band_tree_paint(&tree, &column);
  wo_band_tree_clear(&tree);

  g_assert_cmpint(column.n_painted, ==, HEIGHT);
  for (int row = 0; row < HEIGHT; row++)
    g_assert_cmphex(pixels[row], ==, OPAQUE | colors[MIXED]);
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  wo_test_add_for_random_views("/painting/peaks-and-troughs", check_outline);
  wo_test_add_for_random_views("/painting/colors", check_colors);
  g_test_add_func("/painting/incremental", test_incremental);
  g_test_add_func("/painting/thin-bands-are-calm", test_thin_bands_are_calm);
  return g_test_run();
}
