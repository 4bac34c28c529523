#include "ui/plots/wo-canvas.h"

#include <math.h>

#define DRAG_THRESHOLD 3
/* How far a touchpad scrolls for what counts as one notch of a wheel. */
#define PIXELS_PER_NOTCH 40

typedef struct {
  WoSession *session;
  WoPoint pointer;
  WoPoint pressed_at;
  GdkModifierType modifiers;
  gboolean has_pointer;
  gboolean is_dragging;
} WoCanvasPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(WoCanvas, wo_canvas, GTK_TYPE_DRAWING_AREA)

WoSession *wo_canvas_session(gpointer self)
{
  WoCanvasPrivate *private = wo_canvas_get_instance_private(self);
  return private->session;
}

const WoViewState *wo_canvas_state(gpointer self)
{
  return wo_session_state(wo_canvas_session(self));
}

WoRect wo_canvas_bounds(gpointer self)
{
  return (WoRect){0, 0, gtk_widget_get_width(self), gtk_widget_get_height(self)};
}

GdkModifierType wo_canvas_modifiers(gpointer self)
{
  WoCanvasPrivate *private = wo_canvas_get_instance_private(self);
  return private->modifiers;
}

const WoPoint *wo_canvas_pointer(gpointer self)
{
  WoCanvasPrivate *private = wo_canvas_get_instance_private(self);
  return private->has_pointer && !private->is_dragging ? &private->pointer : NULL;
}

static void draw(GtkDrawingArea *area, cairo_t *cr, int width, int height, gpointer unused)
{
  WoCanvas *self = WO_CANVAS(area);
  g_auto(WoPen) pen = {0};
  wo_widget_begin_drawing(GTK_WIDGET(self), &pen, cr, wo_canvas_state(self)->style.theme);
  WO_CANVAS_GET_CLASS(self)->draw(self, &pen, (WoRect){0, 0, width, height});
}

static void report_hover(WoCanvas *self)
{
  if (WO_CANVAS_GET_CLASS(self)->hover != NULL)
    WO_CANVAS_GET_CLASS(self)->hover(self, wo_canvas_pointer(self));
}

static void on_motion(WoCanvas *self, double x, double y)
{
  WoCanvasPrivate *private = wo_canvas_get_instance_private(self);
  if (private->has_pointer && private->pointer.x == x && private->pointer.y == y)
    return;
  private->pointer = (WoPoint){x, y};
  private->has_pointer = TRUE;
  report_hover(self);
}

static void on_leave(WoCanvas *self)
{
  WoCanvasPrivate *private = wo_canvas_get_instance_private(self);
  private->has_pointer = FALSE;
  report_hover(self);
}

static void on_drag_begin(WoCanvas *self, double x, double y, GtkEventController *gesture)
{
  WoCanvasPrivate *private = wo_canvas_get_instance_private(self);
  private->pressed_at = (WoPoint){x, y};
  private->modifiers = gtk_event_controller_get_current_event_state(gesture);
  private->is_dragging = FALSE;
  /* So that the click lands on what was under the pointer. */
  wo_session_set_following(private->session, FALSE);
  gtk_widget_grab_focus(GTK_WIDGET(self));
  if (WO_CANVAS_GET_CLASS(self)->press != NULL)
    WO_CANVAS_GET_CLASS(self)->press(self, private->pressed_at);
}

static void on_drag_update(WoCanvas *self, double dx, double dy)
{
  WoCanvasPrivate *private = wo_canvas_get_instance_private(self);
  private->is_dragging |= hypot(dx, dy) > DRAG_THRESHOLD;
  WoPoint from = private->pressed_at;
  if (private->is_dragging && WO_CANVAS_GET_CLASS(self)->drag != NULL)
    WO_CANVAS_GET_CLASS(self)->drag(self, from, (WoPoint){from.x + dx, from.y + dy});
}

static void on_drag_end(WoCanvas *self)
{
  WoCanvasPrivate *private = wo_canvas_get_instance_private(self);
  private->is_dragging = FALSE;
  report_hover(self);
}

static void on_release(WoCanvas *self, int n_presses, double x, double y)
{
  WoCanvasPrivate *private = wo_canvas_get_instance_private(self);
  gboolean has_moved = hypot(x - private->pressed_at.x, y - private->pressed_at.y) > DRAG_THRESHOLD;
  if (!has_moved && !private->is_dragging && WO_CANVAS_GET_CLASS(self)->click != NULL)
    WO_CANVAS_GET_CLASS(self)->click(self, private->pressed_at, n_presses == 2);
}

static gboolean on_scroll(WoCanvas *self, double dx, double dy,
                          GtkEventControllerScroll *controller)
{
  WoCanvasPrivate *private = wo_canvas_get_instance_private(self);
  if (WO_CANVAS_GET_CLASS(self)->scroll == NULL)
    return GDK_EVENT_PROPAGATE;
  gboolean is_wheel = gtk_event_controller_scroll_get_unit(controller) == GDK_SCROLL_UNIT_WHEEL;
  double notch = is_wheel ? 1 : PIXELS_PER_NOTCH;
  GdkModifierType modifiers =
      gtk_event_controller_get_current_event_state(GTK_EVENT_CONTROLLER(controller));
  WO_CANVAS_GET_CLASS(self)->scroll(self, private->pointer, (WoPoint){dx / notch, dy / notch},
                                    modifiers);
  return GDK_EVENT_STOP;
}

static gboolean on_key(WoCanvas *self, guint keyval, guint keycode, GdkModifierType modifiers)
{
  WoCanvasClass *klass = WO_CANVAS_GET_CLASS(self);
  gboolean is_plain = (modifiers & (GDK_CONTROL_MASK | GDK_ALT_MASK)) == 0;
  return is_plain && klass->key != NULL && klass->key(self, keyval, modifiers);
}

static void on_changed(gpointer self, WoChanges changes)
{
  WoCanvasPrivate *private = wo_canvas_get_instance_private(self);
  WO_CANVAS_GET_CLASS(self)->changed(self, changes);
  /* A drag that a reload interrupts must not go on from a range of the old trace. */
  if ((changes & WO_CHANGED_SCENE) && WO_CANVAS_GET_CLASS(self)->press != NULL)
    WO_CANVAS_GET_CLASS(self)->press(self, private->pressed_at);
}

void wo_canvas_attach(WoCanvas *self, WoSession *session, const char *name)
{
  WoCanvasPrivate *private = wo_canvas_get_instance_private(self);
  private->session = g_object_ref(session);
  wo_widget_set_accessible_name(GTK_WIDGET(self), name);
  gtk_widget_set_focusable(GTK_WIDGET(self), WO_CANVAS_GET_CLASS(self)->key != NULL);
  wo_session_observe(session, self, on_changed);
}

static void wo_canvas_finalize(GObject *object)
{
  WoCanvasPrivate *private = wo_canvas_get_instance_private(WO_CANVAS(object));
  g_clear_object(&private->session);
  G_OBJECT_CLASS(wo_canvas_parent_class)->finalize(object);
}

static void wo_canvas_class_init(WoCanvasClass *klass)
{
  G_OBJECT_CLASS(klass)->finalize = wo_canvas_finalize;
  gtk_widget_class_set_css_name(GTK_WIDGET_CLASS(klass), "canvas");
  gtk_widget_class_set_accessible_role(GTK_WIDGET_CLASS(klass), GTK_ACCESSIBLE_ROLE_IMG);
}

static gpointer add_controller(WoCanvas *self, gpointer controller)
{
  gtk_widget_add_controller(GTK_WIDGET(self), controller);
  return controller;
}

static void wo_canvas_init(WoCanvas *self)
{
  gtk_drawing_area_set_draw_func(GTK_DRAWING_AREA(self), draw, NULL, NULL);

  gpointer motion = add_controller(self, gtk_event_controller_motion_new());
  g_signal_connect_swapped(motion, "enter", G_CALLBACK(on_motion), self);
  g_signal_connect_swapped(motion, "motion", G_CALLBACK(on_motion), self);
  g_signal_connect_swapped(motion, "leave", G_CALLBACK(on_leave), self);

  gpointer drag = add_controller(self, gtk_gesture_drag_new());
  g_signal_connect_swapped(drag, "drag-begin", G_CALLBACK(on_drag_begin), self);
  g_signal_connect_swapped(drag, "drag-update", G_CALLBACK(on_drag_update), self);
  g_signal_connect_swapped(drag, "drag-end", G_CALLBACK(on_drag_end), self);

  gpointer click = add_controller(self, gtk_gesture_click_new());
  g_signal_connect_swapped(click, "released", G_CALLBACK(on_release), self);

  gpointer scroll =
      add_controller(self, gtk_event_controller_scroll_new(GTK_EVENT_CONTROLLER_SCROLL_BOTH_AXES));
  g_signal_connect_swapped(scroll, "scroll", G_CALLBACK(on_scroll), self);

  gpointer keys = add_controller(self, gtk_event_controller_key_new());
  g_signal_connect_swapped(keys, "key-pressed", G_CALLBACK(on_key), self);
}
