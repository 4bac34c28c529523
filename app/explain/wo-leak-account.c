#include "explain/wo-leak-account.h"

#include "explain/wo-holder-account.h"
#include "explain/wo-labels.h"
#include "explain/wo-sentences.h"
#include "explain/wo-subject-account.h"

#include <glib/gi18n.h>

static void add_leak_size(const WoAnalysis *analysis, const WoLeak *leak, GPtrArray *details)
{
  const WoDevice *device = analysis->device;
  WoLabel bytes = wo_format_bytes(leak->bytes);
  WoLabel steps = wo_format_count(leak->n_steps);
  if (leak->allocations.len > 0 && leak->allocations.data[0] < device->n_older &&
      leak->kind == WO_LEAK_KEPT) {
    wo_sentences_add(details,
                     ngettext("It holds %s, and the trace shows the last %s step of its growth.",
                              "It holds %s, and the trace shows the last %s steps of its growth.",
                              leak->n_steps),
                     bytes.text, steps.text);
    return;
  }
  wo_sentences_add(details,
                   ngettext("It holds %s after growing for %s step.",
                            "It holds %s after growing for %s steps.", leak->n_steps),
                   bytes.text, steps.text);

  if (leak->older_bytes > 0)
    wo_sentences_add(details,
                     _("Blocks of the same size from before the trace hold another %s, and may be "
                       "part of it."),
                     wo_format_bytes(leak->older_bytes).text);
}

static void add_leak_figures(const WoAnalysis *analysis, const WoLeak *leak, GPtrArray *details)
{
  add_leak_size(analysis, leak, details);
  if (leak->footprint_per_step >= 2 * leak->bytes_per_step)
    wo_sentences_add(details, _("The allocator rounds that up to %s per step."),
                     wo_format_bytes(leak->footprint_per_step).text);
  if (leak->steps_until_oom > 0)
    wo_sentences_add(details,
                     ngettext("At this rate the %s available will be full within %s step.",
                              "At this rate the %s available will be full within %s steps.",
                              (gulong)leak->steps_until_oom),
                     wo_format_bytes(analysis->capacity).text,
                     wo_format_count(leak->steps_until_oom).text);
}

static void add_leak_callers(const WoAnalysis *analysis, const WoLeak *leak, GPtrArray *details)
{
  if (leak->allocations.len == 0)
    return;
  WoExtent latest = wo_device_get_allocation(analysis->device, *wo_vector_last(&leak->allocations));
  g_autofree char *callers = wo_sites_describe_callers(analysis->facts.sites, latest.stack);
  if (callers != NULL)
    wo_sentences_add(details, _("The line is reached through %s."), callers);
}

static const char *leak_advice(const WoAnalysis *analysis, const WoLeak *leak)
{
  const WoSite *site = wo_sites_get(analysis->facts.sites, leak->site);
  if (leak->kind == WO_LEAK_ONE_TENSOR)
    return _("A tensor is replaced by a larger one every step, as torch.cat() does. Collect the "
             "pieces on the CPU instead.");
  if (leak->kind == WO_LEAK_RENEWED)
    return _("This line runs more often in every step, and keeps a tensor each time. Look for a "
             "hook that is registered again and again, and never removed.");
  if (site->kind == WO_SITE_UNKNOWN || site->kind == WO_SITE_OPERATOR ||
      (site->kind == WO_SITE_ANNOTATION && !analysis->device->has_stacks))
    return _("Record with stacks to see which line makes these tensors.");
  if (site->kind != WO_SITE_LINE && site->kind != WO_SITE_LIBRARY_LINE &&
      site->kind != WO_SITE_COMPILED)
    return _("These tensors come from the backward pass. Look for a hook or a list that keeps "
             "gradients, and for create_graph=True.");
  if (leak->footprint_per_step >= 2 * leak->bytes_per_step)
    return _("Something keeps a tiny tensor from this line, such as a loss in a list. Keep its "
             ".item() instead.");
  return _("Something keeps a tensor from this line, or a result whose graph refers to it. Keep "
           ".item() or .detach().cpu() instead, and run inference under torch.no_grad().");
}

static void add_leak_advice(const WoAnalysis *analysis, const WoLeak *leak, GPtrArray *details)
{
  const WoHolder *holder = leak->holder;
  gboolean is_cause = leak == analysis->leaks.data && analysis->main_oom != WO_NONE &&
                      analysis->causes[analysis->main_oom].kind == WO_CAUSE_LEAK;
  /* The OOM's advice then says it. */
  if (is_cause && wo_leak_has_holder_to_fix(leak))
    return;
  g_autofree char *advice =
      wo_leak_has_holder_to_fix(leak) ? wo_holder_advice(holder, analysis->device->symbols) : NULL;
  if (holder != NULL && holder->kind == WO_HOLDER_NATIVE)
    wo_sentences_add(details, "%s",
                     _("No Python object holds these tensors, so look at C++ code, such as an "
                       "extension or a pending collective."));
  else
    wo_sentences_add(details, "%s", advice != NULL ? advice : leak_advice(analysis, leak));
  if (!analysis->device->is_recorded)
    wo_sentences_add(details, "%s", _("A recording with “whyoom run” would name what holds them."));
}

char *wo_leak_name_holder(const WoAnalysis *analysis, const WoLeak *leak)
{
  if (leak->holder == NULL || leak->holder->kind >= WO_HOLDER_STEP)
    return NULL;
  return wo_holder_name_in_sentence(leak->holder, analysis->device->symbols);
}

/* Of all the lines that feed its holder. */
static gint64 sum_rates(const WoAnalysis *analysis, const WoLeak *leak)
{
  gint64 rate = 0;
  for (gsize i = 0; i < analysis->leaks.len; i++) {
    if (analysis->leaks.data[i].holder == leak->holder)
      rate += analysis->leaks.data[i].bytes_per_step;
  }
  return rate;
}

char *wo_leak_headline(const WoAnalysis *analysis, const WoLeak *leak)
{
  const char *site = wo_site_label(wo_sites_get(analysis->facts.sites, leak->site));
  WoLabel rate = wo_format_bytes(leak->bytes_per_step);
  g_autofree char *holder = wo_leak_name_holder(analysis, leak);
  if (holder != NULL && sum_rates(analysis, leak) > leak->bytes_per_step)
    return g_strdup_printf(_("%s leaks %s per step into %s, which grows by %s in all"), site,
                           rate.text, holder, wo_format_bytes(sum_rates(analysis, leak)).text);
  if (holder != NULL)
    return g_strdup_printf(_("%s leaks %s per step into %s"), site, rate.text, holder);
  return g_strdup_printf(_("%s leaks %s per step"), site, rate.text);
}

GPtrArray *wo_leak_details(const WoAnalysis *analysis, const WoLeak *leak, gboolean with_advice)
{
  GPtrArray *details = wo_sentences_new();
  add_leak_figures(analysis, leak, details);
  g_autofree char *tensors = wo_subject_describe_each(&analysis->facts, &leak->allocations);
  if (tensors != NULL)
    wo_sentences_add(details, "%s", tensors);
  add_leak_callers(analysis, leak, details);
  if (with_advice)
    add_leak_advice(analysis, leak, details);
  return details;
}
