#include "fuzz/wo-exercise.h"

#include "explain/wo-code-account.h"
#include "explain/wo-inspection.h"
#include "explain/wo-labels.h"
#include "export/memory-viz/wo-memory-viz.h"
#include "export/print/wo-block-list.h"
#include "export/print/wo-comparison.h"
#include "export/print/wo-explain.h"
#include "export/print/wo-summary.h"
#include "export/print/wo-top.h"
#include "export/print/wo-whatif-report.h"
#include "export/wo-export.h"
#include "query/wo-search.h"
#include "read/wo-form.h"
#include "read/wo-load.h"
#include "support/wo-test-invariants.h"

#define MAX_DEVICES 2
#define MAX_ROWS 10
#define N_THINNINGS 100

typedef void (*Output)(WoScene *scene, guint variety);

static gboolean check_printable(const char *text)
{
  g_assert_true(g_utf8_validate(text, -1, NULL));
  for (const char *at = text; *at != '\0'; at = g_utf8_next_char(at)) {
    if (*at != '\n' && g_unichar_iscntrl(g_utf8_get_char(at)))
      g_error("a control character would reach the terminal in: %s", g_strescape(text, NULL));
  }
  return TRUE;
}

void wo_exercise_take_text(char *text)
{
  check_printable(text);
  g_free(text);
}

static WoMoment pick_moment(const WoScene *scene, guint variety)
{
  return variety % (wo_device_last_moment(wo_scene_get_device(scene)) + 1);
}

static void explain(WoScene *scene, guint variety)
{
  g_autoptr(GPtrArray) analyses = g_ptr_array_new();
  g_ptr_array_add(analyses, (gpointer)wo_scene_get_analysis(scene));
  WoExplanation explanation = {wo_scene_get_snapshot(scene), analyses};
  wo_exercise_take_text(variety % 2 == 0 ? wo_explanation_to_text(&explanation)
                                         : wo_explanation_to_markdown(&explanation));
  wo_exercise_take_text(wo_explanation_to_json(&explanation));
}

static void blame_and_compare(WoScene *scene, guint variety)
{
  static const WoAttributeId attributes[] = {WO_BY_SITE,  WO_BY_MODULE_PATTERN, WO_BY_PHASE,
                                             WO_BY_SHAPE, WO_BY_LABEL,          WO_BY_STREAM,
                                             WO_BY_HOLDER};
  const WoFacts *facts = wo_scene_get_facts(scene);
  WoMoment moment = pick_moment(scene, variety);
  WoAttributeId attribute = attributes[variety % G_N_ELEMENTS(attributes)];
  WoQuery query = {NULL, moment, moment, {attribute, WO_BY_SITE}, 1 + variety % 2};
  g_autoptr(WoGroups) groups = wo_query_run(facts, &query);
  wo_exercise_take_text(wo_top_to_text(wo_scene_get_analysis(scene), &query, groups, MAX_ROWS));
  wo_exercise_take_text(g_strdelimit(wo_top_to_csv(facts, &query, groups), "\r", '\n'));
  wo_exercise_take_text(wo_block_list_to_text(facts, moment, MAX_ROWS));

  WoMoment peak = wo_device_peak_moment(facts->sites->device);
  g_autoptr(WoDiff) diff = wo_diff_new(facts, moment, facts, peak, attribute);
  wo_exercise_take_text(wo_comparison_to_text(diff, MAX_ROWS));
}

/* With only the recording's text, so that an input cannot name a file to read. */
static void count_lines(WoScene *scene, guint variety)
{
  const WoLineIndex *index = wo_scene_get_line_index(scene);
  WoMomentRange period = {0, pick_moment(scene, variety)};
  g_autoptr(WoLineTotals) totals = wo_line_totals_new(index, period, variety % WO_N_MEASURES);
  guint32 line = wo_line_totals_find_heaviest(totals, index, WO_NONE);
  if (line == WO_NONE)
    return;
  g_bytes_unref(wo_line_index_make_mask(index, line));
  g_autoptr(WoSourceFiles) files = wo_source_files_new_recorded(wo_scene_get_snapshot(scene));
  const char *path = wo_line_index_get_file(index, wo_line_index_get_line(index, line)->file)->path;
  g_free(wo_describe_source_doubt(wo_source_files_get(files, path)));
}

static void take_inspection(WoInspection *inspection)
{
  wo_exercise_take_text(wo_inspection_to_text(inspection));
  wo_inspection_free(inspection);
}

static void inspect(WoScene *scene, guint variety)
{
  const WoFacts *facts = wo_scene_get_facts(scene);
  const WoDevice *device = wo_scene_get_device(scene);
  take_inspection(wo_inspect_moment(facts, pick_moment(scene, variety)));
  if (device->allocations.extents.len > 0)
    take_inspection(wo_inspect_allocation(facts, variety % device->allocations.extents.len));
  if (device->segments.extents.len > 0)
    take_inspection(wo_inspect_segment(facts, variety % device->segments.extents.len));
  wo_matches_free(wo_search(facts, wo_describe_key, variety % 2 == 0 ? "7f" : "forward"));
  wo_matches_free(wo_search(facts, wo_describe_key, "size>1 -role:inputs -line:a step>1"));
  g_autoptr(WoPeriodIndex) index = wo_scene_index_blame(scene, WO_BY_SITE, NULL);
  g_free(wo_period_query(index, (WoMomentRange){variety % 7, WO_NEVER}));
  count_lines(scene, variety);
}

static void stand_in_for_memory_viz(WoScene *scene, guint variety)
{
  const WoSnapshot *snapshot = wo_scene_get_snapshot(scene);
  wo_exercise_take_text(wo_memory_viz_stats(snapshot));
  wo_memory_viz_trace(snapshot, check_printable);
  wo_flame_free(wo_memory_viz_flame(snapshot, variety % 2 == 0));
}

static void replay(WoScene *scene, guint variety)
{
  const WoJobChanges changes = {.batch = 1 + variety % 9,
                                .length = variety,
                                .checkpoint = "layers.*",
                                .has_no_grad = variety % 3 == 0,
                                .n_shards = variety % 5};
  g_auto(WoWhatIfReport) report = {wo_scene_get_snapshot(scene), variety % 8 < 4 ? NULL : &changes};
  wo_whatif_report_add(&report, wo_scene_get_device(scene), variety % 4 * 16 * WO_MIB);
  wo_whatif_report_run(&report);
  wo_exercise_take_text(wo_whatif_report_to_text(&report));
}

static WoImage make_figure(WoScene *scene, WoView view, guint variety)
{
  WoImage image = wo_image_default(scene, "input");
  image.view = view;
  image.width = 2 * WO_IMAGE_MIN_WIDTH;
  image.height = 2 * WO_IMAGE_MIN_HEIGHT;
  image.style.color_by = variety % WO_N_ATTRIBUTES;
  image.style.stack = variety % (WO_STACK_AUTO + 1);
  image.style.folds_slab = variety % 5 == 0;
  image.style.hidden = variety % 7 == 0 ? variety & WO_ALL_SLOTS : 0;
  image.moment = pick_moment(scene, variety / WO_N_ATTRIBUTES);
  return image;
}

static void paint(WoScene *scene, guint variety)
{
  WoImage image = make_figure(scene, variety % WO_N_VIEWS, variety / WO_N_VIEWS);
  g_autoptr(GError) error = NULL;
  cairo_surface_destroy(wo_image_render(&image, &error));
  g_assert_no_error(error);
}

static void write_out(WoScene *scene, guint variety)
{
  static const WoFormat formats[] = {WO_FORMAT_SVG, WO_FORMAT_PICKLE, WO_FORMAT_HTML,
                                     WO_FORMAT_PICKLE};
  WoExportOptions options = {.format = formats[variety % G_N_ELEMENTS(formats)]};
  variety /= G_N_ELEMENTS(formats);
  options.redact = variety % 2 == 0;
  if (options.format == WO_FORMAT_PICKLE && variety % 3 == 0)
    options.cut = (WoCut){wo_scene_get_device(scene), TRUE, 0, pick_moment(scene, variety)};

  WoImage image = make_figure(scene, variety % WO_N_VIEWS, variety / WO_N_VIEWS);
  g_autoptr(GError) error = NULL;
  wo_export(&image, "/dev/null", &options, &error);
  g_assert_no_error(error);
}

static void use_scene(WoScene *scene, guint choice)
{
  static const Output outputs[] = {
      explain, blame_and_compare, inspect, stand_in_for_memory_viz, replay, paint, write_out,
  };
  const guint n_outputs = G_N_ELEMENTS(outputs);
  /* Every view in every format. */
  const guint n_varieties = 16;
  if (choice != WO_EXERCISE_EVERYTHING) {
    outputs[choice % n_outputs](scene, choice / n_outputs);
    return;
  }
  for (guint i = 0; i < n_outputs * n_varieties; i++)
    outputs[i % n_outputs](scene, i / n_outputs);
}

gboolean wo_exercise(const guint8 *data, gsize size, guint choice)
{
  if (wo_exercise_is_remote(data, size))
    return wo_exercise_remote(data, size, choice);
  gboolean is_recording = wo_form_detect(data, size) == WO_FORM_RECORDING;
  g_autoptr(GBytes) bytes =
      is_recording ? wo_exercise_pad_chunks(data, size) : g_bytes_new_static(data, size);
  for (guint i = 0; is_recording && i < (choice == WO_EXERCISE_EVERYTHING ? N_THINNINGS : 1); i++)
    wo_exercise_thinning(bytes, choice + i);

  g_autoptr(GInputStream) stream = g_memory_input_stream_new_from_bytes(bytes);
  g_autoptr(GError) error = NULL;
  g_autoptr(WoSnapshot) snapshot = wo_load_stream(stream, 0, NULL, &error);
  g_assert_true((snapshot == NULL) != (error == NULL));
  if (snapshot == NULL)
    return FALSE;

  wo_test_check_invariants(snapshot);
  wo_exercise_take_text(wo_summary_to_text(snapshot));
  for (gsize i = 0; i < MIN(snapshot->devices.len, MAX_DEVICES); i++) {
    g_autoptr(WoScene) scene = wo_scene_new(snapshot, snapshot->devices.data[i], NULL);
    use_scene(scene, choice);
  }
  return TRUE;
}
