/* Stacking by group: true heights, colours from the legend, and colours that last. */
#include "support/wo-test-files.h"
#include "wo-test-canvas.h"
#include "wo-test-plot.h"

#include <math.h>
#include <string.h>

#define WIDTH 800
#define HEIGHT 500
#define N_WEIGHTS 40
#define N_STEPS 1500
#define OPAQUE 0xff000000

static void sum_alive(const WoPicture *picture, WoMoment moment, const guint8 *members,
                      gint64 bytes[WO_N_SLOTS])
{
  const WoTimeline *extents = picture->stacking->timeline;
  const guint8 *slots = picture->kind == WO_PLOT_CACHE ? picture->coloring->of_segment
                                                       : picture->coloring->of_allocation;
  memset(bytes, 0, WO_N_SLOTS * sizeof *bytes);
  for (gsize i = 0; i < extents->extents.len; i++) {
    WoExtent extent = wo_timeline_get(extents, i);
    gboolean is_left_out = (members != NULL && members[i] == 0) ||
                           !wo_stacking_includes(picture->stacking, extent) ||
                           wo_slot_set_has(picture->style.hidden, slots[i]);
    if (!is_left_out && wo_extent_is_alive(extent, moment))
      bytes[slots[i]] += extent.size;
  }
}

static int count_rows(const WoPicture *picture, int x, WoRgb color)
{
  int count = 0;
  for (int y = 0; y < picture->height; y++)
    count += wo_test_pixel(picture->surface, x, y) == (OPAQUE | color);
  return count;
}

static double rows_of(const WoPicture *picture, gint64 bytes)
{
  return (double)bytes * picture->height / wo_interval_length(picture->viewport.y);
}

/* Of what is not faded. */
static void assert_true_heights(const WoPicture *picture)
{
  GBytes *highlight = picture->style.highlight;
  const guint8 *members = highlight != NULL ? g_bytes_get_data(highlight, NULL) : NULL;
  g_assert_true(picture->is_grouped);
  for (int x = 0; x < picture->width; x++) {
    gint64 bytes[WO_N_SLOTS];
    sum_alive(picture, picture->columns[x].sample, members, bytes);
    for (guint i = 0; i < picture->summary.n_parts; i++) {
      const WoPart *part = &picture->summary.parts[i];
      if (part->shade >= WO_SHADE_FADED)
        continue;
      gint64 size = wo_slot_set_sum(part->group, bytes);
      int n_rows = count_rows(picture, x, wo_picture_shade_color(picture, part->shade));
      g_assert_cmpint(wo_picture_summary_part_size(picture, 0, i, x), ==, size);
      g_assert_cmpfloat_with_epsilon(n_rows, rows_of(picture, size), 1.001);
    }
    g_assert_cmpint(wo_picture_summary_part_size(picture, 0, picture->summary.n_parts, x), ==, 0);
  }
}

static GBytes *make_random_highlight(const WoTestView *view)
{
  gsize count = view->device->allocations.extents.len;
  guint8 *members = g_new0(guint8, count + 1);
  for (gsize i = 0; i < count; i++)
    members[i] = (guint8)g_rand_boolean(view->random);
  return g_bytes_new_take(members, count);
}

static void check_heights(WoTestView *view)
{
  static const WoAttributeId attributes[] = {WO_BY_SITE, WO_BY_STREAM, WO_BY_ROLE};
  GRand *random = view->random;
  g_autoptr(GBytes) highlight = g_rand_boolean(random) ? make_random_highlight(view) : NULL;
  view->style.stack = WO_STACK_GROUPS;
  view->style.color_by = attributes[g_rand_int_range(random, 0, G_N_ELEMENTS(attributes))];
  view->style.hide_freed = g_rand_int_range(random, 0, 4) == 0;
  view->style.hidden = g_rand_boolean(random) ? g_rand_int(random) & WO_ALL_SLOTS : 0;
  view->style.highlight = highlight;
  g_autoptr(WoPicture) trace = wo_test_view_picture(view, WO_PLOT_TRACE);
  g_autoptr(WoPicture) cache = wo_test_view_picture(view, WO_PLOT_CACHE);
  assert_true_heights(trace);
  assert_true_heights(cache);
}

static WoPicture *paint_whole(WoScene *scene, const WoPlotStyle *style, int width)
{
  const WoDevice *device = wo_scene_get_device(scene);
  WoTestView view = {NULL,   scene, device, wo_viewport_whole(device, WO_AXIS_EVENTS),
                     *style, width, HEIGHT};
  return wo_test_view_picture(&view, WO_PLOT_TRACE);
}

static gboolean is_in_legend(const WoPicture *picture, WoRgb color)
{
  const WoTheme *theme = picture->style.theme;
  for (guint slot = 0; slot < WO_N_SLOTS; slot++) {
    gboolean is_tint = !picture->is_grouped && picture->coloring->n_tinted > 0 &&
                       slot >= WO_SLOT_FIRST_TINT && slot < WO_SLOT_NEUTRAL;
    if ((picture->coloring->labels[slot] != NULL || is_tint) && color == wo_theme_slot(theme, slot))
      return TRUE;
  }
  gboolean has_grey_key = picture->is_grouped
                              ? picture->coloring->n_tinted > 0
                              : picture->has_thin_bands || picture->n_detailed < picture->n_in_view;
  return has_grey_key && color == theme->summary;
}

/* A band's darker edge is one row high, so two solid rows of other colours make an area. */
static void assert_colors_from_legend(const WoPicture *picture)
{
  int n_strange = 0;
  for (int x = 0; x < picture->width; x++) {
    gboolean was_strange = FALSE;
    for (int y = 0; y < picture->height; y++) {
      guint32 pixel = wo_test_pixel(picture->surface, x, y);
      gboolean is_strange = pixel >= OPAQUE && !is_in_legend(picture, pixel & ~OPAQUE);
      n_strange += is_strange && (was_strange || picture->is_grouped);
      was_strange = is_strange;
    }
  }
  g_assert_cmpint(n_strange, <=, picture->is_grouped ? 0 : picture->width * picture->height / 50);
}

static void test_file(gconstpointer path)
{
  g_autoptr(WoSnapshot) snapshot = wo_test_load_path(path);
  g_autoptr(WoScene) scene = wo_scene_new(snapshot, wo_snapshot_default_device(snapshot), NULL);
  WoPlotStyle style = wo_test_style();
  g_autoptr(WoPicture) single = paint_whole(scene, &style, 40);
  assert_colors_from_legend(single);
  style.stack = WO_STACK_GROUPS;
  g_autoptr(WoPicture) grouped = paint_whole(scene, &style, 40);
  assert_colors_from_legend(grouped);
  assert_true_heights(grouped);
}

static void allocate(WoSnapshot *snapshot, guint line, gint64 size, guint64 address)
{
  g_autofree char *frame = g_strdup_printf("a.py:%u:f", line);
  WoStackId stack = wo_test_stack(snapshot, frame);
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  wo_test_add_event(gpu, WO_ACTION_ALLOC, address, size)->stack = stack;
}

static void keep(WoSnapshot *snapshot, guint line, gint64 size)
{
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  allocate(snapshot, line, size, WO_TEST_BASE + (gpu->unpaired_events.len + 1) * WO_GIB);
}

/* Line 1 has the weights and line 2 a large activation. Lines 3 and 4 leak by turns. */
static WoScene *make_leak(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  for (guint i = 0; i < N_WEIGHTS; i++)
    keep(snapshot, 1, 2 * WO_MIB);
  for (guint step = 0; step < N_STEPS; step++) {
    allocate(snapshot, 2, 64 * WO_MIB, WO_TEST_BASE);
    keep(snapshot, 3 + step % 2, WO_MIB);
    wo_test_add_free(snapshot->devices.data[0], WO_TEST_BASE, 64 * WO_MIB);
  }
  return wo_test_finish_scene(snapshot);
}

static void assert_leak_never_stops(WoScene *scene, const WoPlotStyle *style)
{
  g_autoptr(WoPicture) picture = paint_whole(scene, style, 50);
  guint slot = picture->coloring->of_allocation[N_WEIGHTS + 1];
  g_assert_cmpstr(picture->coloring->labels[slot], ==, "a.py:3 f");
  /* Among single allocations, what has leaked within the column is paler. */
  double pale = picture->is_grouped ? 0 : rows_of(picture, N_STEPS / picture->width * WO_MIB);
  for (int x = 0; x < picture->width; x++) {
    gint64 bytes[WO_N_SLOTS];
    sum_alive(picture, picture->columns[x].sample, NULL, bytes);
    int n_rows = count_rows(picture, x, wo_theme_slot(style->theme, slot));
    g_assert_cmpfloat_with_epsilon(n_rows, rows_of(picture, bytes[slot]), 1.001 + pale);
  }
}

static void test_leak_never_stops(void)
{
  g_autoptr(WoScene) scene = make_leak();
  WoPlotStyle style = wo_test_style();
  style.detail = 1000;
  assert_leak_never_stops(scene, &style);
  style.stack = WO_STACK_AUTO;
  assert_leak_never_stops(scene, &style);
}

static void test_thin_neighbours_do_not_blend(void)
{
  g_autoptr(WoScene) scene = make_leak();
  WoPlotStyle style = wo_test_style();
  g_autoptr(WoPicture) picture = paint_whole(scene, &style, 50);
  g_assert_true(picture->has_thin_bands);
  assert_colors_from_legend(picture);
}

static void test_default_mode(void)
{
  g_autoptr(WoScene) thin = make_leak();
  g_autoptr(WoSnapshot) snapshot = wo_test_load_fixture("oom_fragmentation.pickle");
  g_autoptr(WoScene) thick = wo_scene_new(snapshot, wo_snapshot_default_device(snapshot), NULL);
  WoPlotStyle style = wo_test_style();
  style.stack = WO_STACK_AUTO;
  g_assert_true(wo_plot_style_is_grouped(&style, thin, WO_PLOT_TRACE));
  g_assert_false(wo_plot_style_is_grouped(&style, thick, WO_PLOT_TRACE));
}

static void test_pointing(void)
{
  g_autoptr(WoScene) scene = make_leak();
  WoPlotStyle style = wo_test_style();
  style.stack = WO_STACK_GROUPS;
  g_auto(WoTestCanvas) canvas = wo_test_canvas(style.theme, WIDTH, HEIGHT, 1);
  WoViewport whole = wo_viewport_whole(wo_scene_get_device(scene), WO_AXIS_EVENTS);
  WoChart chart = wo_chart_lay_out(scene, &whole, canvas.bounds);
  g_autoptr(WoPicture) picture = wo_test_canvas_draw_chart(&canvas, &chart, WO_PLOT_TRACE, &style);

  double x = chart.area.x + chart.area.width / 2;
  double y = wo_chart_y_of(&chart, 40 * WO_MIB);
  g_autofree char *text = wo_chart_describe(&chart, picture, x, y);
  g_assert_true(g_str_has_prefix(text, "a.py:1 f\n80 MiB\n"));
  WoHit hit = wo_chart_hit(&chart, picture, x, y);
  g_assert_cmpuint(wo_picture_find_largest(picture, hit.group, hit.moment), <, N_WEIGHTS);
  WoSlotSet first_key =
      wo_chart_find_key(&chart, &canvas.pen, picture, chart.legend.x + 4, chart.legend.y + 8);
  g_assert_cmphex(first_key, ==, hit.group);
}

/* Each column must show the whole activation, though most hold only a part of a step. */
static void test_narrow_steps_are_calm(void)
{
  g_autoptr(WoScene) scene = make_leak();
  g_assert_cmpuint(wo_scene_get_facts(scene)->steps.starts.len, >=, N_STEPS / 2 - 1);
  WoPlotStyle style = wo_test_style();
  style.stack = WO_STACK_GROUPS;
  g_autoptr(WoPicture) picture = paint_whole(scene, &style, N_STEPS * 3);
  for (int x = picture->width / 10; x < picture->width * 9 / 10; x++)
    g_assert_cmpint(picture->columns[x].total, >=, picture->columns[x - 1].total);
}

static void test_folded_slab(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  allocate(snapshot, 1, WO_MIB, WO_TEST_BASE + WO_GIB);
  wo_test_add_segment(gpu, WO_TEST_BASE, WO_GIB + WO_MIB);
  wo_test_add_block(gpu, WO_BLOCK_ALLOCATED, WO_TEST_BASE, WO_GIB);
  wo_test_add_block(gpu, WO_BLOCK_ALLOCATED, WO_TEST_BASE + WO_GIB, WO_MIB);
  g_autoptr(WoScene) scene = wo_test_finish_scene(snapshot);
  WoPlotStyle style = wo_test_style();
  style.stack = WO_STACK_GROUPS;
  style.folds_slab = TRUE;

  WoViewport whole = wo_viewport_whole(gpu, WO_AXIS_EVENTS);
  WoChart chart = wo_chart_lay_out(scene, &whole, (WoRect){0, 0, WIDTH, HEIGHT});
  g_autoptr(WoPicture) picture = wo_chart_begin_picture(&chart, WO_PLOT_TRACE, &style, &whole, 1);
  wo_picture_lay_out(picture);
  wo_picture_paint(picture);
  g_assert_cmpfloat(picture->viewport.y.start, ==, WO_GIB);
  int n_rows = count_rows(picture, picture->width - 1, style.theme->hues[0]);
  g_assert_cmpint(n_rows, >, picture->height * 3 / 4);
}

/* Line i + 1 keeps sizes[i] MiB. */
static WoScene *make_lines(WoPalette *palette, const gint64 *sizes, guint count)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  for (guint i = 0; i < count; i++)
    keep(snapshot, i + 1, sizes[i] * WO_MIB);
  WoScene *scene = wo_test_finish_scene(snapshot);
  wo_scene_share_palette(scene, palette);
  return scene;
}

static void test_colors_last(void)
{
  static const gint64 early[] = {80, 70, 60, 50, 40, 30, 20, 1};
  static const gint64 late[] = {20, 30, 40, 50, 60, 70, 80, 1, 500, 2};
  g_autoptr(WoPalette) palette = wo_palette_new();
  g_autoptr(WoScene) first = make_lines(palette, early, G_N_ELEMENTS(early));
  g_autoptr(WoScene) second = make_lines(palette, late, G_N_ELEMENTS(late));
  const guint8 *before = wo_scene_get_coloring(first, WO_BY_SITE)->of_allocation;
  const guint8 *after = wo_scene_get_coloring(second, WO_BY_SITE)->of_allocation;
  g_assert_cmpmem(before, 7, after, 7);
  /* The large newcomer takes the hue of the line that is too small to see. */
  g_assert_cmpuint(after[8], ==, before[7]);
  g_assert_cmpuint(after[7], >=, WO_SLOT_FIRST_TINT);
  g_assert_cmpuint(after[9], >=, WO_SLOT_FIRST_TINT);
}

static void test_thinned_history_runs_by_time(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_test_load_fixture("oom_leak.pickle");
  WoDevice *device = snapshot->devices.data[0];
  g_assert_cmpint(wo_axis_default(device), ==, WO_AXIS_EVENTS);
  device->thinned_until = 100;
  g_assert_cmpint(wo_axis_default(device), ==, WO_AXIS_TIME);
}

static void test_failed_request_is_beside_the_plot(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  for (guint i = 0; i < 2000; i++)
    keep(snapshot, 1, WO_MIB);
  wo_test_add_event(snapshot->devices.data[0], WO_ACTION_OOM, 0, 150 * WO_MIB);
  g_autoptr(WoScene) scene = wo_test_finish_scene(snapshot);
  WoPlotStyle style = wo_test_style();
  g_auto(WoTestCanvas) canvas = wo_test_canvas(style.theme, WIDTH, HEIGHT, 1);
  WoViewport whole = wo_viewport_whole(wo_scene_get_device(scene), WO_AXIS_EVENTS);
  WoChart chart = wo_chart_lay_out(scene, &whole, canvas.bounds);
  g_autoptr(WoPicture) picture = wo_test_canvas_draw_chart(&canvas, &chart, WO_PLOT_TRACE, &style);

  g_assert_cmpuint(wo_test_canvas_count(&canvas, chart.area, style.theme->alarm), ==, 0);
  WoRect margin = {chart.area.x + chart.area.width + 10, chart.area.y, 1, chart.area.height};
  guint n_empty = wo_test_canvas_count(&canvas, margin, style.theme->background);
  g_assert_cmpfloat_with_epsilon(margin.height - n_empty, rows_of(picture, 150 * WO_MIB), 1.5);
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  wo_test_add_for_random_views("/groups/true-heights", check_heights);
  wo_test_add_for_all_files("/groups/file", test_file);
  g_test_add_func("/groups/leak-never-stops", test_leak_never_stops);
  g_test_add_func("/groups/thin-neighbours-do-not-blend", test_thin_neighbours_do_not_blend);
  g_test_add_func("/groups/default-mode", test_default_mode);
  g_test_add_func("/groups/pointing", test_pointing);
  g_test_add_func("/groups/narrow-steps-are-calm", test_narrow_steps_are_calm);
  g_test_add_func("/groups/folded-slab", test_folded_slab);
  g_test_add_func("/groups/colors-last", test_colors_last);
  g_test_add_func("/groups/thinned-history-runs-by-time", test_thinned_history_runs_by_time);
  g_test_add_func("/groups/failed-request", test_failed_request_is_beside_the_plot);
  return g_test_run();
}
