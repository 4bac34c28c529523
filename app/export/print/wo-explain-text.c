#include "export/print/wo-explain.h"

#include "explain/wo-advice.h"
#include "explain/wo-labels.h"
#include "explain/wo-sentences.h"
#include "export/print/wo-columns.h"
#include "export/print/wo-rank-list.h"
#include "export/print/wo-summary.h"
#include "export/print/wo-top.h"

#include <glib/gi18n.h>

#define MAX_SITES 5
#define MAX_PIN_SITES 3
#define MAX_LEAKS 5

static void append_paragraph(GString *text, const char *paragraph)
{
  if (text->len > 0)
    g_string_append_c(text, '\n');
  wo_append_wrapped(text, paragraph, "", "");
}

static void append_list(GString *text, const char *heading, const GPtrArray *sentences)
{
  if (sentences->len == 0)
    return;
  append_paragraph(text, heading);
  for (guint i = 0; i < sentences->len; i++)
    wo_append_wrapped(text, sentences->pdata[i], "  - ", "    ");
}

static void append_rows(GString *text, const WoDiagnosis *diagnosis)
{
  g_autoptr(WoColumns) table = wo_columns_new("lr");
  for (gsize i = 0; i < diagnosis->rows.len; i++) {
    const WoFigureRow *row = &diagnosis->rows.data[i];
    g_autofree char *label = g_strdup_printf("%*s%s", 2 * (int)row->depth, "", row->label);
    wo_columns_add_row(table, label, wo_format_bytes(row->bytes).text, NULL);
  }
  g_string_append_c(text, '\n');
  wo_columns_append(table, text, "  ");
}

static void append_holders(GString *text, const WoAnalysis *analysis, const WoGroups *blame,
                           const char *heading)
{
  if (blame->groups.len == 0)
    return;
  WoRoleTotals roles = wo_query_roles_at(&analysis->facts, blame->moment);
  append_paragraph(text, heading);
  wo_top_append_sites(text, analysis->facts.sites, blame, MAX_SITES);
  wo_top_append_roles(text, analysis, &roles);
}

static void append_stranded(GString *text, const WoDiagnosis *diagnosis)
{
  if (diagnosis->stranded.len == 0)
    return;
  g_autoptr(WoColumns) table = wo_columns_new("rl");
  for (gsize i = 0; i < MIN(diagnosis->stranded.len, MAX_SITES); i++) {
    const WoStranded *stranded = &diagnosis->stranded.data[i];
    g_autofree char *stream =
        g_strdup_printf(_("Stream %s"), wo_format_address(stranded->stream).text);
    wo_columns_add_row(table, wo_format_bytes(stranded->bytes).text, stream, NULL);
  }
  append_paragraph(text, _("Free, but on other streams:"));
  wo_columns_append(table, text, "  ");
}

static void append_evidence(GString *text, const WoAnalysis *analysis, const WoDiagnosis *diagnosis)
{
  if (diagnosis->oom->cause == WO_CAUSE_WORKING_SET)
    append_holders(text, analysis, diagnosis->blame, _("In use at that moment:"));
  if (diagnosis->pins.len > 0) {
    append_paragraph(text, _("Live blocks that pin the free memory:"));
    wo_top_append_sites(text, analysis->facts.sites, diagnosis->pin_blame, MAX_PIN_SITES);
  }
  if (diagnosis->oom->cause == WO_CAUSE_FRAGMENTATION)
    append_stranded(text, diagnosis);
}

static void append_oom_tally(GString *text, const WoAnalysis *analysis)
{
  const WoOomVector *ooms = &analysis->ooms;
  gint64 n_missing = (gint64)analysis->device->n_missing_ooms;
  if (wo_device_count_ooms(analysis->device) < 2)
    return;
  gint64 counts[WO_N_CAUSES] = {0};
  for (gsize i = 0; i < ooms->len; i++)
    counts[ooms->data[i].cause]++;

  g_autoptr(WoColumns) table = wo_columns_new("rl");
  for (WoCause cause = 0; cause < WO_N_CAUSES; cause++) {
    if (counts[cause] > 0)
      wo_columns_add_row(table, wo_format_count(counts[cause]).text, wo_cause_label(cause), NULL);
  }
  if (n_missing > 0)
    wo_columns_add_row(table, wo_format_count(n_missing).text, wo_cause_unknown_label(), NULL);
  append_paragraph(text, _("All out-of-memory events, by cause:"));
  wo_columns_append(table, text, "  ");
}

/* Leaks come in groups when a graph is kept, and the advice for the first serves for them all. */
static void append_leaks(GString *text, const WoAnalysis *analysis)
{
  const WoLeakVector *leaks = &analysis->leaks;
  if (leaks->len == 0)
    return;
  g_autofree char *details = wo_sentences_join(leaks->data[0].sentences);
  g_autofree char *paragraph = g_strdup_printf("%s. %s", leaks->data[0].headline, details);
  append_paragraph(text, analysis->ooms.len > 0 ? paragraph : details);

  g_autoptr(GPtrArray) others = wo_leaks_list_others(leaks, MAX_LEAKS);
  append_list(text, _("Other leaks:"), others);
}

static void append_oom(GString *text, const WoAnalysis *analysis, GPtrArray *caveats)
{
  g_autoptr(WoDiagnosis) diagnosis = wo_diagnosis_new(analysis, analysis->main_oom);
  g_autoptr(WoRecommendation) recommendation = wo_recommendation_find(analysis, NULL);
  wo_advise_on_settings(diagnosis, analysis, recommendation);
  append_paragraph(text, diagnosis->account);
  append_rows(text, diagnosis);
  append_evidence(text, analysis, diagnosis);
  append_leaks(text, analysis);
  g_autofree char *heading = g_strdup_printf(_("%s:"), wo_advice_heading(diagnosis->oom));
  append_list(text, heading, diagnosis->advice);
  wo_sentences_extend(caveats, diagnosis->caveats);
}

static void append_peak(GString *text, const WoAnalysis *analysis)
{
  g_autoptr(WoGroups) blame =
      wo_query_sites_at(analysis->facts.sites, wo_device_peak_moment(analysis->device));
  g_autofree char *steps = wo_steps_describe(&analysis->facts.steps);
  g_autofree char *heading =
      analysis->device->events.len > 0
          ? g_strdup_printf(_("At the peak of %s (%s):"), wo_format_bytes(blame->total).text, steps)
          : g_strdup_printf(_("In use, %s in all:"), wo_format_bytes(blame->total).text);
  append_holders(text, analysis, blame, heading);
}

static void append_saving(GString *text, const WoAnalysis *analysis)
{
  g_autoptr(WoRecommendation) recommendation = wo_recommendation_find(analysis, NULL);
  if (recommendation == NULL)
    return;
  g_autofree char *advice = wo_recommendation_to_advice(recommendation);
  append_paragraph(text, _("To reserve less:"));
  wo_append_wrapped(text, advice, "  ", "  ");
}

/* A warning on the whole file is every device's, but is said once. */
static void extend_unsaid(GPtrArray *sentences, const GPtrArray *more, GHashTable *said)
{
  for (guint i = 0; i < more->len; i++) {
    if (g_hash_table_add(said, more->pdata[i]))
      wo_sentences_add(sentences, "%s", (const char *)more->pdata[i]);
  }
}

static void append_device(GString *text, const WoAnalysis *analysis, GHashTable *said)
{
  g_autofree char *heading =
      g_strdup_printf("%s: %s", wo_device_label(analysis->device).text, analysis->verdict);
  append_paragraph(text, heading);
  g_autoptr(GPtrArray) notices = wo_sentences_new();
  extend_unsaid(notices, analysis->notices, said);
  for (guint i = 0; i < notices->len; i++)
    append_paragraph(text, notices->pdata[i]);

  g_autoptr(GPtrArray) caveats = wo_sentences_new();
  if (analysis->ooms.len > 0)
    append_oom(text, analysis, caveats);
  else if (analysis->leaks.len > 0)
    append_leaks(text, analysis);
  else
    append_peak(text, analysis);
  if (analysis->ooms.len == 0)
    append_saving(text, analysis);
  append_oom_tally(text, analysis);

  extend_unsaid(caveats, analysis->caveats, said);
  append_list(text, _("Keep in mind:"), caveats);
}

char *wo_explanation_to_text(const WoExplanation *self)
{
  GString *text = g_string_new(NULL);
  if (self->ranks != NULL) {
    g_autofree char *choice = g_strdup_printf(_("%s. This is %s:"), self->ranks->headline,
                                              self->ranks->ranks.data[self->ranks->chosen].name);
    append_paragraph(text, choice);
  }
  g_autoptr(GHashTable) said = g_hash_table_new(g_str_hash, g_str_equal);
  for (int outcome = WO_N_OUTCOMES - 1; outcome >= 0; outcome--) {
    for (guint i = 0; i < self->analyses->len; i++) {
      const WoAnalysis *analysis = self->analyses->pdata[i];
      if ((int)analysis->outcome == outcome)
        append_device(text, analysis, said);
    }
  }
  if (self->analyses->len == 0)
    wo_summary_append_warnings(text, self->snapshot);
  if (self->ranks != NULL)
    wo_rank_list_append_warnings(text, self->ranks, self->ranks->chosen);
  return g_string_free(text, FALSE);
}
