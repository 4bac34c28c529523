/* A device's headline figures and its explanation, as the report words them. */
#include "export/html/wo-report-private.h"

#include "explain/wo-advice.h"
#include "explain/wo-sentences.h"
#include "explain/wo-labels.h"

#include <glib/gi18n.h>

#define MAX_LISTED 5

void wo_report_add_sentences(JsonBuilder *builder, const char *key, const GPtrArray *sentences)
{
  wo_json_begin_array(builder, key);
  for (guint i = 0; i < sentences->len; i++) {
    g_autofree char *printable = wo_text_printable(sentences->pdata[i]);
    json_builder_add_string_value(builder, printable);
  }
  json_builder_end_array(builder);
}

static void add_figures(JsonBuilder *builder, const WoDevice *device)
{
  wo_json_begin_object(builder, "figures");
  wo_json_add_int(builder, "peakRequested", device->figures.peak_requested);
  wo_json_add_int(builder, "peakAllocated", device->figures.peak_allocated);
  wo_json_add_int(builder, "peakReserved", device->figures.peak_reserved);
  wo_json_add_int(builder, "finalRequested", device->figures.final_requested);
  wo_json_add_bool(builder, "isAllocatedEstimated", wo_device_allocated_is_estimate(device));
  wo_json_add_int(builder, "duration",
                  wo_device_time_at(device, WO_NEVER) - wo_device_time_at(device, 0));
  json_builder_end_object(builder);
}

static void add_list(JsonBuilder *builder, const char *heading, const GPtrArray *sentences)
{
  if (sentences->len == 0)
    return;
  json_builder_begin_object(builder);
  wo_json_add_string(builder, "heading", heading);
  wo_report_add_sentences(builder, "items", sentences);
  json_builder_end_object(builder);
}

static void add_arithmetic(JsonBuilder *builder, const WoDiagnosis *diagnosis)
{
  wo_json_begin_array(builder, "arithmetic");
  for (gsize i = 0; diagnosis != NULL && i < diagnosis->rows.len; i++) {
    const WoFigureRow *row = &diagnosis->rows.data[i];
    json_builder_begin_object(builder);
    wo_json_add_string(builder, "label", row->label);
    wo_json_add_int(builder, "bytes", row->bytes);
    wo_json_add_bool(builder, "isPart", row->depth > 0);
    json_builder_end_object(builder);
  }
  json_builder_end_array(builder);
}

static void add_pins(JsonBuilder *builder, const WoSites *sites, const WoDiagnosis *diagnosis)
{
  g_autoptr(GPtrArray) items = wo_sentences_new();
  for (gsize i = 0; diagnosis->pins.len > 0 && i < diagnosis->pin_blame->groups.len; i++) {
    const WoGroup *group = &diagnosis->pin_blame->groups.data[i];
    if (i == MAX_LISTED)
      break;
    wo_sentences_add(items, ngettext("%s: %s in %s block", "%s: %s in %s blocks", group->count),
                     wo_site_label(wo_sites_get(sites, group->key)), wo_format_bytes(group->bytes).text,
                     wo_format_count(group->count).text);
  }
  add_list(builder, _("Live blocks that pin the free memory"), items);
}

static void add_stranded(JsonBuilder *builder, const WoDiagnosis *diagnosis)
{
  g_autoptr(GPtrArray) items = wo_sentences_new();
  for (gsize i = 0; i < MIN(diagnosis->stranded.len, MAX_LISTED); i++) {
    const WoStranded *stranded = &diagnosis->stranded.data[i];
    wo_sentences_add(items, _("%s on stream %s"), wo_format_bytes(stranded->bytes).text,
                     wo_format_address(stranded->stream).text);
  }
  add_list(builder, _("Free, but on other streams"), items);
}

/* The largest leak is described in the paragraphs. */
static void add_other_leaks(JsonBuilder *builder, const WoLeakVector *leaks)
{
  g_autoptr(GPtrArray) items = wo_leaks_list_others(leaks, MAX_LISTED);
  add_list(builder, _("Other leaks"), items);
}

static void add_oom_tally(JsonBuilder *builder, const WoAnalysis *analysis)
{
  const WoOomVector *ooms = &analysis->ooms;
  gint64 n_missing = (gint64)analysis->device->n_missing_ooms;
  if (wo_device_count_ooms(analysis->device) < 2)
    return;
  gint64 counts[WO_N_CAUSES] = {0};
  for (gsize i = 0; i < ooms->len; i++)
    counts[ooms->data[i].cause]++;
  g_autoptr(GPtrArray) items = wo_sentences_new();
  for (WoCause cause = 0; cause < WO_N_CAUSES; cause++) {
    if (counts[cause] > 0)
      wo_sentences_add(items, "%s: %s", wo_cause_label(cause), wo_format_count(counts[cause]).text);
  }
  if (n_missing > 0)
    wo_sentences_add(items, "%s: %s", wo_cause_unknown_label(), wo_format_count(n_missing).text);
  add_list(builder, _("All out-of-memory events, by cause"), items);
}

static void add_paragraphs(JsonBuilder *builder, const WoAnalysis *analysis,
                           const WoDiagnosis *diagnosis)
{
  g_autoptr(GPtrArray) paragraphs = wo_sentences_new();
  wo_sentences_extend(paragraphs, analysis->notices);
  if (diagnosis != NULL)
    wo_sentences_add(paragraphs, "%s", diagnosis->account);
  if (analysis->leaks.len > 0) {
    const WoLeak *leak = &analysis->leaks.data[0];
    g_autofree char *details = wo_sentences_join(leak->sentences);
    if (diagnosis != NULL)
      wo_sentences_add(paragraphs, "%s. %s", leak->headline, details);
    else
      wo_sentences_add(paragraphs, "%s", details);
  }
  wo_report_add_sentences(builder, "paragraphs", paragraphs);
}

static void add_advice(JsonBuilder *builder, const WoAnalysis *analysis, WoDiagnosis *diagnosis)
{
  g_autoptr(WoRecommendation) recommendation = wo_recommendation_find(analysis, NULL);
  if (diagnosis != NULL) {
    wo_advise_on_settings(diagnosis, analysis, recommendation);
    add_list(builder, wo_advice_heading(diagnosis->oom), diagnosis->advice);
  } else if (recommendation != NULL) {
    g_autoptr(GPtrArray) items = wo_sentences_new();
    g_ptr_array_add(items, wo_recommendation_to_advice(recommendation));
    add_list(builder, _("To reserve less"), items);
  }
}

static void add_lists(JsonBuilder *builder, const WoAnalysis *analysis, WoDiagnosis *diagnosis)
{
  g_autoptr(GPtrArray) caveats = wo_sentences_new();
  wo_json_begin_array(builder, "lists");
  add_advice(builder, analysis, diagnosis);
  if (diagnosis != NULL) {
    add_pins(builder, analysis->facts.sites, diagnosis);
    if (diagnosis->oom->cause == WO_CAUSE_FRAGMENTATION)
      add_stranded(builder, diagnosis);
    wo_sentences_extend(caveats, diagnosis->caveats);
  }
  add_other_leaks(builder, &analysis->leaks);
  add_oom_tally(builder, analysis);
  wo_sentences_extend(caveats, analysis->caveats);
  add_list(builder, _("Keep in mind"), caveats);
  json_builder_end_array(builder);
}

void wo_report_add_overview(WoReportDevice *self)
{
  JsonBuilder *builder = self->builder;
  const WoAnalysis *analysis = wo_scene_get_analysis(self->scene);
  g_autoptr(WoDiagnosis) diagnosis =
      analysis->main_oom != WO_NONE ? wo_diagnosis_new(analysis, analysis->main_oom) : NULL;
  static const char *const findings[] = {
      [WO_OUTCOME_FINE] = "none", [WO_OUTCOME_RECOVERED] = "none", [WO_OUTCOME_UNKNOWN] = "unknown",
      [WO_OUTCOME_LEAK] = "leak", [WO_OUTCOME_OOM] = "oom",
  };

  wo_json_add_string(builder, "label", wo_device_label(self->device).text);
  wo_json_add_int(builder, "eventCount", (gint64)self->device->events.len);
  wo_json_add_string(builder, "finding", findings[analysis->outcome]);
  wo_json_add_string(builder, "verdict", analysis->verdict);
  wo_json_add_bool(builder, "areRolesInferred", analysis->facts.roles_are_inferred);
  add_figures(builder, self->device);
  add_paragraphs(builder, analysis, diagnosis);
  add_arithmetic(builder, diagnosis);
  add_lists(builder, analysis, diagnosis);
}
