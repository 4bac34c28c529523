/* Where the flame graph puts its boxes. */
#include "plot/flame/wo-flame-graph.h"
#include "support/wo-test-build.h"
#include "support/wo-test-files.h"

#define BASE ((guint64)1 << 40)
#define WIDTH 800

typedef struct {
  WoScene *scene;
  WoFlame *flame;
  WoFlameGraph graph;
} Fixture;

static void show_snapshot(Fixture *self, WoSnapshot *snapshot)
{
  const WoDevice *device = snapshot->devices.data[0];
  self->scene = wo_scene_new(snapshot, device, NULL);
  WoMoment peak = wo_device_peak_moment(device);
  self->flame = wo_flame_new(wo_scene_get_sites(self->scene), &(WoBlockChoice){{peak, peak}});
  self->graph =
      (WoFlameGraph){self->flame, self->scene, {10, 30, WIDTH, 400}, 0, 0, WO_NONE, WO_NONE};
}

/* main holds 4 MiB: 3 through big and 1 through small, under which one byte goes far deeper. */
static void set_up(Fixture *self, gconstpointer unused)
{
  static const struct {
    gint64 size;
    const char *stack;
  } allocations[] = {
      {WO_MIB - 1, "/src/job.py:2:small;/src/job.py:9:main"},
      {3 * WO_MIB, "/src/job.py:1:big;/src/job.py:9:main"},
      {1, "/src/job.py:4:deeper;/src/job.py:3:tiny;/src/job.py:2:small;/src/job.py:9:main"},
  };
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  for (gsize i = 0; i < G_N_ELEMENTS(allocations); i++) {
    WoStackId stack = wo_test_stack(snapshot, allocations[i].stack);
    wo_test_add_event(gpu, WO_ACTION_ALLOC, BASE + i * WO_GIB, allocations[i].size)->stack = stack;
  }
  wo_test_finish(snapshot);
  show_snapshot(self, snapshot);
}

static void set_up_real_run(Fixture *self, gconstpointer unused)
{
  g_autoptr(WoSnapshot) snapshot = wo_test_load_fixture("train_all.pickle");
  show_snapshot(self, snapshot);
}

static void tear_down(Fixture *self, gconstpointer unused)
{
  wo_flame_free(self->flame);
  wo_scene_unref(self->scene);
}

/* `across` is a fraction of the width, and `row` counts from the top of the area. */
static guint32 node_at(const Fixture *self, double across, int row)
{
  WoRect area = self->graph.area;
  return wo_flame_graph_hit(&self->graph, area.x + across * area.width,
                            area.y + (row + 0.5) * WO_FLAME_ROW_PITCH);
}

static const char *label_at(const Fixture *self, double across, int row)
{
  guint32 node = node_at(self, across, row);
  return node != WO_NONE ? wo_flame_get_node(self->flame, node).label : NULL;
}

static void test_width_follows_bytes(Fixture *self, gconstpointer unused)
{
  g_assert_cmpuint(node_at(self, 0.99, 0), ==, 0);
  g_assert_cmpstr(label_at(self, 0.99, 1), ==, "job.py:9 main");
  g_assert_cmpstr(label_at(self, 0.74, 2), ==, "job.py:1 big");
  g_assert_cmpstr(label_at(self, 0.76, 2), ==, "job.py:2 small");
  g_assert_null(label_at(self, 0.76, 3));
  g_assert_null(label_at(self, 1.01, 0));
  g_assert_cmpfloat(wo_flame_graph_height(&self->graph), ==, 3 * WO_FLAME_ROW_PITCH);
}

static void test_zoom_keeps_the_way_back(Fixture *self, gconstpointer unused)
{
  self->graph.root = node_at(self, 0.9, 2);
  g_assert_cmpstr(label_at(self, 0.1, 2), ==, "job.py:2 small");
  g_assert_cmpstr(label_at(self, 0.1, 1), ==, "job.py:9 main");

  self->graph.root++;
  g_assert_cmpstr(label_at(self, 0.5, 4), ==, "job.py:4 deeper");
  g_assert_cmpfloat(wo_flame_graph_height(&self->graph), ==, 5 * WO_FLAME_ROW_PITCH);
}

static void test_scrolling_moves_the_rows(Fixture *self, gconstpointer unused)
{
  self->graph.scroll = 2 * WO_FLAME_ROW_PITCH;
  g_assert_cmpstr(label_at(self, 0.1, 0), ==, "job.py:1 big");
  g_autoptr(GArray) boxes = wo_flame_graph_list_boxes(&self->graph);
  g_assert_cmpuint(boxes->len, ==, 2);
}

static void test_tooltip(Fixture *self, gconstpointer unused)
{
  g_autofree char *text = wo_flame_graph_describe(&self->graph, node_at(self, 0.9, 2));
  g_assert_cmpstr(text, ==, "job.py:2 small\n1 MiB (25%) in 2 allocations\n/src/job.py");
  g_assert_null(wo_flame_graph_describe(&self->graph, WO_NONE));
}

static void test_a_line_has_its_plot_color(Fixture *self, gconstpointer unused)
{
  cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, WIDTH, 100);
  cairo_t *cr = cairo_create(surface);
  g_auto(WoPen) pen = {0};
  wo_pen_init(&pen, cr, wo_theme_get(FALSE), NULL);
  wo_flame_graph_draw(&self->graph, &pen);
  cairo_surface_flush(surface);

  WoRect box = wo_flame_graph_locate(&self->graph, node_at(self, 0.1, 2));
  const guint32 *pixels = (const guint32 *)cairo_image_surface_get_data(surface);
  guint slot = wo_scene_get_coloring(self->scene, WO_BY_SITE)->of_allocation[1];
  g_assert_cmphex(pixels[((int)box.y + 1) * WIDTH + (int)box.x + 1] & 0xffffff, ==,
                  wo_theme_slot(pen.theme, slot));
  cairo_destroy(cr);
  cairo_surface_destroy(surface);
}

static void test_lists_just_the_nodes_that_can_be_seen(Fixture *self, gconstpointer unused)
{
  gint64 total = wo_flame_get_node(self->flame, 0).bytes;
  g_autoptr(GArray) boxes = wo_flame_graph_list_boxes(&self->graph);
  guint n_visible = 0;
  for (guint32 i = 0; i < self->flame->n_nodes; i++) {
    WoFlameNode node = wo_flame_get_node(self->flame, i);
    if (node.bytes * WIDTH < total || node.depth * WO_FLAME_ROW_PITCH >= self->graph.area.height)
      continue;
    g_assert_cmpuint(n_visible, <, boxes->len);
    g_assert_cmpuint(g_array_index(boxes, WoFlameBox, n_visible).node, ==, i);
    n_visible++;
  }
  g_assert_cmpuint(boxes->len, ==, n_visible);
  g_assert_cmpuint(n_visible, <, self->flame->n_nodes);
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add("/flame-graph/width", Fixture, NULL, set_up, test_width_follows_bytes, tear_down);
  g_test_add("/flame-graph/zoom", Fixture, NULL, set_up, test_zoom_keeps_the_way_back, tear_down);
  g_test_add("/flame-graph/scroll", Fixture, NULL, set_up, test_scrolling_moves_the_rows,
             tear_down);
  g_test_add("/flame-graph/tooltip", Fixture, NULL, set_up, test_tooltip, tear_down);
  g_test_add("/flame-graph/color", Fixture, NULL, set_up, test_a_line_has_its_plot_color,
             tear_down);
  g_test_add("/flame-graph/visible", Fixture, NULL, set_up_real_run,
             test_lists_just_the_nodes_that_can_be_seen, tear_down);
  return g_test_run();
}
