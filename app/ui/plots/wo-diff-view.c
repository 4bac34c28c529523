#include "ui/plots/wo-diff-view.h"

#include "ui/plots/wo-cached-drawing.h"

#include <glib/gi18n.h>

#define MIN_HEIGHT 170

struct _WoDiffView {
  WoCanvas parent_instance;
  WoDiffPlot *plot;
  WoCachedDrawing drawing;
  gboolean is_pressed_on_steps;
};

G_DEFINE_FINAL_TYPE(WoDiffView, wo_diff_view, WO_TYPE_CANVAS)

static guint step_chosen_signal;

static void redraw(WoDiffView *self)
{
  wo_cached_drawing_clear(&self->drawing);
  gtk_widget_queue_draw(GTK_WIDGET(self));
}

void wo_diff_view_set_plot(WoDiffView *self, WoDiffPlot *plot)
{
  g_clear_pointer(&self->plot, wo_diff_plot_free);
  self->plot = plot;
  redraw(self);
}

const WoDiffPlot *wo_diff_view_get_plot(WoDiffView *self)
{
  return self->plot;
}

static void on_changed(WoCanvas *canvas, WoChanges changes)
{
  if (changes & WO_CHANGED_STYLE)
    redraw(WO_DIFF_VIEW(canvas));
}

static void draw_plot(WoCanvas *canvas, WoPen *pen, WoRect bounds)
{
  wo_diff_plot_draw(WO_DIFF_VIEW(canvas)->plot, pen, bounds);
}

static void draw(WoCanvas *canvas, WoPen *pen, WoRect bounds)
{
  WoDiffView *self = WO_DIFF_VIEW(canvas);
  if (self->plot == NULL)
    return;
  wo_cached_drawing_show(&self->drawing, canvas, pen, bounds, draw_plot);
  const WoPoint *pointer = wo_canvas_pointer(self);
  g_autofree char *text =
      pointer != NULL ? wo_diff_plot_describe(self->plot, bounds, pointer->x) : NULL;
  if (text != NULL)
    wo_pen_tooltip(pen, pointer->x, pointer->y, text, &bounds);
}

static void on_hover(WoCanvas *canvas, const WoPoint *pointer)
{
  gtk_widget_queue_draw(GTK_WIDGET(canvas));
}

static void on_press(WoCanvas *canvas, WoPoint at)
{
  WoDiffView *self = WO_DIFF_VIEW(canvas);
  self->is_pressed_on_steps =
      self->plot != NULL && wo_diff_plot_is_over_runs(self->plot, wo_canvas_bounds(self), at.x);
}

static void choose_step(WoDiffView *self, WoSide side, double x)
{
  if (!self->is_pressed_on_steps || self->plot == NULL)
    return;
  gint64 number = wo_diff_plot_step_at(self->plot, wo_canvas_bounds(self), x);
  if (number >= 0)
    g_signal_emit(self, step_chosen_signal, 0, side, number);
}

static void on_drag(WoCanvas *canvas, WoPoint from, WoPoint to)
{
  choose_step(WO_DIFF_VIEW(canvas), WO_SIDE_A, MIN(from.x, to.x));
  choose_step(WO_DIFF_VIEW(canvas), WO_SIDE_B, MAX(from.x, to.x));
}

/* Two runs are best compared at the same step. */
static void on_click(WoCanvas *canvas, WoPoint at, gboolean is_double)
{
  WoDiffView *self = WO_DIFF_VIEW(canvas);
  if (self->plot == NULL)
    return;
  if (wo_diff_plot_get_run(self->plot, WO_SIDE_A) != NULL)
    on_drag(canvas, at, at);
  else
    choose_step(self, wo_diff_plot_side_at(self->plot, wo_canvas_bounds(self), at.x), at.x);
}

static void wo_diff_view_finalize(GObject *object)
{
  WoDiffView *self = WO_DIFF_VIEW(object);
  g_clear_pointer(&self->plot, wo_diff_plot_free);
  wo_cached_drawing_clear(&self->drawing);
  G_OBJECT_CLASS(wo_diff_view_parent_class)->finalize(object);
}

static void wo_diff_view_class_init(WoDiffViewClass *klass)
{
  WoCanvasClass *canvas_class = WO_CANVAS_CLASS(klass);
  G_OBJECT_CLASS(klass)->finalize = wo_diff_view_finalize;
  canvas_class->changed = on_changed;
  canvas_class->draw = draw;
  canvas_class->hover = on_hover;
  canvas_class->press = on_press;
  canvas_class->drag = on_drag;
  canvas_class->click = on_click;
  step_chosen_signal = g_signal_new("step-chosen", WO_TYPE_DIFF_VIEW, G_SIGNAL_RUN_LAST, 0, NULL,
                                    NULL, NULL, G_TYPE_NONE, 2, G_TYPE_UINT, G_TYPE_INT64);
}

static void wo_diff_view_init(WoDiffView *self)
{
  gtk_widget_set_size_request(GTK_WIDGET(self), -1, MIN_HEIGHT);
}

WoDiffView *wo_diff_view_new(WoSession *session)
{
  WoDiffView *self = g_object_new(WO_TYPE_DIFF_VIEW, NULL);
  wo_canvas_attach(WO_CANVAS(self), session, _("Live memory of both sides over time"));
  return self;
}
