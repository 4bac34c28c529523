/* The What If panel, its line on the plots, and the Overview's recommendation. */
#include "export/image/wo-image.h"
#include "ui/state/wo-predictor.h"
#include "ui/wo-test-window.h"

#include <string.h>

static const WoPrediction *prediction_of(Fixture *fixture)
{
  return wo_test_state(fixture)->prediction;
}

static gboolean predicts_peak(Fixture *fixture, gint64 mebibytes)
{
  return prediction_of(fixture) != NULL &&
         prediction_of(fixture)->setting.trial.outcome.peak_reserved == mebibytes * WO_MIB;
}

static void enter(const char *name, const char *text)
{
  GtkWidget *entry = wo_test_find_named(name);
  gtk_editable_set_text(GTK_EDITABLE(entry), text);
  g_signal_emit_by_name(entry, "activate");
}

static void open_panel(Fixture *fixture)
{
  wo_test_open(fixture, "healthy_varying.pickle");
  g_assert_null(prediction_of(fixture));
  wo_test_click(fixture, wo_test_find_named("whatif-button"));
  WAIT_UNTIL(predicts_peak(fixture, 628) && wo_test_find_named("whatif-headline") != NULL);
  wo_test_settle(fixture);
}

static char *clipboard_text(Fixture *fixture)
{
  GdkClipboard *clipboard = gtk_widget_get_clipboard(GTK_WIDGET(fixture->window));
  g_auto(GValue) value = G_VALUE_INIT;
  g_value_init(&value, G_TYPE_STRING);
  g_assert_true(gdk_content_provider_get_value(gdk_clipboard_get_content(clipboard), &value, NULL));
  return g_value_dup_string(&value);
}

static void test_choose_and_copy(Fixture *fixture, gconstpointer data)
{
  open_panel(fixture);
  g_assert_nonnull(wo_test_find_text("506 MiB less"));
  wo_test_scroll_and_click(fixture, wo_test_find_text("max_split_size_mb:32"));
  WAIT_UNTIL(predicts_peak(fixture, 2158));
  WoChart chart = wo_chart_view_get_chart(wo_test_chart(fixture));
  g_assert_cmpfloat(chart.viewport.y.end, >, 2158.0 * WO_MIB);

  wo_test_scroll_and_click(fixture, wo_test_find_named("copy-setting"));
  g_autofree char *copied = clipboard_text(fixture);
  g_assert_cmpstr(copied, ==, "PYTORCH_CUDA_ALLOC_CONF=max_split_size_mb:32");

  wo_test_activate(fixture, "page::cache");
  g_assert_nonnull(wo_chart_view_get_chart(wo_test_chart(fixture)).prediction);
  wo_test_activate(fixture, "whatif");
  g_assert_null(prediction_of(fixture));
}

static void test_own_setting_and_capacity(Fixture *fixture, gconstpointer data)
{
  open_panel(fixture);
  enter("whatif-conf", "garbage_collection_threshold:0.6");
  WAIT_UNTIL(wo_test_find_text("does not model “garbage_collection_threshold”") != NULL);
  enter("whatif-conf", "max_split_size_mb:4000");
  WAIT_UNTIL(predicts_peak(fixture, 1134));
  g_assert_null(wo_test_find_named("whatif-complaint"));

  enter("whatif-capacity", "much");
  WAIT_UNTIL(wo_test_find_named("whatif-complaint") != NULL);
  enter("whatif-capacity", "640 MiB");
  WAIT_UNTIL(wo_test_find_text("Memory runs out at event") != NULL);
  g_assert_nonnull(wo_test_find_text("With expandable_segments:True, the request"));
}

static int count_line_pixels(const WoImage *image)
{
  cairo_surface_t *surface = wo_image_render(image, NULL);
  const guint32 *pixels = (const guint32 *)cairo_image_surface_get_data(surface);
  int n_pixels =
      cairo_image_surface_get_stride(surface) / 4 * cairo_image_surface_get_height(surface);
  int count = 0;
  for (int i = 0; i < n_pixels; i++)
    count += (pixels[i] & 0xffffff) == image->style.theme->prediction;
  cairo_surface_destroy(surface);
  return count;
}

static void test_line_is_drawn(Fixture *fixture, gconstpointer data)
{
  open_panel(fixture);
  const WoView views[] = {WO_VIEW_TRACE, WO_VIEW_CACHE};
  for (gsize i = 0; i < G_N_ELEMENTS(views); i++) {
    WoImage image = wo_image_default(wo_test_state(fixture)->scene, "name");
    image.view = views[i];
    g_assert_cmpint(count_line_pixels(&image), ==, 0);
    image.prediction = wo_test_state(fixture)->prediction;
    g_assert_cmpint(count_line_pixels(&image), >, image.width);
  }
}

static void replace_scene(Fixture *fixture, const char *name)
{
  g_autoptr(WoSnapshot) snapshot = wo_test_load_fixture(name);
  g_autoptr(WoScene) scene = wo_scene_new(snapshot, wo_snapshot_default_device(snapshot), NULL);
  wo_session_set_scene(wo_test_session(fixture), scene);
}

static void test_new_scenes_wait(Fixture *fixture, gconstpointer data)
{
  open_panel(fixture);
  const WoPrediction *first = prediction_of(fixture);
  replace_scene(fixture, "healthy_varying.pickle");
  g_assert_true(prediction_of(fixture) == first);
  g_assert_nonnull(wo_test_find_named("whatif-refresh"));

  replace_scene(fixture, "train_python.pickle");
  g_assert_null(prediction_of(fixture));
  g_assert_nonnull(wo_test_find_named("whatif-refresh"));
  WAIT_UNTIL(predicts_peak(fixture, 994));
  g_assert_null(wo_test_find_named("whatif-refresh"));
}

static void test_from_the_overview(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, "oom_fragmentation.pickle");
  WAIT_UNTIL(wo_test_find_text("496 MiB less") != NULL);
  wo_test_settle(fixture);
  wo_test_click(fixture, wo_test_find_named("show-whatif"));
  WAIT_UNTIL(predicts_peak(fixture, 1680));
  g_assert_true(wo_test_is_showing(fixture, "trace"));
  WAIT_UNTIL(wo_test_find_text("rest of the job") != NULL);
}

static gboolean headline_says(const char *part)
{
  GtkLabel *headline = wo_test_find_named("whatif-headline");
  return headline != NULL && strstr(gtk_label_get_text(headline), part) != NULL;
}

static void open_recording(Fixture *fixture, const char *name)
{
  wo_test_open(fixture, name);
  wo_test_activate(fixture, "whatif");
  WAIT_UNTIL(headline_says("A whole step needs"));
  wo_test_settle(fixture);
}

static void test_batch(Fixture *fixture, gconstpointer data)
{
  open_recording(fixture, "version2.whyoom");
  g_assert_true(headline_says("does not fit in the 600 MiB"));
  g_assert_nonnull(wo_test_find_text("The largest batch that fits is 240,298 (estimated)"));
  GtkSpinButton *number = wo_test_find_named("whatif-batch");
  g_assert_cmpint(gtk_spin_button_get_value_as_int(number), ==, 400000);

  gtk_editable_set_text(GTK_EDITABLE(number), "240298");
  gtk_spin_button_update(number);
  WAIT_UNTIL(headline_says("and fits"));
  g_assert_nonnull(wo_test_find_text("With batch 240,298"));
  wo_test_settle(fixture);

  GtkWidget *slider = wo_test_find_named("whatif-slider");
  GdkRectangle trough;
  gtk_range_get_range_rect(GTK_RANGE(slider), &trough);
  double y = trough.y + trough.height / 2.0;
  wo_test_drag(fixture, slider, (WoPoint){0.2 * trough.width, y}, (WoPoint){trough.width, y});
  WAIT_UNTIL(gtk_spin_button_get_value_as_int(number) > 400000 &&
             prediction_of(fixture)->changes.batch == gtk_spin_button_get_value_as_int(number));
  WAIT_UNTIL(headline_says("does not fit"));
}

static void test_latest_batch_wins(Fixture *fixture, gconstpointer data)
{
  open_recording(fixture, "holders.whyoom");
  for (int batch = 1; batch <= 200; batch++)
    gtk_spin_button_set_value(wo_test_find_named("whatif-batch"), batch);
  WAIT_UNTIL(wo_test_find_text("With batch 200") != NULL);
  g_assert_cmpint(prediction_of(fixture)->changes.batch, ==, 200);
}

static void test_remedies_combine(Fixture *fixture, gconstpointer data)
{
  open_recording(fixture, "holders.whyoom");
  g_assert_nonnull(wo_test_find_text("Saves 288 MiB (replayed)"));
  GtkLabel *drop = wo_test_find_text("Letting go of results['<b>");
  g_assert_false(gtk_label_get_use_markup(drop));
  wo_test_scroll_and_click(fixture, GTK_WIDGET(drop));
  WAIT_UNTIL(wo_test_find_text("fits is 48,128") != NULL);
  g_assert_true(headline_says("and fits"));
  gint64 with_one = prediction_of(fixture)->forecast.peak_allocated;

  wo_test_scroll_and_click(fixture, wo_test_find_text("The model in bfloat16"));
  WAIT_UNTIL(prediction_of(fixture)->forecast.peak_allocated < with_one);
  g_assert_true(prediction_of(fixture)->forecast.is_estimate);

  enter("whatif-capacity", "40 MiB");
  WAIT_UNTIL(headline_says("does not fit in the 40 MiB"));
  g_assert_nonnull(prediction_of(fixture)->changes.drop);
  g_assert_true(prediction_of(fixture)->changes.uses_bf16);
}

static void test_incomplete_step(Fixture *fixture, gconstpointer data)
{
  open_recording(fixture, "oom_fragmentation.pickle");
  enter("whatif-capacity", "80 GiB");
  WAIT_UNTIL(headline_says("may not fit in the 80 GiB"));
  g_assert_true(headline_says("at least"));
  g_assert_null(wo_test_find_text("Fits"));
}

static void test_snapshot_has_no_batch(Fixture *fixture, gconstpointer data)
{
  open_panel(fixture);
  g_assert_null(wo_test_find_named("whatif-slider"));
  g_assert_nonnull(wo_test_find_text("would add the largest batch"));
}

/* The fixture checks that the replays under way leave nothing alive. */
static void test_close_while_busy(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, "oom_leak.pickle");
  wo_test_activate(fixture, "whatif");
  g_assert_true(wo_test_is_showing(fixture, "trace"));
}

int main(int argc, char **argv)
{
  if (wo_test_window_init(&argc, &argv)) {
    wo_test_window_add("/whatif/choose-and-copy", test_choose_and_copy, NULL);
    wo_test_window_add("/whatif/own-setting-and-capacity", test_own_setting_and_capacity, NULL);
    wo_test_window_add("/whatif/line-is-drawn", test_line_is_drawn, NULL);
    wo_test_window_add("/whatif/new-scenes-wait", test_new_scenes_wait, NULL);
    wo_test_window_add("/whatif/from-the-overview", test_from_the_overview, NULL);
    wo_test_window_add("/whatif/batch", test_batch, NULL);
    wo_test_window_add("/whatif/latest-batch-wins", test_latest_batch_wins, NULL);
    wo_test_window_add("/whatif/remedies-combine", test_remedies_combine, NULL);
    wo_test_window_add("/whatif/incomplete-step", test_incomplete_step, NULL);
    wo_test_window_add("/whatif/snapshot-has-no-batch", test_snapshot_has_no_batch, NULL);
    wo_test_window_add("/whatif/close-while-busy", test_close_while_busy, NULL);
  }
  return g_test_run();
}
