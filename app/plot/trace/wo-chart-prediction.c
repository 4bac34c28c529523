#include "plot/trace/wo-chart-prediction.h"

#include "explain/wo-labels.h"
#include "explain/wo-step-verdict.h"

#include <glib/gi18n.h>
#include <math.h>

#define HEADROOM 1.05
#define HEADROOM_FOR_TAG 1.12
/* A worse setting or a roomier capacity leaves the plot, which it would otherwise flatten. */
#define MAX_STRETCH 3
#define LINE_WIDTH 2.0
#define HALO_WIDTH 5.0
#define CROSS_RADIUS 5.0
#define DOT_RADIUS 3.0
#define TAG_GAP 17.0
#define DASH 6
#define DASH_GAP 4

static WoMomentRange replayed_part(const WoChart *self, WoInterval x)
{
  WoMomentRange moments = wo_viewport_moments_in(&self->viewport, self->device, x);
  return (WoMomentRange){MAX(moments.first, wo_prediction_first_moment(self->prediction)),
                         MIN(moments.last, wo_prediction_last_moment(self->prediction))};
}

static gint64 highest_in(const WoChart *self, WoMomentRange moments)
{
  return wo_series_extremes(&self->prediction->reserved, moments.first, moments.last).high;
}

/* What the replay had, or 0 for no limit. */
static double available_bytes(const WoChart *self)
{
  WoCapacity capacity = self->prediction->study->whatif->capacity;
  return capacity.source != WO_CAPACITY_UNLIMITED ? (double)capacity.bytes : 0;
}

void wo_chart_set_prediction(WoChart *self, const WoPrediction *prediction, const WoViewport *asked)
{
  self->prediction = prediction;
  if (prediction == NULL || wo_interval_length(asked->y) > 0)
    return;
  WoMomentRange moments = replayed_part(self, asked->x);
  if (moments.first > moments.last)
    return;
  double highest = (double)highest_in(self, moments);
  double top = self->viewport.y.end;
  if (prediction->draws_forecast)
    top = MAX(top, HEADROOM_FOR_TAG * highest);
  else
    top = CLAMP(HEADROOM * highest, top, MAX_STRETCH * top);
  if (available_bytes(self) <= MAX_STRETCH * top)
    top = MAX(top, HEADROOM * available_bytes(self));
  self->viewport.y.end = top;
}

/* Like the recorded line, it shows the highest value in each pixel column. */
static void trace_line(const WoChart *self, cairo_t *cr)
{
  int n_columns = (int)self->area.width;
  double last_y = NAN;
  double right = 0;
  for (int column = 0; column < n_columns; column++) {
    WoMomentRange moments =
        replayed_part(self, wo_interval_part(self->viewport.x, column, n_columns));
    if (moments.first > moments.last)
      continue;
    double left = self->area.x + column;
    double y = round(wo_chart_y_of(self, (double)highest_in(self, moments)));
    if (y != last_y) {
      cairo_line_to(cr, left, isnan(last_y) ? y : last_y);
      cairo_line_to(cr, left, y);
    }
    last_y = y;
    right = left + 1;
  }
  if (!isnan(last_y))
    cairo_line_to(cr, right, last_y);
}

static void trace_cross(const WoChart *self, cairo_t *cr, WoMoment moment)
{
  double x = wo_chart_x_of_moment(self, moment);
  double y = wo_chart_y_of(self, (double)wo_series_at(&self->prediction->reserved, moment));
  for (int slope = -1; slope <= 1; slope += 2) {
    cairo_move_to(cr, x - CROSS_RADIUS, y - slope * CROSS_RADIUS);
    cairo_line_to(cr, x + CROSS_RADIUS, y + slope * CROSS_RADIUS);
  }
}

/* The halo keeps it readable over the stack, whatever the colours there. */
static void stroke_with_halo(WoPen *pen, WoRgb color)
{
  cairo_set_line_width(pen->cr, HALO_WIDTH);
  wo_pen_color(pen, pen->theme->background, 0.85);
  cairo_stroke_preserve(pen->cr);
  cairo_set_line_width(pen->cr, LINE_WIDTH);
  wo_pen_color(pen, color, 1);
  cairo_stroke(pen->cr);
}

static gboolean runs_out_in_view(const WoChart *self, WoMoment *moment)
{
  const WoOutcome *outcome = &self->prediction->setting.trial.outcome;
  if (wo_outcome_fits(outcome))
    return FALSE;
  *moment = MIN(outcome->last_failure + 1, outcome->end);
  double x = wo_chart_x_of_moment(self, *moment);
  return x >= self->area.x && x <= self->area.x + self->area.width;
}

static void draw_failure(const WoChart *self, WoPen *pen)
{
  WoMoment moment;
  if (!runs_out_in_view(self, &moment))
    return;
  trace_cross(self, pen->cr, moment);
  stroke_with_halo(pen, pen->theme->prediction);
}

/* The rest of a failed step has no events to be drawn over, so its peak needs pointing out. */
static void draw_peak(const WoChart *self, WoPen *pen)
{
  const WoPrediction *prediction = self->prediction;
  WoExtremes peak =
      wo_series_extremes(&prediction->reserved, wo_prediction_first_moment(prediction),
                         wo_prediction_last_moment(prediction));
  double x = wo_chart_x_of_moment(self, peak.high_at);
  double y = round(wo_chart_y_of(self, (double)peak.high));
  if (!wo_rect_contains(&self->area, x, y))
    return;
  cairo_new_sub_path(pen->cr);
  cairo_arc(pen->cr, x, y, DOT_RADIUS, 0, 2 * G_PI);
  stroke_with_halo(pen, pen->theme->prediction);

  g_autofree char *bytes =
      wo_forecast_format_reserved(prediction->study->forecaster, &prediction->forecast);
  g_autofree char *text =
      g_strdup_printf(_("%s reserved (%s)"), bytes, wo_forecast_basis_label(&prediction->forecast));
  WoRect place = wo_pen_place_tag(pen, x, y - TAG_GAP, text, &self->area);
  wo_pen_tag(pen, place, text, pen->theme->prediction);
}

/* A sampled capacity is on the chart already, as the lower edge of the outside memory. */
static gboolean has_own_capacity(const WoChart *self)
{
  return available_bytes(self) > 0 &&
         self->prediction->study->whatif->capacity.source != WO_CAPACITY_SAMPLED;
}

static void draw_available(const WoChart *self, WoPen *pen)
{
  double y = round(wo_chart_y_of(self, available_bytes(self)));
  for (int x = 0; x < self->area.width; x += DASH + DASH_GAP)
    cairo_rectangle(pen->cr, self->area.x + x, y - 1, DASH, 2);
  wo_pen_color(pen, pen->theme->alarm, 1);
  cairo_fill(pen->cr);
}

static void draw_available_tag(const WoChart *self, WoPen *pen)
{
  double y = round(wo_chart_y_of(self, available_bytes(self)));
  if (!wo_rect_contains(&self->area, self->area.x, y))
    return;
  g_autofree char *text =
      g_strdup_printf(_("%s available"), wo_format_bytes((gint64)available_bytes(self)).text);
  WoRect place = wo_pen_place_tag(pen, self->area.x, y, text, &self->area);
  wo_pen_tag(pen, place, text, pen->theme->alarm);
}

void wo_chart_draw_prediction(const WoChart *self, WoPen *pen)
{
  if (self->prediction == NULL)
    return;
  cairo_save(pen->cr);
  wo_pen_clip(pen, self->area);
  cairo_new_path(pen->cr);
  if (has_own_capacity(self))
    draw_available(self, pen);
  trace_line(self, pen->cr);
  stroke_with_halo(pen, pen->theme->prediction);
  cairo_restore(pen->cr);
}

void wo_chart_draw_prediction_marks(const WoChart *self, WoPen *pen)
{
  if (self->prediction == NULL)
    return;
  cairo_save(pen->cr);
  if (has_own_capacity(self))
    draw_available_tag(self, pen);
  cairo_new_path(pen->cr);
  if (self->prediction->draws_forecast)
    draw_peak(self, pen);
  else
    draw_failure(self, pen);
  cairo_restore(pen->cr);
}

void wo_chart_add_prediction_key(const WoChart *self, const WoTheme *theme, WoLegend *legend)
{
  if (self->prediction == NULL)
    return;
  const WoJobChanges *changes = &self->prediction->changes;
  gboolean has_changes = wo_job_changes_edit_trace(changes) || changes->conf != NULL;
  g_autofree char *name = wo_job_changes_title(changes);
  wo_legend_add(legend, WO_SWATCH_LINE, theme->prediction, "%s",
                has_changes ? name : _("Predicted"));
}

char *wo_chart_describe_totals(const WoChart *self, WoMoment moment)
{
  g_autofree char *totals = wo_describe_totals(self->device, moment);
  const WoPrediction *prediction = self->prediction;
  if (prediction == NULL || moment < wo_prediction_first_moment(prediction) ||
      moment > wo_prediction_last_moment(prediction))
    return g_steal_pointer(&totals);
  return g_strdup_printf(_("%s, %s predicted"), totals,
                         wo_format_bytes(wo_series_at(&prediction->reserved, moment)).text);
}
