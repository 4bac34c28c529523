#include "ui/plots/wo-chart-view.h"

#include "ui/state/wo-worker.h"

#include <glib/gi18n.h>
#include <math.h>

#define ZOOM_PER_NOTCH 1.3
#define PAN_STEP 0.1

struct _WoChartView {
  WoCanvas parent_instance;
  WoPlotKind kind;
  WoPicture *picture;
  gboolean is_stale; /* the session has changed since the last picture was ordered */
  WoWorker worker;   /* one picture at a time, so that a fast drag queues up nothing */
  WoViewport before_drag;
};

typedef struct {
  WoPicture *picture;
} Job;

G_DEFINE_FINAL_TYPE(WoChartView, wo_chart_view, WO_TYPE_CANVAS)

static guint painted_signal;

WoChart wo_chart_view_get_chart(WoChartView *self)
{
  const WoViewState *state = wo_canvas_state(self);
  WoChart chart = wo_chart_lay_out(state->scene, &state->viewport, wo_canvas_bounds(self));
  wo_chart_set_prediction(&chart, state->prediction, &state->viewport);
  return chart;
}

const WoPicture *wo_chart_view_get_picture(WoChartView *self)
{
  return self->picture;
}

gboolean wo_chart_view_is_settled(WoChartView *self)
{
  return self->picture != NULL && !self->is_stale && !wo_worker_is_busy(&self->worker);
}

/* Any other picture can be stretched to the current view. */
static gboolean is_useless(WoChartView *self, const WoPicture *picture)
{
  const WoViewState *state = wo_canvas_state(self);
  return picture->scene != state->scene || picture->viewport.axis != state->viewport.axis;
}

static void run_job(gpointer data, GCancellable *cancellable, GError **error)
{
  const Job *job = data;
  wo_picture_lay_out(job->picture);
  wo_picture_paint(job->picture);
}

static void free_job(gpointer data)
{
  Job *job = data;
  g_clear_pointer(&job->picture, wo_picture_free);
  g_free(job);
}

static void hover(WoCanvas *canvas, const WoPoint *pointer);

static void take_picture(WoChartView *self, WoPicture *picture)
{
  g_clear_pointer(&self->picture, wo_picture_free);
  self->picture = picture;
  g_signal_emit(self, painted_signal, 0);
  if (wo_canvas_pointer(self) != NULL)
    hover(WO_CANVAS(self), wo_canvas_pointer(self));
}

static void on_painted(gpointer view, gpointer data, const GError *error)
{
  WoChartView *self = view;
  Job *job = data;
  gtk_widget_queue_draw(GTK_WIDGET(self));
  if (!is_useless(self, job->picture))
    take_picture(self, g_steal_pointer(&job->picture));
}

static WoPicture *begin_picture(WoChartView *self, const WoChart *chart)
{
  const WoViewState *state = wo_canvas_state(self);
  WoPlotStyle style = wo_session_style_for(wo_canvas_session(self), self->kind);
  int scale = gtk_widget_get_scale_factor(GTK_WIDGET(self));
  WoPicture *picture =
      wo_picture_new(state->scene, self->kind, &style, &chart->viewport,
                     (int)chart->area.width * scale, (int)chart->area.height * scale);
  self->is_stale = FALSE;
  return picture;
}

static gboolean announce_picture(gpointer view)
{
  WoChartView *self = view;
  if (self->picture != NULL)
    g_signal_emit(self, painted_signal, 0);
  return G_SOURCE_REMOVE;
}

static void paint_at_once(WoChartView *self, const WoChart *chart)
{
  self->picture = begin_picture(self, chart);
  wo_picture_lay_out(self->picture);
  wo_picture_paint(self->picture);
  /* No other widget may change while this one is drawn. */
  g_idle_add_full(G_PRIORITY_DEFAULT, announce_picture, g_object_ref(self), g_object_unref);
}

static void order_picture(WoChartView *self, const WoChart *chart)
{
  static const WoWorkerFuncs funcs = {run_job, on_painted, free_job};
  Job *job = g_new(Job, 1);
  job->picture = begin_picture(self, chart);
  wo_worker_start(&self->worker, &funcs, job, self);
}

static void draw_selection(WoChartView *self, WoPen *pen, const WoChart *chart)
{
  const WoViewState *state = wo_canvas_state(self);
  gboolean is_trace = self->kind == WO_PLOT_TRACE;
  guint32 hovered = is_trace ? state->hover.allocation : state->hover.segment;
  guint32 selected =
      is_trace ? state->selection.allocation : wo_session_selected_segment(wo_canvas_session(self));
  if (hovered != WO_NONE && hovered != selected)
    wo_chart_draw_outline(chart, pen, self->picture, hovered, FALSE);
  if (selected != WO_NONE)
    wo_chart_draw_outline(chart, pen, self->picture, selected, TRUE);
}

static void draw(WoCanvas *canvas, WoPen *pen, WoRect bounds)
{
  WoChartView *self = WO_CHART_VIEW(canvas);
  WoChart chart = wo_chart_view_get_chart(self);
  /* Ordering from here means that a hidden plot costs nothing. */
  if (self->picture == NULL && wo_view_state_is_urgent(wo_canvas_state(self)))
    paint_at_once(self, &chart);
  else if (self->is_stale && !wo_worker_is_busy(&self->worker))
    order_picture(self, &chart);

  wo_chart_draw(&chart, pen, self->picture);
  if (self->picture != NULL)
    draw_selection(self, pen, &chart);
  wo_chart_draw_cursor(&chart, pen, wo_canvas_state(self)->cursor);

  const WoPoint *pointer = wo_canvas_pointer(self);
  g_autofree char *tooltip =
      pointer != NULL ? wo_chart_describe(&chart, self->picture, pointer->x, pointer->y) : NULL;
  if (tooltip != NULL)
    wo_pen_tooltip(pen, pointer->x, pointer->y, tooltip, &bounds);
}

static void invalidate(WoChartView *self)
{
  self->is_stale = TRUE;
  gtk_widget_queue_draw(GTK_WIDGET(self));
}

static void changed(WoCanvas *canvas, WoChanges changes)
{
  WoChartView *self = WO_CHART_VIEW(canvas);
  if (self->picture != NULL && is_useless(self, self->picture))
    g_clear_pointer(&self->picture, wo_picture_free);
  if (changes & (WO_CHANGED_VIEWPORT | WO_CHANGED_STYLE | WO_CHANGED_HIGHLIGHT))
    self->is_stale = TRUE;
  gtk_widget_queue_draw(GTK_WIDGET(self));
}

static WoSelection selection_of(WoChartView *self, const WoHit *hit)
{
  return self->kind == WO_PLOT_TRACE ? (WoSelection){hit->extent, WO_NONE}
                                     : (WoSelection){WO_NONE, hit->extent};
}

static void hover(WoCanvas *canvas, const WoPoint *pointer)
{
  WoChartView *self = WO_CHART_VIEW(canvas);
  WoSelection hovered = WO_NO_SELECTION;
  if (pointer != NULL) {
    WoChart chart = wo_chart_view_get_chart(self);
    WoHit hit = wo_chart_hit(&chart, self->picture, pointer->x, pointer->y);
    hovered = selection_of(self, &hit);
  }
  wo_session_set_hover(wo_canvas_session(self), hovered);
  gtk_widget_queue_draw(GTK_WIDGET(self));
}

static void click(WoCanvas *canvas, WoPoint at, gboolean is_double)
{
  WoChartView *self = WO_CHART_VIEW(canvas);
  WoChart chart = wo_chart_view_get_chart(self);
  if (self->picture == NULL || !wo_rect_contains(&chart.area, at.x, at.y))
    return;
  WoHit hit = wo_chart_hit(&chart, self->picture, at.x, at.y);
  wo_session_select(wo_canvas_session(self), selection_of(self, &hit), hit.moment);
  if (is_double)
    wo_session_fit_selection(wo_canvas_session(self));
}

static void press(WoCanvas *canvas, WoPoint at)
{
  WO_CHART_VIEW(canvas)->before_drag = wo_canvas_state(canvas)->viewport;
}

static void drag(WoCanvas *canvas, WoPoint from, WoPoint to)
{
  WoChartView *self = WO_CHART_VIEW(canvas);
  WoChart chart = wo_chart_view_get_chart(self);
  WoViewport viewport = self->before_drag;
  wo_viewport_pan(&viewport, chart.device, (from.x - to.x) / chart.area.width,
                  (to.y - from.y) / chart.area.height);
  wo_session_set_viewport(wo_canvas_session(self), &viewport);
}

static void scroll(WoCanvas *canvas, WoPoint at, WoPoint amount, GdkModifierType modifiers)
{
  WoChart chart = wo_chart_view_get_chart(WO_CHART_VIEW(canvas));
  WoViewport viewport = wo_canvas_state(canvas)->viewport;
  double across = CLAMP((at.x - chart.area.x) / chart.area.width, 0, 1);
  double up = CLAMP(1 - (at.y - chart.area.y) / chart.area.height, 0, 1);
  double factor = pow(ZOOM_PER_NOTCH, -amount.y);
  gboolean only_bytes = (modifiers & GDK_SHIFT_MASK) != 0 || at.x < chart.area.x;

  if (only_bytes || (modifiers & GDK_CONTROL_MASK) != 0)
    wo_viewport_zoom_y(&viewport, chart.device, factor, up);
  if (!only_bytes)
    wo_viewport_zoom_x(&viewport, chart.device, factor, across);
  wo_viewport_pan(&viewport, chart.device, amount.x * PAN_STEP, 0);
  wo_session_set_viewport(wo_canvas_session(canvas), &viewport);
}

/* Where the selection is in the byte range, so that zooming by keyboard keeps it in view. */
static double selection_height(WoChartView *self)
{
  const WoViewState *state = wo_canvas_state(self);
  guint32 selected =
      self->kind == WO_PLOT_TRACE ? state->selection.allocation : state->selection.segment;
  if (selected == WO_NONE || self->picture == NULL)
    return 0.5;
  g_autofree gint64 *bottoms = g_new(gint64, self->picture->width);
  WoBand band = wo_picture_trace_extent(self->picture, selected, bottoms);
  if (band.first_column >= band.end_column)
    return 0.5;
  int column = wo_picture_first_column_from(self->picture, state->cursor);
  double middle = (double)bottoms[CLAMP(column, band.first_column, band.end_column - 1)] +
                  (double)band.size / 2;
  double fraction =
      wo_interval_fraction(wo_viewport_bytes(&state->viewport, state->device), middle);
  return CLAMP(fraction, 0, 1);
}

static gboolean key(WoCanvas *canvas, guint keyval, GdkModifierType modifiers)
{
  WoChartView *self = WO_CHART_VIEW(canvas);
  const WoViewState *state = wo_canvas_state(self);
  WoViewport viewport = state->viewport;
  int right = (keyval == GDK_KEY_Right) - (keyval == GDK_KEY_Left);
  int up = (keyval == GDK_KEY_Up) - (keyval == GDK_KEY_Down);

  if (keyval == GDK_KEY_Page_Up || keyval == GDK_KEY_Page_Down) {
    wo_session_select_neighbour(wo_canvas_session(self), self->kind, keyval == GDK_KEY_Page_Up);
    return TRUE;
  }
  if (up != 0 && (modifiers & GDK_SHIFT_MASK) != 0)
    wo_viewport_zoom_y(&viewport, state->device, pow(2, up), selection_height(self));
  else if (right != 0 || up != 0)
    wo_viewport_pan(&viewport, state->device, right * PAN_STEP, up * PAN_STEP);
  else
    return FALSE;
  wo_session_set_viewport(wo_canvas_session(self), &viewport);
  return TRUE;
}

static void wo_chart_view_finalize(GObject *object)
{
  WoChartView *self = WO_CHART_VIEW(object);
  wo_worker_cancel(&self->worker);
  g_clear_pointer(&self->picture, wo_picture_free);
  G_OBJECT_CLASS(wo_chart_view_parent_class)->finalize(object);
}

static void wo_chart_view_class_init(WoChartViewClass *klass)
{
  WoCanvasClass *canvas_class = WO_CANVAS_CLASS(klass);
  G_OBJECT_CLASS(klass)->finalize = wo_chart_view_finalize;
  canvas_class->changed = changed;
  canvas_class->draw = draw;
  canvas_class->hover = hover;
  canvas_class->press = press;
  canvas_class->drag = drag;
  canvas_class->click = click;
  canvas_class->scroll = scroll;
  canvas_class->key = key;
  painted_signal = g_signal_new("painted", WO_TYPE_CHART_VIEW, G_SIGNAL_RUN_LAST, 0, NULL, NULL,
                                NULL, G_TYPE_NONE, 0);
}

static void wo_chart_view_init(WoChartView *self)
{
  g_object_set(self, "hexpand", TRUE, "vexpand", TRUE, "width-request", 320, "height-request", 150,
               NULL);
  g_signal_connect(self, "resize", G_CALLBACK(invalidate), NULL);
  g_signal_connect(self, "notify::scale-factor", G_CALLBACK(invalidate), NULL);
}

GtkWidget *wo_chart_view_new(WoSession *session, WoPlotKind kind)
{
  WoChartView *self = g_object_new(WO_TYPE_CHART_VIEW, NULL);
  self->kind = kind;
  wo_canvas_attach(WO_CANVAS(self), session,
                   kind == WO_PLOT_TRACE ? _("Plot of allocations over time")
                                         : _("Plot of segments over time"));
  return GTK_WIDGET(self);
}
