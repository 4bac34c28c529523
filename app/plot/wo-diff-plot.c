#include "plot/wo-diff-plot.h"

#include "explain/wo-labels.h"

#include <glib/gi18n.h>
#include <math.h>

#define N_RUN_PIECES 800
#define N_STEP_PIECES 400
/* Of the width, where the two steps are drawn too. */
#define RUNS_SHARE 0.62
#define TITLE_HEIGHT (WO_LINE_HEIGHT + 6)
#define TITLE_INDENT 14

static const char *const side_names[WO_N_SIDES] = {"A", "B"};

typedef struct {
  WoCurve *run;  /* NULL for A, if both sides are of one run */
  WoCurve *step; /* NULL unless there are two steps to lay over each other */
  char *step_label;
  double x;
  gint64 bytes;
} Side;

struct WoDiffPlot {
  WoOverlayAxis axis;
  char *title;
  Side sides[WO_N_SIDES];
};

WoRgb wo_side_color(const WoTheme *theme, WoSide side)
{
  return side == WO_SIDE_A ? theme->dim_text : theme->accent;
}

/* The bytes of one group over time. A key of WO_NONE has none. */
static void sum_group(const WoFacts *facts, WoAttributeId attribute, guint32 key, WoSeries *series)
{
  const WoDevice *device = facts->sites->device;
  WoMoment last = wo_device_last_moment(device);
  g_auto(WoAttributeKeys) keys = {0};
  wo_attribute_keys_init(&keys, facts, attribute);
  g_autofree gint64 *changes = g_new0(gint64, (gsize)last + 1);
  for (guint32 i = 0; key != WO_NONE && i < device->allocations.extents.len; i++) {
    WoExtent extent = wo_device_get_allocation(device, i);
    if (wo_attribute_key_of(&keys, i) != key)
      continue;
    changes[extent.birth] += extent.size;
    if (extent.death <= last)
      changes[extent.death] -= extent.size;
  }

  gint64 bytes = 0;
  for (gsize moment = 0; moment <= last; moment++) {
    bytes += changes[moment];
    if (moment == 0 || changes[moment] != 0)
      wo_series_set(series, (WoMoment)moment, bytes);
  }
  wo_series_finish(series);
}

static guint32 step_of(const WoDiff *diff, WoSide side)
{
  return wo_steps_at(&diff->facts[side]->steps, diff->moments[side]);
}

static gboolean has_two_steps(const WoDiff *diff)
{
  guint32 a = step_of(diff, WO_SIDE_A);
  guint32 b = step_of(diff, WO_SIDE_B);
  return a != WO_NONE && b != WO_NONE && (a != b || !wo_diff_is_of_one_run(diff));
}

static void add_side(WoDiffPlot *self, const WoDiff *diff, WoSide which, const WoSeries *series)
{
  Side *side = &self->sides[which];
  const WoDevice *device = diff->devices[which];
  const WoSteps *steps = &diff->facts[which]->steps;
  WoMomentRange whole = {0, wo_device_last_moment(device)};
  gboolean by_step = self->axis == WO_OVERLAY_STEPS;
  side->bytes = wo_series_at(series, diff->moments[which]);
  side->x = by_step ? wo_curve_step_x(device, steps, diff->moments[which])
                    : 100.0 * diff->moments[which] / MAX(whole.last, 1);
  if (which == WO_SIDE_B || !wo_diff_is_of_one_run(diff))
    side->run = by_step ? wo_curve_new_by_step(device, series, steps, N_RUN_PIECES)
                        : wo_curve_new_by_percent(device, series, whole, N_RUN_PIECES);
  if (!has_two_steps(diff))
    return;
  guint32 step = step_of(diff, which);
  side->step =
      wo_curve_new_by_percent(device, series, wo_steps_get_moments(steps, step), N_STEP_PIECES);
  side->step_label = g_strdup_printf(_("%s: step %s"), side_names[which],
                                     wo_format_count(wo_steps_get_number(steps, step)).text);
}

static void add_group(WoDiffPlot *self, const WoDiff *diff, const WoDiffRow *row)
{
  self->title = wo_describe_key(diff->facts[row->side], diff->attribute, row->keys[row->side]);
  for (WoSide side = 0; side < WO_N_SIDES; side++) {
    WoSeries series = {0};
    guint32 key = row->keys[wo_diff_is_of_one_run(diff) ? row->side : side];
    sum_group(diff->facts[side], diff->attribute, key, &series);
    add_side(self, diff, side, &series);
    wo_series_clear(&series);
  }
}

static gboolean share_a_step(const WoSteps *a, const WoSteps *b)
{
  return MAX(a->first_number, b->first_number) <
         MIN(a->first_number + a->starts.len, b->first_number + b->starts.len);
}

WoDiffPlot *wo_diff_plot_new(const WoDiff *diff, const WoDiffRow *row)
{
  WoDiffPlot *self = g_new0(WoDiffPlot, 1);
  gboolean by_step = share_a_step(&diff->facts[WO_SIDE_A]->steps, &diff->facts[WO_SIDE_B]->steps);
  self->axis = by_step ? WO_OVERLAY_STEPS : WO_OVERLAY_PERCENT;
  if (row != NULL) {
    add_group(self, diff, row);
    return self;
  }
  self->title = g_strdup(_("All live memory"));
  for (WoSide side = 0; side < WO_N_SIDES; side++)
    add_side(self, diff, side, &diff->devices[side]->allocations.total);
  return self;
}

void wo_diff_plot_free(WoDiffPlot *self)
{
  for (WoSide side = 0; side < WO_N_SIDES; side++) {
    g_clear_pointer(&self->sides[side].run, wo_curve_free);
    g_clear_pointer(&self->sides[side].step, wo_curve_free);
    g_free(self->sides[side].step_label);
  }
  g_free(self->title);
  g_free(self);
}

const WoCurve *wo_diff_plot_get_run(const WoDiffPlot *self, WoSide side)
{
  return self->sides[side].run;
}

const WoCurve *wo_diff_plot_get_step(const WoDiffPlot *self, WoSide side)
{
  return self->sides[side].step;
}

/* One of the two plots. The overlay points into the rest. */
typedef struct {
  WoOverlay overlay;
  WoOverlayLine lines[WO_N_SIDES];
  WoOverlayMark marks[WO_N_SIDES];
  WoRect bounds;
} Panel;

static double width_of_runs(const WoDiffPlot *self, WoRect bounds)
{
  return self->sides[WO_SIDE_A].step != NULL ? round(bounds.width * RUNS_SHARE) : bounds.width;
}

static void lay_out_runs(const WoDiffPlot *self, const WoTheme *theme, WoRect bounds, Panel *panel)
{
  gboolean is_one_run = self->sides[WO_SIDE_A].run == NULL;
  panel->overlay = (WoOverlay){self->axis, panel->lines, 0, panel->marks, WO_N_SIDES};
  for (WoSide which = 0; which < WO_N_SIDES; which++) {
    const Side *side = &self->sides[which];
    WoRgb color = wo_side_color(theme, which);
    panel->marks[which] = (WoOverlayMark){side->x, side->bytes, color, side_names[which]};
    if (side->run != NULL)
      panel->lines[panel->overlay.n_lines++] =
          (WoOverlayLine){side->run, color, is_one_run ? NULL : side_names[which]};
  }
  panel->bounds = (WoRect){bounds.x, bounds.y + TITLE_HEIGHT, width_of_runs(self, bounds),
                           bounds.height - TITLE_HEIGHT};
}

static void lay_out_steps(const WoDiffPlot *self, const WoTheme *theme, WoRect bounds, Panel *panel)
{
  panel->overlay = (WoOverlay){WO_OVERLAY_PERCENT, panel->lines, WO_N_SIDES};
  for (WoSide which = 0; which < WO_N_SIDES; which++) {
    const Side *side = &self->sides[which];
    panel->lines[which] =
        (WoOverlayLine){side->step, wo_side_color(theme, which), side->step_label};
  }
  double left = width_of_runs(self, bounds);
  panel->bounds = (WoRect){bounds.x + left, bounds.y + TITLE_HEIGHT, bounds.width - left - 8,
                           bounds.height - TITLE_HEIGHT};
}

static void draw_panel(const Panel *panel, WoPen *pen, const char *title)
{
  WoTextStyle style = {pen->theme->text, .max_width = panel->bounds.width - 2 * TITLE_INDENT,
                       .bold = TRUE};
  wo_pen_text(pen, panel->bounds.x + TITLE_INDENT, panel->bounds.y - WO_LINE_HEIGHT / 2.0, title,
              style);
  wo_overlay_draw(&panel->overlay, pen, panel->bounds);
}

void wo_diff_plot_draw(const WoDiffPlot *self, WoPen *pen, WoRect bounds)
{
  Panel panel;
  lay_out_runs(self, pen->theme, bounds, &panel);
  draw_panel(&panel, pen, self->title);
  if (self->sides[WO_SIDE_A].step == NULL)
    return;
  lay_out_steps(self, pen->theme, bounds, &panel);
  draw_panel(&panel, pen, _("The two steps"));
}

gboolean wo_diff_plot_is_over_runs(const WoDiffPlot *self, WoRect bounds, double x)
{
  return x < bounds.x + width_of_runs(self, bounds);
}

static double value_in_runs(const WoDiffPlot *self, WoRect bounds, double x)
{
  Panel panel;
  lay_out_runs(self, wo_theme_get(FALSE), bounds, &panel);
  return wo_overlay_value_at(&panel.overlay, panel.bounds, x);
}

gint64 wo_diff_plot_step_at(const WoDiffPlot *self, WoRect bounds, double x)
{
  if (self->axis != WO_OVERLAY_STEPS)
    return -1;
  double value = value_in_runs(self, bounds, x);
  return (gint64)CLAMP(value, 0, 1e18);
}

WoSide wo_diff_plot_side_at(const WoDiffPlot *self, WoRect bounds, double x)
{
  double value = value_in_runs(self, bounds, x);
  double to_a = fabs(self->sides[WO_SIDE_A].x - value);
  double to_b = fabs(self->sides[WO_SIDE_B].x - value);
  return to_a < to_b ? WO_SIDE_A : WO_SIDE_B;
}

static void append_bytes(GString *text, const WoOverlayLine *line, const WoCurvePiece *piece)
{
  g_string_append_c(text, '\n');
  if (line->label != NULL)
    g_string_append_printf(text, "%s · ", line->label);
  WoLabel low = wo_format_bytes(piece->low);
  WoLabel high = wo_format_bytes(piece->high);
  if (g_str_equal(low.text, high.text))
    g_string_append(text, high.text);
  else
    g_string_append_printf(text, _("%s to %s"), low.text, high.text);
}

static char *describe_place(WoOverlayAxis axis, double value, gboolean is_after_steps)
{
  if (axis == WO_OVERLAY_PERCENT)
    return g_strdup_printf(_("After %.0f%% of the events"), value);
  if (value < 1)
    return g_strdup(_("Before the first step"));
  if (is_after_steps)
    return g_strdup(_("After the last step"));
  return g_strdup_printf(_("Step %s"), wo_format_count((gint64)MIN(value, 1e18)).text);
}

char *wo_diff_plot_describe(const WoDiffPlot *self, WoRect bounds, double x)
{
  Panel panel;
  if (wo_diff_plot_is_over_runs(self, bounds, x))
    lay_out_runs(self, wo_theme_get(FALSE), bounds, &panel);
  else
    lay_out_steps(self, wo_theme_get(FALSE), bounds, &panel);
  double value = wo_overlay_value_at(&panel.overlay, panel.bounds, x);

  g_autoptr(GString) figures = g_string_new(NULL);
  gboolean is_after_steps = TRUE;
  for (gsize i = 0; i < panel.overlay.n_lines; i++) {
    const WoCurvePiece *piece = wo_curve_piece_at(panel.lines[i].curve, value);
    if (piece == NULL)
      continue;
    append_bytes(figures, &panel.lines[i], piece);
    is_after_steps &= piece->is_after_steps;
  }
  if (figures->len == 0)
    return NULL;
  g_autofree char *heading = describe_place(panel.overlay.axis, value, is_after_steps);
  return g_strconcat(heading, figures->str, NULL);
}
