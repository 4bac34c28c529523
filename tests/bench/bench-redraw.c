/* Times whole frames of the plots and tables on one snapshot, and prints them as JSON for run.py.
 *
 *   bench-redraw FILE [CASE...]
 *
 * A frame is everything that the window does for a new view, on one thread. Times are CPU time. */
#include "explain/wo-blame-tree.h"
#include "explain/wo-labels.h"
#include "explain/wo-period-account.h"
#include "plot/flame/wo-flame.h"
#include "plot/segments/wo-segment-map.h"
#include "plot/trace/wo-minimap.h"
#include "read/wo-load.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#define WIDTH 1600
#define HEIGHT 900
#define N_FRAMES 41
#define FEWEST_EVENTS_IN_VIEW 300
#define HIGHLIGHT_EVERY 97
#define ROWS_IN_VIEW 30

typedef struct {
  WoScene *scene;
  const WoDevice *device;
  WoPen pen;
  GRand *random;
  GBytes *highlight;
  WoPicture *picture; /* of the latest frame */
  WoBlameTree *tree;
} Bench;

typedef struct Case Case;

struct Case {
  const char *name;
  /* `progress` goes from 0 in the first frame to 1 in the last. */
  void (*draw_frame)(Bench *bench, const Case *self, double progress);
  guint32 detail;
  WoAxis axis;
  WoPlotKind kind;
  gboolean highlights;
  WoStackMode stack;
  WoMeasure measure;
};

static const WoRect chart_bounds = {0, 0, WIDTH, HEIGHT - WO_MINIMAP_HEIGHT};

static WoPlotStyle style_of(const Bench *bench, const Case *self)
{
  return (WoPlotStyle){
      .theme = bench->pen.theme,
      .detail = self->detail,
      .highlight = self->highlights ? bench->highlight : NULL,
      .stack = self->stack,
  };
}

static void clear_canvas(Bench *bench)
{
  wo_pen_fill(&bench->pen, (WoRect){0, 0, WIDTH, HEIGHT}, bench->pen.theme->background, 1);
}

static void draw_chart(Bench *bench, const WoChart *chart)
{
  clear_canvas(bench);
  wo_chart_draw(chart, &bench->pen, bench->picture);
  WoRect strip = {chart->area.x, chart_bounds.height, chart->area.width, WO_MINIMAP_HEIGHT};
  wo_minimap_draw_brush(&bench->pen, strip, bench->device, &chart->viewport);
}

static void redraw(Bench *bench, WoPlotKind kind, const WoPlotStyle *style,
                   const WoViewport *viewport)
{
  WoChart chart = wo_chart_lay_out(bench->scene, viewport, chart_bounds);
  g_clear_pointer(&bench->picture, wo_picture_free);
  bench->picture = wo_picture_new(bench->scene, kind, style, viewport, (int)chart.area.width,
                                  (int)chart.area.height);
  wo_picture_lay_out(bench->picture);
  wo_picture_paint(bench->picture);
  draw_chart(bench, &chart);
}

/* From the whole trace at 0 to a few hundred events at 1, by equal factors. */
static WoViewport zoomed(const Bench *bench, WoAxis axis, double depth, double anchor)
{
  double deepest = MAX((double)bench->device->events.len / FEWEST_EVENTS_IN_VIEW, 1);
  WoViewport viewport = wo_viewport_whole(bench->device, axis);
  wo_viewport_zoom_x(&viewport, bench->device, pow(deepest, depth), anchor);
  return viewport;
}

static void zoom_frame(Bench *bench, const Case *self, double progress)
{
  WoPlotStyle style = style_of(bench, self);
  WoViewport viewport = zoomed(bench, self->axis, progress, 0.6);
  redraw(bench, self->kind, &style, &viewport);
}

static void pan_frame(Bench *bench, const Case *self, double progress)
{
  WoPlotStyle style = style_of(bench, self);
  WoViewport viewport = zoomed(bench, self->axis, progress, g_rand_double(bench->random));
  redraw(bench, self->kind, &style, &viewport);
}

/* Over the whole trace, where the detail limit matters most. */
static void slider_frame(Bench *bench, const Case *self, double progress)
{
  WoPlotStyle style = style_of(bench, self);
  double most = MIN(self->detail, (double)bench->device->allocations.extents.len);
  style.detail = (guint32)(progress * most);
  WoViewport viewport = wo_viewport_whole(bench->device, self->axis);
  redraw(bench, self->kind, &style, &viewport);
}

static void hover_frame(Bench *bench, const Case *self, double progress)
{
  if (bench->picture == NULL)
    zoom_frame(bench, self, 0);
  WoChart chart = wo_chart_lay_out(bench->scene, &bench->picture->viewport, chart_bounds);
  double x = chart.area.x + progress * (chart.area.width - 1);
  double y = chart.area.y + g_rand_double_range(bench->random, 0.4, 1) * chart.area.height;

  draw_chart(bench, &chart);
  WoHit hit = wo_chart_hit(&chart, bench->picture, x, y);
  if (hit.kind == WO_HIT_EXTENT)
    wo_chart_draw_outline(&chart, &bench->pen, bench->picture, hit.extent, FALSE);
  g_autofree char *text = wo_chart_describe(&chart, bench->picture, x, y);
  wo_pen_tooltip(&bench->pen, x, y, text, &chart_bounds);
}

static void seek_frame(Bench *bench, const Case *self, double progress)
{
  WoMoment moment = (WoMoment)(g_rand_double(bench->random) * (double)bench->device->events.len);
  g_autoptr(WoSegmentMap) map = wo_segment_map_new(bench->scene, moment);
  WoMapFrame frame = wo_segment_map_frame((WoRect){0, 0, WIDTH, HEIGHT});
  wo_segment_map_fit(map, frame.area.width, frame.area.height);

  WoPlotStyle style = style_of(bench, self);
  clear_canvas(bench);
  wo_segment_map_draw(map, &bench->pen, &frame, &style, &(WoMapView){0, WO_NONE, WO_NONE, WO_NONE});
}

static void fill_blame(Bench *bench, WoMomentRange period)
{
  g_autoptr(WoPeriodIndex) index = wo_scene_index_blame(bench->scene, WO_BY_SITE, NULL);
  wo_blame_tree_set_answer(bench->tree, wo_scene_get_facts(bench->scene), index,
                           wo_period_query(index, period));
  const WoIndexVector *rows = wo_blame_tree_get_rows(bench->tree);
  for (gsize row = 0; row < MIN(rows->len, ROWS_IN_VIEW); row++) {
    for (WoBlameColumn column = WO_BLAME_NET; column < WO_N_BLAME_COLUMNS; column++)
      wo_blame_tree_format(bench->tree, rows->data[row], column);
  }
}

static void fill_blocks(Bench *bench, const WoBlockChoice *choice)
{
  const WoFacts *facts = wo_scene_get_facts(bench->scene);
  g_auto(WoIndexVector) blocks = {0};
  wo_block_choice_list(choice, bench->device, &blocks);
  wo_blocks_sort(facts, wo_describe_key, WO_BLOCK_SIZE, TRUE, &blocks);
  for (gsize row = 0; row < MIN(blocks.len, ROWS_IN_VIEW); row++) {
    for (WoBlockColumn column = 0; column < WO_N_BLOCK_COLUMNS; column++)
      g_free(wo_describe_block_cell(facts, blocks.data[row], column));
  }
}

/* A range is dragged out from near the start to the end. This makes Blame's rows, its list of
 * blocks and its flame graph, down to the text of the cells; GTK would draw that. */
static void tables_frame(Bench *bench, const Case *self, double progress)
{
  WoMoment end = wo_device_last_moment(bench->device);
  WoMoment first = end / 20;
  WoMomentRange period = {first, first + 1 + (WoMoment)(progress * (end - first))};
  WoBlockChoice choice = {period, self->measure};
  fill_blame(bench, period);
  fill_blocks(bench, &choice);
  wo_flame_free(wo_flame_new(wo_scene_get_sites(bench->scene), &choice));
}

static const Case cases[] = {
    {"pan", pan_frame, WO_DEFAULT_DETAIL},
    {"zoom", zoom_frame, WO_DEFAULT_DETAIL},
    {"slider", slider_frame, 2 * WO_DEFAULT_DETAIL},
    {"pan_stacked", pan_frame, .stack = WO_STACK_GROUPS},
    {"zoom_stacked", zoom_frame, .stack = WO_STACK_GROUPS},
    {"zoom_stacked_time_axis", zoom_frame, .axis = WO_AXIS_TIME, .stack = WO_STACK_GROUPS},
    {"zoom_stacked_highlight", zoom_frame, .highlights = TRUE, .stack = WO_STACK_GROUPS},
    {"pan_all_detail", pan_frame, WO_ALL_DETAIL},
    {"zoom_all_detail", zoom_frame, WO_ALL_DETAIL},
    {"slider_all_detail", slider_frame, WO_ALL_DETAIL},
    {"zoom_time_axis", zoom_frame, WO_DEFAULT_DETAIL, WO_AXIS_TIME},
    {"zoom_cache", zoom_frame, WO_DEFAULT_DETAIL, .kind = WO_PLOT_CACHE},
    {"zoom_highlight", zoom_frame, WO_DEFAULT_DETAIL, .highlights = TRUE},
    {"hover", hover_frame, WO_DEFAULT_DETAIL},
    {"segments_seek", seek_frame},
    {"drag_tables", tables_frame, .measure = WO_MEASURE_STILL_ALIVE},
    {"drag_tables_at_peak", tables_frame, .measure = WO_MEASURE_AT_PEAK},
};

static double cpu_milliseconds(void)
{
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static int compare_doubles(const void *a, const void *b)
{
  double first = *(const double *)a;
  double second = *(const double *)b;
  return (first > second) - (first < second);
}

static void run_case(Bench *bench, const Case *self)
{
  g_rand_set_seed(bench->random, 1);
  /* The first picture ranks the allocations and loads the fonts, which is part of opening. */
  self->draw_frame(bench, self, 0);

  double times[N_FRAMES];
  for (int frame = 0; frame < N_FRAMES; frame++) {
    double start = cpu_milliseconds();
    self->draw_frame(bench, self, (double)frame / (N_FRAMES - 1));
    times[frame] = cpu_milliseconds() - start;
  }
  g_clear_pointer(&bench->picture, wo_picture_free);

  qsort(times, N_FRAMES, sizeof *times, compare_doubles);
  g_print("\n  \"%s\": {\"median_ms\": %.3f, \"worst_ms\": %.3f}", self->name, times[N_FRAMES / 2],
          times[N_FRAMES - 1]);
}

static void run_cases(Bench *bench, const char *const *names)
{
  const char *separator = "";
  g_print("{");
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    if (names[0] != NULL && !g_strv_contains(names, cases[i].name))
      continue;
    g_print("%s", separator);
    run_case(bench, &cases[i]);
    separator = ",";
  }
  g_print("\n}\n");
}

/* As from a search that matches one allocation in a hundred or so. */
static GBytes *make_highlight(const WoDevice *device)
{
  gsize count = device->allocations.extents.len;
  guint8 *matches = g_new0(guint8, count + 1);
  for (gsize i = 0; i < count; i += HIGHLIGHT_EVERY)
    matches[i] = TRUE;
  return g_bytes_new_take(matches, count);
}

static void measure(WoSnapshot *snapshot, const WoDevice *device, const char *const *names)
{
  g_autoptr(WoScene) scene = wo_scene_new(snapshot, device, NULL);
  g_autoptr(GRand) random = g_rand_new();
  g_autoptr(GBytes) highlight = make_highlight(device);
  g_autoptr(WoBlameTree) tree = wo_blame_tree_new();
  cairo_surface_t *canvas = cairo_image_surface_create(CAIRO_FORMAT_ARGB32, WIDTH, HEIGHT);
  cairo_t *cr = cairo_create(canvas);

  Bench bench = {scene, device, .random = random, .highlight = highlight, .tree = tree};
  wo_pen_init(&bench.pen, cr, wo_theme_get(FALSE), NULL);
  run_cases(&bench, names);

  wo_pen_clear(&bench.pen);
  cairo_destroy(cr);
  cairo_surface_destroy(canvas);
}

int main(int argc, char **argv)
{
  if (argc < 2) {
    g_printerr("Usage: bench-redraw FILE [CASE...]\n");
    return 2;
  }

  g_autoptr(GError) error = NULL;
  g_autoptr(WoSnapshot) snapshot = wo_load_path(argv[1], NULL, &error);
  const WoDevice *device =
      snapshot != NULL ? wo_snapshot_choose_device(snapshot, NULL, &error) : NULL;
  if (device == NULL) {
    g_printerr("bench-redraw: %s: %s\n", argv[1], error->message);
    return 1;
  }
  measure(snapshot, device, (const char *const *)argv + 2);
  return 0;
}
