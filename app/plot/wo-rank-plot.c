#include "plot/wo-rank-plot.h"

#include "explain/wo-rank-account.h"

#include <glib/gi18n.h>
#include <math.h>

/* With these a rank takes about 30 KiB for each of its GPUs. */
#define PIECES_BY_STEP 480
#define PIECES_BY_TIME 240
/* Where no rank is odd, up to so many lines get a colour each. */
#define MAX_COLORED 6
#define REACH 8
#define MAX_MARK_LENGTH 72

/* What is kept of a device */

typedef struct {
  WoCurve *curve; /* or NULL */
  double worst_x;
} Course;

typedef struct {
  int index;
  WoLabel label;
  gint64 worst_bytes;
  gint64 final_bytes;
  Course on[WO_N_OVERLAY_AXES]; /* of the time and the percentage, only one */
} DeviceCurves;

static void clear_device_curves(gpointer data)
{
  DeviceCurves *self = data;
  for (WoOverlayAxis axis = 0; axis < WO_N_OVERLAY_AXES; axis++)
    g_clear_pointer(&self->on[axis].curve, wo_curve_free);
}

/* The last one before the next event, since a step begins with its first event. */
static WoMoment find_same_moment(const WoDevice *from, WoMoment moment, const WoDevice *to)
{
  if (moment >= wo_device_last_moment(from))
    return wo_device_last_moment(to);
  return wo_device_moment_at(to, MAX(wo_device_time_at(from, moment + 1), 1) - 1);
}

static Course follow_steps(const WoDevice *device, const WoSteps *steps, WoMoment worst)
{
  return (Course){wo_curve_new_by_step(device, &device->allocated, steps, PIECES_BY_STEP),
                  wo_curve_step_x(device, steps, worst)};
}

/* A GPU that takes no part in the loop has no steps of its own. */
static Course follow_steps_of(const WoDevice *device, const WoDevice *leader, const WoSteps *steps,
                              WoMoment worst)
{
  WoSteps same = *steps;
  g_auto(WoIndexVector) starts = {0};
  for (gsize i = 0; i < steps->starts.len; i++)
    wo_vector_push(&starts, find_same_moment(leader, steps->starts.data[i], device));
  same.starts = starts;
  same.end = find_same_moment(leader, steps->end, device);
  return follow_steps(device, &same, worst);
}

static DeviceCurves follow_device(const WoDevice *device, const WoDevice *leader,
                                  const WoSteps *steps)
{
  WoMoment last = wo_device_last_moment(device);
  WoMoment worst = wo_device_ends_in_oom(device) ? *wo_vector_last(&device->ooms) + 1
                                                 : wo_series_overall(&device->allocated).high_at;
  DeviceCurves self = {device->index, wo_device_label(device),
                       wo_series_at(&device->allocated, worst),
                       wo_series_at(&device->allocated, last)};
  if (steps->starts.len > 0 && device == leader)
    self.on[WO_OVERLAY_STEPS] = follow_steps(device, steps, worst);
  else if (steps->starts.len > 0 && device->has_times && leader->has_times)
    self.on[WO_OVERLAY_STEPS] = follow_steps_of(device, leader, steps, worst);

  if (device->has_times)
    self.on[WO_OVERLAY_TIME] =
        (Course){wo_curve_new_by_time(device, &device->allocated, PIECES_BY_TIME),
                 (double)wo_device_time_at(device, worst)};
  else
    self.on[WO_OVERLAY_PERCENT] =
        (Course){wo_curve_new_by_percent(device, &device->allocated, (WoMomentRange){0, last},
                                         PIECES_BY_TIME),
                 100.0 * worst / last};
  return self;
}

static void add_curves(WoRankSummary *summary, const WoAnalysis *analysis, const WoSteps *steps)
{
  const WoDevice *leader = analysis->device;
  GArray *curves = g_array_new(FALSE, FALSE, sizeof(DeviceCurves));
  g_array_set_clear_func(curves, clear_device_curves);
  for (gsize i = 0; i < leader->snapshot->devices.len; i++) {
    const WoDevice *device = leader->snapshot->devices.data[i];
    if (device->kind != leader->kind || device->events.len == 0)
      continue;
    DeviceCurves followed = follow_device(device, leader, steps);
    g_array_append_val(curves, followed);
  }
  summary->curves = curves;
  summary->free_curves = (GDestroyNotify)g_array_unref;
}

WoRankRecipe wo_rank_plot_recipe(const WoFrameRules *rules)
{
  return (WoRankRecipe){rules, add_curves};
}

/* The lines */

/* A launcher or a data loader may leave a recording of the host's memory beside the ranks'. */
static const GArray *curves_of(const WoRanks *ranks, gsize index)
{
  const WoRankSummary *summary = ranks->ranks.data[index].summary;
  const WoRankSummary *chosen = ranks->ranks.data[ranks->chosen].summary;
  gboolean is_beside =
      chosen->device_kind == WO_DEVICE_GPU && summary->device_kind != WO_DEVICE_GPU;
  return is_beside ? NULL : summary->curves;
}

static WoOverlayAxis choose_axis(const WoRanks *ranks)
{
  gboolean all_have_steps = TRUE;
  gboolean any_has_times = FALSE;
  for (gsize i = 0; i < ranks->n_readable; i++) {
    const GArray *curves = curves_of(ranks, i);
    for (guint j = 0; curves != NULL && j < curves->len; j++) {
      const DeviceCurves *device = &g_array_index(curves, DeviceCurves, j);
      all_have_steps &= device->on[WO_OVERLAY_STEPS].curve != NULL;
      any_has_times |= device->on[WO_OVERLAY_TIME].curve != NULL;
    }
  }
  if (all_have_steps)
    return WO_OVERLAY_STEPS;
  return any_has_times ? WO_OVERLAY_TIME : WO_OVERLAY_PERCENT;
}

/* The start of the run that the file is of, so that other runs in the folder begin at 0 too. */
static double find_origin(const WoRanks *ranks, gsize index)
{
  const WoRankSummary *own = ranks->ranks.data[index].summary;
  gint64 origin = own->start_us;
  for (gsize i = 0; i < ranks->n_readable; i++) {
    const WoRankSummary *other = ranks->ranks.data[i].summary;
    if (other->end_us != 0 && curves_of(ranks, i) != NULL &&
        wo_rank_summaries_are_concurrent(own, other))
      origin = MIN(origin, other->start_us);
  }
  return (double)origin;
}

/* Only the odd line keeps its lows, since the bands of several would blend. */
static WoCurve *copy_curve(const WoCurve *curve, double origin, gboolean keeps_lows)
{
  WoCurve *copy = g_new0(WoCurve, 1);
  for (gsize i = 0; i < curve->pieces.len; i++) {
    WoCurvePiece piece = curve->pieces.data[i];
    piece.x = (WoInterval){piece.x.start - origin, piece.x.end - origin};
    piece.low = keeps_lows ? piece.low : piece.high;
    wo_vector_push(&copy->pieces, piece);
  }
  return copy;
}

/* Memory stays on a GPU after its last event, for as long as the process goes on. */
static void extend_lines(WoRankLine *lines, gsize count)
{
  double end = 0;
  for (gsize i = 0; i < count; i++)
    end = MAX(end, wo_vector_last(&lines[i].curve->pieces)->x.end);
  for (gsize i = 0; i < count; i++) {
    double start = wo_vector_last(&lines[i].curve->pieces)->x.end;
    if (start < end)
      wo_vector_push(&lines[i].curve->pieces,
                     (WoCurvePiece){{start, end}, lines[i].final_bytes, lines[i].final_bytes});
  }
}

static gboolean is_stray(const WoRanks *ranks, gsize index, int device)
{
  for (gsize i = 0; i < ranks->findings.len; i++) {
    const WoRankFinding *finding = &ranks->findings.data[i];
    if (finding->kind == WO_RANK_FINDING_STRAY_MEMORY && finding->device == device &&
        wo_rank_finding_lists(finding, index))
      return TRUE;
  }
  return FALSE;
}

static void add_lines(WoRankPlot *self, guint32 index)
{
  const WoRank *rank = &self->ranks->ranks.data[index];
  const GArray *curves = curves_of(self->ranks, index);
  double origin = self->axis == WO_OVERLAY_TIME ? find_origin(self->ranks, index) : 0;
  gboolean is_odd = index == self->ranks->chosen && wo_ranks_have_odd_one(self->ranks);
  g_autofree char *name = wo_rank_label(rank);
  gsize first = self->lines.len;
  for (guint i = 0; curves != NULL && i < curves->len; i++) {
    const DeviceCurves *device = &g_array_index(curves, DeviceCurves, i);
    const Course *course = &device->on[self->axis];
    if (course->curve == NULL || course->curve->pieces.len == 0)
      continue;
    WoRankLine line = {
        .rank = index,
        .is_stray = is_stray(self->ranks, index, device->index),
        .is_odd = is_odd && device->index == rank->device,
        .worst_x = course->worst_x - origin,
        .worst_bytes = device->worst_bytes,
        .final_bytes = device->final_bytes,
        .label = curves->len > 1
                     ? g_strdup_printf(C_("a rank and its GPU", "%s, %s"), name, device->label.text)
                     : g_strdup(name),
    };
    line.curve = copy_curve(course->curve, origin, line.is_odd);
    wo_vector_push(&self->lines, line);
  }
  if (self->lines.len > first)
    extend_lines(&self->lines.data[first], self->lines.len - first);
}

static gboolean have_same_outline(const WoCurve *one, const WoCurve *other)
{
  if (one->pieces.len != other->pieces.len)
    return FALSE;
  for (gsize i = 0; i < one->pieces.len; i++) {
    if (one->pieces.data[i].high != other->pieces.data[i].high ||
        one->pieces.data[i].x.end != other->pieces.data[i].x.end)
      return FALSE;
  }
  return TRUE;
}

static gboolean is_in_crowd(const WoRankLine *line)
{
  return !line->is_odd && !line->is_stray;
}

/* Balanced ranks are alike to the byte, and lie side by side since they are in order of peak. */
static void find_repeats(WoRankPlot *self)
{
  const WoRankLine *before = NULL;
  for (gsize i = 0; i < self->lines.len; i++) {
    WoRankLine *line = &self->lines.data[i];
    if (!is_in_crowd(line))
      continue;
    line->repeats_another = before != NULL && have_same_outline(before->curve, line->curve);
    before = line;
  }
}

WoRankPlot *wo_rank_plot_new(const WoRanks *ranks)
{
  WoRankPlot *self = g_new0(WoRankPlot, 1);
  self->ranks = ranks;
  self->axis = choose_axis(ranks);
  for (guint32 i = 0; i < ranks->n_readable; i++)
    add_lines(self, i);
  find_repeats(self);
  return self;
}

void wo_rank_plot_free(WoRankPlot *self)
{
  for (gsize i = 0; i < self->lines.len; i++) {
    wo_curve_free(self->lines.data[i].curve);
    g_free(self->lines.data[i].label);
  }
  wo_vector_clear(&self->lines);
  g_free(self);
}

/* Drawing */

typedef struct {
  const WoRankPlot *plot;
  const WoTheme *theme;
  GArray *lines;
  GArray *marks;
  GPtrArray *texts;
} Drawing;

static void clear_drawing(Drawing *self)
{
  g_array_unref(self->lines);
  g_array_unref(self->marks);
  g_ptr_array_unref(self->texts);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Drawing, clear_drawing)

static const char *keep(Drawing *self, char *text)
{
  g_ptr_array_add(self->texts, text);
  return text;
}

static void add_line(Drawing *self, WoOverlayLine line)
{
  g_array_append_val(self->lines, line);
}

static const char *name_crowd(Drawing *self)
{
  const WoRankPlot *plot = self->plot;
  const WoRankLine *first = NULL;
  gulong count = 0;
  for (gsize i = 0; i < plot->lines.len; i++) {
    if (is_in_crowd(&plot->lines.data[i]) && count++ == 0)
      first = &plot->lines.data[i];
  }
  if (first != NULL && count == 1)
    return first->label;
  WoLabel number = wo_format_count((gint64)count);
  if (count == plot->lines.len)
    return keep(self, g_strdup_printf(ngettext("All %s GPU", "All %s GPUs", count), number.text));
  return keep(self, g_strdup_printf(ngettext("The %s other", "The %s others", count), number.text));
}

static gboolean has_few_plain_lines(const WoRankPlot *plot)
{
  for (gsize i = 0; i < plot->lines.len; i++) {
    if (!is_in_crowd(&plot->lines.data[i]) || plot->lines.data[i].repeats_another)
      return FALSE;
  }
  return plot->lines.len <= MAX_COLORED;
}

static void add_crowd(Drawing *self)
{
  const WoRankPlot *plot = self->plot;
  gboolean are_few = has_few_plain_lines(plot);
  const char *name = name_crowd(self);
  for (gsize i = 0; i < plot->lines.len; i++) {
    const WoRankLine *line = &plot->lines.data[i];
    if (are_few)
      add_line(self, (WoOverlayLine){line->curve, self->theme->hues[i], line->label});
    else if (is_in_crowd(line) && !line->repeats_another)
      add_line(self, (WoOverlayLine){line->curve, self->theme->hues[0], g_steal_pointer(&name),
                                     .is_faint = self->lines->len >= MAX_COLORED});
  }
}

static void add_mark(Drawing *self, const WoRankLine *line, WoRgb color)
{
  g_autofree char *note = wo_ranks_describe_note(self->plot->ranks, line->rank);
  g_autofree char *name = wo_rank_label(&self->plot->ranks->ranks.data[line->rank]);
  g_autofree char *text = g_strjoin(" · ", name, *note != '\0' ? note : NULL, NULL);
  WoOverlayMark mark = {
      line->worst_x, line->worst_bytes, color,
      keep(self, g_utf8_substring(text, 0, MIN(g_utf8_strlen(text, -1), MAX_MARK_LENGTH)))};
  g_array_append_val(self->marks, mark);
}

static void add_strays(Drawing *self)
{
  gboolean is_first = TRUE;
  for (gsize i = 0; i < self->plot->lines.len; i++) {
    const WoRankLine *line = &self->plot->lines.data[i];
    if (!line->is_stray || line->is_odd)
      continue;
    add_line(self, (WoOverlayLine){line->curve, self->theme->hues[1],
                                   is_first ? _("On another rank's GPU") : NULL});
    if (is_first && !self->plot->ranks->ranks.data[line->rank].died_of_oom)
      add_mark(self, line, self->theme->hues[1]);
    is_first = FALSE;
  }
}

static void add_odd_and_lit(Drawing *self, guint32 lit)
{
  for (gsize i = 0; i < self->plot->lines.len; i++) {
    const WoRankLine *line = &self->plot->lines.data[i];
    if (line->is_odd) {
      add_line(self, (WoOverlayLine){line->curve, self->theme->alarm, line->label});
      add_mark(self, line, self->theme->alarm);
    }
  }
  for (gsize i = 0; i < self->plot->lines.len; i++) {
    const WoRankLine *line = &self->plot->lines.data[i];
    if (line->rank == lit && !line->is_odd)
      add_line(self, (WoOverlayLine){line->curve, self->theme->text, line->label});
  }
}

static WoOverlay begin_drawing(Drawing *self, const WoRankPlot *plot, const WoTheme *theme,
                               guint32 lit)
{
  *self = (Drawing){plot, theme, g_array_new(FALSE, FALSE, sizeof(WoOverlayLine)),
                    g_array_new(FALSE, FALSE, sizeof(WoOverlayMark)),
                    g_ptr_array_new_with_free_func(g_free)};
  add_crowd(self);
  add_strays(self);
  add_odd_and_lit(self, lit);
  return (WoOverlay){plot->axis, (gpointer)self->lines->data, self->lines->len,
                     (gpointer)self->marks->data, self->marks->len};
}

void wo_rank_plot_draw(const WoRankPlot *self, WoPen *pen, WoRect bounds, guint32 lit)
{
  g_auto(Drawing) drawing = {0};
  WoOverlay overlay = begin_drawing(&drawing, self, pen->theme, lit);
  wo_overlay_draw(&overlay, pen, bounds);
}

/* Pointing */

/* The place on both axes, and how many bytes a pixel stands for. */
static double find_place(const WoRankPlot *self, WoRect bounds, double x, double y, double *bytes,
                         double *bytes_per_pixel)
{
  g_auto(Drawing) drawing = {0};
  WoOverlay overlay = begin_drawing(&drawing, self, wo_theme_get(FALSE), WO_NONE);
  *bytes = wo_overlay_bytes_at(&overlay, bounds, y);
  *bytes_per_pixel = wo_overlay_bytes_at(&overlay, bounds, y - 1) - *bytes;
  return wo_overlay_value_at(&overlay, bounds, x);
}

const WoRankLine *wo_rank_plot_find(const WoRankPlot *self, WoRect bounds, double x, double y)
{
  double bytes;
  double bytes_per_pixel;
  double value = find_place(self, bounds, x, y, &bytes, &bytes_per_pixel);
  const WoRankLine *nearest = NULL;
  double least = REACH;
  for (gsize i = 0; i < self->lines.len; i++) {
    const WoRankLine *line = &self->lines.data[i];
    const WoCurvePiece *piece = wo_curve_piece_at(line->curve, value);
    if (piece == NULL)
      continue;
    /* Inside its band a line is just within reach, and the odd one wins a tie. */
    double distance = fabs((double)piece->high - bytes) / bytes_per_pixel;
    if (bytes >= (double)piece->low && bytes <= (double)piece->high)
      distance = MIN(distance, REACH - 0.5);
    distance -= line->is_odd ? 0.25 : 0;
    if (distance < least) {
      nearest = line;
      least = distance;
    }
  }
  return nearest;
}

char *wo_rank_plot_describe(const WoRankPlot *self, const WoRankLine *line, WoRect bounds, double x)
{
  double unused;
  double value = find_place(self, bounds, x, 0, &unused, &unused);
  const WoCurvePiece *piece = wo_curve_piece_at(line->curve, value);
  if (piece == NULL)
    return g_strdup(line->label);
  WoLabel bytes = wo_format_bytes(piece->high);
  if (self->axis != WO_OVERLAY_STEPS || value < 1 || piece->is_after_steps)
    return g_strdup_printf(_("%s\n%s allocated"), line->label, bytes.text);
  return g_strdup_printf(_("%s\n%s allocated in step %s"), line->label, bytes.text,
                         wo_format_count((gint64)MIN(value, 1e18)).text);
}
