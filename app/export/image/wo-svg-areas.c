/* An area is one band, or a run of bands too thin to tell apart, in their prevailing shade.
 *
 * Areas are filled from the top of the stack down. Each reaches down to a flat foot, and those
 * after it cover the excess. That takes half the points of true outlines, and leaves no seams. */
#include "export/image/wo-svg-areas.h"

#include "plot/trace/wo-band-tree.h"

#include <math.h>

/* In the picture's pixels. */
#define CALM 5.0
#define THICK 4.0
#define TOLERANCE 0.3

#define TROUGH_FADE 0.44
#define ENVELOPE G_MAXUINT

typedef struct {
  const WoChart *chart;
  const WoPicture *picture;
  WoPen *pen;
  double pixel;           /* in the drawing's units */
  double bytes_per_pixel; /* vertically */
  gint64 *levels;         /* for each column, how high the next area reaches */
  gint64 *changes;        /* scratch, all zeros between uses */
} Painter;

/* Adds points from left to right, dropping those that a straight line passes close to. */
typedef struct {
  cairo_t *cr;
  double tolerance;
  double anchor_x; /* the last point on the path */
  double anchor_y;
  double x; /* the point held back */
  double y;
  double least_slope; /* of the lines from the anchor that pass close to all points since */
  double most_slope;
} Polyline;

static void settle(Polyline *line)
{
  if (line->x != line->anchor_x || line->y != line->anchor_y)
    cairo_line_to(line->cr, line->x, line->y);
  *line = (Polyline){line->cr, line->tolerance, line->x,   line->y,
                     line->x,  line->y,         -INFINITY, INFINITY};
}

static void extend(Polyline *line, double x, double y)
{
  if (x == line->x && y == line->y)
    return;
  double slope = x > line->x ? (y - line->anchor_y) / (x - line->anchor_x) : NAN;
  if (!(slope >= line->least_slope && slope <= line->most_slope))
    settle(line);
  line->x = x;
  line->y = y;

  double run = x - line->anchor_x;
  if (run == 0) {
    settle(line);
    return;
  }
  line->least_slope = MAX(line->least_slope, (y - line->tolerance - line->anchor_y) / run);
  line->most_slope = MIN(line->most_slope, (y + line->tolerance - line->anchor_y) / run);
}

static double x_of(const Painter *self, int column)
{
  return self->chart->area.x + column * self->pixel;
}

/* On a quarter of a pixel, which keeps the numbers in the file short. */
static double y_of(const Painter *self, gint64 bytes)
{
  return round(wo_chart_y_of(self->chart, (double)bytes) / self->pixel * 4) * self->pixel / 4;
}

/* A change of up to a pixel becomes a slope, so that a long slide takes only a few points. */
static void add_edge(const Painter *self, const gint64 *levels, int first, int end)
{
  double x = x_of(self, first);
  double y = y_of(self, levels[first]);
  cairo_line_to(self->pen->cr, x, y);
  Polyline line = {self->pen->cr, TOLERANCE * self->pixel, x, y, x, y, -INFINITY, INFINITY};

  for (int column = first + 1; column < end; column++) {
    double next_y = y_of(self, levels[column]);
    if (fabs(next_y - y) > self->pixel) {
      extend(&line, x_of(self, column), y);
      y = next_y;
    }
    extend(&line, x_of(self, column), (y + next_y) / 2);
    y = next_y;
  }
  extend(&line, x_of(self, end), y);
  settle(&line);
}

static void add_area_path(const Painter *self, int first, int end, gint64 foot)
{
  double y = y_of(self, foot) + self->pixel;
  cairo_move_to(self->pen->cr, x_of(self, first), y);
  add_edge(self, self->levels, first, end);
  cairo_line_to(self->pen->cr, x_of(self, end), y);
  cairo_close_path(self->pen->cr);
}

static void fill(const Painter *self, WoRgb color, double alpha)
{
  wo_pen_color(self->pen, color, alpha);
  cairo_fill(self->pen->cr);
}

static double thickness(const Painter *self, const WoBand *band)
{
  return (double)band->size / self->bytes_per_pixel;
}

typedef struct {
  const WoBand *bands;
  gsize n_bands;
  int first_column;
  int end_column;
  WoRgb color;
} Area;

static guint choose_shade(const Painter *self, const Area *area)
{
  double covered[WO_N_SHADES] = {0};
  double whole = 0;
  guint most = wo_picture_shade_of(self->picture, area->bands->extent);
  for (const WoBand *band = area->bands; band < area->bands + area->n_bands; band++) {
    guint shade = wo_picture_shade_of(self->picture, band->extent);
    double size = (double)band->size * (band->end_column - band->first_column);
    covered[shade] += size;
    whole += size;
    if (covered[shade] > covered[most])
      most = shade;
  }
  gboolean prevails = (whole - covered[most]) * WO_MINORITY_PARTS <= whole;
  return prevails ? most : wo_picture_summary_shade(self->picture);
}

static gboolean is_faded(const Painter *self, const WoBand *band)
{
  return wo_picture_shade_of(self->picture, band->extent) >= WO_SHADE_FADED;
}

/* The area whose uppermost band is `top`; it takes in none below `lowest`. */
static Area gather_area(const Painter *self, const WoBand *lowest, const WoBand *top)
{
  Area area = {top, 1, top->first_column, top->end_column};
  double height = thickness(self, top);
  while (thickness(self, top) < WO_THIN_BAND && height < CALM && area.bands > lowest) {
    const WoBand *band = area.bands - 1;
    if (thickness(self, band) >= WO_THIN_BAND || band->end_column <= area.first_column ||
        is_faded(self, band) != is_faded(self, top))
      break;
    height += thickness(self, band);
    area =
        (Area){band, area.n_bands + 1, band->first_column, MAX(area.end_column, band->end_column)};
  }
  area.color = wo_picture_shade_color(self->picture, choose_shade(self, &area));
  return area;
}

/* Leaves the area's thickness in each of its columns in `changes`. */
static void measure_area(Painter *self, const Area *area)
{
  for (gsize i = 0; i < area->n_bands; i++) {
    self->changes[area->bands[i].first_column] += area->bands[i].size;
    self->changes[area->bands[i].end_column] -= area->bands[i].size;
  }
  for (int x = area->first_column; x < area->end_column; x++)
    self->changes[x + 1] += self->changes[x];
}

static void draw_top_edge(const Painter *self, const Area *area)
{
  add_edge(self, self->levels, area->first_column, area->end_column);
  wo_pen_color(self->pen, wo_rgb_mix(area->color, 0x000000, 0.16), 1);
  cairo_set_line_width(self->pen->cr, 0.75 * self->pixel);
  cairo_stroke(self->pen->cr);
}

static void draw_area(Painter *self, const Area *area)
{
  measure_area(self, area);
  gint64 foot = G_MAXINT64;
  gint64 top = 0;
  for (int x = area->first_column; x < area->end_column; x++) {
    foot = MIN(foot, self->levels[x] - self->changes[x]);
    top = MAX(top, self->levels[x]);
  }

  WoInterval view = self->chart->viewport.y;
  if (top > foot && (double)top > view.start && (double)foot < view.end) {
    add_area_path(self, area->first_column, area->end_column, foot);
    fill(self, area->color, 1);
    if (thickness(self, area->bands) >= THICK && area->end_column - area->first_column > 2)
      draw_top_edge(self, area);
  }
  for (int x = area->first_column; x < area->end_column; x++) {
    self->levels[x] -= self->changes[x];
    self->changes[x] = 0;
  }
}

/* `filler` is a part of the summary band, or ENVELOPE. */
static gint64 filler_size(const Painter *self, guint lane, int x, guint filler)
{
  if (filler == ENVELOPE)
    return wo_picture_lane_column(self->picture, lane, x)->unused;
  return wo_picture_summary_part_size(self->picture, lane, filler, x);
}

static void draw_filler(Painter *self, guint lane, guint filler, WoRgb color)
{
  int width = self->picture->width;
  for (int first = 0, end = 0; first < width; first = ++end) {
    gint64 foot = G_MAXINT64;
    for (; end < width && filler_size(self, lane, end, filler) > 0; end++)
      foot = MIN(foot, self->levels[end] - filler_size(self, lane, end, filler));
    if (end > first)
      add_area_path(self, first, end, foot);
  }
  fill(self, color, 1);
  for (int x = 0; x < width; x++)
    self->levels[x] -= filler_size(self, lane, x, filler);
}

static void draw_bands(Painter *self, gsize first, gsize end)
{
  const WoBand *bands = self->picture->bands.data;
  while (end > first) {
    Area area = gather_area(self, &bands[first], &bands[end - 1]);
    draw_area(self, &area);
    end -= area.n_bands;
  }
}

static void draw_lane(Painter *self, guint lane)
{
  const WoPicture *picture = self->picture;
  for (int x = 0; x < picture->width; x++) {
    const WoLaneColumn *column = wo_picture_lane_column(picture, lane, x);
    self->levels[x] = column->base + column->drawn + column->summarised + column->unused;
  }
  gsize summary = wo_picture_summary_position(picture, lane);
  draw_filler(self, lane, ENVELOPE, self->pen->theme->envelope);
  draw_bands(self, summary, picture->lane_starts[lane + 1]);
  for (guint part = picture->summary.n_parts + 1; part-- > 0;) {
    guint shade = wo_picture_summary_part_shade(picture, part);
    draw_filler(self, lane, part, wo_picture_shade_color(picture, shade));
  }
  draw_bands(self, picture->lane_starts[lane], summary);
}

/* What is there for only part of a column's time is paler, as in the painted picture. */
static void fade_troughs(const Painter *self)
{
  for (int x = 0; x < self->picture->width; x++) {
    const WoLaneColumn *lane = wo_picture_lane_column(self->picture, 0, x);
    double top = y_of(self, lane->drawn + lane->summarised);
    double height = y_of(self, self->picture->columns[x].trough) - top;
    if (height >= self->pixel)
      cairo_rectangle(self->pen->cr, x_of(self, x), top, self->pixel, height);
  }
  fill(self, self->pen->theme->cached, TROUGH_FADE);
}

void wo_svg_areas_draw(const WoChart *chart, WoPen *pen, const WoPicture *picture)
{
  g_autofree gint64 *levels = g_new0(gint64, picture->width);
  g_autofree gint64 *changes = g_new0(gint64, picture->width + 1);
  Painter painter = {
      .chart = chart,
      .picture = picture,
      .pen = pen,
      .pixel = chart->area.width / picture->width,
      .bytes_per_pixel = wo_interval_length(picture->viewport.y) / picture->height,
      .levels = levels,
      .changes = changes,
  };
  cairo_save(pen->cr);
  wo_pen_clip(pen, chart->area);
  for (guint lane = picture->n_lanes; lane-- > 0;)
    draw_lane(&painter, lane);
  if (!picture->is_grouped)
    fade_troughs(&painter);
  cairo_restore(pen->cr);
}
