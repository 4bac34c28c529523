/* The base of the widgets that draw a plot: it observes the session, tracks the pointer, and turns
 * mouse input into a few plain calls. */
#pragma once

#include "ui/state/wo-session.h"
#include "ui/widgets/wo-widgets.h"

#define WO_TYPE_CANVAS (wo_canvas_get_type())
G_DECLARE_DERIVABLE_TYPE(WoCanvas, wo_canvas, WO, CANVAS, GtkDrawingArea)

typedef struct {
  double x;
  double y;
} WoPoint;

/* All but `draw` and `changed` may be NULL. */
struct _WoCanvasClass {
  GtkDrawingAreaClass parent_class;

  void (*changed)(WoCanvas *self, WoChanges changes);
  void (*draw)(WoCanvas *self, WoPen *pen, WoRect bounds);
  /* `pointer` is NULL once it has left, and during a drag. */
  void (*hover)(WoCanvas *self, const WoPoint *pointer);
  void (*press)(WoCanvas *self, WoPoint at);
  void (*drag)(WoCanvas *self, WoPoint from, WoPoint to);
  void (*click)(WoCanvas *self, WoPoint at, gboolean is_double);
  /* `amount` is in wheel notches. */
  void (*scroll)(WoCanvas *self, WoPoint at, WoPoint amount, GdkModifierType modifiers);
  gboolean (*key)(WoCanvas *self, guint keyval, GdkModifierType modifiers);
};

/* Call once, when the subclass is ready for `changed`. `name` is the accessible name. */
void wo_canvas_attach(WoCanvas *self, WoSession *session, const char *name);
WoSession *wo_canvas_session(gpointer self);
const WoViewState *wo_canvas_state(gpointer self);
WoRect wo_canvas_bounds(gpointer self);
/* The keys that were held at the latest press. */
GdkModifierType wo_canvas_modifiers(gpointer self);
/* The same as the last argument of `hover`. */
const WoPoint *wo_canvas_pointer(gpointer self);
