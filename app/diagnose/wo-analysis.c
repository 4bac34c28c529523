#include "diagnose/wo-analysis.h"

#include "diagnose/wo-diagnosis.h"
#include "explain/wo-sentences.h"
#include "explain/wo-labels.h"

#include <glib/gi18n.h>

#define STEPS_TO_SEE_A_LEAK 4
#define STEPS_TO_TRUST_A_LEAK 8
/* Fewer older blocks of a leak's size than so many steps add may well be a batch or weights. */
#define MIN_LOOKALIKE_STEPS 3

static gboolean ended_by_leak(const WoAnalysis *self)
{
  return self->main_oom != WO_NONE && self->ooms.data[self->main_oom].cause == WO_CAUSE_LEAK;
}

/* An upper bound, since it takes every free byte to be usable. */
static gint64 count_steps_until_oom(const WoAnalysis *self)
{
  if (ended_by_leak(self) && !self->ooms.data[self->main_oom].was_survived)
    return 0;
  if (self->capacity == 0)
    return -1;

  gint64 rate = 0;
  for (gsize i = 0; i < self->leaks.len; i++)
    rate += self->leaks.data[i].footprint_per_step;
  const WoIndexVector *starts = &self->facts.steps.starts;
  WoMoment recently = starts->len > 0 ? starts->data[starts->len - MIN(starts->len, 2)] : 0;
  gint64 peak = wo_series_extremes(&self->device->allocated, recently, WO_NEVER).high;
  return MAX(self->capacity - peak, 0) / MAX(rate, 1);
}

/* Blocks from before the recording have no stack, but a leak's usually have one size. */
static void add_older_lookalikes(const WoDevice *device, WoLeak *leak)
{
  const WoExtent *extents = device->allocations.extents.data;
  const WoExtent *latest = &extents[*wo_vector_last(&leak->allocations)];
  gint64 bytes = 0;
  for (guint32 i = 0; i < device->n_older; i++) {
    if (extents[i].stack <= WO_STACK_EMPTY && extents[i].size == latest->size &&
        extents[i].release > leak->moment)
      bytes += extents[i].size;
  }
  if (bytes > MIN_LOOKALIKE_STEPS * leak->bytes_per_step)
    wo_sentences_add(leak->sentences,
                     _("Blocks of the same size from before the trace hold another %s, and may be "
                       "part of it."),
                     wo_format_bytes(bytes).text);
}

static void add_leak_size(const WoAnalysis *self, WoLeak *leak)
{
  const WoDevice *device = self->device;
  WoLabel bytes = wo_format_bytes(leak->bytes);
  WoLabel steps = wo_format_count(leak->n_steps);
  if (leak->allocations.len > 0 && leak->allocations.data[0] < device->n_older &&
      leak->kind == WO_LEAK_KEPT) {
    wo_sentences_add(leak->sentences,
                     ngettext("It holds %s, and the trace shows the last %s step of its growth.",
                              "It holds %s, and the trace shows the last %s steps of its growth.",
                              leak->n_steps),
                     bytes.text, steps.text);
    return;
  }
  wo_sentences_add(leak->sentences,
                   ngettext("It holds %s after growing for %s step.",
                            "It holds %s after growing for %s steps.", leak->n_steps),
                   bytes.text, steps.text);

  /* Only for the largest leak: each would take a pass over the older blocks. */
  if (leak == self->leaks.data && leak->allocations.len > 0)
    add_older_lookalikes(device, leak);
}

static void add_leak_figures(const WoAnalysis *self, WoLeak *leak)
{
  add_leak_size(self, leak);
  if (leak->footprint_per_step >= 2 * leak->bytes_per_step)
    wo_sentences_add(leak->sentences, _("The allocator rounds that up to %s per step."),
                     wo_format_bytes(leak->footprint_per_step).text);
  if (leak->steps_until_oom > 0)
    wo_sentences_add(leak->sentences,
                     ngettext("At this rate the %s available will be full within %s step.",
                              "At this rate the %s available will be full within %s steps.",
                              (gulong)leak->steps_until_oom),
                     wo_format_bytes(self->capacity).text,
                     wo_format_count(leak->steps_until_oom).text);
}

static void add_leak_callers(const WoAnalysis *self, WoLeak *leak)
{
  if (leak->allocations.len == 0)
    return;
  const WoExtent *latest =
      &self->device->allocations.extents.data[*wo_vector_last(&leak->allocations)];
  g_autofree char *callers = wo_sites_describe_callers(self->facts.sites, latest->stack);
  if (callers != NULL)
    wo_sentences_add(leak->sentences, _("The line is reached through %s."), callers);
}

static const char *leak_advice(const WoAnalysis *self, const WoLeak *leak)
{
  const WoSite *site = wo_sites_get(self->facts.sites, leak->site);
  if (leak->kind == WO_LEAK_ONE_TENSOR)
    return _("A tensor is replaced by a larger one every step, as torch.cat() does. Collect the "
             "pieces on the CPU instead.");
  if (leak->kind == WO_LEAK_RENEWED)
    return _("This line runs more often in every step, and keeps a tensor each time. Look for a "
             "hook that is registered again and again, and never removed.");
  if (site->kind == WO_SITE_UNKNOWN || site->kind == WO_SITE_OPERATOR ||
      (site->kind == WO_SITE_ANNOTATION && !self->device->has_stacks))
    return _("Record with stacks to see which line makes these tensors.");
  if (site->kind != WO_SITE_LINE && site->kind != WO_SITE_LIBRARY_LINE)
    return _("These tensors come from the backward pass. Look for a hook or a list that keeps "
             "gradients, and for create_graph=True.");
  if (leak->footprint_per_step >= 2 * leak->bytes_per_step)
    return _("Something keeps a tiny tensor from this line, such as a loss in a list. Keep its "
             ".item() instead.");
  return _("Something keeps a tensor from this line, or a result whose graph refers to it. Keep "
           ".item() or .detach().cpu() instead, and run inference under torch.no_grad().");
}

static void describe_leaks(WoAnalysis *self)
{
  gint64 steps_until_oom = self->leaks.len > 0 ? count_steps_until_oom(self) : -1;
  for (gsize i = 0; i < self->leaks.len; i++) {
    WoLeak *leak = &self->leaks.data[i];
    leak->steps_until_oom = steps_until_oom;
    leak->headline =
        g_strdup_printf(_("%s leaks %s per step"), wo_site_label(wo_sites_get(self->facts.sites, leak->site)),
                        wo_format_bytes(leak->bytes_per_step).text);
    leak->sentences = wo_sentences_new();
    add_leak_figures(self, leak);
    add_leak_callers(self, leak);
    wo_sentences_add(leak->sentences, "%s", leak_advice(self, leak));
  }
}

gboolean wo_analysis_has_enough_steps(const WoAnalysis *self)
{
  return self->facts.steps.starts.len >= STEPS_TO_SEE_A_LEAK;
}

const char *wo_analysis_too_few_steps(void)
{
  return _("The trace has too few steps to show a leak; that takes at least four.");
}

static gboolean could_hide_leak(const WoAnalysis *self)
{
  gboolean has_other_cause = wo_device_ends_in_oom(self->device) &&
                             self->ooms.data[self->main_oom].cause != WO_CAUSE_WORKING_SET;
  return self->leaks.len == 0 && self->device->events.len > 0 &&
         !wo_analysis_has_enough_steps(self) && !has_other_cause;
}

static void add_caveats(WoAnalysis *self, const GPtrArray *warnings)
{
  if (could_hide_leak(self))
    wo_sentences_add(self->caveats, "%s", wo_analysis_too_few_steps());
  else if (self->leaks.len > 0 && self->leaks.data[0].n_steps < STEPS_TO_TRUST_A_LEAK)
    wo_sentences_add(self->caveats, _("The growth was seen over only a few steps, so it could be a "
                                      "cache that is still filling."));
  for (guint i = 0; i < warnings->len; i++) {
    const WoWarning *warning = warnings->pdata[i];
    wo_sentences_add(wo_warning_is_serious(warning) ? self->notices : self->caveats, "%s",
                     warning->message);
  }
}

static WoRunOutcome judge_outcome(const WoAnalysis *self)
{
  if (wo_device_ends_in_oom(self->device) || wo_device_ends_in_missing_oom(self->device))
    return WO_OUTCOME_OOM;
  if (self->leaks.len > 0)
    return WO_OUTCOME_LEAK;
  if (self->notices->len > 0)
    return WO_OUTCOME_UNKNOWN;
  return self->ooms.len > 0 ? WO_OUTCOME_RECOVERED : WO_OUTCOME_FINE;
}

static char *tell_fatal_oom(const WoAnalysis *self)
{
  const WoJobEnd *end = &self->device->snapshot->recording.job_end;
  if (wo_device_ends_in_oom(self->device))
    return wo_oom_headline(self, &self->ooms.data[self->main_oom]);
  if (end->is_oom && end->gpu < 0)
    return g_strdup(_("The job ran out of the host's memory, not the GPU's"));
  return g_strdup(_("Out of memory, but the recording lacks that moment"));
}

static char *tell_recovery(const WoAnalysis *self)
{
  gulong count = wo_device_count_ooms(self->device);
  g_autofree char *recovery =
      g_strdup_printf(ngettext("The job recovered from %s out-of-memory error",
                               "The job recovered from %s out-of-memory errors", count),
                      wo_format_count((gint64)count).text);
  if (self->leaks.len > 0)
    return g_strdup_printf(_("%s, but %s"), recovery, self->leaks.data[0].headline);
  return g_steal_pointer(&recovery);
}

static char *make_verdict(const WoAnalysis *self, const GPtrArray *warnings)
{
  if (self->outcome == WO_OUTCOME_OOM)
    return tell_fatal_oom(self);
  if (self->ooms.len > 0)
    return tell_recovery(self);
  if (self->leaks.len > 0)
    return g_strdup(self->leaks.data[0].headline);
  if (wo_warnings_find_hiding(warnings, WO_HIDES_OOM) != NULL)
    return g_strdup(_("This file cannot tell whether memory ran out or leaks"));
  if (wo_warnings_find_hiding(warnings, WO_HIDES_LEAK) != NULL)
    return g_strdup(_("No out-of-memory event, but this file cannot tell whether memory leaks"));
  if (!wo_analysis_has_enough_steps(self))
    return g_strdup(_("No out-of-memory event"));
  return g_strdup(_("No out-of-memory event and no leak"));
}

WoAnalysis *wo_analysis_new_with_capacity(const WoDevice *device, const WoFrameRules *rules,
                                          gint64 capacity)
{
  WoAnalysis *self = g_new0(WoAnalysis, 1);
  self->device = device;
  wo_facts_init(&self->facts, device, rules);
  wo_leaks_find(&self->leaks, self->facts.sites, &self->facts.steps);
  wo_ooms_judge(&self->ooms, device, &self->facts.steps, &self->leaks);

  self->main_oom = wo_ooms_choose_main(&self->ooms);
  self->capacity = capacity;
  if (capacity == 0 && self->ooms.len > 0 && !wo_vector_last(&self->ooms)->is_limited)
    self->capacity = wo_oom_capacity(wo_vector_last(&self->ooms));
  /* What crowded the device at an OOM that the job survived may be gone. */
  gboolean is_outdated = capacity == 0 && self->ooms.len > 0 &&
                         wo_vector_last(&self->ooms)->was_survived && device->samples.len > 0;
  if (self->capacity == 0 || is_outdated)
    self->capacity = (gint64)wo_device_get_sampled_capacity(device);
  describe_leaks(self);

  g_autoptr(GPtrArray) warnings = wo_warnings_collect_for(device->snapshot, device);
  self->notices = wo_sentences_new();
  self->caveats = wo_sentences_new();
  add_caveats(self, warnings);
  self->outcome = judge_outcome(self);
  self->verdict = make_verdict(self, warnings);
  if (self->ooms.len > 0 && self->outcome != WO_OUTCOME_OOM)
    wo_sentences_add(self->notices, "%s",
                     _("It caught the error and went on working. That is routine, "
                       "as when cuDNN or a search for a batch size tries what fits."));
  return self;
}

WoAnalysis *wo_analysis_new(const WoDevice *device, const WoFrameRules *rules)
{
  return wo_analysis_new_with_capacity(device, rules, 0);
}

void wo_analysis_free(WoAnalysis *self)
{
  wo_facts_clear(&self->facts);
  wo_leaks_clear(&self->leaks);
  wo_vector_clear(&self->ooms);
  g_free(self->verdict);
  g_ptr_array_unref(self->notices);
  g_ptr_array_unref(self->caveats);
  g_free(self);
}
