/* What the mouse and the keyboard do in the Segments plot. */
#include "ui/plots/wo-segments-view-private.h"

#include <math.h>

#define ZOOM_PER_NOTCH 1.3
#define ROWS_PER_NOTCH 3

static WoSelection selection_at(WoSegmentsView *self, WoPoint at)
{
  const WoViewState *state = wo_canvas_state(self);
  WoMapHit hit = wo_segments_view_hit(self, at);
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
    wo_segments_view_zoom_at(self, at, pow(ZOOM_PER_NOTCH, -amount.y));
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

void wo_segments_view_class_add_input(WoCanvasClass *klass)
{
  klass->hover = hover;
  klass->press = press;
  klass->drag = drag;
  klass->click = click;
  klass->scroll = scroll;
  klass->key = key;
}
