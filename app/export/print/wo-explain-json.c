/* Renders each device's document, with its exact figures, as JSON. */
#include "export/print/wo-explain.h"

#include "base/wo-sort.h"
#include "diagnose/wo-findings.h"
#include "explain/wo-advice.h"
#include "explain/wo-document.h"
#include "explain/wo-fix-account.h"
#include "explain/wo-forecast-account.h"
#include "explain/wo-leak-account.h"
#include "export/print/wo-fact-json.h"
#include "export/print/wo-holder-list.h"
#include "export/print/wo-rank-list.h"
#include "export/print/wo-summary.h"
#include "export/print/wo-top.h"
#include "infer/wo-loop-rejections.h"

/* A diagnosis costs a pass over the live allocations, and a job can catch thousands of OOMs. */
#define MAX_DIAGNOSES 4
#define MAX_SITES 10
#define MAX_PINS 32

typedef struct {
  const WoAnalysis *analysis;
  const WoLeak *leak;
} DeviceLeak;

static void add_pins(JsonBuilder *builder, const WoAnalysis *analysis, const WoDiagnosis *diagnosis)
{
  wo_json_begin_array(builder, "pinning_blocks");
  for (gsize i = 0; i < MIN(diagnosis->pins.len, MAX_PINS); i++) {
    guint32 index = diagnosis->pins.data[i];
    WoExtent block = wo_device_get_allocation(analysis->device, index);
    json_builder_begin_object(builder);
    wo_json_add_string(builder, "address", wo_format_address(block.address).text);
    wo_json_add_int(builder, "bytes", block.size);
    wo_top_add_site(
        builder, wo_sites_get(analysis->facts.sites, analysis->facts.sites->of_allocation[index]));
    json_builder_end_object(builder);
  }
  json_builder_end_array(builder);
  wo_top_add_groups(builder, "pinning_sites", &analysis->facts, diagnosis->pin_blame, MAX_SITES);
}

static void add_stranded(JsonBuilder *builder, const WoDiagnosis *diagnosis)
{
  wo_json_begin_array(builder, "stranded_streams");
  for (gsize i = 0; i < diagnosis->stranded.len; i++) {
    json_builder_begin_object(builder);
    wo_json_add_string(builder, "stream",
                       wo_format_address(diagnosis->stranded.data[i].stream).text);
    wo_json_add_int(builder, "bytes", diagnosis->stranded.data[i].bytes);
    json_builder_end_object(builder);
  }
  json_builder_end_array(builder);
}

static void add_account(JsonBuilder *builder, const WoAnalysis *analysis,
                        const WoOomAccount *account)
{
  const WoDiagnosis *diagnosis = account->diagnosis;
  const WoSite *asker = diagnosis->asker != NULL ? diagnosis->asker : &(WoSite){0};
  wo_json_add_string(builder, "file", asker->file);
  wo_json_add_int_or_null(builder, "line", asker->file != NULL ? asker->line : -1);
  wo_fact_json_add_library_line(builder, asker);
  wo_fact_json_add_source(builder, analysis->device->symbols, asker);
  wo_json_add_int(builder, "largest_free_bytes", diagnosis->largest_free);
  wo_json_add_string(builder, "headline", account->headline);
  wo_json_add_string(builder, "account", account->paragraph);
  wo_json_add_strings(builder, "advice", account->advice);
  wo_json_add_strings(builder, "caveats", account->caveats);
  wo_top_add_groups(builder, "top", &analysis->facts, diagnosis->blame, MAX_SITES);
  wo_top_add_groups(builder, "top_modules", &analysis->facts, diagnosis->modules, MAX_SITES);
  wo_top_add_roles(builder, analysis, &diagnosis->roles);
  add_pins(builder, analysis, diagnosis);
  add_stranded(builder, diagnosis);
}

static void add_oom(JsonBuilder *builder, const WoDocument *document, guint32 index)
{
  const WoAnalysis *analysis = document->analysis;
  const WoOom *oom = &analysis->ooms.data[index];
  json_builder_begin_object(builder);
  wo_top_add_device(builder, analysis->device);
  wo_json_add_int(builder, "event", oom->event);
  wo_json_add_string(builder, "cause", wo_cause_name(analysis->causes[index].kind));
  wo_json_add_string(builder, "rule", analysis->causes[index].rule);
  wo_json_add_int(builder, "request_bytes", oom->request);
  wo_json_add_int(builder, "device_free_bytes", oom->device_free);
  wo_json_add_int(builder, "reserved_bytes", oom->reserved);
  wo_json_add_int(builder, "allocated_bytes", oom->allocated);
  wo_json_add_int(builder, "pending_bytes", oom->pending);
  wo_json_add_int(builder, "cached_free_bytes", oom->cached);
  wo_json_add_int(builder, "private_pool_free_bytes", oom->pool_free);
  wo_json_add_int(builder, "leaked_bytes", analysis->causes[index].leaked);
  wo_json_add_bool(builder, "survived", oom->was_survived);
  WoSubject request = wo_facts_of_event(&analysis->facts, oom->event);
  wo_fact_json_add_subject(builder, &request);
  if (index == analysis->main_oom) {
    add_account(builder, analysis, document->main_oom);
  } else if (index < MAX_DIAGNOSES) {
    g_autoptr(WoOomAccount) account = wo_oom_account_new(analysis, index);
    add_account(builder, analysis, account);
  }
  json_builder_end_object(builder);
}

static void add_ooms(JsonBuilder *builder, const GPtrArray *documents)
{
  wo_json_begin_array(builder, "ooms");
  for (guint i = 0; i < documents->len; i++) {
    const WoDocument *document = documents->pdata[i];
    for (guint32 index = 0; index < document->analysis->ooms.len; index++)
      add_oom(builder, document, index);
  }
  json_builder_end_array(builder);
}

static void add_leak(JsonBuilder *builder, const WoAnalysis *analysis, const WoLeak *leak)
{
  g_autofree char *headline = wo_leak_headline(analysis, leak);
  g_autoptr(GPtrArray) details = wo_leak_details(analysis, leak, TRUE);
  json_builder_begin_object(builder);
  wo_top_add_device(builder, analysis->device);
  wo_top_add_site(builder, wo_sites_get(analysis->facts.sites, leak->site));
  wo_json_add_string(builder, "rule", leak->rule);
  wo_json_add_string(builder, "holder",
                     leak->holder != NULL && leak->holder->path != 0
                         ? wo_symbols_text(analysis->device->symbols, leak->holder->path)
                         : NULL);
  wo_json_add_int(builder, "bytes_per_step", leak->bytes_per_step);
  wo_json_add_int(builder, "allocated_bytes_per_step", leak->footprint_per_step);
  wo_json_add_int(builder, "leaked_bytes", leak->bytes);
  wo_json_add_int(builder, "steps_observed", leak->n_steps);
  wo_json_add_int_or_null(builder, "steps_until_oom", leak->steps_until_oom);
  wo_json_add_string(builder, "headline", headline);
  wo_json_add_strings(builder, "details", details);
  json_builder_end_object(builder);
}

static int compare_largest_first(gconstpointer a, gconstpointer b)
{
  const DeviceLeak *one = a;
  const DeviceLeak *other = b;
  return WO_COMPARE(other->leak->bytes_per_step, one->leak->bytes_per_step);
}

static void add_leaks(JsonBuilder *builder, const GPtrArray *analyses)
{
  g_autoptr(GArray) leaks = g_array_new(FALSE, FALSE, sizeof(DeviceLeak));
  for (guint i = 0; i < analyses->len; i++) {
    const WoAnalysis *analysis = analyses->pdata[i];
    for (gsize index = 0; index < analysis->leaks.len; index++)
      g_array_append_vals(leaks, &(DeviceLeak){analysis, &analysis->leaks.data[index]}, 1);
  }
  g_array_sort(leaks, compare_largest_first);

  wo_json_begin_array(builder, "leaks");
  for (guint i = 0; i < leaks->len; i++) {
    const DeviceLeak *entry = &g_array_index(leaks, DeviceLeak, i);
    add_leak(builder, entry->analysis, entry->leak);
  }
  json_builder_end_array(builder);
}

static void add_finding(JsonBuilder *builder, const WoFindings *findings, const WoFinding *finding)
{
  const WoDevice *device = findings->analysis->device;
  const WoSite *site = finding->site != NULL ? finding->site : &(WoSite){0};
  gboolean has_path = finding->holder != NULL && finding->holder->path != 0;
  g_autofree char *text = wo_finding_describe(findings, finding);
  json_builder_begin_object(builder);
  wo_json_add_string(builder, "id", wo_finding_name(finding->kind));
  wo_top_add_device(builder, device);
  wo_json_add_int(builder, "bytes", finding->bytes);
  wo_json_add_int(builder, "bytes_per_step", finding->bytes_per_step);
  wo_json_add_string(builder, "holder",
                     has_path ? wo_symbols_text(device->symbols, finding->holder->path) : NULL);
  wo_json_add_string(builder, "file", site->file);
  wo_json_add_int_or_null(builder, "line", site->file != NULL ? site->line : -1);
  wo_json_add_string(builder, "text", text);
  json_builder_end_object(builder);
}

static void add_fix(JsonBuilder *builder, const WoFixes *fixes, const WoFix *fix)
{
  g_autofree char *change = wo_fix_describe_change(fixes, fix);
  g_autofree char *options = wo_job_changes_to_options(&fix->changes);
  json_builder_begin_object(builder);
  wo_json_add_string(builder, "id", wo_fix_name(fix->id));
  wo_top_add_device(builder, fixes->findings->analysis->device);
  wo_json_add_string(builder, "change", change);
  wo_json_add_int_or_null(builder, "saving_bytes", fix->saving);
  if (fix->fit == WO_FIT_YES || fix->fit == WO_FIT_NO)
    wo_json_add_bool(builder, "fits", fix->fit == WO_FIT_YES);
  else
    wo_json_add_string(builder, "fits", NULL);
  wo_json_add_int_or_null(builder, "peak_allocated_bytes", fix->peak);
  wo_json_add_bool(builder, "estimate", fix->is_estimate);
  wo_json_add_string(builder, "finding",
                     fix->finding != NULL ? wo_finding_name(fix->finding->kind) : NULL);
  wo_json_add_string(builder, "whatif_options", *options != '\0' ? options : NULL);
  wo_json_begin_array(builder, "together_with");
  for (WoFixId id = 0; id < WO_N_FIXES; id++) {
    if (fix->together_with & (1U << id))
      json_builder_add_string_value(builder, wo_fix_name(id));
  }
  json_builder_end_array(builder);
  json_builder_end_object(builder);
}

/* Returns the fixes that it has merged with the folder's, or NULL. */
static const WoFixes *add_rank_fixes(JsonBuilder *builder, const WoRanks *ranks,
                                     const GPtrArray *sorted)
{
  const WoDocument *document = wo_rank_list_find_document(ranks, sorted);
  const WoFixes *own = document != NULL ? document->fixes : NULL;
  g_autoptr(GArray) fixes = wo_rank_fixes_merge(&ranks->findings, own);
  for (guint i = 0; i < fixes->len; i++) {
    const WoRankFix *fix = &g_array_index(fixes, WoRankFix, i);
    if (fix->finding != NULL)
      wo_rank_list_add_fix(builder, ranks, fix->finding);
    else if (own != NULL)
      add_fix(builder, own, fix->own);
  }
  return own;
}

static void add_findings_and_fixes(JsonBuilder *builder, const WoRanks *ranks,
                                   const GPtrArray *sorted)
{
  wo_json_begin_array(builder, "findings");
  if (ranks != NULL)
    wo_rank_list_add_findings(builder, ranks);
  for (guint i = 0; i < sorted->len; i++) {
    const WoFindings *findings = ((const WoDocument *)sorted->pdata[i])->findings;
    for (gsize j = 0; j < findings->all.len; j++)
      add_finding(builder, findings, &findings->all.data[j]);
  }
  json_builder_end_array(builder);
  wo_json_begin_array(builder, "fixes");
  const WoFixes *merged = ranks != NULL ? add_rank_fixes(builder, ranks, sorted) : NULL;
  for (guint i = 0; i < sorted->len; i++) {
    const WoFixes *fixes = ((const WoDocument *)sorted->pdata[i])->fixes;
    for (gsize j = 0; fixes != merged && j < fixes->all.len; j++)
      add_fix(builder, fixes, &fixes->all.data[j]);
  }
  json_builder_end_array(builder);
}

static void add_holders(JsonBuilder *builder, const GPtrArray *sorted)
{
  wo_json_begin_array(builder, "holders");
  for (guint i = 0; i < sorted->len; i++) {
    const WoAnalysis *analysis = ((const WoDocument *)sorted->pdata[i])->analysis;
    wo_holder_list_add(builder, analysis->device, &analysis->holders);
  }
  json_builder_end_array(builder);
}

static void add_peak(JsonBuilder *builder, const WoDocument *document)
{
  wo_json_begin_object(builder, "peak");
  wo_top_add_event(builder, document->peak->moment);
  wo_json_add_int(builder, "total_bytes", document->peak->total);
  wo_top_add_groups(builder, "top", &document->analysis->facts, document->peak, MAX_SITES);
  wo_top_add_groups(builder, "top_modules", &document->analysis->facts, document->peak_modules,
                    MAX_SITES);
  wo_top_add_roles(builder, document->analysis, &document->peak_roles);
  json_builder_end_object(builder);
}

static void add_recommendation(JsonBuilder *builder, const WoRecommendation *recommendation)
{
  if (recommendation == NULL) {
    wo_json_add_string(builder, "recommendation", NULL);
    return;
  }
  g_autofree char *conf = wo_alloc_conf_to_text(&recommendation->conf);
  g_autofree char *advice = wo_recommendation_to_advice(recommendation);
  wo_json_begin_object(builder, "recommendation");
  wo_json_add_string(builder, "conf", conf);
  wo_json_add_int(builder, "saving_bytes", recommendation->saving);
  wo_json_add_bool(builder, "avoids_oom", recommendation->avoids_oom);
  wo_json_add_bool(builder, "estimate", recommendation->is_estimate);
  wo_json_add_string(builder, "advice", advice);
  json_builder_end_object(builder);
}

/* Why the steps are these, and why a site that grows is not among the leaks. */
static void add_rules(JsonBuilder *builder, const WoAnalysis *analysis)
{
  const WoSteps *steps = &analysis->facts.steps;
  wo_json_add_string(builder, "steps_rule", wo_step_rule_name(steps->rule));
  wo_json_begin_array(builder, "loop_rejection_rules");
  for (WoLoopRejection rejection = 0; rejection < WO_N_REJECTIONS; rejection++) {
    if (steps->rejections & (1U << rejection))
      json_builder_add_string_value(builder, wo_loop_rejection_name(rejection));
  }
  json_builder_end_array(builder);

  wo_json_begin_array(builder, "leak_exemption_rules");
  for (gsize i = 0; i < analysis->leak_exemptions.len; i++) {
    const WoLeakExemption *exemption = &analysis->leak_exemptions.data[i];
    json_builder_begin_object(builder);
    wo_top_add_site(builder, wo_sites_get(analysis->facts.sites, exemption->site));
    wo_json_add_string(builder, "rule", exemption->rule);
    json_builder_end_object(builder);
  }
  json_builder_end_array(builder);
}

static void add_device(JsonBuilder *builder, const WoDocument *document)
{
  const WoAnalysis *analysis = document->analysis;
  json_builder_begin_object(builder);
  wo_top_add_device(builder, analysis->device);
  wo_json_add_string(builder, "verdict", document->headline);
  wo_json_add_int(builder, "ooms", (gint64)wo_device_count_ooms(analysis->device));
  wo_json_add_int(builder, "steps", (gint64)analysis->facts.steps.starts.len);
  wo_json_add_string(builder, "steps_from", wo_step_source_name(analysis->facts.steps.source));
  add_rules(builder, analysis);
  wo_json_add_int(builder, "peak_allocated_bytes", analysis->device->figures.peak_allocated);
  wo_json_add_int_or_null(builder, "capacity_bytes",
                          analysis->capacity > 0 ? analysis->capacity : -1);
  add_peak(builder, document);
  wo_fact_json_add_peaks(builder, "peaks_by_phase", &analysis->facts, WO_BY_PHASE,
                         &document->phase_peaks);
  wo_fact_json_add_peaks(builder, "peaks_by_stream", &analysis->facts, WO_BY_STREAM,
                         &document->stream_peaks);
  wo_fact_json_add_inputs(builder, &analysis->facts);
  add_recommendation(builder, document->recommendation);
  wo_json_add_strings(builder, "caveats", document->caveats);
  json_builder_end_object(builder);
}

char *wo_explanation_to_json(const WoExplanation *self)
{
  g_autoptr(JsonBuilder) builder = wo_json_begin();
  g_autoptr(GPtrArray) documents = g_ptr_array_new_with_free_func((GDestroyNotify)wo_document_free);
  for (guint i = 0; i < self->analyses->len; i++)
    g_ptr_array_add(documents, wo_document_new(self->analyses->pdata[i],
                                               WO_DOCUMENT_REPLAYS | WO_DOCUMENT_DETAILS));

  g_autoptr(GPtrArray) most_urgent_first = g_ptr_array_new();
  g_ptr_array_extend(most_urgent_first, documents, NULL, NULL);
  wo_documents_sort(most_urgent_first);

  add_findings_and_fixes(builder, self->ranks, most_urgent_first);
  add_ooms(builder, documents);
  add_leaks(builder, self->analyses);
  add_holders(builder, most_urgent_first);
  wo_json_begin_array(builder, "devices");
  for (guint i = 0; i < documents->len; i++)
    add_device(builder, documents->pdata[i]);
  json_builder_end_array(builder);
  if (self->ranks != NULL)
    wo_rank_list_add(builder, self->ranks);
  wo_summary_add_ending(builder, self->snapshot);
  wo_summary_add_warnings(builder, self->snapshot);
  return wo_json_end(builder);
}
