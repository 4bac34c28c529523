/* What the legends and headings still say where there is little room. */
#include "plot/segments/wo-segment-map.h"
#include "support/wo-test-files.h"
#include "wo-test-canvas.h"
#include "wo-test-plot.h"

#include <string.h>

/* Pango replaces the end of a text that is too long, so such a one is noted as cut. */
static void note_text(const WoPen *pen, const WoPlacedText *placed, gpointer texts)
{
  const char *mark = pango_layout_is_ellipsized(pen->layout) ? "cut: " : "";
  g_string_append_printf(texts, "%s%s\n", mark, pango_layout_get_text(pen->layout));
}

static WoTestCanvas noting_canvas(int width, GString *texts)
{
  WoTestCanvas canvas = wo_test_canvas(wo_theme_get(FALSE), width, 500, 1);
  canvas.pen.write_text = note_text;
  canvas.pen.write_text_data = texts;
  return canvas;
}

static WoScene *load_scene(const char *name)
{
  g_autofree char *path = wo_test_fixture_path(name);
  g_autoptr(WoSnapshot) snapshot = wo_test_load_path(path);
  return wo_scene_new(snapshot, snapshot->devices.data[0], NULL);
}

static char *list_chart_texts(const char *name, WoPlotKind kind, int width)
{
  g_autoptr(WoScene) scene = load_scene(name);
  GString *texts = g_string_new(NULL);
  g_auto(WoTestCanvas) canvas = noting_canvas(width, texts);
  WoViewport whole = wo_viewport_whole(wo_scene_get_device(scene), WO_AXIS_EVENTS);
  WoChart chart = wo_chart_lay_out(scene, &whole, canvas.bounds);
  WoPlotStyle style = wo_test_style();
  wo_picture_free(wo_test_canvas_draw_chart(&canvas, &chart, kind, &style));
  return g_string_free(texts, FALSE);
}

static void test_keys_keep_line_numbers(void)
{
  g_auto(WoLegend) legend = {0};
  wo_legend_add(&legend, WO_SWATCH_FILL, 0, "a_very_long_näme_for_a_model.py:62 update");
  wo_legend_add(&legend, WO_SWATCH_FILL, 0, "a_very_long_näme_for_a_model.py:64 update");
  wo_legend_add(&legend, WO_SWATCH_FILL, 0, "m.py:7 a_very_long_name_for_a_function");
  g_autoptr(GString) texts = g_string_new(NULL);
  g_auto(WoTestCanvas) canvas = noting_canvas(450, texts);
  wo_legend_draw(&legend, &canvas.pen, (WoRect){0, 0, 450, WO_LINE_HEIGHT});
  g_assert_true(g_pattern_match_simple("a_very*…:62\na_very*…:64\ncut: m.py:7 a*", texts->str));
}

static void test_cache_names_only_its_colors(void)
{
  /* Its segments all come from line 46; line 50 only reuses them. */
  g_autofree char *trace = list_chart_texts("oom_fragmentation.pickle", WO_PLOT_TRACE, 1400);
  g_autofree char *cache = list_chart_texts("oom_fragmentation.pickle", WO_PLOT_CACHE, 1400);
  g_assert_nonnull(strstr(trace, "scenarios.py:50"));
  g_assert_null(strstr(cache, "scenarios.py:50"));
  g_assert_nonnull(strstr(cache, "scenarios.py:46"));
}

static void test_cut_ranges_show_their_name(void)
{
  g_autofree char *texts = list_chart_texts("oom_leak.pickle", WO_PLOT_TRACE, 1400);
  g_assert_nonnull(strstr(texts, "backward ##\n"));
  g_assert_null(strstr(texts, "cut: #"));
}

static void test_map_figures_are_whole(void)
{
  g_autoptr(WoScene) scene = load_scene("oom_leak.pickle");
  WoMoment end = wo_device_last_moment(wo_scene_get_device(scene));
  g_autoptr(WoSegmentMap) map = wo_segment_map_new(scene, end);
  WoPlotStyle style = wo_test_style();
  for (int width = 440; width <= 1100; width += 60) {
    g_autoptr(GString) texts = g_string_new(NULL);
    g_auto(WoTestCanvas) canvas = noting_canvas(width, texts);
    WoMapFrame frame = wo_segment_map_frame(canvas.bounds);
    wo_segment_map_fit(map, frame.area.width, frame.area.height);
    wo_segment_map_draw(map, &canvas.pen, &frame, &style,
                        &(WoMapView){0, WO_NONE, WO_NONE, WO_NONE});
    g_assert_nonnull(strstr(texts->str, "\nLargest free block 44 MiB\n"));
    g_assert_true(strstr(texts->str, "\n60 segments, 1.65 GiB, of which 130 MiB free\n") != NULL ||
                  strstr(texts->str, "\n1.65 GiB · Free 130 MiB\n") != NULL);
  }
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/labels/keys-keep-line-numbers", test_keys_keep_line_numbers);
  g_test_add_func("/labels/cache-names-only-its-colors", test_cache_names_only_its_colors);
  g_test_add_func("/labels/cut-ranges-show-their-name", test_cut_ranges_show_their_name);
  g_test_add_func("/labels/map-figures-are-whole", test_map_figures_are_whole);
  return g_test_run();
}
