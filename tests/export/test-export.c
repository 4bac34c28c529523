/* Exporting as the window does it: its view and zoom, progress and cancelling. */
#include "export/image/wo-svg-areas.h"
#include "export/wo-export.h"
#include "support/wo-test-files.h"

#include <glib/gstdio.h>
#include <string.h>

#define EARLIER "an earlier export"
#define WIDTH 700
#define HEIGHT 500

static WoScene *load_scene(const char *name)
{
  g_autoptr(WoSnapshot) snapshot = wo_test_load_fixture(name);
  return wo_scene_new(snapshot, wo_snapshot_default_device(snapshot), NULL);
}

typedef struct {
  GCancellable *cancellable;
  guint cancel_at; /* the report to cancel in, counted from 1; 0 for none */
  guint n_reports;
  double fraction;
} Watcher;

static void watch(double fraction, gpointer user_data)
{
  Watcher *self = user_data;
  g_assert_cmpfloat(fraction, >=, self->fraction);
  self->fraction = fraction;
  if (++self->n_reports == self->cancel_at)
    g_cancellable_cancel(self->cancellable);
}

static gboolean export_watched(const WoImage *image, const char *path, Watcher *watcher,
                               GError **error)
{
  g_autoptr(GCancellable) cancellable = g_cancellable_new();
  watcher->cancellable = cancellable;
  WoExportOptions options = {.output = {NULL, cancellable, watch, watcher}};
  return wo_export(image, path, &options, error);
}

static void test_can_be_cancelled_at_every_report(gconstpointer name)
{
  g_autoptr(WoScene) scene = load_scene("oom_leak.pickle");
  WoImage image = wo_image_default(scene, "name");
  g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
  g_autofree char *path = g_build_filename(folder, name, NULL);

  Watcher whole = {0};
  g_assert_true(export_watched(&image, path, &whole, NULL));
  g_assert_cmpfloat(whole.fraction, ==, 1);
  g_assert_cmpuint(whole.n_reports, >=, 3);

  g_assert_true(g_file_set_contents(path, EARLIER, -1, NULL));
  for (guint report = 1; report <= whole.n_reports; report++) {
    g_autoptr(GError) error = NULL;
    g_autofree char *contents = NULL;
    g_assert_false(export_watched(&image, path, &(Watcher){.cancel_at = report}, &error));
    g_assert_error(error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
    g_assert_true(g_file_get_contents(path, &contents, NULL, NULL));
    g_assert_cmpstr(contents, ==, EARLIER);
  }
  /* The folder is empty then only if no temporary file was left. */
  g_assert_no_errno(g_unlink(path));
  g_assert_no_errno(g_rmdir(folder));
}

static GBytes *render(const WoImage *image)
{
  cairo_surface_t *surface = wo_image_render(image, NULL);
  cairo_surface_flush(surface);
  gsize size = (gsize)cairo_image_surface_get_stride(surface) * (gsize)image->height;
  GBytes *pixels = g_bytes_new(cairo_image_surface_get_data(surface), size);
  cairo_surface_destroy(surface);
  return pixels;
}

/* Keeps the image's pixels in `seen`, which must not have them yet. */
#define assert_looks_new(image, seen) g_assert_true(g_hash_table_add(seen, render(image)))

static void test_draws_the_windows_view(void)
{
  g_autoptr(GHashTable) seen =
      g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
  g_autoptr(WoScene) scene = load_scene("train_all.pickle");
  WoImage image = wo_image_default(scene, "name");
  image.height = HEIGHT;
  image.moment = wo_device_peak_moment(wo_scene_get_device(scene));
  assert_looks_new(&image, seen);
  image.selected_allocation = 0;
  assert_looks_new(&image, seen);

  image.view = WO_VIEW_SEGMENTS;
  assert_looks_new(&image, seen);
  image.bytes_per_pixel = 4096;
  assert_looks_new(&image, seen);
  image.scroll = 100;
  assert_looks_new(&image, seen);

  image.view = WO_VIEW_FLAME;
  image.height = HEIGHT / 2; /* too low for the graph, which can then scroll */
  assert_looks_new(&image, seen);
  image.scroll = 0;
  assert_looks_new(&image, seen);
  image.flame_root = 4;
  assert_looks_new(&image, seen);
}

typedef void (*DrawStack)(const WoChart *chart, WoPen *pen, const WoPicture *picture);

/* Shrunk, so that only what differs over a few pixels counts. */
static cairo_surface_t *draw_blurred(DrawStack draw, const WoChart *chart, const WoPicture *picture)
{
  cairo_surface_t *full = cairo_image_surface_create(CAIRO_FORMAT_RGB24, WIDTH, HEIGHT);
  cairo_t *cr = cairo_create(full);
  g_auto(WoPen) pen = {0};
  wo_pen_init(&pen, cr, picture->style.theme, NULL);
  wo_pen_fill(&pen, (WoRect){0, 0, WIDTH, HEIGHT}, pen.theme->cached, 1);
  draw(chart, &pen, picture);
  cairo_destroy(cr);

  cairo_surface_t *small = cairo_image_surface_create(CAIRO_FORMAT_RGB24, WIDTH / 10, HEIGHT / 10);
  cr = cairo_create(small);
  cairo_scale(cr, 0.1, 0.1);
  cairo_set_source_surface(cr, full, 0, 0);
  cairo_paint(cr);
  cairo_destroy(cr);
  cairo_surface_destroy(full);
  cairo_surface_flush(small);
  return small;
}

static int largest_difference(cairo_surface_t *first, cairo_surface_t *second)
{
  const guint32 *a = (const guint32 *)cairo_image_surface_get_data(first);
  const guint32 *b = (const guint32 *)cairo_image_surface_get_data(second);
  int largest = 0;
  for (int i = 0; i < WIDTH / 10 * (HEIGHT / 10); i++) {
    for (int shift = 0; shift < 24; shift += 8)
      largest = MAX(largest, ABS((int)(a[i] >> shift & 0xff) - (int)(b[i] >> shift & 0xff)));
  }
  return largest;
}

static void assert_svg_areas_match(WoScene *scene, WoPlotKind kind, guint32 detail,
                                   WoStackMode stack)
{
  WoViewport viewport = wo_viewport_whole(wo_scene_get_device(scene), WO_AXIS_EVENTS);
  WoChart chart = wo_chart_lay_out(scene, &viewport, (WoRect){0, 0, WIDTH, HEIGHT});
  WoPlotStyle style = {wo_theme_get(FALSE), .detail = detail, .pool_envelopes = TRUE,
                       .stack = stack};
  /* The two merge thin neighbours of different colours at different places. */
  style.color_by = detail == WO_ALL_DETAIL ? WO_BY_POOL : WO_BY_SITE;
  g_autoptr(WoPicture) picture =
      wo_picture_new(scene, kind, &style, &viewport, (int)chart.area.width, (int)chart.area.height);
  wo_picture_lay_out(picture);
  wo_picture_paint(picture);

  cairo_surface_t *painted = draw_blurred(wo_chart_draw_picture, &chart, picture);
  cairo_surface_t *woven = draw_blurred(wo_svg_areas_draw, &chart, picture);
  g_assert_cmpint(largest_difference(painted, woven), <=, 48);
  cairo_surface_destroy(painted);
  cairo_surface_destroy(woven);
}

static void test_svg_areas_match_the_painted_picture(gconstpointer path)
{
  g_autoptr(WoSnapshot) snapshot = wo_test_load_path(path);
  g_autoptr(WoScene) scene = wo_scene_new(snapshot, wo_snapshot_default_device(snapshot), NULL);
  assert_svg_areas_match(scene, WO_PLOT_TRACE, WO_ALL_DETAIL, WO_STACK_SINGLE);
  assert_svg_areas_match(scene, WO_PLOT_TRACE, 20, WO_STACK_SINGLE);
  assert_svg_areas_match(scene, WO_PLOT_TRACE, 0, WO_STACK_GROUPS);
  assert_svg_areas_match(scene, WO_PLOT_CACHE, WO_ALL_DETAIL, WO_STACK_SINGLE);
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  const char *const names[] = {"x.png", "x.svg", "x.html", "x.pickle"};
  for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
    g_autofree char *test_path = g_strconcat("/export/cancel/", names[i], NULL);
    g_test_add_data_func(test_path, names[i], test_can_be_cancelled_at_every_report);
  }
  g_test_add_func("/export/view", test_draws_the_windows_view);
  wo_test_add_for_fixtures("/export/svg-areas", test_svg_areas_match_the_painted_picture);
  return g_test_run();
}
