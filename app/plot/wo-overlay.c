#include "plot/wo-overlay.h"

#include "plot/wo-legend.h"

#include <glib/gi18n.h>
#include <math.h>

/* A step with fewer pieces than this would only shimmer. */
#define MIN_PIECES_PER_STEP 12
/* What follows the last step is too little to be a step, and gets this much of one's room. */
#define TAIL_WIDTH 0.125

#define LEFT_MARGIN 72
#define RIGHT_MARGIN 16
#define TOP_MARGIN (2 * WO_LINE_HEIGHT + 6)
#define BOTTOM_MARGIN 26
#define MIN_X_SPACING 56
#define MIN_Y_SPACING 32
#define TAG_GAP 2
#define HEADROOM 1.04

typedef struct {
  WoCurve *curve;
  const WoDevice *device;
  const WoSeries *series;
  gboolean is_after_steps;
} Builder;

/* Spreads the moments evenly over `x`. */
static void add_pieces(const Builder *self, WoMomentRange moments, WoInterval x, guint64 n_wanted)
{
  guint64 n_moments = (guint64)moments.last - moments.first + 1;
  guint64 n_pieces = CLAMP(n_wanted, 1, n_moments);
  for (guint64 i = 0; i < n_pieces; i++) {
    WoMoment first = moments.first + (WoMoment)(i * n_moments / n_pieces);
    WoMoment last = moments.first + (WoMoment)((i + 1) * n_moments / n_pieces - 1);
    WoExtremes extremes = wo_series_extremes(self->series, first, last);
    WoCurvePiece piece = {wo_interval_part(x, (int)i, (int)n_pieces), extremes.low, extremes.high,
                          first < self->device->thinned_until, self->is_after_steps};
    wo_vector_push(&self->curve->pieces, piece);
  }
}

/* The moments that a range's own events lead to, or its one moment if it has no events. */
static WoMomentRange after_start(WoMomentRange moments)
{
  return (WoMomentRange){MIN(moments.first + 1, moments.last), moments.last};
}

/* A step that the trace stops in is as wide as its share of the events of the one before. */
static WoInterval x_of_step(const WoSteps *steps, guint32 step)
{
  double start = (double)wo_steps_get_number(steps, step);
  if (steps->last_is_whole || step == 0 || step + 1 < steps->starts.len)
    return (WoInterval){start, start + 1};
  WoMomentRange own = wo_steps_get_moments(steps, step);
  WoMomentRange before = wo_steps_get_moments(steps, step - 1);
  double share = (double)(own.last - own.first) / MAX(before.last - before.first, 1);
  return (WoInterval){start, start + CLAMP(share, TAIL_WIDTH, 1)};
}

WoCurve *wo_curve_new_by_step(const WoDevice *device, const WoSeries *series, const WoSteps *steps,
                              guint n_pieces)
{
  Builder builder = {g_new0(WoCurve, 1), device, series};
  guint32 n_steps = (guint32)steps->starts.len;
  guint per_step = n_pieces / (n_steps + 1) >= MIN_PIECES_PER_STEP ? n_pieces / (n_steps + 1) : 1;
  guint32 stride = n_steps / MAX(n_pieces, 1) + 1;

  double start = x_of_step(steps, 0).start;
  if (steps->starts.data[0] > 0)
    add_pieces(&builder, (WoMomentRange){0, steps->starts.data[0]}, (WoInterval){start - 1, start},
               per_step);
  for (guint32 first = 0; first < n_steps; first += stride) {
    guint32 last = MIN(first + stride, n_steps) - 1;
    WoMomentRange moments = {steps->starts.data[first], wo_steps_get_moments(steps, last).last};
    WoInterval x = {x_of_step(steps, first).start, x_of_step(steps, last).end};
    add_pieces(&builder, after_start(moments), x, per_step);
  }
  double end = x_of_step(steps, n_steps - 1).end;
  builder.is_after_steps = TRUE;
  if (steps->end < wo_device_last_moment(device))
    add_pieces(&builder, (WoMomentRange){steps->end + 1, wo_device_last_moment(device)},
               (WoInterval){end, end + TAIL_WIDTH}, (guint64)(per_step * TAIL_WIDTH));
  return builder.curve;
}

WoCurve *wo_curve_new_by_percent(const WoDevice *device, const WoSeries *series,
                                 WoMomentRange moments, guint n_pieces)
{
  Builder builder = {g_new0(WoCurve, 1), device, series};
  add_pieces(&builder, moments, (WoInterval){0, 100}, n_pieces);
  return builder.curve;
}

WoCurve *wo_curve_new_by_time(const WoDevice *device, const WoSeries *series, guint n_pieces)
{
  Builder builder = {g_new0(WoCurve, 1), device, series};
  WoMoment end = wo_device_last_moment(device);
  double start_us = (double)wo_device_time_at(device, 0);
  WoInterval whole = {start_us, MAX((double)wo_device_time_at(device, end), start_us + 1)};
  WoMoment first = 0;
  for (guint i = 0; i < n_pieces; i++) {
    WoInterval x = wo_interval_part(whole, (int)i, (int)n_pieces);
    WoMoment last =
        i + 1 < n_pieces ? wo_device_moment_at(device, (gint64)MIN(x.end, 0x1p62)) : end;
    add_pieces(&builder, (WoMomentRange){first, last}, x, 1);
    first = last;
  }
  return builder.curve;
}

void wo_curve_free(WoCurve *self)
{
  wo_vector_clear(&self->pieces);
  g_free(self);
}

const WoCurvePiece *wo_curve_piece_at(const WoCurve *self, double x)
{
  for (gsize i = 0; i < self->pieces.len; i++) {
    if (x >= self->pieces.data[i].x.start && x <= self->pieces.data[i].x.end)
      return &self->pieces.data[i];
  }
  return NULL;
}

static double x_within(WoInterval x, WoMomentRange moments, WoMoment moment)
{
  return wo_interval_value(x,
                           (double)(moment - moments.first) / MAX(moments.last - moments.first, 1));
}

double wo_curve_step_x(const WoDevice *device, const WoSteps *steps, WoMoment moment)
{
  guint32 step = wo_steps_at(steps, moment);
  if (step != WO_NONE)
    return x_within(x_of_step(steps, step), wo_steps_get_moments(steps, step), moment);
  if (moment > steps->end) {
    double end = x_of_step(steps, (guint32)steps->starts.len - 1).end;
    return x_within((WoInterval){end, end + TAIL_WIDTH},
                    (WoMomentRange){steps->end, wo_device_last_moment(device)}, moment);
  }
  double start = x_of_step(steps, 0).start;
  if (steps->starts.data[0] == 0)
    return start;
  return x_within((WoInterval){start - 1, start}, (WoMomentRange){0, steps->starts.data[0]},
                  moment);
}

typedef struct {
  WoRect area;
  WoInterval x;
  double steps_end; /* the x at which the last step ends */
  double top;       /* bytes */
  gboolean has_thinned;
} Frame;

static Frame fit_frame(const WoOverlay *self, WoRect bounds)
{
  Frame frame = {
      .area = {bounds.x + LEFT_MARGIN, bounds.y + TOP_MARGIN,
               MAX(bounds.width - LEFT_MARGIN - RIGHT_MARGIN, 1),
               MAX(bounds.height - TOP_MARGIN - BOTTOM_MARGIN, 1)},
      .x = {INFINITY, -INFINITY},
      .top = 1,
  };
  for (gsize i = 0; i < self->n_lines; i++) {
    const WoCurve *curve = self->lines[i].curve;
    for (gsize j = 0; j < curve->pieces.len; j++) {
      const WoCurvePiece *piece = &curve->pieces.data[j];
      frame.x = (WoInterval){MIN(frame.x.start, piece->x.start), MAX(frame.x.end, piece->x.end)};
      frame.top = MAX(frame.top, (double)piece->high * HEADROOM);
      frame.has_thinned |= piece->is_thinned;
      if (!piece->is_after_steps)
        frame.steps_end = MAX(frame.steps_end, piece->x.end);
    }
  }
  if (frame.x.start >= frame.x.end)
    frame.x = (WoInterval){0, 1};
  return frame;
}

static double x_of(const Frame *frame, double value)
{
  return frame->area.x + frame->area.width * wo_interval_fraction(frame->x, value);
}

static double y_of(const Frame *frame, gint64 bytes)
{
  return frame->area.y + frame->area.height * (1 - (double)bytes / frame->top);
}

static void draw_byte_axis(const Frame *frame, WoPen *pen)
{
  WoTextStyle style = {pen->theme->dim_text, .align = 1, .size = 11.5};
  double least = frame->top * MIN_Y_SPACING / frame->area.height;
  gint64 spacing = (gint64)exp2(CLAMP(ceil(log2(least)), 0, 60));
  gint64 top = (gint64)MIN(frame->top, 0x1p62);
  for (gint64 bytes = 0; bytes <= top; bytes += spacing) {
    double y = round(y_of(frame, bytes));
    wo_pen_fill(pen, (WoRect){frame->area.x, y, frame->area.width, 1},
                bytes == 0 ? pen->theme->frame : pen->theme->grid, 1);
    wo_pen_text(pen, frame->area.x - 8, y, wo_format_bytes_tick(bytes, spacing, top).text, style);
  }
}

/* The first of 1, 2, 5, 10, 20... that is at least `least`. */
static gint64 round_spacing(double least)
{
  double decade = pow(10, floor(log10(CLAMP(least, 1, 1e17))));
  double multiple = least <= decade ? 1 : least <= 2 * decade ? 2 : least <= 5 * decade ? 5 : 10;
  return (gint64)(multiple * decade);
}

static void draw_x_axis(const Frame *frame, WoOverlayAxis axis, WoPen *pen)
{
  gboolean by_step = axis == WO_OVERLAY_STEPS;
  double bottom = round(frame->area.y + frame->area.height);
  WoTextStyle style = {pen->theme->dim_text, .align = 1, .size = 11.5};
  const char *names[WO_N_OVERLAY_AXES] = {_("Step"), _("Events"), _("Time")};
  wo_pen_text(pen, frame->area.x - 22, bottom + 15, names[axis], style);

  style.align = 0.5;
  double room = axis == WO_OVERLAY_TIME ? 2 * MIN_X_SPACING : MIN_X_SPACING;
  gint64 spacing = round_spacing(wo_interval_length(frame->x) * room / frame->area.width);
  gint64 first = (gint64)ceil(CLAMP(frame->x.start, by_step, 1e18) / (double)spacing) * spacing;
  gint64 last = (gint64)MIN(frame->x.end, 1e18);
  for (gint64 value = first; value <= last; value += spacing) {
    if (by_step && (double)value >= frame->steps_end)
      break;
    /* A step's number stands under its middle. If all have one, the ticks part them. */
    double start = (double)value;
    double middle = by_step ? (start + MIN(start + 1, frame->steps_end)) / 2 : start;
    double tick = floor(x_of(frame, spacing == 1 ? start : middle));
    wo_pen_fill(pen, (WoRect){tick, bottom, 1, 5}, pen->theme->frame, 1);
    WoLabel number =
        axis == WO_OVERLAY_TIME && value > 0 ? wo_format_duration(value) : wo_format_count(value);
    g_autofree char *label = g_strconcat(number.text, axis == WO_OVERLAY_PERCENT ? "%" : "", NULL);
    wo_pen_text(pen, x_of(frame, middle), bottom + 15, label, style);
  }
}

/* The pieces from `first` to before `end`, which are all thinned or all not. */
static void draw_pieces(const Frame *frame, WoPen *pen, const WoOverlayLine *line, gsize first,
                        gsize end)
{
  const WoCurvePiece *pieces = line->curve->pieces.data;
  double alpha = (line->is_faint ? 0.55 : 1) * (pieces[first].is_thinned ? 0.4 : 1);
  if (first > 0)
    cairo_move_to(pen->cr, x_of(frame, pieces[first].x.start), y_of(frame, pieces[first - 1].high));
  for (gsize i = first; i < end; i++) {
    cairo_line_to(pen->cr, x_of(frame, pieces[i].x.start), y_of(frame, pieces[i].high));
    cairo_line_to(pen->cr, x_of(frame, pieces[i].x.end), y_of(frame, pieces[i].high));
  }
  wo_pen_color(pen, line->color, alpha);
  cairo_set_line_width(pen->cr, line->is_faint ? 1 : 1.5);
  cairo_set_line_join(pen->cr, CAIRO_LINE_JOIN_BEVEL);
  cairo_stroke(pen->cr);
  if (line->is_faint)
    return;

  for (gsize i = first; i < end; i++) {
    double left = round(x_of(frame, pieces[i].x.start));
    double top = round(y_of(frame, pieces[i].high));
    cairo_rectangle(pen->cr, left, top, round(x_of(frame, pieces[i].x.end)) - left,
                    round(y_of(frame, pieces[i].low)) - top);
  }
  wo_pen_color(pen, line->color, 0.22 * alpha);
  cairo_fill(pen->cr);
}

static void draw_line(const Frame *frame, WoPen *pen, const WoOverlayLine *line)
{
  const WoCurve *curve = line->curve;
  gsize n_thinned = 0;
  while (n_thinned < curve->pieces.len && curve->pieces.data[n_thinned].is_thinned)
    n_thinned++;
  if (n_thinned > 0)
    draw_pieces(frame, pen, line, 0, n_thinned);
  if (n_thinned < curve->pieces.len)
    draw_pieces(frame, pen, line, n_thinned, curve->pieces.len);
}

/* Two tags that would overlap move apart, and keep the order of their marks. */
static void part_tags(WoRect *left, WoRect *right, const WoRect *row)
{
  double overlap = left->x + left->width + TAG_GAP - right->x;
  if (overlap <= 0)
    return;
  right->x = MIN(right->x + round(overlap / 2), row->x + row->width - right->width);
  left->x = right->x - TAG_GAP - left->width;
}

static void draw_marks(const WoOverlay *self, const Frame *frame, WoPen *pen)
{
  WoRect row = {frame->area.x, frame->area.y - WO_LINE_HEIGHT - 2, frame->area.width + RIGHT_MARGIN,
                WO_LINE_HEIGHT};
  g_autofree WoRect *tags = g_new0(WoRect, self->n_marks + 1);
  for (gsize i = 0; i < self->n_marks; i++) {
    const WoOverlayMark *mark = &self->marks[i];
    double x = round(x_of(frame, mark->x));
    wo_pen_fill(pen, (WoRect){x, frame->area.y - 2, 1, frame->area.height + 2}, mark->color, 0.6);
    cairo_arc(pen->cr, x + 0.5, y_of(frame, mark->bytes), 4, 0, 2 * G_PI);
    wo_pen_color(pen, mark->color, 1);
    cairo_fill(pen->cr);

    tags[i] = wo_pen_place_tag(pen, x, row.y, mark->label, &row);
    if (i > 0 && self->marks[i - 1].x <= mark->x)
      part_tags(&tags[i - 1], &tags[i], &row);
    else if (i > 0)
      part_tags(&tags[i], &tags[i - 1], &row);
  }
  for (gsize i = 0; i < self->n_marks; i++)
    wo_pen_tag(pen, tags[i], self->marks[i].label, self->marks[i].color);
}

static void draw_legend(const WoOverlay *self, const Frame *frame, WoPen *pen, double y)
{
  g_auto(WoLegend) legend = {0};
  for (gsize i = 0; i < self->n_lines; i++) {
    if (self->lines[i].label != NULL)
      wo_legend_add(&legend, WO_SWATCH_LINE, self->lines[i].color, "%s", self->lines[i].label);
  }
  if (frame->has_thinned)
    wo_legend_add(&legend, WO_SWATCH_NONE, 0, "%s", _("Pale: thinned, and may be too low"));
  double height = (self->n_marks > 0 ? 1 : 2) * WO_LINE_HEIGHT;
  wo_legend_draw(&legend, pen, (WoRect){frame->area.x, y, frame->area.width, height});
}

void wo_overlay_draw(const WoOverlay *self, WoPen *pen, WoRect bounds)
{
  Frame frame = fit_frame(self, bounds);
  cairo_save(pen->cr);
  draw_legend(self, &frame, pen, bounds.y + 2);
  draw_byte_axis(&frame, pen);
  draw_x_axis(&frame, self->axis, pen);
  for (gsize i = 0; i < self->n_lines; i++)
    draw_line(&frame, pen, &self->lines[i]);
  draw_marks(self, &frame, pen);
  cairo_restore(pen->cr);
}

double wo_overlay_value_at(const WoOverlay *self, WoRect bounds, double x)
{
  Frame frame = fit_frame(self, bounds);
  return wo_interval_value(frame.x, (x - frame.area.x) / frame.area.width);
}

double wo_overlay_bytes_at(const WoOverlay *self, WoRect bounds, double y)
{
  Frame frame = fit_frame(self, bounds);
  return frame.top * (1 - (y - frame.area.y) / frame.area.height);
}
