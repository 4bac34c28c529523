#include "plot/trace/wo-chart-line.h"

#include <math.h>

#define FREE_FADE 0.72
/* For what is in use during only part of a column's time. */
#define PARTLY_FREE_FADE 0.36
/* A line that climbs and falls by more pixels than this for each pixel across would blot out the
 * plot, so it is drawn that much fainter. */
#define CALM_SLOPE 8.0
#define DOT_SPACING 5

typedef enum {
  LEVEL_ZERO,
  LEVEL_LINE_LOW,
  LEVEL_LINE_HIGH,
  LEVEL_TOTAL,
} Level;

typedef struct {
  const WoChart *chart;
  const WoPicture *picture;
  WoPen *pen;
} LinePainter;

static gint64 bytes_at(const LinePainter *self, int x, Level level)
{
  const WoColumn *column = &self->picture->columns[x];
  const gint64 levels[] = {0, column->line.low, column->line.high, column->total};
  return levels[level];
}

static double y_at(const LinePainter *self, int x, Level level)
{
  double y = wo_chart_y_of(self->chart, (double)bytes_at(self, x, level));
  return wo_chart_snap(self->chart, self->picture, y);
}

static double left_of(const LinePainter *self, int x)
{
  double left = wo_chart_x_of_column(self->chart, self->picture, x);
  return wo_chart_snap(self->chart, self->picture, left);
}

/* The first column after `start` in which either level is different. */
static int end_of_run(const LinePainter *self, int start, Level one, Level other)
{
  int end = start + 1;
  while (end < self->picture->width && bytes_at(self, end, one) == bytes_at(self, start, one) &&
         bytes_at(self, end, other) == bytes_at(self, start, other))
    end++;
  return end;
}

static void fill_path(const LinePainter *self, WoRgb color, double alpha)
{
  wo_pen_color(self->pen, color, alpha);
  cairo_fill(self->pen->cr);
}

static void shade_between(const LinePainter *self, Level lower, Level upper, double alpha)
{
  for (int start = 0, end; start < self->picture->width; start = end) {
    end = end_of_run(self, start, lower, upper);
    double left = left_of(self, start);
    double top = y_at(self, start, upper);
    double height = y_at(self, start, lower) - top;
    if (height > 0)
      cairo_rectangle(self->pen->cr, left, top, left_of(self, end) - left, height);
  }
  fill_path(self, self->pen->theme->cached, alpha);
}

static void draw_steps(const LinePainter *self)
{
  cairo_t *cr = self->pen->cr;
  double last_y = y_at(self, 0, LEVEL_LINE_HIGH);
  double travel = 0;
  for (int start = 0, end; start < self->picture->width; start = end) {
    end = end_of_run(self, start, LEVEL_LINE_HIGH, LEVEL_LINE_HIGH);
    double left = left_of(self, start);
    double y = y_at(self, start, LEVEL_LINE_HIGH);
    cairo_rectangle(cr, left, y - 1, left_of(self, end) - left, 1);
    if (y != last_y)
      cairo_rectangle(cr, left, MIN(y, last_y) - 1, 1, fabs(y - last_y) + 1);
    travel += fabs(y - last_y);
    last_y = y;
  }
  double calm_travel = CALM_SLOPE * self->chart->area.width;
  fill_path(self, self->pen->theme->text, calm_travel / MAX(travel, calm_travel));
}

void wo_chart_draw_under_line(const WoChart *self, WoPen *pen, const WoPicture *picture)
{
  if (picture->kind != WO_PLOT_TRACE)
    return;
  cairo_save(pen->cr);
  wo_pen_clip(pen, self->area);
  shade_between(&(LinePainter){self, picture, pen}, LEVEL_ZERO, LEVEL_LINE_HIGH, 1);
  cairo_restore(pen->cr);
}

void wo_chart_draw_line(const WoChart *self, WoPen *pen, const WoPicture *picture)
{
  LinePainter painter = {self, picture, pen};
  cairo_save(pen->cr);
  wo_pen_clip(pen, self->area);
  if (picture->kind == WO_PLOT_CACHE) {
    shade_between(&painter, LEVEL_LINE_HIGH, LEVEL_TOTAL, FREE_FADE);
    shade_between(&painter, LEVEL_LINE_LOW, LEVEL_LINE_HIGH, PARTLY_FREE_FADE);
  }
  draw_steps(&painter);
  cairo_restore(pen->cr);
}

void wo_chart_draw_troughs(const WoChart *self, WoPen *pen, const WoPicture *picture)
{
  if (!picture->is_grouped || !picture->has_troughs)
    return;
  LinePainter painter = {self, picture, pen};
  int spacing = (int)ceil(DOT_SPACING * picture->width / self->area.width);
  cairo_save(pen->cr);
  wo_pen_clip(pen, self->area);
  for (int x = 0; x < picture->width; x += spacing) {
    double y = round(wo_chart_y_of(self, (double)picture->columns[x].trough));
    if (y > y_at(&painter, x, LEVEL_TOTAL) + 2)
      cairo_rectangle(pen->cr, left_of(&painter, x), y - 1, 2, 2);
  }
  fill_path(&painter, pen->theme->text, 0.7);
  cairo_restore(pen->cr);
}
