#include "plot/trace/wo-chart-prediction.h"

#include "explain/wo-labels.h"
#include "explain/wo-setting-notes.h"

#include <glib/gi18n.h>
#include <math.h>

#define HEADROOM 1.05
/* A worse prediction leaves the plot, which it would otherwise flatten. */
#define MAX_STRETCH 3
#define LINE_WIDTH 2.0
#define HALO_WIDTH 5.0
#define CROSS_RADIUS 5.0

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

void wo_chart_set_prediction(WoChart *self, const WoPrediction *prediction, const WoViewport *asked)
{
  self->prediction = prediction;
  if (prediction == NULL || wo_interval_length(asked->y) > 0)
    return;
  WoMomentRange moments = replayed_part(self, asked->x);
  double top = self->viewport.y.end;
  if (moments.first <= moments.last)
    self->viewport.y.end =
        CLAMP(HEADROOM * (double)highest_in(self, moments), top, MAX_STRETCH * top);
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
  const WoOutcome *outcome = &self->prediction->trial.outcome;
  if (wo_outcome_fits(outcome))
    return FALSE;
  *moment = MIN(outcome->last_failure + 1, outcome->end);
  double x = wo_chart_x_of_moment(self, *moment);
  return x >= self->area.x && x <= self->area.x + self->area.width;
}

void wo_chart_draw_prediction(const WoChart *self, WoPen *pen)
{
  if (self->prediction == NULL)
    return;
  cairo_save(pen->cr);
  wo_pen_clip(pen, self->area);
  cairo_new_path(pen->cr);
  trace_line(self, pen->cr);
  stroke_with_halo(pen, pen->theme->prediction);
  cairo_restore(pen->cr);

  WoMoment moment;
  if (!runs_out_in_view(self, &moment))
    return;
  cairo_save(pen->cr);
  trace_cross(self, pen->cr, moment);
  stroke_with_halo(pen, pen->theme->prediction);
  cairo_restore(pen->cr);
}

void wo_chart_add_prediction_key(const WoChart *self, const WoTheme *theme, WoLegend *legend)
{
  if (self->prediction == NULL)
    return;
  g_autofree char *name = wo_alloc_conf_describe(&self->prediction->trial.conf);
  wo_legend_add(legend, WO_SWATCH_LINE, theme->prediction, _("With %s"), name);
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
