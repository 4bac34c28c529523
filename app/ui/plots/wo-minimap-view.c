#include "ui/plots/wo-minimap-view.h"

#include "plot/trace/wo-minimap.h"
#include "ui/plots/wo-cached-drawing.h"

#include <glib/gi18n.h>
#include <math.h>

#define PADDING 4
#define SCRUBBER_MARGIN 16

struct _WoMinimapView {
  WoCanvas parent_instance;
  WoPlotKind kind;
  gboolean is_scrubber;
  WoCachedDrawing outline;
  WoAxis outline_axis;
  WoViewport before_drag;
};

G_DEFINE_FINAL_TYPE(WoMinimapView, wo_minimap_view, WO_TYPE_CANVAS)

static WoRect get_strip(WoMinimapView *self)
{
  const WoViewState *state = wo_canvas_state(self);
  WoRect bounds = wo_canvas_bounds(self);
  if (self->is_scrubber)
    return (WoRect){SCRUBBER_MARGIN, PADDING, MAX(bounds.width - 2 * SCRUBBER_MARGIN, 1),
                    WO_MINIMAP_HEIGHT};
  WoChart chart = wo_chart_lay_out(state->scene, &state->viewport, bounds);
  return (WoRect){chart.area.x, PADDING, chart.area.width, WO_MINIMAP_HEIGHT};
}

static void draw_outline(WoCanvas *canvas, WoPen *pen, WoRect bounds)
{
  WoMinimapView *self = WO_MINIMAP_VIEW(canvas);
  const WoViewState *state = wo_canvas_state(self);
  int n_columns = (int)bounds.width * gtk_widget_get_scale_factor(GTK_WIDGET(self));
  self->outline_axis = state->viewport.axis;
  wo_minimap_draw_outline(pen, bounds, state->scene, self->kind, self->outline_axis, n_columns);
}

static void draw_cursor(WoMinimapView *self, WoPen *pen, WoRect strip)
{
  const WoViewState *state = wo_canvas_state(self);
  WoViewport whole = wo_viewport_whole(state->device, state->viewport.axis);
  double fraction = wo_interval_fraction(
      whole.x, wo_viewport_moment_middle(&whole, state->device, state->cursor));
  double x = strip.x + MIN(floor(fraction * strip.width), strip.width - 1);
  wo_pen_fill(pen, (WoRect){x, strip.y, 1, strip.height}, pen->theme->accent, 1);
  if (self->is_scrubber) {
    wo_pen_rounded_path(
        pen, (WoRect){x - 2, strip.y - PADDING + 1, 5, strip.height + 2 * PADDING - 2}, 2.5);
    cairo_fill(pen->cr);
  }
}

static void draw(WoCanvas *canvas, WoPen *pen, WoRect bounds)
{
  WoMinimapView *self = WO_MINIMAP_VIEW(canvas);
  const WoViewState *state = wo_canvas_state(self);
  WoRect strip = get_strip(self);
  wo_cached_drawing_show(&self->outline, canvas, pen, strip, draw_outline);
  wo_minimap_draw_brush(pen, strip, state->device, &state->viewport);
  wo_minimap_draw_period(pen, strip, state->device, state->viewport.axis, state->period);
  draw_cursor(self, pen, strip);
}

static void changed(WoCanvas *canvas, WoChanges changes)
{
  WoMinimapView *self = WO_MINIMAP_VIEW(canvas);
  const WoViewState *state = wo_canvas_state(self);
  if ((changes & WO_CHANGED_STYLE) || self->outline_axis != state->viewport.axis)
    wo_cached_drawing_clear(&self->outline);
  if (changes & (WO_CHANGED_STYLE | WO_CHANGED_VIEWPORT | WO_CHANGED_CURSOR | WO_CHANGED_PERIOD))
    gtk_widget_queue_draw(GTK_WIDGET(self));
  gtk_widget_set_visible(GTK_WIDGET(self), state->device->events.len > 0);
}

static void scrub_to(WoMinimapView *self, double x)
{
  const WoViewState *state = wo_canvas_state(self);
  WoRect strip = get_strip(self);
  WoViewport whole = wo_viewport_whole(state->device, state->viewport.axis);
  double value = wo_interval_value(whole.x, CLAMP((x - strip.x) / strip.width, 0, 1));
  wo_session_select(wo_canvas_session(self), state->selection,
                    wo_viewport_moment_at(&whole, state->device, value));
}

static void drag(WoCanvas *canvas, WoPoint from, WoPoint to)
{
  WoMinimapView *self = WO_MINIMAP_VIEW(canvas);
  if (self->is_scrubber) {
    scrub_to(self, to.x);
    return;
  }
  WoViewport viewport = wo_minimap_drag(get_strip(self), wo_canvas_state(self)->device,
                                        &self->before_drag, from.x, to.x);
  wo_session_set_viewport(wo_canvas_session(self), &viewport);
}

static void press(WoCanvas *canvas, WoPoint at)
{
  WO_MINIMAP_VIEW(canvas)->before_drag = wo_canvas_state(canvas)->viewport;
}

static void click(WoCanvas *canvas, WoPoint at, gboolean is_double)
{
  const WoViewState *state = wo_canvas_state(canvas);
  WoViewport whole = wo_viewport_whole(state->device, state->viewport.axis);
  if (is_double && !WO_MINIMAP_VIEW(canvas)->is_scrubber)
    wo_session_set_viewport(wo_canvas_session(canvas), &whole);
  else
    drag(canvas, at, at);
}

static void hover(WoCanvas *canvas, const WoPoint *pointer)
{
  static const char *const cursors[] = {
      [WO_BRUSH_NEW] = "crosshair",
      [WO_BRUSH_MOVE] = "grab",
      [WO_BRUSH_START] = "ew-resize",
      [WO_BRUSH_END] = "ew-resize",
  };
  WoMinimapView *self = WO_MINIMAP_VIEW(canvas);
  const WoViewState *state = wo_canvas_state(self);
  if (pointer == NULL || self->is_scrubber)
    return;
  WoBrushGrip grip =
      wo_minimap_grip_at(get_strip(self), state->device, &state->viewport, pointer->x);
  gtk_widget_set_cursor_from_name(GTK_WIDGET(self), cursors[grip]);
}

static void wo_minimap_view_finalize(GObject *object)
{
  wo_cached_drawing_clear(&WO_MINIMAP_VIEW(object)->outline);
  G_OBJECT_CLASS(wo_minimap_view_parent_class)->finalize(object);
}

static void wo_minimap_view_class_init(WoMinimapViewClass *klass)
{
  WoCanvasClass *canvas_class = WO_CANVAS_CLASS(klass);
  G_OBJECT_CLASS(klass)->finalize = wo_minimap_view_finalize;
  canvas_class->changed = changed;
  canvas_class->draw = draw;
  canvas_class->hover = hover;
  canvas_class->press = press;
  canvas_class->drag = drag;
  canvas_class->click = click;
}

static void wo_minimap_view_init(WoMinimapView *self)
{
  gtk_widget_set_size_request(GTK_WIDGET(self), -1, WO_MINIMAP_HEIGHT + 2 * PADDING);
}

GtkWidget *wo_minimap_view_new(WoSession *session, WoPlotKind kind)
{
  WoMinimapView *self = g_object_new(WO_TYPE_MINIMAP_VIEW, NULL);
  self->kind = kind;
  wo_canvas_attach(WO_CANVAS(self), session, _("The whole trace; drag to choose what is in view"));
  return GTK_WIDGET(self);
}

GtkWidget *wo_minimap_view_new_scrubber(WoSession *session)
{
  WoMinimapView *self = g_object_new(WO_TYPE_MINIMAP_VIEW, NULL);
  self->is_scrubber = TRUE;
  wo_canvas_attach(WO_CANVAS(self), session, _("The whole trace; drag to choose an event"));
  return GTK_WIDGET(self);
}
