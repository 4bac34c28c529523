#include "export/image/wo-image.h"

#include "base/wo-error.h"
#include "base/wo-memory.h"
#include "explain/wo-labels.h"
#include "explain/wo-period-account.h"
#include "export/image/wo-rank-image.h"
#include "export/image/wo-svg-areas.h"
#include "export/image/wo-svg.h"
#include "plot/segments/wo-segment-map.h"

#include <glib/gi18n.h>
#include <math.h>

#define TITLE_HEIGHT 40
#define BOTTOM_MARGIN 8
#define MARGIN 16
#define FLAME_LEGEND_HEIGHT 32

/* Fonts, and the stacks of the threads that Pango starts to find them. */
#define TEXT_MEMORY ((guint64)64 * WO_MIB)
/* The surface, and the plot's own picture. */
#define BYTES_PER_PIXEL 8
#define BYTES_PER_EXTENT 200

static const char *const view_names[] = {"trace", "segments", "cache", "flame"};

/* An image while it is drawn. */
typedef struct {
  WoImage image; /* with its height and its flame tree filled in */
  WoFlame *own_flame;
  WoSvg *svg; /* NULL for a bitmap */
  WoPen pen;
} Drawing;

WoImage wo_image_default(WoScene *scene, const char *source_name)
{
  WoImage image = {
      .scene = scene,
      .source_name = source_name,
      .style = {.theme = wo_theme_get(FALSE), .detail = WO_DEFAULT_DETAIL, .stack = WO_STACK_AUTO},
      .moment = WO_NEVER,
      .selected_allocation = WO_NONE,
      .selected_segment = WO_NONE,
      .width = 1600,
      .height = 900,
      .scale = 1,
  };
  if (scene != NULL) {
    const WoDevice *device = wo_scene_get_device(scene);
    image.viewport = wo_viewport_whole(device, wo_axis_default(device));
  }
  return image;
}

guint64 wo_image_estimate_scene(const WoDevice *device)
{
  return (device->allocations.extents.len + device->segments.extents.len) * BYTES_PER_EXTENT;
}

const char *wo_view_name(WoView view)
{
  return view_names[view];
}

gboolean wo_view_parse(const char *name, WoView *view)
{
  for (*view = 0; *view < WO_N_VIEWS; (*view)++) {
    if (g_str_equal(name, view_names[*view]))
      return TRUE;
  }
  return FALSE;
}

static void draw_title(Drawing *self, const char *details)
{
  WoPen *pen = &self->pen;
  g_autofree char *name = wo_text_printable(self->image.source_name);
  double room = self->image.width - 2 * MARGIN;
  double y = TITLE_HEIGHT / 2.0 + 3;
  WoTextStyle style = {pen->theme->text, .max_width = room / 2, .size = 16, .bold = TRUE};
  double taken = wo_pen_text(pen, MARGIN, y, name, style) + 12;
  wo_pen_text(pen, MARGIN + taken, y + 1, details,
              (WoTextStyle){pen->theme->dim_text, .max_width = room - taken, .size = 13});
}

/* `moment` is WO_NEVER for a plot over time. */
static void draw_device_title(Drawing *self, const char *subject, WoMoment moment)
{
  const WoDevice *device = wo_scene_get_device(self->image.scene);
  g_autofree char *when = moment != WO_NEVER ? wo_describe_moment(device, moment) : NULL;
  g_autofree char *details = g_strjoin(" · ", wo_device_label(device).text, subject, when, NULL);
  draw_title(self, details);
}

static void draw_stack(Drawing *self, const WoChart *chart, WoPicture *picture)
{
  wo_chart_draw_background(chart, &self->pen, picture);
  if (self->svg != NULL) {
    wo_svg_areas_draw(chart, &self->pen, picture);
  } else {
    wo_picture_paint(picture);
    wo_chart_draw_picture(chart, &self->pen, picture);
  }
  wo_chart_draw_foreground(chart, &self->pen, picture);
}

static void draw_chart(Drawing *self, WoRect bounds)
{
  const WoImage *image = &self->image;
  gboolean is_cache = image->view == WO_VIEW_CACHE;
  WoChart chart = wo_chart_lay_out(image->scene, &image->viewport, bounds);
  wo_chart_set_prediction(&chart, image->prediction, &image->viewport);
  g_autoptr(WoPicture) picture =
      wo_chart_begin_picture(&chart, is_cache ? WO_PLOT_CACHE : WO_PLOT_TRACE, &image->style,
                             &image->viewport, image->scale);
  wo_picture_lay_out(picture);
  wo_chart_adopt_bytes(&chart, picture, &image->viewport);

  draw_device_title(self, is_cache ? _("Segments over time") : _("Allocations over time"),
                    WO_NEVER);
  draw_stack(self, &chart, picture);
  guint32 selected = is_cache ? image->selected_segment : image->selected_allocation;
  if (selected != WO_NONE)
    wo_chart_draw_outline(&chart, &self->pen, picture, selected, TRUE);
  wo_chart_draw_period(&chart, &self->pen, image->period);
  if (image->moment != WO_NEVER)
    wo_chart_draw_cursor(&chart, &self->pen, image->moment);
}

static void draw_segments(Drawing *self, WoRect bounds)
{
  const WoImage *image = &self->image;
  g_autoptr(WoSegmentMap) map = wo_segment_map_new(image->scene, image->moment);
  draw_device_title(self, _("Segments and blocks"), map->state->moment);

  WoMapFrame frame = wo_segment_map_frame(bounds);
  if (image->bytes_per_pixel > 0)
    wo_segment_map_flow(map, frame.area.width, image->bytes_per_pixel);
  else
    wo_segment_map_fit(map, frame.area.width, frame.area.height);
  WoMapView view = {
      .scroll = CLAMP(image->scroll, 0, MAX(map->height - frame.area.height, 0)),
      .selected_allocation = image->selected_allocation,
      .hovered_allocation = WO_NONE,
      .selected_segment = image->selected_segment,
  };
  wo_segment_map_draw(map, &self->pen, &frame, &image->style, &view);
}

static WoFlameGraph place_flame_graph(const WoImage *image)
{
  double top = TITLE_HEIGHT + FLAME_LEGEND_HEIGHT;
  WoFlameGraph graph = {
      .flame = image->flame,
      .scene = image->scene,
      .area = {MARGIN, top, image->width - 2 * MARGIN, image->height - top - MARGIN},
      .root = image->flame_root < image->flame->n_nodes ? image->flame_root : 0,
      .hovered = WO_NONE,
      .selected = WO_NONE,
  };
  double overflow = wo_flame_graph_height(&graph) - graph.area.height;
  graph.scroll = CLAMP(image->scroll, 0, MAX(overflow, 0));
  return graph;
}

static void add_flame_tooltips(WoSvg *svg, const WoFlameGraph *graph)
{
  g_autoptr(GArray) boxes = wo_flame_graph_list_boxes(graph);
  for (guint i = 0; i < boxes->len; i++) {
    const WoFlameBox *box = &g_array_index(boxes, WoFlameBox, i);
    WoFlameNode node = wo_flame_get_node(graph->flame, box->node);
    g_autofree char *text =
        g_strdup_printf(_("%s (%s bytes)"), node.label, wo_format_count(node.bytes).text);
    wo_svg_add_tooltip(svg, box->rect, text);
  }
}

static void draw_flame(Drawing *self)
{
  const WoImage *image = &self->image;
  WoMomentRange period = image->flame_blocks.period;
  g_autofree char *events = wo_describe_event_range(period);
  if (image->flame_subject != NULL)
    draw_title(self, image->flame_subject);
  else if (period.first < period.last)
    draw_device_title(self, events, WO_NEVER);
  else
    draw_device_title(self, _("Live memory by call stack"), image->flame->moment);

  WoFlameGraph graph = place_flame_graph(image);
  g_auto(WoLegend) legend = {0};
  wo_flame_graph_add_keys(&graph, self->pen.theme, &legend);
  wo_legend_draw(&legend, &self->pen,
                 (WoRect){MARGIN, TITLE_HEIGHT + 6, graph.area.width, WO_LINE_HEIGHT});
  wo_flame_graph_draw(&graph, &self->pen);
  if (self->svg != NULL)
    add_flame_tooltips(self->svg, &graph);
}

static void draw_ranks(Drawing *self, WoRect bounds)
{
  draw_title(self, _("All ranks"));
  wo_rank_image_draw(self->image.ranks, wo_scene_get_analysis(self->image.scene), &self->pen,
                     bounds);
}

static void prepare_flame(Drawing *self)
{
  WoImage *image = &self->image;
  if (image->flame == NULL) {
    WoBlockChoice *blocks = &image->flame_blocks;
    if (blocks->period.first == blocks->period.last)
      blocks->period = (WoMomentRange){image->moment, image->moment};
    self->own_flame = wo_flame_try_new(wo_scene_get_sites(image->scene), blocks);
    image->flame = self->own_flame;
  }
  if (image->height == 0) {
    WoFlameGraph graph = place_flame_graph(image);
    double height = graph.area.y + wo_flame_graph_height(&graph) + MARGIN;
    image->height = (int)CLAMP(height, WO_IMAGE_MIN_HEIGHT, WO_IMAGE_MAX_SIDE / image->scale);
  }
}

static gboolean require_memory(const Drawing *self, guint pixel_size, GError **error)
{
  const WoImage *image = &self->image;
  double n_pixels = (double)image->width * image->height * image->scale * image->scale;
  guint64 bytes = TEXT_MEMORY + (guint64)n_pixels * pixel_size;
  if (image->view != WO_VIEW_FLAME)
    bytes += wo_image_estimate_scene(wo_scene_get_device(image->scene));
  return wo_memory_require(bytes, error);
}

static gboolean begin_drawing(Drawing *self, const WoImage *source, guint pixel_size,
                              GError **error)
{
  self->image = *source;
  if (source->view == WO_VIEW_FLAME) {
    prepare_flame(self);
    if (self->image.flame->budget.is_spent)
      return wo_memory_fail(error);
  }
  return require_memory(self, pixel_size, error);
}

static void clear_drawing(Drawing *self)
{
  wo_pen_clear(&self->pen);
  g_clear_pointer(&self->svg, wo_svg_free);
  g_clear_pointer(&self->own_flame, wo_flame_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Drawing, clear_drawing)

static gboolean draw(Drawing *self, cairo_surface_t *surface, GError **error)
{
  const WoImage *image = &self->image;
  cairo_t *cr = cairo_create(surface);
  wo_pen_init(&self->pen, cr, image->style.theme, NULL);
  if (self->svg != NULL)
    wo_svg_take_text_from(self->svg, &self->pen);
  wo_pen_fill(&self->pen, (WoRect){0, 0, image->width + 1, image->height + 1},
              image->style.theme->background, 1);

  WoRect bounds = {0, TITLE_HEIGHT, image->width, image->height - TITLE_HEIGHT - BOTTOM_MARGIN};
  if (image->ranks != NULL)
    draw_ranks(self, bounds);
  else if (image->view == WO_VIEW_FLAME)
    draw_flame(self);
  else if (image->view == WO_VIEW_SEGMENTS)
    draw_segments(self, bounds);
  else
    draw_chart(self, bounds);

  cairo_status_t status = cairo_status(cr);
  cairo_destroy(cr);
  if (status != CAIRO_STATUS_SUCCESS)
    g_set_error(error, WO_ERROR, WO_ERROR_OUTPUT, _("the picture could not be drawn: %s"),
                cairo_status_to_string(status));
  return status == CAIRO_STATUS_SUCCESS;
}

cairo_surface_t *wo_image_render(const WoImage *self, GError **error)
{
  g_auto(Drawing) drawing = {0};
  if (!begin_drawing(&drawing, self, BYTES_PER_PIXEL, error))
    return NULL;
  cairo_surface_t *surface =
      cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)lround(self->width * self->scale),
                                 (int)lround(drawing.image.height * self->scale));
  cairo_surface_set_device_scale(surface, self->scale, self->scale);
  if (!draw(&drawing, surface, error))
    g_clear_pointer(&surface, cairo_surface_destroy);
  return surface;
}

GString *wo_image_to_svg(const WoImage *self, GError **error)
{
  g_auto(Drawing) drawing = {0};
  if (!begin_drawing(&drawing, self, 0, error))
    return NULL;
  drawing.svg = wo_svg_new(self->width, drawing.image.height, self->scale);
  if (!draw(&drawing, wo_svg_get_surface(drawing.svg), error))
    return NULL;
  return wo_svg_finish(drawing.svg, error);
}
