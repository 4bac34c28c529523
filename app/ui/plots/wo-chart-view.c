#include "ui/plots/wo-chart-view.h"

#include "explain/wo-labels.h"
#include "ui/state/wo-worker.h"

#include <glib/gi18n.h>
#include <math.h>

#define ZOOM_PER_NOTCH 1.3
#define PAN_STEP 0.1
#define EDGE_REACH 5

struct _WoChartView {
  WoCanvas parent_instance;
  WoPlotKind kind;
  WoPicture *picture;
  gboolean is_stale; /* the session has changed since the last picture was ordered */
  WoWorker worker;   /* one picture at a time, so that a fast drag queues up nothing */
  WoViewport before_drag;
  WoMoment anchor; /* the end of the period that a drag leaves in place */
};

typedef struct {
  WoPicture *picture;
} Job;

G_DEFINE_FINAL_TYPE(WoChartView, wo_chart_view, WO_TYPE_CANVAS)

static guint painted_signal;

static WoChart lay_out(WoChartView *self)
{
  const WoViewState *state = wo_canvas_state(self);
  WoChart chart = wo_chart_lay_out(state->scene, &state->viewport, wo_canvas_bounds(self));
  wo_chart_set_prediction(&chart, state->prediction, &state->viewport);
  return chart;
}

WoChart wo_chart_view_get_chart(WoChartView *self)
{
  WoChart chart = lay_out(self);
  wo_chart_adopt_bytes(&chart, self->picture, &wo_canvas_state(self)->viewport);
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

static WoPicture *begin_picture(WoChartView *self)
{
  WoChart chart = lay_out(self);
  WoPlotStyle style = wo_session_style_for(wo_canvas_session(self), self->kind);
  self->is_stale = FALSE;
  return wo_chart_begin_picture(&chart, self->kind, &style, &wo_canvas_state(self)->viewport,
                                gtk_widget_get_scale_factor(GTK_WIDGET(self)));
}

static gboolean announce_picture(gpointer view)
{
  WoChartView *self = view;
  if (self->picture != NULL)
    g_signal_emit(self, painted_signal, 0);
  return G_SOURCE_REMOVE;
}

static void paint_at_once(WoChartView *self)
{
  self->picture = begin_picture(self);
  wo_picture_lay_out(self->picture);
  wo_picture_paint(self->picture);
  /* No other widget may change while this one is drawn. */
  g_idle_add_full(G_PRIORITY_DEFAULT, announce_picture, g_object_ref(self), g_object_unref);
}

static void order_picture(WoChartView *self)
{
  static const WoWorkerFuncs funcs = {run_job, on_painted, free_job};
  Job *job = g_new(Job, 1);
  job->picture = begin_picture(self);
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

static WoSlotSet find_key(WoChartView *self, const WoChart *chart, WoPoint at)
{
  if (!wo_rect_contains(&chart->legend, at.x, at.y))
    return 0;
  g_auto(WoPen) pen = {0};
  wo_widget_init_pen(GTK_WIDGET(self), &pen, NULL, wo_canvas_state(self)->style.theme);
  return wo_chart_find_key(chart, &pen, self->picture, at.x, at.y);
}

WoSlotSet wo_chart_view_find_group(WoChartView *self, WoPoint at)
{
  if (self->picture == NULL || self->picture->style.color_by == WO_BY_ALLOCATION)
    return 0;
  WoChart chart = wo_chart_view_get_chart(self);
  return find_key(self, &chart, at) | wo_chart_hit(&chart, self->picture, at.x, at.y).group;
}

static char *describe_point(WoChartView *self, const WoChart *chart, WoPoint at)
{
  WoSlotSet group = find_key(self, chart, at);
  if (group != 0) {
    g_autofree char *label = wo_coloring_describe_group(self->picture->coloring, group);
    return g_strjoin("\n", label, _("Click to show only this, or all again"),
                     _("Shift+click to hide or show it"), NULL);
  }
  g_autofree char *text = wo_chart_describe(chart, self->picture, at.x, at.y);
  if (text != NULL && wo_rect_contains(&chart->rows, at.x, at.y))
    return g_strjoin("\n", text, _("Click to choose it, Shift+click to extend the range"), NULL);
  return g_steal_pointer(&text);
}

static void draw(WoCanvas *canvas, WoPen *pen, WoRect bounds)
{
  WoChartView *self = WO_CHART_VIEW(canvas);
  const WoViewState *state = wo_canvas_state(self);
  /* Ordering from here means that a hidden plot costs nothing. */
  if (self->picture == NULL && wo_view_state_is_urgent(state))
    paint_at_once(self);
  else if (self->is_stale && !wo_worker_is_busy(&self->worker))
    order_picture(self);

  WoChart chart = wo_chart_view_get_chart(self);
  wo_chart_draw(&chart, pen, self->picture);
  if (self->picture != NULL)
    draw_selection(self, pen, &chart);
  wo_chart_draw_period(&chart, pen, state->period);
  if (!wo_view_state_has_period(state) || state->cursor != state->period.last)
    wo_chart_draw_cursor(&chart, pen, state->cursor);

  const WoPoint *pointer = wo_canvas_pointer(self);
  g_autofree char *tooltip = pointer != NULL ? describe_point(self, &chart, *pointer) : NULL;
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

/* If the point is on an edge of the period, the moment at its other edge; else WO_NEVER. */
static WoMoment find_other_edge(WoChartView *self, const WoChart *chart, WoPoint at)
{
  const WoViewState *state = wo_canvas_state(self);
  WoInterval span = wo_chart_span_of_period(chart, state->period);
  double to_start = fabs(at.x - span.start);
  double to_end = fabs(at.x - span.end);
  if (!wo_view_state_has_period(state) || at.y < chart->area.y || at.y >= chart->rows.y ||
      MIN(to_start, to_end) > EDGE_REACH)
    return WO_NEVER;
  return to_start < to_end ? state->period.last : state->period.first;
}

static const char *choose_pointer_shape(WoChartView *self, const WoChart *chart, WoPoint at)
{
  WoMomentRange moments;
  g_autofree char *box = wo_chart_find_box(chart, at.x, at.y, &moments);
  if (box != NULL || find_key(self, chart, at) != 0)
    return "pointer";
  return find_other_edge(self, chart, at) != WO_NEVER ? "ew-resize" : NULL;
}

static void hover(WoCanvas *canvas, const WoPoint *pointer)
{
  WoChartView *self = WO_CHART_VIEW(canvas);
  WoSelection hovered = WO_NO_SELECTION;
  if (pointer != NULL) {
    WoChart chart = wo_chart_view_get_chart(self);
    WoHit hit = wo_chart_hit(&chart, self->picture, pointer->x, pointer->y);
    hovered = selection_of(self, &hit);
    gtk_widget_set_cursor_from_name(GTK_WIDGET(self), choose_pointer_shape(self, &chart, *pointer));
  }
  wo_session_set_hover(wo_canvas_session(self), hovered);
  gtk_widget_queue_draw(GTK_WIDGET(self));
}

static gboolean holds_shift(WoChartView *self)
{
  return (wo_canvas_modifiers(self) & GDK_SHIFT_MASK) != 0;
}

static void click_key(WoChartView *self, WoSlotSet group)
{
  WoSlotSet hidden = wo_canvas_state(self)->style.hidden;
  WoSlotSet others = WO_ALL_SLOTS & ~group;
  if (holds_shift(self))
    hidden = (group & ~hidden) != 0 ? hidden | group : hidden & others;
  else
    hidden = hidden == others ? 0 : others;
  wo_session_set_hidden(wo_canvas_session(self), hidden);
}

static void click_row(WoChartView *self, const WoChart *chart, WoPoint at, gboolean is_double)
{
  WoSession *session = wo_canvas_session(self);
  WoMomentRange moments;
  g_autofree char *name = wo_chart_find_box(chart, at.x, at.y, &moments);
  if (name == NULL)
    return;
  if (holds_shift(self) && wo_view_state_has_period(wo_canvas_state(self)))
    wo_session_extend_period(session, moments);
  else
    wo_session_set_period(session, moments, name);
  if (is_double && !holds_shift(self))
    wo_session_fit_period(session);
}

/* A group is picked by its largest block, which the inspector can describe. */
static void click_area(WoChartView *self, const WoChart *chart, WoPoint at, gboolean is_double)
{
  WoHit hit = wo_chart_hit(chart, self->picture, at.x, at.y);
  if (self->picture->is_grouped && hit.group != 0)
    hit.extent = wo_picture_find_largest(self->picture, hit.group, hit.moment);
  wo_session_select(wo_canvas_session(self), selection_of(self, &hit), hit.moment);
  if (is_double)
    wo_session_fit_selection(wo_canvas_session(self));
}

static void click(WoCanvas *canvas, WoPoint at, gboolean is_double)
{
  WoChartView *self = WO_CHART_VIEW(canvas);
  WoChart chart = wo_chart_view_get_chart(self);
  WoSlotSet key_group = find_key(self, &chart, at);
  if (key_group != 0)
    click_key(self, key_group);
  else if (self->picture != NULL && wo_rect_contains(&chart.area, at.x, at.y))
    click_area(self, &chart, at, is_double);
  else
    click_row(self, &chart, at, is_double);
}

static void press(WoCanvas *canvas, WoPoint at)
{
  WoChartView *self = WO_CHART_VIEW(canvas);
  WoChart chart = wo_chart_view_get_chart(self);
  self->before_drag = wo_canvas_state(self)->viewport;
  self->anchor = find_other_edge(self, &chart, at);
  if (self->anchor == WO_NEVER)
    self->anchor = wo_chart_period_end_at(&chart, at.x);
}

/* A drag that starts on a step, phase or annotation takes in whole ones. */
static gboolean drag_along_row(WoChartView *self, const WoChart *chart, WoPoint from, WoPoint to)
{
  WoMomentRange start;
  g_autofree char *start_name = wo_chart_find_box(chart, from.x, from.y, &start);
  if (start_name == NULL)
    return FALSE;
  double x = CLAMP(to.x, chart->area.x, chart->area.x + chart->area.width - 1);
  WoMoment moment = wo_chart_period_end_at(chart, x);
  WoMomentRange end = {moment, moment};
  g_free(wo_chart_find_box(chart, x, from.y, &end));

  WoMomentRange period = {MIN(start.first, end.first), MAX(start.last, end.last)};
  gboolean is_one_box = period.first == start.first && period.last == start.last;
  const WoSteps *steps = &wo_scene_get_facts(chart->scene)->steps;
  g_autofree char *steps_name = wo_steps_name_period(steps, period);
  wo_session_set_period(wo_canvas_session(self), period, is_one_box ? start_name : steps_name);
  return TRUE;
}

static void drag(WoCanvas *canvas, WoPoint from, WoPoint to)
{
  WoChartView *self = WO_CHART_VIEW(canvas);
  WoChart chart = wo_chart_view_get_chart(self);
  gboolean is_on_byte_axis = from.x < chart.area.x && wo_interval_length(self->before_drag.y) > 0;
  if (holds_shift(self) || is_on_byte_axis) {
    WoViewport viewport = self->before_drag;
    wo_viewport_pan(&viewport, chart.device, (from.x - to.x) / chart.area.width,
                    (to.y - from.y) / chart.area.height);
    wo_session_set_viewport(wo_canvas_session(self), &viewport);
  } else if (from.y >= chart.tags.y && !drag_along_row(self, &chart, from, to)) {
    WoMoment end = wo_chart_period_end_at(&chart, to.x);
    WoMomentRange period = {MIN(self->anchor, end), MAX(self->anchor, end)};
    wo_session_set_period(wo_canvas_session(self), period, NULL);
  }
}

/* Zooming in starts from what is on the screen, which hiding or folding may have narrowed. */
static void zoom_bytes(WoChartView *self, WoViewport *viewport, double factor, double anchor)
{
  WoChart chart = wo_chart_view_get_chart(self);
  if (self->picture != NULL && self->picture->fits_bytes && factor > 1)
    viewport->y = chart.viewport.y;
  wo_viewport_zoom_y(viewport, chart.device, factor, anchor);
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
    zoom_bytes(WO_CHART_VIEW(canvas), &viewport, factor, up);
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
  double fraction = wo_interval_fraction(wo_chart_view_get_chart(self).viewport.y, middle);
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
    zoom_bytes(self, &viewport, pow(2, up), selection_height(self));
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
