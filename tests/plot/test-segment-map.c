/* The Segments plot: its layout against the state, and its pixels. */
#include "plot/segments/wo-segment-map.h"
#include "wo-test-canvas.h"
#include "wo-test-plot.h"

#include <string.h>

#define WIDTH 400
#define HEIGHT 300
#define KIB_PER_PIXEL 64

static WoSegmentMap *random_map(WoTestView *view)
{
  gint32 end = (gint32)view->device->events.len + 1;
  WoSegmentMap *map =
      wo_segment_map_new(view->scene, (WoMoment)g_rand_int_range(view->random, 0, end));
  wo_segment_map_fit(map, 100 + view->width, 200 + view->height);
  return map;
}

static const WoStateSegment *segment_of(const WoSegmentMap *map, gsize item)
{
  return &map->state->segments.data[map->items.data[item].segment];
}

static gboolean share_home(const WoStateSegment *a, const WoStateSegment *b)
{
  return a->stream == b->stream && wo_pool_equal(a->pool, b->pool);
}

static void check_groups(WoTestView *view)
{
  g_autoptr(WoSegmentMap) map = random_map(view);
  gint64 reserved = 0;
  gint64 free = 0;
  for (gsize g = 0; g < map->groups.len; g++) {
    const WoMapGroup *group = &map->groups.data[g];
    const WoStateSegment *first = segment_of(map, group->first_item);
    for (gsize i = group->first_item + 1; i < group->first_item + group->n_items; i++) {
      g_assert_true(share_home(first, segment_of(map, i)));
      g_assert_cmpint(segment_of(map, i)->size, <=, segment_of(map, i - 1)->size);
    }
    for (gsize other = 0; other < g; other++)
      g_assert_false(share_home(first, segment_of(map, map->groups.data[other].first_item)));
    reserved += group->reserved;
    free += group->free;
  }
  g_assert_cmpuint(map->items.len, ==, map->state->segments.len);
  g_assert_cmpint(reserved, ==, wo_series_at(&view->device->reserved, map->state->moment));
  g_assert_cmpint(free, ==, map->state->totals.free);
}

static void assert_hit_matches_replay(const WoTestReplay *replay, const WoStateSegment *segment,
                                      const WoMapHit *hit)
{
  guint32 holder = WO_NONE;
  guint64 run_start = segment->address;
  guint64 run_end = segment->address + (guint64)segment->size;
  for (gsize i = 0; i < replay->stack.len; i++) {
    WoExtent block = wo_test_allocation(replay->device, replay->stack.data[i]);
    if (wo_extent_holds(block, hit->address))
      holder = replay->stack.data[i];
    else if (block.address > hit->address)
      run_end = MIN(run_end, block.address);
    else
      run_start = MAX(run_start, block.address + (guint64)block.footprint);
  }
  g_assert_cmpuint(hit->allocation, ==, holder);
  if (holder == WO_NONE)
    g_assert_cmpint(hit->free_run, ==, (gint64)(run_end - run_start));
}

/* Every pixel of every segment can be pointed at, and leads back to its own row. */
static void check_hits(WoTestView *view)
{
  g_autoptr(WoSegmentMap) map = random_map(view);
  g_auto(WoTestReplay) replay = wo_test_replay(view->device);
  wo_test_replay_advance(&replay, map->state->moment);
  g_autofree int *n_pixels = g_new0(int, map->items.len + 1);

  for (int y = 0; y < map->height; y++) {
    for (int x = 0; x < map->width; x++) {
      WoMapHit hit = wo_segment_map_hit(map, x, y);
      if (hit.item == NULL || (y - (int)hit.item->y) % WO_MAP_ROW_PITCH != 0)
        continue;
      gsize item = (gsize)(hit.item - map->items.data);
      n_pixels[item]++;
      assert_hit_matches_replay(&replay, segment_of(map, item), &hit);
      g_assert_cmpfloat(wo_segment_map_locate(map, hit.address), ==, y);
    }
  }
  for (gsize i = 0; i < map->items.len; i++)
    g_assert_cmpfloat(n_pixels[i], ==, wo_segment_map_item_length(map, &map->items.data[i]));
  g_assert_cmpfloat(wo_segment_map_locate(map, 1), <, 0);
}

static WoTestCanvas draw(const WoSegmentMap *map, double scroll)
{
  WoPlotStyle style = wo_test_style();
  style.color_by = WO_BY_ALLOCATION;
  WoTestCanvas canvas = wo_test_canvas(style.theme, WIDTH, HEIGHT, 1);
  WoMapFrame frame = {.area = canvas.bounds};
  WoMapView view = {scroll, WO_NONE, WO_NONE, WO_NONE};
  wo_segment_map_draw(map, &canvas.pen, &frame, &style, &view);
  return canvas;
}

static void check_scrolling(WoTestView *view)
{
  g_autoptr(WoSegmentMap) map = random_map(view);
  wo_segment_map_flow(map, WIDTH, 32 * WO_KIB);
  int scroll = g_rand_int_range(view->random, 1, HEIGHT / 2);
  g_auto(WoTestCanvas) at_top = draw(map, 0);
  g_auto(WoTestCanvas) scrolled = draw(map, scroll);
  for (int y = 0; map->items.len > 0 && y + scroll < HEIGHT; y += 5) {
    for (int x = 0; x < WIDTH; x++) {
      WoRgb expected = wo_test_canvas_color(&at_top, x, y + scroll);
      g_assert_cmpint(wo_test_color_distance(wo_test_canvas_color(&scrolled, x, y), expected), <,
                      32);
    }
  }
}

/* No trace. In pixels of its one segment: 32 live, 16 of rounding, 32 pending, then free space
 * with a block of 512 bytes at 200. */
static WoScene *make_final_state(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  wo_test_add_segment(gpu, WO_TEST_BASE, 20 * WO_MIB);
  wo_test_add_block(gpu, WO_BLOCK_ALLOCATED, WO_TEST_BASE, 2 * WO_MIB)->size = 3 * WO_MIB;
  wo_test_add_block(gpu, WO_BLOCK_PENDING_FREE, WO_TEST_BASE + 3 * WO_MIB, 2 * WO_MIB);
  wo_test_add_block(gpu, WO_BLOCK_ALLOCATED, WO_TEST_BASE + 200 * KIB_PER_PIXEL * WO_KIB, 512);
  return wo_test_finish_scene(snapshot);
}

static void test_states_look_different(void)
{
  g_autoptr(WoScene) scene = make_final_state();
  g_autoptr(WoSegmentMap) map = wo_segment_map_new(scene, WO_NEVER);
  wo_segment_map_flow(map, WIDTH, KIB_PER_PIXEL * WO_KIB);
  g_auto(WoTestCanvas) canvas = draw(map, 0);
  const WoTheme *theme = canvas.pen.theme;
  double y = map->items.data[0].y + 2;

  WoRgb live = theme->hues[wo_segment_map_hit(map, 0, y).allocation];
  g_assert_cmpuint(wo_test_canvas_count(&canvas, (WoRect){0, y, WIDTH, 1}, live), ==, 32);
  g_assert_cmpuint(wo_test_canvas_count(&canvas, (WoRect){32, y, 16, 1}, theme->waste), ==, 16);
  g_assert_cmphex(wo_test_canvas_color(&canvas, 150, y), ==, theme->cached);

  WoRgb pending = theme->hues[wo_segment_map_hit(map, 60, y).allocation];
  guint n_between_stripes = wo_test_canvas_count(&canvas, (WoRect){48, y, 32, 1}, pending);
  g_assert_cmpuint(n_between_stripes, >, 4);
  g_assert_cmpuint(n_between_stripes, <, 24);
}

static void test_tiny_block_shows(void)
{
  g_autoptr(WoScene) scene = make_final_state();
  g_autoptr(WoSegmentMap) map = wo_segment_map_new(scene, WO_NEVER);
  wo_segment_map_flow(map, WIDTH, KIB_PER_PIXEL * WO_KIB);
  g_auto(WoTestCanvas) canvas = draw(map, 0);
  double y = map->items.data[0].y + 2;

  guint32 tiny = wo_segment_map_hit(map, 200, y).allocation;
  g_assert_cmpuint(tiny, !=, WO_NONE);
  g_assert_cmpint(wo_test_allocation(map->state->device, tiny).size, ==, 512);
  g_assert_cmphex(wo_test_canvas_color(&canvas, 200, y), ==, canvas.pen.theme->hues[tiny]);
}

static void test_thin_blocks_are_calm(void)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  wo_test_add_segment(gpu, WO_TEST_BASE, 2 * WO_MIB);
  for (guint64 offset = 0; offset < 2 * WO_MIB; offset += WO_KIB)
    wo_test_add_block(gpu, WO_BLOCK_ALLOCATED, WO_TEST_BASE + offset, WO_KIB);
  g_autoptr(WoScene) scene = wo_test_finish_scene(snapshot);
  g_autoptr(WoSegmentMap) map = wo_segment_map_new(scene, WO_NEVER);
  wo_segment_map_flow(map, WIDTH, 7000);
  g_auto(WoTestCanvas) canvas = draw(map, 0);

  double y = map->items.data[0].y + 2;
  WoRgb first = wo_test_canvas_color(&canvas, 0, y);
  g_assert_cmphex(first, !=, canvas.pen.theme->cached);
  for (int x = 1; x < 280; x++)
    g_assert_cmpint(wo_test_color_distance(wo_test_canvas_color(&canvas, x, y), first), <, 8);
}

static WoSegmentMap *map_at_oom(gint64 request)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  wo_test_add_event(gpu, WO_ACTION_SEGMENT_ALLOC, WO_TEST_BASE, 20 * WO_MIB);
  wo_test_add_event(gpu, WO_ACTION_OOM, 0, request);
  wo_test_add_segment(gpu, WO_TEST_BASE, 20 * WO_MIB);
  g_autoptr(WoScene) scene = wo_test_finish_scene(snapshot);
  WoSegmentMap *map = wo_segment_map_new(scene, 2);
  wo_segment_map_fit(map, WIDTH, HEIGHT);
  return map;
}

static void test_request_to_scale(void)
{
  g_autoptr(WoSegmentMap) map = map_at_oom(30 * WO_MIB);
  const WoMapItem *request = &map->items.data[0];
  double length = wo_segment_map_item_length(map, request);
  g_assert_cmpuint(request->segment, ==, WO_NONE);
  g_assert_cmpfloat_with_epsilon(length, 1.5 * wo_segment_map_item_length(map, request + 1), 2);

  g_auto(WoTestCanvas) canvas = draw(map, 0);
  guint n_drawn = 0;
  for (int y = (int)request->y; y < map->groups.data[1].y - WO_MAP_ROW_HEIGHT;
       y += WO_MAP_ROW_PITCH)
    n_drawn += wo_test_canvas_count(&canvas, (WoRect){0, y, WIDTH, 1}, canvas.pen.theme->alarm);
  g_assert_cmpfloat(n_drawn, ==, length);

  WoMapHit hit = wo_segment_map_hit(map, 5, request->y);
  g_autofree char *text = wo_segment_map_describe(map, &hit);
  g_assert_nonnull(strstr(text, "30 MiB"));
}

static void test_huge_request_leaves_room(void)
{
  g_autoptr(WoSegmentMap) map = map_at_oom((gint64)1 << 50);
  g_assert_cmpfloat(map->height, <=, HEIGHT);
  g_assert_cmpfloat(wo_segment_map_item_length(map, &map->items.data[1]), >, 10);
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  wo_test_add_for_random_views("/segment-map/groups", check_groups);
  wo_test_add_for_random_views("/segment-map/hits", check_hits);
  wo_test_add_for_random_views("/segment-map/scrolling", check_scrolling);
  g_test_add_func("/segment-map/states-look-different", test_states_look_different);
  g_test_add_func("/segment-map/tiny-block-shows", test_tiny_block_shows);
  g_test_add_func("/segment-map/thin-blocks-are-calm", test_thin_blocks_are_calm);
  g_test_add_func("/segment-map/request-to-scale", test_request_to_scale);
  g_test_add_func("/segment-map/huge-request-leaves-room", test_huge_request_leaves_room);
  return g_test_run();
}
