#include "ui/plots/wo-flame-view.h"

#include "ui/state/wo-cursor-query.h"

#include <glib/gi18n.h>

#define MARGIN 16
#define ROWS_PER_NOTCH 3

struct _WoFlameView {
  WoCanvas parent_instance;
  WoCursorQuery *cursor_query;
  WoFlame *flame; /* may trail the cursor; NULL until the cursor query first answers */
  guint32 root;
  guint32 selected;
  GBytes *own_highlight; /* only to compare with the session's */
  GtkAdjustment *scroll;
  WoMeasure measure;
};

G_DEFINE_FINAL_TYPE(WoFlameView, wo_flame_view, WO_TYPE_CANVAS)

static WoFlameGraph shown_graph(WoFlameView *self)
{
  WoRect bounds = wo_canvas_bounds(self);
  return (WoFlameGraph){
      .flame = self->flame,
      .scene = wo_canvas_state(self)->scene,
      .area = {MARGIN, 4, MAX(bounds.width - 2 * MARGIN, 1),
               MAX(bounds.height - 8 - WO_LINE_HEIGHT, 1)},
      .root = self->root,
      .scroll = gtk_adjustment_get_value(self->scroll),
      .hovered = WO_NONE,
      .selected = self->selected,
  };
}

WoFlameGraph wo_flame_view_get_graph(WoFlameView *self)
{
  wo_cursor_query_catch_up(self->cursor_query);
  return shown_graph(self);
}

WoBlockChoice wo_flame_view_get_blocks(WoFlameView *self)
{
  const WoViewState *state = wo_canvas_state(self);
  return (WoBlockChoice){state->period, self->measure, state->filter};
}

void wo_flame_view_set_measure(WoFlameView *self, WoMeasure measure)
{
  self->measure = measure;
  wo_cursor_query_set_options(self->cursor_query, (WoQuestionOptions){.measure = measure});
}

GtkAdjustment *wo_flame_view_get_scroll(WoFlameView *self)
{
  return self->scroll;
}

static void refresh(WoFlameView *self)
{
  gtk_widget_queue_draw(GTK_WIDGET(self));
  if (self->flame == NULL)
    return;
  WoFlameGraph graph = shown_graph(self);
  wo_adjustment_fit(self->scroll, wo_flame_graph_height(&graph), graph.area.height,
                    WO_FLAME_ROW_PITCH);
}

static gpointer make_flame(const WoQuestion *question)
{
  WoBlockChoice blocks = {question->period, question->options.measure, question->mask};
  return wo_flame_new(wo_scene_get_sites(question->scene), &blocks);
}

static void take_flame(GtkWidget *view, gpointer flame)
{
  WoFlameView *self = WO_FLAME_VIEW(view);
  g_autoptr(WoFlame) old = self->flame;
  self->flame = flame;
  self->root = old != NULL ? wo_flame_match(self->flame, old, self->root) : 0;
  self->selected = WO_NONE;
  refresh(self);
}

static void changed(WoCanvas *canvas, WoChanges changes)
{
  WoFlameView *self = WO_FLAME_VIEW(canvas);
  if (changes & WO_CHANGED_SCENE)
    g_clear_pointer(&self->flame, wo_flame_free);
  if (wo_canvas_state(self)->style.highlight != self->own_highlight)
    self->selected = WO_NONE;
  if (changes & (WO_CHANGED_STYLE | WO_CHANGED_HIGHLIGHT))
    refresh(self);
}

static void draw_legend(const WoFlameGraph *graph, WoPen *pen)
{
  WoRect area = {MARGIN, graph->area.y + graph->area.height + 2, graph->area.width, WO_LINE_HEIGHT};
  g_auto(WoLegend) legend = {0};
  wo_legend_add(&legend, WO_SWATCH_NONE, 0, "%s", _("Click to highlight"));
  wo_legend_add(&legend, WO_SWATCH_NONE, 0, "%s", _("Double-click to zoom"));
  wo_flame_graph_add_keys(graph, pen->theme, &legend);
  /* Fewer whole keys read better than many cut ones. */
  while (legend.keys.len > 1 && wo_legend_measure_height(&legend, pen, area.width) > area.height)
    g_free(legend.keys.data[--legend.keys.len].label);
  wo_legend_draw(&legend, pen, area);
}

static void draw(WoCanvas *canvas, WoPen *pen, WoRect bounds)
{
  WoFlameGraph graph = shown_graph(WO_FLAME_VIEW(canvas));
  if (graph.flame == NULL)
    return;
  const WoPoint *pointer = wo_canvas_pointer(canvas);
  if (pointer != NULL)
    graph.hovered = wo_flame_graph_hit(&graph, pointer->x, pointer->y);
  wo_flame_graph_draw(&graph, pen);

  draw_legend(&graph, pen);

  g_autofree char *tooltip = wo_flame_graph_describe(&graph, graph.hovered);
  if (pointer != NULL && tooltip != NULL)
    wo_pen_tooltip(pen, pointer->x, pointer->y, tooltip, &bounds);
}

static void hover(WoCanvas *canvas, const WoPoint *pointer)
{
  gtk_widget_queue_draw(GTK_WIDGET(canvas));
}

static void select_node(WoFlameView *self, guint32 node)
{
  WoSession *session = wo_canvas_session(self);
  if (node == WO_NONE || node == 0) {
    wo_session_set_highlight(session, NULL, NULL);
    return;
  }

  g_auto(WoIndexVector) allocations = {0};
  wo_flame_list_allocations(self->flame, node, &allocations);
  wo_session_highlight_allocations(session, &allocations,
                                   wo_flame_get_node(self->flame, node).label);
  self->own_highlight = wo_session_state(session)->style.highlight;
  self->selected = node;
  if (allocations.len > 0)
    wo_session_select(session, (WoSelection){allocations.data[0], WO_NONE},
                      wo_session_state(session)->cursor);
}

static void zoom_to(WoFlameView *self, guint32 node)
{
  if (node != 0)
    wo_session_set_following(wo_canvas_session(self), FALSE);
  self->root = node;
  refresh(self);
}

void wo_flame_view_reset_zoom(WoFlameView *self)
{
  zoom_to(self, 0);
}

static void click(WoCanvas *canvas, WoPoint at, gboolean is_double)
{
  WoFlameView *self = WO_FLAME_VIEW(canvas);
  WoFlameGraph graph = wo_flame_view_get_graph(self);
  guint32 node = wo_flame_graph_hit(&graph, at.x, at.y);
  if (is_double && node != WO_NONE)
    zoom_to(self, node);
  else
    select_node(self, node);
}

static void scroll(WoCanvas *canvas, WoPoint at, WoPoint amount, GdkModifierType modifiers)
{
  GtkAdjustment *adjustment = WO_FLAME_VIEW(canvas)->scroll;
  gtk_adjustment_set_value(adjustment, gtk_adjustment_get_value(adjustment) +
                                           amount.y * ROWS_PER_NOTCH * WO_FLAME_ROW_PITCH);
}

static guint32 find_neighbour(const WoFlame *flame, guint32 from, guint keyval)
{
  WoFlameNode node = wo_flame_get_node(flame, from);
  if (keyval == GDK_KEY_Up)
    return node.parent;
  if (keyval == GDK_KEY_Down)
    return node.n_descendants > 0 ? from + 1 : WO_NONE;
  gint64 offset = keyval == GDK_KEY_Left ? node.offset - 1 : node.offset + node.bytes;
  return offset < 0 ? WO_NONE : wo_flame_find(flame, node.depth, offset);
}

static void reveal(WoFlameView *self, guint32 node)
{
  if (node < self->root ||
      node > self->root + wo_flame_get_node(self->flame, self->root).n_descendants)
    zoom_to(self, 0);
  double top = wo_flame_get_node(self->flame, node).depth * WO_FLAME_ROW_PITCH;
  gtk_adjustment_clamp_page(self->scroll, top, top + WO_FLAME_ROW_PITCH);
}

static gboolean key(WoCanvas *canvas, guint keyval, GdkModifierType modifiers)
{
  WoFlameView *self = WO_FLAME_VIEW(canvas);
  if (keyval != GDK_KEY_Return && keyval != GDK_KEY_Up && keyval != GDK_KEY_Down &&
      keyval != GDK_KEY_Left && keyval != GDK_KEY_Right)
    return FALSE;
  wo_cursor_query_catch_up(self->cursor_query);
  guint32 current = self->selected != WO_NONE ? self->selected : self->root;
  if (keyval == GDK_KEY_Return) {
    zoom_to(self, current);
    return TRUE;
  }
  guint32 next = find_neighbour(self->flame, current, keyval);
  if (next != WO_NONE) {
    reveal(self, next);
    select_node(self, next);
  }
  return TRUE;
}

static void wo_flame_view_finalize(GObject *object)
{
  WoFlameView *self = WO_FLAME_VIEW(object);
  g_clear_pointer(&self->flame, wo_flame_free);
  g_clear_object(&self->cursor_query);
  g_clear_object(&self->scroll);
  G_OBJECT_CLASS(wo_flame_view_parent_class)->finalize(object);
}

static void wo_flame_view_class_init(WoFlameViewClass *klass)
{
  WoCanvasClass *canvas_class = WO_CANVAS_CLASS(klass);
  G_OBJECT_CLASS(klass)->finalize = wo_flame_view_finalize;
  canvas_class->changed = changed;
  canvas_class->draw = draw;
  canvas_class->hover = hover;
  canvas_class->click = click;
  canvas_class->scroll = scroll;
  canvas_class->key = key;
}

static void wo_flame_view_init(WoFlameView *self)
{
  g_object_set(self, "hexpand", TRUE, "vexpand", TRUE, NULL);
  self->scroll = wo_canvas_adjustment_new(GTK_WIDGET(self));
  g_signal_connect(self, "resize", G_CALLBACK(refresh), NULL);
}

WoFlameView *wo_flame_view_new(WoSession *session)
{
  static const WoCursorQueryFuncs funcs = {make_flame, (GDestroyNotify)wo_flame_free, take_flame,
                                           WO_MASK_FILTER};
  WoFlameView *self = g_object_new(WO_TYPE_FLAME_VIEW, NULL);
  self->cursor_query = wo_cursor_query_new(GTK_WIDGET(self), session, &funcs);
  wo_canvas_attach(WO_CANVAS(self), session, _("Flame graph of the live memory"));
  return self;
}
