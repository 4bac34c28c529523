#include "ui/plots/wo-segments-view.h"

#include "ui/plots/wo-cached-drawing.h"
#include "ui/state/wo-cursor-query.h"

#include <glib/gi18n.h>
#include <math.h>

#define ZOOM_PER_NOTCH 1.3
#define ROWS_PER_NOTCH 3

struct _WoSegmentsView {
  WoCanvas parent_instance;
  WoCursorQuery *cursor_query;
  /* Both are NULL until the cursor query first answers. The map may trail the cursor. */
  WoSegmentMap *map;
  WoSegmentMap *fullest;
  WoAttributeId color_by; /* the latest whose colors are ready */
  WoCachedDrawing blocks;
  gboolean should_reveal;
  /* Fits the moment with the most reserved, so that the scale holds still while stepping. */
  double steady_scale;
  double zoom;
  GtkAdjustment *scroll;
  double scroll_before_drag;
};

typedef struct {
  WoSegmentMap *map;
  WoSegmentMap *fullest; /* only in the first answer about a scene */
  WoAttributeId color_by;
} Answer;

G_DEFINE_FINAL_TYPE(WoSegmentsView, wo_segments_view, WO_TYPE_CANVAS)

static WoRect get_area(WoSegmentsView *self)
{
  return wo_segment_map_frame(wo_canvas_bounds(self)).area;
}

static gboolean get_selected_extent(WoSegmentsView *self, WoExtent *extent)
{
  const WoViewState *state = wo_canvas_state(self);
  if (state->selection.allocation != WO_NONE)
    *extent = wo_device_get_allocation(state->device, state->selection.allocation);
  else if (state->selection.segment != WO_NONE)
    *extent = wo_device_get_segment(state->device, state->selection.segment);
  else
    return FALSE;
  return TRUE;
}

static void redraw_blocks(WoSegmentsView *self)
{
  wo_cached_drawing_clear(&self->blocks);
  gtk_widget_queue_draw(GTK_WIDGET(self));
}

static gboolean can_flow(WoSegmentsView *self)
{
  return self->map != NULL && gtk_widget_get_width(GTK_WIDGET(self)) > 0;
}

static void flow(WoSegmentsView *self)
{
  WoRect area = get_area(self);
  if (self->steady_scale == 0)
    self->steady_scale = wo_segment_map_fit(self->fullest, area.width, area.height);
  wo_segment_map_flow(self->map, area.width, self->steady_scale / self->zoom);
  if (self->zoom == 1 && self->map->height > area.height)
    wo_segment_map_fit(self->map, area.width, area.height);

  wo_adjustment_fit(self->scroll, self->map->height, area.height, WO_MAP_ROW_PITCH);
  redraw_blocks(self);
}

static void reveal_selection(WoSegmentsView *self)
{
  WoRect area = get_area(self);
  WoExtent extent;
  double y =
      get_selected_extent(self, &extent) ? wo_segment_map_locate(self->map, extent.address) : -1;
  double top = gtk_adjustment_get_value(self->scroll);
  if (y >= 0 && (y < top || y + WO_MAP_ROW_HEIGHT > top + area.height))
    gtk_adjustment_set_value(self->scroll, y - area.height / 3);
}

/* Before the frame is laid out, because scrolling changes the scroll bar. */
static gboolean reveal_if_wanted(GtkWidget *widget, GdkFrameClock *clock, gpointer unused)
{
  WoSegmentsView *self = WO_SEGMENTS_VIEW(widget);
  if (self->should_reveal && can_flow(self)) {
    reveal_selection(self);
    self->should_reveal = !wo_cursor_query_is_current(self->cursor_query);
  }
  return G_SOURCE_REMOVE;
}

static void refresh(WoSegmentsView *self)
{
  if (gtk_widget_get_mapped(GTK_WIDGET(self)))
    gtk_widget_add_tick_callback(GTK_WIDGET(self), reveal_if_wanted, NULL, NULL);
  gtk_widget_queue_draw(GTK_WIDGET(self));
}

static gpointer make_answer(const WoQuestion *question)
{
  Answer *answer = g_new0(Answer, 1);
  answer->map = wo_segment_map_new(question->scene, question->moment);
  answer->color_by = question->color_by;
  /* Now, so that drawing finds it ready. */
  wo_scene_get_coloring(question->scene, question->color_by);
  if (question->is_first) {
    const WoSeries *reserved = &wo_scene_get_device(question->scene)->segments.total;
    answer->fullest = wo_segment_map_new(question->scene, wo_series_overall(reserved).high_at);
  }
  return answer;
}

static void free_answer(gpointer data)
{
  Answer *answer = data;
  g_clear_pointer(&answer->map, wo_segment_map_free);
  g_clear_pointer(&answer->fullest, wo_segment_map_free);
  g_free(answer);
}

static void take_answer(GtkWidget *widget, gpointer data)
{
  WoSegmentsView *self = WO_SEGMENTS_VIEW(widget);
  Answer *answer = data;
  g_clear_pointer(&self->map, wo_segment_map_free);
  self->map = g_steal_pointer(&answer->map);
  if (self->fullest == NULL)
    self->fullest = g_steal_pointer(&answer->fullest);
  self->color_by = answer->color_by;
  free_answer(answer);
  if (can_flow(self))
    flow(self);
  refresh(self);
}

const WoSegmentMap *wo_segments_view_get_map(WoSegmentsView *self)
{
  wo_cursor_query_catch_up(self->cursor_query);
  return self->map;
}

gboolean wo_segments_view_is_settled(WoSegmentsView *self)
{
  return wo_cursor_query_is_current(self->cursor_query) && !self->should_reveal;
}

GtkAdjustment *wo_segments_view_get_scroll(WoSegmentsView *self)
{
  return self->scroll;
}

static WoMapHit hit_at(WoSegmentsView *self, WoPoint at)
{
  WoRect area = get_area(self);
  if (!can_flow(self) || !wo_rect_contains(&area, at.x, at.y))
    return (WoMapHit){.allocation = WO_NONE};
  return wo_segment_map_hit(self->map, at.x - area.x,
                            at.y - area.y + round(gtk_adjustment_get_value(self->scroll)));
}

static void draw_blocks(WoCanvas *canvas, WoPen *pen, WoRect bounds)
{
  WoSegmentsView *self = WO_SEGMENTS_VIEW(canvas);
  WoMapFrame frame = wo_segment_map_frame(bounds);
  WoMapView view = {gtk_adjustment_get_value(self->scroll), WO_NONE, WO_NONE, WO_NONE};
  WoPlotStyle style = wo_canvas_state(self)->style;
  style.color_by = self->color_by;
  wo_segment_map_draw(self->map, pen, &frame, &style, &view);
}

static void draw(WoCanvas *canvas, WoPen *pen, WoRect bounds)
{
  WoSegmentsView *self = WO_SEGMENTS_VIEW(canvas);
  if (!can_flow(self))
    return;
  wo_cached_drawing_show(&self->blocks, canvas, pen, bounds, draw_blocks);

  const WoViewState *state = wo_canvas_state(self);
  const WoPoint *pointer = wo_canvas_pointer(self);
  WoMapHit hit = pointer != NULL ? hit_at(self, *pointer) : (WoMapHit){.allocation = WO_NONE};
  WoMapFrame frame = wo_segment_map_frame(bounds);
  WoMapView view = {gtk_adjustment_get_value(self->scroll), state->selection.allocation,
                    hit.allocation, state->selection.segment};
  wo_segment_map_draw_outlines(self->map, pen, &frame, &view);

  g_autofree char *tooltip = wo_segment_map_describe(self->map, &hit);
  if (pointer != NULL && tooltip != NULL)
    wo_pen_tooltip(pen, pointer->x, pointer->y, tooltip, &bounds);
}

static void drop_maps(WoSegmentsView *self)
{
  g_clear_pointer(&self->map, wo_segment_map_free);
  g_clear_pointer(&self->fullest, wo_segment_map_free);
}

static void changed(WoCanvas *canvas, WoChanges changes)
{
  WoSegmentsView *self = WO_SEGMENTS_VIEW(canvas);
  if (changes & WO_CHANGED_SCENE) {
    drop_maps(self);
    self->steady_scale = 0;
    self->zoom = 1;
  }
  if (changes & (WO_CHANGED_STYLE | WO_CHANGED_HIGHLIGHT))
    redraw_blocks(self);
  if (changes & WO_CHANGED_SELECTION) {
    self->should_reveal = TRUE;
    refresh(self);
  }
}

static void on_resize(WoSegmentsView *self)
{
  self->steady_scale = 0;
  if (can_flow(self))
    flow(self);
  refresh(self);
}

/* Keeps the address under the point at the same height, or else the same part of the map. */
static void zoom_at(WoSegmentsView *self, WoPoint at, double factor)
{
  if (!can_flow(self))
    return;
  const WoSegmentMap *map = self->map;
  WoMapHit anchor = hit_at(self, at);
  gboolean has_address = anchor.item != NULL && anchor.item->segment != WO_NONE;
  wo_session_set_following(wo_canvas_session(self), FALSE);
  double y = at.y - get_area(self).y;
  double scrolled = gtk_adjustment_get_value(self->scroll);
  double share = (scrolled + y) / MAX(map->height, 1);
  double row_on_screen = has_address ? wo_segment_map_locate(map, anchor.address) - scrolled : 0;

  self->zoom =
      CLAMP(self->zoom * factor, 1, MAX(self->steady_scale / WO_MAP_MIN_BYTES_PER_PIXEL, 1));
  flow(self);
  gtk_adjustment_set_value(self->scroll,
                           has_address ? wo_segment_map_locate(map, anchor.address) - row_on_screen
                                       : share * map->height - y);
}

void wo_segments_view_zoom(WoSegmentsView *self, double factor)
{
  WoRect area = get_area(self);
  WoPoint middle = {area.x + area.width / 2, area.y + area.height / 2};
  zoom_at(self, middle, factor);
  self->should_reveal = TRUE;
  refresh(self);
}

void wo_segments_view_fit_selection(WoSegmentsView *self)
{
  WoExtent extent;
  if (!get_selected_extent(self, &extent))
    return;
  const WoViewState *state = wo_canvas_state(self);
  if (!wo_extent_is_alive(extent, state->cursor))
    wo_session_select(wo_canvas_session(self), state->selection, extent.birth);
  const WoSegmentMap *map = wo_segments_view_get_map(self);
  double pixels = (double)MAX(extent.footprint, 1) / map->bytes_per_pixel;
  wo_segments_view_zoom(self, map->width / 3 / pixels);
}

static WoSelection selection_at(WoSegmentsView *self, WoPoint at)
{
  const WoViewState *state = wo_canvas_state(self);
  WoMapHit hit = hit_at(self, at);
  if (hit.allocation != WO_NONE || hit.item == NULL || hit.item->segment == WO_NONE)
    return (WoSelection){hit.allocation, WO_NONE};
  WoMoment shown = self->map->state->moment;
  return (WoSelection){WO_NONE,
                       wo_timeline_find_address(&state->device->segments, shown, hit.address)};
}

static void hover(WoCanvas *canvas, const WoPoint *pointer)
{
  WoSegmentsView *self = WO_SEGMENTS_VIEW(canvas);
  wo_session_set_hover(wo_canvas_session(self),
                       pointer != NULL ? selection_at(self, *pointer) : WO_NO_SELECTION);
  gtk_widget_queue_draw(GTK_WIDGET(self));
}

static void click(WoCanvas *canvas, WoPoint at, gboolean is_double)
{
  WoSegmentsView *self = WO_SEGMENTS_VIEW(canvas);
  wo_session_select(wo_canvas_session(self), selection_at(self, at), wo_canvas_state(self)->cursor);
  /* It is in view already, even if it starts on a row that is not. */
  self->should_reveal = FALSE;
  if (is_double)
    wo_segments_view_fit_selection(self);
}

static void press(WoCanvas *canvas, WoPoint at)
{
  WoSegmentsView *self = WO_SEGMENTS_VIEW(canvas);
  self->scroll_before_drag = gtk_adjustment_get_value(self->scroll);
}

static void drag(WoCanvas *canvas, WoPoint from, WoPoint to)
{
  WoSegmentsView *self = WO_SEGMENTS_VIEW(canvas);
  gtk_adjustment_set_value(self->scroll, self->scroll_before_drag + from.y - to.y);
}

static void scroll_by(WoSegmentsView *self, double pixels)
{
  gtk_adjustment_set_value(self->scroll, gtk_adjustment_get_value(self->scroll) + pixels);
}

static void scroll(WoCanvas *canvas, WoPoint at, WoPoint amount, GdkModifierType modifiers)
{
  WoSegmentsView *self = WO_SEGMENTS_VIEW(canvas);
  if (modifiers & GDK_SHIFT_MASK)
    scroll_by(self, amount.y * ROWS_PER_NOTCH * WO_MAP_ROW_PITCH);
  else
    zoom_at(self, at, pow(ZOOM_PER_NOTCH, -amount.y));
}

static gboolean key(WoCanvas *canvas, guint keyval, GdkModifierType modifiers)
{
  WoSegmentsView *self = WO_SEGMENTS_VIEW(canvas);
  WoMoment cursor = wo_canvas_state(self)->cursor;
  if (keyval == GDK_KEY_Up || keyval == GDK_KEY_Left)
    wo_session_go_to(wo_canvas_session(self), MAX(cursor, 1) - 1);
  else if (keyval == GDK_KEY_Down || keyval == GDK_KEY_Right)
    wo_session_go_to(wo_canvas_session(self), cursor + 1);
  else if (keyval == GDK_KEY_Page_Up || keyval == GDK_KEY_Page_Down)
    scroll_by(self, (keyval == GDK_KEY_Page_Up ? -1 : 1) *
                        gtk_adjustment_get_page_increment(self->scroll));
  else
    return FALSE;
  return TRUE;
}

static void wo_segments_view_finalize(GObject *object)
{
  WoSegmentsView *self = WO_SEGMENTS_VIEW(object);
  g_clear_object(&self->cursor_query);
  drop_maps(self);
  wo_cached_drawing_clear(&self->blocks);
  g_clear_object(&self->scroll);
  G_OBJECT_CLASS(wo_segments_view_parent_class)->finalize(object);
}

static void wo_segments_view_class_init(WoSegmentsViewClass *klass)
{
  WoCanvasClass *canvas_class = WO_CANVAS_CLASS(klass);
  G_OBJECT_CLASS(klass)->finalize = wo_segments_view_finalize;
  canvas_class->changed = changed;
  canvas_class->draw = draw;
  canvas_class->hover = hover;
  canvas_class->press = press;
  canvas_class->drag = drag;
  canvas_class->click = click;
  canvas_class->scroll = scroll;
  canvas_class->key = key;
}

static void wo_segments_view_init(WoSegmentsView *self)
{
  g_object_set(self, "hexpand", TRUE, "vexpand", TRUE, "width-request", 240, NULL);
  self->scroll = wo_canvas_adjustment_new(GTK_WIDGET(self));
  g_signal_connect_object(self->scroll, "value-changed", G_CALLBACK(redraw_blocks), self,
                          G_CONNECT_SWAPPED);
  g_signal_connect(self, "resize", G_CALLBACK(on_resize), NULL);
  g_signal_connect(self, "map", G_CALLBACK(refresh), NULL);
}

GtkWidget *wo_segments_view_new(WoSession *session)
{
  static const WoCursorQueryFuncs funcs = {make_answer, free_answer, take_answer};
  WoSegmentsView *self = g_object_new(WO_TYPE_SEGMENTS_VIEW, NULL);
  self->cursor_query = wo_cursor_query_new(GTK_WIDGET(self), session, &funcs);
  wo_canvas_attach(WO_CANVAS(self), session, _("Map of segments and blocks"));
  return GTK_WIDGET(self);
}
