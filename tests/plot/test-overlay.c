/* Curves by step, and their drawing on shared axes. */
#include "plot/wo-overlay.h"
#include "plot/wo-test-canvas.h"

#define STEP_EVENTS 4
#define SET_UP_EVENTS 3
#define FLOOR 1000
#define SPIKE 500

/* Step n rises by a spike in its second event, and ends at n floors. */
typedef struct {
  WoDevice device;
  WoSeries series;
  WoSteps steps;
} Run;

static void make_run(Run *self, guint32 n_steps)
{
  *self = (Run){.steps = {.last_is_whole = TRUE}};
  wo_series_set(&self->series, 0, 0);
  WoMoment start = SET_UP_EVENTS;
  for (gint64 number = 1; number <= n_steps; number++, start += STEP_EVENTS) {
    wo_vector_push(&self->steps.starts, start);
    wo_series_set(&self->series, start + 1, number * FLOOR);
    wo_series_set(&self->series, start + 2, number * FLOOR + SPIKE);
    wo_series_set(&self->series, start + 3, number * FLOOR);
  }
  wo_series_finish(&self->series);
  self->steps.end = start;
  self->device.events.len = start;
}

static void clear_run(Run *self)
{
  wo_series_clear(&self->series);
  wo_steps_clear(&self->steps);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, clear_run)

static WoCurve *curve_of(const Run *run, guint n_pieces)
{
  WoCurve *curve = wo_curve_new_by_step(&run->device, &run->series, &run->steps, n_pieces);
  for (gsize i = 1; i < curve->pieces.len; i++)
    g_assert_cmpfloat(curve->pieces.data[i].x.start, ==, curve->pieces.data[i - 1].x.end);
  return curve;
}

static void test_few_steps_keep_their_shape(void)
{
  g_auto(Run) run;
  make_run(&run, 5);
  g_autoptr(WoCurve) curve = curve_of(&run, 800);
  g_assert_cmpint(wo_curve_piece_at(curve, 0.5)->high, ==, 0);
  g_assert_cmpint(wo_curve_piece_at(curve, 3.1)->high, ==, 3 * FLOOR);
  g_assert_cmpint(wo_curve_piece_at(curve, 3.4)->high, ==, 3 * FLOOR + SPIKE);
  g_assert_null(wo_curve_piece_at(curve, 6.1));
  WoMoment end_of_third = wo_steps_get_moments(&run.steps, 2).last;
  g_assert_cmpfloat(wo_curve_step_x(&run.device, &run.steps, end_of_third), ==, 4);
}

static void test_many_steps_become_an_envelope(void)
{
  g_auto(Run) run;
  make_run(&run, 10000);
  run.device.thinned_until = run.steps.starts.data[5000];
  g_autoptr(WoCurve) curve = curve_of(&run, 300);
  g_assert_cmpuint(curve->pieces.len, <=, 301);
  for (gsize i = 1; i < curve->pieces.len; i++) {
    const WoCurvePiece *piece = &curve->pieces.data[i];
    g_assert_cmpint(piece->low, ==, (gint64)piece->x.start * FLOOR);
    g_assert_cmpint(piece->high, ==, ((gint64)piece->x.end - 1) * FLOOR + SPIKE);
    g_assert_cmpint(piece->is_thinned, ==, piece->x.start <= 5000);
  }
}

static guint count_in_step(const WoTestCanvas *canvas, const WoOverlay *overlay, double step,
                           WoRgb color)
{
  guint count = 0;
  for (int x = 0; x < canvas->bounds.width; x++) {
    double value = wo_overlay_value_at(overlay, canvas->bounds, x);
    if (value > step + 0.1 && value < step + 0.9)
      count += wo_test_canvas_count(canvas, (WoRect){x, 0, 1, canvas->bounds.height}, color);
  }
  return count;
}

static void test_runs_are_aligned_by_step(void)
{
  g_auto(Run) early;
  g_auto(Run) late;
  make_run(&early, 4);
  make_run(&late, 4);
  late.steps.first_number = 3;
  g_autoptr(WoCurve) early_curve = curve_of(&early, 800);
  g_autoptr(WoCurve) late_curve = curve_of(&late, 800);
  const WoOverlayLine lines[] = {{early_curve, 0xff0000}, {late_curve, 0x00ff00}};
  WoOverlay overlay = {WO_OVERLAY_STEPS, lines, G_N_ELEMENTS(lines)};

  g_auto(WoTestCanvas) canvas = wo_test_canvas(wo_theme_get(FALSE), 600, 240, 2);
  wo_overlay_draw(&overlay, &canvas.pen, canvas.bounds);
  for (int step = 1; step <= 7; step++) {
    g_assert_cmpint(count_in_step(&canvas, &overlay, step, lines[0].color) > 0, ==, step <= 4);
    g_assert_cmpint(count_in_step(&canvas, &overlay, step, lines[1].color) > 0, ==, step >= 3);
  }
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/overlay/few-steps", test_few_steps_keep_their_shape);
  g_test_add_func("/overlay/many-steps", test_many_steps_become_an_envelope);
  g_test_add_func("/overlay/aligned", test_runs_are_aligned_by_step);
  return g_test_run();
}
