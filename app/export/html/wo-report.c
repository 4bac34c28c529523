#include "export/html/wo-report.h"

#include "base/wo-memory.h"
#include "explain/wo-sentences.h"
#include "explain/wo-warnings.h"
#include "export/html/wo-packed-table.h"
#include "export/html/wo-report-bundles.h"
#include "export/html/wo-report-extents.h"
#include "export/html/wo-report-leaves.h"
#include "export/html/wo-report-moments.h"
#include "export/html/wo-report-overview.h"
#include "export/html/wo-report-page.h"
#include "export/html/wo-report-ranks.h"
#include "export/html/wo-report-remedies.h"
#include "export/html/wo-report-series.h"
#include "export/html/wo-report-theme.h"
#include "export/html/wo-report-words.h"
#include "export/print/wo-explain.h"
#include "export/print/wo-summary.h"

#include <glib/gi18n.h>

/* Allocations listed over all devices. With ordinary stacks this makes 3 to 6 MB. */
#define FULL_BUDGET 150000
#define LEAST_BUDGET 16
/* Part of a page does not shrink with the budget, so a second try aims lower. */
#define SHRINK_MARGIN 0.7
/* How far along the work is once every device has been analysed. */
#define ANALYSED 0.4
/* The page is held as tables, as JSON's tree and text, and assembled. */
#define BYTES_PER_LISTED 512
/* Its row, its leaf and its marks. */
#define BYTES_PER_ALLOCATION 12
#define COPIES_OF_SYMBOLS 4
/* Mostly a hash table, at the moment when it doubles. */
#define BYTES_PER_CALL 104

typedef struct {
  const WoImage *image;
  const WoSnapshot *snapshot;
  GPtrArray *scenes; /* one for each device */
  WoOutput *output;
  GError **error;
} Report;

static gboolean analyse_devices(Report *self)
{
  WoScene *given = self->image->scene;
  gsize count = self->snapshot->devices.len;
  for (gsize i = 0; i < count; i++) {
    const WoDevice *device = self->snapshot->devices.data[i];
    if (!wo_memory_require(wo_image_estimate_scene(device), self->error))
      return FALSE;
    WoScene *scene =
        device == wo_scene_get_device(given)
            ? wo_scene_ref(given)
            : wo_scene_new(wo_scene_get_snapshot(given), device, wo_scene_get_rules(given));
    g_ptr_array_add(self->scenes, scene);
    wo_scene_get_analysis(scene);
    if (!wo_output_advance(self->output, ANALYSED * (double)(i + 1) / (double)count, self->error))
      return FALSE;
  }
  return TRUE;
}

static double count_allocations(const WoSnapshot *snapshot)
{
  gsize count = 0;
  for (gsize i = 0; i < snapshot->devices.len; i++)
    count += snapshot->devices.data[i]->allocations.extents.len;
  return (double)count;
}

/* A quarter is shared equally, so that a quiet device is not crowded out by a busy one. */
static guint32 share_budget(const WoSnapshot *snapshot, const WoDevice *device, guint32 budget)
{
  double all = count_allocations(snapshot) + 1;
  double share =
      0.25 / (double)snapshot->devices.len + 0.75 * (double)device->allocations.extents.len / all;
  return (guint32)(share * budget) + 1;
}

static gboolean add_device(Report *self, JsonBuilder *builder, WoReportSymbols *symbols,
                           guint index, guint32 budget)
{
  static void (*const parts[])(WoReportDevice *) = {
      wo_report_choose_moments, wo_report_add_overview, wo_report_add_leaves,
      wo_report_add_bundles,    wo_report_add_extents,  wo_report_add_series,
      wo_report_add_moments,    wo_report_add_remedies,
  };
  const WoDevice *device = self->snapshot->devices.data[index];
  g_auto(WoReportDevice) part = {
      .builder = builder,
      .symbols = symbols,
      .image = self->image,
      .scene = self->scenes->pdata[index],
      .device = device,
      .budget = share_budget(self->snapshot, device, budget),
      .omissions = wo_sentences_new(),
  };
  json_builder_begin_object(builder);
  const gsize n_parts = G_N_ELEMENTS(parts);
  for (gsize i = 0; i < n_parts; i++) {
    double done = (index + (double)i / (double)n_parts) / self->scenes->len;
    if (!wo_output_advance(self->output, ANALYSED + (1 - ANALYSED) * done, self->error))
      return FALSE;
    parts[i](&part);
  }
  if (part.omissions->len == 0)
    wo_sentences_add(part.omissions, "%s",
                     _("Nothing was left out: this report lists every allocation."));
  wo_report_add_sentences(builder, "omissions", part.omissions);
  json_builder_end_object(builder);
  return TRUE;
}

static void add_highlight(const WoImage *image, JsonBuilder *builder)
{
  if (image->style.highlight == NULL)
    return;
  g_autofree char *name =
      image->highlight_name != NULL ? wo_text_printable(image->highlight_name) : NULL;
  wo_json_begin_object(builder, "highlight");
  wo_json_add_int(builder, "bit", WO_REPORT_HIGHLIGHT_BIT);
  wo_json_add_string(builder, "name", name);
  wo_json_add_bool(builder, "isFilter", image->highlight_is_filter);
  json_builder_end_object(builder);
}

static void add_opening(const Report *self, JsonBuilder *builder)
{
  static const char *const stacks[] = {
      [WO_STACK_SINGLE] = "single",
      [WO_STACK_GROUPS] = "groups",
      [WO_STACK_AUTO] = "auto",
  };
  const WoImage *image = self->image;
  const WoDevice *device = wo_scene_get_device(image->scene);
  const WoViewport *viewport = &image->viewport;
  guint index = 0;
  g_ptr_array_find(self->scenes, image->scene, &index);

  wo_json_begin_object(builder, "opening");
  wo_json_add_int(builder, "device", index);
  wo_json_add_string(builder, "view",
                     wo_view_name(image->view == WO_VIEW_FLAME ? WO_VIEW_TRACE : image->view));
  wo_json_add_int(builder, "start", wo_viewport_moment_at(viewport, device, viewport->x.start));
  wo_json_add_int(builder, "end", wo_viewport_moment_before(viewport, device, viewport->x.end) + 1);
  wo_json_add_int(builder, "periodFirst", image->period.first);
  wo_json_add_int(builder, "periodLast", image->period.last);
  add_highlight(image, builder);
  wo_json_add_string(builder, "stack", stacks[image->style.stack]);
  wo_json_add_int(builder, "hidden", image->style.hidden);
  wo_json_add_int(builder, "detail", image->style.detail);
  wo_json_add_string(builder, "coloring", wo_attributes[image->style.color_by].name);
  wo_json_add_bool(builder, "hideFreed", image->style.hide_freed);
  wo_json_add_bool(builder, "isDark", image->style.theme->is_dark);
  json_builder_end_object(builder);
}

static void add_file_facts(const Report *self, JsonBuilder *builder, WoReportSymbols *symbols)
{
  g_autofree char *title = wo_text_printable(self->image->source_name);
  wo_json_add_string(builder, "title", title);
  wo_json_add_string(builder, "version", WO_VERSION);
  /* For programs. The page has them in each device's explanation. */
  g_autoptr(GPtrArray) warnings = wo_warnings_collect(self->snapshot);
  wo_warnings_add_json(builder, warnings);

  const WoSettings *settings = &self->snapshot->settings;
  g_autoptr(WoPackedTable) table = wo_packed_table_new("key value");
  for (gsize i = 0; i < settings->stated.len; i++) {
    guint32 key = wo_report_symbols_text(symbols, settings->stated.data[i].key);
    guint32 value = wo_report_symbols_text(symbols, settings->stated.data[i].value);
    wo_packed_table_add_row(table, (gint64[]){key, value});
  }
  wo_packed_table_finish(table, builder, "settings");
}

static char *make_json(Report *self, guint32 budget)
{
  g_autoptr(JsonBuilder) builder = wo_json_begin();
  g_autoptr(WoReportSymbols) symbols =
      wo_report_symbols_new(wo_scene_get_sites(self->image->scene));
  add_file_facts(self, builder, symbols);
  add_opening(self, builder);
  wo_report_add_ranks(builder, self->image);
  wo_report_add_words(builder);
  wo_report_add_themes(builder);

  wo_json_begin_array(builder, "devices");
  for (guint i = 0; i < self->scenes->len; i++) {
    if (!add_device(self, builder, symbols, i, budget))
      return NULL;
  }
  json_builder_end_array(builder);
  wo_report_symbols_finish(symbols, builder);

  json_builder_end_object(builder);
  g_autoptr(JsonNode) root = json_builder_get_root(builder);
  return json_to_string(root, FALSE);
}

static char *make_plain_text(const Report *self)
{
  g_autoptr(GPtrArray) analyses = g_ptr_array_new();
  for (guint i = 0; i < self->scenes->len; i++)
    g_ptr_array_add(analyses, (gpointer)wo_scene_get_analysis(self->scenes->pdata[i]));
  g_autofree char *explanation = wo_explanation_to_text(
      &(WoExplanation){self->snapshot, analyses, self->image->ranks, .is_verbose = TRUE});
  g_autofree char *summary = wo_summary_to_text(self->snapshot);
  return g_strconcat(explanation, "\n", summary, NULL);
}

/* What the listed allocations bring with them, such as stacks, is known only afterwards. So a page
 * that comes out too large is made again with fewer. */
static GString *make_page(Report *self)
{
  g_autofree char *plain_text = make_plain_text(self);
  for (guint32 budget = FULL_BUDGET;;) {
    g_autofree char *json = make_json(self, budget);
    if (json == NULL)
      return NULL;
    g_autoptr(GString) page = wo_report_assemble(json, plain_text);
    if (page->len <= WO_REPORT_MAX_SIZE || budget <= LEAST_BUDGET)
      return g_steal_pointer(&page);
    double listed = MIN(budget, count_allocations(self->snapshot));
    budget =
        (guint32)MAX(SHRINK_MARGIN * listed * WO_REPORT_MAX_SIZE / (double)page->len, LEAST_BUDGET);
  }
}

/* The page holds stacks as a tree. Each adds at most the frames that the one before it lacks. */
static guint64 estimate_calls(const WoSymbols *symbols)
{
  guint64 n_calls = 0;
  WoStack last = {0};
  for (WoStackId id = WO_STACK_EMPTY + 1; id < wo_interner_count(&symbols->stacks); id++) {
    WoStack stack = wo_symbols_stack(symbols, id);
    guint32 n_shared = 0;
    while (n_shared < MIN(stack.depth, last.depth) &&
           stack.frames[stack.depth - 1 - n_shared] == last.frames[last.depth - 1 - n_shared])
      n_shared++;
    n_calls += stack.depth - n_shared;
    last = stack;
  }
  return n_calls;
}

/* The explanation replays one device at a time. */
static gboolean require_memory_for_page(const Report *self)
{
  guint64 for_replay = 0;
  for (gsize i = 0; i < self->snapshot->devices.len; i++)
    for_replay = MAX(for_replay, wo_image_estimate_scene(self->snapshot->devices.data[i]));
  guint64 n_allocations = (guint64)count_allocations(self->snapshot);
  guint64 n_listed = MIN(n_allocations, FULL_BUDGET);
  const WoSymbols *symbols = &self->snapshot->symbols;
  guint64 for_page = n_allocations * BYTES_PER_ALLOCATION + n_listed * BYTES_PER_LISTED +
                     estimate_calls(symbols) * BYTES_PER_CALL +
                     COPIES_OF_SYMBOLS * wo_symbols_footprint(symbols);
  return wo_memory_require(MAX(for_replay, for_page), self->error);
}

gboolean wo_report_write(const WoImage *image, WoOutput *output, GError **error)
{
  g_autoptr(GPtrArray) scenes = g_ptr_array_new_with_free_func((GDestroyNotify)wo_scene_unref);
  Report report = {image, wo_scene_get_snapshot(image->scene), scenes, output, error};
  if (!analyse_devices(&report) || !require_memory_for_page(&report))
    return FALSE;
  g_autoptr(GString) page = make_page(&report);
  return page != NULL && wo_output_write(output, page->str, page->len, error);
}
