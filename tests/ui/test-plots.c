/* The Trace, Cache and Segments plots under the mouse and the keyboard. */
#include "ui/plots/wo-minimap-view.h"
#include "ui/plots/wo-segments-view.h"
#include "ui/wo-test-window.h"

#include <math.h>

static WoChart chart_of(Fixture *fixture)
{
  return wo_chart_view_get_chart(wo_test_chart(fixture));
}

static WoPoint point_in(WoRect area, double across, double down)
{
  return (WoPoint){floor(area.x + across * area.width), floor(area.y + down * area.height)};
}

static double visible_length(Fixture *fixture)
{
  return wo_interval_length(wo_test_state(fixture)->viewport.x);
}

/* The allocation at that height, by adding up the live ones in order of birth. */
static guint32 allocation_at(const WoDevice *device, WoMoment moment, double bytes)
{
  for (guint32 i = 0; i < device->allocations.extents.len; i++) {
    WoExtent allocation = wo_device_get_allocation(device, i);
    bytes -= wo_extent_is_alive(allocation, moment) ? (double)allocation.size : 0;
    if (bytes < 0)
      return i;
  }
  return WO_NONE;
}

/* The largest allocation with a stack at the peak, where it is drawn then. */
static WoPoint find_largest_at_peak(const WoChart *chart, guint32 *largest)
{
  const WoTimeline *allocations = &chart->device->allocations;
  WoMoment peak = wo_device_peak_moment(chart->device);
  gint64 below = 0;
  double middle = 0;
  *largest = WO_NONE;
  for (guint32 i = 0; i < allocations->extents.len; i++) {
    WoExtent allocation = wo_timeline_get(allocations, i);
    if (!wo_extent_is_alive(allocation, peak))
      continue;
    gboolean is_larger =
        *largest == WO_NONE || allocation.size > wo_timeline_get(allocations, *largest).size;
    if (is_larger && allocation.stack > WO_STACK_EMPTY) {
      *largest = i;
      middle = (double)below + (double)allocation.size / 2;
    }
    below += allocation.size;
  }
  return (WoPoint){wo_chart_x_of_moment(chart, peak), wo_chart_y_of(chart, middle)};
}

static guint32 click_largest_at_peak(Fixture *fixture)
{
  WoChart chart = chart_of(fixture);
  guint32 largest;
  WoPoint point = find_largest_at_peak(&chart, &largest);
  wo_test_click_at(fixture, wo_test_chart(fixture), point.x, point.y);
  g_assert_cmpuint(wo_test_state(fixture)->selection.allocation, ==, largest);
  return largest;
}

static void test_wheel_and_drag(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, "train_python.pickle");
  WoChart whole = chart_of(fixture);
  WoPoint point = point_in(whole.area, 0.7, 0.8);
  wo_test_point_at(fixture, wo_test_chart(fixture), point.x, point.y);
  wo_test_input(fixture, "click --repeat 6 --delay 10 4");

  WoChart zoomed = chart_of(fixture);
  g_assert_cmpfloat(visible_length(fixture), <, wo_interval_length(whole.viewport.x) / 4);
  g_assert_cmpfloat_with_epsilon(wo_chart_value_at(&zoomed, point.x),
                                 wo_chart_value_at(&whole, point.x), 1);
  g_assert_cmpfloat(wo_chart_view_get_picture(wo_test_chart(fixture))->viewport.x.start, ==,
                    zoomed.viewport.x.start);

  wo_test_input(fixture, "keydown shift");
  wo_test_drag(fixture, wo_test_chart(fixture), point, (WoPoint){point.x - 120, point.y});
  wo_test_input(fixture, "keyup shift");
  WoChart panned = chart_of(fixture);
  g_assert_cmpfloat_with_epsilon(wo_chart_value_at(&panned, point.x - 120),
                                 wo_chart_value_at(&zoomed, point.x), 1);
  g_assert_cmpuint(wo_test_state(fixture)->selection.allocation, ==, WO_NONE);

  wo_test_input(fixture, "keydown ctrl click 4 keyup ctrl");
  g_assert_cmpfloat(wo_interval_length(chart_of(fixture).viewport.y), <,
                    wo_interval_length(panned.viewport.y));
  wo_test_input(fixture, "key 0");
  g_assert_true(wo_viewport_is_whole(&wo_test_state(fixture)->viewport, whole.device));
}

static void test_slider_keeps_zoom(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, "train_python.pickle");
  WAIT_UNTIL(wo_test_find_text("2,303 of 2,303"));
  wo_test_input(fixture, "key plus");
  WoViewport zoomed = wo_test_state(fixture)->viewport;
  guint32 n_in_view = wo_chart_view_get_picture(wo_test_chart(fixture))->n_in_view;
  g_assert_cmpuint(n_in_view, <, 2303);

  GtkWidget *slider = wo_test_find_type(GTK_TYPE_SCALE);
  double middle = gtk_widget_get_height(slider) / 2.0;
  wo_test_drag(fixture, slider, (WoPoint){gtk_widget_get_width(slider) - 2, middle},
               (WoPoint){50, middle});
  const WoPicture *picture = wo_chart_view_get_picture(wo_test_chart(fixture));
  g_assert_cmpuint(picture->n_detailed, >, 0);
  g_assert_cmpuint(picture->n_detailed, <, n_in_view / 2);
  g_assert_cmpmem(&wo_test_state(fixture)->viewport.x, sizeof zoomed.x, &zoomed.x, sizeof zoomed.x);

  wo_test_drag(fixture, slider, (WoPoint){50, middle}, (WoPoint){-30, middle});
  g_autofree char *none = g_strdup_printf("0 of %s", wo_format_count(n_in_view).text);
  wo_test_chart(fixture);
  g_assert_cmpstr(gtk_label_get_text(wo_test_find_named("detail-label")), ==, none);
}

static void test_hover_and_click(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, "train_python.pickle");
  WoChart chart = chart_of(fixture);
  guint32 largest;
  WoPoint point = find_largest_at_peak(&chart, &largest);
  wo_test_point_at(fixture, wo_test_chart(fixture), point.x, point.y);
  g_assert_cmpuint(wo_test_state(fixture)->hover.allocation, ==, largest);
  WAIT_UNTIL(wo_test_find_text("64 MiB allocation"));

  wo_test_input(fixture, "click 1");
  wo_test_point_at(fixture, wo_test_chart(fixture), 2, 2);
  const WoViewState *state = wo_test_state(fixture);
  g_assert_cmpuint(state->selection.allocation, ==,
                   allocation_at(state->device, state->cursor, wo_chart_bytes_at(&chart, point.y)));
  WAIT_UNTIL(wo_test_find_text(
      wo_format_address(wo_device_get_allocation(state->device, largest).address).text));
  g_assert_nonnull(wo_test_find_text("/home/user/project/model.py:31"));
  g_assert_nonnull(wo_test_find_text("Lifetime"));

  g_assert_null(wo_test_find_text("torch/nn/modules/linear.py"));
  wo_test_click(fixture, wo_test_find_named("fold"));
  g_assert_nonnull(wo_test_find_text("torch/nn/modules/linear.py"));

  wo_test_input(fixture, "key Escape");
  g_assert_cmpuint(state->selection.allocation, ==, WO_NONE);
}

static void test_minimap(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, "train_python.pickle");
  WoChart whole = chart_of(fixture);
  WoPoint from = {point_in(whole.area, 0.25, 0).x, 20};
  WoPoint to = {point_in(whole.area, 0.5, 0).x, 20};
  wo_test_drag(fixture, wo_test_find_type(WO_TYPE_MINIMAP_VIEW), from, to);
  const WoViewport *viewport = &wo_test_state(fixture)->viewport;
  g_assert_cmpfloat_with_epsilon(viewport->x.start, wo_chart_value_at(&whole, from.x), 1);
  g_assert_cmpfloat_with_epsilon(viewport->x.end, wo_chart_value_at(&whole, to.x), 1);
}

static void test_keyboard(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, "oom_leak.pickle");
  const WoViewState *state = wo_test_state(fixture);
  wo_test_input(fixture, "key alt+2");
  wo_test_input(fixture, "key p plus plus");
  g_assert_cmpuint(state->cursor, ==, wo_device_peak_moment(state->device));
  g_assert_cmpfloat_with_epsilon(visible_length(fixture), 12874 / 4.0, 0.01);

  double start = state->viewport.x.start;
  wo_test_input(fixture, "key Left");
  g_assert_cmpfloat(state->viewport.x.start, <, start);

  guint32 top = state->selection.allocation;
  wo_test_input(fixture, "key Page_Down f");
  WoExtent below = wo_device_get_allocation(state->device, state->selection.allocation);
  g_assert_cmpuint(state->selection.allocation, <, top);
  g_assert_cmpfloat(state->viewport.x.start, <=, below.birth);
  g_assert_cmpfloat(state->viewport.x.end, >=, below.death);
  g_assert_cmpfloat(visible_length(fixture), <, 2.0 * (below.death - below.birth) + 8);

  wo_test_input(fixture, "key o");
  g_assert_cmpuint(state->cursor, ==, 12873);
  g_assert_cmpfloat(state->viewport.x.end, >, 12873);
  wo_test_input(fixture, "key comma comma period");
  g_assert_cmpuint(state->cursor, ==, 12872);
}

static void test_options(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, "cuda_graph.pickle");
  wo_test_activate(fixture, "pool-envelopes");
  wo_test_activate(fixture, "color::pool");
  wo_test_activate(fixture, "time-axis");
  const WoPicture *picture = wo_chart_view_get_picture(wo_test_chart(fixture));
  g_assert_cmpuint(picture->n_lanes, ==, 2);
  g_assert_cmpint(picture->viewport.axis, ==, WO_AXIS_TIME);
  g_assert_cmpstr(picture->coloring->labels[1], ==, "Private pool (1, 0)");

  wo_test_activate(fixture, "hide-freed");
  g_assert_cmpuint(wo_chart_view_get_picture(wo_test_chart(fixture))->n_in_view, ==, 290 - 207);
}

static WoSegmentsView *show_segments(Fixture *fixture)
{
  wo_test_click(fixture, wo_test_find_text("Segments"));
  WoSegmentsView *view = wo_test_find_type(WO_TYPE_SEGMENTS_VIEW);
  WAIT_UNTIL(wo_segments_view_is_settled(view));
  return view;
}

static guint selected_row(void)
{
  GtkListView *list = wo_test_find_type(GTK_TYPE_LIST_VIEW);
  return gtk_single_selection_get_selected(GTK_SINGLE_SELECTION(gtk_list_view_get_model(list)));
}

static void test_segments_stepping(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, "oom_fragmentation.pickle");
  WoSegmentsView *view = show_segments(fixture);
  g_assert_cmpint(wo_segments_view_get_map(view)->oom.size, ==, 512 * WO_MIB);
  g_assert_cmpint(wo_segments_view_get_map(view)->state->totals.largest_free, ==, 120 * WO_MIB);
  g_assert_cmpuint(selected_row(), ==, 104);

  wo_test_input(fixture, "key Up Up");
  WAIT_UNTIL(wo_segments_view_is_settled(view));
  g_assert_cmpuint(selected_row(), ==, 102);
  g_assert_cmpint(wo_segments_view_get_map(view)->state->totals.pending, ==, 120 * WO_MIB);

  wo_test_click(fixture, wo_test_find_text("100"));
  wo_test_input(fixture, "key Down");
  g_assert_cmpuint(wo_segments_view_get_map(view)->state->moment, ==, 102);

  GtkWidget *scrubber = wo_test_find_type(WO_TYPE_MINIMAP_VIEW);
  wo_test_drag(fixture, scrubber, (WoPoint){300, 20}, (WoPoint){2, 20});
  g_assert_cmpint(wo_segments_view_get_map(view)->state->totals.reserved, ==, 0);
  wo_test_click(fixture, wo_test_find_text("Peak"));
  g_assert_cmpint(wo_segments_view_get_map(view)->state->totals.live, ==, 1744830464);
}

static void test_segments_zoom(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, "train_python.pickle");
  WoSegmentsView *view = show_segments(fixture);
  const WoSegmentMap *map = wo_segments_view_get_map(view);
  double fitted = map->bytes_per_pixel;
  wo_test_point_at(fixture, view, 100, 260);
  wo_test_input(fixture, "click --repeat 8 --delay 10 4");
  g_assert_cmpfloat(map->bytes_per_pixel, <, fitted / 4);

  GtkAdjustment *scroll = wo_segments_view_get_scroll(view);
  double scrolled = gtk_adjustment_get_value(scroll);
  wo_test_drag(fixture, view, (WoPoint){100, 300}, (WoPoint){100, 200});
  g_assert_cmpfloat_with_epsilon(gtk_adjustment_get_value(scroll), scrolled + 100, 0.01);
  wo_test_input(fixture, "key 0");
  g_assert_cmpfloat(map->bytes_per_pixel, ==, fitted);
}

static void test_one_selection(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, "train_python.pickle");
  const WoViewState *state = wo_test_state(fixture);
  WoExtent clicked = wo_device_get_allocation(state->device, click_largest_at_peak(fixture));
  wo_test_input(fixture, "key plus alt+4");
  g_assert_cmpint(wo_chart_view_get_picture(wo_test_chart(fixture))->kind, ==, WO_PLOT_CACHE);
  g_assert_cmpfloat(wo_interval_length(chart_of(fixture).viewport.x), ==, 6510 / 2.0);
  guint32 segment = wo_session_selected_segment(wo_test_session(fixture));
  g_assert_true(wo_extent_holds(wo_device_get_segment(state->device, segment), clicked.address));

  WoSegmentsView *view = show_segments(fixture);
  const WoSegmentMap *map = wo_segments_view_get_map(view);
  g_assert_true(wo_extent_is_alive(clicked, map->state->moment));
  g_assert_cmpuint(selected_row() + 1, ==, state->cursor);

  WoRect area = wo_segment_map_frame(wo_canvas_bounds(view)).area;
  const WoMapItem *row = &map->items.data[map->items.len / 2];
  guint32 other = wo_segment_map_hit(map, row->x + 2, row->y + 5).allocation;
  g_assert_cmpuint(other, !=, WO_NONE);
  wo_test_click_at(fixture, view, area.x + row->x + 2, area.y + row->y + 5);
  wo_test_input(fixture, "key alt+2");
  g_assert_cmpuint(state->selection.allocation, ==, other);
}

static void test_cache_click(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, "expandable.pickle");
  wo_test_input(fixture, "key alt+4");
  WoChart chart = chart_of(fixture);
  WoPoint point = point_in(chart.area, 0.9, 0.8);
  wo_test_click_at(fixture, wo_test_chart(fixture), point.x, point.y);
  g_assert_cmpuint(wo_test_state(fixture)->selection.segment, !=, WO_NONE);
  WAIT_UNTIL(wo_test_find_text("of an expandable segment"));
}

static void test_search(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, "tiny_leak.pickle");
  const WoViewState *state = wo_test_state(fixture);
  wo_test_input(fixture, "key ctrl+f");
  /* The letters are shortcuts too, anywhere else. */
  wo_test_input(fixture, "type SoftMax-of-nothing");
  WAIT_UNTIL(wo_test_find_text("No matches"));

  wo_session_set_detail(wo_test_session(fixture), WO_PLOT_TRACE, 0);
  wo_test_input(fixture, "key ctrl+a type TRAIN.py:43:");
  WAIT_UNTIL(g_strcmp0(state->highlight_name, "“TRAIN.py:43:”") == 0);
  g_assert_nonnull(wo_test_find_text(" matches, "));
  wo_test_input(fixture, "key Return Return");
  g_assert_true(g_str_has_prefix(gtk_label_get_text(wo_test_find_named("search-status")), "2 of "));
  g_assert_true(wo_extent_is_alive(
      wo_device_get_allocation(state->device, state->selection.allocation), state->cursor));
  g_assert_cmpuint(wo_chart_view_get_picture(wo_test_chart(fixture))->bands.len, >, 0);
  WAIT_UNTIL(wo_test_find_text("/train.py:43"));

  wo_test_input(fixture, "key Escape");
  WAIT_UNTIL(state->style.highlight == NULL);
}

int main(int argc, char **argv)
{
  if (wo_test_window_init(&argc, &argv)) {
    wo_test_window_add("/plots/wheel-and-drag", test_wheel_and_drag, NULL);
    wo_test_window_add("/plots/slider-keeps-zoom", test_slider_keeps_zoom, NULL);
    wo_test_window_add("/plots/hover-and-click", test_hover_and_click, NULL);
    wo_test_window_add("/plots/minimap", test_minimap, NULL);
    wo_test_window_add("/plots/keyboard", test_keyboard, NULL);
    wo_test_window_add("/plots/options", test_options, NULL);
    wo_test_window_add("/plots/segments-stepping", test_segments_stepping, NULL);
    wo_test_window_add("/plots/segments-zoom", test_segments_zoom, NULL);
    wo_test_window_add("/plots/one-selection", test_one_selection, NULL);
    wo_test_window_add("/plots/cache-click", test_cache_click, NULL);
    wo_test_window_add("/plots/search", test_search, NULL);
  }
  return g_test_run();
}
