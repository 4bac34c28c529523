#include "explain/wo-document.h"

#include "diagnose/wo-findings.h"
#include "explain/wo-advice.h"
#include "explain/wo-fix-account.h"
#include "explain/wo-holder-account.h"
#include "explain/wo-labels.h"
#include "explain/wo-leak-account.h"
#include "explain/wo-sentences.h"
#include "explain/wo-subject-account.h"

#include <glib/gi18n.h>

#define TINY_HOLDER_DIVISOR 10000
#define MAX_LISTED 5
#define MAX_PIN_SITES 3
#define FEW_EVENTS 10
#define STEPS_TO_TRUST_A_LEAK 8

typedef struct {
  WoDocument *document;
  const WoAnalysis *analysis;
  const GPtrArray *warnings;
  gboolean has_details;
} Builder;

static void clear_section(WoSection *section)
{
  g_free(section->heading);
  g_clear_pointer(&section->texts, g_ptr_array_unref);
  wo_rows_clear(&section->rows);
}

/* Takes over the section, but for its heading. */
static void add_section(const Builder *self, const char *heading, WoSection section)
{
  gboolean is_empty = (section.texts == NULL || section.texts->len == 0) && section.rows.len == 0 &&
                      (section.sites == NULL || section.sites->groups.len == 0);
  section.heading = g_strdup(heading);
  if (is_empty || (section.is_detail && !self->has_details))
    clear_section(&section);
  else
    wo_vector_push(&self->document->sections, section);
}

static GPtrArray *one_text(char *text)
{
  GPtrArray *texts = wo_sentences_new();
  g_ptr_array_add(texts, text);
  return texts;
}

static void add_warnings(const Builder *self, gboolean are_serious, GPtrArray *sentences)
{
  for (guint i = 0; i < self->warnings->len; i++) {
    const WoWarning *warning = self->warnings->pdata[i];
    if (wo_warning_is_serious(warning) == are_serious)
      wo_sentences_add(sentences, "%s", warning->message);
  }
}

static void add_notices(const Builder *self)
{
  GPtrArray *notices = wo_sentences_new();
  add_warnings(self, TRUE, notices);
  gboolean is_of_notebook = wo_snapshot_is_of_notebook(self->analysis->device->snapshot);
  if (self->analysis->ooms.len > 0 && self->document->outcome != WO_OUTCOME_OOM && !is_of_notebook)
    wo_sentences_add(notices, "%s",
                     _("It caught the error and went on working. That is routine, as when cuDNN "
                       "or a search for a batch size tries what fits."));
  wo_sentences_extend(self->document->caveats, notices);
  add_section(self, NULL,
              (WoSection){WO_SECTION_NOTICES, WO_SECTION_AS_PARAGRAPHS, .texts = notices});
}

static void add_in_use(const Builder *self, const char *heading, const WoGroups *sites,
                       const WoGroups *modules, WoRoleTotals roles, gboolean is_detail)
{
  add_section(self, heading,
              (WoSection){WO_SECTION_IN_USE, WO_SECTION_AS_SITES, .is_detail = is_detail,
                          .sites = sites, .modules = modules, .max_sites = MAX_LISTED,
                          .roles = roles, .moment = sites->moment});
}

/* Those that follow are a loss, a counter or the like. */
static gsize count_holders_to_list(const WoHolderRanking *ranking)
{
  gsize count = 0;
  for (; count < MIN(ranking->holders.len, MAX_LISTED); count++) {
    const WoRankedHolder *entry = &ranking->holders.data[count];
    if (entry->rank == WO_HOLDER_RANK_SMALL &&
        entry->holder->bytes < ranking->search->total_bytes / TINY_HOLDER_DIVISOR)
      break;
  }
  return count;
}

static void add_holders(const Builder *self)
{
  const WoHolderRanking *ranking = &self->analysis->holders;
  if (ranking->search == NULL)
    return;
  g_autofree char *heading = wo_holders_heading(ranking->search);
  GPtrArray *lines =
      wo_holders_list(ranking, self->analysis->device->symbols, count_holders_to_list(ranking));
  add_section(self, heading,
              (WoSection){WO_SECTION_HOLDERS, WO_SECTION_AS_LIST, .texts = lines,
                          .moment = ranking->search->moment,
                          .n_holders = lines->len - (lines->len < ranking->holders.len)});
}

static void add_stranded(const Builder *self, const WoDiagnosis *diagnosis)
{
  WoSection section = {WO_SECTION_STRANDED, WO_SECTION_AS_AMOUNTS,
                       .is_detail = diagnosis->cause->kind != WO_CAUSE_FRAGMENTATION};
  for (gsize i = 0; i < MIN(diagnosis->stranded.len, MAX_LISTED); i++) {
    const WoStranded *stranded = &diagnosis->stranded.data[i];
    wo_vector_push(&section.rows,
                   (WoRow){wo_describe_stream(stranded->stream), wo_format_bytes(stranded->bytes)});
  }
  add_section(self, _("Free, but on other streams"), section);
}

static void add_request(const Builder *self, const WoDiagnosis *diagnosis)
{
  const WoDevice *device = self->analysis->device;
  GPtrArray *points = wo_subject_points(&diagnosis->request);
  g_autofree char *inputs =
      wo_describe_inputs(device->symbols, wo_inputs_before(device, diagnosis->oom->event));
  if (inputs != NULL)
    wo_sentences_add(points, _("The model's last inputs: %s"), inputs);
  add_section(self, _("The request that failed"),
              (WoSection){WO_SECTION_REQUEST, WO_SECTION_AS_LIST, .texts = points});
}

static void add_main_oom(const Builder *self, WoOomAccount *account)
{
  const WoDiagnosis *diagnosis = account->diagnosis;
  add_section(self, NULL,
              (WoSection){WO_SECTION_OOM, WO_SECTION_AS_PARAGRAPHS,
                          .texts = one_text(g_strdup(account->paragraph))});
  add_request(self, diagnosis);
  add_section(self, NULL,
              (WoSection){WO_SECTION_ARITHMETIC, WO_SECTION_AS_SUM, .rows = account->arithmetic,
                          .moment = diagnosis->moment});
  account->arithmetic = (WoRowVector){0};

  add_holders(self);
  add_in_use(self, _("In use at that moment"), diagnosis->blame, diagnosis->modules,
             diagnosis->roles, diagnosis->cause->kind != WO_CAUSE_WORKING_SET);
  add_section(self, _("Live blocks that pin the free memory"),
              (WoSection){WO_SECTION_PINS, WO_SECTION_AS_SITES, .sites = diagnosis->pin_blame,
                          .max_sites = MAX_PIN_SITES, .moment = diagnosis->moment});
  add_stranded(self, diagnosis);
}

static gboolean is_in_fix(const Builder *self, const WoLeak *leak)
{
  const WoFixes *fixes = self->document->fixes;
  const WoFinding *fixed = fixes != NULL && fixes->all.len > 0 ? fixes->all.data[0].finding : NULL;
  return fixed != NULL && fixed->holder != NULL && fixed->holder == leak->holder;
}

static void add_leak(const Builder *self, const WoLeak *leak)
{
  gboolean is_largest = leak == self->analysis->leaks.data;
  g_autofree char *headline = wo_leak_headline(self->analysis, leak);
  g_autoptr(GPtrArray) details = wo_leak_details(self->analysis, leak, !is_in_fix(self, leak));
  gboolean is_verdict = g_str_equal(headline, self->document->headline);
  add_section(self, is_verdict ? NULL : headline,
              (WoSection){WO_SECTION_LEAK, WO_SECTION_AS_PARAGRAPHS, .is_detail = !is_largest,
                          .texts = one_text(wo_sentences_join(details)), .leak = leak});
}

/* Leaks come in groups when a graph is kept, and the advice for the first serves for them all. So a
 * short account only names the others, and those with the same holder are only counted. */
static void add_leaks(const Builder *self)
{
  const WoLeakVector *leaks = &self->analysis->leaks;
  GPtrArray *others = wo_sentences_new();
  gulong n_listed = 0;
  gulong n_alike = 0;
  for (gsize i = 0; i < leaks->len; i++) {
    const WoLeak *leak = &leaks->data[i];
    if (i > 0 && leak->holder != NULL && leak->holder == leaks->data[0].holder)
      n_alike++;
    else if (n_listed++ >= MAX_LISTED)
      continue;
    else if (i == 0 || self->has_details)
      add_leak(self, leak);
    else
      g_ptr_array_add(others, wo_leak_headline(self->analysis, leak));
  }
  if (n_alike > 0)
    wo_sentences_add(others,
                     ngettext("The same holder keeps tensors from %s more line",
                              "The same holder keeps tensors from %s more lines", n_alike),
                     wo_format_count((gint64)n_alike).text);
  if (n_listed > MAX_LISTED)
    wo_sentences_add(others, ngettext("%s smaller leak", "%s smaller leaks", n_listed - MAX_LISTED),
                     wo_format_count((gint64)(n_listed - MAX_LISTED)).text);
  add_section(self, _("Other leaks"),
              (WoSection){WO_SECTION_OTHER_LEAKS, WO_SECTION_AS_LIST, .texts = others});
}

static void add_paragraph(const Builder *self, WoSectionTopic topic, char *text)
{
  if (text != NULL)
    add_section(self, NULL, (WoSection){topic, WO_SECTION_AS_PARAGRAPHS, .texts = one_text(text)});
}

static void add_first_fix(const Builder *self)
{
  if (self->document->fixes == NULL)
    return;
  add_paragraph(self, WO_SECTION_REASON, wo_fixes_describe_reason(self->document->fixes));
  add_paragraph(self, WO_SECTION_FIX, wo_fixes_describe_first(self->document->fixes));
}

/* For where there is no fix, as after an OOM that the job survived. */
static void add_advice(const Builder *self)
{
  const WoDocument *document = self->document;
  gboolean has_fixes = document->fixes != NULL && document->fixes->all.len > 0;
  if (has_fixes)
    add_section(self, _("What else would help"),
                (WoSection){WO_SECTION_OTHER_FIXES, WO_SECTION_AS_LIST,
                            .texts = wo_fixes_describe_others(document->fixes)});
  if (has_fixes && (document->main_oom == NULL || document->findings->oom != NULL))
    return;
  if (document->main_oom != NULL) {
    gboolean was_survived = document->main_oom->diagnosis->oom->was_survived;
    add_section(self, was_survived ? _("To avoid it") : _("What to do"),
                (WoSection){WO_SECTION_ADVICE, WO_SECTION_AS_LIST,
                            .texts = g_ptr_array_ref(document->main_oom->advice)});
  } else if (document->recommendation != NULL) {
    char *advice = wo_recommendation_to_advice(document->recommendation);
    add_section(
        self, _("To reserve less"),
        (WoSection){WO_SECTION_SAVING, WO_SECTION_AS_PARAGRAPHS, .texts = one_text(advice)});
  }
}

static void add_peak(const Builder *self)
{
  const WoAnalysis *analysis = self->analysis;
  WoDocument *document = self->document;
  gboolean is_detail = analysis->ooms.len > 0 || analysis->leaks.len > 0;
  if (is_detail && !self->has_details)
    return;
  WoMoment moment = wo_device_peak_moment(analysis->device);
  document->peak = wo_query_sites_at(analysis->facts.sites, moment);
  document->peak_modules = wo_query_modules_at(&analysis->facts, moment);
  document->peak_roles = wo_query_roles_at(&analysis->facts, moment);
  if (document->main_oom != NULL &&
      document->main_oom->diagnosis->blame->total == document->peak->total)
    return;

  WoLabel total = wo_format_bytes(document->peak->total);
  g_autofree char *steps = wo_steps_describe(&analysis->facts.steps);
  g_autofree char *heading = analysis->device->events.len > 0
                                 ? g_strdup_printf(_("At the peak of %s (%s)"), total.text, steps)
                                 : g_strdup_printf(_("In use, %s in all"), total.text);
  add_in_use(self, heading, document->peak, document->peak_modules, document->peak_roles,
             is_detail);
}

static void add_peaks(const Builder *self, const char *heading, WoAttributeId attribute,
                      WoPeakVector *peaks)
{
  const WoAnalysis *analysis = self->analysis;
  /* An inferred phase is too unsure for the short account. */
  gboolean is_detail = analysis->ooms.len > 0 || analysis->leaks.len > 0 ||
                       wo_facts_are_inferred(&analysis->facts, WO_BY_PHASE);
  if (is_detail && !self->has_details)
    return;
  wo_peaks_find(&analysis->facts, attribute, peaks);
  WoSection section = {WO_SECTION_PEAKS, WO_SECTION_AS_AMOUNTS, .is_detail = is_detail};
  for (gsize i = 0; peaks->len > 1 && i < MIN(peaks->len, WO_N_PHASES); i++) {
    const WoPeak *peak = &peaks->data[i];
    wo_vector_push(&section.rows, (WoRow){wo_describe_key(&analysis->facts, attribute, peak->key),
                                          wo_format_bytes(peak->bytes), .moment = peak->moment});
  }
  add_section(self, heading, section);
}

static void add_count(WoSection *section, const char *label, gint64 count)
{
  if (count > 0)
    wo_vector_push(&section->rows, (WoRow){g_strdup(label), wo_format_count(count)});
}

static void add_oom_counts(const Builder *self)
{
  const WoAnalysis *analysis = self->analysis;
  gint64 counts[WO_N_CAUSES] = {0};
  for (gsize i = 0; i < analysis->ooms.len; i++)
    counts[analysis->causes[i].kind]++;
  WoSection section = {WO_SECTION_OOM_COUNTS, WO_SECTION_AS_AMOUNTS};
  for (WoCauseKind kind = 0; kind < WO_N_CAUSES; kind++)
    add_count(&section, wo_cause_label(kind), counts[kind]);
  add_count(&section, _("Counted, but no longer in the recording"),
            (gint64)analysis->device->n_missing_ooms);
  add_section(self, _("All out-of-memory events, by cause"), section);
}

static void add_oom_list(const Builder *self)
{
  const WoOomVector *ooms = &self->analysis->ooms;
  WoSection section = {WO_SECTION_OOM_LIST, WO_SECTION_AS_AMOUNTS, .is_detail = TRUE};
  for (guint32 i = 0; i < MIN(ooms->len, MAX_LISTED); i++) {
    guint32 event = ooms->data[i].event;
    wo_vector_push(&section.rows, (WoRow){wo_oom_headline(self->analysis, i),
                                          wo_format_count(event), .moment = event + 1});
  }
  add_section(
      self, ooms->len > MAX_LISTED ? _("The first of them, by event") : _("Each of them, by event"),
      section);
}

static gboolean could_hide_leak(const WoAnalysis *analysis)
{
  gboolean has_other_cause = wo_device_ends_in_oom(analysis->device) &&
                             analysis->causes[analysis->main_oom].kind != WO_CAUSE_WORKING_SET;
  return analysis->leaks.len == 0 && analysis->device->events.len > 0 &&
         !wo_analysis_has_enough_steps(analysis) && !has_other_cause;
}

static char *tell_why_leak_is_hidden(const WoDevice *device)
{
  if (!device->starts_mid_run || device->events.len > FEW_EVENTS)
    return g_strdup(wo_verdict_too_few_steps());
  return g_strdup_printf(
      ngettext("The trace holds only its last %s event. Raise max_entries to see more.",
               "The trace holds only its last %s events. Raise max_entries to see more.",
               device->events.len),
      wo_format_count((gint64)device->events.len).text);
}

static void add_caveats(const Builder *self)
{
  const WoAnalysis *analysis = self->analysis;
  g_autoptr(GPtrArray) of_device = wo_sentences_new();
  const WoFixes *fixes = self->document->fixes;
  gboolean is_solved =
      fixes != NULL && fixes->findings->oom != NULL && fixes->all.len > 0 &&
      (fixes->all.data[0].fit == WO_FIT_YES || fixes->all.data[0].id < WO_FIX_ALLOCATOR_SETTING);
  /* A recording knows that nothing can have been left over from an earlier step. */
  gboolean is_first_step = analysis->device->has_facts && !analysis->device->starts_mid_run &&
                           self->document->findings->oom != NULL &&
                           self->document->findings->n_fitting_steps == 0;
  if (could_hide_leak(analysis) && !is_solved && !is_first_step)
    g_ptr_array_add(of_device, tell_why_leak_is_hidden(analysis->device));
  else if (analysis->leaks.len > 0 && analysis->leaks.data[0].n_steps < STEPS_TO_TRUST_A_LEAK)
    wo_sentences_add(of_device, _("The growth was seen over only a few steps, so it could be a "
                                  "cache that is still filling."));
  if (analysis->holders.search != NULL && wo_holders_caveat(analysis->holders.search) != NULL)
    wo_sentences_add(of_device, "%s", wo_holders_caveat(analysis->holders.search));
  add_warnings(self, FALSE, of_device);
  wo_sentences_extend(self->document->caveats, of_device);

  GPtrArray *all = wo_sentences_new();
  if (self->document->main_oom != NULL)
    wo_sentences_extend(all, self->document->main_oom->caveats);
  wo_sentences_extend(all, of_device);
  add_section(self, _("Keep in mind"),
              (WoSection){WO_SECTION_CAVEATS, WO_SECTION_AS_LIST, .texts = all});
}

static void add_sections(const Builder *self)
{
  add_notices(self);
  add_first_fix(self);
  if (self->document->main_oom != NULL)
    add_main_oom(self, self->document->main_oom);
  add_leaks(self);
  if (self->document->main_oom == NULL)
    add_holders(self);
  add_peak(self);
  add_peaks(self,
            wo_facts_are_inferred(&self->analysis->facts, WO_BY_PHASE)
                ? _("The most in use during each phase (inferred)")
                : _("The most in use during each phase"),
            WO_BY_PHASE, &self->document->phase_peaks);
  add_peaks(self, _("The most in use on each stream"), WO_BY_STREAM, &self->document->stream_peaks);
  add_advice(self);
  if (wo_device_count_ooms(self->analysis->device) > 1) {
    add_oom_counts(self);
    add_oom_list(self);
  }
  add_caveats(self);
}

static char *make_headline(const WoFindings *findings, const GPtrArray *warnings)
{
  const WoAnalysis *analysis = findings->analysis;
  if (wo_run_outcome(analysis) == WO_OUTCOME_FINE &&
      wo_findings_get(findings, WO_FINDING_OUTSIDE_GROWS) != NULL)
    return g_strdup(_("The device is filling up outside PyTorch's allocator"));
  if (!wo_findings_replace_headline(findings))
    return wo_verdict_tell(findings->analysis, warnings);
  g_autofree char *when = wo_findings_describe_when(findings);
  return when != NULL ? g_strdup_printf(_("Out of memory %s"), when) : g_strdup(_("Out of memory"));
}

WoDocument *wo_document_new(const WoAnalysis *analysis, WoDocumentOptions options)
{
  g_autoptr(GPtrArray) warnings =
      wo_warnings_collect_for(analysis->device->snapshot, analysis->device);
  WoDocument *self = g_new0(WoDocument, 1);
  self->analysis = analysis;
  self->outcome = wo_run_outcome(analysis);
  self->findings = wo_findings_new(analysis);
  self->headline = make_headline(self->findings, warnings);
  self->caveats = wo_sentences_new();
  if (analysis->main_oom != WO_NONE)
    self->main_oom = wo_oom_account_new(analysis, analysis->main_oom);
  if (options & WO_DOCUMENT_REPLAYS) {
    self->fixes = wo_fixes_new(self->findings, NULL);
    self->recommendation = self->fixes->recommendation;
    if (self->main_oom != NULL)
      wo_advice_add_setting(self->main_oom->advice, analysis, self->recommendation);
  }
  add_sections(&(Builder){self, analysis, warnings, (options & WO_DOCUMENT_DETAILS) != 0});
  return self;
}

void wo_document_free(WoDocument *self)
{
  for (gsize i = 0; i < self->sections.len; i++)
    clear_section(&self->sections.data[i]);
  wo_vector_clear(&self->sections);
  g_free(self->headline);
  g_clear_pointer(&self->main_oom, wo_oom_account_free);
  g_clear_pointer(&self->fixes, wo_fixes_free);
  wo_findings_free(self->findings);
  g_clear_pointer(&self->peak, wo_groups_free);
  g_clear_pointer(&self->peak_modules, wo_groups_free);
  wo_vector_clear(&self->phase_peaks);
  wo_vector_clear(&self->stream_peaks);
  g_ptr_array_unref(self->caveats);
  g_free(self);
}

const WoSection *wo_document_find(const WoDocument *self, WoSectionTopic topic)
{
  for (gsize i = 0; i < self->sections.len; i++) {
    if (self->sections.data[i].topic == topic)
      return &self->sections.data[i];
  }
  return NULL;
}

gboolean wo_document_needs_for_answer(const WoDocument *self, const WoSection *section)
{
  gboolean has_fix = wo_document_find(self, WO_SECTION_FIX) != NULL;
  switch (section->topic) {
  case WO_SECTION_NOTICES:
  case WO_SECTION_REASON:
  case WO_SECTION_FIX:
  case WO_SECTION_OTHER_FIXES:
  case WO_SECTION_ADVICE:
  case WO_SECTION_SAVING:
  case WO_SECTION_CAVEATS:
    return TRUE;
  case WO_SECTION_REQUEST:
    return !has_fix;
  case WO_SECTION_OOM:
    return !has_fix || self->findings->oom == NULL;
  case WO_SECTION_LEAK:
    return self->findings->oom == NULL;
  case WO_SECTION_IN_USE:
    return !has_fix && self->findings->all.len == 0;
  default:
    return FALSE;
  }
}

/* Of devices that fared alike, the one that stands out comes first. */
static int rate_urgency(const WoDocument *self)
{
  gboolean stands_out = wo_findings_get(self->findings, WO_FINDING_UNEVEN_DEVICES) != NULL;
  return 2 * (int)self->outcome + stands_out;
}

static int compare_most_urgent_first(gconstpointer a, gconstpointer b)
{
  return rate_urgency(*(WoDocument *const *)b) - rate_urgency(*(WoDocument *const *)a);
}

void wo_documents_sort(GPtrArray *documents)
{
  g_ptr_array_sort(documents, compare_most_urgent_first);
}
